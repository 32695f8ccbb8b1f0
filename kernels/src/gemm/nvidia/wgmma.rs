//! The product on Hopper's `wgmma`, fed by TMA.

use isobench_core::{Argument, Bytes, Launch, Plan, Result, TensorMap};
use strum::{Display, EnumIter, IntoEnumIterator};

use super::{
    cost::Cost,
    epilogue::{Epilogue, RESIDUE_RUN},
    format::{Format, ROW_BYTES},
    hardware::Hardware,
    model::Coefficient::*,
    prepare::{Prepared, Stored, prepare},
};
use crate::{
    even_part,
    gemm::product::{Operand, Product, Tiling, overlapped},
};

const TMA: &str = include_str!("../../../device/gemm/nvidia/tma.h");
const WGMMA: &str = include_str!("../../../device/gemm/nvidia/wgmma.cu");

const WARPGROUP: u64 = 128;
/// The rows of one instruction.
const BLOCK_ROWS: u64 = 64;
/// With more sums in a thread, the direct epilogue spills.
const MOST_DIRECT_SUMS: u64 = 128;
const LARGEST_CLUSTER: u64 = 8;
const MOST_STAGES: u64 = 16;
const BARRIER_BYTES: u64 = 8 * (2 * MOST_STAGES + 2);

/// The operand whose tile two groups of a cluster share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumIter)]
pub enum Multicast {
    #[strum(to_string = "unicast")]
    Neither,
    #[strum(to_string = "multicast-a")]
    A,
    #[strum(to_string = "multicast-b")]
    B,
}

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub tiling: Tiling,
    pub multicast: Multicast,
    pub epilogue: Epilogue,
}

/// The product as the instruction and TMA can read it, if they can.
pub fn readable(product: Product, card: Hardware) -> Option<Product> {
    let Product { gemm, a, b, precision, .. } = product;
    // Coordinates are signed 32-bit numbers, and splitting doubles K.
    let fits = [a.lines, b.lines, 2 * gemm.k, gemm.batch].iter().all(|&extent| extent < 1 << 30);
    // tf32 can be read from shared memory only if it is K-major, and B has no other way in.
    let is_tf32 = Format::of(precision) == Format::Tf32;
    (card.has_wgmma(precision) && fits)
        .then(|| if is_tf32 { Product { b: product.k_major(b), ..product } } else { product })
}

fn has_a_in_registers(product: &Product) -> bool {
    Format::of(product.precision) == Format::Tf32 && !product.a.k_major
}

/// The tiles whose sums fit in the consumers' registers, and which cover the output evenly.
fn tilings(product: &Product) -> impl Iterator<Item = Tiling> {
    let (format, b) = (Format::of(product.precision), product.b);
    let largest: &[(u64, u64)] = match format {
        Format::Split => &[(64, 128), (128, 128)],
        _ if has_a_in_registers(product) => &[(64, 256), (128, 256), (192, 192)],
        Format::Fp8 => &[(64, 208), (128, 192), (192, 112), (256, 128)],
        Format::I8 | Format::Half | Format::Tf32 | Format::F64 => {
            &[(64, 256), (128, 256), (192, 200), (256, 200)]
        }
    };
    let width_step = match format {
        Format::I8 if product.of_residues => RESIDUE_RUN,
        Format::I8 => 16,
        _ => 8,
    };
    let is_useful = move |&n: &u64| {
        // Boxes that start within a cache line are slow, which only `split` has the arithmetic to hide.
        let may_be_unaligned = b.k_major || format == Format::Split || n >= b.lines;
        n.is_multiple_of(format.row()) && n < b.lines
            || may_be_unaligned && n == even_part(b.lines, n).next_multiple_of(width_step)
    };
    largest.iter().filter(|(m, _)| m - BLOCK_ROWS < product.a.lines).flat_map(
        move |&(m, widest)| {
            let widths =
                (1..=widest / width_step).map(move |steps| steps * width_step).filter(is_useful);
            widths.map(move |n| Tiling { m, n, k: format.depth(), k_splits: 1 })
        },
    )
}

