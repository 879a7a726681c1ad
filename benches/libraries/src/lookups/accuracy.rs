//! Tests that a texture agrees with software interpolation. The tolerance for each axis is 1/256 of
//! the difference between neighbouring nodes, and twice that in three dimensions.

use std::array::from_fn;

use algebra::Scalar;
use covfie::{ConstArena, Cylindrical, Field, Grid, Image, Linear};
use library_kernels::entries::{Entry, RZ_TEXTURE, XYZ_TEXTURE};
use library_kernels::{HALF_SIDE, Lookups, Walk};

use super::{WARPS, set_up};
use crate::gpu::Gpu;

/// The numbers of nodes along each axis. They differ, so that swapped axes would show.
const XYZ_NODES: [u32; 3] = [33, 41, 67];
const RZ_NODES: [u32; 2] = [41, 67];
/// The tolerance for rounding errors in single precision, on values up to 3.
const ROUNDING: f32 = 2e-6;

trait SpaceField: Field<[f32; 3], Value = [f32; 3]> + Sync {}
impl<F: Field<[f32; 3], Value = [f32; 3]> + Sync> SpaceField for F {}

/// A field whose value is the largest allowed error at a point, given in grid coordinates.
#[derive(Clone, Copy)]
struct ErrorBound<'a, const N: usize>(&'a Grid<N, N>);

impl<const N: usize> Field<[f32; N]> for ErrorBound<'_, N> {
    type Value = [f32; N];

    fn at(&self, _: ConstArena<'_>, point: [f32; N]) -> [f32; N] {
        let sizes = self.0.sizes();
        let corner = |bits: u32| {
            let node = |axis: usize| point[axis].bin(sizes[axis] - 1) + (bits >> axis & 1);
            self.0.values()[(0..N).fold(0, |index, axis| index * sizes[axis] + node(axis)) as usize]
        };
        // Of the cell's edges along an axis, the steepest counts.
        let steepest = |k: usize, axis: usize| {
            let edge = |bits: u32| (corner(bits)[k] - corner(bits ^ 1 << axis)[k]).abs();
            (0..1 << N).map(edge).fold(0.0, Scalar::greater)
        };
        // With three axes, the texture unit also rounds the products of the weights to multiples of
        // 1/256.
        let share = if N == 3 { 2.0 } else { 1.0 } / 256.0;
        from_fn(|k| (0..N).map(|axis| steepest(k, axis) as f32 * share).sum())
    }
}

/// Returns points in the cube and up to as far again outside it, and a few that are extreme or NaN.
fn points() -> Vec<[f32; 3]> {
    let scaled =
        |factor: f32| set_up::random(200).into_iter().map(move |w| w.start.map(|x| x * factor));
    let odd = [[0.0; 3], [HALF_SIDE; 3], [-HALF_SIDE; 3], [1e15, -1e15, 3.0], [7.0, 5.0, f32::NAN]];
    scaled(1.0).chain(scaled(2.0)).chain(odd).collect()
}

/// Returns the largest error of `values` at the [`points`], as a fraction of the allowed error.
fn worst(
    values: &[[f32; 3]],
    image: &Image,
    exact: impl SpaceField,
    bound: impl SpaceField,
) -> f32 {
    let (points, mut worst) = (points(), 0.0);
    assert_eq!(values.len(), points.len());
    for (value, point) in values.iter().zip(points) {
        let (exact, bound) = (exact.at(image.arena(), point), bound.at(image.arena(), point));
        for k in 0..3 {
            assert!(value[k].is_finite(), "{value:?} at {point:?}");
            worst = worst.greater((value[k] - exact[k]).abs() / (bound[k].abs() + ROUNDING));
        }
    }
    println!("the worst error is {worst:.3} of what is allowed");
    worst
}

fn worst_in_xyz(grid: &Grid<3, 3>, values: &[[f32; 3]]) -> f32 {
    let mut image = Image::new().unwrap();
    let exact = grid.linear(&mut image).unwrap();
    worst(values, &image, exact, grid.placed(ErrorBound(grid)))
}

fn fetched<F: SpaceField>(gpu: &Gpu, entry: Entry<Lookups<F>>, field: F) -> Vec<[f32; 3]> {
    let walks: Vec<_> = points().into_iter().map(|start| Walk { start, step: [0.0; 3] }).collect();
    let (kernel, task) = (gpu.load(&entry, None).unwrap(), Lookups { field, points: 1 });
    gpu.run(&kernel, WARPS, task, &Image::new().unwrap(), &walks).unwrap().outputs
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn an_xyz_texture_agrees_with_software() {
    let (gpu, grid) = (Gpu::open().unwrap(), set_up::xyz(XYZ_NODES).unwrap());
    let values = fetched(&gpu, XYZ_TEXTURE, gpu.texture(&grid).unwrap());
    assert!(worst_in_xyz(&grid, &values) <= 1.0);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn an_rz_texture_agrees_with_software() {
    let (gpu, grid) = (Gpu::open().unwrap(), set_up::rz(RZ_NODES).unwrap());
    let values = fetched(&gpu, RZ_TEXTURE, Cylindrical(gpu.texture(&grid).unwrap()));
    let mut image = Image::new().unwrap();
    let exact = Cylindrical(grid.linear(&mut image).unwrap());
    assert!(worst(&values, &image, exact, Cylindrical(grid.placed(ErrorBound(&grid)))) <= 1.0);
}

/// A layer that rounds each coordinate down to a multiple of 1/n, as a texture unit does to its
/// weights. The second field is n.
#[derive(Clone, Copy)]
struct Coarse<F>(F, f32);

impl<F: SpaceField> Field<[f32; 3]> for Coarse<F> {
    type Value = [f32; 3];

    fn at(&self, arena: ConstArena<'_>, point: [f32; 3]) -> [f32; 3] {
        self.0.at(arena, point.map(|x| (x * self.1).floor() / self.1))
    }
}

#[test]
fn weights_of_eight_bits_are_allowed_and_of_six_are_not() {
    let (grid, mut image) = (set_up::xyz(XYZ_NODES).unwrap(), Image::new().unwrap());
    let nodes = Linear(grid.strided::<f32>(&mut image).unwrap());
    let [eight, six] = [256.0, 64.0].map(|levels| {
        let field = grid.placed::<f32, _>(Coarse(nodes, levels));
        let values: Vec<_> = points().iter().map(|&point| field.at(image.arena(), point)).collect();
        worst_in_xyz(&grid, &values)
    });
    assert!(eight <= 0.5 && six > 1.5);
}
