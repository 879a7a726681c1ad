//! The kernel that follows the Kalman filter. It computes each track's perigee parameters, writes
//! its hits, runs the smoother and looks for the cause of a high χ².

use algebra::{Gap, Real, Symmetric, Symmetric5};
use bytemuck::{Pod, Zeroable};
use detray::Perigee;
use detray::parameters::{QOP, SIZE};
use detray::stepper::Stepper;
use traccc_model::propagation::AnyStepper;
use traccc_model::records::{Candidate, Counter, FitStatus, Hit, NONE, Track};
use vecmem::AppendView;

use super::determination::{FilteredTrack, is_blind_to_azimuth};
use super::fit::STATUS_BITS;
use super::model::{TrackModel, gain_of_kink, gain_of_scale};
use super::smoother::Adjoint;
use super::{FinalState, FitRound, SmootherInput, Tracks};
use crate::batch::Batch;
use crate::kernel::{ItemKernel, Memory};
use crate::seeding::StripGeometry;

/// The number of two-dimensional hits that are sure to determine a track's position and direction.
/// With [`DECISIVE_REDUCTION`], it lets most tracks skip the full test of their parameters.
const DECISIVE_PIXEL_HITS: u32 = 4;
/// The factor by which the fit must reduce the variance of q/p for q/p to count as determined
/// without the full test.
const DECISIVE_REDUCTION: f64 = 4.0;

/// The cuts that decide which tracks are fitted again, and with which [`TrackModel`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct RefitCuts<S: Real> {
    /// A hit is an outlier if its χ² with respect to the track's other hits is above this.
    pub chi2: S,
    /// The least gain in 2 ln(likelihood) for a kink.
    pub kink_chi2: S,
    /// The least gain in 2 ln(likelihood) for stronger scattering.
    pub heavy_chi2: S,
    /// The greatest mass that the scattering may be scaled up to, in GeV.
    pub max_mass: S,
    /// The index of the last round, after which no track is fitted again.
    pub last_round: u32,
    /// No hit is dropped from a track that has this many hits or fewer.
    pub min_hits: u32,
    /// The most hits that are dropped from one track.
    pub max_count: u32,
    /// 1 if a track that cannot be followed to a hit loses all hits from there outwards, and 0 if
    /// only that hit is an outlier.
    pub may_shorten: u32,
}

/// A track that has lost its outer hits, and needs a new state to start its fit from.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct ShortenedTrack {
    /// The index of the track's candidate.
    pub candidate: u32,
    /// The number of hits that remain.
    pub hits: u32,
    /// The hits at which the track has a kink, as in [`TrackModel::kinks`].
    pub kinks: u32,
}

/// The likeliest local causes of a track's χ², each with its gain in 2 ln(likelihood).
struct Suspects<S> {
    /// The position on the track of the hit that fits worst.
    outlier: (u32, S),
    /// The bits that a kink sets in [`TrackModel::kinks`].
    kink: (u32, S),
}

/// Returns whether all `parameters` and their `covariance` are finite, and all variances positive.
#[inline(always)]
pub(crate) fn are_valid<S: Real>(parameters: &[S; SIZE], covariance: &Symmetric5<S>) -> bool {
    let mut is_valid = true;
    for i in 0..SIZE {
        is_valid &= parameters[i].is_finite() && covariance[(i, i)] > S::ZERO;
    }
    for element in covariance.0 {
        is_valid &= element.is_finite();
    }
    is_valid
}

/// Writes the tracks of one round of the fit. Those whose model changes are listed for the next
/// round.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FinishTracks<S: Real> {
    /// The stepper, which only looks up the field here.
    pub(crate) stepper: AnyStepper<S>,
    /// The number of modules in the detector.
    pub(crate) modules: u32,
    /// The number of track parameters: 5, or 4 if there is no field.
    pub(crate) parameters: u32,
    /// 1 if a track needs only 4 parameters, as those do that end before a spectrometer's magnet, and otherwise 0.
    pub(crate) may_be_straight: u32,
    /// 1 if [`InterpolateParameters`](super::surfaces::InterpolateParameters) follows, which needs each track's
    /// model and counts the failures, and otherwise 0.
    pub(crate) is_interpolated: u32,
    pub(crate) fit: FitRound<S>,
    pub(crate) strips: StripGeometry<S>,
    pub(crate) batch: Batch,
    pub(crate) cuts: RefitCuts<S>,
    /// The indices of the tracks that must be fitted again.
    pub(crate) next_round: AppendView<u32>,
    /// Those of them that have been shortened.
    pub(crate) shortened: AppendView<ShortenedTrack>,
    pub(crate) tracks: Tracks<S>,
}

impl<S: Real> ItemKernel for FinishTracks<S> {
    type Item = u32;
    const NAME: &'static str = "finish_tracks";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 64;
    const SPREAD: u32 = 8;

