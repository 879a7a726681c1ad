//! Writing and reading of detray's JSON files.

use detray::builder::Geometry;
use detray::json;
use serde_json::{Value, json};

use crate::support::*;

pub fn assert_survives_a_round_trip(geometry: &Geometry) {
    let files = json::write(geometry).unwrap();
    let again = json::read(&files).unwrap();
    assert!(again.volumes() == geometry.volumes() && surfaces(&again) == surfaces(geometry));
    let ids = |geometry: &Geometry| geometry.modules().iter().map(|m| m.id()).collect::<Vec<_>>();
    assert_eq!((again.name(), ids(&again)), (geometry.name(), ids(geometry)));
    assert!((0..again.volumes().len()).all(|i| again.modules_in(i) == geometry.modules_in(i)));
    assert!(json::write(&again).unwrap() == files);
}

#[test]
fn every_shape_and_material_survives_a_round_trip() {
    // A builder's volumes are made thinner when they are first written.
    let built = tracker().build().unwrap();
    let thin = json::read(&json::write(&built).unwrap()).unwrap();
    assert!(
        thin.modules().iter().map(|m| m.surface()).eq(built.modules().iter().map(|m| m.surface()))
    );
    assert!(thin.passives().eq(built.passives()) && thin.volumes().len() > built.volumes().len());
    assert_survives_a_round_trip(&thin);
    assert_survives_a_round_trip(&json::read(&json::write(&all_shapes()).unwrap()).unwrap());
}

/// Writes a detector, applies `change` to the data of the file named `tag`, and reads it back.
fn changed(tag: &str, change: impl FnOnce(&mut Value)) -> Result<Geometry, json::Error> {
    let mut files = json::write(&all_shapes()).unwrap();
    let text = &mut files.iter_mut().find(|file| file.0.contains(tag)).unwrap().1;
    let mut value: Value = serde_json::from_str(text).unwrap();
    change(&mut value["data"]);
    *text = format!("{value:#}");
    json::read(&files)
}

fn rename(object: &mut Value, from: &str, to: &str) {
    if let Some(value) = object.as_object_mut().unwrap().remove(from) {
        object[to] = value;
    }
}

#[test]
fn the_older_names_are_read() {
    let older = changed("geometry", |data| {
        let surfaces = data["volumes"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .flat_map(|v| v["surfaces"].as_array_mut().unwrap());
        for surface in surfaces.filter(|surface| surface["type"] == 1) {
            surface["mask"] = surface["masks"].take()[0].take();
            surface["source"] = u64::MAX.into();
            rename(surface, "identifier", "barcode");
        }
    });
    assert!(surfaces(&older.unwrap()) == surfaces(&all_shapes()));
    let older = changed("homogeneous", |data| {
        for volume in data["volumes"].as_array_mut().unwrap() {
            let has_rods = volume["surface_material"][0]["type"] == 7;
            rename(
                volume,
                "surface_material",
                if has_rods { "material_rods" } else { "material_slabs" },
            );
        }
    });
    assert!(surfaces(&older.unwrap()) == surfaces(&all_shapes()));
}

#[test]
fn a_fault_is_named_with_its_file_and_place() {
    let surface = "/volumes/0/surfaces/0";
    for (tag, pointer, value, expected) in [
        (
            "geometry",
            &*format!("{surface}/masks/0/shape"),
            json!(3),
            "surface 0 of volume 0: shape 3",
        ),
        ("geometry", &format!("{surface}/masks/0/boundaries"), json!([1.0]), "boundaries"),
        ("geometry", &format!("{surface}/masks/0/boundaries/0"), json!(-1.0), "enclose no surface"),
        ("geometry", &format!("{surface}/transform/rotation/0"), json!(2.0), "not a rotation"),
        ("geometry", &format!("{surface}/transform/translation"), json!("here"), ", line "),
        (
            "geometry",
            "/volumes/0/surfaces/1/masks/0/volume_link",
            json!(77),
            "a volume that is not there",
        ),
        ("geometry", "/volumes/0/index", json!(4), "in place 0"),
        ("homogeneous", "/volumes/0/surface_material/0/surface_idx", json!(999), "no such surface"),
        ("homogeneous", "/volumes/0/surface_material/0/thickness", json!(-1.0), "not negative"),
        ("homogeneous", "/volumes/0/surface_material/0/type", json!(8), "neither a slab"),
        ("maps", "/grids/0/grid_data/0/axes/0/bins", json!(4_000_000_000u32), "declares"),
        ("maps", "/grids/0/grid_data/0/bins/0/loc_index", json!([9, 0]), "no bin"),
        ("maps", "/grids/0/grid_data/0/grid_link/type", json!(0), "does not fit"),
    ] {
        let error = changed(tag, |data| *data.pointer_mut(pointer).unwrap() = value)
            .unwrap_err()
            .to_string();
        assert!(error.contains(tag) && error.contains(expected), "{pointer}: {error}");
    }
}

#[test]
fn an_empty_bin_of_a_map_is_vacuum() {
    let zeros = json!([0, 0, 0, 0, 0, 0, 0]);
    for (thickness, params) in [(0, zeros), (1, json!([null, null, 0, 0, 0, 0, 3]))] {
        let geometry = changed("maps", |data| {
            let item = data.pointer_mut("/grids/0/grid_data/0/bins/1/content/0").unwrap();
            (item["thickness"], item["material"]["params"]) = (thickness.into(), params);
        });
        let geometry = geometry.unwrap();
        let sheets = geometry.modules()[0].surface().material.sheets();
        assert_eq!([0, 1].map(|bin| sheets[bin].thickness), [0.1, 0.0]);
    }
}

#[test]
fn an_irregular_axis_of_a_map_is_read_only_if_its_bins_are_equal() {
    let with_edges = |edges: Value| {
        changed("maps", |data| {
            let axis = data.pointer_mut("/grids/0/grid_data/0/axes/1").unwrap();
            (axis["binning"], axis["edges"]) = (1.into(), edges);
        })
    };
    assert!(
        surfaces(&with_edges(json!([-300, -100, 100, 300])).unwrap()) == surfaces(&all_shapes())
    );
    for edges in [json!([-300, 0, 100, 300]), json!([-300, 300])] {
        assert!(with_edges(edges).unwrap_err().cause.contains("must be equally wide"));
    }
}
