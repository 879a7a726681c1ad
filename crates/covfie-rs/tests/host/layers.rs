//! Properties of the layers, on random grids.

use covfie::{AffineMatrix, Array, Backup, Clamp, Constant, Field, Grid, Image, Linear, Nearest};
use covfie::{Strided, morton_index, morton_len};
use fastrand::Rng;

use crate::support::{assert_close, for_seeds, grid, inside};

/// Runs a case for several numbers of dimensions in and out.
macro_rules! in_all_dimensions {
    ($case:ident) => {
        for_seeds(|rng| {
            $case::<1, 1>(rng);
            $case::<2, 5>(rng);
            $case::<3, 3>(rng);
            $case::<4, 2>(rng);
        })
    };
}

#[test]
fn linear_reproduces_a_multilinear_function() {
    fn case<const N: usize, const M: usize>(rng: &mut Rng) {
        let (shape, mut image) = (grid::<N, M>(rng), Image::new().unwrap());
        let slopes = [(); M].map(|()| [(); N].map(|()| 0.01 * rng.f64()));
        let exact = |p: [f64; N]| slopes.map(|s| (0..N).map(|i| 1.0 + s[i] * p[i]).product());
        let grid = Grid::from_fn(shape.min(), shape.max(), shape.sizes(), exact).unwrap();
        let (field, point) = (grid.linear::<f32>(&mut image).unwrap(), inside(rng, &grid));
        assert_close(grid.at(point), exact(point), 1e-12);
        let single = field.at(image.arena(), point.map(|x| x as f32));
        assert_close(single.map(f64::from), exact(point), 1e-4);
    }
    in_all_dimensions!(case);
}

#[test]
fn both_layouts_give_the_same_bits() {
    fn case<const N: usize, const M: usize>(rng: &mut Rng) {
        let (grid, mut image) = (grid::<N, M>(rng), Image::new().unwrap());
        let strided = grid.linear::<f64>(&mut image).unwrap();
        let morton = grid.placed(Linear(grid.morton::<f64>(&mut image).unwrap()));
        for _ in 0..20 {
            let point = inside(rng, &grid);
            assert_eq!(strided.at(image.arena(), point), grid.at(point));
            assert_eq!(morton.at(image.arena(), point), grid.at(point));
        }
    }
    in_all_dimensions!(case);
}

#[test]
fn nearest_finds_the_closest_node() {
    fn case<const N: usize, const M: usize>(rng: &mut Rng) {
        let (shape, mut image) = (grid::<N, M>(rng), Image::new().unwrap());
        let nodes = Grid::from_fn(shape.min(), shape.max(), shape.sizes(), |p| p).unwrap();
        let field = nodes.placed(Nearest(nodes.strided::<f64>(&mut image).unwrap()));
        let point = inside(rng, &nodes).map(|x| x + 60.0 * rng.f64() - 30.0);
        let distance = |node: &[f64; N]| (0..N).map(|i| (node[i] - point[i]).powi(2)).sum::<f64>();
        let closest = nodes.values().iter().min_by(|a, b| distance(a).total_cmp(&distance(b)));
        assert_eq!(Some(&field.at(image.arena(), point)), closest);
    }
    in_all_dimensions!(case);
}

#[test]
fn nearest_turns_at_exactly_a_half() {
    let mut image = Image::new().unwrap();
    let field = Nearest(Strided::new(Array(image.push(&[0u8, 1]).unwrap()), [2]));
    assert_eq!([0.5f32.next_down(), 0.5].map(|x| field.at(image.arena(), [x])), [0, 1]);
}

#[test]
fn every_interpolation_has_the_one_edge_rule() {
    fn case<const N: usize, const M: usize>(rng: &mut Rng) {
        let (grid, mut image) = (grid::<N, M>(rng), Image::new().unwrap());
        let nodes = grid.morton::<f64>(&mut image).unwrap();
        let (linear, nearest) = (grid.placed(Linear(nodes)), grid.placed(Nearest(nodes)));
        let mut point = inside(rng, &grid);
        let axis = rng.usize(..N);
        let (min, max) = (grid.min()[axis], grid.max()[axis]);
        let below = [min - 1.0, -1e30, f64::NEG_INFINITY, f64::NAN].map(|x| (x, min));
        let above = [max + 1.0, 5e9, 1e300, f64::INFINITY].map(|x| (x, max));
        for (beyond, edge) in below.into_iter().chain(above) {
            let [found, wanted] = [beyond, edge].map(|x| {
                point[axis] = x;
                (linear.at(image.arena(), point), nearest.at(image.arena(), point))
            });
            assert_close(found.0, wanted.0, 1e-13);
            assert_eq!(found.1, wanted.1);
        }
    }
    in_all_dimensions!(case);
}

#[test]
fn morton_indices_interleave_bits() {
    fn case<const N: usize>(rng: &mut Rng) {
        let (index, mut node) = (rng.u32(..u32::MAX), [0; N]);
        (0..32).for_each(|bit| node[bit % N] |= (index >> bit & 1) << (bit / N));
        assert_eq!(morton_index(node), index);
        assert_eq!(morton_len(node.map(|last| last + 1)), Some(index + 1));
    }
    for_seeds(|rng| {
        for case in [case::<1>, case::<2>, case::<3>, case::<4>, case::<5>, case::<11>, case::<32>]
        {
            case(rng);
        }
    });
    assert_eq!([[2, 2, 1025], [2049, 2, 2], [2, 0, 2]].map(morton_len), [None; 3]);
}

#[test]
fn bounds_work_on_the_indices_of_nodes() {
    let mut image = Image::new().unwrap();
    let nodes = Strided::new(Array(image.push(&[[1.0], [2.0], [4.0], [8.0]]).unwrap()), [4]);
    let clamp = Linear(Clamp::new(nodes, [1], [2]));
    let backup = Linear(Backup::new(nodes, [1], [2], [0.0]));
    let points = [[0.5], [1.5], [2.5]];
    assert_eq!(points.map(|p| clamp.at(image.arena(), p)), [[2.0], [3.0], [4.0]]);
    assert_eq!(points.map(|p| backup.at(image.arena(), p)), [[1.0], [3.0], [2.0]]);
}

#[test]
fn bounds_and_matrices_treat_each_axis() {
    let mut image = Image::new().unwrap();
    let grid = Grid::from_fn([-16.0; 2], [16.0; 2], [2; 2], |point| point).unwrap();
    let (identity, arena) = (grid.linear::<f64>(&mut image).unwrap(), image.arena());
    let clamp = Clamp::new(identity, [-1.0, 2.0], [1.0, 3.0]);
    assert_eq!(clamp.at(arena, [9.0, 2.5]), [1.0, 2.5]);
    assert_eq!(clamp.at(arena, [f64::NAN, -9.0]), [-1.0, 2.0]);

    let backup = Backup::new(Constant(true), [-1.0, 2.0], [1.0, 3.0], false);
    let points = [[-1.0, 3.0], [0.0, 1.9], [1.1, 2.5], [0.0, f64::NAN]];
    assert_eq!(points.map(|p| backup.at(arena, p)), [true, false, false, false]);

    let affine = AffineMatrix::new(identity, [[1.0, 2.0], [0.0, -3.0]], [0.5, 1.0]);
    assert_eq!(affine.at(arena, [1.0, 2.0]), [5.5, -5.0]);
    assert_eq!(affine.at(arena, [f64::INFINITY, 2.0]), [16.0, -5.0]);
}
