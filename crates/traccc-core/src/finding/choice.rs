//! Ranks the measurements that a branch could take on a module.

use algebra::{Integer, Lanewise, Mask, Scalar};
use traccc_model::propagation::PropagationKind;
use traccc_model::records::LocalMeasurement;

use super::nearest::NO_HIT;
use super::{FollowTracks, MaybeExtensions};
use crate::kalman::Prediction;
use crate::kernel::Memory;
use crate::readout::{Refined, SensorPath};
use crate::timing::TimeWindow;

/// A measurement that a branch could take, corrected for the track's angle of incidence.
#[derive(Clone, Copy)]
pub(super) struct HitChoice<S: Scalar> {
    pub index: S::Integer,
    pub chi2: S,
    pub point: LocalMeasurement<S>,
}

algebra::lanewise!(HitChoice<S: Scalar> { index, chi2, point });

impl<S: Scalar, P: PropagationKind<S>, X: MaybeExtensions<S::Number>> FollowTracks<S, P, X> {
    /// Corrects the `nearest` measurements for the track's angle of incidence, and returns those
    /// whose χ² is then below `limit`, the better first. The χ² includes the penalty for a cluster
    /// of the wrong length, and for a time outside the `window`.
    #[inline(always)]
    pub(super) fn ranked(
        &self,
        memory: Memory<'_>,
        mut lanes: S::Mask,
        prediction: &Prediction<S>,
        (incidence, periods, window): (&SensorPath<S>, Option<[S; 2]>, Option<TimeWindow<S>>),
        nearest: [S::Integer; 2],
        limit: S,
    ) -> [HitChoice<S>; 2] {
        let point = LocalMeasurement { local: [S::ZERO; 2], variance: [S::ZERO; 2] };
        let mut ranked = [HitChoice { index: NO_HIT.into(), chi2: limit, point }; 2];
        let [mut index, mut next] = nearest;
        loop {
            lanes &= !index.equals(NO_HIT);
            if !lanes.any() {
                return ranked;
            }
            let (cluster, unrefined) = (
                self.measurements.clusters.gather(memory.work, index.masked(lanes)),
                self.measurements.points.gather(memory.work, index.masked(lanes)),
            );
            let Refined { point, excess } = self.readout.refine(
                memory.constants,
                incidence,
                &cluster,
                unrefined,
                S::splat(self.settings.extra_hit_variance),
            );
            let point = point.wrapped_towards(prediction.position().local, periods);
            let mut chi2 = S::splat(self.settings.size_cost)
                .mul_add(S::ONE.lesser(excess.squared()), prediction.chi2(&point));
            if let (Some(extensions), Some(window)) = (self.extensions.get(), &window) {
                chi2 += extensions.time_chi2(memory.work, window, index.masked(lanes));
            }
            let choice = HitChoice { index, chi2, point };
            let both = Lanewise::select(
                chi2.is_below(ranked[0].chi2),
                [choice, ranked[0]],
                [ranked[0], choice],
            );
            ranked.set_if(lanes & chi2.is_below(limit), both);
            (index, next) = (next, NO_HIT.into());
        }
    }
}
