//! A detector from ACTS's table of surfaces, a table of segmentations, and tables of material.

use std::collections::{BTreeMap, HashMap};

use algebra::{Transform3, Vector3};
use detray::builder::{DetectorBuilder, Mask, Module};
use detray::geometry::{Rectangle, Trapezoid};
use detray::material::{Material, Slab};
use traccc_core::host::{Detector, Segmentation};

use crate::table::{Column, Row, Table};
use crate::{Error, Source, material, read_calibration};

/// By how much axes that were written with six digits may fail to be orthonormal.
const AXIS_TOLERANCE: f64 = 1e-3;

/// The files that describe a detector.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DetectorFiles {
    /// ACTS's `detectors.csv`.
    pub surfaces: Source,
    /// The cells of each module.
    pub segmentation: Source,
    /// A module that none of these covers is silicon of its own thickness.
    pub material: Vec<Source>,
    /// Cluster errors. With none, they follow from the readout.
    pub calibration: Option<Source>,
}

impl DetectorFiles {
    /// A detector with no tables of material.
    pub fn new(surfaces: impl Into<Source>, segmentation: impl Into<Source>) -> Self {
        Self {
            surfaces: surfaces.into(),
            segmentation: segmentation.into(),
            material: Vec::new(),
            calibration: None,
        }
    }

    /// The built-in detector: ACTS's generic one, as in the TrackML challenge.
    pub fn trackml() -> Self {
        Self {
            surfaces: Source::built_in(traccc_data::SURFACES),
            segmentation: Source::built_in(traccc_data::SEGMENTATION),
            material: traccc_data::MATERIAL.map(Source::built_in).into(),
            calibration: Some(Source::built_in(traccc_data::CALIBRATION)),
        }
    }

    /// Reads the files and builds the detector.
    pub fn read(&self) -> Result<Detector, Error> {
        let (mut builder, mut slabs) = (DetectorBuilder::new(), BTreeMap::new());
        for source in &self.material {
            material::read(source, &mut builder, &mut slabs)?;
        }
        let thicknesses = read_modules(&self.surfaces, &slabs, &mut builder)?;
        let geometry = builder.build().map_err(|e| Error::in_file(&self.surfaces, e))?;
        let segmentations = read_segmentations(&self.segmentation, &thicknesses)?;
        let detector = Detector::new(geometry, |module| segmentations.get(&module).copied())
            .map_err(|e| Error::in_file(&self.segmentation, e))?;
        let calibration = self.calibration.as_ref().map(read_calibration).transpose()?;
        Ok(detector.with_calibration(calibration.unwrap_or_default()))
    }
}

/// Adds the modules to `builder`, and returns the thickness of each.
fn read_modules(
    source: &Source,
    slabs: &BTreeMap<u64, Slab<f64>>,
    builder: &mut DetectorBuilder,
) -> Result<HashMap<u64, f64>, Error> {
    let names = ["geometry_id", "volume_id", "layer_id", "module_id"];
    let table = Table::read(source, &names)?;
    let ids = table.columns(names)?;
    let [shape, thickness] = table.columns(["bounds_type", "module_t"])?;
    let bounds = table.columns(["bound_param0", "bound_param1", "bound_param2", "bound_param3"])?;
    let pose = [
        table.columns(["cx", "cy", "cz"])?,
        table.columns(["rot_xu", "rot_yu", "rot_zu"])?,
        table.columns(["rot_xv", "rot_yv", "rot_zv"])?,
        table.columns(["rot_xw", "rot_yw", "rot_zw"])?,
    ];

    let mut thicknesses = HashMap::new();
    table.for_each_row(|row| {
        let [id, volume, layer, module]: [u64; 4] = row.get_all(ids)?;
        if module == 0 {
            // A layer or a boundary.
            return Ok(());
        }
        let thickness: f64 = row.get(thickness)?;
        if thickness < 0.0 {
            return Err(row.error("`module_t` is negative"));
        } else if thicknesses.insert(id, thickness).is_some() {
            return Err(row.error(format!("module {id} is listed twice")));
        }
        let slab = slabs.get(&volume).copied().unwrap_or(Slab::new(Material::SILICON, thickness));
        let module =
            Module::new(id, volume << 32 | layer, placement(row, pose)?, mask(row, shape, bounds)?);
        builder.module(module.with_material(slab));
        Ok(())
    })?;
    Ok(thicknesses)
}

fn placement(row: &Row<'_>, pose: [[Column; 3]; 4]) -> Result<Transform3<f64>, Error> {
    let [translation, u, v, w] =
        pose.map(|columns| row.get_all(columns).map(|[x, y, z]| Vector3::<f64>::new(x, y, z)));
    let (translation, u, v, w) = (translation?, u?, v?, w?);
    let flaws = [u.norm() - 1.0, v.norm() - 1.0, w.norm() - 1.0, u.dot(v), v.dot(w), w.dot(u)];
    if flaws.iter().all(|flaw| flaw.abs() < AXIS_TOLERANCE) {
        Ok(Transform3 { translation, u, v, w })
    } else {
        Err(row.error("the `rot_` columns are not a rotation"))
    }
}

fn mask(row: &Row<'_>, shape: Column, bounds: [Column; 4]) -> Result<Mask, Error> {
    match (row.get::<i32>(shape)?, row.get_all::<f64, 4>(bounds)?) {
        (6, [min_x, min_y, x, y]) if x > 0.0 && y > 0.0 && min_x == -x && min_y == -y => {
            Ok(Mask::of::<Rectangle>(&[x, y]))
        }
        (6, _) => Err(row.error("a rectangle must have an area, and be centred on its origin")),
        (7, [low, high, y, turn])
            if low >= 0.0 && high >= 0.0 && (low + high) * y > 0.0 && turn <= 0.0 =>
        {
            Ok(Mask::of::<Trapezoid>(&[low, high, y]))
        }
        (7, _) => Err(row.error("a trapezoid must have an area, and not be turned")),
        (other, _) => {
            Err(row.error(format!("`bounds_type` is {other}, not 6 (rectangle) or 7 (trapezoid)")))
        }
    }
}

fn read_segmentations(
    source: &Source,
    thicknesses: &HashMap<u64, f64>,
) -> Result<HashMap<u64, Segmentation>, Error> {
    let table = Table::read(source, &["geometry_id", "bins0"])?;
    let (id, bins) = (table.column("geometry_id")?, table.columns(["bins0", "bins1"])?);
    let (min, max) = (table.columns(["min0", "min1"])?, table.columns(["max0", "max1"])?);
    let mut segmentations = HashMap::new();
    table.for_each_row(|row| {
        let id = row.get(id)?;
        let thickness = thicknesses.get(&id).copied().unwrap_or(0.0);
        let cells =
            Segmentation::new(row.get_all(bins)?, row.get_all(min)?, row.get_all(max)?, thickness);
        if let Some(flaw) = cells.flaw() {
            Err(row.error(flaw))
        } else if segmentations.insert(id, cells).is_some() {
            Err(row.error(format!("module {id} is listed twice")))
        } else {
            Ok(())
        }
    })?;
    Ok(segmentations)
}
