//! The CUDA driver's fills, copies and waits, on raw addresses.
//!
//! During a *graph capture*, the work that is queued on a stream is not run, but recorded into a
//! CUDA graph that can be replayed later.
#![allow(unsafe_code)]

use std::sync::Arc;

use cudarc::driver::sys::{self, CUresult, CUstream};
use cudarc::driver::{CudaContext, CudaStream, result};

use crate::Error;

/// Calls `queue` to put work on this thread's per-thread stream, and waits for that work. That
/// stream costs nothing to create, and neither waits for cudarc's non-blocking streams nor disturbs
/// their graph captures.
pub(crate) fn run(
    context: &Arc<CudaContext>,
    queue: impl FnOnce(CUstream) -> Result<(), Error>,
) -> Result<(), Error> {
    let stream = context.per_thread_stream();
    queue(enter(&stream)?)?;
    wait(&stream)
}

/// Waits until nothing runs on `stream`, because its work is done or the context is lost.
///
/// Callers rely on this guarantee to free memory. cudarc's own `synchronize` does not give it: if
/// an earlier `Drop` has left an error in the context, it returns that error without waiting.
///
/// # Errors
///
/// Returns the error that the driver reports for the stream or its context.
///
/// # Aborts
///
/// Aborts the process if a graph capture is open on `stream`. Waiting is then impossible, and
/// returning would let the caller free memory that is still in use.
pub fn wait(stream: &CudaStream) -> Result<(), Error> {
    // Switch this thread to the relaxed capture mode for the wait. In any other mode, a graph
    // capture on an unrelated stream forbids waiting.
    let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: the stream is borrowed, and keeps its context alive.
    let waited = unsafe {
        result::ctx::set_current(stream.context().cu_ctx())?;
        sys::cuThreadExchangeStreamCaptureMode(&raw mut mode).result()?;
        let waited = sys::cuStreamSynchronize(stream.cu_stream());
        sys::cuThreadExchangeStreamCaptureMode(&raw mut mode).result()?;
        waited
    };
    if matches!(
        waited,
        CUresult::CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED
            | CUresult::CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
            | CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
    ) {
        // Unwinding would free memory under a running copy.
        eprintln!(
            "vecmem cannot wait for its copies: a graph capture was left open on their stream"
        );
        std::process::abort();
    }
    Ok(waited.result()?)
}

/// Makes the context of `stream` current, and returns the stream's handle. A stream that is being
/// captured is refused, because the graph would outlive the memory that it refers to.
pub(crate) fn enter(stream: &CudaStream) -> Result<CUstream, Error> {
    stream.context().bind_to_thread()?;
    match stream.capture_status()? {
        sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE => Ok(stream.cu_stream()),
        _ => Err(Error::Capturing),
    }
}

/// Queues a fill with zeroes.
///
/// # Safety
///
/// `stream` must belong to the current context. The range must be memory that the GPU can reach,
/// and must stay allocated and otherwise unused until the stream has done the fill.
pub(crate) unsafe fn zero(start: *mut u8, bytes: usize, stream: CUstream) -> Result<(), Error> {
    if bytes > 0 {
        // SAFETY: by the caller's promise.
        unsafe { result::memset_d8_async(start as u64, 0, bytes, stream) }?;
    }
    Ok(())
}

/// Queues a copy. The driver infers its direction from the addresses.
///
/// # Safety
///
/// `stream` must belong to the current context. Until the stream has done the copy, both ranges
/// must stay allocated, and nothing else may write the source, or read or write the destination.
pub(crate) unsafe fn copy(
    from: *const u8,
    to: *mut u8,
    bytes: usize,
    stream: CUstream,
) -> Result<(), Error> {
    if bytes > 0 {
        // SAFETY: by the caller's promise.
        unsafe { sys::cuMemcpyAsync(to as u64, from as u64, bytes, stream) }.result()?;
    }
    Ok(())
}
