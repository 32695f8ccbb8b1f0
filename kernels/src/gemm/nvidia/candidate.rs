//! The kernels and tilings that could compute a product, and the choice among them.

use std::{fmt, iter::once};

use isobench_core::{Code, Implementation, Plan, Result};

use super::{cost::Cost, format::Format, gemv, hardware::Hardware, mma, model::Model, wgmma};
use crate::gemm::{
    portable,
    product::{Product, cheapest},
};

/// One way to compute a product on NVIDIA's matrix units. Its text is unique among the product's.
#[derive(Clone, Copy, Debug)]
pub struct Candidate<'a> {
    product: Product<'a>,
    card: Hardware,
    kernel: Kernel,
}

#[derive(Clone, Copy, Debug)]
enum Kernel {
    Gemv(gemv::Shape),
    Mma(mma::Shape),
    Wgmma(wgmma::Shape),
}

impl Candidate<'_> {
    /// The nanoseconds that `model` expects it to take.
    pub fn time(&self, model: &Model) -> f64 {
        let cost = Cost { product: &self.product, card: self.card, model };
        match self.kernel {
            Kernel::Gemv(shape) => shape.time(cost),
            Kernel::Mma(shape) => shape.time(cost),
            Kernel::Wgmma(shape) => shape.time(cost),
        }
    }

    pub fn implementation(&self) -> Result<Implementation> {
        Ok(implementation(&self.product, self.plan()?))
    }

    pub(super) fn plan(&self) -> Result<Plan> {
        let Self { product, card, kernel } = self;
        match kernel {
            Kernel::Gemv(shape) => shape.plan(product, *card),
            Kernel::Mma(shape) => shape.plan(product, *card),
            Kernel::Wgmma(shape) => shape.plan(product, *card),
        }
    }

    /// What it shares with the candidates that differ from it only in sizes.
    pub fn kind(&self) -> String {
        let kernel = match self.kernel {
            Kernel::Gemv(_) => "gemv".into(),
            Kernel::Mma(shape) => format!("mma {}", shape.epilogue),
            Kernel::Wgmma(shape) => format!("wgmma {} {}", shape.epilogue, shape.multicast),
        };
        let swapped = if self.product.swapped { " swapped" } else { "" };
        let transposed = if self.product.a.needs_transposing || self.product.b.needs_transposing {
            " transposed"
        } else {
            ""
        };
        format!("{kernel}{swapped}{transposed}")
    }
}

impl fmt::Display for Candidate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ", self.kind())?;
        match self.kernel {
            Kernel::Gemv(shape) => write!(f, "{} warps={}", shape.tiling, shape.warps),
            Kernel::Mma(mma::Shape { tiling, warp: [m, n], stages, .. }) => {
                write!(f, "{tiling} warp={m}x{n} stages={stages}")
            }
            Kernel::Wgmma(shape) => write!(f, "{}", shape.tiling),
        }
    }
}

/// All the candidates for a product that has terms.
pub fn candidates<'a>(product: &Product<'a>, card: Hardware) -> Vec<Candidate<'a>> {
    let product = &match Format::of(product.precision).width() {
        1 => Product { a: product.k_major(product.a), b: product.k_major(product.b), ..*product },
        _ => *product,
    };
    let mut candidates = vec![];
    let mut add = |product, kernel| candidates.push(Candidate { product, card, kernel });
    mma::shapes(product, card).into_iter().for_each(|shape| add(*product, Kernel::Mma(shape)));
    for product in once(*product).chain((!product.of_residues).then(|| product.swap())) {
        gemv::shapes(&product, card)
            .into_iter()
            .for_each(|shape| add(product, Kernel::Gemv(shape)));
        if let Some(product) = wgmma::readable(product, card) {
            for shape in wgmma::shapes(&product, card) {
                add(product, Kernel::Wgmma(shape));
            }
        }
    }
    candidates
}

pub fn plan(product: &Product, card: Hardware) -> Result<Implementation> {
    if product.gemm.k == 0 {
        return Ok(implementation(product, portable::direct(product)));
    }
    quickest(product, card).implementation()
}

pub fn quickest<'a>(product: &Product<'a>, card: Hardware) -> Candidate<'a> {
    cheapest(candidates(product, card).into_iter(), |candidate| candidate.time(Model::fitted()))
}

fn implementation(product: &Product, plan: Plan) -> Implementation {
    let format = Format::of(product.precision);
    Implementation { code: Code::Plan(plan), unit: Some(format.unit()), passes: format.passes() }
}
