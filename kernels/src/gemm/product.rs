//! What every kernel shares: its view of the product, the tiling, and the way to the output.

use std::fmt;

use isobench_core::{
    Bytes, Error, Launch, Plan, Result,
    ops::{Gemm, Precision},
};

use super::element;
use crate::{Source, memory::VECTOR};

const TILING: &str = include_str!("../../device/gemm/tiling.h");
const EPILOGUE: &str = include_str!("../../device/gemm/epilogue.h");

const C: usize = 2;
const FIRST_SCRATCH: usize = 3;
const REDUCE_THREADS: u64 = 128;
/// The rows of output in a band of the rasterisation.
const RASTER_BAND_ROWS: u64 = 2048;

/// A factor, seen as `lines` lines of `k` elements.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub buffer: usize,
    pub lines: u64,
    /// Whether the elements of a line are neighbours in memory.
    pub k_major: bool,
    /// Elements from one stored row to the next.
    pub pitch: u64,
    /// Whether it is K-major only in a transposed copy, which the plan must make.
    pub needs_transposing: bool,
}

/// A product as a kernel sees it: the lines of `a` give its rows, and those of `b` its columns.
#[derive(Clone, Copy, Debug)]
pub struct Product<'a> {
    pub gemm: &'a Gemm,
    pub precision: Precision,
    pub a: Operand,
    pub b: Operand,
    /// Whether the operands have changed places, so that the output is written transposed.
    pub swapped: bool,
    /// Whether the factors are residues of f64, so that those of the sums are stored.
    pub of_residues: bool,
}

/// How a product is cut into pieces of work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tiling {
    pub m: u64,
    pub n: u64,
    /// The depth of one step.
    pub k: u64,
    /// Split-K: the pieces that share a tile's steps.
    pub k_splits: u64,
}

impl fmt::Display for Tiling {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{}x{} split-k={}", self.m, self.n, self.k, self.k_splits)
    }
}

impl<'a> Product<'a> {
    pub fn new(gemm: &'a Gemm) -> Self {
        let operand = |buffer, lines, k_innermost| {
            let k_major = k_innermost || lines == 1;
            let pitch = if k_major { gemm.k } else { lines };
            Operand { buffer, lines, k_major, pitch, needs_transposing: false }
        };
        let (a, b) = (operand(0, gemm.m, !gemm.transpose_a), operand(1, gemm.n, gemm.transpose_b));
        Self { gemm, precision: gemm.precision(), a, b, swapped: false, of_residues: false }
    }

    pub fn swap(self) -> Self {
        Self { a: self.b, b: self.a, swapped: !self.swapped, ..self }
    }

    /// One of its operands as K-major, in a copy if it is not stored so.
    pub fn k_major(&self, operand: Operand) -> Operand {
        Operand {
            k_major: true,
            pitch: self.gemm.k,
            needs_transposing: !operand.k_major,
            ..operand
        }
    }

    /// The same product with the longer operand as `a`.
    pub fn tall(self) -> Self {
        if self.a.lines < self.b.lines { self.swap() } else { self }
    }

    pub fn outputs(&self) -> u64 {
        self.gemm.batch * self.a.lines * self.b.lines
    }

    /// The bytes of one sum.
    pub fn real_width(&self) -> u64 {
        self.precision.types().sum.width()
    }

    /// The elements of the largest of `a`, `b` and `c`.
    pub fn largest_array(&self) -> u64 {
        let Gemm { m, n, k, batch, .. } = *self.gemm;
        self.outputs().max(batch * m.max(n) * k)
    }

    pub fn operand_bytes(&self) -> f64 {
        let Gemm { dtype, m, n, k, batch, .. } = *self.gemm;
        dtype.size_of(batch * k * (m + n)).0 as f64
    }

    /// The tiles of the whole batch.
    pub fn tiles(&self, tiling: Tiling) -> u64 {
        self.gemm.batch * self.a.lines.div_ceil(tiling.m) * self.b.lines.div_ceil(tiling.n)
    }

    pub fn steps(&self, tiling: Tiling) -> u64 {
        self.gemm.k.div_ceil(tiling.k).max(1)
    }

    /// The steps of the longest range of K.
    pub fn k_split_steps(&self, tiling: Tiling) -> u64 {
        self.steps(tiling).div_ceil(tiling.k_splits)
    }

    /// `tiling` with K split into at most `k_splits` ranges, none of them empty.
    pub fn split_k(&self, tiling: Tiling, k_splits: u64) -> Tiling {
        let steps = self.steps(tiling);
        Tiling { k_splits: steps.div_ceil(steps.div_ceil(k_splits.max(1))), ..tiling }
    }

    /// `tiling` without split-K, and with it, to make about half, once and twice `groups` pieces of work.
    pub fn split_k_choices(&self, tiling: Tiling, groups: u64) -> Vec<Tiling> {
        let split = |groups| self.split_k(tiling, groups / self.tiles(tiling));
        let mut choices = [0, groups / 2, groups, 2 * groups].map(split).to_vec();
        choices.dedup();
        choices
    }

