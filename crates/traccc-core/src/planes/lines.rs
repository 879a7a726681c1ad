//! The kernel that finds straight tracks in the front planes.
//!
//! A thread starts at one measurement, with a broad prior on the slopes, and goes downstream. While the line is
//! still *open*, which is until its hits pin it down, each compatible hit makes a branch. After that it takes the
//! best hit of each plane. So pixels and strips at any angle need no spacepoints.

use algebra::{Real, Vector3};
use detray::FreeState;
use simt::Subgroup;
use traccc_model::records::{Candidate, Counter, NONE};
use vecmem::AppendView;

use super::filter::{Line, ray};
use super::hits::Choice;
use super::{EDGE_SIGMAS, MAX_HOLES_IN_A_ROW, PlaneSearch};
use crate::candidates::{TrackEstimate, merit_of};
use crate::fitting::AssumedMomentum;
use crate::kernel::{ItemKernel, Memory};

/// The number of parameters of a line.
const PARAMETERS: u32 = 4;
/// The most open branches that wait, one for each hit after the first. Beyond it, only the best hit is taken.
const DEPTH: usize = 5;
/// The most hits of a line.
const MAX_HITS: usize = 64;
/// A line is open on a module if the variance of its prediction is this many times that of the measurements.
const OPEN_BREADTH: f64 = 400.0;
/// The greatest χ² of a hit against the prior, while the hits do not determine the line.
const PRIOR_CHI2: f64 = 10.0;
/// The log odds below which a branch is given up.
const MIN_BRANCH_LOG_ODDS: f64 = -15.0;

/// The log odds that a hit loses if the track must have scattered far more than usual to reach it.
const TAIL_COST: f64 = 3.0;

/// The log odds with which a track of pixels that has no holes ends the search from its first hit.
const DECISIVE_LOG_ODDS: f64 = 20.0;

/// The slopes that a pass expects of a track, before its second hit.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SlopePrior<S: Real> {
    /// The standard deviation of each slope.
    pub spread: S,
    /// The greatest distance of a track from the beam line, in mm, or 0 if tracks may come from anywhere.
    pub max_d0: S,
}

/// One choice of hits, and the line through them.
#[derive(Clone, Copy)]
struct Branch<S> {
    line: Line<S, 4>,
    /// The index of the plane to try next.
    plane: u32,
    /// The place in that plane's sorted list before which the measurements have been tried.
    place: u32,
    /// The index of the plane of the last hit.
    last_plane: u32,
    hits: u32,
    dimensions: u32,
    /// The number of holes between the hits.
    holes: u32,
    /// The number of holes since the last hit.
    trailing_holes: u32,
    /// The log odds up to the last hit.
    log_odds: S,
}

/// Makes the best straight track that starts at each measurement its candidate.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FindLines<S: Real> {
    pub(crate) search: PlaneSearch<S>,
    /// The measurements that the searches start at.
    pub(crate) starts: AppendView<u32>,
    /// The index of the pass.
    pub(crate) pass: u32,
    /// 1 if an open line may also have hits that are taken, and otherwise 0.
    pub(crate) shares_seeds: u32,
    /// The most holes of a line before the first hit that confirms it.
    pub(crate) max_seed_holes: u32,
    pub(crate) prior: SlopePrior<S>,
    pub(crate) momentum: AssumedMomentum<S>,
    /// The factor on the variance of scattering.
    pub(crate) scattering_scale: S,
    /// The further factor on it in the tail of scattering, which is tried in place of a hole; or 0.
    pub(crate) tail_scale: S,
    /// The beam spot in the beam's frame, in mm.
    pub(crate) beam_spot: Vector3<S>,
    /// The greatest distance of a collision from the beam spot along the beam, in mm. It is 0 in a telescope,
    /// whose tracks come from outside.
    pub(crate) max_z0: S,
    /// The fewest hits of a candidate.
    pub(crate) min_hits: u32,
    pub(crate) min_log_odds: S,
    pub(crate) max_visits: u32,
}

