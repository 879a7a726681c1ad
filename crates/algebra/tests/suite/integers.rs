//! Tests of the lanes' integers, and of converting structs to and from 32-bit words.

use std::array::from_fn;

use algebra::{Integer, Lanewise, Mask, Real, Scalar, Wide};
use fastrand::Rng;

use crate::support::{for_all, number};

on_every_back_end!(integers_are_those_of_each_lane, conversions_saturate, words_go_there_and_back);

fn awkward<I: Integer>(rng: &mut Rng) -> I {
    I::from_lanes(|_| rng.choice([0, 1, 7, 1 << 31, (1 << 31) - 1, u32::MAX]).unwrap())
}

fn integers_are_those_of_each_lane<S: Scalar>() {
    for_all(|rng| {
        let (a, b): (S::Integer, S::Integer) = (awkward(rng), awkward(rng));
        let (high, low) = (a.greater(b) >> 17, a.lesser(b) >> 17);
        let (below, first) = (a.is_below(b), a.is_below(b).bits().trailing_zeros() as usize);
        for l in 0..S::LANES {
            let (x, y) = (a.lane(l), b.lane(l));
            let masks = [below, a.is_at_most(b), a.equals(b)];
            assert_eq!(masks.map(|mask| mask.lane(l)), [x < y, x <= y, x == y]);
            let (p, q) = (x.max(y) >> 17, x.min(y) >> 17);
            assert_eq!(
                [high + low, high - low, high * low, a & b, a | b, low << 3, high * 3 + 1].lane(l),
                [p + q, p - q, p * q, x & y, x | y, q << 3, p * 3 + 1]
            );
            assert_eq!(S::Integer::select(below, a, b).lane(l), x.min(y));
            assert_eq!(S::Integer::count(below).lane(l), u32::from(x < y));
            assert_eq!(S::Integer::lane_numbers().lane(l), l as u32);
            if below.any() {
                assert_eq!(b.confined(below).lane(l), if x < y { y } else { b.lane(first) });
            }
        }
    });
}

fn conversions_saturate<S: Scalar>() {
    const NUMBERS: [f64; 10] = [
        -1e30,
        -2.5,
        -0.5,
        0.99,
        1.0,
        7.0,
        2_147_483_520.0,
        2_147_483_648.0,
        f64::INFINITY,
        f64::NAN,
    ];
    for_all(|rng| {
        let x = S::from_lanes(|_| S::Number::of(rng.choice(NUMBERS).unwrap()));
        let (bins, any) = (S::Integer::from_lanes(|_| rng.u32(0..9)), awkward(rng));
        for l in 0..S::LANES {
            let whole = x.lane(l).to_f64() as i32;
            assert_eq!(x.truncated().lane(l), whole as u32);
            assert_eq!(
                x.bin(bins).lane(l),
                whole.clamp(0, (bins.lane(l) as i32 - 1).max(0)) as u32
            );
            assert!(S::of_integer(any).lane(l) == S::Number::of_i32(any.lane(l) as i32));
        }
    });
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Record<S: Scalar> {
    numbers: [S; 3],
    index: S::Integer,
}

algebra::wide!(Record<S: Scalar> { numbers, index });

fn words_go_there_and_back<S: Scalar>() {
    for_all(|rng| {
        let record = Record::<S> { numbers: from_fn(|_| number(rng)), index: awkward(rng) };
        let (mut words, per_number) = ([S::Integer::from(0); 8], size_of::<S::Number>() / 4);
        assert_eq!(<[Record<S>; 2]>::WORDS, if per_number == 1 { 0xff } else { 0x7f7f });
        record.to_words(&mut words);
        let again = Record::<S>::from_words(&words);
        assert!(again.index == record.index && again.numbers[2].equals(record.numbers[2]).all());
        let first_four = [words[0], words[1], words[2], words[3]];
        for l in 0..S::LANES {
            let (own, lane) = (words.lane(l), record.lane(l));
            assert_eq!(own[..3 * per_number], *bytemuck::cast_slice::<_, u32>(&lane.numbers));
            assert_eq!(own[3 * per_number], lane.index);
            assert_eq!(S::Integer::row(&S::Integer::to_rows(first_four), l), own[..4]);
        }
        assert_eq!(S::Integer::from_rows(|l| first_four.lane(l)), first_four);
    });
}
