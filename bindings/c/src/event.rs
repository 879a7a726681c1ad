//! Functions that create and free events.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use traccc::{Event, RegionOfInterest, SimulationRecord, io};

use crate::pointers::{free, new_handle, non_null, slice, text};
use crate::reconstructor::traccc_reconstructor;
use crate::status::traccc_status;

/// The cells or the measurements of one event.
pub struct traccc_event(pub(crate) Event, pub(crate) SimulationRecord);

/// A pixel or a strip that has fired.
#[repr(C)]
pub struct traccc_cell {
    /// Geometry identifier of the module.
    pub geometry_id: u64,
    /// Channel numbers along the module's two axes, from 0.
    pub channel: [u32; 2],
    /// Collected charge, in any unit.
    pub value: f32,
    /// Time of the signal, or 0 if there is none. On a module with a time resolution it is c·t in mm.
    pub time: f32,
}

/// A measured position on a module.
#[repr(C)]
pub struct traccc_measurement {
    /// Geometry identifier of the module.
    pub geometry_id: u64,
    /// Position in the module's local coordinates.
    pub local: [f64; 2],
    /// Variances of the two coordinates. Give infinity for a coordinate that is not measured.
    pub variance: [f64; 2],
}

/// A region of interest. Each range is its least and its greatest value.
#[repr(C)]
pub struct traccc_region {
    /// Range of the pseudorapidity.
    pub eta: [f64; 2],
    /// Range of the azimuth, in rad. It may pass ±π, as 3.0 to 3.4 does.
    pub phi: [f64; 2],
    /// Range of z at the beam line, in mm.
    pub z: [f64; 2],
}

/// Creates an event from a copy of `count` cells, in any order. Trigger prescales depend on the
/// event's `number`.
///
/// Returns `TRACCC_STATUS_BAD_EVENT` if a cell is invalid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_event_of_cells(
    reconstructor: Option<&traccc_reconstructor>,
    number: u64,
    cells: *const traccc_cell,
    count: usize,
    out: Option<&mut MaybeUninit<*mut traccc_event>>,
) -> traccc_status {
    new_handle(out, || {
        let mut event =
            Event::builder(non_null(reconstructor, "reconstructor")?.inner.main().detector());
        // SAFETY: the header requires the caller to pass valid pointers.
        for (index, cell) in unsafe { slice(cells, count, "cells") }?.iter().enumerate() {
            let added = event.timed_cell(cell.geometry_id, cell.channel, cell.value, cell.time);
            added.map_err(|cause| {
                traccc_status::BadEvent.with_message(format!("cell {index}: {cause}"))
            })?;
        }
        Ok(traccc_event(event.build().with_number(number), None))
    })
}

/// Creates an event from a copy of `count` measurements, for a reconstructor whose setting `from`
/// is `measurements`. The hits of its result refer to the measurements by their index here.
///
/// Returns `TRACCC_STATUS_BAD_EVENT` if a measurement is invalid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_event_of_measurements(
    reconstructor: Option<&traccc_reconstructor>,
    number: u64,
    measurements: *const traccc_measurement,
    count: usize,
    out: Option<&mut MaybeUninit<*mut traccc_event>>,
) -> traccc_status {
    new_handle(out, || {
        let mut event = Event::of_measurements(
            non_null(reconstructor, "reconstructor")?.inner.main().detector(),
        );
        // SAFETY: the header requires the caller to pass valid pointers.
        for (index, m) in unsafe { slice(measurements, count, "measurements") }?.iter().enumerate()
        {
            let wrong = |cause| {
                traccc_status::BadEvent.with_message(format!("measurement {index}: {cause}"))
            };
            event.measurement(m.geometry_id, m.local, m.variance).map_err(wrong)?;
        }
        Ok(traccc_event(event.build().with_number(number), None))
    })
}

/// Reads an event from a `-cells.csv` file, or the built-in event if `path` is NULL.
///
/// If the settings give no field or material, the event is reconstructed with those of the
/// `simulation.json` beside the file. Returns `TRACCC_STATUS_BAD_EVENT` if the file cannot be read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_event_read_cells(
    reconstructor: Option<&traccc_reconstructor>,
    number: u64,
    path: *const c_char,
    out: Option<&mut MaybeUninit<*mut traccc_event>>,
) -> traccc_status {
    new_handle(out, || {
        let inner = &non_null(reconstructor, "reconstructor")?.inner;
        let (source, record) = if path.is_null() {
            (io::sample(), None)
        } else {
            // SAFETY: the header requires the caller to pass valid pointers.
            let path = unsafe { text(path, "path") }?;
            (path.into(), inner.record_beside(path.as_ref())?.0)
        };
        let event = io::read_cells(&source, inner.main().detector());
        let event = event.map_err(|error| traccc_status::BadEvent.with_message(error))?;
        Ok(traccc_event(event.with_number(number), record))
    })
}

/// Creates an event that shares the data of `event` and has `count` regions of interest, for a
/// reconstructor whose setting `regions` is `true`.
///
/// Returns `TRACCC_STATUS_BAD_EVENT` if a region is empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_event_with_regions(
    event: Option<&traccc_event>,
    regions: *const traccc_region,
    count: usize,
    out: Option<&mut MaybeUninit<*mut traccc_event>>,
) -> traccc_status {
    new_handle(out, || {
        let traccc_event(event, record) = non_null(event, "event")?;
        // SAFETY: the header requires the caller to pass valid pointers.
        let regions =
            unsafe { slice(regions, count, "regions") }?.iter().enumerate().map(|(index, r)| {
                let wrong = |cause| {
                    traccc_status::BadEvent.with_message(format!("region {index}: {cause}"))
                };
                RegionOfInterest::new(r.eta, r.phi, r.z).map_err(wrong)
            });
        Ok(traccc_event(
            event.clone().with_regions(regions.collect::<Result<_, _>>()?),
            record.clone(),
        ))
    })
}

/// Creates an event that shares the data of `event` and has `count` seeds or tracks, for a
/// reconstructor with the setting `given`. List i is the next `lengths[i]` of the `hit_count` indices
/// of measurements in `hits`.
///
/// Returns `TRACCC_STATUS_BAD_ARGUMENT` unless the lengths add up to `hit_count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_event_with_hit_lists(
    event: Option<&traccc_event>,
    hits: *const usize,
    hit_count: usize,
    lengths: *const usize,
    count: usize,
    out: Option<&mut MaybeUninit<*mut traccc_event>>,
) -> traccc_status {
    new_handle(out, || {
        let traccc_event(event, record) = non_null(event, "event")?;
        // SAFETY: the header requires the caller to pass valid pointers.
        let (mut hits, lengths) =
            unsafe { (slice(hits, hit_count, "hits")?, slice(lengths, count, "lengths")?) };
        let lists: Option<_> =
            lengths.iter().map(|&len| Some(hits.split_off(..len)?.to_vec())).collect();
        let lists = lists.filter(|_| hits.is_empty());
        let lists = lists.ok_or_else(|| {
            traccc_status::BadArgument.with_message("`lengths` do not add up to `hit_count`")
        })?;
        Ok(traccc_event(event.clone().with_hit_lists(lists), record.clone()))
    })
}

/// Frees an event, which may be NULL. A submitted event may be freed before its result is ready.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_event_free(event: Option<Box<traccc_event>>) {
    free(event);
}
