//! The stage that resolves ambiguities.
#![allow(unsafe_code)]

use algebra::{Real, Scalar};
use traccc_model::Given;
use vecmem::View;

use super::{
    AcceptCandidates, BidForHits, Bidding, ClearClaims, CollectTracks, Entry, RejectCandidates,
    ResolveAmbiguities, ResolvedTracks,
};
use crate::batch::Batch;
use crate::candidates::Candidates;
use crate::candidates::host::candidate_capacity;
use crate::clustering::Measurements;
use crate::clustering::host::MEASUREMENTS;
use crate::kernel::Capacity;
use crate::runtime::{Data, GrowingBuffer, Launcher, Placer, Region, Rows, Stage};

const TRACKS: GrowingBuffer = GrowingBuffer { name: "tracks", per_cell: [0.0102, 0.02] };
pub(crate) const TRACK_HITS: GrowingBuffer =
    GrowingBuffer { name: "track hits", per_cell: [0.125, 0.24] };

impl<S: Real> Placer<'_, S> {
    /// Returns the maximum number of tracks that the arena will hold.
    pub fn tracks(&self) -> usize {
        self.capacity(&TRACKS)
    }

    /// Returns how an array with an element for each track is divided among the events.
    pub(crate) fn track_rows(&mut self) -> Rows {
        Rows::Between { offsets: self.get::<ResolvedTracks>().track_offsets.values, first: 0 }
    }

    /// Returns how an array with an element for each hit of a track is divided among the events.
    pub(crate) fn hit_rows(&mut self) -> Rows {
        Rows::Between { offsets: self.get::<ResolvedTracks>().hit_offsets.values, first: 0 }
    }
}

impl<S: Real> Data<S> for ResolvedTracks {
    const NAME: &'static str = "resolved tracks";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let events = placer.get::<Batch>().events;
        let [track_offsets, hit_offsets] =
            [(); 2].map(|()| placer.offsets(Region::Header, events, placer.events()));
        let (resolved_tracks, sort_keys) =
            (placer.array(placer.tracks()), placer.array(placer.tracks()));
        Self { resolved_tracks, sort_keys, track_offsets, hit_offsets }
    }
}

/// The working arrays of ambiguity resolution.
#[derive(Clone, Copy)]
pub(crate) struct Claims {
    /// One entry for each candidate, grouped by event.
    entries: View<Entry>,
    /// The verdict on each candidate after the first round of bidding for hits.
    verdicts: View<u32>,
    /// For each measurement, the rank of the best undecided candidate that contains it, or 0.
    bids: View<u64>,
    /// For each measurement, the rank of the best accepted candidate that contains it, or 0.
    owners: View<u64>,
    /// The word that reports an overflow of the array of tracks.
    track_capacity: Capacity,
    /// The word that reports an overflow of the array of track hits.
    hit_capacity: Capacity,
    /// The most hits that all tracks of the batch can have together.
    max_hits: u32,
}

impl<S: Real> Data<S> for Claims {
    const NAME: &'static str = "claims on hits";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (candidates, measurements) =
            (candidate_capacity(placer), placer.capacity(&MEASUREMENTS));
        Self {
            entries: placer.array(candidates),
            verdicts: placer.array(candidates),
            bids: placer.array(measurements),
            owners: placer.array(measurements),
            track_capacity: placer.demand(&TRACKS),
            hit_capacity: placer.demand(&TRACK_HITS),
            max_hits: u32::try_from(placer.capacity(&TRACK_HITS)).unwrap_or(u32::MAX),
        }
    }
}

/// Keeps the candidates that share few hits with better ones.
pub(crate) struct Resolve;

// SAFETY: claims on hits are atomic, and all else is written once for each candidate, track or event.
unsafe impl<S: Real> Stage<S> for Resolve {
    const NAME: &'static str = "ambiguity";
    type Inputs = (Batch, Measurements<S>, Candidates<S>);
    type Outputs = (Claims, ResolvedTracks);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (batch, measurements, candidates) = inputs;
        let (
            Claims { entries, verdicts, bids, owners, track_capacity, hit_capacity, max_hits },
            resolved,
        ) = outputs;
        let max_shared = launcher.config().ambiguity.max_shared_hits;
        let bidding = Bidding {
            max_shared,
            min_own: launcher.config().ambiguity.min_own_hits,
            candidates,
            verdicts,
            bids,
            owners,
        };
        launcher.items(ClearClaims { measurements: measurements.offsets.total, bids, owners });
        // Given tracks make no bids, so all are kept.
        if launcher.setup().options.given != Some(Given::Tracks) {
            launcher.items(BidForHits(bidding));
        }
        launcher.items(AcceptCandidates(bidding));
        launcher.items(RejectCandidates(bidding));
        let (track_counts, hit_counts) = (resolved.track_offsets, resolved.hit_offsets);
        launcher.blocks(ResolveAmbiguities { bidding, batch, entries, track_counts, hit_counts });
        launcher.scan(track_counts);
        launcher.scan(hit_counts);
        launcher.items(CollectTracks {
            max_hits,
            track_capacity,
            hit_capacity,
            candidates,
            entries,
            resolved,
        });
    }
}
