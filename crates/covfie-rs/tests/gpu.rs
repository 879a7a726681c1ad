//! The tests of textures on a GPU that need no kernel.

use covfie::cuda::TextureArray;
use covfie::{Error, Grid};
use cudarc::driver::CudaContext;

fn round_trip<const N: usize, const M: usize>(sizes: [u32; N]) {
    let mut numbers = (0..).map(f64::from);
    let max = sizes.map(|size| f64::from(size - 1));
    let value = |_| [(); M].map(|()| numbers.next().unwrap());
    let grid = Grid::from_fn([0.0; N], max, sizes, value).unwrap();
    let context = CudaContext::new(0).unwrap();
    let array = TextureArray::new(&context, &grid).unwrap();
    // Streams on other threads share a texture.
    let read = std::thread::spawn(move || array.to_grid().unwrap()).join().unwrap();
    assert_eq!(read, grid);
    assert_eq!(context.check_err(), Ok(()), "freeing the texture failed");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_texture_of_two_dimensions_keeps_every_node() {
    round_trip::<2, 1>([3, 5]);
    round_trip::<2, 2>([41, 301]);
    round_trip::<2, 4>([1, 7]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_texture_of_three_dimensions_keeps_every_node() {
    round_trip::<3, 3>([2, 3, 5]);
    round_trip::<3, 3>([33, 21, 67]);
    round_trip::<3, 2>([1, 3, 5]);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn an_axis_that_is_too_long_is_named() {
    let grid = Grid::from_fn([0.0; 3], [1.0; 3], [2, 100_000, 2], |_| [0.0]).unwrap();
    let error = TextureArray::new(&CudaContext::new(0).unwrap(), &grid).unwrap_err();
    assert!(matches!(&error, Error::Invalid(cause) if cause.starts_with("axis 1 has")), "{error}");
}
