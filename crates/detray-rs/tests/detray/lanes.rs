//! Tracks in SIMD lanes, compared with the same tracks propagated one at a time.

use algebra::{Integer, Lanes, Mask, Scalar, Symmetric, Symmetric5, Wide};
use detray::actors::{Covariance, PathLimit};
use detray::geometry::{Cylindrical, Detector};
use detray::parameters::SIZE;
use detray::stepper::{HelixStepper, Stepper};
use detray::{FreeState, Goal, Propagator, Search, Sense, StopReason, Tolerance};
use vecmem::Image;

use crate::support::*;

type Four = Lanes<f32, 4>;
/// The module, state and covariance of each crossing of a track, and the reason why it stopped.
type History = (Vec<(u32, FreeState<f32>, Symmetric5<f32>)>, Option<StopReason>);

fn histories<S: Scalar<Number = f32>>(
    detector: Detector<'_, Cylindrical<S>>,
    stepper: impl Stepper<S>,
    starts: &[(u32, FreeState<f32>)],
) -> Vec<History> {
    let mut histories = vec![(Vec::new(), None); starts.len()];
    let search =
        Search::for_modules(Goal::Exit, Tolerance { distance: S::HALF, angle: S::of(1e-3) });
    for (starts, histories) in starts.chunks(S::LANES).zip(histories.chunks_mut(S::LANES)) {
        let start = |lane: usize| starts[lane % starts.len()];
        let (module, state) = (Wide::from_lanes(|l| start(l).0), Wide::from_lanes(|l| start(l).1));
        let mut tracks = Propagator::on_module(detector, module, state, Sense::Forward);
        let covariance =
            Covariance::new(Symmetric::from_diagonal([S::of(1e-6); SIZE]), S::of(0.105));
        let mut actor = (covariance, PathLimit::new(S::of(300.0)));
        let mut lanes = S::Integer::lane_numbers().is_below(starts.len() as u32);
        loop {
            let arrival = tracks.advance_lanes(lanes, detector, &stepper, search, &mut actor);
            arrival.stops.any().for_each(|l| histories[l].1 = arrival.stops.lane(l));
            let Some((arrived, crossing)) = arrival.on_module else { break };
            tracks.leave_lanes(arrived, detector, &crossing, &mut actor);
            arrived.for_each(|l| {
                histories[l].0.push((
                    crossing.module.lane(l),
                    tracks.state.lane(l),
                    actor.0.matrix.lane(l),
                ));
            });
            lanes = arrived;
        }
    }
    histories
}

#[test]
fn each_lane_matches_scalar_propagation() {
    let mut image = Image::new().unwrap();
    let view = tracker().build().unwrap().store::<Cylindrical<f32>>(&mut image).unwrap();
    let (wide, helix) = (view.on_lanes::<Four>(), HelixStepper::new(TWO_TESLA.z as f32));
    let (one, four) = (view.on(image.arena()), wide.on(image.arena()));
    let first_module = |start| {
        let mut track = Propagator::locate(one, cast(start), Sense::Forward)?;
        let search = Search::for_modules(Goal::Exit, Tolerance::NONE);
        Some((track.advance(one, &helix, search, &mut ()).ok()??.module, track.state))
    };
    let starts: Vec<_> = tracks(200).iter().filter_map(first_module).take(101).collect();

    let alone = histories(one, helix, &starts);
    assert!(alone.iter().map(|history| history.0.len()).sum::<usize>() > 100);
    assert!(
        [StopReason::Aborted, StopReason::LeftDetector]
            .iter()
            .all(|&stop| alone.iter().any(|j| j.1 == Some(stop)))
    );
    assert!(alone == histories(four, helix.on_lanes(), &starts));
    let rkn = rkn::<f32>(TWO_TESLA);
    assert!(histories(one, rkn, &starts) == histories(four, rkn.on_lanes(), &starts));
}
