//! Permutes, on three scales:
//!
//! - A *block* is written at once, in whole lines that pass the caches by.
//! - A *tile* is blocks side by side. Its input is prefetched while earlier tiles are written.
//! - A *panel* is tiles side by side, so that reads run on for pages. Threads claim panels.
#![allow(unsafe_code)]

mod axis;
mod block;
mod combiner;
mod grid;
mod pipeline;
mod sizes;
mod tile;
mod transpose;

use axis::Axis;
use isobench_core::ops::Permute;
use pipeline::Pipeline;
use rayon::prelude::*;

use crate::{
    PIECE,
    memory::{CACHE_LINE, Writer, prefetch},
};

/// Rows of this many bytes are long enough to be copied as they lie.
const LONG_ROW: usize = 2048;

/// The C library's copy, on every core.
pub fn copy(input: &[u8], output: &mut [u8]) {
    output
        .par_chunks_mut(PIECE)
        .zip(input.par_chunks(PIECE))
        .for_each(|(to, from)| to.copy_from_slice(from));
}

pub struct Walk {
    axes: Vec<Axis>,
    row: usize,
    /// None where rows are long.
    pipeline: Option<Pipeline>,
}

impl Walk {
    pub fn new(permute: &Permute) -> Self {
        let (axes, row) = axis::of(permute);
        let is_tiled = !axes.is_empty() && row < LONG_ROW && permute.elements() > 0;
        let size = permute.dtype.size_of(permute.elements()).as_usize();
        Self { pipeline: is_tiled.then(|| Pipeline::new(&axes, row, size)), axes, row }
    }

    pub fn run(&self, input: &[u8], output: &mut [u8]) {
        let size = self.row * self.axes.iter().map(|axis| axis.extent).product::<usize>();
        assert!(input.len() == size && output.len() == size, "both buffers hold the array");
        match &self.pipeline {
            // SAFETY: just checked.
            Some(pipeline) => unsafe { pipeline.run(input, output) },
            None => self.move_rows(input, output),
        }
    }

    fn move_rows(&self, input: &[u8], output: &mut [u8]) {
        let source = |at: usize| {
            let along = |axis: &Axis| at / axis.to % axis.extent * axis.from;
            self.axes.iter().map(along).sum::<usize>() + at % self.row
        };
        output.par_chunks_mut(PIECE).enumerate().for_each(|(piece, mut left)| {
            let (writer, mut at) = (Writer::for_output_of(input.len()), piece * PIECE);
            let mut from = source(at);
            while let Some(part @ [_, ..]) =
                left.split_off_mut(..left.len().min(self.row - at % self.row))
            {
                at += part.len();
                let next = source(at);
                // The processor's own prefetch finds a row, or a page, only once it is under way.
                let (mut ahead, end) = (from + LONG_ROW, from + part.len());
                let fetch = || {
                    let line = ahead.checked_sub(end).map_or(ahead, |beyond| next + beyond);
                    prefetch(input.as_ptr().wrapping_add(line));
                    ahead += CACHE_LINE;
                };
                // SAFETY: `part` is this thread's, and outlives the writer.
                unsafe { writer.write(&input[from..end], part.as_mut_ptr(), fetch) };
                from = next;
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use isobench_core::{Dtype, join};

    use super::*;

    fn assert_right(dtype: Dtype, shape: &[u64], perm: &[usize]) {
        assert_right_at(1, dtype, shape, perm);
    }

    /// The output starts `offset` bytes into a cache line.
    fn assert_right_at(offset: usize, dtype: Dtype, shape: &[u64], perm: &[usize]) {
        let permute = Permute { dtype, shape: shape.into(), perm: perm.into() };
        let width = dtype.width() as usize;
        let size = width * permute.elements() as usize;
        let input: Vec<u8> =
            (0..size as u32).map(|at| (isobench_core::ops::random_word(at) >> 24) as u8).collect();
        let mut padded = vec![0; size + 4 * CACHE_LINE];
        let start = padded.as_ptr().align_offset(CACHE_LINE) + CACHE_LINE + offset;
        let [before, output, after] = padded
            .get_disjoint_mut([
                0..start,
                start..start + size,
                start + size..start + size + CACHE_LINE,
            ])
            .unwrap();
        let walk = Walk::new(&permute);
        // What one run leaves in the workers must not reach the next.
        walk.run(&vec![!0; size], &mut vec![0; size]);
        walk.run(&input, output);
        let strides: Vec<u64> =
            (1..=shape.len()).map(|next| shape[next..].iter().product()).collect();
        for (mut at, found) in (0u64..).zip(output.chunks(width)) {
            let mut source = 0;
            for &axis in perm.iter().rev() {
                (source, at) = (source + at % shape[axis] * strides[axis], at / shape[axis]);
            }
            let expected = &input[width * source as usize..][..width];
            assert!(found == expected, "{dtype} {} perm={perm:?}", join(shape, "x"));
        }
        assert!(before.iter().chain(&*after).all(|&byte| byte == 0));
    }

    const WIDTHS: [Dtype; 5] = [Dtype::U8, Dtype::I16, Dtype::F32, Dtype::F64, Dtype::Complex128];

    #[test]
    fn every_pair_of_short_extents_is_transposed_beside_any_other_axis() {
        let extents = [2, 3, 4, 5, 6, 7, 8, 9, 15, 16, 17, 31, 33, 70];
        for dtype in WIDTHS {
            for (a, b) in extents.into_iter().flat_map(|a| extents.map(|b| (a, b))) {
                assert_right(dtype, &[3, a, b], &[0, 2, 1]);
                assert_right(dtype, &[a, 3, b], &[2, 1, 0]);
                assert_right(dtype, &[3, a, b], &[1, 0, 2]);
                assert_right(dtype, &[2, a, 3, b], &[2, 0, 3, 1]);
                assert_right(dtype, &[a, 2, b, 3], &[3, 1, 0, 2]);
            }
        }
    }

    #[test]
    fn rows_of_every_short_length_stay_together() {
        for row in (3..=72).chain([127, 2047, 2048, 2049]) {
            assert_right(Dtype::U8, &[37, 19, row], &[1, 0, 2]);
        }
    }

    #[test]
    fn arrays_of_many_panels_are_streamed_whole_at_any_alignment() {
        for (dtype, offset) in WIDTHS.into_iter().flat_map(|dtype| [0, 3, 48].map(|at| (dtype, at)))
        {
            let long = 3_000_017 / dtype.width();
            let assert_right =
                |shape: &[u64], perm: &[usize]| assert_right_at(offset, dtype, shape, perm);
            assert_right(&[long], &[0]);
            assert_right(&[long / 3, 3], &[1, 0]);
            assert_right(&[3, long / 3], &[1, 0]);
            assert_right(&[long / 1031, 1031], &[1, 0]);
            assert_right(&[7, 41, long / 287], &[1, 0, 2]);
            assert_right(&[67, 5, long / 4355, 13], &[2, 0, 3, 1]);
            // Rows that are a power of two apart make blocks wide.
            assert_right(&[long / 2048, 2048], &[1, 0]);
            assert_right(&[long / 1536, 512, 3], &[1, 0, 2]);
        }
    }
}
