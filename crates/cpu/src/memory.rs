//! Reads that start early, and writes that pass the caches by.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{
    _MM_HINT_T1, _mm_loadu_si128, _mm_prefetch, _mm_sfence, _mm_stream_si128, _mm256_loadu_si256,
    _mm256_stream_si256,
};

use pulp::{Scalar, Simd};

pub const CACHE_LINE: usize = 64;

pub type Line = [u8; CACHE_LINE];

/// An output smaller than this is left in the caches, for whoever reads it next.
const LEAST_STREAMED: usize = 256 << 10;

/// An ordinary store first reads its line from memory, which is a third of a copy's traffic;
/// a non-temporal one does not.
pub fn is_worth_streaming(output_size: usize) -> bool {
    output_size >= LEAST_STREAMED
}

/// Asks for the line of this address, which need not be valid.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    cfg_select! {
        // SAFETY: a prefetch never faults, and every x86-64 has SSE.
        target_arch = "x86_64" => unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) },
        _ => _ = address,
    }
}

/// Writes long stretches of an output. Dropping this makes the stores visible.
pub struct Writer {
    is_non_temporal: bool,
}

impl Writer {
    pub fn for_output_of(size: usize) -> Self {
        Self { is_non_temporal: is_worth_streaming(size) }
    }

    /// Copies `from`, and calls `between_lines` about once for each of its lines.
    ///
    /// # Safety
    /// `to` has room for it, and nothing else touches those bytes until the writer is dropped.
    #[inline(always)]
    pub unsafe fn write(&self, from: &[u8], to: *mut u8, mut between_lines: impl FnMut()) {
        let head = if self.is_non_temporal { to.align_offset(CACHE_LINE) } else { from.len() };
        let (head, rest) = from.split_at(head.min(from.len()));
        let (lines, tail) = rest.as_chunks::<CACHE_LINE>();
        // SAFETY: the caller's promise; and the lines start where `to` is aligned.
        unsafe {
            to.copy_from_nonoverlapping(head.as_ptr(), head.len());
            let mut to = to.add(head.len());
            for line in lines {
                stream(Scalar::new(), line, to);
                to = to.add(CACHE_LINE);
                between_lines();
            }
            to.copy_from_nonoverlapping(tail.as_ptr(), tail.len());
        }
        between_lines();
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        fence();
    }
}

/// Makes this thread's non-temporal stores visible.
pub fn fence() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has SSE.
    unsafe {
        _mm_sfence()
    }
}

/// A non-temporal store.
///
/// # Safety
/// `to` is a line that may be written, and a [`fence`] comes before its next use.
#[inline(always)]
pub unsafe fn stream<S: Simd>(_: S, line: &Line, to: *mut u8) {
    // SAFETY: the caller's promise; every x86-64 has SSE2, and vectors of 32 bytes prove AVX.
    unsafe {
        cfg_select! {
            target_arch = "x86_64" => {
                let from = line.as_ptr();
                if size_of::<S::u8s>() >= 32 {
                    for at in [0, 32] {
                        _mm256_stream_si256(to.add(at).cast(), _mm256_loadu_si256(from.add(at).cast()));
                    }
                } else {
                    for at in [0, 16, 32, 48] {
                        _mm_stream_si128(to.add(at).cast(), _mm_loadu_si128(from.add(at).cast()));
                    }
                }
            }
            _ => to.cast::<Line>().write(*line),
        }
    }
}
