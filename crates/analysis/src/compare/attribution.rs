//! Splitting a difference into kernels, launches, transfers, allocation and start-up.

use isobench_core::{Bytes, Micros, Variant, statistics::median};
use isobench_results::{Direction, HostMemory, probe, statistics::mean};
use serde::Serialize;

use super::{
    application::Split,
    pair::{Compared, Pair},
};
use crate::{
    noise::{KERNEL_MARGIN, LONG_KERNEL, OVERHEAD_MARGIN},
    verdict::{Change, Verdict},
};

/// The loss at the break-even point.
pub const TOLERATED_LOSS: f64 = 0.05;

/// Kernels as a whole are not called different for less.
pub(super) const LEAST_KERNEL_SHIFT: f64 = KERNEL_MARGIN / 2.0;

/// A cost on each side.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Shift {
    #[serde(rename = "base_us")]
    pub base: Micros,
    #[serde(rename = "new_us")]
    pub new: Micros,
    pub verdict: Verdict,
}

/// The device times of the long `portable` kernels, taken together.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Kernels {
    pub count: usize,
    /// The geometric mean of their ratios.
    pub ratio: f64,
    /// The median ratio, which a few odd kernels cannot move.
    pub typical_ratio: f64,
    pub verdict: Verdict,
}

/// Each field is absent if a side lacks what it rests on.
#[derive(Clone, Debug, Serialize)]
pub struct Attribution {
    pub kernels: Option<Kernels>,
    /// Launching a kernel that does next to nothing, and waiting for it.
    pub launch_and_wait: Option<Shift>,
    /// That kernel's own time, which is part of `launch_and_wait`.
    #[serde(skip)]
    empty_kernel: Micros,
    /// The kernel length above which that loses less than [`TOLERATED_LOSS`]. Absent unless
    /// launches are slower, and if the kernels themselves lose more.
    #[serde(rename = "break_even_us")]
    pub break_even: Option<Micros>,
    /// Allocating, first touching and freeing.
    pub allocation: Option<Shift>,
    pub applications: Vec<Split>,
}

impl Shift {
    pub fn extra(&self) -> Micros {
        self.new - self.base
    }
}

impl From<Change> for Shift {
    fn from(Change { base, new, verdict, .. }: Change) -> Self {
        Self { base, new, verdict }
    }
}

impl Attribution {
    /// New over base for a kernel of this length that is launched and waited for.
    pub fn slowdown(&self, kernel: Micros) -> Option<f64> {
        let launch = self.launch_and_wait?;
        let work = Micros((kernel - self.empty_kernel).0.max(0.0));
        Some((work * self.kernel_ratio() + launch.new) / Micros((work + launch.base).0.max(0.001)))
    }

    /// 1 unless most kernels are known to differ: a percent of noise would move the break-even
    /// point by a quarter.
    fn kernel_ratio(&self) -> f64 {
        let differing = |kernels: &Kernels| kernels.verdict.differs();
        let typical = self.kernels.filter(differing).map(|kernels| kernels.typical_ratio);
        typical.filter(|ratio| ratio.ln().abs() > LEAST_KERNEL_SHIFT).unwrap_or(1.0)
    }
}

