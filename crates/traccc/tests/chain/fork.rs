//! A reconstructor in a child process.
#![allow(unsafe_code)]

use std::panic::{AssertUnwindSafe, catch_unwind};

use traccc::{Conditions, Error};

use crate::support::*;

unsafe extern "C" {
    fn fork() -> i32;
    fn waitpid(process: i32, status: &mut i32, options: i32) -> i32;
    safe fn alarm(seconds: u32) -> u32;
    safe fn _exit(status: i32) -> !;
}

/// Returns whether `outcome` is the error that a reconstructor gives in a forked child.
fn is_refused<T>(outcome: Result<T, Error>) -> bool {
    matches!(outcome, Err(Error::Backend(cause)) if cause.contains("fork"))
}

#[test]
fn a_forked_child_gets_errors_and_does_not_hang() {
    let (reconstructor, event) = (on_cpu().build().unwrap(), &SMALL[1]);
    let pending = reconstructor.submit(event.clone());
    // SAFETY: the child only allocates, which the C library allows, and leaves by `_exit`.
    let child = unsafe { fork() };
    if child == 0 {
        // A hang ends the child by a signal.
        alarm(120);
        let checks = catch_unwind(AssertUnwindSafe(|| {
            assert!(pending.is_ready() && is_refused(pending.wait()));
            assert!(is_refused(reconstructor.reconstruct(event)));
            assert!(is_refused(reconstructor.reconstruct_all(&SMALL)));
            assert!(is_refused(reconstructor.submit(event.clone()).wait()));
            assert!(is_refused(reconstructor.try_submit(event.clone()).unwrap().wait()));
            assert!(is_refused(reconstructor.set_conditions(&Conditions::default())));
            assert!(is_refused(reconstructor.stage_times([event])));
            drop(reconstructor);
        }));
        _exit(checks.is_err().into());
    }
    let mut status = -1;
    // SAFETY: it waits for our own child, and writes to a local.
    assert_eq!((unsafe { waitpid(child, &mut status, 0) }, status), (child, 0));
    assert!(pending.wait().unwrap() == reconstructor.reconstruct(event).unwrap());
}
