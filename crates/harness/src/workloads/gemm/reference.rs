//! Checks a whole product against a wider one at a small part of its cost.
//!
//! Each row is cut into segments. A segment's sum under random weights is predicted from the inputs
//! (Freivalds' method), at the price of one element. A segment whose sum is off is then computed
//! in full, and only that can condemn it: each element is held to [`Tolerance`].

use std::ops::Range;

use isobench_core::{
    Bytes, Dtype,
    ops::{Data, Gemm},
};
use rayon::prelude::*;

use super::{
    sums::{Compensated, Sum},
    tolerance::Tolerance,
};
use crate::{
    Input, Mismatch, Reference, Residual,
    input::random,
    loops::{for_width, vectorised},
    reference::stored_bits,
};

/// Wider segments cost less, and hide a larger error in one element behind the others' rounding.
const WIDEST_SEGMENT: u64 = 128;
/// Up to this many multiplications, every element is computed.
const AFFORDABLE: f64 = (1 << 23) as f64;
/// Rows predicted together, so that the projection is read once for all of them.
const ROW_BLOCK: u64 = 8;
/// The most columns that are judged at once. Longer rows are taken in parts.
const WIDEST_BLOCK: u64 = 1 << 16;
/// A projection up to this size is kept, whether or not it saves much.
const SMALL_PROJECTION: Bytes = Bytes::mib(64);

struct GemmReference<S> {
    gemm: Gemm,
    a: Input,
    b: Input,
    c: Option<Input>,
    output: Dtype,
    /// A power of two by which `a`, `c` and the output are taken, so that f64 holds their squares.
    scale: f64,
    tolerance: Tolerance,
    segment_width: u64,
    segments: usize,
    /// The weighted sum of each segment of each row of `op(b)`: by batch, then `k`, then segment.
    /// Where it is not kept, each part is computed when it is needed.
    projection: Option<Vec<S>>,
}

pub fn new(gemm: &Gemm, a: Input, b: Input, c: Option<Input>) -> Box<dyn Reference> {
    match gemm.dtype {
        Dtype::F64 => Box::new(GemmReference::<Compensated>::new(gemm, a, b, c)),
        _ => Box::new(GemmReference::<f64>::new(gemm, a, b, c)),
    }
}

/// The host memory that it takes: the projection, and a block of rows on each thread.
pub fn memory(gemm: &Gemm) -> Bytes {
    let block = sum_size(gemm) * ((ROW_BLOCK + 2) * gemm.n.min(WIDEST_BLOCK));
    kept_projection(&gemm.without_unread_terms()).unwrap_or_default()
        + block * rayon::current_num_threads() as u64
}

fn sum_size(gemm: &Gemm) -> Bytes {
    Bytes(if gemm.dtype == Dtype::F64 { size_of::<Compensated>() } else { size_of::<f64>() } as u64)
}

fn scale(gemm: &Gemm) -> f64 {
    match gemm.data {
        _ if gemm.dtype != Dtype::F64 || gemm.k == 0 => 1.0,
        Data::Huge => 2f64.powi(-1000),
        Data::Tiny if gemm.beta == 0.0 => 2f64.powi(1000),
        _ => 1.0,
    }
}

fn segment_width(gemm: &Gemm) -> u64 {
    ((gemm.operations() / 2.0 / AFFORDABLE).ceil() as u64).clamp(1, WIDEST_SEGMENT)
}

/// The size of the projection, if it is kept. With few rows it is used once, and with few columns
/// it costs no more to compute than the elements of `a` that it meets.
fn kept_projection(gemm: &Gemm) -> Option<Bytes> {
    let size = sum_size(gemm) * (gemm.batch * gemm.k * gemm.n.div_ceil(segment_width(gemm)));
    (size <= SMALL_PROJECTION || gemm.m.min(gemm.n) > ROW_BLOCK).then_some(size)
}

fn read_bits_as<const WIDTH: usize>(stored: &[u8], bits: &mut Vec<u64>) {
    bits.clear();
    bits.extend(stored.as_chunks::<WIDTH>().0.iter().map(|element| stored_bits(element)));
}

