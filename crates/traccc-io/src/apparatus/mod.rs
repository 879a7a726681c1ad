//! Decides which detector, material, conditions and magnetic field a run uses. Together they are
//! its *apparatus*.
//!
//! The field and the material come from the user's options. Where those state none, they come from
//! the `simulation.json` beside the events, and failing that, the built-in detector has defaults. A
//! file that says which apparatus its events were made in, `simulation.json` or `run.json`, is
//! called a *record*.

mod description;
mod files;
mod record;

use std::fmt;
use std::path::{Path, PathBuf};

use traccc_model::{Conditions, Detector, MagneticField};

use self::description::{BUILT_IN, Description, Field, Material, Readout, file_or_keyword};
use self::files::NamedFile;
pub use self::files::sha256;
pub use self::record::ApparatusRecord;
use crate::field::FieldName;
use crate::{DetectorFiles, Error, Source, named_field, read_conditions};

/// The field of the built-in detector, and the default of a simulation.
const DEFAULT_FIELD: &str = "2T";

/// What the user has stated about the apparatus. Each field corresponds to the program's flag of
/// the same name.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ApparatusOptions {
    /// The geometry: `trackml`, a table of surfaces, or a folder of detray JSON. Default:
    /// `trackml`, the built-in detector.
    pub detector: Option<PathBuf>,
    /// The file that divides the modules into cells. Default: the detector's own segmentation, if
    /// it has one.
    pub digitization: Option<PathBuf>,
    /// Tables of material, or one of the keywords `sensors`, `trackml` and `trackml-real`. Default:
    /// see [`define`](Self::define) and [`resolve`](Self::resolve).
    pub material: Vec<PathBuf>,
    /// The table of cluster errors. By default they follow from a model of the sensor.
    pub calibration: Option<PathBuf>,
    /// The file of alignment, dead modules, masked channels, Lorentz shifts and the beam spot. Default: nominal
    /// conditions.
    pub conditions: Option<PathBuf>,
    /// The magnetic field, as [`named_field`] takes it. Default: see [`define`](Self::define) and
    /// [`resolve`](Self::resolve).
    pub field: Option<String>,
}

/// The parts of an apparatus that a run depends on.
#[derive(Clone, Copy, Debug)]
pub struct Needs {
    /// Whether the run reads cells, which must then be numbered as they were in the simulation.
    pub cells: bool,
    /// Whether the run requires the magnetic field. A field that is stated is used in any case.
    pub field: bool,
    /// Whether the run requires the material.
    pub material: bool,
}

/// A detector with its material, its conditions and its field, read from files.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Apparatus {
    /// The detector, with its material and its cluster errors.
    pub detector: Detector,
    /// The conditions, which are nominal if no file was given.
    pub conditions: Conditions,
    /// The magnetic field, or `None` if nothing states it.
    pub field: Option<MagneticField>,
    /// A warning for each option that contradicts the events' `simulation.json`. Show these to the
    /// user.
    pub warnings: Vec<String>,
    options: ApparatusOptions,
    needs: Needs,
    description: Description,
    /// The path of the record that the options were completed from, if there was one.
    record: Option<PathBuf>,
}

/// Appends advice for the user to an error about a record.
fn with_remedy(mut error: Error, remedy: &str) -> Error {
    error.cause = format!("{}; {remedy}", error.cause);
    error
}

impl ApparatusOptions {
    /// Returns the existing files that the options name.
    pub fn paths(&self) -> Vec<PathBuf> {
        let files = [&self.detector, &self.digitization, &self.calibration, &self.conditions];
        let files = files.into_iter().flatten().chain(&self.material).map(PathBuf::as_path);
        let map = self.field.as_deref().and_then(FieldName::map_path);
        files.chain(map).flat_map(files::members).filter(|path| path.exists()).collect()
    }

    fn detector_name(&self) -> &Path {
        self.detector.as_deref().unwrap_or(BUILT_IN.as_ref())
    }