    fn capacity(&self) -> u32 {
        self.fit.resolved_tracks.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.fit.len(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, fit) = (memory.work, &self.fit);
        let (index, lists) = (fit.track(memory, item), &fit.candidates.hits);
        let resolved = fit.resolved_tracks.get(work, index);
        let candidate = fit.candidates.candidates.get(work, resolved.seed);
        let model: TrackModel<S> = fit.model(memory, index, &candidate);
        let hits = candidate.hits - model.dropped;
        let mut track = Track {
            first_hit: resolved.first_hit - self.tracks.hit_offsets.get(memory, candidate.event),
            hits,
            holes: candidate.holes,
            outliers: candidate.outliers.saturating_add(model.dropped),
            parameters: [S::ZERO; SIZE],
            covariance: Symmetric::ZERO,
            chi2: S::ZERO,
            status: 0,
            dimensions: 0,
            ndf: 0,
            kinks: model.kinks,
            padding: [0; 3],
            gap: Gap::default(),
        };
        let final_state = fit.final_states.get(work, index);
        if let Err(status) = self.at_perigee(memory, &final_state, &mut track) {
            track.status = status as u32;
        }

        let first_measurement =
            fit.measurements.offsets.get(memory, candidate.event * self.modules);
        for i in 0..candidate.hits {
            let mut hit =
                Hit { local: [S::ZERO; 2], measurement: 0, module: 0, gap: Gap::default() };
            if i < hits {
                let measurement = lists.get(work, resolved.seed, i);
                let point = fit.measurements.points.get(work, measurement);
                track.dimensions += 2 - u32::from(point.is_strip());
                hit.local = point.local;
                hit.module = fit.measurements.clusters.get(work, measurement).module;
                hit.measurement = measurement - first_measurement;
            }
            self.tracks.hits.set(work, resolved.first_hit + i, hit);
        }
        let (mut needed, mut determined) = (self.parameters, self.parameters);
        if track.has_states() {
            let estimate = fit.candidates.ends.get(work, resolved.seed);
            let start = estimate.inflated_variances(&fit.inflation);
            let (steps, first_step, end) = (fit.steps, resolved.first_hit, &final_state.covariance);
            let mut has_momentum =
                needed < SIZE as u32 || end[(QOP, QOP)] * S::of(DECISIVE_REDUCTION) < start[QOP];
            if !has_momentum && self.may_be_straight == 1 {
                (needed, determined, has_momentum) = (needed - 1, needed - 1, true);
                // A stray field has moved q/p, but has not measured it.
                track.parameters[QOP] =
                    if track.is_fitted() { estimate.state.qop } else { S::ZERO };
            }
            if track.dimensions - hits < DECISIVE_PIXEL_HITS || !has_momentum {
                let filtered = FilteredTrack { work, steps, first_step, hits, start, end };
                determined = filtered.determined_parameters(needed).min(track.dimensions);
                let hit = |i| lists.get(work, resolved.seed, i);
                if (0..hits).all(|i| is_blind_to_azimuth(memory, &self.strips, hit(i))) {
                    determined = determined.min(needed - 1);
                }
            }
        }
        if determined < needed {
            track.status = FitStatus::Undetermined as u32;
        }
        track.ndf = track.dimensions.saturating_sub(determined);
        self.tracks.tracks.set(work, index, track);

        let change = if track.has_states() {
            self.better_model(memory, resolved.first_hit, &track, model, final_state.state.qop)
        } else {
            self.reachable_model(
                memory,
                resolved.seed,
                &track,
                model,
                final_state.status >> STATUS_BITS,
            )
        };
        if let Some((model, outlier)) = change {
            for i in outlier..hits - 1 {
                lists.set(work, resolved.seed, i, lists.get(work, resolved.seed, i + 1));
            }
            fit.models.set(work, index, model);
            self.next_round.push(work, index);
            return;
        }
        if self.is_interpolated == 1 {
            fit.models.set(work, index, model);
        } else if !track.is_fitted() {
            self.batch.count(memory, candidate.event, Counter::FailedFits);
        }
    }
}

impl<S: Real> FinishTracks<S> {
    /// Returns whether `track` may lose another hit as an outlier.
    #[inline(always)]
    fn may_drop(&self, track: &Track<S>) -> bool {
        track.outliers < self.cuts.max_count && track.hits > self.cuts.min_hits
    }

    /// Returns the model with which a failed `track` of the candidate `seed` is fitted again, and the
    /// position of the hit to drop or `NONE`. `unreached` is the position of the hit that its filter
    /// could not reach. Returns `None` if the failure stands.
    #[inline(always)]
    fn reachable_model(
        &self,
        memory: Memory<'_>,
        seed: u32,
        track: &Track<S>,
        model: TrackModel<S>,
        unreached: u32,
    ) -> Option<(TrackModel<S>, u32)> {
        let (work, cuts, candidates) = (memory.work, &self.cuts, &self.fit.candidates);
        if track.status != FitStatus::PropagationFailed as u32 || self.fit.round == cuts.last_round
        {
            return None;
        } else if cuts.may_shorten == 0 || unreached < cuts.min_hits {
            return self.may_drop(track).then_some((model.without_hit(unreached), unreached));
        }
        // Track finding has reached every hit, so this is where a looper grazes the modules and turns back.
        let model = model.shortened(track.hits, unreached);
        let last = candidates.hits.get(work, seed, unreached - 1);
        let last_module = self.fit.measurements.module(work, last);
        candidates.candidates.set(
            work,
            seed,
            Candidate { last_module, ..candidates.candidates.get(work, seed) },
        );
        self.shortened
            .push(work, ShortenedTrack { candidate: seed, hits: unreached, kinks: model.kinks });
        Some((model, NONE))
    }

