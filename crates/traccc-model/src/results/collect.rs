//! Collects an event's results from the arrays that a batch has written.

use std::any::TypeId;
use std::ops::Range;

use algebra::Real;
use vecmem::{Plain, View};

use super::event_records::{AnyEventRecords, EventRecords};
use super::precision::in_precision;
use super::stage_output::StageOutput;
use super::storage::Records;
use super::{Counts, Outputs, Precision, Reconstruction, TableLayout, Work};
use crate::records::{self, Candidate, Counter, DecisionRecord, Seed};
use crate::{Detector, Error, Event};

/// Identifies an array of results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputKey {
    /// The array of one type of [record](crate::records).
    Records(TypeId),
    /// The hit lists of the track candidates. An element is one list: `finding.max_hits` indices of
    /// measurements, of which the candidate's record says how many are in use.
    CandidateHits,
    /// An array of a user's stage, with a value of this type for each track. The layout is given if
    /// the array is a table.
    PerTrack(TypeId, Option<&'static TableLayout>),
    /// An array of a user's stage, with a value of this type for each event.
    PerEvent(TypeId),
}

/// The elements that one event has in an array of results.
#[derive(Clone, Debug)]
pub struct OutputPart {
    /// The array that these elements belong to.
    pub key: OutputKey,
    /// The bytes of the whole array.
    pub bytes: View<u8>,
    /// The size of an element, in bytes.
    pub element_size: usize,
    /// The indices of the event's elements.
    pub elements: Range<usize>,
    /// Whether the elements are returned to the user. If not, they are only counted.
    pub is_returned: bool,
}

impl OutputPart {
    /// Returns where the event's elements lie among the array's bytes.
    pub fn byte_range(&self) -> Range<usize> {
        self.elements.start * self.element_size..self.elements.end * self.element_size
    }
}

/// All that a batch has written for one event.
#[derive(Debug)]
pub struct EventOutputs<'a> {
    /// The event, as the user gave it.
    pub event: &'a Event,
    /// The detector that the event was reconstructed in.
    pub detector: &'a Detector,
    /// The beam spot in mm, which spacepoints are relative to.
    pub beam_spot: [f64; 3],
    /// The precision of the records.
    pub precision: Precision,
    /// The value of each [`Counter`].
    pub counters: &'a [u32],
    /// The event's part of each array. Seeds and candidates have one part for each pass.
    pub parts: &'a [OutputPart],
    /// The memory that the arrays are in.
    pub memory: &'a Outputs<'a>,
}

