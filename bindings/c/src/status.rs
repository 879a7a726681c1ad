//! Errors and panics as codes and messages.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use traccc::{Error, SetupError};

/// How a call has ended. Later releases may add codes.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum traccc_status {
    /// As it should.
    Ok = 0,
    /// A pointer is NULL, a string is not UTF-8, or a name is unknown.
    BadArgument = 1,
    /// A setting, the detector, the field or the conditions cannot be used.
    BadSettings = 2,
    /// An event cannot be used. Others still can.
    BadEvent = 3,
    /// A GPU was asked for, and there is none.
    NoGpu = 4,
    /// One event does not fit in memory.
    OutOfMemory = 5,
    /// The GPU, its driver or the threads have failed; or the reconstructor was made before a `fork`.
    BackendFailure = 6,
    /// The queue has no room for the event now.
    Full = 7,
    /// A fault of the library itself.
    Bug = 8,
}

pub struct Failure(traccc_status, String);

impl traccc_status {
    pub(crate) fn because(self, cause: impl Display) -> Failure {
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
        status.because(error)
    }
}

impl From<SetupError> for Failure {
    /// There is no event to blame, so a bad input is a bad setting.
    fn from(error: SetupError) -> Self {
        match error {
            SetupError::File(error) => traccc_status::BadSettings.because(error),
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

/// Does `work`, and lets no panic out.
pub fn guarded(work: impl FnOnce() -> Result<(), Failure>) -> traccc_status {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(traccc_status::Bug.because(format!("traccc has panicked: {}", text.unwrap_or(""))))
    });
    let Err(Failure(status, cause)) = outcome else { return traccc_status::Ok };
    // A destructor may call while its thread ends.
    _ = LAST_ERROR.try_with(|last| last.replace(c_string(&cause)));
    status
}

/// The message of the last call that failed on this thread. It lasts until the next one does.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn traccc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

#[test]
fn a_panic_becomes_a_code_and_a_message() {
    assert_eq!(guarded(|| panic!("a\0fault")), traccc_status::Bug);
    assert_eq!(LAST_ERROR.take().as_c_str(), c"traccc has panicked: a fault");
}
