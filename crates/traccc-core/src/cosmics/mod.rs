//! Finds cosmic rays, which enter the detector from above and cross it whole. `docs/cosmics.md` describes the
//! method.
//!
//! A thread starts at one hit in the outer part of the detector. It aims a track at each of the nearest hits that
//! lie below and further in, and follows it with the Kalman filter until it leaves the detector.

#[cfg(feature = "std")]
pub(crate) mod host;

use algebra::{Real, Symmetric, Vector3};
use detray::geometry::{DetectorView, General};
use detray::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, QOP};
use detray::stepper::Stepper;
use detray::{Crossing, FreeState, Goal, Propagator, Search, Sense, Tolerance};
use traccc_model::propagation::AnyStepper;
use traccc_model::records::{Candidate, Counter, LocalMeasurement, NONE};
use vecmem::View;

use crate::batch::Batch;
use crate::candidates::{Candidates, TrackEstimate, merit_of};
use crate::finding::log_odds_of_hit;
use crate::fitting::AssumedMomentum;
use crate::kalman::{CovarianceActor, EDGE_SIGMAS, Prediction};
use crate::kernel::{ItemKernel, Memory};
use crate::readout::Readout;
use crate::seeding::StripGeometry;

/// The number of nearest hits that a track is aimed at.
const PARTNERS: usize = 16;
/// The number of values of q/p that it is aimed with, in a field: 0, and half the greatest with each sign.
const HYPOTHESES: usize = 3;
/// The error of each, as a fraction of the greatest q/p.
const HYPOTHESIS_ERROR: f64 = 0.2;
/// The least distance of such a hit, in mm. A nearer one is on an overlapping module, and gives no direction.
const MIN_DISTANCE: f64 = 20.0;
/// The least cosine of a track's angle to the vertical, and of that to its first module's normal.
const MIN_COSINE: f64 = 0.1;
/// The most hits of a track.
const MAX_HITS: usize = 64;
/// The most modules that a track visits, with those that it passes just beside.
const MAX_VISITS: u32 = 4 * MAX_HITS as u32;
/// The most holes that may follow each other.
const MAX_HOLES_IN_A_ROW: u32 = 3;
/// The greatest tolerance for the edges of modules: a distance in mm, and its growth in rad.
const MAX_TOLERANCE: [f64; 2] = [20.0, 0.05];
/// The fewest hits that a cosmic ray among collisions has on each side of its perigee.
const MIN_HITS_PER_HALF: u32 = 3;
/// The log odds that are added to those of a cosmic ray, so that it wins its hits from the tracks that take its
/// halves for particles from the beam line.
const PRECEDENCE: f64 = 1000.0;

/// The cuts of the search for cosmic rays.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct CosmicCuts<S: Real> {
    /// The unit vector that points down.
    pub down: Vector3<S>,
    /// The r and the |z| within which a hit is not in the outer part of the detector, in mm.
    pub inner_part: [S; 2],
    /// The greatest |q/p|, in e/GeV.
    pub max_qop: S,
    /// The q/p of a track if there is no field to measure it, and otherwise 0.
    pub assumed_qop: S,
    pub max_chi2: S,
    /// The log odds that a hole costs.
    pub hole_cost: S,
    pub min_log_odds: S,
    /// The least |d0| of a cosmic ray among collisions, in mm.
    pub min_d0: S,
    pub min_hits: u32,
    /// 1 if the event may also have collisions, and otherwise 0.
    pub is_among_collisions: u32,
}

/// Makes the best cosmic ray that enters at each measurement its candidate.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FindCosmics<S: Real> {
    pub(crate) stepper: AnyStepper<S>,
    pub(crate) detector: DetectorView<General<S>>,
    pub(crate) readout: Readout<S>,
    /// For each module, 1 over the range of each local coordinate.
    pub(crate) inverse_sizes: View<[S; 2]>,
    /// The particle's assumed mass, in GeV.
    pub(crate) mass: S,
    pub(crate) cuts: CosmicCuts<S>,
    pub(crate) batch: Batch,
    pub(crate) strips: StripGeometry<S>,
    pub(crate) candidates: Candidates<S>,
}

