//! From measurements to seeds: triplets of spacepoints on a helix from the beam line.
//!
//! Seeding runs once for each pass, on the spacepoints that no track has taken yet:
//!
//! 1. bin them by layer, φ, and position along the layer;
//! 2. pair each middle point with the top points that a wanted track could reach;
//! 3. look for each doublet's bottom point, in the narrow window that the two leave;
//! 4. look for a fourth point beyond the top one, and give the triplet a cost;
//! 5. keep the cheapest triplet of each middle point, unless cheaper ones have its points.
//!
//! Points within a bin, doublets and triplets are in the order in which threads came by. Step 5
//! takes a minimum in a total order, so that never reaches a seed. Where a search has too many points to
//! try, all that it has found is therefore given up.

mod binning;
mod circle;
mod confirmation;
mod doublets;
#[cfg(feature = "std")]
pub(crate) mod host;
#[cfg(feature = "std")]
mod layer_links;
mod selection;
mod spacepoints;
#[cfg(feature = "std")]
pub(crate) mod stereo;
mod strips;
mod tables;
mod triplets;
mod window;

use algebra::{Integer, Mask, Scalar};
pub(crate) use binning::{Bins, Tag};
pub use binning::{CountSpacepoints, FillBins};
pub(crate) use circle::Circle;
pub use confirmation::ConfirmTriplets;
pub(crate) use doublets::Doublet;
pub use doublets::FindDoublets;
pub(crate) use selection::Election;
pub use selection::{CollectSeeds, ElectSeeds, KeepSeeds};
pub use spacepoints::MakeSpacepoints;
pub(crate) use spacepoints::Spacepoints;
pub use strips::MakeStripSpacepoints;
pub(crate) use strips::{MIN_STEREO, StereoSide, StripGeometry};
pub(crate) use tables::{COLUMNS, Cuts, Layer, Link, REGIONS, Tables};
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

/// Calls `heavy` with each index from `first` up to `end` that `is_viable`. All are tested first, so
/// that lanes, and the threads of a warp, come to their heavy work together.
#[inline(always)]
fn for_each_viable<I: Integer>(
    mut lanes: I::Mask,
    [mut first, end]: [I; 2],
    is_viable: impl Fn(I) -> I::Mask,
    mut heavy: impl FnMut(I::Mask, I),
) {
    loop {
        lanes &= first.is_below(end);
        if !lanes.any() {
            return;
        }
        let (mut viable, mut testing, mut i) = (I::from(0), lanes, 0);
        while testing.any() && i < u32::BITS {
            viable = viable | I::count(testing & is_viable((first + i).masked(testing))) << i;
            i += 1;
            testing &= (first + i).is_below(end);
        }
        while !viable.equals(0u32).all() {
            let has_one = !viable.equals(0u32);
            let offset = I::from_lanes(
                #[inline(always)]
                |lane| viable.lane(lane).trailing_zeros(),
            );
            heavy(has_one, (first + offset).masked(has_one));
            viable = viable & (viable - I::count(has_one));
        }
        first = first + u32::BITS;
    }
}

/// `1/cos β − 1` at most, for `|sin β| ≤ sine`: how much longer than radial a path can be.
#[inline(always)]
pub(crate) fn slant<S: Scalar>(sine: S) -> S {
    let square = S::of(0.95).lesser(sine.squared());
    S::HALF * square / (S::ONE - square)
}
