//! Storage of the volumes, portals and grids of the layer navigator.

use algebra::Real;
use vecmem::Image;

use super::{SurfaceTable, layer_grids};
use crate::builder::partition::Boundaries;
use crate::builder::{Error, Extent, Geometry, Layer, Surface, SurfaceMaterial};
use crate::geometry::{Frame, NONE};
use crate::material::Slab;
use crate::navigator::layers::{Neighbour, PassiveSheet, Portal, Volume, Volumes};

/// The least distance between a [`PassiveSheet`] and the depth of a parallel layer, in mm.
const CLEARANCE: f64 = 0.1;

/// Returns the sheet of the passive `surface`, which shares its volume with `layer`.
fn sheet<S: Real>(
    geometry: &Geometry,
    surface: &Surface,
    layer: Option<&Layer>,
) -> PassiveSheet<S> {
    let (Extent { r, z }, is_cylinder) =
        (Extent::of(surface), surface.mask.frame() == Frame::Cylinder);
    let (mut position, along) = if is_cylinder { (r[1], z) } else { (z[0], r.map(|r| r * r)) };
    if let Some(layer) = layer.filter(|layer| layer.is_barrel == is_cylinder) {
        let ([low, high], margin) = (layer.range_across(), geometry.alignment_envelope + CLEARANCE);
        if (low - margin..high + margin).contains(&position) {
            position = if position < low.midpoint(high) { low - margin } else { high + margin };
        }
    }
    let slab = match &surface.material {
        SurfaceMaterial::Slab(sheet) => sheet.slab(),
        _ => Slab::VACUUM,
    };
    PassiveSheet {
        position: S::of(position),
        along: along.map(S::of),
        radiation_lengths: S::of(slab.radiation_lengths()),
        xi: S::of(slab.xi()),
        is_cylinder: S::of_integer(is_cylinder.into()),
        padding: [S::ZERO; 2],
    }
}

/// Writes the layer navigator's arrays into `image`. Adds the passive surfaces to `surfaces`, and
/// records there which volume each module is in.
pub(crate) fn store_layers<'a, S: Real>(
    geometry: &'a Geometry,
    surfaces: &mut SurfaceTable<'a>,
    image: &mut Image,
) -> Result<Volumes<S>, Error> {
    let tubes = geometry.tubes.as_ref().map_err(|cause| Error::NotLayered(cause))?;
    let passives: Vec<_> = geometry.passives().collect();
    let (mut volumes, mut portals, mut neighbours) = (Vec::new(), Vec::new(), Vec::new());
    let (mut grids, mut bins, mut sheets) = (Vec::new(), Vec::new(), Vec::new());
    let boundaries = Boundaries::new(tubes);
    for (index, tube) in (0..).zip(tubes) {
        let mut grid = NONE;
        let layer = tube.layers.first().map(|&layer| &geometry.layers()[layer]);
        sheets
            .extend(tube.passives.iter().map(|&passive| sheet(geometry, passives[passive], layer)));
        if let Some(layer) = layer {
            grid = grids.len() as u32;
            grids.push(layer_grids::grid(geometry, layer, &mut bins));
            surfaces.assign_modules(index, &layer.modules);
        }
        volumes.push(Volume {
            r: tube.extent.r.map(S::of),
            z: tube.extent.z.map(S::of),
            portals: portals.len() as u32,
            passives: surfaces.add(index, tube.passives.iter().map(|&passive| passives[passive])),
            grid,
        });
        for face in 0..4 {
            let behind = boundaries.behind(tube.extent, face);
            portals.push(Portal {
                neighbours: neighbours.len() as u32,
                neighbour_count: behind.len() as u32,
            });
            neighbours.extend(behind.into_iter().map(|(span, volume)| Neighbour {
                end: S::of(span[1]),
                volume: volume.unwrap_or(NONE),
                padding: 0,
            }));
        }
    }
    Ok(Volumes {
        volumes: image.push(&volumes)?,
        portals: image.push(&portals)?,
        neighbours: image.push(&neighbours)?,
        sheets: image.push(&sheets)?,
        grids: image.push(&grids)?,
        bins: image.push_jagged(&bins)?,
    })
}
