//! The kernel of the Gaussian-sum filter (R. Frühwirth, Comput. Phys. Commun. 154 (2003) 131).
//!
//! It goes from the outermost hit to the beam line. Only one reference track is propagated, the mean of the mixture.
//! The components are linear in their differences from it, so each costs a few matrix products for each hit.

use algebra::{Matrix, Real, Symmetric, Symmetric5};
use detray::material::Slab;
use detray::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, QOP, SIZE};
use detray::stepper::Stepper;
use detray::{Actor, Curvilinear, FreeState, Goal, Jacobian, Perigee, Search, Sense};
use traccc_model::records::{Counter, FitStatus, Track};

use super::bethe_heitler::{BetheHeitler, Loss, TERMS};
use super::mixture::{Component, MAX_COMPONENTS, Mixture, exp_of_minus, plus_outer_product};
use crate::batch::Batch;
use crate::fitting::{Refit, are_valid};
use crate::kalman::{CovarianceActor, Prediction, frame_rotation};
use crate::kernel::{ItemKernel, Memory};

/// The least |q/p| at which scattering is computed, in e/GeV. It avoids a division by zero.
const MIN_QOP: f64 = 1e-4;
/// The variance of a measurement that has no effect, in mm².
const NO_MEASUREMENT: f64 = 1e12;

/// An actor that sums up the way from one hit to the next.
struct Transport<S: Real> {
    jacobian: Matrix<S, SIZE, SIZE>,
    /// The covariance that scattering and ionisation add for the reference track.
    noise: CovarianceActor<S>,
    /// Σ tᵢ gᵢ gᵢᵀ over the layers, which have the thicknesses tᵢ in radiation lengths. The vector gᵢ is the change of
    /// the parameters for a unit change of q/p in layer i, and its own element for q/p is 1.
    response: Symmetric5<S>,
}

impl<S: Real> Actor<S> for Transport<S> {
    #[inline(always)]
    fn stepped(&mut self, lanes: bool, jacobian: &Jacobian<S>) {
        self.noise.stepped(lanes, jacobian);
        (self.jacobian, self.response) =
            (jacobian.after(&self.jacobian), jacobian.transport(&self.response));
    }

    #[inline(always)]
    fn material(
        &mut self,
        lanes: bool,
        state: &mut FreeState<S>,
        sense: Sense,
        slab: &Slab<S>,
        correction: S,
    ) {
        self.noise.material(lanes, state, sense, slab, correction);
        self.response[(QOP, QOP)] += slab.radiation_lengths() * correction;
    }
}

/// The effect of the material on the way to a hit. All its layers act as one, whose position is uncertain.
struct Material<S: Real> {
    /// The covariance from scattering and ionisation, divided by (q/p)².
    noise: Symmetric5<S>,
    /// The mean of g gᵀ over the layers; see [`Transport::response`].
    response: Symmetric5<S>,
    /// The q/p of the reference track, in e/GeV.
    qop: S,
}

impl<S: Real> Material<S> {
    /// Returns what the transported `component` was before it suffered `loss`, when its q/p was z times as large.
    #[inline(always)]
    fn undo(&self, component: &Component<S>, loss: &Loss<S>) -> Component<S> {
        let qop = self.qop + component.mean[QOP];
        let (change, square) =
            (-qop * loss.mean, qop.mul_add(qop, component.covariance[(QOP, QOP)]));
        let (mut mean, mut g) = (component.mean, [S::ZERO; SIZE]);
        for i in 0..SIZE {
            g[i] = self.response[(QOP, i)];
            mean[i] = g[i].mul_add(change, mean[i]);
        }
        let covariance = component.covariance
            + self.noise * (square * (S::ONE - loss.mean))
            + self.response * square.mul_add(loss.variance, change.squared());
        Component {
            weight: component.weight * loss.weight,
            mean,
            covariance: plus_outer_product(covariance, -change.squared(), &g),
        }
    }
}

/// Fits each track again as an electron, and replaces the result of the Kalman filter.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FitElectrons<S: Real> {
    pub(crate) refit: Refit<S>,
    pub(crate) bethe_heitler: BetheHeitler<S>,
    pub(crate) batch: Batch,
    /// The electron's mass, in GeV.
    pub(crate) mass: S,
    /// The momentum transfer of a kink, as a standard deviation on each axis, in GeV.
    pub(crate) kink_momentum: S,
    pub(crate) min_weight: S,
    /// The most components that are kept, from 1 to [`MAX_COMPONENTS`].
    pub(crate) components: u32,
    /// 1 if the parameters are those of the mixture's mode, and 0 if they are its mean.
    pub(crate) takes_mode: u32,
}

impl<S: Real> ItemKernel for FitElectrons<S> {
    type Item = u32;
    const NAME: &'static str = "fit_electrons";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 8;

