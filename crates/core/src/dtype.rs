//! Element types, and how their bits map to numbers.

use float8::F8E4M3;
use half::{bf16, f16};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoEnumIterator};

use crate::Bytes;

/// The type of an array's elements. The number in a name counts bits.
/// `Fp8` is e4m3, which has no infinity. `Tf32` is stored as `f32` and multiplied with 10-bit mantissas.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumIter,
    EnumString,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
pub enum Dtype {
    #[strum(to_string = "bool", serialize = "bool_", serialize = "logical")]
    Bool,
    #[strum(to_string = "u8", serialize = "uint8", serialize = "ubyte")]
    U8,
    #[strum(to_string = "i8", serialize = "int8")]
    I8,
    #[strum(to_string = "u16", serialize = "uint16", serialize = "ushort")]
    U16,
    #[strum(to_string = "i16", serialize = "int16", serialize = "short")]
    I16,
    #[strum(to_string = "u32", serialize = "uint32", serialize = "uintc")]
    U32,
    #[strum(to_string = "i32", serialize = "int32", serialize = "intc")]
    I32,
    #[strum(to_string = "u64", serialize = "uint64", serialize = "ulonglong")]
    U64,
    #[strum(to_string = "i64", serialize = "int64", serialize = "longlong")]
    I64,
    #[strum(to_string = "fp8", serialize = "e4m3", serialize = "float8_e4m3fn")]
    Fp8,
    #[strum(to_string = "f16", serialize = "float16", serialize = "fp16", serialize = "half")]
    F16,
    #[strum(to_string = "bf16", serialize = "bfloat16")]
    Bf16,
    #[strum(to_string = "tf32", serialize = "tfloat32")]
    Tf32,
    #[strum(to_string = "f32", serialize = "float32", serialize = "fp32", serialize = "single")]
    F32,
    #[strum(to_string = "f64", serialize = "float64", serialize = "fp64", serialize = "double")]
    F64,
    #[strum(to_string = "complex64", serialize = "c64", serialize = "csingle")]
    Complex64,
    #[strum(to_string = "complex128", serialize = "c128", serialize = "cdouble")]
    Complex128,
}

/// Names that mean different types in different languages, and the types to choose from.
const AMBIGUOUS: [(&str, &str); 8] = [
    ("float", "f32, as in C and PyTorch, or f64, as in NumPy"),
    ("int", "i32, as in C and PyTorch, or i64, as in NumPy"),
    ("uint", "u32 or u64"),
    ("long", "i32, as on Windows, or i64"),
    ("byte", "i8, as in NumPy, or u8"),
    ("char", "i8, as in C, or u16, as in MATLAB"),
    ("complex", "complex64, which is two f32, or complex128, which is two f64"),
    ("cfloat", "complex64, as in PyTorch, or complex128, as in NumPy 1"),
];

/// What an element's bits stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DtypeKind {
    Bool,
    Unsigned,
    Signed,
    Float(FloatFormat),
    /// A real part, then an imaginary one.
    Complex(FloatFormat),
}

impl Dtype {
    /// The types that the data-movement workloads take: all that are stored in a way of their own.
    pub const MOVABLE: [Self; 16] = {
        use Dtype::*;
        [
            Bool, U8, I8, U16, I16, U32, I32, U64, I64, Fp8, F16, Bf16, F32, F64, Complex64,
            Complex128,
        ]
    };

