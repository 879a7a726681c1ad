//! `traccc bench`: measures the throughput, the latency and the time of each stage.

pub mod host;

use std::fmt::Write as _;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::{Backend, Event, Reconstruction, Reconstructor, Until};
use anyhow::{Result, ensure};
use serde_json::json;

use crate::cli::flags::{self, ChainArgs};
use crate::cli::input::Input;
use crate::cli::outputs::Overwrite;

/// The number of periods that the throughput is measured in. The median is reported.
const PERIODS: u32 = 5;
/// The maximum number of untimed periods in which the arenas may grow.
const MAX_WARM_UPS: u32 = 5;
/// The minimum number of single events that are timed for the latency.
const LATENCY_SAMPLES: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    input: Input,
    /// Also write the measured figures to this file, as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Duration of the throughput measurement in seconds, which is split into five periods
    #[arg(long, value_name = "S", default_value = "5", value_parser = seconds)]
    seconds: Duration,
    /// Keep the cells in pageable memory, so that the timing includes their copy to pinned memory
    #[arg(long)]
    pageable: bool,
    /// Also print which buffers are in a stream's memory during each stage
    #[arg(long)]
    memory_plan: bool,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    setup: ChainArgs,
}

fn seconds(text: &str) -> Result<Duration> {
    let seconds: f64 = text.parse()?;
    ensure!(seconds > 0.0 && seconds <= 1e7, "it must be above 0, and at most 10,000,000");
    Ok(Duration::from_secs_f64(seconds))
}

/// Reconstructs `events` repeatedly until `length` has passed and the cycle is complete. Returns
/// the rate in events/s, including the filling and draining of the pipeline, and each event's last
/// result.
fn time_period(
    reconstructor: &Reconstructor,
    events: &[Event],
    length: Duration,
) -> Result<(f64, Vec<Option<Reconstruction>>), crate::Error> {
    let last = Mutex::new((0, vec![None; events.len()]));
    let start = Instant::now();
    let cycles = (0..).take_while(|&cycle| cycle == 0 || start.elapsed() < length);
    reconstructor.for_each(cycles.flat_map(|_| events), |index, result| {
        // The previous result is freed outside the lock.
        let _previous = last.lock().map(|mut last| {
            last.0 += 1;
            last.1[index % events.len()].replace(result)
        });
    })?;
    let elapsed = start.elapsed().as_secs_f64();
    let (done, results): (u32, _) = last.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok((f64::from(done) / elapsed, results))
}

fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    values
}

/// Returns the median time to reconstruct one event alone, in ms.
fn latency(reconstructor: &Reconstructor, events: &[Event], length: Duration) -> Result<f64> {
    let (begun, mut times) = (Instant::now(), Vec::new());
    for event in events.iter().cycle() {
        let start = Instant::now();
        reconstructor.reconstruct(event)?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
        if times.len() >= LATENCY_SAMPLES && begun.elapsed() > length {
            break;
        }
    }
    let times = sorted(times);
    Ok(times[times.len() / 2])
}

