//! Writing a geometry into an arena.

mod layer_grids;
mod layers;
mod portal_grids;
mod portals;

use std::collections::HashMap;
use std::sync::Arc;

use algebra::Real;
pub(crate) use layers::store_layers;
pub(crate) use portals::store_portals;
use vecmem::Image;

use super::{Error, Geometry, MaterialMap, Sheet, Surface, SurfaceMaterial};
use crate::geometry::{self, DetectorView, Map, Metadata, NONE, Rod, Shapes, SurfacesView};
use crate::material::Slab;
use crate::navigator::Navigator;

impl Geometry {
    /// Writes the detector into `image`, in the precision of `M` and in the form that its navigator
    /// needs, and returns the view of it.
    ///
    /// # Errors
    ///
    /// Fails if `M` does not list a shape that the detector uses, if `M` has the layer navigator
    /// and the geometry does not [fit it](Self::fits_layer_navigator), or if the arena cannot grow.
    pub fn store<M: Metadata>(&self, image: &mut Image) -> Result<DetectorView<M>, Error> {
        let mut table = SurfaceTable(self.modules().iter().map(|m| (m.surface(), NONE)).collect());
        let volumes = M::Navigator::store(self, &mut table, image)?;
        let mut shapes = table.0.iter().map(|(surface, _)| surface.mask.shape());
        if let Some(shape) = shapes.find(|&shape| !M::Shapes::has(shape)) {
            return Err(Error::UnknownShape(shape));
        }
        Ok(DetectorView { surfaces: table.store(self.modules().len(), image)?, volumes })
    }
}

/// The surfaces of a detector that is being stored, each with the index of its volume. The modules
/// come first.
#[derive(Debug)]
pub struct SurfaceTable<'a>(Vec<(&'a Surface, u32)>);

impl<'a> SurfaceTable<'a> {
    /// Adds `surfaces` to `volume`, and returns their range of indices.
    fn add(&mut self, volume: u32, surfaces: impl IntoIterator<Item = &'a Surface>) -> [u32; 2] {
        let first = self.0.len() as u32;
        self.0.extend(surfaces.into_iter().map(|surface| (surface, volume)));
        [first, self.0.len() as u32]
    }

    /// Records that the modules with the indices `modules` are in `volume`.
    fn assign_modules(&mut self, volume: u32, modules: &[u32]) {
        modules.iter().for_each(|&module| self.0[module as usize].1 = volume);
    }

    /// Writes the surfaces with their transforms, bounds and material into `image`. `modules` is
    /// the number of modules.
    fn store<S: Real>(&self, modules: usize, image: &mut Image) -> Result<SurfacesView<S>, Error> {
        let (mut masks, mut known, mut materials) = (Vec::new(), HashMap::new(), Materials::new());
        let records = self.0.iter().map(|&(surface, volume)| {
            let bounds = surface.mask.bounds();
            let mask = *known.entry(bounds.map(f64::to_bits)).or_insert_with(|| {
                masks.push(bounds.map(S::of));
                masks.len() as u32 - 1
            });
            let (material_kind, material) = materials.add(&surface.material);
            let kinds =
                geometry::Surface::kinds(surface.mask.shape(), surface.mask.frame(), material_kind);
            geometry::Surface { kinds, mask, material, volume }
        });
        let records: Vec<_> = records.collect();
        let transforms: Vec<_> =
            self.0.iter().map(|(surface, _)| surface.transform.cast()).collect();
        Ok(SurfacesView {
            records: image.push(&records)?,
            transforms: image.push(&transforms)?,
            masks: image.push(&masks)?,
            slabs: image.push(&materials.slabs)?,
            rods: image.push(&materials.rods)?,
            maps: image.push(&materials.maps)?,
            modules: modules as u32,
        })
    }
}

/// The arrays of material, in which equal slabs and shared maps are stored once.
struct Materials<S: Real> {
    slabs: Vec<Slab<S>>,
    rods: Vec<Rod<S>>,
    maps: Vec<Map<S>>,
    /// The index of each stored slab, by the bits of its thickness, X₀, Z and molar density.
    known_slabs: HashMap<[u64; 4], u32>,
    /// The index of each stored map, by the address of the builder's map.
    known_maps: HashMap<*const MaterialMap, u32>,
}

impl<S: Real> Materials<S> {
    /// Creates the arrays with vacuum as slab 0, which all surfaces without material refer to.
    fn new() -> Self {
        let (slabs, known_slabs, known_maps) =
            (vec![Slab::VACUUM.cast()], HashMap::new(), HashMap::new());
        Self { slabs, rods: Vec::new(), maps: Vec::new(), known_slabs, known_maps }
    }

    /// Returns the index of the slab of `sheet`, and adds that slab if it is new.
    fn slab(&mut self, sheet: &Sheet) -> u32 {
        let m = &sheet.material;
        let key = [sheet.thickness, m.radiation_length, m.atomic_number, m.molar_density];
        *self.known_slabs.entry(key.map(f64::to_bits)).or_insert_with(|| {
            self.slabs.push(sheet.slab().cast());
            self.slabs.len() as u32 - 1
        })
    }

    /// Adds `material`, and returns its kind and its index in the array of that kind.
    fn add(&mut self, material: &SurfaceMaterial) -> (u8, u32) {
        match material {
            SurfaceMaterial::None => (geometry::Surface::SLAB, 0),
            SurfaceMaterial::Slab(sheet) => (geometry::Surface::SLAB, self.slab(sheet)),
            SurfaceMaterial::Rod(sheet) => {
                let rod =
                    Rod { radius: S::of(sheet.thickness), slab: self.slab(sheet), padding: 0 };
                self.rods.push(rod);
                (geometry::Surface::ROD, self.rods.len() as u32 - 1)
            }
            SurfaceMaterial::Map(map) => {
                let index = *self.known_maps.entry(Arc::as_ptr(map)).or_insert_with(|| {
                    let per_unit =
                        |i: usize| f64::from(map.bins[i]) / (map.ranges[i][1] - map.ranges[i][0]);
                    self.maps.push(Map {
                        min: map.ranges.map(|range| S::of(range[0])),
                        bins_per_unit: [0, 1].map(per_unit).map(S::of),
                        bins: map.bins,
                        first_slab: self.slabs.len() as u32,
                        padding: 0,
                    });
                    self.slabs.extend(map.sheets.iter().map(|sheet| sheet.slab().cast::<S>()));
                    self.maps.len() as u32 - 1
                });
                (geometry::Surface::MAP, index)
            }
        }
    }
}
