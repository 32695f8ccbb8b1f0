//! One run, with one cause planted in it.

use isobench_core::{Api, Bytes, Micros, Severity, Unit, Variant};
use isobench_fixtures::{Edit, Fixture};
use isobench_results::{
    Amount, CeilingKind, Environment, GpuScheduling, Measurement, Observed, Outcome, PcieLink,
    Round, Run, Success, Task, Throttle, Unavailable, Wsl, probe,
};

use crate::support::*;

#[test]
fn the_stored_runs_are_healthy() {
    for run in ["like-runs", "unseen-runs", "version-1.json"].into_iter().flat_map(stored) {
        let answer = answer([run]);
        assert_eq!(answer.headline, "NVIDIA H100 80GB HBM3 works, and is as fast as it should be.");
        assert_eq!(answer.severity, Severity::Note);
    }
    let findings = answer([h100(0)]).findings;
    assert_found(&findings, "pin-memory", &["42.2 GB/s", "pin_memory=True"]);
    assert_found(&findings, "use-graphs", &["graph"]);
}

#[test]
fn a_slow_part_is_named_with_its_cause() {
    type Plant = fn(&mut Round);
    let causes: [(Plant, &[&str]); 8] = [
        (|round| round.conditions.memory_mhz = Some(810), &["810 MHz, of 2619", "nvidia-smi"]),
        (|round| round.conditions.watts_limit = Some(35), &["35 W"]),
        (|round| round.conditions.watts_default = Some(1400), &["700 W, of 1400"]),
        (|round| round.conditions.throttles = vec![Throttle::Heat], &["Heat", "dust"]),
        (|round| round.conditions.on_battery = Some(true), &["battery", "Plug"]),
        (|round| round.conditions.other_processes = Some(1), &["Another process"]),
        (|round| round.share = Some(0.5), &["50% of its time"]),
        (|_| {}, &["no cause", "700 W"]),
    ];
    for (plant, words) in causes {
        let answer = answer([h100(0).slowed(2.0, is_movement).with_rounds(|_| true, plant)]);
        assert_eq!(rules(&answer), ["slow-memory"]);
        assert_found(
            &answer.findings,
            "slow-memory",
            &[&["Memory: 150", "of a rated 3352 GB/s"], words].concat(),
        );
        assert!(answer.headline.ends_with("works, but its memory is slow."));
    }
    let answer = answer([h100(0).slowed(3.0, is_matrix)]);
    assert_found(&answer.findings, "slow-matrix-units", &["of a rated 1071 TFLOP/s"]);
    assert_found(
        &crate::support::answer([h100(0).slowed(2.0, is_arithmetic)]).findings,
        "slow-arithmetic",
        &[],
    );
}

#[test]
fn a_card_with_no_rating_has_its_causes_named_by_themselves() {
    let healthy = answer([Fixture::native().run(1)]);
    assert!(healthy.headline.contains("no rating") && rules(&healthy).is_empty());
    type Plant = fn(&mut Round);
    let causes: [(Plant, &str); 6] = [
        (|round| round.low_clocks = true, "low-clocks"),
        (|round| round.share = Some(0.4), "shared-gpu"),
        (|round| round.conditions.on_battery = Some(true), "on-battery"),
        (|round| round.conditions.celsius = Some(91), "hot"),
        (|round| round.conditions.throttles = vec![Throttle::Brake], "power-brake"),
        (
            |round| {
                (round.conditions.watts_limit, round.conditions.watts_default) =
                    (Some(55), Some(115))
            },
            "power-limit",
        ),
    ];
    for (plant, rule) in causes {
        let answer = answer([Fixture::native().run(1).with_rounds(|_| true, plant)]);
        assert_eq!(rules(&answer), [rule]);
        assert_found(&answer.findings, rule, &[]);
    }
    let contradicted = answer([Fixture::native().run(1).slowed(2.2, |m| m.task.is_ceiling())]);
    assert_found(&contradicted.findings, "ceilings-low", &["no share"]);
}

#[test]
fn a_narrow_link_is_named_and_an_idle_one_is_not() {
    let with_link = |generation, lanes, slowdown| {
        answer([h100(0)
            .slowed(slowdown, is_pinned)
            .under(|c| c.pcie = Some(PcieLink { generation, lanes }))])
    };
    for slowdown in [50.0, 1.0] {
        assert_found(&with_link(1, 4, slowdown).findings, "narrow-link", &["PCIe 1 x4"]);
    }
    assert!(rules(&with_link(1, 16, 1.0)).is_empty());
    assert_found(&with_link(5, 16, 10.0).findings, "slow-link", &["4.22 of 63.0 GB/s"]);
}

