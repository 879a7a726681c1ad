//! The events that a command works on.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;

use anyhow::{Context, Result, bail, ensure};
use traccc::io::table::Table;
use traccc::io::{self, ColliderMlHits, EventFile, RawFile};
use traccc::{Conditions, Detector, Event, EventMemory};
pub use traccc_model::pageable_memory as pageable;

use crate::flags::Shard;

/// Raw events are read together up to this size.
const CHUNK_WORDS: usize = 1 << 19;
/// More threads do not read a raw file faster, and each holds memory that is slow to pin.
const RAW_READERS: usize = 8;
/// A table without rows is no longer than this, in any format.
const EMPTY_TABLE_BYTES: u64 = 1 << 14;

#[derive(clap::Args)]
pub struct Input {
    /// A folder of eventNNNNNNNNN-cells.csv (see --from), one such file, a .raw file, or ColliderML's hits [default: the built-in event]
    input: Option<PathBuf>,
    #[command(flatten)]
    window: Window,
    /// Take the I-th of N equal parts of those events, counted from 0
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
}

#[derive(clap::Args, Clone, Copy)]
pub struct Window {
    /// Take at most this many events
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub events: Option<u64>,
    /// Leave out this many at the start
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub skip: usize,
}

impl Window {
    /// The place after the last event that is wanted.
    pub fn end(self) -> usize {
        self.skip.saturating_add(self.events.map_or(usize::MAX, |n| n as usize))
    }
}

impl Input {
    /// All events at `path`.
    pub fn at(path: &Path) -> Self {
        Self { input: Some(path.into()), window: Window { events: None, skip: 0 }, shard: None }
    }

    /// The INPUT, unless it is the built-in event.
    pub fn path(&self) -> Option<&Path> {
        self.input.as_deref()
    }

    /// What the events are made of, where `--from` is `from`.
    pub fn kind(&self, from: &Form) -> Result<traccc::Input> {
        let is_raw = self.input.as_deref().is_some_and(is_raw_file);
        ensure!(
            !is_raw || matches!(from, Form::Cells),
            "a raw file is of cells, and has no {}",
            from.name()
        );
        Ok(match from {
            Form::Cells if is_raw => traccc::Input::Raw,
            Form::Cells => traccc::Input::Cells,
            _ => traccc::Input::Measurements,
        })
    }

    pub fn open(&self, from: &Form, detector: &Detector) -> Result<Events> {
        let mut events = match &self.input {
            Some(path) => Events::open(path, from, detector)?,
            None if matches!(from, Form::Cells) => {
                Events::of_files(vec![EventFile::new(0, io::sample())], from, detector)
            }
            None => bail!("the built-in event is of cells; --from {} needs an INPUT", from.name()),
        };
        let (skip, all) = (self.window.skip, events.len());
        events.narrow(skip..self.window.end());
        if skip >= all {
            events.damage.take().map_or(Ok(()), Err)?;
            ensure!(all == 0, "--skip {skip} leaves none of the {all} events");
        }
        events.of_all_shards = events.places.clone();
        if let Some(shard) = self.shard {
            let own = shard.of(&events.places);
            // What is wrong beyond the last event is for the last shard to report.
            events.damage.take_if(|_| shard.index + 1 < shard.count);
            events.places = own;
        }
        Ok(events)
    }
}

pub fn is_raw_file(path: &Path) -> bool {
    io::is_raw(path) && !path.is_dir()
}

/// What the files of events hold.
#[derive(Clone)]
pub enum Form {
    Cells,
    Measurements,
    /// With the detector's conditions, and the error of a hit where no cells tell it.
    Hits(Conditions, f64),
}

impl Form {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Cells => "cells",
            Self::Measurements => "measurements",
            Self::Hits(..) => "hits",
        }
    }

    fn read(&self, file: &EventFile, detector: &Detector) -> Result<Event> {
        let event = match self {
            Self::Cells => io::read_cells(&file.source, detector),
            Self::Measurements => io::read_measurements(&file.source, detector),
            Self::Hits(conditions, error) => {
                io::read_hits(&file.source, detector, conditions, *error)
            }
        };
        Ok(event?.with_number(file.number))
    }
}

enum Origin {
    Files(Vec<EventFile>, Form),
    Raw(RawFile),
    /// With what [`Form::Hits`] has.
    ColliderMl(ColliderMlHits, Conditions, f64),
}