    /// Describes the parts that the options state, and hashes their files.
    fn stated(&self) -> Result<Description, Error> {
        let file = |path: &Option<PathBuf>| path.as_deref().map(NamedFile::at);
        let material = Material::named(self.material.iter().map(|p| file_or_keyword(p)).collect());
        Ok(Description {
            detector: Some(file_or_keyword(self.detector_name())),
            digitization: file(&self.digitization),
            material: material.map_err(|cause| Error::in_file("--material", cause))?,
            calibration: file(&self.calibration),
            conditions: file(&self.conditions),
            field: self.field.as_deref().map(Field::named),
            readout: None,
        })
    }

    /// Reads the apparatus for a simulation, which has no earlier record to follow.
    ///
    /// By default the field is 2 T, the built-in detector has silicon at its real density, and a
    /// table of surfaces has no material but its sensors. Fails if a file is unreadable or
    /// malformed.
    pub fn define(&self) -> Result<Apparatus, Error> {
        let mut description = self.stated()?;
        description.field.get_or_insert_with(|| Field::named(DEFAULT_FIELD));
        description.material.get_or_insert(match DetectorFiles::named(self.detector_name()) {
            files if files.is_built_in() => Material::RealSilicon,
            files if files.has_own_material() => Material::Own,
            _ => Material::Sensors,
        });
        self.read(description, Needs { cells: true, field: true, material: true }, None)
    }

    /// Reads the apparatus for reconstructing the folder or file `events`, or events in memory if
    /// that is `None`.
    ///
    /// What the options leave open comes from the `simulation.json` beside the events, or else from
    /// the built-in detector. If neither states a part, building a reconstructor that needs it
    /// fails.
    ///
    /// Fails if a file is missing or malformed, or if the events were made with another
    /// segmentation. It also fails if no detector is given, and the events were not made in the
    /// built-in one.
    pub fn resolve(&self, events: Option<&Path>, needs: Needs) -> Result<Apparatus, Error> {
        #[cfg(feature = "parquet")]
        if let Some(path) = events.filter(|path| crate::ColliderMlHits::is_meant(path)) {
            let cause = "ColliderML's files do not state their magnetic field; give --field 3T, \
                         at which the data set was simulated";
            if needs.field && self.field.is_none() {
                return Err(Error::in_file(path.display(), cause));
            }
            return self.resolve_by(None, needs);
        }
        let (record, warning) = events.map_or(Ok((None, None)), |e| self.read_record(e, needs))?;
        let mut apparatus = self.resolve_by(record.as_ref(), needs)?;
        apparatus.warnings.extend(warning);
        Ok(apparatus)
    }

    /// Reads the record beside `events`. If the record is unreadable but the options state all that
    /// the run needs, this returns no record and a warning instead of failing.
    fn read_record(
        &self,
        events: &Path,
        needs: Needs,
    ) -> Result<(Option<ApparatusRecord>, Option<String>), Error> {
        let is_needed =
            (needs.field && self.field.is_none()) || (needs.material && self.material.is_empty());
        match ApparatusRecord::beside(events) {
            Ok(record) => Ok((record, None)),
            Err(error) if is_needed => Err(with_remedy(
                error,
                "it should state the events' apparatus, so repair it, or give --field and --material",
            )),
            Err(error) => Ok((None, Some(format!("{error}; the file is not used")))),
        }
    }

