//! Events that another program has generated.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use traccc_io::{EventFile, Source, event_file_name, find_events, list_events};

use super::{hepmc, table};
use crate::{Error, Particle};

/// Generator-level events read from HepMC3 or CSV files. Clones share the particles.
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
    /// Each event's number and particles, sorted by number.
    pub(super) events: Arc<[(u64, Vec<Particle>)]>,
    /// Whether the simulation keeps the vertex positions of the file.
    has_vertices: bool,
    /// Whether the events come from a HepMC3 file, in which each is a single collision.
    is_hepmc: bool,
}

impl Recording {
    /// Reads a HepMC3 ASCII file, a CSV file of particles, or a folder of `-particles_initial.csv`
    /// files (or `-particles.csv`, if there are none). Files may be compressed.
    ///
    /// HepMC3 events are numbered from 0 in file order. CSV events take their numbers from the file
    /// names.
    ///
    /// # Errors
    ///
    /// Fails if a file is missing, unreadable or malformed. The error names the file and the line.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, traccc_io::Error> {
        let path = path.as_ref();
        if !path.is_dir() {
            let source = Source::from(path);
            let contents = source.contents()?;
            if let Some(text) = contents.as_text().filter(|text| hepmc::is_hepmc(path, text)) {
                let collisions = hepmc::read(&source, text)?;
                let has_vertices = collisions.iter().any(|collision| collision.is_placed);
                let events = (0..)
                    .zip(collisions.into_iter().map(|collision| collision.particles))
                    .collect();
                return Ok(Self { events, has_vertices, is_hepmc: true });
            }
            let number = find_events(path, "particles")?[0].number;
            let events = [(number, table::read(&source, contents)?)].into();
            return Ok(Self { events, has_vertices: true, is_hepmc: false });
        }
        let read = |file: EventFile| {
            Ok((file.number, table::read(&file.source, file.source.contents()?)?))
        };
        // Collect all results first, so that the error is always that of the first bad file.
        let events: Vec<_> = particle_files(path)?.into_par_iter().map(read).collect();
        let events = events.into_iter().collect::<Result<_, traccc_io::Error>>()?;
        Ok(Self { events, has_vertices: true, is_hepmc: false })
    }

    /// Returns the event numbers, in ascending order.
    pub fn numbers(&self) -> impl ExactSizeIterator<Item = u64> {
        self.events.iter().map(|event| event.0)
    }

    /// Returns the particles of one event, at the positions given in the file.
    ///
    /// # Errors
    ///
    /// Returns [`Error::NoSuchEvent`] if no event has this number.
    pub fn event(&self, number: u64) -> Result<&[Particle], Error> {
        let found = self.events.binary_search_by_key(&number, |event| event.0);
        found.map(|index| &self.events[index].1[..]).map_err(|_| Error::NoSuchEvent(number))
    }

    /// Returns whether the simulation keeps the vertex positions of the file. It does for CSV, and
    /// for a HepMC3 file with any collision away from the origin. Otherwise it moves each event to
    /// a random vertex in the beam spot.
    pub fn has_vertices(&self) -> bool {
        self.has_vertices
    }

    /// Makes the simulation shift each event of a HepMC3 file by a vertex from the beam spot, even
    /// if the file already puts its collisions away from the origin. It has no effect on events
    /// from CSV.
    #[must_use]
    pub fn shifted(self) -> Self {
        Self { has_vertices: self.has_vertices && !self.is_hepmc, ..self }
    }

    /// Splits the events so that each primary vertex becomes its own event, moved to the origin.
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
            let to_origin = primary
                .map_or([0.0; 4], |&Particle { vertex: [x, y, z], time, .. }| [-x, -y, -z, -time]);
            particles.into_iter().map(|particle| particle.shifted_by(to_origin)).collect()
        });
        Self { events: (0..).zip(centred).collect(), has_vertices: false, is_hepmc: false }
    }
}

/// Lists a folder's `-particles_initial.csv` files, or its `-particles.csv` files if there are
/// none.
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
