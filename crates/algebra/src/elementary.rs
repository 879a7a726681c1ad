//! Elementary functions, as Taylor series on a reduced range, truncated at the type's precision.
//!
//! Each SIMD lane may need a different branch, so results are combined with `select`. A rare and
//! costly branch is skipped when no lane needs it.

use core::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, SQRT_2};

use crate::{Integer, Lanewise, Mask, Real, Scalar};

/// The largest argument of the arctangent's series, tan(π/8).
const TAN_PI_8: f64 = SQRT_2 - 1.0;
/// The rounding error of `FRAC_PI_2`: the exact π/2 minus that `f64`.
const FRAC_PI_2_REST: f64 = 6.123_233_995_736_766e-17;

/// Returns `1/(first + 2k)!` for each `k` below `N`.
const fn inverse_factorials<const N: usize>(first: usize) -> [f64; N] {
    let mut terms = [0.0; N];
    let (mut n, mut factorial) = (1, 1.0);
    while n < first + 2 * N {
        factorial *= n as f64;
        if n >= first && (n - first).is_multiple_of(2) {
            terms[(n - first) / 2] = 1.0 / factorial;
        }
        n += 1;
    }
    terms
}

/// Returns `1/(2k + 1)` for each `k` below `N`.
const fn inverse_odds<const N: usize>() -> [f64; N] {
    let mut terms = [0.0; N];
    let mut k = 0;
    while k < N {
        terms[k] = 1.0 / (2 * k + 1) as f64;
        k += 1;
    }
    terms
}

/// Returns `Σ terms[k] x^k` by Horner's rule. Double precision uses all `N` terms, and single
/// precision only the first `single`. Callers choose both counts so that the omitted terms are
/// below the rounding error for their range of `x`.
#[inline(always)]
fn series<S: Scalar, const N: usize>(x: S, terms: [f64; N], single: usize) -> S {
    let n = if S::DIGITS <= f32::MANTISSA_DIGITS { single } else { N };
    let mut sum = S::of(terms[n - 1]);
    for k in 2..n + 1 {
        sum = sum.mul_add(x, S::of(terms[n - k]));
    }
    sum
}

/// Returns `((1 − cos x)/x², (x − sin x)/x³)` from their series, for |x| ≤ π/4.
#[inline(always)]
fn small_remainders<S: Scalar>(x: S) -> (S, S) {
    let y = -x.squared();
    (
        series(y, const { inverse_factorials::<8>(2) }, 5),
        series(y, const { inverse_factorials::<8>(3) }, 4),
    )
}

/// Returns `((1 − cos x)/x², (x − sin x)/x³)`: from the series for |x| ≤ π/4, where these formulas
/// would cancel, and from the sine and the cosine otherwise.
#[inline(always)]
pub(crate) fn sin_cos_remainders<S: Scalar>(x: S) -> (S, S) {
    let is_small = x.abs().is_at_most(S::of(FRAC_PI_4));
    if is_small.all() {
        return small_remainders(x);
    }
    let (sin, cos) = x.sin_cos();
    let inverse = S::ONE / x;
    let large = ((S::ONE - cos) * inverse.squared(), (x - sin) * inverse.squared() * inverse);
    if !is_small.any() {
        return large;
    }
    let small = small_remainders(x);
    (S::select(is_small, small.0, large.0), S::select(is_small, small.1, large.1))
}

/// Returns `(sin x, cos x)`. It subtracts the nearest multiple of π/2, `quadrant` π/2, evaluates
/// the series on what is left, and rotates the result by `quadrant` right angles.
#[inline(always)]
pub(crate) fn sin_cos<S: Scalar>(x: S) -> (S, S) {
    let quadrant = x.mul_add(S::of(1.0 / FRAC_PI_2), S::HALF.times_sign_of(x)).truncated();
    // Subtracting π/2 in two parts keeps a result near zero accurate (Cody-Waite reduction).
    let high = S::of(FRAC_PI_2);
    let low = S::of(FRAC_PI_2 - S::Lane::of(FRAC_PI_2).to_f64() + FRAC_PI_2_REST);
    let minus_quadrant = -S::of_integer(quadrant);
    let x = minus_quadrant.mul_add(low, minus_quadrant.mul_add(high, x));
    let (even, odd) = small_remainders(x);
    let y = -x.squared();
    let (sin, cos) = ((x * y).mul_add(odd, x), y.mul_add(even, S::ONE));
    let [sin, cos] = Lanewise::select((quadrant & 1).equals(0), [sin, cos], [cos, -sin]);
    let [sin, cos] = Lanewise::select((quadrant & 2).equals(0), [sin, cos], [-sin, -cos]);
    (sin, cos)
}

/// Returns `atan(x)/x` from its series, for |x| ≤ tan(π/8).
#[inline(always)]
fn small_atan_ratio<S: Scalar>(x: S) -> S {
    series(-x.squared(), const { inverse_odds::<20>() }, 9)
}

/// Returns `atan(x)/x`: from the series for |x| ≤ tan(π/8), and from `atan2` otherwise.
#[inline(always)]
pub(crate) fn atan_ratio<S: Scalar>(x: S) -> S {
    let is_small = x.abs().is_at_most(S::of(TAN_PI_8));
    if is_small.all() {
        return small_atan_ratio(x);
    }
    let large = x.atan2(S::ONE) / x;
    if is_small.any() { S::select(is_small, small_atan_ratio(x), large) } else { large }
}

/// Returns the angle of the point `(x, y)` to the x axis.
///
/// Symmetry reduces the problem to atan t, with t = `small / large` in [0, 1]. For t > tan(π/8),
/// atan t = π/4 + atan((t − 1)/(t + 1)) brings the argument into the range of the series.
#[inline(always)]
pub(crate) fn atan2<S: Scalar>(y: S, x: S) -> S {
    let steep = x.abs().is_below(y.abs());
    let [small, large] = Lanewise::select(steep, [x.abs(), y.abs()], [y.abs(), x.abs()]);
    let [start, numerator, denominator] = Lanewise::select(
        (large * S::of(TAN_PI_8)).is_below(small),
        [S::of(FRAC_PI_4), small - large, small + large],
        [S::ZERO, small, large],
    );
    let tangent = S::select(large.equals(S::ZERO), S::ZERO, numerator / denominator);
    let angle = tangent.mul_add(small_atan_ratio(tangent), start);
    let angle = S::select(steep, S::of(FRAC_PI_2) - angle, angle);
    S::select(x.is_below(S::ZERO), S::PI - angle, angle).times_sign_of(y)
}

/// Returns ln x = e ln 2 + 2 artanh((m − 1)/(m + 1)), where x = m 2^e and m is in [1/√2, √2].
#[inline(always)]
pub(crate) fn ln<S: Scalar>(x: S) -> S {
    let (m, exponent) = x.split_exponent();
    let is_large = S::of(SQRT_2).is_below(m);
    let [m, exponent] = Lanewise::select(is_large, [m * S::HALF, exponent + S::ONE], [m, exponent]);
    let t = (m - S::ONE) / (m + S::ONE);
    let ln_m = (t + t) * series(t.squared(), const { inverse_odds::<11>() }, 5);
    exponent.mul_add(S::of(LN_2), ln_m)
}
