//! The instructions that work on one thread's registers.

use std::cmp::Ordering::{self, *};

use anyhow::{Result, bail};
use isobench_core::Dtype;

use crate::{
    instruction::{Instruction, Operand, Type, round_to_tf32},
    warp::{Lanes, Warp},
};

pub fn execute(instruction: &Instruction, warp: &mut Warp, lanes: Lanes) -> Result<()> {
    let operands = &instruction.operands;
    let Some(&kind) = instruction.types.last() else { bail!("an unknown instruction") };
    match (&*instruction.name, kind) {
        ("mov", _) => repack(operands, kind, warp, lanes),
        ("selp", _) => warp.compute(operands, lanes, |[a, b, c, _]| if c != 0 { a } else { b }),
        ("setp", _) => {
            let (holds, unordered) = comparison(&instruction.suffixes[0])?;
            warp.compute(operands, lanes, |[a, b, ..]| {
                let order = match kind {
                    Type::Float(_) => kind.number(a).partial_cmp(&kind.number(b)),
                    _ => Some(kind.integer(a).cmp(&kind.integer(b))),
                };
                order.map_or(unordered, |order| holds.contains(&order)).into()
            });
        }
        ("cvt", _) => {
            let (one, bits) = (conversion(instruction), instruction.types[0].bits());
            // With two sources, the first goes above the second.
            let is_pair = operands.len() == 3;
            warp.compute(operands, lanes, |[a, b, ..]| match is_pair {
                true => one(a) << bits | one(b),
                false => one(a),
            });
        }
        ("dp2a" | "dp4a", _) => {
            let terms = if instruction.name == "dp2a" { 2 } else { 4 };
            let (a_kind, b_kind) = (instruction.types[0].with_bits(32 / terms), kind.with_bits(8));
            let skipped = if instruction.has("hi") { terms } else { 0 };
            warp.compute(operands, lanes, |[a, b, c, _]| {
                let term = |i: u32| {
                    a_kind.integer(a >> (i * a_kind.bits()))
                        * b_kind.integer(b >> (8 * (skipped + i)))
                };
                (((0..terms).map(term).sum::<i128>() + i128::from(c)) as u32).into()
            });
        }
        (name, Type::Float(dtype)) => {
            let operation = float_operation(name)?;
            warp.compute(operands, lanes, |sources| {
                let [a, b, c, _] = sources.map(|bits| dtype.decode(bits));
                match (name, dtype) {
                    ("fma", Dtype::F32) => (a as f32).mul_add(b as f32, c as f32).to_bits().into(),
                    _ => dtype.encode(operation(a, b, c)),
                }
            });
        }
        _ => {
            let operation = integer_operation(instruction, kind)?;
            let is_wide = instruction.has("wide");
            let result = Type::Unsigned(kind.bits() << u32::from(is_wide));
            warp.compute(operands, lanes, |sources| {
                let [a, b, ..] = sources.map(|bits| kind.integer(bits));
                result.integer(operation(a, b, sources, kind.bits()) as u64) as u64
            });
        }
    }
    Ok(())
}

/// `mov`, which also packs a list into a register, and unpacks one.
fn repack(operands: &[Operand], kind: Type, warp: &mut Warp, lanes: Lanes) {
    let [targets, sources] = [0, 1].map(|at| operands[at].members());
    let [target, source] =
        [targets, sources].map(|list| Type::Unsigned(kind.bits() / list.len() as u32));
    for lane in lanes.iter() {
        let append = |whole, part| whole << source.bits() | source.integer(warp.get(part, lane));
        let whole: i128 = sources.iter().rev().fold(0, append);
        for (part, place) in targets.iter().zip(0..) {
            warp.set(part, lane, target.integer((whole >> (place * target.bits())) as u64) as u64);
        }
    }
}

/// The orders for which it is true, and what it is of a NaN.
fn comparison(name: &str) -> Result<(&'static [Ordering], bool)> {
    let holds: &[Ordering] = match name.trim_end_matches('u') {
        "eq" => &[Equal],
        "ne" => &[Less, Greater],
        "lt" | "lo" => &[Less],
        "le" | "ls" => &[Less, Equal],
        "gt" | "hi" => &[Greater],
        "ge" | "hs" => &[Greater, Equal],
        "num" => &[Less, Equal, Greater],
        "nan" => &[],
        _ => bail!("an unknown comparison"),
    };
    Ok((holds, name.ends_with('u') || name == "nan"))
}

