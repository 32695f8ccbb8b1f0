//! NVIDIA's compiler takes the portable plans, from Pascal to Blackwell, and its code is right.

use isobench::{
    Suite,
    core::{Api, Class, DeviceId, DeviceInfo, MatrixUnits, Plan, Unit, Variant, Vendor},
    harness::{Catalog, implementation, workloads::ceiling},
    kernels::probe,
    results::CeilingKind,
};

use crate::{
    open, shapes,
    support::{interpreter::interpret, nvrtc},
    wide_elements,
};

fn ampere_card() -> DeviceInfo {
    DeviceInfo {
        id: DeviceId { api: Api::Cuda, index: 0 },
        vendor: Vendor::Nvidia,
        class: Class::Discrete,
        matrix_units: Some(MatrixUnits::Nvidia { sm: 86 }),
        ..open(Api::Cpu).info().clone()
    }
}

fn plans() -> Vec<(String, Plan)> {
    let gpu = ampere_card();
    let catalog = Catalog::default();
    let suites = [Suite::Default, Suite::Edges].map(|suite| suite.cases(&catalog)).concat();
    let cases = suites.into_iter().map(|named| named.case).chain(shapes::draw(6, 1));
    let kinds = [CeilingKind::RandomFill, CeilingKind::Read, CeilingKind::Peak(Unit::F64)];
    let workloads = (cases.map(|case| catalog.workload(&case).unwrap()))
        .chain(kinds.map(|kind| ceiling(kind, &gpu).unwrap()));
    let planned = workloads.filter_map(|workload| {
        let plan = implementation(&*workload, Variant::Portable, &gpu).ok()?.code.plan()?.clone();
        Some((workload.canonical().to_string(), plan))
    });
    let probes = [probe::delay(), probe::spin(20), probe::store(1)];
    planned.chain(probes.map(|plan| (plan.strategy.into(), plan))).collect()
}

fn compiles_for(sm: u32, major: u32) {
    let (nvrtc, plans) = (nvrtc(major), plans());
    assert!(plans.len() > 50);
    for (name, plan) in plans {
        let compiled = nvrtc.compile(&plan.text(), sm, &[]);
        assert!(!compiled.unwrap_or_else(|error| panic!("{name}: {error}")).cubin.is_empty());
    }
}

/// Through CUDA the kernels use instructions that no OpenCL runtime for CPUs has.
#[test]
fn its_code_is_right_in_the_interpreter() {
    let wide = wide_elements::CASES.map(|(case, _)| case.parse().unwrap());
    let (card, catalog) = (ampere_card(), Catalog::default());
    for case in shapes::draw(6, 2).into_iter().chain(wide) {
        let workload = catalog.workload(&case).unwrap();
        let code = implementation(&*workload, Variant::Portable, &card).unwrap().code;
        interpret(&*workload, code.plan().unwrap(), &card)
            .unwrap_or_else(|error| panic!("{case}: {error}"));
    }
}

#[test]
fn pascal() {
    compiles_for(61, 12);
}

#[test]
fn turing() {
    compiles_for(75, 13);
}

#[test]
fn ampere() {
    compiles_for(86, 13);
}

#[test]
fn ada_under_a_driver_of_cuda_11() {
    compiles_for(89, 11);
}

#[test]
fn hopper() {
    compiles_for(90, 13);
}

#[test]
fn blackwell() {
    compiles_for(120, 13);
}

#[test]
fn blackwell_with_a_bundle_s_compiler() {
    compiles_for(120, 12);
}
