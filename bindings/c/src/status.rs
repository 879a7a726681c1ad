//! Converts errors and panics to status codes and messages.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use traccc::{Error, SetupError};

/// The outcome of a call. Later releases may add codes.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum traccc_status {
    /// The call succeeded.
    Ok = 0,
    /// A pointer is NULL, a string is not UTF-8, or a name is unknown.
    BadArgument = 1,
    /// A setting, the detector, the field or the conditions cannot be used.
    BadSettings = 2,
    /// The event is invalid. The reconstructor can still process other events.
    BadEvent = 3,
    /// A GPU was requested, but none is usable.
    NoGpu = 4,
    /// A single event does not fit in memory.
    OutOfMemory = 5,
    /// The GPU, its driver or a worker thread failed, or the reconstructor was created before a
    /// `fork`.
    BackendFailure = 6,
    /// The queue is full, so the event was not submitted.
    Full = 7,
    /// The library hit an internal error.
    Bug = 8,
}

/// The status code and the message of a failed call.
pub struct Failure(traccc_status, String);

impl traccc_status {
    pub(crate) fn with_message(self, cause: impl Display) -> Failure {
        Failure(self, cause.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::NoGpu(_) => traccc_status::NoGpu,
            Error::OutOfMemory { .. } | Error::Memory(_) => traccc_status::OutOfMemory,
            Error::Backend(_) | Error::Gpu { .. } => traccc_status::BackendFailure,
            _ => traccc_status::BadEvent,
        };
        status.with_message(error)
    }
}

impl From<SetupError> for Failure {
    /// Converts a setup error. No event is involved yet, so invalid input counts as a bad setting.
    fn from(error: SetupError) -> Self {
        match error {
            SetupError::File(error) => traccc_status::BadSettings.with_message(error),
            SetupError::Chain(error) => match Self::from(error) {
                Self(traccc_status::BadEvent, cause) => Self(traccc_status::BadSettings, cause),
                other => other,
            },
        }
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).unwrap_or_default()
}

/// Runs `work`, and turns its error or panic into a status and the thread's last error message.
pub fn catch_failure(work: impl FnOnce() -> Result<(), Failure>) -> traccc_status {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(traccc_status::Bug.with_message(format!("traccc has panicked: {}", text.unwrap_or(""))))
    });
    let Err(Failure(status, cause)) = outcome else { return traccc_status::Ok };
    // A destructor may call the library while its thread exits, when `LAST_ERROR` is gone.
    _ = LAST_ERROR.try_with(|last| last.replace(c_string(&cause)));
    status
}

/// Returns the message of the last call that failed on this thread. The string is valid until
/// another call fails on it.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Returns the library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn traccc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[test]
fn a_panic_becomes_a_code_and_a_message() {
    assert_eq!(catch_failure(|| panic!("a\0fault")), traccc_status::Bug);
    assert_eq!(LAST_ERROR.take().as_c_str(), c"traccc has panicked: a fault");
}
