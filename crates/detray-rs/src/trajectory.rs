//! Rays and helices about any axis, and their intersections with surfaces.
//!
//! To find an intersection, a trajectory is divided into *segments*, each short enough to be
//! approximated by a parabola.

use algebra::{Real, Scalar, Transform3, Vector3};

use crate::geometry::{Bounds, Frame, Shape};
use crate::{FreeState, Helix};

/// The path length to a surface is refined until a correction is below this, in mm.
const ACCURACY: f64 = 1e-2;
/// The maximum number of corrections in refining one path length.
const MAX_CORRECTIONS: u32 = 12;
/// The maximum length of a segment, in mm. It matters only for nearly straight tracks.
const MAX_SEGMENT_LENGTH: f64 = 1e5;
/// [`Trajectory::intersect`] gives up after this many segments, which cover about 6 km of a 1 GeV
/// track in 2 T.
const MAX_SEGMENTS: u32 = 100_000;

/// The trajectory of a track in a uniform magnetic field of any direction, or in no field. Path
/// lengths are measured in three dimensions, in mm from `position`.
///
/// ```
/// use algebra::{Transform3, Vector3};
/// use detray::Trajectory;
/// use detray::geometry::Straw;
///
/// let ray = Trajectory::ray(Vector3::new(-50.0, 3.0, 7.0), Vector3::new(1.0, 0.0, 0.0));
/// let wire = Transform3::translation(Vector3::ZERO);
/// let hit = ray.intersect::<Straw>(&wire, &[5.0, 100.0], 1000.0).unwrap();
/// assert_eq!((hit.path, hit.local), (50.0, [3.0, 7.0]));
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Trajectory<S: Scalar> {
    /// The point of the trajectory at path length 0, in mm.
    pub position: Vector3<S>,
    /// The unit tangent at `position`.
    pub direction: Vector3<S>,
    /// The rotation vector −(q/p) B, in rad/mm. The direction rotates about this vector, at a rate
    /// that equals its length.
    pub rotation_rate: Vector3<S>,
}

/// The intersection of a [`Trajectory`] with a shape.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Intersection<S: Real> {
    /// The path length from the trajectory's `position` to the intersection, in mm.
    pub path: S,
    /// The global position of the intersection, in mm.
    pub position: Vector3<S>,
    /// The local coordinates of the intersection, in the shape's [`Frame`].
    pub local: [S; 2],
}

algebra::wide!(Trajectory<S: Scalar> { position, direction, rotation_rate });

impl<S: Scalar> Trajectory<S> {
    /// Creates the trajectory of `state` in a uniform `field`, which is in GeV/(e mm).
    #[inline(always)]
    pub fn helix(state: &FreeState<S>, field: Vector3<S>) -> Self {
        Self {
            position: state.position,
            direction: state.direction,
            rotation_rate: field * -state.qop,
        }
    }

    /// Returns the same trajectory with its reference point moved along it by `path` mm. The
    /// direction follows from Rodrigues' rotation formula, and the position from its integral.
    #[inline(always)]
    pub fn at(&self, path: S) -> Self {
        let turn = self.rotation_rate * path;
        let angle2 = turn.dot(turn);
        // For the turning angle α, `even` is (1 − cos α)/α² and `odd` is (α − sin α)/α³.
        let (even, odd) = angle2.sqrt().sin_cos_remainders();
        let first_order = turn.cross(self.direction);
        let second_order = turn.cross(first_order);
        let chord = second_order.mul_add(odd, first_order.mul_add(even, self.direction));
        let rotated = first_order.mul_add((-angle2).mul_add(odd, S::ONE), self.direction);
        Self {
            position: chord.mul_add(path, self.position),
            direction: second_order.mul_add(even, rotated),
            rotation_rate: self.rotation_rate,
        }
    }

    /// Returns the helix that the z component of the field alone would give.
    #[inline(always)]
    pub(crate) fn about_z(&self) -> Helix<S> {
        Helix {
            position: self.position,
            direction: self.direction,
            turn_rate: self.rotation_rate.z,
        }
    }
}

impl<S: Real> Trajectory<S> {
    /// Creates a straight line through `position` along the unit vector `direction`.
    #[inline(always)]
    pub fn ray(position: Vector3<S>, direction: Vector3<S>) -> Self {
        Self { position, direction, rotation_rate: Vector3::ZERO }
    }

