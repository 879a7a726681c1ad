//! Reads ACTS's `tracking-geometry.json` and `material-map.json`, which describe surfaces in the same way.

mod binned;
mod geometry;
mod material_map;
mod surface;

pub(crate) use geometry::read_geometry;
pub(crate) use material_map::read_material_map;
use serde::Deserialize;

/// ACTS's `GeometryIdentifier`, by its fields. A field that is left out is 0.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(default)]
struct Identifier {
    volume: u64,
    boundary: u64,
    layer: u64,
    approach: u64,
    sensitive: u64,
    extra: u64,
}

impl Identifier {
    fn levels(&self) -> [u64; 3] {
        [self.volume, self.layer, self.sensitive]
    }

    /// Returns the `geometry_id` of a module.
    fn packed(&self) -> Result<u64, &'static str> {
        let id = crate::hits::module_id(self.levels()).ok();
        let id = id.filter(|_| (self.boundary | self.approach | self.extra) >> 8 == 0);
        let id = id.ok_or("a field of its identifier is too large")?;
        Ok(id | self.boundary << 48 | self.approach << 28 | self.extra)
    }
}

/// A volume, of which only the material is read.
#[derive(Deserialize)]
struct VolumeMaterial {
    material: Option<VolumeData>,
}

#[derive(Deserialize)]
struct VolumeData {
    #[serde(rename = "mapMaterial")]
    is_used: Option<bool>,
    data: Option<Vec<serde::de::IgnoredAny>>,
}

impl VolumeMaterial {
    /// Fails if the volume is filled with material, since leaving that out would make the tracks' errors too small.
    fn check(&self) -> Result<(), &'static str> {
        match &self.material {
            Some(VolumeData { is_used: None | Some(true), data: Some(data) })
                if !data.is_empty() =>
            {
                Err(
                    "it has material in volumes, which cannot be used: map all material onto surfaces",
                )
            }
            _ => Ok(()),
        }
    }
}
