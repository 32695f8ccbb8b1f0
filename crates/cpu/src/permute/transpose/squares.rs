//! Transposes matrices in squares, with one in each half of AVX2's vectors.

use std::arch::x86_64::__m256i;

use pulp::{cast, x86::V3};

use super::{LOAD, Method, STORE, elements, planes::Planes};
use crate::permute::axis::Axis;

/// To load and store a vector, with the look-ups of its places.
const INSTRUCTIONS_PER_VECTOR: usize = 6;
const INSTRUCTIONS_PER_MATRIX: usize = 10;

pub fn plan(simd: V3, axes: &[Axis], size: usize) -> Option<Method> {
    match size {
        1 => plan_for::<16>(simd, axes),
        2 => plan_for::<8>(simd, axes),
        4 => plan_for::<4>(simd, axes),
        8 => plan_for::<2>(simd, axes),
        _ => None,
    }
}

/// `SIDE` elements fill a load.
fn plan_for<const SIDE: usize>(simd: V3, axes: &[Axis]) -> Option<Method> {
    let mut planes = Planes::new(axes, LOAD / SIDE)?;
    let (height, width) = (planes.sources.len(), planes.targets.len());
    planes.sources.resize(height.max(2 * SIDE), 0);
    let vectors = width.next_multiple_of(SIDE) * height.div_ceil(2 * SIDE);
    let per_matrix = vectors * (INSTRUCTIONS_PER_VECTOR + SIDE.ilog2() as usize);
    let instructions = (per_matrix + INSTRUCTIONS_PER_MATRIX) * planes.corners.len();
    // Short rows are loaded with the bytes after them, which the array's last ones lack.
    let at_the_end = elements::plan(axes, LOAD / SIDE).run;
    let run = move |from: &[u8], to: &mut [u8]| {
        if from.len() < planes.reach.0 || to.len() < planes.reach.1 {
            return at_the_end(from, to);
        }
        simd.vectorize(
            #[inline(always)]
            || {
                for corner in &planes.corners {
                    let (from, to) = (from[corner.from..].as_ptr(), to[corner.to..].as_mut_ptr());
                    // SAFETY: both slices cover the planes' reach, and the rows were padded.
                    unsafe { transpose::<SIDE>(simd, &planes.sources, &planes.targets, from, to) }
                }
            },
        )
    };
    Some(Method { instructions, run: Box::new(run) })
}

/// The starts of squares along a side of at least one. The last overlaps the one before.
#[inline(always)]
fn starts(extent: usize, side: usize) -> impl Iterator<Item = usize> {
    (0..extent.div_ceil(side)).map(move |square| (square * side).min(extent - side))
}

/// # Safety
/// There are at least `2 * SIDE` sources, and the matrix has room for whole loads and stores.
#[inline(always)]
unsafe fn transpose<const SIDE: usize>(
    simd: V3,
    sources: &[usize],
    targets: &[usize],
    from: *const u8,
    to: *mut u8,
) {
    for j in starts(sources.len(), 2 * SIDE) {
        // SAFETY: the caller's promise; and the squares lie in the matrix.
        unsafe {
            let (rows, to) = (sources.get_unchecked(j..j + 2 * SIDE), to.add(j * (LOAD / SIDE)));
            match targets.len() {
                width if width < SIDE => store(columns::<SIDE>(simd, from, rows), targets, to),
                width if width == SIDE => {
                    store(columns::<SIDE>(simd, from, rows), &targets[..SIDE], to)
                }
                width => {
                    for i in starts(width, SIDE) {
                        let columns = columns::<SIDE>(simd, from.add(i * (LOAD / SIDE)), rows);
                        store(columns, targets.get_unchecked(i..i + SIDE), to);
                    }
                }
            }
        }
    }
}

/// # Safety
/// Each target has room for [`STORE`] bytes.
#[inline(always)]
unsafe fn store<const SIDE: usize>(columns: [__m256i; SIDE], targets: &[usize], to: *mut u8) {
    for (k, column) in columns.into_iter().enumerate() {
        if let Some(&target) = targets.get(k) {
            // SAFETY: the caller's promise.
            unsafe { to.add(target).cast::<__m256i>().write_unaligned(column) }
        }
    }
}

/// # Safety
/// Each of the `2 * SIDE` rows has [`LOAD`] bytes.
#[inline(always)]
unsafe fn columns<const SIDE: usize>(simd: V3, from: *const u8, rows: &[usize]) -> [__m256i; SIDE] {
    let mut vectors = [cast([0u8; STORE]); SIDE];
    for (k, vector) in vectors.iter_mut().enumerate() {
        // SAFETY: the caller's promise.
        *vector = unsafe {
            simd.avx._mm256_loadu2_m128i(from.add(rows[SIDE + k]).cast(), from.add(rows[k]).cast())
        };
    }
    // Each perfect shuffle moves one bit of an element's number from its row to its column.
    for _ in 0..SIDE.ilog2() {
        let before = vectors;
        for k in 0..SIDE / 2 {
            let (avx2, a, b) = (simd.avx2, before[k], before[k + SIDE / 2]);
            (vectors[2 * k], vectors[2 * k + 1]) = match LOAD / SIDE {
                1 => (avx2._mm256_unpacklo_epi8(a, b), avx2._mm256_unpackhi_epi8(a, b)),
                2 => (avx2._mm256_unpacklo_epi16(a, b), avx2._mm256_unpackhi_epi16(a, b)),
                4 => (avx2._mm256_unpacklo_epi32(a, b), avx2._mm256_unpackhi_epi32(a, b)),
                _ => (avx2._mm256_unpacklo_epi64(a, b), avx2._mm256_unpackhi_epi64(a, b)),
            };
        }
    }
    vectors
}
