//! Derives a pass's seeding tables from the geometry, by tracing straight rays from the beam line.

use algebra::{Real, Scalar};
use detray::builder::Layer as Shape;
use detray::geometry::Frame;
use traccc_model::records::NONE;
use vecmem::Image;

use traccc_model::Error;
use traccc_model::config::{Acceptance, Pass, Seeding};

use super::stereo;
use crate::runtime::Setup;
use crate::seeding::{
    Layer, LayerLink, PHI_BINS, REGIONS, SeedCuts, SeedingTables, StereoSide, path_excess,
};

/// The number of steps between the rays' origins along the beam line. Each link's range of slopes
/// is widened by one step, so this pure number sets only how tight the links are.
const ORIGIN_STEPS: u32 = 24;
/// The length of a bin along a layer, divided by the layer's mean radius. It is chosen for speed.
const BIN_LENGTH: f64 = 0.08;
/// The most bins along a layer. It is chosen for speed.
const MAX_BINS_ALONG: f64 = 128.0;
/// The number of layers that may lie between the top point and the fourth point.
const SKIP_TO_FOURTH: u32 = 1;
/// The scale of Highland's formula for multiple scattering, in GeV.
const HIGHLAND_SCALE: f64 = 13.6e-3;

/// A layer that a ray may cross.
struct LayerCrossing {
    layer: usize,
    /// The radius of the crossing, in mm.
    r: f64,
    /// Whether the ray is so far from the layer's edges that a real track along it crosses the
    /// layer.
    is_certain: bool,
}

/// Returns where the ray z = z0 + slope × r crosses `shape`, or `None` if it clearly misses. `from`
/// is the (r, z) of the point that the ray is aimed through, in mm.
fn cross_layer(
    layer: usize,
    shape: &Shape,
    z0: f64,
    slope: f64,
    from: [f64; 2],
    settings: &Seeding,
) -> Option<LayerCrossing> {
    let (across, along) = (shape.range_across(), shape.range_along());
    let at = across.map(|d| if shape.is_barrel { z0 + slope * d } else { (d - z0) / slope });
    let (low, high) = (at[0].lesser(at[1]), at[0].greater(at[1]));
    let margin = settings.edge_tolerance
        + settings.relative_edge_tolerance * (low - from[usize::from(shape.is_barrel)]).abs();
    let r = 0.5 * if shape.is_barrel { across[0] + across[1] } else { low + high };
    (r > 0.0 && r.is_finite() && high > along[0] - margin && low < along[1] + margin).then_some(
        LayerCrossing { layer, r, is_certain: low > along[0] + margin && high < along[1] - margin },
    )
}

/// Returns those of the crossings `others`, which are ordered away from a point, that come after at
/// most `skip` certain crossings.
fn within_skip<'a>(
    others: impl Iterator<Item = &'a LayerCrossing>,
    skip: u32,
) -> impl Iterator<Item = &'a LayerCrossing> {
    others.scan(0, move |passed, crossing| {
        let reached = *passed <= skip;
        *passed += u32::from(crossing.is_certain);
        reached.then_some(crossing)
    })
}

/// For each region of each layer, the layers that tracks reach from it, with their range of slopes.
struct LinkTable(Vec<Vec<(usize, [f64; 2])>>);

impl LinkTable {
    /// Links each of the regions `rows` to each crossed layer, widening existing links to `slopes`.
    fn add<'a>(
        &mut self,
        rows: &[usize],
        crossings: impl Iterator<Item = &'a LayerCrossing>,
        slopes: [f64; 2],
    ) {
        for crossing in crossings {
            for &row in rows {
                match self.0[row].iter_mut().find(|link| link.0 == crossing.layer) {
                    Some((_, range)) => {
                        *range = [range[0].lesser(slopes[0]), range[1].greater(slopes[1])]
                    }
                    None => self.0[row].push((crossing.layer, slopes)),
                }
            }
        }
    }

    fn rows<S: Real>(&self) -> Vec<Vec<LayerLink<S>>> {
        let link = |&(layer, slopes): &(usize, [f64; 2])| LayerLink {
            slopes: slopes.map(S::of),
            layer: layer as u32,
            padding: 0,
        };
        self.0.iter().map(|row| row.iter().map(link).collect()).collect()
    }
}

