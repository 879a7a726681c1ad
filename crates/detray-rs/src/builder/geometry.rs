//! The complete description of a detector on the host, and its validation.

use std::collections::{BTreeMap, HashSet};

use algebra::Scalar;

use super::partition::{self, Tube};
use super::{Error, Extent, Module, Surface, SurfaceMaterial, Volume, VolumeKind};
use super::{Mask, Portal};
use crate::geometry::{Fan, Frame, Shape, Trapezoid};

/// The maximum number of layers, which is set by the 16-bit layer index of a hit.
const MAX_LAYERS: usize = u16::MAX as usize;

/// One barrel layer or one endcap disc of modules.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Layer {
    /// Whether the layer is a barrel and not a disc. It is a disc if at least half of its modules
    /// are flat, with a normal within 45° of the z axis.
    pub is_barrel: bool,
    /// The range in r and z that contains the layer's modules.
    pub extent: Extent,
    /// The layer's thickness in radiation lengths: that of its thickest module, plus a share of the
    /// other material of its volume. That material is the passive surfaces and the thickest portal
    /// parallel to the layer, and the volume's layers share it equally.
    pub radiation_lengths: f64,
    /// The indices of the layer's modules.
    pub modules: Vec<u32>,
}

/// Returns whether `surface` is flat, with a normal within 45° of the z axis.
fn is_disc_like(surface: &Surface) -> bool {
    surface.mask.frame().is_flat() && surface.transform.w.z.powi(2) >= 0.5
}

impl Layer {
    /// Groups the modules `all` into layers, in ascending order of the `layer` that each module was
    /// created with.
    pub(super) fn group(all: &[Module]) -> Vec<Self> {
        let mut members = BTreeMap::<u64, Vec<u32>>::new();
        for (index, module) in (0..).zip(all) {
            members.entry(module.layer).or_default().push(index);
        }
        let layers = members.into_values().map(|modules| {
            let surfaces = || modules.iter().map(|&i| all[i as usize].surface());
            Self {
                is_barrel: 2 * surfaces().filter(|s| is_disc_like(s)).count() < modules.len(),
                extent: surfaces().map(Extent::of).fold(Extent::EMPTY, Extent::union),
                radiation_lengths: surfaces()
                    .map(|surface| surface.material.radiation_lengths())
                    .fold(0.0, Scalar::greater),
                modules,
            }
        });
        layers.collect()
    }

    /// Returns a bound on the material of a volume besides its modules, in radiation lengths. It is that of all
    /// `passives`, and of the thickest portal that is parallel to the layer, which is a barrel if `is_barrel` and
    /// otherwise a disc. A uniform surface that is given in pieces counts once.
    fn support(passives: &[&Surface], portals: &[Portal], is_barrel: bool) -> f64 {
        let mut pieces = Vec::from_iter(passives.iter().map(|surface| {
            let (Extent { r, z }, is_disc) = (Extent::of(surface), is_disc_like(surface));
            let (across, along) = if is_disc { (z[0], r) } else { (r[0], z) };
            ((is_disc, across, surface.material.radiation_lengths()), along)
        }));
        pieces.sort_by(|a, b| a.0.1.total_cmp(&b.0.1).then(a.1[0].total_cmp(&b.1[0])));
        let wholes = pieces.chunk_by(|a, b| a.0 == b.0 && (a.1[1] - b.1[0]).abs() < 1e-3);
        let passives: f64 = wholes.map(|whole| whole[0].0.2).sum();
        let portals = portals.iter().map(|portal| &portal.surface);
        let parallel = portals.filter(|surface| is_disc_like(surface) != is_barrel);
        passives + parallel.map(|s| s.material.radiation_lengths()).fold(0.0, Scalar::greater)
    }

    /// Returns the range that the layer covers, in mm: z for a barrel, r for a disc.
    pub fn range_along(&self) -> [f64; 2] {
        if self.is_barrel { self.extent.z } else { self.extent.r }
    }

    /// Returns the range of the layer's thickness, in mm: r for a barrel, z for a disc.
    pub fn range_across(&self) -> [f64; 2] {
        if self.is_barrel { self.extent.r } else { self.extent.z }
    }
}

