//! Detectors, tracks and a brute-force reference that the tests share.

use algebra::{Real, Scalar, Transform3, Vector3};
use covfie::Constant;
use detray::builder::*;
use detray::geometry::*;
use detray::material::Material;
use detray::stepper::{RknStepper, Stepper};
use detray::units::TESLA;
use detray::{FreeState, Goal, Propagator, Search, Sense, StopReason, Tolerance, Trajectory};
use fastrand::Rng;

pub const SILICON: Sheet = Sheet::new(Material::SILICON, 0.3);
pub const TWO_TESLA: Vector3<f64> = Vector3::new(0.0, 0.0, 2.0 * TESLA);

pub fn v(x: f64, y: f64, z: f64) -> Vector3<f64> {
    Vector3::new(x, y, z)
}

/// Returns a uniform random number between `-size` and `size`.
pub fn uniform(rng: &mut Rng, size: f64) -> f64 {
    size * (2.0 * rng.f64() - 1.0)
}

pub fn vector(rng: &mut Rng, size: f64) -> Vector3<f64> {
    v(uniform(rng, size), uniform(rng, size), uniform(rng, size))
}

pub fn placed(translation: Vector3<f64>, rotation: Vector3<f64>) -> Transform3<f64> {
    Transform3 { translation, ..Transform3::rotation(rotation) }
}

/// Returns a tracker of three barrel layers, two discs on each side, and a beam pipe.
pub fn tracker() -> DetectorBuilder {
    let mut builder = DetectorBuilder::new("tracker");
    for (layer, (radius, staves)) in (1..).zip([(35.0, 16), (75.0, 32), (120.0, 52)]) {
        builder.modules(
            Barrel::new(radius, staves, 9, [8.4, 36.0]).material(SILICON).modules(1, layer),
        );
    }
    for (layer, z) in (1..).zip([-520.0, -400.0, 400.0, 520.0]) {
        let disc =
            Endcap::new(z).ring(65.0, 24, [5.0, 14.0, 35.0]).ring(125.0, 36, [9.0, 15.0, 30.0]);
        builder.modules(disc.material(SILICON).modules(2, layer));
    }
    let pipe = Sheet::new(Material::BERYLLIUM, 0.8);
    builder.passive(Surface::cylinder(20.0, [-600.0, 600.0]).with_material(pipe));
    builder
}

/// Returns a detector that has every shape but the trapezoid, with rods and a material map.
pub fn all_shapes() -> Geometry {
    let mut builder = DetectorBuilder::new("all_shapes");
    let sheets = (1..=12).map(|i| Sheet::new(Material::SILICON, 0.1 * f64::from(i))).collect();
    let map =
        MaterialMap::new([[-40.0 * f64::PI, 40.0 * f64::PI], [-300.0, 300.0]], [4, 3], sheets);
    let mut surfaces = vec![
        (0, Surface::cylinder(40.0, [-300.0, 300.0]).with_material(map)),
        (1, Surface::disc(-400.0, [20.0, 150.0]).with_material(SILICON)),
    ];
    let rod = SurfaceMaterial::Rod(Sheet::new(Material::TUNGSTEN, 0.5));
    for i in 0..40 {
        let turn = Transform3::rotation(v(0.0, 0.0, f64::from(i) * f64::PI / 20.0));
        let straw = placed(v(100.0, 0.0, 0.0), v(0.05, 0.0, 0.0)).then(&turn);
        let cell = placed(v(160.0, 0.0, 0.0), v(-0.05, 0.0, 0.0)).then(&turn);
        surfaces.push((
            2,
            Surface::new(straw, Mask::of::<Straw>(&[7.0, 300.0])).with_material(rod.clone()),
        ));
        surfaces.push((3, Surface::new(cell, Mask::of::<DriftCell>(&[12.0, 300.0]))));
        let petal = placed(v(0.0, 0.0, 400.0 + f64::from(i % 2)), Vector3::ZERO).then(&turn);
        let annulus = Mask::of::<Annulus>(&[60.0, 170.0, -0.08, 0.1, 0.3, 2.0, -3.0]);
        surfaces.push((4, Surface::new(petal, annulus).with_material(SILICON)));
    }
    builder.modules((1..).zip(surfaces).map(|(id, (layer, s))| {
        Module::new(id, layer, s.transform, s.mask).with_material(s.material)
    }));
    let plate = Surface::new(
        placed(v(220.0, 0.0, 0.0), v(0.0, 1.3, 0.0)),
        Mask::of::<Rectangle>(&[90.0, 90.0]),
    );
    builder.passive(plate.with_material(SILICON)).build().unwrap()
}

/// Returns the volumes of `geometry` with their modules, to be changed and built again.
pub fn parts(geometry: &Geometry) -> Vec<(Volume, Vec<Module>)> {
    let modules = |i| {
        geometry.modules_in(i).iter().map(|&m| geometry.modules()[m as usize].clone()).collect()
    };
    geometry.volumes().iter().enumerate().map(|(i, volume)| (volume.clone(), modules(i))).collect()
}

/// Returns random tracks from near the origin, with pT from 0.3 to 3 GeV.
pub fn tracks(count: usize) -> Vec<FreeState<f64>> {
    let rng = &mut Rng::with_seed(3);
    let track = |_| {
        let (sin, cos) = uniform(rng, 3.2).sin_cos();
        let momentum = v(cos, sin, uniform(rng, 2.5).sinh()) * (0.3 * 10f64.powf(rng.f64()));
        FreeState::from_momentum(vector(rng, 8.0), momentum, uniform(rng, 1.0).signum())
    };
    (0..count).map(track).collect()
}

