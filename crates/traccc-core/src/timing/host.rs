//! The stages that give measurements and tracks their times.
#![allow(unsafe_code)]

use algebra::{Real, Scalar};
use traccc_model::Error;
use traccc_model::config::Config;
use traccc_model::records::{Counter, Time, TrackTime};
use vecmem::View;

use super::FitTimes;
use crate::batch::Batch;
use crate::clustering::host::{Labels, MEASUREMENTS, ModuleOffsets, SortedCells, cluster_cells};
use crate::clustering::{CopyTimes, Measurements, TimeClusters};
use crate::fitting::{Paths, Tracks};
use crate::propagation::{GeneralPropagation, Propagation};
use crate::runtime::{
    Const, Constant, Constants, Data, InputWriter, Launcher, Placer, Region, Rows, Stage,
};

/// The masses of the charged kaon and of the proton, in GeV.
const HEAVY_MASSES: [f64; 2] = [0.493_677, 0.938_272];

/// Returns the greatest mass that the times of the `pass` with this index allow for, in GeV.
pub(crate) fn max_mass_of_pass(config: &Config, pass: usize) -> f64 {
    let is_first_of_several = pass == 0 && config.passes.len() > 1;
    let mass = if is_first_of_several {
        config.timing.first_pass_mass
    } else {
        config.propagation.max_mass
    };
    mass.greater(config.propagation.mass)
}

/// The variance of a cell's time on each module, in mm². It is infinite if the module measures none.
#[derive(Clone, Copy)]
pub(crate) struct TimeVariances<S: Real>(View<S>);

impl<S: Real> Constant for TimeVariances<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let (designs, of_module) = constants.detector().designs();
        let resolutions = of_module.iter().map(|&design| designs[design as usize].time_resolution);
        let variances =
            resolutions.map(|error| if error > 0.0 { S::of(error * error) } else { S::INFINITY });
        constants.store(&Vec::from_iter(variances)).map(Self)
    }
}

/// The time of each measurement.
#[derive(Clone, Copy)]
pub(crate) struct MeasurementTimes<S: Real>(pub View<Time<S>>);

impl<S: Real> Data<S> for MeasurementTimes<S> {
    const NAME: &'static str = "measurement times";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (len, is_wanted) =
            (placer.capacity(&MEASUREMENTS), placer.setup().options.measurements);
        Self(placer.output(is_wanted, Rows::Counted(Counter::Measurements), len))
    }
}

/// The stage that gives each cluster its time. It comes before any cells are sorted by cluster, which their times
/// would not follow.
pub(crate) struct TimeCells;

// SAFETY: the offsets give each cluster a time of its own, and nothing is written if they do not fit.
unsafe impl<S: Real> Stage<S> for TimeCells {
    const NAME: &'static str = "times";
    type Inputs = (Const<TimeVariances<S>>, SortedCells, Labels, ModuleOffsets);
    type Outputs = (MeasurementTimes<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        (Const(TimeVariances(variances)), sorted, labels, offsets): Self::Inputs,
        (MeasurementTimes(times),): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let cells = cluster_cells(sorted, labels, offsets);
        launcher.blocks(TimeClusters { cells, cell_times: sorted.times, variances, times });
    }
}

/// The times that the user has given with the measurements.
#[derive(Clone, Copy)]
pub(crate) struct GivenTimes<S: Real>(View<Time<S>>);

impl<S: Real> Data<S> for GivenTimes<S> {
    const NAME: &'static str = "given times";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self(placer.view(Region::Input, placer.room.input_measurements))
    }

    fn write_input(&self, input: &mut InputWriter<'_>) -> Result<(), Error> {
        let times = input.events().map(|event| event.contents()).flat_map(|contents| {
            (0..contents.points.len())
                .map(move |i| *contents.point_times.get(i).unwrap_or(&Time::UNMEASURED))
        });
        for (slot, time) in input.slice_mut(self.0).iter_mut().zip(times) {
            *slot = Time { value: S::of(time.value), variance: S::of(time.variance) };
        }
        Ok(())
    }
}

/// The stage that takes the times of given measurements.
pub(crate) struct ImportTimes;

// SAFETY: an item writes only the time of its own measurement.
unsafe impl<S: Real> Stage<S> for ImportTimes {
    const NAME: &'static str = "times";
    type Inputs = (Const<TimeVariances<S>>, Measurements<S>);
    type Outputs = (GivenTimes<S>, MeasurementTimes<S>);

    fn launch<L: Scalar<Number = S>>(
        &self,
        (Const(TimeVariances(variances)), measurements): Self::Inputs,
        (GivenTimes(given), MeasurementTimes(times)): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        launcher.items(CopyTimes { measurements, variances, given, times });
    }
}

/// The time of each track.
#[derive(Clone, Copy)]
pub(crate) struct TrackTimes<S: Real>(pub View<TrackTime<S>>);

impl<S: Real> Data<S> for TrackTimes<S> {
    const NAME: &'static str = "track times";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let rows = placer.track_rows();
        Self(placer.output(true, rows, placer.tracks()))
    }
}

/// The stage that fits the time of each track.
pub(crate) struct TimeTracks;

// SAFETY: an item writes only the time of its own track.
unsafe impl<S: Real> Stage<S> for TimeTracks {
    const NAME: &'static str = "track_times";
    type Inputs = (
        Const<Propagation<S>>,
        Const<GeneralPropagation<S>>,
        Const<TimeVariances<S>>,
        Batch,
        Measurements<S>,
        MeasurementTimes<S>,
        Tracks<S>,
    );
    type Outputs = (TrackTimes<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        (
            propagation,
            Const(GeneralPropagation { detector, .. }),
            Const(TimeVariances(variances)),
            batch,
            measurements,
            MeasurementTimes(times),
            tracks,
        ): Self::Inputs,
        (TrackTimes(track_times),): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (setup, [kaon, proton]) = (launcher.setup(), HEAVY_MASSES);
        launcher.items(FitTimes {
            paths: Paths::new(setup, (propagation, batch, measurements, tracks)),
            detector,
            masses: [setup.config.propagation.mass, kaon, proton].map(S::of),
            outlier_chi2: S::of(setup.config.timing.outlier_chi2),
            beam_spot: setup.conditions.beam_spot.map(S::of).into(),
            variances,
            times,
            track_times,
        });
    }
}
