//! Renders a report as JSON.

use serde_json::{Value, json};

use crate::report::{Figure, Report, Run, Section, Unit};

/// Adds each figure to `object` under its key and, unless it is a count, its error under
/// `<key>_error`. A key `a/b` goes into the nested object `a`.
fn add_figures(object: &mut Value, figures: &[Figure]) {
    for Figure { key, unit, estimate, .. } in figures {
        let (object, key) = match key.split_once('/') {
            Some((group, key)) => (&mut object[group], key),
            None => (&mut *object, key.as_str()),
        };
        if *unit == Unit::Count {
            object[key] = json!(estimate.entries);
        } else {
            object[key] = json!(estimate.value);
            object[format!("{key}_error")] = json!(estimate.error);
        }
    }
}

fn section(section: &Section) -> Value {
    let mut object = json!({});
    add_figures(&mut object, &section.figures);
    for &variable in section.variables() {
        let bins =
            section.bins.iter().filter(|bin| bin.variable == variable && !bin.is_plotted).map(
                |bin| {
                    let mut object = json!({ "low": bin.edges[0], "high": bin.edges[1] });
                    add_figures(&mut object, &bin.figures);
                    object
                },
            );
        object[format!("by_{}", variable.key())] = bins.collect();
    }
    object
}

fn add_run(object: &mut Value, run: &Run) {
    object["label"] = json!(run.label);
    run.sections.iter().for_each(|s| object[s.key] = section(s));
}

impl Report {
    /// Returns every figure, overall and in bins, as JSON.
    pub fn json(&self) -> String {
        let mut object = json!({
            "format_version": 1,
            "version": env!("CARGO_PKG_VERSION"),
            "events": self.events,
            "cuts": {
                "pt": self.cuts.pt,
                "eta": self.cuts.eta,
                "min_measurements": self.cuts.min_measurements,
                "secondaries": self.cuts.secondaries,
                "max_d0": self.cuts.max_d0,
                "bz": self.cuts.bz(),
                "vertex_tracks": self.cuts.vertex_tracks,
                "vertex_dz": self.cuts.vertex_dz,
                "jet_pt": self.cuts.jet_pt,
                "common": self.common,
            },
        });
        add_run(&mut object, &self.results);
        if let Some(run) = &self.compared {
            add_run(&mut object["compare"], run);
        }
        format!("{object:#}\n")
    }
}
