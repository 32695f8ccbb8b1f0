//! The groups that run at one time, and the order in which their warps do.

use anyhow::{Context, Result, bail, ensure};
use isobench_core::{Argument, Launch};
use itertools::{Itertools, iproduct};

use crate::{
    access, arithmetic, collective, copies,
    instruction::Instruction,
    matrix,
    memory::*,
    parse::Kernel,
    synchronisation::Barriers,
    warp::{EXITED, LANES, Lanes, Progress, Warp},
};

/// The room that each parameter is given: that of a tensor map.
pub const PARAMETER_BYTES: usize = 128;

pub struct Cluster<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch,
    memory: Memory<'a>,
    barriers: Barriers,
    warps: Vec<Warp>,
}

/// Adds a variable to a space, and gives its offset.
fn place(space: &mut Vec<u8>, alignment: usize, size: usize, initial: &[u8], filler: u8) -> u64 {
    let offset = space.len().next_multiple_of(alignment);
    space.resize(offset + size, filler);
    space[offset..][..initial.len()].copy_from_slice(initial);
    offset as u64
}

impl<'a> Cluster<'a> {
    pub fn new(
        kernel: &'a Kernel,
        launch: &'a Launch,
        first_group: u32,
        buffers: &'a mut [Vec<u8>],
    ) -> Result<Self> {
        ensure!(launch.groups.is_multiple_of(kernel.cluster_size), "a cluster is incomplete");
        ensure!(launch.arguments.len() == kernel.parameters.len(), "an argument too many or few");
        let (mut constants, mut shared, mut local) = (vec![], vec![], vec![]);
        // Each name's value in the first thread of the first group.
        let mut values: Vec<(&str, u64)> = vec![];
        for (name, argument) in kernel.parameters.iter().zip(&launch.arguments) {
            let address = match argument {
                Argument::Buffer(buffer) => (FIRST_BUFFER_WINDOW + *buffer as u64) << WINDOW_SHIFT,
                Argument::TensorMap(_) => 0,
            };
            let offset = place(&mut constants, 1, PARAMETER_BYTES, &address.to_le_bytes(), 0);
            values.push((name, CONSTANT_WINDOW << WINDOW_SHIFT | offset));
        }
        for variable in kernel.variables.iter().sorted_by_key(|variable| variable.size.is_none()) {
            let (space, window, filler) = match &*variable.space {
                "shared" => (&mut shared, 0, UNWRITTEN),
                "local" => (&mut local, LOCAL_WINDOW, UNWRITTEN),
                _ => (&mut constants, CONSTANT_WINDOW, 0),
            };
            let size = variable.size.unwrap_or(launch.dynamic_shared.as_usize());
            let offset = place(space, variable.alignment, size, &variable.initial, filler);
            values.push((&variable.name, window << WINDOW_SHIFT | offset));
        }
        place(&mut local, 16, 0, &[], 0);

        let (ranks, threads) = (kernel.cluster_size as usize, launch.group_size as usize);
        let warp = |(rank, number): (usize, usize)| {
            let mut registers = vec![[0; LANES]; kernel.registers.len()];
            let mut preset = |name: &str, value: &dyn Fn(usize) -> u64| {
                if let Some(&register) = kernel.registers.get(&(0, name.into())) {
                    registers[register] = std::array::from_fn(|lane| value(number * LANES + lane));
                }
            };
            preset("%tid.x", &|thread| thread as u64);
            preset("%ctaid.x", &|_| u64::from(first_group) + rank as u64);
            for &(name, address) in &values {
                preset(name, &|thread| match address >> WINDOW_SHIFT {
                    0 => in_group(address, rank as u64),
                    LOCAL_WINDOW => address + ((rank * threads + thread) * local.len()) as u64,
                    _ => address,
                });
            }
            let start = |lane| if number * LANES + lane < threads { 0 } else { EXITED };
            let positions = std::array::from_fn(start);
            Warp { rank, number, registers, positions, ..Warp::default() }
        };
        let warps = iproduct!(0..ranks, 0..threads.div_ceil(LANES)).map(warp).collect();
        let (shared, local) = (vec![shared; ranks], local.repeat(ranks * threads));
        let memory = Memory { buffers, constants, shared, local };
        Ok(Self { kernel, launch, memory, barriers: Barriers::new(ranks, threads), warps })
    }

