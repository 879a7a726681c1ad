//! Tests on small synthetic events, whose figures can be worked out on paper.

mod files;
mod finding;
mod fitting;
mod jets;
mod losses;
mod matching;
mod reports;
mod support;
mod tails;
