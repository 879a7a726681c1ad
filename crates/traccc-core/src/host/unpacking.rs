//! Reading the results of a batch in the memory that the host shares with a stream.

use std::ops::Range;

use algebra::Real;
use vecmem::{Plain, View};

use super::plan::{Output, Per, Plan};
use super::records::Records;
use super::results::{Counts, Place, Precise, Raw, Reconstruction, Resident, Work};
use super::sequence::States;
use super::{Chain, Error, Event, Events, Keep, Outputs, Until};
use crate::batch::{Batch, Counter};
use crate::clustering::Measurements;
use crate::fitting::Tracks;
use crate::seeding::{Seeds, Spacepoints};
use crate::selections::{Decisions, Verdict};
use crate::vertexing::{self, PrimaryVertices, SecondaryVertices};

/// What the header says of one event.
struct Share<'a> {
    index: usize,
    counters: &'a [u32],
    verdict: Option<Verdict>,
    /// Whether its results come back.
    is_kept: bool,
    measurements: Range<usize>,
    tracks: Range<usize>,
    hits: Range<usize>,
    secondaries: Range<usize>,
}

impl Share<'_> {
    fn count(&self, counter: Counter) -> usize {
        self.counters[counter as usize] as usize
    }

    /// Its elements of an array of results.
    fn elements(&self, per: Per) -> Range<usize> {
        match per {
            Per::Event => self.index..self.index + 1,
            _ if !self.is_kept => 0..0,
            Per::Measurement => self.measurements.clone(),
            Per::Track => self.tracks.clone(),
            Per::Hit => self.hits.clone(),
            Per::PrimaryVertex => {
                let first = vertexing::slots(self.tracks.start as u32) as usize;
                first..first + self.count(Counter::PrimaryVertices)
            }
            Per::SecondaryVertex => self.secondaries.clone(),
        }
    }
}

fn between(offsets: &[u32], index: usize) -> Range<usize> {
    offsets[index] as usize..offsets[index + 1] as usize
}

/// The outputs of a job that has ended.
#[derive(Clone, Copy)]
pub(super) struct Ended<'a, S: Real> {
    pub shared: &'a Outputs<'a>,
    pub chain: &'a Chain<S>,
    pub plan: &'a Plan,
    pub events: Events<'a>,
}

