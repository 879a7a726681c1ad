//! What can go wrong in making a field.

/// A field could not be read, made or stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A line of a text is at fault.
    #[error("line {line}: {cause}")]
    Line {
        /// Counted from 1.
        line: u64,
        /// What is wrong.
        cause: String,
    },
    /// A place in a binary file is at fault.
    #[error("offset {offset}: {cause}")]
    Offset {
        /// In bytes from the start.
        offset: usize,
        /// What is wrong.
        cause: String,
    },
    /// The field as a whole is at fault, or does not suit what was asked for.
    #[error("{0}")]
    Invalid(String),
    /// Memory could not be had.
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

/// An empty vector with room for `len` items, where the allocator's refusal is an error.
pub(super) fn with_room<T>(len: usize) -> Result<Vec<T>, Error> {
    let (mut items, bytes) = (Vec::new(), len.saturating_mul(size_of::<T>()));
    items.try_reserve_exact(len).map_err(|_| vecmem::Error::OutOfHostMemory { bytes })?;
    Ok(items)
}
