//! Runs a validation: reads results, matches them to the truth and builds the report.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use traccc_io::run::TrackLayout;
use traccc_io::{Error, event_file_name};

use crate::associations::{Associations, WEIGHTS};
use crate::jets::{self, Jets};
use crate::losses::{self, Clusters, LostParticle};
use crate::matching::{Matching, Stage};
use crate::outcome::Outcomes;
use crate::read::{StoredResults, Truth, read_fits};
use crate::report::Section;
use crate::spectrometer::{self, SpectrometerOutcome};
use crate::vertices::{self, VERTICES, VertexOutcome};
use crate::{Cuts, Events, Report, Run, figures, selections, times};

/// The name suffix of the files of fitted track parameters.
const FITS: &str = "track_params";

/// The settings of a validation: the result folders to evaluate, and the cuts.
#[derive(Clone, Debug)]
#[must_use]
pub struct Validation {
    /// The folder of the results, and its label in the report.
    results: (PathBuf, String),
    /// The folders of the run's other shards.
    shards: Vec<PathBuf>,
    /// The folder and the label of a second set of results.
    compared: Option<(PathBuf, String)>,
    /// The folders in which a particle must also have a track for its fit to be evaluated.
    common: Vec<PathBuf>,
    cuts: Cuts,
}

impl Validation {
    /// Creates a validation of the folder `results`, with the default cuts for its tracks.
    pub fn new(results: impl AsRef<Path>) -> Self {
        let results = (results.as_ref().to_owned(), results.as_ref().display().to_string());
        Self {
            cuts: Cuts::for_results(&results.0),
            results,
            shards: Vec::new(),
            compared: None,
            common: Vec::new(),
        }
    }

    /// Adds the result folder of another shard of the same run.
    pub fn shard(mut self, results: impl AsRef<Path>) -> Self {
        self.shards.push(results.as_ref().to_owned());
        self
    }

    /// Sets the name of the results in the report. Default: the folder's path.
    pub fn label(mut self, label: impl Into<String>) -> Self {
        self.results.1 = label.into();
        self
    }

    /// Sets the cuts that select the target particles.
    pub fn cuts(mut self, cuts: Cuts) -> Self {
        self.cuts = cuts;
        self.cuts.pt.sort_by(f64::total_cmp);
        self.cuts.pt.dedup();
        self
    }

    /// Evaluates a second set of results on the same events, and reports it beside the first under
    /// `label`. The fits of both are then evaluated only for the particles that both have found.
    pub fn compare(mut self, results: impl AsRef<Path>, label: impl Into<String>) -> Self {
        self.compared = Some((results.as_ref().to_owned(), label.into()));
        self
    }

    /// Restricts resolutions and pulls to the particles that also have a track in `results`. Each
    /// call adds a folder.
    pub fn common(mut self, results: impl AsRef<Path>) -> Self {
        self.common.push(results.as_ref().to_owned());
        self
    }

    /// Reads the events and the results in parallel, and returns the report.
    ///
    /// # Errors
    ///
    /// Fails if a file is missing or malformed, if the results are incomplete, or if they belong to
    /// other events.
    pub fn run(&self, events: &Events) -> Result<Report, Error> {
        let results = Results::open(&self.results.0, &self.shards, events)?;
        let compared =
            self.compared.as_ref().map(|c| Results::open(&c.0, &[], events)).transpose()?;
        let common = self.common.iter().map(|path| {
            let kinds = [Stage::Tracks.kind()];
            let stored = StoredResults::open(path, &[], &kinds)?;
            stored.check_complete(events, &kinds).map(|()| stored)
        });
        let common = common.collect::<Result<Vec<_>, _>>()?;
        let cuts = self.cuts.with_recorded_field(Some(&results.stored), events)?;

        // A run that loses the difficult particles would otherwise seem to have the better resolution.
        let has_tracks = |run: &Results| run.stages.contains(&Stage::Tracks);
        let both = compared.iter().filter(|other| has_tracks(&results) && has_tracks(other));
        let both = Vec::from_iter(both.flat_map(|other| [&results.stored, &other.stored]));
        let mut common_names =
            Vec::from_iter(self.common.iter().map(|path| path.display().to_string()));
        common_names.extend((!both.is_empty()).then(|| "both runs".to_owned()));

        let each_event = events.map(|truth| {
            let common = common.iter().chain(both.iter().copied()).map(|stored| {
                stored.check_input(truth)?;
                Matching::read(stored, Stage::Tracks, truth)
            });
            let common = common.collect::<Result<Vec<_>, _>>()?;
            let jets = Jets::find(
                if results.layout.is_default() { &truth.particles } else { &[] },
                cuts.jet_pt,
            );
            let evaluate = |results: &Results| results.evaluate(truth, &jets, &common, &cuts);
            Ok((
                evaluate(&results)?,
                compared.as_ref().map(evaluate).transpose()?.unwrap_or_default(),
            ))
        })?;
        let (ours, theirs) = each_event.into_iter().unzip();
        Ok(Report {
            events: events.numbers().len(),
            results: results.summarise(ours, &self.results.1, &cuts),
            compared: (compared.zip(self.compared.as_ref()))
                .map(|(results, (_, label))| results.summarise(theirs, label, &cuts)),
            common: common_names,
            cuts,
        })
    }
}

/// The results of one run, and the stages that they contain.
struct Results {
    stored: StoredResults,
    layout: TrackLayout,
    /// The name suffixes of the files that are evaluated, such as `tracks`.
    kinds: Vec<&'static str>,
    stages: Vec<Stage>,
    /// The report section with the trigger rates, if the run made trigger decisions.
    selections: Option<Section>,
}

