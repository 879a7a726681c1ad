//! Property tests with fixed random seeds, run on every implementation of `Scalar` (back end) in
//! both precisions.

/// Makes a test of each generic function, for each back end.
macro_rules! on_every_back_end {
    ($($test:ident),* $(,)?) => {
        on_every_back_end!(@ arrays_f32, f32, $($test)*);
        on_every_back_end!(@ arrays_f64, f64, $($test)*);
        on_every_back_end!(@ nalgebra_f32, algebra::Nalgebra<f32>, $($test)*);
        on_every_back_end!(@ nalgebra_f64, algebra::Nalgebra<f64>, $($test)*);
        on_every_back_end!(@ lanes_f32, algebra::Lanes<f32, 8>, $($test)*);
        on_every_back_end!(@ lanes_f64, algebra::Lanes<f64, 4>, $($test)*);
        on_every_back_end!(@widest widest_simd_f32, f32, $($test)*);
        on_every_back_end!(@widest widest_simd_f64, f64, $($test)*);
    };
    (@widest $module:ident, $float:ty, $($test:ident)*) => {
        mod $module {
            $(#[test]
            fn $test() {
                struct Test;
                impl algebra::Task<$float> for Test {
                    type Output = ();
                    fn run<S: algebra::Scalar<Number = $float>>(self) {
                        super::$test::<S>();
                    }
                }
                algebra::Simd::best().run(Test);
            })*
        }
    };
    (@ $module:ident, $scalar:ty, $($test:ident)*) => {
        mod $module {
            $(#[test]
            fn $test() {
                super::$test::<$scalar>();
            })*
        }
    };
}

mod elementary;
mod geometry;
mod integers;
mod masks;
mod matrices;
mod support;
