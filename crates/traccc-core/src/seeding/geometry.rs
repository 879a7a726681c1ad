//! Derives a pass's seeding tables from the detector and its conditions.

use algebra::{Real, Scalar};
use detray::geometry::Frame;
use traccc_model::config::Pass;
use traccc_model::records::NONE;
use traccc_model::{Error, Input, coordinate_ranges};
use vecmem::Image;

use super::layers::{Coverage, SeedingLayer};
use super::links::{Links, PassLimits};
use super::stereo;
use crate::runtime::Setup;
use crate::seeding::{HardTracks, Layer, PHI_BINS, REGIONS, SeedCuts, SeedingTables, StereoSide};

/// The length of a bin along a layer, divided by the layer's mean radius. It is chosen for speed.
const BIN_LENGTH: f64 = 0.08;
/// The most bins along a layer. It is chosen for speed.
const MAX_BINS_ALONG: f64 = 128.0;
/// The scale of Highland's formula for multiple scattering, in GeV.
const HIGHLAND_SCALE: f64 = 13.6e-3;

/// The detector as seeding sees it, from which the tables of all passes are derived.
pub(super) struct SeedingGeometry<'a> {
    setup: &'a Setup,
    sides: &'a [StereoSide<f64>],
    /// The layers as seen from the beam spot, wide enough for wherever their modules have moved.
    layers: Vec<(SeedingLayer, Coverage)>,
    /// B_z at the beam spot, in GeV/(e mm).
    bz: f64,
}

impl<'a> SeedingGeometry<'a> {
    /// Creates the geometry. Alignment has moved no point of a module by more than
    /// `max_displacement` mm.
    pub fn new(
        setup: &'a Setup,
        layers: &[SeedingLayer],
        sides: &'a [StereoSide<f64>],
        max_displacement: f64,
        bz: f64,
    ) -> Self {
        let (geometry, [x, y, z]) = (setup.detector.geometry(), setup.conditions.beam_spot);
        let works =
            |index: u32| !setup.conditions.module(geometry.modules()[index as usize].id()).is_dead;
        let gives_points = |index: u32| match sides.get(index as usize) {
            Some(side) if side.partner != NONE => Some(works(index) && works(side.partner)),
            _ => {
                let cells = setup.detector.segmentation_at(index);
                cells.is_none_or(|cells| cells.is_measured() == [true; 2]).then(|| works(index))
            }
        };
        let radial_margin = max_displacement + libm::hypot(x, y);
        let layers = layers.iter().cloned().map(|mut layer| {
            let coverage = Coverage::new(geometry, &layer, gives_points);
            let SeedingLayer { is_barrel, across, along, .. } = &mut layer;
            let (in_r, in_z) = if *is_barrel { (across, along) } else { (along, across) };
            *in_r = [(in_r[0] - radial_margin).greater(0.0), in_r[1] + radial_margin];
            *in_z = [in_z[0] - max_displacement - z, in_z[1] + max_displacement - z];
            (layer, coverage)
        });
        Self { setup, sides, layers: layers.collect(), bz }
    }

    /// Returns the other module of the stereo pair that the module with this `index` is in.
    fn partner(&self, index: u32) -> Option<u32> {
        self.sides.get(index as usize).map(|side| side.partner).filter(|&partner| partner != NONE)
    }

    /// Returns a layer's thickness in radiation lengths, including the second module of a stereo
    /// pair.
    fn radiation_lengths(&self, shape: &SeedingLayer) -> f64 {
        let modules = self.setup.detector.geometry().modules();
        let partners =
            shape.modules.iter().filter_map(|&index| modules.get(self.partner(index)? as usize));
        let thickest = partners
            .map(|partner| partner.surface().material.radiation_lengths())
            .fold(0.0, Scalar::greater);
        shape.radiation_lengths + thickest
    }

    /// Returns the variances of a layer's spacepoints in rφ and along the layer, in mm². Each is the
    /// greatest over its modules. Flat pixels have pitch²/12, or at least `point_error`² if
    /// measurements are given. Stereo pairs have `stereo::variances`, and other modules `point_error`².
    fn variances(&self, shape: &SeedingLayer, max_curvature: f64) -> [f64; 2] {
        let (detector, mut worst) = (&self.setup.detector, [0.0; 2]);
        for &index in &shape.modules {
            let module = &detector.geometry().modules()[index as usize];
            let cells = detector.segmentation_at(index);
            let (mask, placement) = (&module.surface().mask, module.transform());
            let frame = mask.frame();
            let assumed = self.setup.config.seeding.point_error.powi(2);
            let least = if self.setup.options.input == Input::Measurements { assumed } else { 0.0 };
            let mut own = match detector
                .cell_axes(index)
                .filter(|_| matches!(frame, Frame::Plane | Frame::Fan))
            {
                Some(axes) => axes.map(|axis| axis.mean_variance().greater(least)),
                None => [assumed; 2],
            };
            if let Some(side) = self.sides.get(index as usize).filter(|side| side.partner != NONE) {
                // The strips of a polar frame run along its first coordinate, the radius.
                let strips_along_loc1 =
                    cells.map_or(frame != Frame::Polar, |cells| cells.is_measured()[0]);
                own = stereo::variances(side, own, usize::from(strips_along_loc1), max_curvature);
            } else if cells.is_some_and(|cells| cells.is_measured() != [true; 2]) {
                continue;
            }
            let middle = mask.position(placement, coordinate_ranges(module).0, placement.w);
            let (_, plane) = mask.local_and_tangent_plane(placement, middle, placement.w);
            let sideways = algebra::Vector3::new(-middle.y, middle.x, 0.0);
            let share = |axis: algebra::Vector3<f64>| axis.dot(sideways).abs() / axis.norm();
            if share(plane.u) < share(plane.v) {
                own.reverse();
            }
            worst = [own[0].greater(worst[0]), own[1].greater(worst[1])];
        }
        worst
    }

