//! Facts about the machine and this process, from Linux's `/proc`. On other systems, every function
//! returns `None`.

/// Returns the value of the line `name: value` in a file of `/proc`.
pub fn proc_value(file: &str, name: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    let line = text.lines().find(|line| line.starts_with(name))?;
    Some(line.split_once(':')?.1.trim().to_owned())
}

pub fn cpu_model() -> Option<String> {
    proc_value("/proc/cpuinfo", "model name")
}

/// Returns the peak resident memory of this process, in bytes.
pub fn peak_bytes() -> Option<u64> {
    let kibibytes: u64 =
        proc_value("/proc/self/status", "VmHWM")?.strip_suffix(" kB")?.parse().ok()?;
    Some(1024 * kibibytes)
}

/// Returns the CPU time of all threads of this process, in seconds.
pub fn cpu_seconds() -> Option<f64> {
    // The 12th and 13th fields after the program's name are the user and system time, in units of
    // 10 ms.
    let stat = std::fs::read_to_string("/proc/self/stat").ok()?;
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    ticks.map(|ticks| ticks.parse::<f64>().ok().map(|ticks| ticks / 100.0)).sum()
}
