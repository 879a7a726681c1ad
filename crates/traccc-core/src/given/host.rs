//! The stages that take measurements, seeds or tracks from the user.
#![allow(unsafe_code)]

use algebra::{Real, Scalar};
use traccc_model::config::Finder;
use traccc_model::records::{GivenMeasurement, LocalMeasurement};
use traccc_model::{EarlierFit, Error, Given};
use vecmem::{AppendView, View};

use super::estimate::EstimateSettings;
use super::{CandidatesFromLists, HitRange, PrefitTracks, StoreMeasurements};
use crate::batch::Batch;
use crate::candidates::{Candidates, PassOffsets};
use crate::clustering::host::ModuleOffsets;
use crate::clustering::{CountMeasurements, Measurements};
use crate::finding::StartErrors;
use crate::fitting::{ShortenedTrack, StartInflation};
use crate::input::host::modules;
use crate::kernel::DeviceCount;
use crate::propagation::{Propagation, with_stepper};
use crate::runtime::{COPY_IN, Const, Data, InputWriter, Launcher, Placer, Region, Stage};
use crate::scan::ClearCounts;
use crate::seeding::Seeds;
use crate::seeding::StripGeometry;
use crate::seeding::host::{SeedCount, SpacepointGeometry};

/// The measurements that the user has given, sorted by event and then by module.
#[derive(Clone, Copy)]
pub(crate) struct GivenMeasurements<S: Real> {
    points: View<GivenMeasurement<S>>,
    len: DeviceCount,
}

impl<S: Real> Data<S> for GivenMeasurements<S> {
    const NAME: &'static str = "given measurements";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self {
            points: placer.view(Region::Input, placer.room.input_measurements),
            len: placer.count(),
        }
    }

    fn write_input(&self, input: &mut InputWriter<'_>) -> Result<(), Error> {
        input.sum(self.len, |event| event.contents().points.len());
        if input.is_repeat {
            return Ok(());
        }
        let points = (0..).zip(input.events()).flat_map(|(event, input_event)| {
            input_event.contents().points.iter().map(
                move |&GivenMeasurement { point, module, to_sorted, padding, .. }| {
                    let point = LocalMeasurement {
                        local: point.local.map(S::of),
                        variance: point.variance.map(S::of),
                    };
                    GivenMeasurement { point, event, module, to_sorted, padding }
                },
            )
        });
        input.slice_mut(self.points).iter_mut().zip(points).for_each(|(slot, point)| *slot = point);
        Ok(())
    }
}

/// The seeds or the tracks that the user has given, as lists of hits.
#[derive(Clone, Copy)]
pub(crate) struct GivenLists {
    /// For each list, its event and its range in `hits`.
    lists: View<HitRange>,
    /// The hits of all lists, one list after another.
    hits: View<u32>,
    /// The number of lists in the batch.
    count: DeviceCount,
    /// The index of each event's first list.
    offsets: PassOffsets,
}

impl<S: Real> Data<S> for GivenLists {
    const NAME: &'static str = "given hit lists";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self {
            lists: placer.view(Region::Input, placer.room.lists),
            hits: placer.view(Region::Input, placer.room.list_hits),
            count: placer.get::<SeedCount>().0,
            offsets: placer.get(),
        }
    }

    fn write_input(&self, input: &mut InputWriter<'_>) -> Result<(), Error> {
        let are_seeds = input.setup.options.given == Some(Given::Seeds);
        let max_hits = if are_seeds { 3 } else { input.setup.config.finding.max_hits as usize };
        let (mut lists, mut first) = (0, 0);
        input.sum(self.count, |event| event.hit_lists().len());
        for (event, input_event) in input.events().enumerate() {
            for (index, list) in input_event.hit_lists().enumerate() {
                let len = list.hits().len();
                if !(3..=max_hits).contains(&len) {
                    return Err(Error::HitList(format!(
                        "list {index} has {len} hits; a seed has 3, and a track from 3 to `finding.max_hits`"
                    )));
                }
                let (event, EarlierFit { outliers, kinks }) = (event as u32, list.earlier_fit);
                input.slice_mut(self.lists)[lists] =
                    HitRange { first: first as u32, len: len as u32, event, outliers, kinks };
                let slots = input.slice_mut(self.hits)[first..].iter_mut();
                slots.zip(list.hits()).for_each(|(slot, hit)| *slot = hit);
                (lists, first) = (lists + 1, first + len);
            }
            input.slice_mut(self.offsets.values)[event + 1] = lists as u32;
        }
        Ok(())
    }
}

/// The stage that copies the events' measurements to the device.
pub(crate) struct CopyMeasurements;

// SAFETY: it launches nothing, and the host checks the indices that it writes.
unsafe impl<S: Real> Stage<S> for CopyMeasurements {
    const NAME: &'static str = COPY_IN;
    type Inputs = ();
    type Outputs = (Batch, GivenMeasurements<S>);

