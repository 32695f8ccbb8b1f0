//! The coefficients of the model by which a plan is chosen. `isobench-tune` fits them.

use std::{
    fmt,
    ops::{Index, IndexMut},
    sync::LazyLock,
};

use strum::{Display, EnumCount, EnumIter, IntoEnumIterator};

/// The nanoseconds that one of something takes. A byte of memory or of the L2 cache is one for
/// each multiprocessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumCount, EnumIter)]
#[strum(serialize_all = "snake_case")]
pub enum Coefficient {
    /// A byte of the operands, from memory.
    MemoryByte,
    /// A byte of the output, to memory.
    OutputByte,
    /// A byte from the L2 cache.
    CacheByte,
    /// The launch that splits, transposes or aligns operands.
    CopyLaunch,
    /// A byte that it copies.
    CopyByte,
    /// The launch that adds up split-K's partial sums.
    ReductionLaunch,
    /// A partial sum, to the thread that adds it.
    ReductionStep,
    /// A byte of partial sums.
    ReductionByte,
    /// A sum in the epilogue through shared memory.
    SharedSum,
    /// The same where the tile is transposed on the way.
    SharedSumSwapped,
    /// The same where the output's rows do not start on a vector.
    SharedSumUnaligned,
    /// A sum in the direct epilogue, stored with its neighbour.
    PairedSum,
    /// The same, stored by itself.
    SingleSum,
    /// The same, stored to a transposed tile.
    SwappedSum,
    /// Adding up partial sums in a cluster.
    ClusterReduction,
    /// Each group that takes part.
    ClusterGroup,
    /// A partial sum there.
    ClusterSum,
    /// A launch of `wgmma`.
    WgmmaLaunch,
    /// What multicast adds to it.
    MulticastLaunch,
    /// A cycle of the matrix units.
    WgmmaCycle,
    /// What a tile of more than two blocks of rows adds to one.
    WgmmaCycleTall,
    /// A cycle for `split`, which does half as much again.
    WgmmaCycleSplit,
    /// A consumer's wait in a step.
    WgmmaStep,
    /// The same for `split`.
    WgmmaStepSplit,
    /// The same for fp8.
    WgmmaStepFp8,
    /// The same where A comes through registers.
    WgmmaStepFromRegisters,
    /// Going on to the next piece of work.
    WgmmaPiece,
    /// No time, but the share of an epilogue that writes the tile to shared memory.
    SharedWriteShare,
    /// No time, but that of the epilogue warps for a tile, over the consumers'.
    EpilogueWarpsShare,
    /// Issuing a TMA load.
    TmaLoad,
    /// A byte that it brings to a multiprocessor.
    TmaByte,
    /// A TMA load, from issue to arrival.
    TmaLatency,
    /// A launch of `mma`.
    MmaLaunch,
    /// Starting as many groups as a multiprocessor holds.
    MmaRound,
    /// A step of one sum.
    MmaSum,
    /// The same in f64.
    MmaSumF64,
    /// The same for `split`.
    MmaSumSplit,
    /// A warp's read of a line's step from shared memory.
    MmaLineRead,
    /// A step's barrier.
    MmaStep,
    /// A `cp.async`, from issue to arrival.
    MmaLatency,
    /// A byte that it brings to a multiprocessor.
    MmaByte,
    /// No time, but the share of an epilogue that other groups do not hide.
    MmaEpilogueShare,
    /// A launch of `gemv`.
    GemvLaunch,
    /// A step's wait for its loads.
    GemvStep,
    /// A byte of the few rows, to a multiprocessor.
    GemvByteOfA,
    /// A byte of the large matrix.
    GemvByteOfB,
    /// A warp's start and end.
    GemvWarp,
}

/// A value for each coefficient. Its text is that of `model.txt`.
#[derive(Clone, Debug, PartialEq)]
pub struct Model([f64; Coefficient::COUNT]);

impl Model {
    /// The model that plans are chosen by.
    pub fn fitted() -> &'static Self {
        static FITTED: LazyLock<Model> = LazyLock::new(|| {
            let mut model = Model([0.0; _]);
            for coefficient in Coefficient::iter() {
                let name = format!("{coefficient} ");
                let value = include_str!("model.txt")
                    .lines()
                    .find_map(|line| line.strip_prefix(&name)?.parse().ok());
                model[coefficient] =
                    value.unwrap_or_else(|| panic!("model.txt has no {coefficient}"));
            }
            model
        });
        &FITTED
    }
}

impl Index<Coefficient> for Model {
    type Output = f64;
    fn index(&self, coefficient: Coefficient) -> &f64 {
        &self.0[coefficient as usize]
    }
}

impl IndexMut<Coefficient> for Model {
    fn index_mut(&mut self, coefficient: Coefficient) -> &mut f64 {
        &mut self.0[coefficient as usize]
    }
}

impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Coefficient::iter().try_for_each(|name| writeln!(f, "{name} {:.3e}", self[name]))
    }
}
