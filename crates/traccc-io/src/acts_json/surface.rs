//! A surface with its bounds, its placement and its material. The types mirror the JSON's keys.

use algebra::{Transform3, Vector3};
use detray::builder::{Sheet, Surface, SurfaceMaterial};
use detray::geometry::Frame;
use detray::material::Material;
use serde::Deserialize;

use super::Identifier;
use super::binned::{BinUtility, Bins};
use crate::surfaces::{BoundsType, mask_of};

/// A sheet with no effect.
pub(super) const VACUUM: Sheet = Sheet::new(Material::new(f32::MAX as f64, 0.0, 0.0), 0.0);

/// A placement. ACTS writes `null` for no rotation and for no translation.
#[derive(Clone, Copy, Default, Deserialize)]
pub(super) struct Transform {
    /// The matrix, row by row.
    rotation: Option<[f64; 9]>,
    translation: Option<[f64; 3]>,
}

impl From<Transform> for Transform3<f64> {
    fn from(Transform { rotation, translation }: Transform) -> Self {
        let translation = Vector3::from(translation.unwrap_or_default());
        let Some(rows) = rotation else { return Self::translation(translation) };
        let [u, v, w] =
            [0, 1, 2].map(|column| Vector3::new(rows[column], rows[3 + column], rows[6 + column]));
        Self { translation, u, v, w }
    }
}

#[derive(Deserialize)]
struct Bounds {
    #[serde(rename = "type")]
    kind: String,
    values: Vec<f64>,
}

#[derive(Deserialize)]
struct Slab {
    /// X0 and L0 in mm, A, Z and the molar density in mol/mm³. Vacuum has none, or lengths of `null`.
    material: Option<Vec<Option<f64>>>,
    thickness: f64,
}

