//! A soak test that runs 100,000 events through the whole chain on a GPU.
//!
//! It fails unless every result has the same hash as on the CPU and memory use stays flat. The
//! argument is a folder of events, and defaults to the built-in event.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use traccc::{Backend, Reconstruction, Reconstructor, Until, io};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 10;
const EVENTS_PER_ROUND: usize = 10_000;
/// Factor by which memory may grow after the first round, in which the arenas reach their sizes.
const MAX_MEMORY_GROWTH: f64 = 1.02;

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
    // `Debug` prints enough digits to identify each number's bits.
    format!("{vertices:?} {:?} {:?}", result.counts(), result.decision()).hash(&mut hasher);
    hasher.finish()
}

/// Returns the memory of the arenas, the total in use on the GPU, and this process's resident
/// memory, in MiB.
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
    for round in 1..=ROUNDS {
        // Use a pseudo-random order, so that each event meets every position and neighbour in a
        // batch.
        let choice = |index: usize| {
            let mut hasher = DefaultHasher::new();
            (round, index).hash(&mut hasher);
            hasher.finish() as usize % events.len()
        };
        gpu.for_each(
            (0..EVENTS_PER_ROUND).map(|index| &events[choice(index)]),
            |index, result| {
                same.fetch_add(usize::from(hash(&result) == expected[choice(index)]), Relaxed);
            },
        )?;
        let (done, same, now @ [arenas, card, host]) =
            (round * EVENTS_PER_ROUND, same.load(Relaxed), memory(&gpu)?);
        let seconds = start.elapsed().as_secs_f64();
        println!("{done:8} {same:14} {seconds:8.1} {arenas:12.1} {card:7.0} {host:7.1}");
        if same != done {
            return Err("a result differs from the CPU's".into());
        } else if now
            .iter()
            .zip(first.get_or_insert(now))
            .any(|(now, first)| *now > MAX_MEMORY_GROWTH * *first)
        {
            return Err("memory has grown".into());
        }
    }
    Ok(())
}
