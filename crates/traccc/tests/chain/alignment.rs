//! Alignment and calibration from tracks, through the library.

use std::sync::LazyLock;

use algebra::{Transform3, Vector3};
use detray::builder::{Barrel, DetectorBuilder, Sheet, Surface};
use detray::material::Material;
use nalgebra::{DMatrix, DVector};
use traccc::alignment::{
    Alignment, Error, Fixed, LorentzShifts, Options, Run, align, calibrate, write_mille,
};
use traccc::{
    Backend, Conditions, Detector, Event, MagneticField, MaterialPlace, Reconstructor,
    ReconstructorBuilder, Segmentation,
};
use traccc_sim::{CosmicRays, Gun, Simulator, SimulatorBuilder};

use crate::back_ends::{On, on_all_back_ends};
use crate::telescopes::{Z, beam, pixels, planes, tracker, without_field};

on_all_back_ends!(masks_and_added_errors_apply, a_telescope_is_aligned_from_a_millimetre);

const HOT_PIXEL: (u64, [u16; 2]) = (3, [17, 803]);

/// Returns conditions in which all planes of [`pixels`] but the first are off by up to this `shift` in mm, and by up to
/// a hundredth of it in rad.
fn displaced_planes(shift: f64) -> Conditions {
    let (mut conditions, mut rng) = (Conditions::default(), fastrand::Rng::with_seed(2));
    for id in 2..=7 {
        let [u, v, angle] = [0; 3].map(|_| shift * (2.0 * rng.f64() - 1.0));
        (conditions.module_mut(id).shift, conditions.module_mut(id).rotation) =
            ([u, v, 0.0], [0.0, 0.0, 0.01 * angle]);
    }
    conditions
}

/// Returns this many events of five pions in the telescope, each of which also has the [`HOT_PIXEL`].
fn triggers(detector: &Detector, conditions: &Conditions, events: u32) -> Vec<Event> {
    let simulator =
        without_field(detector).conditions(conditions.clone()).noise(2.0).efficiency(0.97);
    let with_hot_pixel = |(number, truth): (u64, traccc_sim::SimulatedEvent)| {
        let mut event = Event::builder(detector);
        for cell in truth.cell_event(detector).unwrap().cells(detector).unwrap() {
            event.cell(cell.module, cell.channels, cell.value).unwrap();
        }
        event.cell(HOT_PIXEL.0, HOT_PIXEL.1.map(u32::from), 1.0).unwrap();
        event.build().with_number(number)
    };
    (0..)
        .zip(beam(simulator, Transform3::IDENTITY, [events, 5], 0.002))
        .map(with_hot_pixel)
        .collect()
}

fn aligned(
    builder: &ReconstructorBuilder,
    events: &[Event],
    options: &Options,
) -> Result<Alignment, Error> {
    align(&[Run::new(builder, events)], options, |_| ())
}

pub fn masks_and_added_errors_apply(on: On) {
    let (detector, mut masked) = (pixels(), Conditions::default());
    masked.mask_channel(HOT_PIXEL.0, HOT_PIXEL.1);
    let events = triggers(&detector, &displaced_planes(0.15), 20);
    let run = |conditions: &Conditions, error| {
        let builder = tracker(&detector, |config| config.fit.alignment_error = error);
        on.all(&builder.conditions(conditions.clone()).measurements(true), &events)
    };
    let (plain, widened) = (run(&Conditions::default(), 0.0), run(&masked, 0.1));
    let whole = |results: &[traccc::Reconstruction]| {
        results
            .iter()
            .flat_map(|result| result.tracks())
            .filter(|track| track.hits.len() >= 6)
            .count()
    };
    assert!(whole(&plain) < 50 && whole(&widened) > 90, "{} {}", whole(&plain), whole(&widened));
    for (plain, widened) in plain.iter().zip(&widened) {
        let kept = plain.measurements().filter(|hit| {
            (hit.module, hit.first_channel) != (HOT_PIXEL.0, HOT_PIXEL.1.map(u32::from))
        });
        assert!(kept.map(|hit| hit.local).eq(widened.measurements().map(|hit| hit.local)));
        assert_eq!(plain.counts().measurements, widened.counts().measurements + 1);
    }
}

