//! A small detector, simulated spacepoints, and the arguments of the seeding kernels.

use std::f64::consts::PI;

use algebra::Vector3;
use detray::builder::{Barrel, DetectorBuilder, Endcap, Sheet};
use detray::material::Material;
use detray::units::TESLA;
use fastrand::Rng;
use traccc_model::Detector;
use traccc_model::config::Pass;
use traccc_model::records::{Counter, Spacepoint};
use vecmem::{AppendView, View};

use crate::batch::Batch;
use crate::candidates::PassOffsets;
use crate::clustering::Measurements;
use crate::runtime::Setup;
use crate::runtime::testing::KernelTest;
use crate::seeding::geometry::SeedingGeometry;
use crate::seeding::layers;
use crate::seeding::*;

/// The field in GeV/(e mm).
pub const BZ: f64 = 2.0 * TESLA;
/// The standard deviation of a simulated point in each coordinate, in mm.
const POINT_ERROR: f64 = 0.03;
/// The capacity of the lists of doublets and triplets.
const CAPACITY: usize = 20_000;

/// Returns a detector of six barrels and four discs at each end, with the default cuts and passes.
pub fn setup() -> Setup {
    let silicon = Sheet::new(Material::SILICON, 1.5);
    let mut builder = DetectorBuilder::new("barrels and discs");
    for (layer, r) in (1..).zip([35.0, 70.0, 115.0, 170.0, 250.0, 340.0]) {
        let barrel = Barrel::new(r, 16, 1, [0.21 * r, 400.0]).material(silicon);
        builder.modules(barrel.modules(1, layer));
    }
    for (layer, z) in (1..).zip([500.0, 620.0, 760.0, 920.0]) {
        let disc = |z| Endcap::new(z).ring(190.0, 16, [7.0, 70.0, 155.0]).material(silicon);
        builder.modules(disc(-z).modules(2, layer)).modules(disc(z).modules(3, layer));
    }
    let mut setup = Setup::new(&Detector::without_cells(builder.build().unwrap()));
    setup.config.seeding.point_error = POINT_ERROR;
    setup
}

/// Returns a number that is uniform between `low` and `high`.
pub fn uniform(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}

/// A helix, by its perigee parameters in mm and rad. The curvature is in 1/mm, and is not 0.
#[derive(Clone, Copy, Debug)]
pub struct Helix {
    pub curvature: f64,
    pub d0: f64,
    pub z0: f64,
    pub phi: f64,
    pub cot_theta: f64,
}

impl Helix {
    /// Returns a track in the default acceptance. All are near φ = ±π, where they crowd the bins that
    /// wrap around.
    pub fn random(rng: &mut Rng) -> Self {
        Self {
            curvature: BZ / uniform(rng, 0.55, 3.0) * if rng.bool() { 1.0 } else { -1.0 },
            d0: uniform(rng, -1.5, 1.5),
            z0: uniform(rng, -120.0, 120.0),
            phi: PI + uniform(rng, -0.2, 0.2),
            cot_theta: uniform(rng, -2.4, 2.4).sinh(),
        }
    }

    /// Returns the position after a path `s` in x-y.
    pub fn at(&self, s: f64) -> Vector3<f64> {
        let (k, (sin0, cos0)) = (self.curvature, self.phi.sin_cos());
        let (sin, cos) = (self.phi + k * s).sin_cos();
        let (x, y) = ((sin - sin0) / k - self.d0 * sin0, (cos0 - cos) / k + self.d0 * cos0);
        Vector3::new(x, y, self.z0 + self.cot_theta * s)
    }

    /// Returns the path in x-y to the radius `r`, which is NaN if the track never gets there.
    pub fn path_to(&self, r: f64) -> f64 {
        let (k, d) = (self.curvature, self.d0);
        2.0 / k * (0.5 * k * ((r * r - d * d) / (1.0 + k * d)).sqrt()).asin()
    }

    /// Returns the exact crossings with the layers, from the inside out, each at a random depth.
    pub fn points(&self, setup: &Setup, rng: &mut Rng) -> Vec<Point> {
        let mut points = Vec::new();
        for (layer, shape) in (0..).zip(setup.detector.geometry().layers()) {
            let ([near, far], [start, end]) = (shape.range_across(), shape.range_along());
            let depth = uniform(rng, near, far);
            let s = match shape.is_barrel {
                true => self.path_to(depth),
                false => (depth - self.z0) / self.cot_theta,
            };
            let position = self.at(s);
            let along = if shape.is_barrel { position.z } else { position.perp() };
            if s > 0.0 && (s * self.curvature).abs() < 1.5 && (start..end).contains(&along) {
                let slope = self.cot_theta.abs();
                points.push(Point {
                    position,
                    layer,
                    slopes: [0.7 * slope - 0.2, 1.4 * slope + 0.2],
                });
            }
        }
        points.sort_by(|a, b| a.r().total_cmp(&b.r()));
        points
    }
}

