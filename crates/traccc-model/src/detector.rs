//! A detector as the chain needs it: its geometry, and the cells of each module.

use std::collections::HashMap;
use std::sync::Arc;

use algebra::Real;
use detray::builder::{Geometry, Module};

use super::{Calibration, Error};
use crate::records::{CellGrid, measures};

/// The most cells along one axis of a module: a channel travels in 16 bits.
const MAX_BINS: u32 = 1 << 16;

/// In mm. The variance of a longer cell could pass for that of a coordinate that is not measured.
const MAX_PITCH: f64 = 1e5;

const FNV_START: u64 = 0xcbf2_9ce4_8422_2325;

/// FNV-1a, continued over the little-endian bytes of `word`.
fn hash(before: u64, word: u64) -> u64 {
    word.to_le_bytes()
        .iter()
        .fold(before, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// How a module is divided into equal cells.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Segmentation {
    /// Cells along each local axis.
    pub bins: [u32; 2],
    /// Where the first cell begins on each, in mm.
    pub min: [f64; 2],
    /// Where the last ends.
    pub max: [f64; 2],
    /// Of the sensitive layer, in mm. 0 if it is not known.
    pub thickness: f64,
    /// A cell fires if a particle's path in it is longer than this, in mm. Only a simulation asks.
    pub threshold: f64,
    /// Whether a cell tells only that it has fired, and no charge.
    pub is_digital: bool,
}

impl Segmentation {
    /// The fields say what each argument is. It has no threshold, and is not digital.
    pub fn new(bins: [u32; 2], min: [f64; 2], max: [f64; 2], thickness: f64) -> Self {
        Self { bins, min, max, thickness, threshold: 0.0, is_digital: false }
    }

    /// Whether it measures each coordinate. Strips, with one cell along an axis, do not on that axis.
    pub fn is_measured(&self) -> [bool; 2] {
        [0, 1].map(|axis| measures(self.bins, axis))
    }

    /// The size of a cell, in mm.
    pub fn pitch(&self) -> [f64; 2] {
        [0, 1].map(|axis| (self.max[axis] - self.min[axis]) / f64::from(self.bins[axis]))
    }

    /// What is wrong with it, if anything.
    #[doc(hidden)]
    pub fn flaw(&self) -> Option<&'static str> {
        if self.bins.iter().any(|bins| !(1..=MAX_BINS).contains(bins)) {
            Some("an axis must have from 1 to 65536 cells")
        } else if !self.pitch().iter().all(|&pitch| pitch > 0.0 && pitch.is_finite()) {
            Some("the cells must end beyond where they begin")
        } else if self.pitch().iter().any(|&pitch| pitch > MAX_PITCH) {
            Some("a cell may be 100 m long at most")
        } else if !(self.thickness >= 0.0 && self.thickness.is_finite()) {
            Some("the thickness must not be negative")
        } else if !(self.threshold >= 0.0 && self.threshold.is_finite()) {
            Some("the threshold must not be negative")
        } else {
            None
        }
    }

    /// Returns the grid in the form that the kernels use.
    #[doc(hidden)]
    pub fn design<S: Real>(&self) -> CellGrid<S> {
        let pitch = self.pitch();
        CellGrid {
            origin: [0, 1].map(|axis| S::of(self.min[axis] + 0.5 * pitch[axis])),
            pitch: pitch.map(S::of),
            depth: pitch.map(|pitch| S::of(self.thickness / pitch)),
            bins: self.bins,
            gap: Default::default(),
        }
    }
}

#[derive(Debug)]
struct Parts {
    geometry: Geometry,
    /// Both are empty if the cells are not known.
    designs: Vec<Segmentation>,
    design_of_module: Vec<u32>,
    fingerprint: u64,
}

/// What the files of a detector say besides its geometry. The default is that of a detector built in code.
#[derive(Clone, Debug, Default)]
struct Annotations {
    /// B_z in tesla, if the detector comes with a field.
    own_field: Option<f64>,
    is_material_missing: bool,
    /// The volume, layer and number of each module with its index, sorted. Empty if identifiers hold them.
    levels: Arc<[([u64; 3], u32)]>,
}

/// A tracking detector. A clone shares its data.
#[derive(Clone, Debug)]
pub struct Detector(Arc<Parts>, Arc<Calibration>, Annotations);

impl Detector {
    /// `segmentation` gives the cells of each module of `geometry`, by its identifier.
    ///
    /// It is an error if the cells do not fit their module, as with a wrong unit or exchanged axes.
    pub fn new(
        geometry: Geometry,
        segmentation: impl Fn(u64) -> Option<Segmentation>,
    ) -> Result<Self, Error> {
        let (mut designs, mut design_of_module) = (Vec::new(), Vec::new());
        let (mut places, mut fingerprint) = (HashMap::new(), FNV_START);
        for module in geometry.modules().iter().map(|module| module.id()) {
            let wrong = |cause| Error::Segmentation { module, cause };
            let design = segmentation(module).ok_or(wrong("its segmentation is not given"))?;
            design.flaw().map_or(Ok(()), |cause| Err(wrong(cause)))?;
            let bins = u64::from(design.bins[1]) << 32 | u64::from(design.bins[0]);
            fingerprint = hash(hash(fingerprint, module), bins);
            let Segmentation { min, max, thickness, threshold, is_digital, .. } = design;
            let numbers = [min, max, [thickness, threshold]].map(|pair| pair.map(f64::to_bits));
            let index = *places.entry((bins, numbers, is_digital)).or_insert_with(|| {
                designs.push(design);
                designs.len() - 1
            });
            design_of_module.push(index as u32);
        }
        super::misfit::check_cells(&geometry, &designs, &design_of_module)?;
        Ok(Self(
            Arc::new(Parts { geometry, designs, design_of_module, fingerprint }),
            Arc::default(),
            Annotations::default(),
        ))
    }

