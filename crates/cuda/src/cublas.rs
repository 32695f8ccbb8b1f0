//! cuBLAS, called as well as it can be: with a workspace, and summing in the type that we sum in.

use std::{
    env,
    ffi::{c_int, c_longlong, c_void},
    ptr,
    rc::Rc,
};

use cudarc::cublas::sys::{self, *};
use isobench_core::{Buffer, Bytes, Dtype, Error, Result, ops::Gemm};

use crate::{
    buffer::{CuBuffer, address},
    cublas_version,
    driver::output,
    library::{self, functions},
    queue::Queue,
    toolkit::{self, CUBLAS, Generation},
};

/// What NVIDIA recommends for Hopper, and more than earlier cards use.
const WORKSPACE: Bytes = Bytes::mib(32);

functions! { Functions, "cuBLAS", cublasStatus_t;
    cublasGetProperty(property: libraryPropertyType, value: *mut c_int);
    cublasCreate_v2(handle: *mut cublasHandle_t);
    cublasDestroy_v2(handle: cublasHandle_t);
    cublasSetStream_v2(handle: cublasHandle_t, stream: cudaStream_t);
    cublasSetWorkspace_v2(handle: cublasHandle_t, workspace: *mut c_void, size: usize);
    cublasSetMathMode(handle: cublasHandle_t, mode: cublasMath_t);
    cublasGemmEx(
        handle: cublasHandle_t, op_a: cublasOperation_t, op_b: cublasOperation_t, m: c_int, n: c_int, k: c_int,
        alpha: *const c_void, a: *const c_void, a_type: cudaDataType, lda: c_int,
        b: *const c_void, b_type: cudaDataType, ldb: c_int,
        beta: *const c_void, c: *mut c_void, c_type: cudaDataType, ldc: c_int,
        compute: cublasComputeType_t, algorithm: cublasGemmAlgo_t
    );
    cublasGemmStridedBatchedEx(
        handle: cublasHandle_t, op_a: cublasOperation_t, op_b: cublasOperation_t, m: c_int, n: c_int, k: c_int,
        alpha: *const c_void, a: *const c_void, a_type: cudaDataType, lda: c_int, a_stride: c_longlong,
        b: *const c_void, b_type: cudaDataType, ldb: c_int, b_stride: c_longlong,
        beta: *const c_void, c: *mut c_void, c_type: cudaDataType, ldc: c_int, c_stride: c_longlong,
        batch: c_int, compute: cublasComputeType_t, algorithm: cublasGemmAlgo_t
    );
}

impl Functions {
    fn status_name(&self, code: c_int) -> Option<String> {
        library::status_name(self.library, "cublasGetStatusName", code)
    }

    /// The library, and its version, if it has kernels for the card.
    fn load(card: Generation) -> Result<(Self, String)> {
        use libraryPropertyType::*;
        let library = cublas_version::candidates(card).find_map(|files| toolkit::load(&files).ok());
        let api = Self::new(library.ok_or_else(|| CUBLAS.missing(card))?);
        // SAFETY: the pointer is to a live integer.
        let part = |which| output(|value| unsafe { api.cublasGetProperty(which, value) });
        let (major, minor, patch) =
            (part(MAJOR_VERSION)?, part(MINOR_VERSION)?, part(PATCH_LEVEL)?);
        let version = format!("cuBLAS {major}.{minor}.{patch}");
        if !cublas_version::suits([major, minor].map(i32::cast_unsigned), card) {
            let detail = format!(
                "{version} is older than this card; take it off LD_LIBRARY_PATH, and get a newer \
                 one with `{}`",
                CUBLAS.package(card)
            );
            return Err(Error::Missing { library: "cuBLAS".into(), detail });
        }
        Ok((api, version))
    }
}

/// Whether a variable has cuBLAS multiply `dtype` in other arithmetic than it is asked for, which
/// it does without a word.
fn changes_arithmetic(name: &str, value: &str, dtype: Dtype) -> bool {
    match (name, value) {
        (_, "") => false,
        ("NVIDIA_TF32_OVERRIDE", "0") => dtype == Dtype::Tf32,
        ("NVIDIA_TF32_OVERRIDE", _) => dtype == Dtype::F32,
        (_, "0") => false,
        ("CUBLAS_EMULATE_SINGLE_PRECISION", _) => matches!(dtype, Dtype::F32 | Dtype::Tf32),
        ("CUBLAS_EMULATE_DOUBLE_PRECISION", _) => dtype == Dtype::F64,
        _ => name.starts_with("CUBLAS_EMULATE_"),
    }
}

pub struct Cublas {
    api: Functions,
    pub handle: cublasHandle_t,
    pub workspace: CuBuffer,
    version: String,
    /// Those of NVIDIA's variables that are set, with their values.
    variables: Vec<(String, String)>,
    pub queue: Rc<Queue>,
}

