//! `traccc simulate`: generates events, and transports their particles through the detector.

mod gun;

use std::path::{Path, PathBuf};

use crate::io::{self, ApparatusRecord, RawWriter};
use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;
use traccc_sim::{
    CosmicRays, Counts, EventFolder, Generator, Gun, Recording, SimulatedEvent, Simulator,
    SimulatorBuilder,
};

use self::gun::{GunArgs, numbers};
use crate::cli::flags::{ApparatusArgs, integer_up_to};
use crate::cli::outputs::{Outputs, Overwrite, SIMULATION};

/// The number of events that the particle gun makes, unless `--events` is given.
const GUN_EVENTS: u64 = 10;
/// The standard deviations in x, y and z of the High-Luminosity LHC's beam spot, in mm.
const HL_LHC_BEAM_SPOT_SIZE: [f64; 3] = [0.0125, 0.0125, 55.5];
/// The number of events per thread that are simulated together before their results are written.
const EVENTS_PER_THREAD: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    /// Write the events with their truth into this folder, or only their cells to a .raw file
    #[arg(short, long, value_name = "DIR|FILE.raw")]
    output: PathBuf,
    #[command(flatten)]
    overwrite: Overwrite,
    /// Number of CPU threads, which does not change the results [default: one per core]
    #[arg(long, value_name = "N", value_parser = integer_up_to(crate::settings::MAX_THREADS))]
    threads: Option<u32>,
    #[command(flatten)]
    settings: SimulationArgs,
    #[command(flatten)]
    gun: GunArgs,
    #[command(flatten)]
    apparatus: ApparatusArgs,
}

#[derive(clap::Args, Serialize)]
struct SimulationArgs {
    /// Read the particles from HepMC3, a particle CSV, or a folder of -particles_initial.csv,
    /// instead of using the particle gun
    #[arg(short, long, value_name = "PATH", conflicts_with = "GunArgs")]
    input: Option<PathBuf>,
    /// Simulate at most this many events [default: 10 with the particle gun, or all events of --input]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    events: Option<u32>,
    /// Skip this many events at the start; the later events are the same as without skipping
    #[arg(long, value_name = "N", default_value_t = 0)]
    skip: u32,
    /// Seed of all random numbers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Mean pile-up: add a Poisson-distributed number of collisions to each event
    #[arg(long, value_name = "MEAN", help_heading = "Collisions")]
    pileup: Option<f64>,
    /// Draw the pile-up collisions from this source, in any format of --input [default: 50 soft
    /// pions per collision]
    #[arg(long, value_name = "PATH", requires = "pileup", help_heading = "Collisions")]
    pileup_input: Option<PathBuf>,
    /// Mean position of the collision vertices relative to the beam spot, in mm [default: 0,0,0]
    #[arg(long, value_name = "X,Y,Z", value_parser = triple, allow_hyphen_values = true, help_heading = "Collisions")]
    vertex: Option<[f64; 3]>,
    /// Standard deviations of the vertex position, in mm [default: 0,0,0; with pile-up, or HepMC3
    /// collisions at the origin, 0.0125,0.0125,55.5]
    #[arg(long, value_name = "X,Y,Z", value_parser = triple, help_heading = "Collisions")]
    vertex_spread: Option<[f64; 3]>,
    /// Standard deviation of the collision time, as c·t in mm [default: 0]
    #[arg(long, value_name = "MM", help_heading = "Collisions")]
    time_spread: Option<f64>,

    /// Simulate this many cosmic muons in each event, which come down along -y, instead of using the particle gun
    #[arg(long, value_name = "N", conflicts_with_all = ["GunArgs", "input"], help_heading = "Cosmic rays")]
    #[serde(skip_serializing_if = "Option::is_none")]
    cosmics: Option<u32>,
    /// Momentum of the muons in GeV, within which they follow the spectrum at sea level [default: 1:1000]
    #[arg(long, value_name = "RANGE", value_parser = gun::range, requires = "cosmics", help_heading = "Cosmic rays")]
    #[serde(skip_serializing_if = "Option::is_none")]
    cosmic_p: Option<[f64; 2]>,
    /// Half widths of the rectangle at y = 0 that the muons are aimed at, in mm [default: 0.3 of the detector's radius]
    #[arg(long, value_name = "X,Z", value_parser = pair, requires = "cosmics", help_heading = "Cosmic rays")]
    #[serde(skip_serializing_if = "Option::is_none")]
    cosmic_target: Option<[f64; 2]>,

    /// Switch multiple scattering off
    #[arg(long, help_heading = "Transport")]
    no_scattering: bool,
    /// Switch energy loss off
    #[arg(long, help_heading = "Transport")]
    no_energy_loss: bool,
    /// Switch the bremsstrahlung of electrons off, and keep their loss by ionisation
    #[arg(long, help_heading = "Transport")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    no_bremsstrahlung: bool,
    /// Stop a particle after this many turns in the magnetic field
    #[arg(long, value_name = "TURNS", default_value_t = 0.5, help_heading = "Transport")]
    max_turns: f64,

