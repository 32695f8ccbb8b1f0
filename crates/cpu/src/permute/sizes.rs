//! Chooses the extents of blocks, tiles and panels.

use super::{
    axis::{Axis, INPUT, OUTPUT, Runs, Side},
    grid::Cut,
    transpose::LOAD,
};
use crate::memory::CACHE_LINE;

/// What a block should be, in bytes.
struct Goal {
    output_run: usize,
    size: usize,
}

/// A strip of about this many rows is small enough for its writes to overlap the next one's reads.
/// From 32 to 96 rows, the processor's own prefetch gets in the way.
const STRIP_ROWS: usize = 256;
const STRIP: Goal = Goal { output_run: 1024, size: 2 << 10 };
/// A strip grows up to this size to fill its loads.
const RAGGED_BELOW: usize = 8 << 10;
/// Where rows compete for the caches' sets, a block is wide enough to finish with each line at once.
const WIDE: Goal = Goal { output_run: 256, size: 64 << 10 };

/// The sets of a first-level cache, and the most lines of a strip that one is trusted with.
const SETS: usize = 64;
const WAYS: usize = 12;

const TILE_SIZE: usize = 32 << 10;
/// An axis that ends this soon in the input is fetched whole.
const SHORT_INPUT_RUN: usize = 512;

const PANEL_INPUT_RUN: usize = 16 << 10;
/// Each lane is on a page of its own, which should stay in the TLB until the next panel.
const PANEL_LANES: usize = 768;

/// Each level cuts the array's axes, in the same order.
pub struct Sizes {
    pub blocks: Vec<Cut>,
    pub tiles: Vec<Cut>,
    pub panels: Vec<Cut>,
    pub lanes: usize,
    /// Whether blocks are wide, rather than strips.
    pub is_wide: bool,
}

impl Sizes {
    pub fn new(axes: &[Axis], row: usize, largest_panel: usize) -> Self {
        let strips =
            blocks(axes, row, Goal { output_run: STRIP.output_run.min(STRIP_ROWS * row), ..STRIP });
        let is_wide = row < CACHE_LINE && crowds_a_set(&strips, row);
        let blocks = if is_wide { blocks(axes, row, WIDE) } else { strips };
        let tiles = widened(&blocks, |cuts, end| {
            let for_a_line = CACHE_LINE.div_ceil(run(end, INPUT));
            let is_short = end.axis.extent * end.axis.from <= SHORT_INPUT_RUN;
            if is_short { end.count } else { for_a_line.max(TILE_SIZE / size(cuts, row)) }
        });
        let output_end = end_of_runs(&blocks, OUTPUT).map(|at| blocks[at]);
        let largest =
            output_end.map_or(0, |end| PANEL_LANES * run(&end, OUTPUT)).min(largest_panel);
        let mut panels = widened(&tiles, |cuts, end| {
            PANEL_INPUT_RUN.div_ceil(run(end, INPUT)).min(largest / size(cuts, row))
        });
        let lanes = output_end.map_or(1, |end| assign_lanes(&mut panels, end.axis));
        Self { blocks, tiles, panels, lanes, is_wide }
    }
}

/// Of the first box.
fn size(cuts: &[Cut], row: usize) -> usize {
    row * cuts.iter().map(|cut| cut.first().extent).product::<usize>()
}

/// The cut that ends a box's runs on one side, unless the box is the whole array.
fn end_of_runs(cuts: &[Cut], side: Side) -> Option<usize> {
    (0..cuts.len()).filter(|&at| cuts[at].count > 1).min_by_key(|&at| cuts[at].axis.stride(side))
}

/// The bytes in the runs that this cut ends.
fn run(end: &Cut, side: Side) -> usize {
    end.step * end.axis.stride(side)
}

/// Grows by doubling, to within a factor of 1.5 of the goal: along the output, then the input.
fn blocks(axes: &[Axis], row: usize, goal: Goal) -> Vec<Cut> {
    let mut cuts: Vec<Cut> = axes.iter().map(|&axis| Cut::new(axis, 1)).collect();
    let double = |cut: &mut Cut| *cut = Cut::new(cut.axis, 2 * cut.step);
    let falls_short = |bytes: usize, goal: usize| 4 * bytes < 3 * goal;
    let ends_soon = |axis: &Axis| axis.extent * axis.to <= 2 * goal.output_run;
    while let Some(end) = end_of_runs(&cuts, OUTPUT)
        && (falls_short(run(&cuts[end], OUTPUT), goal.output_run) || ends_soon(&cuts[end].axis))
    {
        double(&mut cuts[end]);
    }
    while let Some(end) = end_of_runs(&cuts, INPUT)
        && let (read, size) = (run(&cuts[end], INPUT), size(&cuts, row))
        && (read < LOAD
            || falls_short(size, goal.size)
            || (size < RAGGED_BELOW && LOAD.is_multiple_of(row) && wastes_loads(&cuts[end])))
    {
        double(&mut cuts[end]);
    }
    cuts
}

/// Whether the runs that this cut ends, or its short remainder, leave much of their loads unused.
fn wastes_loads(end: &Cut) -> bool {
    let (read, whole) = (run(end, INPUT), end.axis.extent * end.axis.from);
    8 * read.next_multiple_of(LOAD) > 9 * read || (whole <= CACHE_LINE && whole % LOAD != 0)
}

/// Whether a block's rows start in few of the sets, as they do a power of two apart.
fn crowds_a_set(blocks: &[Cut], row: usize) -> bool {
    let axes: Vec<Axis> = blocks.iter().map(Cut::first).collect();
    let mut lines = Runs::of_input(&axes, row).starts;
    lines.dedup_by_key(|start| *start / CACHE_LINE);
    let mut loads = [0; SETS];
    lines.iter().for_each(|start| loads[start / CACHE_LINE % SETS] += 1);
    loads.into_iter().any(|load| load > WAYS.max(3 * lines.len() / SETS))
}

/// Joins boxes along the input, by as many `steps` as the cut that ends their runs should take.
fn widened(cuts: &[Cut], steps: impl Fn(&[Cut], &Cut) -> usize) -> Vec<Cut> {
    let mut cuts = cuts.to_vec();
    while let Some(end) = end_of_runs(&cuts, INPUT) {
        cuts[end] = cuts[end].coarsened(steps(&cuts, &cuts[end]).max(1));
        if cuts[end].count > 1 {
            break;
        }
    }
    cuts
}

/// Numbers a panel's lanes, and counts them. Runs that follow each other along `end` share one.
fn assign_lanes(panels: &mut [Cut], end: Axis) -> usize {
    let mut apart: Vec<&mut Cut> = panels.iter_mut().filter(|cut| cut.axis.to > end.to).collect();
    apart.sort_by_key(|cut| cut.axis.from);
    apart.into_iter().fold(1, |lanes, cut| {
        cut.axis.lane = lanes;
        lanes * cut.first().extent.max(cut.last().extent)
    })
}
