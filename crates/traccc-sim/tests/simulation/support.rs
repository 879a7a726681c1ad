//! Detectors, beams and statistics that the tests share.

use std::sync::LazyLock;

use detray::builder::{Geometry, Mask, Sheet, Telescope};
use detray::geometry::Rectangle;
use detray::material::Material;
use traccc_model::{Detector, MagneticField, Segmentation};
use traccc_sim::{Barcode, Gun, Particle, Recording, Simulator, SimulatorBuilder, Species};

pub static TRACKML: LazyLock<Detector> =
    LazyLock::new(|| traccc_io::DetectorFiles::trackml().read().unwrap());

pub fn species(pdg: i32) -> Species {
    Species::from_pdg(pdg).unwrap()
}

/// Returns two silicon modules, numbered 1 and 2, 40 mm square, at z = 100 and 200 mm. Their local
/// axes are x and y.
pub fn planes(thickness: f64) -> Geometry {
    let planes = Telescope::new(Mask::of::<Rectangle>(&[20.0, 20.0]), [100.0, 200.0]);
    planes.material(Sheet::new(Material::SILICON, thickness)).build().unwrap()
}

/// Returns a segmentation for the modules of [`planes`], with a thickness of 0.3 mm.
pub fn grid(bins: [u32; 2]) -> Segmentation {
    Segmentation::new(bins, [-20.0; 2], [20.0; 2], 0.3)
}

pub fn with_cells(cells: Segmentation) -> Detector {
    Detector::new(planes(0.3), |_| Some(cells)).unwrap()
}

/// Returns a builder with no field, no material effects and no charge fluctuation.
pub fn ideal(detector: &Detector) -> SimulatorBuilder {
    let builder = Simulator::builder(detector).field(MagneticField::uniform(0.0));
    builder.scattering(false).energy_loss(false).charge_spread(0.0)
}

/// Returns a gun that fires particles of momentum `p` along z.
pub fn beam(pdg: i32, p: f64, particles: u32) -> Gun {
    Gun::default().species([species(pdg)]).particles(particles).p(p..=p).theta(0.0..=0.0)
}

/// Returns muons that cross module 1 of [`planes`] at each `[x, y]`, with the slope dx/dz.
pub fn muons_at(points: &[[f64; 2]], slope: f64) -> Vec<Particle> {
    let muon = |(number, &[x, y]): (u32, &[f64; 2])| {
        let (vertex, momentum) = ([x - slope, y, 99.0], [slope, 0.0, 1.0]);
        Particle::new(Barcode::primary(1, number), species(13), vertex, momentum)
    };
    (1..).zip(points).map(muon).collect()
}

/// Reads `text` as a file called `name`. An error is returned as "line: cause".
pub fn read(name: &str, text: &str) -> Result<Recording, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    Recording::read(folder.path().join(name)).map_err(|error| {
        assert!(error.file.ends_with(name));
        format!("{}: {}", error.line.unwrap_or(0), error.cause)
    })
}

/// Returns the mean and the standard deviation.
pub fn moments(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let values = Vec::from_iter(values);
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (mean, (squares / values.len() as f64).sqrt())
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}
