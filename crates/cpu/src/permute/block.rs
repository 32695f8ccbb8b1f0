//! A box of the array that is written at once, as runs of output.

use std::{array, mem};

use pulp::{Arch, Simd, WithSimd};

use super::{
    axis::{Axis, Corner, INPUT, OUTPUT, corners, offsets, unbroken},
    combiner::{Combiner, Pass},
    transpose::{self, Transpose},
};
use crate::memory::{CACHE_LINE, Line};

/// Sixteen bytes that the compiler keeps in one register.
type Wide = cfg_select! {
    target_arch = "x86_64" => std::arch::x86_64::__m128i,
    _ => u128,
};

/// Where the lines of output come from.
enum Source {
    /// A copy of the block in the output's order, between margins of a line.
    Staged { transpose: Transpose, size: usize },
    /// The input itself, by the offset of each word of a run, between margins of a line.
    Gathered { word: usize, table: Vec<usize> },
}

pub struct Block {
    /// `from` is in the source.
    runs: Vec<Corner>,
    length: usize,
    source: Source,
}

/// The words that rows are made of, if they are large enough to fill a line in few loads.
pub fn word(row: usize) -> Option<usize> {
    [size_of::<Wide>(), size_of::<u64>()].into_iter().find(|&word| row.is_multiple_of(word))
}

impl Block {
    /// A wide block is always staged, since a gather comes back to each line many times.
    pub fn new(mut axes: Vec<Axis>, row: usize, is_wide: bool) -> Self {
        axes.retain(|axis| axis.extent > 1);
        axes.sort_by_key(|axis| axis.to);
        let (within, length) = unbroken(&axes, row, OUTPUT);
        let mut runs = corners(&axes[within..]);
        let source = if let Some(word) = word(row).filter(|_| !is_wide) {
            let words = [&[Axis::packed(row / word, word)], &axes[..within]].concat();
            let margin = vec![0; CACHE_LINE / word];
            Source::Gathered { word, table: [&*margin, &offsets(&words, INPUT), &margin].concat() }
        } else {
            // An odd number of lines spreads the runs over all the cache's sets.
            let pitch = (length.div_ceil(CACHE_LINE) | 1) * CACHE_LINE;
            runs.iter_mut().enumerate().for_each(|(number, run)| run.from = number * pitch);
            let mut size = pitch;
            for axis in &mut axes[within..] {
                (axis.to, size) = (size, size * axis.extent);
            }
            Source::Staged { transpose: transpose::plan(&axes, row), size: size + 2 * CACHE_LINE }
        };
        Self { runs, length, source }
    }

    /// The bytes of staging that it needs, which are whole lines.
    pub fn staging(&self) -> usize {
        match self.source {
            Source::Staged { size, .. } => size,
            Source::Gathered { .. } => 0,
        }
    }

    /// `input` starts at the block's corner.
    pub fn stage(&self, input: &[u8], staging: &mut [u8]) {
        if let Source::Staged { transpose, size } = &self.source {
            transpose(input, &mut staging[CACHE_LINE..*size]);
        }
    }

    /// # Safety
    /// `input` and `staging` are as they were staged, and `pass` is as [`Combiner::write`] needs.
    /// Its output is aligned to the rows' [`word`].
    #[inline(always)]
    pub unsafe fn write(&self, input: &[u8], staging: &[u8], combiner: &mut Combiner, pass: Pass) {
        // SAFETY: the caller's promise; and the margins cover a line that reaches out of a run.
        unsafe {
            match &self.source {
                Source::Staged { size, .. } => {
                    let staged = staging[..*size].as_ptr().add(CACHE_LINE);
                    let line = move |run, at| staged.add(run).offset(at).cast::<Line>().read();
                    self.write_lines(line, combiner, pass)
                }
                Source::Gathered { word: 8, table } => {
                    self.write_lines(gather::<u64, 8>(input, table), combiner, pass)
                }
                Source::Gathered { table, .. } => {
                    self.write_lines(gather::<Wide, 4>(input, table), combiner, pass)
                }
            }
        }
    }

    /// # Safety
    /// As for [`Combiner::write`].
    #[inline(always)]
    unsafe fn write_lines(
        &self,
        line: impl Fn(usize, isize) -> Line,
        combiner: &mut Combiner,
        pass: Pass,
    ) {
        struct Write<'a, F>(&'a Block, F, &'a mut Combiner, Pass<'a>);

        impl<F: Fn(usize, isize) -> Line> WithSimd for Write<'_, F> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                let Self(Block { runs, length, .. }, line, combiner, pass) = self;
                // SAFETY: the promise of `write_lines`'s caller.
                unsafe { combiner.write(simd, runs, *length, line, pass) }
            }
        }

        Arch::new().dispatch(Write(self, line, combiner, pass));
    }
}

/// Makes lines of `WORDS` words.
///
/// # Safety
/// The result is asked only for whole words of a run of `table`, or of its margins.
#[inline(always)]
unsafe fn gather<Word, const WORDS: usize>(
    input: &[u8],
    table: &[usize],
) -> impl Fn(usize, isize) -> Line {
    const { assert!(size_of::<[Word; WORDS]>() == CACHE_LINE) };
    let (input, table) = (input.as_ptr(), table.as_ptr().wrapping_add(WORDS));
    #[inline(always)]
    // SAFETY: the caller's promise.
    move |run, at| unsafe {
        let (run, sources) = (input.add(run), table.offset(at >> size_of::<Word>().ilog2()));
        let word = |word| run.add(*sources.add(word)).cast::<Word>().read_unaligned();
        mem::transmute_copy::<[Word; WORDS], Line>(&array::from_fn(word))
    }
}
