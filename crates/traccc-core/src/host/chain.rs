//! Everything about a reconstruction that does not change from event to event.

use algebra::Real;
use covfie::Field;
use detray::stepper::{HelixStepper, RknStepper};
use detray::units::TESLA;
use serde::Serialize;
use vecmem::{Image, View};

use super::config::Config;
use super::{Detector, Error, MagneticField, links};
use crate::DetectorView;
use crate::field::Rkn;
use crate::readout::Readout;
use crate::seeding::Tables;

/// The range of |B_z| at the origin, in tesla, in which seeds can tell a momentum.
const FIELD_RANGE: std::ops::RangeInclusive<f64> = 0.01..=100.0;

/// The last stage to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Until {
    /// Clusters and their positions on the modules.
    Measurements,
    /// Those positions in space.
    Spacepoints,
    /// The seeds of all passes. Tracks are followed too, since each pass needs those before it.
    Seeds,
    /// Resolved and fitted tracks.
    #[default]
    Tracks,
}

/// How tracks are moved through the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StepperKind {
    /// The exact helix. It needs a uniform field.
    Helix,
    /// Adaptive Runge-Kutta-Nyström.
    Rkn,
}

/// What the hit lists of events are, where they take the place of a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Given {
    /// Three hits each. They are followed with the cuts of the last pass, resolved and fitted.
    Seeds,
    /// Whole tracks. Each is fitted, and they come back in the same order.
    Tracks,
}

/// What to run, and what to bring back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// `None` to search.
    pub given: Option<Given>,
    /// The last stage.
    pub until: Until,
    /// `None` for the helix in a uniform field, and RKN in any other.
    pub stepper: Option<StepperKind>,
    /// Whether to bring back all measurements with the tracks.
    pub measurements: bool,
    /// Whether to bring back the smoothed state at each hit.
    pub states: bool,
    /// Whether to count the [`Work`](super::results::Work) of each event.
    pub counts_work: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum AnyStepper<S> {
    Helix(HelixStepper<S>),
    Rkn(Rkn<S>),
}

/// A detector, a field and a configuration, made into an arena of constants in the precision `S`.
#[derive(Debug)]
pub struct Chain<S: Real> {
    pub(super) description: Detector,
    pub(super) config: Config,
    pub(super) options: Options,
    pub(super) image: Image,
    pub(super) detector: DetectorView<S>,
    pub(super) readout: Readout<S>,
    pub(super) layer_of_module: View<u16>,
    pub(super) stepper: AnyStepper<S>,
    /// For each pass.
    pub(super) tables: Vec<Tables<S>>,
}

impl<S: Real> Chain<S> {
    /// Derives all tables.
    pub fn new(
        description: &Detector,
        field: &MagneticField,
        config: &Config,
        mut options: Options,
    ) -> Result<Self, Error> {
        config.check()?;
        let mut config = config.clone();
        if options.given.is_some() {
            config.passes.drain(..config.passes.len() - 1);
        }
        options.measurements |= options.until < Until::Tracks;
        options.states &= options.until == Until::Tracks;
        let mut image = Image::new()?;
        let geometry = description.geometry();
        let detector = geometry.store(&mut image)?;

        let (designs, design_of_module) = description.designs();
        let responses: Vec<_> =
            designs.iter().flat_map(|design| description.calibration().responses(design)).collect();
        let designs: Vec<_> = designs.iter().map(|design| design.design()).collect();
        let readout = Readout {
            designs: image.push(&designs)?,
            design_of_module: image.push(design_of_module)?,
            responses: image.push(&responses)?,
        };
        let mut layer_of_module = vec![0; design_of_module.len()];
        if geometry.layers().len() > usize::from(u16::MAX) {
            return Err(Error::Limit("a detector may have at most 65,535 layers"));
        }
        for (index, layer) in (0..u16::MAX).zip(geometry.layers()) {
            layer.modules.iter().for_each(|&module| layer_of_module[module as usize] = index);
        }
        let layer_of_module = image.push(&layer_of_module)?;

        let stored = field.store::<S>(&mut image)?;
        let bz = stored.at(image.arena(), [S::ZERO; 3])[2];
        if !FIELD_RANGE.contains(&(bz.to_f64() / TESLA).abs()) {
            return Err(Error::Field(
                "B_z at the origin must be between 0.01 and 100 T in magnitude",
            ));
        }
        let rkn = RknStepper::new(stored, S::of(config.propagation.rkn_tolerance));
        let stepper = match (options.stepper, field.as_uniform()) {
            (Some(StepperKind::Helix), None) => {
                return Err(Error::Field("the helix stepper needs a uniform field"));
            }
            (Some(StepperKind::Rkn), Some(_)) => AnyStepper::Rkn(rkn.in_uniform_field()),
            (_, Some(_)) => AnyStepper::Helix(HelixStepper::new(bz)),
            (_, None) => AnyStepper::Rkn(rkn),
        };

        let tables = config
            .passes
            .iter()
            .map(|pass| links::tables(description, &config, pass, bz.to_f64(), &mut image));
        let tables = tables.collect::<Result<_, _>>()?;
        let description = description.clone();
        Ok(Self {
            description,
            config,
            options,
            image,
            detector,
            readout,
            layer_of_module,
            stepper,
            tables,
        })
    }

    /// The arena of constants.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// The stepper that it uses.
    pub fn stepper(&self) -> StepperKind {
        match self.stepper {
            AnyStepper::Helix(_) => StepperKind::Helix,
            AnyStepper::Rkn(_) => StepperKind::Rkn,
        }
    }
}
