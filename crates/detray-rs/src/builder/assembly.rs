//! Automatic construction of volumes and portals around modules and passive surfaces.

use super::geometry::{check_modules, check_volume};
use super::partition::{self, Boundaries, Tube};
use super::{Error, Extent, Geometry, Layer, Module, Portal, Surface, Volume, VolumeKind};

/// A builder that collects modules and passive surfaces, and derives volumes and portals for them.
#[derive(Clone, Debug)]
pub struct DetectorBuilder {
    name: String,
    modules: Vec<Module>,
    passives: Vec<Surface>,
}

impl DetectorBuilder {
    /// Creates a builder for a detector called `name`, with no surfaces yet.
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

    /// Adds a passive surface, which has material but measures nothing.
    pub fn passive(&mut self, surface: Surface) -> &mut Self {
        self.passives.push(surface);
        self
    }

    /// Builds the geometry. A cylinder around all surfaces is divided into volumes, each a tube
    /// about the z axis. Each layer gets a tube of its own wherever a cut at constant r or z can
    /// separate the layers.
    ///
    /// # Errors
    ///
    /// Fails if there are no modules or over 65,535 layers, if two modules have the same
    /// identifier, or if a surface is invalid.
    pub fn build(&self) -> Result<Geometry, Error> {
        let mut modules = self.modules.clone();
        modules.sort_by_key(Module::id);
        check_modules(&modules)?;
        let passives = self.passives.clone();
        check_volume(&Volume { passives, ..Volume::new(&*self.name, VolumeKind::Cylinder) }, 0)?;

        let layers = Layer::group(&modules);
        let extents: Vec<_> = self.passives.iter().map(Extent::of).collect();
        let tubes = partition::volumes(&layers, &extents);
        let mut geometry = assemble(&self.name, &modules, &layers, &self.passives, &tubes)?;
        geometry.has_derived_volumes = true;
        Ok(geometry)
    }
}

/// Returns the geometry that has a volume for each of `tubes`, which refer to `layers` and `passives` by index.
pub(super) fn assemble(
    name: &str,
    modules: &[Module],
    layers: &[Layer],
    passives: &[Surface],
    tubes: &[Tube],
) -> Result<Geometry, Error> {
    let boundaries = Boundaries::new(tubes);
    let volumes = tubes.iter().enumerate().map(|(index, tube)| {
        let role = if tube.layers.is_empty() { "gap" } else { "layer" };
        let volume = Volume {
            portals: portals(&boundaries, tube.extent),
            passives: tube.passives.iter().map(|&i| passives[i].clone()).collect(),
            ..Volume::new(format!("{role}_{index}"), VolumeKind::Cylinder)
        };
        let members = tube.layers.iter().flat_map(|&layer| &layers[layer].modules);
        (volume, members.map(|&module| modules[module as usize].clone()).collect())
    });
    Geometry::from_volumes(name, volumes.collect())
}

/// Returns the portals of the tube `extent`, one for each section of a face that leads into one
/// neighbour or out of the detector. The faces 0 to 3 are at lower z, upper z, inner r and outer r.
/// A tube that reaches the z axis has no inner face.
fn portals(boundaries: &Boundaries, extent: Extent) -> Vec<Portal> {
    let faces = (0..4).filter(|&face| face != 2 || extent.r[0] > 0.0);
    let portals = faces.flat_map(|face| {
        boundaries.behind(extent, face).into_iter().map(move |(span, volume)| match face {
            0 | 1 => Portal::new(Surface::disc(extent.z[face], span), volume),
            _ => Portal::new(Surface::cylinder(extent.r[face - 2], span), volume),
        })
    });
    portals.collect()
}
