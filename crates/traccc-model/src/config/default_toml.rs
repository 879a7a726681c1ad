//! Generates `default.toml` from the declarations of the settings, and tests that the committed file is current.

use serde::Serialize;
use toml::Table;

use super::*;

const HEADER: &str = "\
# The settings of traccc, with their defaults. A file for --config needs only those that it changes.
# Units: mm, GeV, rad.
";

/// The description of a struct of settings, which `section!` implements.
pub(super) trait Section: Default + Serialize {
    /// The lines of the struct's doc comment.
    const DOC: &[&str];
    /// The settings, in the order of their declaration.
    const SETTINGS: &[Setting];
}

/// The description of one setting.
pub(super) struct Setting {
    pub key: &'static str,
    /// The lines of the setting's doc comment.
    pub doc: &'static [&'static str],
    /// A sentence that gives the setting's range. It is empty if no range is declared.
    pub range: &'static str,
}

/// Returns the lines of a doc comment as TOML comments, without the brackets of rustdoc's links.
fn comment(doc: &[&str]) -> String {
    doc.iter().map(|line| format!("#{}\n", line.replace("[`", "`").replace("`]", "`"))).collect()
}

/// Returns the comment on the setting `key` of `S`.
fn comment_on<S: Section>(key: &str) -> String {
    comment(S::SETTINGS.iter().find(|setting| setting.key == key).unwrap().doc)
}

/// Returns the settings of `section` with their comments, except those whose keys are in `omitted`.
fn settings<S: Section>(section: &S, omitted: &[&str]) -> String {
    let [values, defaults] = [section, &S::default()].map(|one| Table::try_from(one).unwrap());
    let mut text = String::new();
    for Setting { key, doc, range } in S::SETTINGS.iter().filter(|s| !omitted.contains(&s.key)) {
        text += &comment(doc);
        let value = values.get(*key);
        if let Some(default) = defaults.get(*key)
            && Some(default) != value
            && default.as_str() != Some("")
        {
            text += &format!("# If left out, it is {default}.\n");
        }
        let remark = if range.is_empty() { String::new() } else { format!("  # {range}") };
        text += &match value {
            Some(value) => format!("{key} = {value}{remark}\n"),
            None => format!("# {key} is not set.{}\n", remark.replace("  #", "")),
        };
    }
    text
}

/// Returns the table `[name]` with the defaults of `S`.
fn table<S: Section>(name: &str, omitted: &[&str]) -> String {
    format!("\n{}[{name}]\n{}", comment(S::DOC), settings(&S::default(), omitted))
}

/// Returns the list `[[name]]`. The first entry is explained in full, and the others have only the
/// settings that differ from the defaults.
fn list<S: Section>(name: &str, about: &str, entries: &[S]) -> String {
    let mut text = format!("\n{about}[[{name}]]\n{}", settings(&entries[0], &[]));
    let defaults = Table::try_from(S::default()).unwrap();
    for entry in &entries[1..] {
        text += &format!("\n[[{name}]]\n");
        let values = Table::try_from(entry).unwrap();
        for &Setting { key, .. } in S::SETTINGS {
            if let Some(value) = values.get(key).filter(|&value| Some(value) != defaults.get(key)) {
                text += &format!("{key} = {value}\n");
            }
        }
    }
    text
}

fn generate() -> String {
    let config = Config::default();
    [
        format!("{HEADER}\n{}version = {}\n", comment_on::<Config>("version"), config.version),
        format!("{}finder = \"auto\"\n", comment_on::<Config>("finder")),
        table::<Clustering>("clustering", &[]),
        table::<Acceptance>("acceptance", &[]),
        table::<Propagation>("propagation", &[]),
        table::<Seeding>("seeding", &[]),
        table::<Finding>("finding", &[]),
        table::<Planes>("planes", &[]),
        table::<Cosmics>("cosmics", &[]),
        table::<Ambiguity>("ambiguity", &[]),
        table::<Fit>("fit", &[]),
        table::<Electrons>("electrons", &[]),
        table::<Timing>("timing", &[]),
        table::<Dedx>("dedx", &[]),
        table::<Extrapolation>("extrapolation", &[]),
        table::<PrimaryVertices>("primary_vertices", &[]),
        table::<SecondaryVertices>("secondary_vertices", &[]),
        table::<Selections>("selections", &["lines"]),
        list("selections.lines", &comment_on::<Selections>("lines"), &config.selections.lines),
        list("passes", &comment_on::<Config>("passes"), &config.passes),
        format!("\n{}", comment_on::<Config>("stages")),
    ]
    .concat()
}

#[test]
fn default_toml_is_current() {
    let text = generate();
    assert_eq!(toml::from_str::<Config>(&text).unwrap(), Config::default());
    if text != DEFAULT_TOML {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/config/default.toml");
        std::fs::write(path, text).unwrap();
        panic!("{path} was out of date and has been rewritten: commit it");
    }
}
