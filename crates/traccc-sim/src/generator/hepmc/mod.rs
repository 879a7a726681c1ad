//! A reader for HepMC3's ASCII format, `Asciiv3`.

mod graph;

use std::path::Path;
use std::str::{FromStr, SplitWhitespace};

use graph::{Collision, EventGraph, GenParticle, Vertex};
use traccc_io::{Error, Source};

/// Returns whether a file's name or first line marks it as HepMC, of any version.
pub(super) fn is_hepmc(path: &Path, text: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    text.trim_start().starts_with("HepMC::") || (name.contains(".hepmc") && !name.contains(".csv"))
}

/// The remaining whitespace-separated fields of one line.
struct Fields<'a>(SplitWhitespace<'a>);

impl Fields<'_> {
    /// Parses the next field. For the error message, `name` is what the field means and `kind` the
    /// type of value that it must hold.
    fn parse<T: FromStr>(&mut self, name: &str, kind: &str) -> Result<T, String> {
        let text = self.0.next().ok_or_else(|| format!("the line ends before {name}"))?;
        text.parse().map_err(|_| format!("{name} is `{text:.40}`, not {kind}"))
    }

    fn integer<T: FromStr>(&mut self, name: &str) -> Result<T, String> {
        self.parse(name, "a whole number in its range")
    }

    fn reals<const N: usize>(&mut self, names: [&str; N]) -> Result<[f64; N], String> {
        let mut values = [0.0f64; N];
        for (value, name) in values.iter_mut().zip(names) {
            *value = self.parse(name, "a number")?;
            if !value.is_finite() {
                return Err(format!("{name} is {value}, not a finite number"));
            }
        }
        Ok(values)
    }

    /// Parses the rest of the line, which is either empty or `@ x y z t`.
    fn position(mut self) -> Result<Option<[f64; 4]>, String> {
        match self.0.next() {
            Some("@") => {}
            other => return Self::expect_end(other).map(|()| None),
        }
        let position = self.reals(["x", "y", "z", "t"])?;
        // HepMC3 treats a position of all zeros as unset.
        Self::expect_end(self.0.next()).map(|()| Some(position).filter(|at| *at != [0.0; 4]))
    }

    /// Fails if `field`, which follows the last expected field, exists.
    fn expect_end(field: Option<&str>) -> Result<(), String> {
        field.map_or(Ok(()), |text| Err(format!("`{text:.40}` is one field too many")))
    }
}

/// Parses the line `E number vertices particles [@ x y z t]`.
fn start_event(mut fields: Fields<'_>, line: u64) -> Result<EventGraph, String> {
    fields.integer::<i64>("the event's number")?;
    fields.integer::<usize>("the number of vertices")?;
    let particles = fields.integer("the number of particles")?;
    Ok(EventGraph::new(line, particles, fields.position()?.unwrap_or_default()))
}

/// Parses the line `U GEV|MEV MM|CM`.
fn set_units(event: &mut EventGraph, mut fields: Fields<'_>) -> Result<(), String> {
    let mut factor = |units: [(&str, f64); 2]| {
        let text = fields.0.next().unwrap_or_default();
        let unit = units.iter().find(|unit| unit.0.eq_ignore_ascii_case(text));
        let [(first, _), (second, _)] = units;
        unit.map(|unit| unit.1).ok_or(format!("the unit is `{text:.40}`, not {first} or {second}"))
    };
    event.gev = factor([("GEV", 1.0), ("MEV", 1e-3)])?;
    event.mm = factor([("MM", 1.0), ("CM", 10.0)])?;
    Ok(())
}

/// Parses the line `V id status [incoming,…] [@ x y z t]`. `text` starts after the `V`.
fn add_vertex(event: &mut EventGraph, text: &str) -> Result<(), String> {
    let parts = text.split_once('[').and_then(|(head, rest)| Some((head, rest.split_once(']')?)));
    let (head, (incoming, tail)) = parts.ok_or("the vertex has no list of particles in [ ]")?;
    let id = Fields(head.split_whitespace()).integer("the vertex's id")?;
    let first = incoming.split(',').next().filter(|first| !first.trim().is_empty());
    let first = first.map(|first| Fields(first.split_whitespace()).integer("an incoming particle"));
    let position = Fields(tail.split_whitespace()).position()?;
    event.add_vertex(id, Vertex { position, incoming: first.transpose()? })
}

/// Parses the line `P id parent pdg px py pz energy mass status`.
fn add_particle(event: &mut EventGraph, mut fields: Fields<'_>, line: u64) -> Result<(), String> {
    let id = fields.integer("the particle's id")?;
    let (parent, pdg) = (fields.integer("the parent")?, fields.integer("the PDG code")?);
    let [px, py, pz, _, mass] = fields.reals(["px", "py", "pz", "the energy", "the mass"])?;
    let is_final = fields.integer::<i32>("the status")? == 1;
    Fields::expect_end(fields.0.next())?;
    event
        .add_particle(id, GenParticle { line, parent, pdg, momentum: [px, py, pz], mass, is_final })
}

/// Returns the final-state particles of each event in `text`, the contents of `source`.
pub(super) fn read(source: &Source, text: &str) -> Result<Vec<Collision>, Error> {
    traccc_io::check_lines(source, text)?;
    let located = |(line, cause)| Error::on_line(source, line, cause);
    let (mut events, mut open, mut is_listing) = (Vec::new(), None::<EventGraph>, false);
    for (line, text) in (1..).zip(text.lines().map(str::trim)) {
        let mut fields = Fields(text.split_whitespace());
        let Some(key) = fields.0.next() else { continue };
        if key == "E" || key.starts_with("HepMC::") {
            events.extend(open.take().map(EventGraph::final_state).transpose().map_err(located)?);
        }
        let outcome = match (key, &mut open) {
            ("HepMC::Version", _) => Ok(()),
            ("HepMC::Asciiv3-START_EVENT_LISTING" | "HepMC::Asciiv3-END_EVENT_LISTING", _) => {
                is_listing = key.contains("START");
                Ok(())
            }
            ("HepMC::IO_GenEvent-START_EVENT_LISTING", _) => {
                Err("this is the format of HepMC2; convert it to HepMC3's Asciiv3".to_owned())
            }
            _ if !is_listing => Err("expected HepMC::Asciiv3-START_EVENT_LISTING".to_owned()),
            // Weights, weight names, tools and attributes are ignored.
            ("W" | "N" | "T" | "A", _) => Ok(()),
            ("E", _) => start_event(fields, line).map(|event| open = Some(event)),
            ("U", Some(event)) => set_units(event, fields),
            ("V", Some(event)) => add_vertex(event, &text[1..]),
            ("P", Some(event)) => add_particle(event, fields, line),
            ("U" | "V" | "P", None) => Err(format!("`{key}` comes before its event's `E` line")),
            _ => Err(format!("no line of HepMC3 starts with `{key:.40}`")),
        };
        outcome.map_err(|cause| located((line, cause)))?;
    }
    events.extend(open.map(EventGraph::final_state).transpose().map_err(located)?);
    if events.is_empty() {
        Err(Error::in_file(source, "the file has no event"))
    } else {
        Ok(events)
    }
}
