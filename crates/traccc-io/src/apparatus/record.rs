//! The apparatus that an earlier run has recorded: in `simulation.json`, or in `run.json`.
//!
//! Either file is called a *record*.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use traccc_model::MagneticField;

use super::description::{BUILT_IN, Description, Field, Material};
use super::files::NamedFile;
use crate::run::{RECORD, Record};
use crate::{Error, Source, is_raw, named_field, write_whole};

const FILE_NAME: &str = "simulation.json";
const FORMAT_VERSION: u32 = 1;

/// The part of `simulation.json` that concerns the apparatus.
#[derive(Deserialize)]
struct File {
    format_version: Option<u32>,
    setup: Value,
}

/// The apparatus that events were simulated or reconstructed in, as a file records it.
#[derive(Clone, Debug)]
pub struct ApparatusRecord {
    pub(super) path: PathBuf,
    pub(super) description: Description,
}

/// Returns the path at which the record of `events` is written. That of the raw file `NAME.raw` is
/// `NAME.raw.simulation.json`.
fn record_path(events: &Path) -> PathBuf {
    if events.is_dir() {
        events.join(FILE_NAME)
    } else if is_raw(events) {
        events.with_added_extension(FILE_NAME)
    } else {
        events.with_file_name(FILE_NAME)
    }
}

/// Follows the symbolic links to events in `folder`, and returns one target from each folder that
/// they lead to.
fn linked_samples(folder: &Path) -> Vec<PathBuf> {
    let links = folder.read_dir().into_iter().flatten().flatten().filter(|entry| {
        entry.file_type().is_ok_and(|kind| kind.is_symlink())
            && entry.file_name().as_encoded_bytes().starts_with(b"event")
    });
    let mut targets = Vec::from_iter(links.filter_map(|entry| entry.path().canonicalize().ok()));
    targets.sort();
    targets.dedup_by(|a, b| a.parent() == b.parent());
    targets
}

/// Returns the path of the record that is stored with `events`, or with the file or folder that
/// `events` links to.
fn record_with(events: &Path) -> Option<PathBuf> {
    let target = events.canonicalize().ok()?;
    let mut candidates = vec![record_path(events), record_path(&target)];
    if target.is_file() {
        candidates.extend([events, &target].map(|file| file.with_file_name(FILE_NAME)));
    }
    // The measurements that an earlier run has written can be events too.
    candidates.extend((!is_raw(&target)).then(|| record_path(&target).with_file_name(RECORD)));
    candidates.into_iter().find(|path| path.symlink_metadata().is_ok())
}

impl ApparatusRecord {
    /// Returns the path of the `simulation.json` that describes `events`, if there is one.
    ///
    /// The file is looked for in the folder of the events. For `NAME.raw`,
    /// `NAME.raw.simulation.json` has precedence. In a folder of results, `run.json` takes its
    /// place. If `events` is a symbolic link, or a folder of links, their targets are tried next.
    pub fn path_beside(events: &Path) -> Option<PathBuf> {
        let linked = || linked_samples(events).iter().find_map(|file| record_with(file));
        record_with(events).or_else(linked)
    }

    /// Reads the `simulation.json` that describes `events`.
    ///
    /// Returns `None` if there is none, or if it does not describe an apparatus. Fails if it is
    /// malformed or has another format version.
    pub fn beside(events: &Path) -> Result<Option<Self>, Error> {
        let Some(path) = record_with(events) else {
            return Self::shared_by(&linked_samples(events));
        };
        if path.ends_with(RECORD) {
            // Format version 1 of `run.json` does not distinguish a stated field from the default.
            let header = Record::read(&path).map(|record| record.header).unwrap_or_default();
            let setup = (header.format_version > 1).then_some(&header.setup);
            return setup.map(|setup| Self::from_json(setup, &path)).transpose();
        }
        let text = Source::from(&path).text()?;
        let File { format_version, setup } =
            serde_json::from_str(&text).map_err(|error| Error::in_json(path.display(), &error))?;
        if let Some(version) = format_version.filter(|&version| version != FORMAT_VERSION) {
            let cause =
                format!("it has format version {version}, and this release reads version 1");
            return Err(Error::in_file(path.display(), cause));
        }
        let apparatus = setup.get("apparatus").filter(|apparatus| !apparatus.is_null());
        apparatus.map(|apparatus| Self::from_json(apparatus, &path)).transpose()
    }

    /// Parses the output of [`Apparatus::describe`](crate::Apparatus::describe), such as the
    /// `setup` of a `run.json`. `path` is the file that it was read from. Fails if `json` has
    /// another structure.
    pub fn from_json(json: &Value, path: &Path) -> Result<Self, Error> {
        let mut description = Description::from_json(json, path)?;
        // Release 0.1.0 recorded only names. Those files that can be found get their hashes here.
        let add_hash = |file: &mut NamedFile| {
            if let Some(found) = file.sha256.is_none().then(|| file.find(path).ok()).flatten() {
                (file.sha256, file.location) = (found.sha256, found.location);
            }
        };
        description.field.iter_mut().flat_map(|field| &mut field.map).for_each(add_hash);
        if let Some(Material::Tables(files)) = &mut description.material {
            files.iter_mut().for_each(add_hash);
        }
        Ok(Self { path: path.into(), description })
    }

