//! How modules are divided into cells, and what a cluster says of a track whose direction is known.
//!
//! A track whose path through the sensor is L cells long on an axis, and which fires N, has crossed
//! the inner N − 2 whole. The rest, its *overhang* L − (N − 2), lies in the two end cells, and is
//! shared between them as their charges are. That places it far better than a mean of all cells.

use algebra::{Gap, Integer, Mask, Real, Scalar, Vector3};
use vecmem::{ConstArena, View};

use crate::clustering::{Cluster, Point, unpack};

/// The least length, in cells, of each class of clusters.
pub(crate) const SIZE_CLASSES: [u32; 6] = [1, 2, 3, 4, 6, 10];
/// Equal bins of the overhang, from 0 to 2.
pub(crate) const OVERHANG_BINS: u32 = 8;
/// Responses for one axis of one design.
pub(crate) const RESPONSES: u32 = SIZE_CLASSES.len() as u32 * OVERHANG_BINS;

/// The variance of a coordinate that a module does not measure, in mm². It takes all weight from that
/// coordinate, so strips need no filter of their own; and its square still fits single precision.
pub(crate) const UNMEASURED: f64 = 1e12;

/// What the chain knows of one module.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(8))]
pub(crate) struct Link<I: Integer = u32> {
    pub design: I,
    /// Its first [`Response`], and [`DEAD`](Self::DEAD).
    pub responses: I,
}

algebra::pod!(Link<I: Integer> { design, responses });
algebra::wide!(Link<I: Integer> { design, responses });

impl Link {
    /// An array of its own for this bit would make track finding spill on a GPU.
    pub const DEAD: u32 = 1 << 31;
}

/// The segmentation that a kind of module has.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub(crate) struct Design<S: Scalar> {
    /// The centre of cell (0, 0), less the Lorentz shift, in mm.
    pub origin: [S; 2],
    pub pitch: [S; 2],
    /// The thickness over the pitch; 0 if it is not known.
    pub depth: [S; 2],
    pub bins: [S::Integer; 2],
    pub gap: Gap<S, 2>,
}

algebra::pod!(Design<S: Scalar> { origin, pitch, depth, bins, gap });
algebra::wide!(Design<S: Scalar> { origin, pitch, depth, bins, gap });

/// How well the clusters of one size and overhang place a track.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub(crate) struct Response<S: Scalar> {
    /// The share of [`Extent::shift`] to apply.
    pub gain: S,
    /// A further shift, in cells, for each unit of the cluster's asymmetry. It does not depend on the track.
    pub fixed_gain: S,
    /// The variance of the position, in cells².
    pub variance: S,
    /// That of a cluster whose end cells have equal charges, as all have from a binary readout.
    pub symmetric_variance: S,
}

algebra::pod!(Response<S: Scalar> { gain, fixed_gain, variance, symmetric_variance });
algebra::wide!(Response<S: Scalar> { gain, fixed_gain, variance, symmetric_variance });

/// A cluster on one axis, against a track. All is in cells.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent<S: Scalar> {
    pub middle: S,
    /// From `middle` to where the end cells' charges put the track.
    pub shift: S,
    /// By how much the cluster is too long or too short for the track.
    pub excess: S,
    /// Among the [`RESPONSES`] of the axis.
    pub response: S::Integer,
    /// Whether it touches the module's edge, and so may be cut short.
    pub is_cut: S::Mask,
}

/// Whether cells of these numbers tell anything of `axis`. Strips do not along themselves.
#[inline(always)]
pub(crate) fn measures<I: Integer>(bins: [I; 2], axis: usize) -> I::Mask {
    !bins[axis].is_at_most(1u32) | bins[1 - axis].equals(1u32)
}

impl<S: Scalar> Design<S> {
    /// The path through the sensor on each axis, in cells, for a local `direction`.
    #[inline(always)]
    pub fn path(&self, direction: Vector3<S>) -> [S; 2] {
        let inverse = S::ONE / direction.z.abs().greater(S::of(1e-3));
        [direction.x.abs() * inverse * self.depth[0], direction.y.abs() * inverse * self.depth[1]]
    }

