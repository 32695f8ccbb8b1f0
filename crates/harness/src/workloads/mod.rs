//! The built-in workloads: for each, its arrays, where its code comes from, and its reference.

mod ceiling;
mod gather;
pub(crate) mod gemm;
mod indices;
mod nanfill;
mod permute;
mod spin;
mod taken_rows;

pub use ceiling::{ceiling, ceiling_variants};
pub use spin::Spin;

use isobench_core::{Api, Code, DeviceInfo, HostCall, Plan, Target};

/// The `portable` variant: a plan for the GPU APIs, or its counterpart for `cpu`.
pub fn portable(device: &DeviceInfo, host: HostCall, plan: impl FnOnce(Target) -> Plan) -> Code {
    if device.id.api == Api::Cpu { Code::Host(host) } else { Code::Plan(plan(device.target())) }
}
