//! Making a full detector of modules and passive surfaces.

use super::geometry::{check_modules, check_volume};
use super::partition::{self, Walls};
use super::{Error, Extent, Geometry, Layer, Module, Portal, Surface, Volume, VolumeKind};

/// Collects the parts of a detector, and finds volumes and portals for them.
#[derive(Clone, Debug)]
pub struct DetectorBuilder {
    name: String,
    modules: Vec<Module>,
    passives: Vec<Surface>,
}

impl DetectorBuilder {
    /// An empty detector.
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), modules: Vec::new(), passives: Vec::new() }
    }

    /// Adds a module.
    pub fn module(&mut self, module: Module) -> &mut Self {
        self.modules([module])
    }

    /// Adds modules, such as those of a [`Barrel`](super::Barrel).
    pub fn modules(&mut self, modules: impl IntoIterator<Item = Module>) -> &mut Self {
        self.modules.extend(modules);
        self
    }

    /// Adds a surface that measures nothing.
    pub fn passive(&mut self, surface: Surface) -> &mut Self {
        self.passives.push(surface);
        self
    }

    /// Cuts a cylinder around everything into tubes, with a layer to each where that can be done.
    pub fn build(&self) -> Result<Geometry, Error> {
        let mut modules = self.modules.clone();
        modules.sort_by_key(Module::id);
        check_modules(&modules)?;
        let passives = self.passives.clone();
        check_volume(&Volume { passives, ..Volume::new(&*self.name, VolumeKind::Cylinder) }, 0)?;

        let layers = Layer::group(&modules);
        let extents: Vec<_> = self.passives.iter().map(Extent::of).collect();
        let cells = partition::volumes(&layers, &extents);
        let walls = Walls::new(&cells);
        let volumes = cells.iter().enumerate().map(|(index, cell)| {
            let role = if cell.layers.is_empty() { "gap" } else { "layer" };
            let volume = Volume {
                portals: portals(&walls, cell.extent),
                passives: cell.passives.iter().map(|&i| self.passives[i].clone()).collect(),
                ..Volume::new(format!("{role}_{index}"), VolumeKind::Cylinder)
            };
            let own = cell.layers.iter().flat_map(|&layer| &layers[layer].modules);
            (volume, own.map(|&module| modules[module as usize].clone()).collect())
        });
        Geometry::from_volumes(&self.name, volumes.collect())
    }
}

fn portals(walls: &Walls, extent: Extent) -> Vec<Portal> {
    let faces = (0..4).filter(|&face| face != 2 || extent.r[0] > 0.0);
    let portals = faces.flat_map(|face| {
        walls.behind(extent, face).into_iter().map(move |(span, volume)| match face {
            0 | 1 => Portal::new(Surface::disc(extent.z[face], span), volume),
            _ => Portal::new(Surface::cylinder(extent.r[face - 2], span), volume),
        })
    });
    portals.collect()
}
