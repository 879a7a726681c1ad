//! The stage that makes each event's trigger decision.
#![allow(unsafe_code)]

use algebra::{Real, Scalar};
use traccc_model::Error;
use traccc_model::config::{self, LineKind};
use traccc_model::records::mix;
use vecmem::View;

use super::{
    BY_STAGE, Decide, Decisions, EventSummary, FiredLines, LineCuts, ONE_TRACK, TWO_TRACKS,
};
use crate::fitting::Tracks;
use crate::runtime::{
    Const, Constant, Constants, Data, InputWriter, Launcher, Placer, Region, Rows, Stage,
};
use crate::vertexing::{PrimaryVertices, SecondaryVertices};

/// Converts a trigger line's settings for the kernel. A cut that is not set lets everything pass.
pub(super) fn line_cuts<S: Real>(line: &config::Line) -> LineCuts<S> {
    LineCuts {
        min_pt: S::of(line.min_pt),
        min_ip_significance: S::of(line.min_ip_significance),
        max_chi2_per_ndf: S::of(line.max_chi2_per_ndf),
        min_pair_pt: S::of(line.min_pair_pt.unwrap_or(0.0)),
        mass: line.mass.unwrap_or([0.0, f64::INFINITY]).map(S::of),
        min_flight_significance: S::of(line.min_flight_significance.unwrap_or(0.0)),
        min_cos_pointing: S::of(line.min_cos_pointing.unwrap_or(f64::NEG_INFINITY)),
        charge: line.charge.map_or([0, 2], |charge| [charge; 2]),
        kind: match line.kind {
            LineKind::TwoTrack => TWO_TRACKS,
            LineKind::Stage => BY_STAGE,
            _ => ONE_TRACK,
        },
        prescale: line.prescale,
        name_hash: line.name.bytes().fold(0, |hash, byte| mix(hash ^ u32::from(byte))),
        padding: [0; 3],
    }
}

/// The trigger menu: the lines in the order of the configuration.
#[derive(Clone, Copy)]
pub(crate) struct Menu<S: Real>(View<LineCuts<S>>);

impl<S: Real> Constant for Menu<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let lines = &constants.config().selections.lines;
        let lacks_input = |line: &&config::Line| match line.kind {
            LineKind::TwoTrack => !constants.is_made::<SecondaryVertices<S>>(),
            LineKind::Stage => !constants.is_made::<FiredLines>(),
            _ => false,
        };
        if let Some(line) = lines.iter().find(lacks_input) {
            let cause = format!("no stage makes what the line `{}` selects on", line.name);
            return Err(Error::Sequence { stage: <Select as Stage<S>>::NAME, cause });
        }
        constants.store(&Vec::from_iter(lines.iter().map(line_cuts))).map(Self)
    }
}

impl<S: Real> Data<S> for FiredLines {
    const NAME: &'static str = "fired lines";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let lines = placer.setup().config.selections.lines.len();
        Self { flags: placer.zeroed(placer.events() * lines), lines: lines as u32 }
    }
}

impl<S: Real> Data<S> for Decisions {
    const NAME: &'static str = "decisions";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self {
            summaries: placer.view(Region::Input, placer.events()),
            records: placer.output(true, Rows::Events, placer.events()),
        }
    }

    fn write_input(&self, input: &mut InputWriter<'_>) -> Result<(), Error> {
        let (events, max_cells) =
            (input.original_events(), input.setup.config.selections.max_cells);
        for (summary, event) in input.slice_mut(self.summaries).iter_mut().zip(events) {
            *summary = EventSummary::new(event.number(), event.contents().occupancy, max_cells);
        }
        Ok(())
    }
}

/// Applies every trigger line and its prescale to each event.
pub(crate) struct Select;

// SAFETY: one thread writes each event's decision, and the menu has no line whose input is missing.
unsafe impl<S: Real> Stage<S> for Select {
    const NAME: &'static str = "selections";
    type Inputs = (
        Const<Menu<S>>,
        Tracks<S>,
        PrimaryVertices<S>,
        Option<SecondaryVertices<S>>,
        Option<FiredLines>,
    );
    type Outputs = (Decisions,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (Const(Menu(lines)), tracks, primaries, secondaries, fired) = inputs;
        let (decisions,) = outputs;
        let no_secondaries =
            SecondaryVertices { tracks, offsets: tracks.track_offsets, vertices: View::default() };
        let (secondaries, fired) =
            (secondaries.unwrap_or(no_secondaries), fired.unwrap_or_default());
        launcher.blocks(Decide { lines, tracks, primaries, secondaries, fired, decisions });
    }
}
