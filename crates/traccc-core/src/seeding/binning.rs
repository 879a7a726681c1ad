//! Sorts the spacepoints into a grid by a counting sort, and removes those that track candidates have taken.

use algebra::{Gap, Integer, Lanewise, Mask, Real, Scalar, Vector3, Wide};
use simt::Subgroup;
use traccc_model::records::{Counter, NONE, Spacepoint};
use vecmem::{Arena, View};

use super::window::Window;
use super::{Layer, PHI_BINS, SeedCuts, SeedMarks, SeedingTables, Spacepoints, path_excess};
use crate::batch::Batch;
use crate::clustering::Measurements;
use crate::kernel::{ItemKernel, Memory, in_use};
use crate::scan::Offsets;

/// What seeding needs of a spacepoint besides its position.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(16))]
pub(crate) struct SpacepointAttributes<S: Scalar> {
    /// The least and greatest |dz/dr| that the length of the cluster allows.
    pub slopes: [S; 2],
    /// The index of the measurement in the batch.
    pub measurement: S::Integer,
    /// The event's index in the high 16 bits, and the layer's index in the low 16 bits.
    pub event_and_layer: S::Integer,
    pub gap: Gap<S, 2>,
}

algebra::pod!(SpacepointAttributes<S: Scalar> { slopes, measurement, event_and_layer, gap });
algebra::wide!(SpacepointAttributes<S: Scalar> { slopes, measurement, event_and_layer, gap });

impl<S: Scalar> SpacepointAttributes<S> {
    #[inline(always)]
    pub fn layer(&self) -> S::Integer {
        self.event_and_layer & 0xffff
    }

    #[inline(always)]
    pub fn event(&self) -> S::Integer {
        self.event_and_layer >> 16
    }

    /// Returns whether a track that advances by `dz` over `dr` > 0 could have left this cluster.
    #[inline(always)]
    pub fn allows_slope(&self, dz: S, dr: S) -> S::Mask {
        (self.slopes[0] * dr).is_at_most(dz.abs()) & dz.abs().is_at_most(self.slopes[1] * dr)
    }
}

/// A spacepoint as the grid stores it. In single precision it fills one 32-byte sector of GPU
/// memory, so writing it needs no read.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct BinnedSpacepoint<S: Scalar> {
    point: Spacepoint<S>,
    attributes: SpacepointAttributes<S>,
}

algebra::pod!(BinnedSpacepoint<S: Scalar> { point, attributes });
algebra::wide!(BinnedSpacepoint<S: Scalar> { point, attributes });

/// The spacepoints, ordered by event, layer, bin in φ, and bin along the layer. One that has been removed
/// stays in its place, and has a radius that is not a number, so that it fails every cut.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct SpacepointGrid<S: Real> {
    /// The index in `points` of each bin's first point.
    pub offsets: Offsets,
    pub points: View<BinnedSpacepoint<S>>,
    pub batch: Batch,
    /// 1 if the pass cuts on cluster lengths, and otherwise 0.
    pub uses_cluster_length: u32,
    /// The most points that the searches of one thread may test.
    pub max_points: u32,
}

/// Returns the bin of an angle `phi` within 3π of zero. It is not yet reduced modulo `PHI_BINS`.
#[inline(always)]
fn phi_bin<S: Scalar>(phi: S) -> S::Integer {
    let per_radian = S::of(f64::from(PHI_BINS) / core::f64::consts::TAU);
    phi.mul_add(per_radian, S::of(f64::from(2 * PHI_BINS))).bin((4 * PHI_BINS).into())
}

/// For each event and each of its bins in φ, the greatest pT of the track candidates near that bin, in whole
/// MeV.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct HardTracks(pub View<u32>);

impl HardTracks {
    /// The number of bins on each side of its own that a track counts for. They cover at least 0.1 rad.
    const REACH: u32 = PHI_BINS / 64;

    /// Returns `pt`, in GeV, in the unit of the entries.
    #[inline(always)]
    pub fn entry<S: Real>(pt: S) -> u32 {
        (pt * S::of(1e3)).bin(1 << 24)
    }

    /// Returns the entry of `event` at the azimuth `phi`.
    #[inline(always)]
    pub fn at<S: Scalar>(&self, work: Arena<'_>, event: S::Integer, phi: S) -> S::Integer {
        self.0.gather(work, event * PHI_BINS + (phi_bin(phi) & (PHI_BINS - 1)))
    }

