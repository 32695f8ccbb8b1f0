//! From raw samples to a time with an interval.

use isobench_core::{
    Micros,
    statistics::{median, variance_of_median},
};

use crate::{
    measurement::{Clock, Measurement, Round},
    statistics::{NORMAL_95, WIDEST_REACH, log_time, student_95, variance},
    task::Kind,
};

/// A time with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: Micros,
    pub low: Micros,
    pub high: Micros,
}

impl Round {
    /// The samples on one clock, with the host's corrected for its rate.
    pub fn samples(&self, clock: Clock) -> Vec<Micros> {
        let (samples, rate) = match clock {
            Clock::Device => (&self.device_us, 1.0),
            Clock::Host => (&self.host_us, self.host_clock_rate.unwrap_or(1.0)),
        };
        samples.iter().map(|&sample| sample / rate).collect()
    }
}

/// A measurement's samples on one clock, boiled down. Spreads are of the logarithm of time.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    /// The median of the rounds' medians, which one disturbed round in three cannot move.
    pub time: Micros,
    pub rounds: usize,
    /// The medians of the fastest and the slowest round.
    pub range: [Micros; 2],
    /// The variance of `time` that the rounds' disagreement implies.
    pub between_rounds: f64,
    /// The variance of `time` that the scatter of samples alone implies.
    pub within_rounds: f64,
}

impl Summary {
    pub fn of(measurement: &Measurement, clock: Clock) -> Option<Self> {
        let (mut medians, mut scatter) = (vec![], vec![]);
        for samples in measurement.settled_rounds().iter().map(|round| round.samples(clock)) {
            let Some(middle) = Micros::median(&samples) else { continue };
            let logs: Vec<f64> = samples.iter().copied().map(log_time).collect();
            scatter.push(variance_of_median(&logs));
            medians.push(middle);
        }
        let rounds = medians.len();
        let logs: Vec<f64> = medians.iter().copied().map(log_time).collect();
        Some(Self {
            time: Micros::median(&medians)?,
            rounds,
            range: [f64::min, f64::max].map(|end| {
                Micros(medians.iter().map(|time| time.0).reduce(end).unwrap_or_default())
            }),
            between_rounds: variance(&logs) / rounds as f64,
            within_rounds: median(scatter)? / rounds as f64,
        })
    }

    /// The interval covers what changes from one process to the next, given more than one round.
    pub fn estimate(self) -> Estimate {
        let Self { time, rounds, between_rounds, within_rounds, .. } = self;
        let between = student_95(rounds as f64 - 1.0) * between_rounds.sqrt();
        let factor = between.max(NORMAL_95 * within_rounds.sqrt()).min(WIDEST_REACH).exp();
        Estimate { value: time, low: time / factor, high: time * factor }
    }
}

impl Measurement {
    /// The time of one execution, if it was sampled on this clock.
    pub fn time(&self, clock: Clock) -> Option<Estimate> {
        Summary::of(self, clock).map(Summary::estimate)
    }

    /// The rounds that its time rests on: all of them, but for a soak only its last quarter.
    pub fn settled_rounds(&self) -> &[Round] {
        let rounds = self.rounds();
        let start_of = |round: Option<&Round>| round?.at_s;
        match (&self.task.kind, start_of(rounds.first()), start_of(rounds.last())) {
            (Kind::Soak, Some(first), Some(last)) => {
                let from = Some(last - (last - first) / 4.0);
                &rounds[rounds.iter().position(|round| round.at_s >= from).unwrap_or(0)..]
            }
            _ => rounds,
        }
    }
}
