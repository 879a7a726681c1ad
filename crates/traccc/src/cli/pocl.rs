//! Settings for PoCL, the OpenCL driver for CPUs, which takes them only from the environment.
#![allow(unsafe_code, reason = "it sets environment variables")]

/// Makes PoCL compile the kernels in seconds, where its defaults take minutes. The user's own settings stay.
///
/// # Safety
///
/// No other thread may be running.
pub unsafe fn set_defaults() {
    for (name, value) in
        [("POCL_WORK_GROUP_METHOD", "cbs"), ("POCL_WORK_GROUP_SPECIALIZATION", "0")]
    {
        if std::env::var_os(name).is_none() {
            // SAFETY: by the caller's promise.
            unsafe { std::env::set_var(name, value) };
        }
    }
}
