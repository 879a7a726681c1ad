//! The material of a surface.

use std::sync::Arc;

use crate::material::{Material, Slab};

/// A homogeneous slab as the builder describes it: a material and a thickness. ACTS calls it
/// `MaterialSlab`. It is stored as a [`Slab`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sheet {
    /// The material of the sheet.
    pub material: Material,
    /// The thickness of the sheet, in mm.
    pub thickness: f64,
}

impl Sheet {
    /// Creates a sheet of `material` that is `thickness` mm thick.
    pub const fn new(material: Material, thickness: f64) -> Self {
        Self { material, thickness }
    }

    pub(super) fn slab(&self) -> Slab<f64> {
        Slab::new(self.material, self.thickness)
    }

    /// Returns whether the radiation length is positive, and the thickness, Z and molar density are
    /// neither negative nor absurdly large (10⁶ or more).
    fn is_valid(&self) -> bool {
        let Material { radiation_length, atomic_number, molar_density, .. } = self.material;
        let amounts = [self.thickness, atomic_number, molar_density];
        radiation_length > 0.0 && amounts.iter().all(|amount| (0.0..1e6).contains(amount))
    }
}

/// Material that varies over a surface: sheets in equidistant bins of the two local coordinates of
/// its [`Frame`](crate::geometry::Frame). A point outside the ranges gets the nearest bin.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MaterialMap {
    /// The lower and upper edge of the binned range, for each local coordinate.
    pub ranges: [[f64; 2]; 2],
    /// The number of bins along each local coordinate.
    pub bins: [u32; 2],
    /// The sheet of each bin. The first coordinate varies fastest.
    pub sheets: Vec<Sheet>,
}

impl MaterialMap {
    /// Creates a map with the given number of `bins` over the `ranges` of the two local
    /// coordinates. `sheets` needs one entry for each bin, with the first coordinate varying
    /// fastest.
    pub fn new(ranges: [[f64; 2]; 2], bins: [u32; 2], sheets: Vec<Sheet>) -> Self {
        Self { ranges, bins, sheets }
    }
}

/// The material of a surface.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum SurfaceMaterial {
    /// No material.
    #[default]
    None,
    /// A homogeneous slab.
    Slab(Sheet),
    /// A solid wire along the axis of a line surface. The sheet's thickness is the wire's radius.
    Rod(Sheet),
    /// A map of material that varies over the surface.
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
    /// Returns all sheets of the material: none, one, or one for each bin of a map.
    pub fn sheets(&self) -> &[Sheet] {
        match self {
            Self::None => &[],
            Self::Slab(sheet) | Self::Rod(sheet) => std::slice::from_ref(sheet),
            Self::Map(map) => &map.sheets,
        }
    }

    /// Returns the mean thickness in radiation lengths. A rod counts as 0, since few tracks hit it.
    pub fn radiation_lengths(&self) -> f64 {
        let sheets = if matches!(self, Self::Rod(_)) { &[] } else { self.sheets() };
        let sum: f64 = sheets.iter().map(|s| s.thickness / s.material.radiation_length).sum();
        sum / sheets.len().max(1) as f64
    }

    /// Returns why the material is invalid, or `None` if it is valid.
    pub(super) fn flaw(&self) -> Option<&'static str> {
        if !self.sheets().iter().all(Sheet::is_valid) {
            return Some("its X0 must be positive, and its thickness, Z and density not negative");
        }
        let Self::Map(map) = self else { return None };
        let bins = u64::from(map.bins[0]) * u64::from(map.bins[1]);
        let is_valid_map = bins > 0
            && bins == map.sheets.len() as u64
            && map.ranges.iter().all(|[low, high]| low < high && (high - low).is_finite());
        (!is_valid_map)
            .then_some("its material map needs bins of positive width, and a sheet for each bin")
    }
}
