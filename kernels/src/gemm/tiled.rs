//! Chooses the tiles of the portable product.

use isobench_core::{Plan, Result, Target, ops::Precision};

use super::product::{Operand, Product, Tiling, cheapest, launch, overlapped, vector};

const TILED: &str = include_str!("../../device/gemm/tiled.cl");

// The model of a multiprocessor, fitted on an H100. Times are in cycles.
const MULTIPLY_ADDS_PER_CYCLE: f64 = 128.0;
const REGISTERS: u64 = 64 << 10;
const SHARED_BYTES: u64 = 227 << 10;
/// The shared memory that the driver keeps for each group.
const RESERVED_SHARED_BYTES: u64 = 1024;
/// A thread's registers: for every two that hold sums, and besides.
const REGISTERS_PER_TWO_SUMS: u64 = 3;
const OTHER_REGISTERS: u64 = 56;
/// The issue slots lost to reading shared memory, by the square of the reads for a multiply-add.
const SHARED_READ_COST: f64 = 3.3;
/// Those lost to fetching an element of a tile, in a vector and by itself.
const VECTOR_FETCH_COST: f64 = 12.0;
const SCALAR_FETCH_COST: f64 = 20.0;
const MEMORY_LATENCY: f64 = 1000.0;
/// A step's wait for instructions is the square of its multiply-adds for a thread, over this.
const INSTRUCTION_FETCH_SCALE: f64 = 1200.0;
/// Up to this many waves of groups are counted exactly.
const COUNTED_WAVES: u64 = 3;
/// The prologue and epilogue, as steps.
const EXTRA_STEPS: f64 = 0.5;
/// Bytes in a cycle for each multiprocessor: of the operands, and of split-K's partial sums.
const OPERAND_RATE: u64 = 6;
const REDUCTION_RATE: u64 = 10;
const REDUCTION_LAUNCH: f64 = 6000.0;
const CYCLES_PER_PARTIAL_SUM: f64 = 25.0;

/// The elements of an operand that one load can fetch.
fn run(product: &Product, operand: Operand) -> u64 {
    if operand.pitch.is_multiple_of(vector(product)) { vector(product) } else { 1 }
}

/// A tile, and each thread's part of it.
#[derive(Clone, Copy, Debug)]
struct Shape {
    tiling: Tiling,
    thread: [u64; 2],
}

impl Shape {
    const fn new([m, n, k]: [u64; 3], thread: [u64; 2]) -> Self {
        Self { tiling: Tiling { m, n, k, k_splits: 1 }, thread }
    }

    fn transposed(self) -> Self {
        let Tiling { m, n, k, .. } = self.tiling;
        Self::new([n, m, k], [self.thread[1], self.thread[0]])
    }

    fn threads(self) -> u64 {
        self.tiling.m * self.tiling.n / (self.thread[0] * self.thread[1])
    }

    /// About how many groups fit in a multiprocessor's registers and shared memory.
    fn resident(self, product: &Product) -> u64 {
        let Tiling { m, n, k, .. } = self.tiling;
        let registers =
            self.thread[0] * self.thread[1] * product.real_width() * REGISTERS_PER_TWO_SUMS / 8
                + OTHER_REGISTERS;
        let shared = 2 * k * (m + n + 8) * product.real_width() + RESERVED_SHARED_BYTES;
        (REGISTERS / (self.threads() * registers)).min(SHARED_BYTES / shared).max(1)
    }
}

/// The shapes whose sums fit the target's registers. Each is also used transposed.
fn shapes(target: Target, precision: Precision) -> Vec<Shape> {
    let (shape, is_f64) = (Shape::new, precision.types().sum.width() == 8);
    let depth = if is_f64 { 8 } else { 16 };
    let mut shapes = match target {
        Target::Cpu => return vec![shape([64, 64, 16], [8, 8]), shape([8, 64, 16], [4, 4])],
        Target::NvidiaGpu if is_f64 => vec![shape([64, 128, 8], [4, 8])],
        Target::NvidiaGpu => vec![
            shape([128, 128, 16], [16, 8]),
            shape([64, 128, 16], [8, 8]),
            shape([64, 64, 16], [8, 8]),
            shape([32, 128, 16], [8, 4]),
            shape([16, 128, 32], [4, 4]),
        ],
        Target::IntelGpu | Target::OtherGpu if is_f64 => vec![],
        Target::IntelGpu | Target::OtherGpu => vec![shape([64, 128, 8], [4, 8])],
    };
    shapes.extend([
        shape([64, 64, depth], [4, 4]),
        shape([16, 128, depth], [4, 4]),
        shape([32, 32, depth], [4, 4]),
        shape([8, 128, depth], [4, 4]),
    ]);
    shapes
}

