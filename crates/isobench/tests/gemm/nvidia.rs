//! The kernels for NVIDIA's matrix units, as far as they can be judged with no card.

use isobench_core::{Argument, Bytes, Plan, Unit, ops::Gemm};
use isobench_cuda::Nvrtc;
use isobench_kernels::gemm::peak;
use proptest::prelude::*;

use crate::{support::nvrtc, *};

/// What the driver would refuse, and what would make a kernel read outside its memory.
pub fn check_limits(gemm: &Gemm, plan: &Plan, device: &DeviceInfo) {
    let case = gemm.canonical();
    let operands = [gemm.m, gemm.n].map(|lines| gemm.dtype.size_of(gemm.batch * lines * gemm.k));
    let sizes = [&operands[..], &[Bytes(0)], &plan.scratch].concat();
    assert!(
        !plan.launches[0].programmatic_dependent,
        "{case} would overlap the execution before it"
    );
    for launch in &plan.launches {
        assert!(launch.dynamic_shared <= device.local_memory, "{case}: {launch:?}");
        for argument in &launch.arguments {
            let Argument::TensorMap(map) = argument else { continue };
            assert!(map.strides.iter().all(|stride| stride.0 % 16 == 0), "{case}: {map:?}");
            assert!(map.tile.iter().all(|side| (1..=256).contains(side)), "{case}: {map:?}");
            assert_eq!(map.strides[1] * map.extents[2], sizes[map.buffer], "{case}: {map:?}");
        }
    }
    if plan.strategy == "wgmma" {
        let of = |name| constant(plan, name);
        // The instruction reads whole boxes of an operand that is not K-major, copied or not.
        let box_lines = if of("B_K_MAJOR") == 1 { 1 } else { 128 / of("FACTOR_BYTES") };
        let b_rows =
            of("TILE_N").next_multiple_of(box_lines).max(of("B_BOXES") * of("B_BOX_LINES"));
        assert!(of("STAGE_BYTES") >= (of("TILE_M") + b_rows) * 128, "{case}");
        assert!(of("A_BOXES") * of("A_BOX_LINES") <= of("TILE_M"), "{case}");
        let cluster = of("CLUSTER_M") * of("CLUSTER_N") * of("CLUSTER_K");
        assert!(cluster <= 8 && of("CLUSTERS") * cluster <= device.compute_units.into(), "{case}");
        assert!(of("CLUSTER_K") == 1 || of("CLUSTERS") == of("PIECES"), "{case}");
        assert!(of("STAGES") >= 2 && of("STAGE_BYTES") % 1024 == 0, "{case}");
    }
}

fn extent() -> impl Strategy<Value = u64> {
    (0..17u32).prop_flat_map(|bits| 1..=1u64 << bits)
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]
    #[test]
    fn any_product_has_plans_of_distinct_names_within_the_limits(
        dtype in prop::sample::select(&["i8", "f16", "tf32", "f32"]),
        layout in "[nt][nt]",
        sm in prop::sample::select(&[80, 86, 90, 120]),
        (m, n, k, batch) in (extent(), extent(), extent(), 1..4u64),
    ) {
        let (gemm, card) = (gemm(&format!("{dtype} {m}x{n}x{k} trans={layout} batch={batch}")), nvidia_card(sm));
        match plan_of_each_kind(&gemm, &card) {
            Ok(plans) => {
                plans.iter().for_each(|(_, plan)| check_limits(&gemm, plan, &card));
                prop_assert!(candidates(&gemm, &card).unwrap().iter().map(ToString::to_string).all_unique());
                prop_assert_eq!(&plans[0].1, &plan(&gemm, matrix_variant(&gemm), &card).unwrap());
            }
            Err(error) => prop_assert!(error.is_skip() && m.min(n) * k < 512, "{error}"),
        }
    }
}

/// Compiles a plan, which must use `instruction` and give the assembler nothing to complain of.
fn compile(nvrtc: &Nvrtc, plan: &Plan, sm: u32, instruction: &str, name: &str) {
    let compiled = nvrtc.compile(&plan.text(), sm, &["--ptxas-options=-v"]);
    let compiled = compiled.unwrap_or_else(|error| panic!("{name} for sm_{sm}: {error}"));
    assert!(compiled.ptx.contains(instruction), "{name} for sm_{sm} has no {instruction}");
    let is_complaint = |line: &&str| {
        ["warning", "Performance Loss", "ignored"].iter().any(|words| line.contains(words))
            || line.contains("spill stores") && !line.contains(" 0 bytes spill stores")
    };
    assert_eq!(compiled.log.lines().find(is_complaint), None, "{name} for sm_{sm}");
}

