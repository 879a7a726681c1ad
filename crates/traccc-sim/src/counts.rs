//! Counts of the particles, hits, cells and measurements in simulated events.

use std::fmt;

use serde::Serialize;

use crate::{Fate, SimulatedEvent};

macro_rules! counts {
    ($($(#[$doc:meta])+ $field:ident: $label:literal,)+) => {
        /// The numbers of objects in one simulated event, or their sum over several. `Display`
        /// prints them as a table.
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
    /// Number of primary vertices that have at least one particle.
    collisions: "collisions",
    /// Number of generated particles, which is the sum of the counts of each [`Fate`].
    particles: "particles",
    /// Number of particles that left the detector ([`Fate::Escaped`]).
    escaped: "  left the detector",
    /// Number of neutral particles ([`Fate::Neutral`]).
    neutral: "  neutral",
    /// Number of particles that started outside the detector ([`Fate::Outside`]).
    outside: "  started outside",
    /// Number of particles that stopped in material ([`Fate::Stopped`]).
    stopped: "  stopped",
    /// Number of particles that reached the maximum number of turns ([`Fate::Looper`]).
    loopers: "  ended as loopers",
    /// Number of particles whose propagation failed ([`Fate::Lost`]).
    lost: "  lost on the way",
    /// Number of hits, that is, crossings of modules that are not dead.
    hits: "hits",
    /// Number of hits that fired no cell.
    unseen_hits: "  with no cell",
    /// Number of cells above threshold.
    cells: "cells",
    /// Number of clusters or smeared hits, including those from noise.
    measurements: "measurements",
    /// Number of measurements to which several hits contributed.
    merged: "  merged",
    /// Number of measurements that come from noise alone.
    noise: "  of noise",
}

impl SimulatedEvent {
    /// Counts the event's collisions, particles by fate, hits, cells and measurements.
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
