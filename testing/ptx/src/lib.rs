//! Runs a CUDA plan on the processor, from the PTX that NVRTC made of it.
//!
//! It says whether the code computes the right thing, and nothing of its speed. It is stricter than
//! a card: a stray or misaligned access, a deadlock, or shared memory that changes under a `wgmma`
//! is an error, and memory that nobody wrote holds NaNs. A warp runs until it has to wait, which
//! shows up most missing barriers. Fences are not modelled, and launches do not overlap.

mod access;
mod arithmetic;
mod cluster;
mod collective;
mod copies;
mod instruction;
mod matrix;
mod memory;
mod parse;
mod synchronisation;
mod warp;

use anyhow::{Context, Result};
use isobench_core::Plan;

use crate::{cluster::Cluster, memory::UNWRITTEN, parse::Kernel};

/// Runs `plan`, whose source `ptx` was compiled from.
pub fn run(ptx: &str, plan: &Plan, inputs: &[&[u8]], output: &mut [u8]) -> Result<()> {
    let scratch = plan.scratch.iter().map(|size| vec![UNWRITTEN; size.as_usize()]);
    let given = inputs.iter().copied().chain([&*output]).map(Vec::from);
    let mut buffers: Vec<Vec<u8>> = given.chain(scratch).collect();
    for launch in &plan.launches {
        let kernel = Kernel::parse(ptx, launch.entry)?;
        for first in (0..launch.groups).step_by(kernel.cluster_size as usize) {
            Cluster::new(&kernel, launch, first, &mut buffers)?
                .run()
                .with_context(|| format!("in {}, from group {first}", launch.entry))?;
        }
    }
    output.copy_from_slice(&buffers[inputs.len()]);
    Ok(())
}
