//! Derives the tables of a row of planes from its layout, its conditions and the settings.

use algebra::{Gap, Real, Scalar, Vector3};
use detray::builder::Surface;
use detray::material::{Material, Slab};
use traccc_model::config::Finder;
use traccc_model::records::NONE;
use traccc_model::{Error, coordinate_ranges};

use super::layout::{Layout, Magnet, box_of, faces, union};
use super::trajectories::{MAX_STATIONS, STATION_DEPTH, Stations};
use super::{Plane, PlaneBox, Planes};
use crate::finder::{self, unsuited};
use crate::propagation::GeneralPropagation;
use crate::runtime::{Constant, Constants, Setup};

/// The greatest change of slope in the magnet that is followed.
const MAX_BENDING: f64 = 0.6;
/// The least cosine between the axes of two planes that measure the same coordinate. It is that of 10 mrad.
const PARALLEL_COSINE: f64 = 0.99995;
/// The factor by which the box around the front planes is widened, for the errors of a line that leaves it.
const FRONT_MARGIN: f64 = 1.05;

/// The sine of the least angle between strips that are not parallel.
const MIN_STEREO_SINE: f64 = 1e-3;

/// Returns the variance of the scattering angle in `surface`, for β = 1 and p = 1 GeV, in rad².
fn scattering_in(surface: &Surface) -> f64 {
    let thickness = surface.material.radiation_lengths();
    Slab::new(Material::new(1.0, 0.0, 0.0), thickness).interact(0.0, 1.0, 1.0).angle_variance
}

/// A plane and the box around it.
type BoxedPlane = (PlaneBox<f64>, Plane<f64>);

/// Returns the indices of the modules of the device under test.
pub(crate) fn modules_under_test(setup: &Setup) -> Result<Vec<u32>, Error> {
    let geometry = setup.detector.geometry();
    let invalid = |allowed| Error::Config { key: "planes.under_test".into(), allowed };
    let indices = setup.config.planes.under_test.iter().map(|&id| geometry.module_index(id));
    let indices: Option<Vec<u32>> = indices.collect();
    let indices = indices
        .ok_or_else(|| invalid("a list of the `geometry_id` of modules that the detector has"))?;
    let mut layers = geometry.layers().iter();
    if layers.any(|layer| indices.iter().all(|index| layer.modules.contains(index))) {
        Ok(indices)
    } else {
        Err(invalid("a list of modules in one layer"))
    }
}

