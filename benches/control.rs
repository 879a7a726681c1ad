//! Measures how this machine's threads scale on pure arithmetic, which bounds the speed-up of the
//! chain.

use std::hint::black_box;
use std::time::Instant;

use traccc::Simd;
use traccc::algebra::{Integer, Scalar, Task};

const ITERATIONS: u32 = 100_000_000;
/// Number of independent sums: enough to saturate a core, so that a second thread on it gains
/// nothing.
const SUMS: usize = 12;

struct MultiplyAdds;

impl Task<f32> for MultiplyAdds {
    type Output = ();

    fn run<S: Scalar<Number = f32>>(self) {
        S::Integer::with_instructions(
            #[inline(always)]
            || {
                let (mut sums, factor) = black_box(([S::ONE; SUMS], S::HALF));
                for _ in 0..ITERATIONS {
                    for sum in &mut sums {
                        *sum = sum.mul_add(factor, factor);
                    }
                }
                black_box(sums);
            },
        );
    }
}

/// Returns the median of five timings of `threads` threads that each do the work once, in seconds.
fn time(threads: usize) -> f64 {
    let mut times = [(); 5].map(|()| {
        let start = Instant::now();
        std::thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| Simd::best().run(MultiplyAdds));
            }
        });
        start.elapsed().as_secs_f64()
    });
    times.sort_by(f64::total_cmp);
    times[2]
}

fn main() {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let gain = threads as f64 * time(1) / time(threads);
    println!(
        "{threads} threads do {gain:.1} times the multiply-adds of one, with {}",
        Simd::best()
    );
}
