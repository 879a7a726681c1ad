//! Volumes that fit closely around their layers, as the C++ detray library needs them.
//!
//! Its navigator chooses a volume's candidate modules once, from the tangent at which a track enters. That is only
//! right if the track has no room to bend before it reaches them.

use algebra::Scalar;

use super::assembly::assemble;
use super::partition::{self, Tube};
use super::{Error, Extent, Geometry, Surface, SurfaceMaterial};

/// The distance that a new portal keeps from the surfaces beside it, in mm.
const ENVELOPE: f64 = 1.0;

impl Geometry {
    /// Returns the geometry with each layer in a thin volume between two gap volumes. It is `None` if the volumes
    /// were given, and not derived by a [`DetectorBuilder`](super::DetectorBuilder).
    pub(crate) fn with_thin_volumes(&self) -> Option<Result<Self, Error>> {
        self.has_derived_volumes.then_some(())?;
        let given = Vec::from_iter(self.passives());
        let extents = Vec::from_iter(given.iter().copied().map(Extent::of));
        let (mut tubes, mut passives) = (Vec::new(), Vec::new());
        for tube in partition::volumes(self.layers(), &extents) {
            let is_barrel =
                tube.layers.first().is_some_and(|&layer| self.layers()[layer].is_barrel);
            let across = |extent: Extent| if is_barrel { extent.r } else { extent.z };
            let ([start, end], own) =
                (across(tube.extent), || tube.passives.iter().map(|&index| given[index]));
            let [low, high] = match tube.layers[..] {
                [layer] => {
                    let whole =
                        own().filter(|surface| section(surface, is_barrel, [start, end]).is_none());
                    enclosing(
                        self.layers()[layer].range_across(),
                        whole.map(|surface| across(Extent::of(surface))),
                    )
                }
                _ => [start, end],
            };
            let low = if low > start + ENVELOPE { low } else { start };
            let high = if high < end - ENVELOPE { high } else { end };
            for (range, has_layers) in
                [([start, low], false), ([low, high], true), ([high, end], false)]
            {
                if range[0] == range[1] {
                    continue;
                }
                let first = passives.len();
                passives.extend(own().filter_map(|surface| {
                    let [from, to] = across(Extent::of(surface));
                    let is_cut = from < range[0] || range[1] < to;
                    let overlaps = from < range[1] && range[0] < to;
                    let part = section(surface, is_barrel, range).filter(|_| is_cut);
                    overlaps.then(|| part.unwrap_or_else(|| surface.clone()))
                }));
                tubes.push(Tube {
                    extent: if is_barrel {
                        Extent { r: range, ..tube.extent }
                    } else {
                        Extent { z: range, ..tube.extent }
                    },
                    layers: if has_layers { tube.layers.clone() } else { Vec::new() },
                    passives: (first..passives.len()).collect(),
                });
            }
        }
        Some(assemble(self.name(), self.modules(), self.layers(), &passives, &tubes))
    }
}

/// Returns the part of `surface` in this `range` of r, if `is_barrel`, or else of z. It is `None` unless the surface
/// is a disc or a cylinder that runs in that direction, with the same material everywhere.
fn section(surface: &Surface, is_barrel: bool, range: [f64; 2]) -> Option<Surface> {
    let Extent { r, z } = Extent::of(surface);
    let [from, to] = if is_barrel { r } else { z };
    let span = [from.greater(range[0]), to.lesser(range[1])];
    let part = if is_barrel { Surface::disc(z[0], span) } else { Surface::cylinder(r[0], span) };
    let can_be_cut = from < to
        && surface.is_concentric()
        && !matches!(surface.material, SurfaceMaterial::Map(_));
    can_be_cut.then(|| part.with_material(surface.material.clone()))
}

/// Returns `range` with its envelope, widened until neither end is near any of the `others`.
fn enclosing(range: [f64; 2], others: impl Iterator<Item = [f64; 2]>) -> [f64; 2] {
    let mut others = Vec::from_iter(others);
    let [mut low, mut high] = range;
    others.sort_by(|a, b| a[0].total_cmp(&b[0]));
    for other in &others {
        high = if other[0] < high + 2.0 * ENVELOPE { high.greater(other[1]) } else { high };
    }
    others.sort_by(|a, b| b[1].total_cmp(&a[1]));
    for other in &others {
        low = if other[1] > low - 2.0 * ENVELOPE { low.lesser(other[0]) } else { low };
    }
    [low - ENVELOPE, high + ENVELOPE]
}
