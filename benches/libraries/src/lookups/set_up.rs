//! The maps, and the two patterns of access.

use std::array::from_fn;
use std::f32::consts::{PI, TAU};

use anyhow::Result;
use covfie::Grid;
use library_kernels::{HALF_SIDE, Walk};

/// The number of look-ups in a walk.
pub const POINTS: u32 = 64;

/// Returns a smooth field that differs along each axis and in each component, so that any mix-up
/// shows.
fn waves<const N: usize>(point: [f64; N]) -> [f64; N] {
    let wave = |k: usize, axis: usize| (1e-3 * (2 + k + 3 * axis) as f64 * point[axis] + 1.0).sin();
    from_fn(|k| (0..N).map(|axis| wave(k, axis)).sum())
}

pub fn xyz(nodes: [u32; 3]) -> Result<Grid<3, 3>> {
    let half_side = f64::from(HALF_SIDE);
    Ok(Grid::from_fn([-half_side; 3], [half_side; 3], nodes, waves)?)
}

/// Returns an r-z map that covers the same cube as [`xyz`].
pub fn rz(nodes: [u32; 2]) -> Result<Grid<2, 2>> {
    let half_side = f64::from(HALF_SIDE);
    Ok(Grid::from_fn([0.0, -half_side], [1.5 * half_side, half_side], nodes, waves)?)
}

/// Returns rays from the origin, at `side` values each of θ and φ. Consecutive rays are neighbours.
pub fn coherent(side: u32) -> Vec<Walk> {
    let share = |i: u32| (i as f32 + 0.5) / side as f32;
    let ray = |i: u32| {
        let (theta, phi) = (PI * share(i / side), TAU * share(i % side));
        let direction = [theta.sin() * phi.cos(), theta.sin() * phi.sin(), theta.cos()];
        Walk { start: [0.0; 3], step: direction.map(|x| x * HALF_SIDE / POINTS as f32) }
    };
    (0..side * side).map(ray).collect()
}

/// Returns `side`² walks, each point of which may be anywhere in the cube.
pub fn random(side: u32) -> Vec<Walk> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut vector = |least: f32| from_fn(|_| least + 2.0 * HALF_SIDE * rng.f32());
    (0..side * side).map(|_| Walk { start: vector(-HALF_SIDE), step: vector(0.0) }).collect()
}
