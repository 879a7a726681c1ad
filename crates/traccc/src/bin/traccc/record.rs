//! `run.json`, written as the events end.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};
use traccc::config::Selections;
use traccc::{Counts, Reconstruction};

use crate::rates::Rates;

#[derive(Serialize)]
struct Decision<'a> {
    accepted: bool,
    passes_global_cut: bool,
    fired: Vec<&'a str>,
    accepted_by: Vec<&'a str>,
}

#[derive(Serialize)]
struct Entry<'a> {
    event: u64,
    counts: &'a Counts,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<Decision<'a>>,
}

pub struct Record<'a> {
    out: &'a mut (dyn Write + Send),
    selections: &'a Selections,
    is_empty: bool,
}

impl<'a> Record<'a> {
    fn member(&mut self, key: &str, value: &Value, end: &str) -> io::Result<()> {
        write!(self.out, "  \"{key}\": {}{end}", format!("{value:#}").replace('\n', "\n  "))
    }

    pub fn begin(
        out: &'a mut (dyn Write + Send),
        selections: &'a Selections,
        setup: &Value,
        given: Value,
    ) -> io::Result<Self> {
        writeln!(out, "{{")?;
        let mut record = Self { out, selections, is_empty: true };
        record.member("format_version", &json!(1), ",\n")?;
        record.member("version", &json!(env!("CARGO_PKG_VERSION")), ",\n")?;
        record.member("setup", setup, ",\n")?;
        record.member("given", &given, ",\n  \"events\": [")?;
        Ok(record)
    }

    pub fn add(&mut self, result: &Reconstruction) -> io::Result<()> {
        let name = |line: usize| &*self.selections.lines[line].name;
        let decision = result.decision().map(|decision| Decision {
            accepted: decision.is_accepted(),
            passes_global_cut: decision.passes_global_cut(),
            fired: decision.fired().map(name).collect(),
            accepted_by: decision.accepted_by().map(name).collect(),
        });
        let entry = serde_json::to_string(&Entry {
            event: result.number(),
            counts: result.counts(),
            decision,
        })?;
        write!(
            self.out,
            "{}\n    {entry}",
            if std::mem::take(&mut self.is_empty) { "" } else { "," }
        )
    }

    /// `error` is what ended the run early, if anything.
    pub fn finish(mut self, rates: Option<&Rates>, error: Option<String>) -> io::Result<()> {
        writeln!(self.out, "\n  ],")?;
        self.member("selections", &rates.map_or(Value::Null, Rates::json), ",\n")?;
        self.member("error", &json!(error), "\n}\n")
    }
}
