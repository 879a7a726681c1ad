//! A map that covfie wrote, and covfie's own look-ups in it.

use covfie::cvf::{Cvf, Order, Precision};
use covfie::{Field, Image, Linear};

use crate::support::assert_close;

/// One tesla in GeV/(e mm).
const TESLA: f64 = 0.299_792_458e-3;

fn read(name: &str) -> Vec<u8> {
    let folder = std::env::var("TRACCC_SHARED").expect("TRACCC_SHARED names the shared folder");
    std::fs::read(format!("{folder}/public/covfie/{name}")).unwrap()
}

#[test]
#[ignore = "needs the shared folder"]
fn shared_look_ups_are_reproduced() {
    let (file, mut image) =
        (Cvf::<3, 3>::read(&read("random.cvf")).unwrap(), Image::new().unwrap());
    let grid = file.clone().into_grid().unwrap().scaled(1.0 / TESLA).unwrap();
    let strided = grid.linear::<f32>(&mut image).unwrap();
    let morton = grid.placed(Linear(grid.morton::<f64>(&mut image).unwrap()));
    let csv = String::from_utf8(read("random-lookups.csv")).unwrap();
    assert_eq!(csv.lines().count(), 201);
    for row in csv.lines().skip(1) {
        let row: Vec<f64> = row.split(',').map(|field| field.parse().unwrap()).collect();
        let (point, tesla) = ([row[0], row[1], row[2]], [row[3], row[4], row[5]]);
        // covfie worked in single precision, and printed seven digits.
        let tolerance = 2e-6;
        assert_close(file.at(point).map(|b| b / TESLA), tesla, tolerance);
        assert_close(morton.at(image.arena(), point), tesla, tolerance);
        let single = strided.at(image.arena(), point.map(|x| x as f32));
        assert_close(single.map(f64::from), tesla, tolerance);
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn shared_map_is_written_back_byte_for_byte() {
    let original = read("random.cvf");
    let file = Cvf::<3, 3>::read(&original).unwrap();
    for cvf in [file.clone(), file.into_grid().unwrap().into()] {
        let mut bytes = Vec::new();
        cvf.write(&mut bytes, Precision::F32, Order::Strided).unwrap();
        assert!(bytes == original);
    }
}
