//! `--shard I/N`.

use std::ops::Range;
use std::str::FromStr;

/// One of `count` runs of consecutive events, whose lengths differ by one at most.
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
    /// Its part of `places`.
    pub fn of(self, places: &Range<usize>) -> Range<usize> {
        let bound = |index| places.start + places.len() * index / self.count;
        bound(self.index)..bound(self.index + 1)
    }
}
