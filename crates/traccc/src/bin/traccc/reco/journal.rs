//! The events that a run has finished, a line each. `run.json` is made of it, and `--resume` goes on from it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use traccc::config::Selections;
use traccc::{Counts, Reconstruction};

/// A kill loses the lines of so long, whose events are then done again.
const FLUSH_PERIOD: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
pub struct Decision {
    pub accepted: bool,
    pub passes_global_cut: bool,
    pub fired: Vec<String>,
    pub accepted_by: Vec<String>,
}

/// What became of one event.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub event: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Entry {
    pub fn of(result: &Reconstruction, selections: &Selections) -> Self {
        let name = |line: usize| selections.lines[line].name.clone();
        let decision = result.decision().map(|decision| Decision {
            accepted: decision.is_accepted(),
            passes_global_cut: decision.passes_global_cut(),
            fired: decision.fired().map(name).collect(),
            accepted_by: decision.accepted_by().map(name).collect(),
        });
        Self { event: result.number(), counts: Some(*result.counts()), decision, error: None }
    }

    pub fn failed(event: u64, error: &anyhow::Error) -> Self {
        Self { event, counts: None, decision: None, error: Some(format!("{error:#}")) }
    }
}

/// Its first line has the members that `run.json` begins with.
pub struct Journal {
    path: PathBuf,
    out: BufWriter<File>,
    flushed: Instant,
}

impl Journal {
    fn new(path: PathBuf, file: File) -> Self {
        Self { path, out: BufWriter::with_capacity(1 << 16, file), flushed: Instant::now() }
    }

    pub fn begin(path: PathBuf, header: &Map<String, Value>) -> Result<Self> {
        traccc::io::write_whole(&path, |out| writeln!(out, "{}", json!(header)))?;
        let file =
            File::options().append(true).open(&path).with_context(|| path.display().to_string())?;
        Ok(Self::new(path, file))
    }

    /// Hands `each` the entries of an interrupted run of the same `header`, if there is one.
    pub fn resume(
        path: PathBuf,
        header: &Map<String, Value>,
        mut each: impl FnMut(Entry) -> Result<()>,
    ) -> Result<Option<Self>> {
        let mut file = match File::options().read(true).write(true).open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.with_context(|| path.display().to_string())?,
        };
        let (mut lines, mut line, mut whole_bytes) = (BufReader::new(&file), Vec::new(), 0);
        for number in 1.. {
            let mut read = || -> Result<bool> {
                line.clear();
                lines.read_until(b'\n', &mut line)?;
                if number == 1 {
                    let earlier: Map<_, _> = serde_json::from_slice(&line)?;
                    let other = header.iter().find(|(key, value)| earlier.get(*key) != Some(value));
                    ensure!(
                        other.is_none(),
                        "the interrupted run had another `{}`; give its flags, or leave out --resume",
                        other.map_or("", |other| other.0)
                    );
                } else if line.ends_with(b"\n") {
                    each(serde_json::from_slice(&line)?)?;
                }
                // A kill may have cut the last one.
                Ok(line.ends_with(b"\n"))
            };
            if !read().with_context(|| format!("{}, line {number}", path.display()))? {
                break;
            }
            whole_bytes += line.len() as u64;
        }
        let cut = file.set_len(whole_bytes).and_then(|()| file.seek(io::SeekFrom::End(0)));
        cut.with_context(|| path.display().to_string())?;
        Ok((whole_bytes > 0).then(|| Self::new(path, file)))
    }

    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        let mut add = || -> io::Result<()> {
            serde_json::to_writer(&mut self.out, entry)?;
            self.out.write_all(b"\n")?;
            if self.flushed.elapsed() > FLUSH_PERIOD {
                self.flushed = Instant::now();
                self.out.flush()?;
            }
            Ok(())
        };
        add().with_context(|| self.path.display().to_string())
    }

    /// Writes out all that it has.
    pub fn close(mut self) -> Result<()> {
        self.out.flush().with_context(|| self.path.display().to_string())
    }
}
