//! Conversion of a geometry to detray's JSON files.

use serde::Serialize;

use super::payload::{self, NO_LINK, NO_VOLUME, PASSIVE, PORTAL, SENSITIVE};
use super::{Error, grids, material, shapes};
use crate::builder::{Geometry, Surface, VolumeKind};
use crate::geometry::Frame;

/// The release of detray whose format is written.
const VERSION: &str = "detray - 0.111.0";

/// Returns the name and the text of each JSON file of `geometry`. Files that would be empty are
/// omitted. If a builder has derived the volumes, each layer is written in a thin volume of its own.
///
/// # Errors
///
/// Fails if detray cannot represent the geometry: if it has over 4,094 volumes, a shape from
/// another crate, a material map on a line or on a part of a cylinder, or a volume in which homogeneous
/// material is on only some surfaces of each kind.
pub fn write(geometry: &Geometry) -> Result<Vec<(String, String)>, Error> {
    let failed = |cause| Error::new(geometry.name(), cause);
    let thin = geometry
        .with_thin_volumes()
        .transpose()
        .map_err(|error| Error::new(geometry.name(), error))?;
    let geometry = thin.as_ref().unwrap_or(geometry);
    if geometry.volumes().len() >= 0xfff {
        return Err(failed("detray supports at most 4,094 volumes".into()));
    }
    let (mut volumes, mut slabs, mut maps, mut bins) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (index, volume) in geometry.volumes().iter().enumerate() {
        let (surfaces, originals) = surfaces(geometry, index).map_err(failed)?;
        let (volume_link, numbered) = (index as u64, || (0..).zip(originals.iter().copied()));
        let surface_material: Vec<_> =
            numbered().filter_map(|(i, s)| material::write_homogeneous(i, &s.material)).collect();
        if !surface_material.is_empty() {
            slabs.push(payload::VolumeMaterial {
                volume_link,
                surface_material,
                material_rods: Vec::new(),
            });
        }
        let grid_data = numbered().filter_map(|(i, surface)| material::write_map(i, surface));
        let grid_data: Vec<_> = grid_data.collect::<Result<_, _>>().map_err(failed)?;
        if !grid_data.is_empty() {
            maps.push(payload::VolumeGrids { volume_link, grid_data });
        }
        let modules = numbered().filter(|&(i, _)| surfaces[i as usize].kind == SENSITIVE);
        let (modules, mut transform) = (Vec::from_iter(modules), volume.transform);
        if volume.kind == VolumeKind::Cylinder && !modules.is_empty() {
            let reference = grids::Reference::of(volume, &modules);
            transform = reference.placement(volume);
            let grid_data = vec![grids::grid(volume_link, reference, &modules)];
            bins.push(payload::VolumeGrids { volume_link, grid_data });
        }
        // These are detray's numbers for the types of volume.
        let kind = match volume.kind {
            VolumeKind::Cylinder => 0,
            VolumeKind::Cuboid => 4,
            VolumeKind::Other => 5,
        };
        let (name, transform) = (volume.name.clone(), transform.into());
        volumes.push(payload::Volume { name, index: volume_link, kind, transform, surfaces });
    }

    let name = geometry.name();
    let files = [
        (true, file(name, payload::GEOMETRY, payload::Volumes { volumes })),
        (
            !slabs.is_empty(),
            file(name, payload::HOMOGENEOUS_MATERIAL, payload::Volumes { volumes: slabs }),
        ),
        (!maps.is_empty(), file(name, payload::MATERIAL_MAPS, payload::Grids { grids: maps })),
        (!bins.is_empty(), file(name, payload::SURFACE_GRIDS, payload::Grids { grids: bins })),
    ];
    files.into_iter().filter(|file| file.0).map(|file| file.1).collect()
}

