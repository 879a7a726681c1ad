//! The adaptive fit of primary vertices in space (compare Waltenberger, Frühwirth and Vanlaer, J. Phys. G 34,
//! 2007).
//!
//! Each vertex minimises Σ p u χ² + |b|²/w². Here χ² is that of a track's residual across and along the beam, p
//! and u are the track's probability and damping as in `finder`, b is the vertex's transverse offset from the
//! beam line, and w is the beam width, both in mm.

use algebra::{Real, Symmetric, Vector3};
use simt::Block;
use traccc_model::records::{NONE, PrimaryVertexRecord, VertexAssociation};
use vecmem::View;

use super::approach::{NormalEquations, gradient};
use super::event_slice::EventSlice;
use super::finder::{MAX_SIGMAS, background, damping, likelihood};
use super::linearized::LinearizedTrack;
use super::times::{Times, in_time};
use super::{PrimaryCuts, TrackAtBeamLine, VertexCandidate};
use crate::scan::partition_point;

/// The number of Gauss-Newton steps. Few are needed, since the fit starts from the result of the fit in z.
const FIT_STEPS: u32 = 2;

/// The adaptive fit of all vertices of an event at once. The tracks' weights are their probabilities in the
/// mixture.
pub(super) struct AdaptiveFit<'a, S: Real> {
    pub cuts: &'a PrimaryCuts<S>,
    pub linearized: EventSlice<'a, LinearizedTrack<S>>,
    /// The tracks that are compatible with the beam, by rising z.
    pub positions: EventSlice<'a, TrackAtBeamLine<S>>,
    /// For each of `positions`, 1 over the sum of that track's likelihoods.
    pub factors: EventSlice<'a, S>,
    pub vertices: EventSlice<'a, PrimaryVertexRecord<S>>,
    /// The length by which the tracks' errors are widened in the current step, in mm. It ends as 0.
    pub widening: S,
    /// The times, of which `current` has those of the `vertices`. The fit does not change them.
    pub times: Option<Times<'a, S>>,
}

