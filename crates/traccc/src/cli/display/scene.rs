//! Converts modules, hits and tracks to points in space for the event display's page.
//! A point is three whole
//! numbers: x, y and z in µm.

use std::collections::HashMap;

use crate::algebra::Vector3;
use crate::detray::builder::Module;
use crate::detray::units::TESLA;
use crate::{Conditions, Config, Detector, Reconstruction, TrackLayout};
use serde_json::{Value, json};
use traccc_validation::{MissedParticle, Verdict, Verdicts};

use super::causes;
use super::tracks::{FIT_COLUMNS, Track};

type Point = Vector3<f64>;

/// Flattens points in mm to a list of coordinates in µm.
fn to_micrometres(points: impl IntoIterator<Item = Point>) -> Vec<i64> {
    points.into_iter().flat_map(|p| [p.x, p.y, p.z]).map(|mm| (mm * 1e3).round() as i64).collect()
}

/// Converts two residuals in mm and their variances to the residuals in µm, each with its pull, rounded to tenths. An
/// axis that is not measured has none.
fn residuals([first, second, variances @ ..]: [f64; 4]) -> [Option<[f64; 2]>; 2] {
    [(first, variances[0]), (second, variances[1])].map(|(residual, variance)| {
        (variance > 0.0).then(|| {
            [1e3 * residual, residual / variance.sqrt()].map(|value| (10.0 * value).round() / 10.0)
        })
    })
}

/// The geometry, field and measurements that are needed to draw one event.
pub struct Scene<'a> {
    detector: &'a Detector,
    conditions: &'a Conditions,
    /// The z component of the magnetic field at the beam spot, in T.
    bz: f64,
    layout: &'a TrackLayout,
    result: &'a Reconstruction,
    /// The local axis that is not measured, for each strip module that has a measurement.
    strips: HashMap<u64, usize>,
}

impl<'a> Scene<'a> {
    pub fn new(
        detector: &'a Detector,
        conditions: &'a Conditions,
        bz: f64,
        layout: &'a TrackLayout,
        result: &'a Reconstruction,
    ) -> Self {
        let strips = result
            .measurements()
            .filter_map(|m| Some((m.module, m.variance.iter().position(|v| v.is_infinite())?)));
        Self { detector, conditions, bz, layout, result, strips: strips.collect() }
    }

    fn module(&self, id: u64) -> Option<&Module> {
        let geometry = self.detector.geometry();
        geometry.module_index(id).map(|index| &geometry.modules()[index as usize])
    }

    pub fn has_module(&self, id: u64) -> bool {
        self.module(id).is_some()
    }

    /// Returns the global position of the point `local` on the aligned `module`, in mm.
    fn global_position(&self, module: &Module, local: [f64; 2]) -> Point {
        let placement = self.conditions.module(module.id()).placement(module);
        // A drift distance is drawn on the side where a track from the origin would pass.
        let (mask, outward) = (&module.surface().mask, placement.translation);
        mask.position(&placement, local, outward)
    }

    /// Returns, for each module, whether it is an end-cap module (its normal is along the beam),
    /// and its corners.
    pub fn outlines(&self) -> Value {
        let outline = |module: &Module| {
            let placement = self.conditions.module(module.id()).placement(module);
            let corners = to_micrometres(
                module.surface().mask.outline().map(|corner| placement.place(corner)),
            );
            let is_flat = module.surface().mask.outline().all(|corner| corner.z == 0.0);
            json!([is_flat && placement.w.z.abs() > 0.7, corners])
        };
        self.detector.geometry().modules().iter().map(outline).collect()
    }

    /// Returns the global positions of all measurements.
    pub fn hits(&self) -> Vec<i64> {
        let measurements = self.result.measurements();
        to_micrometres(
            measurements
                .filter_map(|m| Some(self.global_position(self.module(m.module)?, m.local))),
        )
    }

    /// Returns the signed curvature −q·Bz/pT in 1/mm, which is positive for an anticlockwise turn.
    fn curvature(&self, charge: f64, pt: f64) -> f64 {
        if self.bz == 0.0 { 0.0 } else { -charge * self.bz * TESLA / pt }
    }

    /// Returns the point at which the parameters of `fit` are given, and the direction there.
    fn start(&self, [d0, z0, phi, theta, ..]: [f64; FIT_COLUMNS.len()]) -> [Point; 2] {
        let perigee = Point::new(-d0 * libm::sin(phi), d0 * libm::cos(phi), z0);
        let point = self
            .layout
            .reference_plane
            .map_or(perigee, |plane| plane.placement().point_to_global([d0, z0]));
        [
            point,
            Point::new(
                libm::sin(theta) * libm::cos(phi),
                libm::sin(theta) * libm::sin(phi),
                libm::cos(theta),
            ),
        ]
    }

