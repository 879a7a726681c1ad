//! Small valid inputs from which each fuzz target starts.

use std::sync::Arc;

use covfie::Grid;
use covfie::cvf::{Cvf, Layer, Order, Precision};
use parquet::data_type::{FloatType, Int32Type, Int64Type};
use parquet::file::writer::SerializedFileWriter;
use traccc_io::{DetectorFiles, RawWriter};
use traccc_model::Event;

use crate::{DETECTOR, Outcome};

/// A target's name, its function, and its seed inputs.
pub type Target = (&'static str, fn(&[u8]) -> Outcome, Vec<Vec<u8>>);

/// Two modules in volume 0 and layer 0, so that their identifiers are short.
pub const SURFACES: &str = "geometry_id,volume_id,layer_id,module_id,cx,cy,cz,\
rot_xu,rot_xv,rot_xw,rot_yu,rot_yv,rot_yw,rot_zu,rot_zv,rot_zw,\
bounds_type,bound_param0,bound_param1,bound_param2,bound_param3,module_t,pitch_u,pitch_v
256,0,0,1,50,0,100,1,0,0,0,1,0,0,0,1,6,-10,-20,10,20,0.2,0.1,0.1
512,0,0,2,50,0,102,1,0,0,0,1,0,0,0,1,7,8,10,20,0,0.2,0.1,40
";
const DIGITIZATION: &str = r#"{"acts-geometry-hierarchy-map": {"format-version": 0,
"value-identifier": "digitization-configuration"}, "entries": [{"volume": 0, "value": {"geometric":
{"indices": [0, 1], "thickness": 0.2, "digital": true, "fan": true, "segmentation": {"binningdata":
[{"bins": 2, "min": -10, "max": 10, "boundaries": [-10, 3, 10]}, {"bins": 9, "min": -20, "max": 20}]}}}}]}"#;
const MATERIAL: &str = "volume_id,thickness,X0,Z,molar_density\n0,0.2,95,14,8e-5\n\x0c\
shape,r_min,r_max,z_min,z_max,thickness,X0,Z,molar_density
cylinder,19,19,-300,300,0.8,352,4,2e-4\ndisc,20,90,200,200,1,95,14,8e-5\n";
const KAGGLE: &str = "hit_id,x,y,z,volume_id,layer_id,module_id\n1,51,2,100,0,0,1\n2,49,3,102,0,0,2\n\
\x0chit_id,particle_id,weight\n1,7,0.5\n2,7,0.5\n";
const HEPMC: &str = "HepMC::Version 3.02.06\nHepMC::Asciiv3-START_EVENT_LISTING\nE 1 2 4 @ 0 0 1 0
U MEV CM\nP 1 0 2212 0 0 7e6 7e6 938 4\nV -1 0 [1]\nP 2 -1 310 2e3 0 0 2061 498 2
V -2 0 [2] @ 3 0 1 3\nP 3 -2 211 1e3 200 0 1029 140 1\nP 4 2 -11 1e3 0 0 1e3 0.5 1
HepMC::Asciiv3-END_EVENT_LISTING\n";
const TRUTH: &str = "particle_id,particle_type,vx,vy,vz,px,py,pz,q\n1,13,0,0,0,2,0,1,-1\n\x0c\
particle_id,geometry_id,tx,ty,tz,tt,tpx,tpy,tpz,index\n1,256,30,0,9,0,2,0,1,0\n1,512,70,0,35,0,2,0,1,1\n\x0c\
measurement_id,geometry_id,local0,local1\n0,256,1,2\n1,512,3,4\n\x0c\
measurement_id,hit_id\n0,0\n1,1\n\x0c\
measurement_id,geometry_id,channel0,channel1\n0,256,1,1\n\x0c";
const RESULTS: &str =
    "\x0ctrack_id,d0,z0,phi,theta,qop,var_d0,var_z0,var_phi,var_theta,var_qop,chi2,ndf