impl<S: Sum> GemmReference<S> {
    fn new(gemm: &Gemm, a: Input, b: Input, c: Option<Input>) -> Self {
        let gemm = gemm.without_unread_terms();
        let segment_width = segment_width(&gemm);
        let mut reference = Self {
            output: gemm.types().output,
            scale: scale(&gemm),
            tolerance: Tolerance::new(gemm.precision(), gemm.k),
            segment_width,
            segments: gemm.n.div_ceil(segment_width) as usize,
            projection: None,
            gemm,
            a,
            b,
            c,
        };
        reference.projection = kept_projection(&reference.gemm).map(|_| reference.project());
        reference
    }

    fn columns(&self, segment: usize) -> Range<u64> {
        let first = segment as u64 * self.segment_width;
        first..self.gemm.n.min(first + self.segment_width)
    }

    /// The segments that hold any of these columns.
    fn segments_of(&self, columns: &Range<u64>) -> Range<usize> {
        (columns.start / self.segment_width) as usize
            ..columns.end.div_ceil(self.segment_width) as usize
    }

    /// Element `depth` of a row of `op(a)`. Rows are numbered through the whole batch.
    #[inline(always)]
    fn a(&self, row: u64) -> impl Fn(u64) -> f64 {
        let Gemm { m, k, transpose_a, .. } = self.gemm;
        let (first, step) = if transpose_a { (row / m * m * k + row % m, m) } else { (row * k, 1) };
        move |depth| self.scale * self.a.value(first + depth * step)
    }

    #[inline(always)]
    fn b(&self, batch: u64, depth: u64, column: u64) -> f64 {
        let Gemm { n, k, transpose_b, .. } = self.gemm;
        self.b.value(
            batch * k * n + if transpose_b { column * k + depth } else { depth * n + column },
        )
    }

    fn c(&self, index: u64) -> f64 {
        self.c.as_ref().map_or(0.0, |c| self.scale * c.value(index))
    }

    /// A sign, which keeps each element's error as large as it is. Exact sums have no need of that,
    /// and take any odd number up to 1,023, under which errors seldom cancel.
    #[inline(always)]
    fn weight(&self, column: u64) -> f64 {
        let choices = if self.output == Dtype::I32 { 1024 } else { 2 };
        (random(0, column) & (2 * choices - 2)) as i64 as f64 - (choices - 1) as f64
    }

    fn projected(&self, batch: u64, depth: u64, segment: usize) -> S {
        self.columns(segment).fold(S::default(), |sum, column| {
            sum.add_product(self.weight(column), self.b(batch, depth, column).into())
        })
    }

    fn project(&self) -> Vec<S> {
        let (k, segments) = (self.gemm.k as usize, self.segments);
        let project_one = |at: usize| {
            self.projected((at / segments / k) as u64, (at / segments % k) as u64, at % segments)
        };
        (0..self.gemm.batch as usize * k * segments).into_par_iter().map(project_one).collect()
    }

    /// The weighted sums of `op(a) @ op(b)` for rows of one matrix: by row, then segment.
    #[inline(always)]
    fn predict(&self, rows: Range<u64>, segments: Range<usize>) -> Vec<S> {
        let batch = rows.start / self.gemm.m;
        let rows: Vec<_> = rows.map(|row| self.a(row)).collect();
        let (mut sums, mut computed) = (vec![S::default(); rows.len() * segments.len()], vec![]);
        for depth in 0..self.gemm.k {
            let projected = match &self.projection {
                Some(kept) => {
                    &kept[(batch * self.gemm.k + depth) as usize * self.segments..]
                        [segments.clone()]
                }
                None => {
                    computed.clear();
                    computed.extend(segments.clone().map(|at| self.projected(batch, depth, at)));
                    &computed
                }
            };
            for (a, sums) in rows.iter().zip(sums.chunks_exact_mut(segments.len())) {
                let a = a(depth);
                sums.iter_mut().zip(projected).for_each(|(sum, b)| *sum = sum.add_product(a, *b));
            }
        }
        sums
    }

