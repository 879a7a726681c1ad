//! The whole chain on several threads that share one arena. `.ci/sanitizers` runs this under ThreadSanitizer.

use algebra::{Simd, Vector3};
use detray::builder::{Barrel, DetectorBuilder, Sheet};
use detray::geometry::Rectangle;
use detray::material::Material;
use detray::units::TESLA;
use detray::{FreeState, Trajectory};
use traccc_core::runtime::{Device, Setup, Worker};
use traccc_cpu::Cpu;
use traccc_model::results::Reconstruction;
use traccc_model::{Detector, Event, Segmentation, Until};

const HALF_SIZE: [f64; 2] = [20.0, 300.0];
const PITCH: f64 = 0.05;
/// The number of particles: enough to split every launch over measurements, seeds or tracks into several
/// tasks.
const PARTICLES: u32 = 400;

fn barrels() -> Detector {
    let mut builder = DetectorBuilder::new("barrels");
    for layer in 1..=7 {
        let radius = 40.0 * f64::from(layer);
        let barrel = Barrel::new(radius, 7 * u32::from(layer), 1, HALF_SIZE).tilt(0.1);
        builder.modules(barrel.material(Sheet::new(Material::SILICON, 0.3)).modules(1, layer));
    }
    let bins = HALF_SIZE.map(|half| (2.0 * half / PITCH) as u32);
    let cells = Segmentation::new(bins, HALF_SIZE.map(|half| -half), HALF_SIZE, 0.0);
    Detector::new(builder.build().unwrap(), |_| Some(cells)).unwrap()
}

/// Returns an event of exact helices from five primary vertices. Every tenth starts off the beam line, to
/// give secondary vertices.
fn event(detector: &Detector) -> Event {
    let mut event = Event::builder(detector);
    for particle in 0..PARTICLES {
        let spread = |step: f64| (f64::from(particle) * step).fract();
        let (sin, cos) = (std::f64::consts::TAU * spread(0.618)).sin_cos();
        let momentum =
            Vector3::new(cos, sin, 1.6 * spread(0.414) - 0.8) * (1.0 + 4.0 * spread(0.73));
        let x = if particle % 10 == 0 { 1.0 } else { 0.0 };
        let origin = Vector3::new(x, 0.0, 10.0 * f64::from(particle % 5));
        let charge = if particle % 3 == 0 { 1.0 } else { -1.0 };
        let state = FreeState::from_momentum(origin, momentum, charge);
        let helix = Trajectory::helix(&state, Vector3::new(0.0, 0.0, 2.0 * TESLA));
        for module in detector.geometry().modules() {
            let centre = module.transform().translation;
            let is_ahead =
                centre.dot_xy(state.direction) > 0.8 * centre.perp() * state.direction.perp();
            let hit = is_ahead
                .then(|| helix.intersect::<Rectangle>(module.transform(), &HALF_SIZE, 400.0));
            if let Some(hit) = hit.flatten() {
                let channels =
                    [0, 1].map(|axis| ((hit.local[axis] + HALF_SIZE[axis]) / PITCH) as u32);
                event.cell(module.id(), channels, 1.0).unwrap();
            }
        }
    }
    event.build()
}

#[test]
fn several_threads_give_the_result_of_one() {
    let detector = barrels();
    let mut setup = Setup::new(&detector);
    setup.options.until = Until::Selections;
    (setup.options.states, setup.options.secondary_vertices) = (true, true);
    let events = [event(&detector)];
    let on = |threads: usize, simd: Simd| -> Reconstruction {
        let stream = Cpu::new(1, simd).unwrap().load(&setup, false).unwrap().new_stream().unwrap();
        // An unoptimised kernel has a large frame.
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(256 << 20);
        pool.build()
            .unwrap()
            .install(|| Worker::new(stream).process_all(&events))
            .unwrap()
            .remove(0)
    };

    let alone = on(1, Simd::Scalar);
    let counts = alone.counts();
    assert!(counts.tracks * 10 > 9 * PARTICLES as usize, "{counts:?}");
    assert!(counts.primary_vertices == 5 && counts.secondary_vertices > 0, "{counts:?}");
    for simd in [Simd::Scalar, Simd::best()] {
        assert!(on(4, simd) == alone, "{simd}");
    }
}
