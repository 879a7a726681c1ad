//! The kernels' records of one event, in the precision that they were computed in.

use algebra::{Real, Vector3};

use super::stage_output::StageOutput;
use super::storage::Records;
use crate::records::{self, Cluster, ClusterSize, LocalMeasurement};

/// One event's part of each array that its batch has written. An array that was not returned is
/// empty.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct EventRecords<S: Real> {
    /// The position that spacepoints are relative to, in mm.
    pub beam_spot: Vector3<S>,
    /// The measurements. `clusters` and `sizes` have one element for each of them.
    pub points: Records<LocalMeasurement<S>>,
    pub clusters: Records<Cluster>,
    pub sizes: Records<ClusterSize>,
    /// The time and the charge of each measurement, if they were made.
    pub times: Records<records::Time<S>>,
    pub charges: Records<records::ClusterCharge>,
    pub spacepoints: Records<records::Spacepoint<S>>,
    /// The hits of each seed, as indices among the event's measurements.
    pub seeds: Vec<[u32; 3]>,
    /// The hits of each seed's candidate, if the candidates were returned. A list is empty if its
    /// seed gave no candidate.
    pub candidates: Option<Vec<Vec<u32>>>,
    pub tracks: Records<records::Track<S>>,
    pub hits: Records<records::Hit<S>>,
    pub states: Records<records::State<S>>,
    pub track_times: Records<records::TrackTime<S>>,
    pub energy_losses: Records<records::EnergyLossRecord>,
    /// The extrapolations, ordered by track and then by surface.
    pub extrapolations: Records<records::ExtrapolationRecord<S>>,
    pub primaries: Records<records::PrimaryVertexRecord<S>>,
    pub vertex_times: Records<records::VertexTime<S>>,
    pub associations: Records<records::VertexAssociation<S>>,
    pub secondaries: Records<records::SecondaryVertexRecord<S>>,
    /// The outputs of the user's own stages.
    pub stage_outputs: Vec<StageOutput>,
}

/// The records of an event in either precision.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum AnyEventRecords {
    F32(EventRecords<f32>),
    F64(EventRecords<f64>),
}

/// Evaluates `$body` with `$arrays` bound to the [`EventRecords`] of `$result`, in whichever
/// precision.
macro_rules! with_records {
    ($result:expr, |$arrays:ident| $body:expr) => {
        match &$result.arrays {
            AnyEventRecords::F32($arrays) => $body,
            AnyEventRecords::F64($arrays) => $body,
        }
    };
}
pub(super) use with_records;

/// Converts an array to double precision, which is exact.
pub(super) fn to_f64s<S: Real, const N: usize>(values: [S; N]) -> [f64; N] {
    values.map(S::to_f64)
}
