//! Generators of the modules of barrel layers and endcap discs.

use std::f64::consts::TAU;

use algebra::{Transform3, Vector3};

use super::{Mask, Module, SurfaceMaterial};
use crate::geometry::{Rectangle, Trapezoid};

const Z: Vector3<f64> = Vector3::new(0.0, 0.0, 1.0);

/// The settings that all sensors of a layer share.
#[derive(Clone, Debug, Default)]
struct Sensors {
    material: SurfaceMaterial,
    /// The offset along the normal between overlapping neighbours, in mm.
    stagger: f64,
    /// The stereo angle (rad) and the gap (mm) between the two sensors of a stereo pair.
    stereo: Option<(f64, f64)>,
}

impl Sensors {
    /// Creates the modules at `placements`. Their identifiers follow ACTS: `volume` is in bits 56
    /// to 63, `layer` in bits 36 to 47, and the module's number, counted from 1, starts at bit 8.
    fn modules(
        &self,
        volume: u8,
        layer: u16,
        placements: Vec<(Transform3<f64>, Mask)>,
    ) -> Vec<Module> {
        let key = u64::from(volume) << 56 | u64::from(layer & 0xfff) << 36;
        let (sides, (angle, gap)) =
            self.stereo.map_or((&[0.0][..], (0.0, 0.0)), |s| (&[-0.5, 0.5], s));
        let sensors = placements.iter().flat_map(|&(place, mask)| {
            sides.iter().map(move |side| {
                let rotated = Transform3::rotation(Z * (angle * side));
                (Transform3 { translation: Z * (gap * side), ..rotated }.then(&place), mask)
            })
        });
        let modules = (1u64..).zip(sensors).map(|(number, (placement, mask))| {
            Module::new(key | number << 8, key, placement, mask)
                .with_material(self.material.clone())
        });
        modules.collect()
    }
}

/// Declares the setters of [`Sensors`].
macro_rules! sensor_setters {
    () => {
        /// Sets the material of each module. The default is none.
        pub fn material(mut self, material: impl Into<SurfaceMaterial>) -> Self {
            self.sensors.material = material.into();
            self
        }

        /// Sets the offset along the normal between overlapping neighbours, in mm. The default is
        /// 1.
        pub fn stagger(mut self, stagger: f64) -> Self {
            self.sensors.stagger = stagger;
            self
        }

        /// Replaces each module by a stereo pair: two modules that are `gap` mm apart, and rotated
        /// by `angle` rad relative to each other.
        pub fn stereo(mut self, angle: f64, gap: f64) -> Self {
            self.sensors.stereo = Some((angle, gap));
            self
        }
    };
}

/// A barrel layer: staves of rectangular modules around the z axis. A module's local y axis is
/// parallel to z.
///
/// ```
/// use detray::builder::{Barrel, DetectorBuilder, Endcap};
///
/// let disc = |z| Endcap::new(z).ring(70.0, 24, [8.0, 16.0, 35.0]);
/// let geometry = DetectorBuilder::new("small")
///     .modules(Barrel::new(40.0, 18, 10, [8.0, 30.0]).modules(1, 2))
///     .modules(disc(-400.0).modules(2, 2))
///     .modules(disc(400.0).modules(3, 2))
///     .build()?;
/// assert_eq!((geometry.layers().len(), geometry.modules().len()), (3, 228));
/// # Ok::<(), detray::builder::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Barrel {
    radius: f64,
    staves: u32,
    per_stave: u32,
    half_size: [f64; 2],
    tilt: f64,
    overlap: f64,
    sensors: Sensors,
}

impl Barrel {
    /// Creates a barrel of `staves` staves with `per_stave` modules each, centred at `radius` mm.
    /// `half_size` holds a module's half width and its half length along z, in mm.
    pub fn new(radius: f64, staves: u32, per_stave: u32, half_size: [f64; 2]) -> Self {
        let sensors = Sensors { stagger: 1.0, ..Sensors::default() };
        Self { radius, staves, per_stave, half_size, tilt: 0.14, overlap: 2.0, sensors }
    }

    /// Sets the angle between a module's normal and the radial direction, in rad. The default is
    /// 0.14.
    pub fn tilt(self, tilt: f64) -> Self {
        Self { tilt, ..self }
    }

    /// Sets the overlap in z of neighbouring modules on a stave, in mm. The default is 2.
    pub fn overlap(self, overlap: f64) -> Self {
        Self { overlap, ..self }
    }

    sensor_setters!();

    /// Returns the barrel's modules, with ACTS geometry identifiers in the given `volume` and
    /// `layer`.
    pub fn modules(&self, volume: u8, layer: u16) -> Vec<Module> {
        let (mask, pitch) =
            (Mask::of::<Rectangle>(&self.half_size), 2.0 * self.half_size[1] - self.overlap);
        let placements =
            (0..self.staves).flat_map(|stave| (0..self.per_stave).map(move |row| (stave, row)));
        let placements = placements.map(|(stave, row)| {
            let phi = TAU * f64::from(stave) / f64::from(self.staves);
            let r = self.radius + self.sensors.stagger * (f64::from(row % 2) - 0.5);
            let z = pitch * (f64::from(row) - 0.5 * f64::from(self.per_stave - 1));
            let w = Transform3::rotation(Z * (phi + self.tilt)).u;
            let translation = Transform3::rotation(Z * phi).place(Vector3::new(r, 0.0, z));
            (Transform3 { translation, u: Z.cross(w), v: Z, w }, mask)
        });
        self.sensors.modules(volume, layer, placements.collect())
    }
}

/// An endcap disc: rings of trapezoidal modules perpendicular to the z axis. A module's local y
/// axis points radially outwards.
#[derive(Clone, Debug)]
#[must_use]
pub struct Endcap {
    z: f64,
    /// For each ring, its radius in mm, its number of modules and their mask.
    rings: Vec<(f64, u32, Mask)>,
    sensors: Sensors,
}

impl Endcap {
    /// Creates a disc at `z` mm, with no rings yet.
    pub fn new(z: f64) -> Self {
        Self { z, rings: Vec::new(), sensors: Sensors { stagger: 1.0, ..Sensors::default() } }
    }

    /// Adds a ring of `modules` modules, centred at `radius` mm. `bounds` are those of a
    /// [`Trapezoid`].
    pub fn ring(mut self, radius: f64, modules: u32, bounds: [f64; 3]) -> Self {
        self.rings.push((radius, modules, Mask::of::<Trapezoid>(&bounds)));
        self
    }

    sensor_setters!();

    /// Returns the disc's modules, with ACTS geometry identifiers in the given `volume` and
    /// `layer`.
    pub fn modules(&self, volume: u8, layer: u16) -> Vec<Module> {
        let placements = (0u32..).zip(&self.rings).flat_map(|(ring, &(radius, modules, mask))| {
            (0..modules).map(move |i| {
                // Alternate modules and alternate rings are staggered, which gives four levels in
                // z, centred on the disc.
                let level = f64::from(2 * (ring % 2) + i % 2) - 1.5;
                let v = Transform3::rotation(Z * (TAU * f64::from(i) / f64::from(modules))).u;
                let translation = v * radius + Z * (self.z + self.sensors.stagger * level);
                (Transform3 { translation, u: v.cross(Z), v, w: Z }, mask)
            })
        });
        self.sensors.modules(volume, layer, placements.collect())
    }
}
