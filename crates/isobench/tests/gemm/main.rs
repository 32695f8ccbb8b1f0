//! The GEMM kernels. What a CPU can execute is executed; the rest goes through the vendor's compiler,
//! and is executed too where the machine has an NVIDIA card.

mod blas;
mod edges;
mod interpreted;
mod nvidia;
mod residues;
mod split;
#[path = "../support/mod.rs"]
mod support;
mod xmx;

use std::fmt::Debug;

use isobench_core::{
    Backend, Bytes, Class, Code, DeviceInfo, Implementation, MatrixUnits, Plan, Result, Unit,
    Variant, Vendor, ops::Gemm,
};
use isobench_harness::{Fault, Host, Session, Workload};
use isobench_kernels::gemm::{Candidate, Model, candidates};
use isobench_opencl::OpenCl;
use itertools::Itertools;

fn gemm(case: &str) -> Gemm {
    Gemm::from_case(&format!("gemm {case}").parse().unwrap()).unwrap()
}

fn cpu_runtime() -> DeviceInfo {
    let found = OpenCl.devices().unwrap().into_iter().find(|device| !device.is_gpu());
    found.expect("an OpenCL runtime for CPUs: run the tests with `cargo xtask test`")
}

fn open(backend: &dyn Backend, device: &DeviceInfo) -> Session {
    Session::open(backend, device.id.index, Host::new(|| None)).unwrap()
}

/// The description of a large card, for planning.
fn card(units: MatrixUnits) -> DeviceInfo {
    let vendor =
        if matches!(units, MatrixUnits::Nvidia { .. }) { Vendor::Nvidia } else { Vendor::Intel };
    DeviceInfo {
        vendor,
        class: Class::Discrete,
        matrix_units: Some(units),
        compute_units: 132,
        local_memory: Bytes::kib(227),
        ..cpu_runtime()
    }
}

fn nvidia_card(sm: u32) -> DeviceInfo {
    card(MatrixUnits::Nvidia { sm: sm + 1 }).limited_to(sm)
}

/// The variant that multiplies this type on matrix units.
fn matrix_variant(gemm: &Gemm) -> Variant {
    gemm.variants()[1]
}

fn plan(gemm: &Gemm, variant: Variant, device: &DeviceInfo) -> Result<Plan> {
    Ok(isobench_kernels::gemm::plan(gemm, variant, device)?.code.plan().unwrap().clone())
}

/// Of each kind of candidate on NVIDIA's matrix units, the plan that the model favours.
fn plan_of_each_kind(gemm: &Gemm, device: &DeviceInfo) -> Result<Vec<(String, Plan)>> {
    let mut all = candidates(gemm, device)?;
    all.sort_by(|a, b| a.time(Model::fitted()).total_cmp(&b.time(Model::fitted())));
    let planned = |candidate: &Candidate| {
        Ok((candidate.kind(), candidate.implementation()?.code.plan().unwrap().clone()))
    };
    all.iter().unique_by(|candidate| candidate.kind()).map(planned).collect()
}

/// One of the whole numbers that a planner defined.
fn constant(plan: &Plan, name: &str) -> u64 {
    let value = plan.source.lines().find_map(|line| line.strip_prefix(&format!("#define {name} ")));
    value.expect(name).parse().expect(name)
}

fn or_blame<T, E: Debug>(outcome: Result<T, E>, gemm: &Gemm, plan: &Plan) -> T {
    outcome.unwrap_or_else(|error| panic!("{}, by {}: {error:?}", gemm.canonical(), plan.strategy))
}

/// Runs a plan that may have been made for another device, and returns its error against wider arithmetic.
fn verify(session: &Session, workload: &dyn Workload, plan: &Plan) -> Result<f64, Fault> {
    let planned = Implementation::arithmetic(Code::Plan(plan.clone()), Unit::F32);
    Ok(support::verify_as_planned(session, workload, planned)?.error.unwrap())
}
