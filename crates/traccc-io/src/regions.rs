//! Reads the regions of interest of a run's events.

use std::collections::HashMap;

use traccc_model::{Event, RegionOfInterest};

use crate::table::{EVENT_COLUMN, Table};
use crate::{Error, Source};

/// The regions of interest of each event of a run.
#[derive(Clone, Debug)]
pub struct RegionTable {
    /// The name of the file, for error messages.
    name: String,
    /// The regions by event number. The key `None` stands for every event.
    by_event: HashMap<Option<u64>, Vec<RegionOfInterest>>,
}

impl RegionTable {
    /// Reads a table with a row for each region: `eta_min`, `eta_max`, `phi_min`, `phi_max`, `z_min` and `z_max`. A
    /// column `event` gives the number of its event. Without one, every event has all the regions.
    ///
    /// Fails if the table is malformed or has no rows, if a region is empty, or if an event has too many.
    pub fn read(source: &Source) -> Result<Self, Error> {
        let names = ["eta_min", "eta_max", "phi_min", "phi_max", "z_min", "z_max"];
        let (table, mut by_event) = (Table::read(source, &names)?, HashMap::<_, Vec<_>>::new());
        let (columns, event) = (table.columns(names)?, table.optional(EVENT_COLUMN)?);
        table.for_each_row(|row| {
            let [eta_min, eta_max, phi_min, phi_max, z_min, z_max] = row.get_all(columns)?;
            let region =
                RegionOfInterest::new([eta_min, eta_max], [phi_min, phi_max], [z_min, z_max]);
            let regions =
                by_event.entry(event.map(|column| row.get(column)).transpose()?).or_default();
            if regions.len() == Event::MAX_REGIONS {
                return Err(
                    row.error(format!("an event may have at most {} regions", Event::MAX_REGIONS))
                );
            }
            regions.push(region.map_err(|cause| row.error(cause))?);
            Ok(())
        })?;
        if by_event.is_empty() {
            return Err(Error::in_file(source, "the table has no region"));
        }
        Ok(Self { name: source.to_string(), by_event })
    }

    /// Returns `event` with its regions. Fails if the table has none for its number.
    pub fn attach(&self, event: Event) -> Result<Event, Error> {
        let number = event.number();
        match self.by_event.get(&Some(number)).or(self.by_event.get(&None)) {
            Some(regions) => Ok(event.with_regions(regions.clone())),
            None => Err(Error::in_file(&self.name, format!("event {number} has no region"))),
        }
    }

    /// Returns a digest of the regions, which does not depend on how their file is written.
    #[doc(hidden)]
    pub fn digest(&self) -> crate::run::Digest {
        let mut events = Vec::from_iter(&self.by_event);
        events.sort_unstable_by_key(|entry| entry.0);
        let words = events.into_iter().flat_map(|(event, regions)| {
            let bounds = regions
                .iter()
                .flat_map(|region| [region.eta(), region.phi(), region.z()])
                .flatten();
            [event.unwrap_or(u64::MAX), regions.len() as u64]
                .into_iter()
                .chain(bounds.map(f64::to_bits))
        });
        crate::run::Digest::of_words(&Vec::from_iter(words))
    }
}
