//! A whole detector on the host.

use std::collections::{BTreeMap, HashSet};

use algebra::Scalar;

use super::partition::{self, Cell};
use super::{Error, Extent, Module, Surface, SurfaceMaterial, Volume, VolumeKind};
use crate::geometry::Frame;

const MAX_LAYERS: usize = u16::MAX as usize;

/// One barrel or one disc of modules.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Layer {
    /// Whether its modules face the beam line, rather than along it.
    pub is_barrel: bool,
    /// The box that holds its modules.
    pub extent: Extent,
    /// The thickness of its thickest module, and of the other surfaces of its volume that face as it does.
    pub radiation_lengths: f64,
    /// Its modules' indices.
    pub modules: Vec<u32>,
}

/// Whether a track along the z axis would cross `surface` more squarely than one from that axis.
fn is_across_beam(surface: &Surface) -> bool {
    matches!(surface.mask.frame(), Frame::Plane | Frame::Polar)
        && surface.transform.w.z.powi(2) >= 0.5
}

impl Layer {
    /// The layers of `all`, in the order of their keys.
    pub(super) fn group(all: &[Module]) -> Vec<Self> {
        let mut members = BTreeMap::<u64, Vec<u32>>::new();
        for (index, module) in (0..).zip(all) {
            members.entry(module.layer).or_default().push(index);
        }
        let layers = members.into_values().map(|modules| {
            let surfaces = || modules.iter().map(|&i| all[i as usize].surface());
            Self {
                is_barrel: 2 * surfaces().filter(|s| is_across_beam(s)).count() < modules.len(),
                extent: surfaces().map(Extent::of).fold(Extent::EMPTY, Extent::union),
                radiation_lengths: surfaces()
                    .map(|surface| surface.material.radiation_lengths())
                    .fold(0.0, Scalar::greater),
                modules,
            }
        });
        layers.collect()
    }

    /// The thickness of the surfaces of `volume`, other than modules, that face as a barrel or a disc does.
    fn support(volume: &Volume, is_barrel: bool) -> f64 {
        let passives: f64 = volume.passives.iter().map(|s| s.material.radiation_lengths()).sum();
        let portals = volume.portals.iter().map(|portal| &portal.surface);
        let facing = portals.filter(|surface| is_across_beam(surface) != is_barrel);
        passives + facing.map(|s| s.material.radiation_lengths()).fold(0.0, Scalar::greater)
    }

    /// Its range along itself: z in a barrel, r on a disc.
    pub fn range_along(&self) -> [f64; 2] {
        if self.is_barrel { self.extent.z } else { self.extent.r }
    }

    /// Its range across itself: r in a barrel, z on a disc.
    pub fn range_across(&self) -> [f64; 2] {
        if self.is_barrel { self.extent.r } else { self.extent.z }
    }
}

/// A whole detector on the host, in double precision. [`store`](Self::store) makes it usable.
#[derive(Clone, Debug)]
pub struct Geometry {
    name: String,
    modules: Vec<Module>,
    layers: Vec<Layer>,
    volumes: Vec<Volume>,
    /// The modules of each volume.
    contents: Vec<Vec<u32>>,
    /// The layer navigator's volumes, or why it has none.
    pub(super) boxes: Result<Vec<Cell>, &'static str>,
    pub(super) play: f64,
}

impl Geometry {
    /// A detector of `volumes`, each with its modules. Portals name volumes by their places here.
    ///
    /// Whether the volumes are closed and their portals meet is left to [`check`](crate::check).
    pub fn from_volumes(name: &str, volumes: Vec<(Volume, Vec<Module>)>) -> Result<Self, Error> {
        let (volumes, modules): (Vec<_>, Vec<_>) = volumes.into_iter().unzip();
        volumes.iter().try_for_each(|volume| check_volume(volume, volumes.len()))?;
        let mut modules: Vec<_> = (modules.into_iter().enumerate())
            .flat_map(|(volume, own)| own.into_iter().map(move |module| (volume, module)))
            .collect();
        modules.sort_by_key(|(_, module)| module.id());
        let (homes, modules): (Vec<_>, Vec<_>) = modules.into_iter().unzip();
        check_modules(&modules)?;

        let mut contents = vec![Vec::new(); volumes.len()];
        (0..).zip(&homes).for_each(|(module, &home)| contents[home].push(module));
        let (mut layers, mut sharers) = (Layer::group(&modules), vec![0.0; volumes.len()]);
        let home = |layer: &Layer| homes[layer.modules[0] as usize];
        layers.iter().for_each(|layer| sharers[home(layer)] += 1.0);
        let supports: Vec<_> = (volumes.iter())
            .map(|volume| [false, true].map(|is_barrel| Layer::support(volume, is_barrel)))
            .collect();
        for layer in &mut layers {
            let support = supports[home(layer)][usize::from(layer.is_barrel)];
            layer.radiation_lengths += support / sharers[home(layer)];
        }
        let boxes = boxes(&modules, &layers, &volumes);
        Ok(Self { name: name.to_owned(), modules, layers, volumes, contents, boxes, play: 0.0 })
    }

