//! One task in one variant, over a card's runs. It speaks of the newest run that has the task:
//! an earlier run counts only where it agrees with that one.

use std::collections::BTreeSet;

use isobench_core::{Micros, Variant, statistics::median};
use isobench_results::{Clock, Estimate, Observed, Outcome, PlanRecord, Task};

use crate::{flags::Flag, noise::Reading, row::Row, run_device::RunDevice, verdict::Change};

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub task: &'a Task,
    pub variant: Variant,
    /// The newest result if it is `ok`, and the earlier ones that agree with it.
    pub rows: Vec<(RunDevice<'a>, Row<'a>)>,
    /// What the newest run has that is not `ok`.
    pub problems: Vec<(RunDevice<'a>, &'a Outcome)>,
    /// The other results of earlier runs, newest first.
    pub superseded: Vec<(RunDevice<'a>, Row<'a>)>,
}

impl<'a> Entry<'a> {
    pub(crate) fn new(task: &'a Task, variant: Variant) -> Self {
        Self { task, variant, rows: vec![], problems: vec![], superseded: vec![] }
    }

    /// Results come newest first.
    pub(crate) fn add(&mut self, source: RunDevice<'a>, row: Row<'a>) {
        let sources = self.rows.iter().map(|row| row.0).chain(self.problems.iter().map(|p| p.0));
        let is_newest = sources.take(1).all(|newest| std::ptr::eq(newest.named, source.named));
        match (is_newest, &row.measurement.outcome) {
            (true, Outcome::Ok(_)) if self.rows.is_empty() => self.rows.push((source, row)),
            (true, Outcome::Ok(_)) => {}
            (true, problem) => self.problems.push((source, problem)),
            (false, Outcome::Ok(_)) if self.agrees_with(source, &row) => {
                self.rows.push((source, row))
            }
            (false, _) => self.superseded.push((source, row)),
        }
    }

    /// Takes in the present results of another card.
    pub(crate) fn absorb(&mut self, other: &Self) {
        self.rows.extend_from_slice(&other.rows);
        self.problems.extend(&other.problems);
    }

    fn agrees_with(&self, source: RunDevice, earlier: &Row) -> bool {
        let Some((newest_source, newest)) = self.rows.first() else { return false };
        let is_alike = |clock| {
            let readings = Reading::of(&[earlier], clock).zip(Reading::of(&[newest], clock));
            readings.is_none_or(|(base, new)| !Change::is_plain_between(base, new))
        };
        newest_source.has_software_of(&source)
            && self.plan() == earlier.measurement.plan()
            && self.library() == earlier.measurement.library()
            && [Clock::Device, Clock::Host].into_iter().all(is_alike)
    }

    pub(crate) fn reading(&self, clock: Clock) -> Option<Reading> {
        Reading::of(&Vec::from_iter(self.rows.iter().map(|(_, row)| row)), clock)
    }

    /// Its task's label, and the variant unless that is the usual one.
    pub fn label(&self) -> String {
        match self.variant {
            Variant::Portable => self.task.label(),
            variant => format!("{} ({variant})", self.task.label()),
        }
    }

    pub fn library(&self) -> Option<&'a str> {
        self.newest()?.measurement.library()
    }

    pub fn observed(&self) -> Option<&'a Observed> {
        self.newest()?.measurement.observed()
    }

    pub fn plan(&self) -> Option<&'a PlanRecord> {
        self.newest()?.measurement.plan()
    }

    /// The newest result, if it is `ok`.
    pub fn newest(&self) -> Option<&Row<'a>> {
        self.rows.first().map(|(_, row)| row)
    }

    /// Whether the newest run found it wrong, or failed at it.
    pub fn has_fault(&self) -> bool {
        self.problems.iter().any(|(_, outcome)| outcome.is_fault())
    }

    pub(crate) fn is_skipped(&self) -> bool {
        self.rows.is_empty() && !self.has_fault()
    }

    /// The median of a figure over the runs that have it, if the newest has.
    pub fn figure(&self, figure: impl Fn(&Row) -> Option<f64>) -> Option<f64> {
        figure(self.newest()?)?;
        median(self.rows.iter().filter_map(|(_, row)| figure(row)))
    }

    /// The typical run's time and interval.
    pub fn time(&self, clock: Clock) -> Option<Estimate> {
        let part = |part: fn(Estimate) -> Micros| {
            self.figure(|row| Some(part(row.time(clock)?).0)).map(Micros)
        };
        Some(Estimate { value: part(|t| t.value)?, low: part(|t| t.low)?, high: part(|t| t.high)? })
    }

    /// The flags that at least half of the runs raise.
    pub fn flags(&self) -> Vec<Flag> {
        let all = || self.rows.iter().flat_map(|(_, row)| row.flags.iter().copied());
        let is_usual = |flag: &Flag| 2 * all().filter(|f| f == flag).count() >= self.rows.len();
        all().collect::<BTreeSet<_>>().into_iter().filter(is_usual).collect()
    }

    /// The newest result, with each figure's median in place of its own.
    pub fn typical(&self) -> Option<Row<'a>> {
        let newest = self.newest()?.clone();
        Some(Row {
            device_time: self.time(Clock::Device),
            host_time: self.time(Clock::Host),
            gb_per_s: self.figure(|row| row.gb_per_s),
            tflop_per_s: self.figure(|row| row.tflop_per_s),
            floor_fraction: self.figure(|row| row.floor_fraction),
            flags: self.flags(),
            ..newest
        })
    }
}
