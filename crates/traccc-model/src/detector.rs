//! A detector as reconstruction needs it: its geometry, and the segmentation of each module into
//! cells.

use std::collections::HashMap;
use std::sync::Arc;

use detray::builder::{DetectorBuilder, Geometry, Module, Sheet, Surface};
use detray::geometry::Frame;
use detray::material::Material;

use super::{
    Calibration, CellAxis, CellEdges, Error, MaterialEstimate, MaterialPlace, Segmentation,
};

/// The starting value of an FNV-1a hash.
const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;

/// Continues the FNV-1a hash `before` over the little-endian bytes of `word`.
fn hash(before: u64, word: u64) -> u64 {
    word.to_le_bytes()
        .iter()
        .fold(before, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Returns the volume, layer and module number in the bit fields of ACTS's `GeometryIdentifier`. Its last byte is
/// left to the experiment.
fn levels_of(id: u64) -> [u64; 3] {
    [id >> 56, id >> 36 & 0xfff, id >> 8 & 0xf_ffff]
}

/// A geometry, with the segmentation of each of its modules.
#[derive(Debug)]
struct SegmentedGeometry {
    geometry: Geometry,
    /// The distinct segmentations, which are called *designs*. The list is empty if the cells are
    /// not known.
    designs: Vec<Segmentation>,
    /// For each module, the index of its segmentation in `designs`. It is empty if the cells are
    /// not known.
    design_of_module: Vec<u32>,
    /// The hash that [`Detector::fingerprint`] returns.
    fingerprint: u64,
}

/// What the files of a detector say besides its geometry. The default is that of a detector built
/// in code.
#[derive(Clone, Debug, Default)]
struct Annotations {
    /// The uniform B_z in tesla, if the detector comes with a field.
    own_field: Option<f64>,
    /// Whether the files leave the material unstated, so that tracks cannot be reconstructed.
    is_material_missing: bool,
    /// The *levels* of each module (its volume, layer and module number in ACTS's hierarchy) with
    /// the module's index, sorted by levels. The list is empty if the modules' identifiers encode
    /// those numbers.
    levels: Arc<[([u64; 3], u32)]>,
}

/// A tracking detector: a geometry, the segmentation of its modules, and a calibration of cluster
/// errors. A clone shares its data.
#[derive(Clone, Debug)]
pub struct Detector {
    modules: Arc<SegmentedGeometry>,
    /// The identifier of each module. Results look up many, and this copy fits the processor's cache.
    module_ids: Arc<[u64]>,
    /// The edges of each module's cells, on the axes where they are unequal. It is empty if there is no such axis.
    edges: Arc<[[Option<CellEdges>; 2]]>,
    calibration: Arc<Calibration>,
    annotations: Annotations,
}

impl Detector {
    /// Returns the detector with this `geometry`. The function `segmentation` gives the cells of
    /// each module, by its identifier.
    ///
    /// # Errors
    ///
    /// [`Error::Segmentation`] if a module's segmentation is missing or invalid, and
    /// [`Error::Apparatus`] if the cells do not fit their module, as happens with a wrong unit or
    /// exchanged axes.
    pub fn new(
        geometry: Geometry,
        segmentation: impl Fn(u64) -> Option<Segmentation>,
    ) -> Result<Self, Error> {
        let (mut designs, mut design_of_module) = (Vec::new(), Vec::new());
        let (mut design_indices, mut fingerprint) = (HashMap::new(), FNV_OFFSET_BASIS);
        for module in geometry.modules().iter().map(|module| module.id()) {
            let invalid = |cause| Error::Segmentation { module, cause };
            let design = segmentation(module).ok_or(invalid("its segmentation is not given"))?;
            design.flaw().map_or(Ok(()), |cause| Err(invalid(cause)))?;
            let bins = u64::from(design.bins[1]) << 32 | u64::from(design.bins[0]);
            fingerprint = hash(hash(fingerprint, module), bins);
            let Segmentation { min, max, thickness, threshold, is_digital, is_fan, .. } = design;
            let numbers = [min, max, [thickness, threshold], [design.time_resolution; 2]];
            let numbers = numbers.map(|pair| pair.map(f64::to_bits));
            let index =
                *design_indices.entry((bins, numbers, is_digital, is_fan)).or_insert_with(|| {
                    designs.push(design);
                    designs.len() - 1
                });
            design_of_module.push(index as u32);
        }
        let geometry = match designs.iter().any(|design| design.is_fan) {
            true => geometry
                .with_fans(|module| segmentation(module.id()).is_some_and(|cells| cells.is_fan))?,
            false => geometry,
        };
        crate::plausibility::check_cells(&geometry, &designs, &design_of_module)?;
        let mut fans = HashMap::new();
        let edges = Vec::from_iter(geometry.modules().iter().zip(&design_of_module).map(
            |(module, &design)| {
                let (mask, cells) = (&module.surface().mask, &designs[design as usize]);
                let (radius, has_strips) =
                    (mask.bounds()[0], mask.frame() == Frame::Fan && cells.bins[0] > 1);
                let edges = || {
                    fans.entry((design, radius.to_bits()))
                        .or_insert_with(|| cells.edges_of_fan(radius))
                        .clone()
                };
                [has_strips.then(edges), None]
            },
        ));
        let detector = Self::uncalibrated(SegmentedGeometry {
            geometry,
            designs,
            design_of_module,
            fingerprint,
        });
        Ok(detector.with_edges(edges))
    }

    /// Gives modules cells of unequal width. For a module's identifier, `edges` returns the edges on each local axis,
    /// or `None` to leave that axis as it is. Modules of one kind should share their edges.
    ///
    /// # Errors
    ///
    /// [`Error::Segmentation`] if the edges do not ascend, do not agree with the module's [`Segmentation`], or are on
    /// an azimuth that goes all the way round.
    pub fn with_cell_edges(
        self,
        edges: impl Fn(u64) -> [Option<CellEdges>; 2],
    ) -> Result<Self, Error> {
        let of_module = |(index, module): (u32, &Module)| {
            let mut own = self.edges.get(index as usize).cloned().unwrap_or_default();
            for (axis, given) in edges(module.id()).into_iter().enumerate() {
                let Some(given) = given else { continue };
                let flaw = match self.segmentation_at(index) {
                    None => Some("its segmentation is not given"),
                    Some(cells) if cells.closed_axes(module)[axis] => {
                        Some("cells that go all the way round must be equally wide")
                    }
                    Some(cells) => cells.flaw_of_edges(axis, &given),
                };
                flaw.map_or(Ok(()), |cause| {
                    Err(Error::Segmentation { module: module.id(), cause })
                })?;
                own[axis] = Some(given).filter(|edges| edges.len() > 2);
            }
            Ok(own)
        };
        let edges =
            (0..).zip(self.geometry().modules()).map(of_module).collect::<Result<_, Error>>()?;
        Ok(self.with_edges(edges))
    }

    fn with_edges(self, edges: Vec<[Option<CellEdges>; 2]>) -> Self {
        let has_any = edges.iter().flatten().any(Option::is_some);
        Self { edges: if has_any { edges.into() } else { Arc::default() }, ..self }
    }

    fn uncalibrated(modules: SegmentedGeometry) -> Self {
        Self {
            module_ids: modules.geometry.modules().iter().map(|module| module.id()).collect(),
            modules: Arc::new(modules),
            edges: Arc::default(),
            calibration: Arc::default(),
            annotations: Annotations::default(),
        }
    }

    /// Returns a detector whose cells are not known. Its events must be [given as
    /// measurements](super::Input).
    pub fn without_cells(geometry: Geometry) -> Self {
        let fingerprint =
            geometry.modules().iter().map(|module| module.id()).fold(FNV_OFFSET_BASIS, hash);
        let (designs, design_of_module) = (Vec::new(), Vec::new());
        Self::uncalibrated(SegmentedGeometry { geometry, designs, design_of_module, fingerprint })
    }

    /// Returns whether the segmentation of the modules is known.
    pub fn has_cells(&self) -> bool {
        !self.modules.designs.is_empty()
    }

    /// Returns whether any module has a [`time_resolution`](Segmentation::time_resolution).
    pub fn has_time(&self) -> bool {
        self.modules.designs.iter().any(|design| design.time_resolution > 0.0)
    }

    /// Sets the calibration of cluster errors. Events that were built for the detector remain valid
    /// for it.
    #[must_use]
    pub fn with_calibration(self, calibration: Calibration) -> Self {
        Self { calibration: Arc::new(calibration), ..self }
    }

    /// Sets the uniform field that the detector comes with, in tesla. Only the built-in detector
    /// has one.
    #[doc(hidden)]
    #[must_use]
    pub fn with_own_field(mut self, tesla: Option<f64>) -> Self {
        self.annotations.own_field = tesla;
        self
    }

    /// Returns the uniform field, in tesla, that a reconstructor uses if it is given none.
    #[doc(hidden)]
    pub fn own_field(&self) -> Option<f64> {
        self.annotations.own_field
    }

    /// Records whether the detector's files state its material.
    #[doc(hidden)]
    #[must_use]
    pub fn with_stated_material(mut self, is_stated: bool) -> Self {
        self.annotations.is_material_missing = !is_stated;
        self
    }

    /// Returns whether the detector's material was stated. If not, tracks cannot be reconstructed
    /// in it.
    #[doc(hidden)]
    pub fn has_stated_material(&self) -> bool {
        !self.annotations.is_material_missing
    }

    /// Sets the volume, layer and module number of each module, in the order of the geometry's
    /// modules.
    #[doc(hidden)]
    #[must_use]
    pub fn with_levels(mut self, levels: impl IntoIterator<Item = [u64; 3]>) -> Self {
        let mut levels = Vec::from_iter(levels.into_iter().zip(0..));
        levels.sort_unstable();
        self.annotations.levels = levels.into();
        self
    }

    /// Returns the volume, layer and module number of each module, in the order of the geometry's modules.
    #[doc(hidden)]
    pub fn levels(&self) -> Vec<[u64; 3]> {
        let mut levels = Vec::from_iter(self.module_ids.iter().map(|&id| levels_of(id)));
        self.annotations.levels.iter().for_each(|&(own, index)| levels[index as usize] = own);
        levels
    }

    /// Returns the `volume_id` and the `layer_id` of each layer of the geometry.
    #[doc(hidden)]
    pub fn layer_ids(&self) -> Vec<[u64; 2]> {
        let levels = self.levels();
        let of_layers =
            self.geometry().layers().iter().map(|layer| levels[layer.modules[0] as usize]);
        of_layers.map(|[volume, layer, _]| [volume, layer]).collect()
    }

    /// Returns the detector with this `material`. That of modules replaces theirs, and the rest is added to the passive
    /// surfaces. Portals lose their material, as the volumes are derived anew.
    ///
    /// # Errors
    ///
    /// [`Error::Geometry`], if a thickness or a place is invalid.
    pub fn with_material(&self, material: &[MaterialEstimate]) -> Result<Self, Error> {
        let SegmentedGeometry { geometry, designs, design_of_module, fingerprint } = &*self.modules;
        let (mut modules, mut builder, ids) =
            (geometry.modules().to_vec(), DetectorBuilder::new(geometry.name()), self.layer_ids());
        geometry.passives().for_each(|surface| _ = builder.passive(surface.clone()));
        for estimate in material {
            let sheet = Sheet::new(Material::SILICON, estimate.thickness);
            match estimate.place {
                MaterialPlace::Cylinder { radius, z } => {
                    _ = builder.passive(Surface::cylinder(radius, z).with_material(sheet))
                }
                MaterialPlace::Disc { z, r } => {
                    _ = builder.passive(Surface::disc(z, r).with_material(sheet))
                }
                MaterialPlace::Modules => {
                    let layers = geometry
                        .layers()
                        .iter()
                        .zip(&ids)
                        .filter(|(_, id)| Some(**id) == estimate.layer);
                    for &index in layers.flat_map(|(layer, _)| &layer.modules) {
                        modules[index as usize] =
                            modules[index as usize].clone().with_material(sheet);
                    }
                }
            }
        }
        let modules = Arc::new(SegmentedGeometry {
            geometry: builder.modules(modules).build()?,
            designs: designs.clone(),
            design_of_module: design_of_module.clone(),
            fingerprint: *fingerprint,
        });
        Ok(Self { modules, ..self.clone() }.with_stated_material(true))
    }

    /// Returns the module with this volume, layer and module number, however its identifier is
    /// packed.
    ///
    /// # Errors
    ///
    /// Returns a message if there is no such module, or more than one.
    #[doc(hidden)]
    pub fn module_at_levels(&self, wanted: [u64; 3]) -> Result<&Module, String> {
        let ([volume, layer, number], modules) = (wanted, self.geometry().modules());
        let found = if self.annotations.levels.is_empty() {
            let first = modules
                .partition_point(|module| module.id() < volume << 56 | layer << 36 | number << 8);
            [first, first + 1]
                .map(|index| modules.get(index).filter(|module| levels_of(module.id()) == wanted))
        } else {
            let first = self.annotations.levels.partition_point(|entry| entry.0 < wanted);
            let entry = |index| {
                self.annotations
                    .levels
                    .get(index)
                    .filter(|entry: &&([u64; 3], u32)| entry.0 == wanted)
            };
            [first, first + 1].map(|index| modules.get(entry(index)?.1 as usize))
        };
        // `found` holds the first two modules that match, so a second one reveals an ambiguity.
        match found {
            [Some(module), None] => Ok(module),
            [first, _] => Err(format!(
                "the detector has {} module {number} in layer {layer} of volume {volume}",
                if first.is_some() { "more than one" } else { "no" }
            )),
        }
    }

    /// Returns the calibration of cluster errors.
    pub fn calibration(&self) -> &Calibration {
        &self.calibration
    }

    /// Returns the geometry, with its modules, layers and volumes.
    pub fn geometry(&self) -> &Geometry {
        &self.modules.geometry
    }

    /// Returns the segmentation of the module with this identifier, or `None` if the module or its
    /// cells are not known.
    pub fn segmentation(&self, module: u64) -> Option<&Segmentation> {
        self.geometry().module_index(module).and_then(|index| self.segmentation_at(index))
    }

    /// Returns the segmentation of the module with this index in the geometry.
    #[doc(hidden)]
    pub fn segmentation_at(&self, index: u32) -> Option<&Segmentation> {
        Some(&self.modules.designs[*self.modules.design_of_module.get(index as usize)? as usize])
    }

    /// Returns the cells on the two local axes of the module with this index in the geometry.
    #[doc(hidden)]
    pub fn cell_axes(&self, index: u32) -> Option<[CellAxis; 2]> {
        let (cells, edges) = (self.segmentation_at(index)?, self.edges.get(index as usize));
        Some(
            [0, 1].map(|axis| {
                CellAxis::new(cells, axis, edges.and_then(|edges| edges[axis].clone()))
            }),
        )
    }

    #[inline]
    pub(crate) fn module_id(&self, index: u32) -> u64 {
        self.module_ids[index as usize]
    }

    /// Returns the distinct segmentations, and for each module the index of its segmentation among
    /// them.
    #[doc(hidden)]
    pub fn designs(&self) -> (&[Segmentation], &[u32]) {
        (&self.modules.designs, &self.modules.design_of_module)
    }

    /// Returns a hash of the modules' identifiers and their numbers of cells. It is equal for
    /// detectors whose cells are numbered alike, and does not change between releases. Raw files
    /// store it.
    pub fn fingerprint(&self) -> u64 {
        self.modules.fingerprint
    }
}

/// Returns the middle of the range of each local coordinate of `module`, and half the length of
/// that range.
pub fn coordinate_ranges(module: &Module) -> ([f64; 2], [f64; 2]) {
    let ranges = module.surface().mask.ranges();
    (ranges.map(|[low, high]| low.midpoint(high)), ranges.map(|[low, high]| 0.5 * (high - low)))
}