pub fn run(args: &Args) -> Result<()> {
    let prepared = args.setup.prepare(&args.input, Until::Tracks)?;
    let outputs = args
        .overwrite
        .protecting(prepared.files().into_iter().chain(args.input.path().map(Into::into)));
    args.json.iter().try_for_each(|path| outputs.check_report(path))?;
    let reconstructor = flags::start_reconstructor(&prepared.builder)?;
    let (events, length) = (prepared.events.read_all::<anyhow::Error>()?, args.seconds / PERIODS);
    ensure!(!events.is_empty(), "the input has no events");

    let pin = |event: Event| if args.pageable { Ok(event) } else { reconstructor.pin(&event) };
    let events = events.into_iter().map(pin).collect::<Result<Vec<_>, _>>()?;

    // Warm up until the arenas stop growing.
    for _ in 0..MAX_WARM_UPS {
        let before = reconstructor.arena_bytes();
        time_period(&reconstructor, &events, length)
            .map_err(|error| prepared.events.blame::<anyhow::Error>(error))?;
        if reconstructor.arena_bytes() == before {
            break;
        }
    }
    let (start, cpu_start) = (Instant::now(), host::cpu_seconds());
    let (mut rates, mut timed) = (Vec::new(), Vec::new());
    for _ in 0..PERIODS {
        let (rate, results) = time_period(&reconstructor, &events, length)?;
        rates.push(rate);
        timed = results;
    }
    let busy = host::cpu_seconds()
        .zip(cpu_start)
        .map(|(end, begin)| (end - begin) / start.elapsed().as_secs_f64());
    let rates = sorted(rates);
    let (median, min, max) = (rates[rates.len() / 2], rates[0], rates[rates.len() - 1]);

    let without_copies = reconstructor.rate_without_copies(&events, length)?;
    let count = events.len() * (1 + (0.2 * median * length.as_secs_f64()) as usize / events.len());
    let stages = reconstructor.stage_times(events.iter().cycle().take(count))?;
    let stages =
        stages.iter().map(|(stage, time)| (stage, time.as_secs_f64() * 1e3 / count as f64));
    let (is_gpu, peak_host_bytes) = (reconstructor.backend() != Backend::Cpu, host::peak_bytes());
    let arena_bytes = reconstructor.arena_bytes();

    // Check the results and measure the latency with a new reconstructor, which has seen no other
    // batch, and whose arena is no larger than one event needs.
    let (alone, mut tracks) = (prepared.builder.build()?, 0);
    for (event, timed) in events.iter().zip(timed) {
        let expected = alone.reconstruct(event)?;
        tracks += expected.counts().tracks;
        ensure!(
            timed == Some(expected),
            "event {}: the timed result differs from `reco`'s",
            event.number()
        );
    }
    let (latency, tracks) =
        (latency(&alone, &events, length / 2)?, tracks as f64 / events.len() as f64);

    note!("{}", prepared.apparatus.to_string().trim_end());
    let mut text =
        format!("{median:.1} events/s (from {min:.1} to {max:.1}), {tracks:.1} tracks an event\n");
    writeln!(text, "{without_copies:.1} events/s without copies")?;
    writeln!(
        text,
        "{latency:.3} ms for one event alone\n\nms an event, with one batch in flight:"
    )?;
    stages.clone().try_for_each(|(name, ms)| writeln!(text, "  {name:<20}{ms:10.4}"))?;
    if let Some(plan) = reconstructor.memory_plan().filter(|_| args.memory_plan) {
        write!(text, "\nThe memory of one stream:\n{plan}")?;
    }
    crate::cli::print(&text)?;
    if let Some(path) = &args.json {
        let stages: serde_json::Map<_, _> =
            stages.map(|(name, ms)| (name.into(), ms.into())).collect();
        let figures = json!({
            "format_version": 1,
            "version": env!("CARGO_PKG_VERSION"),
            "events_per_second": median,
            "min": min,
            "max": max,
            "periods": PERIODS,
            "events_per_second_without_copies": without_copies,
            "pinned": is_gpu && !args.pageable,
            "latency_ms": latency,
            "stages_ms": stages,
            "events": events.len(),
            "tracks_per_event": tracks,
            "peak_host_bytes": peak_host_bytes,
            "peak_device_bytes": if is_gpu { arena_bytes } else { 0 },
            "arena_bytes": arena_bytes,
            "busy_host_threads": busy,
            "backend": reconstructor.backend(),
            "streams": reconstructor.streams(),
            "hardware": { "runs_on": reconstructor.hardware(), "cpu": host::cpu_model() },
            "setup": args.setup.describe(&prepared, &reconstructor),
        });
        outputs.write_report(path, &format!("{figures:#}\n"))?;
    }
    Ok(())
}
