//! `alpha * op(a) @ op(b) + beta * c`.

use strum::{Display, EnumIter, EnumString, IntoEnumIterator};

use crate::{Args, Case, CaseError, Dtype, Order, element_count, spelling::real_number};

/// The numbers in the operands. Kernels are never told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Data {
    /// Between -1 and 1; of i8, any.
    #[default]
    Uniform,
    /// The upper half of those, so that rounding errors which lean one way add up.
    Positive,
    /// Magnitudes over twelve decades.
    Spread,
    /// `a` up to the type's largest value, `b` small enough to keep the sums finite.
    Huge,
    /// `a` around the type's smallest normal value, subnormals included, `b` large.
    Tiny,
    /// Uniform, with a few infinities and NaNs.
    Special,
}

/// The kinds of product, each named for the type of its inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter)]
pub enum Precision {
    I8,
    Fp8,
    F16,
    Bf16,
    Tf32,
    F32,
    F64,
}

/// The types in a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProductTypes {
    /// Of `a` and `b`.
    pub input: Dtype,
    /// Of the sums, and of `alpha` and `beta`.
    pub sum: Dtype,
    /// Of `c`.
    pub output: Dtype,
}

impl Precision {
    pub const fn types(self) -> ProductTypes {
        let (input, sum, output) = match self {
            Self::I8 => (Dtype::I8, Dtype::I32, Dtype::I32),
            Self::Fp8 => (Dtype::Fp8, Dtype::F32, Dtype::Bf16),
            Self::F16 => (Dtype::F16, Dtype::F32, Dtype::F16),
            Self::Bf16 => (Dtype::Bf16, Dtype::F32, Dtype::Bf16),
            Self::Tf32 => (Dtype::Tf32, Dtype::F32, Dtype::Tf32),
            Self::F32 => (Dtype::F32, Dtype::F32, Dtype::F32),
            Self::F64 => (Dtype::F64, Dtype::F64, Dtype::F64),
        };
        ProductTypes { input, sum, output }
    }
}

/// Row-major and dense: `a` is stored `m` by `k` (`k` by `m` if transposed), `b` is `k` by `n`
/// (`n` by `k` if transposed), and `c` is `m` by `n`. The matrices of a batch follow each other.
/// `c` is updated in place, and is not read when `beta` is 0. As in BLAS, `a` and `b` are not
/// read when `alpha` is 0. Integer sums wrap round.
#[derive(Clone, Debug, PartialEq)]
pub struct Gemm {
    /// The input type of one of the [`Precision`]s.
    pub dtype: Dtype,
    pub m: u64,
    pub n: u64,
    pub k: u64,
    pub batch: u64,
    pub transpose_a: bool,
    pub transpose_b: bool,
    pub alpha: f64,
    pub beta: f64,
    pub data: Data,
}

impl Gemm {
    pub fn from_case(case: &Case) -> Result<Self, CaseError> {
        let inputs: Vec<Dtype> = Precision::iter().map(|kind| kind.types().input).collect();
        let dtype = case.dtype_among(&inputs)?;
        let [m, n, k] = case.shape[..] else {
            return Err(CaseError::new("shape", "a GEMM's shape is MxNxK"));
        };
        let mut args = case.args();
        let order = args.order()?;
        let (transpose_a, transpose_b) = transpositions(&mut args)?;
        let batch = args.optional("batch", "a whole number")?.unwrap_or(1);
        let alpha = factor(&mut args, "alpha", dtype)?.unwrap_or(1.0);
        let beta = factor(&mut args, "beta", dtype)?.unwrap_or(0.0);
        let data = args
            .optional("data", "uniform, positive, spread, huge, tiny or special")?
            .unwrap_or_default();
        args.finish()?;
        let needs_range = matches!(data, Data::Spread | Data::Huge | Data::Tiny);
        if needs_range && !matches!(dtype, Dtype::F32 | Dtype::F64) {
            return Err(CaseError::new("data", format!("`{data}` is for f32 and f64 only")));
        }
        if data == Data::Special && dtype == Dtype::I8 {
            return Err(CaseError::new("data", "i8 has no infinities or NaNs"));
        }
        for matrix in [[batch, m, k], [batch, k, n], [batch, m, n]] {
            element_count(&matrix)?;
        }
        let gemm = Self { dtype, m, n, k, batch, transpose_a, transpose_b, alpha, beta, data };
        // A column-major product is the row-major product of the same memory, operands swapped.
        Ok(match order {
            Order::Numpy => gemm,
            Order::Matlab => {
                Self { m: n, n: m, transpose_a: transpose_b, transpose_b: transpose_a, ..gemm }
            }
        })
    }

