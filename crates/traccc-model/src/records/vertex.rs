//! Vertices, and the decision on an event.

use algebra::{Gap, Real, Symmetric, Vector3};
use bytemuck::{Pod, Zeroable};

type Symmetric3<S> = Symmetric<S, 3, 6>;

/// A collision.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct PrimaryVertexRecord<S: Real> {
    /// mm.
    pub position: Vector3<S>,
    /// mm².
    pub covariance: Symmetric3<S>,
    /// Of its tracks by their weights, and of the beam line.
    pub chi2: S,
    /// The sum of its tracks' weights.
    pub weight: S,
    /// That of their weights times pT², in GeV².
    pub sum_pt2: S,
    /// Those of a weight above one half.
    pub tracks: u32,
    /// 1 for the one with the greatest `sum_pt2`, and else 0.
    pub is_hard_scatter: u32,
    /// Padding.
    pub padding: [u32; 2],
}

algebra::pod!(PrimaryVertexRecord<S: Real> {
    position, covariance, chi2, weight, sum_pt2, tracks, is_hard_scatter, padding
});

/// What a track has to do with the primary vertices.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct VertexAssociation<S: Real> {
    /// The probability that it is from `vertex`; or 0, if it is in no vertex's fit.
    pub weight: S,
    /// Its least distance from any primary vertex, in standard deviations; with none, from the beam line.
    pub ip_significance: S,
    /// Among those of its event: the likeliest, or else the nearest, or else `u32::MAX`.
    pub vertex: u32,
    /// Padding.
    pub padding: u32,
    /// Padding.
    pub gap: Gap<S, 2>,
}

algebra::pod!(VertexAssociation<S: Real> { weight, ip_significance, vertex, padding, gap });

/// Where two tracks meet.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct SecondaryVertexRecord<S: Real> {
    /// mm.
    pub position: Vector3<S>,
    /// mm².
    pub covariance: Symmetric3<S>,
    /// Of the pair there, in GeV.
    pub momentum: Vector3<S>,
    /// It has one degree of freedom.
    pub chi2: S,
    /// GeV.
    pub mass: S,
    /// From its primary vertex, in mm.
    pub flight_distance: S,
    /// That, over its error.
    pub flight_significance: S,
    /// Of the angle between the momentum and the flight.
    pub cos_pointing: S,
    /// The lesser of its tracks'.
    pub ip_significance: S,
    /// Among those of its event.
    pub tracks: [u32; 2],
    /// The one that it points to best, or `u32::MAX` if the event has none.
    pub primary: u32,
    /// The sum of its tracks'.
    pub charge: i32,
    /// Padding.
    pub padding: [u32; 2],
    /// Padding.
    pub gap: Gap<S, 2>,
}

algebra::pod!(SecondaryVertexRecord<S: Real> {
    position, covariance, momentum, chi2, mass, flight_distance, flight_significance, cos_pointing,
    ip_significance, tracks, primary, charge, padding, gap
});

/// A bit for each line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DecisionRecord {
    pub fired: u64,
    pub accepted: u64,
    pub passes_global_cut: u64,
}
