//! Tests of the simulation against formulas, and against files with known answers.

mod cells;
mod collisions;
mod conditions;
mod files;
mod hepmc;
mod material;
mod support;
mod transport;
