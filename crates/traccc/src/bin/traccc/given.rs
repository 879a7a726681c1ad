//! Seeds or tracks from files, in place of a search.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use traccc::io::{self, EventFile};
use traccc::{Event, Given, Reconstructor, ReconstructorBuilder, Until};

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
}

impl Args {
    pub fn open(&self, builder: &ReconstructorBuilder) -> Result<Option<Lists>> {
        let (kind, files) = match (&self.seeds, &self.tracks) {
            (Some(folder), _) => (Given::Seeds, io::find_events(folder, "seeds")?),
            (_, Some(folder)) => (Given::Tracks, io::find_events(folder, "tracks")?),
            _ => return Ok(None),
        };
        Ok(Some(Lists {
            kind,
            files,
            clustering: builder.clone().until(Until::Measurements).build()?,
        }))
    }
}

impl Lists {
    /// `events`, which are those of `cells`, each with its lists; and the identifiers of those.
    pub fn attach(
        &self,
        cells: &[EventFile],
        events: Vec<Event>,
        max_hits: u32,
    ) -> Result<(Vec<Event>, Vec<Vec<u64>>)> {
        let (results, most) = (
            self.clustering.reconstruct_all(&events)?,
            if self.kind == Given::Seeds { 3 } else { max_hits },
        );
        let mut attached = (Vec::new(), Vec::new());
        for ((cells, event), result) in cells.iter().zip(events).zip(results) {
            let file = self.files.iter().find(|file| file.number == cells.number);
            let missing = || format!("{}: no hit lists are given for it", cells.source);
            let file = &file.with_context(missing)?.source;
            let lists = io::read_hit_lists(file, &Vec::from_iter(result.measurements()))?;
            for (id, hits) in lists.iter().map(|(id, hits)| (id, hits.len())) {
                ensure!(
                    (3..=most as usize).contains(&hits),
                    "{file}: track_id {id} has {hits} hits; a seed has 3, and a track from 3 to \
                     finding.max_hits"
                );
            }
            let (ids, lists) = lists.into_iter().unzip();
            attached.0.push(event.with_hit_lists(lists));
            attached.1.push(ids);
        }
        Ok(attached)
    }
}
