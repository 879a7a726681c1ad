//! Stages of a user's own, and the memory plan.
#![allow(unsafe_code)]

use traccc::config::LineKind;
use traccc::sequence::{
    Batch, Candidates, Const, Data, Launcher, Measurements, PerTrack, Placer, Stage, SurfacesView,
    Tracks,
};
use traccc::{Config, Keep, Precision, Until};
use traccc_core::kernel::{ItemKernel, Memory};
use vecmem::View;

use crate::cli::Shell;
use crate::invariance::mixed_events;
use crate::selections::choosy;
use crate::simulated::{gun_in, pions, shoot};
use crate::support::*;

/// A user's own data, passed from one stage to another: the number of hits of each track.
#[derive(Clone, Copy)]
struct HitCounts(View<u32>);

impl Data<f32> for HitCounts {
    const NAME: &'static str = "hit counts";

    fn place(placer: &mut Placer<'_, f32>) -> Self {
        Self(placer.array(placer.tracks()))
    }
}

/// A kernel that writes each track's number of hits, plus the track's value in `before`.
#[derive(Clone, Copy)]
#[repr(C)]
struct AddHits {
    tracks: Tracks<f32>,
    before: View<u32>,
    after: View<u32>,
}

impl ItemKernel for AddHits {
    type Item = u32;
    const NAME: &'static str = "add_hits";

    fn capacity(&self) -> u32 {
        self.tracks.capacity()
    }

    fn items(&self, memory: Memory<'_>) -> u32 {
        self.tracks.count(memory)
    }

    fn run(&self, memory: Memory<'_>, i: u32) {
        let before = if self.before.is_empty() { 0 } else { self.before.get(memory.work, i) };
        self.after.set(memory.work, i, before + self.tracks.get(memory, i).hits);
    }
}

/// A stage that writes each track's number of hits to `HitCounts`.
struct Count;
/// A stage that adds each track's number of hits to its `HitCounts`, and returns the sum to the caller.
struct Double;

// SAFETY: an item writes only its own element. No GPU runs it.
unsafe impl Stage<f32> for Count {
    const NAME: &'static str = "count";
    type Inputs = (Tracks<f32>,);
    type Outputs = (HitCounts,);

    fn launch<L>(
        &self,
        (tracks,): Self::Inputs,
        (counts,): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        launcher.items(AddHits { tracks, before: View::default(), after: counts.0 });
    }
}

// SAFETY: as above.
unsafe impl Stage<f32> for Double {
    const NAME: &'static str = "double";
    type Inputs = (Tracks<f32>, HitCounts);
    type Outputs = (PerTrack<u32>,);

    fn launch<L>(
        &self,
        (tracks, counts): Self::Inputs,
        (twice,): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        launcher.items(AddHits { tracks, before: counts.0, after: twice.0 });
    }
}

#[test]
fn a_users_data_survive_the_built_in_stages_and_come_back_with_the_kept_events() {
    let on = choosy()
        .keep(Keep::Accepted)
        .stage("fit", Count)
        .stage("selections", Double)
        .build()
        .unwrap();
    for result in on.reconstruct_all(&mixed_events()).unwrap() {
        let expected = result
            .decision()
            .unwrap()
            .is_accepted()
            .then(|| result.tracks().map(|track| 2 * track.hits.len() as u32).collect());
        assert_eq!((result.per_track::<u32>(), result.per_track::<i32>()), (expected, None));
    }
    let plan = on.memory_plan().unwrap();
    let counts = plan.data.iter().find(|data| data.name == "hit counts").unwrap();
    let stages =
        plan.stages.iter().zip(&counts.lives).filter(|stage| *stage.1).map(|stage| *stage.0);
    assert!(stages.eq(["count", "primary_vertices", "secondary_vertices", "selections", "double"]));
    assert!(on.stage_times([&SMALL[1]]).unwrap().iter().any(|stage| stage.0 == "double"));
}

#[test]
fn stages_after_the_same_one_run_in_the_order_that_they_are_added_in() {
    let on = on_cpu().stage("fit", Count).stage("fit", Double).build().unwrap();
    assert!(
        on.reconstruct(&SMALL[1])
            .unwrap()
            .per_track::<u32>()
            .unwrap()
            .iter()
            .all(|&twice| twice >= 10)
    );
}

#[test]
#[should_panic(expected = "the third result")]
fn a_panic_ends_an_endless_run() {
    let (on, mut seen) = (on_cpu().streams(3).build().unwrap(), 0);
    _ = on.for_each_in_order(std::iter::repeat(&SMALL[1]), |_| {
        seen += 1;
        assert!(seen != 3, "the third result");
    });
}

