//! Finds noisy channels and dead modules from how often they fire.

use rayon::prelude::*;
use traccc_model::{Conditions, Detector, Input};

use crate::Error;
use crate::run::Run;

/// The number of cells or measurements after which no further event of a run is counted.
const MAX_CELLS: usize = 1 << 23;
/// The factor by which a noisy channel fires more often than expected.
const NOISE_FACTOR: f64 = 5.0;
/// The fewest events in which a noisy channel has fired.
const MIN_NOISE_COUNT: usize = 5;
/// The greatest probability that any good channel of the detector is masked.
const FALSE_MASK_PROBABILITY: f64 = 0.01;
/// The distance, in channels, at which a narrow beam has ended.
const FAR: i32 = 24;
/// The number of nearest modules that a module without hits is compared with.
pub(crate) const NEIGHBOURS: usize = 8;
/// The fewest events in which three quarters of those have fired, if it is dead.
const MIN_NEIGHBOUR_COUNT: u32 = 20;

/// Returns a number by which cells sort by module and then by channel.
fn key(module: u32, [first, second]: [u32; 2]) -> u64 {
    u64::from(module) << 32 | u64::from(first << 16 | second)
}

/// What [`survey`] has found.
pub(crate) struct Occupancy {
    /// The number of events in which each module has fired.
    pub fired: Vec<u32>,
    /// The number of channels that are newly masked.
    pub noisy_channels: usize,
    /// The indices of the modules that are newly marked as dead.
    pub dead_modules: Vec<usize>,
}

/// Adds the dead modules of `runs` to `conditions` and, if it `masks_noise`, their noisy channels.
pub(crate) fn survey(
    runs: &[Run<'_>],
    conditions: &mut Conditions,
    masks_noise: bool,
) -> Result<Occupancy, Error> {
    let detector = &runs[0].setup.detector;
    let geometry = detector.geometry();
    let (mut fired, mut noisy_channels) = (vec![0; geometry.modules().len()], 0);
    for run in runs {
        // A cell that fires several times in one event counts once.
        let mut keys = Vec::new();
        for event in run.events.iter() {
            let event = event?;
            let mut own = Vec::from_iter(
                event.contents().points.iter().map(|point| key(point.module, [0; 2])),
            );
            if event.input() != Input::Measurements {
                let cells = event.cells(detector).map_err(|error| run.events.blame(error))?;
                for cells in cells.chunk_by(|a, b| a.module == b.module) {
                    let module = geometry
                        .module_index(cells[0].module)
                        .ok_or(traccc_model::Error::ForeignEvent)?;
                    own.extend(cells.iter().map(|cell| key(module, cell.channels)));
                }
            } else if !event.is_of(detector) {
                return Err(traccc_model::Error::ForeignEvent.into());
            }
            own.sort_unstable();
            own.dedup();
            own.chunk_by(|a, b| a >> 32 == b >> 32)
                .for_each(|cells| fired[(cells[0] >> 32) as usize] += 1);
            keys.append(&mut own);
            if keys.len() >= MAX_CELLS {
                break;
            }
        }
        if masks_noise && run.setup.input != Input::Measurements {
            keys.par_sort_unstable();
            noisy_channels += mask_noise(detector, &keys, conditions);
        }
    }
    Ok(Occupancy { dead_modules: mark_dead(detector, &fired, conditions), fired, noisy_channels })
}

/// Masks the channels that are far more frequent among the sorted `keys` than their neighbours and their module's
/// mean. Returns the number of new masks.
fn mask_noise(detector: &Detector, keys: &[u64], conditions: &mut Conditions) -> usize {
    let modules = detector.geometry().modules();
    let bins = |module: u32| detector.segmentation_at(module).map_or([1; 2], |cells| cells.bins);
    let channels = |module: u32| bins(module).map(f64::from).iter().product::<f64>();
    let threshold =
        ((0..modules.len() as u32).map(channels).sum::<f64>() / FALSE_MASK_PROBABILITY).ln();
    let mut masks = 0;
    for cells in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
        let module = (cells[0] >> 32) as u32;
        let (id, mean) = (modules[module as usize].id(), cells.len() as f64 / channels(module));
        let count = |key: u64| {
            cells.partition_point(|&cell| cell <= key) - cells.partition_point(|&cell| cell < key)
        };
        let (earlier, mut noisy) = (conditions.masked_channels(id).count(), Vec::new());
        for same in cells.chunk_by(u64::eq).filter(|same| same.len() >= MIN_NOISE_COUNT) {
            let own = [same[0] >> 16, same[0]].map(|channel| channel as u16);
            let count_at = |offset: [i32; 2]| {
                let [first, second] = [0, 1].map(|axis| {
                    u32::from(own[axis])
                        .checked_add_signed(offset[axis])
                        .filter(|&at| at < bins(module)[axis])
                });
                Some(count(key(module, [first?, second?])) as f64)
            };
            if is_noisy(count_at, mean, threshold) {
                noisy.push((own, same.len()));
            }
        }
        if !is_beam_spot(&noisy, cells.len()) {
            noisy.iter().for_each(|&(channels, _)| conditions.mask_channel(id, channels));
        }
        masks += conditions.masked_channels(id).count() - earlier;
    }
    masks
}

