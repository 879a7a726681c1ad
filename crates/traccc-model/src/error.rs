//! The errors of setting up and running reconstruction.

/// The reason why reconstruction could not be set up or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of its range.
    #[error("configuration: `{key}` must be {allowed}")]
    Config {
        /// The setting's full name, such as `finding.max_chi2`.
        key: String,
        /// A description of the values that the setting may have.
        allowed: &'static str,
    },
    /// The modules do not make a valid geometry.
    #[error(transparent)]
    Geometry(#[from] detray::builder::Error),
    /// A module's segmentation into cells is missing or invalid.
    #[error("module {module}: {cause}")]
    Segmentation {
        /// The module's identifier.
        module: u64,
        /// What is wrong with the segmentation.
        cause: &'static str,
    },
    /// The magnetic field is invalid, or cannot be used in the way that was requested.
    #[error("magnetic field: {0}")]
    Field(&'static str),
    /// The field or the material is not stated, the field or the digitization does not fit the
    /// detector, or no track finder suits them.
    #[error("{0}")]
    Apparatus(String),
    /// The conditions do not fit the detector.
    #[error("conditions: {0}")]
    Conditions(String),
    /// An event or a result does not hold the kind of data that is needed, such as cells where
    /// measurements are expected.
    #[error("{0}")]
    Input(&'static str),
    /// A cell cannot be added to its event.
    #[error(transparent)]
    Cell(#[from] super::CellError),
    /// A measurement cannot be added to its event.
    #[error(transparent)]
    Measurement(#[from] super::MeasurementError),
    /// An event was built for another detector, so its module indices have no meaning in this one.
    #[error("an event was made for another detector than the one that reconstructs it")]
    ForeignEvent,
    /// The seeds or tracks that were given with an event cannot be used.
    #[error("hit lists: {0}")]
    HitList(String),
    /// A stage cannot run where it is in the sequence, or its settings are wrong.
    #[error("the stage `{stage}`: {cause}")]
    Sequence {
        /// The stage's name.
        stage: &'static str,
        /// What is wrong with the stage.
        cause: String,
    },
    /// An event's record in a raw file is damaged, or was written with invalid contents.
    #[error("event {event}, at byte {offset}: {cause}")]
    Damaged {
        /// The event's number.
        event: u64,
        /// The position in the file, in bytes, of the invalid word if that is known, or else of the
        /// record.
        offset: u64,
        /// What is wrong with the record.
        cause: &'static str,
    },
    /// A size exceeds what the kernels can count or index.
    #[error("{0}")]
    Limit(&'static str),
    /// There is no usable GPU to run on.
    #[error("no usable GPU: {0}")]
    NoGpu(String),
    /// The back end failed.
    #[error("{0}")]
    Backend(String),
    /// The GPU or its driver failed. After a fault in a kernel, this process cannot use the GPU
    /// again.
    #[error(
        "the GPU failed in {} `{}`: {cause}",
        if stages.len() == 1 { "the stage" } else { "one of the stages" },
        stages.join("`, `")
    )]
    #[non_exhaustive]
    Gpu {
        /// The stage that was running. Several are listed if the GPU's streams were in different
        /// stages, since a fault ends all streams and cannot be traced to one. With OpenCL and several
        /// streams, all stages that had not been seen to end are listed.
        stages: Vec<&'static str>,
        /// The message that the driver reports.
        cause: String,
    },
    /// An event does not fit in memory, even in a batch of its own.
    #[error(
        "it takes {:.1} MiB of memory or more, and {}",
        mebibytes(*needed),
        limit.map_or("so much is not free".into(), |limit| format!("the limit is {:.1} MiB", mebibytes(limit)))
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// The bytes that are needed by the stages which the event has reached. Later stages may
        /// need more.
        needed: usize,
        /// The memory limit in bytes, if the user set one and the event exceeds it.
        limit: Option<usize>,
    },
    /// Some other allocation failed.
    #[error(transparent)]
    Memory(#[from] vecmem::Error),
}

impl Error {
    /// Returns [`Error::OutOfMemory`] with these fields.
    #[doc(hidden)]
    pub fn out_of_memory(needed: usize, limit: Option<usize>) -> Self {
        Self::OutOfMemory { needed, limit }
    }

    /// Returns an [`Error::Gpu`] with this error's cause, attributed to `stages`.
    #[doc(hidden)]
    pub fn in_stages(self, stages: Vec<&'static str>) -> Self {
        let cause = if let Self::Gpu { cause, .. } = self { cause } else { self.to_string() };
        Self::Gpu { stages, cause }
    }

    /// Returns whether the error is due to the size of the events, so that smaller ones would not
    /// cause it.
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
