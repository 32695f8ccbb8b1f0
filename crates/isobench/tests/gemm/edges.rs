//! Sizes on both sides of the tiles' edges, in every layout.

use std::collections::BTreeSet;

use isobench_core::{DeviceInfo, Dtype, MatrixUnits, Plan, Variant, ops::Gemm};
use isobench_cuda::Cuda;
use isobench_opencl::OpenCl;

use crate::*;

/// Each is one over a tile in one direction and one under in another, or lets rows start on a vector
/// and ends within a tile. A large batch makes a planner take large tiles.
const SHAPES: [&str; 9] = [
    "897x1023x65 batch=4",
    "248x264x72 batch=32 alpha=2",
    "129x63x31 batch=192 beta=-2",
    "65x191x127 batch=3 alpha=-3 beta=1",
    "31x257x33 batch=128",
    "120x16x2056 beta=2",
    "15x129x4097",
    "7x255x1023 batch=2 alpha=3",
    "17x33x0 beta=2",
];
/// For the portable kernels alone: matrix units cannot help with these.
const TINY_FACTORS: [&str; 4] =
    ["257x3x61 batch=2 beta=1", "1x97x17", "9x7x5 batch=70", "300x5x24"];
/// The nearest to those that matrix units take.
const SMALL_FACTORS: [&str; 4] =
    ["257x3x67 batch=2 beta=1", "1x97x65", "11x9x13 batch=70", "130x65x1"];
const LAYOUTS: [&str; 4] = ["nn", "nt", "tn", "tt"];

/// [`SHAPES`] and `more`, with the types and the layouts in turn. Another `turn` combines them
/// differently.
fn cases(more: &[&str], dtypes: &[Dtype], turn: usize) -> Vec<Gemm> {
    let case = |(position, shape): (usize, &&str)| {
        let (dtype, layout) =
            (dtypes[(position + turn / 4) % dtypes.len()], LAYOUTS[(position + turn) % 4]);
        gemm(&format!("{dtype} {shape} trans={layout}"))
    };
    SHAPES.iter().chain(more).enumerate().map(case).collect()
}

/// The strategies and tiles that the portable plans for a kind of card used.
fn run_portable_plans(device: &DeviceInfo, turn: usize) -> BTreeSet<(&'static str, u64, bool)> {
    let session = open(&OpenCl, &cpu_runtime());
    let run = |gemm: &Gemm| {
        let plan = plan(gemm, Variant::Portable, device).unwrap();
        or_blame(verify(&session, gemm, &plan), gemm, &plan);
        (
            plan.strategy,
            constant(&plan, "TILE_M") * constant(&plan, "TILE_N"),
            constant(&plan, "K_SPLITS") > 1,
        )
    };
    cases(
        &TINY_FACTORS,
        &[Dtype::F32, Dtype::F16, Dtype::F32, Dtype::F64, Dtype::Bf16, Dtype::Fp8, Dtype::I8],
        turn,
    )
    .iter()
    .map(run)
    .collect()
}

#[test]
fn portable_plans_for_gpus_are_right() {
    let cards =
        [(nvidia_card(90), 0, 128 * 128), (card(MatrixUnits::Intel { sub_group: 8 }), 1, 64 * 128)];
    for (device, turn, largest_tile) in cards {
        let used = run_portable_plans(&device, turn);
        for strategy in ["tiled", "thin", "direct"] {
            assert!(used.iter().any(|used| used.0 == strategy), "no {strategy} in {used:?}");
        }
        assert!(used.iter().any(|used| used.1 == largest_tile), "{used:?}");
        assert!(used.iter().any(|&(.., has_split_k)| has_split_k), "{used:?}");
    }
}

/// A card with few multiprocessors gets large tiles, and several of them for each group.
fn descriptions(device: &DeviceInfo) -> Vec<DeviceInfo> {
    let own_and_small =
        |device: DeviceInfo| [DeviceInfo { compute_units: 4, ..device.clone() }, device];
    [device.clone(), device.limited_to(86)].into_iter().flat_map(own_and_small).collect()
}

