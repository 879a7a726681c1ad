//! Alignment and calibration from tracks, with no truth. It needs the feature `alignment`.
//!
//! ```no_run
//! use traccc::alignment::{Options, Run, align, calibrate};
//! use traccc::{Reconstructor, io};
//!
//! let detector = io::DetectorFiles::trackml().read()?;
//! let events = io::EventSource::open("run.raw".as_ref(), &io::EventKind::Cells, &detector)?;
//! let builder = Reconstructor::builder(&detector);
//!
//! let alignment = align(&[Run::new(&builder, &events)], &Options::default(), |step| println!("{step}"))?;
//! let builder = builder.conditions(alignment.conditions);
//! let calibrated = calibrate(&Run::new(&builder, &events), 0.5)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use traccc_alignment::*;

use crate::{Event, Reconstruction, ReconstructorBuilder, TrackLayout};

impl Tracker for ReconstructorBuilder {
    fn setup(&self) -> Setup {
        let own = self.chain_setup();
        Setup {
            detector: own.detector.clone(),
            field: own.field.clone(),
            conditions: own.conditions.clone(),
            config: own.config.clone(),
            input: own.options.input,
            until: crate::Until::Tracks,
            measurements: false,
        }
    }

    fn layout(&self, setup: &Setup) -> Result<TrackLayout, crate::Error> {
        Ok(self.with_setup(setup).build()?.track_layout().clone())
    }

    fn reconstruct(
        &self,
        setup: &Setup,
        events: &mut (dyn Iterator<Item = Event> + Send),
        deliver: &mut (dyn FnMut(Reconstruction) + Send),
    ) -> Result<(), crate::Error> {
        self.with_setup(setup).build()?.for_each_in_order(events, deliver)
    }
}
