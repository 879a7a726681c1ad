//! The rates of the selections.

use std::fmt;

use serde_json::{Value, json};
use traccc::config::Line;

use super::journal::Decision;

/// How many events the selections have let through.
pub struct Rates {
    events: u64,
    passed_global_cut: u64,
    accepted: u64,
    /// With the events in which each has fired, and those that it has accepted.
    lines: Vec<(Line, u64, u64)>,
}

impl Rates {
    pub fn new(lines: &[Line]) -> Self {
        let lines = lines.iter().map(|line| (line.clone(), 0, 0)).collect();
        Self { events: 0, passed_global_cut: 0, accepted: 0, lines }
    }

    pub fn add(&mut self, decision: &Decision) {
        self.events += 1;
        self.passed_global_cut += u64::from(decision.passes_global_cut);
        self.accepted += u64::from(decision.accepted);
        for (line, fired, accepted) in &mut self.lines {
            *fired += u64::from(decision.fired.contains(&line.name));
            *accepted += u64::from(decision.accepted_by.contains(&line.name));
        }
    }

    fn rate(&self, events: u64) -> f64 {
        events as f64 / self.events.max(1) as f64
    }

    pub fn json(&self) -> Value {
        let line = |&(Line { ref name, prescale, .. }, fired, accepted): &_| json!({ "name": name, "prescale": prescale, "fired": fired, "accepted": accepted, "rate": self.rate(accepted) });
        json!({
            "events": self.events,
            "passed_global_cut": self.passed_global_cut,
            "accepted": self.accepted,
            "rate": self.rate(self.accepted),
            "lines": self.lines.iter().map(line).collect::<Value>(),
        })
    }
}

impl fmt::Display for Rates {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "\n{:<22}{:>9}{:>10}{:>10}{:>9}",
            "Selections", "prescale", "fired", "accepted", "rate/%"
        )?;
        let mut row =
            |name: &str, prescale: &dyn fmt::Display, fired: &dyn fmt::Display, accepted| {
                writeln!(
                    f,
                    "  {name:<20}{prescale:>9}{fired:>10}{accepted:>10}{:>9.2}",
                    100.0 * self.rate(accepted)
                )
            };
        row("global event cut", &"", &"", self.passed_global_cut)?;
        for (line, fired, accepted) in &self.lines {
            row(&line.name, &line.prescale, fired, *accepted)?;
        }
        row("any line", &"", &"", self.accepted)
    }
}
