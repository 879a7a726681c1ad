//! Conversion of detray's JSON files to a geometry.

use std::collections::HashMap;

use algebra::Transform3;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::payload::{self, File, NO_LINK, NO_VOLUME, PASSIVE, PORTAL, SENSITIVE};
use super::{Error, material, shapes};
use crate::builder::{Geometry, Module, Portal, Surface, SurfaceMaterial, Volume, VolumeKind};

/// The bits of an ACTS identifier that are its volume and its layer.
const ACTS_LAYER: u64 = 0xff00_fff0_0000_0000;

/// The name and the text of a file.
type NamedText = (String, String);

fn parse<T: DeserializeOwned>((name, text): &NamedText) -> Result<File<T>, Error> {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        let (whole, place) = (error.to_string(), format!(" at line {}", error.line()));
        Error { line: Some(error.line() as u64), ..Error::new(name, whole.replace(&place, ",")) }
    })
}

/// A surface as the file lists it. It becomes one [`Surface`] for each of its masks.
struct Entry {
    /// `PORTAL`, `SENSITIVE` or `PASSIVE`.
    kind: u64,
    id: u64,
    /// Whether `id` is the file's `source`, the experiment's identifier, and not detray's own.
    has_source: bool,
    /// The z of the surface's translation in the file, in mm.
    z: f64,
    /// The surface and the volume link of each mask.
    parts: Vec<(Surface, u64)>,
}

/// A volume that is being read, with its surfaces.
struct Contents {
    volume: Volume,
    entries: Vec<Entry>,
    /// The position in `entries` of each surface, by its `index_in_coll`.
    positions: HashMap<u64, usize>,
}

/// Reads a detector from `files`, each a name and its text. A JSON file with no `header` is
/// ignored.
///
/// # Errors
///
/// Fails if a file is malformed or has an unknown tag, if there is not exactly one geometry file,
/// or if the detector is invalid or uses a shape or a kind of material that is not supported.
pub fn read(files: &[(String, String)]) -> Result<Geometry, Error> {
    let (mut geometry, mut materials) = (None::<(&NamedText, String)>, Vec::new());
    for file in files {
        let Some(header) = parse::<IgnoredAny>(file)?.header else { continue };
        match &*header.common.tag {
            payload::GEOMETRY => {
                if let Some(((other, _), _)) = geometry.replace((file, header.common.detector)) {
                    return Err(Error::new(&file.0, format!("{other} is a geometry too")));
                }
            }
            payload::HOMOGENEOUS_MATERIAL | payload::MATERIAL_MAPS => {
                materials.push((file, header.common.tag));
            }
            payload::SURFACE_GRIDS => {}
            other => return Err(Error::new(&file.0, format!("the tag {other:?} is not detray's"))),
        }
    }
    let names = || files.iter().map(|file| &*file.0).collect::<Vec<_>>().join(", ");
    let (file, name) = geometry
        .ok_or_else(|| Error::new(names(), "no file has the tag \"geometry\" in its header"))?;

    let in_geometry = |cause| Error::new(&file.0, cause);
    let listed = parse::<payload::Volumes<payload::Volume>>(file)?.data;
    let mut volumes =
        read_volumes(listed.map_or(Vec::new(), |data| data.volumes)).map_err(in_geometry)?;
    for (file, tag) in materials {
        let outcome = if tag == payload::MATERIAL_MAPS {
            parse(file)?.data.map(|data| add_maps(&mut volumes, data))
        } else {
            parse(file)?.data.map(|data| add_homogeneous(&mut volumes, data))
        };
        outcome.transpose().map_err(|cause| Error::new(&file.0, cause))?;
    }
    let volumes =
        (0..).zip(volumes).map(|(index, contents)| classify_surfaces(index, contents)).collect();
    Geometry::from_volumes(&name, volumes).map_err(|error| in_geometry(error.to_string()))
}

/// Converts the volumes of a geometry file with their surfaces, which have no material yet.
fn read_volumes(listed: Vec<payload::Volume>) -> Result<Vec<Contents>, String> {
    let mut surfaces = 0;
    let volumes = (0..).zip(listed).map(|(index, listed)| {
        if listed.index != index {
            return Err(format!("volume {} is in place {index} of the list", listed.index));
        }
        let kind = match listed.kind {
            0 => VolumeKind::Cylinder,
            4 => VolumeKind::Cuboid,
            _ => VolumeKind::Other,
        };
        let volume =
            Volume { transform: listed.transform.into(), ..Volume::new(listed.name, kind) };
        let mut contents = Contents { volume, entries: Vec::new(), positions: HashMap::new() };
        for (place, surface) in listed.surfaces.into_iter().enumerate() {
            let local = surface.index_in_coll.unwrap_or(place as u64);
            let located = |cause| format!("surface {local} of volume {index}: {cause}");
            if contents.positions.insert(local, place).is_some() {
                return Err(located("another has the same `index_in_coll`".into()));
            }
            // The identifier that detray would give the surface, for files that state none. From
            // the top, its bit fields are the volume, the surface type, the surface's index, its
            // transform's index, and six spare bits that are all set.
            let identifier = index << 52 | SENSITIVE << 48 | surfaces << 27 | surfaces << 6 | 0x3f;
            contents.entries.push(read_entry(surface, identifier).map_err(located)?);
            surfaces += 1;
        }
        Ok(contents)
    });
    volumes.collect()
}

