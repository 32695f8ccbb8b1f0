//! The kernels for Intel's matrix units: their logic on a CPU, and their machine code from Intel's compiler.

use std::fs;

use assert_cmd::Command;
use isobench_core::{DeviceInfo, MatrixUnits, Plan, Unit, Variant};
use isobench_harness::workloads::ceiling;
use isobench_opencl::OpenCl;
use isobench_results::CeilingKind;

use crate::*;

/// Small, so that its ceiling is quick to emulate.
fn intel_card(sub_group: u32) -> DeviceInfo {
    DeviceInfo { compute_units: 8, ..card(MatrixUnits::Intel { sub_group }) }
}

fn emulated(plan: Plan) -> Plan {
    Plan { source: format!("{}\n{}", include_str!("dpas_model.cl"), plan.source), ..plan }
}

#[test]
fn products_are_right_with_the_instruction_emulated() {
    let session = open(&OpenCl, &cpu_runtime());
    let cases = [
        "f16 129x127x33 trans=nn batch=2",
        "bf16 120x136x40 trans=tt alpha=0.5 beta=-2",
        "f16 15x129x1025 trans=tn",
        "bf16 132x17x100 trans=nt beta=1",
        "i8 129x68x76 trans=tn alpha=3 beta=-2",
        "i8 17x130x201 trans=nt",
    ];
    for sub_group in [8, 16] {
        for gemm in cases.map(gemm) {
            let plan = emulated(plan(&gemm, Variant::Tuned, &intel_card(sub_group)).unwrap());
            or_blame(verify(&session, &gemm, &plan), &gemm, &plan);
        }
    }
}

#[test]
fn the_ceiling_does_the_operations_that_it_counts() {
    let session = open(&OpenCl, &cpu_runtime());
    for (sub_group, unit) in [(8, Unit::MatrixHalf), (16, Unit::MatrixHalf), (16, Unit::MatrixI8)] {
        let card = DeviceInfo { compute_units: 1, ..intel_card(sub_group) };
        let workload = ceiling(CeilingKind::Peak(unit), &card).unwrap();
        let code = workload.implement(Variant::Portable, &card).unwrap().code;
        verify(&session, &*workload, &emulated(code.plan().unwrap().clone())).unwrap();
    }
}

/// The compiler's messages, and the assembly of each kernel, from every attempt that it made.
fn assemble(plan: &Plan, part: &str) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("plan.cl"), plan.text()).unwrap();
    let options = "-cl-std=CL1.2 -Dcl_intel_subgroup_matrix_multiply_accumulate";
    let compiled = Command::new("ocloc")
        .current_dir(&folder)
        .args(["compile", "-file", "plan.cl", "-device", part, "-options", options])
        .env("IGC_ShaderDumpEnable", "1")
        .env("IGC_DumpToCustomDir", folder.path().join("dump"))
        .assert()
        .success();
    let output = compiled.get_output();
    let messages =
        String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    let files =
        fs::read_dir(folder.path().join("dump")).unwrap().map(|entry| entry.unwrap().path());
    let listings =
        files.filter(|path| path.extension().is_some_and(|extension| extension == "asm"));
    (messages, listings.map(|path| fs::read_to_string(path).unwrap()).collect())
}

#[test]
fn intel_s_compiler_emits_the_instruction_and_does_not_spill() {
    for (part, sub_group) in [("dg2", 8), ("pvc", 16)] {
        for case in [
            "bf16 4096x4096x4096 trans=nt",
            "f16 4097x4095x4099 trans=tn beta=1",
            "f16 16x28672x8192",
            "f16 46349x46351x16",
            "i8 4096x4096x4096",
            "i8 4097x4095x4099 trans=tt beta=1",
        ] {
            let (messages, assembly) =
                assemble(&plan(&gemm(case), Variant::Tuned, &intel_card(sub_group)).unwrap(), part);
            assert!(assembly.contains("dpas.8x8"), "{case} for {part}: {messages}");
            for sign in [".spill size", ".private memory size"] {
                assert!(!assembly.contains(sign), "{case} for {part} has a {sign}: {messages}");
            }
        }
    }
}