    fn launch<L: Scalar<Number = S>>(&self, (): (), _: Self::Outputs, _: &mut Launcher<'_>) {}
}

/// The stage that copies the events' hit lists to the device.
pub(crate) struct CopyLists;

// SAFETY: it launches nothing, and the host checks the indices that it writes.
unsafe impl<S: Real> Stage<S> for CopyLists {
    const NAME: &'static str = COPY_IN;
    type Inputs = ();
    type Outputs = (GivenLists, SeedCount);

    fn launch<L: Scalar<Number = S>>(&self, (): (), _: Self::Outputs, _: &mut Launcher<'_>) {}
}

/// The stage that stores given measurements in the arrays that clustering would fill.
pub(crate) struct ImportMeasurements;

// SAFETY: each thread writes only its own measurement, and the host has checked its module.
unsafe impl<S: Real> Stage<S> for ImportMeasurements {
    const NAME: &'static str = "measurements";
    type Inputs = (Batch, GivenMeasurements<S>);
    type Outputs = (ModuleOffsets, Measurements<S>);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (batch, GivenMeasurements { points: given, len }) = inputs;
        let (ModuleOffsets(offsets), measurements) = outputs;
        let modules = modules(launcher.setup());
        launcher.items(ClearCounts(offsets));
        launcher.items(StoreMeasurements { modules, given, len, measurements });
        launcher.scan(offsets);
        launcher.items(CountMeasurements { modules, batch, offsets });
    }
}

/// The stage that makes a seed and a track candidate of each given hit list.
pub(crate) struct ImportLists;

// SAFETY: each thread writes only its own seed and candidate, and a hit that is out of range halts
// the batch.
unsafe impl<S: Real> Stage<S> for ImportLists {
    const NAME: &'static str = "seeds";
    type Inputs = (Const<SpacepointGeometry<S>>, Batch, GivenLists, Measurements<S>);
    type Outputs = (Seeds, Candidates<S>);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (Const(space), batch, GivenLists { lists, hits, .. }, measurements) = inputs;
        let (seeds, candidates) = outputs;
        let strips = space.strips(measurements);
        let max_z0 = S::of(launcher.config().acceptance.max_z0);
        let (setup, finder) = (launcher.setup(), launcher.config().finder);
        let beam = setup
            .options
            .reference_plane
            .filter(|_| finder == Finder::Telescope)
            .map(|plane| plane.w);
        launcher.items(CandidatesFromLists {
            from_outside: beam.unwrap_or(setup.config.cosmics.down.into()).cast(),
            are_all_from_outside: (beam.is_some() || finder == Finder::Cosmics).into(),
            batch,
            lists,
            hits,
            strips,
            seeds,
            candidates,
            max_z0,
        });
    }
}

/// The stage that estimates the state that the fit starts from, for candidates that are only lists
/// of hits.
pub(crate) struct Prefit;

// SAFETY: each thread writes only the state of its own candidate.
unsafe impl<S: Real> Stage<S> for Prefit {
    const NAME: &'static str = "seeds";
    type Inputs =
        (Const<Propagation<S>>, Const<SpacepointGeometry<S>>, Measurements<S>, Candidates<S>);
    type Outputs = (Candidates<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (Const(propagation), Const(space), measurements, _) = inputs;
        let (candidates,) = outputs;
        launch_prefit(launcher, &propagation, space.strips(measurements), candidates, None);
    }
}

/// Launches [`PrefitTracks`] on the `shortened` tracks, or on all candidates if there is no such list.
pub(crate) fn launch_prefit<S: Real>(
    launcher: &mut Launcher<'_>,
    propagation: &Propagation<S>,
    strips: StripGeometry<S>,
    candidates: Candidates<S>,
    shortened: Option<AppendView<ShortenedTrack>>,
) {
    let (config, fit) = (launcher.config(), &launcher.config().fit);
    let settings = EstimateSettings {
        errors: StartErrors::new(&config.finding),
        strip_qop_variance: S::of(fit.given_strip_qop_error * fit.given_strip_qop_error),
        max_stereo_gap: S::of(fit.given_max_stereo_gap),
        min_separation: S::of(fit.given_min_separation),
        assumed_qop: S::of(1.0 / fit.assumed_momentum),
    };
    with_stepper!(propagation, S, |stepper, detector| launcher.items(PrefitTracks {
        stepper,
        mass: S::of(config.propagation.mass),
        kink_momentum: S::of(config.propagation.kink_momentum),
        settings,
        inflation: StartInflation::new(fit),
        deflation: S::of(1.0 / fit.min_start_inflation),
        detector,
        strips,
        candidates,
        is_for_all: shortened.is_none().into(),
        shortened: shortened
            .unwrap_or(AppendView { requested: View::default(), items: View::default() }),
    }));
}