/// A track that has been followed to its end.
struct Followed<S: Real> {
    /// The state at the last hit.
    end: TrackEstimate<S>,
    hits: u32,
    /// The number of hits before the perigee.
    incoming_hits: u32,
    holes: u32,
    /// The number of holes after the last hit.
    trailing_holes: u32,
    log_odds: S,
    /// The impact parameter that the last hit before the perigee gives, in mm.
    d0: S,
}

impl<S: Real> ItemKernel for FindCosmics<S> {
    type Item = u32;
    const NAME: &'static str = "find_cosmics";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 64;

    fn capacity(&self) -> u32 {
        self.strips.measurements.capacity()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        if self.candidates.fit(memory) {
            self.strips.measurements.offsets.total.get(memory)
        } else {
            0
        }
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, first: u32) {
        let (work, measurements, candidates) =
            (memory.work, &self.strips.measurements, &self.candidates);
        let (event, pass) = (measurements.events.get(work, first), candidates.offsets.passes() - 1);
        let all = measurements.of_event(memory, self.detector.modules(), event);
        let index = candidates.offsets.first(memory, pass, event) + (first - all.start);
        if index >= candidates.offsets.first(memory, pass, event + 1) {
            return;
        }
        candidates.clear(memory, index, event);
        let entry = self.strips.get(memory, first).middle;
        if entry.perp() < self.cuts.inner_part[0] && entry.z.abs() < self.cuts.inner_part[1] {
            return;
        }
        let (partners, mut best, mut hits) =
            (self.partners(memory, first, all), self.cuts.min_log_odds, [NONE; MAX_HITS]);
        let hypotheses = if self.cuts.assumed_qop == S::ZERO { HYPOTHESES } else { 1 };
        for attempt in 0..hypotheses * PARTNERS {
            let (partner, hypothesis) = (partners[attempt / hypotheses], attempt % hypotheses);
            if partner == NONE {
                break;
            }
            let sign = if hypothesis == 0 {
                S::ZERO
            } else if hypothesis == 1 {
                S::ONE
            } else {
                -S::ONE
            };
            let start = self.aim(
                memory,
                [first, partner],
                (sign * S::HALF).mul_add(self.cuts.max_qop, self.cuts.assumed_qop),
            );
            let track = self.follow(memory, event, first, &start, &mut hits);
            if track.log_odds <= best || !self.is_cosmic(&track) {
                continue;
            }
            for i in 0..track.hits {
                candidates.hits.set(work, index, i, hits[i as usize]);
            }
            let candidate = Candidate {
                hits: track.hits,
                holes: track.holes,
                outliers: 0,
                kinks: 0,
                merit: merit_of(track.log_odds + S::of(PRECEDENCE)),
                event,
                last_module: measurements.module(work, hits[track.hits as usize - 1]),
            };
            candidates.candidates.set(work, index, candidate);
            candidates.ends.set(work, index, track.end);
            best = track.log_odds;
            if track.holes + track.trailing_holes == 0 {
                break;
            }
        }
        if best > self.cuts.min_log_odds {
            self.batch.count(memory, event, Counter::Candidates);
        }
    }
}

impl<S: Real> FindCosmics<S> {
    /// Returns the measurements among `all` that a track from `first` is aimed at, the nearest first, and then
    /// `NONE`.
    #[inline(always)]
    fn partners(
        &self,
        memory: Memory<'_>,
        first: u32,
        all: core::ops::Range<u32>,
    ) -> [u32; PARTNERS] {
        let (entry, module) = (
            self.strips.get(memory, first).middle,
            self.strips.measurements.module(memory.work, first),
        );
        let state = FreeState {
            position: entry + self.strips.beam_spot,
            direction: self.cuts.down,
            qop: S::ZERO,
        };
        let normal = self.detector.on(memory.constants).crossing(module, &state).plane.w;
        let (mut partners, mut distances) = ([NONE; PARTNERS], [S::INFINITY; PARTNERS]);
        for other in all {
            let step = self.strips.get(memory, other).middle - entry;
            let (mut partner, mut distance) = (other, step.norm());
            if distance > S::of(MIN_DISTANCE)
                && distance < distances[PARTNERS - 1]
                && step.dot(self.cuts.down).lesser(step.dot(normal).abs())
                    > S::of(MIN_COSINE) * distance
                && step.dot(entry) < S::ZERO
            {
                for i in 0..PARTNERS {
                    if distance < distances[i] {
                        (partners[i], partner) = (partner, partners[i]);
                        (distances[i], distance) = (distance, distances[i]);
                    }
                }
            }
        }
        partners
    }

