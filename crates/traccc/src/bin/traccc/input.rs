//! The events that a command works on.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;

use anyhow::{Context, Result, bail, ensure};
use traccc::io::{self, ColliderMlHits, EventFile, RawFile};
use traccc::{Conditions, Detector, Event, EventMemory};

use crate::flags::Shard;

/// Raw events are read together up to this size.
const CHUNK_WORDS: usize = 1 << 19;
/// More threads do not read a raw file faster, and each holds memory that is slow to pin.
const RAW_READERS: usize = 8;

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
    /// What is wrong where a further event is wanted.
    damage: Option<io::Error>,
}

/// Gives memory of so many words to read raw events into.
pub type Allocator<'a> = dyn Fn(usize) -> Result<Box<dyn EventMemory>, traccc::Error> + Sync + 'a;

pub fn pageable(words: usize) -> Result<Box<dyn EventMemory>, traccc::Error> {
    Ok(Box::new(vec![0; words]))
}

impl Events {
    pub fn open(path: &Path, from: &Form, detector: &Detector) -> Result<Self> {
        if ColliderMlHits::is_meant(path) {
            let Form::Hits(conditions, error) = from else {
                bail!("{}: ColliderML has no {}; give --from hits", path.display(), from.name());
            };
            let file = ColliderMlHits::open(path)?;
            let (places, detector) = (0..file.numbers().len(), detector.clone());
            let origin = Origin::ColliderMl(file, conditions.clone(), *error);
            return Ok(Self { origin, detector, places, damage: None });
        } else if !is_raw_file(path) {
            let kind = from.name();
            return Ok(Self::of_files(io::find_events(path, kind)?, from, detector));
        }
        let raw = RawFile::open(path, detector)?;
        let (places, damage) = (0..raw.numbers().len(), raw.damage());
        Ok(Self { origin: Origin::Raw(raw), detector: detector.clone(), places, damage })
    }

    fn of_files(files: Vec<EventFile>, from: &Form, detector: &Detector) -> Self {
        Self {
            places: 0..files.len(),
            origin: Origin::Files(files, from.clone()),
            detector: detector.clone(),
            damage: None,
        }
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
        let place = self.places.clone().nth(index)?;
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

    /// Those that are read, if each has a file of its own.
    pub fn files(&self) -> &[EventFile] {
        if let Origin::Files(files, _) = &self.origin { &files[self.places.clone()] } else { &[] }
    }

    /// `error`, with the name of the raw file if that is at fault.
    pub fn blame(&self, error: traccc::Error) -> anyhow::Error {
        let blamed = if let Origin::Raw(raw) = &self.origin { raw.blame(&error) } else { None };
        blamed.map_or_else(|| error.into(), Into::into)
    }

    /// The places that are read together.
    fn chunks(&self, skip: usize) -> impl Iterator<Item = Range<usize>> {
        let mut next = self.places.start + skip;
        std::iter::from_fn(move || {
            let first = next;
            next += 1;
            while let Origin::Raw(raw) = &self.origin
                && next < self.places.end
                && raw.words(first..next + 1) <= CHUNK_WORDS
            {
                next += 1;
            }
            (first < self.places.end).then_some(first..next)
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

    /// Lets `consume` take all but the first `skip` in order, while other threads read a few ahead. They end
    /// before the first that cannot be read or `prepare`d, whose error is returned beside the outcome.
    pub fn stream<R>(
        &self,
        skip: usize,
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
        let readers = rayon::current_num_threads().min(most).min(self.len() - skip);
        std::thread::scope(|scope| {
            let start = |reader| {
                let (sender, receiver) = sync_channel::<Vec<_>>(0);
                scope.spawn(move || {
                    let mut own = self.chunks(skip).skip(reader).step_by(readers);
                    own.try_for_each(|places| {
                        let read = self.read_chunk(places, allocator).into_iter();
                        sender.send(read.map(|event| event.and_then(prepare)).collect()).ok()
                    })
                });
                receiver
            };
            let (receivers, mut fault): (Vec<_>, _) = ((0..readers).map(start).collect(), None);
            let chunks =
                (0..readers).cycle().map_while(move |reader| receivers[reader].recv().ok());
            let events =
                chunks.flatten().map_while(|event| event.map_err(|error| fault = Some(error)).ok());
            // The bound tells how many streams are worth starting.
            let outcome = consume(&mut events.fuse().take(self.len() - skip));
            let fault =
                fault.or_else(|| self.damage.as_ref().map(|damage| anyhow::anyhow!("{damage}")));
            (outcome, fault.map_or(Ok(()), Err))
        })
    }

    pub fn read_all(&self) -> Result<Vec<Event>> {
        let (events, reading) = self.stream(0, &pageable, &Ok, |events| events.collect());
        reading.map(|()| events)
    }
}
