//! One task on one device in one variant, with its raw samples.

use std::fmt;

use isobench_core::{Bytes, DeviceId, Micros, Unit, Variant};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{
    conditions::Conditions,
    task::{Amount, Task},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    pub task: Task,
    pub device: DeviceId,
    #[serde(flatten)]
    pub variant: Variant,
    #[serde(flatten)]
    pub outcome: Outcome,
}

impl Measurement {
    /// Empty unless the outcome is `ok`.
    pub fn rounds(&self) -> &[Round] {
        self.outcome.success().map_or(&[], |success| &success.rounds)
    }

    pub fn work(&self) -> Option<&Work> {
        Some(&self.outcome.success()?.work)
    }

    pub fn plan(&self) -> Option<&PlanRecord> {
        self.outcome.success()?.plan.as_ref()
    }

    pub fn library(&self) -> Option<&str> {
        self.outcome.success()?.library.as_deref()
    }

    pub fn observed(&self) -> Option<&Observed> {
        self.outcome.success()?.observed.as_ref()
    }
}

/// What a verified task gave.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Success {
    pub work: Work,
    /// Absent for libraries and the `cpu` backend.
    pub plan: Option<PlanRecord>,
    /// The library or framework that did the work, with its version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// A product's relative error against wider arithmetic.
    pub error: Option<f64>,
    /// The result of a probe that gives something other than a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Observed>,
    /// One for each worker process. None if the task was not timed.
    pub rounds: Vec<Round>,
}

/// A figure that is not a time. More is better.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub value: f64,
    pub unit: String,
    /// The most that it could have been.
    pub out_of: f64,
    /// The driver's own words, where it refused.
    pub note: Option<String>,
}

impl Observed {
    pub const BYTES: &str = Amount::BYTES;
    pub const SHARE: &str = "share";
    pub const YES_OR_NO: &str = "yes-or-no";

    pub fn bytes(value: Bytes, out_of: Bytes) -> Self {
        Self {
            value: value.0 as f64,
            unit: Self::BYTES.into(),
            out_of: out_of.0 as f64,
            note: None,
        }
    }

    pub fn share(value: f64) -> Self {
        Self { value, unit: Self::SHARE.into(), out_of: 1.0, note: None }
    }

    /// Yes, unless there is a refusal.
    pub fn yes_unless(refusal: Option<String>) -> Self {
        let value = u8::from(refusal.is_none()).into();
        Self { value, unit: Self::YES_OR_NO.into(), out_of: 1.0, note: refusal }
    }
}

impl fmt::Display for Observed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { value, unit, out_of, .. } = self;
        match unit.as_str() {
            Self::BYTES => write!(f, "{} of {}", Bytes(*value as u64), Bytes(*out_of as u64)),
            Self::SHARE => write!(f, "{:.0}%", 100.0 * value),
            Self::YES_OR_NO => f.write_str(if *value > 0.0 { "yes" } else { "no" }),
            _ => write!(f, "{value} of {out_of} {unit}"),
        }
    }
}

/// Only a verified result has anywhere to keep a time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Outcome {
    Ok(Success),
    Wrong { reason: String },
    Failed { reason: String },
    Skipped { reason: String },
}

impl Outcome {
    pub fn success(&self) -> Option<&Success> {
        if let Self::Ok(success) = self { Some(success) } else { None }
    }

    pub fn status(&self) -> &'static str {
        match self {
            Self::Ok(_) => "ok",
            Self::Wrong { .. } => "wrong",
            Self::Failed { .. } => "failed",
            Self::Skipped { .. } => "skipped",
        }
    }

    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Ok(_) => None,
            Self::Wrong { reason } | Self::Failed { reason } | Self::Skipped { reason } => {
                Some(reason)
            }
        }
    }

    /// Whether this makes the command exit with status 1.
    pub fn is_fault(&self) -> bool {
        matches!(self, Self::Wrong { .. } | Self::Failed { .. })
    }
}

/// The least that one execution must do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    /// Each needed input byte once, in 32-byte sectors.
    pub read: Bytes,
    pub written: Bytes,
    /// The workload's own arithmetic operations.
    pub operations: f64,
    #[serde(deserialize_with = "known_unit")]
    pub unit: Option<Unit>,
    /// Operations on `unit` for each of `operations`.
    pub passes: u32,
    /// The output repeats itself, so memory compression could shrink it.
    pub compressible: bool,
    /// It only passes time, so it has no rate and no floor.
    #[serde(default, skip_serializing_if = "is_false")]
    pub idle: bool,
}

/// A unit from a later release has no ceiling here, and so its work has no floor.
fn known_unit<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Unit>, D::Error> {
    Ok(Option::<String>::deserialize(deserializer)?.and_then(|name| name.parse().ok()))
}

fn is_false(flag: &bool) -> bool {
    !flag
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlanRecord {
    pub strategy: String,
    pub hash: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Clock {
    Device,
    Host,
}

/// The samples of one worker process.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Round {
    /// Seconds from the start of the run to its last sample.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at_s: Option<f32>,
    /// Each is the mean of a back-to-back batch.
    #[serde(serialize_with = "seven_digits")]
    pub device_us: Vec<Micros>,
    /// Each is one submission, until the wait for it returned, on the host's clock as it ran.
    #[serde(serialize_with = "seven_digits")]
    pub host_us: Vec<Micros>,
    /// Executions in a batch.
    pub batch: u32,
    /// The device kept catching up with the host, so `device_us` includes submission delay.
    pub launch_bound: bool,
    /// Seconds on the host's clock for each second on the device's, where the host's ran off.
    /// Estimates divide `host_us` by it.
    pub host_clock_rate: Option<f64>,
    /// The card ran well under the clocks that it has shown, and load did not bring them back.
    #[serde(default, skip_serializing_if = "is_false")]
    pub low_clocks: bool,
    /// The share of the card's time that this process got, where that was short of all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub share: Option<f32>,
    pub conditions: Conditions,
}

/// Samples are most of a file, and the other ten digits of an `f64` would double it.
fn seven_digits<S: Serializer>(samples: &[Micros], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(samples.iter().map(|sample| sample.0 as f32))
}