    /// Returns the first intersection, at a path length from 0 to `limit` mm, with the shape `T`
    /// that has the given `placement` and `bounds`.
    #[inline(always)]
    pub fn intersect<T: Shape>(
        &self,
        placement: &Transform3<S>,
        bounds: &[S],
        limit: S,
    ) -> Option<Intersection<S>> {
        let mut padded: Bounds<S> = [S::ZERO; 8];
        for i in 0..padded.len() {
            padded[i] = if i < bounds.len() { bounds[i] } else { S::ZERO };
        }
        let surface =
            UnboundedSurface { frame: T::FRAME, placement: *placement, radius: padded[0] };
        self.first_inside(&surface, [S::ZERO, limit], |local| {
            T::contains(&padded, local, [S::ZERO; 2])
        })
    }

    /// Returns the first intersection with `surface`, between the path lengths `start` and `end`,
    /// that `is_inside` accepts. That function gets the point in the surface's Cartesian frame.
    #[inline(always)]
    pub(crate) fn first_inside(
        &self,
        surface: &UnboundedSurface<S>,
        [mut start, end]: [S; 2],
        is_inside: impl Fn(Vector3<S>) -> bool,
    ) -> Option<Intersection<S>> {
        let (segment_length, first) = (self.segment_length(), start);
        for _ in 0..MAX_SEGMENTS {
            let equation = self.at(start).parabola().surface_equation(surface);
            let (mut estimate, mut next_estimate) = equation.crossings(surface.frame);
            while estimate < S::INFINITY {
                // Segments overlap, so that the parabola's error loses no intersection at the
                // boundary between two segments.
                if estimate.abs() <= segment_length {
                    let path = self.refine_path(surface, start + estimate);
                    let Self { position, direction, .. } = self.at(path);
                    if (first..=end).contains(&path)
                        && is_inside(surface.placement.point_to_local(position))
                    {
                        let local = surface
                            .frame
                            .local_and_tangent_plane(
                                &surface.placement,
                                surface.radius,
                                position,
                                direction,
                            )
                            .0;
                        return Some(Intersection { path, position, local });
                    }
                }
                (estimate, next_estimate) = (next_estimate, S::INFINITY);
            }
            start += segment_length;
            if start > end + segment_length {
                break;
            }
        }
        None
    }

    /// Refines the estimate `path` to the path length of the nearest intersection with `surface`.
    /// Returns infinity if the iteration does not converge.
    #[inline(always)]
    pub(crate) fn refine_path(&self, surface: &UnboundedSurface<S>, mut path: S) -> S {
        for _ in 0..MAX_CORRECTIONS {
            let equation = self.at(path).parabola().surface_equation(surface);
            let is_line = surface.frame == Frame::Line;
            let mut correction =
                equation.root_with_slope(if is_line { S::ONE } else { equation.slope_sign() });
            if is_line && !correction.is_finite() {
                correction = equation.newton();
            }
            path += correction;
            if correction.abs() < S::of(ACCURACY) {
                return path;
            }
        }
        S::INFINITY
    }

    /// Returns the length s of a segment in mm, which is 1.5/√κ for the curvature κ in 1/mm. Over
    /// that length the parabola deviates from the trajectory by κ² s³/6: in 2 T, by 0.014 mm at a
    /// pT of 1 GeV, and by 0.03 mm at 0.2 GeV.
    #[inline(always)]
    pub(crate) fn segment_length(&self) -> S {
        let curvature = self.rotation_rate.cross(self.direction).norm();
        S::of(MAX_SEGMENT_LENGTH).lesser(S::of(1.5) / curvature.sqrt())
    }

    /// Returns the second-order expansion of the trajectory about `position`.
    #[inline(always)]
    pub(crate) fn parabola(&self) -> Parabola<S> {
        let quadratic = self.rotation_rate.cross(self.direction) * S::HALF;
        Parabola { position: self.position, direction: self.direction, quadratic }
    }
}

/// A plane, cylinder or line, placed in the detector and without bounds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct UnboundedSurface<S: Real> {
    pub frame: Frame,
    pub placement: Transform3<S>,
    /// The radius in mm, if the surface is a cylinder.
    pub radius: S,
}

/// The approximation `position + direction s + quadratic s²` of a track near one point, for the
/// path length s.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parabola<S: Real> {
    pub position: Vector3<S>,
    pub direction: Vector3<S>,
    pub quadratic: Vector3<S>,
}

