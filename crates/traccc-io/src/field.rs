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

/// The prefix in `--field` that states the units of a `.cvf` file, as in `units:cm,T:FILE`.
const UNITS: &str = "units:";
/// The units that may be stated: each length in mm, and the value of 1 T in each unit of the field.
const LENGTHS: [(&str, f64); 3] = [("mm", 1.0), ("cm", 10.0), ("m", 1e3)];
const STRENGTHS: [(&str, f64); 5] =
    [("GeV", TESLA), ("T", 1.0), ("kG", 10.0), ("mT", 1e3), ("G", 1e4)];

/// The units of length and of the field, each with its name.
type Units = [(&'static str, f64); 2];

/// How the file of a map is to be read.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Reading {
    pub is_mirrored: bool,
    pub units: Option<Units>,
}

/// A value of `--field`.
#[derive(Debug, PartialEq)]
pub(crate) enum FieldName<'a> {
    /// A uniform field, with B_z in tesla.
    Uniform(f64),
    /// An ideal solenoid: the field at its centre in tesla, then the radius and the length in mm.
    Solenoid([f64; 3]),
    Map {
        path: &'a Path,
        reading: Reading,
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
            let (mut path, mut reading) =
                (half.unwrap_or(name), Reading { is_mirrored: half.is_some(), units: None });
            if let Some(rest) = path.strip_prefix(UNITS) {
                let find = |known: &[(&'static str, f64)], name: &str| {
                    known.iter().find(|unit| unit.0 == name).copied()
                };
                let parsed = rest.split_once(':').and_then(|(units, path)| {
                    let (length, strength) = units.split_once(',')?;
                    Some((path, Some([find(&LENGTHS, length)?, find(&STRENGTHS, strength)?])))
                });
                (path, reading.units) = parsed.ok_or(
                    "write it like units:cm,T:FILE, with mm, cm or m, and T, mT, kG, G or GeV",
                )?;
            }
            Ok(Self::Map { path: path.as_ref(), reading })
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
            Self::Map { path, reading: Reading { is_mirrored, units } } => {
                let units = units.map_or(String::new(), |[length, strength]| {
                    format!("{UNITS}{},{}:", length.0, strength.0)
                });
                write!(f, "{}{units}{}", if *is_mirrored { MIRROR } else { "" }, path.display())
            }
        }
    }
}

/// Returns the field that a value of `--field` names.
///
/// `name` is a strength like `2T`, `solenoid`, `solenoid:TESLA,RADIUS,LENGTH`, the path of a map,
/// or `mirror:PATH` for a map that is to be [mirrored](MagneticField::mirrored). The path of a `.cvf` file may
/// have its units before it, as in `units:cm,T:PATH`. Fails if `name` is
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
        FieldName::Map { path, reading } => match read_in(&path.into(), reading.units)? {
            field if reading.is_mirrored => field.mirrored().map_err(|cause| invalid(&cause)),
            field => Ok(field),
        },
    }
}

/// Reads a field map from a `.cvf` file, covfie's binary format, over x, y and z or over r and z, in mm and GeV/(e mm), or from rows
/// of `r z Br Bz` or `x y z Bx By Bz` in mm and tesla. The format is recognised by the first bytes.
///
/// [`covfie::text`] and [`Cvf::into_grid`] describe what each format may hold. Fails if the file is
/// unreadable or malformed.
pub fn read_field(source: &Source) -> Result<MagneticField, Error> {
    read_in(source, None)
}

/// Does what [`read_field`] does, with any stated `units` of a `.cvf` file.
fn read_in(source: &Source, units: Option<Units>) -> Result<MagneticField, Error> {
    let in_source = |error| match error {
        covfie::Error::Line { line, cause } => Error::on_line(source, line, cause),
        error => Error::in_file(source, error),
    };
    let bytes = source.bytes()?;
    let map = if cvf::has_magic(&bytes) {
        let units = units.unwrap_or([LENGTHS[0], STRENGTHS[0]]);
        match Cvf::read(&bytes) {
            Ok(file) => match constant(&file) {
                Some([0.0, 0.0, bz]) => return Ok(MagneticField::uniform(bz / units[1].1)),
                _ => native_grid(file)
                    .and_then(|grid| in_mm_and_tesla(grid, units))
                    .map(MagneticMap::Xyz),
            },
            // A file does not state its dimensions, but no file can be read with both.
            Err(error) => match Cvf::<2, 2>::read(&bytes) {
                Ok(file) => file
                    .into_grid()
                    .and_then(|grid| in_mm_and_tesla(grid, units))
                    .map(MagneticMap::Rz),
                Err(_) => Err(error),
            },
        }
    } else if units.is_some() {
        return Err(Error::in_file(
            source,
            "`units:` is for .cvf files. State the units of a text in its header",
        ));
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

/// Converts `grid` from these `units`.
fn in_mm_and_tesla<const N: usize>(
    grid: Grid<N, N>,
    [(_, length), (_, tesla)]: Units,
) -> Result<Grid<N, N>, covfie::Error> {
    let [min, max] =
        [grid.min(), grid.max()].map(|corner| corner.map(|coordinate| coordinate * length));
    Grid::new(min, max, grid.sizes(), grid.into_values())?.scaled(1.0 / tesla)
}

/// Returns the field vector of `file`, if it is the same everywhere.
fn constant(file: &Cvf<3, 3>) -> Option<[f64; 3]> {
    let Content::Constant(value) = file.content else { return None };
    // A `Backup` layer gives the field another value, `outside`, beyond a box.
    let differs = |layer: &_| matches!(layer, Layer::Backup { outside, .. } if *outside != value);
    (!file.layers.iter().any(differs)).then_some(value)
}

/// Returns the field of `file` on a grid, in the file's own units.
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
