//! The ways from a group's sums to the output.

use strum::Display;

use crate::{
    Source,
    gemm::product::{Product, Tiling},
};

const FRAGMENTS: &str = include_str!("../../../device/gemm/nvidia/fragments.h");
const SHARED: &str = include_str!("../../../device/gemm/nvidia/shared_epilogue.h");
const RESIDUES: &str = include_str!("../../../device/gemm/nvidia/residues.h");
const CLUSTER: &str = include_str!("../../../device/gemm/nvidia/cluster_epilogue.h");

/// The columns whose residues are stored together.
pub const RESIDUE_RUN: u64 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Epilogue {
    /// Straight from the accumulator fragments.
    Direct,
    /// Rounded into a tile in shared memory, and stored from there in vectors.
    Shared,
    /// Split-K's partial sums are added up through a cluster's distributed shared memory.
    Cluster,
    /// Reduced to a byte for each sum.
    Residues,
}

impl Epilogue {
    /// The one that suits the output.
    pub fn usual(product: &Product, tiling: Tiling) -> Self {
        let is_narrow = product.precision.types().output.width() == 2;
        if product.of_residues {
            Self::Residues
        } else if is_narrow && product.gemm.beta == 0.0 && tiling.k_splits == 1 {
            Self::Shared
        } else {
            Self::Direct
        }
    }

    /// Whether it can store a product so tiled, of which a warp has `warp_columns` columns.
    pub fn suits(self, tiling: Tiling, warp_columns: u64) -> bool {
        self != Self::Residues || tiling.k_splits == 1 && warp_columns.is_multiple_of(RESIDUE_RUN)
    }

    /// The partial sums that are left in memory for each output, for a second launch if several.
    pub fn partial_sums(self, tiling: Tiling) -> u64 {
        if self == Self::Cluster { 1 } else { tiling.k_splits }
    }

    /// The rows of its tile in shared memory, and the pitch at which writes meet no bank conflict.
    fn layout(self, product: &Product, tiling: Tiling) -> [u64; 2] {
        match (self, product.swapped) {
            (Self::Direct | Self::Residues, _) => [0, 0],
            (Self::Shared | Self::Cluster, false) => [tiling.m, tiling.n | 8],
            (Self::Shared, true) => [tiling.n, tiling.m | 8],
            (Self::Cluster, true) => [tiling.n, tiling.m | 4],
        }
    }

    /// The shared memory that it takes.
    pub fn bytes(self, product: &Product, tiling: Tiling) -> u64 {
        let ([rows, pitch], types) = (self.layout(product, tiling), product.precision.types());
        if self == Self::Cluster { types.sum } else { types.output }.size_of(rows * pitch).0
    }

    pub fn add_to(self, source: Source, product: &Product, tiling: Tiling) -> Source {
        let source = source
            .include(FRAGMENTS)
            .flag("SHARED_EPILOGUE", self == Self::Shared)
            .flag("RESIDUES", self == Self::Residues);
        let [_, pitch] = self.layout(product, tiling);
        match self {
            Self::Direct => source,
            Self::Residues => source.include(RESIDUES),
            Self::Shared => source.include(SHARED).define("EPILOGUE_PITCH", pitch),
            Self::Cluster => source.include(CLUSTER).define("EPILOGUE_PITCH", pitch),
        }
    }
}