    /// Write measurements with these Gaussian errors in mm, instead of cells. With one error, the
    /// measurements are one-dimensional
    #[arg(long, value_name = "S0[,S1]", value_parser = sigmas, help_heading = "Readout")]
    smear: Option<[f64; 2]>,
    /// Standard deviation of a cell's charge, as the equivalent path length in mm
    #[arg(
        long,
        value_name = "MM",
        default_value_t = 0.01,
        conflicts_with = "smear",
        help_heading = "Readout"
    )]
    charge_spread: f64,
    /// Mean number of noise cells per module and event; with --smear, of noise measurements
    #[arg(long, value_name = "MEAN", default_value_t = 0.0, help_heading = "Readout")]
    noise: f64,
    /// Probability that a module detects a hit [default: 1]
    #[arg(long, value_name = "FRACTION", help_heading = "Readout")]
    #[serde(skip_serializing_if = "Option::is_none")]
    efficiency: Option<f64>,
}

fn pair(text: &str) -> Result<[f64; 2], &'static str> {
    numbers(text, ',').try_into().or(Err("give two numbers, with a comma between them"))
}

fn triple(text: &str) -> Result<[f64; 3], &'static str> {
    numbers(text, ',').try_into().or(Err("give three numbers, with commas between them"))
}

fn sigmas(text: &str) -> Result<[f64; 2], &'static str> {
    match numbers(text, ',')[..] {
        [first] => Ok([first, f64::INFINITY]),
        [first, second] => Ok([first, second]),
        _ => Err("give one number, or two with a comma between them"),
    }
}

impl Args {
    /// Lets the vertex flags move collisions that have their own positions in a HepMC3 file. That
    /// happens only if a flag asks for a shift, and there is no pile-up that it could refer to.
    fn shifted_if_asked(&self, recording: Recording) -> Result<Recording> {
        let SimulationArgs { pileup, vertex, vertex_spread, time_spread, .. } = self.settings;
        let mut lengths = vertex.into_iter().chain(vertex_spread).flatten().chain(time_spread);
        if pileup.is_some() || lengths.all(|length| length == 0.0) {
            return Ok(recording);
        }
        let recording = recording.shifted();
        ensure!(
            !recording.has_vertices(),
            "the particles of a CSV file keep their vertices: --vertex and the spreads move only pile-up"
        );
        Ok(recording)
    }

    /// Returns the standard deviations of the vertex position in mm: `--vertex-spread` or its default.
    fn vertex_spread(&self, recording: Option<&Recording>) -> [f64; 3] {
        let SimulationArgs { pileup, vertex_spread, .. } = self.settings;
        let has_vertices = recording.map(Recording::has_vertices);
        let is_collider = pileup.is_some() || has_vertices == Some(false);
        vertex_spread.unwrap_or(if is_collider { HL_LHC_BEAM_SPOT_SIZE } else { [0.0; 3] })
    }

    fn simulator(
        &self,
        apparatus: &io::Apparatus,
        recording: Option<&Recording>,
        spread: [f64; 3],
    ) -> Result<Simulator> {
        let (settings, detector) = (&self.settings, &apparatus.detector);
        ensure!(
            detector.has_cells() || settings.smear.is_some(),
            "the detector gives no pitches: cells need --digitization FILE, and --smear needs none"
        );
        let signal: Generator = match (recording, settings.cosmics) {
            (Some(recording), _) => recording.clone().into(),
            (None, Some(muons)) => {
                let muons = settings
                    .cosmic_target
                    .into_iter()
                    .fold(CosmicRays::new(detector.geometry(), muons), CosmicRays::target);
                settings
                    .cosmic_p
                    .into_iter()
                    .fold(muons, |muons, [low, high]| muons.momentum(low..=high))
                    .into()
            }
            (None, None) => self.gun.gun()?.into(),
        };
        let pile_up: Generator = match &settings.pileup_input {
            Some(path) => Recording::read(path)?.into(),
            None => Gun::minimum_bias().into(),
        };
        let builder = Simulator::builder(detector);
        let builder = (apparatus.field.iter().cloned().fold(builder, SimulatorBuilder::field))
            .conditions(apparatus.conditions.clone())
            .seed(settings.seed)
            .generator(signal)
            .pile_up(settings.pileup.unwrap_or(0.0), pile_up)
            .vertex(settings.vertex.unwrap_or_default())
            .vertex_spread(spread)
            .time_spread(settings.time_spread.unwrap_or(0.0))
            .scattering(!settings.no_scattering)
            .energy_loss(!settings.no_energy_loss)
            .bremsstrahlung(!settings.no_bremsstrahlung)
            .max_turns(settings.max_turns)
            .charge_spread(settings.charge_spread)
            .noise(settings.noise)
            .efficiency(settings.efficiency.unwrap_or(1.0));
        Ok(settings.smear.into_iter().fold(builder, |builder, s| builder.smear(s)).build()?)
    }