    /// Does what [`resolve`](Self::resolve) does, with `record` in place of the `simulation.json`.
    pub fn resolve_by(
        &self,
        record: Option<&ApparatusRecord>,
        needs: Needs,
    ) -> Result<Apparatus, Error> {
        let (mut description, files) = (self.stated()?, DetectorFiles::named(self.detector_name()));
        if let Some(record) = record {
            self.check_detector(record)?;
            if description.field.is_none() {
                description.field = match record.find_field() {
                    Err(error) if needs.field => return Err(with_remedy(error, "give --field")),
                    found => found.ok().flatten(),
                };
            }
            // Recorded tables of material do not apply to a detector that has its own, and that
            // applies only to the detector that it came with.
            let applies = |material: &Material| match material {
                Material::Sensors => true,
                Material::Own => {
                    files.has_own_material()
                        && description.may_have_detector_of(&record.description)
                }
                _ => !files.has_own_material(),
            };
            if description.material.is_none()
                && record.description.material.as_ref().is_some_and(applies)
            {
                description.material = match record.find_material() {
                    Err(error) if needs.material => {
                        return Err(with_remedy(error, "give --material"));
                    }
                    found => found.ok().flatten(),
                };
            }
        }
        if files.is_built_in() {
            if record.is_none_or(|record| record.description.field.is_none()) {
                description.field.get_or_insert_with(|| Field::named(DEFAULT_FIELD));
            }
            description.material.get_or_insert(Material::BuiltIn);
        }
        let mut apparatus = self.read(description, needs, record)?;
        if let Some(record) = record {
            apparatus.warnings = apparatus.check_against(record)?.unwrap_or_default();
        }
        Ok(apparatus)
    }

    /// Fails if the built-in detector would be assumed for events that were made in another.
    fn check_detector(&self, record: &ApparatusRecord) -> Result<(), Error> {
        match &record.description.detector {
            Some(NamedFile { name, .. }) if self.detector.is_none() && name != BUILT_IN => {
                Err(record.error(format!(
                    "the events were made in the detector {name}, not in the built-in one; give \
                     --detector, and --digitization if they were made with one"
                )))
            }
            _ => Ok(()),
        }
    }

    /// Reads the detector, the conditions and the field that `description` names.
    fn read(
        &self,
        mut description: Description,
        needs: Needs,
        record: Option<&ApparatusRecord>,
    ) -> Result<Apparatus, Error> {
        let mut files = DetectorFiles::named(self.detector_name());
        files.segmentation = self.digitization.as_ref().map(Into::into).or(files.segmentation);
        files.calibration = self.calibration.as_ref().map(Into::into).or(files.calibration);
        files.sensors_only = matches!(description.material, Some(Material::Sensors));
        files.material = match &description.material {
            Some(Material::BuiltIn) => DetectorFiles::trackml().material,
            Some(Material::RealSilicon) => traccc_data::REAL_MATERIAL.map(Source::built_in).into(),
            Some(Material::Tables(found)) if self.material.is_empty() => {
                found.iter().map(|file| (&file.name).into()).collect()
            }
            Some(Material::Tables(_)) => self.material.iter().map(Into::into).collect(),
            _ => Vec::new(),
        };
        let mut detector = files.read()?;
        if description.material.is_some() {
            // A simulation may have used detray JSON that has no material at all.
            detector = detector.with_stated_material(true);
        } else if detector.has_stated_material() {
            description.material = Some(Material::Own);
        }
        description.readout = Readout::of(&detector);
        let conditions = self.conditions.as_ref().map(|p| read_conditions(&p.into(), &detector));
        let field = description.field.as_ref().map(|field| named_field(&field.text));
        Ok(Apparatus {
            conditions: conditions.transpose()?.unwrap_or_default(),
            field: field.transpose()?,
            detector,
            warnings: Vec::new(),
            options: self.clone(),
            needs,
            description,
            record: record.map(|record| record.path.clone()),
        })
    }
}

impl Apparatus {
    /// Reads the record beside `events`. If the record is unreadable but the options state all that
    /// the run needs, this returns no record and a warning instead of failing.
    #[doc(hidden)]
    pub fn record_beside(
        &self,
        events: &Path,
    ) -> Result<(Option<ApparatusRecord>, Option<String>), Error> {
        self.options.read_record(events, self.needs)
    }

    /// Resolves the same options again, for the events that `record` describes.
    #[doc(hidden)]
    pub fn for_record(&self, record: &ApparatusRecord) -> Result<Self, Error> {
        self.options.resolve_by(Some(record), self.needs)
    }

