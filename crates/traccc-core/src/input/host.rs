//! The stages that copy cells or raw records to the device, and the stage that decodes the records.
//! A *raw record* is one event as a raw file stores it.
#![allow(unsafe_code)]

use algebra::{Real, Scalar};
use traccc_model::records::ModuleCells;
use traccc_model::{Error, Event, Input};

use super::decode::{RawRecords, RecordLayout, TILE_WORDS};
use super::{Cells, CheckChannels, DecodeRecords};
use crate::batch::Batch;
use crate::readout::Readout;
use crate::runtime::{COPY_IN, Const, Data, InputWriter, Launcher, Placer, Region, Setup, Stage};

/// Returns the number of modules in the detector.
pub(crate) fn modules(setup: &Setup) -> u32 {
    setup.detector.geometry().modules().len() as u32
}

impl<S: Real> Data<S> for Batch {
    const NAME: &'static str = "batch";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self {
            events: placer.count(),
            counters: placer.counters(),
            counts_work: placer.setup().options.counts_work.into(),
        }
    }

    fn write_input(&self, input: &mut InputWriter<'_>) -> Result<(), Error> {
        input.sum(self.events, |_| 1);
        Ok(())
    }
}

impl<S: Real> Data<S> for Cells {
    const NAME: &'static str = "cells";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (room, setup) = (placer.room, placer.setup());
        let is_decoded = setup.options.input == Input::Raw;
        let [small, bulk] =
            if is_decoded { [Region::Device; 2] } else { [Region::Input, Region::Staged] };
        let has_times = setup.config.clustering.time_window.is_some() || setup.detector.has_time();
        let cells = Self {
            cells: placer.view(bulk, room.cells),
            times: placer.view(small, if has_times { room.cells } else { 0 }),
            runs: placer.view(small, room.active_modules + 1),
            cell_count: placer.count(),
            run_count: placer.count(),
        };
        if !is_decoded {
            placer.receive_event_words(cells.cells.cast());
        }
        cells
    }

    fn write_input(&self, input: &mut InputWriter<'_>) -> Result<(), Error> {
        input.sum(self.run_count, |event| event.contents().run_count);
        input.sum(self.cell_count, Event::cell_count);
        if input.is_repeat || input.setup.options.input == Input::Raw {
            return Ok(());
        }
        let (events, modules) = (input.events(), modules(input.setup));
        write_runs(input.slice_mut(self.runs), modules, events.clone());
        let mut slots = input.slice_mut(self.times);
        for event in events {
            let Some(own) = slots.split_off_mut(..event.cell_count()) else { break };
            match event.contents().times {
                [] => own.fill(0.0),
                times => own.copy_from_slice(times),
            }
        }
        Ok(())
    }
}

/// Writes the runs of all `events`, and then one entry that marks their end. A run is the
/// consecutive cells of one module; its first cell and its slot are renumbered from the event to
/// the batch.
fn write_runs<'a>(
    batch_runs: &mut [ModuleCells],
    modules: u32,
    events: impl Iterator<Item = &'a Event>,
) {
    let (mut next, mut end) = (0, ModuleCells { start: 0, slot: 0 });
    for event in events {
        let runs = event.contents().runs;
        for (slot, run) in batch_runs[next..].iter_mut().zip(runs) {
            *slot = ModuleCells { start: end.start + run.start, slot: end.slot + run.slot };
        }
        next += runs.len();
        end =
            ModuleCells { start: end.start + event.cell_count() as u32, slot: end.slot + modules };
    }
    batch_runs[next] = end;
}

/// Returns the number of tiles in the raw record of `event`. A tile is the part that one block
/// decodes.
fn tiles(event: &Event) -> usize {
    event.words().0.len().div_ceil(TILE_WORDS as usize)
}

impl<S: Real> Data<S> for RawRecords {
    const NAME: &'static str = "raw records";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let words = placer.view(Region::Fetched, placer.room.words);
        placer.receive_event_words(words);
        Self {
            words,
            records: placer.view(Region::Input, placer.room.events),
            tiles: placer.count(),
            has_invalid_word: placer.count(),
        }
    }

    fn write_input(&self, input: &mut InputWriter<'_>) -> Result<(), Error> {
        input.sum(self.tiles, tiles);
        let (events, mut firsts) = (input.events(), [0; 4]);
        for (record, event) in input.slice_mut(self.records).iter_mut().zip(events) {
            let lengths = [
                event.words().0.len(),
                tiles(event),
                event.contents().run_count,
                event.cell_count(),
            ];
            let [words, _, runs, cells] = lengths.map(|len| len as u32);
            let [first_word, first_tile, first_run, first_cell] = firsts;
            *record = RecordLayout {
                first_word,
                words,
                first_tile,
                first_run,
                runs,
                first_cell,
                cells,
                padding: 0,
            };
            firsts = std::array::from_fn(|i| firsts[i] + lengths[i] as u32);
        }
        Ok(())
    }
}

/// Copies the events' cells to where the kernels run.
pub(crate) struct CopyCells;

// SAFETY: it launches nothing, and the host checks the indices that it writes.
unsafe impl<S: Real> Stage<S> for CopyCells {
    const NAME: &'static str = COPY_IN;
    type Inputs = ();
    type Outputs = (Batch, Cells);

    fn launch<L: Scalar<Number = S>>(&self, (): (), _: Self::Outputs, _: &mut Launcher<'_>) {}
}

/// Copies the events' raw records to where the kernels run.
pub(crate) struct CopyRecords;

// SAFETY: it launches nothing, and the host checks the indices that it writes.
unsafe impl<S: Real> Stage<S> for CopyRecords {
    const NAME: &'static str = COPY_IN;
    type Inputs = ();
    type Outputs = (Batch, RawRecords);

    fn launch<L: Scalar<Number = S>>(&self, (): (), _: Self::Outputs, _: &mut Launcher<'_>) {}
}

/// Checks raw records, and unpacks their cells.
pub(crate) struct Decode;

// SAFETY: each word goes to an element of its own, and a batch with an index that is out of range
// halts.
unsafe impl<S: Real> Stage<S> for Decode {
    const NAME: &'static str = "decode";
    type Inputs = (Const<Readout<S>>, Batch, RawRecords);
    type Outputs = (Cells,);

    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    ) {
        let (Const(readout), batch, records) = inputs;
        let (cells,) = outputs;
        launcher.blocks(DecodeRecords { modules: readout.modules(), batch, records, cells });
        launcher.items(CheckChannels { readout, batch, records, cells });
    }
}
