//! The places at which a detector's material is looked for.
//!
//! A detector of barrels and discs gets a *support* behind each layer, a beam pipe, and *services*: a tube around each
//! endcap, and a ring between that and its barrel. In any other detector, the material is put into the modules.

use detray::builder::{Geometry, Layer};
use detray::material::Material;
use traccc_model::{Detector, MaterialEstimate, MaterialPlace, TrackLayout};

use crate::rounded;
use crate::variances::Family;

/// The thickness of silicon that a passive surface starts from, and the least for a module, in mm.
const START_THICKNESS: f64 = 0.25;
const MIN_THICKNESS: f64 = 0.01;
/// The distance of a support from its layer, in mm, where there is room.
const SUPPORT_GAP: f64 = 1.0;
/// The radius of the beam pipe, as a fraction of that of the innermost layer.
const PIPE_RADIUS: f64 = 0.6;

/// Layers have similar amounts of material. Services may be heavy or absent. The beam pipe is hard to tell from the
/// first layer, and is thin in every detector.
const LAYERS: Family = Family { id: 0, own: 0.6, common: 3.0 };
const SERVICES: Family = Family { id: 1, own: 1.5, common: 1.5 };
const PIPE: Family = Family { id: 2, own: 0.5, common: 0.0 };

fn overlap(a: [f64; 2], b: [f64; 2]) -> bool {
    a[0] < b[1] && b[0] < a[1]
}

/// Returns the distance from `radius` outwards to the next layer within the range `z`.
fn room_in_r(layers: &[Layer], radius: f64, z: [f64; 2]) -> f64 {
    let outer =
        layers.iter().filter(|other| overlap(other.extent.z, z) && other.extent.r[1] > radius);
    outer.map(|other| other.extent.r[0] - radius).fold(f64::INFINITY, f64::min)
}

/// Returns the distance from `z`, in the direction of `sign`, to the next layer within the range `r`.
fn room_in_z(layers: &[Layer], z: f64, sign: f64, r: [f64; 2]) -> f64 {
    let distances = layers
        .iter()
        .filter(|other| overlap(other.extent.r, r))
        .map(|other| other.extent.z.map(|edge| sign * (edge - z)));
    distances.filter(|[a, b]| a.max(*b) > 0.0).map(|[a, b]| a.min(b)).fold(f64::INFINITY, f64::min)
}

fn cylinder(radius: f64, z: [f64; 2]) -> MaterialPlace {
    MaterialPlace::Cylinder { radius: rounded(radius, 3), z: z.map(|z| rounded(z, 3)) }
}

fn disc(z: f64, r: [f64; 2]) -> MaterialPlace {
    MaterialPlace::Disc { z: rounded(z, 3), r: r.map(|r| rounded(r, 3)) }
}

/// Returns the side of a disc's `layer`, which is −1 or 1, and its edges in z: the nearer to the origin first.
fn side(layer: &Layer) -> (f64, [f64; 2]) {
    let [low, high] = layer.extent.z;
    if low + high < 0.0 { (-1.0, [high, low]) } else { (1.0, [low, high]) }
}

fn support(layers: &[Layer], layer: &Layer) -> MaterialPlace {
    let (r, z, (sign, [_, far])) = (layer.extent.r, layer.extent.z, side(layer));
    if layer.is_barrel {
        cylinder(r[1] + SUPPORT_GAP.min(0.5 * room_in_r(layers, r[1], z)), z)
    } else {
        disc(far + sign * SUPPORT_GAP.min(0.5 * room_in_z(layers, far, sign, r)), r)
    }
}

