//! Compares the modules that the propagator crosses with exact helices, with ACTS, and with a brute-force
//! search.

use std::collections::BTreeMap;

use algebra::{Real, Vector3};
use detray::geometry::{Cylindrical, Detector};
use detray::stepper::{HelixStepper, RknStepper, Stepper};
use detray::units::TESLA;
use detray::{FreeState, Goal, Helix, Propagator, Search, Sense, StopReason, Tolerance};
use traccc::io::table::Table;
use traccc::{Config, MagneticField};
use vecmem::Image;

use crate::support::*;

/// The tolerance on the position of a crossing, in mm.
const POSITION_TOLERANCE: f64 = 5e-3;

/// The crossings of one track: each is a module's index, and the local position on it.
type Crossings = Vec<(u32, [f64; 2])>;

/// Propagates a track from `start` until it leaves the detector, and returns its module crossings.
fn navigate<S: Real>(
    detector: Detector<'_, Cylindrical<S>>,
    stepper: &impl Stepper<S>,
    start: &FreeState<f64>,
) -> Crossings {
    let state = FreeState {
        position: start.position.cast(),
        direction: start.direction.cast(),
        qop: S::of(start.qop),
    };
    let (mut track, mut found) =
        (Propagator::locate(detector, state, Sense::Forward).unwrap(), Vec::new());
    loop {
        match track.advance(
            detector,
            stepper,
            Search::for_modules(Goal::Exit, Tolerance::NONE),
            &mut (),
        ) {
            Ok(Some(crossing)) => found.push((crossing.module, crossing.local.map(S::to_f64))),
            Err(StopReason::LeftDetector) => return found,
            other => panic!("{other:?} for {start:?}"),
        }
    }
}

/// Checks that `ours` has every crossing of `theirs`, in order and within `accuracy` in mm. Returns how
/// many further crossings `ours` has. Crossings within `accuracy` of a module's edge are ignored.
fn compare<S: Real>(
    detector: Detector<'_, Cylindrical<S>>,
    ours: &Crossings,
    theirs: &Crossings,
    accuracy: f64,
) -> usize {
    let is_clear_of_edges = |&&(module, [x, y]): &&(u32, [f64; 2])| {
        detector.contains(module, Vector3::new(x, y, 0.0).cast(), [S::of(-accuracy); 2])
    };
    let has = |list: &Crossings, (module, [x, y]): (u32, [f64; 2])| {
        list.iter().position(|other| {
            other.0 == module && (other.1[0] - x).hypot(other.1[1] - y) < accuracy
        })
    };
    let places: Vec<_> = (theirs.iter().filter(is_clear_of_edges))
        .map(|&crossing| {
            has(ours, crossing).unwrap_or_else(|| panic!("{crossing:?} is not in {ours:?}"))
        })
        .collect();
    assert!(places.is_sorted(), "{ours:?} is not in the order of {theirs:?}");
    ours.iter()
        .filter(is_clear_of_edges)
        .filter(|&&crossing| has(theirs, crossing).is_none())
        .count()
}

/// Returns the initial state of each reference track, with its crossings from the table `name` in
/// `data/propagation`.
fn oracle(name: &str) -> Vec<(FreeState<f64>, Crossings)> {
    let table = Table::read(&data(&format!("propagation/{name}.csv.zst")), &["track_id"]).unwrap();
    let [track, module, x, y] =
        table.columns(["track_id", "geometry_id", "local0", "local1"]).unwrap();
    let mut crossings = BTreeMap::<u64, Crossings>::new();
    table
        .for_each_row(|row| {
            let module = DETECTOR.geometry().module_index(row.get(module)?).unwrap();
            crossings.entry(row.get(track)?).or_default().push((module, row.get_all([x, y])?));
            Ok(())
        })
        .unwrap();
    let starts = grouped(
        &data("propagation/start.csv.zst"),
        "track_id",
        ["x", "y", "z", "px", "py", "pz", "q"],
    );
    assert_eq!(starts.len(), 500);
    let tracks = starts.into_iter().map(|(id, rows)| {
        let [x, y, z, px, py, pz, q] = rows[0];
        let state = FreeState::from_momentum(Vector3::new(x, y, z), Vector3::new(px, py, pz), q);
        (state, crossings.remove(&id).unwrap_or_default())
    });
    tracks.collect()
}

