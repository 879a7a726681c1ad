//! The structure of detray's JSON files. The names of the fields are the files' keys.

use algebra::{Transform3, Vector3};
use serde::{Deserialize, Deserializer, Serialize};

/// The value of a link or a source that refers to nothing.
pub const NO_LINK: u64 = u64::MAX;
/// The volume link of a portal that leads out of the detector.
pub const NO_VOLUME: u64 = 0xffff;

// The values of a surface's `type`.
pub const PORTAL: u64 = 0;
pub const SENSITIVE: u64 = 1;
pub const PASSIVE: u64 = 2;

// The values of a header's `tag`.
pub const GEOMETRY: &str = "geometry";
pub const HOMOGENEOUS_MATERIAL: &str = "homogeneous_material";
pub const MATERIAL_MAPS: &str = "material_maps";
pub const SURFACE_GRIDS: &str = "surface_grids";

/// Deserialises a list, which may be `null` if it is empty.
fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

/// One whole file. The `tag` in its header tells the type of its `data`.
#[derive(Serialize, Deserialize)]
pub struct File<T> {
    pub header: Option<Header>,
    pub data: Option<T>,
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    pub common: Common,
}

/// The part of the header that all kinds of file have.
#[derive(Serialize, Deserialize)]
pub struct Common {
    #[serde(default)]
    pub version: String,
    #[serde(default)]
    pub detector: String,
    #[serde(default)]
    pub date: String,
    pub tag: String,
}

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "T: Deserialize<'de>"))]
pub struct Volumes<T> {
    #[serde(deserialize_with = "list")]
    pub volumes: Vec<T>,
}

#[derive(Serialize, Deserialize)]
pub struct Volume {
    #[serde(default)]
    pub name: String,
    pub index: u64,
    #[serde(rename = "type")]
    pub kind: u64,
    pub transform: Transform,
    #[serde(deserialize_with = "list")]
    pub surfaces: Vec<Surface>,
}

#[derive(Serialize, Deserialize)]
pub struct Surface {
    #[serde(alias = "barcode", skip_serializing_if = "Option::is_none")]
    pub identifier: Option<u64>,
    #[serde(rename = "type")]
    pub kind: u64,
    /// The experiment's identifier of the surface, such as ACTS's `geometry_id`.
    pub source: u64,
    pub transform: Transform,
    #[serde(default, deserialize_with = "list")]
    pub masks: Vec<Mask>,
    /// The single mask that older files have in place of `masks`.
    #[serde(skip_serializing)]
    pub mask: Option<Mask>,
    /// The surface's index within its volume, by which the material files refer to it.
    pub index_in_coll: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Mask {
    pub shape: u64,
    /// For a portal, the index of the volume behind it. For any other surface, that of its own
    /// volume.
    pub volume_link: u64,
    pub boundaries: Vec<f64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Transform {
    translation: [f64; 3],
    /// The rotation matrix, column by column: the local x, y and z axes.
    rotation: [f64; 9],
}

impl From<Transform> for Transform3<f64> {
    fn from(Transform { translation, rotation: r }: Transform) -> Self {
        let [u, v, w] = [0, 3, 6].map(|i| Vector3::new(r[i], r[i + 1], r[i + 2]));
        Self { translation: translation.into(), u, v, w }
    }
}

impl From<Transform3<f64>> for Transform {
    fn from(Transform3 { translation: t, u, v, w }: Transform3<f64>) -> Self {
        Self { translation: t.into(), rotation: [u.x, u.y, u.z, v.x, v.y, v.z, w.x, w.y, w.z] }
    }
}

/// The homogeneous material of the surfaces of the volume with the index `volume_link`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VolumeMaterial {
    pub volume_link: u64,
    #[serde(default, deserialize_with = "list", alias = "material_slabs")]
    pub surface_material: Vec<Sheet>,
    /// The rods, which older files list apart from the slabs.
    #[serde(default, deserialize_with = "list", skip_serializing)]
    pub material_rods: Vec<Sheet>,
}

/// A slab or a rod of material, on the surface whose `index_in_coll` is `surface_idx`.
#[derive(Serialize, Deserialize)]
pub struct Sheet {
    #[serde(rename = "type")]
    pub kind: u64,
    pub surface_idx: u64,
    pub thickness: f64,
    pub material: Material,
}

#[derive(Serialize, Deserialize)]
pub struct Material {
    /// The radiation length, the nuclear interaction length, A, Z, the mass density, the molar
    /// density and the state of matter.
    #[serde(deserialize_with = "params")]
    pub params: [f64; 7],
}

/// Deserialises a material's parameters. JSON has no infinity, so C++ writers give the radiation
/// and interaction lengths of vacuum as `null`.
fn params<'de, D: Deserializer<'de>>(from: D) -> Result<[f64; 7], D::Error> {
    let (x0, l0, a, z, mass_density, molar_density, state) = Deserialize::deserialize(from)?;
    let [x0, l0] = [x0, l0].map(|length: Option<f64>| length.unwrap_or(f64::MAX));
    Ok([x0, l0, a, z, mass_density, molar_density, state])
}

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "T: Deserialize<'de>"))]
pub struct Grids<T> {
    #[serde(deserialize_with = "list")]
    pub grids: Vec<VolumeGrids<T>>,
}

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "T: Deserialize<'de>"))]
pub struct VolumeGrids<T> {
    pub volume_link: u64,
    #[serde(deserialize_with = "list")]
    pub grid_data: Vec<Grid<T>>,
}

/// A material map, whose bins hold slabs, or a surface grid, whose bins hold surface indices.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "T: Deserialize<'de>"))]
pub struct Grid<T> {
    /// The index of the surface that a material map is on, or of the volume that a surface grid is
    /// in.
    pub owner_link: u64,
    pub grid_link: TypedLink,
    pub axes: Vec<Axis>,
    #[serde(deserialize_with = "list")]
    pub bins: Vec<Bin<T>>,
}

/// detray's number for a type of grid, and an index among the grids of that type.
#[derive(Serialize, Deserialize)]
pub struct TypedLink {
    #[serde(rename = "type")]
    pub kind: u64,
    pub index: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Axis {
    pub label: u64,
    /// The boundary type: 0 for open, 1 for closed and 2 for circular.
    pub bounds: u64,
    /// The type of binning: 0 for equidistant bins, and 1 for irregular ones.
    pub binning: u64,
    pub bins: u32,
    pub edges: Vec<f64>,
}

impl Axis {
    /// Creates an axis of equidistant bins, which is circular if `is_phi` and otherwise closed.
    pub fn regular(label: usize, is_phi: bool, bins: u32, range: [f64; 2]) -> Self {
        Self {
            label: label as u64,
            bounds: 1 + u64::from(is_phi),
            binning: 0,
            bins,
            edges: range.into(),
        }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "T: Deserialize<'de>"))]
pub struct Bin<T> {
    /// The bin's index on each axis.
    pub loc_index: Vec<u32>,
    #[serde(deserialize_with = "list")]
    pub content: Vec<T>,
}
