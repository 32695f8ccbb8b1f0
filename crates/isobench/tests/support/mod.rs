//! What the tests of kernels share: running code that was planned for another device, and NVRTC.

pub mod interpreter;

use std::{env, fs, path::Path};

use isobench::{
    Workload,
    core::{Backend, DeviceInfo, Implementation, Variant},
    harness::{Fault, Options, Planned, Purpose, Session, Verified},
};
use isobench_cuda::{Cuda, Nvrtc};

pub fn nvrtc(major: u32) -> Nvrtc {
    let folder = env::var_os(format!("ISOBENCH_TEST_NVRTC{major}"));
    let folder = folder.expect("run the tests with `cargo xtask test`");
    let files = Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    let named = |stem| {
        let start = format!("/{stem}.so.{major}");
        files.iter().find(|file| file.to_string_lossy().contains(&start)).expect(stem).clone()
    };
    Nvrtc::open(["libnvrtc", "libnvrtc-builtins"].map(named).into()).expect("NVRTC loads")
}

/// A GPU is the one runtime that cannot be installed, so a machine may have none. One that has
/// NVIDIA's driver is meant to have a card, and fails here without.
pub fn cuda_devices() -> Vec<DeviceInfo> {
    let signs = ["/dev/nvidiactl", "/proc/driver/nvidia", "/usr/lib/wsl/lib/libcuda.so.1"];
    if Cuda.load().is_err() && !signs.iter().any(|sign| Path::new(sign).exists()) {
        return vec![];
    }
    let devices = Cuda.devices().expect("CUDA works where NVIDIA's driver is installed");
    assert!(!devices.is_empty(), "NVIDIA's driver is installed, and lists no card");
    devices
}

/// Verifies `implementation` on the session's device, whichever device it was planned for.
pub fn verify_as_planned<'s>(
    session: &'s Session,
    workload: &dyn Workload,
    implementation: Implementation,
) -> Result<Verified<'s>, Fault> {
    let options = Options { purpose: Purpose::Verify, ..Options::default() };
    session.verify(&Planned(workload, implementation), Variant::Portable, &options)
}
