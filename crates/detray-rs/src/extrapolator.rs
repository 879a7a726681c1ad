//! Extrapolation of a track and its covariance from one module to the next, for track finding.

use algebra::{Lanewise, Real, Scalar, Symmetric5, Vector3};

use crate::actors::PathLimit;
use crate::geometry::{Detector, Metadata, NONE};
use crate::stepper::Stepper;
use crate::{Actor, Crossing, FreeState, Goal, Propagator, Search, Sense, StopReason, Tolerance};

/// An [`Actor`] that transports a covariance, and adds the effects of material to it.
pub trait CovarianceTransport<S: Scalar>: Actor<S> {
    /// Returns the covariance, which is in the [`Curvilinear`](crate::Curvilinear) frame.
    fn covariance(&mut self) -> &mut Symmetric5<S>;
}

impl<S: Scalar> CovarianceTransport<S> for crate::actors::Covariance<S> {
    #[inline(always)]
    fn covariance(&mut self) -> &mut Symmetric5<S> {
        &mut self.matrix
    }
}

/// The module that [`Extrapolator::extrapolate`] is to go to.
#[derive(Clone, Copy, Debug)]
pub struct Destination<S: Scalar> {
    /// The module's index, or [`NONE`] for the next module on the track's way.
    pub module: S::Integer,
    /// The lanes that have a `module`, and that will ask for the next module on their way in the following
    /// call.
    pub searches_next: S::Mask,
    /// The distance by which the track may miss a module, as far as it is known before the extrapolation.
    pub tolerance: Tolerance<S>,
    /// The number of standard deviations of the predicted position by which the track may miss a module.
    pub sigmas: S,
}

/// The result of [`Extrapolator::extrapolate`]. A lane that was extrapolated and is in none of the masks has
/// left the detector.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Extrapolation<S: Scalar> {
    /// The lanes that are on a module, and their crossings; `None` if no lane is. The other lanes also hold
    /// a valid module index.
    pub on_module: Option<(S::Mask, Crossing<S>)>,
    /// The lanes that have stopped between two modules, and go on in the next call.
    pub is_under_way: S::Mask,
    /// The lanes that have been extrapolated backward to their closest approach to the z axis.
    pub at_beam_line: S::Mask,
    /// The lanes that cannot reach their module, or whose state is not finite.
    pub has_failed: S::Mask,
    /// The path length of the extrapolation, in mm.
    pub path: S,
    /// The magnetic field at its end, in GeV/(e mm).
    pub field: Vector3<S>,
}

/// A track that moves from module to module, or one track in each SIMD lane. A track finder branches by
/// copying it.
///
/// [`Propagator`] does so exactly, in any detector.
/// [`LayerExtrapolator`](crate::navigator::LayerExtrapolator) is approximate and several times faster.
pub trait Extrapolator<S: Scalar, M: Metadata<Scalar = S>>: Lanewise<Mask = S::Mask> {
    /// Starts from a `state` that lies on the module with the index `module`.
    fn start(
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        module: S::Integer,
        state: FreeState<S>,
        sense: Sense,
    ) -> Self;

    /// Returns the track's state. It may be changed slightly between calls, as by a Kalman update.
    fn state(&mut self) -> &mut FreeState<S>;

    /// Moves the tracks in `lanes`, of which there must be at least one, towards `destination`. Each track's
    /// result is bit for bit the one that it would get alone.
    fn extrapolate(
        &mut self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        destination: Destination<S>,
        actor: &mut impl CovarianceTransport<S>,
    ) -> Extrapolation<S>;

    /// Passes through the material of the module of `crossing`. Its effects reach `actor` by the end of the
    /// next extrapolation.
    fn pass_through(
        &mut self,
        lanes: S::Mask,
        detector: Detector<'_, M>,
        crossing: &Crossing<S>,
        actor: &mut impl CovarianceTransport<S>,
    );
}

impl<S: Real, M: Metadata<Scalar = S>> Extrapolator<S, M> for Propagator<M> {
    #[inline(always)]
    fn start(
        detector: Detector<'_, M>,
        _: &impl Stepper<S>,
        module: u32,
        state: FreeState<S>,
        sense: Sense,
    ) -> Self {
        Self::on_module(detector, module, state, sense)
    }

    #[inline(always)]
    fn state(&mut self) -> &mut FreeState<S> {
        &mut self.state
    }

    #[inline(always)]
    fn extrapolate(
        &mut self,
        _: bool,
        detector: Detector<'_, M>,
        stepper: &impl Stepper<S>,
        Destination { module, tolerance, .. }: Destination<S>,
        actor: &mut impl CovarianceTransport<S>,
    ) -> Extrapolation<S> {
        let end = if self.sense() == Sense::Forward { Goal::Exit } else { Goal::BeamLine };
        let search = if module == NONE {
            Search::for_modules(end, tolerance)
        } else {
            Search::direct_to_module(module)
        };
        let mut odometer = PathLimit::new(S::INFINITY);
        let arrival = self.advance(detector, stepper, search, &mut (actor, &mut odometer));
        Extrapolation {
            on_module: if let Ok(Some(crossing)) = arrival { Some((true, crossing)) } else { None },
            is_under_way: false,
            at_beam_line: matches!(arrival, Ok(None)),
            has_failed: !matches!(arrival, Ok(_) | Err(StopReason::LeftDetector)),
            path: odometer.path(),
            field: stepper.field(detector.arena, self.state.position),
        }
    }

    #[inline(always)]
    fn pass_through(
        &mut self,
        _: bool,
        detector: Detector<'_, M>,
        crossing: &Crossing<S>,
        actor: &mut impl CovarianceTransport<S>,
    ) {
        self.leave(detector, crossing, actor);
    }
}
