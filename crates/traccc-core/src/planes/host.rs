//! The stages that find tracks in a row of planes, and their tables.
#![allow(unsafe_code)]

use algebra::{Gap, Real, Scalar};
use detray::builder::Surface;
use traccc_model::config::Finder;
use traccc_model::records::NONE;
use traccc_model::{Error, coordinate_ranges};
use vecmem::{AppendView, View};

use super::extend::{Extension, Extensions};
use super::hits::SortedHit;
use super::layout::{Layout, box_of, faces};
use super::lines::SlopePrior;
use super::prune::MIN_OWN_HITS;
use super::trajectories::{MAX_STATIONS, STATION_DEPTH, Stations};
use super::{ExtendTracks, FindLines, JoinExtensions, Plane, PlaneBox, PlaneSearch, Planes, PruneLines, SortHits};
use crate::batch::Batch;
use crate::candidates::{Candidates, ReserveCandidates};
use crate::clustering::Measurements;
use crate::clustering::host::MEASUREMENTS;
use crate::finder::{self, unsuited};
use crate::fitting::AssumedMomentum;
use crate::propagation::GeneralPropagation;
use crate::runtime::{Const, Constant, Constants, Data, Launcher, Placer, Setup, Stage};

/// The least log odds of a line of the first pass, which leaves the doubtful ones to the second.
const FIRST_PASS_LOG_ODDS: f64 = 10.0;
/// The greatest change of slope in the magnet that is followed.
const MAX_BENDING: f64 = 0.6;
/// The greatest slope of a pass, in standard deviations of its prior.
const PRIOR_SIGMAS: f64 = 3.0;

/// Returns the square of Highland's scattering angle in `surface`, for β = 1 and p = 1 GeV, in rad².
fn scattering_in(surface: &Surface) -> f64 {
    let thickness = surface.material.radiation_lengths().greater(1e-12);
    (13.6e-3 * (1.0 + 0.038 * libm::log(thickness)).greater(0.0)).powi(2) * thickness
}

/// Returns the indices of the modules of the device under test.
pub(crate) fn modules_under_test(setup: &Setup) -> Result<Vec<u32>, Error> {
    let geometry = setup.detector.geometry();
    let invalid = |allowed| Error::Config { key: "planes.under_test".into(), allowed };
    let indices = setup.config.planes.under_test.iter().map(|&id| geometry.module_index(id));
    let indices: Option<Vec<u32>> = indices.collect();
    let indices = indices.ok_or_else(|| invalid("a list of the `geometry_id` of modules that the detector has"))?;
    let mut layers = geometry.layers().iter();
    if layers.any(|layer| indices.iter().all(|index| layer.modules.contains(index))) {
        Ok(indices)
    } else {
        Err(invalid("a list of modules in one layer"))
    }
}

/// Returns all planes by rising z, with their alignment.
fn sorted_planes(setup: &Setup, layout: &Layout) -> Result<Vec<(PlaneBox<f64>, Plane<f64>)>, Error> {
    let (geometry, frame, under_test) = (setup.detector.geometry(), &layout.frame, modules_under_test(setup)?);
    let passive = |surface: &Surface| {
        let placement = surface.transform.then(&frame.inverse());
        let incidence = placement.w.z.abs();
        let scattering = scattering_in(surface) * setup.config.planes.scattering_factor.powi(2) / incidence;
        let inverse_size = [0.0; 2];
        let plane = Plane { placement, inverse_size, scattering, module: NONE, is_working: 0, station: 0, padding: [0; 2], gap: Gap::default() };
        (box_of(surface, frame), plane)
    };
    let modules = (0..).zip(geometry.modules()).map(|(index, module)| {
        let (conditions, mut surface) = (setup.conditions.module(module.id()), module.surface().clone());
        surface.transform = conditions.placement(module);
        let (bounds, mut plane) = passive(&surface);
        if !under_test.contains(&index) {
            (plane.module, plane.is_working) = (index, u32::from(!conditions.is_dead));
            plane.inverse_size = coordinate_ranges(module).1.map(|half| 0.5 / half);
        }
        (bounds, plane)
    });
    let passives = geometry.passives().filter(|surface| faces(surface, frame.w)).map(passive);
    let mut planes = Vec::from_iter(modules.chain(passives));
    planes.sort_by(|a, b| a.0.centre.z.total_cmp(&b.0.centre.z));
    while planes.pop_if(|last| last.1.module == NONE).is_some() {}
    Ok(planes)
}

/// Groups the modules among `planes` into stations, and returns the z of each. A passive plane joins the station
/// before it.
fn group_into_stations(planes: &mut [(PlaneBox<f64>, Plane<f64>)]) -> Vec<f64> {
    let mut positions = Vec::new();
    for (PlaneBox { centre, .. }, plane) in planes {
        if plane.module != NONE && positions.last().is_none_or(|last| centre.z > last + STATION_DEPTH) {
            positions.push(centre.z);
        }
        plane.station = positions.len().saturating_sub(1) as u32;
    }
    positions
}

