//! Adapts the allocator to a limit on address space, as `ulimit -v` and some batch systems set.
#![allow(unsafe_code, reason = "two calls of the C library")]

/// Limits the heaps of the allocator to one for each GiB that the process may map. It must be
/// called before any thread is started.
///
/// glibc otherwise reserves 64 MiB for each thread. That can leave too little for small
/// allocations, whose failure ends the program, while the events themselves would fit.
pub fn limit_heaps() {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is valid for writing, and stays as it is if the call fails.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    if limit.rlim_cur != libc::RLIM_INFINITY {
        let heaps = (limit.rlim_cur >> 30).clamp(1, 1024) as libc::c_int;
        // SAFETY: this sets a number in the allocator, which no other thread is using yet.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, heaps) };
    }
}
