//! The rates of the trigger lines, from the decisions in `run.json`.

use traccc_io::run::{Decision, LineRate};

use crate::Estimate;
use crate::figures::figure;
use crate::read::StoredResults;
use crate::report::{Section, Unit};

/// Returns the report section with the trigger rates among `events`, or `None` if the run made no
/// decisions.
pub fn section(results: &StoredResults, events: &[u64]) -> Option<Section> {
    let menu = results.records().next()?.selections.as_ref()?;
    let entries = results.records().flat_map(|record| &record.events);
    let evaluated = entries.filter(|entry| events.binary_search(&entry.event).is_ok());
    let decisions: Vec<_> = evaluated.filter_map(|entry| entry.decision.as_ref()).collect();
    let rate = |key: String, title: String, passes: &dyn Fn(&Decision) -> bool| {
        let passed = decisions.iter().filter(|decision| passes(decision)).count();
        figure(key, title, Unit::Fraction, Estimate::rate(passed, decisions.len()))
    };
    let mut figures = vec![
        figure("events", "events with a decision", Unit::Count, Estimate::count(decisions.len())),
        rate("global_cut".into(), "pass the global event cut".into(), &|decision| {
            decision.passes_global_cut
        }),
        rate("rate".into(), "accepted by any line".into(), &|decision| decision.accepted),
    ];
    for LineRate { name, .. } in &menu.lines {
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
    Some(Section {
        key: "selections",
        title: "Selections",
        figures,
        bins: Vec::new(),
        pulls: Vec::new(),
    })
}
