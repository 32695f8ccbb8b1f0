//! The ceilings of NVIDIA's matrix units.

use isobench_core::{Bytes, Launch, ops::Precision};

use super::{
    format::{Format, ROW_BYTES},
    hardware::Hardware,
};
use crate::gemm::{Peak, element};

const PEAK: &str = include_str!("../../../device/gemm/nvidia/peak.cu");

const THREADS: u64 = 256;

pub fn peak(precision: Precision, card: Hardware) -> Peak {
    let format = Format::of(precision);
    let uses_wgmma = card.has_wgmma(precision);
    let warp = if uses_wgmma { [16, 256] } else { [32, 32] };
    let (steps, groups) =
        if uses_wgmma { (512, card.multiprocessors) } else { (256, 8 * card.multiprocessors) };
    // The factors, and how many of them there are for each 1.
    let (ones, spacing) = match format {
        Format::F64 => ("1.0", 1),
        Format::Tf32 => ("0x3f800000", 1),
        Format::Half | Format::Split => ("0x3c003c00", 1),
        Format::I8 => ("0x01010101", 1),
        Format::Fp8 => ("0x38", 4),
    };
    // Sums of fp8 are exact only under 2^13, so they are also kept short.
    let (steps, groups) = if format == Format::Fp8 { (192, 2 * groups) } else { (steps, groups) };
    let source = element::source(precision).define("A_K_MAJOR", 1).define("B_K_MAJOR", 1);
    let source = format
        .instructions(source, card.sm, warp, uses_wgmma)
        .include(PEAK)
        .define("THREADS", THREADS)
        .define("PEAK_STEPS", steps)
        .define("ONES", ones);
    let launch = Launch {
        dynamic_shared: Bytes(if uses_wgmma { warp[1] * ROW_BYTES } else { 0 }),
        ..Launch::new("peak", groups, THREADS, &[0])
    };
    let (elements, sums, depth) =
        (groups * THREADS, warp[0] * warp[1] / 32, steps * format.depth());
    Peak {
        plan: source.plan(if uses_wgmma { "wgmma" } else { "mma" }, vec![launch]),
        elements,
        expected: (sums * depth / spacing + sums * (sums - 1) / 2) as f32,
        operations: (2 * elements * sums * depth) as f64,
    }
}
