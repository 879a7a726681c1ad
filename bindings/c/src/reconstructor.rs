//! Setting up, and handing events in.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use traccc::{AdaptiveReconstructor, Ticket};

use crate::event::traccc_event;
use crate::pointers::{free, given, made, slice, text};
use crate::result::traccc_result;
use crate::status::{Failure, c_string, guarded, traccc_status};

/// Turns events into tracks. All threads of a program should share one. A child of `fork` must
/// make its own: with its parent's, it gets `TRACCC_STATUS_BACKEND_FAILURE`.
pub struct traccc_reconstructor {
    pub(crate) inner: AdaptiveReconstructor,
    hardware: CString,
}

/// Stands for the result of a submitted event.
pub struct traccc_ticket(Ticket);

/// A flag of the `traccc` program, such as `preset` and `fast`, with `_` for `-`; or a setting of its
/// configuration, such as `acceptance.min_pt` and `0.9`.
#[repr(C)]
pub struct traccc_setting {
    /// UTF-8.
    pub name: *const c_char,
    /// UTF-8.
    pub value: *const c_char,
}

/// Reads the detector, and on a GPU loads the kernels. With no settings, it finds tracks in the built-in
/// detector at 2 T. Any other detector needs `field` and `material`, or `events` with a `simulation.json`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_reconstructor_new(
    settings: *const traccc_setting,
    count: usize,
    out: Option<&mut MaybeUninit<*mut traccc_reconstructor>>,
) -> traccc_status {
    made(out, || {
        // SAFETY: the header's rule for pointers.
        let settings: Result<Vec<_>, Failure> = unsafe {
            let pair =
                |own: &traccc_setting| Ok((text(own.name, "name")?, text(own.value, "value")?));
            slice(settings, count, "settings")?.iter().map(pair).collect()
        };
        let inner = AdaptiveReconstructor::new(settings?)?;
        Ok(traccc_reconstructor { hardware: c_string(&inner.main().hardware()), inner })
    })
}

/// It may be NULL. It waits for the submitted events, whose tickets stay good.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_reconstructor_free(reconstructor: Option<Box<traccc_reconstructor>>) {
    free(reconstructor);
}

/// What it runs on, in words. They last as long as it does.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_reconstructor_hardware(
    reconstructor: Option<&traccc_reconstructor>,
) -> *const c_char {
    reconstructor.map_or(c"", |own| &own.hardware).as_ptr()
}

/// Uses the conditions in this file for the events that are handed in from now on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_reconstructor_set_conditions(
    reconstructor: Option<&traccc_reconstructor>,
    path: *const c_char,
) -> traccc_status {
    guarded(|| {
        // SAFETY: the header's rule for pointers.
        let (own, path) =
            (&given(reconstructor, "reconstructor")?.inner, unsafe { text(path, "path") }?);
        Ok(own.set_conditions(path.as_ref())?)
    })
}

/// Reconstructs one event by itself, as soon as can be. For the most events a second, submit them.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_reconstruct(
    reconstructor: Option<&traccc_reconstructor>,
    event: Option<&traccc_event>,
    out: Option<&mut MaybeUninit<*mut traccc_result>>,
) -> traccc_status {
    made(out, || {
        let (own, event) = (&given(reconstructor, "reconstructor")?.inner, given(event, "event")?);
        Ok(traccc_result::new(own.for_record(&event.1)?.reconstruct(&event.0)?))
    })
}

/// Hands an event in, to be batched with those of other threads. If the queue is full, it `waits` for
/// room, or else returns `TRACCC_STATUS_FULL`.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_submit(
    reconstructor: Option<&traccc_reconstructor>,
    event: Option<&traccc_event>,
    waits: bool,
    out: Option<&mut MaybeUninit<*mut traccc_ticket>>,
) -> traccc_status {
    made(out, || {
        let (own, event) = (&given(reconstructor, "reconstructor")?.inner, given(event, "event")?);
        let (own, event) = (own.for_record(&event.1)?, event.0.clone());
        let ticket = if waits { Ok(own.submit(event)) } else { own.try_submit(event) };
        ticket.map(traccc_ticket).map_err(|full| traccc_status::Full.because(full))
    })
}

/// Whether `traccc_ticket_wait` would return at once.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_ticket_is_ready(ticket: Option<&traccc_ticket>) -> bool {
    ticket.is_none_or(|ticket| ticket.0.is_ready())
}

/// Sleeps until the result is there. It frees the ticket, even if it fails.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_ticket_wait(
    ticket: Option<Box<traccc_ticket>>,
    out: Option<&mut MaybeUninit<*mut traccc_result>>,
) -> traccc_status {
    made(out, || Ok(traccc_result::new(given(ticket, "ticket")?.0.wait()?)))
}

/// Gives up a result that was not waited for. It may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_ticket_free(ticket: Option<Box<traccc_ticket>>) {
    free(ticket);
}
