//! Makes factors that the copy instructions can read: split, transposed, or with rows aligned.

use isobench_core::{Bytes, Launch};

use super::format::Format;
use crate::{
    Source,
    gemm::product::{Operand, Product, Schedule, Tiling},
    memory::VECTOR,
};

const UNALIGNED: &str = include_str!("../../../device/gemm/nvidia/unaligned.h");
const WARP: &str = include_str!("../../../device/gemm/nvidia/warp.h");
const REALIGN: &str = include_str!("../../../device/gemm/nvidia/realign.cu");
const TRANSPOSE: &str = include_str!("../../../device/gemm/nvidia/transpose.cu");
const PARTS: &str = include_str!("../../../device/gemm/nvidia/parts.h");
const SPLIT: &str = include_str!("../../../device/gemm/nvidia/split.cu");

const THREADS: u64 = 256;
/// The sums of a row that lie side by side in a thread's registers.
pub const FRAGMENT_RUN: u64 = 2;

/// An operand as the multiplying kernel reads it: matrices of `rows` rows of `length` factors.
#[derive(Clone, Copy, Debug)]
pub struct Stored {
    pub buffer: usize,
    pub rows: u64,
    pub length: u64,
    /// Factors from one row to the next.
    pub stride: u64,
}

impl Stored {
    fn new(operand: Operand, depth: u64) -> Self {
        let (rows, length) =
            if operand.k_major { (operand.lines, depth) } else { (depth, operand.lines) };
        Self { buffer: operand.buffer, rows, length, stride: length }
    }

    /// The same in scratch, with rows that start on a cache line unless they are short.
    fn padded(self, product: &Product, format: Format, schedule: &mut Schedule) -> Self {
        let alignment =
            self.length.next_power_of_two().clamp(VECTOR / format.width(), format.row());
        let stride = self.length.next_multiple_of(alignment);
        let size = Bytes(product.gemm.batch * self.rows * stride * format.width());
        Self { buffer: schedule.scratch(size), stride, ..self }
    }
}

/// The launches before the multiplying kernel, and what they leave for it.
pub struct Prepared {
    pub schedule: Schedule,
    pub source: Source,
    pub factors: [Stored; 2],
    /// The buffers that the kernel takes after its output.
    pub originals: Vec<usize>,
}

pub fn prepare(
    product: &Product,
    format: Format,
    tiling: Tiling,
    mut schedule: Schedule,
) -> Prepared {
    let depth =
        if format == Format::Split { product.steps(tiling) * format.row() } else { product.gemm.k };
    let factors = [product.a, product.b].map(|operand| {
        let stored = Stored::new(operand, depth);
        if is_copied(operand, format) {
            stored.padded(product, format, &mut schedule)
        } else {
            stored
        }
    });
    let [a, b] = factors;
    let reach = product.gemm.batch * (a.rows * a.stride).max(b.rows * b.stride);
    let source = product
        .source_reaching(reach, tiling, FRAGMENT_RUN)
        .include(UNALIGNED)
        .include(WARP)
        .define("PREPARE_THREADS", THREADS)
        .define("A_ROWS", a.rows)
        .define("A_STRIDE", a.stride)
        .define("B_ROWS", b.rows)
        .define("B_STRIDE", b.stride);
    let prepared = Prepared { schedule, source, factors, originals: vec![] };
    if format == Format::Split {
        split(prepared, product, tiling)
    } else {
        transpose(realign(prepared, product, format), product)
    }
}

/// Whether the multiplying kernel cannot read the operand as the case stores it.
pub fn is_copied(operand: Operand, format: Format) -> bool {
    format == Format::Split
        || operand.needs_transposing
        || !(operand.pitch * format.width()).is_multiple_of(VECTOR)
}