/// Some of the events of a folder or a raw file, not yet read.
pub struct Events {
    origin: Origin,
    detector: Detector,
    places: Range<usize>,
    /// The places that all shards have between them.
    of_all_shards: Range<usize>,
    /// What is wrong where a further event is wanted.
    damage: Option<io::Error>,
}

/// Gives memory of so many words to read raw events into.
pub type Allocator<'a> = dyn Fn(usize) -> Result<Box<dyn EventMemory>, traccc::Error> + Sync + 'a;

/// Fails if none of the `files` has a cell, and measurements lie beside them. ACTS writes such files
/// when it smears hits, as its examples do.
fn refuse_smeared(files: &[EventFile], detector: &Detector) -> Result<()> {
    let small = |file: &EventFile| {
        let found = file.source.path().and_then(|path| path.metadata().ok());
        found.is_some_and(|found| found.is_file() && found.len() <= EMPTY_TABLE_BYTES)
    };
    let has_no_cells = |file: &EventFile| {
        small(file) && io::read_cells(&file.source, detector).is_ok_and(|own| own.cell_count() == 0)
    };
    let Some(folder) = files[0].source.path().and_then(Path::parent) else { return Ok(()) };
    if !files.iter().all(has_no_cells) {
        return Ok(());
    }
    let has_rows = |file: &&EventFile| {
        files.binary_search_by_key(&file.number, |own| own.number).is_ok()
            && Table::read(&file.source, &["local0"]).is_ok_and(|own| !own.is_empty())
    };
    match io::list_events(&Path::new(".").join(folder), "measurements")?.iter().find(has_rows) {
        Some(_) => bail!(
            "{}: no event has any cells, but there are measurements beside them, as ACTS writes \
             when it smears hits; reconstruct those with --from measurements",
            files[0].source
        ),
        None => Ok(()),
    }
}

impl Events {
    pub fn open(path: &Path, from: &Form, detector: &Detector) -> Result<Self> {
        if ColliderMlHits::is_meant(path) {
            let Form::Hits(conditions, error) = from else {
                bail!("{}: ColliderML has no {}; give --from hits", path.display(), from.name());
            };
            let file = ColliderMlHits::open(path)?;
            let count = file.numbers().len();
            let origin = Origin::ColliderMl(file, conditions.clone(), *error);
            return Ok(Self::new(origin, detector, count, None));
        } else if !is_raw_file(path) {
            let files = io::find_events(path, from.name())?;
            if matches!(from, Form::Cells) {
                refuse_smeared(&files, detector)?;
            }
            return Ok(Self::of_files(files, from, detector));
        }
        let raw = RawFile::open(path, detector)?;
        let (count, damage) = (raw.numbers().len(), raw.damage());
        Ok(Self::new(Origin::Raw(raw), detector, count, damage))
    }

    fn new(origin: Origin, detector: &Detector, count: usize, damage: Option<io::Error>) -> Self {
        Self {
            origin,
            detector: detector.clone(),
            places: 0..count,
            of_all_shards: 0..count,
            damage,
        }
    }

    fn of_files(files: Vec<EventFile>, from: &Form, detector: &Detector) -> Self {
        let count = files.len();
        Self::new(Origin::Files(files, from.clone()), detector, count, None)
    }

