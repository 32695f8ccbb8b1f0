//! The kernels for NVIDIA's matrix units, run from their PTX by an interpreter.

use isobench_core::{DeviceInfo, Plan, Unit};
use isobench_kernels::gemm::peak;

use crate::{
    support::interpreter::{interpret, ptx},
    *,
};

/// With few multiprocessors, a small product gets large tiles, and several of them for each group.
pub fn small_card(sm: u32) -> DeviceInfo {
    DeviceInfo { compute_units: 4, ..nvidia_card(sm) }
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
        ("i8 256x256x384 trans=nt", &[86, 90]),
        ("i8 131x70x201 trans=tn batch=2 alpha=100000 beta=-3", &[86, 90]),
        ("fp8 256x256x384 trans=nt", &[89, 90]),
        ("fp8 70x133x150 data=special beta=1", &[120, 90]),
        // Summed in the matrix units alone, this would be off by more than is allowed.
        ("fp8 64x24x30000 trans=nt data=positive batch=8", &[89, 90]),
    ] {
        for card in sms.iter().copied().map(small_card) {
            let gemm = gemm(case);
            let plan = plan(&gemm, matrix_variant(&gemm), &card).unwrap();
            or_blame(interpret(&gemm, &plan, &card), &gemm, &plan);
        }
    }
}

/// The model leaves some kinds to other shapes and cards than those above.
#[test]
fn each_kind_of_candidate_is_right() {
    let card = DeviceInfo { compute_units: 16, ..nvidia_card(90) };
    for gemm in ["f16 24x200x520 trans=nt", "i8 136x20x1100 trans=tt beta=2"].map(gemm) {
        for (kind, plan) in plan_of_each_kind(&gemm, &card).unwrap() {
            or_blame(interpret(&gemm, &plan, &card).map_err(|error| (kind, error)), &gemm, &plan);
        }
    }
}

#[test]
fn each_ceiling_does_the_operations_that_it_counts() {
    for (sm, unit) in [(90, Unit::MatrixFp8), (86, Unit::MatrixI8)] {
        let card = small_card(sm);
        let mut peak = peak(unit, &card).unwrap();
        let launch = &mut peak.plan.launches[0];
        launch.groups = 1;
        let mut output = vec![0; 4 * launch.group_size as usize];
        isobench_ptx::run(&ptx(&peak.plan, &card), &peak.plan, &[], &mut output).unwrap();
        assert!(
            output.as_chunks().0.iter().all(|&total| f32::from_le_bytes(total) == peak.expected),
            "{unit}"
        );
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