impl Slab {
    fn sheet(&self) -> Result<Sheet, String> {
        match self.material.as_deref() {
            None | Some([None, ..]) => Ok(VACUUM),
            _ if self.thickness == 0.0 => Ok(VACUUM),
            Some(&[Some(x0), Some(l0), Some(a), Some(z), Some(density), ..]) => Ok(Sheet::new(
                Material::new(x0, z, density).with_nuclear_properties(l0, a),
                self.thickness,
            )),
            _ => Err("a material needs five numbers: X0, L0, A, Z and the molar density".into()),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MaterialJson {
    #[serde(rename = "type")]
    kind: String,
    map_material: Option<bool>,
    bin_utility: Option<BinUtility>,
    /// The slabs. The inner lists run along the first axis.
    data: Option<Vec<Vec<Slab>>>,
}

/// The material of a surface.
#[derive(Default, Deserialize)]
#[serde(try_from = "Option<MaterialJson>")]
pub(super) enum Slabs {
    #[default]
    None,
    Homogeneous(Sheet),
    Binned(Bins),
}

impl TryFrom<Option<MaterialJson>> for Slabs {
    type Error = String;

    fn try_from(given: Option<MaterialJson>) -> Result<Self, String> {
        // A surface of the type `proto` is only marked for a later mapping.
        let given =
            given.filter(|given| given.map_material != Some(false) && given.kind != "proto");
        let Some(MaterialJson { kind, bin_utility, data, .. }) = given else {
            return Ok(Self::None);
        };
        let rows = data.iter().flatten().map(|row| row.iter().map(Slab::sheet).collect());
        let rows = rows.collect::<Result<Vec<Vec<_>>, _>>()?;
        match (&*kind, bin_utility, &rows.concat()[..]) {
            ("homogeneous" | "binned", _, &[VACUUM]) => Ok(Self::None),
            ("homogeneous" | "binned", _, &[sheet]) => Ok(Self::Homogeneous(sheet)),
            ("homogeneous", ..) => Err("homogeneous material needs one slab in `data`".into()),
            ("binned", Some(utility), _) => Bins::new(utility, rows).map(Self::Binned),
            ("binned", None, _) => Err("binned material needs a `binUtility`".into()),
            _ => Err(format!(
                "material of the type `{kind}` cannot be read, only `homogeneous` and `binned`"
            )),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct SurfaceJson {
    #[serde(default)]
    pub surface_id: u64,
    #[serde(default, deserialize_with = "identifier")]
    pub geo_id: Identifier,
    #[serde(default)]
    pub sensitive: bool,
    bounds: Option<Bounds>,
    transform: Option<Transform>,
    #[serde(default)]
    pub material: Slabs,
}

/// Reads an identifier by its fields, or from the one number that older versions of ACTS write. A part of a portal has none.
fn identifier<'de, D: serde::Deserializer<'de>>(given: D) -> Result<Identifier, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "`geo_id` must be a whole number, or an object of such")]
    enum Given {
        Packed(u64),
        Fields(Identifier),
    }
    Ok(match Option::deserialize(given)? {
        None => Identifier::default(),
        Some(Given::Fields(fields)) => fields,
        Some(Given::Packed(id)) => Identifier {
            volume: id >> 56,
            boundary: id >> 48 & 0xff,
            layer: id >> 36 & 0xfff,
            approach: id >> 28 & 0xff,
            sensitive: id >> 8 & 0xf_ffff,
            extra: id & 0xff,
        },
    })
}

impl SurfaceJson {
    /// Returns the surface without its material.
    pub fn shape(&self) -> Result<Surface, String> {
        let Some(Bounds { kind, values }) = &self.bounds else {
            return Err("it has no `bounds`. Have ACTS write the map of a whole geometry, as docs/from-acts.md shows".into());
        };
        let kind = match &**kind {
            "CylinderBounds" => BoundsType::Cylinder,
            "RadialBounds" => BoundsType::Disc,
            "LineBounds" => BoundsType::Line,
            "RectangleBounds" => BoundsType::Rectangle,
            "TrapezoidBounds" => BoundsType::Trapezoid,
            "AnnulusBounds" => BoundsType::Annulus,
            other => return Err(format!("bounds of the type `{other}` cannot be used")),
        };
        let surface =
            Surface::new(self.transform.unwrap_or_default().into(), mask_of(kind, values)?);
        surface.flaw().map_or(Ok(surface), |flaw| Err(flaw.into()))
    }

    /// Returns the material, as that of the module `surface`.
    pub fn material_on(&self, surface: &Surface) -> Result<SurfaceMaterial, String> {
        let material = match &self.material {
            Slabs::None => SurfaceMaterial::None,
            Slabs::Homogeneous(sheet) => (*sheet).into(),
            Slabs::Binned(bins) => bins.map_on(surface)?.into(),
        };
        let surface = surface.clone().with_material(material);
        surface.flaw().map_or(Ok(surface.material), |flaw| Err(flaw.into()))
    }

    /// Returns the passive surfaces that have this one's material.
    pub fn passives(&self) -> Result<Vec<Surface>, String> {
        if let Slabs::None = self.material {
            return Ok(Vec::new());
        }
        let mut surface = self.shape()?;
        // The layer navigator wants a cylinder about the z axis in the global frame.
        let Transform3 { translation, w, .. } = surface.transform;
        let (bounds, z) = (*surface.mask.bounds(), translation.z);
        let is_concentric = translation.perp() < 1e-6 && w.perp() < 1e-9;
        if is_concentric && surface.mask.frame() == Frame::Cylinder {
            surface = Surface::cylinder(bounds[0], [z + bounds[1], z + bounds[2]]);
        }
        let rings = match &self.material {
            Slabs::Binned(bins) if is_concentric => bins.rings_on(&surface),
            _ => None,
        };
        match rings {
            Some(rings) => {
                rings.iter().find_map(Surface::flaw).map_or(Ok(rings), |flaw| Err(flaw.into()))
            }
            None => Ok(vec![surface.clone().with_material(self.material_on(&surface)?)]),
        }
    }
}
