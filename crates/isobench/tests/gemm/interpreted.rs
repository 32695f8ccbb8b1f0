//! The kernels for NVIDIA's matrix units, run from their PTX by an interpreter.

use std::sync::{Arc, OnceLock};

use isobench_core::{Code, DeviceInfo, HostCall, Implementation, MatrixUnits, Plan, Unit};
use isobench_cpu::Cpu;
use isobench_harness::Workload;

use crate::{support::nvrtc, *};

/// With few multiprocessors, a small product gets large tiles, and several of them for each group.
pub fn small_card(sm: u32) -> DeviceInfo {
    DeviceInfo { compute_units: 4, ..nvidia_card(sm) }
}

/// Runs a plan that was made for `card`, and returns its error against the reference.
pub fn interpret(workload: &dyn Workload, plan: &Plan, card: &DeviceInfo) -> Result<f64, String> {
    let Some(MatrixUnits::Nvidia { sm }) = card.matrix_units else { panic!("not NVIDIA's") };
    let ptx = nvrtc(13).compile(&plan.text(), sm, &["--ptxas-options=-O0"]).unwrap().ptx;
    let (plan, fault) = (plan.clone(), Arc::new(OnceLock::new()));
    let noted = fault.clone();
    let function = move |inputs: &[&[u8]], output: &mut [u8]| {
        if let Err(error) = isobench_ptx::run(&ptx, &plan, inputs, output) {
            noted.get_or_init(|| format!("{error:#}"));
        }
    };
    let code = Code::Host(HostCall::Function(Arc::new(function)));
    let session = open(&Cpu, &Cpu.devices().unwrap()[0]);
    match support::verify_as_planned(
        &session,
        workload,
        Implementation::arithmetic(code, Unit::F32),
    ) {
        _ if let Some(fault) = fault.get() => Err(fault.clone()),
        Ok(verified) => Ok(verified.error.unwrap_or_default()),
        Err(wrong) => Err(format!("{wrong:?}")),
    }
}

#[test]
fn the_chosen_plans_are_right() {
    for (case, sms) in [
        ("f16 129x130x200 trans=nt", &[86, 90][..]),
        ("bf16 200x264x136 trans=tn alpha=0.5", &[86, 90]),
        ("f16 65x191x127 batch=2 beta=1", &[86, 90]),
        ("f16 15x129x2049", &[86, 90]),
        ("f16 512x512x128 trans=tt", &[90]),
        ("tf32 130x70x100", &[86, 90]),
        ("tf32 130x70x100 trans=tn", &[90]),
        ("f32 130x70x333 data=special", &[86, 90]),
        ("f32 72x40x2000 trans=tn data=spread", &[90]),
        ("f64 70x65x50 trans=tt", &[80, 90]),
    ] {
        for card in sms.iter().copied().map(small_card) {
            let gemm = gemm(case);
            let plan = plan(&gemm, matrix_variant(&gemm), &card).unwrap();
            or_blame(interpret(&gemm, &plan, &card), &gemm, &plan);
        }
    }
}

#[test]
fn faults_planted_in_the_kernels_are_noticed() {
    for (sm, right, wrong, complaint) in [
        (86, "\"n\"(STAGES - 2)", "\"n\"(STAGES - 1)", "Wrong"),
        (86, "if (row >= M || column >= N) return;", "", "out of bounds"),
        (90, "wgmma_wait<WGMMA_IN_FLIGHT>", "wgmma_wait<9>", "overwritten"),
        (90, "* ROW_BYTES);\n            copy_tile", "* 256);\n copy_tile", "deadlock"),
    ] {
        let (gemm, card) = (gemm("f16 250x250x1200 trans=nt beta=1"), small_card(sm));
        let plan = plan(&gemm, Variant::Tuned, &card).unwrap();
        let faulty = Plan { source: plan.source.replace(right, wrong), ..plan };
        let error = interpret(&gemm, &faulty, &card).expect_err(right);
        assert!(error.contains(complaint), "{right}: {error}");
    }
}
