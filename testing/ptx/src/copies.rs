//! The copies to shared memory: `cp.async`, and TMA.

use anyhow::{Result, bail, ensure};
use isobench_core::{Argument, Dtype};
use itertools::iproduct;

use crate::{
    cluster::PARAMETER_BYTES,
    instruction::{Instruction, Operand, round_to_tf32},
    memory::*,
    synchronisation::Barriers,
    warp::{Lanes, Warp},
};

pub struct AsyncCopy {
    to: u64,
    bytes: Vec<u8>,
}

/// The target is spoilt at once, and written only when the copy is awaited.
pub fn asynchronous(
    instruction: &Instruction,
    warp: &mut Warp,
    lanes: Lanes,
    memory: &mut Memory,
) -> Result<()> {
    for lane in lanes.iter() {
        let values: Vec<u64> = instruction.operands.iter().map(|at| warp.get(at, lane)).collect();
        match values[..] {
            [] => warp.copies[lane].commit(),
            [pending] => {
                for AsyncCopy { to, bytes } in warp.copies[lane].complete(pending) {
                    memory.access(to, bytes.len())?.copy_from_slice(&bytes);
                }
            }
            [to, from, size, size_read] => {
                let (to, size) = (shared_address(to), size as usize);
                let mut bytes = vec![0; size];
                if size_read > 0 {
                    bytes.copy_from_slice(memory.access(from, size)?);
                }
                memory.access(to, size)?.fill(UNWRITTEN);
                warp.copies[lane].open.push(AsyncCopy { to, bytes });
            }
            _ => bail!("unknown operands"),
        }
    }
    Ok(())
}

/// A load of a box by a tensor map of three axes. It arrives at once.
pub fn tensor(
    instruction: &Instruction,
    warp: &Warp,
    lanes: Lanes,
    memory: &mut Memory,
    arguments: &[Argument],
    barriers: &mut Barriers,
) -> Result<()> {
    let [to, from @ Operand::Address { coordinates, .. }, barrier, multicast @ ..] =
        &instruction.operands[..]
    else {
        bail!("unknown operands")
    };
    for lane in lanes.iter() {
        let parameter = warp.get(from, lane) as u32 as usize / PARAMETER_BYTES;
        let Argument::TensorMap(map) = &arguments[parameter] else { bail!("no tensor map") };
        let [x, y, z] = [0, 1, 2].map(|axis| u64::from(warp.get(&coordinates[axis], lane) as u32));
        let (width, to) = (map.element.width(), warp.get(to, lane));
        let [length, rows] = [0, 1].map(|axis| u64::from(map.tile[axis]));
        ensure!(length * width == 128 && map.tile[2] == 1, "the box does not suit the swizzle");
        ensure!(to % 128 == 0 && x * width % 16 == 0, "the box is misaligned");
        let ranks = multicast.first().map_or(1 << warp.rank, |mask| warp.get(mask, lane) as u16);
        let matrix =
            (FIRST_BUFFER_WINDOW + map.buffer as u64) << WINDOW_SHIFT | (z * map.strides[1].0);
        for rank in Lanes(ranks.into()).iter().map(|rank| rank as u64) {
            for (row, column) in iproduct!(0..rows, 0..length) {
                let place = [x + column, y + row, z];
                let mut bits = 0;
                if place.iter().zip(&map.extents).all(|(at, extent)| at < extent) {
                    let from = matrix + place[1] * map.strides[0].0 + place[0] * width;
                    bits = memory.load(from, width as usize)?;
                }
                if map.element == Dtype::Tf32 {
                    bits = round_to_tf32(bits as u32).into();
                }
                let to = swizzled(in_group(to, rank) + (row * length + column) * width);
                memory.store(shared_address(to), width as usize, bits)?;
            }
            let barrier = shared_address(in_group(warp.get(barrier, lane), rank));
            barriers.count(barrier, 0, -((rows * length * width) as i64))?;
        }
    }
    Ok(())
}