/// Returns all planes by rising z, with their alignment.
fn sorted_planes(setup: &Setup, layout: &Layout) -> Result<Vec<BoxedPlane>, Error> {
    let (geometry, frame, under_test) =
        (setup.detector.geometry(), &layout.frame, modules_under_test(setup)?);
    let passive = |surface: &Surface| {
        let placement = surface.transform.then(&frame.inverse());
        let incidence = placement.w.z.abs();
        let scattering =
            scattering_in(surface) * setup.config.planes.scattering_factor.powi(2) / incidence;
        let inverse_size = [0.0; 2];
        let plane = Plane {
            placement,
            inverse_size,
            scattering,
            module: NONE,
            is_working: 0,
            station: 0,
            confirming: [NONE; 2],
            gap: Gap::default(),
        };
        (box_of(surface, frame), plane)
    };
    let modules = (0..).zip(geometry.modules()).map(|(index, module)| {
        let (conditions, mut surface) =
            (setup.conditions.module(module.id()), module.surface().clone());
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
fn group_into_stations(planes: &mut [BoxedPlane]) -> Vec<f64> {
    let mut positions = Vec::new();
    for (PlaneBox { centre, .. }, plane) in planes {
        if plane.module != NONE
            && positions.last().is_none_or(|last| centre.z > last + STATION_DEPTH)
        {
            positions.push(centre.z);
        }
        plane.station = positions.len().saturating_sub(1) as u32;
    }
    positions
}

/// Sets the [`confirming`](Plane::confirming) stations of the modules behind the `front` planes.
fn list_confirming(planes: &mut [BoxedPlane], front: usize) {
    let starts = Vec::from_iter(
        (front..planes.len())
            .filter(|&i| i == front || planes[i].1.station != planes[i - 1].1.station),
    );
    for index in front..planes.len() {
        let own = planes[index].1;
        let is_parallel = |&&start: &&usize| {
            planes[start].1.placement.u.dot(own.placement.u).abs() > PARALLEL_COSINE
        };
        let mut parallel = starts[..own.station as usize].iter().rev().filter(is_parallel);
        let confirming = [(); 2].map(|()| parallel.next().map_or(NONE, |&start| start as u32));
        planes[index].1.confirming = confirming;
    }
}

/// The planes of the detector, and what follows from their layout.
#[derive(Clone)]
pub(crate) struct PlaneTables<S: Real> {
    pub(super) planes: Planes<S>,
    /// The greatest slope of a track that the front planes can see.
    pub(super) max_slope: f64,
    /// The number of different positions that the front modules have along the beam.
    pub(super) front_layers: u32,
    /// The number of planes, from the first on, on which a track may have its first hit.
    pub(super) starting_planes: u32,
    /// The magnet and the planes behind it, if there are any.
    pub(super) spectrometer: Option<Spectrometer<S>>,
}

/// What the extension of tracks needs to know of the magnet and the planes behind it.
#[derive(Clone, Copy)]
pub(super) struct Spectrometer<S: Real> {
    pub(super) stations: Stations<S>,
    pub(super) magnet: Magnet,
    pub(super) back_box: PlaneBox<S>,
    pub(super) scattering: f64,
}

/// Fails unless the front `modules` can measure a line. Returns the number of their positions along the beam.
fn check_front(setup: &Setup, modules: &[BoxedPlane], has_magnet: bool) -> Result<u32, Error> {
    let coordinates = |(_, plane): &(_, Plane<f64>)| {
        let cells = setup.detector.segmentation_at(plane.module);
        cells.map_or(2, |cells| cells.is_measured().map(u32::from).iter().sum())
    };
    let layers = modules.chunk_by(|a, b| b.0.centre.z - a.0.centre.z < 1e-3);
    let place = if has_magnet { " before its magnetic field" } else { "" };
    let (count, needed) = (layers.clone().count() as u32, setup.config.planes.min_hits);
    if count < needed {
        Err(unsuited(&format!(
            "a straight track needs {needed} planes, and it has {count} in use{place}"
        )))
    } else if layers.map(|layer| layer.iter().map(coordinates).max().unwrap_or(0)).sum::<u32>() < 5
    {
        Err(unsuited(&format!(
            "a straight track needs five measured coordinates, and its strips{place} give fewer"
        )))
    } else if strip_views(setup) == Some(1) {
        Err(unsuited(&format!(
            "its strips{place} are all parallel, so they measure a track in one view only"
        )))
    } else {
        Ok(count)
    }
}

/// Returns the nominal direction along the strips of the module with this `index`, or `None` if it has pixels.
fn strip_direction(setup: &Setup, index: u32) -> Option<Vector3<f64>> {
    let placement = setup.detector.geometry().modules()[index as usize].transform();
    match setup.detector.segmentation_at(index)?.is_measured() {
        [true, true] => None,
        [true, false] => Some(placement.v),
        [false, _] => Some(placement.u),
    }
}

/// Returns the number of angles, up to three, at which the beam sees the strips of the front modules that are in
/// use. It is `None` if any of them has pixels.
pub(crate) fn strip_views(setup: &Setup) -> Option<usize> {
    let (layout, under_test) = (Layout::of(setup).ok()?, modules_under_test(setup).ok()?);
    let mut views: Vec<Vector3<f64>> = Vec::new();
    for index in 0..layout.boxes.len() as u32 {
        if layout.is_front(index as usize) && !under_test.contains(&index) && views.len() < 3 {
            let strip = strip_direction(setup, index)?;
            let sine = |view: &Vector3<f64>| view.cross(strip).dot(layout.frame.w).abs();
            if views.iter().all(|view| sine(view) >= MIN_STEREO_SINE) {
                views.push(strip);
            }
        }
    }
    Some(views.len())
}

impl<S: Real> Constant for PlaneTables<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let (setup, config) = (constants.setup, constants.config());
        let layout = finder::layout(setup)?;
        let (mut planes, magnet) = (sorted_planes(setup, &layout)?, layout.magnet);
        if magnet.is_some() && config.finder == Finder::Telescope {
            return Err(unsuited(
                "it is a telescope, whose planes must be outside any field; check --field",
            ));
        }
        let is_front = |plane: &Plane<f64>| layout.is_front(plane.module as usize);
        let is_module = |(_, plane): &(_, Plane<f64>)| plane.module != NONE;
        let front = planes
            .iter()
            .rposition(|one| is_module(one) && is_front(&one.1))
            .map_or(0, |last| last + 1);
        let front_modules = Vec::from_iter(planes[..front].iter().copied().filter(is_module));
        let front_layers = check_front(setup, &front_modules, magnet.is_some())?;
        // A track from a collision starts in the pixels, if there are any.
        let has_pixels =
            |one: &BoxedPlane| is_module(one) && strip_direction(setup, one.1.module).is_none();
        let last_pixels = planes[..front]
            .iter()
            .rposition(has_pixels)
            .filter(|_| config.finder == Finder::Forward);
        let starting_planes = last_pixels.map_or(front, |last| last + 1) as u32;

        // The passive planes in the magnet only widen the search behind it.
        let between = planes[front..].iter().take_while(|one| !is_module(one)).count();
        let thickest = front_modules.iter().map(|one| one.1.scattering).fold(0.0, Scalar::greater);
        let scattering = thickest
            + planes.drain(front..front + between).map(|one| one.1.scattering).sum::<f64>();
        let positions = group_into_stations(&mut planes[front..]);
        list_confirming(&mut planes, front);
        if positions.len() > MAX_STATIONS {
            return Err(Error::Limit(
                "the planes behind a magnet may be at up to 32 positions along the beam",
            ));
        }
        let spectrometer = match magnet.filter(|_| !positions.is_empty()) {
            Some(magnet) if magnet.bending > 0.0 => Some(Spectrometer {
                stations: Stations {
                    positions: constants
                        .store(&Vec::from_iter(positions.into_iter().map(S::of)))?,
                    max_qop: S::of(
                        (MAX_BENDING / magnet.bending).lesser(1.0 / config.planes.min_momentum),
                    ),
                },
                magnet,
                back_box: union(
                    planes[front..].iter().filter(|one| is_module(one)).map(|one| &one.0),
                )
                .cast(),
                scattering,
            }),
            Some(_) => {
                return Err(unsuited("its magnetic field is along the beam, and bends no track"));
            }
            None => None,
        };

        let mut of_module = vec![NONE; layout.boxes.len()];
        (0..)
            .zip(&planes)
            .filter(|one| is_module(one.1))
            .for_each(|(i, one)| of_module[one.1.module as usize] = i);
        let front_box = union(front_modules.iter().map(|one| &one.0));
        let (boxes, planes): (Vec<_>, Vec<_>) = planes.into_iter().map(in_precision::<S>).unzip();
        let planes = Planes {
            frame: layout.frame.cast(),
            detector: constants.get::<GeneralPropagation<S>>()?.detector,
            boxes: constants.store(&boxes)?,
            planes: constants.store(&planes)?,
            of_module: constants.store(&of_module)?,
            front_box: PlaneBox { half: front_box.half * FRONT_MARGIN, ..front_box }.cast(),
            front: front as u32,
            mass: S::of(config.propagation.mass),
            max_chi2: S::of(config.finding.max_chi2),
            hole_cost: S::of(config.planes.hole_cost),
        };
        // A track in a telescope crosses at least half of its length.
        let half = layout.extent().half;
        let visible = if config.finder == Finder::Telescope {
            2.0 * half.perp() / half.z
        } else {
            f64::INFINITY
        };
        Ok(Self {
            planes,
            max_slope: config.planes.max_slope.lesser(visible),
            front_layers,
            starting_planes,
            spectrometer,
        })
    }
}

fn in_precision<S: Real>((bounds, plane): BoxedPlane) -> (PlaneBox<S>, Plane<S>) {
    let Plane {
        placement, inverse_size, scattering, module, is_working, station, confirming, ..
    } = plane;
    let (placement, inverse_size, scattering) =
        (placement.cast(), inverse_size.map(S::of), S::of(scattering));
    let plane = Plane {
        placement,
        inverse_size,
        scattering,
        module,
        is_working,
        station,
        confirming,
        gap: Gap::default(),
    };
    (bounds.cast(), plane)
}

impl PlaneBox<f64> {
    fn cast<S: Real>(self) -> PlaneBox<S> {
        PlaneBox { centre: self.centre.cast(), half: self.half.cast() }
    }
}
