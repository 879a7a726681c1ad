//! What C hands in, as Rust's own types.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;

use crate::status::{Failure, guarded, traccc_status};

fn null(name: &str) -> Failure {
    traccc_status::BadArgument.because(format!("`{name}` is NULL"))
}

pub fn given<T>(pointer: Option<T>, name: &str) -> Result<T, Failure> {
    pointer.ok_or_else(|| null(name))
}

/// # Safety
///
/// `first` must be NULL or point to `count` values, which last for `'a`.
pub unsafe fn slice<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T], Failure> {
    if count == 0 {
        Ok(&[])
    } else if first.is_null() {
        Err(null(name))
    } else if count > isize::MAX as usize / size_of::<T>() {
        Err(traccc_status::BadArgument.because(format!("{count} is not a number of `{name}`")))
    } else {
        // SAFETY: the caller's promise.
        Ok(unsafe { std::slice::from_raw_parts(first, count) })
    }
}

/// # Safety
///
/// `text` must be NULL or end in a zero, and last for `'a`.
pub unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str, Failure> {
    // SAFETY: the caller's promise.
    let text = given((!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }), name)?;
    text.to_str().map_err(|_| traccc_status::BadArgument.because(format!("`{name}` is not UTF-8")))
}

/// Puts what `make` gives on the heap, and its handle in `out`; or NULL, if it fails.
pub fn made<T>(
    out: Option<&mut MaybeUninit<*mut T>>,
    make: impl FnOnce() -> Result<T, Failure>,
) -> traccc_status {
    guarded(|| {
        let out = given(out, "out")?.write(std::ptr::null_mut());
        *out = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

pub fn free<T>(handle: Option<Box<T>>) {
    guarded(|| {
        drop(handle);
        Ok(())
    });
}