    /// Checks whether this apparatus can be used for the events that `record` describes.
    ///
    /// If so, it returns a warning for each part in which the options override the record. It
    /// returns `None` if the apparatus and the record differ in a part that the options leave open,
    /// and fails if the detector or its segmentation does not fit.
    #[doc(hidden)]
    pub fn check_against(&self, record: &ApparatusRecord) -> Result<Option<Vec<String>>, Error> {
        let (own, recorded, options) = (&self.description, &record.description, &self.options);
        options.check_detector(record)?;
        if let Some((own, recorded)) = own.readout.as_ref().zip(recorded.readout.as_ref())
            && self.needs.cells
            && own.modules == recorded.modules
            && (own.cells != recorded.cells
                || (recorded.edges.is_some() && own.edges != recorded.edges))
        {
            return Err(record.error(
                "the digitization does not fit the events: their modules were divided into other \
                 cells. Give the --digitization that they were made with",
            ));
        }
        let (mut warnings, mut is_usable) = (Vec::new(), true);
        let mut differs = |part: &str, own: &str, recorded: &str, is_stated: bool| {
            let own = if own == recorded { "another file of that name" } else { own };
            let cause = format!("the events' {part} is {recorded}, but {own} is given and used");
            warnings.push(record.error(cause).to_string());
            is_usable &= is_stated;
        };
        if let Some((detector, other)) = own.detector.as_ref().zip(recorded.detector.as_ref())
            && !own.may_have_detector_of(recorded)
        {
            differs("detector", &detector.name, &other.name, true);
        }
        if let Some((own, recorded)) = own.field.as_ref().zip(recorded.field.as_ref())
            && !own.matches(recorded)
        {
            differs("field", &own.text, &recorded.text, options.field.is_some());
        }
        if let Some((own, recorded)) = own.material.as_ref().zip(recorded.material.as_ref())
            && self.needs.material
            && !own.matches(recorded)
        {
            // Naming a geometry in JSON states its material too, and another detector cannot take that
            // material from the record.
            let is_own = [own, recorded].iter().any(|any| matches!(any, Material::Own));
            let is_stated = is_own || !options.material.is_empty();
            differs("material", &own.to_string(), &recorded.to_string(), is_stated);
        }
        Ok(is_usable.then_some(warnings))
    }

    /// Returns the name of a file that was read from a pipe, if there is one. Such a file has no
    /// hash in the record.
    pub fn piped_file(&self) -> Option<&str> {
        let is_pipe = |name: &&str| Path::new(name).metadata().is_ok_and(|own| !own.is_dir());
        let unhashed = self.description.files().filter(|file| file.sha256.is_none());
        unhashed.map(|file| &*file.name).filter(|name| !Path::new(name).is_file()).find(is_pipe)
    }

    /// Returns the name of each part and the hash of each file, as `simulation.json` and `run.json`
    /// hold them.
    pub fn describe(&self) -> serde_json::Value {
        self.description.to_json()
    }

    /// Returns the files that the apparatus was read from, including the record that named some of
    /// them.
    pub fn paths(&self) -> Vec<PathBuf> {
        let named = self.description.paths().flat_map(|path| files::members(&path));
        let mut paths =
            Vec::from_iter(named.chain(self.options.paths()).chain(self.record.clone()));
        paths.sort();
        paths.dedup();
        paths
    }
}

/// Prints a line for each part that the run depends on.
impl fmt::Display for Apparatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Description { digitization, material, calibration, conditions, field, .. } =
            &self.description;
        let name = |file: &Option<NamedFile>| file.as_ref().map(|file| file.name.clone());
        let field = field.as_ref().and_then(|field| FieldName::parse(&field.text).ok());
        let lines = [
            ("detector", name(&self.description.detector)),
            ("digitization", name(digitization)),
            ("field", field.map(|field| field.to_string())),
            (
                "material",
                material.as_ref().filter(|_| self.needs.material).map(Material::to_string),
            ),
            ("calibration", name(calibration)),
            ("conditions", name(conditions)),
        ];
        lines.into_iter().try_for_each(|(part, value)| match value {
            Some(value) => writeln!(f, "{part:<18}{value}"),
            None => Ok(()),
        })
    }
}