0,0.1,0,0,1.1,-0.4,1,1,1,1,1,3,2\n\x0cx,y,z,var_z,n_tracks,hard_scatter\n0,0,0.01,1e-4,2,1\n\x0c\
{\"events\": [{\"event\": 1, \"decision\": {\"accepted\": true, \"passes_global_cut\": true,
\"fired\": [\"a\"], \"accepted_by\": [\"a\"]}}], \"selections\": {\"lines\": [{\"name\": \"a\"}]}}";

fn texts<const N: usize>(texts: [&str; N]) -> Vec<Vec<u8>> {
    texts.map(Into::into).into()
}

/// Includes files of the integration tests: one for each kind of compression, and Parquet's logical
/// types.
macro_rules! forms {
    ($($name:literal),+) => {
        vec![$(include_bytes!(concat!("../../crates/traccc/tests/chain/forms/", $name)).to_vec()),+]
    };
}

pub fn targets() -> [Target; 13] {
    let detector = format!("{SURFACES}\x0c{DIGITIZATION}\x0c{MATERIAL}");
    let events = texts([
        "geometry_id,channel0,channel1,timestamp,value\n512,3,0,1,0.5\n256,4,5,0,1e-2\n",
        "event,geometry_id,channel0,channel1,value\n7,512,3,0,0.5\n2,256,4,5,1\n7,256,1,1,1\n",
        "Run 7\r\n\"Geometry_id\";channel0;channel1;value\r\n\"256\";3,0;4;0,25\r\n",
        "geometry_id,local_key,local0,local1,var_local0,var_local1\n256,\x06,1,2,0.1,0.1\n512,2,1,0,1,0\n",
        "# geometry_id channel0 channel1 value\n256 3.0e+00 4 0.5\n# end\n",
        "event,eta_min,eta_max,phi_min,phi_max,z_min,z_max\n7,-1,0.5,3,3.4,-20,20\n",
        "geometry_id\ttx\tty\ttz\n256\t51\t2\t100\n",
        &format!("hit_id,ch0,ch1,value\n1,3,4,1\n2,5,0,1\n\x0c{KAGGLE}"),
        &format!("track_id,geometry_id,local0,local1\n0,256,1,2\n0,512,-1,3\n\x0c{KAGGLE}"),
    ]);
    let detectors = texts([
        &detector,
        &SURFACES.replace("6,-10,-20,10,20", "1,30,90,3.1416,0").replace("7,8,10,20", "5,2,90,0"),
        &format!(
            "{SURFACES}\x0cgeometry_id,bins0,min0,max0,bins1,min1,max1\n256,9,-10,10,9,-20,20\n\
             512,9,-10,10,1,-20,20\n\x0c\x0c\x0c\
             format_version,pitch0,pitch1,thickness,axis,size,overhang,gain,error\n1,0.1,0.1,0.2,0,1,1,0,0.3\n"
        ),
    ]);
    let maps = texts([
        "r [mm],z,Br,Bz\n0,0,0,2\n0,9,0,2\n5,9,0.1,1.9\n5,0,0,2 # edge\n",
        "% Length unit: cm\n% z rho mf.Bz (kG) Br_kG\n0 0 20 0\n9 0 20 0\n9 5 1.9e1 1\n0 5 20 0\n",
        "# columns: r, z, Br, Bz in m\n(m) (m) (G) (G)\n0 0 0 2\n0 9 0 2\n5 0 0 2\n5 9 0 2\n",
        "2 2 1 2\n1 R [CM]\n2 Z [CM]\n3 BR [GAUSS]\n4 BZ [GAUSS]\n0\n0 0 0 2\n0 9 0 2\n5 0 0 2\n5 9 0 2\n",
        "0;0;0;2\n0;9;0;2\n5;9;0,1;1,9\n5;0;0;2\n",
        &String::from_iter((0..8).map(|i| format!("{} {} {} 0 0.1 2\n", i / 4, i / 2 % 2, i % 2))),
    ]);
    let particles = texts([
        HEPMC,
        "particle_id,particle_type,process,vx,vy,vz,vt,px,py,pz\n4503599644147712,-321,0,0,0,1,0,1,2,3\n",
        "particle_id,vx,vy,vz,px,py,pz,q,m,nhits\n1,0,0,1,1,2,3,-1,0.1,9\n",
    ]);
    let settings = texts([
        traccc_io::config::Preset::Default.toml(),
        traccc_io::config::Preset::Full.toml(),
        "passes.0.middle_layers=[2, 3]",
        r#"{"entries": [{"value": {"geometric": {"segmentation": {"binningdata": {"shift": [0.01, 0]}}}}}]}"#,
        r#"{"format_version": 1, "setup": {"apparatus": {"detector": "d.csv", "material": ["m.csv"],
        "field": "mirror:b.txt", "sha256": {"material": ["1"], "field": "2"}, "locations": {"2": "b"}}}}"#,
        "version = 1\nbeam_spot = [0.4, 0, 3]\ndead = [\"512\"]\n[[modules]]\nid = 256\n\
         shift = [0.1, 0, 0]\nrotation = [0, 0, 1e-3]\nlorentz_shift = [0.01, 0]\n",
    ]);
    let truths = [
        "track_id,measurement_id\n0,0\n0,1\n",
        "track_id,geometry_id,local0,local1\n0,256,1,2\n0,512,3,4\n",
        "track_id,geometry_id,channel0,channel1\n0,256,1,1\n",
    ];
    let mut containers = forms!["table.csv.bz2", "table.csv.lz4", "skippable.csv.zst", "table.zip"];
    containers.extend(forms!["lz4.parquet", "brotli.parquet", "types.parquet"]);
    [
        ("containers", crate::containers, containers),
        ("events", crate::events, events),
        ("detector", crate::detector, detectors),
        ("acts_json", crate::acts_json, acts_json()),
        ("detray", crate::detray, vec![detray()]),
        ("raw", crate::raw, vec![raw()]),
        ("cvf", crate::cvf, cvf()),
        ("field_text", crate::field_text, maps),
        (
            "llvm_ir",
            crate::llvm_ir,
            texts([include_str!("../../crates/opencl-builder/tests/every_form.ll")]),
        ),
        ("particles", crate::particles, particles),
        ("settings", crate::settings, settings),
        ("truth", crate::truth, truths.map(|own| [TRUTH, own, RESULTS].concat().into()).into()),
        ("parquet", crate::parquet, vec![parquet(true), parquet(false)]),
    ]
}

