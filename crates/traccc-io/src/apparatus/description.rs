//! How `simulation.json` and `run.json` describe an apparatus.
//!
//! Either file is called a *record* here. "Built-in" refers to the TrackML detector that is
//! compiled into the program.

use std::collections::BTreeMap;
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use traccc_model::Detector;

use super::files::{NamedFile, hex_digest};
use crate::Error;
use crate::field::FieldName;

/// The name of the built-in detector, and of its material.
pub(super) const BUILT_IN: &str = "trackml";
/// The value of `--material` for [`Material::RealSilicon`].
const REAL_SILICON: &str = "trackml-real";
/// The value of `--material` for [`Material::Sensors`].
const SENSORS: &str = "sensors";
/// The words that stand in place of a file's path.
const KEYWORDS: [&str; 3] = [BUILT_IN, REAL_SILICON, SENSORS];

/// The source of a detector's material.
#[derive(Clone, Debug)]
pub(super) enum Material {
    /// The material that is in a folder of detray JSON, or in `tracking-geometry.json`.
    Own,
    /// The modules' own sensors, and no other material.
    Sensors,
    /// The tables of the built-in detector as ACTS defines it, whose silicon has a very low
    /// density.
    BuiltIn,
    /// The tables of the built-in detector, with silicon at its real density.
    RealSilicon,
    /// The user's tables of material.
    Tables(Vec<NamedFile>),
}

impl Material {
    /// Interprets the values of `--material`. Returns `None` if there are none.
    pub fn named(files: Vec<NamedFile>) -> Result<Option<Self>, String> {
        let keyword = files.iter().map(|file| &*file.name).find(|n| KEYWORDS.contains(n));
        match keyword {
            None => Ok((!files.is_empty()).then_some(Self::Tables(files))),
            Some(word) if files.len() > 1 => Err(format!(
                "`{word}` stands for all material, so it cannot go with tables; give INPUT before it"
            )),
            Some(BUILT_IN) => Ok(Some(Self::BuiltIn)),
            Some(REAL_SILICON) => Ok(Some(Self::RealSilicon)),
            Some(_) => Ok(Some(Self::Sensors)),
        }
    }

    /// Returns the tables that hold this material, whether they are built in or the user's.
    fn tables(&self) -> Vec<NamedFile> {
        let built_in = |(name, bytes): (&str, &[u8])| NamedFile {
            name: name.into(),
            sha256: Some(hex_digest(bytes)),
            location: None,
        };
        match self {
            Self::Tables(files) => files.clone(),
            Self::BuiltIn => traccc_data::MATERIAL.map(built_in).into(),
            Self::RealSilicon => traccc_data::REAL_MATERIAL.map(built_in).into(),
            Self::Own | Self::Sensors => Vec::new(),
        }
    }

    /// Returns whether both describe the same material. The order of the tables does not matter.
    pub fn matches(&self, other: &Self) -> bool {
        let (own, others) = (self.tables(), other.tables());
        matches!(self, Self::Own) == matches!(other, Self::Own)
            && own.len() == others.len()
            && own.iter().all(|file| others.iter().any(|other| file.matches(other)))
    }
}

impl fmt::Display for Material {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Own => f.write_str("that of the detector's JSON"),
            Self::Sensors => f.write_str(SENSORS),
            Self::BuiltIn => f.write_str(BUILT_IN),
            Self::RealSilicon => f.write_str(REAL_SILICON),
            Self::Tables(files) => {
                f.write_str(&Vec::from_iter(files.iter().map(|file| &*file.name)).join(", "))
            }
        }
    }
}

/// A magnetic field, with its file if it is a map.
#[derive(Clone, Debug)]
pub(super) struct Field {
    /// The value of `--field` that names the field.
    pub text: String,
    pub map: Option<NamedFile>,
}

impl Field {
    /// Describes the field that the value `text` of `--field` names, and hashes its map if any.
    pub fn named(text: &str) -> Self {
        Self { text: text.into(), map: FieldName::map_path(text).map(NamedFile::at) }
    }

    pub fn matches(&self, other: &Self) -> bool {
        // Maps are compared by their files, and other fields by their parameters.
        match [self, other].map(|field| (FieldName::parse(&field.text), &field.map)) {
            [
                (Ok(FieldName::Map { reading: own, .. }), Some(own_map)),
                (Ok(FieldName::Map { reading: other, .. }), Some(other_map)),
            ] => own == other && own_map.matches(other_map),
            [(own, _), (other, _)] => own == other,
        }
    }

