//! What the matrix units multiply.

use isobench_core::{Dtype, Unit, join, ops::Precision};

use crate::Source;

/// The bytes of one line in one step.
pub const ROW_BYTES: u64 = 128;
/// In the inline assembly of `wgmma`.
const OPERANDS_BEFORE_SUMS: u64 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    I8,
    Fp8,
    /// f16 or bf16.
    Half,
    Tf32,
    F64,
    /// f32, as a high and a low f16.
    Split,
}

impl Format {
    pub fn of(precision: Precision) -> Self {
        match precision {
            Precision::I8 => Self::I8,
            Precision::Fp8 => Self::Fp8,
            Precision::F16 | Precision::Bf16 => Self::Half,
            Precision::Tf32 => Self::Tf32,
            Precision::F32 => Self::Split,
            Precision::F64 => Self::F64,
        }
    }

    pub fn unit(self) -> Unit {
        match self {
            Self::I8 => Unit::MatrixI8,
            Self::Fp8 => Unit::MatrixFp8,
            Self::Half | Self::Split => Unit::MatrixHalf,
            Self::Tf32 => Unit::MatrixTf32,
            Self::F64 => Unit::MatrixF64,
        }
    }

    /// The unit's products for each of the case's.
    pub fn passes(self) -> u32 {
        if self == Self::Split { 3 } else { 1 }
    }

    /// The type of a factor, as far as copying it goes.
    pub fn factor(self) -> Dtype {
        match self {
            Self::I8 | Self::Fp8 => Dtype::U8,
            Self::Half | Self::Split => Dtype::F16,
            Self::Tf32 => Dtype::Tf32,
            Self::F64 => Dtype::F64,
        }
    }

    /// The bytes of one factor.
    pub fn width(self) -> u64 {
        self.factor().width()
    }

    /// The factors in a row of shared memory.
    pub fn row(self) -> u64 {
        ROW_BYTES / self.width()
    }

    /// How much of K one step takes.
    pub fn depth(self) -> u64 {
        if self == Self::Split { self.row() / 2 } else { self.row() }
    }

    /// Adds the matrix instructions, and the layout of the shared memory that they read.
    pub fn instructions(self, source: Source, sm: u32, warp: [u64; 2], uses_wgmma: bool) -> Source {
        let source = source
            .include(include_str!("../../../device/gemm/nvidia/mma.h"))
            .include(include_str!("../../../device/gemm/nvidia/stage.h"))
            .define("SM", sm)
            .define("ROW_BYTES", ROW_BYTES)
            .define("FACTOR_BYTES", self.width())
            .define("WARP_M", warp[0])
            .define("WARP_N", warp[1])
            .flag("SPLIT", self == Self::Split)
            .flag("USES_WGMMA", uses_wgmma);
        if uses_wgmma {
            let sums = 0..warp[1] / 2;
            let names = sums.clone().map(|sum| format!("%{}", OPERANDS_BEFORE_SUMS + sum));
            source
                .include(include_str!("../../../device/gemm/nvidia/wgmma.h"))
                .define("SUM_NAMES", format!("\"{}\"", join(names, ", ")))
                .define("SUMS(s)", join(sums.map(|sum| format!("\"+\" SUM(s[{sum}])")), ", "))
        } else {
            source
        }
    }
}
