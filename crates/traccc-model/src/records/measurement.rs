//! Measurements on a module, the spacepoints made from them, and seeds.

use algebra::{Integer, Real, Scalar, Vector3};
use bytemuck::{Pod, Zeroable};

use super::unpack;

/// The variance of a coordinate that a module does not measure, in mm². It takes all weight from that
/// coordinate, so strips need no filter of their own; and its square still fits single precision.
pub const UNMEASURED: f64 = 1e12;

/// A position on a module, with its errors.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct LocalMeasurement<S: Scalar> {
    /// mm.
    pub local: [S; 2],
    /// mm².
    pub variance: [S; 2],
}

algebra::pod!(LocalMeasurement<S: Scalar> { local, variance });
algebra::wide!(LocalMeasurement<S: Scalar> { local, variance });

impl<S: Scalar> LocalMeasurement<S> {
    /// The same point, with each periodic coordinate within half a period of that of `local`. A period
    /// of 0 marks a coordinate that has none.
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
    #[inline(always)]
    pub fn is_measured(&self, axis: usize) -> bool {
        self.variance[axis] < S::of(0.5 * UNMEASURED)
    }

    /// Whether it is of a strip or a wire, with only one coordinate measured.
    #[inline(always)]
    pub fn is_strip(&self) -> bool {
        !(self.is_measured(0) && self.is_measured(1))
    }
}

/// Where a measurement is from, and the shape of its cluster.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Cluster<I: Integer = u32> {
    pub module: I,
    /// For each axis, in 16 bits; see [`Cluster::asymmetry`].
    pub asymmetries: I,
    /// The least channel on each axis, packed as a cell's.
    pub low: I,
    /// The greatest.
    pub high: I,
}

algebra::pod!(Cluster<I: Integer> { module, asymmetries, low, high });
algebra::wide!(Cluster<I: Integer> { module, asymmetries, low, high });

impl<I: Integer> Cluster<I> {
    const ASYMMETRY_UNIT: f64 = 16384.0;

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

    /// The charge at the greatest channel less that at the least, over their sum.
    #[inline(always)]
    pub fn asymmetry<S: Scalar<Integer = I>>(&self, axis: usize) -> S {
        S::of_integer(unpack(self.asymmetries)[axis])
            .mul_add(S::of(1.0 / Self::ASYMMETRY_UNIT), -S::ONE)
    }
}

/// The number of cells in a cluster, without repeats.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct ClusterSize(pub u32);

/// A measurement, and where it is from.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GivenMeasurement<S: Real> {
    pub point: LocalMeasurement<S>,
    pub event: u32,
    pub module: u32,
    /// If this is the k-th measurement of its module, the distance from it to the k-th by position.
    pub to_sorted: i32,
    pub padding: u32,
}

algebra::pod!(GivenMeasurement<S: Real> { point, event, module, to_sorted, padding });

/// A measurement in space, as seen from the beam spot.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Spacepoint<S: Scalar> {
    pub position: Vector3<S>,
    /// Negative for a strip that makes no point. `position` is then its middle.
    pub r: S,
}

algebra::pod!(Spacepoint<S: Scalar> { position, r });
algebra::wide!(Spacepoint<S: Scalar> { position, r });

impl<S: Scalar> Spacepoint<S> {
    #[inline(always)]
    pub fn exists(&self) -> S::Mask {
        S::ZERO.is_at_most(self.r)
    }
}

/// Three measurements, from the inside out.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Seed {
    pub measurements: [u32; 3],
    pub event: u32,
}