    /// Judges the bits `found` in some columns of a row, by the sums predicted for their segments.
    fn check_row(
        &self,
        row: u64,
        columns: &Range<u64>,
        found: &[u64],
        predicted: &[S],
    ) -> Result<Residual, Mismatch> {
        let (mut residual, found) =
            (Residual::default(), |column| found[(column - columns.start) as usize]);
        for (segment, product) in self.segments_of(columns).zip(predicted) {
            let whole = self.columns(segment);
            let present = whole.start.max(columns.start)..whole.end.min(columns.end);
            let mut expected = S::default().add_product(self.gemm.alpha, *product);
            let (mut sum, mut squares) = (S::default(), 0.0);
            for column in present.clone() {
                let (value, weight) =
                    (self.scale * self.output.decode(found(column)), self.weight(column));
                let c = self.c(row * self.gemm.n + column);
                expected = expected.add_product(weight * self.gemm.beta, c.into());
                sum = sum.add_product(weight, value.into());
                squares += value * value;
            }
            let error = sum.add_product(-1.0, expected).rounded();
            let leeway = (2.0 * self.tolerance.output + self.tolerance.sum / 2.0) * squares.sqrt();
            if present == whole && leeway.is_finite() && error.abs() <= leeway {
                residual = residual
                    + Residual { error: error * error, reference: expected.rounded().powi(2) };
                continue;
            }
            for column in present {
                residual = residual + self.check_element(row, column, found(column))?;
            }
        }
        Ok(residual)
    }

    fn check_element(&self, row: u64, column: u64, found: u64) -> Result<Residual, Mismatch> {
        let (&Gemm { m, n, k, alpha, beta, .. }, dtype, scale) =
            (&self.gemm, self.output, self.scale);
        let (index, a) = (row * n + column, self.a(row));
        let factors = (0..k).map(|depth| (a(depth), self.b(row / m, depth, column)));
        let (product, squares) = factors.fold((S::default(), 0.0), |(sum, squares), (a, b)| {
            (sum.add_product(a, b.into()), squares + (a * b) * (a * b))
        });
        let (value, c) = (scale * dtype.decode(found), self.c(index));
        let wide = match dtype {
            Dtype::I32 => {
                let term = |factor: f64, value: f64| factor as i128 * value as i128;
                f64::from((term(alpha, product.rounded()) + term(beta, c)) as i32).into()
            }
            _ => S::default().add_product(alpha, product).add_product(beta, c.into()),
        };
        let (expected, error) = (wide.rounded(), wide.add_product(-1.0, value.into()).rounded());
        let size_of_terms =
            alpha.abs() * (squares.sqrt() + product.rounded().abs()) + (beta * c).abs();
        let Tolerance { output, underflow, sum } = self.tolerance;
        let allowed = output * expected.abs() + underflow + sum * size_of_terms;
        if expected.is_finite() && error.abs() <= allowed {
            return Ok(Residual { error: error * error, reference: expected * expected });
        }
        // An infinity is right where f64 has it too, or where the type's range ends within the tolerance.
        let furthest =
            if expected.is_finite() { expected + allowed.copysign(expected) } else { expected };
        if value.is_infinite() && value == dtype.decode(dtype.encode(furthest / scale))
            || value.is_nan() && expected.is_nan()
        {
            return Ok(Residual::default());
        }
        Err(Mismatch { index, found, expected: expected / scale })
    }
}

impl<S: Sum> Reference for GemmReference<S> {
    fn granule(&self) -> u64 {
        if self.gemm.n <= WIDEST_BLOCK { self.gemm.n } else { 1 }
    }

