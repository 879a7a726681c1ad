//! Ending cleanly at Ctrl-C, or when a batch system asks.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

/// Whether the first signal is only noted, for the command to act on.
static DEFERS: AtomicBool = AtomicBool::new(false);
/// The signal that was noted, or 0.
static RECEIVED: AtomicU8 = AtomicU8::new(0);

/// The signal that has ended a run.
#[derive(Clone, Copy, Debug)]
pub struct Interrupted(u8);

impl Interrupted {
    /// As a shell gives it for a program that the signal has killed.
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

/// Whether Linux says that this process ignores `signal`, as it does SIGHUP under `nohup`.
#[cfg(unix)]
fn is_ignored(signal: i32) -> Option<bool> {
    let mask = crate::bench::host::field("/proc/self/status", "SigIgn")?;
    Some(u64::from_str_radix(&mask, 16).ok()? >> (signal - 1) & 1 == 1)
}

/// From now on a signal removes all temporary files before it ends the program.
#[cfg(unix)]
pub fn install() -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

    let hangup = (is_ignored(SIGHUP) == Some(false)).then_some(SIGHUP);
    let mut signals =
        signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(hangup))?;
    let watch = move || {
        // Once SIGXFSZ is caught, a write beyond the limit of a file's size fails as on a full disk.
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            if !DEFERS.load(Relaxed) || RECEIVED.swap(signal as u8, Relaxed) != 0 {
                traccc::io::output::abandon_unfinished();
                _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        }
    };
    std::thread::Builder::new().stack_size(1 << 18).spawn(watch).map(drop)
}

/// Other systems keep their default handling.
#[cfg(not(unix))]
pub fn install() -> std::io::Result<()> {
    Ok(())
}

/// From now on a first signal is only noted for [`received`]. A second ends the program at once.
pub fn defer() {
    DEFERS.store(true, Relaxed);
}

/// The signal that has come since [`defer`] was called.
pub fn received() -> Option<Interrupted> {
    Some(RECEIVED.load(Relaxed)).filter(|&signal| signal != 0).map(Interrupted)
}