/// Returns whether the `frequent` channels of a module, each with its count, are the spot of a beam that is narrower than
/// a pixel: several that lie together, and have a quarter of all its `cells`.
fn is_beam_spot(frequent: &[([u16; 2], usize)], cells: usize) -> bool {
    let is_near = |other: &[u16; 2]| {
        (0..2).all(|axis| i32::from(other[axis].abs_diff(frequent[0].0[axis])) < FAR)
    };
    frequent.len() > 4
        && frequent.iter().all(|own| is_near(&own.0))
        && 4 * frequent.iter().map(|own| own.1).sum::<usize>() > cells
}

/// Returns whether a channel is noisy. `count_at` gives the count of the channel at an offset from it, if there is one.
/// `mean` is that of its module, and `threshold` is −ln of the probability that chance may have.
fn is_noisy(count_at: impl Fn([i32; 2]) -> Option<f64>, mean: f64, threshold: f64) -> bool {
    let around = (-2..=2).flat_map(|first| (-2..=2).map(move |second| [first, second]));
    let mut counts = Vec::from_iter(around.clone().filter_map(&count_at));
    counts.sort_by(f64::total_cmp);
    let (seen, limit) =
        (count_at([0, 0]).unwrap_or(0.0), NOISE_FACTOR * mean.max(counts[counts.len() / 2]));
    // A narrow beam also lights the channels outside the row and the column. So does a noisy pair of columns, which
    // goes on far beyond any such beam.
    let halo = around.filter(|offset| !offset.contains(&0)).filter_map(&count_at);
    let has_halo = halo.filter(|&count| count > limit.max(0.01 * seen).max(1.0)).count() >= 3;
    let mut far = [[FAR, 0], [-FAR, 0], [0, FAR], [0, -FAR]].into_iter().filter_map(&count_at);
    // Chernoff's bound on a Poisson tail: ln P(N ≥ n) ≤ n − μ − n ln(n/μ).
    seen > limit
        && seen * (seen / limit).ln() - seen + limit > threshold
        && (!has_halo || far.any(|count| count > limit))
}

/// Marks the modules that have never `fired` although their neighbours often have. Returns those with a new mark.
fn mark_dead(detector: &Detector, fired: &[u32], conditions: &mut Conditions) -> Vec<usize> {
    let (modules, mut dead) = (detector.geometry().modules(), Vec::new());
    let (all, centre) = (Vec::from_iter(0..modules.len() as u32), |i: u32| {
        modules[i as usize].transform().translation
    });
    for layer in detector.geometry().layers() {
        // A plane of one module is compared with the other planes.
        let others = if layer.modules.len() > 1 { &layer.modules } else { &all };
        let is_busy = |module: u32| fired[module as usize] >= MIN_NEIGHBOUR_COUNT;
        if !others.iter().any(|&other| is_busy(other)) {
            continue;
        }
        for &module in layer.modules.iter().filter(|&&module| fired[module as usize] == 0) {
            let others = others.iter().filter(|&&other| other != module);
            let mut nearest = Vec::from_iter(
                others.map(|&other| ((centre(other) - centre(module)).norm().to_bits(), other)),
            );
            nearest.sort_unstable();
            nearest.truncate(NEIGHBOURS);
            let id = modules[module as usize].id();
            let busy = nearest.iter().filter(|other| is_busy(other.1)).count();
            if 4 * busy >= 3 * nearest.len() && !conditions.module(id).is_dead {
                conditions.module_mut(id).is_dead = true;
                dead.push(module as usize);
            }
        }
    }
    dead
}