pub fn shapes(product: &Product, card: Hardware) -> Vec<Shape> {
    let mut choices = vec![];
    for whole in tilings(product) {
        for tiling in product.split_k_choices(whole, card.multiprocessors) {
            let epilogue = Epilogue::usual(product, tiling);
            choices.push((tiling, epilogue));
            // Where a group has several tiles, that takes shared memory from the pipeline.
            if epilogue == Epilogue::Shared && product.tiles(tiling) > card.multiprocessors {
                choices.push((tiling, Epilogue::Direct));
            }
        }
        // The ranges of `split` have scales of their own, which only the direct epilogue applies.
        if Format::of(product.precision) != Format::Split && !product.of_residues {
            let most = (card.multiprocessors / product.tiles(whole)).min(LARGEST_CLUSTER);
            let exact = |k_splits| {
                Some(product.split_k(whole, k_splits)).filter(|tiling| tiling.k_splits == k_splits)
            };
            choices.extend((2..=most).filter_map(exact).map(|tiling| (tiling, Epilogue::Cluster)));
        }
    }
    let with_multicast = |(tiling, epilogue)| {
        Multicast::iter().map(move |multicast| Shape { tiling, multicast, epilogue })
    };
    choices.into_iter().flat_map(with_multicast).filter(|shape| shape.fits(product, card)).collect()
}

/// How a tile of an operand is cut into boxes, one for each TMA load.
#[derive(Clone, Copy)]
struct Boxes {
    count: u64,
    lines: u64,
}

impl Boxes {
    /// `sharers` groups have the same tile. What lies wholly outside a small matrix is not copied.
    fn new(operand: Operand, format: Format, tile: u64, sharers: u64) -> Self {
        let needed = tile.min(operand.lines);
        let lines = if operand.k_major {
            needed.div_ceil(sharers).next_multiple_of(8)
        } else {
            format.row()
        };
        Self { count: needed.div_ceil(lines), lines }
    }

    fn map(self, stored: Stored, k_major: bool, format: Format, batch: u64) -> Argument {
        let stride = Bytes(stored.stride * format.width());
        let rows = if k_major { self.lines } else { format.row() };
        Argument::TensorMap(TensorMap {
            buffer: stored.buffer,
            element: format.factor(),
            extents: vec![stored.length, stored.rows, batch],
            strides: vec![stride, stride * stored.rows],
            tile: vec![format.row() as u32, rows as u32, 1],
        })
    }
}

/// A group's shared memory, in bytes from its start.
struct SharedLayout {
    stages: u64,
    stage: u64,
    epilogue_start: u64,
    barriers_start: u64,
}

impl Shape {
    /// The groups of a cluster: down, across, and along K.
    fn cluster(self) -> [u64; 3] {
        let sharers = |operand| if self.multicast == operand { 2 } else { 1 };
        let deep = self.tiling.k_splits / self.epilogue.partial_sums(self.tiling);
        [sharers(Multicast::B), sharers(Multicast::A), deep]
    }

    fn cluster_size(self) -> u64 {
        self.cluster().iter().product()
    }

    /// The tiling of the work that a cluster takes at a time.
    fn pieces(self) -> Tiling {
        let (Tiling { m, n, k, k_splits }, [down, across, deep]) = (self.tiling, self.cluster());
        Tiling { m: m * down, n: n * across, k, k_splits: k_splits / deep }
    }

    /// The most pieces of work that one cluster takes.
    fn waves(self, product: &Product, card: Hardware) -> u64 {
        let pieces = product.tiles(self.pieces()) * self.pieces().k_splits;
        pieces.div_ceil(card.resident_clusters(self.cluster_size()))
    }