    /// Sets the perigee parameters, covariance and χ² of `track`, or returns why the fit failed.
    #[inline(always)]
    fn at_perigee(
        &self,
        memory: Memory<'_>,
        final_state: &FinalState<S>,
        track: &mut Track<S>,
    ) -> Result<(), FitStatus> {
        let FinalState { state, covariance, chi2, status, .. } = *final_state;
        let status = status % (1 << STATUS_BITS);
        if status == FitStatus::PropagationFailed as u32 {
            return Err(FitStatus::PropagationFailed);
        } else if !chi2.is_finite() {
            return Err(FitStatus::NumericalFailure);
        } else if status == FitStatus::NoPerigee as u32 {
            track.chi2 = chi2;
            return Err(FitStatus::NoPerigee);
        }
        let perigee = Perigee::new(&state, self.stepper.field(memory.constants, state.position));
        let covariance = perigee.covariance(&covariance);
        if !are_valid(&perigee.parameters, &covariance) {
            return Err(FitStatus::NumericalFailure);
        }
        (track.parameters, track.covariance, track.chi2) = (perigee.parameters, covariance, chi2);
        Ok(())
    }

    /// Returns the model that `track` is to be fitted with next, and the position of the hit to drop
    /// or `NONE`. Returns `None` if `model` stands. `first` is the index of the track's first hit in
    /// the batch.
    #[inline(always)]
    fn better_model(
        &self,
        memory: Memory<'_>,
        first: u32,
        track: &Track<S>,
        model: TrackModel<S>,
        qop: S,
    ) -> Option<(TrackModel<S>, u32)> {
        let (cuts, is_last) = (&self.cuts, self.fit.round == self.cuts.last_round);
        let max_scale = ((cuts.max_mass * qop).squared() + S::ONE) / model.scattering_scale;
        let (scale, gain) = gain_of_scale(track.chi2, track.ndf, max_scale);
        let heavy_margin = gain - cuts.heavy_chi2;
        // No gain exceeds the track's χ², so a track with a small one needs no smoother.
        let may_change = !is_last && track.chi2 > cuts.chi2.lesser(cuts.kink_chi2);
        let mut suspects = Suspects { outlier: (NONE, S::ZERO), kink: (0, S::ZERO) };
        if may_change || !self.fit.smoother_inputs.is_empty() {
            let kink_variance = (self.fit.kink_momentum * qop).squared();
            suspects = self.smooth(memory, first, track.hits, kink_variance);
        }
        let outlier_margin =
            if self.may_drop(track) { suspects.outlier.1 - cuts.chi2 } else { S::ZERO };
        let kink_margin = suspects.kink.1 - cuts.kink_chi2;
        let best = outlier_margin.greater(kink_margin).greater(heavy_margin);
        if is_last || best <= S::ZERO {
            None
        } else if best == outlier_margin {
            Some((model.without_hit(suspects.outlier.0), suspects.outlier.0))
        } else if best == kink_margin {
            Some((model.with_kink(suspects.kink.0), NONE))
        } else {
            Some((TrackModel { scattering_scale: model.scattering_scale * scale, ..model }, NONE))
        }
    }

    /// Runs the smoother from the innermost hit outwards, and returns the likeliest outlier and kink.
    /// `kink_variance` is in rad².
    #[inline(always)]
    fn smooth(&self, memory: Memory<'_>, first: u32, hits: u32, kink_variance: S) -> Suspects<S> {
        let (mut adjoint, mut previous_gain, mut best_sum) = (Adjoint::ZERO, S::ZERO, S::ZERO);
        let mut suspects = Suspects { outlier: (NONE, S::ZERO), kink: (0, S::ZERO) };
        for i in 0..hits {
            let before = adjoint;
            let smoothed_residual = adjoint.step_back(&self.fit.steps.get(memory.work, first + i));
            if smoothed_residual.chi2() > suspects.outlier.1 {
                suspects.outlier = (i, smoothed_residual.chi2());
            }
            // The kink is put between the two neighbouring hits that gain most from one.
            let gain = gain_of_kink(&before, kink_variance);
            if (1..u32::BITS).contains(&i) && gain + previous_gain > best_sum {
                (best_sum, suspects.kink) =
                    (gain + previous_gain, (3 << (i - 1), gain.greater(previous_gain)));
            }
            previous_gain = gain;
            if !self.fit.smoother_inputs.is_empty() {
                let input = SmootherInput {
                    adjoint: before,
                    smoothed_residual,
                    ..self.fit.smoother_inputs.get(memory.work, first + i)
                };
                self.fit.smoother_inputs.set(memory.work, first + i, input);
            }
        }
        suspects
    }
}