    /// Keeps those at the `wanted` places, which may reach past the last.
    pub fn narrow(&mut self, wanted: Range<usize>) {
        if wanted.end <= self.places.end {
            self.damage = None;
        }
        self.places = wanted.start.min(self.places.end)..wanted.end.min(self.places.end);
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// That of the one at `index` among them.
    pub fn number(&self, index: usize) -> Option<u64> {
        self.number_at(self.places.clone().nth(index)?)
    }

    /// The numbers of the events of all shards, in their order.
    pub fn numbers_of_all_shards(&self) -> Vec<u64> {
        self.of_all_shards.clone().filter_map(|place| self.number_at(place)).collect()
    }

    fn number_at(&self, place: usize) -> Option<u64> {
        match &self.origin {
            Origin::Files(files, _) => Some(files[place].number),
            Origin::Raw(raw) => raw.numbers().nth(place),
            Origin::ColliderMl(file, ..) => Some(file.numbers()[place]),
        }
    }

    /// Reads the one of this `number`, or else the first.
    pub fn pick(&self, number: Option<u64>) -> Result<Event> {
        let index = (0..self.len()).find(|&index| number.is_none() || self.number(index) == number);
        let missing = || number.map_or("no events".into(), |number| format!("no event {number}"));
        let place =
            self.places.start + index.with_context(|| format!("the input has {}", missing()))?;
        self.read_chunk(place..place + 1, &pageable).remove(0)
    }

    /// Reads the event of this `number` of any shard, unless it is bad or comes through a pipe.
    pub fn peek(&self, number: u64) -> Option<Event> {
        let place = self.of_all_shards.clone().find(|&own| self.number_at(own) == Some(number))?;
        if let Origin::Files(files, _) = &self.origin
            && files[place].source.path().is_some_and(|path| !path.is_file())
        {
            return None;
        }
        self.read_chunk(place..place + 1, &pageable).remove(0).ok()
    }

    /// Fails if a further event is wanted after the last, and the file is damaged there.
    pub fn check_end(&self) -> Result<()> {
        self.damage.as_ref().map_or(Ok(()), |damage| Err(anyhow::anyhow!("{damage}")))
    }

    /// `error`, with the name of the raw file if that is at fault.
    pub fn blame(&self, error: traccc::Error) -> anyhow::Error {
        let blamed = if let Origin::Raw(raw) = &self.origin { raw.blame(&error) } else { None };
        blamed.map_or_else(|| error.into(), Into::into)
    }

    /// The places that are read together.
    fn chunks(&self, indices: &Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let (mut next, end) = (self.places.start + indices.start, self.places.start + indices.end);
        std::iter::from_fn(move || {
            let first = next;
            next += 1;
            while let Origin::Raw(raw) = &self.origin
                && next < end
                && raw.words(first..next + 1) <= CHUNK_WORDS
            {
                next += 1;
            }
            (first < end).then_some(first..next)
        })
    }

    fn read_chunk(&self, places: Range<usize>, allocator: &Allocator<'_>) -> Vec<Result<Event>> {
        match &self.origin {
            Origin::Files(files, from) => {
                files[places].iter().map(|file| from.read(file, &self.detector)).collect()
            }
            Origin::ColliderMl(file, conditions, error) => {
                places.map(|i| Ok(file.event(i, &self.detector, conditions, *error)?)).collect()
            }
            Origin::Raw(raw) => match allocator(raw.words(places.clone())) {
                Ok(memory) => {
                    raw.events(places, memory).into_iter().map(|event| Ok(event?)).collect()
                }
                Err(error) => vec![Err(error.into())],
            },
        }
    }

    /// Lets `consume` take those at `indices` in order, while other threads read a few ahead. They end
    /// before the first that cannot be read or `prepare`d, whose error is returned beside the outcome.
    pub fn stream<R>(
        &self,
        indices: Range<usize>,
        allocator: &Allocator<'_>,
        prepare: &(dyn Fn(Event) -> Result<Event> + Sync),
        consume: impl FnOnce(&mut (dyn Iterator<Item = Event> + Send)) -> R,
    ) -> (R, Result<()>) {
        let most = match self.origin {
            Origin::Files(..) => usize::MAX,
            Origin::Raw(_) => RAW_READERS,
            // Its rows can only be decoded one after another.
            Origin::ColliderMl(..) => 1,
        };
        let readers = rayon::current_num_threads().min(most).min(indices.len());
        let indices = &indices;
        std::thread::scope(|scope| {
            let start = |reader| {
                let (sender, receiver) = sync_channel::<Vec<_>>(0);
                let thread = std::thread::Builder::new().spawn_scoped(scope, move || {
                    let mut own = self.chunks(indices).skip(reader).step_by(readers);
                    own.try_for_each(|places| {
                        let read = self.read_chunk(places, allocator).into_iter();
                        sender.send(read.map(|event| event.and_then(prepare)).collect()).ok()
                    })
                });
                thread.map(|_| receiver).context("a thread cannot be started; try fewer --threads")
            };
            let (receivers, mut fault) = match (0..readers).map(start).collect() {
                Ok(receivers) => (receivers, None),
                Err(error) => (Vec::new(), Some(error)),
            };
            let chunks =
                (0..receivers.len()).cycle().map_while(move |reader| receivers[reader].recv().ok());
            let events =
                chunks.flatten().map_while(|event| event.map_err(|error| fault = Some(error)).ok());
            // The bound tells how many streams are worth starting.
            let outcome = consume(&mut events.fuse().take(indices.len()));
            (outcome, fault.map_or(Ok(()), Err))
        })
    }

    pub fn read_all(&self) -> Result<Vec<Event>> {
        let (events, reading) = self.stream(0..self.len(), &pageable, &Ok, |all| all.collect());
        reading.and(self.check_end()).map(|()| events)
    }
}
