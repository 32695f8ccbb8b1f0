//! cuBLASLt, the baseline for 8-bit products. Its fast accumulation is left off, as it is by default.

use std::{
    ffi::{c_int, c_void},
    ptr::{self, null_mut},
    rc::Rc,
};

use cudarc::{
    cublas::sys::cublasOperation_t,
    cublaslt::sys::{self, *},
};
use isobench_core::{Buffer, Dtype, Error, Kernel, Result, ops::Gemm};

use crate::{
    buffer::address,
    cublas::{Cublas, declined},
    library::{self, functions},
};

functions! { Functions, "cuBLASLt", cublasStatus_t;
    cublasLtMatmulDescCreate(operation: *mut cublasLtMatmulDesc_t, compute: cublasComputeType_t, scale: cudaDataType);
    cublasLtMatmulDescSetAttribute(
        operation: cublasLtMatmulDesc_t, attribute: cublasLtMatmulDescAttributes_t, value: *const c_void, size: usize
    );
    cublasLtMatmulDescDestroy(operation: cublasLtMatmulDesc_t);
    cublasLtMatrixLayoutCreate(layout: *mut cublasLtMatrixLayout_t, element: cudaDataType, rows: u64, columns: u64, pitch: i64);
    cublasLtMatrixLayoutSetAttribute(
        layout: cublasLtMatrixLayout_t, attribute: cublasLtMatrixLayoutAttribute_t, value: *const c_void, size: usize
    );
    cublasLtMatrixLayoutDestroy(layout: cublasLtMatrixLayout_t);
    cublasLtMatmulPreferenceCreate(preference: *mut cublasLtMatmulPreference_t);
    cublasLtMatmulPreferenceSetAttribute(
        preference: cublasLtMatmulPreference_t, attribute: cublasLtMatmulPreferenceAttributes_t, value: *const c_void, size: usize
    );
    cublasLtMatmulPreferenceDestroy(preference: cublasLtMatmulPreference_t);
    cublasLtMatmulAlgoGetHeuristic(
        handle: cublasLtHandle_t, operation: cublasLtMatmulDesc_t, a: cublasLtMatrixLayout_t, b: cublasLtMatrixLayout_t,
        c: cublasLtMatrixLayout_t, d: cublasLtMatrixLayout_t, preference: cublasLtMatmulPreference_t,
        wanted: c_int, suggestions: *mut cublasLtMatmulHeuristicResult_t, found: *mut c_int
    );
    cublasLtMatmul(
        handle: cublasLtHandle_t, operation: cublasLtMatmulDesc_t, alpha: *const c_void,
        a: *const c_void, a_layout: cublasLtMatrixLayout_t, b: *const c_void, b_layout: cublasLtMatrixLayout_t,
        beta: *const c_void, c: *const c_void, c_layout: cublasLtMatrixLayout_t, d: *mut c_void, d_layout: cublasLtMatrixLayout_t,
        algorithm: *const cublasLtMatmulAlgo_t, workspace: *mut c_void, workspace_size: usize, stream: cudaStream_t
    );
}

impl Functions {
    fn status_name(&self, code: c_int) -> Option<String> {
        library::status_name(self.library, "cublasLtGetStatusName", code)
    }
}

/// A product, with the algorithm that cuBLASLt suggests first. As for cuBLAS, `b` comes before `a`.
pub struct Matmul {
    api: Functions,
    operation: cublasLtMatmulDesc_t,
    /// Of `b`, `a` and `c`.
    layouts: [cublasLtMatrixLayout_t; 3],
    preference: cublasLtMatmulPreference_t,
    algorithm: cublasLtMatmulAlgo_t,
    /// The bits of alpha and beta, in the type of the sums.
    factors: [u32; 2],
    cublas: Rc<Cublas>,
}

fn pointer<T>(value: &T) -> *const c_void {
    ptr::from_ref(value).cast()
}

impl Matmul {
    pub fn new(cublas: Rc<Cublas>, gemm: &Gemm) -> Result<Self> {
        if gemm.without_unread_terms().k == 0 {
            return Err(Error::unsupported("cuBLASLt is given no product without terms"));
        }
        let mut matmul = Self {
            // cuBLAS links to cuBLASLt, so the one library gives the functions of both.
            api: Functions::new(cublas.library()),
            operation: null_mut(),
            layouts: [null_mut(); 3],
            preference: null_mut(),
            algorithm: cublasLtMatmulAlgo_t { data: [0; 8] },
            factors: [gemm.alpha, gemm.beta].map(|factor| gemm.types().sum.encode(factor) as u32),
            cublas,
        };
        matmul.cublas.queue.enter()?;
        match matmul.describe(gemm).and_then(|()| matmul.choose_algorithm()) {
            Ok(()) => Ok(matmul),
            // That is its answer to a type or a factor that this version does not have.
            Err(error @ Error::Call { code, .. })
                if code == cublasStatus_t::CUBLAS_STATUS_INVALID_VALUE as i64 =>
            {
                Err(Error::unsupported(format!(
                    "this cuBLASLt does not take this product: {error}"
                )))
            }
            Err(error) => Err(declined(error)),
        }
    }

