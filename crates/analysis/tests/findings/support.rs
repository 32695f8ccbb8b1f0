//! The stored runs, and what the tests ask of an answer.

use std::{path::PathBuf, sync::LazyLock};

use isobench_analysis::{Answer, Gate, Judgement, RunSets};
use isobench_core::{Api, CardId, Class, DeviceId, DeviceInfo, Finding, Severity};
use isobench_results::{HostMemory, Measurement, NamedRun, Run, Unavailable};

pub fn stored(path: &str) -> Vec<Run> {
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../results/tests/stored").join(path);
    NamedRun::load_all(&[path]).unwrap().runs.into_iter().map(|named| named.run).collect()
}

/// Runs of one H100 through CUDA, one after the other.
pub static LIKE: LazyLock<Vec<Run>> = LazyLock::new(|| {
    stored("unseen-runs").into_iter().map(|run| Run { label: None, ..run }).collect()
});

pub fn h100(number: usize) -> Run {
    LIKE[number % LIKE.len()].clone()
}

/// A healthy run with real noise: each measurement is that of any of the like runs.
pub fn resampled(random: &mut fastrand::Rng) -> Run {
    let measurements = (0..LIKE[0].measurements.len())
        .map(|place| LIKE[random.usize(..LIKE.len())].measurements[place].clone());
    Run { measurements: measurements.collect(), ..h100(0) }
}

/// The runs' cards in one machine.
pub fn together(runs: impl IntoIterator<Item = Run>) -> Run {
    let mut whole = Run { devices: vec![], measurements: vec![], ..h100(0) };
    for (index, run) in runs.into_iter().enumerate() {
        let (id, card) =
            (DeviceId { api: Api::Cuda, index }, CardId::from_identity(&index.to_le_bytes()));
        whole.devices.push(DeviceInfo { id, card, ..run.devices[0].clone() });
        whole
            .measurements
            .extend(run.measurements.into_iter().map(|m| Measurement { device: id, ..m }));
    }
    whole
}

pub fn without(mut run: Run, id: &str) -> Run {
    let id: DeviceId = id.parse().unwrap();
    run.devices.retain(|device| device.id != id);
    run.measurements.retain(|measurement| measurement.device != id);
    run
}

/// The run with its first device's results once more, on the processor.
pub fn with_processor(mut run: Run, id: &str) -> Run {
    let id = id.parse().unwrap();
    let (name, card) = ("a processor".into(), CardId::cpu());
    run.devices.push(DeviceInfo {
        id,
        card,
        name,
        class: Class::Cpu,
        details: vec![],
        ..run.devices[0].clone()
    });
    let first = run.measurements.iter().filter(|m| m.device == run.devices[0].id);
    run.measurements
        .extend(first.map(|m| Measurement { device: id, ..m.clone() }).collect::<Vec<_>>());
    run
}

/// CUDA did not start, so only the processor was measured.
pub fn dead(run: Run) -> Run {
    let unavailable = vec![Unavailable { api: Api::Cuda, reason: "cuInit failed with 999".into() }];
    Run { unavailable, ..without(with_processor(run, "cpu:0"), "cuda:0") }
}

pub fn named(runs: impl IntoIterator<Item = Run>) -> Vec<NamedRun> {
    let name = |(number, run)| NamedRun { file: format!("run-{number}.json"), run };
    runs.into_iter().enumerate().map(name).collect()
}

pub fn answer(runs: impl IntoIterator<Item = Run>) -> Answer {
    Answer::of(&named(runs))
}

/// The errors and warnings.
pub fn grave(answer: &Answer) -> Vec<&Finding> {
    answer.findings.iter().filter(|finding| finding.severity < Severity::Note).collect()
}

pub fn rules(answer: &Answer) -> Vec<&'static str> {
    grave(answer).iter().map(|finding| finding.rule).collect()
}

/// The finding of this rule, which has all these words in its message or its fix.
#[track_caller]
pub fn assert_found<'a>(findings: &'a [Finding], rule: &str, words: &[&str]) -> &'a Finding {
    let found = findings.iter().find(|finding| finding.rule == rule);
    let found = found.unwrap_or_else(|| panic!("no {rule} in {findings:#?}"));
    let text = format!("{} {}", found.message, found.fix);
    assert!(
        !found.fix.is_empty() && words.iter().all(|word| text.contains(word)),
        "{words:?}: {text}"
    );
    let manual = include_str!("../../../../docs/findings.md");
    assert!(manual.contains(&format!("`{rule}`")), "docs/findings.md lacks {rule}");
    found
}

pub fn judge(
    gate: Gate,
    base: impl IntoIterator<Item = Run>,
    new: impl IntoIterator<Item = Run>,
) -> Judgement {
    let runs = [named(base), named(new)];
    let sets = RunSets::new(runs.each_ref().map(|runs| runs.iter().collect()));
    gate.judge(&sets.compare(), Some(&sets))
}

pub fn is_kernel(measurement: &Measurement) -> bool {
    measurement.task.is_case() || measurement.task.is_ceiling()
}

pub fn is_movement(measurement: &Measurement) -> bool {
    is_kernel(measurement) && measurement.work().is_some_and(|work| work.unit.is_none())
}

pub fn is_arithmetic(measurement: &Measurement) -> bool {
    is_kernel(measurement) && !is_movement(measurement)
}

pub fn is_matrix(measurement: &Measurement) -> bool {
    measurement.work().and_then(|work| work.unit).is_some_and(|unit| unit.is_matrix())
}

pub fn is_pinned(measurement: &Measurement) -> bool {
    measurement.task.transfer().is_some_and(|copy| copy.memory == HostMemory::Pinned)
}
