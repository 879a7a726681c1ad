//! The kernel that fits secondary vertices again, with two masses and with the tracks taken at the vertex.
//!
//! A track's perigee parameters include the scattering and the energy loss between the beam line and the vertex,
//! which the particle never had. Here each track is filtered with its own mass, and only as far as the vertex.

use algebra::{Real, Vector3};
use detray::parameters::QOP;
use detray::stepper::Stepper;
use traccc_model::records::Track;

use super::approach::Helix;
use super::pair::{PairVertex, constrained, fit_vertex};
use super::{PairCuts, Pairs};
use crate::analysis::{Follower, Target};
use crate::kernel::{ItemKernel, Memory};
use crate::scan::partition_point;

/// Fits each secondary vertex again. None is dropped, so its χ² may end above the cut that it has passed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RefitPairs<S: Real> {
    pub(crate) follower: Follower<S>,
    /// The arguments of the first fit, with cuts that every vertex passes.
    pub(crate) pairs: Pairs<S>,
    /// The mass of the track with the greater momentum, in GeV.
    pub(crate) leading_mass: S,
}

impl<S: Real> ItemKernel for RefitPairs<S> {
    type Item = u32;
    const NAME: &'static str = "refit_pairs";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 16;

    fn capacity(&self) -> u32 {
        self.pairs.secondaries.vertices.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.pairs.secondaries.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (pairs, secondaries) = (&self.pairs, &self.pairs.secondaries);
        let event = partition_point(
            pairs.primaries.batch.events(memory),
            #[inline(always)]
            |event| secondaries.of_event(memory, event).end <= index,
        );
        let (first, old) =
            (secondaries.tracks.of_event(memory, event).start, secondaries.get(memory, index));
        let indices = [first + old.tracks[0], first + old.tracks[1]];
        let perigees = [
            secondaries.tracks.get(memory, indices[0]),
            secondaries.tracks.get(memory, indices[1]),
        ];
        let first_leads = perigees[0].parameters[QOP].abs() <= perigees[1].parameters[QOP].abs();
        let masses = if first_leads {
            [self.leading_mass, pairs.cuts.mass]
        } else {
            [pairs.cuts.mass, self.leading_mass]
        };

        // The tracks' parameters become those of a perigee about the old vertex.
        let (target, field) = (
            Target::line(old.position),
            self.follower.refit.stepper.field(memory.constants, old.position),
        );
        let (mut tracks, mut are_moved) = (perigees, true);
        for i in 0..2 {
            let arrived = self.follower.state_on(memory, indices[i], masses[i], target).ok();
            match arrived.and_then(
                #[inline(always)]
                |arrived| target.parameters(&arrived, field),
            ) {
                Some((parameters, covariance)) => {
                    (tracks[i].parameters, tracks[i].covariance) = (parameters, covariance)
                }
                None => are_moved = false,
            }
        }
        // If that or the fit fails, the perigee parameters serve.
        for attempt in u32::from(!are_moved)..2 {
            let (tracks, origin, bz) = if attempt == 0 {
                (tracks, old.position, field.z)
            } else {
                (perigees, Vector3::ZERO, pairs.cuts.bz)
            };
            if let Some(vertex) =
                fit(&tracks, masses, old.position - origin, &PairCuts { bz, ..pairs.cuts })
                && let Some(record) = pairs.record(
                    memory,
                    event,
                    indices,
                    &perigees,
                    PairVertex { position: vertex.position + origin, ..vertex },
                )
            {
                return secondaries.vertices.set(memory.work, index, record);
            }
        }
    }
}

/// Fits the vertex of two `tracks` with these `masses`, from the position `start`.
#[inline(always)]
fn fit<S: Real>(
    tracks: &[Track<S>; 2],
    masses: [S; 2],
    start: Vector3<S>,
    cuts: &PairCuts<S>,
) -> Option<PairVertex<S>> {
    let helices =
        [Helix::new(tracks[0].parameters, cuts.bz), Helix::new(tracks[1].parameters, cuts.bz)];
    let vertex = fit_vertex(tracks, &helices, start, cuts)?;
    let one = constrained(&tracks[0], &helices[0], vertex.position, cuts.bz)?.1;
    let other = constrained(&tracks[1], &helices[1], vertex.position, cuts.bz)?.1;
    // m² = m₁² + m₂² + 2 (E₁E₂ − p₁·p₂), with the difference written so that no digits cancel.
    let ([m1, m2], [p1, p2]) =
        ([masses[0].squared(), masses[1].squared()], [one.dot(one), other.dot(other)]);
    let (energies, dot, cross) = (((p1 + m1) * (p2 + m2)).sqrt(), one.dot(other), one.cross(other));
    let difference = if dot > S::ZERO {
        m1.mul_add(p2 + m2, m2.mul_add(p1, cross.dot(cross))) / (energies + dot)
    } else {
        energies - dot
    };
    let mass = S::TWO.mul_add(difference, m1 + m2).sqrt();
    mass.is_finite().then_some(PairVertex { mass, ..vertex })
}
