//! A fitter with no Kalman filter: the helix through a track's first, middle and last hit. It gives no errors.

use algebra::{Real, Scalar, Vector3};
use bytemuck::Zeroable;
use covfie::Field;
use detray::geometry::SurfacesView;
use simt::Block;
use traccc_core::ambiguity::ResolvedTracks;
use traccc_core::batch::Batch;
use traccc_core::candidates::Candidates;
use traccc_core::clustering::Measurements;
use traccc_core::field::AnyField;
use traccc_core::fitting::Tracks;
use traccc_core::kernel::{BlockKernel, Memory};
use traccc_core::records::{Hit, Track};

/// Stands in for a curvature of 0, which the formulas divide by, in 1/mm.
const MIN_CURVATURE: f32 = 1e-9;

/// Makes a track of every resolved candidate, with a block for each event and a thread for each track.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FitHelix {
    pub surfaces: SurfacesView<f32>,
    pub field: AnyField<f32>,
    pub batch: Batch,
    pub measurements: Measurements<f32>,
    pub candidates: Candidates<f32>,
    pub resolved: ResolvedTracks,
    pub tracks: Tracks<f32>,
}

/// Returns d0, z0, φ, θ and q/p of the helix through `a`, `b` and `c`, in a field of `bz` GeV/(e mm).
#[inline(always)]
fn perigee(a: Vector3<f32>, b: Vector3<f32>, c: Vector3<f32>, bz: f32) -> [f32; 5] {
    // The curvature of the circle through three points is four times their area over the product of the
    // sides. It is positive for a track that turns anticlockwise.
    let chord = c - a;
    let curvature = 2.0 * (b - a).cross(chord).z / ((b - a).perp() * (c - b).perp() * chord.perp());
    let curvature = if curvature == 0.0 { MIN_CURVATURE } else { curvature };
    let sine = 0.5 * curvature * chord.perp();
    let half_turn = Scalar::atan2(sine, Scalar::sqrt((1.0 - sine * sine).greater(0.0)));
    let (phi_at_a, cot_theta) =
        (Scalar::atan2(chord.y, chord.x) - half_turn, chord.z * curvature / (2.0 * half_turn));

    // The position of `a`, along the track and to its left, tells how far the track has turned since the perigee.
    let (sin, cos) = Scalar::sin_cos(phi_at_a);
    let (along, left) = (a.x * cos + a.y * sin, a.y * cos - a.x * sin);
    let centre = [curvature * along, 1.0 + curvature * left];
    let turn = Scalar::atan2(centre[0], centre[1]);
    let centre_distance = Scalar::sqrt(centre[0].squared() + centre[1].squared());
    let d0 = (curvature * a.perp().squared() + 2.0 * left) / (1.0 + centre_distance);
    let theta = Scalar::atan2(1.0, cot_theta);
    let qop = -curvature * Scalar::sin_cos(theta).0 / bz;
    [d0, a.z - cot_theta * turn / curvature, (phi_at_a - turn).wrapped(), theta, qop]
}

impl FitHelix {
    #[inline(always)]
    fn fit(&self, memory: Memory<'_>, event: u32, index: u32) {
        let candidate_index = self.resolved.candidate(memory, index);
        let candidate = self.candidates.get(memory, candidate_index);
        let mut track = Track {
            first_hit: self.resolved.first_hit(memory, event, index),
            hits: candidate.hits,
            holes: candidate.holes,
            ..Track::zeroed()
        };
        let first_measurement =
            self.measurements.of_event(memory, self.surfaces.modules(), event).start;
        let hit = |i: u32| {
            let measurement = self.candidates.hit(memory, candidate_index, i);
            Hit {
                local: self.measurements.get(memory, measurement).local,
                module: self.measurements.cluster(memory, measurement).module,
                measurement: measurement - first_measurement,
                ..Hit::zeroed()
            }
        };
        for i in 0..track.hits {
            self.tracks.set_hit(memory, event, &track, i, hit(i));
        }
        let position = |i: u32| {
            let Hit { module, local, .. } = hit(i);
            self.surfaces.position(memory.constants, module, local, Vector3::ZERO)
        };
        let middle = position(track.hits / 2);
        let [_, _, bz] = self.field.at(memory.constants, middle.into());
        track.parameters = perigee(position(0), middle, position(track.hits - 1), bz);
        self.tracks.set(memory, index, track);
    }
}

impl BlockKernel for FitHelix {
    type Item = u32;
    const NAME: &'static str = "fit_helix";

    fn capacity(&self) -> u32 {
        self.batch.capacity()
    }

    #[inline(always)]
    fn blocks(&self, memory: Memory<'_>) -> u32 {
        self.batch.events(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, block: &impl Block, event: u32) {
        let indices = self.tracks.of_event(memory, event);
        block.for_each(
            indices.end - indices.start,
            #[inline(always)]
            |i| self.fit(memory, event, indices.start + i),
        );
    }
}
