//! Events simulated under some conditions, reconstructed with and without knowing them.

use traccc::{Conditions, Error, ModuleConditions, NavigatorKind, Reconstruction};
use traccc_sim::SimulatedEvent;

use crate::simulated::*;
use crate::support::*;

/// Returns nominal conditions after applying `change` to every module of the built-in detector.
fn for_each_module(
    mut change: impl FnMut(&mut ModuleConditions, &mut fastrand::Rng),
) -> Conditions {
    let (mut conditions, mut rng) = (Conditions::default(), fastrand::Rng::with_seed(5));
    for module in DETECTOR.geometry().modules() {
        change(conditions.module_mut(module.id()), &mut rng);
    }
    conditions
}

/// Returns `N` random numbers, each uniform between −`most` and `most`.
fn up_to<const N: usize>(most: f64, rng: &mut fastrand::Rng) -> [f64; N] {
    [0; N].map(|_| most * (2.0 * rng.f64() - 1.0))
}

/// Returns conditions of all kinds at once: misalignment, a Lorentz shift, dead modules and a displaced beam
/// spot.
pub fn rough() -> Conditions {
    let mut conditions = for_each_module(|module, rng| {
        (module.shift, module.rotation) = (up_to(0.3, rng), up_to(0.002, rng));
        (module.lorentz_shift[0], module.is_dead) = (0.02, rng.f64() < 0.03);
    });
    conditions.beam_spot = [1.0, -2.0, 30.0];
    conditions
}

/// Simulates 400 pions in the built-in detector under `conditions`.
pub fn simulate(conditions: &Conditions) -> SimulatedEvent {
    shoot(gun_in(&DETECTOR, pions(400).pt(2.0..=20.0)).conditions(conditions.clone()))
}

/// Returns an event simulated under `conditions`, and its reconstructions first without them and then with
/// them.
fn without_and_with(conditions: &Conditions) -> (SimulatedEvent, [Reconstruction; 2]) {
    let (truth, reconstructor) = (simulate(conditions), on_cpu().build().unwrap());
    let event = truth.cell_event(&DETECTOR).unwrap();
    let blind = reconstructor.reconstruct(&event).unwrap();
    reconstructor.set_conditions(conditions).unwrap();
    (truth, [blind, reconstructor.reconstruct(&event).unwrap()])
}

/// Returns the tracking efficiency for particles with at least 7 hits.
fn efficiency(truth: &SimulatedEvent, result: &Reconstruction) -> f64 {
    efficiency_and_fakes(truth, result, |_, hits| hits >= 7).0
}

fn chi2_per_ndf(result: &Reconstruction) -> f64 {
    result.tracks().map(|track| track.chi2).sum::<f64>()
        / f64::from(result.tracks().map(|track| track.ndf).sum::<u32>())
}

#[test]
fn a_dead_module_does_not_count_as_a_hole() {
    let conditions = for_each_module(|module, rng| module.is_dead = rng.f64() < 0.1);
    let (truth, [blind, told]) = without_and_with(&conditions);
    let holes = |result: &Reconstruction| result.tracks().map(|track| track.holes).sum::<u32>();
    assert!(holes(&blind) > 200 && holes(&told) < 5, "{} {}", holes(&blind), holes(&told));
    assert!(efficiency(&truth, &told) > efficiency(&truth, &blind));
}

#[test]
fn alignment_restores_the_tracks() {
    let conditions = for_each_module(|module, rng| {
        (module.shift, module.rotation) = (up_to(1.0, rng), up_to(0.01, rng));
    });
    let (truth, [blind, told]) = without_and_with(&conditions);
    assert!(efficiency(&truth, &blind) < 0.2 && efficiency(&truth, &told) > 0.99);
    assert!(chi2_per_ndf(&told) < 1.2, "{}", chi2_per_ndf(&told));

    let portals =
        on_cpu().navigator(NavigatorKind::Portals).conditions(conditions).build().unwrap();
    assert!(
        efficiency(&truth, &portals.reconstruct(&truth.cell_event(&DETECTOR).unwrap()).unwrap())
            > 0.99
    );
}

#[test]
fn a_lorentz_shift_is_corrected() {
    let (_, results) =
        without_and_with(&for_each_module(|module, _| module.lorentz_shift[0] = 0.03));
    let [blind, told] = results.map(|result| {
        let central: Vec<_> = result.tracks().filter(|track| track.eta().abs() < 1.0).collect();
        central.iter().map(|track| track.d0).sum::<f64>().abs() / central.len() as f64
    });
    assert!(blind > 0.02 && told < 0.005, "{blind} {told}");
}

#[test]
fn seeds_point_to_the_beam_spot() {
    let mut conditions = Conditions::default();
    conditions.beam_spot = [6.0, -4.0, 260.0];
    let (truth, [blind, told]) = without_and_with(&conditions);
    assert!(efficiency(&truth, &blind) < 0.3 && efficiency(&truth, &told) > 0.98);
    let from_spot =
        |track: &traccc::Track| track.d0 + 6.0 * track.phi.sin() + 4.0 * track.phi.cos();
    assert!(told.tracks().filter(|track| from_spot(track).abs() > 0.3).count() < 4);
}

#[test]
fn changed_conditions_give_the_results_of_a_new_reconstructor() {
    let (conditions, changing) = (rough(), on_cpu().build().unwrap());
    let event = simulate(&conditions).cell_event(&DETECTOR).unwrap();
    let nominal = changing.reconstruct(&event).unwrap();
    let expected =
        on_cpu().conditions(conditions.clone()).build().unwrap().reconstruct(&event).unwrap();
    changing.set_conditions(&conditions).unwrap();
    assert!(changing.reconstruct(&event).unwrap() == expected && expected != nominal);

    let mut wrong = [Conditions::default(), Conditions::default(), Conditions::default()];
    wrong[0].module_mut(1).is_dead = true;
    wrong[1].module_mut(PIXEL_MODULE).rotation[2] = f64::NAN;
    wrong[2].beam_spot[0] = 50.0;
    for conditions in &wrong {
        assert!(matches!(changing.set_conditions(conditions), Err(Error::Conditions(_))));
    }
    assert!(changing.reconstruct(&event).unwrap() == expected);
    changing.set_conditions(&Conditions::default()).unwrap();
    assert!(changing.reconstruct(&event).unwrap() == nominal);
}
