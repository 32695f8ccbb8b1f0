//! A few rows times a large matrix, on `mma.sync` with no shared memory in between.

use isobench_core::{Launch, Plan, Result};

use super::{
    cost::Cost,
    epilogue::Epilogue,
    format::Format,
    hardware::{Hardware, MULTIPROCESSOR_REGISTERS},
    model::Coefficient::*,
    prepare::{FRAGMENT_RUN, is_copied},
};
use crate::gemm::product::{Operand, Product, Tiling, overlapped};

const GEMV: &str = include_str!("../../../device/gemm/nvidia/gemv.cu");

const MOST_ROWS: u64 = 32;
/// A warp's load takes this many lines, and this much of K.
const LOAD_LINES: u64 = 8;
const LOAD_DEPTH: u64 = 32;
/// A thread's registers: for each vector that it loads, and for all else but its sums.
const REGISTERS_PER_LOAD: u64 = 4;
const OTHER_REGISTERS: u64 = 24;
const MOST_REGISTERS: u64 = 112;
const MOST_STATIC_SHARED_BYTES: u64 = 48 << 10;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub tiling: Tiling,
    pub warps: u64,
}

pub fn shapes(product: &Product, card: Hardware) -> Vec<Shape> {
    let (format, rows) = (Format::of(product.precision), product.a.lines);
    let is_readable = |operand: Operand| operand.k_major && !is_copied(operand, format);
    if format != Format::Half
        || rows > MOST_ROWS
        || !is_readable(product.a)
        || !is_readable(product.b)
    {
        return vec![];
    }
    let mut shapes = vec![];
    for n in [8, 16, 32] {
        for warps in [2, 4, 8, 16] {
            for loads in [2, 4, 8] {
                let k = warps * loads * LOAD_DEPTH;
                let tiling = Tiling { m: rows.next_multiple_of(16), n, k, k_splits: 1 };
                let tilings = product.split_k_choices(tiling, 2 * card.multiprocessors);
                shapes.extend(tilings.into_iter().map(|tiling| Shape { tiling, warps }));
            }
        }
    }
    shapes.retain(|shape| {
        shape.registers(product) <= MOST_REGISTERS
            && shape.warps * rows * shape.tiling.n * product.real_width()
                <= MOST_STATIC_SHARED_BYTES
    });
    shapes
}

impl Shape {
    fn loads_in_flight(self) -> u64 {
        self.tiling.k / (self.warps * LOAD_DEPTH)
    }

    fn registers(self, product: &Product) -> u64 {
        let loads = (product.a.lines + self.tiling.n).div_ceil(LOAD_LINES) * self.loads_in_flight();
        loads * REGISTERS_PER_LOAD + self.tiling.m * self.tiling.n / 32 + OTHER_REGISTERS
    }

    pub fn time(self, cost: Cost) -> f64 {
        let (Self { tiling, warps }, Cost { product, card, model }) = (self, cost);
        let groups = product.tiles(tiling) * tiling.k_splits;
        let resident = MULTIPROCESSOR_REGISTERS / (32 * warps * self.registers(product));
        let own_groups = groups.div_ceil(card.multiprocessors);
        let (steps, rounds) = (product.k_split_steps(tiling), own_groups.div_ceil(resident));
        let line_bytes = product.gemm.dtype.size_of(product.gemm.k.min(steps * tiling.k)).0;
        let own_bytes = |lines: u64| (own_groups * lines * line_bytes) as f64;
        let streaming = overlapped(&[
            cost.memory(),
            own_bytes(tiling.n) * model[GemvByteOfB]
                + own_bytes(product.a.lines) * model[GemvByteOfA],
            (rounds * steps) as f64 * model[GemvStep],
        ]);
        model[GemvLaunch]
            + streaming
            + (own_groups * warps) as f64 * model[GemvWarp]
            + cost.reduction(tiling.k_splits)
    }

    pub fn plan(self, product: &Product, card: Hardware) -> Result<Plan> {
        let Self { tiling, warps } = self;
        let source = product.source(tiling, FRAGMENT_RUN);
        let source = Format::Half.instructions(source, card.sm, [tiling.m, tiling.n], false);
        let source = Epilogue::Direct
            .add_to(source, product, tiling)
            .include(GEMV)
            .define("WARPS", warps)
            .define("LOADS_IN_FLIGHT", self.loads_in_flight());
        let (groups, Product { a, b, .. }) = (product.pieces(tiling)?, product);
        let gemv = |out| Launch::new("gemv", groups, 32 * warps, &[a.buffer, b.buffer, out]);
        Ok(card.schedule().multiply(product, tiling.k_splits, gemv).plan("gemv", source))
    }
}
