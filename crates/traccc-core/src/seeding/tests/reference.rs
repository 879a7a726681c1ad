//! Seeding by brute force, from the equations of `docs/seeding.md`.
//!
//! It tries all combinations of points, with no grid and no search windows, and has its own circle geometry,
//! variances and selection. Only the tables of layers, links and cuts are shared with the kernels.

use algebra::{Scalar, Vector3};
use vecmem::JaggedView;

use super::fixture::{Fixture, Point};
use crate::seeding::LayerLink;

/// A circle in x-y, by its centre and radius.
struct Circle {
    centre: Vector3<f64>,
    radius: f64,
}

impl Circle {
    fn through([a, b, c]: [Vector3<f64>; 3]) -> Self {
        let (p, q) = (b - a, c - a);
        let (pp, qq, det) = (p.dot_xy(p), q.dot_xy(q), 2.0 * (p.x * q.y - p.y * q.x));
        let radial = Vector3::new((pp * q.y - qq * p.y) / det, (qq * p.x - pp * q.x) / det, 0.0);
        Self { centre: a + radial, radius: radial.perp() }
    }

    fn arc(&self, from: Vector3<f64>, to: Vector3<f64>) -> f64 {
        2.0 * self.radius * ((to - from).perp() / (2.0 * self.radius)).asin()
    }

    /// Returns |d (1 + k d/2)| for a point at the distance d.
    fn distance(&self, point: Vector3<f64>) -> f64 {
        ((point - self.centre).perp().powi(2) - self.radius.powi(2)).abs() / (2.0 * self.radius)
    }
}

/// Returns |d0| of the circle through three points, in mm.
pub fn impact_parameter(points: [Vector3<f64>; 3]) -> f64 {
    Circle::through(points).distance(Vector3::ZERO)
}

/// The variances at one point: across the track and in z (mm²), and of the scattering in φ (rad²).
struct Variances {
    across: f64,
    z: f64,
    scattering: f64,
}

fn slope(inner: &Point, outer: &Point) -> f64 {
    (outer.position.z - inner.position.z) / (outer.r() - inner.r())
}

/// The brute-force seeder of the pass that `fixture` has the tables of.
pub struct Reference<'a> {
    pub fixture: &'a Fixture,
    pub points: &'a [Point],
    pub taken: &'a [u32],
}

