//! Settings as pairs of a name and a text, as the bindings and the program's flags give them.
//!
//! [`SETTINGS`] defines every setting once. [`Settings`] collects values for them, and turns those
//! into the configuration, the options of the apparatus and calls of the builder.

mod table;
#[cfg(test)]
mod tests;
mod values;

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::Path;

use self::table::Effect;
pub use self::table::{Group, MAX_THREADS, SETTINGS, Setting};
pub use self::values::{Values, devices, parse, parse_word};
use crate::io::{self, Apparatus, ApparatusOptions, Error, Needs};
use crate::{Config, Preset, Reconstructor, ReconstructorBuilder, Until};

/// The values that a user has given. If a setting is given twice, the later value holds, except that
/// [`Values::Paths`] accumulate.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    values: Vec<(&'static Setting, OsString)>,
}

fn invalid(name: &str, value: impl Display, cause: impl Display) -> Error {
    Error::in_file(format!("setting `{name}={value}`"), cause)
}

impl Settings {
    /// Gives the setting `name` a value. Fails if there is no such setting, or the value is not allowed.
    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> Result<(), Error> {
        let (value, text) = (value.as_ref(), value.as_ref().to_string_lossy());
        let Some(setting) = Setting::named(name) else {
            let names = Vec::from_iter(SETTINGS.iter().map(|setting| setting.name)).join(", ");
            return Err(invalid(
                name,
                text,
                format!("no setting has that name. There are {names}"),
            ));
        };
        setting.values.check(&text).map_err(|cause| invalid(name, text, cause))?;
        if !matches!(setting.values, Values::Paths(_)) {
            self.values.retain(|(earlier, _)| earlier.name != name);
        }
        self.values.push((setting, value.into()));
        Ok(())
    }

    /// Returns the value of the setting `name` as a path, if it was given. Of several, it is the first.
    pub fn path(&self, name: &str) -> Option<&Path> {
        self.values.iter().find(|(setting, _)| setting.name == name).map(|(_, path)| path.as_ref())
    }

    /// Returns the value of the setting `name`, or else its constant default, if it has one.
    pub fn text(&self, name: &str) -> Option<&str> {
        let default = || Setting::named(name)?.values.default_text();
        self.path(name).map_or_else(default, Path::to_str)
    }

    /// Returns the [`text`](Self::text) of the setting `name` as `parser` reads it, or the parser's error.
    pub fn get<T>(
        &self,
        name: &str,
        parser: fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        let read = |text| parser(text).map_err(|cause| invalid(name, text, cause));
        self.text(name).map(read).transpose()
    }

    /// Returns the configuration: the `preset`, changed by the file `config`, by `fitter` and `dedx`, and then by the `changes`,
    /// each of the form `key=value`. Fails if the file or a change cannot be read.
    pub fn config(&self, changes: &[String]) -> Result<Config, Error> {
        let mut config = self.get("preset", parse_word)?.unwrap_or(Preset::Default).config();
        if let Some(path) = self.path("config") {
            config = io::config::read(&config, &path.into())?;
        }
        config.fit.fitter = self.get("fitter", parse_word)?.unwrap_or(config.fit.fitter);
        config.dedx.enabled |= self.get("dedx", parse)?.unwrap_or(false);
        changes.iter().try_fold(config, |config, change| io::config::set(&config, change))
    }

    /// Returns the names of the detector's files, the conditions and the field.
    pub fn apparatus_options(&self) -> ApparatusOptions {
        let mut options = ApparatusOptions::default();
        for (setting, value) in &self.values {
            if let Effect::Apparatus(apply) = setting.effect {
                apply(&mut options, value);
            }
        }
        options
    }

    /// Returns which parts of the apparatus must be stated if the chain runs as far as `until`.
    pub fn needs(&self, until: Until) -> Needs {
        let has_seeds = until >= Until::Seeds;
        Needs { cells: self.text("from") == Some("cells"), field: has_seeds, material: has_seeds }
    }

    /// Returns a builder for `apparatus` and `config`, with the settings of the back end, the stages and
    /// the outputs applied to it.
    pub fn builder(
        &self,
        apparatus: &Apparatus,
        config: Config,
    ) -> Result<ReconstructorBuilder, Error> {
        let mut builder = ReconstructorBuilder::from_apparatus(apparatus).config(config);
        for (setting, value) in &self.values {
            if let Effect::Builder(apply) = setting.effect {
                let text = value.to_string_lossy();
                builder =
                    apply(builder, &text).map_err(|cause| invalid(setting.name, &text, cause))?;
            }
        }
        Ok(builder)
    }
}

impl ReconstructorBuilder {
    /// Starts a builder with the detector, the conditions and the field of `apparatus`.
    pub fn from_apparatus(apparatus: &Apparatus) -> Self {
        let builder = Reconstructor::builder(&apparatus.detector);
        builder.in_apparatus(apparatus).conditions(apparatus.conditions.clone())
    }

    /// Starts a builder from pairs of a name and a value, and reads all files that they name. The names
    /// are those of the table of settings ([`Setting`]), which also defines the program's flags, with `_`
    /// for `-`. A name with a dot is a key of the configuration.
    ///
    /// The setting `events` names the folder or file that will be reconstructed. Its `simulation.json`
    /// then gives the field and the material, unless other settings state them.
    ///
    /// ```
    /// let settings = [("preset", "fast"), ("acceptance.min_pt", "1.5"), ("backend", "cpu")];
    /// let reconstructor = traccc::ReconstructorBuilder::from_settings(settings)?.build()?;
    /// assert_eq!(reconstructor.config().acceptance.min_pt, 1.5);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails if a name is unknown, a value is not allowed, or a file cannot be read.
    pub fn from_settings<'a>(
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, Error> {
        Ok(Self::read_settings(settings)?.0)
    }

    /// Does what [`from_settings`](Self::from_settings) does, and also returns the apparatus that was read.
    pub(crate) fn read_settings<'a>(
        pairs: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<(Self, Apparatus), Error> {
        let (mut settings, mut changes) = (Settings::default(), Vec::new());
        for (name, value) in pairs {
            if name.contains('.') {
                changes.push(format!("{name}={value}"));
            } else if name == "from" && !matches!(value, "cells" | "measurements") {
                // `hits` chooses the files that the program reads; a library is given events instead.
                return Err(invalid(name, value, "expected `cells` or `measurements`"));
            } else {
                settings.set(name, value)?;
            }
        }
        let (config, events) = (settings.config(&changes)?, settings.path("events"));
        if let Some(path) = events {
            path.metadata().map_err(|cause| Error::in_file(path.display(), cause))?;
        }
        let needs = settings.needs(settings.get("until", parse_word)?.unwrap_or(Until::Tracks));
        let apparatus = settings.apparatus_options().resolve(events, needs)?;
        apparatus.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        Ok((settings.builder(&apparatus, config)?, apparatus))
    }
}
