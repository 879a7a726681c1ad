//! Ends the program cleanly on Ctrl-C, or on a signal from a batch system.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

/// Whether the first signal is only recorded, so that the command can finish its events in flight.
static IS_DEFERRED: AtomicBool = AtomicBool::new(false);
/// The number of the signal that was recorded, or 0.
static RECEIVED: AtomicU8 = AtomicU8::new(0);

/// The error that a signal has ended the run. It holds the number of the signal.
#[derive(Clone, Copy, Debug)]
pub struct Interrupted(u8);

impl Interrupted {
    /// Returns the exit status that a shell reports for a program that this signal has killed.
    pub fn exit_status(self) -> u8 {
        128 + self.0
    }
}

impl std::fmt::Display for Interrupted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("interrupted; with -o, --resume goes on from here")
    }
}

impl std::error::Error for Interrupted {}

/// Returns whether this process ignores `signal`, as it ignores SIGHUP under `nohup`. Only Linux
/// tells; elsewhere the result is `None`.
#[cfg(unix)]
fn is_ignored(signal: i32) -> Option<bool> {
    let mask = crate::cli::bench::host::proc_value("/proc/self/status", "SigIgn")?;
    Some(u64::from_str_radix(&mask, 16).ok()? >> (signal - 1) & 1 == 1)
}

/// Installs handlers that remove all temporary files before a signal ends the program.
#[cfg(unix)]
pub fn install() -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    let hangup = (is_ignored(SIGHUP) == Some(false)).then_some(SIGHUP);
    let mut signals =
        signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(hangup))?;
    let watch = move || {
        // With SIGXFSZ caught, a write beyond the file size limit fails as it does on a full disk.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            if !IS_DEFERRED.load(Relaxed) || RECEIVED.swap(signal as u8, Relaxed) != 0 {
                crate::io::output::abandon_unfinished();
                _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    };
    std::thread::Builder::new().stack_size(1 << 18).spawn(watch).map(drop)
}

/// Does nothing: systems other than Unix keep their default handling of signals.
#[cfg(not(unix))]
pub fn install() -> std::io::Result<()> {
    Ok(())
}

/// Makes the first signal only be recorded for [`received`]. A second signal ends the program at once.
pub fn defer() {
    IS_DEFERRED.store(true, Relaxed);
}

/// Returns the signal that has arrived since [`defer`] was called, if any.
pub fn received() -> Option<Interrupted> {
    Some(RECEIVED.load(Relaxed)).filter(|&signal| signal != 0).map(Interrupted)
}
