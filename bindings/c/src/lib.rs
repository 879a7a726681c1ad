//! The C interface. `include/traccc.h` is made of this crate, and begins with the rules for its callers.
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
