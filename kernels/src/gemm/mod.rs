//! Planners for `alpha * op(a) @ op(b) + beta * c`.
//!
//! A plan's buffers are `a`, `b` and `c`, then its scratch.

mod element;
mod intel;
mod nvidia;
mod portable;
mod product;
mod tiled;

use isobench_core::{
    Code, DeviceInfo, Error, Implementation, MatrixUnits, Plan, Result, Unit, Variant,
    ops::{Gemm, Precision},
};

pub use self::nvidia::{Candidate, Coefficient, Model, has_f64_matrix_units};
use self::product::Product;

/// Fits `variant` to a product whose output is not empty.
///
/// # Errors
/// [`Error::Unsupported`], with the reason, where the variant does not apply.
pub fn plan(gemm: &Gemm, variant: Variant, device: &DeviceInfo) -> Result<Implementation> {
    let gemm = gemm.without_unread_terms();
    let product = Product::new(&gemm);
    if variant == Variant::Portable {
        let unit = match product.precision {
            // No device multiplies i32 faster than f32.
            Precision::I8 | Precision::Fp8 | Precision::F16 | Precision::Bf16 | Precision::F32 => {
                Unit::F32
            }
            Precision::F64 => Unit::F64,
            Precision::Tf32 => return Err(Error::unsupported("tf32 needs matrix units")),
        };
        let plan = portable::plan(&product, device.target())?;
        return Ok(Implementation::arithmetic(Code::Plan(plan), unit));
    }
    match matrix_units(device)? {
        MatrixUnits::Nvidia { sm }
            if variant == Variant::Split && product.precision == Precision::F64 =>
        {
            let card = nvidia::Hardware::new(device, sm, Precision::I8)?;
            check_matrix_units_help(&product)?;
            nvidia::plan_by_residues(&product, card)
        }
        MatrixUnits::Nvidia { sm } => {
            let card = nvidia::Hardware::new(device, sm, product.precision)?;
            check_matrix_units_help(&product)?;
            nvidia::plan(&product, card)
        }
        MatrixUnits::Intel { sub_group } => {
            let card = intel::Hardware::new(device, sub_group, product.precision)?;
            check_matrix_units_help(&product)?;
            intel::plan(&product, card)
        }
    }
}

/// All that [`plan`] chooses among on NVIDIA's matrix units, for a tool that times them.
///
/// # Errors
/// [`Error::Unsupported`] where there is no such choice.
pub fn candidates<'a>(gemm: &'a Gemm, device: &DeviceInfo) -> Result<Vec<Candidate<'a>>> {
    let MatrixUnits::Nvidia { sm } = matrix_units(device)? else {
        return Err(Error::unsupported("only plans for NVIDIA's matrix units have candidates"));
    };
    if gemm.without_unread_terms().operations() == 0.0 {
        return Err(Error::unsupported("there is nothing to multiply"));
    }
    let product = Product::new(gemm);
    let card = nvidia::Hardware::new(device, sm, product.precision)?;
    check_matrix_units_help(&product)?;
    Ok(nvidia::candidates(&product, card))
}

/// Refuses a product whose smaller factor would leave a matrix unit's tiles nearly all padding.
/// It is bound by memory, and the portable kernels move less.
fn check_matrix_units_help(product: &Product) -> Result<()> {
    /// The shortest side of a matrix instruction, and the depth of a step of 16-bit factors.
    const INSTRUCTION_SIDE: u64 = 8;
    const STEP_DEPTH: u64 = 64;
    let Gemm { m, n, k, .. } = *product.gemm;
    let lines = m.min(n);
    let is_tiny = (1..=INSTRUCTION_SIDE).contains(&lines.min(k)) && lines.max(k) < STEP_DEPTH;
    // tf32 has no portable kernel to turn to.
    if is_tiny && product.precision != Precision::Tf32 {
        return Err(Error::unsupported(format!(
            "matrix units cannot help where a factor is only {lines} by {k}: use `portable`"
        )));
    }
    Ok(())
}

fn matrix_units(device: &DeviceInfo) -> Result<MatrixUnits> {
    let api = device.id.api.title();
    device
        .matrix_units
        .ok_or_else(|| Error::unsupported(format!("{api} offers no matrix units on this device")))
}

/// A kernel that keeps a matrix unit as busy as it can be.
pub struct Peak {
    /// Its only buffer is the output.
    pub plan: Plan,
    /// The f32 elements of the output.
    pub elements: u64,
    /// What each of them must equal.
    pub expected: f32,
    pub operations: f64,
}

/// The kernel that measures the ceiling of a matrix unit.
///
/// # Errors
/// [`Error::Unsupported`] where the device has no such unit.
pub fn peak(unit: Unit, device: &DeviceInfo) -> Result<Peak> {
    let precision = match unit {
        Unit::MatrixI8 => Precision::I8,
        Unit::MatrixFp8 => Precision::Fp8,
        Unit::MatrixHalf => Precision::F16,
        Unit::MatrixTf32 => Precision::Tf32,
        Unit::MatrixF64 => Precision::F64,
        Unit::F32 | Unit::F64 => {
            return Err(Error::unsupported(format!("{unit} is not a matrix unit")));
        }
    };
    Ok(match matrix_units(device)? {
        MatrixUnits::Nvidia { sm } => {
            nvidia::peak(precision, nvidia::Hardware::new(device, sm, precision)?)
        }
        MatrixUnits::Intel { sub_group } => {
            intel::peak(precision, intel::Hardware::new(device, sub_group, precision)?)
        }
    })
}
