//! Loads, stores and atomics, and the addresses that they take.

use anyhow::{Result, bail};

use crate::{
    instruction::Instruction,
    memory::{Memory, address_in, in_group, little_endian, shared_address},
    warp::{Lanes, Warp},
};

pub fn execute(
    instruction: &Instruction,
    warp: &mut Warp,
    lanes: Lanes,
    memory: &mut Memory,
) -> Result<()> {
    let (name, operands, kind) = (&*instruction.name, &instruction.operands, instruction.types[0]);
    let size = kind.bytes();
    for lane in lanes.iter() {
        let address_position = usize::from(!matches!(name, "st" | "red"));
        let address = address_in(instruction, address_position, warp, lane);
        match name {
            "ld" => {
                let targets = operands[0].members();
                let bytes = memory.access(address, size * targets.len())?;
                for (target, bytes) in targets.iter().zip(bytes.chunks(size)) {
                    warp.set(target, lane, kind.integer(little_endian(bytes)) as u64);
                }
            }
            "st" => {
                let sources = operands[1].members();
                let bytes = memory.access(address, size * sources.len())?;
                for (source, bytes) in sources.iter().zip(bytes.chunks_mut(size)) {
                    bytes.copy_from_slice(&warp.get(source, lane).to_le_bytes()[..size]);
                }
            }
            "atom" | "red" => {
                let old = kind.integer(memory.load(address, size)?);
                let given = kind.integer(warp.get(&operands[address_position + 1], lane));
                let new = match () {
                    () if instruction.has("max") => old.max(given),
                    () if instruction.has("min") => old.min(given),
                    () if instruction.has("add") => old + given,
                    () => bail!("an unknown operation"),
                };
                memory.store(address, size, new as u64)?;
                if name == "atom" {
                    warp.set(&operands[0], lane, old as u64);
                }
            }
            "mapa" => {
                warp.set(&operands[0], lane, in_group(address, warp.get(&operands[2], lane)));
            }
            // Only shared memory has addresses other than generic ones.
            _ if instruction.has("to") && instruction.has("shared") => {
                warp.set(&operands[0], lane, address - shared_address(0));
            }
            _ => warp.set(&operands[0], lane, address),
        }
    }
    Ok(())
}
