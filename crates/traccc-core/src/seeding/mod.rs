//! Seeding: finds triplets of spacepoints that lie on a helix from the beam line.
//!
//! The points of a triplet are called bottom, middle and top, from the inside out. Positions are
//! relative to the beam spot, in mm. A *slope* is dz/dr, and a *curvature* is the signed inverse
//! radius in the x-y plane, in 1/mm. `docs/seeding.md` has the equations.
//!
//! Spacepoints are made once (`spacepoints`, `strips`), and sorted by layer, φ and position along the layer.
//! Each pass then works on those that no track candidate has taken yet:
//!
//! 1. `binning` removes the others from the grid.
//! 2. `doublets` pairs each middle point with the top points that an accepted track could reach.
//! 3. `triplets` looks for each doublet's bottom points, in the narrow window that it predicts.
//!    `filter` applies the cuts to each triplet.
//! 4. `confirmation` looks for a fourth point beyond the top one, and completes the triplet's cost.
//! 5. `selection` keeps each middle point's triplet of least cost, unless better ones use its points.
//!
//! The order of the points in a bin, of the doublets and of the triplets depends on the timing of
//! threads. Step 5 takes a minimum in a total order, so the seeds do not depend on it. For the same
//! reason, a search that exceeds a work limit discards all that it has found.

mod binning;
mod bottoms;
mod buffer;
mod circle;
mod confirmation;
mod doublets;
mod filter;
#[cfg(feature = "std")]
mod geometry;
#[cfg(feature = "std")]
pub(crate) mod host;
mod in_time;
#[cfg(feature = "std")]
mod layers;
#[cfg(feature = "std")]
mod links;
pub mod regions;
mod selection;
mod spacepoints;
#[cfg(feature = "std")]
pub(crate) mod stereo;
mod strips;
mod tables;
#[cfg(test)]
mod tests;
mod triplets;
mod window;

use algebra::{Integer, Mask, Scalar};
pub use binning::{CountSpacepoints, FillBins, RemoveTaken};
pub(crate) use binning::{HardTracks, SpacepointAttributes, SpacepointGrid};
pub(crate) use circle::Circle;
pub use confirmation::ConfirmTriplets;
pub(crate) use doublets::Doublet;
pub use doublets::FindDoublets;
pub use filter::FilterTriplets;
pub(crate) use filter::UnfilteredTriplet;
pub(crate) use in_time::SeedTiming;
pub use in_time::{TimeDoublets, TimeTriplets};
pub use selection::{CollectSeeds, KeepSeeds, SelectTriplets};
pub(crate) use selection::{SeedMarks, SeedSelection};
use simt::Subgroup;
pub use spacepoints::MakeSpacepoints;
pub(crate) use spacepoints::Spacepoints;
pub use strips::MakeStripSpacepoints;
pub(crate) use strips::{MIN_STEREO, StereoSide, StripGeometry};
pub(crate) use tables::{Layer, LayerLink, PHI_BINS, REGIONS, SECTORS, SeedCuts, SeedingTables};
use traccc_model::records::Seed;
pub use triplets::FindTriplets;
pub(crate) use triplets::Triplet;
use vecmem::View;

use crate::candidates::PassOffsets;

/// The seeds of a batch, ordered by pass, event and middle measurement.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Seeds {
    pub(crate) seeds: View<Seed>,
    pub(crate) offsets: PassOffsets,
}

/// Calls `body` with each index in `first..end` that passes `filter`.
///
/// Up to 32 indices are filtered before any call, so that SIMD lanes, and the threads of a
/// subgroup, run the expensive `body` together.
#[inline(always)]
fn for_each_filtered<I: Integer>(
    mut lanes: I::Mask,
    [mut first, end]: [I; 2],
    filter: impl Fn(I) -> I::Mask,
    mut body: impl FnMut(I::Mask, I),
) {
    let subgroup = Subgroup::current();
    lanes &= first.is_below(end);
    while subgroup.any(lanes.any()) {
        let (mut passed, mut testing, mut i) = (I::from(0), lanes, 0);
        while testing.any() && i < u32::BITS {
            passed = passed | I::count(testing & filter((first + i).masked(testing))) << i;
            i += 1;
            testing &= (first + i).is_below(end);
        }
        while subgroup.any(!passed.equals(0u32).all()) {
            let has_one = !passed.equals(0u32);
            if has_one.any() {
                let offset = I::from_lanes(
                    #[inline(always)]
                    |lane| passed.lane(lane).trailing_zeros(),
                );
                body(has_one, (first + offset).masked(has_one));
                passed = passed & (passed - I::count(has_one));
            }
        }
        first = first + u32::BITS;
        lanes &= first.is_below(end);
    }
}

/// Returns an upper bound on 1/cos β − 1 for |sin β| ≤ `sine`, where β is a track's angle to the
/// radial direction. That is the fraction by which its path in x-y exceeds its step in r.
///
/// The bound is a polynomial in s = sin²β, which a numerical safeguard caps at 0.95. Its first three terms
/// are those of the series s/2 + 3s²/8 + 5s³/16 + …, rounded up, and the last exceeds all the rest.
#[inline(always)]
pub(crate) fn path_excess<S: Scalar>(sine: S) -> S {
    let square = S::of(0.95).lesser(sine.squared());
    let high = (square.squared() * square).mul_add(S::of(3.4), S::of(0.4));
    high.mul_add(square, S::of(0.4)).mul_add(square, S::HALF) * square
}