    #[inline(always)]
    pub fn extent(&self, cluster: &Cluster<S::Integer>, axis: usize, path: S) -> Extent<S> {
        let (low, high) = (unpack(cluster.low)[axis], unpack(cluster.high)[axis]);
        let (size, mut class) = (high - low + 1, S::Integer::from(0));
        for i in 1..SIZE_CLASSES.len() {
            class = class + S::Integer::count(!size.is_below(SIZE_CLASSES[i]));
        }
        let overhang = path - (S::of_integer(size) - S::TWO);
        let possible = S::TWO.lesser(overhang).greater(S::ZERO);
        let bin = (possible * S::of(f64::from(OVERHANG_BINS) / 2.0)).bin(OVERHANG_BINS.into());
        Extent {
            middle: S::of_integer(low + high) * S::HALF,
            shift: cluster.asymmetry::<S>(axis) * possible * S::HALF,
            excess: (overhang - possible).abs(),
            response: class * OVERHANG_BINS + bin,
            is_cut: (low.equals(0u32) | (high + 1).equals(self.bins[axis]))
                & S::ZERO.is_below(overhang),
        }
    }
}

/// The segmentation of every module.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Readout<S: Real> {
    pub(crate) designs: View<Design<S>>,
    pub(crate) links: View<Link>,
    /// By segmentation, axis, size class and overhang.
    pub(crate) responses: View<Response<S>>,
}

/// A track on a module, ready to judge that module's clusters.
pub(crate) struct Incidence<S: Scalar> {
    design: Design<S>,
    first_response: S::Integer,
    path: [S; 2],
}

/// A measurement as one track sees it.
#[derive(Clone, Copy)]
pub(crate) struct Refined<S: Scalar> {
    pub point: Point<S>,
    /// The greater excess of its two axes, unless the module's edge explains it.
    pub excess: S,
}

impl<T: Real> Readout<T> {
    #[inline(always)]
    pub(crate) fn modules(&self) -> u32 {
        self.links.len()
    }

    #[inline(always)]
    pub(crate) fn is_dead<I: Integer>(&self, constants: ConstArena<'_>, module: I) -> I::Mask {
        !(self.links.gather::<Link<I>>(constants, module).responses & Link::DEAD).equals(0u32)
    }

    #[inline(always)]
    pub(crate) fn design<S: Scalar<Number = T>>(
        &self,
        constants: ConstArena<'_>,
        module: S::Integer,
    ) -> Design<S> {
        self.designs
            .gather(constants, self.links.gather::<Link<S::Integer>>(constants, module).design)
    }

    #[inline(always)]
    pub(crate) fn incidence<S: Scalar<Number = T>>(
        &self,
        constants: ConstArena<'_>,
        module: S::Integer,
        direction: Vector3<S>,
    ) -> Incidence<S> {
        let Link { design, responses } = self.links.gather::<Link<S::Integer>>(constants, module);
        let design: Design<S> = self.designs.gather(constants, design);
        Incidence { design, first_response: responses & !Link::DEAD, path: design.path(direction) }
    }

    /// `point`, the plain measurement of `cluster`, made better. `blur`, in cells², adds to its variances.
    #[inline(always)]
    pub(crate) fn refine<S: Scalar<Number = T>>(
        &self,
        constants: ConstArena<'_>,
        incidence: &Incidence<S>,
        cluster: &Cluster<S::Integer>,
        mut point: Point<S>,
        blur: S,
    ) -> Refined<S> {
        let (design, mut excess) = (&incidence.design, S::ZERO);
        let has_depth = S::ZERO.is_below(design.depth[0]);
        for axis in 0..if has_depth.any() { 2 } else { 0 } {
            let extent = design.extent(cluster, axis, incidence.path[axis]);
            let index = incidence.first_response + axis as u32 * RESPONSES + extent.response;
            let Response::<S> { gain, fixed_gain, variance, symmetric_variance } =
                self.responses.gather(constants, index.masked(has_depth));
            // What is missing or too much could be at either end.
            let doubt = (extent.excess * S::HALF).squared()
                + S::select(extent.is_cut, S::of(1.0 / 48.0), S::ZERO);
            let pitch = design.pitch[axis];
            let asymmetry = cluster.asymmetry::<S>(axis);
            let centre = fixed_gain.mul_add(asymmetry, gain.mul_add(extent.shift, extent.middle));
            let local = centre.mul_add(pitch, design.origin[axis]);
            let variance = S::select(asymmetry.equals(S::ZERO), symmetric_variance, variance);
            point.local[axis].set_if(has_depth, local);
            point.variance[axis].set_if(has_depth, (variance + doubt + blur) * pitch.squared());
            excess.set_if(has_depth & !extent.is_cut, excess.greater(extent.excess));
        }
        Refined { point, excess }
    }
}