    fn describe(&mut self, gemm: &Gemm) -> Result<()> {
        use {
            cublasComputeType_t::*, cublasLtMatmulDescAttributes_t::*,
            cublasLtMatrixLayoutAttribute_t::*, cublasOperation_t::*, cudaDataType::*,
        };
        let (compute, input, sum, result) = match gemm.dtype {
            Dtype::I8 => (CUBLAS_COMPUTE_32I, CUDA_R_8I, CUDA_R_32I, CUDA_R_32I),
            _ => (CUBLAS_COMPUTE_32F, CUDA_R_8F_E4M3, CUDA_R_32F, CUDA_R_16BF),
        };
        let (api, &Gemm { m, n, k, transpose_a, transpose_b, .. }) = (&self.api, gemm);
        let batch = i32::try_from(gemm.batch)
            .map_err(|_| Error::unsupported("cuBLASLt takes batches under 2^31"))?;
        // Each matrix as it is stored: its innermost extent first.
        let matrices = [
            (input, if transpose_b { [k, n] } else { [n, k] }),
            (input, if transpose_a { [m, k] } else { [k, m] }),
            (result, [n, m]),
        ];
        let orders = [
            (CUBLASLT_MATMUL_DESC_TRANSA, transpose_b),
            (CUBLASLT_MATMUL_DESC_TRANSB, transpose_a),
        ];
        // SAFETY: each attribute has the type that the header gives it, and is copied.
        unsafe {
            api.cublasLtMatmulDescCreate(&mut self.operation, compute, sum)?;
            for (attribute, is_transposed) in orders {
                let order = if is_transposed { CUBLAS_OP_T } else { CUBLAS_OP_N };
                api.cublasLtMatmulDescSetAttribute(
                    self.operation,
                    attribute,
                    pointer(&order),
                    size_of_val(&order),
                )?;
            }
            for (layout, (element, [rows, columns])) in self.layouts.iter_mut().zip(matrices) {
                api.cublasLtMatrixLayoutCreate(layout, element, rows, columns, rows.cast_signed())?;
                let set = |attribute, value, size| {
                    api.cublasLtMatrixLayoutSetAttribute(*layout, attribute, value, size)
                };
                let stride = (rows * columns).cast_signed();
                set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, pointer(&batch), size_of_val(&batch))?;
                if batch > 1 {
                    set(
                        CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                        pointer(&stride),
                        size_of_val(&stride),
                    )?;
                }
            }
        }
        Ok(())
    }

    fn choose_algorithm(&mut self) -> Result<()> {
        use cublasLtMatmulPreferenceAttributes_t::*;
        let (api, [b, a, c], mut found) = (&self.api, self.layouts, 0);
        let workspace = self.cublas.workspace.size().0;
        // Otherwise split-K may add its partial sums in bf16.
        let reduction = cublasLtReductionScheme_t::CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE as u32;
        // SAFETY: the descriptions are live, and there is room for the one suggestion, which may be zeros. A handle of
        // cuBLAS is one of cuBLASLt too.
        let suggestion = unsafe {
            api.cublasLtMatmulPreferenceCreate(&mut self.preference)?;
            let set = |attribute, value, size| {
                api.cublasLtMatmulPreferenceSetAttribute(self.preference, attribute, value, size)
            };
            set(
                CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                pointer(&workspace),
                size_of_val(&workspace),
            )?;
            set(
                CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                pointer(&reduction),
                size_of_val(&reduction),
            )?;
            let mut first = std::mem::zeroed();
            api.cublasLtMatmulAlgoGetHeuristic(
                self.cublas.handle.cast(),
                self.operation,
                b,
                a,
                c,
                c,
                self.preference,
                1,
                &mut first,
                &mut found,
            )?;
            first
        };
        self.algorithm = suggestion.algo;
        match found {
            0 => Err(Error::unsupported("cuBLASLt has no kernel for this product on this card")),
            _ => Ok(()),
        }
    }
}

impl Kernel for Matmul {
    fn launch(&self, buffers: &[&dyn Buffer]) -> Result<()> {
        let Cublas { handle, workspace, queue, .. } = &*self.cublas;
        let [a, b, c] = [0, 1, 2].map(|position| address(buffers[position]) as *mut c_void);
        let ([alpha, beta], [b_layout, a_layout, c_layout]) = (&self.factors, self.layouts);
        queue.enter()?;
        // SAFETY: the buffers hold the case's matrices, and the factors are read before the call returns.
        #[rustfmt::skip]
        let status = unsafe {
            self.api.cublasLtMatmul(
                handle.cast(), self.operation, pointer(alpha), b, b_layout, a, a_layout,
                pointer(beta), c, c_layout, c, c_layout, &self.algorithm,
                address(workspace) as *mut c_void, workspace.size().as_usize(), queue.stream.cast(),
            )
        };
        status.map_err(declined)
    }

    fn library(&self) -> Option<String> {
        Some(self.cublas.version().replace("cuBLAS", "cuBLASLt"))
    }
}

impl Drop for Matmul {
    fn drop(&mut self) {
        // SAFETY: this is their only owner, and queued work does not refer to them.
        unsafe {
            if !self.preference.is_null() {
                _ = self.api.cublasLtMatmulPreferenceDestroy(self.preference);
            }
            for layout in self.layouts.into_iter().filter(|layout| !layout.is_null()) {
                _ = self.api.cublasLtMatrixLayoutDestroy(layout);
            }
            if !self.operation.is_null() {
                _ = self.api.cublasLtMatmulDescDestroy(self.operation);
            }
        }
    }
}
