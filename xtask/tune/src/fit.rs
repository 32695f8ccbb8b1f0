//! Fits the model's coefficients to timed candidates.

use anyhow::{Result, ensure};
use isobench::kernels::gemm::{Candidate, Coefficient, Model, candidates};
use rayon::prelude::*;
use strum::IntoEnumIterator;

use crate::timings::TimedProduct;

/// The search changes a coefficient by these factors at first and at last.
const FIRST_FACTOR: f64 = 1.5;
const LAST_FACTOR: f64 = 1.002;
/// A pass over the coefficients that gains less than this share of the error ends a factor.
const LEAST_GAIN: f64 = 3e-4;
/// An error that all of a product's candidates share changes no choice, so it counts for this much.
const SHARED_ERROR_WEIGHT: f64 = 0.1;
/// A candidate's weight is its speed relative to the quickest, to this power.
const SPEED_EXPONENT: i32 = 4;
/// Holds a coefficient that the timings say little about near to where it was.
const DRIFT_WEIGHT: f64 = 2e-6;

pub struct Sample<'a> {
    candidate: Candidate<'a>,
    nanoseconds: f64,
}

impl<'a> Sample<'a> {
    pub fn all_of(product: &'a TimedProduct) -> Result<Vec<Self>> {
        let timed = |candidate: Candidate<'a>| {
            Some(Self {
                candidate,
                nanoseconds: 1e3 * product.times.get(&candidate.to_string())?.0,
            })
        };
        let samples = Vec::from_iter(
            candidates(&product.gemm, product.device)?.into_iter().filter_map(timed),
        );
        ensure!(
            !samples.is_empty(),
            "no candidate of today's was timed for {}",
            product.gemm.canonical()
        );
        Ok(samples)
    }
}

fn quickest(samples: &[Sample]) -> f64 {
    samples.iter().map(|sample| sample.nanoseconds).fold(f64::INFINITY, f64::min)
}

/// The weighted mean square of the errors in the logarithms of one product's times.
fn error(model: &Model, samples: &[Sample]) -> f64 {
    let (quickest, mut moments) = (quickest(samples), [0.0; 3]);
    for Sample { candidate, nanoseconds } in samples {
        let weight = (quickest / nanoseconds).powi(SPEED_EXPONENT);
        let error = (candidate.time(model) / nanoseconds).ln();
        moments =
            [moments[0] + weight, moments[1] + weight * error, moments[2] + weight * error * error];
    }
    let [_, mean, mean_square] = moments.map(|moment| moment / moments[0]);
    mean_square - (1.0 - SHARED_ERROR_WEIGHT) * mean * mean
}

/// A pattern search from `start`, by factors, so that every coefficient stays positive.
pub fn fit(start: Model, products: &[Vec<Sample>]) -> Model {
    let loss = |model: &Model| {
        let errors: Vec<f64> = products.par_iter().map(|samples| error(model, samples)).collect();
        let drift = Coefficient::iter().map(|name| (model[name] / start[name]).ln().powi(2));
        errors.iter().sum::<f64>() / errors.len() as f64 + DRIFT_WEIGHT * drift.sum::<f64>()
    };
    let (mut best, mut least, mut factor) = (start.clone(), loss(&start), FIRST_FACTOR);
    while factor > LAST_FACTOR {
        let before = least;
        for name in Coefficient::iter() {
            for change in [factor, 1.0 / factor] {
                let mut trial = best.clone();
                trial[name] *= change;
                let found = loss(&trial);
                if found < least {
                    (best, least) = (trial, found);
                    break;
                }
            }
        }
        if least >= before * (1.0 - LEAST_GAIN) {
            factor = factor.sqrt();
        }
    }
    best
}

/// The geometric mean of the time of the model's choice among those timed, over the quickest's.
pub fn slowdown(model: &Model, products: &[Vec<Sample>]) -> f64 {
    let of_product = |samples: &Vec<Sample>| {
        let chosen = samples
            .iter()
            .min_by(|a, b| a.candidate.time(model).total_cmp(&b.candidate.time(model)));
        (chosen.expect("a product has samples").nanoseconds / quickest(samples)).ln()
    };
    (products.iter().map(of_product).sum::<f64>() / products.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use isobench::core::{Api, Bytes, DeviceId, DeviceInfo, MatrixUnits, ops::Gemm};

    use super::*;

    #[test]
    fn the_times_of_another_card_give_that_card_s_choices() {
        let cpu = isobench::App::default().open(DeviceId { api: Api::Cpu, index: 0 }).unwrap();
        let card = DeviceInfo {
            matrix_units: Some(MatrixUnits::Nvidia { sm: 86 }),
            compute_units: 28,
            local_memory: Bytes::kib(99),
            ..cpu.info().clone()
        };
        let mut truth = Model::fitted().clone();
        truth[Coefficient::MmaLineRead] *= 8.0;
        truth[Coefficient::ReductionLaunch] *= 20.0;
        let products = ["200x200x2000", "64x300x4000", "1000x1000x500", "40x40x9000"]
            .map(|shape| Gemm::from_case(&format!("gemm f16 {shape}").parse().unwrap()).unwrap());
        let samples = products.each_ref().map(|gemm| {
            let timed = |candidate| Sample { candidate, nanoseconds: candidate.time(&truth) };
            Vec::from_iter(candidates(gemm, &card).unwrap().into_iter().map(timed))
        });
        assert!(slowdown(Model::fitted(), &samples) > 1.05);
        assert!(slowdown(&fit(Model::fitted().clone(), &samples), &samples) < 1.01);
    }
}
