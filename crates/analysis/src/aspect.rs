//! The ways in which a card can be slow. A history follows them over its runs, and a fleet over its cards.

use isobench_core::statistics::median;
use isobench_results::{CeilingKind, Clock, HostMemory, Kind, probe, statistics::log_time};
use itertools::Itertools;

use crate::{
    entry::Entry,
    grouping::{group, group_by},
    noise::{LEAST_MARGIN, LONG_KERNEL},
    row::Row,
    side::LARGE_COPY,
    text::{in_words, listed},
};

/// The least change that counts, as a share of the time. Like runs on an H100 stay within half of each.
mod least {
    pub const MEMORY: f64 = 0.04;
    pub const ARITHMETIC: f64 = 0.08;
    pub const MATRIX_UNITS: f64 = 0.10;
    pub const ONE_KERNEL: f64 = 0.25;
    pub const PINNED_COPY: f64 = 0.35;
    pub const LAUNCHES: f64 = 0.6;
    /// Pageable copies, applications, short kernels, and all on a processor.
    pub const HOST: f64 = 0.75;
    pub const OTHER_PROBE: f64 = 2.0;
}

/// A change must also be this many standard deviations of what is usual there.
pub const DEVIATIONS: f64 = 6.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Aspect {
    pub name: String,
    /// Whether it is a kind of work, and not one task.
    pub is_broad: bool,
    clock: Clock,
    least: f64,
}

/// One aspect over some members: runs, or cards.
#[derive(Clone, Debug)]
pub struct Series {
    pub aspect: Aspect,
    /// In the members' order, each with the logarithm of its time over the reference.
    pub offsets: Vec<(usize, f64)>,
}

impl Aspect {
    /// The least change that counts, as a logarithm.
    pub fn least_change(&self) -> f64 {
        self.least.ln_1p()
    }

    /// Whether the host sets its pace, and not the card.
    pub fn is_of_the_host(&self) -> bool {
        self.clock == Clock::Host
    }

    /// Those that a task counts towards. `row` is its fastest result.
    fn all_of(entry: &Entry, row: &Row) -> Vec<Self> {
        let (task, work) = (entry.task, row.measurement.work().copied().unwrap_or_default());
        let aspect = |name: String, is_broad, clock, least: f64| {
            let least = if row.device.is_gpu() { least } else { least.max(least::HOST) };
            Self { name, is_broad, clock, least }
        };
        let broad = |name: &str, clock, least| aspect(name.into(), true, clock, least);
        let single = |clock, least| aspect(entry.label(), false, clock, least);
        let of_work = |movement: &str| match work.unit {
            Some(unit) if unit.is_matrix() => {
                broad("matrix units", Clock::Device, least::MATRIX_UNITS)
            }
            Some(_) => broad("arithmetic", Clock::Device, least::ARITHMETIC),
            None => broad(movement, Clock::Device, least::MEMORY),
        };
        let length = row.device_time.map(|time| time.value).unwrap_or_default();
        match (&task.kind, task.transfer()) {
            (Kind::Ceiling, _) if task.ceiling() == Some(CeilingKind::Fill) => vec![],
            (Kind::Ceiling, _) => vec![of_work("memory")],
            (Kind::Soak, _) => vec![broad(
                &format!("sustained {}", entry.label()),
                Clock::Device,
                least::MATRIX_UNITS,
            )],
            (Kind::Case, _) if row.is_launch_bound() || length < LEAST_MARGIN => {
                vec![single(Clock::Host, least::OTHER_PROBE)]
            }
            (Kind::Case, _) if length < LONG_KERNEL || work.idle => {
                vec![single(Clock::Device, least::HOST)]
            }
            (Kind::Case, _) => vec![of_work(&task.name), single(Clock::Device, least::ONE_KERNEL)],
            (_, Some(copy)) if copy.size >= LARGE_COPY => {
                let least = if copy.memory == HostMemory::Pinned {
                    least::PINNED_COPY
                } else {
                    least::HOST
                };
                vec![broad(&format!("{} {}s", copy.memory, copy.direction), Clock::Host, least)]
            }
            _ if task.is_probe(probe::LAUNCH_AND_WAIT) || task.is_probe(probe::QUEUED_LAUNCH) => {
                vec![
                    broad("launches", Clock::Host, least::LAUNCHES),
                    single(Clock::Host, least::HOST),
                ]
            }
            (Kind::Application, _) => vec![single(Clock::Host, least::HOST)],
            _ => vec![single(Clock::Host, least::OTHER_PROBE)],
        }
    }
}

