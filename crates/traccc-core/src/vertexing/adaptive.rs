//! The fit of primary vertices in space.

use algebra::{Real, Symmetric, Vector3};
use simt::Block;
use traccc_model::records::{NONE, PrimaryVertexRecord, VertexAssociation};

use super::approach::{Normal, gradient};
use super::finder::{REACH, background, damping, likelihood};
use super::line::Line;
use super::spots::Part;
use super::{PrimaryCuts, Site, Spot};
use crate::scan::partition_point;

/// It starts where the fit in z has ended.
const FIT_STEPS: u32 = 2;

/// The adaptive fit of all vertices of an event at once, with the mixture's shares as weights.
pub(super) struct Fit<'a, S: Real> {
    pub cuts: &'a PrimaryCuts<S>,
    pub lines: Part<'a, Line<S>>,
    pub spots: Part<'a, Spot<S>>,
    /// For each spot, 1 over the sum of its likelihoods.
    pub factors: Part<'a, S>,
    pub vertices: Part<'a, PrimaryVertexRecord<S>>,
}

impl<S: Real> Fit<'_, S> {
    #[inline(always)]
    pub fn run(&self, block: &impl Block, sites: Part<'_, Site<S>>) {
        let (vertices, zero, across) = (self.vertices, S::ZERO, self.cuts.beam_width.squared());
        block.for_each(
            vertices.len,
            #[inline(always)]
            |v| {
                let Site { z, tracks: weight, variance, .. } = sites.get(v);
                let (position, covariance) = (
                    Vector3 { z, ..self.cuts.beam_spot },
                    Symmetric::from_diagonal([across, across, variance]),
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
        // The last turn only sums, with the weights that tracks are then given.
        for step in 0..=FIT_STEPS {
            block.for_each(
                self.spots.len,
                #[inline(always)]
                |i| {
                    let spot = self.spots.get(i);
                    self.factors.set(i, S::ONE / self.shares(&spot, &self.lines.get(spot.track)).0);
                },
            );
            block.for_each(
                vertices.len,
                #[inline(always)]
                |v| vertices.set(v, self.step(vertices.get(v), step < FIT_STEPS)),
            );
        }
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

    /// The sum of a track's likelihoods; and the greatest, with its vertex.
    #[inline(always)]
    fn shares(&self, spot: &Spot<S>, line: &Line<S>) -> (S, S, u32) {
        let (weight, mut shares) = (line.covariance.inverse(), (background(spot), S::ZERO, NONE));
        self.vertices.near(
            |vertex| vertex.position.z,
            spot.z,
            S::of(REACH) / spot.weight.sqrt(),
            #[inline(always)]
            |v, vertex| {
                let chi2 = weight.quadratic_form(line.miss(vertex.position, self.cuts.beam_spot));
                let own = vertex.weight * likelihood(damping(chi2));
                shares.0 += own;
                if own > shares.1 {
                    (shares.1, shares.2) = (own, v);
                }
            },
        );
        shares
    }

    /// `vertex` with its sums anew and, if it `moves`, at its next position.
    #[inline(always)]
    fn step(&self, vertex: PrimaryVertexRecord<S>, moves: bool) -> PrimaryVertexRecord<S> {
        let (beam_spot, zero) = (self.cuts.beam_spot, S::ZERO);
        let (off_beam, beam_weight) =
            (vertex.position - beam_spot, S::ONE / self.cuts.beam_width.squared());
        let mut normal = Normal {
            information: Symmetric::from_diagonal([beam_weight, beam_weight, zero]),
            pull: Vector3 { z: zero, ..off_beam * -beam_weight },
        };
        let mut sums = PrimaryVertexRecord {
            chi2: off_beam.dot_xy(off_beam) * beam_weight,
            weight: zero,
            sum_pt2: zero,
            tracks: 0,
            ..vertex
        };
        self.spots.near(
            |spot| spot.z,
            vertex.position.z,
            S::of(REACH) * self.cuts.max_z_error,
            #[inline(always)]
            |i, spot| {
                if (spot.z - vertex.position.z).squared() * spot.weight < S::of(REACH * REACH) {
                    let line = self.lines.get(spot.track);
                    let (miss, weight) =
                        (line.miss(vertex.position, beam_spot), line.covariance.inverse());
                    let chi2 = weight.quadratic_form(miss);
                    let damping = damping(chi2);
                    let share = vertex.weight * likelihood(damping) * self.factors.get(i);
                    if share > zero {
                        normal.add(
                            miss,
                            &gradient(line.tangent, line.cot),
                            &(weight * (share * damping)),
                        );
                        sums.chi2 = share.mul_add(chi2, sums.chi2);
                        sums.sum_pt2 = share.mul_add(line.pt2, sums.sum_pt2);
                        (sums.weight, sums.tracks) =
                            (sums.weight + share, sums.tracks + u32::from(share > S::HALF));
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

    #[inline(always)]
    pub fn associate(&self, track: u32) -> VertexAssociation<S> {
        let (line, vertices, zero) = (self.lines.get(track), self.vertices, S::ZERO);
        let mut association = VertexAssociation {
            weight: zero,
            ip_significance: zero,
            vertex: NONE,
            padding: 0,
            gap: Default::default(),
        };
        if line.covariance[(0, 0)] == zero {
            return association;
        }
        let across = self.cuts.beam_width.mul_add(self.cuts.beam_width, line.covariance[(0, 0)]);
        let mut least = if vertices.len == 0 { line.aside.squared() / across } else { S::INFINITY };
        let above = partition_point(
            vertices.len,
            #[inline(always)]
            |v| vertices.get(v).position.z < line.z[1],
        );
        for v in above.saturating_sub(1)..vertices.len.min(above + 1) {
            let vertex = vertices.get(v);
            let covariance =
                line.covariance + vertex.covariance.similarity(&gradient(line.tangent, line.cot));
            let chi2 = covariance
                .inverse()
                .quadratic_form(line.miss(vertex.position, self.cuts.beam_spot));
            if chi2 < least {
                (least, association.vertex) = (chi2, v);
            }
        }
        association.ip_significance =
            if least.is_finite() { least.greater(zero).sqrt() } else { zero };
        if let Some(spot) = line.spot(track) {
            let (sum, greatest, vertex) = self.shares(&spot, &line);
            if vertex != NONE {
                (association.weight, association.vertex) = (greatest / sum, vertex);
            }
        }
        association
    }
}
