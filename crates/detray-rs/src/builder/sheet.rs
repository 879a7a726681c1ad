//! The material of a surface.

use std::sync::Arc;

use crate::material::{Material, Slab};

/// A thickness of one substance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sheet {
    /// What it is made of.
    pub material: Material,
    /// mm.
    pub thickness: f64,
}

impl Sheet {
    /// `thickness` mm of `material`.
    pub const fn new(material: Material, thickness: f64) -> Self {
        Self { material, thickness }
    }

    pub(super) fn slab(&self) -> Slab<f64> {
        Slab::new(self.material, self.thickness)
    }

    fn is_valid(&self) -> bool {
        let Material { radiation_length, atomic_number, molar_density, .. } = self.material;
        let amounts = [self.thickness, atomic_number, molar_density];
        radiation_length > 0.0 && amounts.iter().all(|amount| (0.0..1e6).contains(amount))
    }
}

/// Sheets in equal bins of a surface's two coordinates, which are those of its
/// [`Frame`](crate::geometry::Frame). Beyond an edge, the bin at that edge counts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MaterialMap {
    /// Where the bins begin and end, for each coordinate.
    pub ranges: [[f64; 2]; 2],
    /// Their number along each.
    pub bins: [u32; 2],
    /// One for each bin. The first coordinate varies fastest.
    pub sheets: Vec<Sheet>,
}

impl MaterialMap {
    /// The fields say what each argument is.
    pub fn new(ranges: [[f64; 2]; 2], bins: [u32; 2], sheets: Vec<Sheet>) -> Self {
        Self { ranges, bins, sheets }
    }
}

/// What a surface is made of.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum SurfaceMaterial {
    /// Nothing.
    #[default]
    None,
    /// The same everywhere.
    Slab(Sheet),
    /// A wire on a line's axis, whose radius is the sheet's thickness.
    Rod(Sheet),
    /// It varies over the surface.
    Map(Arc<MaterialMap>),
}

impl From<Sheet> for SurfaceMaterial {
    fn from(sheet: Sheet) -> Self {
        Self::Slab(sheet)
    }
}

impl From<MaterialMap> for SurfaceMaterial {
    fn from(map: MaterialMap) -> Self {
        Self::Map(Arc::new(map))
    }
}

impl SurfaceMaterial {
    /// All that it is made of.
    pub fn sheets(&self) -> &[Sheet] {
        match self {
            Self::None => &[],
            Self::Slab(sheet) | Self::Rod(sheet) => std::slice::from_ref(sheet),
            Self::Map(map) => &map.sheets,
        }
    }

    /// The mean thickness in radiation lengths. A rod, which few tracks meet, has none.
    pub fn radiation_lengths(&self) -> f64 {
        let sheets = if matches!(self, Self::Rod(_)) { &[] } else { self.sheets() };
        let sum: f64 = sheets.iter().map(|s| s.thickness / s.material.radiation_length).sum();
        sum / sheets.len().max(1) as f64
    }

    pub(super) fn flaw(&self) -> Option<&'static str> {
        if !self.sheets().iter().all(Sheet::is_valid) {
            return Some("its X0 must be positive, and its thickness, Z and density not negative");
        }
        let Self::Map(map) = self else { return None };
        let bins = u64::from(map.bins[0]) * u64::from(map.bins[1]);
        let is_sound = bins > 0
            && bins == map.sheets.len() as u64
            && map.ranges.iter().all(|[low, high]| low < high && (high - low).is_finite());
        (!is_sound).then_some("its material map needs bins of some width, and a sheet for each")
    }
}
