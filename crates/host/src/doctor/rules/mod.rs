//! The rules. To add one, write a function of the [`Evidence`], list it below, and give it a case
//! in the tests and a row on the troubleshooting page.

mod container;
mod cuda_codes;
mod intel;
mod nvidia;
mod opencl;
mod remainder;
mod wsl;

use std::ops::Deref;

pub(super) use intel::on_windows_10 as intel_on_windows_10;
use isobench_core::{Api, Vendor};

use super::{
    Break, Certainty, Climb, Facts, Finding, Ladder, Severity, Step,
    finding::{IfWorking, Scope},
};
use crate::redact;

type Rule = fn(&Evidence) -> Option<Finding>;

/// Deeper causes first: an error silences the later guesses that it would explain.
const RULES: &[Rule] = &[
    wsl::first_version,
    wsl::gpu_switched_off,
    container::wsl_gpu_not_passed,
    wsl::no_gpu_libraries,
    wsl::no_gpu_device,
    wsl::old_kernel,
    |evidence| intel::on_windows_10(evidence),
    opencl::no_loader,
    nvidia::stub,
    wsl::linux_driver,
    wsl::libraries_off_path,
    wsl::no_nvidia_library,
    wsl::old_driver,
    container::no_compute_capability,
    container::no_dxg_dma,
    container::no_uvm,
    nvidia::no_kernel_driver,
    nvidia::no_library,
    nvidia::hidden_devices,
    nvidia::version_mismatch,
    nvidia::no_fabric_manager,
    nvidia::toolkit_too_new,
    cuda_codes::by_code,
    intel::no_kernel_driver,
    intel::render_node_denied,
    intel::no_runtime,
    intel::hidden_devices,
    intel::small_aperture,
    intel::legacy_chip,
    intel::runtime_older_than_chip,
    intel::runtime_older_than_kernel,
    intel::no_level_zero_driver,
    intel::no_level_zero_loader,
    intel::no_opencl_driver,
    opencl::unregistered_nvidia,
    opencl::unregistered_intel,
    opencl::stray_text,
    opencl::missing_driver,
    intel::unlisted,
    wsl::no_nvidia_opencl,
    container::card_not_passed,
    opencl::no_unversioned_link,
];

/// The facts, and how the APIs fared.
struct Evidence<'a> {
    facts: &'a Facts,
    ladders: &'a [Ladder],
}

impl Deref for Evidence<'_> {
    type Target = Facts;
    fn deref(&self) -> &Facts {
        self.facts
    }
}

/// A break, and the API or device that it happened to.
struct Failure<'a> {
    api: Api,
    climb: Option<&'a Climb>,
    broke: &'a Break,
}

impl Failure<'_> {
    fn symptom(&self) -> String {
        let device = self.climb.map(|climb| format!(" on {}", climb.device.id));
        format!("{}{} {}", self.api.title(), device.unwrap_or_default(), self.broke)
    }

    fn is_in(&self, scope: Scope) -> bool {
        self.climb.map_or(scope.apis.contains(&self.api), |climb| scope.contains(&climb.device))
    }
}

impl Evidence<'_> {
    fn tried(&self, api: Api) -> Option<&Ladder> {
        self.ladders.iter().find(|ladder| ladder.api == api)
    }

    fn climbs(&self, scope: Scope) -> impl Iterator<Item = &Climb> {
        let climbs = self.ladders.iter().flat_map(|ladder| &ladder.devices);
        climbs.filter(move |climb| scope.contains(&climb.device))
    }

    fn lists(&self, scope: Scope) -> bool {
        self.climbs(scope).next().is_some()
    }

    /// Whether a GPU gave us memory, which shows that its driver is installed and working.
    fn reaches(&self, scope: Scope) -> bool {
        self.climbs(scope).any(|climb| climb.broke.as_ref().is_none_or(|b| b.step > Step::Allocate))
    }

    /// Whether the API was tried and offered no device.
    fn offers_nothing(&self, api: Api) -> bool {
        self.tried(api).is_some_and(|ladder| ladder.devices.is_empty())
    }

    fn failures(&self) -> impl Iterator<Item = Failure<'_>> {
        self.ladders.iter().flat_map(|ladder| {
            let devices = ladder.devices.iter().map(|climb| (Some(climb), &climb.broke));
            [(None, &ladder.broke)].into_iter().chain(devices).filter_map(|(climb, broke)| {
                Some(Failure { api: ladder.api, climb, broke: broke.as_ref()? })
            })
        })
    }

    /// The symptom of a failure with one of these codes.
    fn failed_with(&self, scope: Scope, codes: &[i64]) -> Option<String> {
        let has_code = |failure: &Failure| failure.broke.code().is_some_and(|c| codes.contains(&c));
        Some(self.failures().find(|failure| failure.is_in(scope) && has_code(failure))?.symptom())
    }

    /// A sign, in the files or from an API, of one of this vendor's GPUs.
    fn gpu(&self, vendor: Vendor) -> Option<String> {
        self.sign_of(vendor).or_else(|| {
            let climb = self.climbs(Scope { vendor: Some(vendor), ..Scope::ALL }).next()?;
            Some(format!("{} is {}", climb.device.id, climb.device.name))
        })
    }
}

/// The findings, in the order of the rules.
pub(super) fn apply(facts: &Facts, ladders: &[Ladder]) -> Vec<Finding> {
    let evidence = Evidence { facts, ladders };
    let mut findings: Vec<Finding> = Vec::new();
    for finding in RULES.iter().filter_map(|rule| reconcile(rule(&evidence)?, &evidence)) {
        let explained =
            |by: &Finding| by.severity == Severity::Error && by.scope.covers(finding.scope);
        let is_guess =
            finding.certainty != Certainty::Known && finding.if_working != IfWorking::Keep;
        if !(is_guess || finding.severity == Severity::Note) || !findings.iter().any(explained) {
            findings.push(finding);
        }
    }
    remainder::complete(&evidence, &mut findings);
    for finding in &mut findings {
        for text in [&mut finding.evidence, &mut finding.cause, &mut finding.fix] {
            *text = redact(text);
        }
    }
    findings
}

/// Holds a finding against what the APIs did: what was seen outranks what files suggest.
fn reconcile(finding: Finding, evidence: &Evidence) -> Option<Finding> {
    match (evidence.reaches(finding.scope), finding.if_working) {
        (true, IfWorking::Drop) => None,
        (true, IfWorking::Warn) => {
            let finding = Finding { severity: Severity::Warning, accounts: false, ..finding };
            Some(finding.evidence("isobench is not affected, but other programs can be"))
        }
        (false, _) if finding.severity == Severity::Error => {
            let scope = finding.scope;
            let failure = evidence.failures().find(|failure| failure.is_in(scope));
            Some(finding.evidence(failure.map(|failure| failure.symptom()).unwrap_or_default()))
        }
        _ => Some(finding),
    }
}