    /// Returns the state at the first of two hits, aimed at the second with this `qop`.
    #[inline(always)]
    fn aim(&self, memory: Memory<'_>, [first, second]: [u32; 2], qop: S) -> TrackEstimate<S> {
        let (from, to) = (self.strips.get(memory, first), self.strips.get(memory, second));
        let (position, step) = (from.middle + self.strips.beam_spot, to.middle - from.middle);
        let mut offset = S::ONE + (from.half.dot(from.half) + to.half.dot(to.half)) / S::of(3.0);
        for hit in [first, second] {
            let point = self.strips.measurements.get(memory, hit);
            offset += if point.is_strip() {
                S::ZERO
            } else {
                point.variance[0].greater(point.variance[1])
            };
        }
        let (field, spread) = (
            self.stepper.field(memory.constants, position),
            S::of(HYPOTHESIS_ERROR) * self.cuts.max_qop,
        );
        let angle =
            (S::HALF * step.norm() * spread * field.norm()).squared() + offset / step.dot(step);
        let qop_variance = if self.cuts.assumed_qop == S::ZERO {
            spread.squared()
        } else {
            AssumedMomentum::variance(qop)
        };
        // The chord has the direction of the track half way along.
        let mut state = FreeState { position, direction: step.normalized(), qop };
        state.direction = state
            .curvature_vector(field)
            .mul_add(-S::HALF * step.norm(), state.direction)
            .normalized();
        TrackEstimate { state, variances: [offset, offset, angle, angle, qop_variance] }
    }

    /// Returns the measurement on the module of `crossing` that adds most to the log odds of a track, with its
    /// position and that gain. It is `NONE` if none adds more than `least_gain`.
    #[inline(always)]
    fn best_hit(
        &self,
        memory: Memory<'_>,
        event: u32,
        crossing: &Crossing<S>,
        prediction: &Prediction<S>,
        least_gain: S,
    ) -> (u32, LocalMeasurement<S>, S) {
        let (measurements, module) = (&self.strips.measurements, crossing.module);
        let all = measurements.of_module(memory, self.detector.modules(), event, module);
        let (count, inverse_size) =
            (all.end - all.start, self.inverse_sizes.get(memory.constants, module));
        let mut best =
            (NONE, LocalMeasurement { local: crossing.local, variance: [S::ZERO; 2] }, least_gain);
        let path = self.readout.sensor_path(memory.constants, module, crossing.direction);
        for hit in all {
            // A cosmic ray meets modules at any angle, so its clusters are refined before they are judged.
            let (cluster, point) =
                (measurements.cluster(memory, hit), measurements.get(memory, hit));
            let point =
                self.readout.refine(memory.constants, &path, &cluster, point, S::ZERO).point;
            let point = point.wrapped_towards(
                crossing.local,
                self.detector.on(memory.constants).periods(module),
            );
            if prediction.chi2(&point) < self.cuts.max_chi2 {
                let gain = log_odds_of_hit(&prediction.position(), &point, count, inverse_size);
                best = if gain > best.2 { (hit, point, gain) } else { best };
            }
        }
        best
    }

