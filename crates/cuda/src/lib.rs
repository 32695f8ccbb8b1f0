//! The CUDA backend: source goes through NVRTC to a cubin, which the driver API runs.
//! The driver, NVRTC and cuBLAS are all opened at run time.
#![allow(unsafe_code)]

mod buffer;
mod clock;
mod compiler;
mod copy_queue;
mod cubins;
mod cublas;
mod cublas_lt;
mod cublas_version;
mod device;
mod driver;
mod features;
mod graph;
mod info;
mod kernel;
mod library;
mod queue;
mod toolkit;
mod vendor;
mod wheels;

use isobench_core::{Api, Backend, Device, DeviceInfo, Error, Result};

pub use compiler::{Compiled, Nvrtc};
pub use toolkit::{Compilers, NvrtcState, Package};

use crate::{driver::driver, info::Adapter};

/// NVIDIA's GPUs, in the driver's order.
pub struct Cuda;

impl Cuda {
    pub fn nvrtc_states(&self) -> Result<Compilers> {
        let cards = Vec::from_iter(info::adapters()?.iter().map(|adapter| adapter.generation));
        Ok(Compilers {
            each_card: cards.iter().filter_map(|&card| Nvrtc::state(&[card])).collect(),
            portable: Nvrtc::state(&Vec::from_iter(cards.iter().map(|card| card.portable()))),
        })
    }
}

impl Backend for Cuda {
    fn api(&self) -> Api {
        Api::Cuda
    }

    fn load(&self) -> Result<()> {
        driver().map(drop)
    }

    fn initialise(&self) -> Result<()> {
        driver::started().map(drop)
    }

    fn devices(&self) -> Result<Vec<DeviceInfo>> {
        // Opening a device does without the compiler's name, so that start-up does not load NVRTC.
        let describe = |Adapter { generation, mut info, .. }| {
            let nvrtc = Nvrtc::find(generation);
            let missing = [nvrtc.as_ref().err().cloned(), cublas_version::absence(generation)];
            info.details.extend(
                missing.iter().flatten().map(|error| ("missing".into(), error.to_string())),
            );
            DeviceInfo { compiler: nvrtc.ok().map(|nvrtc| nvrtc.to_string()), ..info }
        };
        Ok(info::adapters()?.into_iter().map(describe).collect())
    }

    fn open(&self, index: usize) -> Result<Box<dyn Device>> {
        let adapter = info::adapters()?.into_iter().nth(index);
        let adapter = adapter.ok_or_else(|| Error::Other(format!("there is no cuda:{index}")))?;
        Ok(Box::new(device::CuDevice::open(adapter)?))
    }
}
