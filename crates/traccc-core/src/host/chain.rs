//! Everything about a reconstruction that does not change from event to event.

use algebra::{Real, Vector3};
use detray::builder::Geometry;
use detray::geometry::{Cylindrical, DetectorView, General, SurfacesView};
use detray::stepper::{HelixStepper, RknStepper};
use detray::units::TESLA;
use serde::{Deserialize, Serialize};
use vecmem::{Image, View};

use super::config::{Clustering, Config};
use super::links::Scene;
use super::sequence::{OwnStage, Sequence, line};
use super::{Conditions, Detector, Error, Event, MagneticField, readout, stereo};
use crate::clustering::Seams;
use crate::field::{AnyField, Rkn};
use crate::motion::AnyStepper;
use crate::readout::Readout;
use crate::seeding::{Side, Tables};
use crate::selections::Line;

/// The range of |B_z| at the origin, in tesla, in which seeds can tell a momentum.
const FIELD_RANGE: std::ops::RangeInclusive<f64> = 0.01..=100.0;

/// The layer navigator looks along helices about z. It is chosen only if the field across z, as a
/// root mean square over the modules, is below this share of that along z.
const MAX_CROSS_FIELD: f64 = 0.5;

/// What the events are made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Input {
    /// From [`Event::builder`](super::Event::builder).
    #[default]
    Cells,
    /// From [`Event::of_measurements`](super::Event::of_measurements).
    Measurements,
    /// Cells in the [records](super::RecordHeader) of a raw file, which the kernels check and decode.
    Raw,
}

/// How tracks find their way from surface to surface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NavigatorKind {
    /// The faster. It needs barrels and discs of flat modules, and slabs of material.
    Layers,
    /// For any geometry.
    Portals,
}

/// The last stage to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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
    /// Primary vertices; and secondary ones, if they are asked for.
    Vertices,
    /// A decision on each event.
    Selections,
}

/// Of which events the results come back. Counts and decisions always do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Keep {
    /// Of all. With either of the others, an event beyond the global event cut is not reconstructed.
    #[default]
    All,
    /// Of those that the selections accept.
    Accepted,
    /// Of none.
    Decisions,
}

/// How tracks are moved through the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StepperKind {
    /// The exact helix. It needs a uniform field.
    Helix,
    /// Adaptive Runge-Kutta-Nyström.
    Rkn,
}

/// What the hit lists of events are, where they take the place of a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Given {
    /// Three hits each. They are followed with the cuts of the last pass, resolved and fitted.
    Seeds,
    /// Whole tracks. Each is fitted, and they come back in the same order.
    Tracks,
}

/// What to run, and what to bring back.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// What the events are made of.
    pub input: Input,
    /// `None` for layers wherever they fit.
    pub navigator: Option<NavigatorKind>,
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
    /// Whether to make secondary vertices even if no line needs them, and bring them back.
    pub secondary_vertices: bool,
    /// Of which events.
    pub keep: Keep,
    /// The threads of a GPU's block that labels cells: whole warps, and at most 1,024.
    pub cluster_threads: u32,
}

impl Default for Options {
    fn default() -> Self {
        let (input, navigator, given, until, stepper, keep) = Default::default();
        let [measurements, states, counts_work, secondary_vertices] = [false; 4];
        Self {
            input,
            navigator,
            given,
            until,
            stepper,
            measurements,
            states,
            counts_work,
            secondary_vertices,
            keep,
            cluster_threads: 256,
        }
    }
}

/// One of the [`Motion`](crate::motion::Motion)s, with the detector as it needs it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Variant<S: Real> {
    Helix(HelixStepper<S>, DetectorView<Cylindrical<S>>),
    Rkn(Rkn<S>, DetectorView<Cylindrical<S>>),
    General(AnyStepper<S>, DetectorView<General<S>>),
}

/// All that decides the result of an event, but for the precision.
#[derive(Clone, Debug)]
pub struct Setup {
    /// As it was designed.
    pub detector: Detector,
    /// As it is.
    pub conditions: Conditions,
    /// The field.
    pub field: MagneticField,
    /// The cuts.
    pub config: Config,
    /// The stages.
    pub options: Options,
    /// Those that the user adds.
    pub stages: Vec<OwnStage>,
}