    /// Follows the track that has the state `start` at its `first` hit, and lists its `hits`.
    #[inline(always)]
    fn follow(
        &self,
        memory: Memory<'_>,
        event: u32,
        first: u32,
        start: &TrackEstimate<S>,
        hits: &mut [u32; MAX_HITS],
    ) -> Followed<S> {
        let (constants, measurements, cuts) =
            (memory.constants, &self.strips.measurements, &self.cuts);
        let (detector, start) = (self.detector.on(constants), *start);
        let module = measurements.module(memory.work, first);
        let mut propagator = Propagator::on_module(detector, module, start.state, Sense::Forward);
        let covariance = Symmetric::from_diagonal(start.variances);
        let mut actor = CovarianceActor {
            covariance,
            mass: self.mass,
            reference_qop: None,
            scattering_scale: S::ONE,
        };
        let mut crossing = detector.crossing(module, &start.state);
        let (log_odds, d0, sigmas) = (S::ZERO, S::ZERO, S::of(EDGE_SIGMAS));
        let mut track = Followed {
            end: start,
            hits: 0,
            incoming_hits: 0,
            holes: 0,
            trailing_holes: 0,
            log_odds,
            d0,
        };
        for visit in 0..MAX_VISITS {
            let prediction = Prediction::new(&propagator.state, &actor.covariance, &crossing);
            let [u, v] = prediction.covariance.diagonal();
            let is_inside =
                detector.is_well_inside(&crossing, [sigmas * u.sqrt(), sigmas * v.sqrt()]);
            let is_hole = is_inside && !self.readout.is_dead(constants, crossing.module);
            let (hit, point, gain) = match visit {
                0 => (first, measurements.get(memory, first), S::ZERO),
                _ => self.best_hit(
                    memory,
                    event,
                    &crossing,
                    &prediction,
                    if is_hole { -cuts.hole_cost } else { S::ZERO },
                ),
            };
            if hit == NONE {
                track.trailing_holes += u32::from(is_hole);
            } else if track.hits == self.candidates.max_hits().min(MAX_HITS as u32) {
                self.batch.count(memory, event, Counter::HitLimited);
                break;
            } else {
                let (state, field) = (
                    &mut propagator.state,
                    self.stepper.field(constants, crossing.plane.point_to_global(crossing.local)),
                );
                prediction.update(state, &mut actor.covariance, &crossing, field, &point);
                hits[track.hits as usize] = hit;
                track.log_odds += gain - cuts.hole_cost * S::of_integer(track.trailing_holes);
                (track.hits, track.holes) = (track.hits + 1, track.holes + track.trailing_holes);
                track.trailing_holes = 0;
                track.end = TrackEstimate { state: *state, variances: actor.covariance.diagonal() };
                let offset = state.position - self.strips.beam_spot;
                if offset.dot_xy(state.direction) < S::ZERO {
                    // On a helix about z, (r × T)_z + (q/p) B r²/2 is constant, and is d0 sin θ near the axis.
                    let moment = offset.cross(state.direction).z
                        + S::HALF * state.qop * field.z * offset.dot_xy(offset);
                    (track.incoming_hits, track.d0) =
                        (track.incoming_hits + 1, moment / state.direction.perp());
                }
            }
            if hit != NONE || is_inside {
                propagator.leave(detector, &crossing, &mut actor);
            }
            let variances = actor.covariance.diagonal();
            let tolerance = Tolerance {
                distance: (sigmas * variances[LOC0].greater(variances[LOC1]).sqrt())
                    .lesser(S::of(MAX_TOLERANCE[0])),
                angle: (sigmas * variances[ANGLE_U].greater(variances[ANGLE_V]).sqrt())
                    .lesser(S::of(MAX_TOLERANCE[1])),
            };
            // A track that has curled upwards is no cosmic ray any more.
            if track.trailing_holes > MAX_HOLES_IN_A_ROW
                || propagator.state.direction.dot(cuts.down) < S::ZERO
            {
                break;
            }
            let search = Search::for_modules(Goal::Exit, tolerance);
            let Ok(Some(next)) = propagator.advance(detector, &self.stepper, search, &mut actor)
            else {
                break;
            };
            crossing = next;
        }
        track.log_odds -= cuts.hole_cost * S::of_integer(track.trailing_holes);
        track
    }

    /// Returns whether `track` passes the cuts, other than that on its log odds.
    #[inline(always)]
    fn is_cosmic(&self, track: &Followed<S>) -> bool {
        let (cuts, TrackEstimate { state, variances }) = (&self.cuts, &track.end);
        let crosses_both_halves =
            track.incoming_hits.min(track.hits - track.incoming_hits) >= MIN_HITS_PER_HALF;
        let is_no_collision = crosses_both_halves
            && track.d0.abs() > cuts.min_d0
            && track.trailing_holes <= 1
            && (cuts.assumed_qop != S::ZERO || state.qop.abs() < cuts.max_qop);
        track.hits >= cuts.min_hits
            && (track.log_odds + state.qop + variances[QOP]).is_finite()
            && (cuts.is_among_collisions == 0 || is_no_collision)
    }
}
