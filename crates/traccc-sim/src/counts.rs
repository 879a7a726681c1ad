//! The accounts of a simulation.

use std::fmt;

use serde::Serialize;

use crate::{Fate, SimulatedEvent};

macro_rules! counts {
    ($($(#[$doc:meta])+ $field:ident: $label:literal,)+) => {
        /// What one event holds, or the sum of several. It displays as a table.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
        #[non_exhaustive]
        pub struct Counts {
            $($(#[$doc])+ pub $field: usize,)+
        }

        impl std::ops::AddAssign for Counts {
            fn add_assign(&mut self, other: Self) {
                $(self.$field += other.$field;)+
            }
        }

        impl fmt::Display for Counts {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                $(writeln!(f, "{:<22}{:>12}", $label, self.$field)?;)+
                Ok(())
            }
        }
    };
}

counts! {
    /// Primary vertices that have a particle.
    collisions: "collisions",
    /// The sum of the six fates.
    particles: "particles",
    /// See [`Fate::Escaped`].
    escaped: "  left the detector",
    /// See [`Fate::Neutral`].
    neutral: "  neutral",
    /// See [`Fate::Outside`].
    outside: "  started outside",
    /// See [`Fate::Stopped`].
    stopped: "  stopped",
    /// See [`Fate::Looper`].
    loopers: "  ended as loopers",
    /// See [`Fate::Lost`].
    lost: "  lost on the way",
    /// Crossings of modules that are not dead.
    hits: "hits",
    /// Hits that fired no cell.
    unseen_hits: "  with no cell",
    /// Cells that fired.
    cells: "cells",
    /// Clusters, or smeared hits; with noise.
    measurements: "measurements",
    /// Measurements of several hits.
    merged: "  merged",
    /// Measurements of no hit.
    noise: "  of noise",
}

impl SimulatedEvent {
    /// What it holds, and what became of its particles.
    pub fn counts(&self) -> Counts {
        let with = |fate| self.fates.iter().filter(|&&other| other == fate).count();
        let vertices = self.particles.iter().map(|particle| particle.barcode.primary_vertex);
        Counts {
            collisions: std::collections::BTreeSet::from_iter(vertices).len(),
            particles: self.particles.len(),
            escaped: with(Fate::Escaped),
            neutral: with(Fate::Neutral),
            outside: with(Fate::Outside),
            stopped: with(Fate::Stopped),
            loopers: with(Fate::Looper),
            lost: with(Fate::Lost),
            hits: self.hits.len(),
            unseen_hits: self.hits.iter().filter(|hit| hit.measurement.is_none()).count(),
            cells: self.cells.as_ref().map_or(0, Vec::len),
            measurements: self.measurements.len(),
            merged: self.measurements.iter().filter(|m| m.hits.len() > 1).count(),
            noise: self.measurements.iter().filter(|m| m.hits.is_empty()).count(),
        }
    }
}
