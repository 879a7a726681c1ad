//! Writing a geometry into an arena.

use algebra::{Real, Scalar};
use vecmem::Image;

use super::{Error, Extent, Geometry, grids};
use crate::geometry::{DetectorView, Metadata, NONE, Neighbour, Portal, Shapes, Surface, Volume};

impl Geometry {
    /// Writes the detector into `image`, in the precision of `M`.
    pub fn store<M: Metadata>(&self, image: &mut Image) -> Result<DetectorView<M>, Error> {
        let mut placed: Vec<_> =
            self.modules.iter().map(|module| (&module.surface, NONE)).collect();
        let (mut volumes, mut portals, mut neighbours) = (Vec::new(), Vec::new(), Vec::new());
        let (mut grids, mut bins) = (Vec::new(), Vec::new());
        for (index, cell) in (0..).zip(&self.volumes) {
            let first_passive = placed.len() as u32;
            placed.extend(cell.passives.iter().map(|&passive| (&self.passives[passive], index)));
            let mut grid = NONE;
            if let Some(layer) = cell.layer.map(|layer| &self.layers[layer]) {
                grid = grids.len() as u32;
                grids.push(grids::grid(layer, &self.modules, &mut bins));
                layer.modules.iter().for_each(|&module| placed[module as usize].1 = index);
            }
            volumes.push(Volume {
                r: cell.extent.r.map(M::Scalar::of),
                z: cell.extent.z.map(M::Scalar::of),
                portals: portals.len() as u32,
                passives: [first_passive, placed.len() as u32],
                grid,
            });
            for face in 0..4 {
                let behind = self.behind(cell.extent, face);
                portals.push(Portal {
                    neighbours: neighbours.len() as u32,
                    neighbour_count: behind.len() as u32,
                });
                neighbours.extend(behind);
            }
        }

        let (mut surfaces, mut masks, mut slabs) = (Vec::new(), Vec::new(), Vec::new());
        for &(surface, volume) in &placed {
            let shape = surface.mask.shape;
            M::Shapes::frame(shape).ok_or(Error::UnknownShape(shape))?;
            let mask = intern(&mut masks, surface.mask.bounds.map(M::Scalar::of));
            surfaces.push(Surface {
                shape,
                mask,
                slab: intern(&mut slabs, surface.slab.cast()),
                volume,
            });
        }
        let transforms: Vec<_> =
            placed.iter().map(|(surface, _)| surface.transform.cast()).collect();
        Ok(DetectorView {
            volumes: image.push(&volumes)?,
            portals: image.push(&portals)?,
            neighbours: image.push(&neighbours)?,
            surfaces: image.push(&surfaces)?,
            transforms: image.push(&transforms)?,
            masks: image.push(&masks)?,
            slabs: image.push(&slabs)?,
            grids: image.push(&grids)?,
            grid_bins: image.push_jagged(&bins)?,
            modules: self.modules.len() as u32,
        })
    }

    /// The volumes that touch one face of `extent`, in order along it; or else the end of the world.
    fn behind<S: Real>(&self, extent: Extent, face: usize) -> Vec<Neighbour<S>> {
        let split = |e: Extent| if face < 2 { (e.z, e.r) } else { (e.r, e.z) };
        let (across, along) = split(extent);
        let side = face % 2;
        let mut touching: Vec<_> = (self.volumes().map(split).zip(0..))
            .filter(|((theirs, span), _)| {
                theirs[1 - side] == across[side] && span[0] < along[1] && span[1] > along[0]
            })
            .map(|((_, span), volume)| (span[1], volume))
            .collect();
        touching.sort_by(|a, b| a.0.total_cmp(&b.0));
        if touching.is_empty() {
            touching.push((along[1], NONE));
        }
        touching
            .into_iter()
            .map(|(end, volume)| Neighbour { end: S::of(end), volume, padding: 0 })
            .collect()
    }
}

/// The index of `value` in `table`, which gains it if it is new.
fn intern<T: PartialEq>(table: &mut Vec<T>, value: T) -> u32 {
    // Neighbouring modules are mostly alike, so the search starts at the end.
    table.iter().rposition(|known| *known == value).unwrap_or_else(|| {
        table.push(value);
        table.len() - 1
    }) as u32
}
