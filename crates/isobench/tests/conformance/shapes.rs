//! Seeded random cases, in families that between them reach every strategy.

use std::ops::Range;

use isobench::core::{Case, Dtype, join};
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
    repeated.map(|family| family.new_tree(&mut runner).unwrap().current()).collect()
}

fn families() -> Vec<BoxedStrategy<Case>> {
    let odd = |halves: Range<u64>| halves.prop_map(|half| 2 * half + 1);
    let even = |sixteenths: Range<u64>| sixteenths.prop_map(|sixteenth| 16 * sixteenth);
    let in_order = |order: &[usize]| Just(order.to_vec());
    let shuffled = |rank: usize| Just((0..rank).collect::<Vec<_>>()).prop_shuffle();
    let floats = select(&[Dtype::F16, Dtype::Bf16, Dtype::F32, Dtype::F64][..]);
    vec![
        (floats.clone(), 1..70_000u64)
            .prop_map(|(dtype, n)| Case::new("nanfill", dtype, &[n]))
            .boxed(),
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
        (floats, vec(1..70u64, 3), select(&["nn", "nt", "tn", "tt"][..]), 1..3, -1..2)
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
    (select(&["gather", "gather", "broadcast"][..]), select(&Dtype::MOVABLE[..]), shape, count)
        .prop_map(|(op, dtype, shape, count)| {
            Case::new(op, dtype, &shape).with("axis", 1).with("count", count)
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
