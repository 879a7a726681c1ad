//! The `traccc` program.

use std::process::ExitCode;

#[allow(unsafe_code)]
fn main() -> ExitCode {
    // SAFETY: no thread has been started yet.
    unsafe { traccc::cli::run(std::env::args_os()) }.into()
}