impl<S: Real> ItemKernel for FindLines<S> {
    type Item = u32;
    const NAME: &'static str = "find_lines";
    const THREADS: u32 = 128;
    const GRAIN: u32 = 256;

    fn capacity(&self) -> u32 {
        self.search.sorted.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        memory.filled(self.starts)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        let (work, search, subgroup) = (memory.work, &self.search, Subgroup::current());
        let first = self.starts.items.get(work, item);
        let start = self.start(memory, first);
        let event = search.measurements.events.get(work, first);
        let (mut branch, mut waiting, mut depth) = (start, [start; DEPTH], 0);
        let (mut hits, mut best, mut is_done) = ([first; MAX_HITS], self.min_log_odds, false);
        let mut visits = 0;
        while subgroup.any(!is_done && visits < self.max_visits) {
            if is_done || visits == self.max_visits {
                continue;
            }
            visits += 1;
            let may_branch = depth < DEPTH;
            let (goes_on, other) = self.step(memory, event, &mut branch, &mut hits, may_branch);
            if let Some(other) = other {
                waiting[depth] = other;
                depth += 1;
            }
            if goes_on {
                continue;
            }
            if branch.hits >= self.min_hits
                && branch.dimensions > PARAMETERS
                && branch.log_odds > best
            {
                // A track from a collision may begin anywhere, so it has no holes before its first hit.
                let is_backward = self.is_backward(memory, &branch);
                let mut holes =
                    if is_backward { 0 } else { branch.trailing_holes.min(MAX_HOLES_IN_A_ROW) };
                if is_backward || self.max_z0 == S::ZERO {
                    holes += self.holes_before(memory, event, &branch, start.last_plane);
                }
                let log_odds = branch.log_odds - search.planes.hole_cost * S::of_integer(holes);
                if log_odds > best {
                    best = log_odds;
                    self.store(memory, event, &branch, start.last_plane, &hits, log_odds);
                }
            }
            is_done = depth == 0
                || (best > S::of(DECISIVE_LOG_ODDS)
                    && best == branch.log_odds
                    && branch.holes == 0
                    && branch.dimensions == 2 * branch.hits);
            if !is_done {
                depth -= 1;
                branch = waiting[depth];
            }
        }
        if !is_done {
            search.batch.count(memory, event, Counter::SeedingLimited);
        }
        let candidate = search.candidates.get(memory, first);
        for i in 0..candidate.hits {
            let hit = search.candidates.hit(memory, first, i);
            search.claims.fetch_max(work, hit, Candidate::rank(candidate.merit, first));
            search.take(memory, hit, self.pass);
        }
    }
}

impl<S: Real> FindLines<S> {
    /// Returns the branch that has only `measurement`.
    #[inline(always)]
    fn start(&self, memory: Memory<'_>, measurement: u32) -> Branch<S> {
        let (Memory { constants, work, .. }, PlaneSearch { planes, measurements, .. }) =
            (memory, &self.search);
        let module = measurements.module(work, measurement);
        let index = planes.of_module.get(constants, module);
        let (plane, point) =
            (planes.planes.get(constants, index), measurements.get(memory, measurement));
        let surfaces = planes.detector.surfaces();
        let (frame, radius) =
            (surfaces.frame(constants, module), surfaces.radius(constants, module));
        let position = frame.position(&plane.placement, radius, point.local, plane.placement.w);
        // The prior of the position is as broad as a strip is long, and far broader than a pixel.
        let half = planes.boxes.get(constants, index).half;
        let variance =
            if point.is_strip() { half.x.greater(half.y).squared() / S::of(3.0) } else { S::ONE };
        let slope = self.prior.spread.squared();
        let mut line = Line::new(
            position.z,
            [position.x, position.y, S::ZERO, S::ZERO],
            [variance, variance, slope, slope],
        );
        if self.prior.max_d0 > S::ZERO && !point.is_strip() {
            self.point_to_beam_line(&mut line, position - self.beam_spot);
        }
        line.update(
            &planes.project(constants, &plane, ray(line.z, line.parameters), [S::ZERO; 2]),
            &point,
        );
        Branch {
            line,
            plane: index + 1,
            place: 0,
            last_plane: index,
            hits: 1,
            dimensions: 2 - u32::from(point.is_strip()),
            holes: 0,
            trailing_holes: 0,
            log_odds: S::ZERO,
        }
    }

