//! Seeded random cases, in families that between them reach every strategy.

use std::{ops::Range, path::Path};

use isobench::{
    core::{Case, Dtype, join},
    harness::Catalog,
};
use npyz::WriterBuilder;
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    strategy::ValueTree,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};

const STRATEGIES: [&str; 9] = [
    "fill",
    "copy",
    "rows",
    "strips",
    "passes",
    "columns",
    "staged-columns",
    "tiles",
    "overlapping-tiles",
];

pub fn assert_all_reached(strategies: &[String]) {
    for strategy in STRATEGIES {
        assert!(strategies.iter().any(|reached| reached == strategy), "no case took `{strategy}`");
    }
}

/// `each` cases of every family.
pub fn draw(seed: u8, each: usize) -> Vec<Case> {
    let rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut runner = TestRunner::new_with_rng(Config::default(), rng);
    let families = families();
    let repeated = families.iter().flat_map(|family| vec![family; each]);
    let spelled = repeated.map(|family| (family, vec(any::<u8>(), 1..9)));
    let drawn = spelled.map(|family| family.new_tree(&mut runner).unwrap().current());
    drawn.map(|(case, choices)| respelled(&case, &choices)).collect()
}

/// The case as it is read from another of its spellings, which must mean the same.
fn respelled(case: &Case, choices: &[u8]) -> Case {
    let mut choices = choices.iter().cycle();
    let mut choose = |options: usize| usize::from(*choices.next().unwrap()) % options;
    let rank = case.shape.len() as u64;
    let mut number = |n: u64| match choose(3) {
        0 if n.is_power_of_two() => format!("2^{}", n.ilog2()),
        1 => format!("{n:e}"),
        _ => n.to_string(),
    };
    let extents: Vec<String> = case.shape.iter().map(|&extent| number(extent)).collect();
    let count = case.args.get("count").map(|count| number(count.parse().unwrap()));
    let list = |items: &[String], plain: &str, style: usize| match style {
        0 => items.join(plain),
        1 => format!("({})", items.join(", ")),
        2 => format!("[{}]", items.join(",")),
        _ => format!("[{}]", items.join(" ")),
    };
    let (from_the_end, styles, separator) = (choose(2) as i64, [choose(4), choose(4)], choose(3));
    let axis = |axis: &str| (axis.parse::<i64>().unwrap() - from_the_end * rank as i64).to_string();
    let args = case.args.iter().map(|(name, value)| match name.as_str() {
        "perm" => {
            format!("perm={}", list(&Vec::from_iter(value.split(':').map(axis)), ":", styles[1]))
        }
        "axis" => format!("axis={}", axis(value)),
        "count" => format!("count={}", count.as_ref().unwrap()),
        _ => format!("{name}={value}"),
    });
    let (shape, args) = (list(&extents, "x", styles[0]), join(args, [" ", ",", ", "][separator]));
    let line = format!("{} {} {shape} {args}", case.op, case.dtype);
    let read: Case = line.parse().expect(&line);
    let computes = |case: &Case| Catalog::default().workload(case).expect(&line).canonical();
    assert_eq!(computes(&read), computes(case), "{line}");
    read
}

/// Saves indices that fall by steps, with repeats, and gives the gather that takes them.
fn listed(case: Case, count: u64) -> Case {
    let extent = case.shape[1];
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{count} of {extent}.npy"));
    let draft = tempfile::NamedTempFile::new_in(path.parent().unwrap()).unwrap();
    let options = npyz::WriteOptions::new().default_dtype().shape(&[count]);
    let mut file = options.writer(draft.as_file()).begin_nd().unwrap();
    file.extend((0..count).map(|at| extent - 1 - at / 2 * 7 % extent)).unwrap();
    file.finish().unwrap();
    // Another backend's test may be reading the same file.
    draft.persist(&path).unwrap();
    case.with("index", path.display())
}

