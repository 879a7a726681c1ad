//! Splitting one run into several with `--shard`.

use std::fs;

use crate::cli::Shell;
use crate::faults::contents;

#[test]
fn shards_in_one_folder_leave_the_bytes_of_one_run() {
    let shell = Shell::new().with_small_events();
    shell.run("convert in in.raw", 0);
    shell.run("reco in -o whole", 0);
    // With five shards, some get no event.
    for (input, count) in [("in", 2), ("in.raw", 5)] {
        let shard =
            |index| shell.run(&format!("reco {input} -o {count} --shard {index}/{count}"), 0);
        shard(1);
        assert_eq!(
            shell.json(&format!("{count}/run.json"))["shards"],
            serde_json::json!({ "listed": [1], "of": count })
        );
        std::thread::scope(|scope| {
            for index in (0..count).filter(|&index| index != 1) {
                scope.spawn(move || shard(index));
            }
        });
        let mut files = contents(&shell, &count.to_string());
        let records =
            files.extract_if(.., |name, _| name.as_encoded_bytes().starts_with(b"shard-"));
        assert_eq!(records.count(), count);
        assert!(files == contents(&shell, "whole"), "{input}");
    }
    for wrong in ["2/2", "1", "0/0", "a/b"] {
        assert!(shell.run(&format!("reco in --shard {wrong}"), 2)[1].contains("I from 0 to N"));
    }
}

#[test]
fn a_shard_of_other_settings_is_not_merged() {
    let shell = Shell::new().with_small_events();
    shell.run("reco in -o out --shard 0/2 --preset fast", 0);
    shell.fails("reco in -o out --shard 1/2", "other settings");
    shell.run("reco in -o out --shard 1/2 --overwrite", 0);
    assert_eq!(shell.json("out/run.json")["shards"]["listed"], serde_json::json!([1]));
}

#[test]
fn a_shard_resumes_by_itself() {
    let shell = Shell::new().with_small_events();
    shell.run("reco in -o whole", 0);
    let last = shell.path("in/event000000002-cells.csv.zst");
    let sound = fs::read(&last).unwrap();
    fs::write(&last, "nonsense").unwrap();
    shell.fails("reco in -o out --shard 1/2", "event000000002-cells.csv");
    fs::write(&last, sound).unwrap();
    shell.run("reco in -o out --shard 0/2", 0);
    assert!(
        shell.run("reco in -o out --shard 1/2 --resume", 0)[1].contains("resuming after 1 of 2")
    );
    assert_eq!(shell.read("out/run.json"), shell.read("whole/run.json"));
}

#[test]
fn validate_takes_the_folders_of_shards_together() {
    let shell = Shell::new().with_small_events();
    for command in ["reco in -o whole", "reco in -o a --shard 0/2", "reco in -o b --shard 1/2"] {
        shell.run(command, 0);
    }
    shell.run("validate in whole --label x --json whole.json", 0);
    shell.run("validate in b a --label x --json parts.json", 0);
    assert_eq!(shell.json("parts.json"), shell.json("whole.json"));
    shell.fails("validate in a whole", "event 0");
}
