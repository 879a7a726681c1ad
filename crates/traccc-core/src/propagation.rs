//! The detector and the field as the kernels see them, and the choice of the stepper and the navigator.

use algebra::Real;
use detray::builder::Geometry;
use detray::geometry::{Cylindrical, DetectorView, General, SurfacesView};
use detray::stepper::{HelixStepper, RknStepper};
use detray::units::TESLA;
use traccc_model::config::Finder;
use traccc_model::field::{AnyField, Rkn};
use traccc_model::propagation::AnyStepper;
use traccc_model::{Error, Given, MagneticField, NavigatorKind, StepperKind};

use crate::runtime::{Constant, Constants, Setup};
use crate::seeding::stereo::may_have_strips;

/// The largest ratio of the transverse field to B_z, each as a root mean square over the modules, at which
/// the layer navigator is chosen. That navigator assumes helices about z.
const MAX_TRANSVERSE_FIELD_RATIO: f64 = 0.5;

/// Returns whether the field is close enough to the z direction for the layer navigator.
fn is_along_z(field: &MagneticField, geometry: &Geometry) -> bool {
    let excess = geometry.modules().iter().map(|module| {
        let [bx, by, bz] = field.at(module.transform().translation.into());
        bx * bx + by * by - (MAX_TRANSVERSE_FIELD_RATIO * bz).powi(2)
    });
    excess.sum::<f64>() <= 0.0
}

/// Returns the navigator that `setup` names, or else the fastest one that suits the detector and the field.
pub(crate) fn choose_navigator(setup: &Setup) -> NavigatorKind {
    setup.options.navigator.unwrap_or_else(|| {
        let (geometry, options) = (setup.detector.geometry(), &setup.options);
        // If a given track has only strip or wire hits, its initial parameters can point in any direction.
        let may_stray =
            options.given == Some(Given::Tracks) && may_have_strips(&setup.detector, options.input);
        let fits = geometry.fits_layer_navigator().is_ok() && is_along_z(&setup.field, geometry);
        if fits && !may_stray && setup.config.finder == Finder::Collisions {
            NavigatorKind::Layers
        } else {
            NavigatorKind::Portals
        }
    })
}

/// Returns the stepper that `setup` names, or else the fastest one that suits the field. Fails if the helix
/// stepper is named for a non-uniform field.
pub(crate) fn choose_stepper(setup: &Setup) -> Result<StepperKind, Error> {
    match (setup.options.stepper, setup.field.as_uniform()) {
        (Some(StepperKind::Helix), None) => {
            Err(Error::Field("the helix stepper needs a uniform field"))
        }
        (Some(stepper), _) => Ok(stepper),
        (None, Some(_)) => Ok(StepperKind::Helix),
        (None, None) => Ok(StepperKind::Rkn),
    }
}

/// Returns B_z at the beam spot, in GeV/(e mm).
pub(crate) fn field_at_beam_spot(setup: &Setup) -> f64 {
    setup.field.at(setup.conditions.beam_spot)[2] * TESLA
}

impl<S: Real> Constant for AnyField<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        constants.setup.field.store(&mut constants.image)
    }
}

impl<S: Real> Constant for SurfacesView<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        Ok(constants.get::<Propagation<S>>()?.surfaces)
    }
}

/// A [`PropagationKind`](traccc_model::propagation::PropagationKind), with the detector in the form that its navigator needs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum AnyPropagationKind<S: Real> {
    /// The helix stepper with the layer navigator.
    Helix(HelixStepper<S>, DetectorView<Cylindrical<S>>),
    /// The Runge-Kutta-Nyström stepper with the layer navigator.
    Rkn(Rkn<S>, DetectorView<Cylindrical<S>>),
    /// Either stepper with the portal navigator.
    General(AnyStepper<S>, DetectorView<General<S>>),
}

/// Everything needed to propagate tracks through the aligned detector: the stepper, the navigator's view and
/// the surfaces.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Propagation<S: Real> {
    /// The stepper, and the detector as the navigator sees it.
    pub motion: AnyPropagationKind<S>,
    /// The same stepper, for kernels that only look up the field.
    pub stepper: AnyStepper<S>,
    pub surfaces: SurfacesView<S>,
    /// The largest distance by which alignment has moved any point of a module, in mm.
    pub max_displacement: f64,
}

impl<S: Real> Constant for Propagation<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let Setup { detector, conditions, field, config, options, .. } = constants.setup;
        let rkn = RknStepper::new(constants.get()?, S::of(config.propagation.rkn_tolerance));
        let stepper = match (options.stepper, field.as_uniform()) {
            (Some(StepperKind::Rkn), Some(_)) => AnyStepper::Rkn(rkn.in_uniform_field()),
            (_, Some(tesla)) => AnyStepper::Helix(HelixStepper::new(S::of(tesla * TESLA))),
            (_, None) => AnyStepper::Rkn(rkn),
        };
        let (geometry, image) = (detector.geometry(), &mut constants.image);
        Ok(if options.navigator == Some(NavigatorKind::Layers) {
            let (view, max_displacement) = conditions.store(geometry, image)?;
            let motion = match stepper {
                AnyStepper::Helix(stepper) => AnyPropagationKind::Helix(stepper, view),
                AnyStepper::Rkn(stepper) => AnyPropagationKind::Rkn(stepper, view),
            };
            Self { motion, stepper, surfaces: *view.surfaces(), max_displacement }
        } else {
            let (view, max_displacement) = conditions.store(geometry, image)?;
            Self {
                motion: AnyPropagationKind::General(stepper, view),
                stepper,
                surfaces: *view.surfaces(),
                max_displacement,
            }
        })
    }
}

/// The stepper and the detector of the portal navigator, for the kernels that are compiled only for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GeneralPropagation<S: Real> {
    pub stepper: AnyStepper<S>,
    pub detector: DetectorView<General<S>>,
}

impl<S: Real> Constant for GeneralPropagation<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let (Propagation { motion, stepper, .. }, setup) = (constants.get()?, constants.setup);
        let detector = match motion {
            AnyPropagationKind::General(_, detector) => detector,
            _ => setup.conditions.store(setup.detector.geometry(), &mut constants.image)?.0,
        };
        Ok(Self { stepper, detector })
    }
}

/// Evaluates `$body` with the stepper and the detector of `$propagation`, whose types are then known. They
/// use the SIMD type `$lanes` with the layer navigator, and are scalar with the portal navigator.
macro_rules! with_stepper {
    ($propagation:expr, $lanes:ty, |$stepper:ident, $detector:ident| $body:expr) => {{
        use $crate::propagation::AnyPropagationKind;
        match $propagation.motion {
            AnyPropagationKind::Helix(stepper, detector) => {
                let ($stepper, $detector) = (stepper.on_lanes::<$lanes>(), detector.on_lanes());
                $body
            }
            AnyPropagationKind::Rkn(stepper, detector) => {
                let ($stepper, $detector) = (stepper.on_lanes::<$lanes>(), detector.on_lanes());
                $body
            }
            AnyPropagationKind::General($stepper, $detector) => $body,
        }
    }};
}
pub(crate) use with_stepper;
