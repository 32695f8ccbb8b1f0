//! A permute as a nest of loops over rows, which are the bytes that stay together.

use std::ops::Add;

use isobench_core::ops::Permute;

/// One loop. Strides are in bytes.
#[derive(Clone, Copy)]
pub struct Axis {
    pub extent: usize,
    pub from: usize,
    pub to: usize,
    /// The stride among a [`Combiner`](super::combiner::Combiner)'s lanes.
    pub lane: usize,
}

impl Axis {
    /// Items of `size` bytes that follow each other on both sides.
    pub fn packed(extent: usize, size: usize) -> Self {
        Self { extent, from: size, to: size, lane: 0 }
    }

    pub fn stride(&self, side: Side) -> usize {
        side(&self.at(1))
    }

    pub fn at(&self, step: usize) -> Corner {
        Corner { from: step * self.from, to: step * self.to, lane: step * self.lane }
    }
}

/// Where a box starts in the input, in the output and among the lanes.
#[derive(Clone, Copy, Default)]
pub struct Corner {
    pub from: usize,
    pub to: usize,
    pub lane: usize,
}

impl Add for Corner {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { from: self.from + other.from, to: self.to + other.to, lane: self.lane + other.lane }
    }
}

/// The axes in the output's order, slowest first, and the size of a row.
pub fn of(permute: &Permute) -> (Vec<Axis>, usize) {
    let merged = permute.merged();
    let output_shape = merged.output_shape();
    let stride = |shape: &[u64], axis: usize| {
        merged.dtype.size_of(shape[axis + 1..].iter().product()).as_usize()
    };
    let describe = |(position, &axis): (usize, &usize)| Axis {
        extent: merged.shape[axis] as usize,
        from: stride(&merged.shape, axis),
        to: stride(&output_shape, position),
        lane: 0,
    };
    let mut axes: Vec<Axis> = merged.perm.iter().enumerate().map(describe).collect();
    let elements = axes.pop_if(|axis| axis.from == axis.to).map_or(1, |axis| axis.extent);
    (axes, elements * merged.dtype.width() as usize)
}

/// Which array is meant.
pub type Side = fn(&Corner) -> usize;
pub const INPUT: Side = |corner| corner.from;
pub const OUTPUT: Side = |corner| corner.to;

/// Every corner that the loops reach, with the first of them as the innermost.
pub fn corners<'a>(loops: impl IntoIterator<Item = &'a Axis>) -> Vec<Corner> {
    loops.into_iter().fold(vec![Corner::default()], |inner, axis| {
        let repeated = |step| inner.iter().map(move |&corner| corner + axis.at(step));
        (0..axis.extent).flat_map(repeated).collect()
    })
}

/// The same on one side.
pub fn offsets<'a>(loops: impl IntoIterator<Item = &'a Axis>, side: Side) -> Vec<usize> {
    corners(loops).into_iter().map(|corner| side(&corner)).collect()
}

/// How many of the first axes lie without a gap on one side, and the bytes that they cover.
pub fn unbroken(axes: &[Axis], row: usize, side: Side) -> (usize, usize) {
    let (mut count, mut length) = (0, row);
    while let Some(axis) = axes.get(count).filter(|axis| axis.stride(side) == length) {
        (count, length) = (count + 1, length * axis.extent);
    }
    (count, length)
}

/// A box's unbroken stretches of the input.
pub struct Runs {
    /// From the box's first byte, in order.
    pub starts: Vec<usize>,
    pub length: usize,
}

impl Runs {
    pub fn of_input(axes: &[Axis], row: usize) -> Self {
        let mut axes = axes.to_vec();
        axes.sort_by_key(|axis| axis.from);
        let (within, length) = unbroken(&axes, row, INPUT);
        Self { starts: offsets(&axes[within..], INPUT), length }
    }
}
