//! The product on NVIDIA's matrix units.

mod candidate;
mod cost;
mod epilogue;
mod format;
mod gemv;
mod hardware;
mod mma;
mod model;
mod peak;
mod prepare;
mod residues;
mod wgmma;

pub use self::{
    candidate::{Candidate, candidates, plan},
    hardware::{Hardware, has_f64_matrix_units},
    model::{Coefficient, Model},
    peak::peak,
    residues::plan_by_residues,
};
