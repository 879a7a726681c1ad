//! The reconstructor behind the C and Python interfaces, which are set up before they see any event.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use crate::fork::ProcessLocal;
use crate::io::{self, Apparatus, ApparatusRecord};
use crate::threads::locked;
use crate::{Conditions, Error, Reconstructor, ReconstructorBuilder};

/// An error in setting up an [`AdaptiveReconstructor`].
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// A setting is invalid, or a file cannot be read.
    #[error(transparent)]
    File(#[from] io::Error),
    /// The chain could not be built.
    #[error(transparent)]
    Chain(#[from] Error),
}

/// The contents of the `simulation.json` in an event's folder, if there is one.
pub type SimulationRecord = Option<Arc<ApparatusRecord>>;

#[derive(Debug)]
struct State {
    /// Builds further variants. It has the current conditions.
    builder: ReconstructorBuilder,
    /// A reconstructor for each apparatus seen so far. The first is built from the settings alone.
    variants: Vec<(Apparatus, Arc<Reconstructor>)>,
    /// The record read last, with its path and modification time, so that it is read once for all its events.
    last_record: Option<((PathBuf, Option<SystemTime>), SimulationRecord)>,
}

/// A reconstructor that is built from settings by name, and adapts to the `simulation.json` beside its
/// events.
///
/// If that file gives a field or material that the settings leave open, those events go to a further
/// [`Reconstructor`] that is built with them.
#[derive(Debug)]
pub struct AdaptiveReconstructor {
    main: Arc<Reconstructor>,
    state: ProcessLocal<Mutex<State>>,
}

impl State {
    /// Returns the reconstructor for the events of `record`, and a warning wherever the settings override the
    /// record.
    fn variant(
        &mut self,
        record: &ApparatusRecord,
    ) -> Result<(Arc<Reconstructor>, Vec<String>), SetupError> {
        for (apparatus, reconstructor) in &self.variants {
            if let Some(warnings) = apparatus.check_against(record)? {
                return Ok((Arc::clone(reconstructor), warnings));
            }
        }
        let apparatus = self.variants[0].0.for_record(record)?;
        let reconstructor = Arc::new(self.builder.clone().in_apparatus(&apparatus).build()?);
        let warnings = apparatus.warnings.clone();
        self.variants.push((apparatus, Arc::clone(&reconstructor)));
        Ok((reconstructor, warnings))
    }
}

impl AdaptiveReconstructor {
    /// Builds one from the settings that [`ReconstructorBuilder::from_settings`] takes.
    ///
    /// # Errors
    ///
    /// A setting is invalid, a file cannot be read, or [`ReconstructorBuilder::build`] fails.
    pub fn new<'a>(
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, SetupError> {
        let (builder, apparatus) = ReconstructorBuilder::read_settings(settings)?;
        let main = Arc::new(builder.build()?);
        let state =
            State { builder, variants: vec![(apparatus, Arc::clone(&main))], last_record: None };
        Ok(Self { main, state: ProcessLocal::new(Mutex::new(state)) })
    }

    /// Returns the reconstructor that is built from the settings alone.
    pub fn main(&self) -> &Reconstructor {
        &self.main
    }

    /// Reads the `simulation.json` beside the file `events`, and builds a reconstructor for its apparatus if
    /// none suits it. Also returns warnings, once for each record, wherever the settings override it.
    ///
    /// # Errors
    ///
    /// The record or a file that it names cannot be used, or its reconstructor cannot be built.
    pub fn record_beside(
        &self,
        events: &Path,
    ) -> Result<(SimulationRecord, Vec<String>), SetupError> {
        let Some(path) = ApparatusRecord::path_beside(events) else {
            return Ok(Default::default());
        };
        let modified = path.metadata().and_then(|metadata| metadata.modified()).ok();
        let (key, mut state) = ((path, modified), locked(self.state.get()?));
        if let Some((_, record)) =
            state.last_record.as_ref().filter(|last_record| last_record.0 == key)
        {
            return Ok((record.clone(), Vec::new()));
        }
        let (record, warning) = state.variants[0].0.record_beside(events)?;
        let warnings = match &record {
            Some(record) => state.variant(record)?.1,
            None => Vec::from_iter(warning),
        };
        let record = record.map(Arc::new);
        state.last_record = Some((key, record.clone()));
        Ok((record, warnings))
    }

    /// Returns the reconstructor for an event that was read beside `record`.
    ///
    /// # Errors
    ///
    /// As for [`record_beside`](Self::record_beside).
    pub fn for_record(&self, record: &SimulationRecord) -> Result<Arc<Reconstructor>, SetupError> {
        match record {
            Some(record) => Ok(locked(self.state.get()?).variant(record)?.0),
            None => Ok(Arc::clone(&self.main)),
        }
    }

    /// Reads conditions from the file `path`, and uses them for all events from now on.
    ///
    /// # Errors
    ///
    /// The file cannot be read, or [`Reconstructor::set_conditions`] fails.
    pub fn set_conditions(&self, path: &Path) -> Result<(), SetupError> {
        let conditions: Conditions = io::read_conditions(&path.into(), self.main.detector())?;
        let mut state = locked(self.state.get()?);
        state.variants.iter().try_for_each(|variant| variant.1.set_conditions(&conditions))?;
        state.builder = state.builder.clone().conditions(conditions);
        Ok(())
    }
}