    fn consumers(self) -> u64 {
        // With a fourth, each would have too few registers, so two take two blocks each.
        match self.tiling.m / BLOCK_ROWS {
            4 => 2,
            blocks => blocks,
        }
    }

    fn boxes(self, product: &Product) -> [Boxes; 2] {
        let (format, [down, across, _]) = (Format::of(product.precision), self.cluster());
        [
            Boxes::new(product.a, format, self.tiling.m, across),
            Boxes::new(product.b, format, self.tiling.n, down),
        ]
    }

    fn shared_layout(self, product: &Product, card: Hardware) -> SharedLayout {
        let (tiling, [_, b]) = (self.tiling, self.boxes(product));
        // The instruction reads whole boxes of an operand that is not K-major, copied or not.
        let b_rows = if product.b.k_major { tiling.n } else { tiling.n.next_multiple_of(b.lines) };
        let stage = (tiling.m + b_rows.max(b.count * b.lines)) * ROW_BYTES;
        let (epilogue, waves) = (self.epilogue.bytes(product, tiling), self.waves(product, card));
        // With no next piece to load, the epilogue has the stages to itself.
        let beside_stages = if waves == 1 { 0 } else { epilogue };
        let room = card.shared.0.saturating_sub(beside_stages + BARRIER_BYTES) / stage;
        let stages = room.min(MOST_STAGES).min((waves * product.k_split_steps(tiling)).max(2));
        let epilogue_start = if waves == 1 && epilogue > 0 { 0 } else { stages * stage };
        let barriers_start = (epilogue_start + epilogue).max(stages * stage);
        SharedLayout { stages, stage, epilogue_start, barriers_start }
    }

    fn fits(self, product: &Product, card: Hardware) -> bool {
        let [down, across, deep] = self.cluster();
        let has_tiles = product.a.lines > (down - 1) * self.tiling.m
            && product.b.lines > (across - 1) * self.tiling.n;
        if !has_tiles || self.cluster_size() > LARGEST_CLUSTER.min(card.multiprocessors) {
            return false;
        }
        let layout = self.shared_layout(product, card);
        let thread_sums = self.tiling.m * self.tiling.n / (self.consumers() * WARPGROUP);
        // One stage is multiplied, and one waits to be released, while a third is loaded.
        layout.stages >= product.k_split_steps(self.tiling).clamp(2, 3)
            && self.epilogue.suits(self.tiling, self.tiling.n)
            && (matches!(self.epilogue, Epilogue::Shared | Epilogue::Cluster)
                || thread_sums <= MOST_DIRECT_SUMS)
            && layout.barriers_start + BARRIER_BYTES <= card.shared.0
            && (deep == 1 || self.waves(product, card) == 1)
    }

    pub fn time(self, cost: Cost) -> f64 {
        let (Self { tiling, epilogue, .. }, Cost { product, card, model }) = (self, cost);
        let [down, across, _] = self.cluster();
        let [a_boxes, b_boxes] = self.boxes(product);
        let [a, b] = [a_boxes, b_boxes].map(|boxes| (boxes.count * boxes.lines * ROW_BYTES) as f64);
        let groups = product.tiles(self.pieces()) * tiling.k_splits * down * across;
        let (waves, steps) =
            (self.waves(product, card) as f64, product.k_split_steps(tiling) as f64);
        let stages = self.shared_layout(product, card).stages as f64;
        let loads = (a_boxes.count.div_ceil(across) + b_boxes.count.div_ceil(down)) as f64;
        let multiply = overlapped(&[
            waves * steps * self.step_time(cost),
            waves * steps * ((a + b) * model[TmaByte] + loads * model[TmaLoad]),
            waves * steps * model[TmaLatency] / (stages - 1.0),
            cost.cache(groups as f64 * steps * (a / across as f64 + b / down as f64)),
            cost.memory(),
        ]);
        // The epilogue warps store all but a group's last tile while the consumers go on.
        let store = cost.epilogue(epilogue, tiling);
        let between_pieces = match epilogue {
            Epilogue::Shared => {
                let behind = store * model[EpilogueWarpsShare] - multiply / waves;
                (store * model[SharedWriteShare]).max(behind)
            }
            Epilogue::Direct | Epilogue::Cluster | Epilogue::Residues => store,
        };
        model[WgmmaLaunch]
            + (down * across - 1) as f64 * model[MulticastLaunch]
            + cost.preparation()
            + multiply
            + (waves - 1.0) * (model[WgmmaPiece] + between_pieces)
            + store
            + cost.reduction(epilogue.partial_sums(tiling))
    }

