//! `split` for f64: a batch of i8 products of residues, and the kernels before and after it.

use isobench_core::{
    Argument, Bytes, Code, Dtype, Error, Implementation, Launch, Plan, Result, Unit, join,
    ops::Gemm,
};

use super::{candidate, epilogue::RESIDUE_RUN, hardware::Hardware};
use crate::{
    Source,
    gemm::{
        element::literal,
        portable,
        product::{Operand, Product},
    },
};

const RESIDUES: &str = include_str!("../../../device/gemm/nvidia/residues.cu");

/// Coprime, and as large as a byte allows. With 14, the error would be about that of plain f64.
const MODULI: [u128; 15] =
    [256, 255, 253, 251, 247, 241, 239, 233, 229, 227, 223, 217, 211, 199, 197];
/// Longer sums of residues overflow an i32.
const DEEPEST: u64 = 1 << 17;
/// Above any scaled factor.
const BIAS: u128 = 1 << 59;
/// The parts of a fraction: a residue times one, summed over the moduli, fits an i32.
const LIMBS: u32 = 4;
const LIMB_BITS: u32 = 20;

const THREADS: u64 = 256;
const PATCH_LINES: u64 = 32;
const PATCH_DEPTH: u64 = 128;
const LINE_RECORD_BYTES: u64 = 16;
const THREAD_RESIDUES: u64 = 8;

/// The plan's buffers. The residues of `a`, `b` and `c` are in that order.
const A: usize = 0;
const B: usize = 1;
const C: usize = 2;
const RESIDUES_OF: [usize; 3] = [3, 4, 5];
const RECORDS: usize = 6;

pub fn plan_by_residues(product: &Product, card: Hardware) -> Result<Implementation> {
    let plan = match product.gemm.k {
        0 => portable::direct(product),
        1..=DEEPEST => plan(product, card)?,
        _ => return Err(Error::unsupported(format!("f64 is split only for K up to {DEEPEST}"))),
    };
    let passes = MODULI.len() as u32;
    Ok(Implementation { code: Code::Plan(plan), unit: Some(Unit::MatrixI8), passes })
}

/// The product of the residues, on the buffers that hold them.
fn product_of_residues(gemm: &Gemm, card: Hardware) -> Result<Plan> {
    let of_residues = Product { of_residues: true, ..Product::new(gemm) };
    let mut plan = candidate::quickest(&of_residues, card).plan()?;
    assert!(plan.scratch.is_empty(), "residues are stored as the matrix units read them");
    for argument in plan.launches.iter_mut().flat_map(|launch| &mut launch.arguments) {
        let buffer = match argument {
            Argument::Buffer(buffer) => buffer,
            Argument::TensorMap(map) => &mut map.buffer,
        };
        *buffer = RESIDUES_OF[*buffer];
    }
    Ok(plan)
}

