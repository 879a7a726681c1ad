//! What can go wrong in setting up or running the chain.

/// The chain could not be set up or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of its range.
    #[error("configuration: `{key}` must be {allowed}")]
    Config {
        /// The setting's full name.
        key: String,
        /// Its range.
        allowed: &'static str,
    },
    /// The modules do not make a detector.
    #[error(transparent)]
    Geometry(#[from] detray::builder::Error),
    /// A module's division into cells is missing or makes no sense.
    #[error("module {module}: {cause}")]
    Segmentation {
        /// The module's identifier.
        module: u64,
        /// What is wrong.
        cause: &'static str,
    },
    /// The field cannot be used, or not in the way asked for.
    #[error("magnetic field: {0}")]
    Field(&'static str),
    /// The field or the material is not stated, or the field or the digitization does not fit the detector.
    #[error("{0}")]
    Apparatus(String),
    /// The conditions do not fit the detector.
    #[error("conditions: {0}")]
    Conditions(String),
    /// An event is of cells where measurements are expected, or the other way round.
    #[error("{0}")]
    Input(&'static str),
    /// A cell cannot be part of its event.
    #[error(transparent)]
    Cell(#[from] super::CellError),
    /// Nor can a measurement.
    #[error(transparent)]
    Measurement(#[from] super::MeasurementError),
    /// Module indices mean nothing in another detector.
    #[error("an event was made for another detector than the one that reconstructs it")]
    ForeignEvent,
    /// A list of hits cannot be used.
    #[error("hit lists: {0}")]
    HitList(String),
    /// A stage does not fit where it is put.
    #[error("the stage `{stage}`: {cause}")]
    Sequence {
        /// Its name.
        stage: &'static str,
        /// What is wrong.
        cause: String,
    },
    /// A raw record is not as it was written, or was written wrongly.
    #[error("event {event}, at byte {offset}: {cause}")]
    Damaged {
        /// The event's number.
        event: u64,
        /// In its file: of the word at fault if that is known, or else of the record.
        offset: u64,
        /// What is wrong.
        cause: &'static str,
    },
    /// Something is larger than the kernels can count.
    #[error("{0}")]
    Limit(&'static str),
    /// There is no GPU to run on.
    #[error("no usable GPU: {0}")]
    NoGpu(String),
    /// The back end failed.
    #[error("{0}")]
    Backend(String),
    /// The GPU or its driver failed. After a kernel's fault, this process cannot use the card again.
    #[error(
        "the GPU failed in {} `{}`: {cause}",
        if stages.len() == 1 { "the stage" } else { "one of the stages" },
        stages.join("`, `")
    )]
    #[non_exhaustive]
    Gpu {
        /// Several if streams were in different ones: a fault ends them all.
        stages: Vec<&'static str>,
        /// What the driver reports.
        cause: String,
    },
    /// One event does not fit, even with all the memory to itself.
    #[error(
        "it takes {:.1} MiB of memory or more, and {}",
        mebibytes(*needed),
        limit.map_or("so much is not free".into(), |limit| format!("the limit is {:.1} MiB", mebibytes(limit)))
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// Bytes, for the stages that it has come to.
        needed: usize,
        /// That which was set, if it is what is in the way.
        limit: Option<usize>,
    },
    /// Other memory could not be had.
    #[error(transparent)]
    Memory(#[from] vecmem::Error),
}

impl Error {
    /// Returns [`Error::OutOfMemory`] with these fields.
    #[doc(hidden)]
    pub fn out_of_memory(needed: usize, limit: Option<usize>) -> Self {
        Self::OutOfMemory { needed, limit }
    }

    #[doc(hidden)]
    pub fn in_stages(self, stages: Vec<&'static str>) -> Self {
        let cause = if let Self::Gpu { cause, .. } = self { cause } else { self.to_string() };
        Self::Gpu { stages, cause }
    }

    /// Whether it comes of the size of the events, so that smaller ones would not cause it.
    #[doc(hidden)]
    pub fn is_of_size(&self) -> bool {
        matches!(
            self,
            Self::OutOfMemory { .. }
                | Self::Limit(_)
                | Self::Memory(vecmem::Error::TooLarge { .. })
        )
    }
}

fn mebibytes(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}
