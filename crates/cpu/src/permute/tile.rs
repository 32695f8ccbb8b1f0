//! A box of blocks, whose input is prefetched while earlier tiles are written.

use super::{
    axis::{Axis, Runs},
    block::Block,
    grid::Parts,
    sizes::Sizes,
};
use crate::memory::CACHE_LINE;

pub struct Tile {
    pub blocks: Parts<Block>,
    /// An offset in each line of the input, however it is aligned. Those of runs' ends come last.
    lines: Vec<usize>,
    input: Runs,
}

impl Tile {
    pub fn new(axes: &[Axis], row: usize, sizes: &Sizes) -> Self {
        let input = Runs::of_input(axes, row);
        let (starts, along) = (input.starts.iter(), (0..input.length).step_by(CACHE_LINE));
        // In the order in which the blocks read them.
        let mut lines: Vec<usize> = if sizes.is_wide {
            starts.clone().flat_map(|start| along.clone().map(move |at| start + at)).collect()
        } else {
            along.flat_map(|at| starts.clone().map(move |start| start + at)).collect()
        };
        lines.extend(starts.map(|start| start + input.length - 1));
        let block = |axes| Block::new(axes, row, sizes.is_wide);
        Self { blocks: Parts::new(axes, &sizes.blocks, block), lines, input }
    }

    /// What to prefetch, given how far on the next tile starts in the input.
    /// If that continues the runs, their last lines are its first.
    pub fn lines(&self, to_next: Option<usize>) -> &[usize] {
        let shared = if to_next == Some(self.input.length) { self.input.starts.len() } else { 0 };
        &self.lines[..self.lines.len() - shared]
    }
}
