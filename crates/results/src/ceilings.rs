//! A card's measured limits, and the floor that they put under a piece of work.

use std::collections::{BTreeMap, BTreeSet};

use isobench_core::{Bytes, CardId, Micros, Role};

use crate::{CeilingKind, Clock, Measurement, Run, Work, statistics::RESOLUTION};

/// A constant fill that beats the random one by this factor is being compressed. Without
/// compression the two differ by a few percent.
const COMPRESSION: f64 = 1.15;

/// A time that beats its floor by more than this factor is not within the noise of either.
pub const BEYOND_THE_FLOOR: f64 = 1.05;

/// One that beats it by this much shows the ceilings to be too low for every case.
const CONTRADICTION: f64 = 1.2;

/// A processor's caches could hold a case of less than this, and so explain its speed.
const BEYOND_ANY_CACHE: Bytes = Bytes::mib(128);

/// The best rates that one run measured on one card, over all its APIs, variants and rounds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ceilings {
    /// Bytes or operations a microsecond.
    rates: BTreeMap<CeilingKind, f64>,
    is_gpu: bool,
    /// The card was shared or at low clocks whenever one was measured, or a case has far outrun them.
    are_too_low: bool,
}

impl Run {
    pub fn ceilings(&self, card: &CardId) -> Ceilings {
        let is_gpu = self.devices.iter().any(|device| device.card == *card && device.is_gpu());
        let of_card = || {
            (self.measurements.iter())
                .filter(|m| self.device(m.device).is_some_and(|device| device.card == *card))
                .filter_map(|measurement| Some((measurement, measurement.work()?)))
        };
        let (mut rates, mut unhindered) = (BTreeMap::<_, f64>::new(), BTreeSet::new());
        for (measurement, work) in of_card() {
            let Some(kind) = measurement.task.ceiling() else { continue };
            let amount = match kind {
                CeilingKind::Peak(_) => work.unit_operations(),
                _ => work.bytes(),
            };
            for round in measurement.rounds() {
                let time = Micros::median(&round.device_us).filter(|&time| time >= RESOLUTION);
                let Some(time) = time.filter(|_| amount >= 1.0) else { continue };
                let best = rates.entry(kind).or_default();
                *best = best.max(amount / time.0);
                unhindered.extend((round.share.is_none() && !round.low_clocks).then_some(kind));
            }
        }
        let mut ceilings = Ceilings { are_too_low: unhindered.len() < rates.len(), rates, is_gpu };
        // A library may have a faster matrix instruction than ours. That says nothing of other ceilings.
        for (case, work) in of_card().filter(|(case, _)| case.variant.role() == Role::Baseline) {
            if let Some(peak) = work.unit.filter(|unit| unit.is_matrix()).map(CeilingKind::Peak)
                && let Some((rate, time)) = ceilings.rates.get(&peak).zip(case.time(Clock::Device))
                && work.unit_operations() / time.value.0 > rate * CONTRADICTION
            {
                ceilings.rates.remove(&peak);
            }
        }
        let contradicts = |(case, work): (&Measurement, &Work)| {
            let is_cold = is_gpu || work.read + work.written >= BEYOND_ANY_CACHE;
            let floor = ceilings.floor(work).filter(|_| case.task.is_case() && is_cold);
            floor.is_some_and(|floor| {
                case.time(Clock::Device).is_some_and(|time| floor > time.value * CONTRADICTION)
            })
        };
        Ceilings { are_too_low: ceilings.are_too_low || of_card().any(contradicts), ..ceilings }
    }
}

impl Ceilings {
    /// Whether the card can do more than they say, so that no fraction of them is true.
    pub fn are_too_low(&self) -> bool {
        self.are_too_low
    }

    /// Whether `work` took clearly less time than it can have, so that the time or a ceiling is wrong.
    pub fn is_beaten(&self, work: &Work, time: Micros) -> bool {
        self.floor(work).is_some_and(|floor| floor > time * BEYOND_THE_FLOOR)
    }

    /// The floor over `time`, where that is true.
    pub fn fraction(&self, work: &Work, time: Micros) -> Option<f64> {
        let is_true = time >= RESOLUTION && !self.are_too_low && !self.is_beaten(work, time);
        self.floor(work).filter(|_| is_true).map(|floor| floor / time)
    }

    /// The ceilings that were measured.
    pub fn kinds(&self) -> impl Iterator<Item = CeilingKind> {
        self.rates.keys().copied()
    }

    /// The ceiling in [`CeilingKind::rate_unit`].
    pub fn rate(&self, kind: CeilingKind) -> Option<f64> {
        let scale = if matches!(kind, CeilingKind::Peak(_)) { 1e6 } else { 1e3 };
        Some(self.rates.get(&kind)? / scale)
    }

    /// Whether the card writes repetitive data faster than its memory can take random data.
    pub fn compresses(&self) -> bool {
        let fills = self.rate(CeilingKind::Fill).zip(self.rate(CeilingKind::RandomFill));
        self.is_gpu && fills.is_some_and(|(constant, random)| constant > random * COMPRESSION)
    }

    /// The least time in which the card could do `work`. None if a ceiling that it needs is
    /// missing, or if there is nothing to do.
    pub fn floor(&self, work: &Work) -> Option<Micros> {
        let (read, written) = (work.read.0 as f64, work.written.0 as f64);
        let paired = read.min(written);
        let rate = |kind| self.rates.get(&kind).copied();
        let time = |amount: f64, rate: Option<f64>| {
            if amount > 0.0 { rate.map(|rate| amount / rate) } else { Some(0.0) }
        };
        let memory = time(2.0 * paired, rate(CeilingKind::Copy))?
            + time(written - paired, self.write_rate(work.compressible))?
            + time(read - paired, rate(CeilingKind::Read))?;
        let peak = work.unit.and_then(|unit| rate(CeilingKind::Peak(unit)));
        let floor = memory.max(time(work.unit_operations(), peak)?);
        (floor > 0.0 && !work.idle).then_some(Micros(floor))
    }

    /// The constant fill stands for incompressible writes only where the control bears it out.
    fn write_rate(&self, compressible: bool) -> Option<f64> {
        let [constant, random] =
            [CeilingKind::Fill, CeilingKind::RandomFill].map(|kind| self.rates.get(&kind).copied());
        if self.is_gpu && !compressible && (random.is_none() || self.compresses()) {
            return random;
        }
        constant.into_iter().chain(random).reduce(f64::max)
    }
}

impl Measurement {
    /// Whether it is a case that took clearly less than its floor.
    pub fn beats(&self, ceilings: &Ceilings) -> bool {
        let work = self.work().filter(|_| self.task.is_case());
        work.is_some_and(|work| {
            self.time(Clock::Device).is_some_and(|time| ceilings.is_beaten(work, time.value))
        })
    }
}

impl CeilingKind {
    pub fn title(self) -> String {
        match self {
            Self::Peak(unit) => format!("{unit} peak"),
            _ => self.to_string(),
        }
    }

    pub fn rate_unit(self) -> &'static str {
        if matches!(self, Self::Peak(_)) { "TFLOP/s" } else { "GB/s" }
    }
}

impl Work {
    /// Bytes read and written.
    pub fn bytes(&self) -> f64 {
        self.read.0 as f64 + self.written.0 as f64
    }

    fn unit_operations(&self) -> f64 {
        self.operations * f64::from(self.passes.max(1))
    }
}