#[test]
fn each_path_compiles_to_its_instruction_without_spills() {
    let paths = [
        (12, 90, "bf16 4096x4096x4096 trans=nt", "m64n256k16.f32.bf16"),
        (12, 90, "f32 384x384x65600 trans=tn", "wgmma.mma_async"),
        (12, 86, "f16 4097x4095x4099", "m16n8k16.row.col.f32.f16"),
        (13, 90, "f16 4097x4095x4099 trans=tt beta=1", "cp.async.bulk.tensor"),
        (13, 90, "f16 8x512x500000", "wgmma.mma_async"),
        (13, 90, "f16 46349x46351x1024", "wgmma.mma_async"),
        (13, 90, "tf32 4096x4096x4096", "m64n256k8.f32.tf32"),
        (13, 90, "tf32 2048x2048x2048 trans=tn", "k8.f32.tf32"),
        (13, 86, "tf32 1000x1000x1000 trans=tn", "m16n8k8"),
        (12, 86, "bf16 1x4096x4096 trans=nt", "L1::no_allocate"),
        (13, 90, "f64 4096x4096x4096", "m16n8k4"),
        (13, 80, "f64 1001x999x500 trans=tt batch=3", "m8n8k4"),
        (13, 89, "f32 4096x4096x4096 trans=nt", "m16n8k16.row.col.f32.f16"),
        (13, 90, "i8 8192x8192x8192 trans=nt", "k32.s32.s8.s8"),
        (12, 86, "i8 4097x4095x4099 trans=tn", "m16n8k32.row.col.s32.s8"),
        (12, 90, "fp8 8192x8192x8192 trans=nt", "k32.f32.e4m3.e4m3"),
        (13, 89, "fp8 4096x4096x4096", "m16n8k32.row.col.f32.e4m3"),
        (13, 120, "bf16 16x28672x8192 trans=nt", "m16n8k16.row.col.f32.bf16"),
    ];
    for (major, sm, case, instruction) in paths {
        let gemm = gemm(case);
        let plan = plan(&gemm, matrix_variant(&gemm), &nvidia_card(sm)).unwrap();
        compile(&nvrtc(major), &plan, sm, instruction, case);
    }
    for (major, sm) in [(13, 90), (12, 86)] {
        let plan = plan(&gemm("f64 8192x8192x8192"), Variant::Split, &nvidia_card(sm)).unwrap();
        compile(&nvrtc(major), &plan, sm, ".s8.s8", "split f64");
    }
}

#[test]
fn each_kind_of_candidate_compiles() {
    let gemm = gemm("f16 24x1000x1048 trans=nt");
    let plans = plan_of_each_kind(&gemm, &nvidia_card(90)).unwrap();
    for (kind, instruction) in [
        ("gemv", "mma.sync"),
        ("mma direct", "griddepcontrol"),
        ("wgmma shared unicast swapped", "stmatrix"),
        ("wgmma cluster unicast", "ld.shared::cluster"),
        ("wgmma cluster multicast-b swapped", "multicast::cluster"),
    ] {
        let (_, plan) = plans.iter().find(|(found, _)| found == kind).expect(kind);
        compile(&nvrtc(12), plan, 90, instruction, kind);
    }
}

#[test]
fn each_ceiling_uses_the_instruction_that_the_products_use() {
    use Unit::*;
    let ceilings = [
        (90, MatrixHalf, "wgmma"),
        (90, MatrixTf32, "wgmma"),
        (90, MatrixI8, "wgmma"),
        (89, MatrixFp8, "mma.sync"),
        (80, MatrixF64, "mma.sync"),
        (86, MatrixHalf, "mma.sync"),
    ];
    for (sm, unit, instruction) in ceilings {
        compile(
            &nvrtc(13),
            &peak(unit, &nvidia_card(sm)).unwrap().plan,
            sm,
            instruction,
            &unit.to_string(),
        );
    }
}

#[test]
fn what_a_card_cannot_do_is_skipped_with_the_reason() {
    let refusals = [
        ("f16 64x64x64", nvidia_card(75), "sm_80 or later"),
        ("fp8 64x64x64", nvidia_card(86), "sm_89 or later"),
        ("f64 64x64x64", nvidia_card(86), "no fast matrix units for f64"),
        ("tf32 64x64x64", card(MatrixUnits::Intel { sub_group: 16 }), "only i8, f16 and bf16"),
        ("f16 64x64x64", cpu_runtime(), "no matrix units"),
        ("f16 8388353x2x1", nvidia_card(90), "cannot help where a factor is only 2 by 1"),
        ("f32 2097153x2x2", nvidia_card(86), "cannot help"),
        ("f64 3x4194304x61", nvidia_card(90), "cannot help"),
        ("bf16 1000000x24x2", card(MatrixUnits::Intel { sub_group: 8 }), "cannot help"),
    ];
    for (case, device, reason) in refusals {
        let gemm = gemm(case);
        let error = plan(&gemm, matrix_variant(&gemm), &device).unwrap_err();
        assert!(error.is_skip() && error.to_string().contains(reason), "{case}: {error}");
    }
}

#[test]
fn skinny_products_of_real_models_keep_their_matrix_units() {
    let weights = ["4096x4096", "50257x768", "4096x64"];
    let skinny = [1, 2, 8, 9, 1024].map(|rows| weights.map(|weights| format!("{rows}x{weights}")));
    let cases = skinny
        .concat()
        .into_iter()
        .flat_map(|shape| ["bf16", "f32"].map(|dtype| format!("{dtype} {shape} trans=nt")));
    // tf32 has no other kernel.
    for case in cases.chain(["f16 4096x4096x8".into(), "tf32 2097153x2x2".into()]) {
        let gemm = gemm(&case);
        let strategy = plan(&gemm, matrix_variant(&gemm), &nvidia_card(90)).unwrap().strategy;
        assert!(["gemv", "mma", "wgmma"].contains(&strategy), "{case}: {strategy}");
    }
}

#[test]
fn fp8_is_skipped_by_a_compiler_that_lacks_its_instruction() {
    let plan = peak(Unit::MatrixFp8, &nvidia_card(89)).unwrap().plan;
    let error = nvrtc(11).compile(&plan.text(), 89, &[]).err().unwrap();
    assert!(
        error.is_skip() && error.to_string().contains("12.4 or later, and this is NVRTC 11.8"),
        "{error}"
    );
}