fn a_telescope_is_aligned_from_a_millimetre(on: On) {
    let (detector, truth) = (pixels(), displaced_planes(1.0));
    let (events, builder) = (triggers(&detector, &truth, 300), tracker(&detector, |_| ()));
    let alignment = aligned(&builder.clone().backend(on.0), &events, &Options::default()).unwrap();
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    assert!(
        alignment
            == one_thread
                .install(|| aligned(
                    &builder.clone().threads(1).batch(7),
                    &events,
                    &Options::default()
                ))
                .unwrap()
    );

    assert_eq!((alignment.noisy_channels, alignment.dead_modules), (1, 0));
    assert!(alignment.conditions.masked_channels(HOT_PIXEL.0).eq([HOT_PIXEL.1]));
    assert_eq!(alignment.conditions.module(1), Default::default());
    for id in 2..=7 {
        let (found, truth) = (alignment.conditions.module(id), truth.module(id));
        let pulls =
            [0, 1].map(|axis| (found.shift[axis] - truth.shift[axis]) / found.shift_error[axis]);
        let rotation = (found.rotation[2] - truth.rotation[2]) / found.rotation_error[2];
        assert!(
            pulls.iter().chain([&rotation]).all(|pull| pull.abs() < 4.0)
                && found.shift_error[0] < 0.02,
            "{found:?} {truth:?}"
        );
        assert_eq!([found.shift[2], found.shift_error[2]], [0.0; 2]);
    }
    for layer in &alignment.layers {
        let [matched, crossing] = layer.efficiency.unwrap();
        assert!((0.95..0.99).contains(&(matched as f64 / crossing as f64)), "{layer:?}");
        assert!(
            layer.after[0].mean().unwrap().abs() < 0.002
                && layer.before[0].width() > layer.after[0].width()
        );
    }
}

#[test]
fn a_plane_outside_the_beam_is_not_dead() {
    let (detector, mut aside) = (pixels(), Conditions::default());
    aside.module_mut(4).shift[0] = 20.0;
    let builder = tracker(&detector, |_| ()).conditions(aside.clone());
    let alignment =
        aligned(&builder, &triggers(&detector, &aside, 150), &Options::default()).unwrap();
    assert!(!alignment.conditions.module(4).is_dead && alignment.dead_modules == 0);
}

#[test]
fn references_stay_and_failures_say_why() {
    let (detector, mut truth, mut options) = (pixels(), displaced_planes(0.5), Options::default());
    *truth.module_mut(7) = Default::default();
    truth.module_mut(5).is_dead = true;
    let (events, builder) = (triggers(&detector, &truth, 150), tracker(&detector, |_| ()));
    options.fixed = vec![Fixed::Module(1), Fixed::Module(7)];
    let found = aligned(&builder, &events, &options).unwrap().conditions;
    assert!(
        found.module(7) == Default::default()
            && found.module(5).is_dead
            && found.module(5).shift == [0.0; 3]
    );
    assert!((found.module(4).shift[0] - truth.module(4).shift[0]).abs() < 0.003);

    let fails = |events: &[Event], options: &Options, cause: &str| {
        let message = aligned(&builder, events, options).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    };
    fails(&events[..20], &options, "the sample is too small");
    fails(&[], &options, "it has 0 usable tracks");
    options.max_iterations = 2;
    fails(&events, &options, "does not converge");
    options.fixed = vec![Fixed::Layer([9, 9])];
    fails(&events, &options, "no layer 9 of volume 9");
    truth.module_mut(6).rotation = [0.0, 0.0, 0.9];
    fails(&triggers(&detector, &truth, 150), &Options::default(), "they are not on the tracks");
}

#[test]
fn strips_are_not_moved_along_themselves() {
    let positions = [0.0, 5.0, 100.0, 105.0, 200.0, 205.0, 300.0, 305.0];
    let detector = planes(
        Transform3::IDENTITY,
        &positions,
        |i| Z * [0.0, std::f64::consts::FRAC_PI_2][i % 2],
        [400, 1],
    );
    let mut truth = displaced_planes(0.5);
    (*truth.module_mut(2), truth.module_mut(8).shift[0]) = (Default::default(), 0.3);
    let simulated = beam(
        without_field(&detector).conditions(truth.clone()),
        Transform3::IDENTITY,
        [800, 1],
        0.002,
    );
    let events = Vec::from_iter(
        (0..)
            .zip(simulated)
            .map(|(number, event)| event.cell_event(&detector).unwrap().with_number(number)),
    );
    let found =
        aligned(&tracker(&detector, |_| ()), &events, &Options::default()).unwrap().conditions;
    // The planes of odd numbers have the first as their reference.
    for id in [3, 5, 7] {
        let (found, truth) = (found.module(id), truth.module(id));
        assert!(
            found.shift[1] == 0.0 && (found.shift[0] - truth.shift[0]).abs() < 0.05,
            "{found:?} {truth:?}"
        );
    }
}

