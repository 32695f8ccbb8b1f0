//! An instruction, as parsed.

use isobench_core::Dtype;

#[derive(Clone, Debug)]
pub enum Operand {
    /// Special registers and the addresses of variables are registers too.
    Register(usize),
    /// The bits of a literal, or the position of a label.
    Constant(u64),
    /// `{a, b}` or `a|b`.
    List(Vec<Operand>),
    /// `[base+offset]`, or `[map, {coordinates}]`.
    Address { base: Box<Operand>, offset: i64, coordinates: Vec<Operand> },
}

impl Operand {
    /// The members of a list, or else itself.
    pub fn members(&self) -> &[Self] {
        if let Self::List(members) = self { members } else { std::slice::from_ref(self) }
    }
}

/// The type that a suffix such as `.s32` names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Unsigned(u32),
    Signed(u32),
    Float(Dtype),
}

impl Type {
    pub fn named(suffix: &str) -> Option<Self> {
        let bits = || suffix[1..].parse().ok();
        match suffix {
            "pred" => Some(Self::Unsigned(1)),
            "f16" | "f16x2" => Some(Self::Float(Dtype::F16)),
            "bf16" | "bf16x2" => Some(Self::Float(Dtype::Bf16)),
            "e4m3" | "tf32" | "f32" | "f64" => suffix.parse().ok().map(Self::Float),
            _ if suffix.starts_with(['b', 'u']) => bits().map(Self::Unsigned),
            _ if suffix.starts_with('s') => bits().map(Self::Signed),
            _ => None,
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) => bits,
            Self::Float(dtype) => 8 * dtype.width() as u32,
        }
    }

    /// An integer of another width, signed if this is.
    pub fn with_bits(self, bits: u32) -> Self {
        if let Self::Signed(_) = self { Self::Signed(bits) } else { Self::Unsigned(bits) }
    }

    pub fn bytes(self) -> usize {
        self.bits() as usize / 8
    }

    /// The low bits of a register, as a whole number of this type.
    pub fn integer(self, register: u64) -> i128 {
        let unused = 64 - self.bits();
        match self {
            Self::Signed(_) => ((register << unused) as i64 >> unused).into(),
            _ => (register << unused >> unused).into(),
        }
    }

    pub fn number(self, register: u64) -> f64 {
        match self {
            Self::Float(dtype) => dtype.decode(register),
            _ => self.integer(register) as f64,
        }
    }
}

#[derive(Debug)]
pub struct Instruction {
    pub text: String,
    /// A predicate, and the value that it must have.
    pub guard: Option<(Operand, bool)>,
    pub name: String,
    pub suffixes: Vec<String>,
    pub types: Vec<Type>,
    pub operands: Vec<Operand>,
}

impl Instruction {
    pub fn has(&self, suffix: &str) -> bool {
        self.suffixes.iter().any(|own| own == suffix)
    }
}

/// An f32's bits with the mantissa rounded to tf32's, ties away from zero.
pub fn round_to_tf32(bits: u32) -> u32 {
    if f32::from_bits(bits).is_finite() { (bits + 0x1000) & !0x1fff } else { bits }
}
