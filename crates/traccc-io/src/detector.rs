//! A detector from its files: surfaces or detray JSON, cells, material and cluster errors.

use std::path::Path;

use detray::builder::{Geometry, Module, SurfaceMaterial};
use traccc_core::host::Detector;

use crate::digitization::Digitization;
use crate::surfaces::{self, Listing};
use crate::{Error, Source, read_calibration};

/// The files that describe a detector.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DetectorFiles {
    /// ACTS's `detectors.csv`, or a folder of detray JSON.
    pub surfaces: Source,
    /// The cells of each module: a table, or ACTS's digitization JSON. With none, the pitches among
    /// the surfaces count. With neither, the detector takes only measurements.
    pub segmentation: Option<Source>,
    /// For a `detectors.csv`. A module that none of these covers is silicon of its own thickness.
    pub material: Vec<Source>,
    /// Cluster errors. With none, they follow from the readout.
    pub calibration: Option<Source>,
}

impl DetectorFiles {
    /// A detector with no other files.
    pub fn new(surfaces: impl Into<Source>) -> Self {
        Self { surfaces: surfaces.into(), segmentation: None, material: vec![], calibration: None }
    }

    /// The built-in detector: ACTS's generic one, as in the TrackML challenge.
    pub fn trackml() -> Self {
        Self {
            surfaces: Source::built_in(traccc_data::SURFACES),
            segmentation: Some(Source::built_in(traccc_data::SEGMENTATION)),
            material: traccc_data::MATERIAL.map(Source::built_in).into(),
            calibration: Some(Source::built_in(traccc_data::CALIBRATION)),
        }
    }

    /// As `--detector` takes it: `trackml`, or a path.
    pub fn named(name: impl AsRef<Path>) -> Self {
        if name.as_ref() == "trackml" { Self::trackml() } else { Self::new(name) }
    }

    /// Whether [`surfaces`](Self::surfaces) is a folder of detray JSON, which has its own material.
    #[doc(hidden)]
    pub fn is_detray(&self) -> bool {
        self.surfaces.path().is_some_and(|path| path.is_dir())
    }

    /// Reads the files and builds the detector.
    pub fn read(&self) -> Result<Detector, Error> {
        let digitization = self.segmentation.as_ref().map(Digitization::read).transpose()?;
        let (geometry, listings) = if self.is_detray() {
            let geometry = self.read_detray()?;
            // ACTS counts modules from 1, so only the old layout has one with nothing above its last byte.
            let is_old = geometry.modules().iter().any(|module| module.id() >> 8 & 0xf_ffff == 0);
            let listings = geometry.modules().iter().map(|own| listing(own, is_old)).collect();
            (geometry, listings)
        } else if self.surfaces.path().and_then(|path| path.extension()) == Some("json".as_ref()) {
            return Err(Error::in_file(
                &self.surfaces,
                "for detray JSON, give the folder of its files",
            ));
        } else {
            surfaces::read(&self.surfaces, &self.material, digitization.as_ref())?
        };
        let cells =
            geometry.modules().iter().zip(&listings).map(|(module, listing)| match &digitization {
                Some(digitization) => digitization.cells(module, listing).map(Some),
                None => Ok(listing.cells),
            });
        let detector = match cells.collect::<Result<Option<Vec<_>>, _>>()? {
            Some(cells) => {
                let ids: Vec<_> = geometry.modules().iter().map(Module::id).collect();
                let file = self.segmentation.as_ref().unwrap_or(&self.surfaces);
                Detector::new(geometry, |id| ids.binary_search(&id).ok().map(|i| cells[i]))
                    .map_err(|e| Error::in_file(file, e))?
            }
            None => Detector::without_cells(geometry),
        };
        let calibration = self.calibration.as_ref().map(read_calibration).transpose()?;
        Ok(detector.with_calibration(calibration.unwrap_or_default()))
    }

    fn read_detray(&self) -> Result<Geometry, Error> {
        if let Some(table) = self.material.first() {
            let cause = "tables of material are for a surfaces CSV; detray JSON has its own";
            return Err(Error::in_file(table, cause));
        }
        let located = |e: detray::json::Error| Error { file: e.file, line: e.line, cause: e.cause };
        let paths = detray::json::files_in(self.surfaces.path().unwrap_or("".as_ref()));
        let files = paths.map_err(located)?.into_iter().map(|path| {
            let source = Source::from(path);
            Ok((source.to_string(), source.text()?))
        });
        detray::json::read(&files.collect::<Result<Vec<_>, Error>>()?).map_err(located)
    }
}

/// detray JSON names a module by ACTS's identifier, and gives no thickness but that of its material.
/// In the layout that `is_old`, of before September 2022, a module's number ends at the lowest bit.
fn listing(module: &Module, is_old: bool) -> Listing {
    let id = module.id();
    let thickness = match module.surface().material {
        SurfaceMaterial::Slab(sheet) => Some(sheet.thickness),
        _ => None,
    };
    let number = (id & 0xfff_ffff) >> if is_old { 0 } else { 8 };
    Listing { levels: [id >> 56, id >> 36 & 0xfff, number], thickness, cells: None }
}