#[test]
fn a_lost_layer_is_an_error_and_a_lost_module_is_named() {
    let (geometry, mut truth, mut start) =
        (BARREL.geometry(), Conditions::default(), Conditions::default());
    let id = |layer: usize, place: usize| {
        geometry.modules()[geometry.layers()[layer].modules[place] as usize].id()
    };
    (truth.module_mut(id(2, 13)).shift[1], start.module_mut(id(1, 4)).is_dead) = (8.0, true);
    let alignment = aligned(
        &in_field(&BARREL).conditions(start),
        &collisions(&truth, 2.0, 100),
        &Options::default(),
    )
    .unwrap();
    assert!(
        alignment.lost_modules == [id(2, 13)] && !alignment.conditions.module(id(1, 4)).is_dead,
        "{alignment}"
    );
    (0..geometry.layers()[5].modules.len())
        .for_each(|place| truth.module_mut(id(5, place)).shift[1] = 15.0);
    let error =
        aligned(&in_field(&BARREL), &collisions(&truth, 2.0, 40), &Options::default()).unwrap_err();
    assert!(error.to_string().contains("they are not on the tracks"), "{error}");
}

/// Reads the records as Millepede does, and solves them for the shift in u of the third plane alone.
#[test]
fn mille_records_give_a_planes_shift() {
    let (detector, mut truth, mut bytes) = (pixels(), Conditions::default(), Vec::new());
    truth.module_mut(3).shift[0] = 0.008;
    let (events, builder) = (triggers(&detector, &truth, 100), tracker(&detector, |_| ()));
    let tracks = write_mille(
        &mut bytes,
        &[Run::new(&builder, &events[..])],
        &Options::default(),
        &Conditions::default(),
    )
    .unwrap();
    let (mut words, mut records, mut sums) = (bytes.as_chunks::<4>().0, 0, [0.0; 2]);
    while let [length, rest @ ..] = words {
        let (record, later) = rest.split_at(i32::from_le_bytes(*length) as usize);
        let (floats, integers) = record.split_at(record.len() / 2);
        let entries = floats
            .iter()
            .zip(integers)
            .map(|(a, b)| (f64::from(f32::from_le_bytes(*a)), i32::from_le_bytes(*b) as usize));
        let entries = Vec::from_iter(entries.skip(1));
        // A group starts with a residual or with an error, and goes on with derivatives.
        let groups = Vec::from_iter(entries.chunk_by(|_, next| next.1 != 0));
        let locals = groups
            .iter()
            .step_by(2)
            .flat_map(|group| group.iter().map(|entry| entry.1))
            .max()
            .unwrap();
        let rows = groups.len() / 2;
        let (mut local, mut global, mut residuals) =
            (DMatrix::zeros(rows, locals), DVector::zeros(rows), DVector::zeros(rows));
        for (row, [measured, error]) in groups.as_chunks::<2>().0.iter().enumerate() {
            residuals[row] = measured[0].0 / error[0].0;
            measured[1..]
                .iter()
                .for_each(|&(value, index)| local[(row, index - 1)] = value / error[0].0);
            global[row] =
                error.iter().find(|entry| entry.1 == 31).map_or(0.0, |entry| entry.0 / error[0].0);
        }
        let reduced = &global
            - &local * local.tr_mul(&local).cholesky().unwrap().solve(&local.tr_mul(&global));
        (words, records, sums) = (
            later,
            records + 1,
            [sums[0] + reduced.dot(&residuals), sums[1] + reduced.dot(&global)],
        );
    }
    let (shift, error) = (sums[0] / sums[1], sums[1].sqrt().recip());
    assert!(
        records == tracks && tracks > 450 && (shift - 0.008).abs() < 4.0 * error && error < 0.0005,
        "{tracks} {shift} {error}"
    );
}

