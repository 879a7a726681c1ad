//! How far this machine's threads scale on pure arithmetic: the most that the chain could gain.

use std::hint::black_box;
use std::time::Instant;

use traccc::Simd;
use traccc::algebra::{Integer, Scalar, Task};

const TURNS: u32 = 100_000_000;
/// Sums that do not wait for each other: enough to fill a core, so that a second thread on it gains nothing.
const SUMS: usize = 12;

struct MultiplyAdds;

impl Task<f32> for MultiplyAdds {
    type Output = ();

    fn run<S: Scalar<Number = f32>>(self) {
        S::Integer::with_instructions(
            #[inline(always)]
            || {
                let (mut sums, factor) = black_box(([S::ONE; SUMS], S::HALF));
                for _ in 0..TURNS {
                    for sum in &mut sums {
                        *sum = sum.mul_add(factor, factor);
                    }
                }
                black_box(sums);
            },
        );
    }
}

/// The median of five times that `threads` take to do the work once each, in seconds.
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
