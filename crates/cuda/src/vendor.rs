//! The `vendor` variant: the driver's own fill and copy, and cuBLAS.

use std::rc::Rc;

use isobench_core::{
    Buffer, Error, Kernel, Result,
    ops::{Gemm, Precision},
};

use crate::{buffer::address, cublas::Cublas, cublas_lt::Matmul, queue::Queue};

pub fn fill(queue: &Rc<Queue>, pattern: &[u8]) -> Result<Box<dyn Kernel>> {
    if pattern.len() > 4 {
        return Err(Error::unsupported("CUDA's driver fills with at most 32 bits"));
    }
    let pattern = pattern.to_vec();
    Ok(call(queue, move |queue, buffers| {
        let (driver, to, count) =
            (queue.enter()?, address(buffers[0]), buffers[0].size().as_usize() / pattern.len());
        // SAFETY: the buffer holds that many elements, and is aligned for any.
        unsafe {
            match pattern[..] {
                [a, b, c, d] => driver.cuMemsetD32Async(
                    to,
                    u32::from_le_bytes([a, b, c, d]),
                    count,
                    queue.stream,
                ),
                [a, b] => {
                    driver.cuMemsetD16Async(to, u16::from_le_bytes([a, b]), count, queue.stream)
                }
                _ => driver.cuMemsetD8Async(to, pattern[0], count, queue.stream),
            }
        }
    }))
}

pub fn copy(queue: &Rc<Queue>) -> Box<dyn Kernel> {
    call(queue, |queue, buffers| {
        let (from, to, size) =
            (address(buffers[0]), address(buffers[1]), buffers[0].size().min(buffers[1].size()));
        // SAFETY: both buffers have at least that size.
        unsafe { queue.enter()?.cuMemcpyDtoDAsync_v2(to, from, size.as_usize(), queue.stream) }
    })
}

pub fn product(cublas: Rc<Cublas>, gemm: &Gemm) -> Result<Box<dyn Kernel>> {
    use Precision::*;
    Ok(match gemm.precision() {
        I8 | Fp8 => Box::new(Matmul::new(cublas, gemm)?),
        F16 | Bf16 | Tf32 | F32 | F64 => Box::new(Product { cublas, gemm: gemm.clone() }),
    })
}

struct Product {
    cublas: Rc<Cublas>,
    gemm: Gemm,
}

impl Kernel for Product {
    fn launch(&self, buffers: &[&dyn Buffer]) -> Result<()> {
        self.cublas.multiply(&self.gemm, buffers)
    }

    fn library(&self) -> Option<String> {
        Some(self.cublas.version().into())
    }
}

/// A kernel that is no more than calls into the driver.
pub fn call(
    queue: &Rc<Queue>,
    launch: impl Fn(&Queue, &[&dyn Buffer]) -> Result<()> + 'static,
) -> Box<dyn Kernel> {
    Box::new(Call { launch, queue: queue.clone() })
}

struct Call<F> {
    launch: F,
    queue: Rc<Queue>,
}

impl<F: Fn(&Queue, &[&dyn Buffer]) -> Result<()> + 'static> Kernel for Call<F> {
    fn launch(&self, buffers: &[&dyn Buffer]) -> Result<()> {
        (self.launch)(&self.queue, buffers)
    }
}
