//! The terms that the kernels' models of time share, in nanoseconds.

use super::{
    epilogue::Epilogue,
    format::Format,
    hardware::Hardware,
    model::{Coefficient::*, Model},
    prepare::is_copied,
};
use crate::{
    gemm::product::{Product, Tiling},
    memory::VECTOR,
};

#[derive(Clone, Copy)]
pub struct Cost<'a> {
    pub product: &'a Product<'a>,
    pub card: Hardware,
    pub model: &'a Model,
}

impl Cost<'_> {
    /// Memory and caches are taken to grow with the number of multiprocessors.
    fn per_multiprocessor(self, bytes: f64) -> f64 {
        bytes / self.card.multiprocessors as f64
    }

    /// Reading the operands from memory, and writing the output.
    pub fn memory(self) -> f64 {
        let Self { product, model, .. } = self;
        let output = product.precision.types().output.size_of(product.outputs()).0 as f64;
        self.per_multiprocessor(
            product.operand_bytes() * model[MemoryByte] + output * model[OutputByte],
        )
    }

    /// All groups together reading this much from the L2 cache.
    pub fn cache(self, bytes: f64) -> f64 {
        self.per_multiprocessor(bytes) * self.model[CacheByte]
    }

    /// The launches that copy operands.
    pub fn preparation(self) -> f64 {
        let Product { gemm, a, b, precision, .. } = *self.product;
        let copied =
            [a, b].into_iter().filter(|&operand| is_copied(operand, Format::of(precision)));
        match gemm
            .dtype
            .size_of(gemm.batch * gemm.k * copied.map(|operand| operand.lines).sum::<u64>())
            .0
        {
            0 => 0.0,
            bytes => {
                self.model[CopyLaunch]
                    + self.per_multiprocessor(bytes as f64) * self.model[CopyByte]
            }
        }
    }

    /// A group's way from a tile's last step to the output.
    pub fn epilogue(self, epilogue: Epilogue, tiling: Tiling) -> f64 {
        let Self { product, model, .. } = self;
        let sums = (tiling.m.min(product.a.lines) * tiling.n.min(product.b.lines)) as f64;
        let row = product.precision.types().output.size_of(product.gemm.n).0;
        match epilogue {
            Epilogue::Shared if !row.is_multiple_of(VECTOR) => sums * model[SharedSumUnaligned],
            Epilogue::Shared if product.swapped => sums * model[SharedSumSwapped],
            Epilogue::Shared => sums * model[SharedSum],
            Epilogue::Cluster => {
                model[ClusterReduction]
                    + tiling.k_splits as f64 * model[ClusterGroup]
                    + sums * model[ClusterSum]
            }
            Epilogue::Direct if product.swapped => sums * model[SwappedSum],
            // Pairs of sums are then stored one at a time, each to half of a sector.
            Epilogue::Direct if product.b.lines % 2 == 1 => sums * model[SingleSum],
            Epilogue::Direct | Epilogue::Residues => sums * model[PairedSum],
        }
    }

    /// The launch that adds up split-K's partial sums, if there are several for an output.
    pub fn reduction(self, partial_sums: u64) -> f64 {
        let Self { product, model, .. } = self;
        if partial_sums == 1 {
            return 0.0;
        }
        let bytes = self.per_multiprocessor((product.outputs() * product.real_width()) as f64);
        model[ReductionLaunch]
            + partial_sums as f64 * (model[ReductionStep] + bytes * model[ReductionByte])
    }
}
