//! What comes of an event.
//!
//! A [`Reconstruction`] keeps the kernels' own records, and hands out each as `f64`, which holds a
//! single-precision result exactly.

mod collect;
mod counts;
mod resident;
mod stage_output;
mod storage;
mod track;
mod trigger;

use std::sync::Arc;

use algebra::{Float, Real, Symmetric5, Vector3};
use serde::{Deserialize, Serialize};

pub use self::collect::{EventOutputs, OutputKey, OutputPart};
pub use self::counts::{Counts, Work};
pub use self::resident::{Resident, ResidentArray};
use self::stage_output::StageOutput;
use self::storage::Records;
pub(crate) use self::storage::with_room;
pub use self::storage::{HostMemory, Outputs};
pub use self::track::{Hit, Measurement, Track, TrackState};
pub use self::trigger::{Decision, PrimaryVertex, SecondaryVertex, TrackWeight};
use crate::measured::Measured;
pub use crate::records::FitStatus;
use crate::records::{self, Cluster, ClusterSize, DecisionRecord, LocalMeasurement, unpack};
pub use crate::records::{ColumnType, TableLayout};
use crate::{Detector, Error, Event};

/// The width of the floating-point numbers that the chain computes with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
struct Raw<S: Real> {
    beam_spot: Vector3<S>,
    points: Records<LocalMeasurement<S>>,
    clusters: Records<Cluster>,
    sizes: Records<ClusterSize>,
    spacepoints: Records<records::Spacepoint<S>>,
    seeds: Vec<[u32; 3]>,
    tracks: Records<records::Track<S>>,
    hits: Records<records::Hit<S>>,
    states: Records<records::State<S>>,
    primaries: Records<records::PrimaryVertexRecord<S>>,
    associations: Records<records::VertexAssociation<S>>,
    secondaries: Records<records::SecondaryVertexRecord<S>>,
    /// The outputs of a user's stages.
    of_stages: Vec<StageOutput>,
}

#[derive(Clone, Debug, PartialEq)]
enum AnyRaw {
    F32(Raw<f32>),
    F64(Raw<f64>),
}

/// A floating-point type that the chain can run in: `f32` or `f64`.
pub trait Precise: Float {
    /// The type as a value.
    const PRECISION: Precision;
}

impl Precise for f32 {
    const PRECISION: Precision = Precision::F32;
}

impl Precise for f64 {
    const PRECISION: Precision = Precision::F64;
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

/// Everything found in one event.
///
/// From a GPU it may share the pinned memory that its batch arrived in. Each stream lends only a few
/// such buffers, and copies out the results of further batches until one comes back.
#[derive(Clone, Debug)]
pub struct Reconstruction {
    detector: Detector,
    number: u64,
    counts: Counts,
    verdict: Option<DecisionRecord>,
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
    /// The event's number.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The identifier of the track at a place.
    fn track_id(&self, index: usize) -> u64 {
        self.track_ids.get(index).copied().unwrap_or(index as u64)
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
                cells: raw.sizes[i].0,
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
                    self.hit(&records::Hit { local, measurement, module, gap: Default::default() })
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

    /// Its measurements as an event, with its tracks or else its seeds as the hit lists: the input of the
    /// next stage. The shapes of the clusters are not in it.
    pub fn to_event(&self) -> Result<Event, Error> {
        if self.measurements().len() != self.counts.measurements {
            return Err(Error::Input("the result has come without its measurements"));
        }
        let mut event = Event::of_measurements(&self.detector);
        for Measurement { module, local, variance, .. } in self.measurements() {
            event.measurement(module, local, variance)?;
        }
        let lists = self.tracks().map(|track| track.hits).chain(self.seeds());
        let lists = lists.map(|hits| hits.iter().map(|hit| hit.measurement).collect());
        let outliers = self.tracks().map(|track| track.outliers as u16).collect();
        let event = event.build().with_number(self.number).with_hit_lists(lists.collect());
        Ok(event.with_dropped_outliers(outliers))
    }

    fn hit<S: Real>(&self, hit: &records::Hit<S>) -> Hit {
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
        let state = |state: &records::State<S>| TrackState {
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
            ndf: track.ndf,
            holes: track.holes,
            outliers: track.outliers,
            status: match track.status {
                0 => FitStatus::Fitted,
                1 => FitStatus::PropagationFailed,
                2 => FitStatus::NumericalFailure,
                3 => FitStatus::NoPerigee,
                _ => FitStatus::Undetermined,
            },
            states: raw.states.get(hits.clone()).unwrap_or_default().iter().map(state).collect(),
            hits: raw.hits[hits].iter().map(|hit| self.hit(hit)).collect(),
        }
    }
}
