//! What the commands and the library's writers may replace, and what they leave behind.

use std::fs::{self, Permissions};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use traccc::io::output::OutputFolder;
use traccc::io::{write_new, write_whole};

use crate::cli::Shell;
use crate::faults::contents;
use crate::runs::{APPARATUS, cells, make_pipe, with_events};

#[test]
fn a_file_is_replaced_whole_through_its_link_and_keeps_its_mode() {
    let shell = Shell::new().with("in/real", "old");
    let (real, link) = (shell.path("in/real"), shell.path("link"));
    symlink("in/real", &link).unwrap();
    fs::set_permissions(&real, Permissions::from_mode(0o600)).unwrap();
    let failing = |out: &mut (dyn io::Write + Send)| {
        out.write_all(&[0; 1 << 17]).and(Err(io::Error::other("no more")))
    };
    assert_eq!(write_whole(&link, failing).unwrap_err().cause, "no more");
    assert_eq!((&*shell.read("in/real"), contents(&shell, "in").len()), ("old", 1));

    write_whole(&link, |out| out.write_all(b"new")).unwrap();
    assert!(link.is_symlink() && shell.read("in/real") == "new");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    write_new(&link, |out| out.write_all(b"new")).unwrap();
    for other in ["", "ne", "neu", "newer"] {
        let error = write_new(&link, |out| out.write_all(other.as_bytes())).unwrap_err();
        assert!(error.cause.contains("--overwrite"), "{other}");
    }

    fs::set_permissions(&real, Permissions::from_mode(0o444)).unwrap();
    assert!(write_whole(&link, |_| Ok(())).unwrap_err().cause.contains("read-only"));
    assert_eq!(shell.read("in/real"), "new");
    fs::remove_file(&real).unwrap();
    write_whole(&link, |out| out.write_all(b"first")).unwrap();
    assert!(link.is_symlink() && shell.read("in/real") == "first");
    symlink("loop", shell.path("loop")).unwrap();
    assert!(write_whole(&shell.path("loop"), |_| Ok(())).unwrap_err().cause.contains("loop"));
}

#[test]
fn a_set_of_files_is_replaced_only_once_the_new_one_is_complete() {
    let shell = Shell::new().with("in/a.csv", "1").with("in/b.csv", "2").with("in/notes", "mine");
    let before = contents(&shell, "in");
    let open = |overwrite| {
        OutputFolder::open(&shell.path("in"), overwrite, |file| file.extension().is_some())
    };
    let write =
        |folder: &OutputFolder, text: &str| folder.write("a.csv", |out| write!(out, "{text}"));
    let folder = open(false).unwrap();
    assert!(open(true).unwrap_err().cause.contains("another run is writing"));
    assert!(write(&folder, "3").unwrap_err().cause.contains("--overwrite"));
    write(&folder, "1").unwrap();
    assert!(folder.finish().unwrap_err().file.ends_with("b.csv"));
    write(&open(true).unwrap(), "3").unwrap();
    assert_eq!(contents(&shell, "in"), before);

    let folder = open(true).unwrap();
    write(&folder, "3").and_then(|()| folder.finish()).unwrap();
    assert!(contents(&shell, "in").into_values().eq([b"3".to_vec(), b"mine".to_vec()]));
}

#[test]
fn no_command_replaces_an_input_under_any_name() {
    let shell = with_events().with("settings.toml", "").with("conditions.toml", "version = 1");
    let shell = shell.with("map.txt", "0 -900 0 2\n0 900 0 2\n900 -900 0 2\n900 900 0 2\n");
    shell.reco("a -o r", 0);
    shell.run("truth a -o t", 0);
    shell.run(&format!("convert a a.raw {APPARATUS}"), 0);
    let commands = [
        ("display a.raw -o OUT.html", "a.raw"),
        ("display a.raw -o OUT.html", "a.raw.simulation.json"),
        ("display a r -o OUT.html", "r/run.json"),
        ("display a --field map.txt -o OUT.html", "map.txt"),
        ("bench a --config settings.toml --json OUT.json", "settings.toml"),
        ("bench a --json OUT.json", "a/simulation.json"),
        ("calibrate a -o OUT.csv", "detector.csv"),
        ("calibrate a --conditions conditions.toml -o OUT.csv", "conditions.toml"),
        ("convert map.txt OUT.txt", "map.txt"),
        ("convert a OUT.raw", "a/event000000003-hits.csv"),
        ("simulate -i a -o OUT.raw", "a/event000000000-particles_initial.csv"),
        ("submission a r -o OUT.csv", "r/event000000001-tracks.csv"),
        ("reco a --tracks t -o OUT", "t/event000000000-tracks.csv"),
        ("reco a --config settings.toml -o OUT", "settings.toml"),
        ("detector draw -o OUT", "detector.csv"),
        ("validate a r --compare t --html OUT.html", "t/event000000000-seeds.csv"),
        ("truth a -o OUT", "a/event000000000-cells.csv"),
    ];
    for (index, (command, input)) in commands.into_iter().enumerate() {
        let (before, command) =
            (fs::read(shell.path(input)).unwrap(), command.replace("OUT", &format!("out{index}")));
        let mut link = shell.path(command.rsplit(' ').next().unwrap());
        if link.extension().is_none() {
            fs::create_dir(&link).unwrap();
            link.push(if command.contains("draw") {
                "rz.svg"
            } else {
                "event000000002-tracks.csv"
            });
        }
        let make = if index % 2 == 0 { symlink } else { fs::hard_link };
        make(shell.path(input), link).unwrap();
        let flags =
            if command.starts_with(['v', 't']) { String::new() } else { format!(" {APPARATUS}") };
        shell.fails(&format!("{command} --overwrite{flags}"), "it is an input too");
        assert!(fs::read(shell.path(input)).unwrap() == before, "{command}");
    }
}

