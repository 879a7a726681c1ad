//! The times, energy losses and extrapolations of tracks, as users get them.

use algebra::Real;
use detray::parameters::SIZE;

use super::event_records::{AnyEventRecords, to_f64s, with_records};
use super::reconstruction::full_matrix;
use super::{ExtrapolationStatus, Reconstruction};
use crate::records;

/// A time, as the length c·t. 1 mm is 3.336 ps.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Time {
    /// The time, in mm.
    pub value: f64,
    /// The variance, in mm².
    pub variance: f64,
}

impl Time {
    /// Converts the kernels' record of a time, if that is measured.
    pub(super) fn new<S: Real>(time: &records::Time<S>) -> Option<Self> {
        time.is_measured()
            .then(|| Self { value: time.value.to_f64(), variance: time.variance.to_f64() })
    }
}

/// The specific energy loss of a track.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct EnergyLoss {
    /// The truncated mean of the hits' charge per path length, in the cells' unit per mm.
    pub dedx: f64,
    /// The number of hits that have measured a charge, before the truncation.
    pub hits: u32,
}

/// A track at a surface that it was extrapolated to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SurfaceState {
    /// The global position, in mm.
    pub position: [f64; 3],
    /// The two coordinates of the [`Surface`](crate::config::Surface) in mm, φ and θ in rad, and q/p in e/GeV.
    pub parameters: [f64; SIZE],
    /// The covariance of the `parameters`.
    pub covariance: [[f64; SIZE]; SIZE],
}

/// The extrapolation of one track to one surface.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Extrapolation {
    /// The track's [`id`](super::Track::id).
    pub track: u64,
    /// The index of the surface in `extrapolation.surfaces`.
    pub surface: usize,
    /// Whether the track has reached the surface, or why not.
    pub status: ExtrapolationStatus,
    /// The track at the surface, if it has reached it.
    pub state: Option<SurfaceState>,
}

impl Reconstruction {
    /// Returns whether the detector measures time, so that measurements, tracks and vertices may have one.
    pub fn has_time(&self) -> bool {
        self.detector.has_time()
    }

    /// Returns whether `dedx.enabled` was set, so that measurements have a charge and tracks may have a dE/dx.
    pub fn has_charges(&self) -> bool {
        self.has_charges
    }

    /// Returns the extrapolation of each track to each of `extrapolation.surfaces`, ordered by track.
    pub fn extrapolations(&self) -> impl ExactSizeIterator<Item = Extrapolation> {
        let (rows, tracks) =
            with_records!(self, |arrays| (arrays.extrapolations.len(), arrays.tracks.len()));
        (0..rows).map(move |row| {
            with_records!(self, |arrays| {
                let (record, surfaces) = (&arrays.extrapolations[row], rows / tracks);
                let status = match record.status {
                    0 => ExtrapolationStatus::Reached,
                    1 => ExtrapolationStatus::Missed,
                    2 => ExtrapolationStatus::NotFitted,
                    _ => ExtrapolationStatus::NoVertex,
                };
                let state = (status == ExtrapolationStatus::Reached).then(|| SurfaceState {
                    position: to_f64s(record.position.into()),
                    parameters: to_f64s(record.parameters),
                    covariance: full_matrix(&record.covariance),
                });
                Extrapolation {
                    track: self.track_id(row / surfaces),
                    surface: row % surfaces,
                    status,
                    state,
                }
            })
        })
    }
}
