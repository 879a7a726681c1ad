//! Confines seeding to the regions of interest of each event.

#[cfg(feature = "std")]
pub(crate) mod host;

use algebra::Real;
use traccc_model::records::Spacepoint;
use vecmem::View;

use super::{Spacepoints, path_excess};
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory};

/// A region of interest, widened by its margin. Positions are relative to the beam spot, in mm.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Wedge<S: Real> {
    /// The middle of the range of φ, and half its width, in rad.
    pub phi: [S; 2],
    /// The least and the greatest cot θ.
    pub cot_theta: [S; 2],
    /// The least and the greatest z at the beam line.
    pub z: [S; 2],
}

algebra::pod!(Wedge<S: Real> { phi, cot_theta, z });

/// Withdraws the spacepoints that no track of a region of interest can have. Their measurements remain for track
/// finding.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ConfineToRegions<S: Real> {
    /// The greatest curvature of a seed, in 1/mm.
    pub(crate) max_curvature: S,
    /// The greatest |d0| of a seed, in mm.
    pub(crate) max_d0: S,
    /// The index of each event's first wedge, and then the end of the last. An event with none is kept whole.
    pub(crate) offsets: View<u32>,
    pub(crate) wedges: View<Wedge<S>>,
    pub(crate) measurements: Measurements<S>,
    pub(crate) spacepoints: Spacepoints<S>,
}

impl<S: Real> ItemKernel for ConfineToRegions<S> {
    type Item = u32;
    const NAME: &'static str = "confine_to_regions";

    fn capacity(&self) -> u32 {
        self.spacepoints.points.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.measurements.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (work, event) = (memory.work, self.measurements.events.get(memory.work, index));
        let (first, end) = (self.offsets.get(work, event), self.offsets.get(work, event + 1));
        let point @ Spacepoint { position, r } = self.spacepoints.points.get(work, index);
        if first == end || !point.exists() {
            return;
        }
        // At the radius r, a track's azimuth differs from its initial direction by asin(κ r/2 + d0/r), which is at
        // most the argument times the excess of the path.
        let sine = S::ONE.lesser((S::HALF * self.max_curvature).mul_add(r, self.max_d0 / r));
        let stretch = S::ONE + path_excess(sine);
        let (phi, paths) = (position.phi(), [S::ZERO.greater(r - self.max_d0), r * stretch]);
        for wedge in first..end {
            let Wedge { phi: [middle, half], cot_theta: [least, greatest], z } =
                self.wedges.get(work, wedge);
            if (phi - middle).wrapped().abs() <= sine.mul_add(stretch, half)
                && position.z >= z[0] + (least * paths[0]).lesser(least * paths[1])
                && position.z <= z[1] + (greatest * paths[0]).greater(greatest * paths[1])
            {
                return;
            }
        }
        self.spacepoints.points.set(work, index, Spacepoint { position, r: -S::ONE });
    }
}