impl Reference<'_> {
    fn free_points(&self) -> impl Iterator<Item = (u32, &Point)> {
        (0..).zip(self.points).filter(|(index, _)| !self.taken.contains(index))
    }

    /// Returns those of `links` that a track with this `slope` may take from the point `from`.
    fn links(
        &self,
        links: JaggedView<LayerLink<f64>>,
        from: &Point,
        slope: f64,
    ) -> impl Iterator<Item = LayerLink<f64>> {
        let arena = self.fixture.test.constants.arena();
        let region = self.fixture.layer(from.layer).region(from.layer, from.r(), from.position.z);
        let links = links.row(arena, region).map(move |index| links.items.get(arena, index));
        links.filter(move |link| (link.slopes[0]..=link.slopes[1]).contains(&slope))
    }

    /// Returns whether a track with this `slope` leads from the point `from` to the layer of `to`.
    fn is_linked(
        &self,
        links: JaggedView<LayerLink<f64>>,
        from: &Point,
        to: &Point,
        slope: f64,
    ) -> bool {
        self.links(links, from, slope).any(|link| link.layer == to.layer)
    }

    fn cluster_allows(&self, point: &Point, slope: f64) -> bool {
        self.fixture.grid.uses_cluster_length == 0
            || (point.slopes[0]..=point.slopes[1]).contains(&slope.abs())
    }

    fn variances(&self, point: &Point, k: f64, cot_theta: f64, r: f64) -> Variances {
        let layer = self.fixture.layer(point.layer);
        let ([in_phi, along], normal) = (layer.variance, layer.scattering * k * k);
        if layer.is_barrel == 1 {
            Variances { across: in_phi, z: along, scattering: normal * cot_theta.hypot(1.0) }
        } else {
            Variances {
                across: in_phi + along * (0.5 * k * r).powi(2),
                z: along * cot_theta.powi(2),
                scattering: normal * (1.0 / cot_theta.abs().greater(0.1)).hypot(1.0),
            }
        }
    }

    fn is_doublet(&self, m: &Point, t: &Point) -> bool {
        let (tables, slope) = (&self.fixture.tables, slope(m, t));
        let radius = || Circle::through([Vector3::ZERO, m.position, t.position]).radius;
        t.r() - m.r() >= tables.cuts.min_step
            && (m.position.z - slope * m.r()).abs() <= tables.cuts.max_z0
            && self.cluster_allows(m, slope)
            && self.cluster_allows(t, slope)
            && 1.0 / radius()
                <= tables.cuts.max_curvature + 2.0 * tables.cuts.max_d0 / (m.r() * t.r())
            && self.is_linked(tables.tops, m, t, slope)
    }

    /// Returns whether a triplet passes all other cuts, and its helix crosses no layer where a fourth point
    /// could be.
    pub fn is_excused(&self, [b, m, t]: [&Point; 3]) -> bool {
        let circle = Circle::through([b.position, m.position, t.position]);
        let cot_theta = (t.position.z - m.position.z) / circle.arc(m.position, t.position);
        let sense = (m.position - b.position).cross(t.position - m.position).z.signum();
        let at = |path: f64| {
            let phi = (t.position - circle.centre).phi() + sense * path / circle.radius;
            let radial = Vector3::new(libm::cos(phi), libm::sin(phi), 0.0) * circle.radius;
            [(circle.centre + radial).perp(), t.position.z + path * cot_theta]
        };
        let crosses = |link: LayerLink<f64>| {
            let layer = self.fixture.layer(link.layer);
            let axes = if layer.is_barrel == 1 { [0, 1] } else { [1, 0] };
            let steps = (0..2000).map(|step| [step, step + 1].map(|s| at(f64::from(s))));
            let mut outgoing = steps.take_while(|[from, to]| to[0] > from[0]);
            outgoing.any(|[from, to]| {
                let middle = layer.across[0].midpoint(layer.across[1]);
                (from[axes[0]] - middle) * (to[axes[0]] - middle) <= 0.0
                    && (layer.along[0]..layer.along[1]).contains(&to[axes[1]])
            })
        };
        self.is_doublet(m, t)
            && self.cost(b, m, t, Some(0.0)).is_some()
            && !self.links(self.fixture.tables.fourths, t, slope(m, t)).any(crosses)
    }

    /// Returns the cost of a triplet with its best fourth point, if it passes all cuts. `unconfirmed` is the
    /// cost of a missing fourth point in a pass that needs one.
    pub fn cost(&self, b: &Point, m: &Point, t: &Point, unconfirmed: Option<f64>) -> Option<f64> {
        let (tables, cuts) = (&self.fixture.tables, &self.fixture.tables.cuts);
        if m.r() - b.r() < cuts.min_step
            || !self.cluster_allows(b, slope(b, m))
            || !self.is_linked(tables.bottoms, m, b, slope(m, t))
        {
            return None;
        }
        let circle = Circle::through([b.position, m.position, t.position]);
        let prompt = Circle::through([Vector3::ZERO, m.position, t.position]);
        let k = (1.0 / circle.radius.lesser(prompt.radius)).lesser(cuts.max_curvature);
        let (s1, s2) = (circle.arc(b.position, m.position), circle.arc(m.position, t.position));
        let cot_theta = (t.position.z - m.position.z) / s2;
        let csc2 = 1.0 + cot_theta.powi(2);

        let [vb, vm, vt] = [b, m, t].map(|point| self.variances(point, k, cot_theta, m.r()));
        let (wm, wt) = ((1.0 + s1 / s2).powi(2), (s1 / s2).powi(2));
        let v_z = vb.z + wm * vm.z + wt * vt.z + vm.scattering * s1 * s1 * csc2;
        let v_across = vb.across + wm * vm.across + wt * vt.across + vm.scattering * s1 * s1;
        let chi2 = (b.position.z - m.position.z + s1 * cot_theta).powi(2) / v_z;
        let sigma_k = 2.0 * v_across.sqrt() / (s1 * (s1 + s2));
        let (d0, sigma_d0) = (circle.distance(Vector3::ZERO), 0.5 * sigma_k * m.r() * t.r());
        let passes = chi2 <= cuts.max_triplet_chi2
            && 1.0 / circle.radius <= cuts.max_curvature + 2.5 * sigma_k
            && d0 <= cuts.max_d0 + 2.5 * sigma_d0;
        if !passes {
            return None;
        }

        let [vm, vt] = [m, t].map(|point| self.variances(point, k, cot_theta, t.r()));
        let v_phi = vt.scattering + 2.0 * vt.across / (s2 * s2);
        let v_cot = vt.scattering * csc2 + (vt.z + vm.z) / (s2 * s2);
        let v_half_k =
            (vm.scattering + 1.5 * vm.across * (1.0 / s1 + 1.0 / s2).powi(2)) / (s1 + s2).powi(2);
        let fourths = self.free_points().filter(|(_, f)| {
            f.r() > t.r()
                && self.cluster_allows(f, slope(t, f))
                && self.is_linked(tables.fourths, t, f, slope(m, t))
        });
        let costs = fourths.filter_map(|(_, f)| {
            let (s, vf) =
                (circle.arc(t.position, f.position), self.variances(f, k, cot_theta, t.r()));
            let v_across = vf.across + vt.across + s * s * (v_phi + v_half_k * (s + s2).powi(2));
            let v_z = vf.z + vt.z + s * s * v_cot;
            let chi2 = circle.distance(f.position).powi(2) / v_across
                + (f.position.z - t.position.z - s * cot_theta).powi(2) / v_z;
            (chi2 <= cuts.max_confirmation_chi2).then(|| chi2 + (v_across * v_z).ln())
        });
        let unconfirmed = if cuts.needs_confirmation == 0 { Some(100.0) } else { unconfirmed };
        let fourth = costs.reduce(f64::lesser).or(unconfirmed)?;
        Some(chi2 + (d0 / sigma_d0).powi(2).lesser(8.0) + v_z.ln() + fourth)
    }

    /// Returns the seeds in the order of their middle points.
    pub fn seeds(&self) -> Vec<[u32; 3]> {
        let best_of_middle = |(middle, m)| {
            let tops = self.free_points().filter(|(_, t)| self.is_doublet(m, t));
            let triplets = tops.flat_map(|(top, t)| {
                self.free_points().filter_map(move |(bottom, b)| {
                    Some(((self.cost(b, m, t, None)? * 4096.0) as i32, [bottom, middle, top]))
                })
            });
            triplets.min()
        };
        let best: Vec<_> = self.free_points().filter_map(best_of_middle).collect();
        let kept = best.iter().filter(|&&(cost, seed)| {
            let better = best.iter().filter(|other| (other.0, other.1[1]) < (cost, seed[1]));
            let shared =
                seed.iter().filter(|point| better.clone().any(|other| other.1.contains(point)));
            shared.count() <= self.fixture.max_shared as usize
        });
        kept.map(|&(_, seed)| seed).collect()
    }
}
