//! What can go wrong in a simulation.

/// A simulation could not be set up, or an event not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of its range.
    #[error("{name} must be {allowed}")]
    Setting {
        /// The setting, in words.
        name: &'static str,
        /// Its range.
        allowed: &'static str,
    },
    /// A particle that was given in memory makes no sense.
    #[error("particle {index}: {cause}")]
    Particle {
        /// Its place among those given.
        index: usize,
        /// What is wrong.
        cause: &'static str,
    },
    /// The recording does not have this event.
    #[error("the input has no event {0}")]
    NoSuchEvent(u64),
    /// The detector, its conditions or the field cannot be used.
    #[error(transparent)]
    Apparatus(#[from] traccc_core::host::Error),
}

/// Refuses the setting `name` unless it `holds`.
pub(crate) fn require(holds: bool, name: &'static str, allowed: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Setting { name, allowed }) }
}
