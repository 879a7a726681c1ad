//! The whole chain, on the detector and the events in `data/`, and on simulated ones.

mod alignment;
mod alignment_cli;
mod analysis;
mod any_detector;
mod apparatus;
mod back_ends;
mod beam;
mod cli;
mod clustering;
mod conditions;
mod cosmics;
mod crowded_modules;
mod detector_cli;
mod detector_losses;
mod detectors;
mod display;
mod driver;
mod edge_cells;
mod edge_tracks;
mod electrons;
mod embedding;
mod family;
mod faults;
mod fit;
#[cfg(unix)]
mod fork;
mod forms;
mod geant4;
mod gpu;
mod hard_events;
mod invariance;
mod kaggle;
mod losses;
#[cfg(unix)]
mod manual;
mod memory;
mod misfits;
mod navigation;
mod opencl;
#[cfg(unix)]
mod outputs;
mod parquet;
mod raw;
mod refit;
mod regions;
mod released;
#[cfg(unix)]
mod run_tables;
#[cfg(unix)]
mod runs;
mod saved;
mod seam;
mod seeding;
mod selections;
mod sequence;
mod shards;
mod shared;
mod simulated;
mod soundness;
mod spectrometer;
mod studies;
mod support;
mod telescopes;
mod tilted_beam;
mod timing;
mod unequal_cells;
mod validation;
mod vertices;
mod work;
