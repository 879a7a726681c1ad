//! The whole chain, on the detector and the events in `data/`, and on simulated ones.

mod cli;
mod clustering;
mod conditions;
mod detector_cli;
mod detectors;
mod family;
mod faults;
mod fit;
mod gpu;
mod invariance;
mod kaggle;
mod navigation;
mod raw;
mod seeding;
mod selections;
mod sequence;
mod shared;
mod simulated;
mod studies;
mod support;
mod validation;
mod vertices;
mod work;
