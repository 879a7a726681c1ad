//! Measurements on a module, the spacepoints made from them, and seeds.

use algebra::{Integer, Real, Scalar, Vector3};
use bytemuck::{Pod, Zeroable};

use super::unpack;

/// The variance given to a coordinate that a module does not measure, in mm². It is so large that
/// the coordinate has no weight, so strips need no Kalman update of their own. Its square still
/// fits single precision.
pub const UNMEASURED: f64 = 1e12;

/// A measured position on a module, with its variances.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct LocalMeasurement<S: Scalar> {
    /// The two local coordinates, in mm.
    pub local: [S; 2],
    /// The variance of each coordinate, in mm². It is about [`UNMEASURED`] for one that is not
    /// measured.
    pub variance: [S; 2],
}

algebra::pod!(LocalMeasurement<S: Scalar> { local, variance });
algebra::wide!(LocalMeasurement<S: Scalar> { local, variance });

impl<S: Scalar> LocalMeasurement<S> {
    /// Returns the measurement with each periodic coordinate, such as an azimuth, shifted by a
    /// period if that brings it within half a period of the same coordinate in `local`. A period of
    /// 0 marks a coordinate that is not periodic.
    #[inline(always)]
    pub fn wrapped_towards(mut self, local: [S; 2], periods: Option<[S; 2]>) -> Self {
        let Some(periods) = periods else { return self };
        for axis in 0..2 {
            let distance = local[axis] - self.local[axis];
            let is_across_seam = (S::HALF * periods[axis]).is_below(distance.abs());
            let wrapped = self.local[axis] + periods[axis].times_sign_of(distance);
            self.local[axis].set_if(is_across_seam, wrapped);
        }
        self
    }
}

impl<S: Real> LocalMeasurement<S> {
    /// Returns whether the coordinate `axis`, 0 or 1, is measured.
    #[inline(always)]
    pub fn is_measured(&self, axis: usize) -> bool {
        self.variance[axis] < S::of(0.5 * UNMEASURED)
    }

    /// Returns whether only one coordinate is measured, as by a strip or a wire.
    #[inline(always)]
    pub fn is_strip(&self) -> bool {
        !(self.is_measured(0) && self.is_measured(1))
    }
}

/// The module that a measurement is on, and the shape of its cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Cluster<I: Integer = u32> {
    /// The index of the module in the geometry.
    pub module: I,
    /// The [charge asymmetry](Cluster::asymmetry) on each axis, as two 16-bit fixed-point numbers.
    pub asymmetries: I,
    /// The cluster's least channel on each axis, packed as in
    /// [`Cell::channels`](super::Cell::channels).
    pub low: I,
    /// The cluster's greatest channel on each axis, packed as in
    /// [`Cell::channels`](super::Cell::channels).
    pub high: I,
}

algebra::pod!(Cluster<I: Integer> { module, asymmetries, low, high });
algebra::wide!(Cluster<I: Integer> { module, asymmetries, low, high });

impl<I: Integer> Cluster<I> {
    /// The fixed-point scale: an asymmetry a is stored as (a + 1) times this, rounded.
    const ASYMMETRY_UNIT: f64 = 16384.0;

    /// Packs a cluster from its least and greatest channels and its charge asymmetry on each axis.
    #[inline(always)]
    pub fn new<S: Scalar<Integer = I>>(
        module: I,
        low: [I; 2],
        high: [I; 2],
        asymmetry: [S; 2],
    ) -> Self {
        let mut asymmetries = I::from(0);
        for axis in 0..2 {
            let unit = S::of(Self::ASYMMETRY_UNIT);
            asymmetries = asymmetries
                | asymmetry[axis].mul_add(unit, unit + S::HALF).bin((1 << 16).into())
                    << (16 * axis as u32);
        }
        Self { module, asymmetries, low: low[1] << 16 | low[0], high: high[1] << 16 | high[0] }
    }

    /// Returns the charge asymmetry on `axis`, from −1 to 1. It is (q₁ − q₀)/(q₁ + q₀), where q₀ is
    /// the charge at the least channel and q₁ is the charge at the greatest.
    #[inline(always)]
    pub fn asymmetry<S: Scalar<Integer = I>>(&self, axis: usize) -> S {
        S::of_integer(unpack(self.asymmetries)[axis])
            .mul_add(S::of(1.0 / Self::ASYMMETRY_UNIT), -S::ONE)
    }
}

/// The number of distinct cells in a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct ClusterSize(pub u32);

/// A measurement that the user gave instead of cells, with its event and its module.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GivenMeasurement<S: Real> {
    /// The measured position and its variances.
    pub point: LocalMeasurement<S>,
    /// The index of the event in its batch.
    pub event: u32,
    /// The index of the module in the geometry.
    pub module: u32,
    /// An index offset that orders a module's measurements by their first measured coordinate. If
    /// this is the module's measurement k in the order given, measurement `k + to_sorted` is the
    /// k-th by that coordinate.
    pub to_sorted: i32,
    /// Padding, which fills the record up to its alignment.
    pub padding: u32,
}

algebra::pod!(GivenMeasurement<S: Real> { point, event, module, to_sorted, padding });

/// The position of a measurement in space, relative to the beam spot.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Spacepoint<S: Scalar> {
    /// The global position minus that of the beam spot, in mm.
    pub position: Vector3<S>,
    /// The distance from the beam line, in mm. It is negative for a strip that makes no spacepoint,
    /// whose `position` is then the strip's centre.
    pub r: S,
}

algebra::pod!(Spacepoint<S: Scalar> { position, r });
algebra::wide!(Spacepoint<S: Scalar> { position, r });

impl<S: Scalar> Spacepoint<S> {
    /// Returns whether this is a true spacepoint, and not the placeholder of a strip that makes
    /// none.
    #[inline(always)]
    pub fn exists(&self) -> S::Mask {
        S::ZERO.is_at_most(self.r)
    }
}

/// A triplet of measurements from which track finding starts.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Seed {
    /// The indices of the bottom, middle and top measurements, among those of the batch.
    pub measurements: [u32; 3],
    /// The index of the event in its batch.
    pub event: u32,
}
