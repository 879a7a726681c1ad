//! The cells and the cluster errors of every module, and the position that a cluster gives for a track
//! whose direction is known. [`CellGrid::extent`] has the rule.

#[cfg(feature = "std")]
pub(crate) mod host;

use algebra::{Integer, Mask, Real, Scalar, Vector3};
use traccc_model::records::{CellGrid, ClusterResponse, RESPONSES};
use traccc_model::records::{Cluster, LocalMeasurement};
use vecmem::{ConstArena, View};

/// What the chain knows of one module.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(8))]
pub(crate) struct Link<I: Integer = u32> {
    pub design: I,
    /// Its first [`ClusterResponse`], and [`DEAD`](Self::DEAD).
    pub responses: I,
}

algebra::pod!(Link<I: Integer> { design, responses });
algebra::wide!(Link<I: Integer> { design, responses });

impl Link {
    /// An array of its own for this bit would make track finding spill on a GPU.
    pub const DEAD: u32 = 1 << 31;
}

/// The segmentation of every module.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Readout<S: Real> {
    pub(crate) designs: View<CellGrid<S>>,
    pub(crate) links: View<Link>,
    /// By segmentation, axis, size class and overhang.
    pub(crate) responses: View<ClusterResponse<S>>,
}

/// A track on a module, ready to judge that module's clusters.
pub(crate) struct Incidence<S: Scalar> {
    design: CellGrid<S>,
    first_response: S::Integer,
    path: [S; 2],
}

/// A measurement as one track sees it.
#[derive(Clone, Copy)]
pub(crate) struct Refined<S: Scalar> {
    pub point: LocalMeasurement<S>,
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
    ) -> CellGrid<S> {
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
        let design: CellGrid<S> = self.designs.gather(constants, design);
        Incidence { design, first_response: responses & !Link::DEAD, path: design.path(direction) }
    }

    /// `point`, the plain measurement of `cluster`, made better. `blur`, in cells², adds to its variances.
    #[inline(always)]
    pub(crate) fn refine<S: Scalar<Number = T>>(
        &self,
        constants: ConstArena<'_>,
        incidence: &Incidence<S>,
        cluster: &Cluster<S::Integer>,
        mut point: LocalMeasurement<S>,
        blur: S,
    ) -> Refined<S> {
        let (design, mut excess) = (&incidence.design, S::ZERO);
        let has_depth = S::ZERO.is_below(design.depth[0]);
        for axis in 0..if has_depth.any() { 2 } else { 0 } {
            let extent = design.extent(cluster, axis, incidence.path[axis]);
            let index = incidence.first_response + axis as u32 * RESPONSES + extent.response;
            let ClusterResponse::<S> { gain, fixed_gain, variance, symmetric_variance } =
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
