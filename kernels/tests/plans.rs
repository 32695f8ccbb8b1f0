//! A plan of each strategy, so that a change in a planner shows in review.
//! `cargo insta review` accepts a change.

use std::fmt::Write;

use isobench_core::{
    Api, Argument, Bytes, CardId, Case, Class, DeviceId, DeviceInfo, MatrixUnits, Plan, Target,
    Variant, Vendor, join,
    ops::{Gather, Gemm, Indices, NanFill, Permute},
};
use isobench_kernels::{gather, gemm, nanfill, permute};

fn card(units: MatrixUnits, compute_units: u32, shared_kib: u64) -> DeviceInfo {
    let (api, vendor) = match units {
        MatrixUnits::Nvidia { .. } => (Api::Cuda, Vendor::Nvidia),
        MatrixUnits::Intel { .. } => (Api::LevelZero, Vendor::Intel),
    };
    DeviceInfo {
        id: DeviceId { api, index: 0 },
        card: CardId::from_identity(b"test"),
        name: String::new(),
        vendor,
        class: Class::Discrete,
        model: None,
        platform: String::new(),
        driver: String::new(),
        compiler: None,
        memory: Bytes::mib(8192),
        max_allocation: Bytes::mib(8192),
        cache: Bytes::mib(4),
        compute_units,
        max_group_size: 1024,
        local_memory: Bytes::kib(shared_kib),
        f64: true,
        matrix_units: Some(units),
        watchdog: false,
        details: vec![],
    }
}

fn h100() -> DeviceInfo {
    card(MatrixUnits::Nvidia { sm: 90 }, 132, 227)
}

fn rtx_3060() -> DeviceInfo {
    card(MatrixUnits::Nvidia { sm: 86 }, 28, 99)
}

fn arc_a770() -> DeviceInfo {
    card(MatrixUnits::Intel { sub_group: 8 }, 512, 64)
}

fn movement(case: &str) -> Plan {
    let (case, target): (Case, _) = (case.parse().unwrap(), Target::NvidiaGpu);
    match &*case.op {
        "nanfill" => nanfill::plan(&NanFill::from_case(&case).unwrap()),
        "permute" => permute::plan(&Permute::from_case(&case).unwrap(), target),
        _ => gather::plan(&Gather::from_case(&case, Indices::Random).unwrap(), target),
    }
}

fn product(case: &str, variant: Variant, device: &DeviceInfo) -> Plan {
    let product = Gemm::from_case(&case.parse().unwrap()).unwrap();
    gemm::plan(&product, variant, device).unwrap().code.plan().unwrap().clone()
}

/// All that the planner decided: the plan without its source files.
fn decisions(plan: &Plan) -> String {
    let mut text = format!("strategy {}\nscratch [{}]\n", plan.strategy, join(&plan.scratch, ", "));
    for launch in &plan.launches {
        let arguments = launch.arguments.iter().map(|argument| match argument {
            Argument::Buffer(position) => position.to_string(),
            Argument::TensorMap(map) => format!("{} in boxes of {:?}", map.buffer, map.tile),
        });
        writeln!(
            text,
            "launch {}<<<{}, {}, {}>>>({}){}",
            launch.entry,
            launch.groups,
            launch.group_size,
            launch.dynamic_shared.0,
            join(arguments, ", "),
            if launch.programmatic_dependent { ", dependent" } else { "" }
        )
        .unwrap();
    }
    let constants = plan.source.lines().map_while(|line| line.strip_prefix("#define "));
    // The lists of `wgmma`'s operands follow from WARP_N.
    text + &join(constants.filter(|constant| !constant.starts_with("SUM")), "\n")
}

fn check(name: &str, case: &str, plan: &Plan) {
    assert!(name.starts_with(plan.strategy), "{case} is planned as `{}`", plan.strategy);
    insta::assert_snapshot!(name, decisions(plan), case);
}

#[test]
fn data_movement() {
    for (name, case) in [
        ("fill", "nanfill complex128 1000x1000"),
        ("copy", "permute f32 4096x4096 perm=0:1"),
        ("rows", "permute f16 300x200x1001 perm=1:0:2"),
        ("tiles", "permute complex128 4096x4096 perm=1:0"),
        ("overlapping-tiles", "permute u8 10001x9999 perm=1:0"),
        ("strips", "gather f32 1000x8192 axis=0 count=8000"),
        ("passes", "gather f32 50000x256 axis=0 count=400000"),
        ("staged-columns", "gather f32 65600x384 axis=1 count=384"),
        ("columns", "gather f32 64x1000000 axis=1 count=500000"),
    ] {
        check(name, case, &movement(case));
    }
}

#[test]
fn products() {
    use Variant as V;
    for (name, case, variant, device) in [
        ("direct", "gemm f32 4x4x4 batch=100000", V::Portable, h100()),
        ("thin", "gemm f32 4194304x3x61", V::Portable, h100()),
        ("tiled", "gemm f32 384x384x65600 trans=tn", V::Portable, h100()),
        ("mma", "gemm f16 4097x4095x4099", V::Tuned, rtx_3060()),
        ("wgmma-residues", "gemm f64 8192x8192x8192", V::Split, h100()),
        ("gemv", "gemm bf16 1x4096x4096 trans=nt", V::Tuned, h100()),
        ("wgmma-transposed", "gemm tf32 2048x2048x2048 trans=tn", V::Tuned, h100()),
        ("wgmma", "gemm bf16 8192x8192x8192 trans=nt", V::Tuned, h100()),
        ("wgmma-split", "gemm f32 384x384x65600 trans=tn", V::Split, h100()),
        ("xmx", "gemm f16 4096x4096x4096", V::Tuned, arc_a770()),
    ] {
        check(name, case, &product(case, variant, &device));
    }
}

#[test]
fn only_plans_for_matrix_units_depend_on_the_size_of_the_card() {
    let (case, large) = ("gemm f32 384x384x65600", h100());
    let small = DeviceInfo { compute_units: 16, ..h100() };
    assert_eq!(
        product(case, Variant::Portable, &large),
        product(case, Variant::Portable, &rtx_3060())
    );
    assert_ne!(product(case, Variant::Split, &large), product(case, Variant::Split, &small));
}
