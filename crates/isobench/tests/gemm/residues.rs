//! `split` for f64, in the PTX interpreter.

use isobench_core::Variant;
use isobench_cpu::Cpu;

use crate::{interpreted::small_card, support::interpreter::interpret, *};

fn error_of_split(case: &str, sm: u32) -> f64 {
    let (gemm, card) = (gemm(&format!("f64 {case}")), small_card(sm));
    let plan = plan(&gemm, Variant::Split, &card).unwrap();
    or_blame(interpret(&gemm, &plan, &card), &gemm, &plan)
}

#[test]
fn every_kind_of_data_loses_less_than_in_plain_f64() {
    let session = open(&Cpu, &Cpu.devices().unwrap()[0]);
    let kinds = ["uniform", "positive", "spread", "huge", "tiny", "special"];
    for (data, layout) in kinds.into_iter().zip(["nn", "nt", "tn", "tt"].into_iter().cycle()) {
        let case = format!("32x32x500 trans={layout} data={data}");
        let gemm = gemm(&format!("f64 {case}"));
        let library = gemm.implement(Variant::Portable, session.info()).unwrap();
        let plain = support::verify_as_planned(&session, &gemm, library).unwrap().error.unwrap();
        let split = error_of_split(&case, 90);
        assert!(split < plain / 4.0, "{case}: {split} against {plain}");
    }
}

#[test]
fn edges_batches_and_sums_of_faint_terms_are_right() {
    for (case, sm) in [
        ("67x45x131 trans=tt batch=2 alpha=-1.5 beta=0.5", 86),
        ("130x70x20 beta=1", 90),
        // With three terms to a sum, a faint value is often the only one that meets a large one.
        ("72x64x3 data=spread", 120),
    ] {
        error_of_split(case, sm);
    }
}
