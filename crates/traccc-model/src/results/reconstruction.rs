//! The results of one event, and the accessors for its measurements, seeds and tracks.

use std::sync::Arc;

use algebra::{Real, Symmetric5};
use detray::parameters::SIZE;

use super::event_records::{AnyEventRecords, EventRecords, to_f64s, with_records};
use super::{Counts, EnergyLoss, FitStatus, Hit, Measurement, Precision, Time, Track, TrackState};
use crate::event::SortedMeasurements;
use crate::records::{self, DecisionRecord, unpack};
use crate::{Detector, Error, Event};

/// Everything that was found in one event.
///
/// A result from a GPU may share the pinned memory that its batch arrived in. Each stream lends
/// only a few such buffers. While results hold on to them all, the results of further batches are
/// copied.
#[derive(Clone, Debug)]
pub struct Reconstruction {
    pub(super) detector: Detector,
    pub(super) number: u64,
    pub(super) counts: Counts,
    pub(super) decision: Option<DecisionRecord>,
    /// The identifier of each track, by index. A track beyond the end of this list is identified by
    /// its index.
    pub(super) track_ids: Vec<u64>,
    pub(super) has_charges: bool,
    /// The order of the event's measurements, if it was given as measurements.
    pub(super) given_measurements: Option<Arc<SortedMeasurements>>,
    pub(super) arrays: AnyEventRecords,
}

impl PartialEq for Reconstruction {
    fn eq(&self, other: &Self) -> bool {
        // The detector, the event's number and the tracks' identifiers are not compared.
        self.counts == other.counts
            && self.decision == other.decision
            && self.arrays == other.arrays
    }
}

pub(super) fn full_matrix<S: Real>(covariance: &Symmetric5<S>) -> [[f64; SIZE]; SIZE] {
    covariance.corner::<SIZE, SIZE>().0.map(to_f64s)
}

impl Reconstruction {
    /// Returns the event's number.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Returns the identifier of the track at `index`.
    pub(super) fn track_id(&self, index: usize) -> u64 {
        self.track_ids.get(index).copied().unwrap_or(index as u64)
    }

    /// Returns the kernels' index of each of `len` measurements, in the order that the user sees
    /// them.
    fn sorted_indices(&self, len: usize) -> impl ExactSizeIterator<Item = usize> {
        (0..len).map(|i| {
            self.given_measurements.as_ref().map_or(i, |given| given.sorted_index[i] as usize)
        })
    }

    /// Sets the identifiers of the tracks in order, so that tracks that were given as input can
    /// keep theirs. A track beyond the end of `track_ids` is identified by its index.
    #[must_use]
    pub fn with_track_ids(self, track_ids: Vec<u64>) -> Self {
        Self { track_ids, ..self }
    }

    /// Returns the number of objects that each stage made, and how often a work limit was reached.
    pub fn counts(&self) -> &Counts {
        &self.counts
    }

    /// Returns the precision that the results were computed in.
    pub fn precision(&self) -> Precision {
        if matches!(self.arrays, AnyEventRecords::F32(_)) { Precision::F32 } else { Precision::F64 }
    }

    /// Returns the measurements, ordered by module and first cell. If the input was measurements,
    /// they keep its order. If reconstruction went on to tracks, measurements are returned only on
    /// request.
    #[inline]
    pub fn measurements(&self) -> impl ExactSizeIterator<Item = Measurement> {
        let (clusters, sizes) = with_records!(self, |arrays| (&*arrays.clusters, &*arrays.sizes));
        // Inlining spares a caller the work for the fields that it does not use.
        self.sorted_indices(with_records!(self, |arrays| arrays.points.len())).map(
            #[inline(always)]
            move |i| {
                let (local, variance) = with_records!(self, |arrays| {
                    let point = &arrays.points[i];
                    let variance = |axis: usize| match point.is_measured(axis) {
                        true => point.variance[axis].to_f64(),
                        false => f64::INFINITY,
                    };
                    (to_f64s(point.local), [variance(0), variance(1)])
                });
                Measurement {
                    module: self.detector.module_id(clusters[i].module),
                    local,
                    variance,
                    cells: sizes[i].0,
                    first_channel: unpack(clusters[i].low),
                    last_channel: unpack(clusters[i].high),
                    asymmetry: [clusters[i].asymmetry(0), clusters[i].asymmetry(1)],
                    time: with_records!(self, |arrays| arrays.times.get(i).and_then(Time::new)),
                    charge: with_records!(self, |arrays| arrays.charges.get(i))
                        .map(|charge| charge.0.into()),
                }
            },
        )
    }

    /// Returns the global position of each measurement in mm, if reconstruction stopped at
    /// spacepoints. Of two strips that cross in a stereo pair, one has the spacepoint. All other
    /// strips give `None`.
    pub fn spacepoints(&self) -> impl ExactSizeIterator<Item = Option<[f64; 3]>> {
        self.sorted_indices(with_records!(self, |arrays| arrays.spacepoints.len())).map(|i| {
            with_records!(self, |arrays| {
                let position = arrays.spacepoints[i].position + arrays.beam_spot;
                arrays.spacepoints[i].exists().then(|| to_f64s(position.into()))
            })
        })
    }

