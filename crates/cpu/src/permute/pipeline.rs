//! Each thread prefetches a tile, stages a block and writes the block before, all at once.

use std::{
    array, iter,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use rayon::prelude::*;

use super::{
    axis::{Axis, Corner, OUTPUT},
    block::{self, Block},
    combiner::{Combiner, Output, Pass},
    grid::{Grid, Parts},
    sizes::Sizes,
    tile::Tile,
};
use crate::{PIECE, memory::CACHE_LINE};

/// How many tiles ahead strips are prefetched. Wide blocks, whose tiles are larger, take one less.
const LEAD: usize = 2;
/// At least, so that workers finish together.
const PANELS_PER_WORKER: usize = 16;

/// One worker's memory.
struct Scratch {
    /// Room for two blocks, from its first whole line on.
    staging: Vec<u8>,
    combiner: Combiner,
}

pub struct Pipeline {
    /// In the output's order, so that a panel continues the runs of the one before.
    panels: Grid<Parts<Tile>>,
    workers: Vec<Mutex<Scratch>>,
    /// The bytes for one block.
    staging: usize,
    lead: usize,
    word: usize,
}

impl Pipeline {
    pub fn new(axes: &[Axis], row: usize, size: usize) -> Self {
        let workers = rayon::current_num_threads().min(size.div_ceil(PIECE));
        let sizes = Sizes::new(axes, row, size / workers / PANELS_PER_WORKER);
        let panel =
            |axes: Vec<_>| Parts::new(&axes, &sizes.tiles, |axes| Tile::new(&axes, row, &sizes));
        let panels = Grid::new(&sizes.panels, OUTPUT, panel);
        let tiles = panels.shapes.iter().flat_map(|panel| &panel.shapes);
        let staging =
            tiles.flat_map(|tile| &tile.blocks.shapes).map(Block::staging).fold(0, usize::max);
        let scratch = || Scratch {
            staging: vec![0; 2 * staging + CACHE_LINE],
            combiner: Combiner::new(sizes.lanes),
        };
        Self {
            panels,
            workers: iter::repeat_with(scratch).map(Mutex::new).take(workers).collect(),
            staging,
            lead: LEAD - usize::from(sizes.is_wide),
            word: block::word(row).unwrap_or(1),
        }
    }

    /// # Safety
    /// Both buffers hold the array.
    pub unsafe fn run(&self, input: &[u8], output: &mut [u8]) {
        let (output, claimed) = (Output::new(output, self.word), AtomicUsize::new(0));
        self.workers.par_iter().for_each(|scratch| {
            let mut scratch = scratch.lock().expect("no earlier run panicked");
            // SAFETY: the caller's promise; and each tile is claimed once.
            unsafe { self.work(self.claim_tiles(&claimed), input, &output, &mut scratch) }
        });
    }

    /// Takes ever shorter stretches of panels: a long one leaves few unfinished lines.
    fn claim_tiles(&self, claimed: &AtomicUsize) -> impl Iterator<Item = (&Tile, Corner)> {
        let count = self.panels.count();
        let end = move |first: usize| first + (count - first).div_ceil(2 * self.workers.len());
        let claim = move |first| (first < count).then(|| end(first));
        iter::from_fn(move || claimed.try_update(Relaxed, Relaxed, claim).ok())
            .flat_map(move |first| first..end(first))
            .map(|number| self.panels.place(number))
            .flat_map(|(shape, corner)| self.panels.shapes[shape].at(Corner { lane: 0, ..corner }))
    }

    /// # Safety
    /// The buffers hold the array, and nothing else touches these tiles' output.
    unsafe fn work<'a>(
        &self,
        mut tiles: impl Iterator<Item = (&'a Tile, Corner)>,
        input: &[u8],
        output: &Output,
        Scratch { staging, combiner }: &mut Scratch,
    ) {
        let aligned = staging.as_ptr().align_offset(CACHE_LINE);
        let (mut filling, mut filled) = staging[aligned..].split_at_mut(self.staging);
        let mut write =
            |staged: Option<(&Block, Corner)>, staging: &[u8], ahead, lines_ahead: &[_]| {
                if let Some((block, corner)) = staged {
                    let pass = Pass { output, corner, ahead, lines_ahead };
                    // SAFETY: the caller's promise; and the block was staged there.
                    unsafe { block.write(&input[corner.from..], staging, combiner, pass) };
                }
            };
        let mut window: [_; LEAD + 2] = array::from_fn(|_| tiles.next());
        // A block is written one turn after it is staged, when those stores have reached the cache.
        let mut staged = None;
        while let Some((tile, corner)) = window[0] {
            let (ahead, lines) = window[self.lead].map_or((0, &[][..]), |(tile, at)| {
                let to_next =
                    window[self.lead + 1].map(|(_, next)| next.from.wrapping_sub(at.from));
                (at.from, tile.lines(to_next))
            });
            let blocks = tile.blocks.at(corner);
            let mut shares = lines.chunks(lines.len().div_ceil(blocks.len()).max(1));
            for (block, corner) in blocks {
                block.stage(&input[corner.from..], filling);
                write(staged, filled, input[ahead..].as_ptr(), shares.next().unwrap_or_default());
                (staged, filling, filled) = (Some((block, corner)), filled, filling);
            }
            window =
                array::from_fn(|at| window.get(at + 1).copied().unwrap_or_else(|| tiles.next()));
        }
        write(staged, filled, input.as_ptr(), &[]);
        // SAFETY: every write was to this output.
        unsafe { combiner.flush(output) };
    }
}
