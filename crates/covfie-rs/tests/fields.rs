//! Composed fields.

use covfie::{Affine, Array, Constant, Cylindrical, Field, Linear, Strided};
use vecmem::Image;

fn trilinear([x, y, z]: [f64; 3]) -> f64 {
    1.0 + 2.0 * x - 3.0 * y + z + x * y * z
}

/// Returns a map of 2 × 3 × 5 nodes, with a different extent on each axis.
fn map(image: &mut Image) -> impl Field<[f64; 3], Value = [f64; 1]> + use<> {
    let node =
        |i: u32| [f64::from(i / 15), f64::from(i / 5 % 3) * 2.0 - 2.0, f64::from(i % 5) * 3.0];
    let values: Vec<_> = (0..30).map(|i| [trilinear(node(i))]).collect();
    let nodes = Strided::new(Array(image.push(&values).unwrap()), [2, 3, 5]);
    Affine::spanning(Linear(nodes), [0.0, -2.0, 0.0], [1.0, 2.0, 12.0], [2, 3, 5])
}

#[test]
fn a_trilinear_function_is_reproduced() {
    let mut image = Image::new().unwrap();
    let field = map(&mut image);
    for point in [[0.0, -2.0, 0.0], [0.3, 0.7, 10.1], [1.0, 2.0, 12.0]] {
        assert!((field.at(image.arena(), point)[0] - trilinear(point)).abs() < 1e-12);
    }
}

#[test]
fn beyond_an_edge_the_edge_holds() {
    let mut image = Image::new().unwrap();
    let field = map(&mut image);
    let beyond = field.at(image.arena(), [-1.0, 1e30, f64::NAN]);
    assert_eq!(beyond, [trilinear([0.0, 2.0, 0.0])]);
}

#[test]
fn a_radial_component_points_away_from_the_axis() {
    let (image, field) = (Image::new().unwrap(), Cylindrical(Constant([5.0f32, 2.0])));
    assert_eq!(field.at(image.arena(), [3.0, -4.0, 9.0]), [3.0, -4.0, 2.0]);
    assert_eq!(field.at(image.arena(), [0.0, 0.0, 9.0]), [0.0, 0.0, 2.0]);
}