#[test]
fn plans_for_nvidia_s_matrix_units_fit_the_card_and_are_right_on_any_that_is_here() {
    let dtypes =
        [Dtype::F16, Dtype::F32, Dtype::Bf16, Dtype::Tf32, Dtype::F64, Dtype::I8, Dtype::Fp8];
    let unusual = ["positive", "spread", "huge", "tiny", "special"].map(|data| {
        ["259x131x333 beta=1", "72x40x9000 trans=tn", "300x200x3"]
            .map(|shape| ["f32", "f64"].map(|dtype| gemm(&format!("{dtype} {shape} data={data}"))))
            .concat()
    });
    let every_case: Vec<Gemm> = (0..4 * dtypes.len())
        .flat_map(|turn| cases(&SMALL_FACTORS, &dtypes, turn))
        .chain(unusual.concat())
        .collect();
    let plans = |device: &DeviceInfo, gemm: &Gemm| {
        let planned = |(device, variant): (&DeviceInfo, Variant)| match plan(gemm, variant, device)
        {
            Ok(plan) => Some((plan, device.clone())),
            Err(error) => {
                let lacks = ["no fast matrix units for f64", "fp8 needs sm_89"];
                assert!(lacks.iter().any(|lack| error.to_string().contains(lack)), "{error}");
                None
            }
        };
        let variants = gemm
            .variants()
            .into_iter()
            .filter(|variant| [Variant::Tuned, Variant::Split].contains(variant));
        descriptions(device)
            .iter()
            .cartesian_product(variants)
            .filter_map(planned)
            .collect::<Vec<_>>()
    };
    let hopper = nvidia_card(90);
    for gemm in &every_case {
        plans(&hopper, gemm)
            .iter()
            .for_each(|(plan, device)| nvidia::check_limits(gemm, plan, device));
    }

    verify_on_recent_cards(&every_case, |device, gemm| {
        plans(device, gemm).into_iter().map(|(plan, _)| plan).collect()
    });
}

/// The model leaves some kinds to other shapes and cards than those above.
#[test]
fn each_kind_of_candidate_is_right_on_any_card_that_is_here() {
    let cases = [
        "f16 300x520x1000 trans=nt",
        "f16 1000x777x264 trans=tn alpha=0.5",
        "bf16 129x63x4097 beta=-2 batch=3",
        "bf16 13x1001x1048 trans=nt beta=0.5 batch=2",
        "bf16 1x300x8200 trans=nt",
        "f16 2050x27x520 trans=nt",
        "f16 897x1023x65 trans=tt batch=8",
        "tf32 333x257x515 trans=tn beta=1 batch=2",
    ]
    .map(gemm);
    let plans = |device: &DeviceInfo, gemm: &Gemm| {
        let plans = plan_of_each_kind(gemm, device).unwrap().into_iter().map(|(_, plan)| plan);
        plans.inspect(|plan| nvidia::check_limits(gemm, plan, device)).collect::<Vec<_>>()
    };
    assert!(cases.iter().all(|gemm| plans(&nvidia_card(90), gemm).len() > 1));
    verify_on_recent_cards(&cases, plans);
}

fn verify_on_recent_cards(cases: &[Gemm], plans: impl Fn(&DeviceInfo, &Gemm) -> Vec<Plan> + Sync) {
    let is_recent =
        |device: &DeviceInfo| matches!(device.matrix_units, Some(MatrixUnits::Nvidia { sm: 80.. }));
    for device in support::cuda_devices().into_iter().filter(is_recent) {
        let threads = std::thread::available_parallelism().unwrap().get();
        // Compiling takes most of the time.
        std::thread::scope(|scope| {
            for share in cases.chunks(cases.len().div_ceil(threads)) {
                scope.spawn(|| {
                    let session = open(&Cuda, &device);
                    for gemm in share.iter() {
                        for plan in plans(&device, gemm) {
                            or_blame(verify(&session, gemm, &plan), gemm, &plan);
                        }
                    }
                });
            }
        });
    }
}