/// A spacepoint, with the range of |dz/dr| that its cluster allows.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub position: Vector3<f64>,
    pub layer: u32,
    pub slopes: [f64; 2],
}

impl Point {
    pub fn r(&self) -> f64 {
        self.position.perp()
    }
}

/// Returns the smeared points of `tracks` tracks. Some tracks are outside the acceptance. Some points are
/// missing, some have a cluster of the wrong length, and some have a noise point close by.
pub fn crowded_event(setup: &Setup, tracks: usize, rng: &mut Rng) -> Vec<Point> {
    let mut points = Vec::new();
    for track in 0..tracks {
        let mut helix = Helix::random(rng);
        match track % 12 {
            0 => helix.curvature = BZ / 0.3,
            1 => helix.d0 = 8.0,
            2 => helix.z0 = 300.0,
            _ => {}
        }
        for point in helix.points(setup, rng) {
            let is_barrel = setup.detector.geometry().layers()[point.layer as usize].is_barrel;
            let mut smeared = |width: f64| {
                let [u, v] = [(); 2].map(|()| uniform(rng, -width, width));
                let radial = Vector3::new(point.position.x, point.position.y, 0.0).normalized();
                let z = Vector3::new(0.0, 0.0, 1.0);
                let shift = z.cross(radial) * u + if is_barrel { z } else { radial } * v;
                Point { position: point.position + shift, ..point }
            };
            let (hit, noise) = (smeared(POINT_ERROR * 3f64.sqrt()), smeared(0.4));
            match rng.u32(..12) {
                0 => {}
                1 => points.push(Point { slopes: [20.0, 30.0], ..hit }),
                2 | 3 => points.extend([hit, noise]),
                _ => points.push(hit),
            }
        }
    }
    rng.shuffle(&mut points);
    points
}

/// One event in one pass, on which the kernels can be run step by step. Points are named by their
/// index in the event, which is their measurement's.
pub struct Fixture {
    pub test: KernelTest,
    pub tables: SeedingTables<f64>,
    pub grid: SpacepointGrid<f64>,
    pub selection: SeedSelection,
    pub triplets: AppendView<Triplet<f64>>,
    pub max_doublets: u32,
    pub max_shared: u32,
    doublets: AppendView<Doublet>,
    measurements: Measurements<f64>,
    marks: SeedMarks,
    hard_tracks: HardTracks,
}

impl Fixture {
    /// Derives the tables of `pass`, sorts `points` into the grid, and removes those `taken`.
    pub fn new(setup: &Setup, pass: &Pass, points: &[Point], taken: &[u32]) -> Self {
        let (mut test, n, limits) = (KernelTest::new(), points.len(), &setup.config.seeding);
        let layers = layers::group(setup.detector.geometry(), limits.min_step);
        let tables: SeedingTables<f64> = SeedingGeometry::new(setup, &layers, &[], 0.0, BZ)
            .tables(std::slice::from_ref(pass), &mut test.constants)
            .unwrap()[0];
        let counters = test.zeroed(Counter::COUNT as usize);
        let grid = SpacepointGrid {
            offsets: test.offsets(&vec![0; tables.bins_per_event as usize + 1]),
            points: test.zeroed(n),
            batch: Batch { events: test.count(1), counters, counts_work: 0 },
            uses_cluster_length: pass.use_cluster_length.into(),
            max_points: limits.max_points,
        };
        let selection = SeedSelection {
            cost_and_bottom: test.zeroed(n),
            top: test.zeroed(n),
            claims: test.zeroed(n),
            unfiltered: test.zeroed(n),
            triplets: test.zeroed(n),
            max_triplets: limits.max_triplets,
        };
        let measurements = Measurements {
            offsets: test.offsets(&[0, n as u32]),
            points: View::default(),
            clusters: View::default(),
            events: test.zeroed(n),
            sizes: View::default(),
            by_position: View::default(),
            capacity: test.capacity(),
        };
        let positions = points.iter().map(|p| Spacepoint { position: p.position, r: p.r() });
        let attributes = (0..).zip(points).map(|(measurement, p)| SpacepointAttributes {
            slopes: p.slopes,
            measurement,
            event_and_layer: p.layer,
            gap: Default::default(),
        });
        let is_taken = (0..n as u32).map(|index| u32::from(taken.contains(&index)));
        let spacepoints = Spacepoints {
            points: test.array(&Vec::from_iter(positions)),
            attributes: test.array(&Vec::from_iter(attributes)),
            is_taken: test.array(&Vec::from_iter(is_taken)),
            hard_tracks: HardTracks(test.array(&[u32::MAX; PHI_BINS as usize])),
        };
        let (bin_slots, words) = (test.zeroed(n), n.div_ceil(32) + 1);
        let marks = SeedMarks { bits: test.zeroed(words), ranks: test.offsets(&vec![0; words]) };
        test.launch(|launcher| {
            launcher.items(CountSpacepoints::<f64> {
                tables,
                measurements,
                spacepoints,
                grid,
                bin_slots,
            });
            launcher.scan(grid.offsets);
            let fill = FillBins { measurements, spacepoints, grid, bin_slots, marks };
            launcher.items(fill);
            launcher.items(RemoveTaken(fill));
        });
        Self {
            doublets: AppendView { requested: test.zeroed(1), items: test.zeroed(CAPACITY) },
            triplets: AppendView { requested: test.zeroed(1), items: test.zeroed(CAPACITY) },
            max_doublets: limits.max_doublets,
            max_shared: pass.max_shared_points,
            test,
            tables,
            grid,
            selection,
            measurements,
            marks,
            hard_tracks: spacepoints.hard_tracks,
        }
    }

