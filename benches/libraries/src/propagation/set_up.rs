//! The detector, the field and the tracks of detray's own propagation benchmark.

use std::f64::consts::{PI, TAU};
use std::fs;
use std::path::Path;

use algebra::Vector3;
use anyhow::{Context, Result};
use covfie::Constant;
use detray::builder::{Geometry, Sheet};
use detray::material::Material;
use detray::stepper::RknStepper;
use detray::units::TESLA;
use detray::{FreeState, json};
use library_kernels::Propagation;
use vecmem::Image;

/// The momentum of the muons, in GeV.
const MOMENTUM: f64 = 10.0;
const MAX_ETA: f64 = 3.0;
const FIELD: f64 = 2.0 * TESLA;
/// The error tolerance of a Runge-Kutta step, in mm. This is the C++ detray's default.
const RKN_TOLERANCE: f32 = 1e-4;
/// The toy detector's homogeneous material, which its files may lack.
const MODULE: Sheet = Sheet::new(Material::SILICON, 1.5);
const BEAM_PIPE: Sheet = Sheet::new(Material::BERYLLIUM, 0.8);
/// A negligible material for the outermost portals. Without it a track would end at its last
/// material, and travel less far than in the C++ detray.
const FILM: Sheet = Sheet::new(Material::BERYLLIUM, 1e-6);

fn geometry(folder: &Path) -> Result<Geometry> {
    let files = json::files_in(folder)?;
    let file = files.iter().find(|path| path.to_string_lossy().ends_with("geometry.json"));
    let file = file.with_context(|| format!("{} has no *geometry.json", folder.display()))?;
    let bare = json::read(&[(file.display().to_string(), fs::read_to_string(file)?)])?;

    let volumes = bare.volumes().iter().cloned().enumerate().map(|(index, mut volume)| {
        for passive in &mut volume.passives {
            passive.material = BEAM_PIPE.into();
        }
        for portal in volume.portals.iter_mut().filter(|portal| portal.leads_to.is_none()) {
            portal.surface.material = FILM.into();
        }
        let module = |&i: &u32| bare.modules()[i as usize].clone().with_material(MODULE);
        (volume, bare.modules_in(index).iter().map(module).collect())
    });
    Ok(Geometry::from_volumes(bare.name(), volumes.collect())?)
}

/// Stores the detector of `folder` in `image`, and returns the task that propagates through it.
pub fn task(folder: &Path, image: &mut Image) -> Result<Propagation> {
    let stepper = RknStepper::new(Constant([0.0, 0.0, FIELD as f32]), RKN_TOLERANCE);
    Ok(Propagation {
        detector: geometry(folder)?.store(image)?,
        stepper: stepper.in_uniform_field(),
    })
}

/// Returns negative muons from the origin, uniform in θ and φ, and sorted by θ.
pub fn tracks(count: usize) -> Vec<FreeState<f32>> {
    let (mut rng, least) = (fastrand::Rng::with_seed(1), 2.0 * (-MAX_ETA).exp().atan());
    let mut thetas: Vec<_> = (0..count).map(|_| least + (PI - 2.0 * least) * rng.f64()).collect();
    thetas.sort_by(f64::total_cmp);
    let track = |theta: f64| {
        let (sin, cos) = (TAU * rng.f64()).sin_cos();
        let direction = Vector3::new(theta.sin() * cos, theta.sin() * sin, theta.cos()).cast();
        FreeState { position: Vector3::ZERO, direction, qop: (-1.0 / MOMENTUM) as f32 }
    };
    thetas.into_iter().map(track).collect()
}
