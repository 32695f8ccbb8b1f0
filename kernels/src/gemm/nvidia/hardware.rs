//! What the planners know of a card.

use isobench_core::{Bytes, DeviceInfo, Error, Result, ops::Precision};

use crate::gemm::product::Schedule;

pub const MULTIPROCESSOR_REGISTERS: u64 = 64 << 10;

/// Whether an NVIDIA architecture multiplies f64 faster on its matrix units than without them.
pub fn has_f64_matrix_units(sm: u32) -> bool {
    matches!(sm, 80 | 90 | 100)
}

#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    pub sm: u32,
    pub multiprocessors: u64,
    /// The most shared memory that a group can have.
    pub shared: Bytes,
}

impl Hardware {
    /// The card, if its matrix units multiply `precision` by the instructions that the kernels use.
    pub fn new(device: &DeviceInfo, sm: u32, precision: Precision) -> Result<Self> {
        if sm < 80 {
            return Err(Error::unsupported(format!(
                "the kernels for matrix units need sm_80 or later, not sm_{sm}"
            )));
        }
        if precision == Precision::Fp8 && sm < 89 {
            return Err(Error::unsupported(format!("fp8 needs sm_89 or later, not sm_{sm}")));
        }
        if precision == Precision::F64 && !has_f64_matrix_units(sm) {
            return Err(Error::unsupported(format!("sm_{sm} has no fast matrix units for f64")));
        }
        Ok(Self {
            sm,
            multiprocessors: device.compute_units.max(2).into(),
            shared: device.local_memory,
        })
    }

    pub fn has_wgmma(self, precision: Precision) -> bool {
        self.sm == 90 && precision != Precision::F64
    }

    /// An empty schedule, with programmatic dependent launch on Hopper.
    pub fn schedule(self) -> Schedule {
        Schedule::new(self.sm == 90)
    }

    /// The clusters of `size` groups that surely run at once. A cluster lies within one GPC, and the
    /// sizes of those differ from card to card: each may leave over any number of its pairs.
    pub fn resident_clusters(self, size: u64) -> u64 {
        const MULTIPROCESSORS_PER_GPC: u64 = 16;
        let gpcs = self.multiprocessors / MULTIPROCESSORS_PER_GPC;
        let left_over = if size > 2 { gpcs * (size - 1) / 2 } else { 0 };
        (self.multiprocessors - left_over) / size
    }
}
