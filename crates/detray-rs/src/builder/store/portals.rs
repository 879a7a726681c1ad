//! Storage of the volumes, portals and grids of the portal navigator.

use algebra::Real;
use vecmem::Image;

use super::{SurfaceTable, portal_grids};
use crate::builder::faces::faces;
use crate::builder::{Error, Geometry};
use crate::geometry::NONE;
use crate::navigator::BOUNDS_MARGIN;
use crate::navigator::portals::{Face, FacePortal, Volume, Volumes};

/// Writes the portal navigator's arrays into `image`. Adds the passive surfaces and the portals to
/// `surfaces`, and records there which volume each module is in.
pub(crate) fn store_portals<'a, S: Real>(
    geometry: &'a Geometry,
    surfaces: &mut SurfaceTable<'a>,
    image: &mut Image,
) -> Result<Volumes<S>, Error> {
    let (mut volumes, mut all_faces, mut portals) = (Vec::new(), Vec::new(), Vec::new());
    let (mut grids, mut bins) = (Vec::new(), Vec::new());
    for (index, volume) in (0..).zip(geometry.volumes()) {
        let modules = geometry.modules_in(index as usize);
        surfaces.assign_modules(index, modules);
        let (mut grid, mut max_segment_length) = (NONE, f64::INFINITY);
        if !modules.is_empty() {
            let built = portal_grids::grid(geometry, volume.kind, modules, &mut bins);
            (grid, max_segment_length) = (grids.len() as u32, built.1);
            grids.push(built.0);
        }

        let passives = surfaces.add(index, &volume.passives);
        let [first_portal, _] = surfaces.add(index, volume.portals.iter().map(|p| &p.surface));
        let (first_face, (faces, is_simple)) = (all_faces.len() as u32, faces(volume));
        for face in faces {
            let first = portals.len() as u32;
            portals.extend(face.portals.iter().map(|&i| FacePortal {
                surface: first_portal + i as u32,
                volume: volume.portals[i].leads_to.unwrap_or(NONE),
                has_material: (volume.portals[i].surface.material.radiation_lengths() > 0.0).into(),
                padding: 0,
            }));
            all_faces.push(Face {
                placement: face.surface.placement.cast(),
                radius: S::of(face.surface.radius),
                outward: S::of(face.outward),
                padding: [S::ZERO; 2],
                portals: [first, portals.len() as u32],
                unused: [0; 2],
            });
        }
        volumes.push(Volume {
            max_segment_length: S::of(max_segment_length),
            envelope: S::of(geometry.alignment_envelope + BOUNDS_MARGIN),
            padding: [S::ZERO; 2],
            faces: [first_face, all_faces.len() as u32],
            passives,
            grid,
            is_simple: is_simple.into(),
            unused: [0; 2],
        });
    }
    Ok(Volumes {
        volumes: image.push(&volumes)?,
        faces: image.push(&all_faces)?,
        portals: image.push(&portals)?,
        grids: image.push(&grids)?,
        bins: image.push_jagged(&bins)?,
    })
}
