//! Cutting the r-z plane into volumes with one layer each, where a cut can part them.

use algebra::Scalar;

use super::{Extent, Layer};

/// The room between the outermost surfaces and the end of the world, in mm.
const WORLD_MARGIN: f64 = 20.0;
/// The narrowest gap that is cut through, in mm.
const MIN_GAP: f64 = 0.01;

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
}

impl Group {
    fn layers(&self) -> usize {
        self.items.iter().filter(|item| item.is_layer).count()
    }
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
    cut(world, items, &mut cells);
    cells
}

fn cut(extent: Extent, items: Vec<Item>, cells: &mut Vec<Cell>) {
    let indices =
        |layers| items.iter().filter(move |item| item.is_layer == layers).map(|item| item.index);
    let layers: Vec<_> = indices(true).collect();
    let axes = [(|e| &mut e.r) as Axis, |e| &mut e.z];
    for axis in axes.into_iter().filter(|_| layers.len() > 1) {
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
                cut(part, group.items, cells);
            }
            return;
        }
    }
    cells.push(Cell { extent, layers, passives: indices(false).collect() });
}

/// The stretches of one face of `extent`, in order along it, and the cell behind each. The faces are
/// at lower z, upper z, inner r and outer r.
pub(super) fn behind(cells: &[Cell], extent: Extent, face: usize) -> Vec<([f64; 2], Option<u32>)> {
    let split = |e: Extent| if face < 2 { (e.z, e.r) } else { (e.r, e.z) };
    let ((across, along), side) = (split(extent), face % 2);
    let mut touching: Vec<_> = (cells.iter().map(|cell| split(cell.extent)).zip(0..))
        .filter(|((theirs, span), _)| {
            theirs[1 - side] == across[side] && span[0] < along[1] && span[1] > along[0]
        })
        .map(|((_, span), cell)| {
            ([span[0].greater(along[0]), span[1].lesser(along[1])], Some(cell))
        })
        .collect();
    touching.sort_by(|a, b| a.0[1].total_cmp(&b.0[1]));
    if touching.is_empty() {
        touching.push((along, None));
    }
    touching
}

fn overlapping(items: &[Item], axis: Axis) -> Vec<Group> {
    let mut singles: Vec<_> = items
        .iter()
        .map(|&item| Group { range: *axis(&mut { item.extent }), items: vec![item] })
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
fn with_supports(mut groups: Vec<Group>) -> Vec<Group> {
    let mut i = 0;
    while i < groups.len() {
        let gap =
            |left: usize| groups.get(left + 1).map(|right| right.range[0] - groups[left].range[1]);
        let nearest = match (i.checked_sub(1).and_then(gap), gap(i)) {
            (Some(before), Some(after)) if after < before => Some(i + 1),
            (Some(_), _) => Some(i - 1),
            (None, after) => after.map(|_| i + 1),
        };
        match nearest {
            Some(other) if groups[i].layers() == 0 && groups[other].layers() == 1 => {
                let later = groups.remove(i.max(other));
                absorb(&mut groups[i.min(other)], later);
            }
            _ => i += 1,
        }
    }
    groups
}

fn absorb(group: &mut Group, later: Group) {
    group.range[1] = Scalar::greater(group.range[1], later.range[1]);
    group.items.extend(later.items);
}
