//! A measurement with the figures that follow from it.

use std::collections::HashMap;

use isobench_core::DeviceInfo;
use isobench_results::{
    Amount, CeilingKind, Ceilings, Clock, Estimate, Kind, Measurement, Run, Summary, Work,
    statistics::RESOLUTION,
};

use crate::flags::Flag;

#[derive(Clone, Debug)]
pub struct Row<'a> {
    pub measurement: &'a Measurement,
    pub device: &'a DeviceInfo,
    pub device_time: Option<Estimate>,
    pub host_time: Option<Estimate>,
    /// Bytes read and written over device time; for a transfer, its size over host time.
    pub gb_per_s: Option<f64>,
    pub tflop_per_s: Option<f64>,
    /// The floor over the device time, where both can be believed.
    pub floor_fraction: Option<f64>,
    /// GEMM's relative error against wider arithmetic.
    pub error: Option<f64>,
    pub flags: Vec<Flag>,
    pub(crate) summaries: [Option<Summary>; 2],
}

impl<'a> Row<'a> {
    /// A row for each measurement, in order.
    pub fn all(run: &'a Run) -> Vec<Self> {
        Self::of_devices(run, |_| true)
    }

    pub(crate) fn of_devices(run: &'a Run, wanted: impl Fn(&DeviceInfo) -> bool) -> Vec<Self> {
        let devices: HashMap<_, _> = (run.devices.iter().filter(|device| wanted(device)))
            .map(|device| (device.id, (device, run.ceilings(&device.card))))
            .collect();
        (run.measurements.iter())
            .filter_map(|measurement| {
                let (device, ceilings) = devices.get(&measurement.device)?;
                Some(Row::new(measurement, device, ceilings))
            })
            .collect()
    }

    pub(crate) fn summary(&self, clock: Clock) -> Option<Summary> {
        self.summaries[usize::from(clock == Clock::Host)]
    }

    /// The task's amount each second, with its unit, unless that is bytes.
    pub fn user_rate(&self) -> Option<(f64, &'a str)> {
        let amount = self.measurement.task.amount.as_ref().filter(|a| a.unit != Amount::BYTES)?;
        Some((per_microsecond(amount.count * 1e6, self.host_time)?, &amount.unit))
    }

    /// The share of an application's time in which the GPU ran its kernels.
    pub fn busy_share(&self) -> Option<f64> {
        let is_known = self.measurement.task.kind == Kind::Application && !self.is_launch_bound();
        let kernels = self.device_time.filter(|_| is_known)?.value.0;
        Some(per_microsecond(kernels, self.host_time)?.min(1.0))
    }

    /// Whether the device waited for the host, so that its time is not the kernel's alone.
    pub fn is_launch_bound(&self) -> bool {
        self.flags.contains(&Flag::LaunchBound)
    }

    pub fn time(&self, clock: Clock) -> Option<Estimate> {
        match clock {
            Clock::Device => self.device_time,
            Clock::Host => self.host_time,
        }
    }

    fn new(measurement: &'a Measurement, device: &'a DeviceInfo, ceilings: &Ceilings) -> Self {
        let summaries = [Clock::Device, Clock::Host].map(|clock| Summary::of(measurement, clock));
        let [device_time, host_time] = summaries.map(|summary| summary.map(Summary::estimate));
        let task = &measurement.task;
        let has_rate = |work: &&Work| !work.idle && task.kind != Kind::Probe;
        let work = measurement.work().filter(has_rate).copied().unwrap_or_default();
        Self {
            measurement,
            device,
            device_time,
            host_time,
            gb_per_s: match (&task.amount, task.ceiling()) {
                (Some(bytes), _) if bytes.unit == Amount::BYTES => {
                    per_microsecond(bytes.count / 1e3, host_time)
                }
                (_, Some(CeilingKind::Peak(_))) => None,
                _ => per_microsecond(work.bytes() / 1e3, device_time),
            },
            tflop_per_s: per_microsecond(work.operations / 1e6, device_time),
            floor_fraction: device_time.and_then(|time| ceilings.fraction(&work, time.value)),
            error: measurement.outcome.success().and_then(|success| success.error),
            flags: Flag::raised_by(measurement, ceilings),
            summaries,
        }
    }
}

fn per_microsecond(amount: f64, time: Option<Estimate>) -> Option<f64> {
    time.filter(|time| amount > 0.0 && time.value >= RESOLUTION).map(|time| amount / time.value.0)
}
