//! 100,000 events through the whole chain on a GPU. It fails unless every repeat of an event has the
//! hash that the CPU gives it, and memory stays flat. The argument is a folder of events; with none it
//! takes the built-in event.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use traccc::{Backend, Reconstruction, Reconstructor, Until, io};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const LAPS: usize = 10;
const EVENTS_IN_A_LAP: usize = 10_000;
/// What memory may grow by after the first lap, in which the arenas find their sizes.
const SLACK: f64 = 1.02;

fn hash(result: &Reconstruction) -> u64 {
    let mut hasher = DefaultHasher::new();
    for track in result.tracks() {
        let parameters = [track.d0, track.z0, track.phi, track.theta, track.qop, track.chi2];
        parameters.map(f64::to_bits).hash(&mut hasher);
        track.covariance.map(|row| row.map(f64::to_bits)).hash(&mut hasher);
        track.hits.iter().for_each(|hit| hit.measurement.hash(&mut hasher));
    }
    let vertices =
        (Vec::from_iter(result.primary_vertices()), Vec::from_iter(result.secondary_vertices()));
    // Debug prints each number with the digits that give back its bits.
    format!("{vertices:?} {:?} {:?}", result.counts(), result.decision()).hash(&mut hasher);
    hasher.finish()
}

/// In MiB: our arenas, all that is in use on the card, and this process's resident memory.
fn memory(on: &Reconstructor) -> Result<[f64; 3]> {
    let query = ["--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"];
    let card = String::from_utf8(Command::new("nvidia-smi").args(query).output()?.stdout)?;
    let status = std::fs::read_to_string("/proc/self/status")?;
    let resident = status.split("VmRSS:").nth(1).and_then(|rest| rest.split_whitespace().next());
    let kibibytes: f64 = resident.ok_or("the resident memory is not known")?.parse()?;
    Ok([on.arena_bytes() as f64 / f64::from(1 << 20), card.trim().parse()?, kibibytes / 1024.0])
}

fn main() -> Result<()> {
    let detector = io::DetectorFiles::trackml().read()?;
    let builder =
        Reconstructor::builder(&detector).until(Until::Selections).secondary_vertices(true);
    let gpu = match builder.clone().backend(Backend::Cuda).build() {
        Err(error @ traccc::Error::NoGpu(_)) => {
            eprintln!("the soak is skipped: {error}");
            return Ok(());
        }
        other => other?,
    };
    let sources = match std::env::args().skip(1).find(|argument| !argument.starts_with('-')) {
        Some(folder) => {
            io::find_events(folder.as_ref(), "cells")?.into_iter().map(|file| file.source).collect()
        }
        None => vec![io::sample()],
    };
    let read = |source| Ok(gpu.pin(&io::read_cells(source, &detector)?)?);
    let events = sources.iter().map(read).collect::<Result<Vec<_>>>()?;
    let on_cpu = builder.backend(Backend::Cpu).build()?.reconstruct_all(&events)?;
    let expected = Vec::from_iter(on_cpu.iter().map(hash));

    let (same, start, mut first) = (AtomicUsize::new(0), Instant::now(), None);
    println!("  events  as on the CPU  seconds  MiB: arenas    card    host");
    for lap in 1..=LAPS {
        // In no regular order, so that an event meets every place and neighbour in a batch.
        let choice = |place: usize| {
            let mut hasher = DefaultHasher::new();
            (lap, place).hash(&mut hasher);
            hasher.finish() as usize % events.len()
        };
        gpu.for_each((0..EVENTS_IN_A_LAP).map(|place| &events[choice(place)]), |place, result| {
            same.fetch_add(usize::from(hash(&result) == expected[choice(place)]), Relaxed);
        })?;
        let (done, same, now @ [arenas, card, host]) =
            (lap * EVENTS_IN_A_LAP, same.load(Relaxed), memory(&gpu)?);
        let seconds = start.elapsed().as_secs_f64();
        println!("{done:8} {same:14} {seconds:8.1} {arenas:12.1} {card:7.0} {host:7.1}");
        if same != done {
            return Err("a result differs from the CPU's".into());
        } else if now.iter().zip(first.get_or_insert(now)).any(|(now, first)| *now > SLACK * *first)
        {
            return Err("memory has grown".into());
        }
    }
    Ok(())
}
