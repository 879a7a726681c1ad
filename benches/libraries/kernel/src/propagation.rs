//! A muon and its covariance through a detector, with a stop at every module.

use algebra::Symmetric5;
use bytemuck::{Pod, Zeroable};
use covfie::Constant;
use detray::actors::{Covariance, PathLimit};
use detray::geometry::{DetectorView, General};
use detray::stepper::RknStepper;
use detray::{FreeState, Goal, Propagator, Search, Sense, StopReason, Tolerance};
use vecmem::ConstArena;

use crate::Task;

const MUON_MASS: f32 = 0.105_658;
/// detray's default, in mm.
const PATH_LIMIT: f32 = 5000.0;
/// Of the curvilinear parameters at the start.
const VARIANCES: [f32; 5] = [1e-4, 1e-4, 1e-6, 1e-6, 1e-6];

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Propagation {
    pub detector: DetectorView<General<f32>>,
    pub stepper: RknStepper<f32, Constant<[f32; 3]>>,
}

/// A track where it ended. All zeros if it started outside the detector.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct End {
    pub position: [f32; 3],
    pub direction: [f32; 3],
    pub qop: f32,
    pub covariance: [f32; 15],
    /// mm.
    pub path: f32,
    /// How many it crossed.
    pub modules: u16,
    /// 1 if it ended by leaving the detector.
    pub has_left: u16,
}

pub(crate) struct Flight {
    track: Propagator<General<f32>>,
    actors: (Covariance<f32>, PathLimit<f32>),
    modules: u16,
}

impl Propagation {
    #[inline(always)]
    pub(crate) fn begin(&self, constants: ConstArena<'_>, start: FreeState<f32>) -> Option<Flight> {
        let track = Propagator::locate(self.detector.on(constants), start, Sense::Forward)?;
        let errors = Covariance::new(Symmetric5::from_diagonal(VARIANCES), MUON_MASS);
        Some(Flight { track, actors: (errors, PathLimit::new(PATH_LIMIT)), modules: 0 })
    }

    /// Goes through the next module, or to the end.
    #[inline(always)]
    pub(crate) fn step(&self, constants: ConstArena<'_>, flight: &mut Flight) -> Option<End> {
        let (detector, Flight { track, actors, modules }) = (self.detector.on(constants), flight);
        let search = Search::for_modules(Goal::Exit, Tolerance::NONE);
        match track.advance(detector, &self.stepper, search, actors) {
            Ok(Some(crossing)) => {
                track.leave(detector, &crossing, actors);
                *modules += 1;
                None
            }
            stop => Some(End {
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
    type Output = End;

    #[inline(always)]
    fn run(&self, constants: ConstArena<'_>, start: FreeState<f32>) -> End {
        let Some(mut flight) = self.begin(constants, start) else { return End::default() };
        loop {
            if let Some(end) = self.step(constants, &mut flight) {
                return end;
            }
        }
    }
}
