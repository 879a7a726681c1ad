//! The primary and secondary vertices of an event, as users get them.

use algebra::{Real, Symmetric};

use super::event_records::{AnyEventRecords, to_f64s, with_records};
use super::{Reconstruction, Time};
use crate::records::{NONE, PrimaryVertexRecord};

/// A primary vertex: the reconstructed position of one collision.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PrimaryVertex {
    /// The position of the vertex, in mm.
    pub position: [f64; 3],
    /// The covariance of the position, in mm².
    pub covariance: [[f64; 3]; 3],
    /// The χ² of the vertex fit: the weighted sum of the tracks' terms, plus that of the beam line
    /// constraint.
    pub chi2: f64,
    /// The number of degrees of freedom: twice the sum of the tracks' weights, minus 1.
    pub ndf: f64,
    /// The number of tracks whose weight is above one half.
    pub tracks: u32,
    /// The sum of weight × pT² over the vertex's tracks, in GeV².
    pub sum_pt2: f64,
    /// Whether this vertex has the greatest `sum_pt2` of its event.
    pub is_hard_scatter: bool,
    /// The time of the collision, if any of its tracks has one.
    pub time: Option<Time>,
}

/// The association of a track with the primary vertices.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrackWeight {
    /// The track's [`id`](super::Track::id).
    pub track: u64,
    /// The index of the track's likeliest primary vertex, or else of the nearest. It is `None` if
    /// there is none.
    pub vertex: Option<usize>,
    /// The probability that the track comes from `vertex`, or 0 if the track is in no vertex fit.
    pub weight: f64,
    /// The impact parameter significance: the track's least distance from any primary vertex, in
    /// standard deviations. If the event has no vertex, the distance is from the beam line.
    pub ip_significance: f64,
}

/// A secondary vertex: a point where two displaced tracks meet.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SecondaryVertex {
    /// The [`id`](super::Track::id)s of the two tracks.
    pub tracks: [u64; 2],
    /// The position of the vertex, in mm.
    pub position: [f64; 3],
    /// The covariance of the position, in mm².
    pub covariance: [[f64; 3]; 3],
    /// The χ² of the vertex fit, which has one degree of freedom.
    pub chi2: f64,
    /// The total momentum of the two tracks at the vertex, in GeV.
    pub momentum: [f64; 3],
    /// The sum of the two tracks' charges, in e.
    pub charge: i32,
    /// The invariant mass of the pair, in GeV. Each track is given the mass
    /// `secondary_vertices.mass`, or the one with more momentum `secondary_vertices.leading_mass` if that is set.
    pub mass: f64,
    /// The index of the primary vertex that the pair points back to best. If the event has none,
    /// the flight is measured from the beam line.
    pub primary_vertex: Option<usize>,
    /// The distance from the primary vertex, in mm.
    pub flight_distance: f64,
    /// The flight distance divided by its error.
    pub flight_significance: f64,
    /// The cosine of the pointing angle, between the pair's momentum and its direction of flight.
    pub cos_pointing: f64,
    /// The lesser of the two tracks' impact parameter significances.
    pub ip_significance: f64,
}

fn full_matrix<S: Real>(covariance: &Symmetric<S, 3, 6>) -> [[f64; 3]; 3] {
    covariance.corner::<3, 3>().0.map(to_f64s)
}

fn optional_index(index: u32) -> Option<usize> {
    (index != NONE).then_some(index as usize)
}

impl PrimaryVertex {
    /// Converts the kernels' record of a vertex.
    #[doc(hidden)]
    pub fn new<S: Real>(vertex: &PrimaryVertexRecord<S>) -> Self {
        Self {
            position: to_f64s(vertex.position.into()),
            covariance: full_matrix(&vertex.covariance),
            chi2: vertex.chi2.to_f64(),
            ndf: (vertex.weight + vertex.weight - S::ONE).to_f64(),
            tracks: vertex.tracks,
            sum_pt2: vertex.sum_pt2.to_f64(),
            is_hard_scatter: vertex.is_hard_scatter != 0,
            time: None,
        }
    }
}

impl Reconstruction {
    /// Returns the primary vertices in order of increasing z. There are none unless vertexing ran.
    pub fn primary_vertices(&self) -> impl ExactSizeIterator<Item = PrimaryVertex> {
        (0..with_records!(self, |arrays| arrays.primaries.len())).map(|i| {
            with_records!(self, |arrays| PrimaryVertex {
                time: arrays.vertex_times.get(i).and_then(|vertex| Time::new(&vertex.time)),
                ..PrimaryVertex::new(&arrays.primaries[i])
            })
        })
    }

    /// Returns the association of each track with the primary vertices. There are none unless
    /// vertexing ran.
    pub fn track_weights(&self) -> impl ExactSizeIterator<Item = TrackWeight> {
        (0..with_records!(self, |arrays| arrays.associations.len())).map(|i| {
            with_records!(self, |arrays| TrackWeight {
                track: self.track_id(i),
                vertex: optional_index(arrays.associations[i].vertex),
                weight: arrays.associations[i].weight.to_f64(),
                ip_significance: arrays.associations[i].ip_significance.to_f64(),
            })
        })
    }

    /// Returns the secondary vertices, ordered by their first track and then their second. There
    /// are none unless they were requested.
    pub fn secondary_vertices(&self) -> impl ExactSizeIterator<Item = SecondaryVertex> {
        (0..with_records!(self, |arrays| arrays.secondaries.len())).map(|i| {
            with_records!(self, |arrays| {
                let vertex = &arrays.secondaries[i];
                SecondaryVertex {
                    tracks: vertex.tracks.map(|track| self.track_id(track as usize)),
                    position: to_f64s(vertex.position.into()),
                    covariance: full_matrix(&vertex.covariance),
                    chi2: vertex.chi2.to_f64(),
                    momentum: to_f64s(vertex.momentum.into()),
                    charge: vertex.charge,
                    mass: vertex.mass.to_f64(),
                    primary_vertex: optional_index(vertex.primary),
                    flight_distance: vertex.flight_distance.to_f64(),
                    flight_significance: vertex.flight_significance.to_f64(),
                    cos_pointing: vertex.cos_pointing.to_f64(),
                    ip_significance: vertex.ip_significance.to_f64(),
                }
            })
        })
    }
}
