//! A warp's threads: their registers, and where each has got to.

use crate::{copies::AsyncCopy, instruction::Operand, matrix::Reading};

pub const LANES: usize = 32;
pub const EXITED: usize = usize::MAX;

/// A set of a warp's threads, by its bits.
#[derive(Clone, Copy, PartialEq)]
pub struct Lanes(pub u32);

impl Lanes {
    pub fn such_that(is_member: impl Fn(usize) -> bool) -> Self {
        Self((0..LANES).map(|lane| u32::from(is_member(lane)) << lane).sum())
    }

    pub fn contains(self, lane: usize) -> bool {
        self.0 >> lane & 1 == 1
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..LANES).filter(move |&lane| self.contains(lane))
    }
}

/// What became of an instruction.
#[derive(PartialEq)]
pub enum Progress {
    Done,
    /// Done, and the warps that this may have freed go first.
    Signalled,
    /// To be tried again.
    Waits,
}

/// Asynchronous work, in the commit groups by which it is awaited.
pub struct CommitGroups<T> {
    pub open: Vec<T>,
    committed: Vec<Vec<T>>,
}

impl<T> Default for CommitGroups<T> {
    fn default() -> Self {
        Self { open: vec![], committed: vec![] }
    }
}

impl<T> CommitGroups<T> {
    pub fn commit(&mut self) {
        self.committed.push(std::mem::take(&mut self.open));
    }

    /// The work of all but the last `pending` groups.
    pub fn complete(&mut self, pending: u64) -> Vec<T> {
        let done = self.committed.len().saturating_sub(pending as usize);
        self.committed.drain(..done).flatten().collect()
    }
}

#[derive(Default)]
pub struct Warp {
    /// Of its group, in the cluster.
    pub rank: usize,
    /// In its group.
    pub number: usize,
    pub registers: Vec<[u64; LANES]>,
    /// Each thread's next instruction.
    pub positions: [usize; LANES],
    /// The phase of the barrier that each thread has arrived at.
    pub arrivals: [Option<usize>; LANES],
    pub copies: [CommitGroups<AsyncCopy>; LANES],
    pub readings: CommitGroups<Reading>,
}

impl Warp {
    pub fn get(&self, operand: &Operand, lane: usize) -> u64 {
        match operand {
            Operand::Register(number) => self.registers[*number][lane],
            Operand::Constant(bits) => *bits,
            Operand::Address { base, offset, .. } => {
                self.get(base, lane).wrapping_add_signed(*offset)
            }
            Operand::List(members) => self.get(&members[0], lane),
        }
    }

    pub fn set(&mut self, operand: &Operand, lane: usize, bits: u64) {
        let Operand::Register(number) = operand else { panic!("{operand:?} is no register") };
        self.registers[*number][lane] = bits;
    }

    /// Sets the first operand to a function of the others.
    pub fn compute(&mut self, operands: &[Operand], lanes: Lanes, of: impl Fn([u64; 4]) -> u64) {
        for lane in lanes.iter() {
            let source = |i: usize| operands.get(i + 1).map_or(0, |source| self.get(source, lane));
            self.set(&operands[0], lane, of(std::array::from_fn(source)));
        }
    }

    pub fn live(&self) -> Lanes {
        Lanes::such_that(|lane| self.positions[lane] != EXITED)
    }
}