    fn capacity(&self) -> u32 {
        self.refit.tracks.capacity()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.refit.tracks.count(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (refit, mut track) = (&self.refit, self.refit.tracks.get(memory, index));
        let event = refit.event_of(memory, index);
        // A track with no measured momentum, and one that passes through the detector, keep their Kalman fit.
        if !track.is_fitted()
            || track.dimensions - track.ndf < SIZE as u32
            || refit.incoming_hits(memory, event, &track) > 1
        {
            return;
        }
        if let Err(status) = self.fit(memory, event, index, &mut track) {
            (track.parameters, track.covariance) = ([S::ZERO; SIZE], Symmetric::ZERO);
            (track.chi2, track.status) = (S::ZERO, status as u32);
            self.batch.count(memory, event, Counter::FailedFits);
        }
        refit.tracks.set(memory, index, track);
    }
}

impl<S: Real> FitElectrons<S> {
    /// Sets the parameters, the covariance and the χ² of `track`, or returns why the fit failed.
    #[inline(always)]
    fn fit(
        &self,
        memory: Memory<'_>,
        event: u32,
        index: u32,
        track: &mut Track<S>,
    ) -> Result<(), FitStatus> {
        let (constants, refit) = (memory.constants, &self.refit);
        let (detector, (mut propagator, covariance)) =
            (refit.detector.on(constants), refit.start(memory, index));
        let (mut mixture, mut len, mut hits_left) = (Mixture::EMPTY, 1, track.hits);
        mixture.components[0] = Component { weight: S::ONE, mean: [S::ZERO; SIZE], covariance };
        let (mut jacobian, mut centre, mut last_crossing) =
            (Matrix::IDENTITY, [S::ZERO; SIZE], None);
        track.chi2 = S::ZERO;
        loop {
            let qop = propagator.state.qop.abs().greater(S::of(MIN_QOP));
            let noise = CovarianceActor {
                covariance: Symmetric::ZERO,
                mass: self.mass,
                reference_qop: Some(qop),
                scattering_scale: S::ONE,
            };
            let mut transport = Transport { jacobian, noise, response: Symmetric::ZERO };
            if let Some(crossing) = &last_crossing {
                let has_kink = track.kinks.checked_shr(hits_left).unwrap_or(0) & 1 == 1;
                transport.noise.add_kink(has_kink, self.kink_momentum, &propagator.state);
                propagator.leave(detector, crossing, &mut transport);
            }
            let hit = refit.tracks.hit(memory, event, track, hits_left.saturating_sub(1));
            let search = Search::direct_to(if hits_left > 0 {
                Goal::Module(hit.module)
            } else {
                Goal::BeamLine
            });
            last_crossing = (propagator.advance(detector, &refit.stepper, search, &mut transport))
                .or(Err(FitStatus::PropagationFailed))?;
            let state = &mut propagator.state;

            // On a module, the first two parameters are its local coordinates.
            let mut to_module = Matrix::<S, SIZE, SIZE>::IDENTITY;
            let (mut measured, mut variance) = ([S::ZERO; 2], [S::of(NO_MEASUREMENT); 2]);
            if let Some(crossing) = &last_crossing {
                let projection = Prediction::new(state, &Symmetric::ZERO, crossing).projection;
                let point = refit.refined(memory, event, &hit, crossing);
                for i in 0..2 {
                    [to_module[i][LOC0], to_module[i][LOC1]] = projection[i];
                    (measured[i], variance[i]) =
                        (point.local[i] - crossing.local[i], point.variance[i]);
                }
            }
            let (thickness, step) =
                (transport.response[(QOP, QOP)], to_module * transport.jacobian);
            let per_thickness = if thickness > S::ZERO { S::ONE / thickness } else { S::ZERO };
            let material = Material {
                noise: transport.noise.covariance.similarity(&to_module) * (S::ONE / qop.squared()),
                response: transport.response.similarity(&to_module) * per_thickness,
                qop: state.qop,
            };
            let mut transported = [Component::ZERO; MAX_COMPONENTS];
            for i in 0..len {
                let Component { weight, mut mean, covariance } = mixture.components[i];
                for k in 0..SIZE {
                    mean[k] -= centre[k];
                }
                transported[i] = Component {
                    weight,
                    mean: step * mean,
                    covariance: covariance.similarity(&step),
                };
            }
            let chi2;
            (len, chi2) = self.filter(
                memory,
                &transported[..len],
                (&material, thickness),
                (measured, variance),
                &mut mixture,
            );
            if len == 0 {
                return Err(FitStatus::NumericalFailure);
            }
            let whole = mixture.collapsed(len);
            let Some(crossing) = &last_crossing else {
                let mean = if self.takes_mode == 1 { mixture.mode(len) } else { whole.mean };
                return self.set_perigee(memory, state, &Component { mean, ..whole }, track);
            };
            (track.chi2, centre, hits_left) = (track.chi2 + chi2, whole.mean, hits_left - 1);

            // The reference track moves to the mean. A shift within an inclined module is partly one along the track.
            let (frame, field) =
                (Curvilinear::new(state.direction), refit.stepper.field(constants, state.position));
            let along =
                centre[LOC0].mul_add(crossing.direction.x, centre[LOC1] * crossing.direction.y);
            let mut moved = state.shifted(&frame, centre);
            moved.direction =
                state.curvature_vector(field).mul_add(along, moved.direction).normalized();
            moved.position = crossing.plane.point_to_global([
                crossing.local[0] + centre[LOC0],
                crossing.local[1] + centre[LOC1],
            ]);
            let (offsets, angles) = (
                crossing.local_to_curvilinear(&Curvilinear::new(moved.direction)),
                frame_rotation(state.direction, moved.direction),
            );
            for i in 0..2 {
                [jacobian[LOC0 + i][LOC0], jacobian[LOC0 + i][LOC1]] = offsets[i];
                [jacobian[ANGLE_U + i][ANGLE_U], jacobian[ANGLE_U + i][ANGLE_V]] = angles[i];
            }
            *state = moved;
        }
    }