    /// Records a candidate of `event` that passes through `position`.
    #[inline(always)]
    pub fn add<S: Real>(&self, work: Arena<'_>, event: u32, position: Vector3<S>, entry: u32) {
        let own = phi_bin(position.phi());
        for bin in own - Self::REACH..own + Self::REACH + 1 {
            self.0.fetch_max(work, event * PHI_BINS + bin % PHI_BINS, entry);
        }
    }
}

impl<T: Real> SpacepointGrid<T> {
    #[inline(always)]
    pub(super) fn point<S: Scalar<Number = T>>(
        &self,
        work: Arena<'_>,
        index: S::Integer,
    ) -> Spacepoint<S> {
        self.points.gather::<BinnedSpacepoint<S>>(work, index).point
    }

    /// Returns the attributes of a point. They allow any slope if the pass ignores cluster lengths.
    #[inline(always)]
    pub(super) fn attributes<S: Scalar<Number = T>>(
        &self,
        work: Arena<'_>,
        index: S::Integer,
    ) -> SpacepointAttributes<S> {
        let attributes = self.points.gather::<BinnedSpacepoint<S>>(work, index).attributes;
        if self.uses_cluster_length == 0 {
            SpacepointAttributes { slopes: [S::ZERO, S::INFINITY], ..attributes }
        } else {
            attributes
        }
    }

    /// Adds the number of points that a thread has `tested` to its event's work counters.
    #[inline(always)]
    pub(super) fn count_tested<I: Integer>(
        &self,
        memory: Memory<'_>,
        lanes: I::Mask,
        event: I,
        tested: I,
    ) {
        self.batch.work(
            memory,
            lanes,
            event,
            Counter::PointsTested,
            Some(Counter::LongestSearch),
            tested,
        );
    }

    /// Returns whether a thread that has met `tested` points has skipped some of them. That depends
    /// only on how full the bins are, and not on the order within them.
    #[inline(always)]
    pub(super) fn exceeds_limit<I: Integer>(&self, tested: I) -> I::Mask {
        !tested.is_at_most(self.max_points)
    }

    /// Calls `visit` with each point in the bins that `window` touches, and adds their number to
    /// `tested`, until that [exceeds the limit](Self::exceeds_limit). `first_bin` is the event's
    /// first bin.
    #[inline(always)]
    pub(super) fn search<S: Scalar<Number = T>>(
        &self,
        memory: Memory<'_>,
        lanes: S::Mask,
        first_bin: S::Integer,
        (layer, window): (&Layer<S>, &Window<S>),
        tested: &mut S::Integer,
        mut visit: impl FnMut(S::Mask, S::Integer),
    ) {
        let half = S::PI.lesser(window.phi.half);
        let mut next = phi_bin(window.phi.middle - half);
        let end = (phi_bin(window.phi.middle + half) + 1).lesser(next + PHI_BINS).masked(lanes);
        let range_along = [
            layer.part(window.along[0], layer.bins_along),
            layer.part(window.along[1], layer.bins_along) + 1,
        ];
        // A single loop covers the points of all φ bins: nested loops would leave lanes and threads
        // idle.
        let ([mut point, mut last], subgroup) = ([S::Integer::from(0); 2], Subgroup::current());
        while subgroup.any((point.is_below(last) | next.is_below(end)).any()) {
            let needs_next_bin = !point.is_below(last) & next.is_below(end);
            if needs_next_bin.any() {
                let bin = first_bin + layer.first_bin + (next & (PHI_BINS - 1)) * layer.bins_along;
                point.set_if(
                    needs_next_bin,
                    self.offsets.get(memory, (bin + range_along[0]).masked(needs_next_bin)),
                );
                last.set_if(
                    needs_next_bin,
                    self.offsets.get(memory, (bin + range_along[1]).masked(needs_next_bin)),
                );
                next = next + S::Integer::count(needs_next_bin);
                *tested = *tested + (last - point).masked(needs_next_bin);
                last.set_if(self.exceeds_limit(*tested), point);
            }
            let has_point = point.is_below(last);
            if has_point.any() {
                visit(has_point, point.masked(has_point));
                point = point + S::Integer::count(has_point);
            }
        }
    }
}

/// The factor on the greatest |cot θ| beyond which no spacepoint is binned. It allows for scattering.
const SLOPE_TOLERANCE: f64 = 1.1;

/// Counts the spacepoints of each bin, apart from those that no track in the acceptance can have.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CountSpacepoints<S: Scalar> {
    /// The tables of any pass, with cuts that are as wide as those of all passes.
    pub(crate) tables: SeedingTables<S::Number>,
    pub(crate) measurements: Measurements<S::Number>,
    pub(crate) spacepoints: Spacepoints<S::Number>,
    pub(crate) grid: SpacepointGrid<S::Number>,
    /// For each measurement, its bin (or `NONE`) and its index within that bin.
    pub(crate) bin_slots: View<[u32; 2]>,
}