/// Returns the links to the layers of top points, of bottom points and of fourth points.
fn trace_rays(
    shapes: &[Shape],
    pass: &Pass,
    acceptance: &Acceptance,
    settings: &Seeding,
    max_curvature: f64,
) -> [LinkTable; 3] {
    let [mut tops, mut bottoms, mut fourths] =
        [(); 3].map(|()| LinkTable(vec![Vec::new(); shapes.len() * REGIONS as usize]));
    let [first, last] = pass.middle_layers;
    let z0_step = 2.0 * acceptance.max_z0 / f64::from(ORIGIN_STEPS);
    for (layer, shape) in shapes.iter().enumerate() {
        let ([start, end], across) =
            (shape.range_along(), 0.5 * (shape.range_across()[0] + shape.range_across()[1]));
        for edge in 0..=REGIONS {
            // A ray through the boundary between two regions counts for both.
            let rows = [edge.saturating_sub(1), edge.min(REGIONS - 1)]
                .map(|region| layer * REGIONS as usize + region as usize);
            let along = start + (end - start) * f64::from(edge) / f64::from(REGIONS);
            let (r, z) =
                if shape.is_barrel { (across, along) } else { (along.greater(1.0), across) };
            let bending = path_excess(0.5 * max_curvature * r);
            let max_slope =
                libm::sinh(acceptance.max_eta) * (1.0 + settings.relative_edge_tolerance + bending);
            for origin in 0..=ORIGIN_STEPS {
                let z0 = z0_step * f64::from(origin) - acceptance.max_z0;
                let slope = (z - z0) / r;
                let half = z0_step / r + slope.abs() * bending;
                if slope.abs() - half > max_slope {
                    continue;
                }
                let slopes = [(slope - half).greater(-max_slope), (slope + half).lesser(max_slope)];
                let mut crossings: Vec<_> = (shapes.iter().enumerate())
                    .filter(|&(other, _)| other != layer)
                    .filter_map(|(other, shape)| {
                        cross_layer(other, shape, z0, slope, [r, z], settings)
                    })
                    .collect();
                crossings.sort_by(|a, b| a.r.total_cmp(&b.r));
                let (inner, outer) =
                    crossings.split_at(crossings.partition_point(|crossing| crossing.r < r));
                // The point's layer is between the `earliest` and the `latest` of the track,
                // counted from 1.
                let earliest =
                    inner.iter().filter(|crossing| crossing.is_certain).count() as u32 + 1;
                let latest = inner.len() as u32 + 1;
                if earliest <= last && latest >= first {
                    tops.add(&rows, within_skip(outer.iter(), pass.skip_above), slopes);
                    bottoms.add(&rows, within_skip(inner.iter().rev(), pass.skip_below), slopes);
                }
                if earliest <= last + 1 + pass.skip_above && latest > first {
                    fourths.add(&rows, within_skip(outer.iter(), SKIP_TO_FOURTH), slopes);
                }
            }
        }
    }
    [tops, bottoms, fourths]
}

/// The detector as seeding sees it, from which the tables of all passes are derived.
pub(super) struct SeedingGeometry<'a> {
    setup: &'a Setup,
    sides: &'a [StereoSide<f64>],
    /// The layers as seen from the beam spot, wide enough for wherever their modules have moved.
    shapes: Vec<Shape>,
    /// B_z at the beam spot, in GeV/(e mm).
    bz: f64,
}

impl<'a> SeedingGeometry<'a> {
    /// Creates the geometry. Alignment has moved no point of a module by more than
    /// `max_displacement` mm.
    pub fn new(
        setup: &'a Setup,
        sides: &'a [StereoSide<f64>],
        max_displacement: f64,
        bz: f64,
    ) -> Self {
        let ([x, y, z], mut shapes) =
            (setup.conditions.beam_spot, setup.detector.geometry().layers().to_vec());
        for Shape { extent, .. } in &mut shapes {
            let radial_margin = max_displacement + libm::hypot(x, y);
            extent.r = [(extent.r[0] - radial_margin).greater(0.0), extent.r[1] + radial_margin];
            extent.z = [extent.z[0] - max_displacement - z, extent.z[1] + max_displacement - z];
        }
        Self { setup, sides, shapes, bz }
    }

