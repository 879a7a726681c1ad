//! Reads and writes magnetic fields. `covfie` implements the formats, and this module converts
//! their units.

use std::fmt::Display;
use std::path::Path;

use covfie::cvf::{self, Content, Cvf, Layer, Order, Precision};
use covfie::text::{self, Style};
use covfie::{Grid, MagneticMap};
use detray::units::TESLA;
use traccc_model::MagneticField;

use crate::{Error, Source, write_whole};

/// The half-width in mm of the map that stands for a uniform field in a file. It is far larger than
/// any detector, since ACTS has no field outside a map.
const UNIFORM_HALF_WIDTH: f64 = 1e5;

/// The default solenoid, which encloses the TrackML detector: the field in tesla, then the radius
/// and the length in mm.
const SOLENOID: [f64; 3] = [2.0, 1200.0, 6000.0];

/// The prefix in `--field` for a map that holds half, a quadrant or an octant of the field, and is
/// to be completed by reflection.
const MIRROR: &str = "mirror:";

/// A value of `--field`.
#[derive(Debug, PartialEq)]
pub(crate) enum FieldName<'a> {
    /// A uniform field, with B_z in tesla.
    Uniform(f64),
    /// An ideal solenoid: the field at its centre in tesla, then the radius and the length in mm.
    Solenoid([f64; 3]),
    Map {
        path: &'a Path,
        is_mirrored: bool,
    },
}

impl<'a> FieldName<'a> {
    pub fn parse(name: &'a str) -> Result<Self, &'static str> {
        if name == "solenoid" {
            Ok(Self::Solenoid(SOLENOID))
        } else if let Some(numbers) = name.strip_prefix("solenoid:") {
            let numbers: Option<Vec<f64>> =
                numbers.split(',').map(|x| x.trim().parse().ok()).collect();
            let cause = "it takes three numbers: tesla, and the radius and the length in mm";
            numbers.and_then(|numbers| numbers.try_into().ok()).map(Self::Solenoid).ok_or(cause)
        } else if let Some(tesla) = name.strip_suffix('T').and_then(|x| x.trim().parse().ok()) {
            Ok(Self::Uniform(tesla))
        } else {
            let half = name.strip_prefix(MIRROR);
            Ok(Self::Map { path: half.unwrap_or(name).as_ref(), is_mirrored: half.is_some() })
        }
    }

    /// Returns the path in `name`, if `name` refers to a map.
    pub fn map_path(name: &'a str) -> Option<&'a Path> {
        if let Ok(Self::Map { path, .. }) = Self::parse(name) { Some(path) } else { None }
    }
}

impl Display for FieldName<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Uniform(tesla) => write!(f, "{tesla}T"),
            Self::Solenoid([tesla, radius, length]) => {
                write!(f, "solenoid:{tesla},{radius},{length}")
            }
            Self::Map { path, is_mirrored } => {
                write!(f, "{}{}", if *is_mirrored { MIRROR } else { "" }, path.display())
            }
        }
    }
}

/// Returns the field that a value of `--field` names.
///
/// `name` is a strength like `2T`, `solenoid`, `solenoid:TESLA,RADIUS,LENGTH`, the path of a map,
/// or `mirror:PATH` for a map that is to be [mirrored](MagneticField::mirrored). Fails if `name` is
/// none of these, or if the map cannot be read.
pub fn named_field(name: &str) -> Result<MagneticField, Error> {
    let invalid = |cause: &dyn Display| Error::in_file(format!("field `{name}`"), cause);
    match FieldName::parse(name).map_err(|cause| invalid(&cause))? {
        FieldName::Uniform(tesla) => Ok(MagneticField::uniform(tesla)),
        FieldName::Solenoid([tesla, radius, length]) => {
            crate::solenoid(tesla, radius, length).map_err(|cause| invalid(&cause))
        }
        FieldName::Map { path, .. } if !path.exists() => {
            Err(invalid(&"it is neither a strength like 2T, nor the file of a map"))
        }
        FieldName::Map { path, is_mirrored: false } => read_field(&path.into()),
        FieldName::Map { path, is_mirrored: true } => {
            read_field(&path.into())?.mirrored().map_err(|cause| invalid(&cause))
        }
    }
}

