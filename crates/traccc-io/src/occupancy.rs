//! Detects from an event's cells that the digitization has half of the true pitch.
//!
//! Such a digitization covers its modules exactly, so nothing is wrong with the detector by itself.
//! But the event's channel numbers all lie in the lower half of each axis.
#![allow(clippy::disallowed_methods, reason = "nothing here runs on a GPU")]

use std::collections::HashSet;

use traccc_model::Detector;

use crate::{Error, Source};

/// The number of modules that must have cells before the check can fail. The chance that the cells
/// of so many modules all lie in the lower half by accident is at most 2⁻⁴⁰.
const MIN_MODULES: usize = 40;

/// The fraction of the first axis that the highest channel must exceed for the check to fail. With
/// half the true pitch it comes close to 0.5, and an event of only low channels is no evidence.
const MIN_REACH: f64 = 0.45;

/// How far an event's cells reach along the axes of their modules.
pub(crate) struct Occupancy<'a> {
    detector: &'a Detector,
    /// The identifiers of the modules on which cells have been recorded.
    modules: HashSet<u64>,
    /// The highest channel on each axis, as a fraction of the number of channels.
    reach: [f64; 2],
}

impl<'a> Occupancy<'a> {
    pub fn new(detector: &'a Detector) -> Self {
        Self { detector, modules: HashSet::new(), reach: [0.0; 2] }
    }

    fn is_in_lower_half(&self) -> bool {
        self.reach.iter().all(|&reach| reach < 0.5)
    }

    /// Records a cell. Once any cell has been in the upper half of an axis, further calls do
    /// nothing.
    pub fn add(&mut self, module: u64, channels: [u32; 2]) {
        if self.is_in_lower_half()
            && let Some(cells) = self.detector.segmentation(module)
        {
            self.modules.insert(module);
            for axis in 0..2 {
                let share = f64::from(channels[axis]) / f64::from(cells.bins[axis]);
                self.reach[axis] = self.reach[axis].max(share);
            }
        }
    }

    /// Fails if the cells of the event in `source` end at the middle of their modules.
    pub fn check(&self, source: &Source) -> Result<(), Error> {
        let modules = self.modules.len();
        if self.is_in_lower_half() && self.reach[0] > MIN_REACH && modules >= MIN_MODULES {
            let cause = format!(
                "the digitization does not fit the cells: on all {modules} modules, the channels \
                 end at half of their range. Give one with the true pitch, which seems twice as large"
            );
            return Err(Error::in_file(source, cause));
        }
        Ok(())
    }
}