    /// Derives the tables of each of `passes`, and stores their arrays in `image`. It fails if memory runs
    /// out.
    pub fn tables<S: Real>(
        &self,
        passes: &[Pass],
        image: &mut Image,
    ) -> Result<Vec<SeedingTables<S>>, Error> {
        let limits = Vec::from_iter(passes.iter().map(|pass| {
            let mut acceptance = pass.acceptance(&self.setup.config.acceptance);
            // Seeding measures d0 from the parallel to the z axis through the beam spot, so `max_d0` is
            // widened by a tilted beam's offset at `max_z0`.
            let [slope_x, slope_y] = self.setup.conditions.beam_slope;
            acceptance.max_d0 += libm::hypot(slope_x, slope_y) * acceptance.max_z0;
            PassLimits { pass, max_curvature: self.bz.abs() / acceptance.min_pt, acceptance }
        }));
        let links = Links::trace(&self.layers, &limits, &self.setup.config.seeding);
        // All passes share one grid, which has the layers that any of them uses.
        let mut used = vec![false; self.layers.len()];
        let tables = links.iter().flat_map(|links| [&links.tops, &links.bottoms, &links.fourths]);
        for (row, links) in tables.flat_map(|table| table.0.iter().enumerate()) {
            for link in links {
                (used[link.layer as usize], used[row / REGIONS as usize]) = (true, true);
            }
        }
        limits
            .into_iter()
            .zip(links)
            .map(|(pass, links)| self.of_pass(pass, links, &used, image))
            .collect()
    }

    /// Derives the tables of one pass from its links, and stores their arrays in `image`. The layers that
    /// are `used` get bins.
    fn of_pass<S: Real>(
        &self,
        PassLimits { pass, acceptance, max_curvature }: PassLimits<'_>,
        Links { tops, bottoms, fourths }: Links,
        used: &[bool],
        image: &mut Image,
    ) -> Result<SeedingTables<S>, Error> {
        let (config, shapes, bz) = (&self.setup.config, &self.layers, self.bz);
        let scattering_scale =
            HIGHLAND_SCALE * config.seeding.scattering_log_factor * pass.scattering_factor;

        let mut bins_per_event = 0;
        let layers: Vec<_> = (shapes.iter().zip(used))
            .map(|((shape, _), &is_used)| {
                let length = shape.along[1] - shape.along[0];
                let radii = if shape.is_barrel { shape.across } else { shape.along };
                let bins_along = (length / (BIN_LENGTH * radii[0].midpoint(radii[1])))
                    .ceil()
                    .clamp(1.0, MAX_BINS_ALONG) as u32;
                let first_bin = if is_used { bins_per_event } else { NONE };
                bins_per_event += if is_used { bins_along * PHI_BINS } else { 0 };
                Layer {
                    across: shape.across.map(S::of),
                    along: shape.along.map(S::of),
                    inverse_length: S::of(1.0 / length),
                    inverse_min_radius: S::of(1.0 / radii[0].greater(1e-3)),
                    variance: self.variances(shape, max_curvature).map(S::of),
                    scattering: S::of(
                        (scattering_scale / bz).powi(2) * self.radiation_lengths(shape),
                    ),
                    is_barrel: shape.is_barrel.into(),
                    bins_along,
                    first_bin,
                    is_stereo: shape.modules.iter().any(|&i| self.partner(i).is_some()).into(),
                    padding: [S::ZERO; 3],
                }
            })
            .collect();

        let cuts = SeedCuts {
            max_curvature: S::of(max_curvature),
            max_d0: S::of(acceptance.max_d0),
            max_z0: S::of(acceptance.max_z0),
            max_slope: S::of(libm::sinh(acceptance.max_eta)),
            max_triplet_chi2: S::of(config.seeding.max_triplet_chi2),
            max_confirmation_chi2: S::of(config.seeding.max_confirmation_chi2),
            min_step: S::of(config.seeding.min_step),
            middle_radii: [pass.min_radius, pass.max_radius].map(S::of),
            needs_confirmation: pass.needs_confirmation.into(),
            min_nearby_pt: if pass.near_hard_tracks {
                HardTracks::entry(acceptance.min_pt)
            } else {
                0
            },
        };
        Ok(SeedingTables {
            cuts,
            layers: image.push(&layers)?,
            tops: image.push_jagged(&tops.rows())?,
            bottoms: image.push_jagged(&bottoms.rows())?,
            fourths: image.push_jagged(&fourths.rows())?,
            bins_per_event,
        })
    }
}
