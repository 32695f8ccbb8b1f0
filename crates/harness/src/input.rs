//! Seeded inputs. Each element is a function of its index, so the host never holds an array:
//! uploads and references compute the elements they need.

use std::sync::Arc;

use isobench_core::{Bytes, Dtype, DtypeKind, FloatFormat};
use rayon::prelude::*;

use crate::loops::{for_width, vectorised};

/// Every byte of an output before a kernel runs. No input has such an element, and as a float it
/// is huge and finite, so an element left unwritten never passes.
pub(crate) const POISON: u8 = 0x7b;

/// An element's first eight bytes and its next eight. Loops over `u128` would not be vectorised.
pub(crate) type Words = [u64; 2];

/// A dense row-major array's type and shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    pub dtype: Dtype,
    pub shape: Vec<u64>,
}

impl Array {
    pub fn new(dtype: Dtype, shape: &[u64]) -> Self {
        Self { dtype, shape: shape.into() }
    }

    pub fn elements(&self) -> u64 {
        self.shape.iter().product()
    }

    pub fn size(&self) -> Bytes {
        self.dtype.size_of(self.elements())
    }

    /// The subscripts of the element at a flat index.
    pub fn subscripts(&self, index: u64) -> Vec<u64> {
        let stride = |axis: usize| self.shape[axis + 1..].iter().product::<u64>();
        (0..self.shape.len()).map(|axis| index / stride(axis) % self.shape[axis]).collect()
    }
}

/// What an input holds.
#[derive(Clone)]
pub enum Values {
    /// Random bits: any value of the type that is finite.
    Bits,
    /// Random whole numbers from 0 up to, but not including, this one.
    Below(u64),
    /// Random floats between these two.
    Between(f64, f64),
    /// Any function of the element's index and of 64 random bits, rounded to the type.
    Custom(Arc<dyn Fn(u64, u64) -> f64 + Send + Sync>),
}

/// An array that a kernel reads.
#[derive(Clone)]
pub struct Input {
    /// Its file's name in a dump. It also seeds the values, so that two inputs differ.
    pub name: &'static str,
    pub array: Array,
    values: Values,
    seed: u64,
}

impl Input {
    pub fn new(name: &'static str, array: Array, values: Values) -> Self {
        let seed = name.bytes().fold(0, |seed, byte| random(seed, byte.into()));
        Self { name, array, values, seed }
    }

    /// The stored bits of the element at a flat index: of a complex128, those of its real part.
    #[inline(always)]
    pub fn bits(&self, index: u64) -> u64 {
        match self.values {
            Values::Bits => self.random_bits().at(index),
            _ => self.array.dtype.encode(self.value(index)),
        }
    }

    /// The elements of an input of [`Values::Bits`], in the form that inner loops want.
    #[inline(always)]
    pub(crate) fn random_bits(&self) -> RandomBits {
        RandomBits::new(self.seed, self.array.dtype)
    }

    /// The value of the element at a flat index, or its real part. It is exact up to 2^53.
    #[inline(always)]
    pub fn value(&self, index: u64) -> f64 {
        let (dtype, noise) = (self.array.dtype, random(self.seed, index));
        match &self.values {
            Values::Bits => dtype.decode(self.random_bits().at(index)),
            Values::Below(bound) => ((u128::from(noise) * u128::from(*bound)) >> 64) as i64 as f64,
            Values::Between(low, high) => {
                representable(dtype, low + (high - low) * fraction(noise))
            }
            Values::Custom(function) => dtype.decode(dtype.encode(function(index, noise))),
        }
    }

    /// Writes the elements from `first` on, until `bytes` is full.
    pub(crate) fn generate(&self, first: u64, bytes: &mut [u8]) {
        let (dtype, random_bits) = (self.array.dtype, self.random_bits());
        match self.values {
            Values::Bits => {
                for_width!(dtype, generate_as, first, bytes, move |at| random_bits.words(at))
            }
            _ => for_width!(dtype, generate_as, first, bytes, |at| [self.bits(at), 0]),
        }
    }
}

fn generate_as<const WIDTH: usize>(
    first: u64,
    bytes: &mut [u8],
    words: impl Fn(u64) -> Words + Sync + Copy,
) {
    const PIECE: usize = 1 << 14;
    let pieces = bytes.as_chunks_mut::<WIDTH>().0.par_chunks_mut(PIECE);
    pieces.enumerate().for_each(|(piece, elements)| {
        vectorised(
            #[inline(always)]
            move || {
                for (element, index) in elements.iter_mut().zip(first + (piece * PIECE) as u64..) {
                    let ([low, high], (start, rest)) =
                        (words(index), element.split_at_mut(WIDTH.min(8)));
                    start.copy_from_slice(&low.to_le_bytes()[..WIDTH.min(8)]);
                    rest.copy_from_slice(&high.to_le_bytes()[..WIDTH.saturating_sub(8)]);
                }
            },
        )
    });
}