impl<S: Scalar> ItemKernel for CountSpacepoints<S> {
    type Item = S::Integer;
    const NAME: &'static str = "count_spacepoints";

    fn capacity(&self) -> u32 {
        self.bin_slots.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.measurements.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, item: S::Integer) {
        let (work, lanes) = (memory.work, in_use(item));
        let index = item.confined(lanes);
        let attributes: SpacepointAttributes<S> = self.spacepoints.attributes.gather(work, index);
        let (layer, mut bin) =
            (self.tables.layer::<S>(memory.constants, attributes.layer()), S::Integer::from(NONE));
        if layer.is_used().any() {
            let point @ Spacepoint::<S> { position, r } =
                self.spacepoints.points.gather(work, index);
            let (cuts, column) =
                (SeedCuts::<S>::splat(self.tables.cuts), phi_bin(position.phi()) & (PHI_BINS - 1));
            let own = attributes.event() * self.tables.bins_per_event
                + layer.first_bin.masked(layer.is_used())
                + column * layer.bins_along
                + layer.part(layer.coordinate(r, position.z), layer.bins_along);
            let path = r * (S::ONE + path_excess(S::HALF * cuts.max_curvature * r));
            let max_z = (S::of(SLOPE_TOLERANCE) * cuts.max_slope).mul_add(path, cuts.max_z0);
            bin.set_if(layer.is_used() & point.exists() & position.z.abs().is_at_most(max_z), own);
        }
        self.grid.offsets.values.prefetch(work, bin.masked(!bin.equals(NONE)));
        lanes.for_each(
            #[inline(always)]
            |lane| {
                let (index, bin, mut place) = (index.lane(lane), bin.lane(lane), [NONE, 0]);
                if bin != NONE {
                    place = [bin, self.grid.offsets.values.fetch_add(work, bin, 1)];
                }
                self.bin_slots.set(work, index, place);
            },
        );
    }
}

/// Copies each counted spacepoint into its bin.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FillBins<S: Real> {
    pub(crate) measurements: Measurements<S>,
    pub(crate) spacepoints: Spacepoints<S>,
    pub(crate) grid: SpacepointGrid<S>,
    pub(crate) bin_slots: View<[u32; 2]>,
    pub(crate) marks: SeedMarks,
}

impl<S: Real> ItemKernel for FillBins<S> {
    type Item = u32;
    const NAME: &'static str = "fill_bins";

    fn capacity(&self) -> u32 {
        self.bin_slots.len()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.measurements.offsets.total.get(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (work, Self { spacepoints, grid, bin_slots, .. }) = (memory.work, self);
        self.marks.clear(memory, index, self.items(memory));
        let [bin, rank] = bin_slots.get(work, index);
        if bin != NONE {
            let place = grid.offsets.get(memory, bin) + rank;
            let binned = BinnedSpacepoint {
                point: spacepoints.points.get(work, index),
                attributes: spacepoints.attributes.get(work, index),
            };
            grid.points.set(work, place, binned);
        }
    }
}

/// Removes from the grid the spacepoints that the candidates of the last pass have taken, and clears the
/// marks of that pass's seeds.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct RemoveTaken<S: Real>(pub(crate) FillBins<S>);

impl<S: Real> ItemKernel for RemoveTaken<S> {
    type Item = u32;
    const NAME: &'static str = "remove_taken";
    const GRAIN: u32 = 1 << 14;

    fn capacity(&self) -> u32 {
        self.0.capacity()
    }

    #[inline(always)]
    fn items(&self, memory: Memory<'_>) -> u32 {
        self.0.items(memory)
    }

    #[inline(always)]
    fn run(&self, memory: Memory<'_>, index: u32) {
        let (work, FillBins { spacepoints, grid, bin_slots, marks, .. }) = (memory.work, &self.0);
        marks.clear(memory, index, self.items(memory));
        if spacepoints.is_taken.get(work, index) == 0 {
            return;
        }
        let [bin, rank] = bin_slots.get(work, index);
        if bin != NONE {
            let place = grid.offsets.get(memory, bin) + rank;
            let mut binned = grid.points.get(work, place);
            binned.point.r = S::of(f64::NAN);
            grid.points.set(work, place, binned);
            bin_slots.set(work, index, [NONE, 0]);
        }
    }
}
