//! A Kalman filter of a straight line, which is all that the search among planes needs, and far cheaper than the
//! filter of the fit. The symbols are those of [`crate::kalman`].

use algebra::{Matrix, Real, Symmetric, Symmetric2, Vector3};
use traccc_model::records::LocalMeasurement;
use vecmem::ConstArena;

use super::{EDGE_SIGMAS, Plane, PlaneBox, Planes};

/// A straight line in the beam's frame, with its errors.
#[derive(Clone, Copy)]
pub(super) struct Line<S, const N: usize> {
    /// The z at which the parameters hold, in mm.
    pub z: S,
    /// x and y in mm, and the slopes dx/dz and dy/dz. A fifth parameter is a q/p, in e/GeV.
    pub parameters: [S; N],
    pub covariance: [[S; N]; N],
}

/// Returns the point of a line with these first four `parameters` at `z`, and its direction with a z of 1.
#[inline(always)]
pub(super) fn ray<S: Real>(z: S, [x, y, slope_x, slope_y]: [S; 4]) -> [Vector3<S>; 2] {
    [Vector3::new(x, y, z), Vector3::new(slope_x, slope_y, S::ONE)]
}

impl<S: Real, const N: usize> Line<S, N> {
    #[inline(always)]
    pub fn new(z: S, parameters: [S; N], variances: [S; N]) -> Self {
        let mut covariance = [[S::ZERO; N]; N];
        for i in 0..N {
            covariance[i][i] = variances[i];
        }
        Self { z, parameters, covariance }
    }

    /// Moves the parameters and their covariance to `z`.
    #[inline(always)]
    pub fn move_to(&mut self, z: S) {
        let (step, covariance) = (z - self.z, &mut self.covariance);
        for i in 0..2 {
            self.parameters[i] = self.parameters[i + 2].mul_add(step, self.parameters[i]);
            for j in 0..N {
                covariance[i][j] = covariance[i + 2][j].mul_add(step, covariance[i][j]);
            }
        }
        for i in 0..2 {
            for j in 0..N {
                covariance[j][i] = covariance[j][i + 2].mul_add(step, covariance[j][i]);
            }
        }
        self.z = z;
    }

    /// Adds `variance` to that of both slopes.
    #[inline(always)]
    pub fn scatter(&mut self, variance: S) {
        for i in 2..4 {
            self.covariance[i][i] += variance;
        }
    }

    /// Returns the variances of x and y at `z`, in mm².
    #[inline(always)]
    pub fn variances_at(&self, z: S) -> [S; 2] {
        let (step, c, mut variances) = (z - self.z, &self.covariance, [S::ZERO; 2]);
        for i in 0..2 {
            let variance =
                c[i + 2][i + 2].mul_add(step, S::TWO * c[i][i + 2]).mul_add(step, c[i][i]);
            variances[i] = variance.greater(S::ZERO);
        }
        variances
    }

    /// Updates the line with `point`, one coordinate after the other.
    #[inline(always)]
    pub fn update(&mut self, projection: &Projection<S, N>, point: &LocalMeasurement<S>) {
        let before = self.parameters;
        for axis in 0..2 {
            if point.is_measured(axis) {
                let (row, mut residual) =
                    (projection.rows[axis], point.local[axis] - projection.local[axis]);
                for i in 0..N {
                    residual = row[i].mul_add(before[i] - self.parameters[i], residual);
                }
                self.update_coordinate(row, residual, point.variance[axis]);
            }
        }
    }

    /// Updates the line with one measured coordinate, whose row of H is `row`. The covariance takes Joseph's
    /// form, (1 − K H) C (1 − K H)ᵀ + K V Kᵀ, which keeps its digits when a broad line meets a precise hit.
    #[inline(always)]
    fn update_coordinate(&mut self, row: [S; N], residual: S, variance: S) {
        let (before, cross) = (self.covariance, Matrix(self.covariance) * row);
        let [predicted] = Matrix([row]) * cross;
        let weight = S::ONE / (predicted.greater(S::ZERO) + variance);
        let (mut gain, mut reduced) = (cross, before);
        for i in 0..N {
            gain[i] *= weight;
            self.parameters[i] = gain[i].mul_add(residual, self.parameters[i]);
            for j in 0..N {
                reduced[i][j] = (-gain[i]).mul_add(cross[j], before[i][j]);
            }
        }
        let rest = Matrix(reduced) * row;
        for i in 0..N {
            for j in 0..N {
                if j <= i {
                    let value = gain[i].mul_add(variance, -rest[i]).mul_add(gain[j], reduced[i][j]);
                    (self.covariance[i][j], self.covariance[j][i]) = (value, value);
                }
            }
            // A variance is kept above the rounding error of the subtraction.
            self.covariance[i][i] = self.covariance[i][i].greater(before[i][i] * S::EPSILON);
        }
    }
}

