//! What a reader of tracks must know of the detector's kind.

use algebra::{Transform3, Vector3};
use serde::{Deserialize, Serialize};

use crate::config::Finder;

/// The plane on which the parameters of tracks are given, in place of the perigee. A track crosses it at
/// `origin` + d0 `u` + z0 `v`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReferencePlane {
    /// The global position of the plane's origin, in mm.
    pub origin: [f64; 3],
    /// The unit vector along which `d0` is measured.
    pub u: [f64; 3],
    /// The unit vector along which `z0` is measured. The beam runs along `u` × `v`.
    pub v: [f64; 3],
}

impl ReferencePlane {
    /// Returns the transform from the plane's coordinates to global ones.
    pub fn placement(&self) -> Transform3<f64> {
        let [translation, u, v] = [self.origin, self.u, self.v].map(Vector3::from);
        Transform3 { translation, u, v, w: u.cross(v) }
    }
}

/// How the tracks of a run were found, and where their parameters are given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct TrackLayout {
    /// The finder that suits the detector, or that the settings name. It is never [`Finder::Auto`].
    pub finder: Finder,
    /// The plane on which the parameters are given, or `None` if they are given at the perigee.
    pub reference_plane: Option<ReferencePlane>,
    /// The identifiers of the modules behind a spectrometer's magnet. Only a track with hits there has a measured
    /// momentum.
    pub modules_behind_magnet: Vec<u64>,
}

/// The layout of a collider's tracks.
impl Default for TrackLayout {
    fn default() -> Self {
        Self::new(Finder::Collisions, None, Vec::new())
    }
}

impl TrackLayout {
    #[doc(hidden)]
    pub fn new(
        finder: Finder,
        plane: Option<Transform3<f64>>,
        modules_behind_magnet: Vec<u64>,
    ) -> Self {
        // Adding zero turns −0 into +0.
        let [origin, u, v] = plane.map_or([[0.0; 3]; 3], |plane| {
            [plane.translation, plane.u, plane.v].map(|vector| (vector + Vector3::ZERO).into())
        });
        Self {
            finder,
            reference_plane: plane.map(|_| ReferencePlane { origin, u, v }),
            modules_behind_magnet,
        }
    }

    /// Returns whether the detector is a row of planes: a telescope or a forward spectrometer.
    pub fn has_planes(&self) -> bool {
        matches!(self.finder, Finder::Telescope | Finder::Forward)
    }

    /// Returns whether this is the layout of a collider's tracks.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}
