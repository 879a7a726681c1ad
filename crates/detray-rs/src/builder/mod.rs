//! Building a detector from its modules and passive surfaces.

mod extent;
mod grids;
mod partition;
mod store;

use std::collections::BTreeMap;

use algebra::{Scalar, Transform3, Vector3};
pub use extent::Extent;

use crate::geometry::{Bounds, Cylinder, Frame, Ring, Shape};
use crate::material::Slab;

/// A detector that cannot be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is nothing to measure with.
    #[error("the detector has no modules")]
    NoModules,
    /// An identifier must name one module.
    #[error("two modules have the identifier {0}")]
    RepeatedModule(u64),
    /// Modules are flat.
    #[error("module {0} is not a plane")]
    CurvedModule(u64),
    /// Each layer needs a volume to itself.
    #[error("no cylinder or disc separates the layers of modules {0} and {1}")]
    InterlockedLayers(u64, u64),
    /// The metadata does not list a shape that the detector uses.
    #[error("the metadata has no shape numbered {0}")]
    UnknownShape(u32),
    /// The arena could not grow.
    #[error(transparent)]
    Memory(#[from] vecmem::Error),
}

/// A shape with its size.
#[derive(Clone, Copy, Debug)]
pub struct Mask {
    shape: u32,
    frame: Frame,
    bounds: Bounds<f64>,
    corners: [[f64; 2]; 4],
}

impl Mask {
    /// The shape `T` with these bounds, of which the first eight count.
    pub fn of<T: Shape>(given: &[f64]) -> Self {
        let bounds = std::array::from_fn(|i| given.get(i).copied().unwrap_or(0.0));
        Self { shape: T::ID, frame: T::FRAME, bounds, corners: T::corners(&bounds) }
    }
}

/// A mask in its place, with its material.
#[derive(Clone, Copy, Debug)]
struct Placed {
    transform: Transform3<f64>,
    mask: Mask,
    slab: Slab<f64>,
}

/// A sensor.
#[derive(Clone, Copy, Debug)]
pub struct Module {
    id: u64,
    layer: u64,
    surface: Placed,
}

impl Module {
    /// A module with no material. Those with the same `layer` form one barrel or one disc.
    pub fn new(id: u64, layer: u64, transform: Transform3<f64>, mask: Mask) -> Self {
        Self { id, layer, surface: Placed { transform, mask, slab: Slab::VACUUM } }
    }

    /// The same module, made of `slab`.
    pub fn with_material(mut self, slab: Slab<f64>) -> Self {
        self.surface.slab = slab;
        self
    }

    /// The experiment's identifier for it.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Its placement.
    pub fn transform(&self) -> &Transform3<f64> {
        &self.surface.transform
    }
}

/// Collects the parts of a detector.
#[derive(Clone, Debug, Default)]
pub struct DetectorBuilder {
    modules: Vec<Module>,
    passives: Vec<Placed>,
}

impl DetectorBuilder {
    /// An empty detector.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a module.
    pub fn module(&mut self, module: Module) -> &mut Self {
        self.modules.push(module);
        self
    }

    /// Adds a tube of material about the beam line, from `z[0]` to `z[1]`.
    pub fn passive_cylinder(&mut self, radius: f64, z: [f64; 2], slab: Slab<f64>) -> &mut Self {
        let transform = Transform3::translation(Vector3::ZERO);
        self.passives.push(Placed {
            transform,
            mask: Mask::of::<Cylinder>(&[radius, z[0], z[1]]),
            slab,
        });
        self
    }

    /// Adds a ring of material across the beam line, from `r[0]` to `r[1]`.
    pub fn passive_disc(&mut self, z: f64, r: [f64; 2], slab: Slab<f64>) -> &mut Self {
        let transform = Transform3::translation(Vector3::new(0.0, 0.0, z));
        self.passives.push(Placed { transform, mask: Mask::of::<Ring>(&r), slab });
        self
    }

    /// Sorts the modules by identifier, and gives each layer a volume.
    pub fn build(&self) -> Result<Geometry, Error> {
        let mut modules = self.modules.clone();
        modules.sort_by_key(Module::id);
        if modules.is_empty() {
            return Err(Error::NoModules);
        } else if let Some(pair) = modules.windows(2).find(|pair| pair[0].id == pair[1].id) {
            return Err(Error::RepeatedModule(pair[0].id));
        } else if let Some(module) = modules.iter().find(|m| m.surface.mask.frame != Frame::Plane) {
            return Err(Error::CurvedModule(module.id));
        }

        let mut members = BTreeMap::<u64, Vec<u32>>::new();
        for (index, module) in modules.iter().enumerate() {
            members.entry(module.layer).or_default().push(index as u32);
        }
        let mut layers: Vec<_> =
            members.into_values().map(|members| Layer::of(&modules, members)).collect();
        let passives: Vec<_> = self.passives.iter().map(Extent::of).collect();
        let volumes = partition::volumes(&layers, &passives).map_err(|pair| {
            let [a, b] = pair.map(|layer| modules[layers[layer].modules[0] as usize].id);
            Error::InterlockedLayers(a, b)
        })?;
        for volume in &volumes {
            if let Some(layer) = volume.layer {
                let supports =
                    volume.passives.iter().map(|&i| self.passives[i].slab.radiation_lengths());
                layers[layer].radiation_lengths += supports.sum::<f64>();
            }
        }
        Ok(Geometry { modules, passives: self.passives.clone(), layers, volumes })
    }
}

/// One barrel or one disc of modules.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Layer {
    /// Whether its modules face the beam line, rather than along it.
    pub is_barrel: bool,
    /// The box that holds its modules.
    pub extent: Extent,
    /// The thickness of its thickest module and of the passive surfaces in its volume.
    pub radiation_lengths: f64,
    /// Its modules' indices.
    pub modules: Vec<u32>,
}

impl Layer {
    fn of(all: &[Module], modules: Vec<u32>) -> Self {
        let surfaces = || modules.iter().map(|&i| &all[i as usize].surface);
        let along_beam: f64 = surfaces().map(|surface| surface.transform.w.z.powi(2)).sum();
        Self {
            is_barrel: along_beam < 0.5 * modules.len() as f64,
            extent: surfaces().map(Extent::of).fold(Extent::EMPTY, Extent::union),
            radiation_lengths: surfaces()
                .map(|s| s.slab.radiation_lengths())
                .fold(0.0, Scalar::greater),
            modules,
        }
    }

    /// Its range along itself: z in a barrel, r on a disc.
    pub fn along(&self) -> [f64; 2] {
        if self.is_barrel { self.extent.z } else { self.extent.r }
    }

    /// Its range across itself: r in a barrel, z on a disc.
    pub fn depth(&self) -> [f64; 2] {
        if self.is_barrel { self.extent.r } else { self.extent.z }
    }
}

/// A whole detector on the host, in double precision. [`store`](Self::store) makes it usable.
#[derive(Clone, Debug)]
pub struct Geometry {
    modules: Vec<Module>,
    passives: Vec<Placed>,
    layers: Vec<Layer>,
    volumes: Vec<partition::Cell>,
}

impl Geometry {
    /// The modules, in the order of their identifiers. A position here is a module's index.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// The index of the module with this identifier.
    pub fn module_index(&self, id: u64) -> Option<u32> {
        self.modules.binary_search_by_key(&id, Module::id).ok().map(|index| index as u32)
    }

    /// The layers.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The volumes' boxes.
    pub fn volumes(&self) -> impl ExactSizeIterator<Item = Extent> {
        self.volumes.iter().map(|volume| volume.extent)
    }
}