fn conversion(instruction: &Instruction) -> impl Fn(u64) -> u64 {
    let (to, from) = (instruction.types[0], instruction.types[1]);
    let round: fn(f64) -> f64 = match &*instruction.suffixes[0] {
        "rni" => f64::round_ties_even,
        "rzi" => f64::trunc,
        "rmi" => f64::floor,
        "rpi" => f64::ceil,
        _ => |value| value,
    };
    move |bits| match (to, from) {
        (Type::Float(Dtype::Tf32), _) => round_to_tf32(bits as u32).into(),
        (Type::Float(dtype), _) => dtype.encode(round(from.number(bits))),
        (_, Type::Float(_)) => {
            let smallest = to.integer(1 << (to.bits() - 1)).min(0);
            let largest = smallest + (1 << to.bits()) - 1;
            (round(from.number(bits)) as i128).clamp(smallest, largest) as u64
        }
        _ => to.integer(from.integer(bits) as u64) as u64,
    }
}

fn float_operation(name: &str) -> Result<fn(f64, f64, f64) -> f64> {
    Ok(match name {
        "add" => |a, b, _| a + b,
        "sub" => |a, b, _| a - b,
        "mul" => |a, b, _| a * b,
        "div" => |a, b, _| a / b,
        "fma" => f64::mul_add,
        "neg" => |a, _, _| -a,
        "abs" => |a, _, _| a.abs(),
        "min" => |a, b, _| a.min(b),
        "max" => |a, b, _| a.max(b),
        _ => bail!("an unknown instruction"),
    })
}

/// From the first two sources as numbers of the type, all sources' bits, and the type's width.
type IntegerOperation = fn(i128, i128, [u64; 4], u32) -> i128;

fn integer_operation(instruction: &Instruction, kind: Type) -> Result<IntegerOperation> {
    fn joined([low, high, ..]: [u64; 4]) -> u64 {
        high << 32 | u64::from(low as u32)
    }
    fn field(length: u64) -> i128 {
        (1 << (length as u8).min(64)) - 1
    }
    let is_high = instruction.has("hi");
    Ok(match &*instruction.name {
        "add" => |a, b, _, _| a + b,
        "sub" => |a, b, _, _| a - b,
        "mul" if is_high => |a, b, _, bits| a.wrapping_mul(b) >> bits,
        "mul" => |a, b, _, _| a.wrapping_mul(b),
        "mad" if !is_high => |a, b, [_, _, c, _], _| a.wrapping_mul(b).wrapping_add(c.into()),
        "div" => |a, b, _, _| a.checked_div(b).unwrap_or(-1),
        "rem" => |a, b, _, _| a.checked_rem(b).unwrap_or(-1),
        "neg" => |a, _, _, _| -a,
        "abs" => |a, _, _, _| a.abs(),
        "min" => |a, b, _, _| a.min(b),
        "max" => |a, b, _, _| a.max(b),
        "and" => |a, b, _, _| a & b,
        "or" => |a, b, _, _| a | b,
        "xor" => |a, b, _, _| a ^ b,
        "not" => |a, _, _, _| !a,
        "shl" => |a, _, [_, by, ..], _| a << (by as u32).min(64),
        "shr" => |a, _, [_, by, ..], _| a >> (by as u32).min(64),
        "shf" if instruction.has("wrap") && instruction.has("r") => {
            |_, _, sources, _| (joined(sources) >> (sources[2] % 32)).into()
        }
        "shf" if instruction.has("wrap") => {
            |_, _, sources, _| (joined(sources) << (sources[2] % 32) >> 32).into()
        }
        "bfe" if matches!(kind, Type::Unsigned(_)) => {
            |a, _, [_, start, length, _], _| a >> (start as u8).min(64) & field(length)
        }
        "bfi" => |a, b, [_, _, start, length], _| {
            let start = (start as u8).min(64);
            b & !(field(length) << start) | (a & field(length)) << start
        },
        "brev" => |a, _, _, bits| ((a as u64).reverse_bits() >> (64 - bits)).into(),
        "bfind" if instruction.has("shiftamt") => {
            |a, _, _, bits| (a as u64).checked_ilog2().map_or(-1, |top| (bits - 1 - top).into())
        }
        "prmt" if instruction.suffixes.len() == 1 => |_, _, sources, _| {
            let bytes = joined(sources).to_le_bytes();
            let chosen = |place: usize| {
                let choice = sources[2] as usize >> (4 * place);
                (bytes[choice % 8] as i8 >> if choice & 8 == 0 { 0 } else { 7 }) as u8
            };
            u32::from_le_bytes(std::array::from_fn(chosen)).into()
        },
        _ => bail!("an unknown instruction"),
    })
}