impl<'a, S: Precise> Ended<'a, S> {
    fn counters(self) -> impl Iterator<Item = &'a [u32]> {
        let counters = self.shared.slice(self.plan.get::<Batch>().counters);
        counters.chunks(Counter::COUNT as usize).take(self.events.len)
    }

    /// The first event that cannot be reconstructed, and why.
    pub fn fault(self) -> Option<(usize, Error)> {
        self.counters().zip(self.events.iter()).enumerate().find_map(
            |(index, (counters, event))| {
                let [checksum, flaw, unknown_hits] =
                    [Counter::Checksum, Counter::Flaw, Counter::UnknownHits]
                        .map(|counter| counters[counter as usize]);
                let unknown =
                    || Error::HitList("a hit is beyond its event's last measurement".into());
                let damage = event.damage(checksum, (flaw != 0).then_some(!flaw));
                Some((index, damage.or_else(|| (unknown_hits > 0).then(unknown))?))
            },
        )
    }

    fn shares(self) -> impl Iterator<Item = Share<'a>> {
        let Self { shared, plan, chain, .. } = self;
        let (tracks, decisions) = (plan.find::<Tracks<S>>(), plan.find::<Decisions>());
        let mut ends = [0; 2];
        self.counters().enumerate().map(move |(index, counters)| {
            let [measurements, secondaries] =
                [(0, Counter::Measurements), (1, Counter::SecondaryVertices)].map(
                    |(i, counter)| {
                        let first = ends[i];
                        ends[i] += counters[counter as usize] as usize;
                        first..ends[i]
                    },
                );
            let [tracks, hits] = tracks.map_or([0..0, 0..0], |tracks| {
                [tracks.track_offsets, tracks.hit_offsets]
                    .map(|offsets| between(shared.slice(offsets.values), index))
            });
            let verdict = decisions.map(|decisions| shared.slice(decisions.verdicts)[index]);
            let is_kept = match chain.options.keep {
                Keep::All => true,
                Keep::Accepted => verdict.is_some_and(|verdict| verdict.accepted != 0),
                Keep::Decisions => false,
            };
            Share { index, counters, verdict, is_kept, measurements, tracks, hits, secondaries }
        })
    }

    /// Lists the bytes that hold the results of the events that are kept.
    pub fn kept_bytes(self, bytes: &mut Vec<Range<usize>>) {
        bytes.clear();
        for output in self.plan.outputs.iter().filter(|output| output.per != Per::Event) {
            let parts = self.shares().map(|share| output.part(&share.elements(output.per)));
            for part in parts.filter(|part| !part.is_empty()) {
                let [start, end] =
                    [part.start, part.end].map(|byte| output.bytes.byte_range().start + byte);
                match bytes.last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => bytes.push(start..end),
                }
            }
        }
    }

    /// Delivers the results of all events; or of none, if memory is short.
    pub fn unpack(
        self,
        results: &mut Vec<Reconstruction>,
        deliver: &mut dyn FnMut(usize, Reconstruction),
    ) -> Result<(), Error> {
        for (share, event) in self.shares().zip(self.events.as_given()) {
            let raw = self.raw(&share).inspect_err(|_| results.clear())?;
            let counts = self.counts(&share, event);
            results.push(Reconstruction::new(self.chain, event, counts, share.verdict, raw));
        }
        results.drain(..).enumerate().for_each(|(index, result)| deliver(index, result));
        Ok(())
    }

    /// Lets `visit` see each event's results in the arena at `place`.
    pub fn show(self, place: Place<'_>, visit: &mut dyn FnMut(usize, Resident<'_>)) {
        for (share, event) in self.shares().zip(self.events.as_given()) {
            let arrays = [Per::Track, Per::Hit, Per::PrimaryVertex].map(|per| {
                let (tracks, primaries) =
                    (self.plan.find::<Tracks<S>>(), self.plan.find::<PrimaryVertices<S>>());
                let output = match per {
                    Per::Track => tracks.and_then(|all| self.output(all.tracks)),
                    Per::Hit => tracks.and_then(|all| self.output(all.hits)),
                    _ => primaries.and_then(|all| self.output(all.vertices)),
                };
                output.map_or_else(Default::default, |output| (output.bytes, share.elements(per)))
            });
            let (number, counts, verdict) =
                (event.number, self.counts(&share, event), share.verdict);
            let precision = S::PRECISION;
            visit(share.index, Resident { number, counts, verdict, precision, place, arrays });
        }
    }

    /// `view` among the arrays of results, if it is one.
    fn output<T>(self, view: View<T>) -> Option<&'a Output> {
        let mut outputs = self.plan.outputs.iter().filter(|_| !view.is_empty());
        outputs.find(|output| output.bytes.byte_range() == view.byte_range())
    }

    /// Those of each pass.
    fn seeds(self, index: usize) -> impl Iterator<Item = (Seeds, Range<usize>)> {
        self.plan.find::<Seeds>().into_iter().flat_map(move |seeds| {
            let passes = self.shared.slice(seeds.offsets).chunks(seeds.stride as usize);
            passes.map(move |offsets| (seeds, between(offsets, index)))
        })
    }

    /// An event's part of the array `view` of `D`, if that comes back.
    fn part<D: Copy + 'static, T: Plain>(
        self,
        share: &Share<'_>,
        view: fn(D) -> View<T>,
    ) -> Result<Records<T>, Error> {
        let view = self.plan.find().map(view).unwrap_or_default();
        self.shared.keep(view, self.output(view).map_or(0..0, |output| share.elements(output.per)))
    }

    fn raw(self, share: &Share<'_>) -> Result<Raw<S>, Error> {
        let Self { shared, chain, plan, .. } = self;
        let seeds = self.seeds(share.index).filter(|_| chain.options.until == Until::Seeds);
        let seeds = seeds.flat_map(|(seeds, own)| &shared.slice(seeds.seeds)[own]);
        let own = plan.outputs.iter().filter(|output| share.is_kept || output.per == Per::Event);
        let own = own.filter_map(|output| {
            let (own, part) = (output.own?, output.part(&share.elements(output.per)));
            Some(shared.keep(output.bytes, part).map(|records| (own, records)))
        });
        Ok(Raw {
            beam_spot: chain.beam_spot,
            points: self.part(share, |all: Measurements<S>| all.points)?,
            clusters: self.part(share, |all: Measurements<S>| all.clusters)?,
            sizes: self.part(share, |all: Measurements<S>| all.sizes)?,
            spacepoints: self.part(share, |all: Spacepoints<S>| all.points)?,
            seeds: seeds
                .map(|seed| seed.measurements.map(|m| m - share.measurements.start as u32))
                .collect(),
            tracks: self.part(share, |all: Tracks<S>| all.tracks)?,
            hits: self.part(share, |all: Tracks<S>| all.hits)?,
            states: self.part(share, |all: States<S>| all.0)?,
            primaries: self.part(share, |all: PrimaryVertices<S>| all.vertices)?,
            associations: self.part(share, |all: PrimaryVertices<S>| all.associations)?,
            secondaries: self.part(share, |all: SecondaryVertices<S>| all.vertices)?,
            own: own.collect::<Result<_, _>>()?,
        })
    }

    fn counts(self, share: &Share<'_>, event: &Event) -> Counts {
        let counter = |counter| share.count(counter);
        Counts {
            cells: event.cell_count(),
            measurements: share.measurements.len(),
            seeds: self.seeds(share.index).map(|pass| pass.1.len()).sum(),
            candidates: counter(Counter::Candidates),
            tracks: share.tracks.len(),
            primary_vertices: counter(Counter::PrimaryVertices),
            secondary_vertices: share.secondaries.len(),
            failed_fits: counter(Counter::FailedFits),
            lost_in_propagation: counter(Counter::LostInPropagation),
            limited_by_max_branches: counter(Counter::BranchLimited),
            limited_by_max_hits: counter(Counter::HitLimited),
            limited_by_module_visits: counter(Counter::VisitLimited),
            limited_in_strip_pairing: counter(Counter::StripsLeftOut),
            limited_by_max_module_cells: counter(Counter::CellsLeftOut),
            limited_in_seeding: counter(Counter::SeedingLimited),
            limited_by_max_displaced: counter(Counter::TracksLeftOut),
            work: Work {
                doublets: counter(Counter::Doublets),
                triplets: counter(Counter::Triplets),
                points_tested: counter(Counter::PointsTested),
                longest_search: counter(Counter::LongestSearch),
                modules_visited: counter(Counter::ModulesVisited),
                longest_leg: counter(Counter::LongestLeg),
            },
        }
    }
}
