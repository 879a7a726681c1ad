//! Carries muons through hexagonal sensors in a field map. It compiles for the CPU and for the GPU.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, stdarch_nvptx))]

#[cfg(target_arch = "nvptx64")]
mod entry;
mod hexagon;

use algebra::Symmetric5;
use bytemuck::{Pod, Zeroable};
use covfie::LinearMap;
use detray::actors::Covariance;
use detray::geometry::{DetectorView, General};
use detray::stepper::RknStepper;
use detray::{FreeState, Goal, Propagator, Search, Sense, Tolerance};
pub use hexagon::Hexagon;
use vecmem::{Arena, ConstArena, View};

const MUON_MASS: f32 = 0.105_658;

/// Single precision, with detray's shapes and ours.
pub type WithHexagons = General<f32, (Hexagon, ())>;

/// What became of a track.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Outcome {
    /// How many sensors it crossed.
    pub hits: u32,
    /// Where it crossed the last, in mm.
    pub local: [f32; 2],
    /// The variance of that place, from scattering, in mm².
    pub variance: f32,
}

/// Numbers and views, with no pointers: it means the same on the card.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Job {
    pub detector: DetectorView<WithHexagons>,
    pub stepper: RknStepper<f32, LinearMap<f32, 3, 3>>,
    pub starts: View<FreeState<f32>>,
    pub outcomes: View<Outcome>,
}

impl Job {
    /// Does track `i`. `constants` holds the detector and the field, and `work` the two arrays.
    #[inline(always)]
    pub fn run(&self, constants: ConstArena<'_>, work: Arena<'_>, i: u32) {
        let (detector, start) = (self.detector.on(constants), self.starts.get(work, i));
        let search = Search::for_modules(Goal::Exit, Tolerance::NONE);
        let mut errors = Covariance::new(Symmetric5::ZERO, MUON_MASS);
        let mut outcome = Outcome::default();
        if let Some(mut track) = Propagator::locate(detector, start, Sense::Forward) {
            while let Ok(Some(hit)) = track.advance(detector, &self.stepper, search, &mut errors) {
                let variance = errors.matrix[(0, 0)];
                outcome = Outcome { hits: outcome.hits + 1, local: hit.local, variance };
                track.leave(detector, &hit, &mut errors);
            }
        }
        self.outcomes.set(work, i, outcome);
    }
}
