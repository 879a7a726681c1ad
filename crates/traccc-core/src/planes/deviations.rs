//! Follows an anchor upstream, with a Kalman filter of the deviations from its trajectory.

use algebra::{Real, Symmetric2};
use detray::FreeState;
use detray::parameters::{ANGLE_U, LOC0};
use traccc_model::records::NONE;

use super::anchors::{Anchor, Track};
use super::extend::{Extender, Extension};
use super::filter::{Line, ray};
use super::hits::Choice;
use super::{EDGE_SIGMAS, Plane};
use crate::candidates::{TrackEstimate, merit_of};
use crate::finding::log_odds_of_hit;
use crate::kalman::PredictedPosition;
use crate::kernel::Memory;

/// The least error of the q/p that the fit starts from: a fraction of it, plus a value in e/GeV. Precise hits behind
/// the magnet can leave this filter with no digits of that error.
const MIN_QOP_ERROR: [f64; 2] = [0.002, 1e-5];
/// The most hits of an extension.
pub(super) const MAX_HITS: usize = 48;
/// The error of a trajectory's slopes, as a fraction of its change of slope in the magnet. It allows for the
/// polynomial, for energy loss, and for the magnet's focusing of the deviations.
const MODEL_ERROR: f64 = 0.001;

/// The result of following one anchor.
pub(super) struct Attempt<S> {
    pub hits: u32,
    pub holes: u32,
    /// The number of planes that had a second choice of hit.
    pub second_choices: u32,
    pub log_odds: S,
    pub chi2: S,
    /// The deviations from the anchor's trajectory.
    pub deviation: Line<S, 5>,
}

impl<S: Real> Extender<S> {
    /// Returns the variance of x in [`prior`](Self::prior), in mm².
    #[inline(always)]
    pub(super) fn spread(&self, track: &Track<'_, S>, qop: S, z: S) -> S {
        let (start, offset, [slope, in_magnet]) = self.errors(track, qop);
        slope.mul_add(
            (z - start).squared(),
            in_magnet.mul_add((z - self.magnet_centre).squared(), offset),
        )
    }

    /// Returns the z of the last front hit, the variance of the position there in mm², and those of the slopes that
    /// the track gets there and in the magnet.
    #[inline(always)]
    fn errors(&self, track: &Track<'_, S>, qop: S) -> (S, S, [S; 2]) {
        let (planes, TrackEstimate { state, variances }) = (&self.search.planes, &track.front);
        let slope = variances[ANGLE_U] + planes.scattering(self.scattering, qop);
        let in_magnet = (S::of(MODEL_ERROR) * self.bending * qop).squared();
        (planes.frame.point_to_local(state.position).z, variances[LOC0], [slope, in_magnet])
    }

    /// Returns the deviations at `z` from the trajectory of `qop`, before any hit behind the magnet.
    #[inline(always)]
    fn prior(&self, track: &Track<'_, S>, qop: S, z: S) -> Line<S, 5> {
        let (start, offset, [slope, in_magnet]) = self.errors(track, qop);
        let variances = [offset, offset, slope, slope, (S::HALF * self.stations.max_qop).squared()];
        let mut deviation = Line::new(start, [S::ZERO; 5], variances);
        deviation.move_to(self.magnet_centre);
        deviation.scatter(in_magnet);
        deviation.move_to(z);
        deviation
    }

    /// Returns the track's line at the z of `deviation`, which is that of `station`, and its derivatives by q/p.
    #[inline(always)]
    fn line(
        track: &Track<'_, S>,
        anchor: &Anchor<S>,
        station: u32,
        deviation: &Line<S, 5>,
    ) -> ([S; 4], [S; 2]) {
        let (mut line, per_qop) = track.trajectories.at(station, &anchor.weights);
        for i in 0..2 {
            line[i] += per_qop[i].mul_add(deviation.parameters[4], deviation.parameters[i]);
            line[i + 2] += deviation.parameters[i + 2];
        }
        (line, per_qop)
    }

