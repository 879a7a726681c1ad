//! The setup from which a chain is built.

use traccc_model::config::Config;
use traccc_model::results::Precision;
use traccc_model::{
    Conditions, Detector, Error, Given, Input, Keep, MagneticField, NavigatorKind, StepperKind,
    Until,
};

use super::SequenceEdit;

/// What a chain runs, and which results it returns.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The floating-point precision of all stages.
    pub precision: Precision,
    /// The form of the input events: cells, raw records or measurements.
    pub input: Input,
    /// The navigator. `None` chooses the layer navigator if it suits the detector and the field, and
    /// otherwise the portal navigator.
    pub navigator: Option<NavigatorKind>,
    /// The stepper. `None` chooses the helix in a uniform field, and Runge-Kutta-Nyström in any other.
    pub stepper: Option<StepperKind>,
    /// The plane on which the parameters of tracks are given, or `None` for the perigee. A chain derives it from
    /// the geometry and the settings.
    pub reference_plane: Option<algebra::Transform3<f64>>,
    /// Whether a GPU's texture units interpolate the field map.
    pub field_texture: bool,
    /// Whether the hit lists that come with the events are seeds or tracks. With `None`, the chain finds
    /// seeds and tracks itself.
    pub given: Option<Given>,
    /// Whether events may have regions of interest.
    pub regions: bool,
    /// The last stage to run.
    pub until: Until,
    /// Whether all measurements are returned with the tracks.
    pub measurements: bool,
    /// Whether the smoothed state at each hit is returned.
    pub states: bool,
    /// Whether the seeds and the track candidates are returned with the tracks.
    pub candidates: bool,
    /// Whether the [`Work`](traccc_model::results::Work) of each event is counted.
    pub counts_work: bool,
    /// Whether secondary vertices are returned. They are then made even if no trigger line needs them.
    pub secondary_vertices: bool,
    /// The events whose results are returned.
    pub keep: Keep,
    /// The number of threads in each GPU block of the connected-component labelling of cells: a multiple of
    /// 32, up to 1,024.
    pub cluster_threads: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            precision: Precision::default(),
            input: Input::default(),
            navigator: None,
            stepper: None,
            reference_plane: None,
            field_texture: false,
            given: None,
            regions: false,
            until: Until::default(),
            measurements: false,
            states: false,
            candidates: false,
            counts_work: false,
            secondary_vertices: false,
            keep: Keep::default(),
            cluster_threads: 256,
        }
    }
}

/// Everything apart from the event that determines its result: the detector, the conditions, the field, the
/// settings and the stages.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The nominal detector, without alignment corrections.
    pub detector: Detector,
    /// The detector's alignment, its dead modules and the beam spot.
    pub conditions: Conditions,
    /// The magnetic field.
    pub field: MagneticField,
    /// The settings that decide the physics.
    pub config: Config,
    /// What to run, and what to return.
    pub options: Options,
    /// The user's changes to the sequence of stages, in their order.
    pub edits: Vec<SequenceEdit>,
}

impl Setup {
    /// Returns the defaults for `detector`, in a uniform field of 2 T and under nominal conditions.
    pub fn new(detector: &Detector) -> Self {
        Self {
            detector: detector.clone(),
            conditions: Conditions::default(),
            field: MagneticField::uniform(2.0),
            config: Config::default(),
            options: Options::default(),
            edits: Vec::new(),
        }
    }

    /// Fails if a setting is out of its range, or if two parts do not fit each other.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let Options { input, keep, until, cluster_threads, .. } = self.options;
        self.config.check()?;
        if input != Input::Measurements && !self.detector.has_cells() {
            Err(Error::Input("the detector's cells are not known: it needs a digitization"))
        } else if keep != Keep::All && until < Until::Selections {
            Err(Error::Input("to keep only some results, the chain must go on to selections"))
        } else if !(cluster_threads.is_multiple_of(32) && (32..=1024).contains(&cluster_threads)) {
            Err(Error::Limit("a block has a multiple of 32 threads, up to 1,024"))
        } else {
            self.conditions.check(self.detector.geometry())
        }
    }
}