    /// The width, the kind and NumPy's code.
    #[inline(always)]
    const fn layout(self) -> (u64, DtypeKind, &'static str) {
        use DtypeKind::*;
        match self {
            Self::Bool => (1, Bool, "|b1"),
            Self::U8 => (1, Unsigned, "|u1"),
            Self::I8 => (1, Signed, "|i1"),
            Self::U16 => (2, Unsigned, "<u2"),
            Self::I16 => (2, Signed, "<i2"),
            Self::U32 => (4, Unsigned, "<u4"),
            Self::I32 => (4, Signed, "<i4"),
            Self::U64 => (8, Unsigned, "<u8"),
            Self::I64 => (8, Signed, "<i8"),
            Self::Fp8 => (1, Float(FloatFormat::E4m3), "|u1"),
            Self::F16 => (2, Float(FloatFormat::F16), "<f2"),
            Self::Bf16 => (2, Float(FloatFormat::Bf16), "<u2"),
            Self::Tf32 | Self::F32 => (4, Float(FloatFormat::F32), "<f4"),
            Self::F64 => (8, Float(FloatFormat::F64), "<f8"),
            Self::Complex64 => (8, Complex(FloatFormat::F32), "<c8"),
            Self::Complex128 => (16, Complex(FloatFormat::F64), "<c16"),
        }
    }

    /// The type that people mean by `text`, or what is wrong with it.
    pub fn from_name(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let lowercase = text.to_lowercase();
        let name = match lowercase.split_once('.') {
            Some(("np" | "numpy" | "cp" | "cupy" | "jnp" | "torch", name)) => name,
            _ => &lowercase,
        };
        if let Some((_, choice)) = AMBIGUOUS.iter().find(|(ambiguous, _)| *ambiguous == name) {
            return Err(format!("`{text}` is ambiguous; write {choice}"));
        }
        name.parse().map_err(|_| {
            let names = crate::join(Self::iter(), ", ");
            format!("`{text}` is none of {names}; the number counts bits")
        })
    }

    /// Bytes in one element.
    #[inline(always)]
    pub const fn width(self) -> u64 {
        self.layout().0
    }

    #[inline(always)]
    pub const fn kind(self) -> DtypeKind {
        self.layout().1
    }

    /// The type in an `.npy` file's header. NumPy has no fp8 or bf16, whose bits are saved as integers.
    pub const fn numpy_code(self) -> &'static str {
        self.layout().2
    }

    /// The format of a float, or of each part of a complex number.
    #[inline(always)]
    pub const fn float_format(self) -> Option<FloatFormat> {
        match self.kind() {
            DtypeKind::Float(format) | DtypeKind::Complex(format) => Some(format),
            DtypeKind::Bool | DtypeKind::Unsigned | DtypeKind::Signed => None,
        }
    }

    /// Bytes in an element, or in each part of a complex one.
    pub const fn part_width(self) -> u64 {
        if matches!(self.kind(), DtypeKind::Complex(_)) { self.width() / 2 } else { self.width() }
    }

    /// The size of `elements` elements.
    pub const fn size_of(self, elements: u64) -> Bytes {
        Bytes(elements * self.width())
    }

    /// The bits of the nearest value of this type. An imaginary part is zero, as are its bits.
    #[inline(always)]
    pub fn encode(self, value: f64) -> u64 {
        let all_bits = || u64::MAX >> (64 - 8 * self.width());
        match self.kind() {
            DtypeKind::Bool => (value != 0.0).into(),
            DtypeKind::Unsigned => (value as u64).min(all_bits()),
            DtypeKind::Signed => {
                let largest = (all_bits() >> 1) as i64;
                (value as i64).max(!largest).min(largest) as u64 & all_bits()
            }
            DtypeKind::Float(format) | DtypeKind::Complex(format) => format.encode(value),
        }
    }

    /// The value that `bits` stand for: of a complex number, its real part.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        let unused = || 64 - 8 * self.width();
        match self.kind() {
            DtypeKind::Bool | DtypeKind::Unsigned => (bits << unused() >> unused()) as f64,
            DtypeKind::Signed => ((bits << unused()) as i64 >> unused()) as f64,
            DtypeKind::Float(format) | DtypeKind::Complex(format) => format.decode(bits),
        }
    }
}

/// How a floating-point number is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatFormat {
    E4m3,
    F16,
    Bf16,
    F32,
    F64,
}

