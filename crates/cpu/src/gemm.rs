//! GEMM from the `gemm` crate. The narrow types are widened first: to f32, or i8 to f64, which is exact.
#![allow(unsafe_code)]

use std::sync::LazyLock;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use gemm::Parallelism;
use half::{bf16, f16, slice::HalfFloatSliceExt};
use isobench_core::{
    Bytes, Dtype,
    ops::{Gemm, Precision},
};
use rayon::prelude::*;

use crate::PIECE;

/// Room for all three matrices in the type that they are multiplied in, where they are stored in another.
pub fn work_space(gemm: &Gemm) -> Bytes {
    let (types, &Gemm { batch, m, n, k, .. }) = (gemm.types(), gemm);
    let is_widened = types.input.width() < types.sum.width();
    let wide = if gemm.precision() == Precision::I8 { Dtype::F64 } else { types.sum };
    wide.size_of(if is_widened { batch * (m * k + k * n + m * n) } else { 0 })
}

pub fn run(gemm: &Gemm, a: &[u8], b: &[u8], c: &mut [u8], work_space: &mut [u8]) {
    // An operand with no elements still has a byte.
    let [a, b] = [(a, gemm.m), (b, gemm.n)].map(|(bytes, extent)| {
        &bytes[..gemm.dtype.size_of(gemm.batch * extent * gemm.k).as_usize()]
    });
    match gemm.precision() {
        Precision::I8 => integers(gemm, [a, b], cast_slice_mut(c), work_space),
        Precision::Fp8 => {
            static VALUES: LazyLock<[f32; 256]> =
                LazyLock::new(|| std::array::from_fn(|bits| Dtype::Fp8.decode(bits as u64) as f32));
            let values = &*VALUES;
            let widen = each(|bits: u8| values[usize::from(bits)]);
            floats::<_, bf16>(gemm, [a, b], c, work_space, widen);
        }
        Precision::F16 => {
            floats::<_, f16>(gemm, [a, b], c, work_space, <[f16]>::convert_to_f32_slice)
        }
        Precision::Bf16 => {
            floats::<_, bf16>(gemm, [a, b], c, work_space, <[bf16]>::convert_to_f32_slice)
        }
        Precision::Tf32 | Precision::F32 => multiply(
            gemm,
            [gemm.alpha as f32, gemm.beta as f32],
            cast_slice(a),
            cast_slice(b),
            cast_slice_mut(c),
        ),
        Precision::F64 => {
            multiply(gemm, [gemm.alpha, gemm.beta], cast_slice(a), cast_slice(b), cast_slice_mut(c))
        }
    }
}

/// A conversion of slices, from one of elements.
fn each<T: Copy, U>(convert: impl Fn(T) -> U) -> impl Fn(&[T], &mut [U]) {
    move |from, to| to.iter_mut().zip(from).for_each(|(to, from)| *to = convert(*from))
}

fn in_pieces<T: Sync, U: Send>(from: &[T], to: &mut [U], convert: impl Fn(&[T], &mut [U]) + Sync) {
    to.par_chunks_mut(PIECE).zip(from.par_chunks(PIECE)).for_each(|(to, from)| convert(from, to));
}

/// The work space, cut into the widened `a` and `b` and room for the sums.
fn widened<'a, T: Pod + Sync, Wide: Pod + Send>(
    factors: [&[u8]; 2],
    mut work_space: &'a mut [Wide],
    widen: impl Fn(&[T], &mut [Wide]) + Sync,
) -> ([&'a [Wide]; 2], &'a mut [Wide]) {
    let factors = factors.map(cast_slice).map(|narrow| {
        let wide = work_space.split_off_mut(..narrow.len()).expect("the work space has room");
        in_pieces(narrow, wide, &widen);
        &*wide
    });
    (factors, work_space)
}

fn floats<T: Pod + Sync, Output: Pod + Send + Sync>(
    gemm: &Gemm,
    factors: [&[u8]; 2],
    c: &mut [u8],
    work_space: &mut [u8],
    widen: impl Fn(&[T], &mut [f32]) + Sync,
) where
    [Output]: HalfFloatSliceExt,
{
    let ([a, b], sums) = widened(factors, cast_slice_mut(work_space), widen);
    let c: &mut [Output] = cast_slice_mut(c);
    if gemm.beta != 0.0 {
        in_pieces(c, sums, <[Output]>::convert_to_f32_slice);
    }
    multiply(gemm, [gemm.alpha as f32, gemm.beta as f32], a, b, sums);
    in_pieces(sums, c, |sums, c| c.convert_from_f32_slice(sums));
}

fn integers(gemm: &Gemm, factors: [&[u8]; 2], c: &mut [i32], work_space: &mut [u8]) {
    let ([a, b], sums) = widened(factors, cast_slice_mut(work_space), each::<i8, f64>(f64::from));
    multiply(&Gemm { beta: 0.0, ..*gemm }, [1.0, 0.0], a, b, sums);
    let (alpha, beta) = (gemm.alpha as i32, gemm.beta as i32);
    in_pieces(sums, c, |sums, c| {
        for (&sum, c) in sums.iter().zip(c) {
            *c = alpha.wrapping_mul(sum as i64 as i32).wrapping_add(beta.wrapping_mul(*c));
        }
    });
}

fn multiply<T: Pod + Send + Sync>(
    gemm: &Gemm,
    [alpha, beta]: [T; 2],
    a: &[T],
    b: &[T],
    c: &mut [T],
) {
    let [m, n, k] = [gemm.m, gemm.n, gemm.k].map(|extent| extent as usize);
    let ((a_row, a_depth), (b_column, b_depth)) = (gemm.a_strides(), gemm.b_strides());
    let threads = if gemm.batch as usize >= rayon::current_num_threads() {
        Parallelism::None
    } else {
        Parallelism::Rayon(0)
    };
    c.par_chunks_mut(m * n).enumerate().for_each(|(matrix, c)| {
        let (a, b) = (&a[matrix * m * k..][..m * k], &b[matrix * k * n..][..k * n]);
        // SAFETY: each slice holds its matrix at these strides, and `T` is f32 or f64.
        #[rustfmt::skip]
        unsafe {
            gemm::gemm(
                m, n, k,
                c.as_mut_ptr(), 1, n as isize, gemm.beta != 0.0,
                a.as_ptr(), a_depth as isize, a_row as isize,
                b.as_ptr(), b_column as isize, b_depth as isize,
                beta, alpha, false, false, false, threads,
            );
        };
    });
}
