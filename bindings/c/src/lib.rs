//! The C interface of the tracker. `include/traccc.h` is generated from this crate, and begins with
//! the rules that callers must follow.
#![allow(non_camel_case_types, reason = "the names are C's")]
#![allow(
    unsafe_code,
    clippy::missing_safety_doc,
    reason = "the header has one rule for all pointers"
)]

mod event;
mod pointers;
mod reconstructor;
mod result;
mod status;
