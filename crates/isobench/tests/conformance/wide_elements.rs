//! Complex elements, the widest of which is a whole vector, through each strategy that takes them.

use isobench::core::{Api, Vendor};

use crate::{open, verify};

/// Each with the strategy that it takes on NVIDIA's cards.
pub const CASES: [(&str, &str); 10] = [
    ("nanfill complex64 4099", "fill"),
    ("nanfill complex128 4099", "fill"),
    ("permute complex128 33x17x67 perm=1:0:2", "rows"),
    ("permute complex128 64x96 perm=1:0", "tiles"),
    ("permute complex128 301x203 perm=1:0", "overlapping-tiles"),
    ("permute complex64 301x203 perm=1:0", "overlapping-tiles"),
    ("gather complex128 5x40000 axis=1 count=333", "rows"),
    ("gather complex128 301x77 axis=1 count=91", "rows"),
    ("broadcast complex128 3001x1 axis=1 count=7", "rows"),
    ("gather complex64 301x77 axis=1 count=91", "staged-columns"),
];

#[test]
fn each_strategy_moves_complex_elements() {
    let session = open(Api::Opencl);
    for (case, strategy) in CASES {
        let planned = verify(&session, &case.parse().unwrap(), Some(Vendor::Nvidia));
        assert_eq!(planned.as_deref(), Some(strategy), "{case}");
    }
}
