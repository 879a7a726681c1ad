//! Track isolation: the pT around each track, from its own collision.
#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, stdarch_nvptx))]

use algebra::{Real, Scalar};
use bytemuck::{Pod, Zeroable};
use simt::Block;
use traccc_core::batch::Batch;
use traccc_core::fitting::Tracks;
use traccc_core::kernel::{BlockKernel, Memory};
use traccc_core::records::Track;
use traccc_core::vertexing::PrimaryVertices;
use vecmem::View;

/// Softer tracks are not looked at, in GeV.
const MIN_PT: f32 = 5.0;
/// The cone's radius in η and φ.
const CONE: f32 = 0.3;
/// Of an isolated track's own pT.
const MAX_SHARE: f32 = 0.1;

/// The pT of the other tracks in a track's cone, in GeV; or −1, if it is too soft.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct ConePt(pub f32);

/// Of one event.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct IsolatedTracks(pub u32);

/// A block for each event, and a thread for each track.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Isolate {
    pub batch: Batch,
    pub tracks: Tracks<f32>,
    pub vertices: PrimaryVertices<f32>,
    pub cones: View<ConePt>,
    pub isolated: View<IsolatedTracks>,
}

/// η and φ. The standard library's functions would give other bits on a GPU.
#[inline(always)]
fn direction(track: &Track<f32>) -> [f32; 2] {
    let (sin, cos) = Scalar::sin_cos(0.5 * track.parameters[3]);
    [Scalar::ln(cos / sin), track.parameters[2]]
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
        let places = self.tracks.of_event(memory, event);
        let vertex = |place| self.vertices.association(memory, place).vertex;
        let isolated = block.sum(
            places.end - places.start,
            #[inline(always)]
            |i| {
                let (place, track) = (places.start + i, self.tracks.get(memory, places.start + i));
                if !track.is_fitted() || track.pt() < MIN_PT {
                    self.cones.set(memory.work, place, ConePt(-1.0));
                    return 0;
                }
                let (axis, mut sum) = (direction(&track), 0.0);
                for other in places.clone() {
                    if other != place && vertex(other) == vertex(place) {
                        let other = self.tracks.get(memory, other);
                        let [eta, phi] = direction(&other);
                        let square =
                            (eta - axis[0]).squared() + (phi - axis[1]).wrapped().squared();
                        sum += if other.is_fitted() && square < CONE * CONE {
                            other.pt()
                        } else {
                            0.0
                        };
                    }
                }
                self.cones.set(memory.work, place, ConePt(sum));
                u32::from(sum < MAX_SHARE * track.pt())
            },
        );
        block.for_each(1, |_| self.isolated.set(memory.work, event, IsolatedTracks(isolated)));
    }
}

#[cfg(target_arch = "nvptx64")]
traccc_ptx::entries! { blocks:
    isolate = Isolate;
}

#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    // SAFETY: a trap has no preconditions.
    unsafe { core::arch::nvptx::trap() }
}