fn detray() -> Vec<u8> {
    let mut files = DetectorFiles::new(crate::file("fixed.csv", SURFACES));
    files.material = crate::files(["modules", "passive"], MATERIAL.as_bytes()).into();
    let written = detray::json::write(files.read().unwrap().geometry()).unwrap();
    let texts = written.iter().map(|file| String::from_iter(file.1.split_whitespace()));
    Vec::from_iter(texts).join("\x0c").into()
}

fn raw() -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = RawWriter::new(&mut bytes, &DETECTOR).unwrap();
    for number in 0..3 {
        let mut event = Event::builder(&DETECTOR);
        for i in 0..2 * number {
            event.timed_cell(256 << (i % 2), [i, 0], 1.0, (number / 2) as f32).unwrap();
        }
        writer.write(&event.build().with_number(number.into())).unwrap();
    }
    writer.finish().unwrap();
    bytes
}

fn cvf() -> Vec<Vec<u8>> {
    let grid = Grid::from_fn([-1.0; 3], [1.0; 3], [2, 2, 3], |at| at.map(|x| 1e-4 * x));
    let mut bounded = Cvf::from(grid.unwrap());
    bounded.layers.insert(0, Layer::Clamp { min: [-9.0; 3], max: [9.0; 3] });
    bounded.layers.insert(0, Layer::Backup { min: [-9.0; 3], max: [9.0; 3], outside: [0.0; 3] });
    let mut all = Vec::new();
    for field in [bounded, Cvf::constant([0.0, 0.0, 6e-4])] {
        for (precision, order) in
            [(Precision::F32, Order::Strided), (Precision::F64, Order::Morton)]
        {
            field.write(all.push_mut(Vec::new()), precision, order).unwrap();
        }
    }
    all
}

/// Returns a Parquet file of two ColliderML events if `has_lists` is set, and else a flat table of
/// two hits.
fn parquet(has_lists: bool) -> Vec<u8> {
    let (kind, id, names) = match has_lists {
        true => ("repeated", "event_id", "surface_id"),
        false => ("optional", "hit_id", "module_id"),
    };
    let schema = format!(
        "message hits {{ required int64 {id}; {kind} float x; {kind} float y; {kind} float z;
        {kind} int32 volume_id; {kind} int32 layer_id; {kind} int32 {names} (INTEGER(32, false)); }}"
    );
    let schema = parquet::schema::parser::parse_message_type(&schema).unwrap();
    let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    let (defined, repeats) = (Some(&[1i16; 2][..]), has_lists.then_some(&[0i16; 2][..]));
    for index in 0..7usize {
        let mut column = group.next_column().unwrap().unwrap();
        let (real, whole) = ([0.0, 51.0, 2.0, 100.0][index.min(3)], index as i32 / 6);
        match index {
            0 => column.typed::<Int64Type>().write_batch(&[3, 4], None, None),
            1..4 => column.typed::<FloatType>().write_batch(&[real; 2], defined, repeats),
            _ => column.typed::<Int32Type>().write_batch(&[whole; 2], defined, repeats),
        }
        .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

/// Returns a tracking geometry and a material map of ACTS.
fn acts_json() -> Vec<Vec<u8>> {
    let slab = r#"{"material": [95.7, 465, 28, 14, 8e-5], "thickness": 1.5}"#;
    let tube = format!(
        r#"{{"surface_id": 1, "bounds": {{"type": "CylinderBounds", "values": [200, 300, 3.1416, 0]}},
        "material": {{"type": "binned", "data": [[{slab}, {slab}], [{slab}, {{"material": null, "thickness": 0}}]],
        "binUtility": {{"binningdata": [{{"value": "binZ", "bins": 2, "min": -300, "max": 300, "boundaries": [-300, 0, 300]}},
        {{"value": "AxisPhi", "bins": 2, "min": -3.1416, "max": 3.1416}}]}}}}}}"#
    );
    texts([
        &format!(
            r#"{{"acts-geometry-volumes": {{"format-version": 1}}, "portals": [{{"surface_id": 1}}], "surfaces": [{tube},
            {{"sensitive": true, "geo_id": {{"volume": 7, "sensitive": 1}}, "material": {{"type": "homogeneous", "data": [[{slab}]]}},
            "bounds": {{"type": "RectangleBounds", "values": [-8, -36, 8, 36]}},
            "transform": {{"rotation": [0, 0, 1, 1, 0, 0, 0, 1, 0], "translation": [50, 0, 0]}}}}]}}"#
        ),
        &format!(
            r#"{{"Surfaces": {{"entries": [{{"volume": 5, "layer": 1, "value": {tube}}}]}}}}"#
        ),
    ])
}
