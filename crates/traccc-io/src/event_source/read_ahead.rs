//! Reads the events of an [`EventSource`] on several threads, and delivers them in order.

use std::ops::Range;
use std::sync::mpsc::sync_channel;

use traccc_model::{Event, pageable_memory};

use super::{EventAllocator, EventSource, Storage};
use crate::Error;

/// The size limit of a *chunk*, the consecutive raw events that one read fetches, in 64-bit words
/// (4 MiB). It affects only speed.
const MAX_CHUNK_WORDS: usize = 1 << 19;
/// The limit on the threads that read a raw file. More are no faster, and each holds pinned memory,
/// which is slow to allocate.
const MAX_RAW_READERS: usize = 8;

impl EventSource {
    /// Divides the events at `indices` into chunks, each given as a range of positions in the
    /// storage. Only a raw file has chunks of more than one event.
    fn chunks(&self, indices: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let start = self.selected.start;
        let (mut next, end) = (start + indices.start, start + indices.end);
        std::iter::from_fn(move || {
            let first = next;
            next += 1;
            while let Storage::Raw(raw) = &self.storage
                && next < end
                && raw.words(first..next + 1) <= MAX_CHUNK_WORDS
            {
                next += 1;
            }
            (first < end).then_some(first..next)
        })
    }

    /// Gives `consume` the events at `indices` in order, while other threads read a few events
    /// ahead.
    ///
    /// There are at most as many readers as rayon's current pool has threads. They read raw events
    /// into memory from `allocator`, and pass each event through `prepare`. The iterator ends
    /// before the first event that cannot be read or prepared. That event's error is returned
    /// beside the result of `consume`. Panics if `indices` reach beyond the last event.
    pub fn stream<R, E: From<Error> + From<traccc_model::Error> + Send>(
        &self,
        indices: Range<usize>,
        allocator: &EventAllocator<'_>,
        prepare: &(dyn Fn(Event) -> Result<Event, E> + Sync),
        consume: impl FnOnce(&mut (dyn Iterator<Item = Event> + Send)) -> R,
    ) -> (R, Result<(), E>) {
        assert!(indices.end <= self.len(), "the source has only {} events", self.len());
        let max_readers = match self.storage {
            Storage::Tables(..) => usize::MAX,
            Storage::Raw(_) => MAX_RAW_READERS,
            // The rows of a Parquet row group can only be decoded one after another.
            #[cfg(feature = "parquet")]
            Storage::ColliderMl { .. } => 1,
        };
        let readers = rayon::current_num_threads().min(max_readers).min(indices.len());
        let indices = &indices;
        let read_chunk = &|positions| match self.read_range(positions, allocator) {
            Ok(events) => events.into_iter().map(|event| prepare(event?)).collect(),
            Err(error) => vec![Err(error.into())],
        };
        std::thread::scope(|scope| {
            // The readers take turns by chunk, so polling their channels in turn restores the
            // order.
            let start_reader = |reader| {
                let (sender, receiver) = sync_channel(0);
                let thread = std::thread::Builder::new().spawn_scoped(scope, move || {
                    let mut chunks = self.chunks(indices).skip(reader).step_by(readers);
                    chunks.try_for_each(|positions| sender.send(read_chunk(positions)).ok())
                });
                thread.map(|_| receiver)
            };
            let (receivers, mut failure) = match (0..readers).map(start_reader).collect() {
                Ok(receivers) => (receivers, None),
                Err(error) => {
                    let cause = format!("a thread cannot be started; try fewer --threads: {error}");
                    (Vec::new(), Some(Error::in_file(&self.name, cause).into()))
                }
            };
            let chunks =
                (0..receivers.len()).cycle().map_while(move |reader| receivers[reader].recv().ok());
            let events = chunks
                .flatten()
                .map_while(|event| event.map_err(|error| failure = Some(error)).ok());
            // The upper bound on the length tells a reconstructor how many streams are worth
            // starting.
            let outcome = consume(&mut events.fuse().take(indices.len()));
            (outcome, failure.map_or(Ok(()), Err))
        })
    }

    /// Reads all selected events into memory. Fails if one is malformed, or if memory runs out.
    pub fn read_all<E: From<Error> + From<traccc_model::Error> + Send>(
        &self,
    ) -> Result<Vec<Event>, E> {
        let (events, reading) =
            self.stream(0..self.len(), &pageable_memory, &Ok::<_, E>, |events| events.collect());
        reading?;
        self.check_end()?;
        Ok(events)
    }
}
