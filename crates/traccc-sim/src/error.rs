//! The error type of the simulation.

/// The reason why a simulator could not be built or an event could not be simulated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of its range.
    #[error("{name} must be {allowed}")]
    Setting {
        /// A description of the setting.
        name: &'static str,
        /// A description of the allowed values.
        allowed: &'static str,
    },
    /// A particle passed to [`Simulator::simulate`](crate::Simulator::simulate) is invalid.
    #[error("particle {index}: {cause}")]
    Particle {
        /// The index of the particle in the input.
        index: usize,
        /// The reason why the particle is invalid.
        cause: &'static str,
    },
    /// The [`Recording`](crate::Recording) has no event with this number.
    #[error("the input has no event {0}")]
    NoSuchEvent(u64),
    /// The detector, its conditions or the field cannot be used.
    #[error(transparent)]
    Apparatus(#[from] traccc_model::Error),
}

/// Returns [`Error::Setting`] for the setting `name` unless the condition `holds`.
pub(crate) fn require(holds: bool, name: &'static str, allowed: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Setting { name, allowed }) }
}
