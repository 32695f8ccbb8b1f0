//! The instructions by which a warp's threads exchange values. All live threads take part.

use anyhow::{Result, bail};
use itertools::iproduct;

use crate::{
    instruction::Instruction,
    memory::{Memory, address_in},
    warp::{LANES, Lanes, Warp},
};

pub fn execute(
    instruction: &Instruction,
    warp: &mut Warp,
    lanes: Lanes,
    memory: &mut Memory,
) -> Result<()> {
    let operands = &instruction.operands;
    let values = || std::array::from_fn::<u64, LANES, _>(|lane| warp.get(&operands[1], lane));
    match &*instruction.name {
        "shfl" if instruction.has("idx") || instruction.has("bfly") => {
            let values = values();
            for lane in lanes.iter() {
                let other = warp.get(&operands[2], lane) as usize % LANES;
                let from = if instruction.has("idx") { other } else { lane ^ other };
                warp.set(&operands[0].members()[0], lane, values[from]);
            }
        }
        "vote" if instruction.has("ballot") => {
            let values = values();
            let ballot = Lanes::such_that(|lane| values[lane] != 0).0 & lanes.0;
            warp.compute(operands, lanes, |_| ballot.into());
        }
        "elect" => {
            for (place, lane) in lanes.iter().enumerate() {
                warp.set(&operands[0].members()[1], lane, (place == 0).into());
            }
        }
        "ldmatrix" | "stmatrix" => move_matrices(instruction, warp, memory)?,
        _ => bail!("an unknown instruction"),
    }
    Ok(())
}

/// Each register is a matrix of 8 x 8 halves, whose rows eight threads name.
fn move_matrices(instruction: &Instruction, warp: &mut Warp, memory: &mut Memory) -> Result<()> {
    let loads = instruction.name == "ldmatrix";
    let registers = instruction.operands[usize::from(!loads)].members();
    let rows: [u64; LANES] =
        std::array::from_fn(|lane| address_in(instruction, loads.into(), warp, lane));
    for &row in &rows[..8 * registers.len()] {
        memory.access(row, 16)?;
    }
    let is_transposed = instruction.has("trans");
    for ((matrix, register), lane) in iproduct!(registers.iter().enumerate(), 0..LANES) {
        let [low, high] = [0, 1].map(|half| {
            let (down, across) = (lane / 4, lane % 4 * 2 + half);
            let (row, column) = if is_transposed { (across, down) } else { (down, across) };
            rows[8 * matrix + row] + 2 * column as u64
        });
        if loads {
            warp.set(register, lane, memory.load(low, 2)? | memory.load(high, 2)? << 16);
        } else {
            memory.store(low, 2, warp.get(register, lane))?;
            memory.store(high, 2, warp.get(register, lane) >> 16)?;
        }
    }
    Ok(())
}
