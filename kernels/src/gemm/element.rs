//! The types of a product, as device code sees them.

use isobench_core::ops::Precision;

use crate::Source;

const ELEMENT: &str = include_str!("../../device/gemm/element.h");

/// A source that starts with the types of elements and sums.
pub fn source(precision: Precision) -> Source {
    let types = precision.types();
    Source::new(ELEMENT)
        .flag("IS_I8", precision == Precision::I8)
        .flag("IS_FP8", precision == Precision::Fp8)
        .flag("IS_F16", precision == Precision::F16)
        .flag("IS_BF16", precision == Precision::Bf16)
        .flag("IS_F64", precision == Precision::F64)
        .define("ELEMENT_BYTES", types.input.width())
        .define("OUTPUT_BYTES", types.output.width())
}

/// `value` in the type of the sums, as C spells it.
pub fn literal(precision: Precision, value: f64) -> String {
    match precision {
        Precision::I8 => format!("{}u", (value as i32).cast_unsigned()),
        Precision::Fp8 | Precision::F16 | Precision::Bf16 | Precision::Tf32 | Precision::F32 => {
            format!("({:e}f)", value as f32)
        }
        Precision::F64 => format!("({value:e})"),
    }
}
