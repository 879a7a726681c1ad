//! Rays and helices about any axis, and where they meet surfaces.

use algebra::{Real, Scalar, Transform3, Vector3};

use crate::geometry::{Bounds, Frame, Shape};
use crate::{FreeState, Helix};

/// Corrections to a path are made until one is below this, in mm.
const ACCURACY: f64 = 1e-2;
const MAX_CORRECTIONS: u32 = 12;
/// A straight track is looked along this far at a time, in mm.
const LONGEST_PIECE: f64 = 1e5;
/// [`Trajectory::intersect`] gives up after so many pieces: some kilometres of a 1 GeV track in 2 T.
const MAX_PIECES: u32 = 100_000;

/// A track in a uniform field, or in none. Paths are lengths in space, in mm from `position`.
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
    /// A point of it.
    pub position: Vector3<S>,
    /// The unit tangent there.
    pub direction: Vector3<S>,
    /// The axis that the direction turns about, times the rate: −(q/p) B, in rad/mm.
    pub rotation_rate: Vector3<S>,
}

/// Where a [`Trajectory`] meets a shape.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Intersection<S: Real> {
    /// mm.
    pub path: S,
    /// The global position.
    pub position: Vector3<S>,
    /// The coordinates in the shape's [`Frame`].
    pub local: [S; 2],
}

algebra::wide!(Trajectory<S: Scalar> { position, direction, rotation_rate });

impl<S: Scalar> Trajectory<S> {
    /// The helix in the part of the field that is along z.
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
    /// A straight line.
    #[inline(always)]
    pub fn ray(position: Vector3<S>, direction: Vector3<S>) -> Self {
        Self { position, direction, rotation_rate: Vector3::ZERO }
    }

    /// The way of `state` in `field`, which is in GeV/(e mm).
    #[inline(always)]
    pub fn helix(state: &FreeState<S>, field: Vector3<S>) -> Self {
        Self {
            position: state.position,
            direction: state.direction,
            rotation_rate: field * -state.qop,
        }
    }

    /// The same trajectory, from the point `path` further on (Rodrigues' formula and its integral).
    #[inline(always)]
    pub fn at(&self, path: S) -> Self {
        let turn = self.rotation_rate * path;
        let angle2 = turn.dot(turn);
        let (even, odd) = angle2.sqrt().sin_cos_remainders();
        let once = turn.cross(self.direction);
        let twice = turn.cross(once);
        let chord = twice.mul_add(odd, once.mul_add(even, self.direction));
        let turned = once.mul_add((-angle2).mul_add(odd, S::ONE), self.direction);
        Self {
            position: chord.mul_add(path, self.position),
            direction: twice.mul_add(even, turned),
            rotation_rate: self.rotation_rate,
        }
    }

    /// The first point of the shape `T` at a path from 0 to `limit`.
    #[inline(always)]
    pub fn intersect<T: Shape>(
        &self,
        placement: &Transform3<S>,
        bounds: &[S],
        limit: S,
    ) -> Option<Intersection<S>> {
        let mut all: Bounds<S> = [S::ZERO; 8];
        for i in 0..all.len() {
            all[i] = if i < bounds.len() { bounds[i] } else { S::ZERO };
        }
        let surface = Unbounded { frame: T::FRAME, placement: *placement, radius: all[0] };
        self.first_inside(&surface, [S::ZERO, limit], |local| {
            T::contains(&all, local, [S::ZERO; 2])
        })
    }

    /// The first crossing of `surface` within `paths` whose point along the surface's axes `is_inside`.
    #[inline(always)]
    pub(crate) fn first_inside(
        &self,
        surface: &Unbounded<S>,
        [mut start, end]: [S; 2],
        is_inside: impl Fn(Vector3<S>) -> bool,
    ) -> Option<Intersection<S>> {
        let (piece, first) = (self.piece(), start);
        for _ in 0..MAX_PIECES {
            let height = self.at(start).parabola().height(surface);
            let (mut rough, mut later) = height.crossings(surface.frame);
            while rough < S::INFINITY {
                // Pieces overlap, so that the parabola's error loses nothing between two.
                if rough.abs() <= piece {
                    let path = self.settle(surface, start + rough);
                    let Self { position, direction, .. } = self.at(path);
                    if (first..=end).contains(&path)
                        && is_inside(surface.placement.point_to_local(position))
                    {
                        let local = surface
                            .frame
                            .local_and_tangent_plane(&surface.placement, position, direction)
                            .0;
                        return Some(Intersection { path, position, local });
                    }
                }
                (rough, later) = (later, S::INFINITY);
            }
            start += piece;
            if start > end + piece {
                break;
            }
        }
        None
    }

