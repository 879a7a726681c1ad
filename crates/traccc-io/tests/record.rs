//! `run.json` is written as a stream, and reads back as the same record.

use std::io;

use traccc_io::run::{Entry, Record, Shards};

fn entry(event: u64) -> Entry {
    let mut entry = Entry::default();
    (entry.event, entry.error) = (event, Some("\n  \"events\": [".into()));
    entry
}

#[test]
fn each_event_takes_one_line_and_is_read_back() {
    let (mut record, mut bytes) = (Record::default(), Vec::new());
    (record.events, record.shards) = (vec![entry(1)], Some(Shards { listed: vec![0], of: 2 }));
    record.clone().write(&mut bytes, [2, 3].map(entry).map(Ok).into_iter()).unwrap();
    let lines = str::from_utf8(&bytes).unwrap().lines();
    assert_eq!(lines.filter(|line| line.starts_with("    {\"event\":")).count(), 3);
    record.events.extend([2, 3].map(entry));
    assert_eq!(serde_json::from_slice::<Record>(&bytes).unwrap(), record);
}

#[test]
fn an_entry_that_cannot_be_read_fails_the_writing() {
    let entries = [Err(io::Error::other("the journal is gone"))].into_iter();
    let error = Record::default().write(&mut Vec::new(), entries).unwrap_err();
    assert_eq!(error.to_string(), "the journal is gone");
}