impl FloatFormat {
    #[inline(always)]
    fn encode(self, value: f64) -> u64 {
        match self {
            Self::E4m3 if value.is_finite() => F8E4M3::from_f64(value).to_bits().into(),
            Self::E4m3 => F8E4M3::NAN.to_bits().into(),
            Self::F16 => f16::from_f64_const(value).to_bits().into(),
            Self::Bf16 => bf16::from_f64(value).to_bits().into(),
            Self::F32 => (value as f32).to_bits().into(),
            Self::F64 => value.to_bits(),
        }
    }

    #[inline(always)]
    fn decode(self, bits: u64) -> f64 {
        match self {
            Self::E4m3 => F8E4M3::from_bits(bits as u8).to_f64(),
            Self::F16 => f16::from_bits(bits as u16).to_f32_const().into(),
            Self::Bf16 => f32::from_bits((bits as u32) << 16).into(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            Self::F64 => f64::from_bits(bits),
        }
    }

    /// The bits that are all set in an infinity or a NaN.
    #[inline(always)]
    pub fn exponent_bits(self) -> u64 {
        self.encode(f64::INFINITY)
    }

    /// The bits of the NaN that NumPy writes: positive, with only the mantissa's first bit set.
    pub fn quiet_nan(self) -> u64 {
        self.exponent_bits() | self.exponent_bits() >> 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_go_by_their_numpy_and_matlab_names() {
        for (name, code) in [
            ("logical", "|b1"),
            ("int8", "|i1"),
            ("i8", "|i1"),
            ("UINT16", "<u2"),
            ("np.uint32", "<u4"),
            ("int64", "<i8"),
            ("uint64", "<u8"),
            ("torch.complex64", "<c8"),
            ("complex128", "<c16"),
        ] {
            assert_eq!(Dtype::from_name(name).unwrap().numpy_code(), code, "{name}");
        }
        for name in ["float", "Int", "complex", "np.float"] {
            assert!(Dtype::from_name(name).unwrap_err().contains("is ambiguous"), "{name}");
        }
        assert!(Dtype::from_name("f4").unwrap_err().contains("counts bits"));
    }

    #[test]
    fn every_type_is_described_consistently() {
        for dtype in Dtype::iter() {
            assert_eq!(Dtype::from_name(&dtype.to_string()), Ok(dtype));
            assert_eq!(dtype.numpy_code()[2..].parse(), Ok(dtype.width()));
            assert_eq!(dtype.decode(dtype.encode(1.0)), 1.0);
            assert_eq!(Dtype::MOVABLE.contains(&dtype), dtype != Dtype::Tf32);
        }
    }

    #[test]
    fn fp8_is_e4m3() {
        let values = [0x01, 0x38, 0x7e, 0xfe].map(|bits| Dtype::Fp8.decode(bits));
        assert_eq!(values, [1.0 / 512.0, 1.0, 448.0, -448.0]);
        assert!([0x7f, 0xff].iter().all(|&bits| Dtype::Fp8.decode(bits).is_nan()));
        assert!((0..0x7f).all(|bits| Dtype::Fp8.encode(Dtype::Fp8.decode(bits)) == bits));
        assert_eq!(FloatFormat::E4m3.quiet_nan(), 0x7f);
    }

    #[test]
    fn integers_keep_their_sign_and_stop_at_their_limits() {
        assert_eq!([-1.0, -1e9, 1e9].map(|value| Dtype::I8.encode(value)), [0xff, 0x80, 0x7f]);
        assert_eq!([-1.0, 1e9].map(|value| Dtype::U16.encode(value)), [0, 0xffff]);
        assert_eq!(Dtype::I64.encode(-2.0), u64::MAX - 1);
        assert_eq!([Dtype::I16, Dtype::U16].map(|dtype| dtype.decode(0xfffe)), [-2.0, 65534.0]);
    }
}