impl Setup {
    /// Uniform 2 T, nominal conditions, and the defaults.
    pub fn new(detector: &Detector) -> Self {
        Self {
            detector: detector.clone(),
            conditions: Conditions::default(),
            field: MagneticField::uniform(2.0),
            config: Config::default(),
            options: Options::default(),
            stages: Vec::new(),
        }
    }

    fn navigator(&self, has_strips: bool) -> NavigatorKind {
        let geometry = self.detector.geometry();
        // The first estimate of a given track of strips or wires can point anywhere.
        let may_stray = has_strips && self.options.given == Some(Given::Tracks);
        self.options.navigator.unwrap_or_else(|| {
            let fits = geometry.fits_layer_navigator().is_ok() && is_along_z(&self.field, geometry);
            if fits && !may_stray { NavigatorKind::Layers } else { NavigatorKind::Portals }
        })
    }

    fn stepper<S: Real>(&self, stored: AnyField<S>) -> Result<AnyStepper<S>, Error> {
        let rkn = RknStepper::new(stored, S::of(self.config.propagation.rkn_tolerance));
        match (self.options.stepper, self.field.as_uniform()) {
            (Some(StepperKind::Helix), None) => {
                Err(Error::Field("the helix stepper needs a uniform field"))
            }
            (Some(StepperKind::Rkn), Some(_)) => Ok(AnyStepper::Rkn(rkn.in_uniform_field())),
            (_, Some(tesla)) => Ok(AnyStepper::Helix(HelixStepper::new(S::of(tesla * TESLA)))),
            (_, None) => Ok(AnyStepper::Rkn(rkn)),
        }
    }

    /// B_z at the beam spot, in GeV/(e mm).
    fn seeding_field(&self) -> Result<f64, Error> {
        let tesla = self.field.at(self.conditions.beam_spot)[2];
        let Options { until, given, .. } = self.options;
        let has_seeds = until >= Until::Seeds && given != Some(Given::Tracks);
        if FIELD_RANGE.contains(&tesla.abs()) {
            Ok(tesla * TESLA)
        } else if !has_seeds && tesla.abs() <= *FIELD_RANGE.end() {
            // No seed is made, and the fit takes a field of any direction, or none.
            Ok(TESLA)
        } else {
            Err(Error::Field("B_z at the beam spot must be between 0.01 and 100 T in magnitude"))
        }
    }
}

fn is_along_z(field: &MagneticField, geometry: &Geometry) -> bool {
    let excess = geometry.modules().iter().map(|module| {
        let [bx, by, bz] = field.at(module.transform().translation.into());
        bx * bx + by * by - (MAX_CROSS_FIELD * bz).powi(2)
    });
    excess.sum::<f64>() <= 0.0
}

fn layer_of_module(geometry: &Geometry) -> Result<Vec<u16>, Error> {
    if geometry.layers().len() > usize::from(u16::MAX) {
        return Err(Error::Limit("a detector may have at most 65,535 layers"));
    }
    let mut layer_of_module = vec![0; geometry.modules().len()];
    for (index, layer) in (0..u16::MAX).zip(geometry.layers()) {
        layer.modules.iter().for_each(|&module| layer_of_module[module as usize] = index);
    }
    Ok(layer_of_module)
}

/// A [`Setup`], made into an arena of constants in the precision `S`.
#[derive(Debug)]
pub struct Chain<S: Real> {
    pub(super) description: Detector,
    pub(super) config: Config,
    pub(super) options: Options,
    pub(super) image: Image,
    pub(super) variant: Variant<S>,
    pub(super) surfaces: SurfacesView<S>,
    pub(super) beam_spot: Vector3<S>,
    /// Those that hits decide: with no field, q/p is not one.
    pub(super) parameters: u32,
    pub(super) readout: Readout<S>,
    pub(super) seams: Seams,
    pub(super) sides: View<Side<S>>,
    pub(super) layer_of_module: View<u16>,
    /// For each pass.
    pub(super) tables: Vec<Tables<S>>,
    /// B_z at the beam spot, in GeV/(e mm).
    pub(super) bz: S,
    pub(super) lines: View<Line<S>>,
    pub(super) sequence: Sequence<S>,
    /// Stands in for an event that the global event cut spares the work on.
    pub(super) empty: Event,
}

impl<S: Real> Chain<S> {
    /// Derives all tables.
    pub fn new(setup: &Setup) -> Result<Self, Error> {
        Self::with_field(setup, None)
    }