impl<S: Real> AdaptiveFit<'_, S> {
    /// Fits a vertex from each of the `candidates`, and moves those that have enough tracks to
    /// `results`, which `vertices` then refers to. It marks the one with the greatest Σ pT² as the hard
    /// scatter.
    #[inline(always)]
    pub fn run(
        &mut self,
        block: &impl Block,
        candidates: EventSlice<'_, VertexCandidate<S>>,
        results: View<PrimaryVertexRecord<S>>,
    ) {
        let (vertices, zero, transverse_variance) =
            (self.vertices, S::ZERO, self.cuts.beam_width.squared());
        block.for_each(
            vertices.len,
            #[inline(always)]
            |v| {
                let VertexCandidate { z, weight_sum: weight, variance, .. } = candidates.get(v);
                let (position, covariance) = (
                    Vector3 { z, ..self.cuts.beam.spot },
                    Symmetric::from_diagonal([transverse_variance, transverse_variance, variance]),
                );
                vertices.set(
                    v,
                    PrimaryVertexRecord {
                        position,
                        covariance,
                        chi2: zero,
                        weight,
                        sum_pt2: zero,
                        tracks: 0,
                        is_hard_scatter: 0,
                        padding: [0; 2],
                    },
                );
            },
        );
        // In a wide beam, a vertex may start too far from its tracks for them to have any weight. Further steps
        // then come first, with the errors widened by a length that halves from the beam's width.
        let (mut step, mut widening) = (0, self.cuts.beam_width);
        // The last two iterations move no vertex. The first of them shows which vertices have too few
        // tracks, and the sums of the second use the same weights that the tracks report.
        while step < FIT_STEPS + 2 {
            let is_widened = widening > self.cuts.seed_width;
            self.widening = if is_widened { widening } else { zero };
            if step == FIT_STEPS + 1 {
                self.keep_those_with_tracks(block, results);
            }
            let vertices = self.vertices;
            block.for_each(
                self.positions.len,
                #[inline(always)]
                |i| {
                    let on_beam = self.positions.get(i);
                    self.factors.set(
                        i,
                        S::ONE / self.likelihoods(&on_beam, &self.linearized.get(on_beam.track)).0,
                    );
                },
            );
            block.for_each(
                vertices.len,
                #[inline(always)]
                |v| vertices.set(v, self.step(v, vertices.get(v), step < FIT_STEPS)),
            );
            (step, widening) = (step + u32::from(!is_widened), S::HALF * widening);
        }
        let vertices = self.vertices;
        block.for_each(
            vertices.len.min(1),
            #[inline(always)]
            |_| {
                let mut best = (0, zero);
                for v in 0..vertices.len {
                    let sum_pt2 = vertices.get(v).sum_pt2;
                    best = if sum_pt2 > best.1 { (v, sum_pt2) } else { best };
                }
                vertices.set(
                    best.0,
                    PrimaryVertexRecord { is_hard_scatter: 1, ..vertices.get(best.0) },
                );
            },
        );
    }

    /// Returns whether `vertex` has kept enough tracks in space. Two decay products may agree in z by chance,
    /// and yet miss each other across the beam.
    #[inline(always)]
    fn has_tracks(&self, vertex: &PrimaryVertexRecord<S>) -> bool {
        (vertex.tracks > 0) & (vertex.weight > self.cuts.min_tracks)
    }

    /// Copies the vertices that have enough tracks to `results`, by rising z, and lets `vertices` refer to them.
    #[inline(always)]
    fn keep_those_with_tracks(
        &mut self,
        block: &impl Block,
        results: View<PrimaryVertexRecord<S>>,
    ) {
        let (all, kept) = (self.vertices, EventSlice { view: results, ..self.vertices });
        let len = block.sum(
            all.len,
            #[inline(always)]
            |v| {
                let (own, mut rank) = (all.get(v), 0);
                for w in 0..all.len {
                    let (other, z) = (all.get(w), own.position.z);
                    let is_before = (other.position.z < z) | ((other.position.z == z) & (w < v));
                    rank += u32::from(is_before & self.has_tracks(&other));
                }
                if self.has_tracks(&own) {
                    kept.set(rank, own);
                    if let Some(times) = &self.times {
                        times.updated.set(rank, times.current.get(v));
                    }
                }
                self.has_tracks(&own).into()
            },
        );
        self.vertices = EventSlice { len, ..kept };
        if let Some(times) = &mut self.times {
            times.current = times.updated;
        }
    }

    /// Returns the sum of a track's likelihoods with the background, the greatest likelihood of a vertex, and
    /// that vertex's index.
    #[inline(always)]
    fn likelihoods(
        &self,
        on_beam: &TrackAtBeamLine<S>,
        linearized: &LinearizedTrack<S>,
    ) -> (S, S, u32) {
        let (weight, mut likelihoods) =
            (linearized.weight_matrix(self.widening), (on_beam.background, S::ZERO, NONE));
        self.vertices.near(
            |vertex| vertex.position.z,
            on_beam.z,
            self.cuts.reach_of(on_beam),
            #[inline(always)]
            |v, vertex| {
                let chi2 = weight
                    .quadratic_form(linearized.residual(vertex.position, self.cuts.beam.spot));
                let own = in_time(
                    &self.times,
                    vertex.weight * likelihood(damping(chi2)),
                    on_beam.track,
                    v,
                );
                likelihoods.0 += own;
                if own > likelihoods.1 {
                    (likelihoods.1, likelihoods.2) = (own, v);
                }
            },
        );
        likelihoods
    }

    /// Returns `vertex`, number `v`, with its sums over tracks recomputed and, if it `moves`, after one Gauss-Newton step.
    #[inline(always)]
    fn step(&self, v: u32, vertex: PrimaryVertexRecord<S>, moves: bool) -> PrimaryVertexRecord<S> {
        let (beam_spot, zero) = (self.cuts.beam.spot, S::ZERO);
        let (off_beam, beam_weight) =
            (vertex.position - beam_spot, S::ONE / self.cuts.beam_width.squared());
        let mut normal = NormalEquations {
            information: Symmetric::from_diagonal([beam_weight, beam_weight, zero]),
            weighted_residual: Vector3 { z: zero, ..off_beam * -beam_weight },
        };
        let mut sums = PrimaryVertexRecord {
            chi2: off_beam.dot_xy(off_beam) * beam_weight,
            weight: zero,
            sum_pt2: zero,
            tracks: 0,
            ..vertex
        };
        self.positions.near(
            |on_beam| on_beam.z,
            vertex.position.z,
            self.cuts.reach(),
            #[inline(always)]
            |i, on_beam| {
                if (on_beam.z - vertex.position.z).squared() * on_beam.weight
                    < S::of(MAX_SIGMAS * MAX_SIGMAS)
                {
                    let linearized = self.linearized.get(on_beam.track);
                    let (residual, weight) = (
                        linearized.residual(vertex.position, beam_spot),
                        linearized.weight_matrix(self.widening),
                    );
                    let chi2 = weight.quadratic_form(residual);
                    let damping = damping(chi2);
                    let probability =
                        in_time(&self.times, vertex.weight * likelihood(damping), on_beam.track, v)
                            * self.factors.get(i);
                    if probability > zero {
                        normal.add(
                            residual,
                            &gradient(linearized.tangent, linearized.cot_theta),
                            &(weight * (probability * damping)),
                        );
                        sums.chi2 = probability.mul_add(chi2, sums.chi2);
                        sums.sum_pt2 = probability.mul_add(linearized.pt2, sums.sum_pt2);
                        (sums.weight, sums.tracks) = (
                            sums.weight + probability,
                            sums.tracks + u32::from(probability > S::HALF),
                        );
                    }
                }
            },
        );
        match normal.solve() {
            Some((step, covariance)) if moves => {
                PrimaryVertexRecord { position: vertex.position + step, covariance, ..sums }
            }
            _ => PrimaryVertexRecord { weight: vertex.weight, ..sums },
        }
    }

    /// Returns the vertex, the weight and the impact parameter significance of the track with this index in its
    /// event.
    #[inline(always)]
    pub fn associate(&self, track: u32) -> VertexAssociation<S> {
        let (linearized, vertices, zero) = (self.linearized.get(track), self.vertices, S::ZERO);
        let mut association = VertexAssociation {
            weight: zero,
            ip_significance: zero,
            vertex: NONE,
            padding: 0,
            gap: Default::default(),
        };
        if linearized.covariance[(0, 0)] == zero {
            return association;
        }
        let mut least = if vertices.len == 0 {
            linearized.beam_chi2(self.cuts.beam_width)
        } else {
            S::INFINITY
        };
        let above = partition_point(
            vertices.len,
            #[inline(always)]
            |v| vertices.get(v).position.z < linearized.constrained_z,
        );
        for v in above.saturating_sub(1)..vertices.len.min(above + 1) {
            let vertex = vertices.get(v);
            let covariance = linearized.covariance
                + vertex.covariance.similarity(&gradient(linearized.tangent, linearized.cot_theta));
            let chi2 = covariance
                .inverse()
                .quadratic_form(linearized.residual(vertex.position, self.cuts.beam.spot));
            if chi2 < least {
                (least, association.vertex) = (chi2, v);
            }
        }
        association.ip_significance =
            if least.is_finite() { least.greater(zero).sqrt() } else { zero };
        if let Some(mut on_beam) = linearized.at_beam_line(track) {
            on_beam.background =
                background(self.cuts, (&linearized, track), self.positions, &self.times);
            let (sum, greatest, vertex) = self.likelihoods(&on_beam, &linearized);
            if vertex != NONE {
                (association.weight, association.vertex) = (greatest / sum, vertex);
            }
        }
        association
    }
}
