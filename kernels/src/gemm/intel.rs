//! The product on Intel's matrix units, XMX. Nothing here was chosen by timing.

use isobench_core::{
    Code, DeviceInfo, Error, Implementation, Launch, Result, Unit, ops::Precision,
};

use super::{
    Peak, element, portable,
    product::{self, Product, Tiling},
};

const DPAS: &str = include_str!("../../device/gemm/intel/dpas.h");
const XMX: &str = include_str!("../../device/gemm/intel/xmx.cl");
const PEAK: &str = include_str!("../../device/gemm/intel/peak.cl");

/// The lines of A that one instruction takes, and the bytes of each.
const BLOCK_ROWS: u64 = 8;
const BLOCK_BYTES: u64 = 32;
/// The threads that keep one vector engine busy, in sub-groups.
const SUB_GROUPS_PER_ENGINE: u64 = 8;
/// A shorter range of K is not worth the reduction.
const SHORTEST_K_SPLIT: u64 = 256;

/// What the planners need to know of a card.
#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    sub_group: u64,
    /// The threads that can run at one time.
    threads: u64,
}

impl Hardware {
    /// The card, if its matrix units multiply `precision`.
    pub fn new(device: &DeviceInfo, sub_group: u32, precision: Precision) -> Result<Self> {
        if !matches!(precision, Precision::I8 | Precision::F16 | Precision::Bf16) {
            return Err(Error::unsupported(
                "on Intel's matrix units, only i8, f16 and bf16 are multiplied",
            ));
        }
        if ![8, 16].contains(&sub_group) {
            return Err(Error::unsupported(format!(
                "there is no kernel for sub-groups of {sub_group}"
            )));
        }
        let sub_group = u64::from(sub_group);
        Ok(Self {
            sub_group,
            threads: u64::from(device.compute_units.max(1)) * SUB_GROUPS_PER_ENGINE * sub_group,
        })
    }
}

pub fn plan(product: &Product, card: Hardware) -> Result<Implementation> {
    let gemm = product.gemm;
    let unit = if product.precision == Precision::I8 { Unit::MatrixI8 } else { Unit::MatrixHalf };
    if gemm.k == 0 {
        return Ok(Implementation::arithmetic(Code::Plan(portable::direct(product)), unit));
    }
    // Eight blocks of sums take half of a thread's registers, which leaves room for only a short step.
    let ([m, n], [blocks_m, blocks_n, blocks_k]) = match (gemm.m, gemm.n) {
        (..=32, _) => ([16, 128], [2, 1, 2]),
        (_, ..=32) => ([128, 16], [2, 1, 2]),
        // 64-bit offsets need more of them.
        _ if product.largest_array() >= 1 << 31 => ([64, 128], [2, 2, 1]),
        _ => ([128, 128], [4, 2, 1]),
    };
    let threads = m / (blocks_m * BLOCK_ROWS) * n / blocks_n;
    let whole = Tiling { m, n, k: blocks_k * BLOCK_BYTES / gemm.dtype.width(), k_splits: 1 };
    let k_splits = (card.threads / threads / product.tiles(whole)).min(gemm.k / SHORTEST_K_SPLIT);
    let tiling = product.split_k(whole, k_splits);
    let source = product
        .source(tiling, 1)
        .include(DPAS)
        .include(XMX)
        .define("SUB_GROUP", card.sub_group)
        .define("BLOCKS_M", blocks_m)
        .define("BLOCKS_N", blocks_n);
    let plan = product::launch("xmx", product, tiling, [product.pieces(tiling)?, threads], source);
    Ok(Implementation::arithmetic(Code::Plan(plan), unit))
}

pub fn peak(precision: Precision, card: Hardware) -> Peak {
    const THREADS: u64 = 256;
    const BLOCKS: u64 = 8;
    const STEPS: u64 = 1024;
    let source = element::source(precision)
        .include(DPAS)
        .include(PEAK)
        .define("SUB_GROUP", card.sub_group)
        .define("THREADS", THREADS)
        .define("BLOCKS", BLOCKS)
        .define("PEAK_STEPS", STEPS);
    let groups = (4 * card.threads).div_ceil(THREADS);
    let depth = BLOCK_BYTES / precision.types().input.width();
    let (elements, products) = (groups * THREADS, BLOCKS * BLOCK_ROWS * depth * STEPS);
    Peak {
        plan: source.plan("xmx", vec![Launch::new("peak", groups, THREADS, &[0])]),
        elements,
        expected: (products + BLOCK_ROWS * BLOCKS * (BLOCKS - 1) / 2) as f32,
        operations: (2 * elements * products) as f64,
    }
}
