//! Reading the files of a detector, its conditions, and measurements.

use tempfile::TempDir;
use traccc_io::{DetectorFiles, Error, Source, read_conditions, read_measurements};
use traccc_model::Detector;

const IDS: &str = "geometry_id,volume_id,layer_id,module_id";
const POSE: &str = "cx,cy,cz,rot_xu,rot_xv,rot_xw,rot_yu,rot_yv,rot_yw,rot_zu,rot_zv,rot_zw";
const BOUNDS: &str = "bounds_type,bound_param0,bound_param1,bound_param2,bound_param3";

/// Returns a table of two modules perpendicular to z, which both have the fields `rest` under the
/// extra `columns`.
fn surfaces(columns: &str, rest: &str) -> String {
    let row = |id, z| format!("{id},8,2,{id},50,0,{z},1,0,0,0,1,0,0,0,1,{rest}\n");
    format!("{IDS},{POSE},{columns}\n{}{}", row(1, 100), row(2, 102))
}

fn rectangles() -> String {
    surfaces(BOUNDS, "6,-10,-20,10,20")
}

fn entry(levels: &str, indices: &str, bins: [u32; 2]) -> String {
    let axis = |bins, half| format!(r#"{{"bins": {bins}, "min": -{half}, "max": {half}}}"#);
    let axes = format!(r#"{{"binningdata": [{}, {}]}}"#, axis(bins[0], 10), axis(bins[1], 20));
    let cells = format!(
        r#""indices": {indices}, "thickness": 0.2, "digital": true, "segmentation": {axes}"#
    );
    format!(r#"{{{levels} "value": {{"geometric": {{{cells}}}}}}}"#)
}

fn digitization(entries: &[String]) -> String {
    let header = r#"{"format-version": 0, "value-identifier": "digitization-configuration"}"#;
    format!(
        "{{\"acts-geometry-hierarchy-map\": {header}, \"entries\": [\n{}]}}",
        entries.join(",\n")
    )
}

fn with_files<T, const N: usize>(
    texts: [&str; N],
    read: impl FnOnce([Source; N]) -> Result<T, Error>,
) -> Result<T, String> {
    let folder = TempDir::new().unwrap();
    let sources = std::array::from_fn(|i| {
        std::fs::write(folder.path().join(i.to_string()), texts[i]).unwrap();
        folder.path().join(i.to_string()).into()
    });
    read(sources).map_err(|error| format!("{:?}: {}", error.line, error.cause))
}

fn detector(surfaces: &str, cells: Option<&str>) -> Result<Detector, String> {
    with_files([surfaces, cells.unwrap_or("")], |[surfaces, digitization]| {
        let mut files = DetectorFiles::new(surfaces);
        files.segmentation = cells.map(|_| digitization);
        files.read()
    })
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, String>, start: &str) {
    let error = outcome.err().unwrap();
    assert!(error.starts_with(start), "{error}");
}

#[test]
fn each_generation_of_surfaces_is_read() {
    let old = surfaces(
        "module_t,module_minhu,module_maxhu,module_hv,pitch_u,pitch_v",
        "0.1,8,10,20,-5,-5",
    );
    assert!(!detector(&old, None).unwrap().has_cells());
    assert!(!detector(&rectangles(), None).unwrap().has_cells());

    let pitched =
        surfaces(&format!("{BOUNDS},module_t,pitch_u,pitch_v"), "7,8,10,20,-1,0.1,0.05,70");
    let cells = *detector(&pitched, None).unwrap().segmentation(2).unwrap();
    assert_eq!((cells.bins, cells.min, cells.thickness), ([400, 1], [-10.0, -20.0], 0.1));
    assert_eq!((cells.is_measured(), cells.max[1]), ([true, false], 20.0));

    let annuli = surfaces(
        &format!("{BOUNDS},bound_param4,bound_param5,bound_param6"),
        "11,40,80,-0.1,0.1,0,1,2",
    );
    assert!(detector(&annuli, None).unwrap().geometry().fits_layer_navigator().is_err());
}

#[test]
fn surfaces_that_make_no_sense_are_refused() {
    for (rest, cause) in [
        ("6,-10,-20,11,20", "Some(2): a rectangle must be centred"),
        ("6,0,0,0,0", "Some(2): module 1: its bounds enclose no surface"),
        ("7,8,10,20,-0.3", "Some(2): a trapezoid must not be rotated"),
        ("3,10,20,1,0", "Some(2): a cylinder or a disc must go all the way"),
        ("11,40,80,-0.1,0.1", "Some(2): an annulus needs"),
        ("2,1,1,1,1", "Some(2): `bounds_type` is 2"),
    ] {
        assert_refused(detector(&surfaces(BOUNDS, rest), None), cause);
    }
    let pitched = surfaces(&format!("{BOUNDS},pitch_u,pitch_v"), "6,-10,-20,10,20,0.05,40");
    assert_refused(detector(&pitched.replacen("0.05", "-1", 1), None), "Some(3): `pitch_u` and");

    let material = "volume_id,thickness,X0,Z,molar_density\n9,0.3,93.7,14,8e-5\n";
    let misnumbered = with_files([&pitched, material], |[surfaces, material]| {
        let mut files = DetectorFiles::new(surfaces);
        files.material.push(material);
        files.read()
    });
    assert_refused(misnumbered, "None: volume 8 has no material, and the material of volume 9");
}

#[test]
fn the_most_specific_digitization_wins() {
    let entries = [
        entry("", "[0, 1]", [2, 2]),
        entry(r#""volume": 8, "layer": 2, "sensitive": 2,"#, "[0]", [300, 1]),
        entry(r#""volume": 8,"#, "[0, 1]", [100, 50]),
    ];
    let detector = detector(&rectangles(), Some(&digitization(&entries))).unwrap();
    let [first, second] = [1, 2].map(|id| *detector.segmentation(id).unwrap());
    assert_eq!((first.bins, second.bins), ([100, 50], [300, 1]));
    assert!(first.is_digital && first.thickness == 0.2);
    assert_eq!(detector.geometry().modules()[0].surface().material.sheets()[0].thickness, 0.2);
}

#[test]
fn a_digitization_that_does_not_fit_is_refused() {
    let good = || entry("", "[0, 1]", [2, 2]);
    for (entries, cause) in [
        (
            vec![entry(r#""volume": 9,"#, "[0, 1]", [2, 2])],
            "None: module 1 (volume 8, layer 2): its segm",
        ),
        (vec![good(), good()], "None: volume 0, layer 0, sensitive 0 has two"),
        (vec![good(), entry(r#""volume": 8,"#, "[0]", [2, 2])], "Some(3): `indices` leaves out"),
        (vec![entry("", "[0, 1]", [0, 2])], "Some(2): an axis must have from 1"),
        (
            vec![good().replacen("10}", "10, \"boundaries\": [-10, 13, 10]}", 1)],
            "Some(2): the edges of the cells must ascend",
        ),
        (
            vec![good().replacen("10}", "10, \"edges\": [-10, 10]}", 1)],
            "Some(2): an axis needs one edge more",
        ),
        (
            vec![good().replacen("10}", "10, \"edges\": [-9, 0, 10]}", 1)],
            "Some(2): the edges of the cells must run",
        ),
        (vec![good().replacen(", \"max\": 10", "", 1)], "Some(2): an axis needs `bins`"),
        (
            vec![r#"{"value": {"smearing": []}}"#.to_owned()],
            "None: module 1 (volume 8, layer 2): its entry",
        ),
        (vec![entry(r#""volum": 8,"#, "[0, 1]", [2, 2])], "Some(2): unknown field `volum`"),
    ] {
        assert_refused(detector(&rectangles(), Some(&digitization(&entries))), cause);
    }
}

#[test]
fn conditions_are_read_or_refused_by_line() {
    let detector = detector(&rectangles(), None).unwrap();
    let read = |text: &str| with_files([text], |[source]| read_conditions(&source, &detector));
    let text = "version = 1\nbeam_spot = [1, 0.5, 0]\ndead = [\"2\"]\n[[modules]]\nid = 2\nshift = [0, 0, 0.1]\n";
    let conditions = read(text).unwrap();
    assert_eq!(conditions.beam_spot, [1.0, 0.5, 0.0]);
    assert!(conditions.module(2).is_dead && conditions.module(2).shift[2] == 0.1);
    assert_eq!(conditions.module(1), Default::default());

    let tilted = read("version = 1\nbeam_slope = [0.025, 0]").unwrap();
    assert_eq!([conditions.beam_slope, tilted.beam_slope], [[0.0; 2], [0.025, 0.0]]);
    for slope in ["25", "nan"] {
        let text = format!("version = 1\nbeam_slope = [0, {slope}]");
        assert_refused(read(&text), "Some(2): conditions: the beam's slopes");
    }

    assert_refused(read("dead = [1]"), "Some(1): missing field `version`");
    assert_refused(read("version = 3\nnew = 1"), "Some(1): `version` is 3");
    assert_refused(read(&text.replace("0.1]", "30]")), "Some(5): module 2: alignment may move");
    assert_refused(read(&text.replace("shift", "shifts")), "Some(6): unknown field");
    assert_refused(read(&text.replace("0.5", "nan")), "Some(2): conditions: the beam spot");
    assert_refused(
        read(&format!("{text}[[modules]]\nid = 2")),
        "Some(8): module 2: it is listed twice",
    );
}

#[test]
fn a_local_key_is_a_byte_or_digits() {
    let detector = detector(&rectangles(), None).unwrap();
    let read = |rows: &str| {
        let text = format!("geometry_id,local_key,local0,local1,var_local0,var_local1\n{rows}");
        with_files([&text], |[source]| read_measurements(&source, &detector))
    };
    read("1,\x06,1,2,0.1,0.1\n1,F,1,2,0.1,0.1\n2,\x02,1,junk,0.1,0\n2,4,0,2,0,0.1\n").unwrap();
    assert_refused(read("1,6,1,2,0.1,0\n"), "Some(2): the variance 0 is not");
    assert_refused(read("1,\x06,1,2,0.1,0\n"), "Some(2): the variance 0 is not");
    assert_refused(read("1,64,1,2,0.1,0.1\n"), "Some(2): neither coordinate");
    assert_refused(read("3,6,1,2,0.1,0.1\n"), "Some(2): the detector has no module 3");
}

/// Returns a file as the C++ traccc has them, with no header and one entry for volume 8.
fn of_traccc(binning: &str) -> String {
    format!(
        r#"{{"entries": [{{"volume": 8, "value": {{"geometric": {{"segmentation": {{"binningdata": {binning}}}}}}}}}]}}"#
    )
}

#[test]
fn the_digitization_and_the_conditions_of_traccc_are_read() {
    let cells = of_traccc(
        r#"[{"type": "variable", "edges": [-10, -2, 0, 2, 10]}, {"bins": 8, "min": -20, "max": 20}]"#,
    );
    let detector = detector(&rectangles(), Some(&cells)).unwrap();
    let [u, v] = detector.cell_axes(1).unwrap();
    assert_eq!(
        ([0, 1, 2, 3].map(|channel| u.width(channel)), v.width(7)),
        ([8.0, 2.0, 2.0, 8.0], 5.0)
    );

    let shift = |text: &str| {
        with_files([text], |[source]| read_conditions(&source, &detector))
            .map(|own| own.module(2).lorentz_shift)
    };
    let shifted = of_traccc(r#"{"shift": [0.02, 0]}"#);
    assert_eq!((shift(&shifted), shift(&cells)), (Ok([-0.02, 0.0]), Ok([0.0; 2])));
    assert_refused(shift(&of_traccc(r#"[{"shift": 0.02}]"#)), "Some(1): `binningdata` must be");
    assert_refused(shift(&shifted.replace('8', "9")), "None: no entry is for a module");
}

#[test]
fn a_trapezoid_is_declared_a_fan_in_a_table_or_in_json() {
    let table = "geometry_id,bins0,min0,max0,bins1,min1,max1,fan\n1,4,-8,8,1,-20,20,1\n2,4,-8,8,1,-20,20,1\n";
    let json =
        digitization(&[entry("", "[0]", [4, 1]).replace("10", "8").replace("digital", "fan")]);
    for cells in [table, &json] {
        // The focus is 80 mm from the centre, and the strips have equal angles.
        let fans = detector(&surfaces(BOUNDS, "7,6,10,20,0"), Some(cells)).unwrap();
        let edge = fans.cell_axes(0).unwrap()[0].edge(3);
        assert!((edge - 80.0 * (0.5 * 0.1f64.atan()).tan()).abs() < 1e-9, "{edge}");
        assert_refused(
            detector(&surfaces(BOUNDS, "7,0,16,20,0"), Some(cells)),
            "None: module 1: the strips of a fan must not meet",
        );
    }
    assert_refused(
        detector(&rectangles(), Some(&table.replace("20,1", "20,2"))),
        "Some(2): `fan` must be 0 or 1",
    );
}