    /// Collects the `hits` that go with `anchor`, from the last plane upstream. It takes the best hit of each
    /// plane, but the second best of the `second_at`-th plane that has two, counted from 1.
    #[inline(always)]
    pub(super) fn follow(
        &self,
        track: &Track<'_, S>,
        anchor: &Anchor<S>,
        second_at: u32,
        hits: &mut [u32; MAX_HITS],
    ) -> Attempt<S> {
        let (memory, search, planes) = (track.memory, &self.search, &self.search.planes);
        let (constants, end) = (memory.constants, planes.planes.len());
        let deviation = self.prior(track, anchor.qop, self.magnet_centre);
        let mut attempt = Attempt {
            hits: 0,
            holes: 0,
            second_choices: 0,
            log_odds: S::ZERO,
            chi2: S::ZERO,
            deviation,
        };
        let mut at_station = (NONE, [S::ZERO; 4], [S::ZERO; 2]);
        // The filter takes the anchor first, but that hit joins the list only when its plane's turn comes.
        for turn in (planes.front..=end).rev() {
            let (is_anchor, index) = (turn == end, if turn == end { anchor.plane } else { turn });
            if turn == anchor.plane {
                hits[attempt.hits as usize] = anchor.measurement;
                attempt.hits += 1;
                continue;
            }
            let (plane, deviation) = (planes.planes.get(constants, index), &mut attempt.deviation);
            if plane.station != at_station.0 {
                deviation.move_to(self.stations.positions.get(constants, plane.station));
                let (line, per_qop) = Self::line(track, anchor, plane.station, deviation);
                at_station = (plane.station, line, per_qop);
            }
            // The deviation of x alone is as uncertain as the track's position, so it serves for the edges.
            let (line, [x, y]) =
                (ray(deviation.z, at_station.1), deviation.variances_at(deviation.z));
            if !is_anchor && !planes.boxes.get(constants, index).is_near(line, [x, y]) {
                continue;
            }
            if let Some(places) = search.places(memory, track.event, &plane) {
                let projection = planes.project(constants, &plane, line, at_station.2);
                let margin = S::of(EDGE_SIGMAS) * x.greater(y).sqrt();
                let is_hole = plane.is_working == 1
                    && planes.is_inside(constants, &plane, &projection, margin);
                let predicted = (projection.local, projection.covariance(deviation));
                let mut best = Choice::none(if is_hole { -planes.hole_cost } else { S::ZERO });
                if is_anchor {
                    best = self.anchor_choice(
                        memory,
                        anchor,
                        &plane,
                        places.end - places.start,
                        predicted,
                    );
                } else {
                    let mut window =
                        search.window(memory, &plane, places, predicted, planes.max_chi2);
                    let mut second = best;
                    while let Some(choice) = search.next_in(memory, &mut window) {
                        if choice.gain > second.gain
                            && !search.is_taken(memory, choice.measurement, self.round)
                        {
                            (best, second) = if choice.gain > best.gain {
                                (choice, best)
                            } else {
                                (best, choice)
                            };
                        }
                    }
                    attempt.second_choices += u32::from(second.measurement != NONE);
                    if second.measurement != NONE && attempt.second_choices == second_at {
                        best = second;
                    }
                }
                attempt.log_odds += best.gain;
                attempt.chi2 += best.chi2;
                if best.measurement != NONE {
                    deviation.update(&projection, &best.point);
                    at_station.0 = NONE;
                    hits[attempt.hits as usize] = best.measurement;
                    attempt.hits += u32::from(!is_anchor);
                } else if is_hole {
                    attempt.holes += 1;
                }
            }
            if attempt.holes > self.max_holes || attempt.hits + 1 >= MAX_HITS as u32 {
                break;
            }
            deviation.scatter(planes.scattering(plane.scattering, anchor.qop));
        }
        attempt
    }

    /// Returns the choice of `anchor`, one of `count` hits on `plane`, for the `predicted` position and covariance.
    #[inline(always)]
    fn anchor_choice(
        &self,
        memory: Memory<'_>,
        anchor: &Anchor<S>,
        plane: &Plane<S>,
        count: u32,
        (local, covariance): ([S; 2], Symmetric2<S>),
    ) -> Choice<S> {
        let point = self.search.measurements.get(memory, anchor.measurement);
        let predicted = PredictedPosition { local, covariance };
        // The prior of q/p is centred on the anchor's own value, so the distance from 0 is added here.
        let prior = S::TWO * (anchor.qop / self.stations.max_qop).squared();
        let gain = log_odds_of_hit(&predicted, &point, count, plane.inverse_size) - prior;
        Choice { measurement: anchor.measurement, gain, chi2: S::ZERO, point }
    }

    /// Returns the extension that `attempt` has found, whose `last` hit is given.
    #[inline(always)]
    pub(super) fn extension(
        &self,
        track: &Track<'_, S>,
        anchor: &Anchor<S>,
        attempt: &Attempt<S>,
        last: u32,
    ) -> Extension<S> {
        let (Memory { constants, work, .. }, planes) = (track.memory, &self.search.planes);
        let index = planes.of_module.get(constants, self.search.measurements.module(work, last));
        let (plane, mut deviation) = (planes.planes.get(constants, index), attempt.deviation);
        deviation.move_to(self.stations.positions.get(constants, plane.station));
        let line = ray(deviation.z, Self::line(track, anchor, plane.station, &deviation).0);
        let state = FreeState {
            position: planes.frame.place(plane.intersection(line)),
            direction: planes.frame.vector_to_global(line[1].normalized()),
            qop: anchor.qop + deviation.parameters[4],
        };
        let ([x, y], covariance) = (deviation.variances_at(deviation.z), &deviation.covariance);
        let (offset, angle) = (x.greater(y), covariance[2][2].greater(covariance[3][3]));
        let least = (S::of(MIN_QOP_ERROR[0]) * state.qop.abs() + S::of(MIN_QOP_ERROR[1])).squared();
        let variances = [offset, offset, angle, angle, covariance[4][4].greater(least)];
        Extension {
            end: TrackEstimate { state, variances },
            hits: attempt.hits,
            holes: attempt.holes,
            merit: merit_of(attempt.log_odds) - merit_of(S::ZERO),
            padding: 0,
        }
    }
}
