//! Tests of `gather` and `scatter`, which move one element for each SIMD lane, against `get` and
//! `set`.

use algebra::{Integer, LaneIntegers, Mask, Scalar, Simd, Task, Wide};
use vecmem::{Buffer, Host, Layout, View};

const LEN: u32 = 40;

fn numbered<const N: usize>() -> (Buffer<Host>, View<[u32; N]>) {
    let mut layout = Layout::new();
    let view = layout.view::<[u32; N]>(LEN as usize).unwrap();
    let mut buffer = Buffer::new(Host, layout.bytes()).unwrap();
    buffer.slice_mut(view).as_flattened_mut().iter_mut().zip(1..).for_each(|(word, n)| *word = n);
    (buffer, view)
}

fn check<I: Integer, const N: usize>() {
    let mut rng = fastrand::Rng::with_seed(N as u64);
    let (mut buffer, view) = numbered::<N>();
    let mut expected = buffer.slice(view).to_vec();
    for _ in 0..20 {
        let [from, to] = [(); 2].map(|()| I::from_lanes(|_| rng.u32(..LEN)));
        let (lanes, arena) = (I::Mask::from_bits(rng.u32(..)), buffer.arena());
        let values: [I; N] = view.gather(arena, from);
        (0..I::Mask::LANES)
            .for_each(|l| assert_eq!(values.lane(l), expected[from.lane(l) as usize]));
        view.prefetch(arena, I::from(u32::MAX));
        view.scatter(arena, lanes, I::select(lanes, to, u32::MAX.into()), values);
        lanes.for_each(|l| expected[to.lane(l) as usize] = values.lane(l));
        assert_eq!(buffer.slice(view), expected);
    }
}

struct EverySize;

impl<T: algebra::Real> Task<T> for EverySize {
    type Output = ();

    fn run<S: Scalar<Number = T>>(self) {
        check::<S::Integer, 1>();
        check::<S::Integer, 4>();
        check::<S::Integer, 7>();
        check::<S::Integer, 72>();
        check::<S::Integer, 76>();
    }
}

#[test]
fn elements_of_any_size_on_any_lanes() {
    for simd in Simd::supported() {
        simd.run::<f32, _>(EverySize);
        simd.run::<f64, _>(EverySize);
    }
    EverySize.run::<algebra::Lanes<f32, 3>>();
}

#[test]
#[should_panic = "reaches past its view"]
fn one_lane_cannot_read_past_the_end() {
    let (buffer, view) = numbered::<4>();
    let _: [LaneIntegers<2>; 4] = view.gather(buffer.const_arena(), LaneIntegers([0, LEN]));
}

#[test]
#[should_panic = "reaches past its view"]
fn one_lane_cannot_write_past_the_end() {
    let ((mut buffer, view), index) = (numbered::<4>(), LaneIntegers([0, LEN]));
    view.scatter(buffer.arena(), Mask::ALL, index, [index; 4]);
}
