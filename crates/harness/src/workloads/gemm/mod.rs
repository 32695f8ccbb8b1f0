pub(crate) mod reference;
mod sums;
mod tolerance;

use std::sync::Arc;

use isobench_core::{
    Api, Bytes, Case, Code, DeviceInfo, Dtype, Error, Implementation, MatrixUnits, Result, Unit,
    Variant, VendorCall,
    ops::{Data, Gemm, Precision},
};

use crate::{Array, Demand, Input, Reference, Values, Workload, input::fraction};

fn matrices(gemm: &Gemm, dtype: Dtype, rows: u64, columns: u64, transposed: bool) -> Array {
    let shape = if transposed { [gemm.batch, columns, rows] } else { [gemm.batch, rows, columns] };
    Array::new(dtype, &shape[usize::from(gemm.batch == 1)..])
}

fn uniform(gemm: &Gemm) -> Values {
    // Fractions are cut off, so this reaches from -128 to 127.
    if gemm.dtype == Dtype::I8 {
        Values::Between(-129.0, 128.0)
    } else {
        Values::Between(-1.0, 1.0)
    }
}

/// The numbers in `a` and in `b`.
fn values(gemm: &Gemm) -> [Values; 2] {
    let within = |magnitude: f64| Values::Between(-magnitude, magnitude);
    let custom = |function: fn(f64, u64) -> f64, parameter| {
        Values::Custom(Arc::new(move |_, noise| function(parameter, noise)))
    };
    let spread = |decades, noise| {
        10f64.powf(decades * (fraction(noise) - 0.5)) * if noise & 1 == 0 { 1.0 } else { -1.0 }
    };
    let special = |rarity: f64, noise: u64| match noise.rotate_left(32) % (3 * rarity as u64) {
        0 => f64::INFINITY,
        1 => f64::NEG_INFINITY,
        2 => f64::NAN,
        _ => 2.0 * fraction(noise) - 1.0,
    };
    let scaled = |largest, noise| largest * (2.0 * fraction(noise) - 1.0);
    let (largest, smallest_normal) = match gemm.dtype {
        Dtype::F64 => (f64::MAX, f64::MIN_POSITIVE),
        _ => (f32::MAX.into(), f32::MIN_POSITIVE.into()),
    };
    match gemm.data {
        Data::Uniform => [(); 2].map(|()| uniform(gemm)),
        Data::Positive if gemm.dtype == Dtype::I8 => [(); 2].map(|()| Values::Below(128)),
        Data::Positive => [(); 2].map(|()| Values::Between(0.0, 1.0)),
        Data::Spread => [(); 2].map(|()| custom(spread, 12.0)),
        Data::Huge => [custom(scaled, largest), within(1e-12)],
        Data::Tiny => [within(8.0 * smallest_normal), within(1e20)],
        // About one row in sixteen, and one column, has such a value.
        Data::Special => [(); 2].map(|()| custom(special, 16.0 * gemm.k.max(1) as f64)),
    }
}

fn operands(gemm: &Gemm) -> [Input; 2] {
    let [a, b] = values(gemm);
    [
        Input::new("a", matrices(gemm, gemm.types().input, gemm.m, gemm.k, gemm.transpose_a), a),
        Input::new("b", matrices(gemm, gemm.types().input, gemm.k, gemm.n, gemm.transpose_b), b),
    ]
}