    /// What it is called.
    pub fn name(&self) -> &str {
        &self.name
    }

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

    /// The volumes.
    pub fn volumes(&self) -> &[Volume] {
        &self.volumes
    }

    /// The indices of the modules of a volume.
    pub fn modules_in(&self, volume: usize) -> &[u32] {
        &self.contents[volume]
    }

    /// The passive surfaces of all volumes.
    pub fn passives(&self) -> impl Iterator<Item = &Surface> {
        self.volumes.iter().flat_map(|volume| &volume.passives)
    }

    /// Whether it can be stored for the [`LayerNavigator`](crate::navigator::LayerNavigator). The
    /// error says why not.
    pub fn fits_layer_navigator(&self) -> Result<(), &'static str> {
        self.boxes.as_ref().map(|_| ()).map_err(|cause| *cause)
    }
}

fn flawed(surface: impl FnOnce() -> String, flaw: Option<&'static str>) -> Result<(), Error> {
    flaw.map_or(Ok(()), |cause| Err(Error::Surface { surface: surface(), cause }))
}

/// `modules` must be sorted.
pub(super) fn check_modules(modules: &[Module]) -> Result<(), Error> {
    if modules.is_empty() {
        return Err(Error::NoModules);
    } else if let Some(pair) = modules.windows(2).find(|pair| pair[0].id() == pair[1].id()) {
        return Err(Error::RepeatedModule(pair[0].id()));
    }
    let layers = modules.iter().map(|module| module.layer).collect::<HashSet<_>>().len();
    if layers > MAX_LAYERS {
        return Err(Error::TooManyLayers(layers));
    }
    modules.iter().try_for_each(|m| flawed(|| format!("module {}", m.id()), m.surface().flaw()))
}

pub(super) fn check_volume(volume: &Volume, volumes: usize) -> Result<(), Error> {
    for (index, portal) in volume.portals.iter().enumerate() {
        let flaw = match portal.leads_to {
            Some(link) if link as usize >= volumes => {
                Some("it leads to a volume that is not there")
            }
            _ if portal.surface.mask.frame() == Frame::Line => Some("a line cannot be a portal"),
            _ => portal.surface.flaw(),
        };
        flawed(|| format!("portal {index} of volume `{}`", volume.name), flaw)?;
    }
    volume.passives.iter().enumerate().try_for_each(|(index, surface)| {
        flawed(|| format!("passive surface {index} of volume `{}`", volume.name), surface.flaw())
    })
}

fn boxes(
    modules: &[Module],
    layers: &[Layer],
    volumes: &[Volume],
) -> Result<Vec<Cell>, &'static str> {
    let passives = || volumes.iter().flat_map(|volume| &volume.passives);
    let mut portals = volumes.iter().flat_map(|volume| &volume.portals);
    let mut surfaces = modules.iter().map(Module::surface).chain(passives());
    if volumes.iter().any(|volume| volume.kind != VolumeKind::Cylinder) {
        return Err("its volumes are not tubes about the z axis");
    } else if modules.iter().any(|module| module.surface().mask.frame() != Frame::Plane) {
        return Err("it has wires, cylinders or polar planes as modules");
    } else if !passives().all(Surface::is_concentric) {
        return Err("it has passive surfaces that are not tubes or discs about the z axis");
    } else if portals.any(|portal| portal.surface.material != SurfaceMaterial::None) {
        return Err("its portals have material");
    } else if surfaces.any(|surface| matches!(surface.material, SurfaceMaterial::Map(_))) {
        return Err("it has material maps");
    }
    let cells = partition::volumes(layers, &passives().map(Extent::of).collect::<Vec<_>>());
    let are_apart = cells.iter().all(|cell| cell.layers.len() <= 1);
    are_apart.then_some(cells).ok_or("no cylinder or disc separates some of its layers")
}
