//! Puts a block in the output's order, by whichever method takes the fewest instructions.
#![cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "there is only one method"))]

mod elements;
#[cfg(target_arch = "x86_64")]
mod planes;
#[cfg(target_arch = "x86_64")]
mod shuffles;
#[cfg(target_arch = "x86_64")]
mod squares;

use super::axis::Axis;

/// The bytes that are loaded at once, into half a vector.
pub const LOAD: usize = 16;
/// The bytes that are stored at once.
const STORE: usize = 32;

/// Takes a block from its corner in the input. It may write up to [`STORE`] bytes past the end.
pub type Transpose = Box<dyn Fn(&[u8], &mut [u8]) + Send + Sync>;

struct Method {
    /// Roughly, for one block.
    instructions: usize,
    run: Transpose,
}

/// `axes` are in the output's order, from the fastest, and an element has `size` bytes.
pub fn plan(axes: &[Axis], size: usize) -> Transpose {
    let best = elements::plan(axes, size);
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        let squares = squares::plan(simd, axes, size);
        let best = squares.filter(|method| method.instructions < best.instructions).unwrap_or(best);
        return shuffles::plan(simd, axes, size, best.instructions).unwrap_or(best.run);
    }
    best.run
}