    /// Returns the hits of each seed from the innermost to the outermost, if reconstruction stopped
    /// at seeds or the candidates were requested.
    pub fn seeds(&self) -> impl ExactSizeIterator<Item = Vec<Hit>> {
        with_records!(self, |arrays| &arrays.seeds).iter().map(|seed| self.hits_at(seed))
    }

    /// Returns the track candidates before ambiguity resolution, if they were requested. Each is
    /// the index of its seed, and its hits from the innermost to the outermost.
    pub fn candidates(&self) -> impl Iterator<Item = (u64, Vec<Hit>)> {
        let lists = (0..).zip(with_records!(self, |arrays| &arrays.candidates).iter().flatten());
        lists.filter(|(_, hits)| !hits.is_empty()).map(|(seed, hits)| (seed, self.hits_at(hits)))
    }

    /// Returns the hits on the measurements that have these indices in the kernels' order.
    fn hits_at(&self, measurements: &[u32]) -> Vec<Hit> {
        let hit = |&measurement: &u32| {
            with_records!(self, |arrays| {
                let (local, module) = (
                    arrays.points[measurement as usize].local,
                    arrays.clusters[measurement as usize].module,
                );
                self.hit(&records::Hit { local, measurement, module, gap: Default::default() })
            })
        };
        measurements.iter().map(hit).collect()
    }

    /// Returns the tracks, ordered by pass and then by the middle measurement of their seeds.
    pub fn tracks(&self) -> impl ExactSizeIterator<Item = Track> {
        (0..with_records!(self, |arrays| arrays.tracks.len()))
            .map(|i| with_records!(self, |arrays| self.track(arrays, i)))
    }

    /// Returns the measurements as an event from which reconstruction can go on. Its hit lists are
    /// the tracks, or else the seeds. The shapes of the clusters are not kept.
    ///
    /// # Errors
    ///
    /// [`Error::Input`] if the measurements were not returned with the result, and
    /// [`Error::Measurement`] if one of them cannot be added to an event.
    pub fn to_event(&self) -> Result<Event, Error> {
        if self.measurements().len() != self.counts.measurements {
            return Err(Error::Input("the result has come without its measurements"));
        }
        let mut event = Event::of_measurements(&self.detector);
        for Measurement { module, local, variance, time, .. } in self.measurements() {
            let time = time.map_or([0.0, f64::INFINITY], |time| [time.value, time.variance]);
            event.timed_measurement(module, local, variance, time)?;
        }
        let ends_with_tracks = with_records!(self, |arrays| arrays.candidates.is_some());
        let seeds = self.seeds().filter(|_| !ends_with_tracks);
        let lists = self.tracks().map(|track| track.hits).chain(seeds);
        let lists = lists.map(|hits| hits.iter().map(|hit| hit.measurement).collect());
        let fits = self.tracks().map(|track| track.to_earlier_fit()).collect();
        let event = event.build().with_number(self.number).with_hit_lists(lists.collect());
        Ok(event.with_earlier_fits(fits))
    }

    fn hit<S: Real>(&self, hit: &records::Hit<S>) -> Hit {
        Hit {
            measurement: self
                .given_measurements
                .as_ref()
                .map_or(hit.measurement, |given| given.given_index[hit.measurement as usize])
                as usize,
            module: self.detector.module_id(hit.module),
            local: to_f64s(hit.local),
        }
    }

    fn track<S: Real>(&self, arrays: &EventRecords<S>, index: usize) -> Track {
        let track = &arrays.tracks[index];
        let hits = track.first_hit as usize..(track.first_hit + track.hits) as usize;
        let state = |state: &records::State<S>| TrackState {
            parameters: to_f64s(state.parameters),
            covariance: full_matrix(&state.covariance),
            residual: to_f64s(state.residual),
            residual_variance: to_f64s(state.residual_variance),
            unbiased_residual: to_f64s(state.unbiased_residual),
            unbiased_variance: to_f64s(state.unbiased_variance),
            measurement_variance: to_f64s(state.measurement_variance),
            chi2: state.chi2.to_f64(),
        };
        let [d0, z0, phi, theta, qop] = to_f64s(track.parameters);
        Track {
            id: self.track_id(index),
            d0,
            z0,
            phi,
            theta,
            qop,
            covariance: full_matrix(&track.covariance),
            chi2: track.chi2.to_f64(),
            ndf: track.ndf,
            holes: track.holes,
            outliers: track.outliers,
            kinks: track.kinks,
            status: match track.status {
                0 => FitStatus::Fitted,
                1 => FitStatus::PropagationFailed,
                2 => FitStatus::NumericalFailure,
                3 => FitStatus::NoPerigee,
                4 => FitStatus::Undetermined,
                _ => FitStatus::Ambiguous,
            },
            time: arrays.track_times.get(index).and_then(|track| Time::new(&track.times[0])),
            energy_loss: (arrays.energy_losses.get(index).filter(|loss| loss.hits > 0))
                .map(|loss| EnergyLoss { dedx: loss.dedx.into(), hits: loss.hits }),
            states: arrays.states.get(hits.clone()).unwrap_or_default().iter().map(state).collect(),
            hits: arrays.hits[hits].iter().map(|hit| self.hit(hit)).collect(),
        }
    }
}
