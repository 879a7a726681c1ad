//! The kernel that extrapolates every track to the surfaces of the configuration.

use algebra::{Gap, Real, Transform3, Vector3};
use detray::geometry::Frame;
use detray::stepper::Stepper;
use detray::{Perigee, Sense};
use traccc_model::records::{ExtrapolationRecord, ExtrapolationStatus, NONE};
use vecmem::View;

use super::{Follower, Target};
use crate::fitting::perigee_state;
use crate::kernel::{ItemKernel, Memory};
use crate::vertexing::{BeamLine, PrimaryVertices};

/// The kinds of [`SurfaceRecord`].
pub(super) mod kind {
    pub const CYLINDER: u32 = 0;
    pub const PLANE: u32 = 1;
    pub const POINT: u32 = 2;
    pub const BEAM_LINE: u32 = 3;
    pub const PRIMARY_VERTEX: u32 = 4;
}

/// A surface of `extrapolation.surfaces`, as the kernel reads it. Lengths are in mm.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SurfaceRecord<S: Real> {
    /// The origin of a plane's coordinates, or a point.
    pub origin: Vector3<S>,
    /// A plane's first axis and its normal.
    pub axis: Vector3<S>,
    pub normal: Vector3<S>,
    pub radius: S,
    /// The range of z on a cylinder, or that of the distance from the origin on a plane.
    pub bounds: [S; 2],
    /// One of the constants of [`kind`].
    pub kind: u32,
    pub gap: Gap<S, 1>,
}

algebra::pod!(SurfaceRecord<S: Real> { origin, axis, normal, radius, bounds, kind, gap });

/// Extrapolates tracks, with an item for each track and surface.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ExtrapolateTracks<S: Real> {
    pub(crate) follower: Follower<S>,
    /// The particle's assumed mass, in GeV.
    pub(crate) mass: S,
    pub(crate) beam: BeamLine<S>,
    pub(crate) surfaces: View<SurfaceRecord<S>>,
    /// The vertices. Their arrays are empty unless a surface needs them.
    pub(crate) primaries: PrimaryVertices<S>,
    pub(crate) records: View<ExtrapolationRecord<S>>,
}

impl<S: Real> ItemKernel for ExtrapolateTracks<S> {
    type Item = u32;
    const NAME: &'static str = "extrapolate_tracks";
    const THREADS: u32 = 64;
    const GRAIN: u32 = 32;

    fn capacity(&self) -> u32 {
        self.records.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.follower.refit.tracks.count(memory) * self.surfaces.len()
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: u32) {
        // Neighbouring threads take the same surface, and so the same branches.
        let tracks = self.follower.refit.tracks.count(memory);
        let (surface, track) = (item / tracks, item % tracks);
        let record =
            match self.extrapolate(memory, track, &self.surfaces.get(memory.constants, surface)) {
                Ok(record) => record,
                Err(status) => {
                    ExtrapolationRecord { status: status as u32, ..bytemuck::Zeroable::zeroed() }
                }
            };
        self.records.set(memory.work, track * self.surfaces.len() + surface, record);
    }
}

impl<S: Real> ExtrapolateTracks<S> {
    #[inline(always)]
    fn extrapolate(
        &self,
        memory: Memory<'_>,
        index: u32,
        surface: &SurfaceRecord<S>,
    ) -> Result<ExtrapolationRecord<S>, ExtrapolationStatus> {
        let (constants, refit) = (memory.constants, &self.follower.refit);
        let (track, SurfaceRecord { origin, axis, normal, radius, bounds, kind, .. }) =
            (refit.tracks.get(memory, index), *surface);
        if !track.is_fitted() {
            return Err(ExtrapolationStatus::NotFitted);
        }
        let (perigee, mut target) = (perigee_state(&track), Target::line(origin));
        if kind == kind::CYLINDER {
            (target.frame, target.radius) = (Frame::Cylinder, radius);
        } else if kind == kind::PLANE {
            target.frame = Frame::Plane;
            target.placement =
                Transform3 { translation: origin, u: axis, v: normal.cross(axis), w: normal };
        } else if kind == kind::BEAM_LINE {
            target =
                Target::line(Vector3 { z: self.beam.spot.z, ..self.beam.at(perigee.position.z) });
        } else if kind == kind::PRIMARY_VERTEX {
            let vertex = self.primaries.association(memory, index).vertex;
            if vertex == NONE {
                return Err(ExtrapolationStatus::NoVertex);
            }
            target = Target::line(
                self.primaries.get(memory, refit.event_of(memory, index), vertex).position,
            );
        }
        let arrived = if kind >= kind::BEAM_LINE {
            // No material lies between the perigee and the beam.
            let jacobian =
                Perigee::new(&perigee, refit.stepper.field(constants, perigee.position)).jacobian;
            let start = (perigee, track.covariance.similarity(&jacobian.inverse()));
            let arrived = target.approach(
                constants,
                &refit.stepper,
                start,
                Sense::Forward,
                self.follower.max_path,
            );
            arrived.ok_or(ExtrapolationStatus::Missed)?
        } else {
            self.follower.state_on(memory, index, self.mass, target)?
        };
        let position = arrived.0.position;
        let bounded = if kind == kind::CYLINDER { position.z } else { (position - origin).norm() };
        let (parameters, covariance) = (target
            .parameters(&arrived, refit.stepper.field(constants, position)))
        .filter(|_| bounds[0] <= bounded && bounded <= bounds[1])
        .ok_or(ExtrapolationStatus::Missed)?;
        Ok(ExtrapolationRecord {
            position,
            parameters,
            covariance,
            status: ExtrapolationStatus::Reached as u32,
            gap: Gap::default(),
        })
    }
}