    pub fn layer(&self, index: u32) -> Layer<f64> {
        self.tables.layer(self.test.constants.arena(), index)
    }

    /// Returns the measurement of each point of the grid, in the grid's order.
    pub fn binned(&mut self) -> Vec<u32> {
        let (grid, memory) = (self.grid, self.test.memory());
        let measurement = |index| grid.attributes::<f64>(memory.work, index).measurement;
        (0..grid.offsets.total.get(memory)).map(measurement).collect()
    }

    /// Returns how often a work limit was reached.
    pub fn times_limited(&self) -> u32 {
        self.test.get(self.grid.batch.counters)[Counter::SeedingLimited as usize]
    }

    /// Runs the doublet search, and returns the sorted middle and top points.
    pub fn find_doublets(&mut self) -> Vec<[u32; 2]> {
        let Self { tables, grid, doublets, selection, hard_tracks, max_doublets, .. } = *self;
        let kernel =
            FindDoublets::<f64> { tables, grid, doublets, selection, hard_tracks, max_doublets };
        self.test.launch(|launcher| launcher.items(kernel));
        let (binned, len) = (self.binned(), self.test.get(doublets.requested)[0] as usize);
        let found = self.test.get(doublets.items)[..len].iter();
        sorted(found.map(|d| [d.middle, d.top].map(|index| binned[index as usize])))
    }

    /// Runs the search for bottom points, and returns the triplets with their costs.
    pub fn find_triplets(&mut self) -> Vec<([u32; 3], f64)> {
        let Self { tables, grid, doublets, triplets, selection, .. } = *self;
        let unfiltered =
            AppendView { requested: self.test.zeroed(1), items: self.test.zeroed(CAPACITY) };
        self.test.launch(|launcher| {
            launcher.items(FindTriplets::<f64> { tables, grid, doublets, unfiltered, selection });
            launcher.items(FilterTriplets::<f64> { tables, grid, unfiltered, triplets, selection });
        });
        self.costs()
    }

    /// Runs the search for fourth points, and returns the triplets with their final costs.
    pub fn confirm(&mut self) -> Vec<([u32; 3], f64)> {
        let Self { tables, grid, triplets, selection, .. } = *self;
        let kernel = ConfirmTriplets::<f64> { tables, grid, triplets, selection };
        self.test.launch(|launcher| launcher.items(kernel));
        self.costs()
    }

    fn costs(&mut self) -> Vec<([u32; 3], f64)> {
        let (binned, len) = (self.binned(), self.test.get(self.triplets.requested)[0] as usize);
        let found = self.test.get(self.triplets.items)[..len].iter();
        found.map(|t| ([t.bottom, t.middle, t.top].map(|i| binned[i as usize]), t.cost)).collect()
    }

    /// Runs the selection, and returns the seeds.
    pub fn select(&mut self) -> Vec<[u32; 3]> {
        let Self { grid, triplets, selection, measurements, max_shared, marks, .. } = *self;
        let (test, batch) = (&mut self.test, grid.batch);
        let (values, capacity) = (test.zeroed(2), test.capacity());
        let offsets = PassOffsets { values, stride: 2, events: batch.events, capacity };
        let seeds = Seeds { seeds: test.zeroed(selection.top.len() as usize), offsets };
        test.launch(|launcher| {
            let chosen = SelectTriplets { grid, triplets, selection };
            launcher.items(chosen);
            launcher.items(KeepSeeds { max_shared, chosen, marks });
            launcher.scan(marks.ranks);
            launcher.items(CollectSeeds {
                pass: 0,
                modules: 1,
                measurements,
                chosen,
                marks,
                seeds,
            });
        });
        let found = &test.get(seeds.seeds)[..test.get(values)[1] as usize];
        found.iter().map(|seed| seed.measurements).collect()
    }

    /// Runs all kernels after the binning, and returns the seeds.
    pub fn seeds(&mut self) -> Vec<[u32; 3]> {
        self.find_doublets();
        self.find_triplets();
        self.confirm();
        self.select()
    }
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}