fn families() -> Vec<BoxedStrategy<Case>> {
    let odd = |halves: Range<u64>| halves.prop_map(|half| 2 * half + 1);
    let even = |sixteenths: Range<u64>| sixteenths.prop_map(|sixteenth| 16 * sixteenth);
    let in_order = |order: &[usize]| Just(order.to_vec());
    let shuffled = |rank: usize| Just((0..rank).collect::<Vec<_>>()).prop_shuffle();
    let floats = select(&[Dtype::Fp8, Dtype::F16, Dtype::Bf16, Dtype::F32, Dtype::F64][..]);
    let with_nan = prop_oneof![floats.clone(), select(&[Dtype::Complex64, Dtype::Complex128][..])];
    vec![
        (with_nan, 1..70_000u64).prop_map(|(dtype, n)| Case::new("nanfill", dtype, &[n])).boxed(),
        permute(vec(1..200u64, 2), in_order(&[0, 1])),
        permute(vec![2..9u64, 2..9, 1024..1300], in_order(&[1, 0, 2])),
        permute(vec![2..40u64, 2..40, 2..50], in_order(&[1, 0, 2])),
        permute(vec(odd(100..200), 2), in_order(&[1, 0])),
        permute(vec(even(2..20), 2), in_order(&[1, 0])),
        permute(vec![1..4u64, 500..3000, 2..8], in_order(&[0, 2, 1])),
        permute(vec![1..4u64, 2..8, 500..3000], in_order(&[0, 2, 1])),
        permute(vec(1..20u64, 4), shuffled(4)),
        permute(vec(1..6u64, 7), shuffled(7)),
        gather([1..4, 1..30, 16..200], 1..200),
        gather([1..3, 20..40, 3800..4500], 13..20),
        many_middling_rows("gather"),
        many_middling_rows("broadcast"),
        gather([1..400, 1..60, 1..2], 8..90),
        gather([1..40, 1..900, 1..8], 1..2000),
        gather([1..9, 30_000..60_000, 1..2], 1..300),
        gather([1..4, 5000..25_000, 1..3], 6000..9000),
        (
            prop_oneof![5 => floats, 1 => Just(Dtype::I8)],
            vec(1..70u64, 3),
            select(&["nn", "nt", "tn", "tt"][..]),
            1..3,
            -1..2,
        )
            .prop_map(|(dtype, shape, trans, batch, beta)| {
                Case::new("gemm", dtype, &shape)
                    .with("trans", trans)
                    .with("batch", batch)
                    .with("beta", beta)
            })
            .boxed(),
    ]
}

fn permute(
    shape: impl Strategy<Value = Vec<u64>> + 'static,
    perm: impl Strategy<Value = Vec<usize>> + 'static,
) -> BoxedStrategy<Case> {
    (select(&Dtype::MOVABLE[..]), shape, perm)
        .prop_map(|(dtype, shape, perm)| {
            Case::new("permute", dtype, &shape).with("perm", join(perm, ":"))
        })
        .boxed()
}

fn gather(shape: [Range<u64>; 3], count: Range<u64>) -> BoxedStrategy<Case> {
    let patterns = ["zero", "zero", "random", "sorted", "zipf", "file"];
    (select(patterns.to_vec()), select(&Dtype::MOVABLE[..]), shape, count)
        .prop_map(|(pattern, dtype, shape, count)| {
            let case = |op| Case::new(op, dtype, &shape).with("axis", 1).with("count", count);
            match pattern {
                "zero" => case("broadcast"),
                "file" => listed(case("gather"), count),
                _ => case("gather").with("index", pattern),
            }
        })
        .boxed()
}

/// A CPU takes these in passes, which deal the two kinds of index out in different ways.
fn many_middling_rows(op: &'static str) -> BoxedStrategy<Case> {
    (select(&Dtype::MOVABLE[..]), 1..3u64, 500..600u64, 1300..1500u64)
        .prop_map(move |(dtype, slabs, extent, row_bytes)| {
            let shape = [slabs, extent, row_bytes / dtype.width()];
            Case::new(op, dtype, &shape).with("axis", 1).with("count", 2 * extent + 1)
        })
        .boxed()
}
