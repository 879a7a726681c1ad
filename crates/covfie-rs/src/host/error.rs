//! The error type of this crate.

/// A field could not be read, made or stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A line of a text file is invalid.
    #[error("line {line}: {cause}")]
    Line {
        /// The number of the line, counted from 1.
        line: u64,
        /// A description of the problem.
        cause: String,
    },
    /// A part of a binary file is invalid.
    #[error("offset {offset}: {cause}")]
    Offset {
        /// The position of the problem, in bytes from the start of the file.
        offset: usize,
        /// A description of the problem.
        cause: String,
    },
    /// The field as a whole is invalid, or does not support the operation.
    #[error("{0}")]
    Invalid(String),
    /// Memory could not be allocated.
    #[error(transparent)]
    Memory(#[from] vecmem::Error),
    /// The CUDA driver refused a call.
    #[cfg(feature = "cuda")]
    #[error("the CUDA driver reports {:?} for a texture", .0.0)]
    Cuda(#[from] cudarc::driver::DriverError),
}

impl Error {
    pub(super) fn on_line(line: u64, cause: impl Into<String>) -> Self {
        Self::Line { line, cause: cause.into() }
    }

    pub(super) fn at_offset(offset: usize, cause: impl Into<String>) -> Self {
        Self::Offset { offset, cause: cause.into() }
    }

    pub(super) fn invalid(cause: impl Into<String>) -> Self {
        Self::Invalid(cause.into())
    }
}

/// Returns an empty vector with capacity for `len` items, or an error if the allocation fails.
pub(super) fn try_with_capacity<T>(len: usize) -> Result<Vec<T>, Error> {
    let (mut items, bytes) = (Vec::new(), len.saturating_mul(size_of::<T>()));
    items.try_reserve_exact(len).map_err(|_| vecmem::Error::OutOfHostMemory { bytes })?;
    Ok(items)
}
