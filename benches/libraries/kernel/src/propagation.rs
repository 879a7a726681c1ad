//! The task that propagates a muon and its covariance through a detector, with a stop at every
//! module.

use algebra::Symmetric5;
use bytemuck::{Pod, Zeroable};
use covfie::Constant;
use detray::actors::{Covariance, PathLimit};
use detray::geometry::{DetectorView, General};
use detray::stepper::RknStepper;
use detray::{FreeState, Goal, Propagator, Search, Sense, StopReason, Tolerance};
use vecmem::ConstArena;

use crate::Task;

/// The mass of the muon, in GeV.
const MUON_MASS: f32 = 0.105_658;
/// Maximum path length of a track, in mm. This is the C++ detray's default.
const PATH_LIMIT: f32 = 5000.0;
/// The initial variances of the curvilinear track parameters.
const VARIANCES: [f32; 5] = [1e-4, 1e-4, 1e-6, 1e-6, 1e-6];

/// The task that propagates one track through `detector`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Propagation {
    pub detector: DetectorView<General<f32>>,
    pub stepper: RknStepper<f32, Constant<[f32; 3]>>,
}

/// The state of a track at the end of its propagation. It is all zeros if the track started outside
/// the detector.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct FinalState {
    pub position: [f32; 3],
    pub direction: [f32; 3],
    pub qop: f32,
    pub covariance: [f32; 15],
    /// The path length, in mm.
    pub path: f32,
    /// The number of modules that the track crossed.
    pub modules: u16,
    /// This is 1 if the propagation ended because the track left the detector, and 0 otherwise.
    pub has_left: u16,
}

/// The state of a track between two modules.
pub(crate) struct LiveTrack {
    track: Propagator<General<f32>>,
    actors: (Covariance<f32>, PathLimit<f32>),
    modules: u16,
}

impl Propagation {
    /// Starts a track, or returns `None` if it is outside the detector.
    #[inline(always)]
    pub(crate) fn begin(
        &self,
        constants: ConstArena<'_>,
        start: FreeState<f32>,
    ) -> Option<LiveTrack> {
        let track = Propagator::locate(self.detector.on(constants), start, Sense::Forward)?;
        let covariance = Covariance::new(Symmetric5::from_diagonal(VARIANCES), MUON_MASS);
        Some(LiveTrack { track, actors: (covariance, PathLimit::new(PATH_LIMIT)), modules: 0 })
    }

    /// Propagates through the next module. Returns the final state if the track ends instead.
    #[inline(always)]
    pub(crate) fn step(
        &self,
        constants: ConstArena<'_>,
        flight: &mut LiveTrack,
    ) -> Option<FinalState> {
        let (detector, LiveTrack { track, actors, modules }) =
            (self.detector.on(constants), flight);
        let search = Search::for_modules(Goal::Exit, Tolerance::NONE);
        match track.advance(detector, &self.stepper, search, actors) {
            Ok(Some(crossing)) => {
                track.leave(detector, &crossing, actors);
                *modules += 1;
                None
            }
            stop => Some(FinalState {
                position: track.state.position.into(),
                direction: track.state.direction.into(),
                qop: track.state.qop,
                covariance: actors.0.matrix.0,
                path: actors.1.path(),
                modules: *modules,
                has_left: matches!(stop, Err(StopReason::LeftDetector)).into(),
            }),
        }
    }
}

impl Task for Propagation {
    type Input = FreeState<f32>;
    type Output = FinalState;

    #[inline(always)]
    fn run(&self, constants: ConstArena<'_>, start: FreeState<f32>) -> FinalState {
        let Some(mut flight) = self.begin(constants, start) else { return FinalState::default() };
        loop {
            if let Some(end) = self.step(constants, &mut flight) {
                return end;
            }
        }
    }
}