/// Reads a field map from a `.cvf` file, covfie's binary format, in mm and GeV/(e mm), or from rows
/// of `r z Br Bz` or `x y z Bx By Bz` in mm and tesla. The format is recognised by the first bytes.
///
/// [`covfie::text`] and [`Cvf::into_grid`] describe what each format may hold. Fails if the file is
/// unreadable or malformed.
pub fn read_field(source: &Source) -> Result<MagneticField, Error> {
    let in_source = |error| match error {
        covfie::Error::Line { line, cause } => Error::on_line(source, line, cause),
        error => Error::in_file(source, error),
    };
    let bytes = source.bytes()?;
    let map = if cvf::has_magic(&bytes) {
        let file = Cvf::read(&bytes).map_err(in_source)?;
        if let Some([0.0, 0.0, bz]) = constant(&file) {
            return Ok(MagneticField::uniform(bz / TESLA));
        }
        native_grid(file).and_then(|grid| grid.scaled(1.0 / TESLA)).map(MagneticMap::Xyz)
    } else {
        let text = source.text_of(bytes.into_owned())?;
        crate::check_lines(source, &text)?;
        text::read_map(&text)
    };
    let field = match map.map_err(in_source)? {
        MagneticMap::Rz(g) => MagneticField::rz_map(g.min(), g.max(), g.sizes(), g.into_values()),
        MagneticMap::Xyz(g) => MagneticField::xyz_map(g.min(), g.max(), g.sizes(), g.into_values()),
    };
    field.map_err(|error| Error::in_file(source, error))
}

/// Returns the field vector of `file`, if it is the same everywhere.
fn constant(file: &Cvf<3, 3>) -> Option<[f64; 3]> {
    let Content::Constant(value) = file.content else { return None };
    // A `Backup` layer gives the field another value, `outside`, beyond a box.
    let differs = |layer: &_| matches!(layer, Layer::Backup { outside, .. } if *outside != value);
    (!file.layers.iter().any(differs)).then_some(value)
}

/// Returns the field of `file` on a grid, in the file's own unit of GeV/(e mm).
fn native_grid(file: Cvf<3, 3>) -> Result<Grid<3, 3>, covfie::Error> {
    match constant(&file) {
        Some(value) => {
            Grid::from_fn([-UNIFORM_HALF_WIDTH; 3], [UNIFORM_HALF_WIDTH; 3], [2; 3], |_| value)
        }
        None => file.into_grid(),
    }
}

/// Writes `field` in the format that the extension of `path` names: `.cvf`, `.csv`, or plain text
/// for any other.
///
/// A `.cvf` file is in single precision and over x, y and z, as the C++ traccc expects. An r-z map
/// is therefore resampled for it, as [`MagneticMap::into_xyz`] describes. A uniform field becomes a
/// constant in a `.cvf` file, and an r-z map of four nodes in text.
///
/// Fails if the field is not finite, the resampled map is too large, or the file cannot be written.
pub fn write_field(path: &Path, field: &MagneticField) -> Result<(), Error> {
    let has_extension =
        |name| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(name));
    let in_path = |error| Error::in_file(path.display(), error);
    let bz = field.at([0.0; 3])[2];
    if !bz.is_finite() {
        return Err(Error::in_file(path.display(), "the field is not finite"));
    }
    if has_extension("cvf") {
        let file = match field.native_map() {
            Some(map) => map.into_xyz().map_err(in_path)?.into(),
            None => Cvf::constant([0.0, 0.0, bz * TESLA]),
        };
        return write_whole(path, |out| file.write(out, Precision::F32, Order::Strided));
    }
    let uniform;
    let map = match field.as_map() {
        Some(map) => map,
        None => {
            let grid =
                Grid::from_fn([0.0, -UNIFORM_HALF_WIDTH], [UNIFORM_HALF_WIDTH; 2], [2; 2], |_| {
                    [0.0, bz]
                });
            uniform = MagneticMap::Rz(grid.map_err(in_path)?);
            &uniform
        }
    };
    let style = if has_extension("csv") { Style::Csv } else { Style::Plain };
    write_whole(path, |out| text::write_map(map, out, style))
}