/// The planes of the detector, and what follows from their layout.
#[derive(Clone)]
pub(crate) struct PlaneTables<S: Real> {
    planes: Planes<S>,
    /// The greatest slope of a track that the front planes can see.
    max_slope: f64,
    /// The number of different positions that the front modules have along the beam.
    front_layers: u32,
    /// The magnet and the planes behind it, if there are any.
    spectrometer: Option<Spectrometer<S>>,
}

/// What [`ExtendTracks`] needs to know of the magnet and the planes behind it.
#[derive(Clone, Copy)]
struct Spectrometer<S: Real> {
    stations: Stations<S>,
    magnet_centre: f64,
    bending: f64,
    scattering: f64,
}

/// Fails unless the front `modules` can measure a line. Returns the number of their positions along the beam.
fn check_front(setup: &Setup, modules: &[(PlaneBox<f64>, Plane<f64>)], has_magnet: bool) -> Result<u32, Error> {
    let coordinates = |(_, plane): &(_, Plane<f64>)| {
        let cells = setup.detector.segmentation_at(plane.module);
        cells.map_or(2, |cells| cells.is_measured().map(u32::from).iter().sum())
    };
    let layers = modules.chunk_by(|a, b| b.0.centre.z - a.0.centre.z < 1e-3);
    let place = if has_magnet { " before its magnetic field" } else { "" };
    let (count, needed) = (layers.clone().count() as u32, setup.config.planes.min_hits);
    if count < needed {
        Err(unsuited(&format!("a straight track needs {needed} planes, and it has {count} in use{place}")))
    } else if layers.map(|layer| layer.iter().map(coordinates).max().unwrap_or(0)).sum::<u32>() < 5 {
        Err(unsuited(&format!("a straight track needs five measured coordinates, and its strips{place} give fewer")))
    } else {
        Ok(count)
    }
}

impl<S: Real> Constant for PlaneTables<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let (setup, config) = (constants.setup, constants.config());
        let layout = finder::layout(setup)?;
        let (mut planes, magnet) = (sorted_planes(setup, &layout)?, layout.magnet);
        if magnet.is_some() && config.finder == Finder::Telescope {
            return Err(unsuited("it is a telescope, whose planes must be outside any field; check --field"));
        }
        let is_front = |plane: &Plane<f64>| layout.is_front(plane.module as usize);
        let is_module = |(_, plane): &(_, Plane<f64>)| plane.module != NONE;
        let front = planes.iter().rposition(|one| is_module(one) && is_front(&one.1)).map_or(0, |last| last + 1);
        let front_modules = Vec::from_iter(planes[..front].iter().copied().filter(is_module));
        let front_layers = check_front(setup, &front_modules, magnet.is_some())?;

        // The passive planes in the magnet only widen the search behind it.
        let between = planes[front..].iter().take_while(|one| !is_module(one)).count();
        let thickest = front_modules.iter().map(|one| one.1.scattering).fold(0.0, Scalar::greater);
        let scattering = thickest + planes.drain(front..front + between).map(|one| one.1.scattering).sum::<f64>();
        let positions = group_into_stations(&mut planes[front..]);
        if positions.len() > MAX_STATIONS {
            return Err(Error::Limit("the planes behind a magnet may be at up to 32 positions along the beam"));
        }
        let spectrometer = match magnet.filter(|_| !positions.is_empty()) {
            Some(magnet) if magnet.bending > 0.0 => Some(Spectrometer {
                stations: Stations {
                    positions: constants.store(&Vec::from_iter(positions.into_iter().map(S::of)))?,
                    max_qop: S::of((MAX_BENDING / magnet.bending).lesser(1.0 / config.planes.min_momentum)),
                },
                magnet_centre: magnet.centre,
                bending: magnet.bending,
                scattering,
            }),
            Some(_) => return Err(unsuited("its magnetic field is along the beam, and bends no track")),
            None => None,
        };

        let mut of_module = vec![NONE; layout.boxes.len()];
        (0..).zip(&planes).filter(|one| is_module(one.1)).for_each(|(i, one)| of_module[one.1.module as usize] = i);
        let (boxes, planes): (Vec<_>, Vec<_>) = planes.into_iter().map(in_precision::<S>).unzip();
        let planes = Planes {
            frame: layout.frame.cast(),
            detector: constants.get::<GeneralPropagation<S>>()?.detector,
            boxes: constants.store(&boxes)?,
            planes: constants.store(&planes)?,
            of_module: constants.store(&of_module)?,
            front: front as u32,
            mass: S::of(config.propagation.mass),
            max_chi2: S::of(config.finding.max_chi2),
            hole_cost: S::of(config.planes.hole_cost),
        };
        // A track in a telescope crosses at least half of its length.
        let half = layout.extent().half;
        let visible = if config.finder == Finder::Telescope { 2.0 * half.perp() / half.z } else { f64::INFINITY };
        Ok(Self { planes, max_slope: config.planes.max_slope.lesser(visible), front_layers, spectrometer })
    }
}

