//! The volumes of the layer navigator.

use algebra::Real;
use vecmem::Image;

use super::{SurfaceTable, layer_grids};
use crate::builder::partition::Walls;
use crate::builder::{Error, Geometry};
use crate::geometry::NONE;
use crate::navigator::layers::{Neighbour, Portal, Volume, Volumes};

pub(crate) fn store_layers<'a, S: Real>(
    geometry: &'a Geometry,
    surfaces: &mut SurfaceTable<'a>,
    image: &mut Image,
) -> Result<Volumes<S>, Error> {
    let cells = geometry.boxes.as_ref().map_err(|cause| Error::NotLayered(cause))?;
    let passives: Vec<_> = geometry.passives().collect();
    let (mut boxes, mut portals, mut neighbours) = (Vec::new(), Vec::new(), Vec::new());
    let (mut grids, mut bins) = (Vec::new(), Vec::new());
    let walls = Walls::new(cells);
    for (index, cell) in (0..).zip(cells) {
        let mut grid = NONE;
        if let Some(layer) = cell.layers.first().map(|&layer| &geometry.layers()[layer]) {
            grid = grids.len() as u32;
            grids.push(layer_grids::grid(geometry, layer, &mut bins));
            surfaces.place(index, &layer.modules);
        }
        boxes.push(Volume {
            r: cell.extent.r.map(S::of),
            z: cell.extent.z.map(S::of),
            portals: portals.len() as u32,
            passives: surfaces.add(index, cell.passives.iter().map(|&passive| passives[passive])),
            grid,
        });
        for face in 0..4 {
            let behind = walls.behind(cell.extent, face);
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
        boxes: image.push(&boxes)?,
        portals: image.push(&portals)?,
        neighbours: image.push(&neighbours)?,
        grids: image.push(&grids)?,
        bins: image.push_jagged(&bins)?,
    })
}
