//! Builds a detector from its files: surfaces or detray JSON, segmentation, material and
//! calibration.

use std::path::Path;

use detray::builder::{DetectorBuilder, Geometry, Module, Sheet, SurfaceMaterial};
use detray::material::Material;
use traccc_model::Detector;

use crate::digitization::Digitization;
use crate::material::Materials;
use crate::surfaces::{self, ModuleInfo};
use crate::{Error, Source, read_calibration};

/// The field of the built-in detector, in tesla along +z.
const BUILT_IN_FIELD: f64 = 2.0;

/// The files that describe a detector.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DetectorFiles {
    /// The geometry: ACTS's `detectors.csv` or `tracking-geometry.json`, or a folder of detray JSON.
    pub surfaces: Source,
    /// The division of each module into cells: a table, or ACTS's digitization JSON. By default the
    /// pitches in the table of surfaces are used. If there are none either, the detector accepts
    /// only measurements.
    pub segmentation: Option<Source>,
    /// Tables of material, or ACTS's `material-map.json`. They replace the passive material of a
    /// `tracking-geometry.json`. Without a map, a module that no table covers is silicon of its own thickness.
    pub material: Vec<Source>,
    /// Whether the sensors are the only material, in which case `material` is not read. Default
    /// `false`. Reconstructing tracks requires that the material is stated: by this flag, by files
    /// in `material`, or by a geometry in JSON that has material.
    pub sensors_only: bool,
    /// The table of cluster errors. By default they follow from a model of the sensor.
    pub calibration: Option<Source>,
}

impl DetectorFiles {
    /// Describes a detector by its `surfaces` alone.
    pub fn new(surfaces: impl Into<Source>) -> Self {
        Self {
            surfaces: surfaces.into(),
            segmentation: None,
            material: vec![],
            sensors_only: false,
            calibration: None,
        }
    }

    /// Returns the files of the built-in detector: ACTS's generic detector, as in the TrackML
    /// challenge. Its default field is 2 T.
    pub fn trackml() -> Self {
        Self {
            surfaces: Source::built_in(traccc_data::SURFACES),
            segmentation: Some(Source::built_in(traccc_data::SEGMENTATION)),
            material: traccc_data::MATERIAL.map(Source::built_in).into(),
            sensors_only: false,
            calibration: None,
        }
    }

    /// Interprets a value of `--detector`: `trackml` for the built-in detector, or the path of the
    /// surfaces.
    pub fn named(name: impl AsRef<Path>) -> Self {
        if name.as_ref() == "trackml" { Self::trackml() } else { Self::new(name) }
    }

    /// Returns whether [`surfaces`](Self::surfaces) is a folder of detray JSON, which has its own
    /// material.
    #[doc(hidden)]
    pub fn is_detray(&self) -> bool {
        self.surfaces.path().is_some_and(|path| path.is_dir())
    }

    /// Returns whether the name of [`surfaces`](Self::surfaces) is that of a JSON file, which may be compressed.
    fn is_json_file(&self) -> bool {
        let name = self.surfaces.path().and_then(Path::file_name).unwrap_or_default();
        name.to_string_lossy()
            .split('.')
            .skip(1)
            .any(|extension| extension.eq_ignore_ascii_case("json"))
    }

    /// Returns whether the geometry is in a format that includes its material.
    pub(crate) fn has_own_material(&self) -> bool {
        self.is_detray() || self.is_json_file()
    }

    pub(crate) fn is_built_in(&self) -> bool {
        self.surfaces.path().is_none()
    }

    /// Returns the tables of material that are to be read.
    fn tables(&self) -> &[Source] {
        if self.sensors_only { &[] } else { &self.material }
    }

    /// Reads the files and builds the detector. Fails if a file is unreadable or malformed, or if
    /// the files do not fit each other.
    pub fn read(&self) -> Result<Detector, Error> {
        let digitization = self.segmentation.as_ref().map(Digitization::read).transpose()?;
        let (geometry, infos, has_material) = if self.is_detray() {
            let geometry = self.read_detray()?;
            // ACTS keeps a module's number in bits 8 to 27 of its identifier, or in bits 0 to 27 in
            // the layout of before September 2022. Numbers start at 1, so bits 8 to 27 can all be
            // zero only in that old layout.
            let has_old_ids =
                geometry.modules().iter().any(|module| module.id() >> 8 & 0xf_ffff == 0);
            let infos = Vec::from_iter(
                geometry.modules().iter().map(|module| module_info(module, has_old_ids)),
            );
            if self.sensors_only {
                let thickness =
                    |index: usize| digitization.as_ref()?.thickness(infos[index].levels);
                let bare = only_sensors(&geometry, thickness);
                (bare.map_err(|cause| Error::in_file(&self.surfaces, cause))?, infos, true)
            } else {
                let has_material = has_material(&geometry);
                (geometry, infos, has_material)
            }
        } else {
            self.read_acts(digitization.as_ref())?
        };
        let cells =
            geometry.modules().iter().zip(&infos).map(|(module, info)| match &digitization {
                Some(digitization) => digitization.cells(module, info).map(Some),
                None => Ok(info.cells),
            });
        let detector = match cells.collect::<Result<Option<Vec<_>>, _>>()? {
            Some(cells) => {
                let ids: Vec<_> = geometry.modules().iter().map(Module::id).collect();
                let file = self.segmentation.as_ref().unwrap_or(&self.surfaces);
                let index = |id| ids.binary_search(&id).ok();
                let edges = |id| Some(digitization.as_ref()?.edges(infos[index(id)?].levels));
                Detector::new(geometry, |id| Some(cells[index(id)?]))
                    .and_then(|detector| {
                        detector.with_cell_edges(|id| edges(id).unwrap_or_default())
                    })
                    .map_err(|e| Error::in_file(file, e))?
            }
            None => Detector::without_cells(geometry),
        };
        let calibration = self.calibration.as_ref().map(read_calibration).transpose()?;
        Ok(detector
            .with_calibration(calibration.unwrap_or_default())
            .with_levels(infos.iter().map(|info| info.levels))
            .with_stated_material(self.sensors_only || has_material)
            .with_own_field(self.is_built_in().then_some(BUILT_IN_FIELD)))
    }

