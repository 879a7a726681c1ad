//! The whole chain, on the detector and the events in `data/`, and on simulated ones.

mod cli;
mod clustering;
mod conditions;
mod detector_cli;
mod detectors;
mod fit;
mod gpu;
mod invariance;
mod navigation;
mod seeding;
mod shared;
mod simulated;
mod studies;
mod support;
mod validation;
mod work;
