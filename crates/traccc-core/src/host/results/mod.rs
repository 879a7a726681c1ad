//! What comes of an event.
//!
//! A [`Reconstruction`] keeps the kernels' own records, and hands out each as `f64`, which holds a
//! single-precision result exactly.

mod trigger;

use std::any::TypeId;
use std::sync::Arc;

use algebra::{Real, Symmetric5, Vector3};
use serde::{Deserialize, Serialize};

pub use trigger::{Decision, PrimaryVertex, SecondaryVertex, TrackWeight};

use super::measured::Measured;
use super::records::Records;
use super::{Chain, Detector, Event, PerEvent, PerTrack};
use crate::clustering::{Cluster, Point, unpack};
pub use crate::fitting::FitStatus;
use crate::selections::Verdict;
use crate::{fitting, seeding, vertexing};

/// The width of the floating-point numbers that the chain computes with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// Single.
    #[default]
    F32,
    /// Double.
    F64,
}

/// An event's part of a batch's output.
#[derive(Clone, Debug, PartialEq)]
#[doc(hidden)]
pub struct Raw<S: Real> {
    pub(super) beam_spot: Vector3<S>,
    pub(super) parameters: u32,
    pub(super) points: Records<Point<S>>,
    pub(super) clusters: Records<Cluster>,
    pub(super) sizes: Records<u32>,
    pub(super) spacepoints: Records<seeding::Spacepoint<S>>,
    pub(super) seeds: Vec<[u32; 3]>,
    pub(super) tracks: Records<fitting::Track<S>>,
    pub(super) hits: Records<fitting::Hit<S>>,
    pub(super) states: Records<fitting::State<S>>,
    pub(super) primaries: Records<vertexing::Primary<S>>,
    pub(super) associations: Records<vertexing::Association<S>>,
    pub(super) secondaries: Records<vertexing::Secondary<S>>,
    /// The outputs of a user's stages.
    pub(super) own: Vec<(TypeId, Records<u8>)>,
}

#[derive(Clone, Debug, PartialEq)]
#[doc(hidden)]
pub enum AnyRaw {
    F32(Raw<f32>),
    F64(Raw<f64>),
}

/// A scalar that the chain runs in.
pub trait Precise: Real {
    /// Which it is.
    const PRECISION: Precision;

    #[doc(hidden)]
    fn erase(raw: Raw<Self>) -> AnyRaw;
}

impl Precise for f32 {
    const PRECISION: Precision = Precision::F32;

    fn erase(raw: Raw<Self>) -> AnyRaw {
        AnyRaw::F32(raw)
    }
}

impl Precise for f64 {
    const PRECISION: Precision = Precision::F64;

    fn erase(raw: Raw<Self>) -> AnyRaw {
        AnyRaw::F64(raw)
    }
}

/// Evaluates `$body` on the records of either precision.
macro_rules! with_raw {
    ($result:expr, |$raw:ident| $body:expr) => {
        match &$result.raw {
            AnyRaw::F32($raw) => $body,
            AnyRaw::F64($raw) => $body,
        }
    };
}
use with_raw;

/// How much of everything an event had. A stage that did not run counts 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Counts {
    /// As given, with repeats.
    pub cells: usize,
    /// One for each cluster.
    pub measurements: usize,
    /// Of all passes.
    pub seeds: usize,
    /// Seeds that grew into a track, before ambiguity resolution.
    pub candidates: usize,
    /// After it.
    pub tracks: usize,
    /// Collisions.
    pub primary_vertices: usize,
    /// Pairs of tracks that meet elsewhere.
    pub secondary_vertices: usize,
    /// Those of the tracks whose status is not [`FitStatus::Fitted`].
    pub failed_fits: usize,
    /// Branches that ended because they could not be propagated.
    pub lost_in_propagation: usize,
    /// Searches that left a branch untried.
    pub limited_by_max_branches: usize,
    /// Branches and candidates that had more hits than may be kept.
    pub limited_by_max_hits: usize,
    /// Cells that were left out, since their module had too many.
    pub limited_by_max_module_cells: usize,
    /// Middle points and triplets that were given up, since they had too many points to try.
    pub limited_in_seeding: usize,
    /// Displaced tracks that were left out of the secondary vertices.
    pub limited_by_max_displaced: usize,
    #[doc(hidden)]
    #[serde(skip)]
    pub work: Work,
}

impl Counts {
    /// Whether a part of the event was too crowded to be worked through, so that tracks or vertices may
    /// be missing. The limits on a single track's branches and hits do not count.
    pub fn is_crowded(&self) -> bool {
        self.limited_by_max_module_cells + self.limited_in_seeding + self.limited_by_max_displaced
            > 0
    }
}

/// What the searches of an event cost, in figures that do not depend on the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[doc(hidden)]
pub struct Work {
    pub doublets: usize,
    pub triplets: usize,
    pub points_tested: usize,
    pub longest_search: usize,
    pub modules_visited: usize,
    pub longest_leg: usize,
}