    /// Splits each of the `transported` components by the losses in `material`, updates the parts with a measurement,
    /// and reduces them into `mixture`. Returns the number of its components, and their mean χ².
    #[inline(always)]
    fn filter(
        &self,
        memory: Memory<'_>,
        transported: &[Component<S>],
        (material, thickness): (&Material<S>, S),
        (measured, variance): ([S; 2], [S; 2]),
        mixture: &mut Mixture<S>,
    ) -> (usize, S) {
        // Each part has a weight, which is its prior times the Gaussian density of its residual, and a χ².
        let (mut parts, mut least) = ([[[S::ZERO; 2]; MAX_COMPONENTS]; TERMS], S::INFINITY);
        for term in 0..TERMS {
            let loss = self.bethe_heitler.loss(memory.constants, thickness, term);
            for i in 0..transported.len() {
                let part = material.undo(&transported[i], &loss);
                let (residual, covariance) = part.residual(measured, variance);
                let (weight, chi2) = (
                    part.weight / covariance.determinant().sqrt(),
                    covariance.inverse().quadratic_form(residual),
                );
                if weight > S::ZERO && (weight + chi2).is_finite() {
                    (parts[term][i], least) = ([weight, chi2], least.lesser(chi2));
                }
            }
        }
        let (mut greatest, mut sum, mut chi2_sum) = (S::ZERO, S::ZERO, S::ZERO);
        for term in 0..TERMS {
            for i in 0..transported.len() {
                let [prior, chi2] = parts[term][i];
                let weight = prior * exp_of_minus(S::HALF * (chi2 - least).greater(S::ZERO));
                parts[term][i][0] = weight;
                (greatest, sum, chi2_sum) =
                    (greatest.greater(weight), sum + weight, weight.mul_add(chi2, chi2_sum));
            }
        }
        let (mut len, least_weight) = (0, greatest * self.min_weight.greater(S::of(1e-20)));
        for term in 0..TERMS {
            let loss = self.bethe_heitler.loss(memory.constants, thickness, term);
            for i in 0..transported.len() {
                if parts[term][i][0] > least_weight {
                    let mut part = Component {
                        weight: parts[term][i][0] / sum,
                        ..material.undo(&transported[i], &loss)
                    };
                    part.update(measured, variance);
                    len = mixture.add(part, len, self.components as usize);
                }
            }
        }
        (len, (chi2_sum / sum).greater(S::ZERO))
    }

    /// Sets the parameters of `track` from its `estimate` about a `reference` track at the perigee.
    #[inline(always)]
    fn set_perigee(
        &self,
        memory: Memory<'_>,
        reference: &FreeState<S>,
        estimate: &Component<S>,
        track: &mut Track<S>,
    ) -> Result<(), FitStatus> {
        let field = self.refit.stepper.field(memory.constants, reference.position);
        let mut state = reference.shifted(&Curvilinear::new(reference.direction), estimate.mean);
        // The shift has moved the closest approach a little along the track.
        let slope = state.direction.dot_xy(state.direction)
            + state.position.dot_xy(state.curvature_vector(field));
        state.step_parabolic(-state.position.dot_xy(state.direction) / slope, field);
        let perigee = Perigee::new(&state, field);
        (track.parameters, track.covariance) =
            (perigee.parameters, perigee.covariance(&estimate.covariance));
        let is_valid = are_valid(&track.parameters, &track.covariance) && track.chi2.is_finite();
        if is_valid { Ok(()) } else { Err(FitStatus::NumericalFailure) }
    }
}