    /// Returns a layer's thickness in radiation lengths, including the second module of a stereo
    /// pair.
    fn radiation_lengths(&self, shape: &Shape) -> f64 {
        let modules = self.setup.detector.geometry().modules();
        let backs = shape
            .modules
            .iter()
            .filter_map(|&index| modules.get(self.sides.get(index as usize)?.partner as usize));
        let thickest = backs
            .map(|back| back.surface().material.radiation_lengths())
            .fold(0.0, Scalar::greater);
        shape.radiation_lengths + thickest
    }

    /// Returns the variances of a layer's spacepoints in rφ and along the layer, in mm². They are
    /// those of its coarsest module: pitch²/12 for pixels.
    fn variances(&self, shape: &Shape, max_curvature: f64) -> [f64; 2] {
        let (detector, mut worst) = (&self.setup.detector, [0.0; 2]);
        for &index in &shape.modules {
            let module = &detector.geometry().modules()[index as usize];
            let cells = detector.segmentation_at(index);
            let mut own = match cells.filter(|_| module.surface().mask.frame() == Frame::Plane) {
                Some(cells) => cells.pitch().map(|pitch| pitch * pitch / 12.0),
                None => [self.setup.config.seeding.point_error.powi(2); 2],
            };
            if let Some(side) = self.sides.get(index as usize).filter(|side| side.partner != NONE) {
                own = stereo::variances(side, own, max_curvature);
            } else if cells.is_some_and(|cells| cells.is_measured() != [true; 2]) {
                continue;
            }
            let plane = module.transform();
            let sideways = algebra::Vector3::new(-plane.translation.y, plane.translation.x, 0.0);
            if plane.u.dot(sideways).abs() < plane.v.dot(sideways).abs() {
                own.reverse();
            }
            worst = [own[0].greater(worst[0]), own[1].greater(worst[1])];
        }
        worst
    }

    /// Derives the tables of `pass`, and stores their arrays in `image`. It fails if memory runs
    /// out.
    pub fn tables<S: Real>(
        &self,
        pass: &Pass,
        image: &mut Image,
    ) -> Result<SeedingTables<S>, Error> {
        let (config, shapes, bz) = (&self.setup.config, &self.shapes, self.bz);
        let acceptance = pass.acceptance(&config.acceptance);
        let max_curvature = bz.abs() / acceptance.min_pt;
        let links = trace_rays(shapes, pass, &acceptance, &config.seeding, max_curvature);
        let scattering_scale = HIGHLAND_SCALE * config.seeding.scattering_log_factor;

        let mut used = vec![false; shapes.len()];
        for (row, links) in links.iter().flat_map(|table| table.0.iter().enumerate()) {
            for &(layer, _) in links {
                (used[layer], used[row / REGIONS as usize]) = (true, true);
            }
        }
        let mut bins_per_event = 0;
        let layers: Vec<_> = (shapes.iter().zip(used))
            .map(|(shape, is_used)| {
                let length = shape.range_along()[1] - shape.range_along()[0];
                let bins_along = (length
                    / (BIN_LENGTH * shape.extent.r[0].midpoint(shape.extent.r[1])))
                .ceil()
                .clamp(1.0, MAX_BINS_ALONG) as u32;
                let first_bin = if is_used { bins_per_event } else { NONE };
                bins_per_event += if is_used { bins_along * PHI_BINS } else { 0 };
                Layer {
                    across: shape.range_across().map(S::of),
                    along: shape.range_along().map(S::of),
                    inverse_length: S::of(1.0 / length),
                    variance: self.variances(shape, max_curvature).map(S::of),
                    scattering: S::of(
                        (scattering_scale / bz).powi(2) * self.radiation_lengths(shape),
                    ),
                    is_barrel: shape.is_barrel.into(),
                    bins_along,
                    first_bin,
                    padding: 0,
                }
            })
            .collect();

        let cuts = SeedCuts {
            max_curvature: S::of(max_curvature),
            max_d0: S::of(acceptance.max_d0),
            max_z0: S::of(acceptance.max_z0),
            max_triplet_chi2: S::of(config.seeding.max_triplet_chi2),
            max_confirmation_chi2: S::of(config.seeding.max_confirmation_chi2),
            min_step: S::of(config.seeding.min_step),
            needs_confirmation: pass.needs_confirmation.into(),
        };
        Ok(SeedingTables {
            cuts,
            layers: image.push(&layers)?,
            tops: image.push_jagged(&links[0].rows())?,
            bottoms: image.push_jagged(&links[1].rows())?,
            fourths: image.push_jagged(&links[2].rows())?,
            bins_per_event,
        })
    }
}