/// 64 random bits for each seed and index: SplitMix64, which needs no state.
#[inline(always)]
pub(crate) fn random(seed: u64, index: u64) -> u64 {
    let x = seed.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// Random bits as a number in [0, 1).
#[inline(always)]
pub(crate) fn fraction(noise: u64) -> f64 {
    (noise >> 11) as i64 as f64 / (1u64 << 53) as f64
}

/// Random elements, none of which is poison, an infinity or a NaN.
#[derive(Clone, Copy)]
pub(crate) struct RandomBits {
    seed: u64,
    unused_bits: u64,
    /// The bits that may be set.
    allowed: u64,
    /// The bits that must not all be set.
    exponent: u64,
}

impl RandomBits {
    #[inline(always)]
    fn new(seed: u64, dtype: Dtype) -> Self {
        let (allowed, exponent) = match dtype.kind() {
            DtypeKind::Bool => (1, u64::MAX),
            DtypeKind::Unsigned | DtypeKind::Signed => (u64::MAX, u64::MAX),
            DtypeKind::Complex(format) if dtype.width() <= 8 => {
                // Both parts share a word. The real one is finite since its exponent is even.
                let exponent = format.exponent_bits();
                (!(1 << exponent.trailing_zeros()), exponent << (8 * dtype.part_width()))
            }
            DtypeKind::Float(format) | DtypeKind::Complex(format) => {
                (u64::MAX, format.exponent_bits())
            }
        };
        Self { seed, unused_bits: 64 - 8 * dtype.width().min(8), allowed, exponent }
    }

    /// The first word of an element, which is all of it but for a complex128.
    #[inline(always)]
    pub fn at(self, index: u64) -> u64 {
        let Self { seed, unused_bits, allowed, exponent } = self;
        let bits = random(seed, index) >> unused_bits & allowed;
        let poison = u64::from_le_bytes([POISON; 8]) >> unused_bits;
        if (bits & exponent == exponent) | (bits == poison) {
            bits ^ 1 << (62 - unused_bits)
        } else {
            bits
        }
    }

    /// The second word means nothing for an element that has only one.
    #[inline(always)]
    pub fn words(self, index: u64) -> Words {
        [self.at(index), self.at(!index)]
    }
}

/// A nearby value that the type holds exactly, found without the slow conversions to 16 bits.
#[inline(always)]
fn representable(dtype: Dtype, value: f64) -> f64 {
    let truncate = |value: f64, mantissa_bits: u32| {
        f64::from_bits(value.to_bits() & !0 << (52 - mantissa_bits))
    };
    let in_subnormals = |to_one: i32| (value * f64::from(to_one)) as i64 as f64 / f64::from(to_one);
    match dtype.float_format() {
        Some(FloatFormat::E4m3) => truncate(in_subnormals(1 << 9), 3),
        Some(FloatFormat::F16) => truncate(in_subnormals(1 << 24), 10),
        Some(FloatFormat::Bf16) => truncate(value, 7),
        Some(FloatFormat::F32) => (value as f32).into(),
        Some(FloatFormat::F64) => value,
        None => dtype.decode(dtype.encode(value)),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::reference::stored_bits;

    #[test]
    fn random_bits_are_varied_finite_and_never_poison() {
        for dtype in Dtype::MOVABLE {
            let input = Input::new("a", Array::new(dtype, &[1 << 18]), Values::Bits);
            let mut bytes = vec![0; input.array.size().as_usize()];
            input.generate(0, &mut bytes);
            let elements: HashSet<&[u8]> = bytes.chunks(dtype.width() as usize).collect();
            if dtype == Dtype::Bool {
                assert_eq!(elements, HashSet::from([&[0][..], &[1]]));
            } else {
                // All bytes but the poison, and the two NaNs of fp8.
                assert!(elements.len() >= if dtype == Dtype::Fp8 { 253 } else { 255 });
            }
            assert!(!elements.contains(&[POISON; 16][..dtype.width() as usize]));
            let parts = bytes.chunks(dtype.part_width() as usize);
            assert!(parts.map(stored_bits).all(|part| dtype.decode(part).is_finite()), "{dtype}");
        }
    }

    #[test]
    fn the_reference_sees_exactly_what_the_device_gets() {
        for dtype in [Dtype::Fp8, Dtype::F16, Dtype::Bf16, Dtype::F32, Dtype::F64] {
            let input = Input::new("a", Array::new(dtype, &[1 << 18]), Values::Between(-1.0, 1.0));
            assert!(
                (0..1 << 18).all(|index| dtype.decode(input.bits(index)) == input.value(index))
            );
        }
    }
}
