//! An event's vertices, and the decision on it.

use algebra::{Real, Symmetric};

use super::{AnyRaw, Reconstruction, wide, with_raw};
use crate::records::DecisionRecord;
use crate::records::NONE;
use crate::records::PrimaryVertexRecord;

/// A collision.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PrimaryVertex {
    /// mm.
    pub position: [f64; 3],
    /// mm².
    pub covariance: [[f64; 3]; 3],
    /// Of its tracks by their weights, and of the beam line.
    pub chi2: f64,
    /// Twice the sum of its tracks' weights, less 1.
    pub ndf: f64,
    /// Those of a weight above one half.
    pub tracks: u32,
    /// The sum of their weights times pT², in GeV².
    pub sum_pt2: f64,
    /// Whether that is the greatest of its event.
    pub is_hard_scatter: bool,
}

/// What a track has to do with the primary vertices.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrackWeight {
    /// The track's `id`.
    pub track: u64,
    /// The place of the likeliest vertex, or else of the nearest.
    pub vertex: Option<usize>,
    /// The probability that it is from that one; or 0, if it is in no vertex's fit.
    pub weight: f64,
    /// Its least distance from any primary vertex, in standard deviations; with none, from the beam line.
    pub ip_significance: f64,
}

/// Where two displaced tracks meet.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SecondaryVertex {
    /// Their `id`s.
    pub tracks: [u64; 2],
    /// mm.
    pub position: [f64; 3],
    /// mm².
    pub covariance: [[f64; 3]; 3],
    /// It has one degree of freedom.
    pub chi2: f64,
    /// Of the pair there, in GeV.
    pub momentum: [f64; 3],
    /// The sum of their charges.
    pub charge: i32,
    /// GeV.
    pub mass: f64,
    /// The place of the primary vertex that it points to best. With none, it has flown from the beam line.
    pub primary_vertex: Option<usize>,
    /// mm.
    pub flight_distance: f64,
    /// That, over its error.
    pub flight_significance: f64,
    /// Of the angle between the momentum and the flight.
    pub cos_pointing: f64,
    /// The lesser of its tracks'.
    pub ip_significance: f64,
}

/// What the selections have made of an event. A line is known by its place in the configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decision(pub(super) DecisionRecord);

impl Decision {
    /// Whether a line has accepted it.
    pub fn is_accepted(&self) -> bool {
        self.0.accepted != 0
    }

    /// If not, no line has looked at it.
    pub fn passes_global_cut(&self) -> bool {
        self.0.passes_global_cut != 0
    }

    /// The lines whose cuts it has passed.
    pub fn fired(&self) -> impl Iterator<Item = usize> + use<> {
        ones(self.0.fired)
    }

    /// Those of them whose prescales have let it through.
    pub fn accepted_by(&self) -> impl Iterator<Item = usize> + use<> {
        ones(self.0.accepted)
    }
}

fn ones(bits: u64) -> impl Iterator<Item = usize> {
    (0..(u64::BITS - bits.leading_zeros()) as usize).filter(move |bit| bits >> bit & 1 == 1)
}

fn square<S: Real>(covariance: &Symmetric<S, 3, 6>) -> [[f64; 3]; 3] {
    covariance.corner::<3, 3>().0.map(wide)
}

fn place(index: u32) -> Option<usize> {
    (index != NONE).then_some(index as usize)
}

impl PrimaryVertex {
    /// Converts the kernels' record of a vertex.
    #[doc(hidden)]
    pub fn new<S: Real>(vertex: &PrimaryVertexRecord<S>) -> Self {
        Self {
            position: wide(vertex.position.into()),
            covariance: square(&vertex.covariance),
            chi2: vertex.chi2.to_f64(),
            ndf: (vertex.weight + vertex.weight - S::ONE).to_f64(),
            tracks: vertex.tracks,
            sum_pt2: vertex.sum_pt2.to_f64(),
            is_hard_scatter: vertex.is_hard_scatter != 0,
        }
    }
}

impl Reconstruction {
    /// By rising z, if the chain went on to vertices.
    pub fn primary_vertices(&self) -> impl ExactSizeIterator<Item = PrimaryVertex> {
        (0..with_raw!(self, |raw| raw.primaries.len()))
            .map(|i| with_raw!(self, |raw| PrimaryVertex::new(&raw.primaries[i])))
    }

    /// One for each track, if the chain went on to vertices.
    pub fn track_weights(&self) -> impl ExactSizeIterator<Item = TrackWeight> {
        (0..with_raw!(self, |raw| raw.associations.len())).map(|i| {
            with_raw!(self, |raw| TrackWeight {
                track: self.track_id(i),
                vertex: place(raw.associations[i].vertex),
                weight: raw.associations[i].weight.to_f64(),
                ip_significance: raw.associations[i].ip_significance.to_f64(),
            })
        })
    }

    /// By their first track and then their second, if they were asked for.
    pub fn secondary_vertices(&self) -> impl ExactSizeIterator<Item = SecondaryVertex> {
        (0..with_raw!(self, |raw| raw.secondaries.len())).map(|i| {
            with_raw!(self, |raw| {
                let vertex = &raw.secondaries[i];
                SecondaryVertex {
                    tracks: vertex.tracks.map(|track| self.track_id(track as usize)),
                    position: wide(vertex.position.into()),
                    covariance: square(&vertex.covariance),
                    chi2: vertex.chi2.to_f64(),
                    momentum: wide(vertex.momentum.into()),
                    charge: vertex.charge,
                    mass: vertex.mass.to_f64(),
                    primary_vertex: place(vertex.primary),
                    flight_distance: vertex.flight_distance.to_f64(),
                    flight_significance: vertex.flight_significance.to_f64(),
                    cos_pointing: vertex.cos_pointing.to_f64(),
                    ip_significance: vertex.ip_significance.to_f64(),
                }
            })
        })
    }

    /// If the chain went on to selections.
    pub fn decision(&self) -> Option<Decision> {
        self.verdict.map(Decision)
    }
}