    /// The same, with a `texture` of the field for the stepper. Only the GPU that has it can run that.
    pub fn with_field(setup: &Setup, texture: Option<AnyField<S>>) -> Result<Self, Error> {
        let Setup { detector: description, conditions, field, config, options, stages } = setup;
        let (mut config, mut options, geometry) =
            (config.clone(), *options, description.geometry());
        config.check()?;
        if options.input != Input::Measurements && !description.has_cells() {
            return Err(Error::Input(
                "the detector's cells are not known: it needs a digitization",
            ));
        } else if options.keep != Keep::All && options.until < Until::Selections {
            return Err(Error::Input(
                "to keep only some results, the chain must go on to selections",
            ));
        } else if !(options.cluster_threads.is_multiple_of(32)
            && (32..=1024).contains(&options.cluster_threads))
        {
            return Err(Error::Limit("a block has from 1 to 32 whole warps"));
        } else if options.given.is_some() {
            config.passes.drain(..config.passes.len() - 1);
        }
        options.measurements |= options.until < Until::Tracks;
        options.states &= options.until >= Until::Tracks;
        options.secondary_vertices &= options.until >= Until::Vertices;
        let sequence = Sequence::new(&config, &options, stages)?;
        let bz = setup.seeding_field()?;

        let mut image = Image::new()?;
        let stepper = setup.stepper(texture.map_or_else(|| field.store(&mut image), Ok)?)?;
        let sides = stereo::sides(description, options.input);
        let (variant, surfaces, play) =
            if setup.navigator(!sides.is_empty()) == NavigatorKind::Layers {
                let (detector, play) = conditions.store(geometry, &mut image)?;
                let variant = match stepper {
                    AnyStepper::Helix(stepper) => Variant::Helix(stepper, detector),
                    AnyStepper::Rkn(stepper) => Variant::Rkn(stepper, detector),
                };
                (variant, *detector.surfaces(), play)
            } else {
                let (detector, play) = conditions.store(geometry, &mut image)?;
                (Variant::General(stepper, detector), *detector.surfaces(), play)
            };

        let scene = Scene::new(setup, &sides, play, bz);
        let passes = config.passes.iter().filter(|_| options.until >= Until::Spacepoints);
        let tables = passes.map(|pass| scene.tables(pass, &mut image));
        let tables = tables.collect::<Result<_, _>>()?;
        let sides = sides.iter().map(|&Side { half, spread, partner, is_back }| Side {
            half: half.map(S::of),
            spread: spread.map(S::of),
            partner,
            is_back,
        });
        Ok(Self {
            description: description.clone(),
            bz: S::of(field.at(conditions.beam_spot)[2] * TESLA),
            lines: image.push(&Vec::from_iter(config.selections.lines.iter().map(line)))?,
            sequence,
            empty: Event::builder(description).build(),
            config,
            options,
            variant,
            surfaces,
            beam_spot: conditions.beam_spot.map(S::of).into(),
            parameters: if field.as_uniform() == Some(0.0) { 4 } else { 5 },
            readout: readout::store(setup, &mut image)?,
            seams: readout::store_seams(description, &mut image)?,
            sides: image.push(&Vec::from_iter(sides))?,
            layer_of_module: image.push(&layer_of_module(geometry)?)?,
            tables,
            image,
        })
    }

    /// The arena of constants.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// The name and the PTX of each stage that the user has added.
    pub fn own_ptx(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.sequence.own_ptx()
    }

    /// Whether it has a kernel of raw data, the clustering family, vertices or selections.
    pub fn has_trigger_kernels(&self) -> bool {
        self.options.input == Input::Raw
            || self.options.until >= Until::Vertices
            || self.config.clustering != Clustering::default()
    }

    /// The stepper that it uses.
    pub fn stepper(&self) -> StepperKind {
        match self.variant {
            Variant::Helix(..) | Variant::General(AnyStepper::Helix(_), _) => StepperKind::Helix,
            Variant::Rkn(..) | Variant::General(AnyStepper::Rkn(_), _) => StepperKind::Rkn,
        }
    }

    /// The navigator that it uses.
    pub fn navigator(&self) -> NavigatorKind {
        match self.variant {
            Variant::Helix(..) | Variant::Rkn(..) => NavigatorKind::Layers,
            Variant::General(..) => NavigatorKind::Portals,
        }
    }
}
