//! The kernels that give tracks their parameters on a surface between or beyond their hits, and compare them with
//! a device under test.

#[cfg(feature = "std")]
pub(crate) mod host;

use algebra::{Real, Symmetric, Symmetric5, Transform3};
use detray::parameters::SIZE;
use detray::stepper::Stepper;
use detray::{Crossing, Perigee};
use traccc_model::records::{Counter, FitStatus, Track, UnderTest};
use vecmem::View;

use super::interpolation::{Interpolation, Target};
use super::states::bound_jacobian;
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::kalman::{EDGE_SIGMAS, Prediction};
use crate::kernel::{Capacity, ItemKernel, Memory};
use crate::readout::Readout;

/// The fewest hits before its perigee with which a track counts as passing through the detector.
const MIN_INCOMING_HITS: u32 = 2;
/// The number of standard deviations within which a hit of that device matches a track.
const MATCH_SIGMAS: f64 = 5.0;

/// Sets each track's parameters on the reference plane; or else, if its perigee lies between its hits, there.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct InterpolateParameters<S: Real> {
    pub(crate) fit: Interpolation<S>,
    pub(crate) batch: Batch,
    /// 1 if only the tracks of the last pass, which finds cosmic rays, are interpolated, and otherwise 0.
    pub(crate) only_cosmic_rays: u32,
    /// The word that has the batch run again with the fit's records kept.
    pub(crate) cosmic_rays: Capacity,
    /// 1 if there is a reference plane, and otherwise 0.
    pub(crate) has_plane: u32,
    pub(crate) plane: Transform3<S>,
}

/// Returns the event of the track with this `index`.
#[inline(always)]
fn event_of<S: Real>(fit: &Interpolation<S>, memory: Memory<'_>, index: u32) -> u32 {
    fit.candidates.get(memory, fit.resolved_tracks.get(memory.work, index).seed).event
}

impl<S: Real> ItemKernel for InterpolateParameters<S> {
    type Item = u32;
    const NAME: &'static str = "interpolate_parameters";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 128;

    fn capacity(&self) -> u32 {
        self.fit.tracks.capacity()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.fit.tracks.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let mut track = self.fit.tracks.get(memory, index);
        let offsets = &self.fit.candidates.offsets;
        let is_wanted = self.only_cosmic_rays == 0
            || self.fit.resolved_tracks.get(memory.work, index).seed
                >= offsets.first(memory, offsets.passes() - 1, 0);
        if is_wanted
            && track.has_states()
            && memory.fits(self.cosmic_rays, 1, self.fit.smoother_inputs.len())
            && let Some((parameters, covariance)) = self.parameters(memory, index, &track)
        {
            (track.parameters, track.covariance) = (parameters, covariance);
            if track.status == FitStatus::NoPerigee as u32 {
                track.status = FitStatus::Fitted as u32;
            }
            self.fit.tracks.set(memory, index, track);
        }
        if !track.is_fitted() {
            self.batch.count(memory, event_of(&self.fit, memory, index), Counter::FailedFits);
        }
    }
}

impl<S: Real> InterpolateParameters<S> {
    /// Returns the new parameters of `track`, which has this `index`, and their covariance, if it gets any.
    #[inline(always)]
    fn parameters(
        &self,
        memory: Memory<'_>,
        index: u32,
        track: &Track<S>,
    ) -> Option<([S; SIZE], Symmetric5<S>)> {
        let (fit, has_plane) = (&self.fit, self.has_plane == 1);
        let target =
            if has_plane { fit.facing(memory, index, &self.plane) } else { Target::Perigee };
        if !has_plane && fit.hits_before(memory, index, track, &target) < MIN_INCOMING_HITS {
            return None;
        }
        let (state, covariance) = fit.state_on(memory, index, track, target)?;
        let field = fit.stepper.field(memory.constants, state.position);
        let (parameters, jacobian) = if has_plane {
            let crossing = Crossing::new(0u32, self.plane, &state);
            let ([u, v], projection) =
                (crossing.local, Prediction::new(&state, &covariance, &crossing).projection);
            let parameters = [u, v, state.direction.phi(), state.direction.theta(), state.qop];
            (parameters, bound_jacobian(&state, field, self.plane.w, &projection))
        } else {
            let perigee = Perigee::new(&state, field);
            (perigee.parameters, perigee.jacobian)
        };
        let covariance: Symmetric5<S> = covariance.similarity(&jacobian);
        super::finish::are_valid(&parameters, &covariance).then_some((parameters, covariance))
    }
}