    /// Reads the recorded magnetic field, if there is one. Fails if its map is missing or has
    /// changed.
    pub fn field(&self) -> Result<Option<MagneticField>, Error> {
        self.find_field()?.map(|field| named_field(&field.text)).transpose()
    }

    pub(super) fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(self.path.display(), cause)
    }

    /// Returns the recorded field, with the path at which its map, if it has one, is found now.
    pub(super) fn find_field(&self) -> Result<Option<Field>, Error> {
        let field = self.description.field.as_ref().map(|field| field.find(&self.path));
        field.transpose().map_err(|cause| self.error(format!("it names a field map, but {cause}")))
    }

    /// Returns the recorded material, with the paths at which its tables, if any, are found now.
    pub(super) fn find_material(&self) -> Result<Option<Material>, Error> {
        let Some(Material::Tables(files)) = &self.description.material else {
            return Ok(self.description.material.clone());
        };
        let found = files.iter().map(|file| file.find(&self.path)).collect::<Result<_, _>>();
        let lost = |cause| self.error(format!("it names a table of material, but {cause}"));
        Ok(Some(Material::Tables(found.map_err(lost)?)))
    }

    /// Returns whether the field and the material are those that are assumed for events without a
    /// record.
    fn is_default(&self) -> bool {
        let Description { field, material, .. } = &self.description;
        field.as_ref().is_none_or(|field| field.matches(&Field::named(super::DEFAULT_FIELD)))
            && material.as_ref().is_none_or(|material| material.matches(&Material::BuiltIn))
    }

    /// Returns whether this record has the same field and material as `other`, as far as both state
    /// them.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let (own, other) = (&self.description, &other.description);
        own.field.as_ref().zip(other.field.as_ref()).is_none_or(|(a, b)| a.matches(b))
            && own.material.as_ref().zip(other.material.as_ref()).is_none_or(|(a, b)| a.matches(b))
    }

    /// Returns the record that describes the events of all `inputs`, if each of them has one.
    ///
    /// Fails if their fields or their materials differ, since a run has only one of each.
    pub fn shared_by(inputs: &[PathBuf]) -> Result<Option<Self>, Error> {
        let records = inputs.iter().map(|input| Self::beside(input));
        let remedy = |error| super::with_remedy(error, "repair the file, or remove it");
        let records: Vec<_> = records.collect::<Result<_, _>>().map_err(remedy)?;
        let Some(first) = records.iter().flatten().next() else { return Ok(None) };
        // Without a record, only the built-in detector has a field and material.
        let has_defaults = first.description.detector.as_ref().is_none_or(|d| d.name == BUILT_IN);
        let differs = |record: &Option<Self>| match record {
            Some(record) => !record.agrees_with(first),
            None => has_defaults && !first.is_default(),
        };
        if let Some(index) = records.iter().position(differs) {
            return Err(first.error(format!(
                "its field or material is not that of {}, so their events cannot be \
                 reconstructed together; take them separately",
                inputs[index].display()
            )));
        }
        Ok(records.iter().all(Option::is_some).then(|| first.clone()))
    }

    /// Returns the files that the record names, both at their recorded paths and where they are
    /// found now.
    pub fn paths(&self) -> Vec<PathBuf> {
        let found = self.description.files().filter_map(|file| file.find(&self.path).ok());
        let recorded = self.description.files().filter_map(|file| file.location.clone());
        found.map(|file| file.name).chain(recorded).map(PathBuf::from).collect()
    }

    /// Returns the record in the form that [`Apparatus::describe`](crate::Apparatus::describe)
    /// gives.
    pub fn to_json(&self) -> Value {
        self.description.to_json()
    }

    /// Writes the `simulation.json` that records `apparatus` for the raw file or the folder
    /// `events`, which must exist.
    ///
    /// If `apparatus` is `None`, an empty record is written only if `events` would otherwise be
    /// taken to have an existing record, which describes other events. Fails if the file cannot be
    /// written.
    pub fn write_beside(events: &Path, apparatus: Option<Value>) -> Result<(), Error> {
        let is_stored = events.is_dir() || events.is_file();
        if !is_stored || (apparatus.is_none() && Self::path_beside(events).is_none()) {
            return Ok(());
        }
        let record = json!({
            "format_version": FORMAT_VERSION,
            "version": env!("CARGO_PKG_VERSION"),
            "setup": { "apparatus": apparatus },
        });
        write_whole(&record_path(events), |out| writeln!(out, "{record:#}"))
    }
}
