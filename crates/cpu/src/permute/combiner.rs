//! Software write-combining: joins runs of output into whole lines, wherever they start and end.
//! A lane holds the unfinished line of one run, until the run that continues it comes.

use std::{array, convert::identity, hint::cold_path, mem, ops::Range};

use pulp::Simd;

use super::axis::Corner;
use crate::memory::{CACHE_LINE, Line, fence, is_worth_streaming, prefetch, stream};

/// How many fragments wait for their lines to be fetched.
const DELAY: usize = 16;

/// An output, addressed by positions that are multiples of [`CACHE_LINE`] where its lines start.
#[derive(Clone, Copy)]
pub struct Output {
    origin: *mut u8,
    /// The position of the first byte. It is not 0, at which an empty lane ends.
    start: usize,
    is_streamed: bool,
}

// SAFETY: threads are given runs that share no byte.
unsafe impl Sync for Output {}

impl Output {
    /// Positions are aligned to `word`. So where the bytes are not, lines are not the cache's.
    pub fn new(bytes: &mut [u8], word: usize) -> Self {
        let address = bytes.as_mut_ptr();
        let is_streamed = is_worth_streaming(bytes.len()) && address.addr().is_multiple_of(word);
        let start = CACHE_LINE + if is_streamed { address.addr() % CACHE_LINE } else { 0 };
        Self { origin: address.wrapping_sub(start), start, is_streamed }
    }

    fn at(&self, position: usize) -> *mut u8 {
        self.origin.wrapping_add(position)
    }
}

/// Where a block goes, and what to prefetch meanwhile.
pub struct Pass<'a> {
    pub output: &'a Output,
    pub corner: Corner,
    pub ahead: *const u8,
    /// Offsets from `ahead`. They are spread over the writes, since a burst of them is dropped.
    pub lines_ahead: &'a [usize],
}

#[derive(Clone)]
#[repr(align(64))]
struct Aligned(Line);

pub struct Combiner {
    /// For each lane, its unfinished line, and the position up to which that is filled.
    lines: Vec<Aligned>,
    ends: Vec<usize>,
    fragments: Fragments,
}

impl Combiner {
    pub fn new(lanes: usize) -> Self {
        let fragments = Fragments { waiting: [const { ([0; _], 0..0) }; _], oldest: 0 };
        Self { lines: vec![Aligned([0; _]); lanes], ends: vec![0; lanes], fragments }
    }

    /// `line(run.from, at)` gives the bytes from `at` on in a run, and anything outside it.
    ///
    /// # Safety
    /// The runs lie in the output, and nothing else touches them until [`Self::flush`].
    #[inline(always)]
    pub unsafe fn write(
        &mut self,
        simd: impl Simd,
        runs: &[Corner],
        length: usize,
        line: impl Fn(usize, isize) -> Line,
        pass: Pass,
    ) {
        // SAFETY: the caller's promise; and a streamed output's lines are the cache's.
        unsafe {
            if pass.output.is_streamed {
                self.write_with(
                    #[inline(always)]
                    |line, to| stream(simd, &line, to),
                    runs,
                    length,
                    line,
                    pass,
                )
            } else {
                self.write_with(
                    #[inline(always)]
                    |line, to| to.cast::<Line>().write(line),
                    runs,
                    length,
                    line,
                    pass,
                )
            }
        }
    }

    /// # Safety
    /// As for [`Self::write`].
    #[inline(always)]
    unsafe fn write_with(
        &mut self,
        store: impl Fn(Line, *mut u8),
        runs: &[Corner],
        length: usize,
        line: impl Fn(usize, isize) -> Line,
        Pass { output, corner, ahead, lines_ahead }: Pass,
    ) {
        let (origin, first) = (output.origin, output.start + corner.to);
        let lines = &mut self.lines[corner.lane..];
        let ends = &mut self.ends[corner.lane..][..lines.len()];
        let mut lines_ahead = lines_ahead.iter().map(|&at| ahead.wrapping_add(at));
        let mut emit = identity(
            #[inline(always)]
            |line: Line, position: &mut usize| {
                store(line, origin.wrapping_add(*position));
                *position += CACHE_LINE;
                lines_ahead.next().into_iter().for_each(prefetch);
            },
        );
        for run in runs {
            let (Aligned(held), held_end) = (&mut lines[run.lane], &mut ends[run.lane]);
            let (from, start) = (run.from, first + run.to);
            let (before, end) = (start % CACHE_LINE, start + length);
            let line = |position: usize| line(from, position.wrapping_sub(start).cast_signed());
            let mut position = start - before;
            if *held_end == start && position + CACHE_LINE <= end {
                emit(spliced(held, before, line(position)), &mut position);
            } else {
                cold_path();
                // SAFETY: both fragments are of runs that were given to this.
                unsafe {
                    self.fragments.push(output, held, unfinished(mem::take(held_end)));
                    if before > 0 {
                        *held = line(position);
                        position += CACHE_LINE;
                        self.fragments.push(output, held, start..position.min(end));
                    }
                }
                if position > end {
                    continue;
                }
            }
            while position + CACHE_LINE <= end {
                emit(line(position), &mut position);
            }
            (*held, *held_end) = (line(position), end);
        }
        lines_ahead.for_each(prefetch);
    }

    /// Writes what is left, and makes it all visible.
    ///
    /// # Safety
    /// `output` is that of every write since the last flush.
    pub unsafe fn flush(&mut self, output: &Output) {
        // SAFETY: the fragments are of runs that were given to `write`.
        unsafe {
            for (Aligned(line), end) in self.lines.iter().zip(&mut self.ends) {
                self.fragments.push(output, line, unfinished(mem::take(end)));
            }
            self.fragments.waiting.iter_mut().for_each(|fragment| settle(output, fragment));
        }
        if output.is_streamed {
            fence();
        }
    }
}

/// The part of its last line that a run with this end fills.
fn unfinished(end: usize) -> Range<usize> {
    end - end % CACHE_LINE..end
}

/// The first `count` bytes of `head`, and the rest of `tail`.
#[inline(always)]
fn spliced(head: &Line, count: usize, tail: Line) -> Line {
    const MASKS: [Line; 2] = [[!0; _], [0; _]];
    let mask = &MASKS.as_flattened()[CACHE_LINE - count..][..CACHE_LINE];
    array::from_fn(|at| head[at] & mask[at] | tail[at] & !mask[at])
}

/// A line, and the positions in it that are to be written.
type Fragment = (Line, Range<usize>);

/// Parts of lines that no run completes. An ordinary store that missed the cache would hold up
/// all those behind it, so each waits here while its line is fetched.
struct Fragments {
    waiting: [Fragment; DELAY],
    oldest: usize,
}

impl Fragments {
    /// # Safety
    /// As for [`settle`], of this fragment and those before it.
    #[inline(never)]
    unsafe fn push(&mut self, output: &Output, line: &Line, part: Range<usize>) {
        if !part.is_empty() {
            prefetch(output.at(part.start));
            let oldest = &mut self.waiting[self.oldest];
            // SAFETY: the caller's promise.
            unsafe { settle(output, oldest) };
            (*oldest, self.oldest) = ((*line, part), (self.oldest + 1) % DELAY);
        }
    }
}

/// Writes a fragment, and leaves it empty.
///
/// # Safety
/// Its positions are in the output, and this thread's.
unsafe fn settle(output: &Output, (line, part): &mut Fragment) {
    let part = mem::take(part);
    if let bytes @ [_, ..] = &line[part.start % CACHE_LINE..][..part.len()] {
        // SAFETY: the caller's promise.
        unsafe { output.at(part.start).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }
}
