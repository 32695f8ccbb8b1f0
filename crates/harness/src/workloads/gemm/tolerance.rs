//! How far a right product may be from the reference.

use isobench_core::ops::Precision;

/// An element may be off by `output` times its value, plus `sum` times the size of its terms.
#[derive(Clone, Copy)]
pub struct Tolerance {
    pub output: f64,
    /// The spacing of the type's smallest values.
    pub underflow: f64,
    pub sum: f64,
}

impl Tolerance {
    pub fn new(precision: Precision, k: u64) -> Self {
        let (k, bit) = (k as f64, |position: i32| 2f64.powi(-position));
        // Roundings to nearest add up like a random walk. This is twenty times its usual reach.
        let rounded = 6.0 * k.sqrt() + 8.0;
        // Matrix units truncate, once for each eight products or more, and that adds up in full.
        let matrix_unit = (rounded + k / 4.0) * bit(24);
        match precision {
            Precision::I8 => Self { output: 0.0, underflow: 0.0, sum: 0.0 },
            // The units keep 14 bits of a sum of fp8 products, which is moved to f32 every 128 terms.
            Precision::Fp8 => {
                Self { output: bit(8), underflow: bit(133), sum: matrix_unit + bit(7) }
            }
            Precision::F16 => Self { output: bit(11), underflow: bit(24), sum: matrix_unit },
            Precision::Bf16 => Self { output: bit(8), underflow: bit(133), sum: matrix_unit },
            Precision::Tf32 => {
                Self { output: bit(24), underflow: bit(149), sum: matrix_unit + 4.0 * bit(10) }
            }
            Precision::F64 => Self { output: bit(53), underflow: 0.0, sum: rounded * bit(53) },
            Precision::F32 => Self { output: bit(24), underflow: bit(149), sum: rounded * bit(24) },
        }
    }
}