fn transpose(mut prepared: Prepared, product: &Product) -> Prepared {
    let Product { gemm, a, b, .. } = *product;
    let side = if gemm.dtype.width() == 1 { 128 } else { 64 };
    let [a_groups, b_groups] = [a, b].map(|operand| {
        let squares = gemm.batch * operand.lines.div_ceil(side) * gemm.k.div_ceil(side);
        if operand.needs_transposing { squares } else { 0 }
    });
    if a_groups + b_groups == 0 {
        return prepared;
    }
    let [a_turned, b_turned] = prepared.factors.map(|stored| stored.buffer);
    let buffers = [a.buffer, b.buffer, a_turned, b_turned];
    prepared.schedule.push(Launch::new("transpose", a_groups + b_groups, THREADS, &buffers));
    let source = prepared
        .source
        .include(TRANSPOSE)
        .define("TRANSPOSE_SIDE", side)
        .define("A_TRANSPOSE_GROUPS", a_groups);
    Prepared { source, ..prepared }
}

fn realign(mut prepared: Prepared, product: &Product, format: Format) -> Prepared {
    let [a, b] = prepared.factors;
    let [a_groups, b_groups] =
        [(a, product.a), (b, product.b)].map(|(stored, operand)| {
            match stored.stride == stored.length || operand.needs_transposing {
                true => 0,
                false => (product.gemm.batch * stored.rows * stored.stride * format.width())
                    .div_ceil(VECTOR * THREADS),
            }
        });
    if a_groups + b_groups == 0 {
        return prepared;
    }
    let buffers = [product.a.buffer, product.b.buffer, a.buffer, b.buffer];
    prepared.schedule.push(Launch::new("realign", a_groups + b_groups, THREADS, &buffers));
    let source = prepared.source.include(REALIGN).define("A_REALIGN_GROUPS", a_groups);
    Prepared { source, ..prepared }
}

/// The threads that read one stored row of an operand together, and the groups that this makes.
fn split_layout(product: &Product, operand: Operand, tiling: Tiling) -> (u64, u64) {
    /// Elements that a thread reads with one instruction, and instructions that it has under way.
    const RUN: u64 = 4;
    const LOADS_IN_FLIGHT: u64 = 8;
    /// Wider strips use memory better, as long as there are enough: their threads, and how many.
    const LEAST_GROUPS_BY_WIDTH: [(u64, u64); 2] = [(16, 100), (8, 32)];
    const NARROWEST: u64 = 4;
    let matrices = product.gemm.batch * tiling.k_splits;
    if operand.k_major {
        let depth = product.k_split_steps(tiling) * tiling.k;
        let row_threads =
            depth.div_ceil(RUN * LOADS_IN_FLIGHT).next_power_of_two().clamp(8, THREADS);
        return (row_threads, matrices * operand.lines.div_ceil(THREADS / row_threads));
    }
    let groups = |row_threads: u64| matrices * operand.lines.div_ceil(row_threads * RUN);
    let row_threads = LEAST_GROUPS_BY_WIDTH
        .into_iter()
        .find(|&(row_threads, least)| groups(row_threads) >= least)
        .map_or(NARROWEST, |wide| wide.0);
    (row_threads, groups(row_threads))
}

fn split(mut prepared: Prepared, product: &Product, tiling: Tiling) -> Prepared {
    let Product { gemm, a, b, .. } = *product;
    let [(a_row_threads, a_groups), (b_row_threads, b_groups)] =
        [a, b].map(|operand| split_layout(product, operand, tiling));
    let scales =
        prepared.schedule.scratch(Bytes(gemm.batch * tiling.k_splits * (a.lines + b.lines) * 4));
    let [a_parts, b_parts] = prepared.factors.map(|stored| stored.buffer);
    let buffers = [a.buffer, b.buffer, a_parts, b_parts, scales];
    prepared.schedule.push(Launch::new("split", a_groups + b_groups, THREADS, &buffers));
    let source = prepared
        .source
        .include(PARTS)
        .include(SPLIT)
        .define("A_ROW_THREADS", a_row_threads)
        .define("B_ROW_THREADS", b_row_threads)
        .define("A_SPLIT_GROUPS", a_groups)
        .define("B_SPLIT_GROUPS", b_groups)
        .define("TRUSTED_SUM", format!("{}.0f", 16 * (gemm.k.isqrt() + 1)));
    Prepared { source, originals: vec![a.buffer, b.buffer, scales], ..prepared }
}
