//! Gathers rows, each thread a stretch of the output.

use isobench_core::ops::Gather;
use rayon::prelude::*;

use crate::{
    PIECE,
    memory::{CACHE_LINE, prefetch},
};

/// How far ahead scattered rows are prefetched.
const LEAD_LINES: usize = 32;
/// The output that is written between prefetches of the next slab.
const BATCH: usize = 4 * CACHE_LINE;
/// The processor's own prefetch follows smaller slabs, and longer rows.
const PREFETCH_LIMIT: usize = 2 << 10;
/// Two slabs of this size fit any second-level cache.
const LARGEST_CACHED: usize = 128 << 10;

pub fn run(gather: &Gather, source: &[u8], index: &[u8], output: &mut [u8]) {
    let row = gather.dtype.size_of(gather.inner()).as_usize();
    let (index, slab): (&[u32], _) = (bytemuck::cast_slice(index), gather.extent() as usize * row);
    if row > PIECE {
        return output.par_chunks_mut(row).enumerate().for_each(|(number, output)| {
            let start = number / index.len() * slab + index[number % index.len()] as usize * row;
            crate::permute::copy(&source[start..][..row], output);
        });
    }
    let take = match row {
        1 => take::<1>,
        2 => take::<2>,
        3 => take::<3>,
        4 => take::<4>,
        6 => take::<6>,
        8 => take::<8>,
        12 => take::<12>,
        16 => take::<16>,
        _ => take::<0>,
    };
    let rows = PIECE / row;
    output.par_chunks_mut(rows * row).enumerate().for_each(|(piece, output)| {
        let (first_slab, first) = (piece * rows / index.len(), piece * rows % index.len());
        take(Piece { source: &source[first_slab * slab..], slab, index, first, row }, output);
    });
}

/// What one stretch of the output is taken from.
struct Piece<'a> {
    /// From the first slab that it needs.
    source: &'a [u8],
    slab: usize,
    index: &'a [u32],
    /// Where in the index it starts.
    first: usize,
    row: usize,
}

/// With `ROW` not 0, the compiler knows the row's length, and copies it without a call.
fn take<const ROW: usize>(piece: Piece, mut output: &mut [u8]) {
    let Piece { source, slab, index, mut first, row } = piece;
    let row = if ROW == 0 { row } else { ROW };
    let is_read_whole = slab <= LARGEST_CACHED && index.len() * row.max(CACHE_LINE) >= 2 * slab;
    for slab in source.chunks(slab) {
        let length = output.len().min((index.len() - first) * row);
        let Some(part @ [_, ..]) = output.split_off_mut(..length) else { return };
        let index = &index[std::mem::take(&mut first)..];
        if ROW > 0
            && let Ok(only_row) = slab.try_into()
        {
            // A slab of one row can only be repeated, which takes whole vectors.
            part.as_chunks_mut::<ROW>().0.fill(only_row);
        } else if slab.len() < PREFETCH_LIMIT || row >= PREFETCH_LIMIT {
            copy_rows(slab, index, part, row);
        } else if is_read_whole {
            copy_prefetching_next_slab(slab, index, part, row);
        } else {
            copy_prefetching_rows(slab, index, part, row);
        }
    }
}

#[inline(always)]
fn copy_rows(slab: &[u8], index: &[u32], output: &mut [u8], row: usize) {
    for (output, &index) in output.chunks_exact_mut(row).zip(index) {
        output.copy_from_slice(&slab[index as usize * row..][..row]);
    }
}

#[inline(always)]
fn copy_prefetching_next_slab(slab: &[u8], index: &[u32], output: &mut [u8], row: usize) {
    let rows = BATCH.div_ceil(row);
    let lines = slab.len().div_ceil(CACHE_LINE).div_ceil(index.len().div_ceil(rows));
    let mut ahead =
        (0..slab.len()).step_by(CACHE_LINE).map(|at| slab.as_ptr_range().end.wrapping_add(at));
    for (output, index) in output.chunks_mut(rows * row).zip(index.chunks(rows)) {
        ahead.by_ref().take(lines).for_each(prefetch);
        copy_rows(slab, index, output, row);
    }
}

#[inline(always)]
fn copy_prefetching_rows(slab: &[u8], index: &[u32], output: &mut [u8], row: usize) {
    let lead = LEAD_LINES.div_ceil(row.div_ceil(CACHE_LINE));
    for (number, (output, &at)) in output.chunks_exact_mut(row).zip(index).enumerate() {
        if let Some(&later) = index.get(number + lead) {
            let start = slab.as_ptr().wrapping_add(later as usize * row);
            (0..row).step_by(CACHE_LINE).for_each(|at| prefetch(start.wrapping_add(at)));
            // Only these rows can end in one more line.
            if !row.is_power_of_two() {
                prefetch(start.wrapping_add(row - 1));
            }
        }
        output.copy_from_slice(&slab[at as usize * row..][..row]);
    }
}
