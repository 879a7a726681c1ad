//! Converts pointers from C to Rust types, and Rust values to handles.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::status::{Failure, catch_failure, traccc_status};

fn null(name: &str) -> Failure {
    traccc_status::BadArgument.with_message(format!("`{name}` is NULL"))
}

/// Unwraps the pointer argument `name`, or fails if it is NULL.
pub fn non_null<T>(pointer: Option<T>, name: &str) -> Result<T, Failure> {
    pointer.ok_or_else(|| null(name))
}

/// Converts a C array to a slice.
///
/// # Safety
///
/// `first` must be NULL or point to `count` values that stay valid for `'a`.
pub unsafe fn slice<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T], Failure> {
    if count == 0 {
        Ok(&[])
    } else if first.is_null() {
        Err(null(name))
    } else if count > isize::MAX as usize / size_of::<T>() {
        Err(traccc_status::BadArgument
            .with_message(format!("{count} is too large a count for `{name}`")))
    } else {
        // SAFETY: the pointer is not NULL, and the caller guarantees that it is valid.
        Ok(unsafe { std::slice::from_raw_parts(first, count) })
    }
}

/// Converts a C string to UTF-8 text.
///
/// # Safety
///
/// `text` must be NULL or point to a zero-terminated string that stays valid for `'a`.
pub unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str, Failure> {
    // SAFETY: the pointer is not NULL, and the caller guarantees that it is valid.
    let text = non_null((!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }), name)?;
    text.to_str()
        .map_err(|_| traccc_status::BadArgument.with_message(format!("`{name}` is not UTF-8")))
}

/// Boxes the value that `make` returns, and writes its handle to `out`. On failure `out` is NULL.
pub fn new_handle<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<T, Failure>,
) -> traccc_status {
    catch_failure(|| {
        let out = non_null(out, "out")?.write(std::ptr::null_mut());
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

pub fn free<T>(handle: Option<Box<T>>) {
    catch_failure(|| {
        drop(handle);
        Ok(())
    });
}