pub fn cast<S: Real>(state: &FreeState<f64>) -> FreeState<S> {
    FreeState {
        position: state.position.cast(),
        direction: state.direction.cast(),
        qop: S::of(state.qop),
    }
}

pub fn rkn<S: Real>(field: Vector3<f64>) -> RknStepper<S, Constant<[S; 3]>> {
    RknStepper::new(Constant([field.x, field.y, field.z].map(S::of)), S::of(1e-3))
}

/// The modules that a track crosses: the index of each, and the global position of the crossing.
pub type Crossings = Vec<(u32, Vector3<f64>)>;

/// Propagates a track out of the detector, and returns the crossings that the navigator finds.
pub fn navigate<S: Real, M: Metadata<Scalar = S>>(
    detector: Detector<'_, M>,
    stepper: &impl Stepper<S>,
    start: &FreeState<f64>,
) -> Crossings {
    let mut track = Propagator::locate(detector, cast(start), Sense::Forward).unwrap();
    let (search, mut found) = (Search::for_modules(Goal::Exit, Tolerance::NONE), Vec::new());
    loop {
        match track.advance(detector, stepper, search, &mut ()) {
            Ok(Some(crossing)) => found.push((crossing.module, track.state.position.cast())),
            Err(StopReason::LeftDetector) => return found,
            other => panic!("{other:?} for {start:?}"),
        }
    }
}

/// Returns a function of the track's state that is 0 on the unbounded surface.
pub fn surface_residual(surface: &Surface, at: &Trajectory<f64>) -> f64 {
    let local = surface.transform.point_to_local(at.position);
    match surface.mask.frame() {
        Frame::Cylinder => local.perp() - surface.mask.bounds()[0],
        Frame::Line => local.dot_xy(surface.transform.vector_to_local(at.direction)),
        _ => local.z,
    }
}

/// Finds by bisection the path lengths at which a track crosses the unbounded `surface`. `points`
/// samples the track every `step` mm.
pub fn bisect(surface: &Surface, points: &[Trajectory<f64>], step: f64) -> Vec<f64> {
    let residuals: Vec<_> = points.iter().map(|point| surface_residual(surface, point)).collect();
    let is_line = surface.mask.frame() == Frame::Line;
    let changes = (1..points.len())
        .filter(|&i| residuals[i - 1] * residuals[i] < 0.0 && !(is_line && residuals[i] < 0.0));
    let paths = changes.map(|i| {
        let (mut low, mut high) = (0.0, step);
        for _ in 0..40 {
            let s = f64::midpoint(low, high);
            *(if surface_residual(surface, &points[i - 1].at(s)) * residuals[i - 1] > 0.0 {
                &mut low
            } else {
                &mut high
            }) = s;
        }
        step * (i - 1) as f64 + low
    });
    paths.collect()
}

/// Intersects the track with every module, for as long as it `is_inside` the detector.
pub fn brute_force(
    modules: &[Surface],
    trajectory: Trajectory<f64>,
    is_inside: impl Fn(Vector3<f64>) -> bool,
    tolerance: f64,
) -> Crossings {
    let mut points: Vec<_> = (0..2000)
        .map(|i| trajectory.at(5.0 * f64::from(i)))
        .take_while(|at| is_inside(at.position))
        .collect();
    points.push(trajectory.at(5.0 * points.len() as f64));
    let mut found = Vec::new();
    for (index, surface) in (0..).zip(modules) {
        for path in bisect(surface, &points, 5.0) {
            let position = trajectory.at(path).position;
            if surface.mask.contains(surface.transform.point_to_local(position), [tolerance; 2]) {
                found.push((path, (index, position)));
            }
        }
    }
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    found.into_iter().map(|crossing| crossing.1).collect()
}

pub fn surfaces(geometry: &Geometry) -> Vec<Surface> {
    geometry.modules().iter().map(|module| module.surface().clone()).collect()
}

/// The distance within which two crossings count as the same, in mm.
pub const ACCURACY: f64 = 0.01;

/// Returns the index of a crossing in `list`, if it is there.
pub fn index_in(list: &Crossings, (module, position): (u32, Vector3<f64>)) -> Option<usize> {
    list.iter().position(|other| other.0 == module && (other.1 - position).norm() < ACCURACY)
}

/// Checks the navigator's crossings `ours` against the brute-force search. Returns the number of
/// crossings that are not near an edge.
pub fn assert_as_brute_force(
    modules: &[Surface],
    trajectory: Trajectory<f64>,
    is_inside: impl Fn(Vector3<f64>) -> bool,
    ours: &Crossings,
) -> usize {
    let possible = brute_force(modules, trajectory, is_inside, ACCURACY);
    let certain = possible.iter().filter(|&&(module, position)| {
        let surface = &modules[module as usize];
        surface.mask.contains(surface.transform.point_to_local(position), [-ACCURACY; 2])
    });
    let missing = |crossing| panic!("{crossing:?} is not in {ours:?}, on {trajectory:?}");
    let places: Vec<_> =
        certain.map(|&c| index_in(ours, c).unwrap_or_else(|| missing(c))).collect();
    assert!(places.is_sorted(), "{ours:?} is not in the order of {possible:?}");
    assert!(ours.len() <= possible.len(), "{ours:?} has more than {possible:?}");
    assert!(
        ours.iter().all(|&c| index_in(&possible, c).is_some()),
        "{ours:?} against {possible:?}"
    );
    places.len()
}
