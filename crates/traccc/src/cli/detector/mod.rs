//! `traccc detector`: describes, checks, draws or exports a detector.
#![allow(clippy::disallowed_methods, reason = "nothing here runs on a GPU")]

mod check;
mod loss_map;
mod trial;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use crate::Detector;
use crate::io::output::OutputFolder;
use anyhow::{Result, ensure};
use detray::builder::Layer;
use detray::draw::{Projection, svg};

use crate::cli::flags::DetectorArgs;
use crate::cli::outputs::Overwrite;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print a detector's size, its layers and the navigator that it uses
    Info(DetectorArgs),
    /// Scan a detector for gaps, bad portal links and surfaces that a navigator misses. Then simulate
    /// and reconstruct muons, and tell where and why they are lost
    Check(check::Args),
    /// Draw a detector as xy.svg and rz.svg
    Draw {
        /// Write the drawings into this folder
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
        /// Position in z of the x-y drawing, in mm: it shows the surfaces that reach this z
        #[arg(long, default_value_t = 0.0, allow_negative_numbers = true)]
        z: f64,
        #[command(flatten)]
        overwrite: Overwrite,
        #[command(flatten)]
        detector: DetectorArgs,
    },
    /// Write a detector as detray JSON
    Export {
        /// Write the files into this folder, which must hold no other JSON files
        #[arg(short, long, value_name = "DIR")]
        output: PathBuf,
        #[command(flatten)]
        overwrite: Overwrite,
        #[command(flatten)]
        detector: DetectorArgs,
    },
}

pub fn run(command: &Command) -> Result<()> {
    match command {
        Command::Info(args) => crate::cli::print(&info(&args.detector()?)?),
        Command::Check(args) => check::run(args),
        Command::Draw { output, z, overwrite, detector } => {
            ensure!(z.is_finite(), "--z must be finite");
            let (outputs, detector) =
                (overwrite.protecting(detector.paths()), detector.detector()?);
            let views = [("xy.svg", Projection::Xy { z: *z }), ("rz.svg", Projection::Rz)];
            let files = views.map(|(name, view)| (name.into(), svg(detector.geometry(), view)));
            outputs.write_reports(output, &files)?;
            print_paths(output, &files)
        }
        Command::Export { output, overwrite, detector } => export(output, *overwrite, detector),
    }
}

fn export(output: &Path, overwrite: Overwrite, detector: &DetectorArgs) -> Result<()> {
    let files = detray::json::write(detector.detector()?.geometry())?;
    let is_own = |path: &Path| files.iter().any(|(name, _)| path.ends_with(name));
    overwrite.protecting(detector.paths()).check_no_input_in(output, is_own)?;
    // A folder is read as one detector, so it must not hold JSON files of another.
    let existing = detray::json::files_in(output).unwrap_or_default();
    let cause = "the folder holds JSON files already; give -o another";
    ensure!(existing.iter().all(|path| is_own(path)), "{}: {cause}", output.display());
    let folder = OutputFolder::open(output, overwrite.is_allowed, is_own)?;
    files
        .iter()
        .try_for_each(|(name, text)| folder.write(name, |out| out.write_all(text.as_bytes())))?;
    folder.finish()?;
    print_paths(output, &files)
}

/// Prints the paths of the `files` that were written into `folder`.
fn print_paths(folder: &Path, files: &[(String, String)]) -> Result<()> {
    files
        .iter()
        .try_for_each(|(name, _)| crate::cli::print(&format!("{}\n", folder.join(name).display())))
}

/// Returns the cell pitch of a layer's first module in µm, as text for the table of layers.
fn pitch_text(detector: &Detector, layer: &Layer) -> String {
    let first = &detector.geometry().modules()[layer.modules[0] as usize];
    let Some(cells) = detector.segmentation(first.id()) else { return "not known".to_owned() };
    let text = match (cells.pitch().map(|pitch| 1e3 * pitch), cells.is_measured()) {
        ([u, v], [true, true]) => format!("{u:.0} x {v:.0}"),
        ([u, _], [true, false]) | ([_, u], _) => format!("{u:.0}, strips"),
    };
    let mut axes = detector.cell_axes(layer.modules[0]).into_iter().flatten();
    if axes.any(|axis| axis.unequal_edges().is_some()) { text + ", on average" } else { text }
}

fn info(detector: &Detector) -> Result<String> {
    let (geometry, mut text) = (detector.geometry(), String::new());
    let portals: usize = geometry.volumes().iter().map(|volume| volume.portals.len()).sum();
    let navigator = match geometry.fits_layer_navigator() {
        Ok(()) => "layers".to_owned(),
        Err(cause) => format!("portals, since {cause}"),
    };
    for (name, value) in [
        ("name", geometry.name().to_owned()),
        ("modules", geometry.modules().len().to_string()),
        ("layers", geometry.layers().len().to_string()),
        ("volumes", geometry.volumes().len().to_string()),
        ("portals", portals.to_string()),
        ("passive surfaces", geometry.passives().count().to_string()),
        ("navigator", navigator),
    ] {
        writeln!(text, "{name:<18}{value}")?;
    }
    writeln!(text, "\nlayer kind    modules{:>20}{:>20}   x/X0 (%)  pitch/um", "r/mm", "z/mm")?;
    for (index, layer) in geometry.layers().iter().enumerate() {
        let kind = if layer.is_barrel { "barrel" } else { "disc" };
        let [r, z] =
            [layer.extent.r, layer.extent.z].map(|[from, to]| format!("{from:.1} to {to:.1}"));
        let (modules, material) = (layer.modules.len(), 100.0 * layer.radiation_lengths);
        let pitch = pitch_text(detector, layer);
        writeln!(text, "{index:>5} {kind:<7}{modules:>8}{r:>20}{z:>20}{material:>11.2}  {pitch}")?;
    }
    Ok(text)
}