#[test]
fn a_stage_that_does_not_fit_is_refused_before_any_event() {
    for (builder, message) in [
        (
            on_cpu().stage("fit", Double),
            "the stage `double`: it needs `hit counts`, which no stage before it makes",
        ),
        (on_cpu().stage("ambiguity", Count), "it needs `tracks`"),
        (
            on_cpu().until(Until::Seeds).stage("fit", Count),
            "it is to follow `fit`, but the stages are copy_in, sort",
        ),
        (on_cpu().stage("fit", Count).stage("fit", Count), "another stage has that name"),
        (on_cpu().precision(Precision::F64).stage("fit", Count), "another precision"),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn the_arena_is_smaller_than_what_it_holds() {
    let on = on_cpu().until(Until::Selections).build().unwrap();
    on.reconstruct(&CROWDED).unwrap();
    let plan = on.memory_plan().unwrap();
    let asked: usize = plan.data.iter().map(|data| data.fixed_bytes + data.reused_bytes).sum();
    assert!(plan.bytes * 10 < asked * 6, "{plan}");
    let [text, _] = Shell::new().with_small_event().run("bench in --seconds 0.05 --memory-plan", 0);
    assert!(text.contains("sorted cells") && text.contains("an arena of"), "{text}");
}

/// A kernel that makes one track candidate per event, of all the event's measurements.
#[derive(Clone, Copy)]
#[repr(C)]
struct TakeAll {
    /// Which launch this is: 0 sets the index of each event's first candidate, and 1 fills the candidates.
    sets: u32,
    /// The number of modules in the detector.
    modules: u32,
    batch: Batch,
    measurements: Measurements<f32>,
    candidates: Candidates<f32>,
}

impl ItemKernel for TakeAll {
    type Item = u32;
    const NAME: &'static str = "take_all";

    fn capacity(&self) -> u32 {
        self.batch.capacity() + 1
    }

    fn items(&self, memory: Memory<'_>) -> u32 {
        match self.sets {
            0 => self.batch.events(memory) + 1,
            _ if self.candidates.fit(memory) => self.batch.events(memory),
            _ => 0,
        }
    }

    fn run(&self, memory: Memory<'_>, event: u32) {
        if self.sets == 0 {
            self.candidates.set_first(memory, event, event);
        } else {
            let hits = self.measurements.of_event(memory, self.modules, event);
            self.candidates.set(memory, &self.measurements, event, event, hits, 1.0);
        }
    }
}

/// A user's track finder for events of one particle, which launches `TakeAll`.
struct SingleTrackFinder;

// SAFETY: an item writes only its own event's offset and candidate. No GPU runs it.
unsafe impl Stage<f32> for SingleTrackFinder {
    const NAME: &'static str = "single_track";
    type Inputs = (Const<SurfacesView<f32>>, Batch, Measurements<f32>);
    type Outputs = (Candidates<f32>,);

    fn launch<L>(
        &self,
        inputs: Self::Inputs,
        (candidates,): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (Const(surfaces), batch, measurements) = inputs;
        for sets in 0..2 {
            launcher.items(TakeAll {
                sets,
                modules: surfaces.modules(),
                batch,
                measurements,
                candidates,
            });
        }
    }
}

#[test]
fn a_users_finder_needs_no_seeds_and_its_candidates_are_fitted() {
    let momenta = Vec::from_iter((2..40).map(f64::from));
    let mut events = Vec::from_iter(momenta.iter().map(|&pt| {
        let gun = pions(1).pt(pt..=pt).eta(0.05..=0.05).phi(0.3..=0.3);
        shoot(gun_in(&DETECTOR, gun)).cell_event(&DETECTOR).unwrap()
    }));
    events.push(event_of(&[]));
    let on = on_cpu().batch(events.len()).finder(SingleTrackFinder).build().unwrap();
    let results = on.reconstruct_all(&events).unwrap();
    for (result, pt) in results.iter().zip(&momenta) {
        let tracks = Vec::from_iter(result.tracks());
        assert!(tracks.len() == 1 && (tracks[0].pt() / pt - 1.0).abs() < 0.1, "{pt}: {tracks:?}");
        assert_eq!(result.counts().seeds, 0);
    }
    assert_eq!(results[momenta.len()].counts().tracks, 0);
    assert!(!on.memory_plan().unwrap().stages.contains(&"spacepoints"));
}

#[test]
fn a_replacement_must_make_what_later_stages_need_and_settings_need_their_stage() {
    let mut by_stage = Config::default();
    by_stage.selections.lines[0].kind = LineKind::Stage;
    let mut stray = Config::default();
    stray.stages.insert("cuont".into(), 1.into());
    for (builder, message) in [
        (on_cpu().replace_stage("ambiguity", SingleTrackFinder), "it needs `resolved tracks`"),
        (on_cpu().replace_stage("gsf", Count), "it is to replace `gsf`, but the stages are"),
        (
            on_cpu().config(by_stage).until(Until::Selections),
            "no stage makes what the line `hard_track`",
        ),
        (on_cpu().config(stray).stage("fit", Count), "`stages.cuont` must be named after a stage"),
    ] {
        let error = builder.build().unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