fn under_wsl(mut run: Run, wsl: Wsl) -> Run {
    (run.machine.environment, run.machine.wsl) = (Environment::Wsl2, Some(wsl));
    run
}

#[test]
fn dear_launches_are_a_warning_and_are_not_called_the_cost_of_wsl() {
    let wsl = Wsl { gpu_scheduling: Some(GpuScheduling::Software), ..Wsl::default() };
    let run = h100(0).with_rounds(
        |m| m.task.is_probe(probe::LAUNCH_AND_WAIT),
        |round| round.host_us.fill(Micros(70.0)),
    );
    let answer = answer([under_wsl(run, wsl)]);
    assert_eq!(rules(&answer), ["slow-launches"]);
    assert_found(
        &answer.findings,
        "slow-launches",
        &["70.0 µs", "another machine", "GPU scheduling", "CUDA graph"],
    );
    assert!(answer.comparisons.is_empty());
}

fn with_probe(mut run: Run, task: Task, success: Success) -> Run {
    let device = run.devices[0].id;
    run.measurements.push(Measurement {
        task,
        device,
        variant: Variant::Portable,
        outcome: Outcome::Ok(success),
    });
    run
}

#[test]
fn what_wsl_s_users_run_into_is_named_and_only_where_it_is_so() {
    let gib = |value, out_of| Observed::bytes(Bytes::gib(value), Bytes::gib(out_of));
    let [yes, no] = [None, Some("error 999".into())].map(Observed::yes_unless);
    let [much, little] = [0.95, 0.02].map(Observed::share);
    for (name, sound, faulty, rule, words) in [
        (probe::FREE_MEMORY, gib(7, 8), gib(2, 8), "memory-in-use", "2 GiB of 8 GiB"),
        (probe::USABLE_MEMORY, gib(7, 7), gib(5, 7), "memory-spills", "5 GiB"),
        (probe::PINNED_LIMIT, gib(2, 2), gib(1, 2), "pinned-limit", "1 GiB"),
        (probe::MANAGED_MEMORY, much.clone(), little.clone(), "managed-memory", "2%"),
        (probe::COPY_BESIDE_KERNEL, much.clone(), little.clone(), "no-overlap", "2%"),
        (probe::COPY_BOTH_WAYS, much, little, "one-way-copies", "2%"),
        (
            probe::VIRTUAL_MEMORY,
            yes.clone(),
            no.clone(),
            "no-virtual-memory",
            "expandable_segments",
        ),
        (probe::EXPORTABLE_POOLS, yes.clone(), no.clone(), "no-exportable-pools", "999"),
        (probe::REGISTERED_POINTERS, yes.clone(), no.clone(), "no-registered-pointers", "999"),
        (probe::PEER_ACCESS, yes, no, "no-peer-access", "NCCL"),
    ] {
        let [sound, faulty] = [sound, faulty].map(|observed| {
            answer([with_probe(
                h100(0),
                Task::probe(name, ""),
                Success { observed: Some(observed), ..Success::default() },
            )])
        });
        assert_found(&faulty.findings, rule, &[words]);
        assert_eq!(faulty.findings.len(), sound.findings.len() + 1);
    }

    let timed = |run, name, time| {
        let amount = Some(Amount { count: 1e9, unit: Amount::BYTES.into() });
        let rounds = vec![Round { host_us: vec![Micros(time)], ..Round::default() }];
        with_probe(
            run,
            Task { amount, ..Task::probe(name, "") },
            Success { rounds, ..Success::default() },
        )
    };
    for (name, sound, faulty, rule) in [
        (probe::LAUNCH_AFTER_PAUSE, 350.0, 20e3, "slow-after-pause"),
        (probe::QUEUED_COPY, 4.0, 90.0, "slow-queued-copies"),
        (probe::FILE_MMAP, 1e6, 60e6, "slow-files"),
    ] {
        let [sound, faulty] = [sound, faulty]
            .map(|time| answer([timed(timed(h100(0), probe::FILE_READ, 1e6), name, time)]));
        assert_eq!([rules(&sound), rules(&faulty)], [vec![], vec![rule]]);
        assert_found(&faulty.findings, rule, &[]);
    }
}

