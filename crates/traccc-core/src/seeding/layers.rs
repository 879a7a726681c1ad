//! Groups modules into the layers that seeding works with, and finds where each layer is alive.
//!
//! The detector's own layer numbers are only a first guess. A numbered layer that is too thick to
//! be one barrel or disc is split, and layers that lie together, such as two half-barrels or the
//! two sides of a double layer, are joined.

use std::f64::consts::{PI, TAU};

use algebra::{Real, Scalar};
use detray::builder::{Extent, Geometry, Module};

use super::{REGIONS, SECTORS};

/// The greatest spread of a layer's module centres across it, as a fraction of their distance from
/// the axis (in a barrel) or from z = 0 (in a disc). Real layers stay below 0.15.
const MAX_RELATIVE_THICKNESS: f64 = 0.25;
/// The greatest depth to which groups are cut recursively. It bounds the time for odd geometries.
const MAX_DEPTH: u32 = 8;

/// Modules that seeding treats as one barrel or one disc.
#[derive(Clone, Debug)]
pub(super) struct SeedingLayer {
    pub is_barrel: bool,
    /// The range of the layer's thickness, in mm: r for a barrel, z for a disc.
    pub across: [f64; 2],
    /// The range that the layer covers, in mm: z for a barrel, r for a disc.
    pub along: [f64; 2],
    /// The range of its modules' centres in the coordinate of `across`.
    centres: [f64; 2],
    /// The thickness of the layer with its supports, in radiation lengths.
    pub radiation_lengths: f64,
    pub modules: Vec<u32>,
}

fn union(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0].lesser(b[0]), a[1].greater(b[1])]
}

impl SeedingLayer {
    /// Returns a layer of the one module with this `index`.
    fn of_module(geometry: &Geometry, index: u32, is_barrel: bool, radiation_lengths: f64) -> Self {
        let Extent { r, z } = Extent::of(geometry.modules()[index as usize].surface());
        let (across, along) = if is_barrel { (r, z) } else { (z, r) };
        let centres = [across[0].midpoint(across[1]); 2];
        Self { is_barrel, across, along, centres, radiation_lengths, modules: vec![index] }
    }

    /// Joins `parts`, which must not be empty.
    fn joined(parts: &[Self]) -> Self {
        let mut whole = parts[0].clone();
        for part in &parts[1..] {
            whole.across = union(whole.across, part.across);
            whole.along = union(whole.along, part.along);
            whole.centres = union(whole.centres, part.centres);
            whole.radiation_lengths = whole.radiation_lengths.greater(part.radiation_lengths);
            whole.modules.extend(&part.modules);
        }
        whole
    }

    fn is_thin(&self) -> bool {
        let [low, high] = self.centres;
        high - low <= MAX_RELATIVE_THICKNESS * low.abs().greater(high.abs())
    }

    /// Returns the region that holds the coordinate `along`, or the nearest one.
    pub fn region(&self, along: f64) -> usize {
        let fraction = (along - self.along[0]) / (self.along[1] - self.along[0]);
        (fraction * f64::from(REGIONS)).bin(REGIONS) as usize
    }
}

/// Cuts `parts` into groups wherever their ranges leave a gap of more than `gap` mm.
fn cut_at_gaps(
    mut parts: Vec<SeedingLayer>,
    range: fn(&SeedingLayer) -> [f64; 2],
    gap: f64,
) -> Vec<Vec<SeedingLayer>> {
    parts.sort_by(|a, b| range(a)[0].total_cmp(&range(b)[0]));
    let (mut groups, mut end) = (Vec::<Vec<_>>::new(), f64::NEG_INFINITY);
    for part in parts {
        let [low, high] = range(&part);
        match groups.last_mut() {
            Some(group) if low <= end + gap => group.push(part),
            _ => groups.push(vec![part]),
        }
        end = end.greater(high);
    }
    groups
}

/// Splits `parts`, which are all barrels or all discs, at gaps of more than `min_step` mm between their
/// centres in `across`, or of more than twice that in `along`.
fn connected(parts: Vec<SeedingLayer>, min_step: f64, depth: u32) -> Vec<Vec<SeedingLayer>> {
    let stacks = cut_at_gaps(parts, |part| part.centres, min_step).into_iter();
    let groups: Vec<_> =
        stacks.flat_map(|stack| cut_at_gaps(stack, |part| part.along, 2.0 * min_step)).collect();
    if groups.len() <= 1 || depth == MAX_DEPTH {
        return groups;
    }
    groups.into_iter().flat_map(|group| connected(group, min_step, depth + 1)).collect()
}

