//! Random grids and points.

use covfie::Grid;
use fastrand::Rng;

/// Runs `case` with a range of fixed seeds, and names the one that fails.
pub fn for_seeds(mut case: impl FnMut(&mut Rng)) {
    for seed in 0..50 {
        println!("seed {seed}");
        case(&mut Rng::with_seed(seed));
    }
}

/// Returns a random grid with 1 to 6 nodes on each axis, and a different extent on each.
pub fn grid<const N: usize, const M: usize>(rng: &mut Rng) -> Grid<N, M> {
    let sizes = [(); N].map(|()| rng.u32(1..=6));
    let min = [(); N].map(|()| 200.0 * rng.f64() - 100.0);
    let max = std::array::from_fn(|i| min[i] + f64::from(sizes[i] - 1) * (1.0 + 50.0 * rng.f64()));
    Grid::from_fn(min, max, sizes, |_| [(); M].map(|()| 2.0 * rng.f64() - 1.0)).unwrap()
}

pub fn inside<const N: usize, const M: usize>(rng: &mut Rng, grid: &Grid<N, M>) -> [f64; N] {
    std::array::from_fn(|i| grid.min()[i] + rng.f64() * (grid.max()[i] - grid.min()[i]))
}

#[track_caller]
pub fn assert_close<const M: usize>(found: [f64; M], wanted: [f64; M], tolerance: f64) {
    assert!((0..M).all(|k| (found[k] - wanted[k]).abs() <= tolerance), "{found:?}, not {wanted:?}");
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T, impl std::fmt::Display>, start: &str) {
    let message = result.map_err(|error| error.to_string()).expect_err(start);
    assert!(message.starts_with(start), "{message:?} does not start with {start:?}");
}
