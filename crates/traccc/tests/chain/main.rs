//! The whole chain, on the detector and the events in `data/`.

mod cli;
mod clustering;
mod fit;
mod gpu;
mod invariance;
mod navigation;
mod seeding;
mod studies;
mod support;
mod validation;
mod work;
