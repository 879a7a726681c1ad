//! Track isolation: the pT in a cone around each track, from the track's own collision.

use algebra::{Real, Scalar};
use bytemuck::{Pod, Zeroable};
use detray::parameters::{PHI, THETA};
use simt::Block;
use traccc_core::batch::Batch;
use traccc_core::fitting::Tracks;
use traccc_core::kernel::{BlockKernel, Memory};
use traccc_core::records::Track;
use traccc_core::selections::FiredLines;
use traccc_core::vertexing::PrimaryVertices;
use vecmem::View;

/// The least pT of a track whose isolation is measured, in GeV.
const MIN_PT: f32 = 5.0;
/// A track is isolated if the pT in its cone is below this fraction of its own.
const MAX_FRACTION: f32 = 0.1;

/// The pT of the other tracks in a track's cone, in GeV; or −1, if the track is too soft.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct ConePt(pub f32);

/// The number of isolated tracks in an event.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct IsolatedTracks(pub u32);

/// Measures the isolation of every track, with a block for each event and a thread for each track.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Isolate {
    /// The radius of the cone in η and φ.
    pub cone_radius: f32,
    /// The index of the line that an isolated track fires.
    pub line: u32,
    pub batch: Batch,
    pub tracks: Tracks<f32>,
    pub vertices: PrimaryVertices<f32>,
    pub cones: View<ConePt>,
    pub isolated: View<IsolatedTracks>,
    pub fired: FiredLines,
}

/// Returns η and φ. The standard library's functions would give other bits on a GPU.
#[inline(always)]
fn direction(track: &Track<f32>) -> [f32; 2] {
    let (sin, cos) = Scalar::sin_cos(0.5 * track.parameters[THETA]);
    [Scalar::ln(cos / sin), track.parameters[PHI]]
}

impl BlockKernel for Isolate {
    type Item = u32;
    const NAME: &'static str = "isolate";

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
        let vertex = |index| self.vertices.association(memory, index).vertex;
        let isolated = block.sum(
            indices.end - indices.start,
            #[inline(always)]
            |i| {
                let (index, track) =
                    (indices.start + i, self.tracks.get(memory, indices.start + i));
                if !track.is_fitted() || track.pt() < MIN_PT {
                    self.cones.set(memory.work, index, ConePt(-1.0));
                    return 0;
                }
                let (axis, mut sum) = (direction(&track), 0.0);
                for other in indices.clone() {
                    if other != index && vertex(other) == vertex(index) {
                        let other = self.tracks.get(memory, other);
                        let [eta, phi] = direction(&other);
                        let distance2 =
                            (eta - axis[0]).squared() + (phi - axis[1]).wrapped().squared();
                        if other.is_fitted() && distance2 < self.cone_radius.squared() {
                            sum += other.pt();
                        }
                    }
                }
                self.cones.set(memory.work, index, ConePt(sum));
                u32::from(sum < MAX_FRACTION * track.pt())
            },
        );
        block.for_each(
            1,
            #[inline(always)]
            |_| {
                self.isolated.set(memory.work, event, IsolatedTracks(isolated));
                if isolated > 0 {
                    self.fired.fire(memory, event, self.line);
                }
            },
        );
    }
}
