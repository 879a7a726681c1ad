//! The types of unbounded surface, and their local coordinates.

use algebra::{Real, Transform3, Vector3};

use crate::navigator::project_tolerance;

/// The type of the unbounded surface that a shape lies on, which defines its two local coordinates.
/// x, y and z below are the axes of the surface's placement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Frame {
    /// The plane z = 0, with the coordinates x and y.
    Plane = 0,
    /// The plane z = 0, with the coordinates r and φ.
    Polar = 1,
    /// A cylinder about z, whose radius is the shape's first bound. The coordinates are rφ and z.
    Cylinder = 2,
    /// The z axis, as for a wire. A track "crosses" it at its closest approach. The coordinates are
    /// the signed distance of closest approach, and z. The distance is positive on the side to
    /// which the cross product of the axis and the track's direction points.
    Line = 3,
    /// The plane z = 0, for strips that fan out from a focus at x = 0 and y = −R, where R is the shape's first
    /// bound. The first coordinate is the x at which the line through the focus crosses y = 0, so it is constant
    /// along a strip. The second is the distance along that line, from the circle about the focus through the origin.
    Fan = 4,
}

impl Frame {
    /// Returns the frame whose discriminant is `number`.
    #[inline(always)]
    pub(crate) fn numbered(number: u32) -> Self {
        // With the last frame as the default, this would be a minimum of 16 bits; see `docs/kernels.md`.
        match number {
            1 => Self::Polar,
            2 => Self::Cylinder,
            3 => Self::Line,
            4 => Self::Fan,
            _ => Self::Plane,
        }
    }

    /// Returns whether the surface is the plane z = 0, in any coordinates.
    #[inline(always)]
    pub fn is_flat(self) -> bool {
        !matches!(self, Self::Cylinder | Self::Line)
    }

    /// Returns whether the coordinates depend on a radius, which is the shape's first bound.
    #[inline(always)]
    pub(crate) fn has_radius(self) -> bool {
        matches!(self, Self::Cylinder | Self::Fan)
    }

    /// Returns the local coordinates of a track that is on the surface at the global `position`,
    /// and the tangent plane there. `radius` matters only for a fan, and the track's `direction` only for a line.
    ///
    /// The plane's axes `u` and `v` are the derivatives of the position with respect to the local
    /// coordinates, so they need not be unit vectors. Its origin is chosen such that
    /// `point_to_global` maps the local coordinates to `position`.
    #[inline(always)]
    pub fn local_and_tangent_plane<S: Real>(
        self,
        placement: &Transform3<S>,
        radius: S,
        position: Vector3<S>,
        direction: Vector3<S>,
    ) -> ([S; 2], Transform3<S>) {
        let (local, axis) = (placement.point_to_local(position), placement.w);
        if self == Self::Plane {
            return ([local.x, local.y], *placement);
        } else if self == Self::Line {
            let u = axis.cross(direction).normalized();
            let plane = Transform3 { u, v: axis, w: u.cross(axis), ..*placement };
            return ([(position - placement.translation).dot(u), local.z], plane);
        }
        // The lower limits on the distances avoid a division by zero on the axis, or at the focus.
        let (coordinates, u, v, w) = if self == Self::Fan {
            // The point's y from the focus, and its distance from there. Both have the sign of the radius.
            let height = radius * (S::ONE + local.y / radius).greater(S::of(1e-6));
            let slope = local.x / height;
            let secant = slope.mul_add(slope, S::ONE).sqrt();
            // This form of distance − radius keeps its precision if the focus is far away.
            let along = local.y + local.x * slope / (secant + S::ONE);
            let outward = placement.u.mul_add(slope, placement.v) * (S::ONE / secant);
            let across =
                placement.v.mul_add(-slope, placement.u) * (height / (radius * secant.squared()));
            ([slope * radius, along], across, outward, axis)
        } else {
            let (r, phi) = (local.perp().greater(S::of(1e-9)), local.phi());
            let outward = placement.v.mul_add(local.y / r, placement.u * (local.x / r));
            let azimuthal = axis.cross(outward);
            if self == Self::Polar {
                ([r, phi], outward, azimuthal * r, axis)
            } else {
                ([r * phi, local.z], azimuthal, axis, outward)
            }
        };
        let translation = v.mul_add(-coordinates[1], u.mul_add(-coordinates[0], position));
        (coordinates, Transform3 { translation, u, v, w })
    }

    /// Returns the global position that has the given local coordinates. `radius` matters only for
    /// a cylinder or a fan, and the track's `direction` only for a line.
    #[inline(always)]
    pub fn position<S: Real>(
        self,
        placement: &Transform3<S>,
        radius: S,
        [first, second]: [S; 2],
        direction: Vector3<S>,
    ) -> Vector3<S> {
        let (r, phi, z) = match self {
            Self::Plane => return placement.point_to_global([first, second]),
            Self::Line => {
                let side = placement.w.cross(direction);
                let across = first / side.norm().greater(S::of(1e-9));
                return side.mul_add(across, placement.w.mul_add(second, placement.translation));
            }
            Self::Fan => {
                let slope = first / radius;
                let secant = slope.mul_add(slope, S::ONE).sqrt();
                let y = (second - first * slope / (secant + S::ONE)) / secant;
                return placement.point_to_global([slope.mul_add(y, first), y]);
            }
            Self::Polar => (first, second, S::ZERO),
            Self::Cylinder => (radius, first / radius, second),
        };
        let (sin, cos) = phi.sin_cos();
        placement.w.mul_add(z, placement.point_to_global([r * cos, r * sin]))
    }

    /// Projects a tolerance perpendicular to a track onto the two local coordinates, in mm.
    /// `direction` is the track's direction along the axes of the placement.
    #[inline(always)]
    pub(crate) fn local_tolerance<S: Real>(self, tolerance: S, direction: Vector3<S>) -> [S; 2] {
        let on_plane = project_tolerance(tolerance, direction);
        match self {
            Self::Plane | Self::Fan => on_plane,
            Self::Polar => [on_plane[0].greater(on_plane[1]); 2],
            // On a cylinder or a line, the tolerance along the axis grows as 1/sin of the track's
            // angle to the axis, by a factor of at most 10.
            _ => [tolerance, tolerance / direction.perp().greater(S::of(0.1))],
        }
    }
}