    pub fn run(mut self) -> Result<()> {
        while self.warps.iter().any(|warp| warp.live().0 != 0) {
            let (arrivals, mut has_moved) = (self.barriers.arrivals(), false);
            for warp in 0..self.warps.len() {
                while let progress = self.step(warp)?
                    && progress != Progress::Waits
                {
                    has_moved = true;
                    if progress == Progress::Signalled {
                        break;
                    }
                }
            }
            if !has_moved && arrivals == self.barriers.arrivals() {
                let positions = self.warps.iter().flat_map(|warp| warp.positions).unique();
                let waiting = positions.filter_map(|at| self.kernel.instructions.get(at));
                bail!("a deadlock at {}", waiting.map(|waiting| &waiting.text).join("; "));
            }
        }
        Ok(())
    }

    /// Runs the earliest instruction that some of the warp's threads are at, and need not wait for.
    fn step(&mut self, number: usize) -> Result<Progress> {
        let mut from = 0;
        loop {
            let warp = &self.warps[number];
            let position = warp.positions.into_iter().filter(|&at| at >= from).min();
            let Some(position) = position.filter(|&at| at != EXITED) else {
                return Ok(Progress::Waits);
            };
            let instruction = &self.kernel.instructions[position];
            let here = Lanes::such_that(|lane| warp.positions[lane] == position);
            let enabled = instruction.guard.as_ref().map_or(here, |(guard, wanted)| {
                Lanes(here.0 & Lanes::such_that(|lane| (warp.get(guard, lane) != 0) == *wanted).0)
            });
            let progress = match enabled {
                Lanes(0) => Progress::Done,
                _ => self
                    .execute(number, instruction, enabled)
                    .with_context(|| instruction.text.clone())?,
            };
            if progress != Progress::Waits {
                let warp = &mut self.warps[number];
                for lane in here.iter() {
                    warp.positions[lane] = match &*instruction.name {
                        "bra" if enabled.contains(lane) => {
                            warp.get(&instruction.operands[0], lane) as usize
                        }
                        "ret" | "exit" if enabled.contains(lane) => EXITED,
                        _ => position + 1,
                    };
                }
                return Ok(progress);
            }
            from = position + 1;
        }
    }

    fn execute(
        &mut self,
        warp: usize,
        instruction: &Instruction,
        lanes: Lanes,
    ) -> Result<Progress> {
        let (warp, memory) = (&mut self.warps[warp], &mut self.memory);
        let name = &*instruction.name;
        let is_collective = matches!(
            name,
            "shfl" | "vote" | "elect" | "ldmatrix" | "stmatrix" | "mma" | "wgmma" | "setmaxnreg"
        ) || name == "bar" && instruction.has("warp");
        if is_collective && lanes != warp.live() {
            return Ok(Progress::Waits);
        }
        match name {
            "bra" | "fence" | "prefetch" | "griddepcontrol" | "setmaxnreg" => {}
            "bar" if is_collective => {}
            "ret" | "exit" => {
                if self.barriers.leave(warp.rank, lanes) == 0 {
                    memory.shared[warp.rank].clear();
                }
            }
            "bar" | "barrier" => return self.barriers.synchronise(instruction, warp, lanes),
            "mbarrier" => return self.barriers.mbarrier(instruction, warp, lanes, memory),
            "cp" if instruction.has("bulk") => {
                let (arguments, barriers) = (&self.launch.arguments, &mut self.barriers);
                copies::tensor(instruction, warp, lanes, memory, arguments, barriers)?;
            }
            "cp" => copies::asynchronous(instruction, warp, lanes, memory)?,
            "ld" | "st" | "atom" | "red" | "cvta" | "mapa" => {
                access::execute(instruction, warp, lanes, memory)?;
            }
            "mma" => matrix::mma(instruction, warp),
            "wgmma" => matrix::wgmma(instruction, warp, memory)?,
            _ if is_collective => collective::execute(instruction, warp, lanes, memory)?,
            _ => arithmetic::execute(instruction, warp, lanes)?,
        }
        Ok(Progress::Done)
    }
}