#[test]
fn data_is_replaced_only_by_itself_or_with_overwrite() {
    let shell = with_events();
    let snapshot = |name: &str| match shell.path(name).is_dir() {
        true => contents(&shell, name).into_values().collect(),
        false => vec![fs::read(shell.path(name)).unwrap()],
    };
    let map = |tesla| format!("0 -9 0 {tesla}\n0 9 0 2\n9 -9 0 2\n9 9 0 2\n");
    fs::write(shell.path("one.txt"), map(1)).and(fs::write(shell.path("two.txt"), map(2))).unwrap();
    for (command, [first, second], output) in [
        ("convert X OUT", ["a", "b"], "events.raw"),
        ("convert X OUT", ["a", "--events 2 a"], "cells"),
        ("convert X OUT", ["one.txt", "two.txt"], "map.csv"),
        ("simulate --events 1 --particles 5 --seed X -o OUT", ["1", "2"], "simulated.raw"),
        ("simulate --particles 5 --events X -o OUT", ["2", "1"], "simulated"),
        ("truth X -o OUT", ["a", "b --max-events 2"], "true"),
    ] {
        let flags =
            if command.starts_with("truth") { String::new() } else { format!(" {APPARATUS}") };
        let with =
            |own, output| format!("{}{flags}", command.replace('X', own).replace("OUT", output));
        shell.run(&with(first, output), 0);
        let before = snapshot(output);
        shell.run(&with(first, output), 0);
        shell.fails(&with(second, output), "--overwrite");
        assert!(snapshot(output) == before, "{output}");
        let fresh = format!("fresh-{output}");
        shell.run(&format!("{} --overwrite", with(second, output)), 0);
        shell.run(&with(second, &fresh), 0);
        assert!(snapshot(output) == snapshot(&fresh), "{output}");
    }

    fs::write(shell.path(&cells("a", 2)), "junk").unwrap();
    for output in ["events.raw", "cells"] {
        let before = snapshot(output);
        shell.fails(
            &format!("convert a {output} --overwrite {APPARATUS}"),
            "event000000002-cells.csv",
        );
        assert!(snapshot(output) == before, "{output}");
    }
}

#[test]
fn a_report_replaces_a_report_and_no_data() {
    let shell = with_events().with("digitization.json", r#"{"entries": []}"#);
    shell.reco("a -o r", 0);
    for _ in 0..2 {
        shell.run("validate a r --json r/report --html a/report.html --plots r", 0);
    }
    for name in ["digitization.json", "b/event000000000-hits.csv", "b/simulation.json"] {
        shell.fails(&format!("validate a r --json {name}"), "is no earlier report or page");
        shell.fails(&format!("display a {APPARATUS} -o {name}"), "is no earlier report or page");
    }
    shell.run("validate a r --json digitization.json --overwrite", 0);
    assert_eq!(shell.json("digitization.json")["events"], 4);

    // Standard output is a file, which gets the table and then the report.
    symlink("/dev/fd/1", shell.path("stdout")).unwrap();
    let mut command = shell.command("validate a r --json stdout");
    assert!(
        command.stdout(fs::File::create(shell.path("log")).unwrap()).status().unwrap().success()
    );
    let expected = shell.run("validate a r", 0)[0].clone() + &shell.read("r/report");
    assert_eq!(shell.read("log"), expected);
}

#[test]
fn a_signal_leaves_no_hidden_file() {
    let shell = with_events();
    make_pipe(&shell, &cells("a", 3));
    for (signal, number) in [("INT", 2), ("TERM", 15)] {
        let mut child = shell.command(&format!("convert a in/a.raw {APPARATUS}")).spawn().unwrap();
        // This waits until the program reads the pipe, by which time it has started its output.
        let _pipe = fs::File::create(shell.path(&cells("a", 3))).unwrap();
        assert_eq!(contents(&shell, "in").len(), 1);
        let kill = format!("kill -{signal} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        assert!(contents(&shell, "in").is_empty());
    }
}

#[test]
fn a_closed_or_full_stream_causes_no_panic() {
    let shell = with_events().with(&cells("a", 2), "junk");
    let sound = make_pipe(&shell, &cells("a", 0));
    let mut command =
        shell.command(&format!("reco a -o r --keep-going -v --backend cpu {APPARATUS}"));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stderr.take().unwrap()).read_line(&mut String::new()).unwrap();
    fs::write(shell.path(&cells("a", 0)), sound).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert_eq!(shell.json("r/run.json")["events"].as_array().unwrap().len(), 4);

    if cfg!(target_os = "linux") {
        let full = || fs::File::options().write(true).open("/dev/full").unwrap();
        let status = shell.command("config").stdout(full()).stderr(full()).status().unwrap();
        assert_eq!(status.code(), Some(1));
    }
}