impl EventOutputs<'_> {
    fn parts_of<T: 'static>(&self) -> impl Iterator<Item = &OutputPart> {
        self.parts.iter().filter(|part| part.key == OutputKey::Records(TypeId::of::<T>()))
    }

    /// Returns the event's part of the array of `T`, if that part is returned to the user.
    pub(super) fn returned<T: 'static>(&self) -> Option<&OutputPart> {
        self.parts_of::<T>().find(|part| part.is_returned)
    }

    fn len_of<T: 'static>(&self) -> usize {
        self.parts_of::<T>().map(|part| part.elements.len()).sum()
    }

    fn records<T: Plain>(&self) -> Result<Records<T>, Error> {
        match self.returned::<T>() {
            Some(part) => {
                // An element may be several records.
                let Range { start, end } = part.byte_range();
                self.memory.keep(part.bytes.cast(), start / size_of::<T>()..end / size_of::<T>())
            }
            None => Ok(Records::Copied(Vec::new())),
        }
    }

    pub(super) fn decision(&self) -> Option<DecisionRecord> {
        let part = self.returned::<DecisionRecord>()?;
        Some(self.memory.slice(part.bytes.cast())[part.elements.start])
    }

    /// Returns whether a trigger line has accepted the event.
    pub fn is_accepted(&self) -> bool {
        self.decision().is_some_and(|decision| decision.accepted != 0)
    }

    /// Returns the index of the event's first measurement among those of the whole batch, which is
    /// how seeds and candidates count them.
    fn first_measurement(&self) -> u32 {
        self.parts_of::<records::Cluster>().next().map_or(0, |part| part.elements.start as u32)
    }

    /// Returns the hits of each seed, as indices among the event's measurements.
    fn seeds(&self) -> Vec<[u32; 3]> {
        let first = self.first_measurement();
        let parts = self.parts_of::<Seed>().filter(|part| part.is_returned);
        let seeds = parts
            .flat_map(|part| &self.memory.slice(part.bytes.cast::<Seed>())[part.elements.clone()]);
        seeds.map(|seed| seed.measurements.map(|index| index - first)).collect()
    }

    /// Returns the hits of each seed's candidate, as indices among the event's measurements, or `None`
    /// if the candidates are not returned.
    fn candidates(&self) -> Option<Vec<Vec<u32>>> {
        let lists = self.parts.iter().find(|part| part.key == OutputKey::CandidateHits);
        let lists = lists.filter(|part| part.is_returned)?;
        let (first, stride) = (self.first_measurement(), lists.element_size / size_of::<u32>());
        let candidates = self.parts_of::<Candidate>().flat_map(|part| {
            part.elements.clone().map(move |index| {
                let len = self.memory.slice(part.bytes.cast::<Candidate>())[index].hits as usize;
                let hits = &self.memory.slice(lists.bytes.cast::<u32>())[index * stride..][..len];
                hits.iter().map(|hit| hit - first).collect()
            })
        });
        Some(candidates.collect())
    }

    fn event_records<S: Real>(&self) -> Result<EventRecords<S>, Error> {
        let stage_outputs = (self.parts.iter())
            .filter(|part| matches!(part.key, OutputKey::PerTrack(..) | OutputKey::PerEvent(_)));
        let stage_outputs = stage_outputs.filter(|part| part.is_returned).map(|part| {
            Ok(StageOutput {
                key: part.key,
                bytes: self.memory.keep(part.bytes, part.byte_range())?,
            })
        });
        Ok(EventRecords {
            beam_spot: self.beam_spot.map(S::of).into(),
            points: self.records()?,
            clusters: self.records()?,
            sizes: self.records()?,
            times: self.records()?,
            charges: self.records()?,
            spacepoints: self.records()?,
            seeds: self.seeds(),
            candidates: self.candidates(),
            tracks: self.records()?,
            hits: self.records()?,
            states: self.records()?,
            track_times: self.records()?,
            energy_losses: self.records()?,
            extrapolations: self.records()?,
            primaries: self.records()?,
            vertex_times: self.records()?,
            associations: self.records()?,
            secondaries: self.records()?,
            stage_outputs: stage_outputs.collect::<Result<_, Error>>()?,
        })
    }

    pub(super) fn counts(&self) -> Counts {
        let counter = |counter: Counter| self.counters[counter as usize] as usize;
        Counts {
            cells: self.event.cell_count(),
            measurements: counter(Counter::Measurements),
            seeds: self.len_of::<Seed>(),
            candidates: counter(Counter::Candidates),
            tracks: in_precision!(self.precision, S => self.len_of::<records::Track<S>>()),
            primary_vertices: counter(Counter::PrimaryVertices),
            secondary_vertices: counter(Counter::SecondaryVertices),
            failed_fits: counter(Counter::FailedFits),
            crossings_under_test: counter(Counter::CrossingsUnderTest),
            matches_under_test: counter(Counter::MatchesUnderTest),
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

    /// Returns the event's results, which copy its records or share their memory.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`], if the host has no room for the copies.
    pub fn to_reconstruction(&self) -> Result<Reconstruction, Error> {
        Ok(Reconstruction {
            detector: self.detector.clone(),
            number: self.event.number(),
            counts: self.counts(),
            decision: self.decision(),
            track_ids: Vec::new(),
            has_charges: self.parts_of::<records::ClusterCharge>().next().is_some(),
            given_measurements: self.event.given_measurements().cloned(),
            arrays: match self.precision {
                Precision::F32 => AnyEventRecords::F32(self.event_records()?),
                Precision::F64 => AnyEventRecords::F64(self.event_records()?),
            },
        })
    }
}