    /// The path to the crossing of `surface` that is nearest to `path`. Infinite if there is none.
    #[inline(always)]
    pub(crate) fn settle(&self, surface: &Unbounded<S>, mut path: S) -> S {
        for _ in 0..MAX_CORRECTIONS {
            let height = self.at(path).parabola().height(surface);
            let is_line = surface.frame == Frame::Line;
            let mut correction = height.crossing(if is_line { S::ONE } else { height.sense() });
            if is_line && !correction.is_finite() {
                correction = height.newton();
            }
            path += correction;
            if correction.abs() < S::of(ACCURACY) {
                return path;
            }
        }
        S::INFINITY
    }

    /// How far its parabola is good to some 0.03 mm: the error is κ² s³/6.
    #[inline(always)]
    pub(crate) fn piece(&self) -> S {
        let curvature = self.rotation_rate.cross(self.direction).norm();
        S::of(LONGEST_PIECE).lesser(S::of(1.5) / curvature.sqrt())
    }

    #[inline(always)]
    pub(crate) fn parabola(&self) -> Parabola<S> {
        let bend = self.rotation_rate.cross(self.direction) * S::HALF;
        Parabola { position: self.position, direction: self.direction, bend }
    }
}

/// A frame in its place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unbounded<S: Real> {
    pub frame: Frame,
    pub placement: Transform3<S>,
    /// Of a cylinder.
    pub radius: S,
}

/// `position + direction s + bend s²`: a track near one point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parabola<S: Real> {
    pub position: Vector3<S>,
    pub direction: Vector3<S>,
    pub bend: Vector3<S>,
}

impl<S: Real> Parabola<S> {
    #[inline(always)]
    pub fn point(&self, path: S) -> Vector3<S> {
        self.bend.mul_add(path, self.direction).mul_add(path, self.position)
    }

    /// The same curve, from `path` on.
    #[inline(always)]
    pub fn at(&self, path: S) -> Self {
        let direction = self.bend.mul_add(path + path, self.direction);
        Self { position: self.point(path), direction, bend: self.bend }
    }

    /// A function of the path that is 0 on `surface`. It rises along a plane's normal, outwards
    /// through a cylinder, and past a line.
    #[inline(always)]
    pub fn height(&self, surface: &Unbounded<S>) -> Height<S> {
        let Transform3 { translation, u, v, w } = surface.placement;
        let offset = self.position - translation;
        if matches!(surface.frame, Frame::Plane | Frame::Polar) {
            return Height([offset.dot(w), self.direction.dot(w), self.bend.dot(w)]);
        }
        let p = Vector3::new(offset.dot(u), offset.dot(v), S::ZERO);
        let d = Vector3::new(self.direction.dot(u), self.direction.dot(v), S::ZERO);
        let b = Vector3::new(self.bend.dot(u), self.bend.dot(v), S::ZERO);
        // r dr/ds, and its derivative.
        let (outward, rate) = (p.dot_xy(d), S::TWO.mul_add(p.dot_xy(b), d.dot_xy(d)));
        Height(if surface.frame == Frame::Line {
            [outward, rate, S::of(3.0) * d.dot_xy(b)]
        } else {
            [(-surface.radius).mul_add(surface.radius, p.dot_xy(p)), outward + outward, rate]
        })
    }

    /// `path`, a zero of the height, with the terms beyond the second order that a round surface has.
    #[inline(always)]
    pub fn refined(&self, surface: &Unbounded<S>, path: S) -> S {
        if matches!(surface.frame, Frame::Plane | Frame::Polar) {
            return path;
        }
        let height = self.at(path).height(surface);
        let correction = height.crossing(height.sense());
        if correction.is_finite() { path + correction } else { path }
    }
}

/// The coefficients of 1, s and s².
#[derive(Clone, Copy, Debug)]
pub(crate) struct Height<S>(pub [S; 3]);

impl<S: Real> Height<S> {
    /// 1 if it rises at the start, and so at its nearest zero; or else −1.
    #[inline(always)]
    pub fn sense(&self) -> S {
        S::ONE.times_sign_of(self.0[1])
    }

    /// The zero at which it rises (`sense` 1) or falls (−1). Infinite if there is none.
    #[inline(always)]
    pub fn crossing(&self, sense: S) -> S {
        let [c, b, a] = self.0;
        let root = b.mul_add(b, S::of(-4.0) * a * c).sqrt() * sense;
        let (above, below) =
            if b * sense > S::ZERO { (-(c + c), b + root) } else { (root - b, a + a) };
        let path = above / below;
        if path.is_finite() { path } else { S::INFINITY }
    }

    /// The crossings of a surface of `frame`, the earlier first. One that is missing is infinite.
    #[inline(always)]
    pub fn crossings(&self, frame: Frame) -> (S, S) {
        let rising = self.crossing(S::ONE);
        // There the track is furthest from a line.
        let falling = if frame == Frame::Line { S::INFINITY } else { self.crossing(-S::ONE) };
        (rising.lesser(falling), rising.greater(falling))
    }

    #[inline(always)]
    pub fn newton(&self) -> S {
        -self.0[0] / self.0[1]
    }
}