    /// Returns this field with the present path of its map, which [`NamedFile::find`] looks for.
    pub fn find(&self, record: &Path) -> Result<Self, String> {
        let (Some(map), Ok(FieldName::Map { reading, .. })) =
            (&self.map, FieldName::parse(&self.text))
        else {
            return Ok(self.clone());
        };
        let map = map.find(record)?;
        let text = FieldName::Map { path: Path::new(&map.name), reading }.to_string();
        Ok(Self { text, map: Some(map) })
    }
}

/// Hashes that tell whether two detectors have the same modules, divided into the same cells. Each
/// has 16 hexadecimal digits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Readout {
    /// The hash of the modules' identifiers.
    pub modules: String,
    /// The [`Detector::fingerprint`], which also covers the number of cells on each axis.
    pub cells: String,
    /// The hash of the coordinates at which each module's cells begin and end, rounded to 1 µm.
    #[serde(default)]
    pub edges: Option<String>,
}

impl Readout {
    /// Returns the hashes of `detector`, or `None` if its modules have no segmentation.
    pub fn of(detector: &Detector) -> Option<Self> {
        let ids = detector.geometry().modules().iter().flat_map(|module| module.id().to_le_bytes());
        let grids = detector.geometry().modules().iter();
        let grids = grids.filter_map(|module| detector.segmentation(module.id()));
        // Rounding with the arbitrary offset 0.437 in place of 0.5 keeps round values, such as 12.5
        // µm, away from the rounding boundary. Otherwise a difference in the last bit could change
        // the hash.
        let micrometres = |mm: f64| ((1000.0 * mm + 0.437).floor() as i64).to_le_bytes();
        let mut edges = Vec::from_iter(
            grids.flat_map(|grid| [grid.min, grid.max]).flatten().flat_map(micrometres),
        );
        let axes = (0..detector.geometry().modules().len() as u32)
            .filter_map(|index| detector.cell_axes(index));
        let mut digests = HashMap::new();
        for unequal in axes.flatten().filter_map(|axis| axis.unequal_edges().cloned()) {
            let digest =
                || hex_digest(Vec::from_iter(unequal.iter().copied().flat_map(micrometres)));
            edges.extend(digests.entry(unequal.as_ptr()).or_insert_with(digest).bytes());
        }
        detector.has_cells().then(|| Self {
            edges: Some(hex_digest(edges)[..16].into()),
            modules: hex_digest(Vec::from_iter(ids))[..16].into(),
            cells: format!("{:016x}", detector.fingerprint()),
        })
    }
}

/// The parts of an apparatus. A part is `None` if nothing states it.
#[derive(Clone, Debug, Default)]
pub(super) struct Description {
    pub detector: Option<NamedFile>,
    pub digitization: Option<NamedFile>,
    pub material: Option<Material>,
    pub calibration: Option<NamedFile>,
    pub conditions: Option<NamedFile>,
    pub field: Option<Field>,
    pub readout: Option<Readout>,
}

/// The JSON form of a [`Description`]. Release 0.1.0 wrote only the first six members.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Json {
    detector: Option<String>,
    digitization: Option<String>,
    /// An empty list stands for the detector's default.
    material: Option<Vec<String>>,
    calibration: Option<String>,
    conditions: Option<String>,
    field: Option<String>,
    sha256: Hashes,
    /// The absolute path of each file, keyed by its hash.
    locations: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    readout: Option<Readout>,
}

/// The hashes of the files: a list for the tables of material, and one entry for each other part.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Hashes {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    material: Vec<Option<String>>,
    #[serde(flatten)]
    others: BTreeMap<String, String>,
}

/// Returns a file of which only the `name` is known. It need not exist.
fn only_named(name: &str) -> NamedFile {
    NamedFile { name: name.into(), sha256: None, location: None }
}

/// Hashes the file at `path`, unless `path` is a keyword such as `trackml`.
pub(super) fn file_or_keyword(path: &Path) -> NamedFile {
    let keyword = KEYWORDS.into_iter().find(|&word| path == word);
    keyword.map_or_else(|| NamedFile::at(path), only_named)
}

/// Returns the material that an empty list `material` in the JSON stands for, given the name of the
/// `detector`. The files may no longer exist, so the name alone has to tell a table of surfaces
/// from a folder of detray JSON.
fn default_material(detector: &str) -> Material {
    let name = Path::new(detector).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if detector == BUILT_IN {
        Material::BuiltIn
    } else if [".csv", ".tsv", ".txt", ".parquet"].iter().any(|ending| name.contains(ending)) {
        Material::Sensors
    } else {
        Material::Own
    }
}

