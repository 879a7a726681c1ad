//! Finds which layers a seed can connect, by tracing straight rays from the beam line.

use algebra::{Real, Scalar};
use traccc_model::config::{Acceptance, Pass, Seeding};

use super::layers::{Coverage, SeedingLayer};
use super::{LayerLink, REGIONS, path_excess};

/// The number of steps between the rays' origins along the beam line. Each link's range of slopes
/// is widened by one step, so this pure number sets only how tight the links are.
const ORIGIN_STEPS: u32 = 24;

/// The most layers that a link passes over because a track may have missed them.
const MAX_UNCERTAIN: u32 = 3;

/// A layer that a ray in the r-z plane may cross. Sectors in φ are given as one bit for each.
struct LayerCrossing {
    layer: usize,
    /// The radius of the crossing, in mm.
    r: f64,
    /// The sectors in which a real track along the ray may leave a spacepoint.
    possible: u32,
    /// The sectors in which it does, as it is far from the layer's edges and from dead modules.
    certain: u32,
}

/// The ray z = z0 + slope × r, which is aimed through the point `through` = (r, z). Lengths are in
/// mm.
struct Ray {
    z0: f64,
    slope: f64,
    through: [f64; 2],
}

impl Ray {
    /// Returns where the ray crosses the layer with the index `layer`, or `None` if it clearly
    /// misses.
    fn cross(
        &self,
        layer: usize,
        (shape, coverage): (&SeedingLayer, &Coverage),
        settings: &Seeding,
    ) -> Option<LayerCrossing> {
        let (Self { z0, slope, through }, SeedingLayer { across, along, .. }) = (self, shape);
        let at = |d: f64| if shape.is_barrel { z0 + slope * d } else { (d - z0) / slope };
        let (first, second) = (at(across[0]), at(across[1]));
        let (low, high) = (first.lesser(second), first.greater(second));
        let margin = settings.edge_tolerance
            + settings.relative_edge_tolerance
                * (low - through[usize::from(shape.is_barrel)]).abs();
        let r = 0.5 * if shape.is_barrel { across[0] + across[1] } else { low + high };
        if !(r > 0.0 && r.is_finite() && high > along[0] - margin && low < along[1] + margin) {
            return None;
        }
        let is_inside = low > along[0] + margin && high < along[1] - margin;
        let regions = shape.region(low - margin)..=shape.region(high + margin);
        let possible = coverage.possible[regions.clone()].iter().fold(0, |all, own| all | own);
        let middle = low.midpoint(high);
        let regions = shape.region(middle - margin)..=shape.region(middle + margin);
        let certain = coverage.certain[regions].iter().fold(u32::MAX, |all, own| all & own);
        Some(LayerCrossing { layer, r, possible, certain: if is_inside { certain } else { 0 } })
    }
}

/// Splits the sectors into sets within which all `crossings` are alike.
fn alike_sectors(crossings: &[LayerCrossing]) -> Vec<u32> {
    let patterns = crossings.iter().flat_map(|crossing| [crossing.possible, crossing.certain]);
    patterns.filter(|&bits| bits != 0 && bits != u32::MAX).fold(vec![u32::MAX], |sets, bits| {
        let halves = sets.into_iter().flat_map(|set| [set & bits, set & !bits]);
        halves.filter(|&set| set != 0).collect()
    })
}

/// Returns the layers that a track in `sectors` can reach while skipping at most `skip` layers on which
/// it must leave a spacepoint. `crossings` are in order of distance from the starting point.
fn within_skip<'a>(
    crossings: impl Iterator<Item = &'a LayerCrossing>,
    sectors: u32,
    skip: u32,
) -> impl Iterator<Item = usize> {
    let possible = crossings.filter(move |crossing| crossing.possible & sectors != 0);
    possible.take((skip + MAX_UNCERTAIN + 1) as usize).scan(0, move |passed, crossing| {
        let reached = *passed <= skip;
        *passed += u32::from(crossing.certain & sectors != 0);
        reached.then_some(crossing.layer)
    })
}

/// For each region of each layer, the layers that tracks reach from it.
pub(super) struct LinkTable(pub Vec<Vec<LayerLink<f64>>>);

impl LinkTable {
    /// Links each of the regions `rows` to each of the `layers`, widening existing links to
    /// `slopes` and `sectors`.
    fn add(
        &mut self,
        rows: [usize; 2],
        layers: impl Iterator<Item = usize>,
        slopes: [f64; 2],
        sectors: u32,
    ) {
        for layer in layers.map(|layer| layer as u32) {
            for row in rows {
                match self.0[row].iter_mut().find(|link| link.layer == layer) {
                    Some(link) => {
                        link.slopes =
                            [link.slopes[0].lesser(slopes[0]), link.slopes[1].greater(slopes[1])];
                        link.sectors |= sectors;
                    }
                    None => self.0[row].push(LayerLink {
                        slopes,
                        layer,
                        sectors,
                        gap: Default::default(),
                    }),
                }
            }
        }
    }

    /// Returns the links in the kernels' precision.
    pub fn rows<S: Real>(&self) -> Vec<Vec<LayerLink<S>>> {
        let link = |&LayerLink::<f64> { slopes, layer, sectors, .. }: &_| LayerLink {
            slopes: slopes.map(S::of),
            layer,
            sectors,
            gap: Default::default(),
        };
        self.0.iter().map(|row| row.iter().map(link).collect()).collect()
    }
}

/// A pass, and the tracks that it looks for.
pub(super) struct PassLimits<'a> {
    pub pass: &'a Pass,
    pub acceptance: Acceptance,
    /// The greatest curvature in the x-y plane, in 1/mm.
    pub max_curvature: f64,
}

