//! Written files against what the navigator and the readers of the C++ detray library expect of them.

use algebra::{Scalar, Vector3};
use detray::builder::{Extent, Geometry, Module, Surface};
use detray::{FreeState, Trajectory, check, json};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::*;

fn data(files: &[(String, String)], tag: &str) -> Value {
    serde_json::from_str::<Value>(&files.iter().find(|file| file.0.contains(tag)).unwrap().1)
        .unwrap()["data"]
        .take()
}

/// Returns the tracker with passive surfaces that reach across the new portals, and one that has no material.
fn supported() -> Geometry {
    let mut builder = tracker();
    builder.passive(Surface::disc(100.0, [60.0, 90.0]).with_material(SILICON));
    builder.passive(Surface::cylinder(100.0, [380.0, 420.0]).with_material(SILICON));
    builder
        .passive(Surface::cylinder(79.0, [-100.0, 100.0]))
        .passive(Surface::cylinder(80.0, [-9.0, 9.0]).with_material(SILICON));
    builder.build().unwrap()
}

/// Returns the modules that detray tries for a track that enters a volume with these `walls` at `entry`.
fn candidates<'a>(
    grid: &'a Value,
    walls: Extent,
    plane: f64,
    entry: &Trajectory<f64>,
) -> &'a Vec<Value> {
    let (p, d) = (entry.position, entry.direction);
    let point = if grid["grid_link"]["type"] == 4 {
        let (radius, half) = (walls.r[0].midpoint(walls.r[1]), p.dot_xy(d) / d.dot_xy(d));
        let root =
            (half * half + (radius * radius - p.dot_xy(p)) / d.dot_xy(d)).greater(0.0).sqrt();
        let at = d.mul_add(root - half, p);
        [at.phi(), at.z]
    } else {
        let at = d.mul_add((plane - p.z) / d.z, p);
        [at.perp(), at.phi()]
    };
    let place = [0, 1].map(|i| {
        let [low, high, bins] = ["/edges/0", "/edges/1", "/bins"]
            .map(|p| grid["axes"][i].pointer(p).unwrap().as_f64().unwrap());
        ((point[i] - low) / (high - low) * bins).clamp(0.0, bins - 1.0) as u64
    });
    let (mut bins, place) = (grid["bins"].as_array().unwrap().iter(), json!(place));
    bins.find(|bin| bin["loc_index"] == place).unwrap()["content"].as_array().unwrap()
}

/// Returns how many modules tracks of 0.5 to 2 GeV cross, and how many of those detray's grids offer it.
fn crossed_and_offered(files: &[(String, String)]) -> [u32; 2] {
    let (geometry, volumes, grids) =
        (json::read(files).unwrap(), data(files, "geometry"), data(files, "grids"));
    let (mut rng, mut counts) = (Rng::with_seed(5), [0; 2]);
    for grid in grids["grids"].as_array().unwrap().iter().map(|volume| &volume["grid_data"][0]) {
        let index = grid["owner_link"].as_u64().unwrap() as usize;
        let (volume, surfaces) =
            (&geometry.volumes()[index], &volumes["volumes"][index]["surfaces"]);
        let faces = Vec::from_iter(volume.portals.iter().map(|portal| Extent::of(&portal.surface)));
        let range = |of: fn(&Extent) -> [f64; 2]| {
            faces
                .iter()
                .flat_map(of)
                .fold([f64::MAX, f64::MIN], |[low, high], x| [low.lesser(x), high.greater(x)])
        };
        let walls = Extent { r: range(|face| face.r), z: range(|face| face.z) };
        let is_inside = |p: Vector3<f64>| {
            (walls.r[0]..walls.r[1]).contains(&p.perp()) && (walls.z[0]..walls.z[1]).contains(&p.z)
        };
        let members = geometry.modules_in(index);
        for _ in 0..200 {
            let module: &Module = &geometry.modules()[members[rng.usize(..members.len())] as usize];
            let [[_, x], [_, y]] = module.surface().mask.ranges();
            let local = v(uniform(&mut rng, x), uniform(&mut rng, y), 0.0);
            // The helix from the beam line through that point.
            let (point, pt) = (module.transform().place(local), 0.5 + 1.5 * rng.f64());
            let (radius, charge) = (pt / TWO_TESLA.z, if rng.bool() { 1.0 } else { -1.0 });
            let half_turn = (0.5 * point.perp() / radius).asin();
            let cot = (point.z - uniform(&mut rng, 150.0)) / (2.0 * radius * half_turn);
            let (sin, cos) = Scalar::sin_cos(point.phi() - charge * half_turn);
            let direction = v(cos, sin, cot).normalized();
            let state =
                FreeState { position: point, direction, qop: charge * direction.perp() / pt };
            let mut backwards = (0..4000)
                .map(|step| Trajectory::helix(&state, TWO_TESLA).at(-0.25 * f64::from(step)));
            let entry = backwards.find(|at| !is_inside(at.position) || at.position.perp() < 1.0);
            let Some(entry) = entry.filter(|_| module.surface().mask.contains(local, [0.0; 2]))
            else {
                continue;
            };
            let offered = candidates(grid, walls, volume.transform.translation.z, &entry);
            let is_module =
                |i: &Value| surfaces[i.as_u64().unwrap() as usize]["source"] == module.id();
            counts = [counts[0] + 1, counts[1] + u32::from(offered.iter().any(is_module))];
        }
    }
    counts
}