    /// Reads one of ACTS's files, and the material. Also returns a [`ModuleInfo`] for each of the geometry's modules, and
    /// whether any file states the material.
    fn read_acts(
        &self,
        digitization: Option<&Digitization>,
    ) -> Result<(Geometry, Vec<ModuleInfo>, bool), Error> {
        let (mut materials, is_stated) =
            (Materials::default(), self.sensors_only || !self.material.is_empty());
        self.tables().iter().try_for_each(|source| materials.read(source))?;
        let (modules, own) = if self.is_json_file() {
            crate::acts_json::read_geometry(&self.surfaces, digitization, is_stated)?
        } else {
            (surfaces::read(&self.surfaces, digitization)?, None)
        };
        let (is_stated, materials) = (is_stated || own.is_some(), own.unwrap_or(materials));
        materials.check(&modules).map_err(|cause| Error::in_file(&self.surfaces, cause))?;
        // The detector is named after its file. Only the built-in detector, `trackml`, has no path.
        let name =
            self.surfaces.path().map_or(Some("trackml"), |path| path.file_prefix()?.to_str());
        let (mut builder, mut infos) =
            (DetectorBuilder::new(name.unwrap_or("detector")), Vec::new());
        for (module, info) in modules.into_values() {
            builder.module(materials.dress(module, info.levels));
            infos.push(info);
        }
        for passive in materials.passives {
            builder.passive(passive);
        }
        Ok((builder.build().map_err(|e| Error::in_file(&self.surfaces, e))?, infos, is_stated))
    }

    fn read_detray(&self) -> Result<Geometry, Error> {
        if let Some(table) = self.tables().first() {
            let cause = "tables of material are for a surfaces CSV; detray JSON has its own";
            return Err(Error::in_file(table, cause));
        }
        let located = |e: detray::json::Error| Error {
            file: e.file,
            line: e.line,
            row: None,
            cause: e.cause,
        };
        let paths = detray::json::files_in(self.surfaces.path().unwrap_or("".as_ref()));
        let files = paths.map_err(located)?.into_iter().map(|path| {
            let source = Source::from(path);
            Ok((source.to_string(), source.text()?))
        });
        detray::json::read(&files.collect::<Result<Vec<_>, Error>>()?).map_err(located)
    }
}

/// Returns whether any module, passive surface or portal of `geometry` has material.
fn has_material(geometry: &Geometry) -> bool {
    let portals = geometry.volumes().iter().flat_map(|volume| &volume.portals);
    let mut surfaces = (geometry.modules().iter().map(Module::surface))
        .chain(geometry.passives())
        .chain(portals.map(|portal| &portal.surface));
    surfaces.any(|surface| !surface.material.sheets().is_empty())
}

/// Returns `geometry` with material on its modules only. A module that has no material becomes
/// silicon, whose thickness in mm is `thickness(index)` for the module's index, or else the
/// default.
fn only_sensors(
    geometry: &Geometry,
    thickness: impl Fn(usize) -> Option<f64>,
) -> Result<Geometry, detray::builder::Error> {
    let sensor = |&index: &u32| {
        let module = geometry.modules()[index as usize].clone();
        if !module.surface().material.sheets().is_empty() {
            return module;
        }
        let thickness = thickness(index as usize).unwrap_or(surfaces::DEFAULT_THICKNESS);
        module.with_material(Sheet::new(Material::SILICON, thickness))
    };
    let volumes = geometry.volumes().iter().cloned().enumerate().map(|(index, mut volume)| {
        let portals = volume.portals.iter_mut().map(|portal| &mut portal.surface);
        for surface in portals.chain(&mut volume.passives) {
            surface.material = SurfaceMaterial::None;
        }
        (volume, geometry.modules_in(index).iter().map(sensor).collect())
    });
    Geometry::from_volumes(geometry.name(), volumes.collect())
}

/// Derives the metadata of a module of detray JSON from its ACTS identifier and from its material
/// slab.
///
/// `has_old_ids` selects the layout of before September 2022, in which the module's number starts
/// at bit 0 and not at bit 8. In both layouts the number ends at bit 27, the layer is in bits 36 to
/// 47, and the volume is in bits 56 to 63.
fn module_info(module: &Module, has_old_ids: bool) -> ModuleInfo {
    let id = module.id();
    let thickness = match module.surface().material {
        SurfaceMaterial::Slab(sheet) => Some(sheet.thickness),
        _ => None,
    };
    let number = (id & 0xfff_ffff) >> if has_old_ids { 0 } else { 8 };
    ModuleInfo { levels: [id >> 56, id >> 36 & 0xfff, number], thickness, cells: None }
}