/// The complete description of a detector on the host, in double precision. [`store`](Self::store)
/// writes it into an arena for propagation.
#[derive(Clone, Debug)]
pub struct Geometry {
    name: String,
    modules: Vec<Module>,
    layers: Vec<Layer>,
    volumes: Vec<Volume>,
    /// The indices of the modules of each volume.
    contents: Vec<Vec<u32>>,
    /// The volumes for the layer navigator, or the reason why that navigator cannot handle the
    /// geometry.
    pub(super) tubes: Result<Vec<Tube>, &'static str>,
    /// The distance by which alignment may move a module, in mm.
    pub(super) alignment_envelope: f64,
    /// Whether a [`DetectorBuilder`](super::DetectorBuilder) has chosen the volumes.
    pub(super) has_derived_volumes: bool,
}

impl Geometry {
    /// Creates a geometry from `volumes`, each with its modules. A portal refers to a volume by its
    /// position in this list.
    ///
    /// This does not test whether the volumes are closed and their portals match;
    /// [`check`](crate::check) does.
    ///
    /// # Errors
    ///
    /// Fails if there are no modules or over 65,535 layers, if two modules have the same
    /// identifier, if a surface is invalid, or if a portal leads to a volume that does not exist.
    pub fn from_volumes(name: &str, volumes: Vec<(Volume, Vec<Module>)>) -> Result<Self, Error> {
        let (volumes, modules): (Vec<_>, Vec<_>) = volumes.into_iter().unzip();
        volumes.iter().try_for_each(|volume| check_volume(volume, volumes.len()))?;
        let mut modules: Vec<_> = (modules.into_iter().enumerate())
            .flat_map(|(volume, members)| members.into_iter().map(move |module| (volume, module)))
            .collect();
        modules.sort_by_key(|(_, module)| module.id());
        let (volume_indices, modules): (Vec<_>, Vec<_>) = modules.into_iter().unzip();
        check_modules(&modules)?;

        let mut contents = vec![Vec::new(); volumes.len()];
        (0..).zip(&volume_indices).for_each(|(module, &volume)| contents[volume].push(module));
        let (mut layers, mut layers_in_volume) = (Layer::group(&modules), vec![0.0; volumes.len()]);
        let volume_of = |layer: &Layer| volume_indices[layer.modules[0] as usize];
        layers.iter().for_each(|layer| layers_in_volume[volume_of(layer)] += 1.0);
        let supports: Vec<_> = (volumes.iter())
            .map(|volume| {
                [false, true].map(|is_barrel| {
                    Layer::support(&Vec::from_iter(&volume.passives), &volume.portals, is_barrel)
                })
            })
            .collect();
        let tubes = layer_tubes(&modules, &layers, &volumes);
        if let Ok(tubes) = &tubes {
            // A file may have a layer's support in a gap volume beside it, whereas its tube has both.
            let passives = Vec::from_iter(volumes.iter().flat_map(|volume| &volume.passives));
            for tube in tubes.iter().filter(|tube| !tube.layers.is_empty()) {
                let own = Vec::from_iter(tube.passives.iter().map(|&index| passives[index]));
                let layer = &mut layers[tube.layers[0]];
                layer.radiation_lengths += Layer::support(&own, &[], layer.is_barrel);
            }
        } else {
            for layer in &mut layers {
                let support = supports[volume_of(layer)][usize::from(layer.is_barrel)];
                layer.radiation_lengths += support / layers_in_volume[volume_of(layer)];
            }
        }
        Ok(Self {
            name: name.to_owned(),
            modules,
            layers,
            volumes,
            contents,
            tubes,
            alignment_envelope: 0.0,
            has_derived_volumes: false,
        })
    }

    /// Turns the trapezoids among the modules that `is_fan` selects into [`Fan`]s. Other shapes stay as they are, and
    /// so does a trapezoid whose sides are parallel to within 10⁻⁶ rad.
    ///
    /// # Errors
    ///
    /// Fails if one of them is a triangle, whose strips would meet.
    pub fn with_fans(mut self, is_fan: impl Fn(&Module) -> bool) -> Result<Self, Error> {
        for module in self.modules.iter_mut().filter(|module| is_fan(module)) {
            let (shape, bounds @ &[low, high, y, ..]) =
                (module.surface.mask.shape(), module.surface.mask.bounds());
            if shape == Trapezoid::ID && (high - low).abs() > 1e-6 * y.greater(high) {
                let flaw = (low * high == 0.0)
                    .then_some("the strips of a fan must not meet on the module");
                module.surface.mask = Mask::of::<Fan>(&Fan::bounds(bounds));
                surface_error(
                    || format!("module {}", module.id()),
                    flaw.or(module.surface.flaw()),
                )?;
            }
        }
        self.tubes = layer_tubes(&self.modules, &self.layers, &self.volumes);
        Ok(self)
    }