#[test]
fn the_bin_at_a_track_s_entry_lists_the_modules_that_it_crosses() {
    let [crossed, offered] = crossed_and_offered(&json::write(&supported()).unwrap());
    assert!(crossed > 1000 && offered == crossed, "{offered} of {crossed}");
}

#[test]
fn layers_have_thin_volumes_that_are_closed_and_lose_no_material() {
    let (built, files) = (supported(), json::write(&supported()).unwrap());
    let thin = json::read(&files).unwrap();
    assert_eq!(
        check::Check::new()
            .tracks(200)
            .run::<detray::geometry::General<f64>>(&thin)
            .unwrap()
            .faults,
        []
    );
    for layer in thin.layers() {
        let volume = (0..thin.volumes().len())
            .find(|&index| thin.modules_in(index) == layer.modules)
            .unwrap();
        for Extent { r, z } in
            thin.volumes()[volume].portals.iter().map(|portal| Extent::of(&portal.surface))
        {
            let ([low, high], own) = (layer.range_across(), if layer.is_barrel { r } else { z });
            assert!(low - own[0] < 6.0 && own[1] - high < 6.0, "{own:?} for {low} to {high}");
        }
    }
    let length = |geometry: &Geometry| -> f64 {
        geometry.passives().map(Extent::of).map(|Extent { r, z }| r[1] - r[0] + z[1] - z[0]).sum()
    };
    assert!(
        thin.passives().count() > built.passives().count()
            && (length(&thin) - length(&built)).abs() < 1e-9
    );
}

#[test]
fn homogeneous_material_and_each_kind_of_surface_are_consecutive() {
    for geometry in [supported(), all_shapes()] {
        let files = json::write(&geometry).unwrap();
        let numbers = |list: &Value, key: &str| {
            Vec::from_iter(list.as_array().unwrap().iter().map(|item| item[key].as_u64().unwrap()))
        };
        for volume in data(&files, "homogeneous")["volumes"].as_array().unwrap() {
            assert!(
                numbers(&volume["surface_material"], "surface_idx")
                    .is_sorted_by(|a, b| a + 1 == *b)
            );
        }
        for volume in data(&files, "geometry")["volumes"].as_array().unwrap() {
            let mut kinds = numbers(&volume["surfaces"], "type");
            kinds.dedup();
            assert!(
                kinds.iter().all(|kind| kinds.iter().filter(|other| *other == kind).count() == 1)
            );
        }
    }
}