impl Pair<'_> {
    pub fn attribution(&self) -> Attribution {
        let probe = self.compared_probe(probe::LAUNCH_AND_WAIT);
        let empty_kernel = (probe.and_then(|compared| compared.device_time))
            .map_or(Micros(0.0), |time| Micros(time.base.0.min(time.new.0)));
        let mut attribution = Attribution {
            empty_kernel,
            kernels: self.kernels(),
            launch_and_wait: self.launch_and_wait(),
            break_even: None,
            allocation: self.allocation(),
            applications: vec![],
        };
        let headroom = 1.0 + TOLERATED_LOSS - attribution.kernel_ratio();
        attribution.break_even = (attribution.launch_and_wait)
            .filter(|launch| launch.verdict == Verdict::Slower && headroom > 0.0)
            .map(|launch| {
                (launch.new - launch.base * (1.0 + TOLERATED_LOSS)) / headroom + empty_kernel
            });
        attribution.applications = self.applications(attribution.kernel_ratio());
        attribution
    }

    /// The device times by which kernels are judged.
    fn long_kernels(&self) -> impl Iterator<Item = (&Compared<'_>, Change)> {
        self.cases()
            .filter(|case| case.entries[1].variant == Variant::Portable)
            .filter(|case| case.times_kernels_alone())
            .filter_map(|case| Some((case, case.device_time?)))
            .filter(|(_, change)| change.base >= LONG_KERNEL)
    }

    fn kernels(&self) -> Option<Kernels> {
        let changes: Vec<Change> = self.long_kernels().map(|(_, change)| change).collect();
        let shift = mean(changes.iter().map(|change| change.ratio.ln()));
        // What shifts a run shifts all its kernels, so their mean is no surer than one of them.
        let reach = median(changes.iter().map(|c| (c.high / c.ratio).ln()))?;
        let verdict = if shift.abs() > reach.max(LEAST_KERNEL_SHIFT) {
            Verdict::of_shift(shift)
        } else if shift.abs() + reach <= KERNEL_MARGIN {
            Verdict::Same
        } else {
            Verdict::Unclear
        };
        let typical_ratio = median(changes.iter().map(|c| c.ratio))?;
        Some(Kernels { count: changes.len(), ratio: shift.exp(), typical_ratio, verdict })
    }

    /// From the probe, or where there is none, from the shortest case.
    fn launch_and_wait(&self) -> Option<Shift> {
        self.probe(probe::LAUNCH_AND_WAIT).map(Shift::from).or_else(|| {
            let (device, host) = (self.cases().filter(|case| case.times_kernels_alone()))
                .filter(|case| case.entries[1].plan().is_some())
                .filter_map(|case| case.device_time.zip(case.host_time))
                .filter(|(device, _)| device.verdict == Verdict::Same)
                .filter(|(device, _)| (Micros(1.0)..LONG_KERNEL).contains(&device.base))
                .min_by(|a, b| a.0.base.0.total_cmp(&b.0.base.0))?;
            Some(Shift { base: host.base - device.base, new: host.new - device.new, ..host.into() })
        })
    }

    /// One sum, because a driver may put the cost in any of the three.
    fn allocation(&self) -> Option<Shift> {
        let steps = [probe::ALLOCATE, probe::FIRST_TOUCH, probe::FREE].map(|step| self.probe(step));
        let steps: Vec<Change> = steps.into_iter().collect::<Option<_>>()?;
        let sum = |part: fn(&Change) -> Micros| steps.iter().map(part).sum::<Micros>();
        let (base, new) = (sum(|step| step.base), sum(|step| step.new));
        let (low, high) = (sum(|s| s.base * s.low) / base, sum(|s| s.base * s.high) / base);
        let is_any = |verdict| steps.iter().any(|step| step.verdict == verdict);
        let verdict = match () {
            _ if is_any(Verdict::Slower) && low > 1.0 => Verdict::Slower,
            _ if is_any(Verdict::Faster) && high < 1.0 => Verdict::Faster,
            _ if high.max(low.recip()) <= 1.0 + OVERHEAD_MARGIN => Verdict::Same,
            _ if steps.iter().all(|step| step.verdict == Verdict::Same) => Verdict::Same,
            _ => Verdict::Unclear,
        };
        Some(Shift { base, new, verdict })
    }

    /// The copies of one kind, smallest first.
    pub fn transfers(&self, kind: (Direction, HostMemory)) -> Vec<(Bytes, Change)> {
        let mut transfers: Vec<_> = (self.probes())
            .filter_map(|compared| compared.task().transfer().zip(compared.host_time))
            .filter(|(transfer, _)| (transfer.direction, transfer.memory) == kind)
            .map(|(transfer, change)| (transfer.size, change))
            .collect();
        transfers.sort_by_key(|&(size, _)| size);
        transfers
    }
}