/// Returns the services of each *endcap*, which is the discs of one side that overlap the nearest of them in r.
fn services(layers: &[Layer], half_length: f64) -> Vec<MaterialPlace> {
    let mut discs = Vec::from_iter(layers.iter().filter(|layer| !layer.is_barrel));
    discs.sort_by(|a, b| side(b).1[0].abs().total_cmp(&side(a).1[0].abs()));
    let mut places = Vec::new();
    while let Some(first) = discs.pop() {
        let ((sign, [near, _]), r) = (side(first), first.extent.r);
        let endcap =
            discs.extract_if(.., |other| side(other).0 == sign && overlap(other.extent.r, r));
        let outer = endcap.map(|layer| layer.extent.r[1]).fold(r[1], f64::max);
        let gap = room_in_z(layers, near, -sign, r);
        let start = near - sign * 0.5 * gap.min(near.abs());
        if gap > 4.0 * SUPPORT_GAP && gap < near.abs() {
            places.push(disc(start, r));
        }
        let z = [start.min(sign * half_length), start.max(sign * half_length)];
        let room = room_in_r(layers, outer, z);
        if room > 4.0 * SUPPORT_GAP && room.is_finite() {
            places.push(cylinder(outer + 0.5 * room, z));
        }
    }
    places
}

/// Returns the mean thickness of silicon that the modules of `layer` are equal to, in mm.
fn module_thickness(geometry: &Geometry, layer: &Layer) -> f64 {
    let lengths = layer
        .modules
        .iter()
        .map(|&module| geometry.modules()[module as usize].surface().material.radiation_lengths());
    (lengths.sum::<f64>() / layer.modules.len() as f64 * Material::SILICON.radiation_length)
        .max(MIN_THICKNESS)
}

/// Returns the pieces of material to be fitted, with the thickness that each starts from, and their families. The first
/// are those of the layers, in order.
pub(crate) fn pieces(
    detector: &Detector,
    layout: &TrackLayout,
) -> (Vec<MaterialEstimate>, Vec<Family>) {
    let (geometry, layers) = (detector.geometry(), detector.geometry().layers());
    let piece = |place, layer, thickness, family| {
        (MaterialEstimate { place, layer, thickness, error: 0.0 }, family)
    };
    let with_ids = layers.iter().zip(detector.layer_ids());
    if layout.has_planes() || geometry.fits_layer_navigator().is_err() {
        return with_ids
            .map(|(layer, id)| {
                piece(MaterialPlace::Modules, Some(id), module_thickness(geometry, layer), LAYERS)
            })
            .unzip();
    }
    let half_length =
        layers.iter().flat_map(|layer| layer.extent.z).fold(0.0, |most, z| z.abs().max(most));
    let innermost = layers.iter().map(|layer| layer.extent.r[0]).fold(f64::INFINITY, f64::min);
    let has_pipe = geometry
        .passives()
        .any(|surface| surface.outline().iter().all(|point| point.perp() < innermost));
    let pipe = (!has_pipe && innermost > 1.0)
        .then(|| cylinder(PIPE_RADIUS * innermost, [-half_length, half_length]));
    (with_ids.map(|(layer, id)| piece(support(layers, layer), Some(id), START_THICKNESS, LAYERS)))
        .chain(pipe.map(|place| piece(place, None, START_THICKNESS, PIPE)))
        .chain(
            services(layers, half_length)
                .into_iter()
                .map(|place| piece(place, None, START_THICKNESS, SERVICES)),
        )
        .unzip()
}

/// Returns the index among `pieces` of the material that has scattered a track at the `radius` and `z`. `layer` is that
/// of the module, if the track has a hit there.
pub(crate) fn piece_at(
    pieces: &[MaterialEstimate],
    layer: Option<u32>,
    [radius, z]: [f64; 2],
) -> Option<usize> {
    let is_on = |position: f64, own: f64, along: f64, [low, high]: [f64; 2]| {
        (position - own).abs() < 0.01 && (low..=high).contains(&along)
    };
    match layer {
        Some(layer) => {
            (pieces[layer as usize].place == MaterialPlace::Modules).then_some(layer as usize)
        }
        None => pieces.iter().position(|piece| match piece.place {
            MaterialPlace::Cylinder { radius: own, z: range } => is_on(radius, own, z, range),
            MaterialPlace::Disc { z: own, r } => is_on(z, own, radius, r),
            MaterialPlace::Modules => false,
        }),
    }
}