/// Compares each fitted track with the nearest hit of the device under test.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CompareUnderTest<S: Real> {
    pub(crate) fit: Interpolation<S>,
    pub(crate) batch: Batch,
    pub(crate) readout: Readout<S>,
    pub(crate) measurements: Measurements<S>,
    /// The indices of the device's modules.
    pub(crate) modules: View<u32>,
    /// The distance within which a hit matches a track, beyond [`MATCH_SIGMAS`], in mm.
    pub(crate) match_distance: S,
    pub(crate) rows: View<UnderTest>,
}

impl<S: Real> ItemKernel for CompareUnderTest<S> {
    type Item = u32;
    const NAME: &'static str = "compare_under_test";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 128;

    fn capacity(&self) -> u32 {
        self.fit.tracks.capacity()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.fit.tracks.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (track, event) =
            (self.fit.tracks.get(memory, index), event_of(&self.fit, memory, index));
        let mut row = UnderTest::MISSED;
        for place in 0..if track.is_fitted() { self.modules.len() } else { 0 } {
            if let Some(crossed) = self.compare(memory, event, index, &track, place) {
                row = crossed;
                break;
            }
        }
        self.batch.add(memory, event, Counter::CrossingsUnderTest, row.crosses);
        self.batch.add(memory, event, Counter::MatchesUnderTest, row.is_matched);
        self.rows.set(memory.work, index, row);
    }
}

impl<S: Real> CompareUnderTest<S> {
    /// Returns the row of `track`, which has this `index`, if it crosses the device's module number `place`.
    #[inline(always)]
    fn compare(
        &self,
        memory: Memory<'_>,
        event: u32,
        index: u32,
        track: &Track<S>,
        place: u32,
    ) -> Option<UnderTest> {
        let (constants, fit) = (memory.constants, &self.fit);
        let (detector, module) = (fit.detector.on(constants), self.modules.get(constants, place));
        let (state, covariance) = fit.state_on(
            memory,
            index,
            track,
            fit.facing(memory, index, &detector.transform(module)),
        )?;
        let crossing = detector.crossing(module, &state);
        let variance = Prediction::new(&state, &covariance, &crossing).covariance.diagonal();
        let margin =
            [S::of(EDGE_SIGMAS) * variance[0].sqrt(), S::of(EDGE_SIGMAS) * variance[1].sqrt()];
        if !(margin[0] + margin[1]).is_finite() || !detector.is_well_inside(&crossing, margin) {
            return None;
        }
        let mut row = UnderTest {
            crosses: 1,
            module: place,
            local: [crossing.local[0].to_f32(), crossing.local[1].to_f32()],
            variance: [variance[0].to_f32(), variance[1].to_f32()],
            ..UnderTest::MISSED
        };
        let (path, mut least) =
            (self.readout.sensor_path(constants, module, crossing.direction), S::INFINITY);
        for hit in self.measurements.of_module(memory, fit.detector.modules(), event, module) {
            let (cluster, point) =
                (self.measurements.cluster(memory, hit), self.measurements.get(memory, hit));
            let point = self.readout.refine(constants, &path, &cluster, point, S::ZERO).point;
            let point = point.wrapped_towards(crossing.local, detector.periods(module));
            let (mut residual, mut variances, mut is_matched) = ([S::ZERO; 2], [S::ZERO; 2], true);
            for axis in 0..2 {
                if point.is_measured(axis) {
                    residual[axis] = point.local[axis] - crossing.local[axis];
                    variances[axis] = point.variance[axis] + variance[axis];
                    is_matched &= residual[axis].abs()
                        < S::of(MATCH_SIGMAS) * variances[axis].sqrt() + self.match_distance;
                }
            }
            let weights = [
                S::ONE / (point.variance[0] + variance[0]),
                S::ONE / (point.variance[1] + variance[1]),
            ];
            let chi2 = Symmetric::<S, 2, 3>::from_diagonal(weights).quadratic_form(residual);
            if chi2 < least {
                (least, row.has_hit, row.is_matched) = (chi2, 1, is_matched.into());
                row.residual = [residual[0].to_f32(), residual[1].to_f32()];
                row.residual_variance = [variances[0].to_f32(), variances[1].to_f32()];
            }
        }
        Some(row)
    }
}
