//! An application's kernels, and what each must give for any inputs.

use std::sync::Arc;

use isobench_core::{
    Dtype,
    ops::{Data, Gather, Gemm, Indices, Permute},
};

use crate::{Input, Reference, Values, Workload, workloads::gemm::reference};

/// Every device and framework has it.
pub(super) const DTYPE: Dtype = Dtype::F32;

pub(super) enum Op {
    Permute(Permute),
    Gather(Gather),
    Gemm(Gemm),
}

pub(super) enum Expected {
    /// Each element is one of the inputs'.
    Exactly(Input),
    /// Its rounding is the kernel's own.
    Within(Box<dyn Reference>),
}

impl Op {
    pub fn transpose(rows: u64, columns: u64) -> Self {
        Self::Permute(Permute { dtype: DTYPE, shape: vec![rows, columns], perm: vec![1, 0] })
    }

    /// `count` of the rows of a matrix.
    pub fn take_rows([rows, columns]: [u64; 2], count: u64) -> Self {
        Self::Gather(Gather {
            dtype: DTYPE,
            shape: vec![rows, columns],
            axis: 0,
            count,
            indices: Indices::Random,
        })
    }

    pub fn product([m, n, k]: [u64; 3], transpose_b: bool) -> Self {
        Self::Gemm(Gemm {
            dtype: DTYPE,
            m,
            n,
            k,
            batch: 1,
            transpose_a: false,
            transpose_b,
            alpha: 1.0,
            beta: 0.0,
            data: Data::Uniform,
        })
    }

    pub fn workload(&self) -> &dyn Workload {
        match self {
            Self::Permute(op) => op,
            Self::Gather(op) => op,
            Self::Gemm(op) => op,
        }
    }

    pub fn expected(&self, inputs: &[Input]) -> Expected {
        let source = inputs[0].clone();
        let element: Arc<dyn Fn(u64, u64) -> f64 + Send + Sync> = match self {
            Self::Gemm(gemm) => {
                return Expected::Within(reference::new(gemm, source, inputs[1].clone(), None));
            }
            Self::Permute(Permute { shape, perm, .. }) => {
                let axis = |&axis: &usize| (shape[axis], shape[axis + 1..].iter().product::<u64>());
                let fastest_first: Vec<_> = perm.iter().rev().map(axis).collect();
                Arc::new(move |at, _| {
                    let step = |(left, from), &(extent, stride): &(u64, u64)| {
                        (left / extent, from + left % extent * stride)
                    };
                    source.value(fastest_first.iter().fold((at, 0), step).1)
                })
            }
            Self::Gather(gather) => {
                let (index, extent, count, inner) =
                    (inputs[1].clone(), gather.extent(), gather.count, gather.inner());
                Arc::new(move |at, _| {
                    let (slab, position) = (at / inner / count, at / inner % count);
                    source
                        .value((slab * extent + index.value(position) as u64) * inner + at % inner)
                })
            }
        };
        Expected::Exactly(Input::new("moved", self.workload().output(), Values::Custom(element)))
    }
}