/// The multiprocessors to fill. A portable plan may not ask, so this is a large device of the kind.
fn multiprocessors(target: Target) -> u64 {
    match target {
        Target::NvidiaGpu => 128,
        Target::IntelGpu | Target::OtherGpu => 32,
        Target::Cpu => 4,
    }
}

/// A rough time in cycles.
fn cycles(product: &Product, shape: Shape, multiprocessors: u64) -> f64 {
    let Shape { tiling, thread: [thread_m, thread_n] } = shape;
    let thinness = |m: u64, n: u64| (m + n) as f64 / (m * n) as f64;
    // Reading factors and fetching tiles take issue slots from the arithmetic.
    let reading = thinness(thread_m, thread_n);
    let fetching = if run(product, product.a).min(run(product, product.b)) > 1 {
        VECTOR_FETCH_COST
    } else {
        SCALAR_FETCH_COST
    };
    let overhead = SHARED_READ_COST * reading * reading + fetching * thinness(tiling.m, tiling.n);
    let step = (tiling.m * tiling.n * tiling.k) as f64 / MULTIPLY_ADDS_PER_CYCLE * (1.0 + overhead);
    // A group on its own waits for memory, and, if its loop is long, for instructions.
    let alone =
        MEMORY_LATENCY + (thread_m * thread_n * tiling.k).pow(2) as f64 / INSTRUCTION_FETCH_SCALE;
    let together =
        |groups: u64| if groups == 0 { 0.0 } else { overlapped(&[groups as f64 * step, alone]) };

    let (pieces, resident) = (product.tiles(tiling) * tiling.k_splits, shape.resident(product));
    let groups = pieces.div_ceil(multiprocessors);
    let steps = if groups <= COUNTED_WAVES * resident {
        (groups / resident) as f64 * together(resident) + together(groups % resident)
    } else {
        // How the last wave comes out depends on the card, so it counts as half full.
        (pieces as f64 / (multiprocessors * resident) as f64 + 0.5) * together(resident)
    };
    let reading_all = product.operand_bytes() / (OPERAND_RATE * multiprocessors) as f64;
    overlapped(&[(product.k_split_steps(tiling) as f64 + EXTRA_STEPS) * steps, reading_all])
        + reduction_cycles(product, tiling, multiprocessors)
}

fn reduction_cycles(product: &Product, tiling: Tiling, multiprocessors: u64) -> f64 {
    if tiling.k_splits == 1 {
        return 0.0;
    }
    let bytes = (product.outputs() * product.real_width()) as f64;
    let each = CYCLES_PER_PARTIAL_SUM + bytes / (REDUCTION_RATE * multiprocessors) as f64;
    REDUCTION_LAUNCH + tiling.k_splits as f64 * each
}

pub fn plan(product: &Product, target: Target) -> Result<Plan> {
    let multiprocessors = multiprocessors(target);
    let with_split_k = |shape: Shape| {
        [0, 1, 2, 3, 4, 6, 8].map(|groups| {
            let k_splits = groups * multiprocessors / product.tiles(shape.tiling);
            Shape { tiling: product.split_k(shape.tiling, k_splits), ..shape }
        })
    };
    let candidates = shapes(target, product.precision)
        .into_iter()
        .flat_map(|shape| [shape, shape.transposed()])
        .flat_map(with_split_k);
    let shape = cheapest(candidates, |shape| cycles(product, *shape, multiprocessors));
    let Shape { tiling, thread: [thread_m, thread_n] } = shape;
    let source = product
        .source(tiling, vector(product))
        .include(TILED)
        .define("THREAD_M", thread_m)
        .define("THREAD_N", thread_n)
        .define("A_RUN", run(product, product.a))
        .define("B_RUN", run(product, product.b))
        .flag("UNROLL_K", target == Target::NvidiaGpu);
    Ok(launch("tiled", product, tiling, [product.pieces(tiling)?, shape.threads()], source))
}