/// Converts one surface of the file. `identifier` is used if the file gives the surface none.
fn read_entry(surface: payload::Surface, identifier: u64) -> Result<Entry, String> {
    let (kind, transform) = (surface.kind, Transform3::from(surface.transform));
    let parts = surface.masks.iter().chain(&surface.mask).map(|mask| {
        let part = shapes::surface(transform, mask.shape, &mask.boundaries)?;
        part.flaw().map_or(Ok((part, mask.volume_link)), |flaw| Err(flaw.to_owned()))
    });
    let parts: Vec<_> = parts.collect::<Result<_, _>>()?;
    if ![PORTAL, SENSITIVE, PASSIVE].contains(&kind) {
        return Err(format!("its type is {kind}, not 0 (portal), 1 (sensitive) or 2 (passive)"));
    } else if parts.is_empty() || (kind == SENSITIVE && parts.len() > 1) {
        return Err("it needs a mask, and if it is sensitive no more than one".into());
    }
    let has_source = ![0, NO_LINK].contains(&surface.source);
    let detray_id = surface.identifier.filter(|&id| id != NO_LINK).unwrap_or(identifier);
    let id = if has_source { surface.source } else { detray_id };
    Ok(Entry { kind, id, has_source, z: transform.translation.z, parts })
}

/// Sets the material of a surface to the one that `read` returns for it.
fn add_material(
    volumes: &mut [Contents],
    [volume, surface]: [u64; 2],
    read: impl FnOnce(&Entry) -> Result<SurfaceMaterial, String>,
) -> Result<(), String> {
    let add = || {
        let contents = volumes.get_mut(volume as usize);
        let entry = contents.and_then(|c| c.entries.get_mut(*c.positions.get(&surface)?));
        let entry = entry.ok_or("the geometry has no such surface")?;
        let material = read(entry)?;
        for (part, _) in entry.parts.iter_mut().filter(|_| material != SurfaceMaterial::None) {
            if std::mem::replace(&mut part.material, material.clone()) != SurfaceMaterial::None {
                return Err("it has material already".into());
            }
            part.flaw().map_or(Ok(()), Err)?;
        }
        Ok(())
    };
    add().map_err(|cause: String| format!("surface {surface} of volume {volume}: {cause}"))
}

fn add_homogeneous(
    volumes: &mut [Contents],
    data: payload::Volumes<payload::VolumeMaterial>,
) -> Result<(), String> {
    for volume in &data.volumes {
        for item in volume.surface_material.iter().chain(&volume.material_rods) {
            let owner = [volume.volume_link, item.surface_idx];
            add_material(volumes, owner, |_| material::read_homogeneous(item))?;
        }
    }
    Ok(())
}

fn add_maps(volumes: &mut [Contents], data: payload::Grids<payload::Sheet>) -> Result<(), String> {
    for volume in &data.grids {
        for grid in &volume.grid_data {
            let read = |entry: &Entry| material::read_map(grid, &entry.parts[0].0, entry.z);
            add_material(volumes, [volume.volume_link, grid.owner_link], read)?;
        }
    }
    Ok(())
}

/// Sorts the surfaces of the volume `index` into portals, passive surfaces and modules.
fn classify_surfaces(
    index: u64,
    Contents { mut volume, entries, .. }: Contents,
) -> (Volume, Vec<Module>) {
    let (mut modules, mut layers) = (Vec::new(), HashMap::new());
    for Entry { kind, id, has_source, parts, .. } in entries {
        for (surface, link) in parts {
            if kind == PORTAL {
                let leaves_detector = link == NO_VOLUME || link == NO_LINK;
                let leads_to = (!leaves_detector).then(|| u32::try_from(link).unwrap_or(u32::MAX));
                volume.portals.push(Portal::new(surface, leads_to));
            } else if kind == PASSIVE {
                volume.passives.push(surface);
            } else {
                // The files have no layers. In a cylindrical volume, modules are grouped by the
                // ACTS layer in their `source`, and those without a source form one layer. In any
                // other volume, they are grouped by the distance of their plane from the origin,
                // rounded to 1 mm.
                let Surface { transform, mask, material } = surface;
                let key = match volume.kind {
                    VolumeKind::Cylinder if has_source => id & ACTS_LAYER,
                    VolumeKind::Cylinder => 0,
                    _ => transform.translation.dot(transform.w).round() as i64 as u64,
                };
                let next = layers.len() as u64;
                let layer = index << 32 | *layers.entry(key).or_insert(next);
                modules.push(Module::new(id, layer, transform, mask).with_material(material));
            }
        }
    }
    (volume, modules)
}
