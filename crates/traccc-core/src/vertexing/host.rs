//! The stages that find primary and secondary vertices.
#![allow(unsafe_code)]

use algebra::{Real, Scalar};
use traccc_model::config::Config;
use traccc_model::records::{Counter, Time, VertexTime};
use vecmem::View;

use super::{
    BeamLine, CountPairs, DisplacedTrack, FindPrimaryVertices, FindTimedVertices, FitPairs,
    ListDisplaced, PairCuts, Pairs, PrimaryCuts, PrimaryScratch, PrimaryVertices, RefitPairs,
    SecondaryVertices, TimeArrays, max_vertices,
};
use crate::ambiguity::ResolvedTracks;
use crate::analysis::Follower;
use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::clustering::Measurements;
use crate::fitting::{Refit, Tracks};
use crate::kernel::Capacity;
use crate::propagation::{GeneralPropagation, field_at_beam_spot};
use crate::readout::Readout;
use crate::runtime::{Const, Data, GrowingBuffer, Launcher, Placer, Region, Rows, Setup, Stage};
use crate::timing::host::TrackTimes;

const SECONDARY_VERTICES: GrowingBuffer =
    GrowingBuffer { name: "secondary vertices", per_cell: [0.0006, 0.006] };

/// Returns the beam line, and B_z at the beam spot in GeV/(e mm).
pub(crate) fn beam_and_field<S: Real>(setup: &Setup) -> (BeamLine<S>, S) {
    let (spot, slope) = (setup.conditions.beam_spot, setup.conditions.beam_slope);
    let beam = BeamLine { spot: spot.map(S::of).into(), slope: slope.map(S::of) };
    (beam, S::of(field_at_beam_spot(setup)))
}

/// Returns the cuts of the primary vertex finder. `bz` is in GeV/(e mm).
pub(crate) fn primary_cuts<S: Real>(config: &Config, beam: BeamLine<S>, bz: S) -> PrimaryCuts<S> {
    let settings = &config.primary_vertices;
    PrimaryCuts {
        beam,
        bz,
        half_length: S::of(config.acceptance.max_z0),
        beam_width: S::of(settings.beam_width),
        max_beam_offset: S::of(settings.max_beam_offset),
        max_beam_chi2: S::of(settings.max_beam_chi2),
        max_z_error: S::of(settings.max_z_error),
        trusted_chi2_per_ndf: S::of(settings.trusted_chi2_per_ndf),
        seed_width: S::of(settings.seed_width),
        min_separation: S::of(settings.min_separation),
        min_evidence: S::of(settings.min_evidence),
        min_tracks: S::of(settings.min_tracks),
        background_density: S::of(settings.background_density),
        outlier_fraction: S::of(settings.outlier_fraction),
    }
}

/// Returns the cuts of the two-track vertex fit. `bz` is in GeV/(e mm).
pub(super) fn pair_cuts<S: Real>(config: &Config, beam: BeamLine<S>, bz: S) -> PairCuts<S> {
    let settings = &config.secondary_vertices;
    PairCuts {
        beam,
        bz,
        max_chi2: S::of(settings.max_chi2),
        max_radius: S::of(settings.max_radius),
        max_gap: S::of(settings.max_gap),
        max_gap_per_radius: S::of(settings.max_gap_per_radius),
        min_cos_pointing: S::of(settings.min_cos_pointing),
        mass: S::of(settings.mass),
    }
}

/// Returns how an array with an element for each primary vertex is divided among the events.
fn vertex_rows<S: Real>(placer: &mut Placer<'_, S>) -> Rows {
    let offsets = placer.get::<Tracks<S>>().track_offsets.values;
    Rows::Sparse { offsets, start: max_vertices, len: Counter::PrimaryVertices }
}

impl<S: Real> Data<S> for PrimaryVertices<S> {
    const NAME: &'static str = "primary vertices";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (track_offsets, track_rows) =
            (placer.get::<Tracks<S>>().track_offsets, placer.track_rows());
        let rows = vertex_rows(placer);
        Self {
            batch: placer.get::<Batch>(),
            track_offsets,
            vertices: placer.output(true, rows, placer.tracks() / 2),
            associations: placer.output(true, track_rows, placer.tracks()),
        }
    }
}

impl<S: Real> Data<S> for PrimaryScratch<S> {
    const NAME: &'static str = "vertex search";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let Ok(scratch) = Self::place(placer, placer.tracks());
        scratch
    }
}

impl<S: Real> Data<S> for SecondaryVertices<S> {
    const NAME: &'static str = "secondary vertices";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (tracks, wanted) =
            (placer.get::<Tracks<S>>(), placer.setup().options.secondary_vertices);
        Self {
            tracks,
            offsets: placer.offsets(Region::Device, tracks.track_offsets.total, placer.tracks()),
            vertices: placer.output(
                wanted,
                Rows::Counted(Counter::SecondaryVertices),
                placer.capacity(&SECONDARY_VERTICES),
            ),
        }
    }
}

/// The working arrays of secondary vertexing.
#[derive(Clone, Copy)]
pub(crate) struct DisplacedTracks {
    displaced: View<DisplacedTrack>,
    /// The number of secondary vertices in the batch, in 64 bits so that it cannot wrap.
    total: View<u64>,
    /// The word that reports an overflow of the array of secondary vertices.
    capacity: Capacity,
}

impl<S: Real> Data<S> for DisplacedTracks {
    const NAME: &'static str = "displaced tracks";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self {
            displaced: placer.array(placer.tracks()),
            total: placer.zeroed(1),
            capacity: placer.demand(&SECONDARY_VERTICES),
        }
    }
}

