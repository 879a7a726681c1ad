//! Propagates muons through hexagonal sensors in a field map. It compiles for the CPU and for the
//! GPU.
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

/// The mass of the muon, in GeV.
const MUON_MASS: f32 = 0.105_658;

/// The kind of detector: single precision, with detray's own shapes and the hexagon.
pub type WithHexagons = General<f32, (Hexagon, ())>;

/// The result of propagating one track.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Outcome {
    /// The number of sensors that the track crossed.
    pub hits: u32,
    /// The local position at which the track crossed the last sensor, in mm.
    pub local: [f32; 2],
    /// The variance of the track's first coordinate there, from multiple scattering, in mm².
    pub variance: f32,
}

/// The kernel's argument. It holds numbers and views but no pointers, so it is valid on the GPU
/// too.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Job {
    pub detector: DetectorView<WithHexagons>,
    pub stepper: RknStepper<f32, LinearMap<f32, 3, 3>>,
    pub starts: View<FreeState<f32>>,
    pub outcomes: View<Outcome>,
}

impl Job {
    /// Propagates track `i`. `constants` holds the detector and the field, and `work` holds
    /// `starts` and `outcomes`.
    #[inline(always)]
    pub fn run(&self, constants: ConstArena<'_>, work: Arena<'_>, i: u32) {
        let (detector, start) = (self.detector.on(constants), self.starts.get(work, i));
        let search = Search::for_modules(Goal::Exit, Tolerance::NONE);
        let mut covariance = Covariance::new(Symmetric5::ZERO, MUON_MASS);
        let mut outcome = Outcome::default();
        if let Some(mut track) = Propagator::locate(detector, start, Sense::Forward) {
            while let Ok(Some(hit)) =
                track.advance(detector, &self.stepper, search, &mut covariance)
            {
                let variance = covariance.matrix[(0, 0)];
                outcome = Outcome { hits: outcome.hits + 1, local: hit.local, variance };
                track.leave(detector, &hit, &mut covariance);
            }
        }
        self.outcomes.set(work, i, outcome);
    }
}
