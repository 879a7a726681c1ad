//! Times each stage and the whole chain on the built-in event (tt̄ at pile-up 200), on the CPU and
//! on a GPU if there is one. Times are per event.

use std::error::Error;
use std::hint::black_box;
use std::iter::repeat_n;
use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, SamplingMode};
use traccc::{Backend, Event, Reconstructor, io};

/// Returns the number of events in one iteration: enough for a full batch on each stream.
fn round(reconstructor: &Reconstructor) -> u32 {
    if reconstructor.backend() == Backend::Cuda { 96 } else { reconstructor.streams() as u32 }
}

fn measure(
    criterion: &mut Criterion,
    reconstructor: &Reconstructor,
    event: &Event,
) -> Result<(), traccc::Error> {
    let (on, round) =
        (format!("{:?}", reconstructor.backend()).to_lowercase(), round(reconstructor));
    let events = |iterations: u64| repeat_n(event, (iterations * u64::from(round)) as usize);
    let mut group = criterion.benchmark_group("chain");
    group.sampling_mode(SamplingMode::Flat);
    group.bench_function(BenchmarkId::new("alone", &on), |b| {
        b.iter(|| reconstructor.reconstruct(event))
    });
    group.bench_function(BenchmarkId::new("throughput", &on), |b| {
        b.iter_custom(|iterations| {
            let start = Instant::now();
            let done =
                reconstructor.for_each(events(iterations), |_, result| drop(black_box(result)));
            done.map(|()| start.elapsed() / round).expect("the sample is reconstructed")
        });
    });
    group.finish();

    let mut group = criterion.benchmark_group("stage");
    // Criterion chooses the iteration count from the warm-up's wall time, which is that of the
    // whole chain. That is the right measure here.
    group.sampling_mode(SamplingMode::Flat);
    for (stage, _) in reconstructor.stage_times([event])?.iter() {
        group.bench_function(BenchmarkId::new(stage, &on), |b| {
            b.iter_custom(|iterations| {
                let times = reconstructor.stage_times(events(iterations));
                times.expect("the sample is reconstructed").of(stage) / round
            });
        });
    }
    group.finish();
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(500))
        .measurement_time(Duration::from_secs(3))
        .configure_from_args();
    let detector = io::DetectorFiles::trackml().read()?;
    let event = io::read_cells(&io::sample(), &detector)?;
    for backend in [Backend::Cpu, Backend::Cuda] {
        match Reconstructor::builder(&detector).backend(backend).build() {
            Err(error @ traccc::Error::NoGpu(_)) => {
                eprintln!("the GPU's benchmarks are skipped: {error}")
            }
            reconstructor => {
                let reconstructor = reconstructor?;
                measure(&mut criterion, &reconstructor, &reconstructor.pin(&event)?)?;
            }
        }
    }
    criterion.final_summary();
    Ok(())
}
