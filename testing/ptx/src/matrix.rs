//! The matrix units: `mma.sync` and `wgmma`.

use anyhow::{Result, ensure};
use isobench_core::Dtype;
use itertools::{Itertools, iproduct};

use crate::{
    instruction::{Instruction, Operand, Type},
    memory::{Memory, in_group, shared_address, swizzled},
    warp::{LANES, Warp},
};

/// The bytes of a line that one instruction multiplies.
const DEPTH_BYTES: usize = 32;

/// Factors that a `wgmma` may read at any time until it is awaited.
pub struct Reading {
    addresses: Vec<u64>,
    width: usize,
    bits: Vec<u64>,
}

fn factor(kind: Type, bits: u64) -> f64 {
    kind.number(if kind == Type::Float(Dtype::Tf32) { bits & !0x1fff } else { bits })
}

/// The lines that `registers` hold, one after the other. Each eight lines take `blocks` turns.
fn fragment(warp: &Warp, registers: &[Operand], kind: Type, blocks: usize) -> Vec<f64> {
    let (depth, packed) = (DEPTH_BYTES / kind.bytes(), (4 / kind.bytes()).max(1));
    let element = |(line, k): (usize, usize)| {
        let register = &registers[k / (4 * packed) * blocks + line / 8];
        let word = warp.get(register, line % 8 * 4 + k / packed % 4);
        factor(kind, word >> (k % packed * kind.bits() as usize))
    };
    iproduct!(0..8 * blocks, 0..depth).map(element).collect()
}

/// A sum's bits, after the products of two lines have been added to it.
fn accumulate(kinds: [Type; 2], sum: u64, a: &[f64], b: &[f64]) -> u64 {
    let (start, pairs) = (kinds[0].number(sum), a.iter().zip(b));
    if kinds[0] == Type::Float(Dtype::F64) {
        return pairs.fold(start, |sum, (a, b)| a.mul_add(*b, sum)).to_bits();
    }
    let terms = pairs.map(|(a, b)| a * b).chain([start]);
    let exact: f64 = match kinds[1] {
        Type::Signed(_) => return (terms.sum::<f64>() as i64 as u32).into(),
        // Each term keeps what lies within 14 bits of the largest one's first.
        Type::Float(Dtype::Fp8) => {
            let largest = terms.clone().map(f64::abs).fold(f64::from(f32::MIN_POSITIVE), f64::max);
            let unit = (largest.log2().floor() - 13.0).exp2();
            terms.map(|term| (term / unit).trunc() * unit).sum()
        }
        _ => terms.sum(),
    };
    // The units truncate.
    let nearest = exact as f32;
    (nearest.to_bits() - u32::from(f64::from(nearest).abs() > exact.abs())).into()
}

/// Sets a warp's accumulator fragments, of 16 rows, from `addends` and the lines of A and B.
fn multiply(
    instruction: &Instruction,
    warp: &mut Warp,
    addends: Option<&[Operand]>,
    [a, b]: [&[f64]; 2],
) {
    let kinds = [instruction.types[0], instruction.types[1]];
    let depth = DEPTH_BYTES / kinds[1].bytes();
    for ((i, sum), lane) in
        iproduct!(instruction.operands[0].members().iter().enumerate(), 0..LANES)
    {
        let (row, column) = (i / 2 % 2 * 8 + lane / 4, i / 4 * 8 + lane % 4 * 2 + i % 2);
        let addend = addends.map_or(0, |addends| warp.get(&addends[i], lane));
        let (a, b) = (&a[row * depth..][..depth], &b[column * depth..][..depth]);
        warp.set(sum, lane, accumulate(kinds, addend, a, b));
    }
}

pub fn mma(instruction: &Instruction, warp: &mut Warp) {
    let [sums, a, b, addends] = [0, 1, 2, 3].map(|at| instruction.operands[at].members());
    let kind = instruction.types[1];
    let (a, b) = (fragment(warp, a, kind, sums.len() / 2), fragment(warp, b, kind, 1));
    multiply(instruction, warp, Some(addends), [&a, &b]);
}

/// Each warp does its own 16 rows, at once.
pub fn wgmma(instruction: &Instruction, warp: &mut Warp, memory: &mut Memory) -> Result<()> {
    let operands = &instruction.operands;
    match &*instruction.suffixes[0] {
        "fence" => {}
        "commit_group" => warp.readings.commit(),
        "wait_group" => {
            for reading in warp.readings.complete(warp.get(&operands[0], 0)) {
                let now = read(memory, &reading.addresses, reading.width)?;
                ensure!(now == reading.bits, "a stage was overwritten while `wgmma` read it");
            }
        }
        _ => {
            let (kind, sums) = (instruction.types[1], operands[0].members());
            // The last operands say whether 16-bit factors are transposed.
            let is_k_major = |from_end| {
                kind.bits() != 16 || warp.get(&operands[operands.len() - from_end], 0) == 0
            };
            let (orders, first_row) = ([2, 1].map(is_k_major), warp.number % 4 * 16);
            let a = match &operands[1] {
                Operand::List(registers) => fragment(warp, registers, kind, 2),
                a => described(warp, memory, a, kind, orders[0], first_row..first_row + 16)?,
            };
            let b = described(warp, memory, &operands[2], kind, orders[1], 0..2 * sums.len())?;
            let adds = warp.get(&operands[3], 0) != 0;
            multiply(instruction, warp, adds.then_some(sums), [&a, &b]);
        }
    }
    Ok(())
}

fn read(memory: &mut Memory, addresses: &[u64], width: usize) -> Result<Vec<u64>> {
    addresses.iter().map(|&address| memory.load(address, width)).collect()
}

/// These lines of the matrix in shared memory that `descriptor` describes.
fn described(
    warp: &mut Warp,
    memory: &mut Memory,
    descriptor: &Operand,
    kind: Type,
    is_k_major: bool,
    lines: std::ops::Range<usize>,
) -> Result<Vec<f64>> {
    let (descriptor, width) = (warp.get(descriptor, 0), kind.bytes());
    ensure!(descriptor >> 46 == 1 << 16, "only the 128-byte swizzle is known");
    let [start, leading, stride] =
        [0, 16, 32].map(|at| (descriptor >> at) as usize % (1 << 14) * 16);
    let address = |(line, k): (usize, usize)| {
        let offset = match is_k_major {
            true => line / 8 * stride + line % 8 * 128 + k * width,
            false => line / 64 * leading + line % 64 * width + k / 8 * stride + k % 8 * 128,
        };
        shared_address(in_group(swizzled((start + offset) as u64), warp.rank as u64))
    };
    let addresses = iproduct!(lines, 0..DEPTH_BYTES / width).map(address).collect_vec();
    let bits = read(memory, &addresses, width)?;
    let factors = bits.iter().map(|&bits| factor(kind, bits)).collect();
    warp.readings.open.push(Reading { addresses, width, bits });
    Ok(factors)
}