/// Each task comes with its results, by member. `reference` picks what their log times are held against.
pub fn series<'a>(
    tasks: impl IntoIterator<Item = (&'a Entry<'a>, Vec<(usize, &'a Row<'a>)>)>,
    reference: fn(&[f64]) -> f64,
) -> Vec<Series> {
    let mut all = vec![];
    for (entry, rows) in tasks.into_iter().filter(|(_, rows)| rows.len() > 1) {
        let length =
            |row: &Row| row.device_time.or(row.host_time).map_or(f64::MAX, |time| time.value.0);
        let fastest =
            rows.iter().map(|&(_, row)| row).min_by(|a, b| length(a).total_cmp(&length(b)));
        for aspect in fastest.map(|row| Aspect::all_of(entry, row)).unwrap_or_default() {
            let timed = rows.iter().filter_map(|&(member, row)| {
                Some((member, log_time(row.time(aspect.clock)?.value)))
            });
            let (members, logs): (Vec<usize>, Vec<f64>) = timed.unzip();
            if logs.len() > 1 {
                let reference = reference(&logs);
                let offsets = members.into_iter().zip(logs.iter().map(|log| log - reference));
                all.push((entry, Series { aspect, offsets: offsets.collect() }));
            }
        }
    }
    let merged = |alike: Vec<(&Entry, Series)>| {
        let members =
            alike.iter().flat_map(|(_, series)| series.offsets.iter().copied()).into_group_map();
        let offsets =
            members.into_iter().filter_map(|(member, each)| Some((member, median(each)?)));
        let mut aspect = alike[0].1.aspect.clone();
        // One case does not speak for its whole op.
        if let [(only, _)] = alike[..]
            && only.task.is_case()
        {
            aspect.name = only.label();
        }
        Series { aspect, offsets: offsets.sorted_by_key(|&(member, _)| member).collect() }
    };
    let aspects = group_by(all, |(_, series)| (series.aspect.name.clone(), series.aspect.is_broad));
    aspects.into_iter().map(merged).collect()
}

/// Such as "2.0 times as long in memory and arithmetic; 30% longer in launches". A task is left out
/// where a kind of work has changed about as much.
pub fn describe(changes: &[(&Aspect, f64)]) -> String {
    const ALIKE: f64 = 0.15;
    const MOST_NAMED: usize = 6;
    let broadest =
        changes.iter().filter(|(aspect, _)| aspect.is_broad).map(|(_, shift)| shift.abs());
    let explained = broadest.reduce(f64::max).map_or(0.0, |shift| shift + ALIKE);
    let named = changes.iter().filter(|(aspect, shift)| aspect.is_broad || shift.abs() > explained);
    let named = named.sorted_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let parts = group(named, |a, b| (a.1 - b.1).abs() < ALIKE).into_iter().map(|mut alike| {
        let ratio = alike[alike.len() / 2].1.exp();
        alike.sort_by_key(|(aspect, _)| (!aspect.is_broad, aspect.name != "memory", &aspect.name));
        let names = alike.iter().take(MOST_NAMED).map(|(aspect, _)| aspect.name.clone());
        let rest = (alike.len() > MOST_NAMED).then(|| format!("{} more", alike.len() - MOST_NAMED));
        format!("{} in {}", in_words(ratio), listed(names.chain(rest)))
    });
    parts.take(3).join("; ")
}
