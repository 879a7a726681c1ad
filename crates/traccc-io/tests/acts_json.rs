//! Reading ACTS's tracking geometry and material map.

use std::f64::consts::PI;

use detray::builder::{Extent, SurfaceMaterial};
use serde_json::{Value, json};
use tempfile::TempDir;
use traccc_io::DetectorFiles;
use traccc_model::Detector;

const TABLE: &str = "geometry_id,volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_xv,rot_xw,rot_yu,rot_yv,rot_yw,\
                     rot_zu,rot_zv,rot_zw,bounds_type,bound_param0,bound_param1,bound_param2,bound_param3
1,8,2,1,50,0,0,0,0,1,1,0,0,0,1,0,6,-10,-20,10,20
2,8,2,2,50,0,41,0,0,1,1,0,0,0,1,0,6,-10,-20,10,20\n";

fn slab(thickness: f64) -> Value {
    json!({"material": [100.0, 400.0, 28.0, 14.0, 8e-5], "thickness": thickness})
}

fn homogeneous(thickness: f64) -> Value {
    json!({"type": "homogeneous", "mapMaterial": true, "data": [[slab(thickness)]]})
}

fn axis(value: &str, bins: usize, min: f64, max: f64) -> Value {
    json!({"value": value, "bins": bins, "min": min, "max": max, "type": "equidistant"})
}

fn binned(axes: [Value; 2], z: f64, rows: &[&[f64]]) -> Value {
    let data = Vec::from_iter(rows.iter().map(|row| Vec::from_iter(row.iter().copied().map(slab))));
    let utility =
        json!({"binningdata": axes, "transform": {"rotation": null, "translation": [0, 0, z]}});
    json!({"type": "binned", "mapMaterial": true, "binUtility": utility, "data": data})
}

fn surface(kind: &str, values: &[f64], z: f64, material: Value) -> Value {
    json!({"bounds": {"type": kind, "values": values}, "material": material,
           "transform": {"rotation": null, "translation": [0, 0, z]}})
}

/// Returns a cylinder from z = −90 to 110 mm.
fn tube(material: Value) -> Value {
    surface("CylinderBounds", &[60.0, 100.0, PI, 0.0], 10.0, material)
}

fn disc(z: f64, material: Value) -> Value {
    surface("RadialBounds", &[20.0, 80.0, PI, 0.0], z, material)
}

fn read(detector: (&str, &str), map: Option<Value>) -> Result<Detector, String> {
    let folder = TempDir::new().unwrap();
    let file = |name: &str, text: &str| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    let mut files = DetectorFiles::new(file(detector.0, detector.1));
    files.material = Vec::from_iter(map.map(|map| file("map", &map.to_string()).into()));
    files.read().map_err(|error| error.cause)
}

fn with_map(entries: Value) -> Result<Detector, String> {
    read(
        ("d.csv", TABLE),
        Some(json!({"Surfaces": {"entries": entries}, "Volumes": {"entries": []}})),
    )
}

fn on_approach(surface: Value) -> Result<Detector, String> {
    with_map(json!([{"volume": 8, "layer": 2, "approach": 2, "value": surface}]))
}

/// Returns the range along each passive surface in mm, and its mean thickness in µm.
fn passives(detector: &Detector) -> Vec<([i64; 2], i64)> {
    Vec::from_iter(detector.geometry().passives().map(|surface| {
        let Extent { r, z } = Extent::of(surface);
        let range = if z[0] == z[1] { r } else { z };
        (
            range.map(|edge| edge.round() as i64),
            (surface.material.radiation_lengths() * 1e5).round() as i64,
        )
    }))
}

#[test]
fn a_map_has_all_the_material_but_that_of_navigation_layers() {
    let detector = with_map(json!([
        {"volume": 8, "layer": 2, "sensitive": 1, "value": {"material": homogeneous(0.2)}},
        {"volume": 9, "layer": 1, "value": disc(150.0, homogeneous(1.0))},
        {"volume": 9, "layer": 2, "value": disc(200.0, homogeneous(1.0))},
        {"volume": 8, "boundary": 3, "value": tube(json!({"type": "proto", "mapMaterial": true, "data": null}))},
        {"volume": 5, "layer": 1, "value": tube(homogeneous(0.8))},
    ]))
    .unwrap();
    let mut found = passives(&detector);
    found.sort_unstable();
    assert_eq!(found, [([-90, 110], 800), ([20, 80], 1000)]);
    let of_modules = detector
        .geometry()
        .modules()
        .iter()
        .map(|module| module.surface().material.radiation_lengths());
    assert!(of_modules.eq([0.002, 0.0]));
}