    /// A detector whose cells are not known. Its events are [of measurements](super::Input).
    pub fn without_cells(geometry: Geometry) -> Self {
        let fingerprint = geometry.modules().iter().map(|module| module.id()).fold(FNV_START, hash);
        let (designs, design_of_module) = (Vec::new(), Vec::new());
        let parts = Parts { geometry, designs, design_of_module, fingerprint };
        Self(Arc::new(parts), Arc::default(), Annotations::default())
    }

    /// Whether it knows the cells of its modules.
    pub fn has_cells(&self) -> bool {
        !self.0.designs.is_empty()
    }

    /// The same detector with these cluster errors. Events of either serve the other too.
    #[must_use]
    pub fn with_calibration(self, calibration: Calibration) -> Self {
        Self(self.0, Arc::new(calibration), self.2)
    }

    /// The same detector with a uniform field of its own, in tesla. Only the built-in detector has one.
    #[doc(hidden)]
    #[must_use]
    pub fn with_own_field(mut self, tesla: Option<f64>) -> Self {
        self.2.own_field = tesla;
        self
    }

    /// The uniform field, in tesla, that a reconstructor takes if it is given none.
    #[doc(hidden)]
    pub fn own_field(&self) -> Option<f64> {
        self.2.own_field
    }

    /// The same detector, marked as having or lacking a statement of its material.
    #[doc(hidden)]
    #[must_use]
    pub fn with_stated_material(mut self, is_stated: bool) -> Self {
        self.2.is_material_missing = !is_stated;
        self
    }

    /// Whether its material was stated. If not, tracks cannot be reconstructed in it.
    #[doc(hidden)]
    pub fn has_stated_material(&self) -> bool {
        !self.2.is_material_missing
    }

    /// The same detector with the volume, layer and number of each module, in the modules' order.
    #[doc(hidden)]
    #[must_use]
    pub fn with_levels(mut self, levels: impl IntoIterator<Item = [u64; 3]>) -> Self {
        let mut levels = Vec::from_iter(levels.into_iter().zip(0..));
        levels.sort_unstable();
        self.2.levels = levels.into();
        self
    }

    /// The one module that has this volume, layer and number, however its identifier is packed.
    #[doc(hidden)]
    pub fn module_at_levels(&self, wanted: [u64; 3]) -> Result<&Module, String> {
        let ([volume, layer, number], modules) = (wanted, self.geometry().modules());
        let found = if self.2.levels.is_empty() {
            // ACTS's packing, whose last byte is the experiment's own.
            let unpack = |id: u64| [id >> 56, id >> 36 & 0xfff, id >> 8 & 0xf_ffff];
            let first =
                modules.partition_point(|own| own.id() < volume << 56 | layer << 36 | number << 8);
            [first, first + 1]
                .map(|index| modules.get(index).filter(|own| unpack(own.id()) == wanted))
        } else {
            let first = self.2.levels.partition_point(|entry| entry.0 < wanted);
            let entry = |place| {
                self.2.levels.get(place).filter(|entry: &&([u64; 3], u32)| entry.0 == wanted)
            };
            [first, first + 1].map(|place| modules.get(entry(place)?.1 as usize))
        };
        match found {
            [Some(module), None] => Ok(module),
            [first, _] => Err(format!(
                "the detector has {} module {number} in layer {layer} of volume {volume}",
                if first.is_some() { "more than one" } else { "no" }
            )),
        }
    }

    /// Its cluster errors.
    pub fn calibration(&self) -> &Calibration {
        &self.1
    }

    /// Its modules, layers and volumes.
    pub fn geometry(&self) -> &Geometry {
        &self.0.geometry
    }

    /// The cells of the module with this identifier.
    pub fn segmentation(&self, module: u64) -> Option<&Segmentation> {
        self.geometry().module_index(module).and_then(|index| self.segmentation_at(index))
    }

    /// Returns the segmentation of the module with this index in the geometry.
    #[doc(hidden)]
    pub fn segmentation_at(&self, index: u32) -> Option<&Segmentation> {
        Some(&self.0.designs[*self.0.design_of_module.get(index as usize)? as usize])
    }

    pub(crate) fn module_id(&self, index: u32) -> u64 {
        self.geometry().modules()[index as usize].id()
    }

    /// The kinds of segmentation, and the kind of each module.
    #[doc(hidden)]
    pub fn designs(&self) -> (&[Segmentation], &[u32]) {
        (&self.0.designs, &self.0.design_of_module)
    }

    /// Equal for detectors whose cells are numbered alike, in every release. Raw files have it.
    pub fn fingerprint(&self) -> u64 {
        self.0.fingerprint
    }
}

/// Returns the middle of the range of each local coordinate of `module`, and half the length of that range.
pub fn coordinate_ranges(module: &Module) -> ([f64; 2], [f64; 2]) {
    let ranges = module.surface().mask.ranges();
    (ranges.map(|[low, high]| low.midpoint(high)), ranges.map(|[low, high]| 0.5 * (high - low)))
}