/// The unit on which a library multiplies this type.
fn library_unit(precision: Precision, device: &DeviceInfo) -> Result<Unit> {
    let sm = match device.matrix_units {
        Some(MatrixUnits::Nvidia { sm }) => sm,
        _ => 0,
    };
    match (precision, sm) {
        (Precision::F16, 70..) | (Precision::Bf16, 80..) => Ok(Unit::MatrixHalf),
        (Precision::I8, 75..) => Ok(Unit::MatrixI8),
        (Precision::Fp8, 89..) => Ok(Unit::MatrixFp8),
        (Precision::Tf32, 80..) => Ok(Unit::MatrixTf32),
        (Precision::Tf32, _) => Err(Error::unsupported(
            "tf32 needs NVIDIA's matrix units, sm_80 or later, through CUDA",
        )),
        (Precision::F64, sm) if isobench_kernels::gemm::has_f64_matrix_units(sm) => {
            Ok(Unit::MatrixF64)
        }
        (Precision::F64, _) => Ok(Unit::F64),
        // The processor's library is exact only in f64.
        (Precision::I8, _) if device.id.api == Api::Cpu => Ok(Unit::F64),
        (Precision::I8, _) => Err(Error::unsupported(
            "the baseline for i8 needs NVIDIA's matrix units, sm_75 or later, through CUDA",
        )),
        (Precision::Fp8 | Precision::F16 | Precision::Bf16 | Precision::F32, _) => Ok(Unit::F32),
    }
}

impl Workload for Gemm {
    fn canonical(&self) -> Case {
        self.canonical()
    }

    fn inputs(&self) -> Vec<Input> {
        operands(self).into()
    }

    /// A column-major product runs with its operands swapped.
    fn column_major_inputs(&self) -> Vec<Input> {
        let [mut first, mut second] = operands(self);
        (first.name, second.name) = (second.name, first.name);
        vec![first, second]
    }

    fn output(&self) -> Array {
        matrices(self, self.types().output, self.m, self.n, false)
    }

    fn initial_output(&self) -> Option<Input> {
        (self.beta != 0.0).then(|| Input::new("c", self.output(), uniform(self)))
    }

    fn demand(&self) -> Demand {
        let c = self.initial_output().map_or(Bytes(0), |c| c.array.size());
        if self.alpha == 0.0 {
            return Demand { read: c, operations: 0.0, compressible: self.beta == 0.0 };
        }
        let read = self.dtype.size_of(self.batch * self.k * (self.m + self.n)) + c;
        Demand { read, operations: self.operations(), compressible: false }
    }

    fn variants(&self) -> Vec<Variant> {
        let on_matrix_units: &[Variant] = match self.dtype {
            Dtype::F32 => &[Variant::Split],
            Dtype::F64 => &[Variant::Tuned, Variant::Split],
            _ => &[Variant::Tuned],
        };
        [&[Variant::Portable], on_matrix_units, &[Variant::Vendor]].concat()
    }

    fn implement(&self, variant: Variant, device: &DeviceInfo) -> Result<Implementation> {
        if self.dtype == Dtype::F64 && !device.f64 {
            return Err(Error::unsupported("the device has no f64 arithmetic"));
        }
        let code = match (variant, device.id.api) {
            (Variant::Portable, Api::Cpu) => Code::Vendor(VendorCall::Gemm(self.clone())),
            (Variant::Vendor, Api::Cpu) => {
                return Err(Error::unsupported("on cpu, `portable` is already a library"));
            }
            (_, Api::Cpu) => {
                return Err(Error::unsupported("the cpu backend uses no matrix units"));
            }
            (Variant::Vendor, _) => Code::Vendor(VendorCall::Gemm(self.clone())),
            _ => return isobench_kernels::gemm::plan(self, variant, device),
        };
        Ok(Implementation::arithmetic(code, library_unit(self.precision(), device)?))
    }

    fn reference(&self) -> Box<dyn Reference> {
        let [a, b] = operands(self);
        reference::new(self, a, b, self.initial_output())
    }

    fn reference_memory(&self) -> Bytes {
        reference::memory(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_major_product_s_operands_keep_the_case_s_names() {
        let gemm = Gemm::from_case(&"gemm f32 2x3x5 order=matlab".parse().unwrap()).unwrap();
        let inputs = gemm.column_major_inputs().into_iter();
        let named: Vec<_> = inputs.map(|input| (input.name, input.array.shape)).collect();
        assert_eq!(named, [("b", vec![3, 5]), ("a", vec![5, 2])]);
    }
}