#[test]
fn bins_become_rings_unless_they_differ_in_phi() {
    let (phi, z) = (|bins| axis("binPhi", bins, -PI, PI), || axis("AxisZ", 4, -100.0, 100.0));
    let rings = [([-90, 10], 1000), ([60, 110], 3000)];
    let by_z = binned([phi(2), z()], 10.0, &[&[0.98, 1.02], &[1.0, 1.0], &[0.0, 0.0], &[3.0, 3.0]]);
    assert_eq!(passives(&on_approach(tube(by_z)).unwrap()), rings);
    let transposed = binned([z(), phi(1)], 10.0, &[&[1.0, 1.0, 0.0, 3.0]]);
    assert_eq!(passives(&on_approach(tube(transposed)).unwrap()), rings);
    let mut unequal = axis("binR", 2, 20.0, 80.0);
    unequal["boundaries"] = json!([20, 30, 80]);
    let by_r = binned([unequal, phi(2)], 200.0, &[&[2.0, 1.0], &[2.0, 1.0]]);
    assert_eq!(
        passives(&on_approach(disc(200.0, by_r)).unwrap()),
        [([20, 30], 2000), ([30, 80], 1000)]
    );

    let cables = binned([z(), phi(2)], 10.0, &[&[1.0, 2.0, 3.0, 4.0], &[5.0, 6.0, 7.0, 8.0]]);
    let detector = on_approach(tube(cables)).unwrap();
    let SurfaceMaterial::Map(map) = &detector.geometry().passives().next().unwrap().material else {
        panic!()
    };
    assert_eq!((map.bins, map.ranges), ([2, 4], [[-60.0 * PI, 60.0 * PI], [-90.0, 110.0]]));
    assert!(
        map.sheets.iter().map(|sheet| sheet.thickness).eq([1.0, 5.0, 2.0, 6.0, 3.0, 7.0, 4.0, 8.0])
    );
}

fn gen3(change: impl FnOnce(&mut Value)) -> Result<Detector, String> {
    let mut module = surface("TrapezoidBounds", &[8.0, 10.0, 20.0, 0.0], 0.0, homogeneous(0.25));
    module["transform"] =
        json!({"rotation": [0, 0, 1, 1, 0, 0, 0, 1, 0], "translation": [50, 0, 0]});
    (module["geo_id"], module["sensitive"]) = (json!({"volume": 7, "sensitive": 3}), json!(true));
    let mut surfaces = [module, tube(homogeneous(1.5)), tube(homogeneous(9.0))];
    (0..3).for_each(|id| surfaces[id]["surface_id"] = json!(id));
    surfaces[2]["geo_id"] = Value::Null;
    let mut file = json!({"acts-geometry-volumes": {"format-version": 1}, "surfaces": surfaces,
                          "portals": [{"surface_id": 1}], "volumes": [{"surface_id": [0]}]});
    change(&mut file);
    read(("tracking-geometry.json", &file.to_string()), None)
}

#[test]
fn a_gen3_geometry_has_its_modules_and_the_material_of_its_portals() {
    let detector = gen3(|_| ()).unwrap();
    let [module] = detector.geometry().modules() else { panic!() };
    assert_eq!(
        (module.id(), module.transform().u.y, module.transform().w.x),
        (7 << 56 | 3 << 8, 1.0, 1.0)
    );
    assert_eq!(module.surface().material.radiation_lengths(), 0.0025);
    assert_eq!(passives(&detector), [([-90, 110], 1500)]);
    let packed = gen3(|file| file["surfaces"][0]["geo_id"] = json!(module.id())).unwrap();
    assert_eq!(packed.geometry().modules(), detector.geometry().modules());
}

#[test]
fn what_cannot_be_used_is_refused_with_its_cause() {
    let phi = || axis("binPhi", 2, -PI, PI);
    for (outcome, cause) in [
        (gen3(|file| file["acts-geometry-volumes"]["format-version"] = json!(2)), "version 2"),
        (
            gen3(|file| file["surfaces"][0]["bounds"]["type"] = json!("EllipseBounds")),
            "surface 0: bounds of the type",
        ),
        (gen3(|file| file["surfaces"][1]["material"]["type"] = json!("grid")), "the type `grid`"),
        (
            gen3(|file| file["volumes"][0]["material"] = json!({"data": [[1]]})),
            "material in volumes",
        ),
        (gen3(|file| *file = json!({"Surfaces": {}})), "give it with --material"),
        (gen3(|file| *file = json!({"header": {}})), "give the folder"),
        (with_map(json!([])), "no surface in it has material"),
        (
            with_map(
                json!([{"volume": 3, "sensitive": 1, "value": {"material": homogeneous(1.0)}}]),
            ),
            "another detector",
        ),
        (
            on_approach(json!({"material": homogeneous(1.0)})),
            "approach 2, sensitive 0: it has no `bounds`",
        ),
        (on_approach(tube(homogeneous(-1.0))), "not negative"),
        (
            on_approach(tube(binned([phi(), axis("binZ", 2, 0.0, 1.0)], 0.0, &[&[1.0, 2.0]]))),
            "2 lists of 2 slabs",
        ),
        (
            on_approach(tube(binned(
                [phi(), axis("binR", 2, 0.0, 1.0)],
                0.0,
                &[&[1.0, 2.0], &[1.0, 2.0]],
            ))),
            "binned in Phi and Z",
        ),
    ] {
        let error = outcome.map(drop).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
