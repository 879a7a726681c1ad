//! Tests the manual and `--help` against the product: their commands run, their snippets come from code that
//! CI runs, and their links resolve.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;
use traccc::{Config, io};

use crate::cli::Shell;
use crate::kaggle::as_kaggle;
use crate::support::*;

/// The root of the repository, relative to the crate's folder, where tests run.
const ROOT: &str = "../..";
/// The code that snippets may be from.
const SOURCES: [&str; 8] = [
    "crates/traccc/examples",
    "crates/traccc-validation/src",
    "examples/own-stage/src",
    "examples/own-kernel",
    "examples/own-kernel/kernel/src",
    "bindings/c/tests/client",
    "bindings/python/examples",
    "bindings/python/tests",
];
/// A command that contains one of these words needs files of other projects or a long run, so only its flags are checked.
const FOREIGN: [&str; 5] = ["odd", ".hepmc3", "muons", "TELESCOPE", " RUN"];

/// Returns the path and the contents of each text file in the repository's `folder`.
fn texts(folder: &str) -> impl Iterator<Item = (PathBuf, String)> {
    let paths =
        fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path());
    paths.filter_map(|path| fs::read_to_string(&path).ok().map(|text| (path, text)))
}

/// Returns the path and the text of each Markdown page of the manual.
fn pages() -> Vec<(PathBuf, String)> {
    let folders = [
        "",
        "docs",
        "data",
        "examples/odd",
        "examples/forward",
        "examples/test-beam",
        "examples/own-kernel",
        "examples/own-stage",
    ];
    folders
        .into_iter()
        .flat_map(texts)
        .filter(|page| page.0.extension() == Some("md".as_ref()))
        .collect()
}

/// Returns the table of cells that the manual makes of the example's test-beam hits, with a Python script.
fn test_beam_cells() -> String {
    let hits = io::Source::from(format!("{ROOT}/examples/test-beam/hits.csv.xz")).text().unwrap();
    let rows = hits.lines().skip(1).map(|row| {
        let [event, plane, column, row] = Vec::from_iter(row.split(','))[..] else {
            panic!("{row}")
        };
        format!(
            "{event},{},{column},{row},1\n",
            1 << 56 | (2 * plane.parse::<u64>().unwrap() + 2) << 36 | 1 << 8
        )
    });
    format!("event,geometry_id,channel0,channel1,value\n{}", String::from_iter(rows))
}

/// Returns a shell whose folder has every file that the manual's commands name.
fn fixtures() -> Shell {
    let (shell, kaggle) = (Shell::new().with_small_events(), as_kaggle());
    fs::rename(shell.path("in"), shell.path("EVENTS")).unwrap();
    fs::rename(kaggle.path("in"), shell.path("KAGGLE")).unwrap();
    fs::rename(kaggle.path("detectors.csv"), shell.path("kaggle-detectors.csv")).unwrap();
    std::os::unix::fs::symlink(fs::canonicalize(DATA).unwrap(), shell.path("data")).unwrap();
    std::os::unix::fs::symlink(
        fs::canonicalize(format!("{ROOT}/examples")).unwrap(),
        shell.path("examples"),
    )
    .unwrap();
    let shell = shell.with("beam.csv", &test_beam_cells());
    let shell = (shell.with("timed.csv", &crate::timing::timed_digitization()))
        .with("regions.csv", "eta_min,eta_max,phi_min,phi_max,z_min,z_max\n0,1,0,1,-50,50\n")
        .with("surfaces.toml", "extrapolation.surfaces = [{ kind = 'beam-line' }]");
    let files = [
        ("detectors.csv", "detectors.csv"),
        ("cells.csv", "segmentation.csv"),
        ("map.txt", "solenoid-rz.txt"),
    ];
    let shell = files.into_iter().fold(shell, |shell, (name, source)| {
        shell.with(name, &data(&format!("trackml/{source}.zst")).text().unwrap())
    });
    for command in [
        "reco EVENTS -o RESULTS",
        "reco EVENTS -o OTHER --preset fast",
        "reco KAGGLE -o KAGGLE_RESULTS --detector kaggle-detectors.csv --field 2T --material sensors",
        "convert EVENTS run.raw",
    ] {
        shell.run(command, 0);
    }
    shell
}

/// Returns the indented lines of `text` that call the program, without their comments.
fn commands(text: &str) -> Vec<String> {
    let joined = text.replace("\\\n", " ");
    let lines = joined.lines().filter(|line| line.starts_with("  ")).map(str::trim);
    let calls = lines.filter(|line| line.starts_with("traccc "));
    calls.map(|line| line.split(" #").next().unwrap().trim().into()).collect()
}

