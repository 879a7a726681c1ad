//! Making grids.

use covfie::{Grid, Image, MagneticMap};

use crate::support::{assert_close, assert_refused};

#[test]
fn a_grid_that_makes_no_sense_is_refused() {
    let new = |max, size, values: &[[f64; 1]]| Grid::new([0.0], [max], [size], values.to_vec());
    assert_refused(new(1.0, 0, &[]), "a grid has from 1 to");
    assert_refused(new(1.0, 3, &[[0.0]; 2]), "2 values, for a grid of [3] nodes");
    assert_refused(new(1.0, 1, &[[0.0]]), "axis 0 cannot have 1 nodes");
    for max in [0.0, -1.0, 1e-320, f64::INFINITY, f64::NAN] {
        assert_refused(new(max, 2, &[[0.0]; 2]), "axis 0 cannot have 2 nodes");
    }
    assert_refused(new(1.0, 2, &[[0.0], [f64::NAN]]), "the value at node [1] is not finite");
    assert_refused(new(1.0, 2, &[[1e300]; 2]).unwrap().scaled(1e300), "the value at node [0]");
    assert_refused(Grid::from_fn([0.0; 3], [1.0; 3], [1 << 20; 3], |p| p), "a grid has from 1 to");
}

#[test]
fn a_long_grid_has_no_morton_order() {
    let grid = Grid::from_fn([0.0; 3], [1.0; 3], [2, 2, 2000], |_| [0.0]).unwrap();
    assert_refused(grid.morton::<f32>(&mut Image::new().unwrap()), "[2, 2, 2000] nodes in Morton");
}

#[test]
fn a_revolved_map_is_the_same_field() {
    let grid = Grid::from_fn([0.0, -5.0], [30.0, 5.0], [4, 3], |[r, z]| [0.1 * r, z]).unwrap();
    let rz = MagneticMap::Rz(grid);
    let xyz = rz.clone().into_xyz().unwrap();
    assert_eq!((xyz.sizes(), xyz.min()), ([7, 7, 3], [-30.0, -30.0, -5.0]));
    for point in [[3.0, -14.0, 1.0], [-17.0, 8.0, -4.0]] {
        assert_close(rz.at(point), [0.1 * point[0], 0.1 * point[1], point[2]], 1e-14);
        assert_close(xyz.at(point), rz.at(point), 1e-14);
    }
}

#[test]
fn a_thin_ring_is_not_revolved() {
    let grid = Grid::from_fn([1e6, 0.0], [1e6 + 1.0, 1.0], [2, 2], |_| [0.0, 2.0]).unwrap();
    assert_refused(MagneticMap::Rz(grid).into_xyz(), "over x, y and z the r-z map would have");
}
