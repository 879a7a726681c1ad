//! One suite of seeded property tests, run on every back end in both precisions.

/// Makes a test of each generic function, for each back end.
macro_rules! on_every_back_end {
    ($($test:ident),* $(,)?) => {
        on_every_back_end!(@ arrays_f32, f32, $($test)*);
        on_every_back_end!(@ arrays_f64, f64, $($test)*);
        on_every_back_end!(@ nalgebra_f32, algebra::Nalgebra<f32>, $($test)*);
        on_every_back_end!(@ nalgebra_f64, algebra::Nalgebra<f64>, $($test)*);
        on_every_back_end!(@ lanes_f32, algebra::Lanes<f32, 8>, $($test)*);
        on_every_back_end!(@ lanes_f64, algebra::Lanes<f64, 4>, $($test)*);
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
mod masks;
mod matrices;
mod support;
