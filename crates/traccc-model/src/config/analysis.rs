//! The settings of the energy loss and of the extrapolation of tracks.

use serde::{Deserialize, Serialize};

use crate::Error;

/// The most surfaces that tracks can be extrapolated to.
const MAX_SURFACES: usize = 64;
/// The greatest length that describes a surface, in mm.
const MAX_LENGTH: f64 = 1e6;

section! {
    /// The settings of the clusters' charges, and of the tracks' specific energy loss dE/dx.
    Dedx {
        /// Whether measurements get their charge, and tracks their dE/dx. The flag `--dedx` sets it.
        enabled: bool = false,
        /// The fraction of a track's hits, those with the most charge per length, that its mean leaves out.
        truncation: f64 = 0.4 => 0.0..=0.9,
        /// The longest cell whose charge counts for dE/dx, in mm. The default leaves out strips, whose readout is
        /// often binary. Modules that the digitization calls digital never count.
        max_cell_length: f64 = 1.0 => 0.0..=100000.0,
    }
}

/// A surface that tracks are extrapolated to. Lengths are in mm.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Surface {
    /// A cylinder about the z axis. Its coordinates are r·φ and z.
    Cylinder {
        /// The radius.
        radius: f64,
        /// The least and the greatest z, if the cylinder has ends.
        z: Option<[f64; 2]>,
    },
    /// A disc about the z axis. Its coordinates are x and y.
    Disc {
        /// The position along the axis.
        z: f64,
        /// The least and the greatest radius, if the disc has edges.
        r: Option<[f64; 2]>,
    },
    /// An unbounded plane. Its coordinates are measured from `centre`, along `axis` and along `normal` × `axis`.
    Plane {
        /// The origin of the coordinates.
        centre: [f64; 3],
        /// A vector perpendicular to the plane.
        normal: [f64; 3],
        /// The direction of the first coordinate. Any part of it along `normal` is ignored.
        axis: [f64; 3],
    },
    /// The closest approach in x-y to a point, such as a decay vertex. The coordinates are d0 and z0 from there.
    Point {
        /// The point.
        position: [f64; 3],
    },
    /// The closest approach in x-y to the beam line. The coordinates are d0, and z0 from the beam spot.
    BeamLine {},
    /// The closest approach in x-y to the track's primary vertex. The coordinates are d0 and z0 from there.
    PrimaryVertex {},
}

impl Surface {
    /// Returns what the surface must be, if it is not.
    fn flaw(&self) -> Option<&'static str> {
        let are_lengths = |values: &[f64]| values.iter().all(|value| value.abs() <= MAX_LENGTH);
        let is_range = |range: Option<[f64; 2]>| range.is_none_or(|[low, high]| low < high);
        match *self {
            Self::Cylinder { radius, z }
                if !(radius > 0.0 && radius <= MAX_LENGTH && is_range(z)) =>
            {
                Some("a cylinder with a radius above 0 and up to 1e6, whose range of z rises")
            }
            Self::Disc { z, r }
                if !(are_lengths(&[z]) && is_range(r) && r.is_none_or(|r| r[0] >= 0.0)) =>
            {
                Some("a disc within 1e6 of the origin, whose range of r rises from 0 or more")
            }
            Self::Plane { centre, normal, axis } => {
                let [normal, axis] = [normal, axis].map(|v| algebra::Vector3::from(v).normalized());
                let is_valid = are_lengths(&centre) && normal.cross(axis).norm() > 1e-3;
                (!is_valid).then_some("a plane within 1e6 of the origin, whose normal and axis are neither 0 nor parallel")
            }
            Self::Point { position } if !are_lengths(&position) => {
                Some("a point within 1e6 of the origin")
            }
            _ => None,
        }
    }
}

section! {
    /// The settings of the extrapolation of tracks, which fills the table `extrapolations`.
    Extrapolation {
        /// The surfaces that every track is extrapolated to, up to 64. Each is one of these:
        /// `{ kind = "cylinder", radius = 1200, z = [-3000, 3000] }`, `{ kind = "disc", z = 3100, r = [0, 1200] }`,
        /// `{ kind = "plane", centre = [0, 0, 900], normal = [0, 0, 1], axis = [1, 0, 0] }`,
        /// `{ kind = "point", position = [1, 2, 3] }`, `{ kind = "beam-line" }` and `{ kind = "primary-vertex" }`.
        /// The ranges may be left out.
        surfaces: Vec<Surface>,
        /// The longest path from a track's nearest hit to a surface, in mm.
        max_path: f64 = 10000.0 => 1.0..=100000.0,
    }
}

impl Extrapolation {
    /// Fails if a setting is out of range, or a surface is not valid.
    pub(super) fn check(&self) -> Result<(), Error> {
        if self.surfaces.len() > MAX_SURFACES {
            let key = "extrapolation.surfaces".into();
            return Err(Error::Config { key, allowed: "a list of at most 64 surfaces" });
        }
        for (index, surface) in self.surfaces.iter().enumerate() {
            if let Some(allowed) = surface.flaw() {
                return Err(Error::Config {
                    key: format!("extrapolation.surfaces.{index}"),
                    allowed,
                });
            }
        }
        self.check_ranges("extrapolation.")
    }
}
