//! Makes each vector of a block's output from a few loads, whose bytes AVX2 shuffles into place.
//! This suits axes and rows that are too short to fill a square.

use std::arch::x86_64::__m256i;

use pulp::{cast, x86::V3};

use super::{LOAD, STORE, Transpose};
use crate::permute::axis::{Axis, INPUT, OUTPUT, offsets};

const INSTRUCTIONS_PER_STEP: usize = 6;
const INSTRUCTIONS_PER_VECTOR: usize = 4;
/// With more steps in a block, their tables crowd the first-level cache.
const MOST_STEPS: usize = 640;
/// Makes a shuffle give a zero.
const UNUSED: u8 = 0x80;

/// A load, and which of its bytes goes to each place in half a vector.
type Pick = (usize, [u8; LOAD]);

struct Program {
    /// Where each vector is stored.
    targets: Vec<usize>,
    /// For each vector.
    steps: usize,
    /// For each step, where the two halves are loaded, and how they are shuffled.
    loads: Vec<[usize; 2]>,
    masks: Vec<__m256i>,
}

/// None if it would take more than `most_instructions`.
pub fn plan(simd: V3, axes: &[Axis], size: usize, most_instructions: usize) -> Option<Transpose> {
    let bytes = [&[Axis::packed(size, 1)], axes].concat();
    let least_vectors = bytes.iter().map(|axis| axis.extent).product::<usize>().div_ceil(STORE);
    let per_vector = (most_instructions / least_vectors).checked_sub(INSTRUCTIONS_PER_VECTOR)?;
    let most_steps = (per_vector / INSTRUCTIONS_PER_STEP).min(MOST_STEPS / least_vectors);
    if most_steps == 0 {
        return None;
    }
    let [from, to] = [INPUT, OUTPUT].map(|side| offsets(&bytes, side));
    let (read, written) = (from.last()? + 1, (to.last()? + 1).next_multiple_of(STORE));
    let mut sources = vec![[[None; LOAD]; 2]; written / STORE];
    for (from, to) in from.into_iter().zip(to) {
        sources.as_flattened_mut().as_flattened_mut()[to] = Some(from);
    }
    let program = Program::new(&sources, read.checked_sub(LOAD)?, most_steps)?;
    Some(Box::new(move |from, to| {
        let (from, to) = (&from[..read], &mut to[..written]);
        simd.vectorize(
            #[inline(always)]
            // SAFETY: the slices are as long as the program was made for.
            || unsafe {
                // Constant counts unroll the loop over steps.
                match program.steps {
                    2 => program.run(simd, 2, from, to),
                    3 => program.run(simd, 3, from, to),
                    4 => program.run(simd, 4, from, to),
                    steps => program.run(simd, steps, from, to),
                }
            },
        )
    }))
}

impl Program {
    /// `sources` has the offset in the input of each byte of output that is not padding.
    fn new(
        sources: &[[[Option<usize>; LOAD]; 2]],
        last_load: usize,
        most_steps: usize,
    ) -> Option<Self> {
        let (mut targets, mut vectors) = (vec![], vec![]);
        for (number, halves) in sources.iter().enumerate() {
            let halves = halves.map(|half| picks(half, last_load));
            match halves[0].len().max(halves[1].len()) {
                0 => continue,
                steps if steps > most_steps => return None,
                _ => vectors.push(halves),
            }
            targets.push(number * STORE);
        }
        let steps = vectors.iter().flatten().map(Vec::len).max()?;
        let step = |halves: &[Vec<Pick>; 2], step: usize| {
            let pick = |picks: &Vec<Pick>| picks.get(step).copied().unwrap_or((0, [UNUSED; _]));
            let [(low, low_mask), (high, high_mask)] = halves.each_ref().map(pick);
            ([low, high], cast::<_, __m256i>([low_mask, high_mask]))
        };
        let (loads, masks) =
            vectors.iter().flat_map(|halves| (0..steps).map(move |at| step(halves, at))).unzip();
        Some(Self { targets, steps, loads, masks })
    }

    /// # Safety
    /// Every load lies in `from`, and every store in `to`.
    #[inline(always)]
    unsafe fn run(&self, simd: V3, steps: usize, from: &[u8], to: &mut [u8]) {
        let (avx, avx2, from, to) = (simd.avx, simd.avx2, from.as_ptr(), to.as_mut_ptr());
        let vectors = self.loads.chunks_exact(steps).zip(self.masks.chunks_exact(steps));
        for (&target, (loads, masks)) in self.targets.iter().zip(vectors) {
            let mut vector = avx._mm256_setzero_si256();
            // SAFETY: the caller's promise.
            unsafe {
                for (&[low, high], &mask) in loads.iter().zip(masks) {
                    let bytes =
                        avx._mm256_loadu2_m128i(from.add(high).cast(), from.add(low).cast());
                    vector = avx2._mm256_or_si256(vector, avx2._mm256_shuffle_epi8(bytes, mask));
                }
                to.add(target).cast::<__m256i>().write_unaligned(vector);
            }
        }
    }
}

/// The fewest loads that hold the bytes at `sources`.
fn picks(mut sources: [Option<usize>; LOAD], last_load: usize) -> Vec<Pick> {
    let mut picks = vec![];
    while let Some(&first) = sources.iter().flatten().min() {
        let load = first.min(last_load);
        let take = |source: &mut Option<usize>| {
            source.take_if(|at| *at < load + LOAD).map_or(UNUSED, |at| (at - load) as u8)
        };
        picks.push((load, sources.each_mut().map(take)));
    }
    picks
}
