//! How much a time may move by chance, and how much it must move to matter.

use isobench_core::{Micros, Unit};
use isobench_results::{
    Clock, Noise, Summary, Throttle,
    statistics::{RESOLUTION, log_time, mean, variance},
};
use itertools::Itertools;

use crate::row::Row;

/// Work on the device is the same if it is within this share.
pub const KERNEL_MARGIN: f64 = 0.05;

/// So is the host's work around it. Any program's system calls move by this much with the load.
pub const OVERHEAD_MARGIN: f64 = 0.25;

/// No program notices less, and device clocks hardly resolve it.
pub const LEAST_MARGIN: Micros = Micros(1.0);

/// From this length, a kernel's device time owes next to nothing to timers and launches.
pub const LONG_KERNEL: Micros = Micros(50.0);

/// Three rounds say little of a spread. A GPU's kernels are known to be steady, so their rounds'
/// variance is moderated by this many degrees of freedom of the allowance, as in limma's t-test.
const PRIOR_FREEDOM: f64 = 4.0;

/// Standard deviations of what shifts a whole run, which its own rounds cannot show: temperature,
/// where memory lies, what else the host is doing.
mod drift {
    use isobench_core::Micros;

    pub const KERNEL: f64 = 0.005;
    /// At the power limit, clocks follow the card's temperature.
    pub const POWER_LIMITED: f64 = 0.008;
    /// Matrix units draw the most power, so their clocks move the most.
    pub const MATRIX_UNITS: f64 = 0.015;
    /// A copy engine's rate depends on where the host's pages lie.
    pub const COPY_ENGINE: f64 = 0.04;
    pub const PROCESSOR: f64 = 0.05;
    pub const CALLS: f64 = 0.06;
    /// The host's part of a copy depends on its caches and its memory as well.
    pub const STAGING: f64 = 0.10;
    pub const TIMER: Micros = Micros(0.1);
}

/// One side's time for one task.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub time: Micros,
    pub runs: usize,
    /// The fastest and the slowest round, if there are several.
    pub range: Option<[Micros; 2]>,
    /// The largest change of `time` that doesn't matter.
    pub margin: Micros,
    /// The variance of the logarithm of `time` that the samples show,
    pub seen: f64,
    /// with its degrees of freedom,
    pub freedom: f64,
    /// and the variance that is allowed for besides.
    pub allowed: f64,
}

impl Reading {
    pub fn variance(&self) -> f64 {
        self.seen + self.allowed
    }

    /// `rows` are of one task, newest first.
    pub fn of(rows: &[&Row], clock: Clock) -> Option<Self> {
        let summaries: Vec<Summary> = rows.iter().filter_map(|row| row.summary(clock)).collect();
        let times: Vec<Micros> = summaries.iter().map(|summary| summary.time).collect();
        let time = Micros(Micros::median(&times)?.0.max(RESOLUTION.0));
        let overhead = overhead(rows, clock, time);
        let work = time - overhead;

        let drift = (work.0 * work_drift(rows)).hypot(overhead.0 * overhead_drift(rows[0]));
        let allowed = (drift.hypot(drift::TIMER.0) / time.0.max(drift::TIMER.0)).powi(2);
        let in_runs = mean(summaries.iter().map(|s| s.between_rounds.max(s.within_rounds)));
        let across_runs = variance(&times.iter().copied().map(log_time).collect::<Vec<_>>());
        let runs = summaries.len();
        let (mut seen, freedom) = if across_runs > in_runs + allowed {
            (across_runs - allowed, runs - 1)
        } else {
            (in_runs, summaries.iter().map(|summary| summary.rounds - 1).sum())
        };
        let mut freedom = freedom as f64;
        if rows[0].device.is_gpu() && rows[0].measurement.task.is_case() && overhead < work * 0.1 {
            seen = (seen * freedom + allowed / 3.0 * PRIOR_FREEDOM) / (freedom + PRIOR_FREEDOM);
            freedom += PRIOR_FREEDOM;
        }
        let ends = summaries.iter().flat_map(|summary| summary.range);
        let range = ends.minmax().into_option().map(Into::into);
        let margin = work * KERNEL_MARGIN + overhead * OVERHEAD_MARGIN;
        Some(Self {
            time,
            runs,
            range: range.filter(|_| runs > 1 || summaries[0].rounds > 1),
            margin: Micros(margin.0.max(LEAST_MARGIN.0)),
            seen: seen / runs as f64,
            freedom: freedom.max(1.0),
            allowed: allowed / runs as f64,
        })
    }
}

/// The part of `time` that the host spends, and not the device.
fn overhead(rows: &[&Row], clock: Clock, time: Micros) -> Micros {
    /// What a copy costs before the copy engine's speed shows.
    const COPY_CALL: Micros = Micros(20.0);
    let kernels: Vec<Micros> = rows.iter().filter_map(|row| Some(row.device_time?.value)).collect();
    let overhead = match (rows[0].measurement.task.noise, clock) {
        _ if rows.iter().any(|row| row.is_launch_bound()) => time,
        (_, Clock::Device) => Micros(0.0),
        (Noise::CopyEngine, _) => COPY_CALL,
        _ => time - Micros::median(&kernels).unwrap_or_default(),
    };
    Micros(overhead.0.clamp(0.0, time.0))
}

fn overhead_drift(row: &Row) -> f64 {
    match row.measurement.task.noise {
        Noise::CopyEngine | Noise::Staging => drift::STAGING,
        Noise::Calls => drift::CALLS,
    }
}

fn work_drift(rows: &[&Row]) -> f64 {
    let measurement = rows[0].measurement;
    let unit = measurement.work().and_then(|work| work.unit);
    // Where only some rounds reach the limit, their spread shows what it does.
    let is_limited = |row: &&Row| {
        let mut rounds = row.measurement.settled_rounds().iter();
        rounds.all(|round| round.conditions.throttles.contains(&Throttle::Power))
    };
    if !rows[0].device.is_gpu() {
        drift::PROCESSOR
    } else if measurement.task.noise == Noise::CopyEngine {
        drift::COPY_ENGINE
    } else if unit.is_some_and(Unit::is_matrix) {
        drift::MATRIX_UNITS
    } else if rows.iter().any(is_limited) {
        drift::POWER_LIMITED
    } else {
        drift::KERNEL
    }
}
