//! The reconstructor behind the C and Python interfaces, which are set up before they see any event.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use crate::fork::ProcessLocal;
use crate::io::{self, Apparatus, ApparatusRecord};
use crate::threads::locked;
use crate::{Conditions, Error, Reconstructor, ReconstructorBuilder};

/// A file or a reconstructor that could not be used.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// A setting or a file is at fault.
    #[error(transparent)]
    File(#[from] io::Error),
    /// The chain could not be built.
    #[error(transparent)]
    Chain(#[from] Error),
}

/// The `simulation.json` that an event was read beside, if any.
pub type Record = Option<Arc<ApparatusRecord>>;

#[derive(Debug)]
struct State {
    /// Has the present conditions.
    builder: ReconstructorBuilder,
    /// The first is that of the settings alone.
    variants: Vec<(Apparatus, Arc<Reconstructor>)>,
    /// The latest record, with its path and its time of change, so that it is read once for all its events.
    latest: Option<((PathBuf, Option<SystemTime>), Record)>,
}

/// A reconstructor made from settings, which follows the `simulation.json` beside the events that it reads.
///
/// Where that file names a field or material that the settings leave open, those events go to a further
/// [`Reconstructor`] that has them.
#[derive(Debug)]
pub struct AdaptiveReconstructor {
    main: Arc<Reconstructor>,
    state: ProcessLocal<Mutex<State>>,
}

impl State {
    /// The reconstructor for the events of `record`, and where the settings overrule the record.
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
    /// Takes the settings of [`ReconstructorBuilder::from_settings`].
    pub fn new<'a>(
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, SetupError> {
        let (builder, apparatus) = ReconstructorBuilder::read_settings(settings)?;
        let main = Arc::new(builder.build()?);
        let state = State { builder, variants: vec![(apparatus, Arc::clone(&main))], latest: None };
        Ok(Self { main, state: ProcessLocal::new(Mutex::new(state)) })
    }

    /// The reconstructor of the settings alone.
    pub fn main(&self) -> &Reconstructor {
        &self.main
    }

    /// Reads the record beside the file `events`, and prepares for its apparatus. The warnings tell
    /// where the settings overrule it; they come once for each record.
    pub fn record_beside(&self, events: &Path) -> Result<(Record, Vec<String>), SetupError> {
        let Some(path) = ApparatusRecord::path_beside(events) else {
            return Ok(Default::default());
        };
        let changed = path.metadata().and_then(|found| found.modified()).ok();
        let (key, mut state) = ((path, changed), locked(self.state.get()?));
        if let Some((_, record)) = state.latest.as_ref().filter(|latest| latest.0 == key) {
            return Ok((record.clone(), Vec::new()));
        }
        let (record, warning) = state.variants[0].0.record_beside(events)?;
        let warnings = match &record {
            Some(record) => state.variant(record)?.1,
            None => Vec::from_iter(warning),
        };
        let record = record.map(Arc::new);
        state.latest = Some((key, record.clone()));
        Ok((record, warnings))
    }

    /// The reconstructor for an event that was read beside `record`.
    pub fn for_record(&self, record: &Record) -> Result<Arc<Reconstructor>, SetupError> {
        match record {
            Some(record) => Ok(locked(self.state.get()?).variant(record)?.0),
            None => Ok(Arc::clone(&self.main)),
        }
    }

    /// Reads conditions, and uses them for all events from now on.
    pub fn set_conditions(&self, path: &Path) -> Result<(), SetupError> {
        let conditions: Conditions = io::read_conditions(&path.into(), self.main.detector())?;
        let mut state = locked(self.state.get()?);
        state.variants.iter().try_for_each(|variant| variant.1.set_conditions(&conditions))?;
        state.builder = state.builder.clone().conditions(conditions);
        Ok(())
    }
}
