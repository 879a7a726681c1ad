//! Storage of the volumes, portals and grids of the layer navigator.

use algebra::Real;
use vecmem::Image;

use super::{SurfaceTable, layer_grids};
use crate::builder::partition::Boundaries;
use crate::builder::{Error, Geometry};
use crate::geometry::NONE;
use crate::navigator::layers::{Neighbour, Portal, Volume, Volumes};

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
    let (mut grids, mut bins) = (Vec::new(), Vec::new());
    let boundaries = Boundaries::new(tubes);
    for (index, tube) in (0..).zip(tubes) {
        let mut grid = NONE;
        if let Some(layer) = tube.layers.first().map(|&layer| &geometry.layers()[layer]) {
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
        grids: image.push(&grids)?,
        bins: image.push_jagged(&bins)?,
    })
}
