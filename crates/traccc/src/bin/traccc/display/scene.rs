//! Modules, hits and tracks as points in space, for the page. Points are whole µm, three numbers each.

use std::collections::HashMap;

use serde_json::{Value, json};
use traccc::algebra::Vector3;
use traccc::detray::builder::Module;
use traccc::detray::units::TESLA;
use traccc::{Conditions, Detector, Reconstruction};
use traccc_validation::{MissedParticle, Verdict, Verdicts};

use super::tracks::{FIT, Track};

type Point = Vector3<f64>;

fn packed(points: impl IntoIterator<Item = Point>) -> Vec<i64> {
    points.into_iter().flat_map(|p| [p.x, p.y, p.z]).map(|mm| (mm * 1e3).round() as i64).collect()
}

pub struct Scene<'a> {
    detector: &'a Detector,
    conditions: &'a Conditions,
    /// Tesla, at the beam spot.
    bz: f64,
    result: &'a Reconstruction,
    /// The axis that is not measured, on each module with strips.
    strips: HashMap<u64, usize>,
}

impl<'a> Scene<'a> {
    pub fn new(
        detector: &'a Detector,
        conditions: &'a Conditions,
        bz: f64,
        result: &'a Reconstruction,
    ) -> Self {
        let strips = result
            .measurements()
            .filter_map(|m| Some((m.module, m.variance.iter().position(|v| v.is_infinite())?)));
        Self { detector, conditions, bz, result, strips: strips.collect() }
    }

    fn module(&self, id: u64) -> Option<&Module> {
        let geometry = self.detector.geometry();
        geometry.module_index(id).map(|index| &geometry.modules()[index as usize])
    }

    pub fn has_module(&self, id: u64) -> bool {
        self.module(id).is_some()
    }

    fn place(&self, module: &Module, local: [f64; 2]) -> Point {
        let placement = self.conditions.module(module.id()).placement(module);
        // A drift distance is drawn as that of a track from the origin.
        let (mask, outward) = (&module.surface().mask, placement.translation);
        mask.frame().position(&placement, mask.bounds()[0], local, outward)
    }

    /// The corners of each module, and whether it faces along the beam.
    pub fn outlines(&self) -> Value {
        let outline = |module: &Module| {
            let placement = self.conditions.module(module.id()).placement(module);
            let corners =
                packed(module.surface().mask.outline().map(|corner| placement.place(corner)));
            let is_flat = module.surface().mask.outline().all(|corner| corner.z == 0.0);
            json!([is_flat && placement.w.z.abs() > 0.7, corners])
        };
        self.detector.geometry().modules().iter().map(outline).collect()
    }

    pub fn hits(&self) -> Vec<i64> {
        let measurements = self.result.measurements();
        packed(measurements.filter_map(|m| Some(self.place(self.module(m.module)?, m.local))))
    }

    /// In 1/mm, and positive if it turns anticlockwise.
    fn curvature(&self, charge: f64, pt: f64) -> f64 {
        -charge * self.bz * TESLA / pt
    }

    /// A hit on a strip is put where the helix of `fit` passes in r-z.
    fn hit(&self, module: &Module, local: [f64; 2], fit: Option<[f64; FIT.len()]>) -> Point {
        let (Some(&axis), Some([_, z0, _, theta, qop, ..])) = (self.strips.get(&module.id()), fit)
        else {
            return self.place(module, local);
        };
        let half_curvature = (0.5 * self.curvature(qop, theta.sin())).abs().clamp(1e-12, 1.0);
        let ends = module.surface().mask.ranges()[axis].map(|end| {
            self.place(module, std::array::from_fn(|i| if i == axis { end } else { local[i] }))
        });
        let [first, last] = ends.map(|end| {
            let arc = (half_curvature * end.perp()).clamp(0.0, 1.0).asin() / half_curvature;
            end.z - z0 - arc / theta.tan()
        });
        let share = if first == last { 0.5 } else { (first / (first - last)).clamp(0.0, 1.0) };
        (ends[1] - ends[0]).mul_add(share, ends[0])
    }

    /// With a fit, its first point is its perigee.
    pub fn track(&self, track: &Track, verdicts: Option<&Verdicts>) -> Value {
        let perigee =
            track.fit.map(|[d0, z0, phi, ..]| Point::new(-d0 * phi.sin(), d0 * phi.cos(), z0));
        let hits = track.hits.iter();
        let hits =
            hits.filter_map(|&(id, local)| Some(self.hit(self.module(id)?, local, track.fit)));
        // JavaScript's numbers cannot hold an identifier.
        json!({
            "id": track.id.to_string(),
            "kind": match verdicts.and_then(|all| all.tracks.get(&track.id)) {
                None => "track",
                Some(Verdict::Found) => "found",
                Some(Verdict::Duplicate) => "duplicate",
                Some(_) => "fake",
            },
            "fit": track.fit,
            "pt": track.fit.map(|[_, _, _, theta, qop, ..]| (theta.sin() / qop).abs()),
            "curvature": track.fit.map_or(0.0, |[_, _, _, theta, qop, ..]| self.curvature(qop, theta.sin())),
            "points": packed(perigee.into_iter().chain(hits)),
            "modules": Vec::from_iter(track.hits.iter().map(|hit| hit.0.to_string())),
        })
    }

    /// Its first point is its vertex.
    pub fn missed(&self, particle: &MissedParticle) -> Value {
        let MissedParticle { vertex, momentum, charge, hits, .. } = particle;
        let pt = momentum[0].hypot(momentum[1]);
        json!({
            "kind": "missed",
            "momentum": momentum,
            "charge": charge,
            "pt": pt,
            "curvature": self.curvature(*charge, pt),
            "points": packed([vertex].into_iter().chain(hits.iter().map(|hit| &hit.1)).map(|&p| p.into())),
            "modules": Vec::from_iter(hits.iter().map(|hit| hit.0.to_string())),
        })
    }
}
