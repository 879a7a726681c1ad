//! Material that is learnt from tracks.

/// Where a [`MaterialEstimate`] lies. Lengths are in mm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MaterialPlace {
    /// In each module of its layer, including the sensor.
    Modules,
    /// On a cylinder about the z axis.
    Cylinder {
        /// The cylinder's radius.
        radius: f64,
        /// Its least and its greatest z.
        z: [f64; 2],
    },
    /// On a ring about the z axis.
    Disc {
        /// The ring's z.
        z: f64,
        /// Its inner and its outer radius.
        r: [f64; 2],
    },
}

/// A piece of a detector's material, as the thickness of silicon that scatters tracks as much.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MaterialEstimate {
    /// Where it lies.
    pub place: MaterialPlace,
    /// The `volume_id` and `layer_id` of the layer that it belongs to, if any.
    pub layer: Option<[u64; 2]>,
    /// The thickness, in mm.
    pub thickness: f64,
    /// The standard deviation of that thickness, in mm.
    pub error: f64,
}