const RADII: [f64; 6] = [40.0, 80.0, 130.0, 200.0, 280.0, 370.0];
/// The thickness of the silicon behind each of those layers, in mm.
const SUPPORTS: [f64; 6] = [1.0, 1.0, 3.0, 1.0, 1.0, 1.0];

/// Returns a small barrel of pixels, with or without its supports.
fn barrel(has_supports: bool) -> Detector {
    let mut builder = DetectorBuilder::new("barrel");
    for (layer, (radius, thickness)) in (1..).zip(RADII.into_iter().zip(SUPPORTS)) {
        let sensors =
            Barrel::new(radius, (radius / 5.0) as u32 + 1, 1 + layer as u32, [16.0, 60.0]);
        builder.modules(sensors.material(Sheet::new(Material::SILICON, 0.2)).modules(1, 2 * layer));
        if has_supports {
            builder.passive(
                Surface::cylinder(radius + 7.0, [-450.0, 450.0])
                    .with_material(Sheet::new(Material::SILICON, thickness)),
            );
        }
    }
    let cells = Segmentation::new([640, 1200], [-16.0, -60.0], [16.0, 60.0], 0.2);
    Detector::new(builder.build().unwrap(), |_| Some(cells)).unwrap()
}

static BARREL: LazyLock<Detector> = LazyLock::new(|| barrel(true));

fn simulate(
    simulator: SimulatorBuilder,
    conditions: &Conditions,
    tesla: f64,
    events: u64,
) -> Vec<Event> {
    let simulator = simulator
        .conditions(conditions.clone())
        .field(MagneticField::uniform(tesla))
        .seed(events)
        .build()
        .unwrap();
    (0..events)
        .map(|number| {
            simulator.event(number).unwrap().cell_event(&BARREL).unwrap().with_number(number)
        })
        .collect()
}

fn collisions(conditions: &Conditions, tesla: f64, events: u64) -> Vec<Event> {
    let gun = Gun::default().particles(30).pt(1.0..=6.0).eta(-0.9..=0.9);
    simulate(
        Simulator::builder(&BARREL).generator(gun).vertex_spread([0.04, 0.04, 25.0]),
        conditions,
        tesla,
        events,
    )
}

fn in_field(detector: &Detector) -> ReconstructorBuilder {
    Reconstructor::builder(detector).field(MagneticField::uniform(2.0)).backend(Backend::Cpu)
}

#[test]
fn a_barrel_is_aligned_with_collisions_cosmic_rays_and_the_magnet_off() {
    let (mut truth, mut rng, modules) =
        (Conditions::default(), fastrand::Rng::with_seed(4), BARREL.geometry().modules());
    for module in modules {
        let own = truth.module_mut(module.id());
        (own.shift, own.lorentz_shift) =
            ([0.7 * (rng.f64() - 0.5), 0.7 * (rng.f64() - 0.5), 0.0], [0.03, 0.0]);
    }
    let dead = modules[BARREL.geometry().layers()[2].modules[13] as usize].id();
    (truth.module_mut(dead).is_dead, truth.lorentz_field) = (true, Some(2.0));
    (truth.beam_spot, truth.beam_slope) = ([0.5, -0.3, 10.0], [0.002, 0.0]);
    let mut other_fill = truth.clone();
    other_fill.beam_spot[0] = 0.1;
    let muons = Simulator::builder(&BARREL)
        .generator(CosmicRays::new(BARREL.geometry(), 1).momentum(3.0..=50.0));
    let (on, off, sky) = (
        collisions(&truth, 2.0, 400),
        collisions(&other_fill, 0.0, 150),
        simulate(muons, &truth, 2.0, 200),
    );
    let builder = in_field(&BARREL);
    let runs = [
        Run::new(&builder, &on[..]),
        Run::new(&builder, &off[..]).magnet_off(true),
        Run::new(&builder, &sky[..]).cosmics(true),
    ];
    let alignment = align(&runs, &Options::default(), |_| ()).unwrap();
    let found = &alignment.conditions;
    assert!(alignment.iterations.last().unwrap().tracks > 15_500, "{:?}", alignment.iterations);
    assert!(
        found.module(dead).is_dead && (alignment.dead_modules, alignment.noisy_channels) == (1, 0),
        "{alignment}"
    );
    assert_eq!(
        (alignment.lorentz_shifts, found.lorentz_field),
        (LorentzShifts::Measured(6), Some(2.0))
    );
    assert!(
        (found.module(modules[0].id()).lorentz_shift[0] - 0.03).abs() < 0.003,
        "{:?}",
        found.module(modules[0].id())
    );
    // The mean position of the modules cannot be known, and the beam shares its error.
    let beam = Vector3::from(found.beam_spot) - Vector3::from(truth.beam_spot);
    assert!(
        beam.perp() < 0.06 && beam.z.abs() < 4.0 && (found.beam_slope[0] - 0.002).abs() < 3e-4,
        "{alignment}"
    );
    assert!((found.beam_width.unwrap() - 0.04).abs() < 0.005, "{alignment}");
    let measured =
        found.modules().filter(|(_, own)| own.shift_error[0] > 0.0 && own.shift_error[0] < 0.1);
    let squares = Vec::from_iter(
        measured.map(|(id, own)| (own.shift[0] - truth.module(id).shift[0]).powi(2)),
    );
    let left = (squares.iter().sum::<f64>() / squares.len() as f64).sqrt();
    assert!(squares.len() > 1000 && left < 0.05, "{left} in {}", squares.len());
}

