//! The simulation against formulas and against files whose answers are known.

mod cells;
mod collisions;
mod conditions;
mod files;
mod hepmc;
mod material;
mod support;
mod transport;