/// Finds and fits the primary vertices.
pub(crate) struct PrimaryVertexing;

// SAFETY: a block works only on the elements that belong to its own event's tracks.
unsafe impl<S: Real> Stage<S> for PrimaryVertexing {
    const NAME: &'static str = "primary_vertices";
    type Inputs = (Tracks<S>,);
    type Outputs = (PrimaryScratch<S>, PrimaryVertices<S>);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (tracks,) = inputs;
        let (scratch, primaries) = outputs;
        let (beam, bz) = beam_and_field(launcher.setup());
        let cuts = primary_cuts(launcher.config(), beam, bz);
        launcher.blocks(FindPrimaryVertices { cuts, tracks, scratch, primaries });
    }
}

/// The times of the primary vertices and of their candidates. See the fields of [`TimeArrays`].
#[derive(Clone, Copy)]
pub(crate) struct VertexTimes<S: Real> {
    sorted: View<Time<S>>,
    candidates: [View<Time<S>>; 2],
    vertices: View<Time<S>>,
}

impl<S: Real> Data<S> for VertexTimes<S> {
    const NAME: &'static str = "vertex times";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (rows, tracks) = (vertex_rows(placer), placer.tracks());
        Self {
            sorted: placer.array(tracks),
            candidates: [(); 2].map(|()| placer.array(2 * tracks)),
            vertices: placer.output::<VertexTime<S>>(true, rows, tracks / 2).cast(),
        }
    }
}

/// Finds and fits the primary vertices in space and time.
pub(crate) struct TimedVertexing;

// SAFETY: a block works only on the elements that belong to its own event's tracks.
unsafe impl<S: Real> Stage<S> for TimedVertexing {
    const NAME: &'static str = "primary_vertices";
    type Inputs = (Tracks<S>, TrackTimes<S>);
    type Outputs = (PrimaryScratch<S>, PrimaryVertices<S>, VertexTimes<S>);

    fn launch<L: Scalar<Number = S>>(
        &self,
        (tracks, TrackTimes(track_times)): Self::Inputs,
        (scratch, primaries, VertexTimes { sorted, candidates, vertices }): Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let ((beam, bz), config) = (beam_and_field(launcher.setup()), launcher.config());
        launcher.blocks(FindTimedVertices {
            kernel: FindPrimaryVertices {
                cuts: primary_cuts(config, beam, bz),
                tracks,
                scratch,
                primaries,
            },
            times: TimeArrays {
                spread: S::of(config.timing.collision_spread),
                tracks: track_times,
                sorted,
                candidates,
                vertices,
            },
        });
    }
}

/// Returns the arguments that the kernels of secondary vertexing share.
fn pairs<S: Real>(
    setup: &Setup,
    primaries: PrimaryVertices<S>,
    DisplacedTracks { displaced, total, capacity }: DisplacedTracks,
    secondaries: SecondaryVertices<S>,
) -> Pairs<S> {
    let ((beam, bz), settings) = (beam_and_field(setup), &setup.config.secondary_vertices);
    Pairs {
        cuts: pair_cuts(&setup.config, beam, bz),
        min_ip_significance: S::of(settings.min_ip_significance),
        max_displaced: settings.max_displaced,
        primaries,
        displaced,
        total,
        capacity,
        secondaries,
    }
}

/// Fits a secondary vertex to each pair of displaced tracks that meet.
pub(crate) struct SecondaryVertexing;

// SAFETY: the offsets give each pair a vertex of its own, and the batch halts if they do not fit.
unsafe impl<S: Real> Stage<S> for SecondaryVertexing {
    const NAME: &'static str = "secondary_vertices";
    type Inputs = (Tracks<S>, PrimaryVertices<S>);
    type Outputs = (DisplacedTracks, SecondaryVertices<S>);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (_, primaries) = inputs;
        let (displaced, secondaries) = outputs;
        let pairs = pairs(launcher.setup(), primaries, displaced, secondaries);
        launcher.blocks(ListDisplaced(pairs));
        launcher.blocks(CountPairs(pairs));
        launcher.scan(secondaries.offsets);
        launcher.blocks(FitPairs(pairs));
    }
}

/// Fits the secondary vertices again, with this mass for the track with the greater momentum, in GeV.
pub(crate) struct RefitSecondaries(pub f64);

// SAFETY: an item writes only its own vertex.
unsafe impl<S: Real> Stage<S> for RefitSecondaries {
    const NAME: &'static str = "secondary_vertices";
    type Inputs = (
        Const<GeneralPropagation<S>>,
        Const<Readout<S>>,
        Measurements<S>,
        Candidates<S>,
        ResolvedTracks,
        PrimaryVertices<S>,
        DisplacedTracks,
        SecondaryVertices<S>,
    );
    type Outputs = (SecondaryVertices<S>,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        _: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (
            propagation,
            readout,
            measurements,
            candidates,
            resolved,
            primaries,
            displaced,
            secondaries,
        ) = inputs;
        let setup = launcher.setup();
        let refit = Refit::new(
            setup,
            (propagation, readout),
            (measurements, candidates, resolved, secondaries.tracks),
        );
        let mut pairs = pairs(setup, primaries, displaced, secondaries);
        (pairs.cuts.max_chi2, pairs.cuts.max_radius, pairs.cuts.min_cos_pointing) =
            (S::INFINITY, S::INFINITY, -S::TWO);
        launcher.items(RefitPairs {
            follower: Follower::new(setup, refit),
            pairs,
            leading_mass: S::of(self.0),
        });
    }
}