    /// Returns the detector's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the modules, sorted by identifier. A module's position in this list is its index.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// Returns the index of the module with the identifier `id`, if there is one.
    pub fn module_index(&self, id: u64) -> Option<u32> {
        self.modules.binary_search_by_key(&id, Module::id).ok().map(|index| index as u32)
    }

    /// Returns the barrel layers and endcap discs.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// Returns the volumes, in the order in which portals refer to them.
    pub fn volumes(&self) -> &[Volume] {
        &self.volumes
    }

    /// Returns the indices of the modules in the volume with the index `volume`.
    pub fn modules_in(&self, volume: usize) -> &[u32] {
        &self.contents[volume]
    }

    /// Returns the passive surfaces of all volumes.
    pub fn passives(&self) -> impl Iterator<Item = &Surface> {
        self.volumes.iter().flat_map(|volume| &volume.passives)
    }

    /// Tests whether the geometry can be stored for the
    /// [`LayerNavigator`](crate::navigator::LayerNavigator).
    ///
    /// # Errors
    ///
    /// Returns the reason if it cannot.
    pub fn fits_layer_navigator(&self) -> Result<(), &'static str> {
        self.tubes.as_ref().map(|_| ()).map_err(|cause| *cause)
    }
}

/// Returns an error if there is a `flaw`. `surface` gives the description of the faulty surface.
fn surface_error(
    surface: impl FnOnce() -> String,
    flaw: Option<&'static str>,
) -> Result<(), Error> {
    flaw.map_or(Ok(()), |cause| Err(Error::Surface { surface: surface(), cause }))
}

/// Validates `modules`, which must be sorted by identifier.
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
    modules
        .iter()
        .try_for_each(|m| surface_error(|| format!("module {}", m.id()), m.surface().flaw()))
}

/// Validates the surfaces of `volume`, in a detector that has the given number of `volumes`.
pub(super) fn check_volume(volume: &Volume, volumes: usize) -> Result<(), Error> {
    for (index, portal) in volume.portals.iter().enumerate() {
        let flaw = match portal.leads_to {
            Some(link) if link as usize >= volumes => {
                Some("it leads to a volume that is not there")
            }
            _ if portal.surface.mask.frame() == Frame::Line => Some("a line cannot be a portal"),
            _ => portal.surface.flaw(),
        };
        surface_error(|| format!("portal {index} of volume `{}`", volume.name), flaw)?;
    }
    volume.passives.iter().enumerate().try_for_each(|(index, surface)| {
        surface_error(
            || format!("passive surface {index} of volume `{}`", volume.name),
            surface.flaw(),
        )
    })
}

/// Returns the volumes for the layer navigator, or the reason why that navigator cannot handle the
/// geometry.
fn layer_tubes(
    modules: &[Module],
    layers: &[Layer],
    volumes: &[Volume],
) -> Result<Vec<Tube>, &'static str> {
    let passives = || volumes.iter().flat_map(|volume| &volume.passives);
    let mut portals = volumes.iter().flat_map(|volume| &volume.portals);
    let mut surfaces = modules.iter().map(Module::surface).chain(passives());
    if volumes.iter().any(|volume| volume.kind != VolumeKind::Cylinder) {
        return Err("its volumes are not tubes about the z axis");
    } else if modules.iter().any(|module| module.surface().mask.frame() != Frame::Plane) {
        return Err("it has wires, cylinders, fans or polar planes as modules");
    } else if !passives().all(Surface::is_concentric) {
        return Err("it has passive surfaces that are not tubes or discs about the z axis");
    } else if portals.any(|portal| portal.surface.material != SurfaceMaterial::None) {
        return Err("its portals have material");
    } else if surfaces.any(|surface| matches!(surface.material, SurfaceMaterial::Map(_))) {
        return Err("it has material maps");
    }
    let tubes = partition::volumes(layers, &passives().map(Extent::of).collect::<Vec<_>>());
    let are_separated = tubes.iter().all(|tube| tube.layers.len() <= 1);
    are_separated.then_some(tubes).ok_or("no cylinder or disc separates some of its layers")
}