fn plan(product: &Product, card: Hardware) -> Result<Plan> {
    let (gemm @ &Gemm { m, n, k, batch, .. }, Product { a, b, precision, .. }) =
        (product.gemm, *product);
    let (matrices, depth) = (batch * MODULI.len() as u64, k.next_multiple_of(PATCH_DEPTH));
    let integers = Gemm {
        dtype: Dtype::I8,
        k: depth,
        batch: matrices,
        transpose_a: false,
        transpose_b: true,
        alpha: 1.0,
        beta: 0.0,
        ..*gemm
    };
    let multiply = product_of_residues(&integers, card)?;

    // A warp for each line, or a cache line of them side by side.
    let group_lines = |operand: Operand| if operand.k_major { THREADS / 32 } else { 16 };
    let measuring = batch * (m.div_ceil(group_lines(a)) + n.div_ceil(group_lines(b)));
    let patches =
        batch * (m.div_ceil(PATCH_LINES) + n.div_ceil(PATCH_LINES)) * (depth / PATCH_DEPTH);
    let padded_outputs = m * n.next_multiple_of(RESIDUE_RUN);
    let recombining = (batch * padded_outputs).div_ceil(THREAD_RESIDUES * THREADS);
    let [of_a, of_b, of_c] = RESIDUES_OF;
    let before = [
        Launch::new("measure_lines", measuring, THREADS, &[A, B, RECORDS]),
        Launch::new("take_residues", patches, THREADS, &[A, B, RECORDS, of_a, of_b]),
    ];
    let after = [Launch::new("recombine", recombining, THREADS, &[A, B, RECORDS, of_c, C])];
    let source = with_arithmetic(Source::new(&multiply.source), k)
        .include(RESIDUES)
        .define("CASE_K", k)
        .define("CASE_ALPHA", literal(precision, gemm.alpha))
        .define("CASE_BETA", literal(precision, gemm.beta))
        .flag("CASE_A_K_MAJOR", a.k_major)
        .flag("CASE_B_K_MAJOR", b.k_major)
        .define("RESIDUE_THREADS", THREADS)
        .define("A_GROUP_LINES", group_lines(a))
        .define("B_GROUP_LINES", group_lines(b))
        .define("PATCH_LINES", PATCH_LINES)
        .define("PATCH_DEPTH", PATCH_DEPTH);
    let residues = [m * depth, n * depth, padded_outputs].map(|matrix| Bytes(matrices * matrix));
    Ok(Plan {
        scratch: [&residues[..], &[Bytes(batch * (m + n) * LINE_RECORD_BYTES)]].concat(),
        ..source.plan(multiply.strategy, [&before[..], &multiply.launches, &after].concat())
    })
}

/// Adds the constants that follow from the moduli, for sums of `k` terms.
fn with_arithmetic(source: Source, k: u64) -> Source {
    let whole: u128 = MODULI.iter().product();
    let byte_weights = |modulus: u128| {
        let word = |first: u32| {
            (0..4).map(|byte| (256u128.pow(first + byte) % modulus) << (8 * byte)).sum::<u128>()
        };
        format!("{{{}u, {}u, {}u}}", word(0), word(4), modulus - BIAS % modulus)
    };
    let limbs = |modulus: u128| {
        let others = whole / modulus % modulus;
        let inverse = (1..modulus).find(|inverse| inverse * others % modulus == 1);
        let fraction =
            rounded(inverse.expect("the moduli are coprime") << (LIMBS * LIMB_BITS), modulus);
        let limb = |place| (fraction >> (place * LIMB_BITS)) % (1 << LIMB_BITS);
        format!("{{{}}}", join((0..LIMBS).rev().map(limb), ", "))
    };
    // The margin takes in the rounding of norms and factors, and the carries of the low limbs.
    let norm_squared = whole as f64 / 2.0 * (1.0 - 1e-6);
    // Rounding the factors puts an error of about 0.4 norms in a sum. Plain f64 puts in sqrt(K) roundings.
    let trusted_size = norm_squared.sqrt() / (f64::EPSILON * (k as f64).sqrt());
    source
        .define("MODULI", MODULI.len())
        .list("MODULUS_LIST", MODULI)
        .list("RECIPROCAL_LIST", MODULI.map(|modulus| rounded(1 << 38, modulus)))
        .define("NORM_SQUARED", format!("{norm_squared:e}"))
        .define("BIAS", format!("{BIAS}ull"))
        .list("BYTE_WEIGHT_LIST", MODULI.map(byte_weights))
        .list("LIMB_LIST", MODULI.map(limbs))
        .define("LIMBS", LIMBS)
        .define("LIMB_BITS", LIMB_BITS)
        .define("P_HIGH", format!("{:e}", whole as f64))
        .define("P_LOW", format!("({:e})", (whole as i128 - whole as f64 as i128) as f64))
        .define("TRUSTED_SIZE", format!("{trusted_size:e}"))
}

fn rounded(dividend: u128, divisor: u128) -> u128 {
    (dividend + divisor / 2) / divisor
}
