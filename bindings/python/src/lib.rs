//! The extension module `traccc._native`, which the Python package wraps. `_native.pyi` declares
//! its types. Every slow call releases the GIL.

mod alignment;
mod reconstructor;
mod result;

use std::fmt::Display;
use std::path::PathBuf;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;

pyo3::create_exception!(traccc, Error, PyException, "The base class of the tracker's exceptions.");
pyo3::create_exception!(traccc, InputError, Error, "A setting, a file or an event cannot be used.");
pyo3::create_exception!(
    traccc,
    BackendError,
    Error,
    "The GPU is missing or has failed, or memory has run out."
);
pyo3::create_exception!(
    traccc,
    QueueFullError,
    Error,
    "The queue is full, so the event was not submitted."
);

fn bad_input(cause: impl Display) -> PyErr {
    InputError::new_err(cause.to_string())
}

fn to_exception(error: traccc::Error) -> PyErr {
    use traccc::Error::{Backend, Gpu, Memory, NoGpu, OutOfMemory};
    match error {
        NoGpu(_) | Backend(_) | Gpu { .. } | OutOfMemory { .. } | Memory(_) => {
            BackendError::new_err(error.to_string())
        }
        _ => bad_input(error),
    }
}

fn setup_exception(error: traccc::SetupError) -> PyErr {
    match error {
        traccc::SetupError::File(error) => bad_input(error),
        traccc::SetupError::Chain(error) => to_exception(error),
    }
}

#[pyfunction]
fn find_events(py: Python<'_>, path: PathBuf, kind: &str) -> PyResult<Vec<(u64, PathBuf)>> {
    let files = py.detach(|| traccc::io::find_events(&path, kind)).map_err(bad_input)?;
    Ok(files.iter().filter_map(|file| Some((file.number, file.source.path()?.into()))).collect())
}

#[pyfunction]
fn check_detector(
    py: Python<'_>,
    surfaces: PathBuf,
    digitization: Option<PathBuf>,
    material: Vec<PathBuf>,
) -> PyResult<()> {
    let mut files = traccc::io::DetectorFiles::new(surfaces);
    files.segmentation = digitization.map(Into::into);
    files.material = material.into_iter().map(Into::into).collect();
    py.detach(|| files.read().map(drop)).map_err(bad_input)
}

/// Runs the `traccc` program, and returns its exit status. Only `_traccc_program` calls it, in a process of its own.
#[pyfunction]
#[allow(unsafe_code)]
fn run_program(py: Python<'_>, arguments: Vec<std::ffi::OsString>) -> u8 {
    // SAFETY: that module imports nothing that starts a thread.
    py.detach(|| unsafe { traccc::cli::run(arguments) })
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::alignment::{AlignmentError, align};
    #[pymodule_export]
    use super::reconstructor::{Event, EventSource, Reconstructor, Ticket};
    #[pymodule_export]
    use super::{
        BackendError, Error, InputError, QueueFullError, check_detector, find_events, run_program,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
