//! The rates of a run's lines, from its `run.json`.

use std::collections::HashSet;
use std::path::Path;

use serde::Deserialize;
use traccc_io::{Error, Source};

use crate::Estimate;
use crate::figures::figure;
use crate::report::{Section, Unit};

#[derive(Deserialize)]
struct Run {
    #[serde(default)]
    setup: serde_json::Value,
    #[serde(default)]
    events: Vec<Entry>,
    selections: Option<Menu>,
}

#[derive(Deserialize)]
struct Menu {
    lines: Vec<Line>,
}

#[derive(Deserialize)]
struct Line {
    name: String,
}

#[derive(Deserialize)]
struct Entry {
    event: u64,
    decision: Option<Decision>,
}

#[derive(Deserialize)]
struct Decision {
    accepted: bool,
    passes_global_cut: bool,
    fired: Vec<String>,
    accepted_by: Vec<String>,
}

/// The runs in `folders` as one, if they have a record.
fn read<'a>(folders: impl Iterator<Item = &'a Path>) -> Result<Option<Run>, Error> {
    let (mut all, mut seen) = (None::<Run>, HashSet::new());
    for path in folders.map(|folder| folder.join("run.json")).filter(|path| path.is_file()) {
        let run: Run = serde_json::from_str(&Source::from(&path).text()?)
            .map_err(|error| Error::on_line(path.display(), error.line() as u64, error))?;
        let wrong = |cause: String| Err(Error::in_file(path.display(), cause));
        if let Some(repeat) = run.events.iter().find(|entry| seen.contains(&entry.event)) {
            return wrong(format!("another shard has event {} too", repeat.event));
        }
        seen.extend(run.events.iter().map(|entry| entry.event));
        match &mut all {
            None => all = Some(run),
            Some(all) if all.setup == run.setup => all.events.extend(run.events),
            Some(_) => return wrong("the shard was run with other settings than the first".into()),
        }
    }
    Ok(all)
}

/// Those among `events`, if the run in `folders` has made decisions; and whether it has kept only some events.
pub fn section<'a>(
    folders: impl Iterator<Item = &'a Path>,
    events: &[u64],
) -> Result<Option<(Section, bool)>, Error> {
    let Some(run) = read(folders)? else { return Ok(None) };
    let Some(menu) = run.selections else { return Ok(None) };
    let judged = run.events.iter().filter(|entry| events.binary_search(&entry.event).is_ok());
    let decisions: Vec<_> = judged.filter_map(|entry| entry.decision.as_ref()).collect();
    let rate = |key: String, title: String, passes: &dyn Fn(&Decision) -> bool| {
        let passed = decisions.iter().filter(|decision| passes(decision)).count();
        figure(key, title, Unit::Share, Estimate::rate(passed, decisions.len()))
    };
    let mut figures = vec![
        figure("events", "events with a decision", Unit::Count, Estimate::count(decisions.len())),
        rate("global_cut".into(), "pass the global event cut".into(), &|decision| {
            decision.passes_global_cut
        }),
        rate("rate".into(), "accepted by any line".into(), &|decision| decision.accepted),
    ];
    for Line { name } in &menu.lines {
        figures.extend([
            rate(format!("fired/{name}"), format!("{name} fires"), &|decision| {
                decision.fired.contains(name)
            }),
            rate(format!("accepted/{name}"), format!("{name} accepts"), &|decision| {
                decision.accepted_by.contains(name)
            }),
            rate(format!("alone/{name}"), format!("{name} alone accepts"), &|decision| {
                decision.accepted_by == [&**name]
            }),
        ]);
    }
    let section = Section {
        key: "selections",
        title: "Selections",
        figures,
        bins: Vec::new(),
        pulls: Vec::new(),
    };
    Ok(Some((section, run.setup["keep"].as_str().is_some_and(|keep| keep != "all"))))
}
