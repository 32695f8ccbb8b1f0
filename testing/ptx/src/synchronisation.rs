//! The barriers of a group and of a cluster, and mbarriers.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};

use crate::{
    instruction::Instruction,
    memory::{Memory, address_in},
    warp::{Lanes, Progress, Warp},
};

#[derive(Default)]
struct Barrier {
    arrived: usize,
    any: bool,
    /// For each phase that has ended, whether any thread's predicate was true.
    ended: Vec<bool>,
}

struct Mbarrier {
    expected: u64,
    arrived: u64,
    awaited_bytes: i64,
    phase: u64,
}

pub struct Barriers {
    /// By rank and number. The cluster's has neither.
    named: HashMap<Option<(usize, u64)>, Barrier>,
    mbarriers: HashMap<u64, Mbarrier>,
    /// The threads of each group that have not ended.
    live: Vec<usize>,
    arrivals: usize,
}

impl Barriers {
    pub fn new(ranks: usize, threads: usize) -> Self {
        let live = vec![threads; ranks];
        Self { named: HashMap::new(), mbarriers: HashMap::new(), live, arrivals: 0 }
    }

    /// At any named barrier, so far.
    pub fn arrivals(&self) -> usize {
        self.arrivals
    }

    /// Ends these threads, and gives the number left in their group.
    pub fn leave(&mut self, rank: usize, lanes: Lanes) -> usize {
        self.live[rank] -= lanes.iter().count();
        self.live[rank]
    }

    pub fn synchronise(
        &mut self,
        instruction: &Instruction,
        warp: &mut Warp,
        lanes: Lanes,
    ) -> Result<Progress> {
        let first = lanes.iter().next().context("no thread")?;
        let constant = |operand| warp.get(operand, first);
        let of_group = |number| Some((warp.rank, constant(number)));
        let (key, threads) = match &instruction.operands[..] {
            [] => (None, self.live.iter().sum()),
            [number] | [_, number, _] => (of_group(number), self.live[warp.rank]),
            [number, threads] => (of_group(number), constant(threads) as usize),
            _ => bail!("unknown operands"),
        };
        let (barrier, reduces) = (self.named.entry(key).or_default(), instruction.has("or"));
        for lane in lanes.iter() {
            if warp.arrivals[lane].is_none() {
                warp.arrivals[lane] = Some(barrier.ended.len());
                barrier.any |= reduces && warp.get(&instruction.operands[2], lane) != 0;
                barrier.arrived += 1;
                self.arrivals += 1;
            }
        }
        if barrier.arrived >= threads {
            barrier.ended.push(barrier.any);
            (barrier.arrived, barrier.any) = (0, false);
        }
        if instruction.has("arrive") {
            return Ok(Progress::Done);
        }
        let latest = lanes.iter().filter_map(|lane| warp.arrivals[lane]).max();
        let Some(&any) = latest.and_then(|phase| barrier.ended.get(phase)) else {
            return Ok(Progress::Waits);
        };
        lanes.iter().for_each(|lane| warp.arrivals[lane] = None);
        if reduces {
            warp.compute(&instruction.operands, lanes, |_| any.into());
        }
        Ok(Progress::Done)
    }

    pub fn mbarrier(
        &mut self,
        instruction: &Instruction,
        warp: &mut Warp,
        lanes: Lanes,
        memory: &mut Memory,
    ) -> Result<Progress> {
        let (operation, operands) = (&*instruction.suffixes[0], &instruction.operands);
        for lane in lanes.iter() {
            let address = address_in(instruction, usize::from(operation != "init"), warp, lane);
            let last = warp.get(&operands[operands.len() - 1], lane);
            memory.access(address, 8)?;
            match operation {
                "init" => {
                    let new = Mbarrier { expected: last, arrived: 0, awaited_bytes: 0, phase: 0 };
                    self.mbarriers.insert(address, new);
                }
                "arrive" if instruction.has("expect_tx") => self.count(address, 1, last as i64)?,
                "arrive" => self.count(address, 1, 0)?,
                "try_wait" if self.at(address)?.phase % 2 == last => return Ok(Progress::Waits),
                "try_wait" => warp.set(&operands[0], lane, 1),
                _ => bail!("an unknown operation"),
            }
        }
        Ok(if operation == "arrive" { Progress::Signalled } else { Progress::Done })
    }

    fn at(&mut self, address: u64) -> Result<&mut Mbarrier> {
        self.mbarriers.get_mut(&address).context("the mbarrier is not initialised")
    }

    /// Counts arrivals at an mbarrier, and bytes that it is to wait for, or, if negative, has got.
    pub fn count(&mut self, address: u64, arrivals: u64, bytes: i64) -> Result<()> {
        let barrier = self.at(address)?;
        barrier.arrived += arrivals;
        barrier.awaited_bytes += bytes;
        if barrier.arrived == barrier.expected && barrier.awaited_bytes == 0 {
            (barrier.arrived, barrier.phase) = (0, barrier.phase + 1);
        }
        Ok(())
    }
}
