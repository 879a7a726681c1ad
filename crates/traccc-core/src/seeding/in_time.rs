//! Keeps the doublets and triplets whose points one particle can have passed at their times.

use algebra::{Integer, Mask, Real, Scalar, Vector3};
use traccc_model::records::Time;
use vecmem::{AppendView, Arena, View};

use super::{Circle, Doublet, SpacepointGrid, Triplet};
use crate::kernel::{ItemKernel, Memory, in_use};
use crate::timing::TimeWindow;

/// The times of the spacepoints, and the cuts on them.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SeedTiming<S: Real> {
    /// The greatest mass divided by |B_z|, in mm. Times the curvature, it is m/pT.
    pub max_mass: S,
    pub max_chi2: S,
    /// The greatest |d0|, in mm.
    pub max_d0: S,
    pub grid: SpacepointGrid<S>,
    /// The time of each measurement.
    pub times: View<Time<S>>,
}

/// The position of a spacepoint, in mm, and its time.
type TimedPoint<S> = (Vector3<S>, Time<S>);

impl<T: Real> SeedTiming<T> {
    #[inline(always)]
    fn point<S: Scalar<Number = T>>(&self, work: Arena<'_>, index: S::Integer) -> TimedPoint<S> {
        let measurement = self.grid.attributes::<S>(work, index).measurement;
        (self.grid.point::<S>(work, index).position, self.times.gather(work, measurement))
    }

    /// Returns the χ² of the time from an `inner` to an `outer` point, for a track of up to this `curvature`.
    #[inline(always)]
    fn chi2<S: Scalar<Number = T>>(
        &self,
        inner: &TimedPoint<S>,
        outer: &TimedPoint<S>,
        curvature: S,
    ) -> S {
        let (across, along) =
            (Circle::new(inner.0, outer.0, curvature).length(), outer.0.z - inner.0.z);
        let path = across.mul_add(across, along * along).sqrt();
        TimeWindow::new(inner.1, path, S::splat(self.max_mass) * curvature * across / path)
            .chi2(&outer.1)
    }
}

/// Copies the doublets that are in time to another list.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TimeDoublets<S: Scalar> {
    pub(crate) timing: SeedTiming<S::Number>,
    pub(crate) all: AppendView<Doublet>,
    pub(crate) kept: AppendView<Doublet>,
}

impl<S: Scalar> ItemKernel for TimeDoublets<S> {
    type Item = S::Integer;
    const NAME: &'static str = "time_doublets";

    fn capacity(&self) -> u32 {
        self.all.items.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.all)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: S::Integer) {
        let (work, timing, lanes) = (memory.work, &self.timing, in_use(item));
        let doublet: Doublet<S::Integer> = self.all.items.gather(work, item.confined(lanes));
        let (middle, top) =
            (timing.point::<S>(work, doublet.middle), timing.point::<S>(work, doublet.top));
        // An impact parameter d0 changes the curvature through two points by 2 d0/(r₁ r₂).
        let slack = S::TWO * S::splat(timing.max_d0) / (middle.0.perp() * top.0.perp());
        let curvature = Circle::curvature_through(Vector3::ZERO, middle.0, top.0).abs() + slack;
        let kept =
            lanes & !S::splat(timing.max_chi2).is_below(timing.chi2(&middle, &top, curvature));
        if kept.any() {
            self.kept.push_lanes(work, kept, doublet);
        }
    }
}

/// Copies the triplets that are in time to another list, and adds the χ² of their times to their costs.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TimeTriplets<S: Scalar> {
    pub(crate) timing: SeedTiming<S::Number>,
    pub(crate) all: AppendView<Triplet<S::Number>>,
    pub(crate) kept: AppendView<Triplet<S::Number>>,
}

impl<S: Scalar> ItemKernel for TimeTriplets<S> {
    type Item = S::Integer;
    const NAME: &'static str = "time_triplets";

    fn capacity(&self) -> u32 {
        self.all.items.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.all)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: S::Integer) {
        let (work, timing, lanes) = (memory.work, &self.timing, in_use(item));
        let mut triplet: Triplet<S> = self.all.items.gather(work, item.confined(lanes));
        let (bottom, middle, top) = (
            timing.point::<S>(work, triplet.bottom),
            timing.point::<S>(work, triplet.middle),
            timing.point::<S>(work, triplet.top),
        );
        let curvature = triplet.curvature.abs();
        let chi2 = (timing.chi2(&bottom, &middle, curvature))
            .greater(timing.chi2(&middle, &top, curvature))
            .greater(timing.chi2(&bottom, &top, curvature));
        let kept = lanes & chi2.is_at_most(S::splat(timing.max_chi2));
        triplet.cost += chi2;
        if kept.any() {
            self.kept.push_lanes(work, kept, triplet);
        }
    }
}