/// Runs `commands` in order, in a copy of `fixtures`. Skips the `known` ones, which made the fixtures.
fn run(commands: &[String], fixtures: &Shell, known: &BTreeSet<String>) {
    let shell = Shell::new();
    let status =
        Command::new("cp").arg("-RP").arg(fixtures.path(".")).arg(shell.path(".")).status();
    assert!(status.unwrap().success());
    let program = Path::new(env!("CARGO_BIN_EXE_traccc"));
    let path =
        format!("{}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap());
    for command in commands.iter().filter(|command| !known.contains(*command)) {
        // There is no GPU, and one event will do.
        let ending = match command {
            _ if command.contains("--devices")
                || FOREIGN.iter().any(|name| command.contains(name)) =>
            {
                " --help"
            }
            _ if command.starts_with("traccc simulate") && !command.contains("--events") => {
                " --events 1"
            }
            _ => "",
        };
        let mut sh = Command::new("sh");
        sh.args(["-c", &format!("{command}{ending}")]).current_dir(shell.path("."));
        let output = sh.env("PATH", &path).env("SLURM_ARRAY_TASK_ID", "1").output().unwrap();
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn every_command_runs() {
    let fixtures = fixtures();
    let [help, _] = fixtures.run("--help", 0);
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help");
    let examples =
        Vec::from_iter(names.map(|name| commands(&fixtures.run(&format!("{name} --help"), 0)[0])));
    assert!(examples.len() > 10 && examples.iter().all(|own| !own.is_empty()));

    let pages = pages().into_iter().map(|page| commands(&page.1));
    let lists = Vec::from_iter(
        pages.chain([commands(&help), examples.concat()]).filter(|list| !list.is_empty()),
    );
    let made =
        ["traccc reco EVENTS -o RESULTS", "traccc convert EVENTS run.raw"].map(String::from).into();
    lists.par_iter().for_each(|list| run(list, &fixtures, &made));
}

#[test]
fn every_flag_is_in_the_manual_and_in_the_completions() {
    let (shell, manual) = (Shell::new(), String::from_iter(pages().into_iter().map(|page| page.1)));
    let scripts =
        ["bash", "zsh"].map(|name| shell.run(&format!("completions {name}"), 0)[0].clone());
    for command in [
        "reco",
        "bench",
        "validate",
        "display",
        "simulate",
        "convert",
        "truth",
        "calibrate",
        "align",
    ] {
        let [help, _] = shell.run(&format!("{command} -h"), 0);
        let words = help.split([' ', '\n']).filter(|word| word.starts_with("--"));
        let flags = words.map(|word| word.trim_end_matches(|c: char| !c.is_alphanumeric()));
        for flag in flags.filter(|flag| !["--output", "--help"].contains(flag)) {
            assert!(
                manual.contains(flag) && scripts.iter().all(|script| script.contains(flag)),
                "{command} {flag}"
            );
        }
    }
}

#[test]
fn every_snippet_is_of_tested_code() {
    let bare = |text: &str| {
        String::from_iter(
            text.lines().map(|line| line.trim_start_matches("//!")).flat_map(str::split_whitespace),
        )
    };
    let (sources, shell) = (
        bare(&String::from_iter(SOURCES.into_iter().flat_map(texts).map(|file| file.1))),
        Shell::new(),
    );
    for (page, text) in pages() {
        for (language, snippet) in
            text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
        {
            let file = shell.path("snippet.toml");
            fs::write(&file, snippet).unwrap();
            match language {
                "toml" if snippet.contains("beam_spot") => {
                    _ = io::read_conditions(&file.into(), &DETECTOR).unwrap()
                }
                "toml" => {
                    io::config::read(&Config::default(), &file.into()).unwrap().check().unwrap()
                }
                // Sketches and equations are not code.
                "text" => {}
                _ => assert!(sources.contains(&bare(snippet)), "{}:\n{snippet}", page.display()),
            }
        }
    }
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |title: &str| {
        title
            .trim()
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "")
            .replace(' ', "-")
    };
    for (page, text) in pages() {
        let links = text.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| {
                    line.starts_with('#') && anchor(line.trim_start_matches('#')) == heading
                })
            };
            assert!(
                target.exists() && (heading.is_empty() || has_heading()),
                "{}: {link}",
                page.display()
            );
        }
    }
}
