//! Events that another program has generated.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use traccc_io::{EventFile, Source, event_file_name, find_events, list_events};

use super::{hepmc, table};
use crate::{Error, Particle};

/// The particles of events that were read from files. A clone shares them.
///
/// ```no_run
/// let recording = traccc_sim::Recording::read("ttbar.hepmc3.gz")?;
/// for number in recording.numbers() {
///     println!("event {number} has {} particles", recording.event(number)?.len());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Recording {
    /// By number.
    pub(super) events: Arc<[(u64, Vec<Particle>)]>,
    has_vertices: bool,
    /// Whether each event is a single collision, as in HepMC3.
    is_hepmc: bool,
}

impl Recording {
    /// Reads a HepMC3 ASCII file, a particle CSV, or a folder of `-particles_initial.csv` or else
    /// `-particles.csv`. Each may be compressed.
    ///
    /// Events of HepMC3 are numbered from 0 in the order of the file, and the others by their names.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, traccc_io::Error> {
        let path = path.as_ref();
        if !path.is_dir() {
            let source = Source::from(path);
            let contents = source.contents()?;
            if let Some(text) = contents.as_text().filter(|text| hepmc::is_meant(path, text)) {
                let collisions = hepmc::read(&source, text)?;
                let has_vertices = collisions.iter().any(|collision| collision.is_placed);
                let events = (0..).zip(collisions.into_iter().map(|own| own.particles)).collect();
                return Ok(Self { events, has_vertices, is_hepmc: true });
            }
            let number = find_events(path, "particles")?[0].number;
            let events = [(number, table::read(&source, contents)?)].into();
            return Ok(Self { events, has_vertices: true, is_hepmc: false });
        }
        let read = |file: EventFile| {
            Ok((file.number, table::read(&file.source, file.source.contents()?)?))
        };
        // In two steps, so that the error is that of the first bad file.
        let events: Vec<_> = particle_files(path)?.into_par_iter().map(read).collect();
        let events = events.into_iter().collect::<Result<_, traccc_io::Error>>()?;
        Ok(Self { events, has_vertices: true, is_hepmc: false })
    }

    /// The numbers of its events, in rising order.
    pub fn numbers(&self) -> impl ExactSizeIterator<Item = u64> {
        self.events.iter().map(|event| event.0)
    }

    /// The particles of one event, where its file has them.
    pub fn event(&self, number: u64) -> Result<&[Particle], Error> {
        let found = self.events.binary_search_by_key(&number, |event| event.0);
        found.map(|index| &self.events[index].1[..]).map_err(|_| Error::NoSuchEvent(number))
    }

    /// Whether its particles stay where the file has them. That is so for CSV, and for a HepMC3 file
    /// with any collision away from the origin. Otherwise each event is moved to a vertex in the beam spot.
    pub fn has_vertices(&self) -> bool {
        self.has_vertices
    }

    /// Makes the simulation shift each event of a HepMC3 file by a vertex from the beam spot, even if
    /// the file has placed its collisions already. It has no effect on events from CSV.
    #[must_use]
    pub fn shifted(self) -> Self {
        Self { has_vertices: self.has_vertices && !self.is_hepmc, ..self }
    }

    /// Each primary vertex as an event of its own, at the origin.
    pub(crate) fn collisions(&self) -> Self {
        let mut collisions = BTreeMap::<_, Vec<Particle>>::new();
        for (number, particles) in self.events.iter() {
            for particle in particles {
                let key = (number, particle.barcode.primary_vertex);
                collisions.entry(key).or_default().push(*particle);
            }
        }
        let centred = collisions.into_values().map(|particles| {
            let primary = particles.iter().find(|particle| particle.barcode.is_primary());
            let back = primary
                .map_or([0.0; 4], |&Particle { vertex: [x, y, z], time, .. }| [-x, -y, -z, -time]);
            particles.into_iter().map(|particle| particle.moved(back)).collect()
        });
        Self { events: (0..).zip(centred).collect(), has_vertices: false, is_hepmc: false }
    }
}

fn particle_files(path: &Path) -> Result<Vec<EventFile>, traccc_io::Error> {
    const KINDS: [&str; 2] = ["particles_initial", "particles"];
    for kind in KINDS {
        let files = list_events(path, kind)?;
        if !files.is_empty() {
            return Ok(files);
        }
    }
    let names = KINDS.map(|kind| event_file_name(0, kind)).join(" or ");
    Err(traccc_io::Error::in_file(
        path.display(),
        format!("the folder has no file named like {names}"),
    ))
}
