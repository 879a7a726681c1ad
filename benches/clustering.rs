//! Compares the clustering algorithms, on the CPU and on a GPU if there is one.
//!
//! It measures time and accuracy against pile-up, block size and problem size, and whether it pays
//! to move crowded modules to the CPU. The arguments are folders of events, and default to the
//! built-in event. `docs/clustering.md` has the results.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::{Duration, Instant};

use traccc::config::Algorithm;
use traccc::{
    Backend, Config, Detector, Event, GivenCell, Reconstructor, ReconstructorBuilder, Until, io,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// An algorithm under test: its displayed name, its setting and its connectivity.
type Variant = (&'static str, Algorithm, u32);

const VARIANTS: [Variant; 6] = [
    ("forest", Algorithm::Forest, 8),
    ("SparseCCL", Algorithm::SparseCcl, 8),
    ("Hoshen-Kopelman, no diagonals", Algorithm::HoshenKopelman, 4),
    ("Hoshen-Kopelman", Algorithm::HoshenKopelman, 8),
    ("iterative Hoshen-Kopelman", Algorithm::IterativeHoshenKopelman, 8),
    ("FCONN", Algorithm::Fconn, 8),
];
const BLOCKS: [u32; 6] = [32, 64, 128, 256, 512, 1024];
/// Lengths of the straight clusters that test how the time grows with the depth of the union-find
/// trees.
const LENGTHS: [u32; 5] = [4, 16, 64, 256, 1024];
/// Thresholds on the number of cells, above which a module counts as crowded.
const CROWDED: [usize; 3] = [32, 64, 128];
/// Number of cells that fill a batch on a GPU.
const BATCH_CELLS: usize = 3_200_000;

/// One study: its name for `--only=NAME`, whether it needs a GPU, and the function that runs it.
type Study = (&'static str, bool, fn(&Bench) -> Result<()>);

const STUDIES: [Study; 6] = [
    ("accuracy", false, Bench::accuracy),
    ("cpu", false, |bench| bench.against_pile_up(Backend::Cpu)),
    ("gpu", true, |bench| bench.against_pile_up(Backend::Cuda)),
    ("blocks", true, Bench::against_block_size),
    ("growth", true, Bench::growth),
    ("sharing", true, Bench::sharing),
];

struct Bench {
    detector: Detector,
    sets: Vec<(String, Vec<Event>)>,
}

fn cells(events: &[Event]) -> usize {
    events.iter().map(Event::cell_count).sum()
}

/// Returns the median of five timings of `stages` over `events`, in ns per cell.
fn time(on: &Reconstructor, events: &[Event], stages: &[&str]) -> Result<f64> {
    let rounds =
        if on.backend() == Backend::Cuda { BATCH_CELLS.div_ceil(cells(events).max(1)) } else { 1 };
    let pinned =
        events.iter().map(|event| on.pin(event)).collect::<std::result::Result<Vec<_>, _>>()?;
    let mut times = Vec::new();
    for _ in 0..6 {
        let all = on.stage_times(pinned.iter().cycle().take(rounds * events.len()))?;
        times.push(stages.iter().map(|stage| all.of(stage)).sum::<Duration>());
    }
    // Skip the first timing, which includes growing the arena.
    times[1..].sort();
    Ok(times[3].as_secs_f64() * 1e9 / (rounds * cells(events).max(1)) as f64)
}

fn header(title: &str, first: &str, columns: impl IntoIterator<Item = impl ToString>) {
    let columns: Vec<_> = columns.into_iter().map(|column| column.to_string()).collect();
    println!("\n{title}\n| {first} | {} |", columns.join(" | "));
}

fn row(name: &str, values: impl IntoIterator<Item = Result<f64>>) -> Result<()> {
    let values =
        values.into_iter().map(|value| Ok(format!("{:.4}", value?))).collect::<Result<Vec<_>>>()?;
    println!("| {name} | {} |", values.join(" | "));
    Ok(())
}

impl Bench {
    fn builder(
        &self,
        (_, algorithm, connectivity): Variant,
        backend: Backend,
    ) -> ReconstructorBuilder {
        let mut config = Config::default();
        (config.clustering.algorithm, config.clustering.connectivity) = (algorithm, connectivity);
        Reconstructor::builder(&self.detector)
            .config(config)
            .until(Until::Measurements)
            .backend(backend)
    }

    /// Returns the event set with the most cells, which the studies of a single set use.
    fn main_set(&self) -> &(String, Vec<Event>) {
        self.sets.iter().max_by_key(|set| cells(&set.1)).expect("there is a set")
    }

    fn event_of(&self, cells: impl Iterator<Item = (u64, [u32; 2], f32)>) -> Result<Event> {
        let mut event = Event::builder(&self.detector);
        for (module, channels, value) in cells {
            event.cell(module, channels, value)?;
        }
        Ok(event.build())
    }

    fn accuracy(&self) -> Result<()> {
        let clusters = |variant, events: &[Event]| -> Result<HashSet<_>> {
            let results = self.builder(variant, Backend::Cpu).build()?.reconstruct_all(events)?;
            let all = results.iter().enumerate().flat_map(|(event, result)| {
                result
                    .measurements()
                    .map(move |m| (event, m.module, m.cells, m.first_channel, m.last_channel))
            });
            Ok(all.collect())
        };
        header(
            "8-connected clusters that are found whole, %",
            "algorithm",
            self.sets.iter().map(|set| &set.0),
        );
        let exact = self
            .sets
            .iter()
            .map(|set| clusters(VARIANTS[0], &set.1))
            .collect::<Result<Vec<_>>>()?;
        VARIANTS[1..].iter().try_for_each(|&variant| {
            let shares = self.sets.iter().zip(&exact).map(|(set, exact)| {
                Ok(100.0 * clusters(variant, &set.1)?.intersection(exact).count() as f64
                    / exact.len() as f64)
            });
            row(variant.0, shares)
        })
    }

    fn against_pile_up(&self, backend: Backend) -> Result<()> {
        header(
            &format!("Labelling on {backend:?} (one thread, if the CPU), ns a cell"),
            "algorithm",
            self.sets.iter().map(|set| &set.0),
        );
        VARIANTS.into_iter().try_for_each(|variant| {
            let on = self.builder(variant, backend).threads(1).build()?;
            row(variant.0, self.sets.iter().map(|set| time(&on, &set.1, &["clusters"])))
        })
    }

    /// Times each block size. It also checks that the block size changes no result, and so cannot
    /// change the accuracy.
    fn against_block_size(&self) -> Result<()> {
        let (name, events) = self.main_set();
        header(
            &format!("Labelling {name} against the threads of a block, ns a cell"),
            "algorithm",
            BLOCKS,
        );
        VARIANTS.into_iter().try_for_each(|variant| {
            let expected = self.builder(variant, Backend::Cpu).build()?.reconstruct(&events[0])?;
            let times = BLOCKS.map(|threads| {
                let on = self.builder(variant, Backend::Cuda).cluster_threads(threads).build()?;
                if on.reconstruct(&events[0])? != expected {
                    return Err(format!(
                        "{} with {threads} threads differs from the CPU",
                        variant.0
                    )
                    .into());
                }
                time(&on, events, &["clusters"])
            });
            row(variant.0, times)
        })
    }

    /// Tests whether the time per cell on a GPU grows as log n, where n is first the number of
    /// cells in a launch, and then the number in a cluster.
    fn growth(&self) -> Result<()> {
        let (event, copies) = (&self.main_set().1[0], [1, 4, 16, 64]);
        header(
            "Labelling against the cells of one launch, ns a cell",
            "algorithm",
            copies.map(|n| n * event.cell_count()),
        );
        for variant in [VARIANTS[0], VARIANTS[1], VARIANTS[5]] {
            let on = self.builder(variant, Backend::Cuda).batch(64).build()?;
            let event = on.pin(event)?;
            let times = copies.map(|n| {
                let once = || Ok(on.stage_times(std::iter::repeat_n(&event, n))?.of("clusters"));
                let least = (0..5).map(|_| once()).collect::<Result<Vec<_>>>()?.into_iter().min();
                Ok(least.unwrap_or_default().as_secs_f64() * 1e9 / (n * event.cell_count()) as f64)
            });
            row(variant.0, times)?;
        }

        let is_long =
            |id: &u64| self.detector.segmentation(*id).is_some_and(|cells| cells.bins[1] >= 1280);
        let modules: Vec<_> = self
            .detector
            .geometry()
            .modules()
            .iter()
            .map(|module| module.id())
            .filter(is_long)
            .collect();
        let lines = |length: u32| {
            let rows = move |&module| (0..1024).map(move |i| (module, [0, i + i / length], 1.0));
            self.event_of(modules.iter().take(400).flat_map(rows))
        };
        let events = LENGTHS.into_iter().map(lines).collect::<Result<Vec<_>>>()?;
        for backend in [Backend::Cuda, Backend::Cpu] {
            header(
                &format!("Labelling on {backend:?} against the length of the clusters, ns a cell"),
                "algorithm",
                LENGTHS,
            );
            for variant in [VARIANTS[0], VARIANTS[1], VARIANTS[4], VARIANTS[5]]
                .into_iter()
                .take(if backend == Backend::Cpu { 2 } else { 4 })
            {
                let on = self.builder(variant, backend).threads(1).build()?;
                row(variant.0, events.chunks(1).map(|event| time(&on, event, &["clusters"])))?;
            }
        }
        Ok(())
    }

    /// Tests whether it pays to cluster crowded modules on the CPU. Both would run at once, so the
    /// total is the longer of the two times.
    fn sharing(&self) -> Result<()> {
        let (name, events) = self.main_set();
        let all = events[0].cells(&self.detector)?;
        let mut sizes = HashMap::<_, usize>::new();
        all.iter().for_each(|cell| *sizes.entry(cell.module).or_default() += 1);
        let limits = || CROWDED.into_iter().chain([usize::MAX]);
        let part = |limit: usize, is_crowded: bool| {
            let selected = all.iter().filter(|cell| (sizes[&cell.module] > limit) == is_crowded);
            self.event_of(
                selected
                    .map(|&GivenCell { module, channels, value, .. }| (module, channels, value)),
            )
        };
        header(
            &format!(
                "Cells to measurements of a {name} event, with modules of more cells on the CPU"
            ),
            "",
            CROWDED.map(|limit| limit.to_string()).into_iter().chain(["none".into()]),
        );
        row(
            "cells on the CPU, %",
            limits()
                .map(|limit| Ok(100.0 * part(limit, true)?.cell_count() as f64 / all.len() as f64)),
        )?;
        for variant in &VARIANTS[..2] {
            let [gpu, cpu] =
                [Backend::Cuda, Backend::Cpu].map(|on| self.builder(*variant, on).build());
            let (gpu, cpu) = (gpu?, cpu?);
            row(
                &format!("{}: the GPU's part, µs", variant.0),
                limits().map(|limit| {
                    let rest = [part(limit, false)?];
                    Ok(time(&gpu, &rest, &["sort", "clusters", "measurements"])?
                        * cells(&rest) as f64
                        * 1e-3)
                }),
            )?;
            row(
                &format!("{}: that of {}, µs", variant.0, cpu.hardware()),
                CROWDED.map(|limit| {
                    let (crowded, count) = (part(limit, true)?, 32 * cpu.streams());
                    let run = || cpu.for_each(std::iter::repeat_n(&crowded, count), |_, _| {});
                    let start = run().map(|()| Instant::now())?;
                    Ok(run().map(|()| start.elapsed().as_secs_f64() * 1e6 / count as f64)?)
                }),
            )?;
        }
        Ok(())
    }
}

fn main() -> Result<()> {
    let (detector, mut sets) = (io::DetectorFiles::trackml().read()?, Vec::new());
    for folder in std::env::args().skip(1).filter(|argument| !argument.starts_with('-')) {
        let (folder, files) = (Path::new(&folder), io::find_events(folder.as_ref(), "cells")?);
        let events = files.iter().take(10).map(|file| Ok(io::read_cells(&file.source, &detector)?));
        sets.push((
            folder.file_name().unwrap_or_default().to_string_lossy().into(),
            events.collect::<Result<_>>()?,
        ));
    }
    if sets.is_empty() {
        sets.push(("built-in".into(), vec![io::read_cells(&io::sample(), &detector)?]));
    }
    sets.sort_by_key(|set: &(String, Vec<Event>)| cells(&set.1) / set.1.len());
    let bench = Bench { detector, sets };
    let has_gpu = match bench.builder(VARIANTS[0], Backend::Cuda).build() {
        Err(error @ traccc::Error::NoGpu(_)) => {
            eprintln!("the GPU's benchmarks are skipped: {error}");
            false
        }
        other => other.map(|_| true)?,
    };
    let only: Vec<_> = std::env::args()
        .filter_map(|argument| Some(argument.strip_prefix("--only=")?.to_owned()))
        .collect();
    let is_wanted = |part: &&Study| {
        (has_gpu || !part.1) && (only.is_empty() || only.iter().any(|name| name == part.0))
    };
    STUDIES.iter().filter(is_wanted).try_for_each(|part| part.2(&bench))
}
