//! The apparatus that an earlier run has recorded: in `simulation.json`, or in `run.json`.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};
use traccc_core::host::MagneticField;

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

/// Where the record of the events at `events` is written. A raw file has one of its own.
fn own_path(events: &Path) -> PathBuf {
    if events.is_dir() {
        events.join(FILE_NAME)
    } else if is_raw(events) {
        events.with_added_extension(FILE_NAME)
    } else {
        events.with_file_name(FILE_NAME)
    }
}

/// For each sample that the links to events in `folder` lead to, one of its files.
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

/// The record that lies with `events` themselves, or with the file or folder that `events` links to.
fn record_with(events: &Path) -> Option<PathBuf> {
    let target = events.canonicalize().ok()?;
    let mut places = vec![own_path(events), own_path(&target)];
    if target.is_file() {
        places.extend([events, &target].map(|file| file.with_file_name(FILE_NAME)));
    }
    // The measurements of an earlier run are events too.
    places.extend((!is_raw(&target)).then(|| own_path(&target).with_file_name(RECORD)));
    places.into_iter().find(|path| path.symlink_metadata().is_ok())
}

impl ApparatusRecord {
    /// The path of the `simulation.json` that describes `events`, if there is one.
    ///
    /// It is in the folder of the events. For `NAME.raw`, `NAME.raw.simulation.json` comes first.
    /// Among the results of a run, its `run.json` serves. If `events` is a link, or a folder of links,
    /// the places that they lead to are tried next.
    pub fn path_beside(events: &Path) -> Option<PathBuf> {
        let linked = || linked_samples(events).iter().find_map(|file| record_with(file));
        record_with(events).or_else(linked)
    }

    /// Reads the `simulation.json` that describes `events`. `None` if there is none, or if it says
    /// nothing of the apparatus.
    pub fn beside(events: &Path) -> Result<Option<Self>, Error> {
        let Some(path) = record_with(events) else {
            return Self::shared_by(&linked_samples(events));
        };
        if path.ends_with(RECORD) {
            // Version 1 does not tell a field that was stated from the default.
            let header = Record::read(&path).map(|record| record.header).unwrap_or_default();
            let setup = (header.format_version > 1).then_some(&header.setup);
            return setup.map(|setup| Self::from_json(setup, &path)).transpose();
        }
        let text = Source::from(&path).text()?;
        let File { format_version, setup } =
            serde_json::from_str(&text).map_err(|error| Error::in_json(path.display(), &error))?;
        if let Some(version) = format_version.filter(|&version| version != FORMAT_VERSION) {
            let cause = format!("it is of version {version}, and this release reads version 1");
            return Err(Error::in_file(path.display(), cause));
        }
        let apparatus = setup.get("apparatus").filter(|apparatus| !apparatus.is_null());
        apparatus.map(|apparatus| Self::from_json(apparatus, &path)).transpose()
    }

    /// Interprets what [`Apparatus::describe`](crate::Apparatus::describe) gave, such as the `setup` of
    /// a `run.json`. `path` is the file that it was read from.
    pub fn from_json(json: &Value, path: &Path) -> Result<Self, Error> {
        let mut description = Description::from_json(json, path)?;
        // Release 0.1.0 recorded only names. Those files that can be found get their hashes here.
        let pin = |file: &mut NamedFile| {
            if let Some(found) = file.sha256.is_none().then(|| file.find(path).ok()).flatten() {
                (file.sha256, file.location) = (found.sha256, found.location);
            }
        };
        description.field.iter_mut().flat_map(|field| &mut field.map).for_each(pin);
        if let Some(Material::Tables(files)) = &mut description.material {
            files.iter_mut().for_each(pin);
        }
        Ok(Self { path: path.into(), description })
    }

    /// Reads the recorded field, if there is one. A map must still have the contents that it had.
    pub fn field(&self) -> Result<Option<MagneticField>, Error> {
        self.find_field()?.map(|field| named_field(&field.text)).transpose()
    }

    pub(super) fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::in_file(self.path.display(), cause)
    }

    pub(super) fn find_field(&self) -> Result<Option<Field>, Error> {
        let field = self.description.field.as_ref().map(|field| field.find(&self.path));
        field.transpose().map_err(|cause| self.error(format!("it names a field map, but {cause}")))
    }

    pub(super) fn find_material(&self) -> Result<Option<Material>, Error> {
        let Some(Material::Tables(files)) = &self.description.material else {
            return Ok(self.description.material.clone());
        };
        let found = files.iter().map(|file| file.find(&self.path)).collect::<Result<_, _>>();
        let lost = |cause| self.error(format!("it names a table of material, but {cause}"));
        Ok(Some(Material::Tables(found.map_err(lost)?)))
    }

    /// Whether events without a record would be taken to have the same field and material.
    fn is_default(&self) -> bool {
        let Description { field, material, .. } = &self.description;
        field.as_ref().is_none_or(|field| field.matches(&Field::named(super::DEFAULT_FIELD)))
            && material.as_ref().is_none_or(|material| material.matches(&Material::BuiltIn))
    }

    /// Whether it has the same field and material as `other`, as far as both state them.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let (own, other) = (&self.description, &other.description);
        own.field.as_ref().zip(other.field.as_ref()).is_none_or(|(a, b)| a.matches(b))
            && own.material.as_ref().zip(other.material.as_ref()).is_none_or(|(a, b)| a.matches(b))
    }

    /// The record for the events of all `inputs` together. It is an error if their fields or their
    /// materials differ, since one run takes only one of each.
    pub fn shared_by(inputs: &[PathBuf]) -> Result<Option<Self>, Error> {
        let records = inputs.iter().map(|input| Self::beside(input));
        let remedy = |error| super::with_remedy(error, "mend the file, or remove it");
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

    /// The files that it names, where they were and where they can be found now.
    pub fn paths(&self) -> Vec<PathBuf> {
        let found = self.description.files().filter_map(|file| file.find(&self.path).ok());
        let recorded = self.description.files().filter_map(|file| file.location.clone());
        found.map(|file| file.name).chain(recorded).map(PathBuf::from).collect()
    }

    /// The record as [`Apparatus::describe`](crate::Apparatus::describe) gives it.
    pub fn to_json(&self) -> Value {
        self.description.to_json()
    }

    /// Records `apparatus` for the raw file or the folder `events`, which must exist.
    ///
    /// With no `apparatus`, it makes sure that no record of other events is taken for theirs.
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
        write_whole(&own_path(events), |out| writeln!(out, "{record:#}"))
    }
}
