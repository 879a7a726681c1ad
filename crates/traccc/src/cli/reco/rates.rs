//! Counts how often each trigger line fires and accepts an event.

use std::fmt;

use crate::config::Line;
use crate::io::run::{Decision, LineRate, Rates};

/// Returns the rates of the trigger `lines`, with all counts at zero.
pub fn new(lines: &[Line]) -> Rates {
    let mut rates = Rates::default();
    for line in lines {
        let mut rate = LineRate::default();
        (rate.name, rate.prescale) = (line.name.clone(), line.prescale.into());
        rates.lines.push(rate);
    }
    rates
}

/// Adds the trigger decision of one event to the `rates`.
pub fn add(rates: &mut Rates, decision: &Decision) {
    rates.events += 1;
    rates.passed_global_cut += u64::from(decision.passes_global_cut);
    rates.accepted += u64::from(decision.accepted);
    rates.rate = rates.accepted as f64 / rates.events as f64;
    for line in &mut rates.lines {
        line.fired += u64::from(decision.fired.contains(&line.name));
        line.accepted += u64::from(decision.accepted_by.contains(&line.name));
        line.rate = line.accepted as f64 / rates.events as f64;
    }
}

/// Writes the `rates` as a table for the terminal.
pub fn write(rates: &Rates, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    writeln!(
        f,
        "\n{:<22}{:>9}{:>10}{:>10}{:>9}",
        "Selections", "prescale", "fired", "accepted", "rate/%"
    )?;
    let mut row = |name: &str, prescale: &dyn fmt::Display, fired: &dyn fmt::Display, accepted| {
        let percent = 100.0 * (accepted as f64 / rates.events.max(1) as f64);
        writeln!(f, "  {name:<20}{prescale:>9}{fired:>10}{accepted:>10}{percent:>9.2}")
    };
    row("global event cut", &"", &"", rates.passed_global_cut)?;
    for line in &rates.lines {
        row(&line.name, &line.prescale, &line.fired, line.accepted)?;
    }
    row("any line", &"", &"", rates.accepted)
}