impl<S: Real> Parabola<S> {
    #[inline(always)]
    pub fn point(&self, path: S) -> Vector3<S> {
        self.quadratic.mul_add(path, self.direction).mul_add(path, self.position)
    }

    /// Returns the same curve with its reference point moved along it by `path`.
    #[inline(always)]
    pub fn at(&self, path: S) -> Self {
        let direction = self.quadratic.mul_add(path + path, self.direction);
        Self { position: self.point(path), direction, quadratic: self.quadratic }
    }

    /// Returns a quadratic in the path length that is 0 on `surface`.
    ///
    /// For a plane it is the signed distance along the normal. For a cylinder of radius R it is
    /// r² − R², and for a line r dr/ds, where r is the distance from the surface's axis. The
    /// expressions for the cylinder and the line are truncated at second order.
    #[inline(always)]
    pub fn surface_equation(&self, surface: &UnboundedSurface<S>) -> SurfaceEquation<S> {
        let Transform3 { translation, u, v, w } = surface.placement;
        let offset = self.position - translation;
        if surface.frame.is_flat() {
            return SurfaceEquation([offset.dot(w), self.direction.dot(w), self.quadratic.dot(w)]);
        }
        let p = Vector3::new(offset.dot(u), offset.dot(v), S::ZERO);
        let d = Vector3::new(self.direction.dot(u), self.direction.dot(v), S::ZERO);
        let b = Vector3::new(self.quadratic.dot(u), self.quadratic.dot(v), S::ZERO);
        // r dr/ds, and its derivative.
        let (outward, rate) = (p.dot_xy(d), S::TWO.mul_add(p.dot_xy(b), d.dot_xy(d)));
        SurfaceEquation(if surface.frame == Frame::Line {
            [outward, rate, S::of(3.0) * d.dot_xy(b)]
        } else {
            [(-surface.radius).mul_add(surface.radius, p.dot_xy(p)), outward + outward, rate]
        })
    }

    /// Corrects `path`, a root of the surface equation, for the terms that were truncated for a
    /// cylinder or a line.
    #[inline(always)]
    pub fn refined(&self, surface: &UnboundedSurface<S>, path: S) -> S {
        if surface.frame.is_flat() {
            return path;
        }
        let equation = self.at(path).surface_equation(surface);
        let correction = equation.root_with_slope(equation.slope_sign());
        if correction.is_finite() { path + correction } else { path }
    }
}

/// A quadratic in the path length s whose roots are a track's intersections with a surface. It
/// holds the coefficients of 1, s and s².
#[derive(Clone, Copy, Debug)]
pub(crate) struct SurfaceEquation<S>(pub [S; 3]);

impl<S: Real> SurfaceEquation<S> {
    /// Returns 1 if the quadratic rises at s = 0, and therefore at its nearest root, and otherwise
    /// −1.
    #[inline(always)]
    pub fn slope_sign(&self) -> S {
        S::ONE.times_sign_of(self.0[1])
    }

    /// Returns the root at which the quadratic rises (`slope_sign` 1) or falls (−1), or infinity if
    /// there is none.
    #[inline(always)]
    pub fn root_with_slope(&self, slope_sign: S) -> S {
        let [c, b, a] = self.0;
        let root = b.mul_add(b, S::of(-4.0) * a * c).sqrt() * slope_sign;
        let (numerator, denominator) =
            if b * slope_sign > S::ZERO { (-(c + c), b + root) } else { (root - b, a + a) };
        let path = numerator / denominator;
        if path.is_finite() { path } else { S::INFINITY }
    }

    /// Returns the two intersections with a surface of type `frame`, the earlier first. A missing
    /// one is infinite.
    #[inline(always)]
    pub fn crossings(&self, frame: Frame) -> (S, S) {
        let rising = self.root_with_slope(S::ONE);
        // For a line, the falling root is the greatest distance and not the closest approach.
        let falling =
            if frame == Frame::Line { S::INFINITY } else { self.root_with_slope(-S::ONE) };
        (rising.lesser(falling), rising.greater(falling))
    }

    /// Returns the step of Newton's method from s = 0.
    #[inline(always)]
    pub fn newton(&self) -> S {
        -self.0[0] / self.0[1]
    }
}