    /// Returns the numbers of the events to simulate.
    fn numbers(&self, recording: Option<&Recording>) -> Result<Vec<u64>> {
        let (skip, events) = (self.settings.skip, self.settings.events);
        let Some(recording) = recording else {
            let first = u64::from(skip);
            return Ok((first..first + events.map_or(GUN_EVENTS, u64::from)).collect());
        };
        let all = recording.numbers().len();
        ensure!((skip as usize) < all, "--skip {skip} leaves none of the {all} events");
        let rest = recording.numbers().skip(skip as usize);
        Ok(rest.take(events.map_or(all, |events| events as usize)).collect())
    }

    /// Opens the output folder. Fails if any of the files that it would replace is an input.
    fn folder(
        &self,
        spread: [f64; 3],
        apparatus: &io::Apparatus,
        outputs: &Outputs,
    ) -> Result<EventFolder> {
        let is_replaced =
            |path: &Path| io::parse_name(path).is_some() || path.ends_with(SIMULATION);
        outputs.check_no_input_in(&self.output, is_replaced)?;
        let mut setup = serde_json::to_value(&self.settings)?;
        setup["vertex_spread"] = json!(spread);
        setup["gun"] = json!(
            (self.settings.input.is_none() && self.settings.cosmics.is_none()).then_some(&self.gun)
        );
        setup["apparatus"] = apparatus.describe();
        Ok(EventFolder::create(&self.output, setup, outputs.overwrite)?)
    }
}

/// Simulates the events and calls `each` on them in parallel. Then it passes the results of `each`
/// to `in_order`, in the order of the events.
fn simulate<T: Send>(
    simulator: &Simulator,
    numbers: &[u64],
    each: impl Fn(&SimulatedEvent) -> Result<T> + Sync,
    mut in_order: impl FnMut(T) -> Result<()>,
) -> Result<Vec<(u64, Counts)>> {
    let (progress, mut events) = (crate::cli::progress(numbers.len())?, Vec::new());
    for numbers in numbers.chunks(EVENTS_PER_THREAD * rayon::current_num_threads()) {
        let made = numbers.par_iter().map(|&number| {
            let event = simulator.event(number)?;
            let outcome = each(&event)?;
            progress.inc(1);
            Ok(((number, event.counts()), outcome))
        });
        for (counts, outcome) in made.collect::<Result<Vec<_>>>()? {
            events.push(counts);
            in_order(outcome)?;
        }
    }
    progress.finish_and_clear();
    Ok(events)
}

pub fn run(args: &Args) -> Result<()> {
    let threads = args.threads.unwrap_or(0) as usize;
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
    let recording = args.settings.input.as_ref().map(Recording::read).transpose()?;
    let spread = args.vertex_spread(recording.as_ref());
    let recording = recording.map(|read| args.shifted_if_asked(read)).transpose()?;
    let recording = recording.as_ref();
    let numbers = args.numbers(recording)?;
    let apparatus = args.apparatus.options().define()?;
    let (simulator, detector) =
        (args.simulator(&apparatus, recording, spread)?, &apparatus.detector);
    let inputs = args.settings.input.iter().chain(&args.settings.pileup_input).cloned();
    let outputs = args.overwrite.protecting(inputs.chain(args.apparatus.paths()));
    let events = if io::is_raw_file(&args.output) {
        ensure!(args.settings.smear.is_none(), "a raw file holds cells, and --smear makes none");
        outputs.check_raw(&args.output)?;
        let mut events = Vec::new();
        outputs.write_data(&args.output, |out| {
            let mut raw = RawWriter::new(out, detector)?;
            let cells =
                |event: &SimulatedEvent| Ok(event.cell_event(detector)?.with_number(event.number));
            events = simulate(&simulator, &numbers, cells, |event| Ok(raw.write(&event)?))
                .map_err(std::io::Error::other)?;
            raw.finish()
        })?;
        ApparatusRecord::write_beside(&args.output, Some(apparatus.describe()))?;
        events
    } else {
        let folder = args.folder(spread, &apparatus, &outputs)?;
        let events = simulate(&simulator, &numbers, |event| Ok(folder.write(event)?), Ok)?;
        folder.finish(&events)?;
        events
    };

    let mut total = Counts::default();
    events.iter().for_each(|&(_, counts)| total += counts);
    if total.hits == 0 {
        note!("warning: no particle hit a module; check the vertex and the directions");
    }
    crate::cli::print(&format!("{apparatus}{:<22}{:>12}\n{total}", "events", events.len()))
}
