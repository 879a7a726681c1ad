//! Energy loss and scattering against published figures; slabs, rods and maps on a track.

use algebra::{Transform3, Vector3};
use detray::actors::MaterialBudget;
use detray::builder::*;
use detray::geometry::*;
use detray::material::{Material, Slab};
use detray::stepper::LineStepper;
use detray::{FreeState, Goal, Propagator, Search, Sense, Tolerance};
use vecmem::Image;

use crate::support::*;

const MUON: f64 = 0.105_658;

/// The Particle Data Group's table for muons in silicon: the momentum in MeV, and the ionisation
/// loss in MeV cm²/g. The second entry is the minimum of ionisation.
const STOPPING_POWER: [(f64, f64); 5] =
    [(100.3, 2.608), (366.0, 1.664), (1101.0, 1.803), (10110.0, 2.177), (100100.0, 2.451)];

#[test]
fn muons_in_silicon_lose_what_the_tables_say() {
    for (momentum, published) in STOPPING_POWER {
        let p = momentum * 1e-3;
        let relative_loss =
            Slab::new(Material::SILICON, 1.0).interact(MUON, 1.0 / p, 1.0).momentum_loss;
        let ours = relative_loss * p * p / p.hypot(MUON) / (1e-4 * 2.329);
        // The table adds radiation off the struck electrons, some 2 % at 100 GeV, to Bethe's formula.
        assert!((ours / published - 1.0).abs() < 0.03, "{ours} for {published} at {momentum} MeV");
    }
}

#[test]
fn scattering_in_silicon_follows_highland() {
    // θ₀ = 13.6 MeV/(βp) √t (1 + 0.038 ln(t/β²)), with the PDG's X0 of 93.70 mm.
    for (thickness, p, expected) in
        [(93.7, 100.0, 1.36e-4), (0.3, 1.0, 6.053e-4), (0.3, 0.1, 9.075e-3)]
    {
        let angle = Slab::new(Material::SILICON, thickness / 2.0)
            .interact(MUON, 1.0 / p, 2.0)
            .angle_variance
            .sqrt();
        assert!((angle / expected - 1.0).abs() < 1e-3, "{angle} for {expected}");
    }
}

#[test]
fn vacuum_and_straight_tracks_stay_finite() {
    let nothing = Slab::VACUUM.cast::<f32>().interact(0.1, 1.0, 1.0);
    assert_eq!((nothing.angle_variance, nothing.momentum_loss), (0.0, 0.0));
    let straight = Slab::new(Material::SILICON, 1.0).cast::<f32>().interact(5e-4, 0.0, 1.0);
    assert!(straight.angle_variance < 1e-14 && straight.momentum_loss < 1e-7);
}

/// Returns the path length in silicon, in mm, of a ray through `surface`. Asserts that it is the
/// same whether that is a module or a passive surface.
fn silicon_path(surface: Surface, position: Vector3<f64>, direction: Vector3<f64>) -> f64 {
    let far = Module::new(
        9,
        9,
        placed(v(0.0, 0.0, -900.0), Vector3::ZERO),
        Mask::of::<Rectangle>(&[200.0; 2]),
    );
    let module =
        Module::new(1, 1, surface.transform, surface.mask).with_material(surface.material.clone());
    let mut builders = [(); 2].map(|()| DetectorBuilder::new("one"));
    builders[0].modules([module, far.clone()]);
    builders[1].module(far).passive(surface);
    let [first, second] = builders.map(|builder| {
        let mut image = Image::new().unwrap();
        let view = builder.build().unwrap().store::<General<f64>>(&mut image).unwrap();
        let (detector, mut budget) = (view.on(image.arena()), MaterialBudget(0.0));
        let mut track = Propagator::locate(
            detector,
            FreeState::from_momentum(position, direction, 1.0),
            Sense::Forward,
        )
        .unwrap();
        let search = Search::for_modules(Goal::Exit, Tolerance::NONE);
        while let Ok(Some(crossing)) = track.advance(detector, &LineStepper, search, &mut budget) {
            track.leave(detector, &crossing, &mut budget);
        }
        budget.0 * 93.7
    });
    assert!((first - second).abs() < 1e-9);
    first
}

#[test]
fn a_slab_is_thicker_at_a_slant() {
    let disc = Surface::disc(50.0, [0.0, 100.0]).with_material(SILICON);
    assert!((silicon_path(disc, Vector3::ZERO, v(0.0, 4.0, 3.0)) - 0.5).abs() < 1e-9);
}

#[test]
fn a_rod_is_crossed_along_its_chord() {
    let rod = SurfaceMaterial::Rod(Sheet::new(Material::SILICON, 5.0));
    let wire =
        Surface::new(Transform3::IDENTITY, Mask::of::<Straw>(&[10.0, 100.0])).with_material(rod);
    assert!((silicon_path(wire.clone(), v(-40.0, 3.0, 0.0), v(4.0, 0.0, 3.0)) - 10.0).abs() < 1e-9);
    assert_eq!(silicon_path(wire, v(-40.0, 6.0, 0.0), v(1.0, 0.0, 0.0)), 0.0);
}

#[test]
fn a_map_gives_the_bin_that_is_crossed() {
    let sheets: Vec<_> = (1..=6).map(|i| Sheet::new(Material::SILICON, f64::from(i))).collect();
    let polar = MaterialMap::new([[10.0, 70.0], [-3.2, 3.2]], [3, 2], sheets.clone());
    let disc = Surface::disc(50.0, [0.0, 100.0]).with_material(polar);
    for (x, y, expected) in [(40.0, -1.0, 2.0), (-5.0, 1.0, 4.0), (0.0, 90.0, 6.0)] {
        assert!(
            (silicon_path(disc.clone(), v(x, y, 0.0), v(0.0, 0.0, 1.0)) - expected).abs() < 1e-9
        );
    }
    let round = MaterialMap::new([[-94.3, 94.3], [-50.0, 50.0]], [3, 2], sheets);
    let tube = Surface::cylinder(30.0, [-50.0, 50.0]).with_material(round);
    assert!((silicon_path(tube, v(0.0, 0.0, 20.0), v(0.0, 1.0, 0.0)) - 6.0).abs() < 1e-9);
}
