//! Turns each kind of code into a function on slices.

use std::cell::RefCell;

use isobench_core::{Buffer, Bytes, Code, Error, HostCall, Kernel, Result, VendorCall, downcast};

use crate::{buffer::CpuBuffer, fill, gemm, permute};

/// From the inputs to the output, by way of the work space.
type Function = dyn Fn(&[&[u8]], &mut [u8], &mut [u8]);

pub struct CpuKernel {
    function: Box<Function>,
    work_space: Bytes,
    /// Allocated by the first launch, which comes after admission and is never timed.
    widened: RefCell<Vec<f64>>,
}

impl CpuKernel {
    pub fn new(code: &Code) -> Result<Self> {
        let mut work_space = Bytes(0);
        let function: Box<Function> = match code.clone() {
            Code::Plan(plan) if plan.launches.is_empty() => Box::new(|_, _, _| {}),
            Code::Plan(_) | Code::Framework(_) => {
                return Err(Error::unsupported("the cpu backend compiles no device code"));
            }
            Code::Vendor(VendorCall::Fill(pattern)) => {
                Box::new(move |_, output, _| fill::run(&pattern, output))
            }
            Code::Vendor(VendorCall::Copy) => Box::new(|inputs, output, _| {
                permute::copy(inputs[0], &mut output[..inputs[0].len()])
            }),
            Code::Vendor(VendorCall::Gemm(op)) => {
                let op = op.without_unread_terms();
                work_space = gemm::work_space(&op);
                Box::new(move |inputs, c, widened| gemm::run(&op, inputs[0], inputs[1], c, widened))
            }
            Code::Host(HostCall::Function(function)) => {
                Box::new(move |inputs, output, _| function(inputs, output))
            }
        };
        Ok(Self { function, work_space, widened: RefCell::default() })
    }
}

impl Kernel for CpuKernel {
    fn launch(&self, buffers: &[&dyn Buffer]) -> Result<()> {
        let (output, inputs) = buffers.split_last().expect("every kernel has an output");
        let inputs: Vec<_> =
            inputs.iter().map(|input| downcast::<CpuBuffer>(*input).read()).collect();
        let inputs: Vec<&[u8]> = inputs.iter().map(|input| &**input).collect();
        let mut widened = self.widened.borrow_mut();
        widened.resize(self.work_space.as_usize().div_ceil(size_of::<f64>()), 0.0);
        let work_space = &mut bytemuck::cast_slice_mut(&mut widened)[..self.work_space.as_usize()];
        (self.function)(&inputs, &mut downcast::<CpuBuffer>(*output).write(), work_space);
        Ok(())
    }

    fn work_space(&self) -> Bytes {
        self.work_space
    }
}

#[cfg(test)]
mod tests {
    use isobench_core::ops::Gemm;

    use super::*;

    #[test]
    fn a_widened_product_declares_its_work_space_and_keeps_it_between_launches() {
        let kernel = |line: &str| {
            let gemm = Gemm::from_case(&line.parse().unwrap()).unwrap();
            CpuKernel::new(&Code::Vendor(VendorCall::Gemm(gemm))).unwrap()
        };
        assert_eq!(kernel("gemm f32 8x8x8").work_space(), Bytes(0));
        let huge = kernel("gemm f16 1x1x2000000000");
        assert_eq!(huge.work_space(), Bytes(4 * 4_000_000_001));
        assert_eq!(huge.widened.borrow().capacity(), 0);

        let small = kernel("gemm bf16 8x8x8");
        let [a, b, c] = [(); 3].map(|()| CpuBuffer::allocate(Bytes(128)).unwrap());
        let launch = || small.launch(&[&a, &b, &c]).map(|()| small.widened.borrow().as_ptr());
        assert_eq!(launch(), launch());
        assert_eq!(size_of_val(&small.widened.borrow()[..]), 3 * 64 * 4);
    }
}
