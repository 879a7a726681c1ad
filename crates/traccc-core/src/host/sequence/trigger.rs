//! From tracks to vertices and decisions.

use algebra::{Real, Scalar, Vector3};
use vecmem::View;

use super::{BuiltIn, scan};
use crate::batch::Batch;
use crate::fitting::Tracks;
use crate::host::config::{self, Config, LineKind};
use crate::host::plan::{Data, Per, Placer, Region};
use crate::host::{Chain, Executor};
use crate::kernel::Capacity;
use crate::raw::mix;
use crate::selections::{Decide, Decisions, Line};
use crate::vertexing::{
    CountPairs, Displaced, FindPrimaryVertices, FitPairs, ListDisplaced, PairCuts, Pairs,
    PrimaryCuts, PrimaryScratch, PrimaryVertices, SecondaryVertices,
};

pub(in crate::host) fn primary_cuts<S: Real>(
    config: &Config,
    beam_spot: Vector3<S>,
    bz: S,
) -> PrimaryCuts<S> {
    let own = &config.primary_vertices;
    PrimaryCuts {
        beam_spot,
        bz,
        half_length: S::of(config.acceptance.max_z0),
        beam_width: S::of(own.beam_width),
        max_beam_offset: S::of(own.max_beam_offset),
        max_beam_chi2: S::of(own.max_beam_chi2),
        max_z_error: S::of(own.max_z_error),
        seed_width: S::of(own.seed_width),
        min_separation: S::of(own.min_separation),
        min_tracks: S::of(own.min_tracks),
    }
}

pub(in crate::host) fn line<S: Real>(line: &config::Line) -> Line<S> {
    Line {
        min_pt: S::of(line.min_pt),
        min_ip_significance: S::of(line.min_ip_significance),
        max_chi2_per_ndf: S::of(line.max_chi2_per_ndf),
        min_pair_pt: S::of(line.min_pair_pt.unwrap_or(0.0)),
        mass: line.mass.unwrap_or([0.0, f64::INFINITY]).map(S::of),
        min_flight_significance: S::of(line.min_flight_significance.unwrap_or(0.0)),
        min_cos_pointing: S::of(line.min_cos_pointing.unwrap_or(f64::NEG_INFINITY)),
        charge: line.charge.map_or([0, 2], |charge| [charge; 2]),
        is_of_pairs: (line.kind == LineKind::TwoTrack).into(),
        prescale: line.prescale,
        salt: line.name.bytes().fold(0, |hash, byte| mix(hash ^ u32::from(byte))),
        padding: [0; 3],
    }
}

impl<S: Real> Data<S> for PrimaryVertices<S> {
    const NAME: &'static str = "primary vertices";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self {
            batch: placer.get::<Batch>(),
            track_offsets: placer.get::<Tracks<S>>().track_offsets,
            vertices: placer.output(true, Per::PrimaryVertex, placer.tracks() / 2),
            associations: placer.output(true, Per::Track, placer.tracks()),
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

#[derive(Clone, Copy, Debug)]
pub(super) struct Primary;

impl<S: Real> BuiltIn<S> for Primary {
    const NAME: &'static str = "primary_vertices";
    type Inputs = (Tracks<S>,);
    type Outputs = (PrimaryScratch<S>, PrimaryVertices<S>);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (tracks,): Self::Inputs,
        (scratch, primaries): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let cuts = primary_cuts(&chain.config, chain.beam_spot, chain.bz);
        executor.blocks(FindPrimaryVertices { cuts, tracks, scratch, primaries });
    }
}

impl<S: Real> Data<S> for SecondaryVertices<S> {
    const NAME: &'static str = "secondary vertices";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (tracks, wanted) = (placer.get::<Tracks<S>>(), placer.chain.options.secondary_vertices);
        Self {
            tracks,
            offsets: placer.offsets(Region::Device, tracks.track_offsets.total, placer.tracks()),
            vertices: placer.output(
                wanted,
                Per::SecondaryVertex,
                placer.capacity(Capacity::SecondaryVertices),
            ),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct DisplacedTracks {
    displaced: View<Displaced>,
    total: View<u64>,
}

impl<S: Real> Data<S> for DisplacedTracks {
    const NAME: &'static str = "displaced tracks";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self { displaced: placer.array(placer.tracks()), total: placer.zeroed(1) }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Secondary;

impl<S: Real> BuiltIn<S> for Secondary {
    const NAME: &'static str = "secondary_vertices";
    type Inputs = (Tracks<S>, PrimaryVertices<S>);
    type Outputs = (DisplacedTracks, SecondaryVertices<S>);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (_, primaries): Self::Inputs,
        (DisplacedTracks { displaced, total }, secondaries): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let own = &chain.config.secondary_vertices;
        let cuts = PairCuts {
            beam_spot: chain.beam_spot,
            bz: chain.bz,
            max_chi2: S::of(own.max_chi2),
            max_radius: S::of(own.max_radius),
            min_cos_pointing: S::of(own.min_cos_pointing),
            mass: S::of(own.mass),
        };
        let pairs = Pairs {
            cuts,
            min_ip_significance: S::of(own.min_ip_significance),
            max_displaced: own.max_displaced,
            primaries,
            displaced,
            total,
            secondaries,
        };
        executor.blocks(ListDisplaced(pairs));
        executor.blocks(CountPairs(pairs));
        scan(executor, secondaries.offsets);
        executor.blocks(FitPairs(pairs));
    }
}

impl<S: Real> Data<S> for Decisions {
    const NAME: &'static str = "decisions";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self {
            tickets: placer.view(Region::Input, placer.events()),
            verdicts: placer.zeroed(placer.events()),
        }
    }
}

/// For a menu of one-track lines.
#[derive(Clone, Copy, Debug)]
pub(super) struct Select;

impl<S: Real> BuiltIn<S> for Select {
    const NAME: &'static str = "selections";
    type Inputs = (Tracks<S>, PrimaryVertices<S>);
    type Outputs = (Decisions,);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (tracks, primaries): Self::Inputs,
        (decisions,): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        let secondaries =
            SecondaryVertices { tracks, offsets: tracks.track_offsets, vertices: View::default() };
        SelectWithPairs.launch::<L>(
            chain,
            (tracks, primaries, secondaries),
            (decisions,),
            executor,
        );
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct SelectWithPairs;

impl<S: Real> BuiltIn<S> for SelectWithPairs {
    const NAME: &'static str = "selections";
    type Inputs = (Tracks<S>, PrimaryVertices<S>, SecondaryVertices<S>);
    type Outputs = (Decisions,);

    fn launch<L: Scalar<Number = S>>(
        self,
        chain: &Chain<S>,
        (tracks, primaries, secondaries): Self::Inputs,
        (decisions,): Self::Outputs,
        executor: &mut impl Executor,
    ) {
        executor.blocks(Decide { lines: chain.lines, tracks, primaries, secondaries, decisions });
    }
}
