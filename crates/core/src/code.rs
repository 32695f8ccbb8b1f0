//! The forms in which a workload hands its work to a backend.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use crate::{Bytes, Case, Dtype, Plan, ops};

/// An arithmetic unit, whose measured peak is a ceiling.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumIter,
    EnumString,
    Serialize,
    Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    #[default]
    F32,
    F64,
    /// Matrix units on f16 or bf16, accumulating in f32.
    MatrixHalf,
    MatrixTf32,
    MatrixF64,
    MatrixFp8,
    MatrixI8,
}

impl Unit {
    pub fn is_matrix(self) -> bool {
        !matches!(self, Self::F32 | Self::F64)
    }
}

/// What a device is asked to run. Its buffers are the inputs, then the output, then any scratch.
#[derive(Clone)]
pub enum Code {
    /// For the GPU APIs.
    Plan(Plan),
    Vendor(VendorCall),
    /// For the `cpu` backend.
    Host(HostCall),
    Framework(FrameworkCall),
}

/// A case for a framework to make its own call for.
#[derive(Clone, Debug)]
pub struct FrameworkCall {
    /// In its canonical spelling.
    pub case: Case,
    /// The type and shape of each input, then of the output.
    pub arrays: Vec<(Dtype, Vec<u64>)>,
}

impl Code {
    pub fn plan(&self) -> Option<&Plan> {
        if let Self::Plan(plan) = self { Some(plan) } else { None }
    }

    pub fn scratch(&self) -> &[Bytes] {
        self.plan().map_or(&[], |plan| &plan.scratch)
    }
}

/// A call into the driver or the vendor's library. No buffer of it is empty.
#[derive(Clone, Debug, PartialEq)]
pub enum VendorCall {
    /// Repeats a pattern of 1, 2, 4 or 8 bytes over the only buffer.
    Fill(Vec<u8>),
    /// Copies the first buffer to the start of the second, which is no smaller.
    Copy,
    /// Buffers `a`, `b` and `c`, the last updated in place.
    Gemm(ops::Gemm),
}

/// A function from the inputs' bytes to the output's. Each slice is aligned to 64 bytes.
pub type HostFunction = dyn Fn(&[&[u8]], &mut [u8]) + Send + Sync;

/// Work for the `cpu` backend.
#[derive(Clone)]
pub enum HostCall {
    Function(Arc<HostFunction>),
}

/// One variant of a workload on one device.
#[derive(Clone)]
pub struct Implementation {
    pub code: Code,
    /// The unit that does the arithmetic, if there is any.
    pub unit: Option<Unit>,
    /// Operations on that unit for each operation of the workload: more than 1 for `split`.
    pub passes: u32,
}

impl Implementation {
    /// Code that only moves data.
    pub fn movement(code: Code) -> Self {
        Self { code, unit: None, passes: 1 }
    }

    pub fn arithmetic(code: Code, unit: Unit) -> Self {
        Self { code, unit: Some(unit), passes: 1 }
    }
}
