//! A branch of the search, and the outcome of one step of it.

use algebra::Scalar;
use traccc_model::propagation::PropagationKind;

use super::BranchQuality;

/// What all branches of one leg have in common.
#[derive(Clone, Copy)]
pub(super) struct Leg<S: Scalar> {
    pub seed: S::Integer,
    pub event: S::Integer,
    /// The number of hits up to which the leg filters given hits, and after which it searches.
    pub given_hits: S::Integer,
    /// The least factor on the variance of multiple scattering.
    pub scattering_scale: S,
    /// The log odds below which a branch is dropped.
    pub min_log_odds: S,
}

/// One hypothesis for a track's hits, with its filtered state.
#[derive(Clone, Copy)]
pub(super) struct Branch<S: Scalar, P: PropagationKind<S>> {
    pub track: P::Extrapolator,
    pub covariance: algebra::Symmetric5<S>,
    pub quality: BranchQuality<S>,
    /// The log odds that the branch would have if it ended at the hit where they were greatest.
    /// Later hits are kept only once they have raised the log odds above this.
    pub fallback: S,
    /// The next module if it is already known, or `NONE` if the navigator must find it.
    pub module: S::Integer,
    /// The measurement to take on a known `module`, or `NO_HIT`. For the first hit after a kink, it
    /// is the measurement that was tried last.
    pub choice: S::Integer,
    /// The number of steps so far. Most end on a module.
    pub visits: S::Integer,
    /// The path length since the last hit, in mm.
    pub path: S,
}

algebra::lanewise!(Branch<S: Scalar, P: PropagationKind<S>> {
    track, covariance, quality, fallback, module, choice, visits, path
});

/// The result of one step, as masks of SIMD lanes. A lane that is in no mask has ended because its
/// branch has too many holes, too low a pT or too low log odds.
#[derive(Clone, Copy)]
pub(super) struct StepOutcome<S: Scalar> {
    pub continues: S::Mask,
    /// The branch has no more modules to cross.
    pub is_complete: S::Mask,
    /// What the track's closeness to the beam line adds to the log odds of a complete inward leg.
    pub impact_gain: S,
    /// The propagation failed, or the χ² is not finite.
    pub has_failed: S::Mask,
    /// The branch found a hit, but already has `finding.max_hits`.
    pub is_full: S::Mask,
    /// The branch could continue, but has visited as many modules as it may.
    pub is_out_of_visits: S::Mask,
}
