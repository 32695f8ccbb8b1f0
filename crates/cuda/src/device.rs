//! An open device.

use std::{cell::OnceCell, rc::Rc};

use isobench_core::{
    Buffer, Bytes, Code, CopyQueue, Device, DeviceInfo, Error, Feature, Invocation, Kernel, Pinned,
    Plan, Recording, Result, Span, VendorCall,
};

use crate::{
    buffer::{CuBuffer, CuPinned},
    clock::Clock,
    copy_queue::CuCopyQueue,
    cubins::Cubins,
    cublas::Cublas,
    features,
    graph::Graph,
    info::Adapter,
    kernel::CuKernel,
    queue::Queue,
    vendor,
};

pub struct CuDevice {
    clock: Clock,
    cubins: Cubins,
    cublas: OnceCell<Result<Rc<Cublas>>>,
    queue: Rc<Queue>,
}

impl CuDevice {
    pub fn open(adapter: Adapter) -> Result<Self> {
        let queue = Rc::new(Queue::open(adapter)?);
        Ok(Self {
            clock: Clock::new(&queue)?,
            cubins: Cubins::new(queue.adapter.generation),
            cublas: OnceCell::new(),
            queue,
        })
    }
}

impl Device for CuDevice {
    fn info(&self) -> &DeviceInfo {
        &self.queue.adapter.info
    }

    fn free_memory(&self) -> Result<Option<Bytes>> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: the pointers are to live values.
        unsafe { self.queue.enter()?.cuMemGetInfo_v2(&mut free, &mut total) }?;
        Ok(Some(Bytes(free as u64)))
    }

    fn allocate(&self, size: Bytes) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(CuBuffer::allocate(&self.queue, size)?))
    }

    fn pin(&self, size: Bytes) -> Result<Box<dyn Pinned>> {
        Ok(Box::new(CuPinned::allocate(&self.queue, size)?))
    }

    fn prepare(&self, code: &Code, _: Bytes) -> Result<Box<dyn Kernel>> {
        let queue = &self.queue;
        match code {
            Code::Plan(plan) if plan.launches.is_empty() => Ok(vendor::call(queue, |_, _| Ok(()))),
            Code::Plan(plan) => Ok(Box::new(CuKernel::load(queue, plan, self.cubins.get(plan)?)?)),
            Code::Vendor(VendorCall::Fill(pattern)) => vendor::fill(queue, pattern),
            Code::Vendor(VendorCall::Copy) => Ok(vendor::copy(queue)),
            Code::Vendor(VendorCall::Gemm(gemm)) => {
                let cublas = self.cublas.get_or_init(|| Cublas::open(queue).map(Rc::new));
                vendor::product(cublas.clone()?, gemm)
            }
            Code::Host(_) | Code::Framework(_) => {
                Err(Error::unsupported("that code is for another backend"))
            }
        }
    }

    fn compile_ahead(&self, plans: &mut dyn Iterator<Item = Plan>) {
        self.cubins.compile_all(plans);
    }

    fn record(&self, invocations: Vec<Invocation>) -> Result<Box<dyn Recording>> {
        Graph::capture(&self.queue, invocations)
    }

    fn copy_queue(&self) -> Result<Box<dyn CopyQueue>> {
        Ok(Box::new(CuCopyQueue::new(&self.queue)?))
    }

    fn allocate_managed(&self, contents: &[u8]) -> Result<Box<dyn Buffer>> {
        Ok(Box::new(CuBuffer::managed(&self.queue, contents)?))
    }

    fn try_feature(&self, feature: Feature) -> Result<()> {
        features::attempt(&self.queue, feature)
    }

    fn flush(&self) -> Result<()> {
        self.queue.flush(self.queue.stream)
    }

    fn wait(&self) -> Result<()> {
        self.queue.finish()
    }

    fn time(&self, submit: &mut dyn FnMut() -> Result<()>) -> Result<Span> {
        self.clock.time(submit)
    }
}