#[test]
fn windows_settings_are_advice() {
    let mut run = h100(0);
    run.machine.memory = Some(Bytes::gib(16));
    let wsl = Wsl {
        gpu_scheduling: Some(GpuScheduling::Software),
        watchdog_s: Some(2),
        windows_memory: Some(Bytes::gib(32)),
        windows_threads: Some(24),
        in_windows_folder: Some(true),
        ..Wsl::default()
    };
    let answer = answer([under_wsl(run, wsl)]);
    assert!(rules(&answer).is_empty());
    for (rule, words) in [
        ("wsl-memory", "memory=24GB"),
        ("wsl-threads", "processors=24"),
        ("windows-folder", "/mnt/c"),
        ("gpu-scheduling", "turn on"),
        ("watchdog", "TdrDelay"),
    ] {
        assert_found(&answer.findings, rule, &[words]);
    }
}

#[test]
fn a_gpu_that_did_not_start_is_said_first_and_the_processor_does_not_stand_in() {
    let alone = answer([dead(h100(0))]);
    assert_eq!(alone.headline, "The GPU did not start: cuInit failed with 999.");
    assert_found(&alone.findings, "gpu-not-started", &["999", "isobench doctor"]);
    assert!(alone.cards.is_empty());

    let pair = answer([with_processor(h100(0), "cpu:0"), under_wsl(dead(h100(1)), Wsl::default())]);
    assert!(pair.headline.starts_with("The GPU did not start") && pair.comparisons.is_empty());

    let absent = |api, reason: &str| vec![Unavailable { api, reason: reason.into() }];
    let none = answer([Run {
        unavailable: absent(Api::Cuda, "there is no sign of an NVIDIA GPU"),
        ..dead(h100(0))
    }]);
    assert!(none.headline.starts_with("No GPU was measured") && rules(&none).is_empty());
    assert_found(&none.findings, "no-gpu", &[]);
    let beside = answer([Run {
        unavailable: absent(Api::LevelZero, "Intel's compute runtime is not installed"),
        ..h100(0)
    }]);
    assert_eq!(
        assert_found(&beside.findings, "api-unavailable", &["Intel"]).severity,
        Severity::Note
    );
}

#[test]
fn wrong_and_failed_results_are_errors_until_a_later_run_is_right() {
    let mut run = h100(0);
    run.measurements[10].outcome = Outcome::Wrong { reason: "element 3".into() };
    run.measurements[11].outcome = Outcome::Failed { reason: "it crashed".into() };
    let now = answer([run.clone()]);
    assert_eq!(now.severity, Severity::Error);
    assert_found(&now.findings, "wrong-result", &["element 3"]);
    assert_found(&now.findings, "failed-result", &["it crashed"]);
    let later = answer([run, h100(1)]);
    assert!(rules(&later).is_empty());
    assert_found(&later.findings, "earlier-fault", &["element 3"]);
}

#[test]
fn clocks_that_differ_are_not_put_down_to_wsl() {
    let wsl = under_wsl(h100(1), Wsl::default())
        .slowed(1.3, is_kernel)
        .under(|c| c.core_mhz = Some(1400));
    let text = answer([h100(0), wsl]).comparisons[0].sentences[0].clone();
    assert!(
        text.contains("core clock (1400 MHz against 1980 MHz)")
            && text.contains("not the cost of WSL2"),
        "{text}"
    );
}

#[test]
fn a_card_whose_kernels_were_skipped_is_not_called_well() {
    let skipping = |wanted: fn(&Measurement) -> bool| {
        let mut run = h100(1);
        for measurement in run.measurements.iter_mut().filter(|m| wanted(m)) {
            measurement.outcome = Outcome::Skipped { reason: "there is no NVRTC".into() };
        }
        run
    };
    let tuned = || skipping(|m| m.variant == Variant::Tuned);
    assert!(rules(&answer([tuned()])).is_empty());
    for runs in [
        vec![skipping(|m| m.variant != Variant::Vendor)],
        vec![skipping(|_| true)],
        vec![h100(0), tuned()],
    ] {
        assert_found(&answer(runs).findings, "results-skipped", &["no NVRTC"]);
    }
}

#[test]
fn a_library_with_a_faster_matrix_instruction_costs_only_that_unit_its_peak() {
    let run = h100(0).slowed(0.5, |case| is_matrix(case) && case.variant == Variant::Vendor);
    let ceilings = run.ceilings(&run.devices[0].card);
    let peaks = [Unit::MatrixHalf, Unit::F32].map(|unit| ceilings.rate(CeilingKind::Peak(unit)));
    assert!(peaks[0].is_none() && peaks[1].is_some() && !ceilings.are_too_low());
}
