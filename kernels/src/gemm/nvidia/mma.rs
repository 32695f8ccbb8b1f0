//! The product on `mma.sync`, for sm_80 and later.

use isobench_core::{Bytes, Launch, Plan, Result};

use super::{
    cost::Cost,
    epilogue::Epilogue,
    format::{Format, ROW_BYTES},
    hardware::{Hardware, MULTIPROCESSOR_REGISTERS},
    model::Coefficient::*,
    prepare::{Prepared, prepare},
};
use crate::gemm::product::{Operand, Product, Tiling, overlapped};

const MMA: &str = include_str!("../../../device/gemm/nvidia/mma.cu");

/// A short pipeline leaves room for more groups, and a long one serves a group that is on its own.
const STAGES: [u64; 2] = [3, 6];
/// A thread's registers: for every two that hold sums, and besides.
const REGISTERS_PER_TWO_SUMS: u64 = 3;
const OTHER_REGISTERS: u64 = 48;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub tiling: Tiling,
    pub warp: [u64; 2],
    pub stages: u64,
    pub epilogue: Epilogue,
}

/// Tiles, and a warp's part of each. Sums of fp8, f64 and split parts take more registers.
fn tiles(format: Format) -> Vec<[[u64; 2]; 2]> {
    let large = match format {
        Format::I8 | Format::Half | Format::Tf32 => {
            vec![[[128, 128], [64, 64]], [[128, 256], [64, 64]]]
        }
        Format::Fp8 | Format::F64 | Format::Split => vec![[[128, 128], [64, 32]]],
    };
    let small = [
        [[64, 128], [32, 64]],
        [[128, 64], [32, 32]],
        [[64, 64], [32, 32]],
        [[32, 64], [16, 32]],
        [[64, 32], [32, 16]],
        [[32, 32], [16, 16]],
        [[16, 64], [16, 16]],
        [[64, 16], [16, 16]],
    ];
    large.into_iter().chain(small).collect()
}

pub fn shapes(product: &Product, card: Hardware) -> Vec<Shape> {
    let format = Format::of(product.precision);
    // A tile that is not K-major is made of whole boxes.
    let fits = |operand: Operand, tile: u64| operand.k_major || tile >= format.row();
    let mut shapes = vec![];
    for [[m, n], warp] in tiles(format) {
        let room = card.shared.0 / ((m + n) * ROW_BYTES);
        if room >= 2 && fits(product.a, m) && fits(product.b, n) {
            let tiling = Tiling { m, n, k: format.depth(), k_splits: 1 };
            for tiling in product.split_k_choices(tiling, 2 * card.multiprocessors) {
                let epilogue = Epilogue::usual(product, tiling);
                let most = room.min(product.k_split_steps(tiling) + 1);
                shapes.extend(STAGES.map(|stages| Shape {
                    tiling,
                    warp,
                    stages: stages.min(most),
                    epilogue,
                }));
            }
        }
    }
    shapes.retain(|shape| shape.epilogue.suits(shape.tiling, shape.warp[1]));
    shapes.dedup();
    shapes
}

impl Shape {
    fn stage_bytes(self) -> u64 {
        (self.tiling.m + self.tiling.n) * ROW_BYTES
    }

    fn threads(self) -> u64 {
        32 * self.tiling.m * self.tiling.n / (self.warp[0] * self.warp[1])
    }

    /// About how many groups fit in a multiprocessor's registers and shared memory.
    fn resident(self, product: &Product, card: Hardware) -> u64 {
        let sum_registers = self.warp[0] * self.warp[1] / 32 * product.real_width() / 4;
        let registers = sum_registers * REGISTERS_PER_TWO_SUMS / 2 + OTHER_REGISTERS;
        let by_registers = MULTIPROCESSOR_REGISTERS / (self.threads() * registers);
        by_registers.min(card.shared.0 / (self.stages * self.stage_bytes())).max(1)
    }

    pub fn time(self, cost: Cost) -> f64 {
        let (Self { tiling, warp, stages, epilogue }, Cost { product, card, model }) = (self, cost);
        let groups = product.tiles(tiling) * tiling.k_splits;
        let own_groups = groups.div_ceil(card.multiprocessors);
        let rounds = own_groups.div_ceil(self.resident(product, card)) as f64;
        let (own_groups, steps) = (own_groups as f64, product.k_split_steps(tiling) as f64);
        let of_a_sum = match Format::of(product.precision) {
            Format::I8 | Format::Fp8 | Format::Half | Format::Tf32 => model[MmaSum],
            Format::F64 => model[MmaSumF64],
            Format::Split => model[MmaSumSplit],
        };
        // Each warp reads its own lines from shared memory, and that takes issue slots from the arithmetic.
        let lines_read = (warp[0] + warp[1]) as f64 / (warp[0] * warp[1]) as f64;
        let step = (tiling.m * tiling.n) as f64 * (of_a_sum + lines_read * model[MmaLineRead]);
        let bytes = steps * self.stage_bytes() as f64;
        let multiply = overlapped(&[
            own_groups * steps * step,
            rounds * steps * (step + model[MmaStep] + model[MmaLatency] / (stages - 1) as f64),
            own_groups * bytes * model[MmaByte],
            cost.cache(groups as f64 * bytes),
            cost.memory(),
        ]);
        model[MmaLaunch]
            + cost.preparation()
            + multiply
            + rounds * model[MmaRound]
            + own_groups * cost.epilogue(epilogue, tiling) * model[MmaEpilogueShare]
            + cost.reduction(tiling.k_splits)
    }

    pub fn plan(self, product: &Product, card: Hardware) -> Result<Plan> {
        let (Self { tiling, warp, stages, epilogue }, format) =
            (self, Format::of(product.precision));
        let Prepared { schedule, source, factors: [a, b], originals } =
            prepare(product, format, tiling, card.schedule());
        let source = epilogue
            .add_to(format.instructions(source, card.sm, warp, false), product, tiling)
            .include(MMA)
            .define("STAGES", stages)
            .define("STAGE_BYTES", self.stage_bytes());
        let groups = product.pieces(tiling)?;
        let multiply = |out| Launch {
            dynamic_shared: Bytes(
                (stages * self.stage_bytes()).max(epilogue.bytes(product, tiling)),
            ),
            ..Launch::new(
                "multiply",
                groups,
                self.threads(),
                &[&[a.buffer, b.buffer, out], &originals[..]].concat(),
            )
        };
        Ok(schedule.multiply(product, tiling.k_splits, multiply).plan("mma", source))
    }
}
