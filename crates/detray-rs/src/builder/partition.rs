//! Cutting the r-z plane into volumes with one layer each, where a cut can part them.

use algebra::Scalar;

use super::{Extent, Layer};

/// The room between the outermost surfaces and the end of the world, in mm.
const WORLD_MARGIN: f64 = 20.0;
/// The narrowest gap that is cut through, in mm.
const MIN_GAP: f64 = 0.01;
/// The most cuts that lead to one volume. It bounds the work and the stack where each cut parts only one
/// layer from the rest. Layers that are still together then share a volume.
const MAX_DEPTH: u32 = 128;

/// A volume, and what is in it.
#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub extent: Extent,
    pub layers: Vec<usize>,
    pub passives: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Item {
    extent: Extent,
    index: usize,
    is_layer: bool,
}

/// Items whose ranges along one axis overlap, or that are kept together.
struct Group {
    range: [f64; 2],
    items: Vec<Item>,
    /// How many of the items are layers.
    layers: usize,
}

type Axis = fn(&mut Extent) -> &mut [f64; 2];

/// Volumes that fill a cylinder around everything.
pub(super) fn volumes(layers: &[Layer], passives: &[Extent]) -> Vec<Cell> {
    let layers = layers.iter().enumerate().map(|(index, l)| Item {
        extent: l.extent,
        index,
        is_layer: true,
    });
    let passives =
        passives.iter().enumerate().map(|(index, &extent)| Item { extent, index, is_layer: false });
    let items: Vec<_> = layers.chain(passives).collect();
    let all = items.iter().map(|item| item.extent).fold(Extent::EMPTY, Extent::union);
    // Tracks come from about the origin, even if all layers are to one side of it.
    let half_length = all.z[0].abs().greater(all.z[1].abs()) + WORLD_MARGIN;
    let world = Extent { r: [0.0, all.r[1] + WORLD_MARGIN], z: [-half_length, half_length] };
    let mut cells = Vec::new();
    cut(world, items, 0, &mut cells);
    cells
}

fn cut(extent: Extent, items: Vec<Item>, depth: u32, cells: &mut Vec<Cell>) {
    let indices =
        |layers| items.iter().filter(move |item| item.is_layer == layers).map(|item| item.index);
    let layers: Vec<_> = indices(true).collect();
    let axes = [(|e| &mut e.r) as Axis, |e| &mut e.z];
    for axis in axes.into_iter().filter(|_| layers.len() > 1 && depth < MAX_DEPTH) {
        let groups = with_supports(overlapping(&items, axis));
        if groups.len() > 1 {
            let walls: Vec<_> =
                groups.windows(2).map(|g| 0.5 * (g[0].range[1] + g[1].range[0])).collect();
            for (i, group) in groups.into_iter().enumerate() {
                let mut part = extent;
                let range = axis(&mut part);
                *range = [
                    i.checked_sub(1).map_or(range[0], |i| walls[i]),
                    *walls.get(i).unwrap_or(&range[1]),
                ];
                cut(part, group.items, depth + 1, cells);
            }
            return;
        }
    }
    cells.push(Cell { extent, layers, passives: indices(false).collect() });
}

/// One face of a cell.
struct Wall {
    /// The z of a disc, or the r of a cylinder.
    position: f64,
    /// Its range along the other coordinate.
    span: [f64; 2],
    cell: u32,
}

impl Wall {
    fn of(extent: Extent, face: usize, cell: u32) -> Self {
        let (across, span) = if face < 2 { (extent.z, extent.r) } else { (extent.r, extent.z) };
        // Adding zero turns −0 into +0, so that the two are sorted together.
        Self { position: across[face % 2] + 0.0, span, cell }
    }
}

/// The faces of all cells, sorted so that the neighbours of a cell are found by bisection. The faces of a
/// cell are numbered 0 to 3: at lower z, upper z, inner r and outer r.
pub(super) struct Walls([Vec<Wall>; 4]);

impl Walls {
    pub fn new(cells: &[Cell]) -> Self {
        Self(std::array::from_fn(|face| {
            let walls = cells.iter().zip(0..).map(|(cell, i)| Wall::of(cell.extent, face, i));
            let mut walls: Vec<_> = walls.collect();
            walls.sort_by(|a, b| {
                a.position.total_cmp(&b.position).then(a.span[1].total_cmp(&b.span[1]))
            });
            walls
        }))
    }

    /// Returns the stretches of one face of `extent`, in order along it, and the cell behind each.
    pub fn behind(&self, extent: Extent, face: usize) -> Vec<([f64; 2], Option<u32>)> {
        let Wall { position, span: [low, high], .. } = Wall::of(extent, face, 0);
        let opposite = &self.0[face ^ 1];
        let first =
            opposite.partition_point(|wall| (wall.position, wall.span[1]) <= (position, low));
        let mut touching: Vec<_> = (opposite[first..].iter())
            .take_while(|wall| wall.position == position && wall.span[0] < high)
            .map(|wall| ([wall.span[0].greater(low), wall.span[1].lesser(high)], Some(wall.cell)))
            .collect();
        if touching.is_empty() {
            touching.push(([low, high], None));
        }
        touching
    }
}

fn overlapping(items: &[Item], axis: Axis) -> Vec<Group> {
    let mut singles: Vec<_> = items
        .iter()
        .map(|&item| Group {
            range: *axis(&mut { item.extent }),
            items: vec![item],
            layers: item.is_layer.into(),
        })
        .collect();
    singles.sort_by(|a, b| a.range[0].total_cmp(&b.range[0]));
    let mut groups = Vec::<Group>::new();
    for single in singles {
        match groups.last_mut() {
            Some(last) if single.range[0] < last.range[1] + MIN_GAP => absorb(last, single),
            _ => groups.push(single),
        }
    }
    groups
}

/// Joins passive surfaces to the single layer nearest to them: every portal costs a track time.
fn with_supports(groups: Vec<Group>) -> Vec<Group> {
    let (mut joined, mut rest) = (Vec::<Group>::new(), groups.into_iter().peekable());
    while let Some(mut group) = rest.next() {
        if group.layers == 0 {
            let before = joined.last().map_or(f64::INFINITY, |last| group.range[0] - last.range[1]);
            let after = rest.peek().map_or(f64::INFINITY, |next| next.range[0] - group.range[1]);
            if after < before {
                if let Some(next) = rest.next_if(|next| next.layers == 1) {
                    absorb(&mut group, next);
                }
            } else if let Some(last) = joined.last_mut().filter(|last| last.layers == 1) {
                absorb(last, group);
                continue;
            }
        }
        joined.push(group);
    }
    joined
}

fn absorb(group: &mut Group, later: Group) {
    group.range[1] = Scalar::greater(group.range[1], later.range[1]);
    group.layers += later.layers;
    group.items.extend(later.items);
}
