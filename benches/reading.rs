//! Measures how fast one thread reads cells from plain CSV. The argument is the file, and defaults
//! to the built-in event.

use std::time::Instant;

use traccc::io;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let source = path.map_or_else(io::sample, Into::into);
    let (detector, text, file) =
        (io::DetectorFiles::trackml().read()?, source.text()?, tempfile::NamedTempFile::new()?);
    std::fs::write(&file, &text)?;
    let mut times = Vec::new();
    for _ in 0..15 {
        let start = Instant::now();
        std::hint::black_box(io::read_cells(&file.path().into(), &detector)?);
        times.push(start.elapsed());
    }
    times.sort();
    let (megabytes, seconds) = (text.len() as f64 * 1e-6, times[times.len() / 2].as_secs_f64());
    println!("{megabytes:.1} MB in {:.1} ms: {:.0} MB/s", seconds * 1e3, megabytes / seconds);
    Ok(())
}