/// The outcomes of one event.
#[derive(Default)]
struct EventOutcomes {
    /// The outcomes of each stage that the results have.
    stages: Vec<Outcomes>,
    /// The number of the generator's jets.
    jets: usize,
    lost: Vec<LostParticle>,
    spectrometer: Option<SpectrometerOutcome>,
    vertices: Option<VertexOutcome>,
}

impl Results {
    fn open(path: &Path, shards: &[PathBuf], events: &Events) -> Result<Self, Error> {
        let mut kinds = [&Stage::ALL.map(Stage::kind)[..], &[FITS, VERTICES, WEIGHTS]].concat();
        let shards = Vec::from_iter(shards.iter().map(PathBuf::as_path));
        let stored = StoredResults::open(path, &shards, &kinds)?;
        // If the run kept files only for the events that its trigger accepted, figures from them
        // would be biased, so none is evaluated.
        kinds.retain(|kind| stored.has(kind) && stored.keeps_all());
        let selections = selections::section(&stored, events.numbers());
        let stages: Vec<_> = Stage::ALL.into_iter().filter(|s| kinds.contains(&s.kind())).collect();
        if kinds.contains(&FITS) && !stages.contains(&Stage::Tracks) {
            return Err(stored.error("the folder has track parameters, but not their -tracks.csv"));
        } else if kinds.is_empty() && selections.is_none() {
            let name = event_file_name(0, "tracks");
            return Err(stored.error(match stored.header() {
                Some(_) => "the run stopped before it made seeds or tracks; see --until".into(),
                None => format!("the folder has no file named like {name} or -seeds.csv"),
            }));
        }
        // Fail now, before minutes are spent on reading.
        stored.check_complete(events, &kinds)?;
        Ok(Self { layout: stored.layout(), stored, kinds, stages, selections })
    }

    /// Matches the results of one event to its `truth`.
    fn evaluate(
        &self,
        truth: &Truth<'_>,
        jets: &Jets,
        common: &[Matching],
        cuts: &Cuts,
    ) -> Result<EventOutcomes, Error> {
        self.stored.check_input(truth)?;
        let matchings = self.stages.iter().map(|&stage| Matching::read(&self.stored, stage, truth));
        let matchings = matchings.collect::<Result<Vec<_>, _>>()?;
        let table = |kind| self.kinds.contains(&kind).then(|| self.stored.table(truth.event, kind));
        let fits = table(FITS).map(|table| read_fits(table?)).transpose()?;
        let no_fits = HashMap::new();
        let stages = matchings.iter().map(|matching| {
            let fits = fits.as_ref().filter(|_| matching.stage == Stage::Tracks);
            Outcomes::new(
                truth,
                jets,
                matching,
                fits.unwrap_or(&no_fits),
                common,
                (cuts, &self.layout),
            )
        });
        let behind = HashSet::from_iter(self.layout.modules_behind_magnet.iter().copied());
        let tracks =
            matchings.iter().find(|matching| matching.stage == Stage::Tracks && !behind.is_empty());
        let spectrometer =
            tracks.map(|tracks| SpectrometerOutcome::new(truth, tracks, &behind, cuts));
        let lost = if self.stages.contains(&Stage::Tracks) {
            let clusters = Clusters::new(truth, self.stored.measurement_counts(truth)?);
            let progress = losses::progress_of(truth, &clusters, &matchings, fits.as_ref());
            losses::lost_particles(truth, jets, progress, cuts)
        } else {
            Vec::new()
        };
        let vertices = table(VERTICES).map(|table| VertexOutcome::new(table?, truth, cuts));
        let (stages, mut vertices) = (stages.collect(), vertices.transpose()?);
        let tracks = matchings.iter().find(|matching| matching.stage == Stage::Tracks);
        if let (Some(vertices), Some(tracks), Some(weights)) =
            (&mut vertices, tracks, table(WEIGHTS))
        {
            vertices.associations = Some(Associations::new(weights?, tracks, truth)?);
        }
        Ok(EventOutcomes { stages, jets: jets.count(), lost, spectrometer, vertices })
    }

    /// Combines the outcomes of all `events` into the report's sections.
    fn summarise(&self, events: Vec<EventOutcomes>, label: &str, cuts: &Cuts) -> Run {
        let mut totals: Vec<_> = self.stages.iter().map(|_| Outcomes::default()).collect();
        let (mut jets, mut lost, mut vertex_outcomes) = (0, Vec::new(), Vec::new());
        let sides = Vec::from_iter(events.iter().filter_map(|event| event.spectrometer));
        for event in events {
            jets += event.jets;
            lost.extend(event.lost);
            vertex_outcomes.extend(event.vertices);
            totals.iter_mut().zip(event.stages).for_each(|(total, stage)| total.append(stage));
        }
        let mut sections = Vec::new();
        for (&stage, outcomes) in self.stages.iter().zip(&totals) {
            sections.push(figures::finding(outcomes, stage, cuts));
            if stage == Stage::Tracks {
                sections.extend((!sides.is_empty()).then(|| spectrometer::section(&sides, cuts)));
                sections.extend((jets > 0).then(|| jets::section(&outcomes.targets, jets)));
                sections.push(losses::section(&lost, outcomes.targets.len(), &self.stages));
                sections
                    .extend(self.kinds.contains(&FITS).then(|| figures::fitting(&outcomes.fits)));
                sections.extend(figures::electrons(outcomes));
                sections.extend(times::section(&outcomes.fits));
            }
        }
        sections
            .extend(self.kinds.contains(&VERTICES).then(|| vertices::section(&vertex_outcomes)));
        sections.extend(self.selections.clone());
        // Control characters would break a line of the table, and XML forbids them.
        Run { label: label.replace(char::is_control, " "), sections, lost }
    }
}
