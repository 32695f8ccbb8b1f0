//! The few statistics that estimates and comparisons share.

use std::sync::LazyLock;

use isobench_core::Micros;
use statrs::{
    distribution::{ContinuousCDF, StudentsT},
    statistics::Statistics,
};

/// Standard deviations on each side of a 95% interval.
pub const NORMAL_95: f64 = 1.96;

/// No clock resolves less, and an empty case can read zero.
pub const RESOLUTION: Micros = Micros(0.001);

/// An interval of a thousand times either way says all that a wider one would.
pub const WIDEST_REACH: f64 = 6.9;

pub fn log_time(time: Micros) -> f64 {
    time.0.max(RESOLUTION.0).ln()
}

/// The sample variance; 0 for fewer than two values.
pub fn variance(values: &[f64]) -> f64 {
    if values.len() < 2 { 0.0 } else { values.variance() }
}

fn student(degrees_of_freedom: f64) -> StudentsT {
    StudentsT::new(0.0, 1.0, degrees_of_freedom.max(1.0)).expect("the parameters are in range")
}

/// Standard errors on each side of a 95% interval.
pub fn student_95(degrees_of_freedom: f64) -> f64 {
    // Inverting the distribution is slow, and every estimate needs it.
    static TABLE: LazyLock<Vec<f64>> =
        LazyLock::new(|| (0..100).map(|whole| student(whole.into()).inverse_cdf(0.975)).collect());
    TABLE.get(degrees_of_freedom as usize).copied().unwrap_or(NORMAL_95)
}

/// The probability that chance alone puts a value this many standard errors from zero.
pub fn chance(standard_errors: f64, degrees_of_freedom: f64) -> f64 {
    2.0 * student(degrees_of_freedom).sf(standard_errors.abs())
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().mean()
}
