//! Frameworks under the harness: NumPy and JAX on the processor, and stand-ins that go wrong.

use std::{env, fs};

use assert_cmd::cargo::cargo_bin_cmd;
use isobench_results::{Clock, Measurement, Run};
use tempfile::TempDir;

/// The measurements of the frameworks. `prelude` is run as Python starts.
fn measure(options: &[&str], prelude: &str, status: i32) -> Vec<Measurement> {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("sitecustomize.py"), prelude).unwrap();
    let python = env::var("ISOBENCH_TEST_PYTHON").expect("`cargo xtask test` provides it");
    cargo_bin_cmd!("isobench")
        .current_dir(&folder)
        .env("PYTHONPATH", folder.path())
        .args(["run", "--device=cpu", "--rounds=1", "--out=run.json", "--python", &python])
        .args(options)
        .assert()
        .code(status);
    let run = Run::load(&folder.path().join("run.json")).unwrap();
    run.measurements.into_iter().filter(|measurement| measurement.variant.is_framework()).collect()
}

#[test]
fn every_op_and_application_is_verified_and_timed_on_both_clocks() {
    let options = [
        "--variant=numpy,jax",
        "--suite=apps",
        "--case=permute complex64 33x20x70 perm=2:0:1",
        "--case=gather i16 40x500x30 axis=1 count=900",
        "--case=broadcast bool 3x1x6100 axis=1 count=50",
        "--case=nanfill f16 300000",
        "--case=gemm f32 70x90x110 trans=nt batch=2",
        "--case=gemm f64 60x50x40 trans=tn alpha=0.5 beta=2",
        "--case=gemm i8 60x50x400 trans=nt",
    ];
    let measured = measure(&options, "", 0);
    assert_eq!(measured.len(), 2 * (7 + 3));
    for measurement in measured {
        let times = [Clock::Device, Clock::Host].map(|clock| measurement.time(clock));
        assert!(
            times.iter().all(|time| time.is_some_and(|time| time.value.0 > 0.0)),
            "{measurement:?}"
        );
        let library = if measurement.variant.name() == "jax" { "JAX 0." } else { "NumPy 2." };
        assert!(measurement.library().unwrap().starts_with(library));
    }
}

#[test]
fn a_missing_framework_is_skipped_and_a_wrong_one_or_a_crash_or_a_hang_costs_one_case() {
    const FAULTY_MATMUL: &str = "
import os, time, numpy
real = numpy.matmul
def matmul(a, b, out, dtype):
    if len(a) == 3: os.abort()
    if len(a) == 4: time.sleep(600)
    real(a, b, out=out)[0, 1] += len(a) == 2
    return out
numpy.matmul = matmul
";
    let cases = [2, 3, 4, 5].map(|rows| format!("--case=gemm f32 {rows}x8x8"));
    let options =
        [&["--variant=numpy,torch", "--timeout=20"], &cases.each_ref().map(String::as_str)[..]]
            .concat();
    let measured = measure(&options, FAULTY_MATMUL, 1);
    let expected = [
        ("wrong", "element 1"),
        ("failed", "Python crashed"),
        ("failed", "no answer came"),
        ("ok", ""),
    ];
    assert_eq!(measured.len(), 2 * expected.len());
    for (pair, (status, words)) in measured.chunks(2).zip(expected) {
        let [numpy, torch] = [0, 1].map(|place| &pair[place].outcome);
        assert!(
            numpy.status() == status && numpy.reason().unwrap_or_default().contains(words),
            "{numpy:?}"
        );
        assert!(
            torch.status() == "skipped" && torch.reason().unwrap().contains("no torch"),
            "{torch:?}"
        );
    }
}
