//! Stopping cleanly at Ctrl-C, or when a batch system asks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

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

pub struct Interrupts(Arc<AtomicUsize>);

impl Interrupts {
    /// From now on a first signal is only noted. A second ends the program at once.
    pub fn catch() -> std::io::Result<Self> {
        let (last, has_come) = (Arc::default(), Arc::<AtomicBool>::default());
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, Arc::clone(&has_come))?;
            flag::register(signal, Arc::clone(&has_come))?;
            flag::register_usize(signal, Arc::clone(&last), signal as usize)?;
        }
        Ok(Self(last))
    }

    pub fn get(&self) -> Option<Interrupted> {
        Some(self.0.load(Relaxed) as u8).filter(|&signal| signal != 0).map(Interrupted)
    }
}
