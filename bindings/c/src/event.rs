//! Making events.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use traccc::{Event, Record, io};

use crate::pointers::{free, given, made, slice, text};
use crate::reconstructor::traccc_reconstructor;
use crate::status::traccc_status;

/// The cells or the measurements of one event.
pub struct traccc_event(pub(crate) Event, pub(crate) Record);

/// A pixel or a strip that has fired.
#[repr(C)]
pub struct traccc_cell {
    /// Its module.
    pub geometry_id: u64,
    /// On each axis of that.
    pub channel: [u32; 2],
    /// Its charge, in any unit.
    pub value: f32,
    /// In any unit; 0 if there is none.
    pub time: f32,
}

/// A position on a module.
#[repr(C)]
pub struct traccc_measurement {
    /// The module.
    pub geometry_id: u64,
    /// The coordinates there.
    pub local: [f64; 2],
    /// Infinite for one that is not measured.
    pub variance: [f64; 2],
}

/// Makes an event of a copy of `count` cells, in any order. Prescales go by its `number`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_event_of_cells(
    reconstructor: Option<&traccc_reconstructor>,
    number: u64,
    cells: *const traccc_cell,
    count: usize,
    out: Option<&mut MaybeUninit<*mut traccc_event>>,
) -> traccc_status {
    made(out, || {
        let mut event =
            Event::builder(given(reconstructor, "reconstructor")?.inner.main().detector());
        // SAFETY: the header's rule for pointers.
        for (index, cell) in unsafe { slice(cells, count, "cells") }?.iter().enumerate() {
            let added = event.timed_cell(cell.geometry_id, cell.channel, cell.value, cell.time);
            added.map_err(|cause| {
                traccc_status::BadEvent.because(format!("cell {index}: {cause}"))
            })?;
        }
        Ok(traccc_event(event.build().with_number(number), None))
    })
}

/// The same of measurements, for a reconstructor with the setting `from` at `measurements`. Hits count
/// them in this order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_event_of_measurements(
    reconstructor: Option<&traccc_reconstructor>,
    number: u64,
    measurements: *const traccc_measurement,
    count: usize,
    out: Option<&mut MaybeUninit<*mut traccc_event>>,
) -> traccc_status {
    made(out, || {
        let mut event =
            Event::of_measurements(given(reconstructor, "reconstructor")?.inner.main().detector());
        // SAFETY: the header's rule for pointers.
        for (index, m) in unsafe { slice(measurements, count, "measurements") }?.iter().enumerate()
        {
            let wrong =
                |cause| traccc_status::BadEvent.because(format!("measurement {index}: {cause}"));
            event.measurement(m.geometry_id, m.local, m.variance).map_err(wrong)?;
        }
        Ok(traccc_event(event.build().with_number(number), None))
    })
}

/// Reads an event from a `-cells.csv`; or the built-in one, if `path` is NULL.
///
/// The event is reconstructed with the field and the material of the `simulation.json` beside it, where
/// the settings state none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_event_read_cells(
    reconstructor: Option<&traccc_reconstructor>,
    number: u64,
    path: *const c_char,
    out: Option<&mut MaybeUninit<*mut traccc_event>>,
) -> traccc_status {
    made(out, || {
        let own = &given(reconstructor, "reconstructor")?.inner;
        let (source, record) = if path.is_null() {
            (io::sample(), None)
        } else {
            // SAFETY: the header's rule for pointers.
            let path = unsafe { text(path, "path") }?;
            (path.into(), own.record_beside(path.as_ref())?.0)
        };
        let event = io::read_cells(&source, own.main().detector());
        let event = event.map_err(|error| traccc_status::BadEvent.because(error))?;
        Ok(traccc_event(event.with_number(number), record))
    })
}

/// It may be NULL. An event that was submitted may be freed at once.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_event_free(event: Option<Box<traccc_event>>) {
    free(event);
}