    /// Narrows the slopes of a `line` at `offset` from the beam spot to those of tracks from the luminous region.
    #[inline(always)]
    fn point_to_beam_line(&self, line: &mut Line<S, 4>, offset: Vector3<S>) {
        let (r, mut radial, mut mean) =
            (offset.perp().greater(self.prior.max_d0), self.prior.spread, S::ZERO);
        let nearest = offset.z.abs() - self.max_z0;
        if nearest * radial > r {
            let (steepest, flattest) = (r / nearest, r / (offset.z.abs() + self.max_z0));
            mean = (S::HALF * (steepest + flattest)).times_sign_of(offset.z);
            radial = (S::HALF * steepest).lesser(radial);
        }
        let (unit, azimuthal) =
            ([offset.x / r, offset.y / r], (radial * self.prior.max_d0 / r).squared());
        for i in 0..2 {
            line.parameters[i + 2] = mean * unit[i];
            for j in 0..2 {
                line.covariance[i + 2][j + 2] = (radial.squared() - azimuthal) * unit[i] * unit[j];
            }
        }
        line.scatter(azimuthal);
    }

    /// Takes `branch` across the next plane that it comes near, and adds any hit there to `hits`. Returns whether
    /// it goes on, and the branch that tries the rest of that plane, if it is open and `may_branch`.
    #[inline(always)]
    fn step(
        &self,
        memory: Memory<'_>,
        event: u32,
        branch: &mut Branch<S>,
        hits: &mut [u32; MAX_HITS],
        may_branch: bool,
    ) -> (bool, Option<Branch<S>>) {
        let (constants, search, planes) = (memory.constants, &self.search, &self.search.planes);
        let before = ray(branch.line.z, branch.line.parameters);
        let mut exit = S::INFINITY;
        if branch.dimensions >= PARAMETERS {
            // A track that runs against the beam ends here at its collision.
            let origin = self
                .origin(before)
                .filter(|&z| z > branch.line.z && branch.dimensions > PARAMETERS);
            exit = planes.front_box.exit(before).lesser(origin.unwrap_or(S::INFINITY));
        }
        loop {
            if branch.plane == planes.front {
                return (false, None);
            }
            let bounds = planes.boxes.get(constants, branch.plane);
            if bounds.is_near(before, branch.line.variances_at(bounds.centre.z)) {
                branch.line.move_to(bounds.centre.z);
                break;
            } else if bounds.centre.z - bounds.half.z > exit {
                return (false, None);
            }
            (branch.plane, branch.place) = (branch.plane + 1, 0);
        }
        let (plane, is_determined) =
            (planes.planes.get(constants, branch.plane), branch.dimensions >= PARAMETERS);
        let (mut other, mut is_crossed) = (None, true);
        if let Some(places) = search.places(memory, event, &plane) {
            let projection = planes.project(
                constants,
                &plane,
                ray(branch.line.z, branch.line.parameters),
                [S::ZERO; 2],
            );
            let [x, y] = branch.line.variances_at(branch.line.z);
            let margin =
                if is_determined { S::of(EDGE_SIGMAS) * x.greater(y).sqrt() } else { S::ZERO };
            is_crossed = planes.is_inside(constants, &plane, &projection, margin);
            let is_hole = is_crossed && plane.is_working == 1;
            let max_chi2 = if is_determined { planes.max_chi2 } else { S::of(PRIOR_CHI2) };
            let predicted = (projection.local, projection.covariance(&branch.line));
            let mut window = search.window(memory, &plane, places.clone(), predicted, max_chi2);
            window.places.start = window.places.start.max(branch.place);
            let is_open = may_branch && (!is_determined || window.breadth > S::of(OPEN_BREADTH));
            let mut best = Choice::none(if is_hole { -planes.hole_cost } else { S::ZERO });
            while let Some(choice) = search.next_in(memory, &mut window) {
                if is_open
                    && (self.shares_seeds == 1
                        || !search.is_taken(memory, choice.measurement, self.pass))
                {
                    (best, other) =
                        (choice, Some(Branch { place: window.places.start, ..*branch }));
                    break;
                } else if !is_open && choice.gain > best.gain {
                    best = choice;
                }
            }
            if best.measurement == NONE && is_hole && is_determined && self.tail_scale > S::ZERO {
                let line = self.with_tail(memory, branch);
                let predicted = (projection.local, projection.covariance(&line));
                let mut window = search.window(memory, &plane, places, predicted, max_chi2);
                while !is_open && let Some(choice) = search.next_in(memory, &mut window) {
                    let gain = choice.gain - S::of(TAIL_COST);
                    if gain > best.gain.greater(S::ZERO) {
                        (best, branch.line) = (Choice { gain, ..choice }, line);
                    }
                }
            }
            if best.measurement == NONE {
                branch.trailing_holes += u32::from(is_hole);
            } else if branch.hits == search.candidates.max_hits().min(MAX_HITS as u32) {
                search.batch.count(memory, event, Counter::HitLimited);
                return (false, None);
            } else {
                let mut line = branch.line;
                line.update(&projection, &best.point);
                if self.passes_collisions(memory, branch.last_plane, &line) {
                    return (false, other);
                }
                branch.line = line;
                hits[branch.hits as usize] = best.measurement;
                branch.log_odds +=
                    best.gain - planes.hole_cost * S::of_integer(branch.trailing_holes);
                (branch.holes, branch.trailing_holes) = (branch.holes + branch.trailing_holes, 0);
                (branch.hits, branch.last_plane, is_crossed) =
                    (branch.hits + 1, branch.plane, true);
                branch.dimensions += 2 - u32::from(best.point.is_strip());
            }
        }
        if is_crossed {
            let direction = ray(branch.line.z, branch.line.parameters)[1].normalized();
            branch.line.scatter(planes.scattering(
                plane.scattering * self.scattering_scale,
                self.momentum.qop(direction),
            ));
        }
        (branch.plane, branch.place) = (branch.plane + 1, 0);
        // Each hole of a line that no hit has yet confirmed multiplies the work.
        let has_few_holes = match branch.dimensions > PARAMETERS {
            true => branch.trailing_holes <= MAX_HOLES_IN_A_ROW,
            false => branch.holes + branch.trailing_holes <= self.max_seed_holes,
        };
        (has_few_holes && branch.log_odds > S::of(MIN_BRANCH_LOG_ODDS), other)
    }

