//! Vertices, and the decision on an event.

use algebra::{Gap, Real, Symmetric, Vector3};
use bytemuck::{Pod, Zeroable};

/// A symmetric 3 × 3 matrix, stored as its 6 distinct elements.
type Symmetric3<S> = Symmetric<S, 3, 6>;

/// A primary vertex, which is the position of one collision, as the kernels store it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct PrimaryVertexRecord<S: Real> {
    /// The position of the vertex, in mm.
    pub position: Vector3<S>,
    /// The covariance of the position, in mm².
    pub covariance: Symmetric3<S>,
    /// The χ² of the vertex fit: the weighted sum of the tracks' terms, plus that of the beam line
    /// constraint.
    pub chi2: S,
    /// The sum of the tracks' weights.
    pub weight: S,
    /// The sum of weight × pT² over the vertex's tracks, in GeV².
    pub sum_pt2: S,
    /// The number of tracks whose weight is above one half.
    pub tracks: u32,
    /// 1 if this vertex has the greatest `sum_pt2` of its event, and otherwise 0.
    pub is_hard_scatter: u32,
    /// Padding, which fills the record up to its alignment.
    pub padding: [u32; 2],
}

algebra::pod!(PrimaryVertexRecord<S: Real> {
    position, covariance, chi2, weight, sum_pt2, tracks, is_hard_scatter, padding
});

/// The association of a track with the primary vertices, as the kernels store it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct VertexAssociation<S: Real> {
    /// The probability that the track comes from `vertex`, or 0 if the track is in no vertex fit.
    pub weight: S,
    /// The impact parameter significance: the track's least distance from any primary vertex, in
    /// standard deviations. If the event has no vertex, the distance is from the beam line.
    pub ip_significance: S,
    /// The index in its event of the track's likeliest vertex, or else of the nearest. It is
    /// `u32::MAX` if there is none.
    pub vertex: u32,
    /// Padding, which fills the record up to its alignment.
    pub padding: u32,
    /// Further padding, whose size depends on the precision.
    pub gap: Gap<S, 2>,
}

algebra::pod!(VertexAssociation<S: Real> { weight, ip_significance, vertex, padding, gap });

/// A secondary vertex, where two displaced tracks meet, as the kernels store it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct SecondaryVertexRecord<S: Real> {
    /// The position of the vertex, in mm.
    pub position: Vector3<S>,
    /// The covariance of the position, in mm².
    pub covariance: Symmetric3<S>,
    /// The total momentum of the two tracks at the vertex, in GeV.
    pub momentum: Vector3<S>,
    /// The χ² of the vertex fit, which has one degree of freedom.
    pub chi2: S,
    /// The invariant mass of the pair, in GeV. Each track is given the mass
    /// `secondary_vertices.mass`.
    pub mass: S,
    /// The distance from the primary vertex, in mm.
    pub flight_distance: S,
    /// The flight distance divided by its error.
    pub flight_significance: S,
    /// The cosine of the pointing angle, between the pair's momentum and its direction of flight.
    pub cos_pointing: S,
    /// The lesser of the two tracks' impact parameter significances.
    pub ip_significance: S,
    /// The indices of the two tracks among those of the event.
    pub tracks: [u32; 2],
    /// The index of the primary vertex that the pair points back to best, or `u32::MAX` if the
    /// event has none.
    pub primary: u32,
    /// The sum of the two tracks' charges, in e.
    pub charge: i32,
    /// Padding, which fills the record up to its alignment.
    pub padding: [u32; 2],
    /// Further padding, whose size depends on the precision.
    pub gap: Gap<S, 2>,
}

algebra::pod!(SecondaryVertexRecord<S: Real> {
    position, covariance, momentum, chi2, mass, flight_distance, flight_significance, cos_pointing,
    ip_significance, tracks, primary, charge, padding, gap
});

/// The trigger decision on an event, as the kernels store it. Bit i of `fired` and `accepted`
/// stands for trigger line i of `selections.lines`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct DecisionRecord {
    /// A bit for each line whose cuts the event has passed.
    pub fired: u64,
    /// A bit for each line that has fired and whose prescale has let the event through.
    pub accepted: u64,
    /// Nonzero if the event has passed the global event cut, `selections.max_cells`.
    pub passes_global_cut: u64,
}
