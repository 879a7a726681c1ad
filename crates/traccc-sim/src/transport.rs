//! Propagation of a particle through the detector.

use algebra::Vector3;
use detray::geometry::{DetectorView, General};
use detray::stepper::{HelixStepper, RknStepper, Stepper};
use detray::units::TESLA;
use detray::{FreeState, Goal, Propagator, Search, Sense, StopReason, Tolerance};
use traccc_model::propagation::AnyStepper;
use traccc_model::{Conditions, Detector, Error, MagneticField};
use vecmem::Image;

use crate::physics::{ParticleActor, Physics};
use crate::random::Random;
use crate::{Fate, Hit, Particle};

/// Error tolerance of a Runge-Kutta step, in mm.
const TOLERANCE: f64 = 1e-4;
/// Number of hits at which a propagation is abandoned as runaway.
const MAX_HITS: usize = 100_000;

/// Propagates particles through the true, misaligned detector in its field.
#[derive(Debug)]
pub(crate) struct Transport {
    /// The memory that holds the geometry and any field map. `view` and `stepper` refer into it.
    image: Image,
    /// The detector's geometry, with its alignment applied.
    view: DetectorView<General<f64>>,
    stepper: AnyStepper<f64>,
    physics: Physics,
    /// The identifier of each module by index, or `None` for a dead module.
    live: Vec<Option<u64>>,
}

impl Transport {
    pub fn new(
        detector: &Detector,
        conditions: &Conditions,
        field: &MagneticField,
        physics: Physics,
    ) -> Result<Self, Error> {
        field.check(detector.geometry())?;
        let mut image = Image::new()?;
        let stepper = match field.as_uniform() {
            Some(tesla) => AnyStepper::Helix(HelixStepper::new(tesla * TESLA)),
            None => AnyStepper::Rkn(RknStepper::new(field.store(&mut image)?, TOLERANCE)),
        };
        let (view, _) = conditions.store(detector.geometry(), &mut image)?;
        let ids = detector.geometry().modules().iter().map(|module| module.id());
        let live = ids.map(|id| (!conditions.module(id).is_dead).then_some(id)).collect();
        Ok(Self { image, view, stepper, physics, live })
    }

    /// Propagates `particle`, which has this `index` in its event, and returns its hits and its
    /// fate.
    pub fn propagate(&self, index: usize, particle: &Particle, random: Random) -> (Vec<Hit>, Fate) {
        let (arena, mut hits) = (self.image.arena(), Vec::new());
        let field = |position| self.stepper.field(arena, position);
        let mut actor = ParticleActor::new(particle, self.physics, field, random);
        if particle.species.charge == 0.0 {
            return (hits, Fate::Neutral);
        } else if let Some(fate) = actor.fate {
            return (hits, fate);
        }
        let [vertex, momentum] = [particle.vertex, particle.momentum].map(Vector3::from);
        let state = FreeState::from_momentum(vertex, momentum, particle.species.charge);
        let detector = self.view.on(arena);
        let Some(mut track) = Propagator::locate(detector, state, Sense::Forward) else {
            return (hits, Fate::Outside);
        };

        let search = Search::for_modules(Goal::Exit, Tolerance::NONE);
        while actor.fate.is_none() && hits.len() < MAX_HITS {
            let crossing = match track.advance(detector, &self.stepper, search, &mut actor) {
                Ok(Some(crossing)) => crossing,
                Err(StopReason::LeftDetector) => {
                    return (hits, actor.fate.unwrap_or(Fate::Escaped));
                }
                _ => break,
            };
            let position = track.state.position.into();
            let before = actor.four_momentum(&track.state);
            track.leave(detector, &crossing, &mut actor);
            let after = actor.four_momentum(&track.state);
            if let Some(module) = self.live[crossing.module as usize] {
                hits.push(Hit {
                    particle: index,
                    index: hits.len() as u32,
                    module,
                    position,
                    time: actor.time,
                    local: crossing.local,
                    local_direction: crossing.direction.into(),
                    momentum: before,
                    momentum_change: std::array::from_fn(|i| after[i] - before[i]),
                    measurement: None,
                });
            }
        }
        (hits, actor.fate.unwrap_or(Fate::Lost))
    }
}
