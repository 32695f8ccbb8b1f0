//! NVRTC, which needs no GPU.

use std::{
    ffi::{CString, c_char, c_int},
    fmt,
    path::PathBuf,
    ptr::null,
};

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};
use isobench_core::{Error, Result};

use crate::{
    driver::output,
    library::{self, functions},
    toolkit::{self, Generation, NVRTC, NvrtcState},
};

functions! { Functions, "NVRTC", nvrtcResult;
    nvrtcVersion(major: *mut c_int, minor: *mut c_int);
    nvrtcGetNumSupportedArchs(count: *mut c_int);
    nvrtcGetSupportedArchs(architectures: *mut c_int);
    nvrtcCreateProgram(
        program: *mut nvrtcProgram, source: *const c_char, name: *const c_char, header_count: c_int,
        headers: *const *const c_char, header_names: *const *const c_char
    );
    nvrtcCompileProgram(program: nvrtcProgram, count: c_int, options: *const *const c_char);
    nvrtcGetProgramLogSize(program: nvrtcProgram, size: *mut usize);
    nvrtcGetProgramLog(program: nvrtcProgram, log: *mut c_char);
    nvrtcGetPTXSize(program: nvrtcProgram, size: *mut usize);
    nvrtcGetPTX(program: nvrtcProgram, ptx: *mut c_char);
    nvrtcGetCUBINSize(program: nvrtcProgram, size: *mut usize);
    nvrtcGetCUBIN(program: nvrtcProgram, cubin: *mut c_char);
    nvrtcDestroyProgram(program: *mut nvrtcProgram);
}

impl Functions {
    fn status_name(&self, code: c_int) -> Option<String> {
        library::status_name(self.library, "nvrtcGetErrorString", code)
    }
}

pub struct Nvrtc {
    api: Functions,
    files: Vec<PathBuf>,
    version: (c_int, c_int),
    architectures: Vec<c_int>,
}

#[derive(Clone)]
pub struct Compiled {
    /// Machine code. Unlike PTX, it loads on a driver of an older minor version than the compiler's.
    pub cubin: Vec<u8>,
    pub ptx: String,
    pub log: String,
}

impl Nvrtc {
    /// Where the NVRTC for all of `cards` is, or what would provide one. `None` with no card.
    pub(crate) fn state(cards: &[Generation]) -> Option<NvrtcState> {
        // The oldest card limits how new the toolkit can be.
        let oldest = *cards.iter().min_by_key(|card| card.sm)?;
        Some(match Self::copies(oldest).find(|nvrtc| cards.iter().all(|&card| nvrtc.knows(card))) {
            Some(nvrtc) => NvrtcState::Found { name: nvrtc.to_string(), files: nvrtc.files },
            None => NvrtcState::Missing(NVRTC.package(oldest)),
        })
    }

    pub(crate) fn find(card: Generation) -> Result<Self> {
        Self::copies(card).find(|nvrtc| nvrtc.knows(card)).ok_or_else(|| NVRTC.missing(card))
    }

    fn copies(card: Generation) -> impl Iterator<Item = Self> {
        NVRTC.copies(card).filter_map(|files| Self::open(files).ok())
    }

    fn knows(&self, card: Generation) -> bool {
        self.architectures.contains(&card.sm.cast_signed())
    }

    /// `files` are `libnvrtc`, then its `libnvrtc-builtins`.
    pub fn open(files: Vec<PathBuf>) -> Result<Self> {
        let (api, mut version) = (Functions::new(toolkit::load(&files)?), (0, 0));
        // SAFETY: the pointers are to live integers, and the list has the length that was asked for.
        unsafe {
            api.nvrtcVersion(&mut version.0, &mut version.1)?;
            let mut architectures =
                vec![0; output(|count| api.nvrtcGetNumSupportedArchs(count))? as usize];
            api.nvrtcGetSupportedArchs(architectures.as_mut_ptr())?;
            Ok(Self { api, files, version, architectures })
        }
    }

    /// Compiles for a compute capability times ten. `options` are NVRTC's own.
    pub fn compile(&self, source: &str, sm: u32, options: &[&str]) -> Result<Compiled> {
        // Hopper's matrix instructions exist only in its architecture-specific target.
        let target = format!(
            "--gpu-architecture=sm_{sm}{}",
            if sm == 90 && self.version.0 >= 12 { "a" } else { "" }
        );
        let terminated = |text: &str| {
            CString::new(text).map_err(|error| Error::Compile { log: error.to_string() })
        };
        let options: Vec<CString> = [&*target, "--std=c++17"]
            .iter()
            .chain(options)
            .copied()
            .map(terminated)
            .collect::<Result<_>>()?;
        let pointers: Vec<*const c_char> = options.iter().map(|option| option.as_ptr()).collect();
        let (api, source) = (&self.api, terminated(source)?);
        // SAFETY: the strings outlive the program, which is destroyed once, after its last use.
        unsafe {
            let mut program = output(|program| {
                api.nvrtcCreateProgram(
                    program,
                    source.as_ptr(),
                    c"plan.cu".as_ptr(),
                    0,
                    null(),
                    null(),
                )
            })?;
            let status =
                api.nvrtcCompileProgram(program, pointers.len() as c_int, pointers.as_ptr());
            let compiled = self.products(program, status);
            api.nvrtcDestroyProgram(&mut program)?;
            compiled
        }
    }

    /// # Safety
    /// `program` is live.
    unsafe fn products(&self, program: nvrtcProgram, status: Result<()>) -> Result<Compiled> {
        type Getter<T> = unsafe fn(&Functions, nvrtcProgram, *mut T) -> Result<()>;
        // SAFETY: each buffer has the size that NVRTC gives for it.
        let bytes = |size: Getter<usize>, content: Getter<c_char>| unsafe {
            let mut bytes = vec![0u8; output(|length| size(&self.api, program, length))?];
            content(&self.api, program, bytes.as_mut_ptr().cast()).map(|()| bytes)
        };
        let text =
            |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned();
        let log = text(bytes(Functions::nvrtcGetProgramLogSize, Functions::nvrtcGetProgramLog)?);
        // A kernel says with `#error` what it needs of the compiler.
        if let Some((_, need)) = log.lines().find_map(|line| line.split_once("#error directive: "))
        {
            return Err(Error::unsupported(format!("{need}, and this is {self}")));
        }
        if let Err(error) = status {
            return Err(if log.is_empty() { error } else { Error::Compile { log } });
        }
        let ptx = text(bytes(Functions::nvrtcGetPTXSize, Functions::nvrtcGetPTX)?);
        Ok(Compiled {
            cubin: bytes(Functions::nvrtcGetCUBINSize, Functions::nvrtcGetCUBIN)?,
            ptx,
            log,
        })
    }
}

impl fmt::Display for Nvrtc {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "NVRTC {}.{}", self.version.0, self.version.1)
    }
}
