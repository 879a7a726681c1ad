//! Magnetic fields that are written and read back.

use covfie::cvf::{Cvf, Layer, Order, Precision};
use detray::units::TESLA;
use traccc_io::{read_field, write_field};
use traccc_model::MagneticField;

fn xyz() -> MagneticField {
    let values = (0..30).map(f64::from).map(|i| [0.01 * i, -0.02 * i, 2.0 + 0.1 * i]).collect();
    MagneticField::xyz_map([-1.0, -20.0, 0.0], [1.0, 40.0, 700.0], [2, 3, 5], values).unwrap()
}

fn rz() -> MagneticField {
    let values = (0..6).map(f64::from).map(|i| [-0.1 * (i / 2.0).floor(), 2.0 - 0.1 * i]).collect();
    MagneticField::rz_map([0.0, -100.0], [50.0, 100.0], [3, 2], values).unwrap()
}

fn through(name: &str, field: &MagneticField) -> (Vec<u8>, MagneticField) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    write_field(&path, field).unwrap();
    (std::fs::read(&path).unwrap(), read_field(&path.into()).unwrap())
}

fn read_cvf(file: &Cvf<3, 3>, cut: usize) -> Result<MagneticField, String> {
    let (mut bytes, path) = (Vec::new(), tempfile::NamedTempFile::new().unwrap());
    file.write(&mut bytes, Precision::F64, Order::Morton).unwrap();
    std::fs::write(&path, &bytes[..bytes.len() - cut]).unwrap();
    read_field(&path.path().into()).map_err(|error| error.cause)
}

#[track_caller]
fn assert_close(found: [f64; 3], wanted: [f64; 3]) {
    assert!((0..3).all(|k| (found[k] - wanted[k]).abs() < 2e-6), "{found:?}, not {wanted:?}");
}

#[test]
fn text_and_csv_keep_every_bit() {
    for (field, header) in [(xyz(), "x,y,z,Bx,By,Bz\n"), (rz(), "r,z,Br,Bz\n")] {
        let (bytes, read) = through("map.CSV", &field);
        assert!(bytes.starts_with(header.as_bytes()));
        assert_eq!(read, field);
        assert_eq!(through("map.txt", &field).1, field);
    }
}

#[test]
fn a_cvf_file_is_in_native_units() {
    let (bytes, read) = through("map.cvf", &xyz());
    assert_eq!(bytes.len(), 148 + 12 * 30);
    assert_eq!(bytes[124..128], ((2.0 * TESLA) as f32).to_le_bytes());
    for point in [[0.3, 7.0, 123.0], [1.0, 40.0, 700.0], [-9.0, 99.0, -9.0]] {
        assert_close(read.at(point), xyz().at(point));
    }
}

#[test]
fn an_rz_map_is_sampled_for_a_cvf_file() {
    let read = through("map.cvf", &rz()).1;
    assert_close(rz().at([0.0, -50.0, 100.0]), [0.0, 0.2, 1.5]);
    for point in [[0.0, -50.0, 100.0], [10.0, 0.0, 30.0], [25.0, -25.0, 0.0]] {
        assert_close(read.at(point), rz().at(point));
    }
}

#[test]
fn a_uniform_field_has_every_form() {
    let field = MagneticField::uniform(-2.0);
    assert!((through("b.cvf", &field).1.as_uniform().unwrap() + 2.0).abs() < 1e-6);
    assert_close(through("b.txt", &field).1.at([3.0, 4.0, 1e9]), [0.0, 0.0, -2.0]);
}

#[test]
fn a_constant_across_the_axis_becomes_a_map() {
    let mut file = Cvf::constant([TESLA, 0.0, 2.0 * TESLA]);
    assert_close(read_cvf(&file, 0).unwrap().at([5.0; 3]), [1.0, 0.0, 2.0]);
    assert!(read_cvf(&file, 3).unwrap_err().starts_with("offset 48: the file is cut short"));
    file.layers.push(Layer::Backup { min: [0.0; 3], max: [1.0; 3], outside: [0.0; 3] });
    assert!(read_cvf(&file, 0).unwrap_err().contains("a constant"));
}

#[test]
fn a_covfie_file_may_be_in_r_and_z_and_in_other_units() {
    use covfie::cvf::{Cvf, Order, Precision};
    let folder = tempfile::TempDir::new().unwrap();
    let (path, mut bytes) = (folder.path().join("rz.cvf"), Vec::new());
    let grid = covfie::Grid::from_fn([0.0, 0.0], [100.0, 300.0], [3, 4], |[r, z]| {
        [r * z / 1e4, 20.0 - z / 100.0]
    });
    Cvf::from(grid.unwrap()).write(&mut bytes, Precision::F64, Order::Strided).unwrap();
    std::fs::write(&path, bytes).unwrap();
    let read = |prefix: &str| traccc_io::named_field(&format!("{prefix}{}", path.display()));
    let [x, y, z] = read("mirror:units:cm,kG:").unwrap().at([0.0, 500.0, -2000.0]);
    assert!(x.abs() < 1e-9 && (y + 0.1).abs() < 1e-9 && (z - 1.8).abs() < 1e-9, "{x} {y} {z}");
    assert!(read("units:in,T:").unwrap_err().cause.contains("units:cm,T:FILE"));
    std::fs::write(&path, "0 0 0 2\n1 0 0 2\n0 1 0 2\n1 1 0 2\n").unwrap();
    assert!(read("units:m,T:").unwrap_err().cause.contains("in its header"));
}