impl PassLimits<'_> {
    /// Returns the range of slopes of the tracks that `ray` stands for, or `None` if all are outside the
    /// acceptance. The origins of the rays are `z0_step` mm apart.
    fn slopes_around(&self, ray: &Ray, z0_step: f64, settings: &Seeding) -> Option<[f64; 2]> {
        let bending = path_excess(0.5 * self.max_curvature * ray.through[0]);
        let max_slope = libm::sinh(self.acceptance.max_eta)
            * (1.0 + settings.relative_edge_tolerance + bending);
        let half = z0_step / ray.through[0] + ray.slope.abs() * bending;
        let slopes = [(ray.slope - half).greater(-max_slope), (ray.slope + half).lesser(max_slope)];
        (ray.slope.abs() - half <= max_slope).then_some(slopes)
    }
}

/// The links of one pass, from middle points to top and to bottom points, and from top points to
/// fourth points.
pub(super) struct Links {
    pub tops: LinkTable,
    pub bottoms: LinkTable,
    pub fourths: LinkTable,
}

impl Links {
    /// Derives the links of each of `passes`. Those with the same `max_z0` share their rays.
    pub fn trace(
        layers: &[(SeedingLayer, Coverage)],
        passes: &[PassLimits<'_>],
        settings: &Seeding,
    ) -> Vec<Self> {
        let table = || LinkTable(vec![Vec::new(); layers.len() * REGIONS as usize]);
        let empty = |_| Self { tops: table(), bottoms: table(), fourths: table() };
        let mut links = Vec::from_iter(passes.iter().map(empty));
        let mut in_order = Vec::from_iter(passes.iter().zip(&mut links));
        in_order.sort_by(|a, b| a.0.acceptance.max_z0.total_cmp(&b.0.acceptance.max_z0));
        for alike in in_order.chunk_by_mut(|a, b| a.0.acceptance.max_z0 == b.0.acceptance.max_z0) {
            for layer in 0..layers.len() {
                for edge in 0..=REGIONS {
                    Self::trace_through(layers, (layer, edge), alike, settings);
                }
            }
        }
        links
    }

    /// Adds to the links of `passes`, which have the same `max_z0`, those of the rays through the lower
    /// boundary of the region `edge` of `layer`.
    fn trace_through(
        layers: &[(SeedingLayer, Coverage)],
        (layer, edge): (usize, u32),
        passes: &mut [(&PassLimits<'_>, &mut Self)],
        settings: &Seeding,
    ) {
        // A ray through the boundary between two regions counts for both.
        let rows = [edge.saturating_sub(1), edge.min(REGIONS - 1)]
            .map(|region| layer * REGIONS as usize + region as usize);
        let (shape, max_z0) = (&layers[layer].0, passes[0].0.acceptance.max_z0);
        let ([start, end], across) = (shape.along, shape.across[0].midpoint(shape.across[1]));
        let along = start + (end - start) * f64::from(edge) / f64::from(REGIONS);
        let (r, z) = if shape.is_barrel { (across, along) } else { (along.greater(1.0), across) };
        let z0_step = 2.0 * max_z0 / f64::from(ORIGIN_STEPS);
        for origin in 0..=ORIGIN_STEPS {
            let z0 = z0_step * f64::from(origin) - max_z0;
            let ray = Ray { z0, slope: (z - z0) / r, through: [r, z] };
            let others = layers.iter().enumerate().filter(|&(other, _)| other != layer);
            let mut crossings = Vec::from_iter(others.filter_map(|(other, (shape, coverage))| {
                ray.cross(other, (shape, coverage), settings)
            }));
            crossings.sort_by(|a, b| a.r.total_cmp(&b.r));
            let sides = crossings.split_at(crossings.partition_point(|other| other.r < r));
            let sector_sets = alike_sectors(&crossings);
            for (limits, links) in &mut *passes {
                if let Some(slopes) = limits.slopes_around(&ray, z0_step, settings) {
                    for &sectors in &sector_sets {
                        links.add(limits.pass, rows, sides, slopes, sectors);
                    }
                }
            }
        }
    }

    /// Adds the links of one ray through the regions `rows`, in `sectors`. The ray crosses the
    /// layers `inner` before those regions, and `outer` after them.
    fn add(
        &mut self,
        pass: &Pass,
        rows: [usize; 2],
        (inner, outer): (&[LayerCrossing], &[LayerCrossing]),
        slopes: [f64; 2],
        sectors: u32,
    ) {
        let count = |crossings: &[LayerCrossing], of: fn(&LayerCrossing) -> u32| {
            crossings.iter().filter(|crossing| of(crossing) & sectors != 0).count() as u32
        };
        // The point is on the track's nth working layer, where n is from `earliest` to `latest`,
        // depending on which uncertain layers the track crosses.
        let earliest = count(inner, |crossing| crossing.certain) + 1;
        let latest = count(inner, |crossing| crossing.possible) + 1;
        // A track that crosses few layers needs an earlier middle point, so that a top and a fourth
        // point can follow.
        let [first, last] = pass.middle_layers;
        let layers = latest + count(outer, |crossing| crossing.possible);
        let first = first.min(layers.saturating_sub(2)).max(2);
        if earliest <= last && latest >= first {
            let tops = within_skip(outer.iter(), sectors, pass.skip_above);
            self.tops.add(rows, tops, slopes, sectors);
            let bottoms = within_skip(inner.iter().rev(), sectors, pass.skip_below);
            self.bottoms.add(rows, bottoms, slopes, sectors);
        }
        if earliest <= last + 1 + pass.skip_above && latest > first {
            let fourths = within_skip(outer.iter(), sectors, pass.skip_to_fourth);
            self.fourths.add(rows, fourths, slopes, sectors);
        }
    }
}
