//! Recursive partition of the r-z plane into volumes with one layer each, wherever a cut at
//! constant r or z can separate the layers.

use algebra::Scalar;

use super::{Extent, Layer};

/// The margin between the outermost surfaces and the detector's outer boundary, in mm.
const WORLD_MARGIN: f64 = 20.0;
/// The radius of the outer boundary, relative to that of the outermost surface. A track that curls
/// round within it can be followed back into the detector.
const WORLD_RADIUS: f64 = 1.25;
/// The minimum gap between two groups of surfaces for a cut to separate them, in mm.
const MIN_GAP: f64 = 0.01;
/// The maximum depth of the recursion. It bounds the time and the stack for geometries in which
/// each cut separates only one layer from the rest. Layers that are still together at this depth
/// share a volume.
const MAX_DEPTH: u32 = 128;

/// A volume of the partition, with the indices of its layers and passive surfaces.
#[derive(Clone, Debug)]
pub(super) struct Tube {
    pub extent: Extent,
    pub layers: Vec<usize>,
    pub passives: Vec<usize>,
}

/// A layer or a passive surface that is to be assigned to a volume.
#[derive(Clone, Copy)]
struct Item {
    extent: Extent,
    index: usize,
    is_layer: bool,
}

/// Items that no cut along one axis is to separate: their ranges overlap, or they are a layer and
/// the passive surfaces beside it.
struct Group {
    /// The range that the items cover along that axis, in mm.
    range: [f64; 2],
    items: Vec<Item>,
    /// How many of the items are layers.
    layers: usize,
}

/// A function that selects the range in r or the range in z of an extent.
type Axis = fn(&mut Extent) -> &mut [f64; 2];

/// Returns volumes that together fill a cylinder around all `layers` and `passives`.
pub(super) fn volumes(layers: &[Layer], passives: &[Extent]) -> Vec<Tube> {
    let layers = layers.iter().enumerate().map(|(index, l)| Item {
        extent: l.extent,
        index,
        is_layer: true,
    });
    let passives =
        passives.iter().enumerate().map(|(index, &extent)| Item { extent, index, is_layer: false });
    let items: Vec<_> = layers.chain(passives).collect();
    let all = items.iter().map(|item| item.extent).fold(Extent::EMPTY, Extent::union);
    // Tracks start near the origin, so the detector must contain it even if all layers are on one
    // side.
    let half_length = all.z[0].abs().greater(all.z[1].abs()) + WORLD_MARGIN;
    let world =
        Extent { r: [0.0, WORLD_RADIUS * all.r[1] + WORLD_MARGIN], z: [-half_length, half_length] };
    let mut tubes = Vec::new();
    cut(world, items, 0, &mut tubes);
    tubes
}

/// Splits `extent` at the gaps in r, or else in z, between its `items`, and appends the resulting
/// volumes to `tubes`.
fn cut(extent: Extent, items: Vec<Item>, depth: u32, tubes: &mut Vec<Tube>) {
    let indices =
        |layers| items.iter().filter(move |item| item.is_layer == layers).map(|item| item.index);
    let layers: Vec<_> = indices(true).collect();
    let axes = [(|e| &mut e.r) as Axis, |e| &mut e.z];
    for axis in axes.into_iter().filter(|_| layers.len() > 1 && depth < MAX_DEPTH) {
        let groups = with_supports(overlapping(&items, axis));
        if groups.len() > 1 {
            let boundaries: Vec<_> =
                groups.windows(2).map(|g| 0.5 * (g[0].range[1] + g[1].range[0])).collect();
            for (i, group) in groups.into_iter().enumerate() {
                let mut part = extent;
                let range = axis(&mut part);
                *range = [
                    i.checked_sub(1).map_or(range[0], |i| boundaries[i]),
                    *boundaries.get(i).unwrap_or(&range[1]),
                ];
                cut(part, group.items, depth + 1, tubes);
            }
            return;
        }
    }
    tubes.push(Tube { extent, layers, passives: indices(false).collect() });
}

/// One face of a tube.
struct Boundary {
    /// The z of a disc, or the r of a cylinder.
    position: f64,
    /// The face's range in the other coordinate.
    span: [f64; 2],
    tube: u32,
}

impl Boundary {
    /// Returns the face of `extent` with the number `face`; see `Boundaries` for the numbering.
    fn of(extent: Extent, face: usize, tube: u32) -> Self {
        let (across, span) = if face < 2 { (extent.z, extent.r) } else { (extent.r, extent.z) };
        // Adding zero turns −0 into +0, so that the two are sorted together.
        Self { position: across[face % 2] + 0.0, span, tube }
    }
}

/// The faces of all tubes, sorted so that a tube's neighbours can be found by bisection. The faces
/// of a tube are numbered 0 to 3: at lower z, upper z, inner r and outer r.
pub(super) struct Boundaries([Vec<Boundary>; 4]);

impl Boundaries {
    pub fn new(tubes: &[Tube]) -> Self {
        Self(std::array::from_fn(|face| {
            let boundaries =
                tubes.iter().zip(0..).map(|(tube, i)| Boundary::of(tube.extent, face, i));
            let mut boundaries: Vec<_> = boundaries.collect();
            boundaries.sort_by(|a, b| {
                a.position.total_cmp(&b.position).then(a.span[1].total_cmp(&b.span[1]))
            });
            boundaries
        }))
    }

    /// Returns the sections of one face of `extent`, in order along it, each with the index of the
    /// tube behind it, or with `None` if no tube is.
    pub fn behind(&self, extent: Extent, face: usize) -> Vec<([f64; 2], Option<u32>)> {
        let Boundary { position, span: [low, high], .. } = Boundary::of(extent, face, 0);
        // A neighbour touches this face with its opposite one: 0 pairs with 1, and 2 with 3.
        let opposite = &self.0[face ^ 1];
        let first =
            opposite.partition_point(|wall| (wall.position, wall.span[1]) <= (position, low));
        let mut touching: Vec<_> = (opposite[first..].iter())
            .take_while(|wall| wall.position == position && wall.span[0] < high)
            .map(|wall| ([wall.span[0].greater(low), wall.span[1].lesser(high)], Some(wall.tube)))
            .collect();
        if touching.is_empty() {
            touching.push(([low, high], None));
        }
        touching
    }
}

/// Groups the items whose ranges along `axis` overlap, in ascending order.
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

/// Merges each group that has only passive surfaces into the nearer of its neighbouring groups, if
/// that neighbour has exactly one layer. This saves a volume, and every portal costs navigation
/// time.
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

/// Merges `later` into `group`, which must not start after it along the axis.
fn absorb(group: &mut Group, later: Group) {
    group.range[1] = Scalar::greater(group.range[1], later.range[1]);
    group.layers += later.layers;
    group.items.extend(later.items);
}
