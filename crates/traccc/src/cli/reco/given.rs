//! Reads seeds or tracks from files, to replace seeding or track finding.

use std::path::PathBuf;

use crate::io::run::Digest;
use crate::io::{self, EventFile};
use crate::{Event, Given, Keep, Reconstructor, ReconstructorBuilder, Until};
use anyhow::{Context, Result, ensure};

use super::inputs::EventDigests;

#[derive(clap::Args)]
#[group(id = "given", multiple = false)]
pub struct Args {
    /// Skip seeding, and find tracks from the seeds in this folder's -seeds.csv, such as those of
    /// `traccc truth`
    #[arg(long, value_name = "DIR")]
    seeds: Option<PathBuf>,
    /// Skip seeding and track finding, and fit the hit lists in this folder's -tracks.csv
    #[arg(long, value_name = "DIR")]
    tracks: Option<PathBuf>,
}

/// The files of given seeds or tracks, one for each event.
pub struct GivenLists {
    pub kind: Given,
    files: Vec<EventFile>,
    /// The `-track_params` tables of an earlier fit, which have its outliers and kinks.
    fits: Vec<EventFile>,
    /// A chain that only makes the measurements, among which the listed hits are looked up.
    clustering: Reconstructor,
    pub folder: PathBuf,
}

impl Args {
    /// Returns whether the chain searches for tracks, which it does unless `--tracks` is given.
    pub fn searches(&self) -> bool {
        self.tracks.is_none()
    }

    /// Returns whether seeds or tracks are given.
    pub fn has_lists(&self) -> bool {
        self.seeds.is_some() || self.tracks.is_some()
    }

    /// Lists the files of `--seeds` or `--tracks`, or returns `None` if neither flag is given.
    pub fn open(&self, builder: &ReconstructorBuilder) -> Result<Option<GivenLists>> {
        let (kind, folder, files) = match (&self.seeds, &self.tracks) {
            (Some(folder), _) => (Given::Seeds, folder, io::find_event_tables(folder, "seeds")?),
            (_, Some(folder)) => (Given::Tracks, folder, io::find_event_tables(folder, "tracks")?),
            _ => return Ok(None),
        };
        let fits = match kind {
            Given::Tracks if folder.is_dir() => io::list_event_tables(folder, "track_params")?,
            _ => Vec::new(),
        };
        Ok(Some(GivenLists {
            kind,
            files,
            fits,
            clustering: builder.clone().until(Until::Measurements).keep(Keep::All).build()?,
            folder: folder.clone(),
        }))
    }
}

impl GivenLists {
    /// Returns `event` with its hit lists attached, and their digest and track identifiers.
    pub fn attach(&self, event: Event, max_hits: u32) -> Result<(Event, EventDigests)> {
        let (number, max_length) =
            (event.number(), if self.kind == Given::Seeds { 3 } else { max_hits });
        let file = file_of_event(&self.files, number);
        let missing =
            || format!("{}: no hit lists are given for event {number}", self.folder.display());
        let (file, result) =
            (&file.with_context(missing)?.source, self.clustering.reconstruct(&event)?);
        let lists = io::read_hit_lists(file, &Vec::from_iter(result.measurements()))?;
        for (id, hits) in lists.iter().map(|(id, hits)| (id, hits.len())) {
            ensure!(
                (3..=max_length as usize).contains(&hits),
                "{file}: track_id {id} has {hits} hits; a seed has 3, and a track from 3 to \
                 finding.max_hits"
            );
        }
        let fits = file_of_event(&self.fits, number).map(|fit| io::read_earlier_fits(&fit.source));
        let fits = fits.transpose()?.unwrap_or_default();
        let fits = Vec::from_iter(lists.keys().map(|id| fits.get(id).copied().unwrap_or_default()));
        let words = lists.iter().flat_map(|(&id, hits)| {
            [id, hits.len() as u64].into_iter().chain(hits.iter().map(|&hit| hit as u64))
        });
        let words =
            words.chain(fits.iter().flat_map(|fit| [fit.outliers.into(), fit.kinks.into()]));
        let given = Some(Digest::of_words(&Vec::from_iter(words)));
        let (ids, lists) = lists.into_iter().unzip();
        let track_ids = if self.kind == Given::Tracks { ids } else { Vec::new() };
        let event = event.with_hit_lists(lists).with_earlier_fits(fits);
        Ok((event, EventDigests { input: None, given, track_ids }))
    }
}

/// Returns the file of event `number`. The `files` must be sorted by event number.
fn file_of_event(files: &[EventFile], number: u64) -> Option<&EventFile> {
    files.binary_search_by_key(&number, |file| file.number).ok().map(|i| &files[i])
}
