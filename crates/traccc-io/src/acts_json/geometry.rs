//! Reads a detector from `tracking-geometry.json`, the export of ACTS's Gen3 geometries.
//!
//! Its volumes and portals only supply the layers and the material. The tracker builds its own.

use std::collections::{BTreeMap, HashSet};

use detray::builder::{Mask, Module, Sheet, Surface, SurfaceMaterial};
use detray::geometry::{Cylinder, Ring, Shape};
use detray::material::Material;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::surface::{Slabs, SurfaceJson};
use super::{VolumeData, VolumeMaterial};
use crate::digitization::Digitization;
use crate::material::Materials;
use crate::surfaces::{DEFAULT_THICKNESS, ModuleInfo, Modules};
use crate::{Error, Source};

/// The length that is taken off each edge of a portal, in mm. Portals touch each other, and the tracker's own volumes
/// need a gap to pass through.
const EDGE_GAP: f64 = 0.02;

#[derive(Deserialize)]
#[serde(expecting = "ACTS's tracking geometry")]
struct File {
    #[serde(rename = "acts-geometry-volumes")]
    header: Option<Header>,
    #[serde(default)]
    surfaces: Vec<SurfaceJson>,
    #[serde(default)]
    portals: Vec<Portal>,
    #[serde(default)]
    volumes: Vec<Volume>,
    /// A key that only a material map has.
    #[serde(rename = "Surfaces")]
    material_map: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Header {
    format_version: u32,
}

#[derive(Deserialize)]
struct Portal {
    surface_id: u64,
}

#[derive(Deserialize)]
struct Volume {
    surface_id: Vec<u64>,
    material: Option<VolumeData>,
}

/// Returns a cylinder or a ring without the [`EDGE_GAP`] at its edges, and any other `surface` as it is.
fn trimmed(mut surface: Surface) -> Surface {
    let [first, second, third, ..] = *surface.mask.bounds();
    surface.mask = match surface.mask.shape() {
        Cylinder::ID if third - second > 1.0 => {
            Mask::of::<Cylinder>(&[first, second + EDGE_GAP, third - EDGE_GAP])
        }
        Ring::ID if second - first > 1.0 => {
            Mask::of::<Ring>(&[first + EDGE_GAP, second - EDGE_GAP])
        }
        _ => surface.mask,
    };
    surface
}

/// Reads the modules of `source`, and its material. Modules that have none are silicon if `is_material_replaced`, or if the
/// file has no material at all; its passive surfaces are then left out.
pub(crate) fn read_geometry(
    source: &Source,
    digitization: Option<&Digitization>,
    is_material_replaced: bool,
) -> Result<(Modules, Option<Materials>), Error> {
    let file: File =
        serde_json::from_str(&source.text()?).map_err(|error| Error::in_json(source, &error))?;
    let refuse = |cause: &str| Err(Error::in_file(source, cause));
    match file.header {
        Some(Header { format_version: 1 }) => {}
        Some(Header { format_version }) => {
            return refuse(&format!(
                "its format has version {format_version}, and only 1 can be read"
            ));
        }
        None if file.material_map.is_some() => {
            return refuse(
                "it is a material map: give it with --material, beside ACTS's detectors.csv",
            );
        }
        None => {
            return refuse(
                "it is not ACTS's tracking-geometry.json. For detray JSON, give the folder of its files",
            );
        }
    }
    // The other surfaces are parts of portals, which only lead to volumes.
    let mut used = HashSet::<u64>::from_iter(file.portals.iter().map(|portal| portal.surface_id));
    for Volume { surface_id, material } in file.volumes {
        used.extend(surface_id);
        if let (Err(cause), false) = (VolumeMaterial { material }.check(), is_material_replaced) {
            return refuse(cause);
        }
    }
    let has_material = !is_material_replaced
        && file.surfaces.iter().any(|given| !matches!(given.material, Slabs::None));
    let (mut modules, mut materials) = (BTreeMap::new(), Materials::default());
    for given in &file.surfaces {
        let fail = |cause: String| {
            Error::in_file(source, format!("surface {}: {cause}", given.surface_id))
        };
        if !given.sensitive {
            if has_material && used.contains(&given.surface_id) {
                materials.passives.extend(given.passives().map_err(fail)?.into_iter().map(trimmed));
            }
            continue;
        }
        let (levels, surface) = (given.geo_id.levels(), given.shape().map_err(fail)?);
        let id = given.geo_id.packed().map_err(|cause| fail(cause.into()))?;
        let slab = if let Slabs::Homogeneous(sheet) = given.material {
            Some(sheet.thickness)
        } else {
            None
        };
        let thickness = digitization.and_then(|cells| cells.thickness(levels)).or(slab);
        let material = match given.material_on(&surface).map_err(fail)? {
            SurfaceMaterial::None if !has_material => {
                Sheet::new(Material::SILICON, thickness.unwrap_or(DEFAULT_THICKNESS)).into()
            }
            own => own,
        };
        let module = Module::new(id, levels[0] << 32 | levels[1], surface.transform, surface.mask)
            .with_material(material);
        if modules.insert(id, (module, ModuleInfo { levels, thickness, cells: None })).is_some() {
            return Err(fail(format!("another module has its identifier {id}")));
        }
    }
    Ok((modules, has_material.then_some(materials)))
}