/// The position of a cluster on its module.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// The module's identifier.
    pub module: u64,
    /// mm.
    pub local: [f64; 2],
    /// That of one cell, pitch²/12, in mm². A track, whose angle is known, does better. It is
    /// infinite for a coordinate that is not measured, as along a strip; `local` has its middle there.
    pub variance: [f64; 2],
    /// The cells of the cluster, without repeats. This and the rest are 0 if the measurement was given.
    pub cells: u32,
    /// Its least channel on each axis.
    pub first_channel: [u32; 2],
    /// Its greatest.
    pub last_channel: [u32; 2],
    /// On each axis, the charge at the last channel less that at the first, over their sum.
    pub asymmetry: [f64; 2],
}

/// A measurement on a track.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// Its index among the event's measurements.
    pub measurement: usize,
    /// Its module's identifier.
    pub module: u64,
    /// Its position there, in mm.
    pub local: [f64; 2],
}

/// A track on one of its modules, from all of its hits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TrackState {
    /// local0, local1, φ, θ and q/p.
    pub parameters: [f64; 5],
    /// Their covariance.
    pub covariance: [[f64; 5]; 5],
    /// The measurement, as the track's angle refines it, less the track, in mm.
    pub residual: [f64; 2],
    /// mm². Both are 0 for a coordinate that is not measured.
    pub residual_variance: [f64; 2],
    /// What the track's χ² would fall by without this hit.
    pub chi2: f64,
}

/// A fitted track, at its closest approach to the z axis: `(−d0 sin φ, d0 cos φ, z0)`.
///
/// Unless `status` is [`FitStatus::Fitted`], its hits hold but its parameters are 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Track {
    /// Its place among the tracks of its event, or [what it was given](Reconstruction::with_track_ids).
    pub id: u64,
    /// mm.
    pub d0: f64,
    /// mm.
    pub z0: f64,
    /// The azimuth of the momentum, in [−π, π].
    pub phi: f64,
    /// Its angle to the z axis.
    pub theta: f64,
    /// Charge over momentum, in e/GeV.
    pub qop: f64,
    /// Of those five, in that order.
    pub covariance: [[f64; 5]; 5],
    /// Of the fit.
    pub chi2: f64,
    /// Its degrees of freedom: the coordinates that its hits measure, less 5; or 4, with no field.
    pub ndf: u32,
    /// Modules crossed without a hit, between the first hit and the last. 0 for a given track.
    pub holes: u32,
    /// Hits that the fit dropped.
    pub outliers: u32,
    /// How the fit ended.
    pub status: FitStatus,
    /// From the inside out.
    pub hits: Vec<Hit>,
    /// One for each hit if they were asked for, or else none.
    pub states: Vec<TrackState>,
}

impl Track {
    /// The transverse momentum in GeV, for a unit charge.
    pub fn pt(&self) -> f64 {
        self.theta.sin() / self.qop.abs()
    }

    /// The pseudorapidity.
    pub fn eta(&self) -> f64 {
        -(0.5 * self.theta).tan().ln()
    }
}

/// Everything found in one event.
///
/// From a GPU it may share the pinned memory that its batch arrived in. Each stream lends only a few
/// such buffers, and copies out the results of further batches until one comes back.
#[derive(Clone, Debug)]
pub struct Reconstruction {
    detector: Detector,
    number: u64,
    counts: Counts,
    verdict: Option<Verdict>,
    track_ids: Vec<u64>,
    measured: Option<Arc<Measured>>,
    raw: AnyRaw,
}

impl PartialEq for Reconstruction {
    fn eq(&self, other: &Self) -> bool {
        self.counts == other.counts && self.verdict == other.verdict && self.raw == other.raw
    }
}

fn wide<S: Real, const N: usize>(values: [S; N]) -> [f64; N] {
    values.map(S::to_f64)
}

fn square<S: Real>(covariance: &Symmetric5<S>) -> [[f64; 5]; 5] {
    covariance.corner::<5, 5>().0.map(wide)
}

impl Reconstruction {
    pub(super) fn new<S: Precise>(
        chain: &Chain<S>,
        event: &Event,
        counts: Counts,
        verdict: Option<Verdict>,
        raw: Raw<S>,
    ) -> Self {
        let (detector, measured, number) =
            (chain.description.clone(), event.measured.clone(), event.number);
        Self {
            detector,
            number,
            counts,
            verdict,
            track_ids: Vec::new(),
            measured,
            raw: S::erase(raw),
        }
    }

    /// The event's number.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The identifier of the track at a place.
    fn track_id(&self, index: usize) -> u64 {
        self.track_ids.get(index).copied().unwrap_or(index as u64)
    }

    fn own<T: bytemuck::Pod>(&self, id: TypeId) -> Option<Vec<T>> {
        let (_, bytes) = with_raw!(self, |raw| &raw.own).iter().find(|own| own.0 == id)?;
        Some(bytes.chunks_exact(size_of::<T>().max(1)).map(bytemuck::pod_read_unaligned).collect())
    }

    /// What a stage of your own has written to a [`PerTrack<T>`], in the order of the tracks.
    pub fn per_track<T: bytemuck::Pod>(&self) -> Option<Vec<T>> {
        self.own(TypeId::of::<PerTrack<T>>())
    }

