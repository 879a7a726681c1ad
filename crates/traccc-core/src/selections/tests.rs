use traccc_model::config::{Line, LineKind};
use traccc_model::records::{FitStatus, Track};

use super::host::line_cuts;
use super::*;
use crate::runtime::testing::KernelTest;
use crate::vertexing::tests::{batch_of, track};

/// The global event cut of these tests: an event with more cells is rejected.
const MAX_CELLS: u64 = 100;

#[derive(Clone, Default)]
struct TestEvent {
    tracks: Vec<Track<f64>>,
    /// A secondary vertex of the first two tracks.
    pair: Option<SecondaryVertexRecord<f64>>,
    /// The index of a line that a stage fires.
    fired_by_stage: Option<u32>,
    cells: u64,
}

/// Returns an event with one track from the origin for each pT in `pts`, in GeV.
fn with_pts(pts: &[f64]) -> TestEvent {
    let tracks = pts.iter().map(|&pt| track([0.0; 3], [pt, 0.0, pt], 1.0)).collect();
    TestEvent { tracks, ..TestEvent::default() }
}

fn line(name: &str, change: impl FnOnce(&mut Line)) -> Line {
    let mut line = Line::default();
    line.name = name.into();
    change(&mut line);
    line
}

/// Runs [`Decide`] on `events`, which are numbered from 0.
fn decide(menu: &[Line], events: &[TestEvent]) -> Vec<DecisionRecord> {
    let mut test = KernelTest::new();
    let (tracks, primaries) =
        batch_of(&mut test, &Vec::from_iter(events.iter().map(|event| event.tracks.clone())));
    let (mut pairs, mut offsets) = (Vec::new(), vec![0]);
    for event in events {
        pairs.extend(event.pair);
        offsets.extend(event.tracks.iter().map(|_| pairs.len() as u32));
    }
    let secondaries =
        SecondaryVertices { tracks, offsets: test.offsets(&offsets), vertices: test.array(&pairs) };
    let fired =
        FiredLines { flags: test.zeroed(events.len() * menu.len()), lines: menu.len() as u32 };
    let mut summaries = Vec::new();
    for (number, event) in (0..).zip(events) {
        summaries.push(EventSummary::new(number.into(), event.cells, MAX_CELLS));
        if let Some(line) = event.fired_by_stage {
            fired.fire(test.memory(), number, line);
        }
    }
    let decisions =
        Decisions { summaries: test.array(&summaries), records: test.zeroed(events.len()) };
    let lines = test.constants.push(&Vec::from_iter(menu.iter().map(line_cuts))).unwrap();
    test.launch(|launcher| {
        launcher.blocks(Decide { lines, tracks, primaries, secondaries, fired, decisions });
    });
    test.get(decisions.records).to_vec()
}

/// Returns the lines that fire in each event, with bit `i` for line `i` of `menu`.
fn fired(menu: &[Line], events: &[TestEvent]) -> Vec<u64> {
    decide(menu, events).iter().map(|decision| decision.fired).collect()
}

#[test]
fn a_one_track_line_needs_one_fitted_track_that_passes_every_cut() {
    let menu = [
        line("soft", |line| line.min_pt = 1.0),
        line("hard", |line| line.min_pt = 10.0),
        line("displaced", |line| line.min_ip_significance = 5.0),
    ];
    let (mut poor, mut failed) = (with_pts(&[20.0, 2.0]), with_pts(&[20.0]));
    poor.tracks[0].chi2 = 31.0;
    failed.tracks[0].status = FitStatus::NoPerigee as u32;
    let events = [with_pts(&[0.5, 11.0]), with_pts(&[9.0]), with_pts(&[]), poor, failed];
    assert_eq!(fired(&menu, &events), [0b11, 0b01, 0, 0b01, 0]);
}

#[test]
fn a_two_track_line_cuts_on_the_vertex_and_on_both_tracks() {
    let kaon = line("kaon", |line| {
        (line.kind, line.min_pt) = (LineKind::TwoTrack, 1.0);
        (line.mass, line.charge) = (Some([0.48, 0.52]), Some(0));
    });
    let event = |pts: [f64; 2], mass, charge| {
        let pair = SecondaryVertexRecord { tracks: [0, 1], mass, charge, ..Zeroable::zeroed() };
        TestEvent { pair: Some(pair), ..with_pts(&pts) }
    };
    let events = [
        event([2.0, 0.5], 0.5, 0),
        event([0.5, 2.0], 0.5, 0),
        event([2.0, 2.0], 0.5, 0),
        event([2.0, 2.0], 0.6, 0),
        event([2.0, 2.0], 0.5, -2),
        with_pts(&[2.0, 2.0]),
    ];
    assert_eq!(fired(&[kaon], &events), [0, 0, 1, 0, 0, 0]);
}

#[test]
fn only_a_stage_fires_its_line_and_the_global_cut_overrides_all_lines() {
    let menu = [line("any", |_| ()), line("own", |line| line.kind = LineKind::Stage)];
    let event = |fired_by_stage, cells| TestEvent { fired_by_stage, cells, ..with_pts(&[2.0]) };
    let events = [event(None, 0), event(Some(1), MAX_CELLS), event(Some(1), MAX_CELLS + 1)];
    let decisions = decide(&menu, &events);
    let found = decisions.iter().map(|d| [d.fired, d.accepted, d.passes_global_cut]);
    assert_eq!(Vec::from_iter(found), [[0b01, 0b01, 1], [0b11, 0b11, 1], [0, 0, 0]]);
}

#[test]
fn prescales_accept_their_fractions_independently() {
    let menu = [("a", 4), ("b", 4), ("off", 0)]
        .map(|(name, prescale)| line(name, |line| line.prescale = prescale));
    let decisions = decide(&menu, &vec![with_pts(&[2.0]); 800]);
    assert!(decisions.iter().all(|decision| decision.fired == 0b111));
    let accepted = |lines| decisions.iter().filter(|d| d.accepted & lines == lines).count();
    // The bounds are three binomial standard deviations.
    assert!([0b01, 0b10].iter().all(|&line| accepted(line).abs_diff(200) <= 37));
    assert!(accepted(0b11).abs_diff(50) <= 21, "{}", accepted(0b11));
    assert_eq!(accepted(0b100), 0);
}
