//! Seeds or tracks from files, in place of a search.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use traccc::io::run::Digest;
use traccc::io::{self, EventFile};
use traccc::{Event, Given, Keep, Reconstructor, ReconstructorBuilder, Until};

use super::inputs::Noted;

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
    files: Vec<EventFile>,
    /// Makes the measurements that the hits are looked up in.
    clustering: Reconstructor,
    pub folder: PathBuf,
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
        }))
    }
}

impl Lists {
    /// `event` with its lists, and what is noted of those.
    pub fn attach(&self, event: Event, max_hits: u32) -> Result<(Event, Noted)> {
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
        let words = lists.iter().flat_map(|(&id, hits)| {
            [id, hits.len() as u64].into_iter().chain(hits.iter().map(|&hit| hit as u64))
        });
        let given = Some(Digest::of_words(&Vec::from_iter(words)));
        let (ids, lists) = lists.into_iter().unzip();
        let track_ids = if self.kind == Given::Tracks { ids } else { Vec::new() };
        Ok((event.with_hit_lists(lists), Noted { input: None, given, track_ids }))
    }
}