    /// The consumers' time for a step whose factors are there.
    fn step_time(self, cost: Cost) -> f64 {
        let (tiling, Cost { product, model, .. }) = (self.tiling, cost);
        // A narrow instruction waits for shared memory, not for the arithmetic.
        let cycles = tiling.m / BLOCK_ROWS * (2 * tiling.n).max(BLOCK_ROWS + tiling.n);
        let (cycle, wait) = match Format::of(product.precision) {
            Format::Split => (model[WgmmaCycleSplit], model[WgmmaStepSplit]),
            _ if has_a_in_registers(product) => (model[WgmmaCycle], model[WgmmaStepFromRegisters]),
            Format::Fp8 => (model[WgmmaCycle], model[WgmmaStepFp8]),
            Format::I8 | Format::Half | Format::Tf32 | Format::F64 => {
                (model[WgmmaCycle], model[WgmmaStep])
            }
        };
        let tall = if tiling.m > 2 * BLOCK_ROWS { model[WgmmaCycleTall] } else { 0.0 };
        // One consumer multiplies while another waits.
        cycles as f64 * (cycle + tall) + wait / self.consumers() as f64
    }

    pub fn plan(self, product: &Product, card: Hardware) -> Result<Plan> {
        let (Self { tiling, epilogue, .. }, format) = (self, Format::of(product.precision));
        let Prepared { schedule, source, factors: [a, b], originals } =
            prepare(product, format, tiling, card.schedule());
        let ([a_boxes, b_boxes], [down, across, deep]) = (self.boxes(product), self.cluster());
        let pieces = product.pieces(self.pieces())?;
        let clusters = pieces.min(card.resident_clusters(self.cluster_size()));
        let layout = self.shared_layout(product, card);
        let source = format.instructions(source, card.sm, [16, tiling.n], true).include(TMA);
        let source = epilogue
            .add_to(source, product, tiling)
            .include(WGMMA)
            .define("CONSUMERS", self.consumers())
            .define("STAGES", layout.stages)
            .define("STAGE_BYTES", layout.stage)
            .define("EPILOGUE_START", layout.epilogue_start)
            .define("BARRIERS_START", layout.barriers_start)
            .define("CLUSTER_M", down)
            .define("CLUSTER_N", across)
            .define("CLUSTER_K", deep)
            .define("CLUSTERS", clusters)
            .define("PIECES", pieces)
            .define("A_BOXES", a_boxes.count)
            .define("A_BOX_LINES", a_boxes.lines)
            .define("B_BOXES", b_boxes.count)
            .define("B_BOX_LINES", b_boxes.lines);
        let batch = product.gemm.batch;
        let maps = [
            a_boxes.map(a, product.a.k_major, format, batch),
            b_boxes.map(b, product.b.k_major, format, batch),
        ];
        let (groups, threads) =
            (clusters * self.cluster_size(), WARPGROUP * (1 + self.consumers()));
        let multiply = |out| Launch {
            dynamic_shared: Bytes(layout.barriers_start + BARRIER_BYTES),
            arguments: maps
                .into_iter()
                .chain([out].into_iter().chain(originals).map(Argument::Buffer))
                .collect(),
            ..Launch::new("multiply", groups, threads, &[])
        };
        Ok(schedule
            .multiply(product, epilogue.partial_sums(tiling), multiply)
            .plan("wgmma", source))
    }
}