/// Propagates `tracks`, checks that every reference crossing is found within `accuracy` in mm, and returns
/// the total number of crossings that the reference lacks.
fn extra_crossings<S: Real, P: Stepper<S>>(
    tracks: &[(FreeState<f64>, Crossings)],
    accuracy: f64,
    stepper: impl FnOnce(&mut Image) -> P,
) -> usize {
    let mut image = Image::new().unwrap();
    let (view, stepper) =
        (DETECTOR.geometry().store::<Cylindrical<S>>(&mut image).unwrap(), stepper(&mut image));
    let detector = view.on(image.arena());
    tracks
        .iter()
        .map(|(start, theirs)| {
            compare(detector, &navigate(detector, &stepper, start), theirs, accuracy)
        })
        .sum()
}

/// Returns a Runge-Kutta-Nyström stepper with the default tolerance, after storing `field` in `image`.
fn rkn<S: Real>(field: &MagneticField, image: &mut Image) -> traccc_model::field::Rkn<S> {
    RknStepper::new(field.store(image).unwrap(), S::of(Config::default().propagation.rkn_tolerance))
}

/// Checks that each stepper finds exactly the reference crossings of `tracks` in a uniform field of 2 T.
fn check_at_two_tesla<S: Real>(tracks: &[(FreeState<f64>, Crossings)]) {
    let field = MagneticField::uniform(2.0);
    assert_eq!(
        extra_crossings(tracks, POSITION_TOLERANCE, |_| HelixStepper::new(S::of(2.0 * TESLA))),
        0
    );
    assert_eq!(extra_crossings(tracks, POSITION_TOLERANCE, |image| rkn::<S>(&field, image)), 0);
    assert_eq!(
        extra_crossings(tracks, POSITION_TOLERANCE, |image| rkn::<S>(&field, image)
            .in_uniform_field()),
        0
    );
}

#[test]
fn both_steppers_find_every_crossing_of_the_exact_helix() {
    let tracks = oracle("crossings-helix-2T");
    assert_eq!(tracks.iter().map(|track| track.1.len()).sum::<usize>(), 6270);
    check_at_two_tesla::<f32>(&tracks);
    check_at_two_tesla::<f64>(&tracks);
}

#[test]
fn in_a_solenoid_every_crossing_of_acts_is_found() {
    let field = traccc::io::read_field(&data("trackml/solenoid-rz.txt.zst")).unwrap();
    let tracks = oracle("crossings-acts-solenoid");
    // ACTS itself misses a few crossings of soft tracks, and strays from a fine integration of
    // the map by tenths of a millimetre.
    let extra = extra_crossings(&tracks, 0.5, |image| rkn::<f32>(&field, image));
    assert!(extra <= 10, "{extra}");
}

/// Returns the crossings of a helix at 2 T without the navigator, by trying every module against each 100
/// mm of path and bisecting.
fn brute_force(detector: Detector<'_, Cylindrical<f64>>, start: &FreeState<f64>) -> Crossings {
    let helix = Helix {
        position: start.position,
        direction: start.direction,
        turn_rate: -start.qop * 2.0 * TESLA,
    };
    let mut found = Vec::new();
    for from in (0..)
        .map(|i| 100.0 * f64::from(i))
        .take_while(|&s| detector.volume_at(helix.at(s).position).is_some())
    {
        let middle = helix.at(from + 50.0).position;
        for (index, module) in (0..).zip(DETECTOR.geometry().modules()) {
            let local = |s| module.transform().point_to_local(helix.at(s).position);
            let (mut low, mut high) = (from, from + 100.0);
            if (module.transform().translation - middle).norm() < 160.0
                && local(low).z * local(high).z < 0.0
            {
                for _ in 0..40 {
                    let s = f64::midpoint(low, high);
                    *(if local(s).z * local(low).z > 0.0 { &mut low } else { &mut high }) = s;
                }
                if detector.contains(index, local(low), [0.0; 2]) {
                    found.push((low, (index, [local(low).x, local(low).y])));
                }
            }
        }
    }
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    found.into_iter().map(|crossing| crossing.1).collect()
}

#[test]
fn tracks_from_anywhere_cross_what_trying_every_module_finds() {
    let mut image = Image::new().unwrap();
    let view = DETECTOR.geometry().store(&mut image).unwrap();
    let mut rng = fastrand::Rng::with_seed(11);
    let mut within = |size: f64| size * (2.0 * rng.f64() - 1.0);
    let tracks: Vec<_> = (0..400)
        .map(|_| {
            let position = Vector3::new(within(150.0), within(150.0), within(600.0));
            let ((sin, cos), pt) = (within(3.2).sin_cos(), 1.5 + within(1.0));
            let momentum = Vector3::new(cos, sin, within(2.5).sinh()) * pt;
            let start = FreeState::from_momentum(position, momentum, within(1.0).signum());
            (start, brute_force(view.on(image.arena()), &start))
        })
        .collect();
    assert!(tracks.iter().map(|track| track.1.len()).sum::<usize>() > 3000);
    check_at_two_tesla::<f64>(&tracks);
}
