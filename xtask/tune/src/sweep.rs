//! Times candidates through the harness, so that each is verified first.

use std::{fs::File, path::Path};

use anyhow::{Context, Result, bail};
use isobench::{
    App, CardLocks,
    core::{self, Case, DeviceId, Implementation, Micros, Variant, ops::Gemm},
    harness::{Options, Planned, Purpose, Session},
    kernels::gemm::{Candidate, Model, candidates},
    results::Outcome,
};
use itertools::Itertools;

use crate::timings::{Times, Timings};

/// Writes `output` after each product, so that a sweep that is cut short keeps what it has.
pub fn sweep(cases: &Path, output: &Path, device: DeviceId, most: usize) -> Result<()> {
    let products = read_products(cases).with_context(|| cases.display().to_string())?;
    let session = App::default().open(device)?;
    let mut timings = Timings { device: session.info().clone(), cases: Default::default() };
    let _lock = CardLocks::take(std::slice::from_ref(&timings.device), Purpose::Time);
    File::create_new(output).with_context(|| output.display().to_string())?;
    timings.write(output)?;
    for gemm in &products {
        let case = gemm.canonical().to_string();
        let mut times = Times::new();
        match candidates(gemm, session.info()) {
            Err(error) => eprintln!("{case}: skipped: {error}"),
            Ok(all) => {
                let chosen = shortlist(all, most);
                let codes: Vec<_> = chosen.iter().map(Candidate::implementation).try_collect()?;
                let mut plans = codes.iter().filter_map(|code| code.code.plan().cloned());
                session.device().compile_ahead(&mut plans);
                for (candidate, code) in chosen.iter().zip(codes) {
                    let time = time(&session, gemm, code)
                        .with_context(|| format!("{case}, by {candidate}"))?;
                    eprintln!("{case}: {candidate}: {time}");
                    times.insert(candidate.to_string(), time);
                }
                timings.cases.insert(case, times);
                timings.write(output)?;
            }
        }
    }
    Ok(())
}

fn read_products(path: &Path) -> Result<Vec<Gemm>> {
    let mut products = vec![];
    for row in csv::Reader::from_path(path)?.deserialize() {
        let [_, op, dtype, shape, args]: [String; 5] = row?;
        if op == "gemm" {
            products.push(Gemm::from_case(&Case::from_fields(&op, &dtype, &shape, &args)?)?);
        }
    }
    Ok(products)
}

/// Those that the model favours, in turn with the best of each kind, which it may misjudge on this card.
fn shortlist(mut all: Vec<Candidate>, most: usize) -> Vec<Candidate> {
    all.sort_by(|a, b| a.time(Model::fitted()).total_cmp(&b.time(Model::fitted())));
    let best_of_kinds = all.iter().unique_by(|candidate| candidate.kind());
    all.iter()
        .interleave(best_of_kinds)
        .unique_by(ToString::to_string)
        .take(most)
        .copied()
        .collect()
}

fn time(session: &Session, gemm: &Gemm, implementation: Implementation) -> Result<Micros> {
    let planned = Planned(gemm, implementation);
    let verified = session.verify(&planned, Variant::Portable, &Options::default());
    match verified.and_then(|verified| verified.measure()).unwrap_or_else(Outcome::from) {
        Outcome::Ok(success) => {
            let samples = success.rounds.iter().flat_map(|round| &round.device_us);
            Ok(Micros(
                core::statistics::median(samples.map(|time| time.0))
                    .context("it has no device time")?,
            ))
        }
        outcome => bail!("{outcome:?}"),
    }
}

#[cfg(test)]
mod tests {
    use isobench::{Workload, core::Api};

    use super::*;

    #[test]
    fn only_code_that_computes_the_product_gets_a_time() {
        let session = App::default().open(DeviceId { api: Api::Cpu, index: 0 }).unwrap();
        let gemm = Gemm::from_case(&"gemm f32 9x8x7 beta=1".parse().unwrap()).unwrap();
        let code_of = |gemm: &Gemm| gemm.implement(Variant::Portable, session.info()).unwrap();
        assert!(time(&session, &gemm, code_of(&gemm)).is_ok());
        let error = time(&session, &gemm, code_of(&Gemm { alpha: 2.0, ..gemm })).unwrap_err();
        assert!(error.to_string().contains("Wrong"), "{error}");
    }

    #[test]
    fn the_listed_products_can_be_read() {
        assert!(read_products(Path::new("products.csv")).unwrap().len() > 50);
    }
}