    fn check(&self, first: u64, mut bytes: &[u8]) -> Result<Residual, Mismatch> {
        let Gemm { m, n, .. } = self.gemm;
        let end = first + bytes.len() as u64 / self.output.width();
        let (mut index, mut residual, mut found) = (first, Residual::default(), vec![]);
        while index < end {
            let (row, column, left) = (index / n, index % n, end - index);
            let length = (n - column).min(left).min(WIDEST_BLOCK);
            let block = if length == n { (left / n).min(ROW_BLOCK).min(m - row % m) } else { 1 };
            let columns = column..column + length;
            let segments = self.segments_of(&columns);
            let predicted = vectorised(
                #[inline(always)]
                || self.predict(row..row + block, segments.clone()),
            );
            for (predicted, row) in predicted.chunks_exact(segments.len()).zip(row..) {
                let (stored, rest) = bytes.split_at(self.output.size_of(length).as_usize());
                for_width!(self.output, read_bits_as, stored, &mut found);
                residual = residual + self.check_row(row, &columns, &found, predicted)?;
                (bytes, index) = (rest, index + length);
            }
        }
        Ok(residual)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Workload;

    /// The product in f32 of inputs that `narrow` has been at, with `spoil` applied to the result.
    fn judge(line: &str, narrow: fn(f32) -> f32, spoil: fn(&mut [f32])) -> Result<f64, u64> {
        let gemm = Gemm::from_case(&line.parse().unwrap()).unwrap();
        let [a, b] = [0, 1].map(|operand| {
            let input = &gemm.inputs()[operand];
            (0..input.array.elements())
                .map(|index| narrow(input.value(index) as f32))
                .collect::<Vec<_>>()
        });
        let k = gemm.k as usize;
        let dot = |row: &[f32], column: &[f32]| row.iter().zip(column).map(|(a, b)| a * b).sum();
        let mut c: Vec<f32> =
            a.chunks(k).flat_map(|row| b.chunks(k).map(move |column| dot(row, column))).collect();
        spoil(&mut c);
        let store = |&value: &f32| {
            gemm.dtype.encode(value.into()).to_le_bytes()[..gemm.dtype.width() as usize].to_vec()
        };
        let bytes: Vec<u8> = c.iter().flat_map(store).collect();
        gemm.reference()
            .check(0, &bytes)
            .map(Residual::relative_error)
            .map_err(|mismatch| mismatch.index)
    }

    fn round_to_tf32(value: f32) -> f32 {
        f32::from_bits((value.to_bits() + 0x1000) & !0x1fff)
    }

    #[test]
    fn an_honest_product_passes_with_its_error() {
        for (dtype, low, high) in
            [("f32", 1e-7, 1e-6), ("f16", 1.5e-4, 3e-4), ("bf16", 1.2e-3, 2.4e-3)]
        {
            let error =
                judge(&format!("gemm {dtype} 300x500x512 trans=nt"), |x| x, |_| {}).unwrap();
            assert!((low..high).contains(&error), "{dtype}: {error}");
        }
    }

    #[test]
    fn tf32_passes_as_itself_and_never_as_f32() {
        for shape in ["16x16x1", "300x500x512", "16x16x500000"] {
            assert!(
                judge(&format!("gemm tf32 {shape} trans=nt"), round_to_tf32, |_| {}).is_ok(),
                "{shape}"
            );
            assert!(
                judge(&format!("gemm f32 {shape} trans=nt"), round_to_tf32, |_| {}).is_err(),
                "{shape}"
            );
        }
    }

    #[test]
    fn one_wrong_element_is_found_and_named() {
        assert_eq!(
            judge("gemm f32 300x500x512 trans=nt", |x| x, |c| c[77_777] += 0.002),
            Err(77_777)
        );
        assert_eq!(
            judge("gemm bf16 300x500x512 trans=nt", |x| x, |c| c[149_999] += 1.0),
            Err(149_999)
        );
        assert_eq!(judge("gemm f16 300x500x512 trans=nt", |x| x, |c| c[5] = f32::NAN), Err(5));
        assert_eq!(judge("gemm f16 300x500x512 trans=nt", |x| x, |c| c[5] = f32::INFINITY), Err(5));
        assert_eq!(
            judge("gemm f32 300x500x512 trans=nt", |x| x, |c| c.swap(1000, 1001)),
            Err(1000)
        );
    }

    /// The same for a product whose sums are kept in f64, which is exact for i8.
    fn judge_f64(line: &str, spoil: fn(&mut [f64])) -> Result<f64, u64> {
        let gemm = Gemm::from_case(&format!("gemm {line} trans=nt").parse().unwrap()).unwrap();
        let (inputs, Gemm { m, n, k, .. }, output) = (gemm.inputs(), &gemm, gemm.types().output);
        let term =
            |at, depth| inputs[0].value(at / n * k + depth) * inputs[1].value(at % n * k + depth);
        let mut c: Vec<f64> =
            (0..m * n).map(|at| (0..*k).map(|depth| term(at, depth)).sum()).collect();
        spoil(&mut c);
        let store =
            |&sum| output.encode(sum).to_le_bytes().into_iter().take(output.width() as usize);
        let checked = gemm.reference().check(0, &Vec::from_iter(c.iter().flat_map(store)));
        checked.map(Residual::relative_error).map_err(|mismatch| mismatch.index)
    }

    #[test]
    fn integers_are_checked_exactly() {
        let line = "i8 100x500x512";
        assert_eq!(judge_f64(line, |_| {}), Ok(0.0));
        assert_eq!(judge_f64(line, |c| c[33_333] += 1.0), Err(33_333));
        // Under weights of 1 and -1, one of these two would cancel.
        assert_eq!(judge_f64(line, |c| (c[0], c[1]) = (c[0] + 1.0, c[1] + 1.0)), Err(0));
        assert_eq!(judge_f64(line, |c| (c[0], c[1]) = (c[0] + 1.0, c[1] - 1.0)), Err(0));
    }

    #[test]
    fn f64_is_judged_by_wider_sums_over_its_whole_range() {
        for data in ["uniform", "spread", "huge", "tiny"] {
            // Small enough for each sum to be taken in the same order, so f64 would find no error.
            let line = format!("f64 20x20x1000 data={data}");
            let error = judge_f64(&line, |_| {}).unwrap();
            assert!((1e-16..2e-15).contains(&error), "{data}: {error}");
            assert_eq!(judge_f64(&line, |c| c[7] *= 1.0 + 1e-11), Err(7), "{data}");
        }
    }

    #[test]
    fn rows_too_long_for_one_block_are_judged_in_parts() {
        let line = "gemm f32 3x70001x130 trans=nt";
        assert!(judge(line, |x| x, |_| {}).is_ok());
        assert_eq!(judge(line, |x| x, |c| c[70_001 + 65_535] += 0.01), Err(70_001 + 65_535));
        assert_eq!(judge(line, |x| x, |c| c[210_002] += 0.01), Err(210_002));
    }

    #[test]
    fn long_thin_products_take_little_memory() {
        for shape in ["1x1x2000000000", "1x2000000000x1", "2000000000x1x1", "4x100000x100000"] {
            let gemm = Gemm::from_case(&format!("gemm f16 {shape}").parse().unwrap()).unwrap();
            let per_thread = Bytes::mib(6) * rayon::current_num_threads() as u64;
            assert!(gemm.reference_memory() <= SMALL_PROJECTION + per_thread, "{shape}");
        }
        let line = "gemm f32 1x1x9000000 trans=nt";
        assert_eq!(kept_projection(&Gemm::from_case(&line.parse().unwrap()).unwrap()), None);
        assert!(judge(line, |x| x, |_| {}).is_ok());
        assert_eq!(judge(line, |x| x, |c| c[0] += 50.0), Err(0));
    }

    #[test]
    fn with_alpha_zero_the_operands_are_not_read() {
        let line = "gemm f32 64x64x64 trans=nt alpha=0 data=special";
        assert!(judge(line, |x| x, |c| c.fill(0.0)).is_ok());
        assert!(judge(line, |x| x, |c| c.iter_mut().for_each(|sum| *sum *= 0.0)).is_err());
    }

    #[test]
    fn infinities_and_nans_must_be_where_f64_has_them() {
        let line = "gemm f32 64x64x64 trans=nt data=special";
        assert!(judge(line, |x| x, |_| {}).is_ok());
        assert!(judge(line, |x| if x.is_infinite() { f32::NAN } else { x }, |_| {}).is_err());
    }
}
