//! Seeds or tracks from files, in place of a search.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use traccc::io::{self, EventFile};
use traccc::{Event, Given, Keep, Reconstruction, Reconstructor, ReconstructorBuilder, Until};

#[derive(clap::Args)]
#[group(id = "given", multiple = false)]
pub struct Args {
    /// Follow the seeds in this folder's -seeds.csv, such as those of `traccc truth`
    #[arg(long, value_name = "DIR")]
    seeds: Option<PathBuf>,
    /// Only fit the hit lists in this folder's -tracks.csv
    #[arg(long, value_name = "DIR")]
    tracks: Option<PathBuf>,
}

pub struct Lists {
    pub kind: Given,
    pub files: Vec<EventFile>,
    /// Makes the measurements that the hits are looked up in.
    clustering: Reconstructor,
    folder: PathBuf,
    /// Of the tracks of each event in flight.
    ids: Mutex<HashMap<u64, Vec<u64>>>,
}

impl Args {
    pub fn open(&self, builder: &ReconstructorBuilder) -> Result<Option<Lists>> {
        let (kind, folder, files) = match (&self.seeds, &self.tracks) {
            (Some(folder), _) => (Given::Seeds, folder, io::find_events(folder, "seeds")?),
            (_, Some(folder)) => (Given::Tracks, folder, io::find_events(folder, "tracks")?),
            _ => return Ok(None),
        };
        Ok(Some(Lists {
            kind,
            files,
            clustering: builder.clone().until(Until::Measurements).keep(Keep::All).build()?,
            folder: folder.clone(),
            ids: Mutex::default(),
        }))
    }
}

impl Lists {
    /// `event` with its lists.
    pub fn attach(&self, event: Event, max_hits: u32) -> Result<Event> {
        let (number, most) = (event.number(), if self.kind == Given::Seeds { 3 } else { max_hits });
        let file = self
            .files
            .binary_search_by_key(&number, |file| file.number)
            .ok()
            .map(|i| &self.files[i]);
        let missing =
            || format!("{}: no hit lists are given for event {number}", self.folder.display());
        let (file, result) =
            (&file.with_context(missing)?.source, self.clustering.reconstruct(&event)?);
        let lists = io::read_hit_lists(file, &Vec::from_iter(result.measurements()))?;
        for (id, hits) in lists.iter().map(|(id, hits)| (id, hits.len())) {
            ensure!(
                (3..=most as usize).contains(&hits),
                "{file}: track_id {id} has {hits} hits; a seed has 3, and a track from 3 to \
                 finding.max_hits"
            );
        }
        let (ids, lists) = lists.into_iter().unzip();
        if self.kind == Given::Tracks {
            self.ids.lock().unwrap_or_else(PoisonError::into_inner).insert(number, ids);
        }
        Ok(event.with_hit_lists(lists))
    }

    /// The `result` of such an event, with given tracks under their own identifiers.
    pub fn named(&self, result: Reconstruction) -> Reconstruction {
        let ids = self.ids.lock().unwrap_or_else(PoisonError::into_inner).remove(&result.number());
        result.with_track_ids(ids.unwrap_or_default())
    }
}
