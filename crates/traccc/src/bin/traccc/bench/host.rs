//! What Linux tells of the machine and of this process. Elsewhere it is all `None`.

/// The value after `name` and a colon in a file of `/proc`.
pub fn field(file: &str, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    let line = text.lines().find(|line| line.starts_with(name))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}

pub fn cpu_model() -> Option<String> {
    field("/proc/cpuinfo", "model name")
}

/// The most memory that the process has had resident.
pub fn peak_bytes() -> Option<u64> {
    let kibibytes: u64 = field("/proc/self/status", "VmHWM")?.strip_suffix(" kB")?.parse().ok()?;
    Some(1024 * kibibytes)
}

/// The time that all its threads have run, in seconds.
pub fn cpu_seconds() -> Option<f64> {
    // After the name: the 12th and 13th fields are user and system time, in 100ths of a second.
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    ticks.map(|ticks| ticks.parse::<f64>().ok().map(|ticks| ticks / 100.0)).sum()
}