impl Description {
    /// Parses `json`, which was read from the file `record`.
    pub fn from_json(json: &serde_json::Value, record: &Path) -> Result<Self, Error> {
        let invalid = |cause: &dyn fmt::Display| Error::in_file(record.display(), cause);
        let json = Json::deserialize(json).map_err(|cause| invalid(&cause))?;
        let with_hash = |name: &str, sha256: Option<&String>| NamedFile {
            name: name.into(),
            sha256: sha256.cloned(),
            location: sha256.and_then(|hash| json.locations.get(hash)).cloned(),
        };
        let file = |role, name: Option<&str>| Some(with_hash(name?, json.sha256.others.get(role)));
        let material = json.material.as_ref().map(|names| {
            let hash = |index| json.sha256.material.get(index).and_then(Option::as_ref);
            let files = names.iter().enumerate().map(|(i, name)| with_hash(name, hash(i)));
            let default = || json.detector.as_deref().map_or(Material::Own, default_material);
            Material::named(files.collect()).map(|material| material.unwrap_or_else(default))
        });
        let field = json.field.as_deref().map(|text| Field {
            text: text.into(),
            map: file("field", FieldName::map_path(text).and_then(Path::to_str)),
        });
        Ok(Self {
            detector: file("detector", json.detector.as_deref()),
            digitization: file("digitization", json.digitization.as_deref()),
            material: material.transpose().map_err(|cause| invalid(&cause))?,
            calibration: file("calibration", json.calibration.as_deref()),
            conditions: file("conditions", json.conditions.as_deref()),
            field,
            readout: json.readout.clone(),
        })
    }

    /// Returns whether the detector may be the `recorded` one. If the record has no hash of its
    /// detector, any two detectors other than the built-in one count as the same.
    pub fn may_have_detector_of(&self, recorded: &Self) -> bool {
        self.detector.as_ref().zip(recorded.detector.as_ref()).is_none_or(|(own, recorded)| {
            own.matches(recorded)
                || (recorded.sha256.is_none() && own.name != BUILT_IN && recorded.name != BUILT_IN)
        })
    }

    /// Returns each file other than the tables of material, with its key in the JSON.
    fn single_files(&self) -> [(&'static str, Option<&NamedFile>); 5] {
        [
            ("detector", self.detector.as_ref()),
            ("digitization", self.digitization.as_ref()),
            ("calibration", self.calibration.as_ref()),
            ("conditions", self.conditions.as_ref()),
            ("field", self.field.as_ref().and_then(|field| field.map.as_ref())),
        ]
    }

    fn material_files(&self) -> &[NamedFile] {
        if let Some(Material::Tables(files)) = &self.material { files } else { &[] }
    }

    pub fn files(&self) -> impl Iterator<Item = &NamedFile> {
        self.single_files().into_iter().filter_map(|(_, file)| file).chain(self.material_files())
    }

    /// Returns the paths as the user gave them, without keywords and files that were not found.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.files().filter(|file| file.location.is_some()).map(|file| PathBuf::from(&file.name))
    }

    pub fn to_json(&self) -> serde_json::Value {
        let name = |file: &Option<NamedFile>| file.as_ref().map(|file| file.name.clone());
        let default = self.detector.as_ref().map(|file| default_material(&file.name));
        let material = self.material.as_ref().map(|material| match (material, default) {
            (Material::Tables(files), _) => files.iter().map(|file| file.name.clone()).collect(),
            (Material::Own, _) => Vec::new(),
            (_, Some(default)) if default.matches(material) => Vec::new(),
            (keyword, _) => vec![keyword.to_string()],
        });
        let hashes =
            self.single_files().map(|(role, file)| Some((role.into(), file?.sha256.clone()?)));
        let locations =
            self.files().filter_map(|file| file.sha256.clone().zip(file.location.clone()));
        serde_json::json!(Json {
            detector: name(&self.detector),
            digitization: name(&self.digitization),
            material,
            calibration: name(&self.calibration),
            conditions: name(&self.conditions),
            field: self.field.as_ref().map(|field| field.text.clone()),
            sha256: Hashes {
                material: self.material_files().iter().map(|file| file.sha256.clone()).collect(),
                others: hashes.into_iter().flatten().collect(),
            },
            locations: locations.collect(),
            readout: self.readout.clone(),
        })
    }
}