    /// Returns the global position of a hit. A hit on a strip is placed where the helix of `fit` crosses the strip
    /// in r-z; or, if the track is not from a collider's beam line, nearest to its tangent.
    fn hit(
        &self,
        module: &Module,
        local: [f64; 2],
        fit: Option<[f64; FIT_COLUMNS.len()]>,
    ) -> Point {
        let (Some(&axis), Some(fit @ [_, z0, _, theta, qop, ..])) =
            (self.strips.get(&module.id()), fit)
        else {
            return self.global_position(module, local);
        };
        let half_curvature = (0.5 * self.curvature(qop, libm::sin(theta))).abs().clamp(1e-12, 1.0);
        let ends = module.surface().mask.ranges()[axis].map(|end| {
            self.global_position(
                module,
                std::array::from_fn(|i| if i == axis { end } else { local[i] }),
            )
        });
        if !self.layout.is_default() {
            let ([point, direction], strip) = (self.start(fit), ends[1] - ends[0]);
            let across = direction.cross(strip.cross(direction));
            return strip.mul_add(
                ((point - ends[0]).dot(across) / strip.dot(across)).clamp(0.0, 1.0),
                ends[0],
            );
        }
        // The distance in z of each end of the strip from the helix.
        let [dz_start, dz_end] = ends.map(|end| {
            let arc = libm::asin((half_curvature * end.perp()).clamp(0.0, 1.0)) / half_curvature;
            end.z - z0 - arc / libm::tan(theta)
        });
        let fraction =
            if dz_start == dz_end { 0.5 } else { (dz_start / (dz_start - dz_end)).clamp(0.0, 1.0) };
        (ends[1] - ends[0]).mul_add(fraction, ends[0])
    }

    /// Returns a track as the page reads it. Its first point is that of its parameters, if that lies before its hits.
    pub fn track(&self, track: &Track, verdicts: Option<&Verdicts>) -> Value {
        let hits = track
            .hits
            .iter()
            .filter_map(|hit| Some(self.hit(self.module(hit.module)?, hit.local, track.fit)));
        let is_before = |&[point, direction]: &[Point; 2]| {
            hits.clone().next().is_none_or(|first| (first - point).dot(direction) >= 0.0)
        };
        let start = track.fit.map(|fit| self.start(fit)).filter(is_before).map(|[point, _]| point);
        // Identifiers are strings, since JavaScript's numbers cannot hold all 64 bits.
        json!({
            "id": track.id.to_string(),
            "kind": match verdicts.and_then(|all| all.tracks.get(&track.id)) {
                None => "track",
                Some(Verdict::Found) => "found",
                Some(Verdict::Duplicate) => "duplicate",
                Some(_) => "fake",
            },
            "fit": track.fit,
            "pt": track.fit.map(|[_, _, _, theta, qop, ..]| (libm::sin(theta) / qop).abs()),
            "curvature": track.fit.map_or(0.0, |[_, _, _, theta, qop, ..]| self.curvature(qop, libm::sin(theta))),
            "points": to_micrometres(start.into_iter().chain(hits)),
            "modules": Vec::from_iter(track.hits.iter().map(|hit| hit.module.to_string())),
            "measurements": Vec::from_iter(track.hits.iter().map(|hit| hit.measurement)),
            "residuals": Vec::from_iter(track.hits.iter().map(|hit| hit.residuals.map(residuals))),
            "vertex": track.vertex,
        })
    }

    /// Returns a missed particle as the page reads it. Its first point is its production vertex.
    /// `config` is that of the run, if it is known.
    pub fn missed(&self, particle: &MissedParticle, config: Option<&Config>) -> Value {
        let MissedParticle {
            barcode, pdg, perigee, progress, vertex, momentum, charge, hits, ..
        } = particle;
        let config = config.filter(|_| self.layout.is_default());
        let pt = libm::hypot(momentum[0], momentum[1]);
        json!({
            "kind": "missed",
            "id": barcode.map(|part| part.to_string()).join("|"),
            "pdg": pdg,
            "perigee": (self.layout.reference_plane.is_none()).then_some(&perigee[..2]),
            "cut": config.and_then(|config| causes::failed_cut(particle, config, self.conditions)),
            "stage": causes::stage(particle),
            "progress": [Some(progress.merged), Some(progress.missing), progress.seeds, progress.on_candidate],
            "momentum": momentum,
            "charge": charge,
            "pt": pt,
            "curvature": self.curvature(*charge, pt),
            "points": to_micrometres([vertex].into_iter().chain(hits.iter().map(|hit| &hit.1)).map(|&p| p.into())),
            "modules": Vec::from_iter(hits.iter().map(|hit| hit.0.to_string())),
        })
    }
}
