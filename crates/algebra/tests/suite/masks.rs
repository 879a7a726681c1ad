//! Tests of comparisons and selections, and that no lane depends on its neighbours.

use std::array::from_fn;

use algebra::{
    Lanes, Lanewise, Mask, Matrix, Real, Scalar, Symmetric, Symmetric5, Transform3, Vector3,
};

use crate::support::{for_all, matrix};

on_every_back_end!(comparisons_are_those_of_each_lane, lanes_have_the_bits_of_single_numbers);

fn bits<S: Scalar>(x: S, lane: usize) -> u64 {
    x.lane(lane).to_f64().to_bits()
}

fn comparisons_are_those_of_each_lane<S: Scalar>() {
    const AWKWARD: [f64; 6] = [-1.0, -0.0, 0.0, 2.0, f64::INFINITY, f64::NAN];
    for_all(|rng| {
        let [a, b] = from_fn(|_| S::from_lanes(|_| S::Lane::of(rng.choice(AWKWARD).unwrap())));
        let (below, at_most, equal) = (a.is_below(b), a.is_at_most(b), a.equals(b));
        for l in 0..S::LANES {
            let (x, y) = (a.lane(l), b.lane(l));
            assert_eq!([below, at_most, equal].map(|mask| mask.lane(l)), [x < y, x <= y, x == y]);
            assert_eq!([below | equal, at_most & !equal].map(|mask| mask.lane(l)), [x <= y, x < y]);
            assert_eq!(bits(a.lesser(b), l), bits(if y < x { b } else { a }, l));
            assert_eq!(bits(a.greater(b), l), bits(if y > x { b } else { a }, l));
            assert_eq!(
                bits(a.times_sign_of(b), l),
                bits(if y < S::Lane::ZERO { -a } else { a }, l)
            );

            let chosen = [
                Vector3::select(below, [a; 3].into(), [b; 3].into()).z,
                Matrix::select(below, Matrix([[a; 2]; 3]), Matrix([[b; 2]; 3]))[2][1],
                Symmetric5::select(below, Symmetric([a; 15]), Symmetric([b; 15]))[(4, 3)],
            ];
            assert_eq!(chosen.map(|c| bits(c, l)), [bits(if x < y { a } else { b }, l); 3]);
        }
        assert_eq!(at_most.any(), (0..S::LANES).any(|l| at_most.lane(l)));
        assert_eq!(at_most.all(), (0..S::LANES).all(|l| at_most.lane(l)));
        let mut visited = 0;
        at_most.for_each(|l| visited |= 1 << l);
        assert_eq!([visited, S::Mask::from_bits(visited).bits()], [at_most.bits(); 2]);
        assert_eq!((below ^ at_most).bits(), equal.bits());
    });
    assert!(S::Mask::ALL.all() && !S::Mask::NONE.any());
}

/// Returns the results of every operation that branches on a value, with arguments on both sides of
/// each branch.
fn outcomes<S: Scalar>(a: Matrix<S, 4, 4>) -> Vec<S> {
    let (x, y) = (a[0][0] * S::TWO, a[0][1]);
    let ((sin, cos), (even, odd)) = ((x * S::of(9.0)).sin_cos(), x.sin_cos_remainders());
    let turn = Transform3::rotation(Vector3::new(a[1][0], a[1][1], a[1][2]));
    let square = Symmetric::<S, 4, 10>::from_lower(&(a * a.transposed() + Matrix::IDENTITY));
    let numbers = [sin, cos, even, odd, y.atan2(x), y.atan_ratio(), x.abs().ln(), a.determinant()];
    [&numbers[..], a.inverse().0.as_flattened(), &square.inverse().0, &<[S; 3]>::from(turn.u)]
        .concat()
}

fn lanes_have_the_bits_of_single_numbers<S: Scalar>() {
    for_all(|rng| {
        let a = matrix::<S, 4, 4>(rng);
        let together = outcomes(a);
        for l in 0..S::LANES {
            let alone = outcomes(Matrix(a.0.map(|row| row.map(|x| x.lane(l)))));
            assert!(together.iter().map(|&x| bits(x, l)).eq(alone.iter().map(|&x| bits(x, 0))));
        }
    });
}

#[test]
fn lanes_need_not_fill_a_register() {
    lanes_have_the_bits_of_single_numbers::<Lanes<f32, 3>>();
}