#[test]
fn a_small_sample_leaves_a_good_barrel_alone() {
    let events = collisions(&Conditions::default(), 2.0, 60);
    let alignment = aligned(&in_field(&BARREL), &events, &Options::default()).unwrap();
    let squares =
        Vec::from_iter(alignment.conditions.modules().map(|(_, own)| own.shift[0].powi(2)));
    let moved = (squares.iter().sum::<f64>() / squares.len() as f64).sqrt();
    assert!(moved < 0.01 && alignment.lorentz_shifts == LorentzShifts::InAlignment, "{moved}");
    assert!(alignment.to_string().contains("not told from the alignment"));
}

#[test]
fn material_and_cluster_errors_are_learnt_from_tracks() {
    let (events, bare) = (collisions(&Conditions::default(), 2.0, 200), barrel(false));
    let learnt = calibrate(&Run::new(&in_field(&bare), &events[..]), 0.3).unwrap();
    let material = learnt.material.unwrap();
    for (piece, (radius, thickness)) in
        material.iter().zip(RADII.into_iter().zip(SUPPORTS)).skip(1).take(3)
    {
        assert!(
            matches!(piece.place, MaterialPlace::Cylinder { radius: own, .. } if (own - radius).abs() < 10.0),
            "{piece:?}"
        );
        assert!((piece.thickness / thickness - 1.0).abs() < 0.25, "{material:?}");
    }
    let chi2_per_ndf = |detector: &Detector| {
        let results = in_field(detector).build().unwrap().reconstruct_all(&events[..30]).unwrap();
        let tracks = Vec::from_iter(results.iter().flat_map(|result| result.tracks()));
        tracks.iter().map(|track| track.chi2 / f64::from(track.ndf)).sum::<f64>()
            / tracks.len() as f64
    };
    assert!(learnt.calibration.entries().len() > 10 && !learnt.seems_misaligned);
    let [before, after] =
        [&bare, &bare.with_material(&material).unwrap().with_calibration(learnt.calibration)]
            .map(chi2_per_ndf);
    assert!(before > 1.5 && (0.9..1.15).contains(&after), "{before} {after}");

    let (mut truth, mut rng) = (Conditions::default(), fastrand::Rng::with_seed(1));
    BARREL
        .geometry()
        .modules()
        .iter()
        .for_each(|module| truth.module_mut(module.id()).shift[0] = 0.1 * (rng.f64() - 0.5));
    assert!(
        calibrate(&Run::new(&in_field(&bare), &collisions(&truth, 2.0, 50)[..]), 0.3)
            .unwrap()
            .seems_misaligned
    );

    let straight = collisions(&Conditions::default(), 0.0, 30);
    assert!(
        calibrate(&Run::new(&in_field(&BARREL), &straight[..]).magnet_off(true), 0.3)
            .unwrap()
            .material
            .is_none()
    );
}