fn in_precision<S: Real>((bounds, plane): (PlaneBox<f64>, Plane<f64>)) -> (PlaneBox<S>, Plane<S>) {
    let Plane { placement, inverse_size, scattering, module, is_working, station, padding, .. } = plane;
    let (placement, inverse_size, scattering) = (placement.cast(), inverse_size.map(S::of), S::of(scattering));
    let plane = Plane { placement, inverse_size, scattering, module, is_working, station, padding, gap: Gap::default() };
    (PlaneBox { centre: bounds.centre.cast(), half: bounds.half.cast() }, plane)
}

/// The working arrays of the search among planes. See [`PlaneSearch`] and [`Extensions`].
#[derive(Clone, Copy)]
pub(crate) struct PlaneScratch<S: Real> {
    sorted: View<SortedHit<S>>,
    is_taken: View<u32>,
    claims: View<u64>,
    /// The candidates to extend in each of the two rounds, and those that both have left without an extension.
    rounds: [AppendView<u32>; 3],
    found: View<Extension<S>>,
}

impl<S: Real> Data<S> for PlaneScratch<S> {
    const NAME: &'static str = "hits on planes";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let (hits, has_magnet) = (placer.capacity(&MEASUREMENTS), placer.constant::<PlaneTables<S>>().spectrometer.is_some());
        let lines = if has_magnet { hits / MIN_OWN_HITS as usize + 1 } else { 0 };
        Self {
            sorted: placer.array(hits),
            is_taken: placer.array(hits),
            claims: placer.array(hits),
            rounds: [(); 3].map(|()| AppendView { requested: placer.zeroed(1), items: placer.array(lines) }),
            found: placer.array(lines),
        }
    }
}

/// The stage that finds straight tracks in the front planes, and follows them through any magnet.
pub(crate) struct FindInPlanes;

// SAFETY: a measurement has its own place in the sorted list and its own candidate, and flags and claims are atomic.
unsafe impl<S: Real> Stage<S> for FindInPlanes {
    const NAME: &'static str = "finding";
    type Inputs = (Const<PlaneTables<S>>, Const<GeneralPropagation<S>>, Batch, Measurements<S>);
    type Outputs = (PlaneScratch<S>, Candidates<S>);

    fn launch<L: Scalar<Number = S>>(&self, inputs: Self::Inputs, outputs: Self::Outputs, launcher: &mut Launcher<'_>) {
        let (Const(tables), Const(propagation), batch, measurements) = inputs;
        let (PlaneScratch { sorted, is_taken, claims, rounds, found }, candidates) = outputs;
        let (setup, config, planes) = (launcher.setup(), launcher.config(), tables.planes);
        let (settings, has_collisions) = (&config.planes, config.finder == Finder::Forward);
        let search = PlaneSearch { planes, batch, measurements, sorted, is_taken, claims, candidates };
        let (modules, max_measurements) = (planes.detector.modules(), u32::MAX);
        launcher.blocks(ReserveCandidates { modules, max_measurements, batch, measurements, candidates });
        launcher.items(SortHits { search, max_module_hits: settings.max_module_hits });

        let wide = SlopePrior { spread: S::of(tables.max_slope / PRIOR_SIGMAS), max_d0: S::ZERO };
        let narrow = match has_collisions {
            true => SlopePrior { max_d0: S::of(config.acceptance.max_d0.greater(0.1)), ..wide },
            false => SlopePrior { spread: S::of(settings.beam_divergence), ..wide },
        };
        let first = (narrow, tables.front_layers.min(settings.min_hits + 1), FIRST_PASS_LOG_ODDS);
        for (pass, (prior, min_hits, log_odds)) in (0..).zip([first, (wide, settings.min_hits, -f64::INFINITY)]) {
            launcher.items(FindLines {
                search,
                pass,
                prior,
                momentum: AssumedMomentum::new(&config.fit, has_collisions),
                beam_spot: planes.frame.point_to_local(setup.conditions.beam_spot.map(S::of).into()),
                max_z0: S::of(if has_collisions { config.acceptance.max_z0 } else { 0.0 }),
                min_hits,
                min_log_odds: S::of(settings.min_log_odds.greater(log_odds)),
                max_visits: settings.max_visits,
            });
        }
        launcher.items(PruneLines { search, forward: rounds[0] });

        let Some(Spectrometer { stations, magnet_centre, bending, scattering }) = tables.spectrometer else { return };
        launcher.time_as("extension");
        for (round, lists) in (0..).zip(rounds.windows(2)) {
            let extensions = Extensions { round, candidates: lists[0], found };
            launcher.items(ExtendTracks {
                search,
                stepper: propagation.stepper,
                stations,
                magnet_centre: S::of(magnet_centre),
                bending: S::of(bending),
                scattering: S::of(scattering),
                min_hits: (2 * stations.positions.len()).div_ceil(3),
                extensions,
            });
            launcher.items(JoinExtensions { search, extensions, losers: lists[1] });
        }
    }
}
