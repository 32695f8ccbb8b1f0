//! Moves a block's elements one by one, on any processor.

use super::{Method, Transpose};
use crate::permute::axis::{Axis, Corner, INPUT, OUTPUT, corners, offsets, unbroken};

const INSTRUCTIONS_PER_ELEMENT: usize = 4;
/// Rows that are read together. They fit the registers, and one set of a cache.
const BAND: usize = 8;
/// Axes join a column until it has this many rows.
const TALL: usize = 4 * BAND;

/// A block as stretches of output, which share a table of sources.
struct Columns {
    size: usize,
    sources: Vec<usize>,
    /// In the input's order.
    corners: Vec<Corner>,
}

pub fn plan(axes: &[Axis], size: usize) -> Method {
    let joined = &axes[..unbroken(axes, size, OUTPUT).0];
    let (column, rest) = axes.split_at(joined.partition_point(|axis| axis.to < TALL * size));
    let mut columns = Columns { size, sources: offsets(column, INPUT), corners: corners(rest) };
    columns.corners.sort_by_key(INPUT);
    Method {
        instructions: INSTRUCTIONS_PER_ELEMENT * columns.sources.len() * columns.corners.len(),
        run: match size {
            1 => columns.in_moves::<1, 1>(),
            2 => columns.in_moves::<2, 1>(),
            3 => columns.in_moves::<2, 2>(),
            4 => columns.in_moves::<4, 1>(),
            5..8 => columns.in_moves::<4, 2>(),
            8 => columns.in_moves::<8, 1>(),
            9..16 => columns.in_moves::<8, 2>(),
            16 => columns.in_moves::<16, 1>(),
            17..=32 => columns.in_moves::<16, 2>(),
            33..=64 => columns.in_moves::<32, 2>(),
            // SAFETY: each pointer is to a whole element.
            _ => columns.with(move |from, to| unsafe { to.copy_from_nonoverlapping(from, size) }),
        },
    }
}

impl Columns {
    /// One move of `BYTES` covers an element, or two that overlap.
    fn in_moves<const BYTES: usize, const MOVES: usize>(self) -> Transpose {
        let last = self.size - BYTES;
        self.with(move |from, to| {
            for at in [0, last].into_iter().take(MOVES) {
                // SAFETY: the move lies inside the element.
                unsafe { to.add(at).copy_from_nonoverlapping(from.add(at), BYTES) }
            }
        })
    }

    /// `copy` is given each element's place in the input and in the output.
    fn with(self, copy: impl Fn(*const u8, *mut u8) + Send + Sync + 'static) -> Transpose {
        let (Self { size, sources, corners }, last) = (&self, self.sources.len() - 1);
        let furthest = |side| corners.iter().map(side).fold(0, usize::max) + size;
        let (read, written) = (furthest(INPUT) + sources[last], furthest(OUTPUT) + last * size);
        Box::new(move |from, to| {
            let (from, mut to) = (from[..read].as_ptr(), to[..written].as_mut_ptr());
            let (bands, rest) = self.sources.as_chunks::<BAND>();
            for &band in bands {
                self.move_band(&band, from, to, &copy);
                to = to.wrapping_add(BAND * self.size);
            }
            self.move_band(rest, from, to, &copy);
        })
    }

    #[inline(always)]
    fn move_band(
        &self,
        band: &[usize],
        from: *const u8,
        to: *mut u8,
        copy: impl Fn(*const u8, *mut u8),
    ) {
        let size = self.size;
        for corner in self.corners.iter().take_while(|_| !band.is_empty()) {
            let (from, to) = (from.wrapping_add(corner.from), to.wrapping_add(corner.to));
            for (row, &source) in band.iter().enumerate() {
                copy(from.wrapping_add(source), to.wrapping_add(row * size));
            }
        }
    }
}
