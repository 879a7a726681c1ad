//! Alignment from tracks.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::json;
use traccc::alignment::{self, Alignment, Options, Run, Tracker};
use traccc::{Input, ReconstructorBuilder, io};

use crate::{bad_input, to_exception};

pyo3::create_exception!(
    traccc,
    AlignmentError,
    crate::Error,
    "The sample is too small, or the fit does not converge."
);

fn exception(error: alignment::Error) -> PyErr {
    match error {
        alignment::Error::Chain(error) => to_exception(error),
        alignment::Error::TooFewTracks { .. } | alignment::Error::NotConverged(_) => {
            AlignmentError::new_err(error.to_string())
        }
        _ => bad_input(error),
    }
}

/// The options that are not left at their defaults.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct GivenOptions {
    layer_freedom: Option<String>,
    module_freedom: Option<String>,
    fix: Vec<String>,
    start_error: Option<f64>,
    min_pt: Option<f64>,
    no_masks: bool,
    max_iterations: Option<usize>,
}

impl GivenOptions {
    fn parse(self) -> Result<Options, String> {
        let mut options = Options::default();
        options.layers = self.layer_freedom.map(|text| text.parse()).transpose()?;
        options.modules = self.module_freedom.map_or(Ok(options.modules), |text| text.parse())?;
        options.fixed = self.fix.iter().map(|text| text.parse()).collect::<Result<_, _>>()?;
        options.start_error = self.start_error.unwrap_or(options.start_error);
        options.min_pt = self.min_pt.unwrap_or(options.min_pt);
        options.max_iterations = self.max_iterations.unwrap_or(options.max_iterations);
        options.masks_noise = !self.no_masks;
        Ok(options)
    }
}

fn to_json(alignment: &Alignment, toml: &str) -> String {
    let conditions = &alignment.conditions;
    let modules = conditions.modules().map(|(id, own)| {
        json!({
            "geometry_id": id, "dead": own.is_dead,
            "shift": own.shift, "shift_error": own.shift_error,
            "rotation": own.rotation, "rotation_error": own.rotation_error,
            "lorentz_shift": own.lorentz_shift, "lorentz_shift_error": own.lorentz_shift_error,
        })
    });
    let all = json!({
        "toml": toml, "html": alignment.html(), "summary": alignment.to_string(), "modules": Vec::from_iter(modules),
        "beam_spot": conditions.beam_spot, "beam_slope": conditions.beam_slope, "beam_width": conditions.beam_width,
    });
    all.to_string()
}

/// Aligns with `runs`, each a path, whether it is of cosmic rays and whether the magnet was off. Returns JSON.
#[pyfunction]
pub fn align(
    py: Python<'_>,
    settings: Vec<(String, String)>,
    runs: Vec<(PathBuf, bool, bool)>,
    options: GivenOptions,
    mille: Option<PathBuf>,
) -> PyResult<String> {
    py.detach(|| {
        let options = options.parse().map_err(bad_input)?;
        let settings = settings.iter().map(|(name, value)| (&**name, &**value));
        let builder = ReconstructorBuilder::from_settings(settings).map_err(bad_input)?;
        let setup = builder.setup();
        let kind = if setup.input == Input::Measurements {
            io::EventKind::Measurements
        } else {
            io::EventKind::Cells
        };
        let sources = runs.iter().map(|run| io::EventSource::open(&run.0, &kind, &setup.detector));
        let sources = sources.collect::<Result<Vec<_>, _>>().map_err(bad_input)?;
        let runs = Vec::from_iter(
            sources
                .iter()
                .zip(&runs)
                .map(|(source, run)| Run::new(&builder, source).cosmics(run.1).magnet_off(run.2)),
        );
        let alignment = alignment::align(&runs, &options, |_| ()).map_err(exception)?;
        if let Some(path) = mille {
            io::write_new(&path, |out| {
                alignment::write_mille(out, &runs, &options, &alignment.conditions)
                    .map(drop)
                    .map_err(std::io::Error::other)
            })
            .map_err(bad_input)?;
        }
        let mut toml = Vec::new();
        io::write_conditions(&mut toml, &alignment.conditions, &setup.detector)?;
        Ok(to_json(&alignment, &String::from_utf8_lossy(&toml)))
    })
}