/// Returns the name and the text of the file that has the header `tag` and holds `data`.
fn file(detector: &str, tag: &str, data: impl Serialize) -> Result<(String, String), Error> {
    let common = payload::Common {
        version: VERSION.into(),
        detector: detector.into(),
        date: String::new(),
        tag: tag.into(),
    };
    let file = payload::File { header: Some(payload::Header { common }), data: Some(data) };
    let text = serde_json::to_string(&file).map_err(|e| Error::new(detector, e))?;
    let stem = detector.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
    Ok((format!("{stem}_{tag}.json"), text + "\n"))
}

/// Returns the surfaces of the volume `index` as the file lists them. Adjacent
/// portals may merge into one entry, so the function also returns the first [`Surface`] of each
/// entry.
fn surfaces(
    geometry: &Geometry,
    index: usize,
) -> Result<(Vec<payload::Surface>, Vec<&Surface>), String> {
    let (volume, self_link) = (&geometry.volumes()[index], index as u64);
    let modules = geometry.modules_in(index).iter().map(|&i| &geometry.modules()[i as usize]);
    let portals = volume.portals.iter().map(|portal| {
        (PORTAL, NO_LINK, &portal.surface, portal.leads_to.map_or(NO_VOLUME, u64::from))
    });
    let kinds: [Vec<_>; 3] = [
        modules.map(|module| (SENSITIVE, module.id(), module.surface(), self_link)).collect(),
        volume.passives.iter().map(|surface| (PASSIVE, NO_LINK, surface, self_link)).collect(),
        portals.collect(),
    ];
    // detray needs the surfaces of each kind to be consecutive, and also those that have homogeneous material.
    let is_homogeneous =
        |surface: &Surface| material::write_homogeneous(0, &surface.material).is_some();
    let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]]
        .into_iter()
        .map(|order| {
            let mut kinds = order.map(|kind| kinds[kind].clone());
            for (place, surfaces) in kinds.iter_mut().enumerate() {
                surfaces.sort_by_key(|entry| is_homogeneous(entry.2) == (place == 0));
            }
            kinds.concat()
        });
    let runs = |all: &[(_, _, &Surface, _)]| {
        let runs = all.chunk_by(|a, b| is_homogeneous(a.2) == is_homogeneous(b.2));
        runs.filter(|run| is_homogeneous(run[0].2)).count()
    };
    let all = std::iter::once(kinds.concat()).chain(orders).find(|all| runs(all) <= 1).ok_or_else(|| {
        format!("in the volume {}, detray cannot have homogeneous material on only some modules, some passive surfaces and some portals", volume.name)
    })?;

    let (mut entries, mut originals) = (Vec::<payload::Surface>::new(), Vec::<&Surface>::new());
    for (kind, source, surface, volume_link) in all {
        let unknown = || format!("detray has no shape numbered {}", surface.mask.shape());
        let (shape, boundaries) = shapes::numbers(surface).ok_or_else(unknown)?;
        let mask = payload::Mask { shape, volume_link, boundaries };
        match entries.last_mut().zip(originals.last()) {
            Some((last, first)) if last.kind == PORTAL && is_one_portal(first, surface) => {
                last.masks.push(mask);
            }
            _ => {
                entries.push(payload::Surface {
                    // The reader takes a source of 0 as missing, and then uses this identifier.
                    identifier: (kind == SENSITIVE).then_some(source),
                    kind,
                    source,
                    transform: surface.transform.into(),
                    masks: vec![mask],
                    mask: None,
                    index_in_coll: Some(originals.len() as u64),
                });
                originals.push(surface);
            }
        }
    }
    Ok((entries, originals))
}

/// Returns whether two portals can be written as two masks of one surface.
fn is_one_portal(a: &Surface, b: &Surface) -> bool {
    let radius = |s: &Surface| (s.mask.frame() == Frame::Cylinder).then(|| s.mask.bounds()[0]);
    (a.transform, a.mask.shape(), radius(a), &a.material)
        == (b.transform, b.mask.shape(), radius(b), &b.material)
}
