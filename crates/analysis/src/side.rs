//! One card through one API under one system, over all its runs.

use std::collections::{BTreeSet, HashMap};

use isobench_core::{Bytes, DeviceInfo, Micros, Variant, statistics::median};
use isobench_results::{CeilingKind, Clock, Direction, Environment, HostMemory, Task, TaskKey};
use itertools::Itertools;

use crate::{entry::Entry, row::Row, run_device::RunDevice};

/// From this size, a copy's time is the link's and not the call's.
pub const LARGE_COPY: Bytes = Bytes::mib(16);

/// The median of this many runs is as good as that of more.
const MOST_RUNS_READ: usize = 25;

#[derive(Clone, Debug, Default)]
pub struct Side<'a> {
    /// Newest first, and never empty.
    pub sources: Vec<RunDevice<'a>>,
    /// In the order of the newest run that has each.
    pub entries: Vec<Entry<'a>>,
    is_pooled: bool,
    /// Several ids may compute the same thing.
    positions: HashMap<(TaskKey<'a>, Variant), Vec<usize>>,
}

impl<'a> Side<'a> {
    /// `sources` are of one card, newest first.
    pub(crate) fn new(sources: Vec<RunDevice<'a>>) -> Self {
        let mut side = Self::default();
        for &source in &sources {
            let mut fed = vec![];
            for row in Row::of_devices(&source.named.run, |device| device.id == source.device.id) {
                let (task, variant) = (&row.measurement.task, row.measurement.variant);
                let place = side.place(task, variant, &fed);
                side.entries[place].add(source, row);
                fed.push(place);
            }
        }
        Self { sources, ..side }
    }

    /// Like cards as one. Each brings its present results.
    pub(crate) fn merged(sides: &[&Self]) -> Self {
        let mut merged = Self { is_pooled: true, ..Self::default() };
        for side in sides {
            let mut fed = vec![];
            for entry in &side.entries {
                let place = merged.place(entry.task, entry.variant, &fed);
                merged.entries[place].absorb(entry);
                fed.push(place);
            }
            merged.sources.extend(&side.sources);
        }
        merged
    }

    /// The entry of this id, or else one under another id that is not among those `taken`.
    fn place(&mut self, task: &'a Task, variant: Variant, taken: &[usize]) -> usize {
        let places = self.positions.entry((task.key(), variant)).or_default();
        let of_id = places.iter().find(|&&place| self.entries[place].task.id == task.id);
        let found = of_id.or_else(|| places.iter().find(|place| !taken.contains(place))).copied();
        found.unwrap_or_else(|| {
            places.push(self.entries.len());
            self.entries.push(Entry::new(task, variant));
            self.entries.len() - 1
        })
    }

    /// The device as the newest run describes it.
    pub fn device(&self) -> &'a DeviceInfo {
        self.sources[0].device
    }

    /// Whether it stands for several cards.
    pub fn is_pooled(&self) -> bool {
        self.is_pooled
    }

    pub fn environment(&self) -> Environment {
        self.sources[0].machine().environment
    }

    /// The entry that computes the same as `task`: of its id, if there is one.
    pub fn entry(&self, task: &'a Task, variant: Variant) -> Option<&Entry<'a>> {
        let alike = self.positions.get(&(task.key(), variant))?.iter();
        alike.map(|&place| &self.entries[place]).min_by_key(|entry| entry.task.id != task.id)
    }

    /// The probe of this name.
    pub fn probe(&self, name: &str) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.task.is_probe(name))
    }

    /// The host time of the probe of this name.
    pub fn probe_time(&self, name: &str) -> Option<Micros> {
        Some(self.probe(name)?.time(Clock::Host)?.value)
    }

    /// The copies of one kind with their times, smallest first.
    pub fn transfers(&self, direction: Direction, memory: HostMemory) -> Vec<(Bytes, Micros)> {
        let of_kind = |entry: &Entry| {
            let transfer = entry.task.transfer()?;
            let time = entry.reading(Clock::Host)?.time;
            ((transfer.direction, transfer.memory) == (direction, memory))
                .then_some((transfer.size, time))
        };
        let transfers = self.entries.iter().filter_map(of_kind);
        transfers.sorted_by_key(|&(size, _)| size).dedup_by(|a, b| a.0 == b.0).collect()
    }

    /// The rate in GB/s of the largest copy of one kind, if that is large enough to show the link's.
    pub fn transfer_rate(&self, direction: Direction, memory: HostMemory) -> Option<f64> {
        let (size, time) = self.transfers(direction, memory).pop()?;
        (size >= LARGE_COPY).then(|| size.gb_per_s(time))
    }

    /// The runs that some present figure rests on.
    pub fn present_sources(&self) -> Vec<RunDevice<'a>> {
        let rows = self.entries.iter().flat_map(|entry| &entry.rows);
        let used: BTreeSet<_> = rows.map(|(source, _)| std::ptr::from_ref(source.device)).collect();
        let is_used = |source: &RunDevice| used.contains(&std::ptr::from_ref(source.device));
        let earlier = self.sources[1..].iter().copied().filter(is_used);
        [self.sources[0]].into_iter().chain(earlier).collect()
    }

    /// The card's ceilings in [`CeilingKind::rate_unit`], from the runs that its figures rest on.
    pub fn ceilings(&self) -> Vec<(CeilingKind, f64)> {
        let of_kind = |entry: &Entry| {
            let kind = entry.task.ceiling()?;
            let rates = entry.rows.iter().take(MOST_RUNS_READ).filter_map(|(source, _)| {
                source.named.run.ceilings(&source.device.card).rate(kind)
            });
            Some((kind, median(rates)?))
        };
        let mut ceilings: Vec<_> = self.entries.iter().filter_map(of_kind).collect();
        ceilings.sort_by_key(|&(kind, _)| kind);
        ceilings.dedup_by_key(|&mut (kind, _)| kind);
        ceilings
    }
}
