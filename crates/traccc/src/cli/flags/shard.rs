//! The flag `--shard I/N`, which splits a run among several processes.

use std::ops::Range;
use std::str::FromStr;

/// Part `index` of `count` consecutive parts of the events. Their lengths differ by at most one.
#[derive(Clone, Copy)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.trim().parse::<u32>().ok().map(|number| number as usize);
        match text.split_once('/').and_then(|(index, count)| number(index).zip(number(count))) {
            Some((index, count)) if index < count => Ok(Self { index, count }),
            _ => Err("expected I/N, with I from 0 to N − 1"),
        }
    }
}

impl Shard {
    /// Returns `shard-I-of-N`, with which the names of this shard's files begin.
    pub fn name(self) -> String {
        format!("shard-{}-of-{}", self.index, self.count)
    }

    /// Returns the shard whose [`name`](Self::name) is `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        name.strip_prefix("shard-")?.replace("-of-", "/").parse().ok()
    }

    /// Returns this shard's part of the event indices `all`.
    pub fn of(self, all: &Range<usize>) -> Range<usize> {
        let bound = |index| all.start + all.len() * index / self.count;
        bound(self.index)..bound(self.index + 1)
    }
}
