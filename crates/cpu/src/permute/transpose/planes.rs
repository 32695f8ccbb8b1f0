//! A block as a stack of matrices to be transposed.

use super::{LOAD, STORE};
use crate::permute::axis::{Axis, Corner, INPUT, OUTPUT, Side, corners, offsets};

/// The bytes to which rows and columns grow in turn, so that neither takes all the short axes.
const GROWTH: [usize; 3] = [LOAD, 64, 1024];

/// The element `i` of a matrix's row `j` moves from `sources[j] + i * size` to `targets[i] + j * size`.
/// Rows and columns may each span several axes, so that short axes still fill a vector.
pub struct Planes {
    pub sources: Vec<usize>,
    pub targets: Vec<usize>,
    /// Where each matrix starts, in the output's order.
    pub corners: Vec<Corner>,
    /// The bytes from the block's corner to its end on either side, with whole loads and stores.
    pub reach: (usize, usize),
}

/// The fastest axes of one side, which lie there without a gap.
struct Group {
    side: Side,
    order: Vec<usize>,
    taken: usize,
    bytes: usize,
}

impl Group {
    fn new(axes: &[Axis], size: usize, side: Side) -> Self {
        let mut order: Vec<usize> = (0..axes.len()).collect();
        order.sort_by_key(|&at| axes[at].stride(side));
        Self { side, order, taken: 0, bytes: size }
    }

    fn axes(&self) -> &[usize] {
        &self.order[..self.taken]
    }

    fn grow(&mut self, axes: &[Axis], other: &Self, bytes: usize) {
        while let Some(&next) = self.order.get(self.taken)
            && self.bytes < bytes
            && axes[next].stride(self.side) == self.bytes
            && !other.axes().contains(&next)
        {
            (self.taken, self.bytes) = (self.taken + 1, self.bytes * axes[next].extent);
        }
    }
}

impl Planes {
    /// None if a store would replace bytes that no later one restores.
    pub fn new(axes: &[Axis], size: usize) -> Option<Self> {
        let [mut row, mut column] = [INPUT, OUTPUT].map(|side| Group::new(axes, size, side));
        row.grow(axes, &column, size + 1);
        column.grow(axes, &row, STORE);
        if column.bytes >= STORE {
            for bytes in GROWTH {
                row.grow(axes, &column, bytes);
                column.grow(axes, &row, bytes);
            }
        } else if !matches!(row.axes(), &[only] if axes[only].to == column.bytes) {
            // A short column is stored with bytes beyond it, so the next column must follow it.
            return None;
        }
        let is_left = |at: &&usize| !row.axes().contains(at) && !column.axes().contains(at);
        let corners = corners(column.order.iter().filter(is_left).map(|&at| &axes[at]));
        let offsets = |chosen: &[usize], side| offsets(chosen.iter().map(|&at| &axes[at]), side);
        let (sources, targets) = (offsets(column.axes(), INPUT), offsets(row.axes(), OUTPUT));
        let &Corner { from, to, .. } = corners.last()?;
        let reach = (
            from + sources.last()? + row.bytes.max(LOAD),
            to + targets.last()? + column.bytes.max(STORE),
        );
        Some(Self { sources, targets, corners, reach })
    }
}