    pub fn canonical(&self) -> Case {
        let letter = |transposed| if transposed { 't' } else { 'n' };
        let trans = format!("{}{}", letter(self.transpose_a), letter(self.transpose_b));
        [
            ("trans", trans, "nn"),
            ("batch", self.batch.to_string(), "1"),
            ("alpha", self.alpha.to_string(), "1"),
            ("beta", self.beta.to_string(), "0"),
            ("data", self.data.to_string(), "uniform"),
        ]
        .into_iter()
        .filter(|(_, value, default)| value != default)
        .fold(Case::new("gemm", self.dtype, &[self.m, self.n, self.k]), |case, (name, value, _)| {
            case.with(name, value)
        })
    }

    /// What to match on, so that a new kind of product is met wherever it matters.
    pub fn precision(&self) -> Precision {
        Precision::iter()
            .find(|kind| kind.types().input == self.dtype)
            .expect("a product has the input type of a precision")
    }

    pub fn types(&self) -> ProductTypes {
        self.precision().types()
    }

    /// The product that is left to compute: with `alpha` 0, one of no terms.
    pub fn without_unread_terms(&self) -> Self {
        Self { k: if self.alpha == 0.0 { 0 } else { self.k }, ..*self }
    }

    /// Multiplications and additions.
    pub fn operations(&self) -> f64 {
        2.0 * (self.batch * self.m * self.n) as f64 * self.k as f64
    }

    /// The steps in `a`, in elements, from one row of the product to the next and along `k`.
    pub fn a_strides(&self) -> (u64, u64) {
        if self.transpose_a { (1, self.m) } else { (self.k, 1) }
    }

    /// The steps in `b`, in elements, from one column of the product to the next and along `k`.
    pub fn b_strides(&self) -> (u64, u64) {
        if self.transpose_b { (self.k, 1) } else { (1, self.n) }
    }
}

fn transpositions(args: &mut Args) -> Result<(bool, bool), CaseError> {
    let expected = "nn, nt, tn or tt";
    match args.optional::<String>("trans", expected)?.as_deref().unwrap_or("nn") {
        text @ ("nn" | "nt" | "tn" | "tt") => Ok((text.starts_with('t'), text.ends_with('t'))),
        text => Err(CaseError::new("trans", format!("`{text}` is not {expected}"))),
    }
}

fn factor(args: &mut Args, name: &'static str, dtype: Dtype) -> Result<Option<f64>, CaseError> {
    let expected = "a number such as 0.5";
    let number = |text: String| match real_number(&text) {
        Some(value) if dtype == Dtype::I8 && f64::from(value as i32) != value => {
            Err(CaseError::new(name, "for i8 it must be a whole number that fits an i32"))
        }
        Some(value) if (value as f32).is_finite() => Ok(value),
        Some(_) => Err(CaseError::new(name, "it must be finite as an f32")),
        None => Err(CaseError::new(name, format!("`{text}` is not {expected}"))),
    };
    args.optional(name, expected)?.map(number).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_of_integers_takes_only_what_integers_can_be() {
        let parse = |args| Gemm::from_case(&format!("gemm i8 2x2x2 {args}").parse().unwrap());
        assert_eq!(parse("alpha=-3 beta=2").unwrap().types().output, Dtype::I32);
        for args in ["alpha=0.5", "beta=3e9", "data=special", "data=spread"] {
            assert!(parse(args).is_err(), "{args}");
        }
    }

    #[test]
    fn a_column_major_product_swaps_its_operands() {
        let gemm = Gemm::from_case(
            &"gemm f64 3x24576x61 order=matlab trans=tn alpha=1.0".parse().unwrap(),
        )
        .unwrap();
        assert_eq!(gemm.canonical().to_string(), "gemm f64 24576x3x61 trans=nt");
    }
}