    /// What one has written to a [`PerEvent<T>`].
    pub fn per_event<T: bytemuck::Pod>(&self) -> Option<T> {
        self.own(TypeId::of::<PerEvent<T>>())?.pop()
    }

    /// Where the kernels have each of `len` measurements.
    fn places(&self, len: usize) -> impl ExactSizeIterator<Item = usize> {
        (0..len).map(|i| self.measured.as_ref().map_or(i, |given| given.places[i] as usize))
    }

    /// The same, with these identifiers for its first tracks. Given tracks keep theirs in this way.
    #[must_use]
    pub fn with_track_ids(self, track_ids: Vec<u64>) -> Self {
        Self { track_ids, ..self }
    }

    /// How much of everything there was.
    pub fn counts(&self) -> &Counts {
        &self.counts
    }

    /// What it was computed in.
    pub fn precision(&self) -> Precision {
        if matches!(self.raw, AnyRaw::F32(_)) { Precision::F32 } else { Precision::F64 }
    }

    /// The measurements, by module and first cell, or as they were given. With tracks they come only
    /// if asked for.
    pub fn measurements(&self) -> impl ExactSizeIterator<Item = Measurement> {
        self.places(with_raw!(self, |raw| raw.points.len())).map(|i| {
            with_raw!(self, |raw| Measurement {
                module: self.detector.module_id(raw.clusters[i].module),
                local: wide(raw.points[i].local),
                variance: [0, 1].map(|axis| match raw.points[i].is_measured(axis) {
                    true => raw.points[i].variance[axis].to_f64(),
                    false => f64::INFINITY,
                }),
                cells: raw.sizes[i],
                first_channel: unpack(raw.clusters[i].low),
                last_channel: unpack(raw.clusters[i].high),
                asymmetry: [0, 1].map(|axis| raw.clusters[i].asymmetry(axis)),
            })
        })
    }

    /// x, y and z of each measurement in mm, if the chain stopped at spacepoints. Of two strips that
    /// cross in a stereo pair, one has the point. Other strips have none.
    pub fn spacepoints(&self) -> impl ExactSizeIterator<Item = Option<[f64; 3]>> {
        self.places(with_raw!(self, |raw| raw.spacepoints.len())).map(|i| {
            with_raw!(self, |raw| {
                let position = raw.spacepoints[i].position + raw.beam_spot;
                raw.spacepoints[i].exists().then(|| wide(position.into()))
            })
        })
    }

    /// The hits of each seed from the inside out, if the chain stopped at seeds.
    pub fn seeds(&self) -> impl ExactSizeIterator<Item = Vec<Hit>> {
        with_raw!(self, |raw| &raw.seeds).iter().map(|seed| {
            let hit = |&measurement: &u32| {
                with_raw!(self, |raw| {
                    let (local, module) = (
                        raw.points[measurement as usize].local,
                        raw.clusters[measurement as usize].module,
                    );
                    self.hit(&fitting::Hit { local, measurement, module })
                })
            };
            seed.iter().map(hit).collect()
        })
    }

    /// The tracks, by pass and then by the middle measurement of their seeds.
    pub fn tracks(&self) -> impl ExactSizeIterator<Item = Track> {
        (0..with_raw!(self, |raw| raw.tracks.len()))
            .map(|i| with_raw!(self, |raw| self.track(raw, i)))
    }

    fn hit<S: Real>(&self, hit: &fitting::Hit<S>) -> Hit {
        Hit {
            measurement: self
                .measured
                .as_ref()
                .map_or(hit.measurement, |given| given.indices[hit.measurement as usize])
                as usize,
            module: self.detector.module_id(hit.module),
            local: wide(hit.local),
        }
    }

    fn track<S: Real>(&self, raw: &Raw<S>, index: usize) -> Track {
        let track = &raw.tracks[index];
        let hits = track.first_hit as usize..(track.first_hit + track.hits) as usize;
        let state = |state: &fitting::State<S>| TrackState {
            parameters: wide(state.parameters),
            covariance: square(&state.covariance),
            residual: wide(state.residual),
            residual_variance: wide(state.residual_variance),
            chi2: state.chi2.to_f64(),
        };
        let [d0, z0, phi, theta, qop] = wide(track.parameters);
        Track {
            id: self.track_id(index),
            d0,
            z0,
            phi,
            theta,
            qop,
            covariance: square(&track.covariance),
            chi2: track.chi2.to_f64(),
            ndf: track.dimensions.saturating_sub(raw.parameters),
            holes: track.holes,
            outliers: track.outliers,
            status: match track.status {
                0 => FitStatus::Fitted,
                1 => FitStatus::PropagationFailed,
                2 => FitStatus::NumericalFailure,
                _ => FitStatus::NoPerigee,
            },
            states: raw.states.get(hits.clone()).unwrap_or_default().iter().map(state).collect(),
            hits: raw.hits[hits].iter().map(|hit| self.hit(hit)).collect(),
        }
    }
}