    /// Returns the line of `branch` if it has scattered in the tail of the distribution at its last hit.
    #[inline(always)]
    fn with_tail(&self, memory: Memory<'_>, branch: &Branch<S>) -> Line<S, 4> {
        let (planes, mut line) = (&self.search.planes, branch.line);
        let qop = self.momentum.qop(ray(line.z, line.parameters)[1].normalized());
        let scattering = planes.planes.get(memory.constants, branch.last_plane).scattering;
        line.move_to(planes.boxes.get(memory.constants, branch.last_plane).centre.z);
        line.scatter(planes.scattering(scattering * self.tail_scale, qop));
        line.move_to(branch.line.z);
        line
    }

    /// Returns the number of holes that `branch` has upstream of its `first_plane`, up to the most that
    /// count.
    #[inline(always)]
    fn holes_before(
        &self,
        memory: Memory<'_>,
        event: u32,
        branch: &Branch<S>,
        first_plane: u32,
    ) -> u32 {
        let (constants, planes) = (memory.constants, &self.search.planes);
        let (line, mut holes) = (ray(branch.line.z, branch.line.parameters), 0);
        for index in 0..first_plane {
            let plane = planes.planes.get(constants, index);
            let is_near = planes.boxes.get(constants, index).is_near(line, [S::ZERO; 2]);
            if is_near
                && plane.is_working == 1
                && self.search.places(memory, event, &plane).is_some()
            {
                let projection = planes.project::<4>(constants, &plane, line, [S::ZERO; 2]);
                let [x, y] = branch.line.variances_at(plane.placement.translation.z);
                let margin = S::of(EDGE_SIGMAS) * x.greater(y).sqrt();
                holes += u32::from(planes.is_inside(constants, &plane, &projection, margin));
            }
        }
        holes.min(MAX_HOLES_IN_A_ROW)
    }

