//! The state spaces, as one cluster sees them.

use anyhow::{Context, Result, ensure};

use crate::{instruction::Instruction, warp::Warp};

/// As a float of any width, a NaN.
pub const UNWRITTEN: u8 = 0xff;
/// The bits of a generic address from this one on name a window.
pub const WINDOW_SHIFT: u32 = 40;
pub const SHARED_WINDOW: u64 = 1;
pub const LOCAL_WINDOW: u64 = 2;
/// Parameters, and the module's constants.
pub const CONSTANT_WINDOW: u64 = 3;
pub const FIRST_BUFFER_WINDOW: u64 = 4;
/// The bits of a shared address from this one on are a group's rank.
pub const RANK_SHIFT: u32 = 24;

pub struct Memory<'a> {
    pub buffers: &'a mut [Vec<u8>],
    pub constants: Vec<u8>,
    /// By rank. It is emptied when its group ends.
    pub shared: Vec<Vec<u8>>,
    /// That of each thread of the cluster, one after the other.
    pub local: Vec<u8>,
}

pub fn shared_address(address: u64) -> u64 {
    SHARED_WINDOW << WINDOW_SHIFT | u64::from(address as u32)
}

/// The same place in the shared memory of the group of this rank.
pub fn in_group(address: u64, rank: u64) -> u64 {
    (address % (1 << RANK_SHIFT)) | (rank << RANK_SHIFT)
}

/// The generic address that operand `position` stands for, in the instruction's state space.
pub fn address_in(instruction: &Instruction, position: usize, warp: &Warp, lane: usize) -> u64 {
    let address = warp.get(&instruction.operands[position], lane);
    let is_shared = instruction.suffixes.iter().any(|suffix| suffix.starts_with("shared"));
    if is_shared { shared_address(address) } else { address }
}

impl Memory<'_> {
    /// The bytes of one access, which must be aligned to its size.
    pub fn access(&mut self, address: u64, size: usize) -> Result<&mut [u8]> {
        ensure!(address.is_multiple_of(size as u64), "{size} bytes at {address:#x} are misaligned");
        let offset = |shift: u32| address as usize % (1 << shift);
        let (space, offset) = match address >> WINDOW_SHIFT {
            SHARED_WINDOW => {
                (self.shared.get_mut(offset(WINDOW_SHIFT) >> RANK_SHIFT), offset(RANK_SHIFT))
            }
            LOCAL_WINDOW => (Some(&mut self.local), offset(WINDOW_SHIFT)),
            CONSTANT_WINDOW => (Some(&mut self.constants), offset(WINDOW_SHIFT)),
            window => {
                let buffer = window.wrapping_sub(FIRST_BUFFER_WINDOW) as usize;
                (self.buffers.get_mut(buffer), offset(WINDOW_SHIFT))
            }
        };
        let bytes = space.and_then(|space| space.get_mut(offset..offset + size));
        bytes.with_context(|| format!("{size} bytes at {address:#x} are out of bounds"))
    }

    pub fn load(&mut self, address: u64, size: usize) -> Result<u64> {
        Ok(little_endian(self.access(address, size)?))
    }

    pub fn store(&mut self, address: u64, size: usize, bits: u64) -> Result<()> {
        self.access(address, size)?.copy_from_slice(&bits.to_le_bytes()[..size]);
        Ok(())
    }
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// Where the 128-byte swizzle puts a byte of shared memory.
pub fn swizzled(address: u64) -> u64 {
    address ^ (address >> 7 & 7) << 4
}
