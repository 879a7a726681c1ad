//! The parts of track finding that most chains do without: bremsstrahlung and time.
//!
//! A GPU has two kernels, so that the plain one spends no register on them. A CPU has one, which tests for them.

use algebra::{Real, Scalar};
use detray::FreeState;
use vecmem::{Arena, View};

use crate::timing::{SeedTime, TimeWindow};
use traccc_model::records::Time;

/// The settings and arrays for bremsstrahlung and time.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Extensions<S: Real> {
    /// The relative variance of q/p that a radiation length adds, or 0.
    pub(crate) radiation_variance: S,
    /// The greatest mass that the times allow for, in GeV.
    pub(crate) max_mass: S,
    /// The most that its time adds to a hit's χ². It is 0 if the detector measures no time.
    pub(crate) max_time_chi2: S,
    /// The time of each measurement. It is empty if the detector measures none.
    pub(crate) times: View<Time<S>>,
    pub(crate) seed_times: View<SeedTime<S>>,
}

/// Either [`Extensions`], or `()` for none.
pub trait MaybeExtensions<S: Real>: Copy + Sync {
    /// The name of the kernel that follows tracks with them.
    const KERNEL: &'static str;

    /// Returns the extensions, if any is in use.
    fn get(&self) -> Option<&Extensions<S>>;
}

impl<S: Real> MaybeExtensions<S> for () {
    const KERNEL: &'static str = "follow_tracks";

    #[inline(always)]
    fn get(&self) -> Option<&Extensions<S>> {
        None
    }
}

impl<S: Real> MaybeExtensions<S> for Extensions<S> {
    const KERNEL: &'static str = "follow_tracks_extended";

    #[inline(always)]
    fn get(&self) -> Option<&Self> {
        // The settings decide, not the arrays: those are empty while a back end lists the kernels that it must load.
        (self.radiation_variance > S::ZERO || self.max_time_chi2 > S::ZERO).then_some(self)
    }
}

impl<T: Real> Extensions<T> {
    /// Returns the times at which the track that grew from `seed` may be at `state`, if the detector measures time.
    #[inline(always)]
    pub(super) fn window<S: Scalar<Number = T>>(
        &self,
        work: Arena<'_>,
        seed: S::Integer,
        state: &FreeState<S>,
    ) -> Option<TimeWindow<S>> {
        if self.times.is_empty() {
            return None;
        }
        let SeedTime::<S> { position, time } = self.seed_times.gather(work, seed);
        let chord = state.position - position;
        let path = chord.norm().times_sign_of(chord.dot(state.direction));
        Some(TimeWindow::new(time, path, S::splat(self.max_mass) * state.qop))
    }

    /// Returns what the time of `measurement` adds to its χ². A time within two standard deviations adds nothing, so
    /// that a right hit keeps the χ² of its position.
    #[inline(always)]
    pub(super) fn time_chi2<S: Scalar<Number = T>>(
        &self,
        work: Arena<'_>,
        window: &TimeWindow<S>,
        measurement: S::Integer,
    ) -> S {
        let chi2 = window.chi2(&self.times.gather(work, measurement));
        S::splat(self.max_time_chi2).lesser(S::ZERO.greater(chi2 - S::of(4.0)))
    }
}