    /// Returns the z at which a `line` comes nearest to the beam line, if that is in the luminous region.
    #[inline(always)]
    fn origin(&self, [point, direction]: [Vector3<S>; 2]) -> Option<S> {
        let z = point.z - (point - self.beam_spot).dot_xy(direction) / direction.dot_xy(direction);
        ((z - self.beam_spot.z).abs() < S::TWO * self.max_z0).then_some(z)
    }

    /// Returns whether `line` has crossed the beam line in the luminous region since `last_plane`. Its hits are then
    /// those of two particles that leave a collision back to back.
    #[inline(always)]
    fn passes_collisions(&self, memory: Memory<'_>, last_plane: u32, line: &Line<S, 4>) -> bool {
        let here @ [point, direction] = ray(line.z, line.parameters);
        let step = self.search.planes.boxes.get(memory.constants, last_plane).centre.z - point.z;
        let offset = point - self.beam_spot;
        direction.mul_add(step, offset).dot_xy(offset) < S::ZERO && self.origin(here).is_some()
    }

    /// Returns whether `branch` runs against the beam, from a collision beyond its last hit.
    #[inline(always)]
    fn is_backward(&self, memory: Memory<'_>, branch: &Branch<S>) -> bool {
        let last = self.search.planes.boxes.get(memory.constants, branch.last_plane).centre.z;
        self.origin(ray(branch.line.z, branch.line.parameters)).is_some_and(|z| z > last)
    }

    /// Makes `branch` the candidate of its first hit, which is on `first_plane`. The hits of a track that runs against
    /// the beam are reversed.
    #[inline(always)]
    fn store(
        &self,
        memory: Memory<'_>,
        event: u32,
        branch: &Branch<S>,
        first_plane: u32,
        hits: &[u32; MAX_HITS],
        log_odds: S,
    ) {
        let (Memory { constants, work, .. }, PlaneSearch { planes, candidates, .. }) =
            (memory, &self.search);
        let line @ [_, direction] = ray(branch.line.z, branch.line.parameters);
        let is_backward = self.is_backward(memory, branch);
        for i in 0..branch.hits {
            let place = if is_backward { branch.hits - 1 - i } else { i };
            candidates.hits.set(work, hits[0], place, hits[i as usize]);
        }
        let last =
            planes.planes.get(constants, if is_backward { first_plane } else { branch.last_plane });
        let (position, direction) = (last.intersection(line), direction.normalized());
        let state = FreeState {
            position: planes.frame.place(position),
            direction: planes.frame.vector_to_global(if is_backward {
                -direction
            } else {
                direction
            }),
            qop: self.momentum.qop(direction),
        };
        let ([x, y], covariance) = (branch.line.variances_at(position.z), &branch.line.covariance);
        let (offset, angle) = (x.greater(y), covariance[2][2].greater(covariance[3][3]));
        let variances = [offset, offset, angle, angle, AssumedMomentum::variance(state.qop)];
        candidates.ends.set(work, hits[0], TrackEstimate { state, variances });
        let Branch { hits: len, holes, .. } = *branch;
        let (merit, last_module) = (merit_of(log_odds), last.module);
        let candidate =
            Candidate { hits: len, holes, outliers: 0, kinks: 0, merit, event, last_module };
        candidates.candidates.set(work, hits[0], candidate);
    }
}