impl<S: Real> PlaneBox<S> {
    /// Returns the z at which the `ray` has left the box through its sides. It is infinite or NaN if it never does.
    #[inline(always)]
    pub(super) fn exit(&self, [point, direction]: [Vector3<S>; 2]) -> S {
        let x = (self.centre.x + self.half.x.times_sign_of(direction.x) - point.x) / direction.x;
        let y = (self.centre.y + self.half.y.times_sign_of(direction.y) - point.y) / direction.y;
        point.z + x.lesser(y)
    }

    /// Returns whether the `ray` can have a hit in the box, if x and y have these `variances` there.
    #[inline(always)]
    pub(super) fn is_near(&self, [point, direction]: [Vector3<S>; 2], variances: [S; 2]) -> bool {
        let offset = direction.mul_add(self.centre.z - point.z, point) - self.centre;
        let x = offset.x.abs() - direction.x.abs().mul_add(self.half.z, self.half.x);
        let y = offset.y.abs() - direction.y.abs().mul_add(self.half.z, self.half.y);
        let limit = S::of(EDGE_SIGMAS * EDGE_SIGMAS);
        (x * x.abs() <= limit * variances[0]) & (y * y.abs() <= limit * variances[1])
    }
}

impl<S: Real> Plane<S> {
    /// Returns the point at which the `ray` meets the plane.
    #[inline(always)]
    pub(super) fn intersection(&self, [point, direction]: [Vector3<S>; 2]) -> Vector3<S> {
        let normal = self.placement.w;
        direction.mul_add(
            (self.placement.translation - point).dot(normal) / direction.dot(normal),
            point,
        )
    }
}

/// A line's prediction on a module.
#[derive(Clone, Copy)]
pub(super) struct Projection<S: Real, const N: usize> {
    /// The position in the module's Cartesian coordinates, in mm.
    position: Vector3<S>,
    /// The local coordinates H x.
    pub local: [S; 2],
    /// The matrix H.
    pub rows: [[S; N]; 2],
}

impl<S: Real, const N: usize> Projection<S, N> {
    /// Returns H C Hᵀ, the covariance of the local coordinates of `line`.
    #[inline(always)]
    pub fn covariance(&self, line: &Line<S, N>) -> Symmetric2<S> {
        let product = Matrix(self.rows) * Matrix(line.covariance) * Matrix(self.rows).transposed();
        Symmetric([product[0][0].greater(S::ZERO), product[1][0], product[1][1].greater(S::ZERO)])
    }
}

impl<S: Real> Planes<S> {
    /// Projects the `ray` onto the module of `plane`. A fifth parameter moves x and y by `per_qop`, in mm GeV/e.
    #[inline(always)]
    pub(super) fn project<const N: usize>(
        &self,
        constants: ConstArena<'_>,
        plane: &Plane<S>,
        ray @ [point, direction]: [Vector3<S>; 2],
        per_qop: [S; 2],
    ) -> Projection<S, N> {
        let (position, surfaces) = (plane.intersection(ray), self.detector.surfaces());
        let (local, tangent) = surfaces.local_and_tangent_plane(
            constants,
            plane.module,
            &plane.placement,
            position,
            direction,
        );
        // The shifts of x and y, at a fixed z, for a unit shift of each local coordinate.
        let (u, v) = (
            direction.mul_add(-tangent.u.z, tangent.u),
            direction.mul_add(-tangent.v.z, tangent.v),
        );
        let (inverse, step) = (Matrix([[u.x, v.x], [u.y, v.y]]).inverse(), position.z - point.z);
        let mut rows = [[S::ZERO; N]; 2];
        for axis in 0..2 {
            let [x, y] = inverse[axis];
            let all = [x, y, x * step, y * step, x.mul_add(per_qop[0], y * per_qop[1])];
            #[expect(clippy::manual_memcpy, reason = "a copy would keep the rows out of registers")]
            for i in 0..N {
                rows[axis][i] = all[i];
            }
        }
        Projection { position: plane.placement.point_to_local(position), local, rows }
    }

    /// Returns whether a `projection` onto `plane` lies inside the module by at least `margin`, in mm.
    #[inline(always)]
    pub(super) fn is_inside<const N: usize>(
        &self,
        constants: ConstArena<'_>,
        plane: &Plane<S>,
        projection: &Projection<S, N>,
        margin: S,
    ) -> bool {
        self.detector.on(constants).contains(plane.module, projection.position, [-margin; 2])
    }

    /// Returns the variance of the slopes from scattering at `qop`, in material whose
    /// [`scattering`](Plane::scattering) is given. It is proportional to 1/(β p)².
    #[inline(always)]
    pub(super) fn scattering(&self, scattering: S, qop: S) -> S {
        scattering * qop.squared() * ((self.mass * qop).squared() + S::ONE)
    }
}