/// Returns the layers of `geometry`, in the order of their first modules. Layers within `min_step` mm
/// of each other are joined, unless a gap along them separates them or the result is too thick.
pub(super) fn group(geometry: &Geometry, min_step: f64) -> Vec<SeedingLayer> {
    let mut parts = Vec::new();
    for numbered in geometry.layers() {
        let single = |index, is_barrel| {
            SeedingLayer::of_module(geometry, index, is_barrel, numbered.radiation_lengths)
        };
        let modules = numbered.modules.iter().copied();
        let singles = Vec::from_iter(modules.clone().map(|i| single(i, numbered.is_barrel)));
        let whole = SeedingLayer::joined(&singles);
        if whole.is_thin() {
            parts.push(whole);
        } else {
            let is_barrel = |i: u32| geometry.modules()[i as usize].transform().w.z.powi(2) < 0.5;
            // A wire or a whole cylinder has its local z axis along the beam, as a disc has, so it is
            // recognised as a barrel by being longer in z than in r.
            let is_long = |i: u32| {
                let Extent { r, z } = Extent::of(geometry.modules()[i as usize].surface());
                z[1] - z[0] > r[1] - r[0]
            };
            parts.extend(modules.map(|i| single(i, is_barrel(i) || is_long(i))));
        }
    }
    let (barrels, discs) = parts.into_iter().partition(|part| part.is_barrel);
    let groups = [barrels, discs].into_iter().flat_map(|parts| connected(parts, min_step, 0));
    let mut layers = Vec::new();
    for group in groups {
        let whole = SeedingLayer::joined(&group);
        let has_only_modules = group.iter().all(|part| part.modules.len() == 1);
        if whole.is_thin() || has_only_modules { layers.push(whole) } else { layers.extend(group) }
    }
    layers.sort_by_key(|layer| layer.modules.iter().min().copied());
    layers
}

/// Returns the sectors in φ that `module` overlaps, one bit for each.
fn sectors_of(module: &Module) -> u32 {
    let corners = module.surface().outline();
    let first = corners[0].phi();
    let turns = corners.iter().map(|corner| (corner.phi() - first).wrapped());
    let [low, high] = turns.fold([0.0; 2], |range, turn| union(range, [turn; 2]));
    if high - low > PI - 1e-6 {
        return u32::MAX;
    }
    let sector = |turn: f64| ((first + turn + 2.0 * TAU) / TAU * f64::from(SECTORS)) as u32;
    (sector(low)..=sector(high)).fold(0, |bits, sector| bits | 1 << (sector % SECTORS))
}

/// Adds to `sectors` the neighbours of each. This allows for a track whose φ changes by up to one
/// sector between two layers.
fn with_neighbours(sectors: u32) -> u32 {
    sectors | sectors.rotate_left(1) | sectors.rotate_right(1)
}

/// Where a layer gives spacepoints. For each region along it, a word has one bit for each sector in
/// φ.
pub(super) struct Coverage {
    /// The sectors in which a track may leave a spacepoint.
    pub possible: [u32; REGIONS as usize],
    /// The sectors in which every track does.
    pub certain: [u32; REGIONS as usize],
}

impl Coverage {
    /// Finds the coverage of `layer`. `works` tells whether the module with an index gives
    /// spacepoints under the conditions, and is `None` for a strip module without a stereo partner,
    /// which never does.
    pub fn new(
        geometry: &Geometry,
        layer: &SeedingLayer,
        works: impl Fn(u32) -> Option<bool>,
    ) -> Self {
        let (mut alive, mut dead) = ([0; REGIONS as usize], [0; REGIONS as usize]);
        for &index in &layer.modules {
            let Some(works) = works(index) else { continue };
            let single = SeedingLayer::of_module(geometry, index, layer.is_barrel, 0.0);
            let [first, last] = single.along.map(|along| layer.region(along));
            let sectors = sectors_of(&geometry.modules()[index as usize]);
            let regions = if works { &mut alive } else { &mut dead };
            regions[first..=last].iter_mut().for_each(|region| *region |= sectors);
        }
        Self {
            possible: alive.map(with_neighbours),
            certain: std::array::from_fn(|i| !with_neighbours(!alive[i] | dead[i])),
        }
    }
}