    /// The number of pieces of work, which kernels count in 31 bits.
    pub fn pieces(&self, tiling: Tiling) -> Result<u64> {
        let pieces = self.tiles(tiling) * tiling.k_splits;
        if pieces >= 1 << 31 {
            return Err(Error::unsupported(format!("{pieces} tiles are too many for one launch")));
        }
        Ok(pieces)
    }

    /// The shared constants and headers, for a kernel that stores `store_run` sums at a time.
    pub fn source(&self, tiling: Tiling, store_run: u64) -> Source {
        self.source_reaching(0, tiling, store_run)
    }

    /// The same, for kernels that also index scratch of `reach` elements.
    pub fn source_reaching(&self, reach: u64, tiling: Tiling, store_run: u64) -> Source {
        let Gemm { k, batch, alpha, beta, .. } = *self.gemm;
        element::source(self.precision)
            .include(TILING)
            .include(EPILOGUE)
            .index_type(self.largest_array().max(self.outputs() * tiling.k_splits).max(reach))
            .define("M", self.a.lines)
            .define("N", self.b.lines)
            .define("K", k)
            .define("BATCH", batch)
            .flag("A_K_MAJOR", self.a.k_major)
            .flag("B_K_MAJOR", self.b.k_major)
            .flag("SWAPPED", self.swapped)
            .define("ALPHA", element::literal(self.precision, alpha))
            .define("BETA", element::literal(self.precision, beta))
            .flag("HAS_BETA", beta != 0.0)
            .define("TILE_M", tiling.m)
            .define("TILE_N", tiling.n)
            .define("TILE_K", tiling.k)
            .define("K_SPLITS", tiling.k_splits)
            .define("RASTER_BAND", RASTER_BAND_ROWS.div_ceil(tiling.m))
            .define("STORE_RUN", store_run)
            .define("REDUCE_THREADS", REDUCE_THREADS)
    }
}

/// The first of the candidates that a model of the device expects to be quickest.
pub fn cheapest<T>(candidates: impl Iterator<Item = T>, cost: impl Fn(&T) -> f64) -> T {
    candidates.min_by(|a, b| cost(a).total_cmp(&cost(b))).expect("a planner has candidates")
}

/// The time of things that go on together: a little more than the longest.
pub fn overlapped(times: &[f64]) -> f64 {
    // Square roots, unlike powers, are the same on every system, and so is the plan.
    times.iter().map(|time| (time * time) * (time * time)).sum::<f64>().sqrt().sqrt()
}

/// A plan's launches and scratch, as they are added.
#[derive(Default)]
pub struct Schedule {
    launches: Vec<Launch>,
    scratch: Vec<Bytes>,
    dependent_launch: bool,
    partial_sums: bool,
}

impl Schedule {
    /// With programmatic dependent launch, each kernel must wait for the one before it.
    pub fn new(dependent_launch: bool) -> Self {
        Self { dependent_launch, ..Self::default() }
    }

    /// The position of a new scratch buffer.
    pub fn scratch(&mut self, size: Bytes) -> usize {
        self.scratch.push(size);
        FIRST_SCRATCH + self.scratch.len() - 1
    }

    pub fn push(&mut self, launch: Launch) {
        let programmatic_dependent = self.dependent_launch && !self.launches.is_empty();
        self.launches.push(Launch { programmatic_dependent, ..launch });
    }

    /// Adds the launch that `multiply` makes from the buffer it is to write, and the reduction if
    /// it writes several `partial_sums` for each output.
    pub fn multiply(
        mut self,
        product: &Product,
        partial_sums: u64,
        multiply: impl FnOnce(usize) -> Launch,
    ) -> Self {
        self.partial_sums = partial_sums > 1;
        if !self.partial_sums {
            self.push(multiply(C));
            return self;
        }
        let outputs = product.outputs();
        let sums = self.scratch(Bytes(outputs * partial_sums * product.real_width()));
        self.push(multiply(sums));
        self.push(Launch::new(
            "reduce_split_k",
            outputs.div_ceil(REDUCE_THREADS),
            REDUCE_THREADS,
            &[sums, C],
        ));
        self
    }

    pub fn plan(self, strategy: &'static str, source: Source) -> Plan {
        let source = source
            .flag("DEPENDENT_LAUNCH", self.dependent_launch)
            .flag("PARTIAL_SUMS", self.partial_sums);
        Plan { scratch: self.scratch, ..source.plan(strategy, self.launches) }
    }
}

/// The sums in a 16-byte vector.
pub fn vector(product: &Product) -> u64 {
    VECTOR / product.real_width()
}

/// The plan of a kernel that takes `a`, `b` and the output, and is named after its strategy.
pub fn launch(
    name: &'static str,
    product: &Product,
    tiling: Tiling,
    [groups, threads]: [u64; 2],
    source: Source,
) -> Plan {
    let kernel =
        |out| Launch::new(name, groups, threads, &[product.a.buffer, product.b.buffer, out]);
    Schedule::default().multiply(product, tiling.k_splits, kernel).plan(name, source)
}
