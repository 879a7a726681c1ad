//! Functions that create a reconstructor and pass events to it.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;

use traccc::{AdaptiveReconstructor, Ticket};

use crate::event::traccc_event;
use crate::pointers::{free, new_handle, non_null, slice, text};
use crate::result::traccc_result;
use crate::status::{Failure, c_string, catch_failure, traccc_status};

/// Reconstructs tracks from events. All threads of a program should share one reconstructor. A
/// child of `fork` must create its own: using its parent's gives `TRACCC_STATUS_BACKEND_FAILURE`.
pub struct traccc_reconstructor {
    pub(crate) inner: AdaptiveReconstructor,
    hardware: CString,
}

/// A handle to the future result of a submitted event.
pub struct traccc_ticket(Ticket);

/// One setting of a reconstructor. It is either a flag of the `traccc` program with `_` for `-`,
/// such as `preset` = `fast`, or a key of the configuration, such as `acceptance.min_pt` = `0.9`.
#[repr(C)]
pub struct traccc_setting {
    /// The setting's name, as a zero-terminated UTF-8 string.
    pub name: *const c_char,
    /// The setting's value, as a zero-terminated UTF-8 string.
    pub value: *const c_char,
}

/// Creates a reconstructor from `count` settings. It reads the detector, and on a GPU loads the
/// kernels.
///
/// With no settings, it finds tracks in the built-in detector at 2 T. Any other detector needs
/// `field` and `material`, or `events` with a `simulation.json`. Returns
/// `TRACCC_STATUS_BAD_SETTINGS` if a setting or a file that it names cannot be used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_reconstructor_new(
    settings: *const traccc_setting,
    count: usize,
    out: Option<&mut MaybeUninit<*mut traccc_reconstructor>>,
) -> traccc_status {
    new_handle(out, || {
        // SAFETY: the header requires the caller to pass valid pointers.
        let settings: Result<Vec<_>, Failure> = unsafe {
            let pair = |setting: &traccc_setting| {
                Ok((text(setting.name, "name")?, text(setting.value, "value")?))
            };
            slice(settings, count, "settings")?.iter().map(pair).collect()
        };
        let inner = AdaptiveReconstructor::new(settings?)?;
        Ok(traccc_reconstructor { hardware: c_string(&inner.main().hardware()), inner })
    })
}

/// Waits for all submitted events, and frees the reconstructor, which may be NULL. Tickets stay
/// valid.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_reconstructor_free(reconstructor: Option<Box<traccc_reconstructor>>) {
    free(reconstructor);
}

/// Returns a description of the hardware in use. The string is valid until the reconstructor is
/// freed.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_reconstructor_hardware(
    reconstructor: Option<&traccc_reconstructor>,
) -> *const c_char {
    reconstructor.map_or(c"", |handle| &handle.hardware).as_ptr()
}

/// Loads the conditions file at `path`, and uses it for all events passed in from now on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_reconstructor_set_conditions(
    reconstructor: Option<&traccc_reconstructor>,
    path: *const c_char,
) -> traccc_status {
    catch_failure(|| {
        // SAFETY: the header requires the caller to pass valid pointers.
        let (inner, path) =
            (&non_null(reconstructor, "reconstructor")?.inner, unsafe { text(path, "path") }?);
        Ok(inner.set_conditions(path.as_ref())?)
    })
}

/// Reconstructs one event on its own, with the lowest latency. For the highest throughput, use
/// `traccc_submit`.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_reconstruct(
    reconstructor: Option<&traccc_reconstructor>,
    event: Option<&traccc_event>,
    out: Option<&mut MaybeUninit<*mut traccc_result>>,
) -> traccc_status {
    new_handle(out, || {
        let (inner, event) =
            (&non_null(reconstructor, "reconstructor")?.inner, non_null(event, "event")?);
        Ok(traccc_result::new(inner.for_record(&event.1)?.reconstruct(&event.0)?))
    })
}

/// Queues an event, to be batched with those of other threads. If the queue is full, the call
/// blocks if `waits` is true, and otherwise returns `TRACCC_STATUS_FULL`.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_submit(
    reconstructor: Option<&traccc_reconstructor>,
    event: Option<&traccc_event>,
    waits: bool,
    out: Option<&mut MaybeUninit<*mut traccc_ticket>>,
) -> traccc_status {
    new_handle(out, || {
        let (inner, event) =
            (&non_null(reconstructor, "reconstructor")?.inner, non_null(event, "event")?);
        let (inner, event) = (inner.for_record(&event.1)?, event.0.clone());
        let ticket = if waits { Ok(inner.submit(event)) } else { inner.try_submit(event) };
        ticket.map(traccc_ticket).map_err(|full| traccc_status::Full.with_message(full))
    })
}

/// Returns whether `traccc_ticket_wait` would return without blocking.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_ticket_is_ready(ticket: Option<&traccc_ticket>) -> bool {
    ticket.is_none_or(|ticket| ticket.0.is_ready())
}

/// Blocks until the result is ready, and writes it to `out`. It frees the ticket, even on failure.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_ticket_wait(
    ticket: Option<Box<traccc_ticket>>,
    out: Option<&mut MaybeUninit<*mut traccc_result>>,
) -> traccc_status {
    new_handle(out, || Ok(traccc_result::new(non_null(ticket, "ticket")?.0.wait()?)))
}

/// Frees a ticket that was not waited for, and discards its result. The ticket may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_ticket_free(ticket: Option<Box<traccc_ticket>>) {
    free(ticket);
}