impl Cublas {
    pub fn open(queue: &Rc<Queue>) -> Result<Self> {
        let (api, version) = Functions::load(queue.adapter.generation)?;
        let workspace = CuBuffer::allocate(queue, WORKSPACE)?;
        let variables = env::vars_os()
            .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
            .filter(|(name, _)| name.starts_with("CUBLAS_") || name.starts_with("NVIDIA_"))
            .collect();
        // SAFETY: allocating made the context current. The stream and the workspace outlive the handle.
        unsafe {
            let handle = output(|handle| api.cublasCreate_v2(handle))?;
            let cublas = Self { api, handle, workspace, version, variables, queue: queue.clone() };
            // Setting the stream resets the workspace, so it comes first.
            cublas.api.cublasSetStream_v2(handle, queue.stream.cast())?;
            cublas.api.cublasSetWorkspace_v2(
                handle,
                address(&cublas.workspace) as *mut c_void,
                WORKSPACE.as_usize(),
            )?;
            cublas.api.cublasSetMathMode(
                handle,
                cublasMath_t::CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION,
            )?;
            Ok(cublas)
        }
    }

    pub fn library(&self) -> &'static libloading::Library {
        self.api.library
    }

    /// As in "cuBLAS 13.1.0".
    pub fn version(&self) -> &str {
        &self.version
    }

    /// Queues the product. cuBLAS is column-major, so it is given the transposed one: `b` comes first.
    pub fn multiply(&self, gemm: &Gemm, buffers: &[&dyn Buffer]) -> Result<()> {
        use {cublasComputeType_t::*, cudaDataType::*};
        let mut set = self.variables.iter();
        if let Some((name, value)) = set.find(|(n, v)| changes_arithmetic(n, v, gemm.dtype)) {
            return Err(Error::unsupported(format!(
                "{name}={value} changes how cuBLAS multiplies {}; unset it for this baseline",
                gemm.dtype
            )));
        }
        let (element, compute) = match gemm.dtype {
            Dtype::F16 => (CUDA_R_16F, CUBLAS_COMPUTE_32F),
            Dtype::Bf16 => (CUDA_R_16BF, CUBLAS_COMPUTE_32F),
            Dtype::Tf32 => (CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32),
            Dtype::F64 => (CUDA_R_64F, CUBLAS_COMPUTE_64F),
            _ => (CUDA_R_32F, CUBLAS_COMPUTE_32F),
        };
        let narrow = |extent: u64| {
            c_int::try_from(extent)
                .map_err(|_| Error::unsupported("cuBLAS takes extents under 2^31"))
        };
        let (m, n, k, batch) =
            (narrow(gemm.m)?, narrow(gemm.n)?, narrow(gemm.k)?, narrow(gemm.batch)?);
        let layout = |transposed: bool, rows: c_int, columns: c_int| match transposed {
            true => (cublasOperation_t::CUBLAS_OP_T, rows.max(1)),
            false => (cublasOperation_t::CUBLAS_OP_N, columns.max(1)),
        };
        let ((op_a, lda), (op_b, ldb)) =
            (layout(gemm.transpose_a, m, k), layout(gemm.transpose_b, k, n));
        let factors = [gemm.alpha, gemm.beta].map(|factor| (factor, factor as f32));
        let [alpha, beta] = factors.each_ref().map(|(wide, narrow)| match gemm.dtype {
            Dtype::F64 => ptr::from_ref(wide).cast::<c_void>(),
            _ => ptr::from_ref(narrow).cast(),
        });
        let [a, b, c] = [0, 1, 2].map(|position| address(buffers[position]) as *mut c_void);
        let [a_stride, b_stride, c_stride] = [gemm.m * gemm.k, gemm.k * gemm.n, gemm.m * gemm.n]
            .map(|size| size.max(1).cast_signed());
        let (api, handle, algorithm) =
            (&self.api, self.handle, cublasGemmAlgo_t::CUBLAS_GEMM_DFALT);
        self.queue.enter()?;
        // SAFETY: the buffers hold the case's matrices, and the factors are read before the call returns.
        #[rustfmt::skip]
        let status = unsafe {
            match batch {
                1 => api.cublasGemmEx(
                    handle, op_b, op_a, n, m, k, alpha, b, element, ldb, a, element, lda,
                    beta, c, element, n, compute, algorithm,
                ),
                _ => api.cublasGemmStridedBatchedEx(
                    handle, op_b, op_a, n, m, k, alpha, b, element, ldb, b_stride, a, element, lda, a_stride,
                    beta, c, element, n, c_stride, batch, compute, algorithm,
                ),
            }
        };
        status.map_err(declined)
    }
}

/// A skip, if the library says that it has no code for the product.
pub fn declined(error: Error) -> Error {
    use cublasStatus_t::*;
    let refusals = [CUBLAS_STATUS_NOT_SUPPORTED, CUBLAS_STATUS_ARCH_MISMATCH];
    match error {
        Error::Call { code, .. } if refusals.iter().any(|&status| status as i64 == code) => {
            Error::unsupported(format!("cuBLAS does not take this product on this card: {error}"))
        }
        error => error,
    }
}

impl Drop for Cublas {
    fn drop(&mut self) {
        // SAFETY: this is the handle's only owner.
        self.queue.release(|_| unsafe { self.api.cublasDestroy_v2(self.handle) });
    }
}
