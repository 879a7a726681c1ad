//! A builder from settings in text, as a framework or another language has them.

use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::value::{Error as WordError, StrDeserializer};

use crate::io::{self, Apparatus, ApparatusOptions, Error, Needs};
use crate::{Input, Preset, Reconstructor, ReconstructorBuilder, Until};

/// Beside those of the configuration, which have a dot.
const NAMES: &str = "events, detector, digitization, material, calibration, conditions, field, field_texture, \
    preset, config, from, until, keep, measurements, states, secondary_vertices, precision, stepper, \
    navigator, backend, devices, threads, batch, streams, queue, memory_limit";

#[derive(Clone, Copy)]
struct Setting<'a>(&'a str, &'a str);

impl Setting<'_> {
    fn wrong(self, cause: impl Display) -> Error {
        Error::in_file(format!("setting `{}={}`", self.0, self.1), cause)
    }

    fn word<T: for<'de> Deserialize<'de>>(self) -> Result<T, Error> {
        T::deserialize(StrDeserializer::<WordError>::new(self.1)).map_err(|cause| self.wrong(cause))
    }

    fn parsed<T: FromStr<Err: Display>>(self) -> Result<T, Error> {
        self.1.trim().parse().map_err(|cause| self.wrong(cause))
    }

    fn count(self, most: usize) -> Result<usize, Error> {
        let count = self.parsed().ok().filter(|&count| count <= most);
        count.ok_or_else(|| self.wrong(format!("it must be a whole number from 0 to {most}")))
    }

    fn apply(self, builder: ReconstructorBuilder) -> Result<ReconstructorBuilder, Error> {
        Ok(match (self.0, self.1) {
            ("stepper" | "navigator", "auto") => builder,
            ("field_texture", _) => builder.field_texture(self.parsed()?),
            ("from", "cells") => builder.input(Input::Cells),
            ("from", "measurements") => builder.input(Input::Measurements),
            ("from", _) => return Err(self.wrong("expected `cells` or `measurements`")),
            ("until", _) => builder.until(self.word()?),
            ("keep", _) => builder.keep(self.word()?),
            ("measurements", _) => builder.measurements(self.parsed()?),
            ("states", _) => builder.states(self.parsed()?),
            ("secondary_vertices", _) => builder.secondary_vertices(self.parsed()?),
            ("precision", _) => builder.precision(self.word()?),
            ("stepper", _) => builder.stepper(self.word()?),
            ("navigator", _) => builder.navigator(self.word()?),
            ("backend", _) => builder.backend(self.word()?),
            ("devices", list) => builder.devices(devices(list).map_err(|cause| self.wrong(cause))?),
            ("threads", _) => builder.threads(self.count(4096)?),
            ("batch", _) => builder.batch(self.count(65536)?),
            ("streams", _) => builder.streams(self.count(4096)?),
            ("queue", _) => builder.queue(self.count(1 << 24)?),
            ("memory_limit", _) => builder.memory_limit(self.count(1 << 24)? << 20),
            _ => return Err(self.wrong(format!("no setting has that name. There are {NAMES}"))),
        })
    }
}

/// As `--devices` takes them: `all`, or numbers with commas between.
#[doc(hidden)]
pub fn devices(list: &str) -> Result<Vec<usize>, String> {
    if list == "all" {
        // With none, the first is asked for, and building says why it is missing.
        return Ok((0..crate::gpu_count().unwrap_or(0).max(1)).collect());
    }
    let numbers = list.split(',').map(|number| number.trim().parse::<u8>().map(usize::from));
    numbers.collect::<Result<_, _>>().map_err(|_| "expected `all`, or numbers like 0,1".into())
}

impl ReconstructorBuilder {
    /// Starts a builder with the detector, the conditions and the field of `apparatus`.
    pub fn from_apparatus(apparatus: &Apparatus) -> Self {
        let builder = Reconstructor::builder(&apparatus.detector);
        builder.in_apparatus(apparatus).conditions(apparatus.conditions.clone())
    }

    /// Reads the detector and all other files that `settings` name. Names and values are those of the
    /// program's flags, with `_` for `-`; a name with a dot is one of the configuration.
    ///
    /// `events` names the folder or file that will be reconstructed. Its `simulation.json` then gives the
    /// field and the material, unless they are stated.
    ///
    /// ```
    /// let settings = [("preset", "fast"), ("acceptance.min_pt", "1.5"), ("backend", "cpu")];
    /// let reconstructor = traccc::ReconstructorBuilder::from_settings(settings)?.build()?;
    /// assert_eq!(reconstructor.config().acceptance.min_pt, 1.5);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn from_settings<'a>(
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, Error> {
        Ok(Self::read_settings(settings)?.0)
    }

    /// As [`from_settings`](Self::from_settings), with the apparatus that the settings come to.
    pub(crate) fn read_settings<'a>(
        settings: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<(Self, Apparatus), Error> {
        let mut rest = Vec::from_iter(settings.into_iter().map(|pair| Setting(pair.0, pair.1)));
        let changes: Vec<_> = rest.extract_if(.., |setting| setting.0.contains('.')).collect();
        let last = |name| rest.iter().rfind(|setting| setting.0 == name).copied();
        let has_tracks = last("until").map_or(Ok(Until::Tracks), Setting::word)? >= Until::Seeds;
        let cells = last("from").is_none_or(|setting| setting.1 == "cells");
        let mut take = |name| Vec::from_iter(rest.extract_if(.., |setting| setting.0 == name));

        let preset = take("preset").pop().map_or(Ok(Preset::Default), Setting::word)?;
        let mut config = preset.config();
        if let Some(Setting(_, path)) = take("config").pop() {
            config = io::config::read(&config, &path.into())?;
        }
        for Setting(key, value) in changes {
            config = io::config::set(&config, &format!("{key}={value}"))?;
        }

        let mut options = ApparatusOptions::default();
        options.material = take("material").iter().map(|setting| setting.1.into()).collect();
        let mut value = |name| take(name).pop().map(|setting| setting.1);
        options.detector = value("detector").map(Into::into);
        options.digitization = value("digitization").map(Into::into);
        options.calibration = value("calibration").map(Into::into);
        options.conditions = value("conditions").map(Into::into);
        options.field = value("field").map(Into::into);
        let events = value("events").map(Path::new);
        if let Some(path) = events {
            path.metadata().map_err(|cause| Error::in_file(path.display(), cause))?;
        }
        let needs = Needs { cells, field: has_tracks, material: has_tracks };
        let apparatus = options.resolve(events, needs)?;
        apparatus.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));

        let builder = Self::from_apparatus(&apparatus).config(config);
        let builder = rest.into_iter().try_fold(builder, |builder, setting| setting.apply(builder));
        Ok((builder?, apparatus))
    }
}
