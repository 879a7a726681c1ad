//! Reads the modules of a detector from ACTS's table of surfaces, `detectors.csv`.
//!
//! ACTS has written this table in three layouts. The oldest describes every module as a trapezoid,
//! by `module_minhu`, `module_maxhu` and `module_hv`. The other two give a `bounds_type` and its
//! parameters, either with or without the thickness `module_t` and the pitches `pitch_u` and
//! `pitch_v`. The table of the TrackML challenge, which Kaggle distributes, has the oldest layout
//! without the column `geometry_id`.
//!
//! The local axes u and v lie in a module's plane, and w is its normal.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use algebra::{Transform3, Vector3};
use detray::builder::{Mask, Module, Sheet};
use detray::geometry::{Annulus, Cylinder, Frame, Rectangle, Ring, Straw, Trapezoid};
use detray::material::Material;
use traccc_model::Segmentation;

use crate::digitization::Digitization;
use crate::table::{Column, Row, Table};
use crate::{Error, Source};

/// The full thickness of a module's silicon if no file gives one, in mm.
pub(crate) const DEFAULT_THICKNESS: f64 = 0.3;

/// What a detector's files say about a module besides its surface.
pub(crate) struct ModuleInfo {
    /// The module's place in ACTS's hierarchy: its `volume_id`, `layer_id` and `module_id`.
    pub levels: [u64; 3],
    /// The sensor's full thickness in mm, if a file gives it. `module_t` is taken as that.
    pub thickness: Option<f64>,
    /// The module's segmentation into cells, if the table has pitches and no digitization file
    /// overrides them.
    pub cells: Option<Segmentation>,
}

/// The modules of a detector, by their identifiers.
pub(crate) type Modules = BTreeMap<u64, (Module, ModuleInfo)>;

/// The columns that give a module's bounds.
enum BoundsColumns {
    /// The column `bounds_type`, and the columns from `bound_param0` on.
    Typed(Column, Vec<Column>),
    /// The columns of the oldest layout: the half-widths along u at the edges −v and +v, and the
    /// half-length along v.
    Trapezoid([Column; 3]),
}

impl BoundsColumns {
    /// Finds the columns of whichever layout `table` has.
    fn of(table: &Table) -> Result<Self, Error> {
        if table.optional("module_hv")?.is_some() && table.optional("bounds_type")?.is_none() {
            return table
                .columns(["module_minhu", "module_maxhu", "module_hv"])
                .map(Self::Trapezoid);
        }
        let shape = table.column("bounds_type")?;
        let mut bounds = Vec::new();
        for name in (0..7).map(|i| format!("bound_param{i}")) {
            // Only an annulus needs more than four.
            bounds.extend(if bounds.len() < 4 {
                Some(table.column(&name)?)
            } else {
                table.optional(&name)?
            });
        }
        Ok(Self::Typed(shape, bounds))
    }

    /// Returns the shape and size of the module in `row`. The codes of `bounds_type` are those of
    /// ACTS's `SurfaceBounds::BoundsType`.
    fn mask(&self, row: &Row<'_>) -> Result<Mask, Error> {
        let (shape, bounds): (i32, Vec<f64>) = match self {
            Self::Trapezoid(columns) => return Ok(Mask::of::<Trapezoid>(&row.get_all(*columns)?)),
            Self::Typed(shape, bounds) => {
                (row.get(*shape)?, bounds.iter().map(|&c| row.get(c)).collect::<Result<_, _>>()?)
            }
        };
        let kind = match shape {
            1 => BoundsType::Cylinder,
            3 => BoundsType::Disc,
            5 => BoundsType::Line,
            6 => BoundsType::Rectangle,
            7 => BoundsType::Trapezoid,
            11 if bounds.len() == 7 => BoundsType::Annulus,
            11 => {
                return Err(
                    row.error("an annulus needs the columns `bound_param0` to `bound_param6`")
                );
            }
            other => {
                return Err(row.error(format!(
                    "`bounds_type` is {other}, not 1 (cylinder), 3 (disc), 5 (line), 6 (rectangle), \
                     7 (trapezoid) or 11 (annulus)"
                )));
            }
        };
        mask_of(kind, &bounds).map_err(|cause| row.error(cause))
    }
}

/// The kinds of ACTS's `SurfaceBounds` that can be used.
#[derive(Clone, Copy)]
pub(crate) enum BoundsType {
    Cylinder,
    Disc,
    Line,
    Rectangle,
    Trapezoid,
    Annulus,
}

/// Returns the mask of ACTS's bounds of this `kind`, whose parameters are `values`.
pub(crate) fn mask_of(kind: BoundsType, values: &[f64]) -> Result<Mask, &'static str> {
    // The margin of 10⁻⁴ rad allows for the rounding of π in the file.
    let is_full_circle = |half_sector: f64| half_sector > PI - 1e-4;
    match (kind, values) {
        (BoundsType::Cylinder, &[r, z, sector, ..]) if is_full_circle(sector) => {
            Ok(Mask::of::<Cylinder>(&[r, -z, z]))
        }
        (BoundsType::Disc, &[inner, outer, sector, ..]) if is_full_circle(sector) => {
            Ok(Mask::of::<Ring>(&[inner, outer]))
        }
        (BoundsType::Cylinder | BoundsType::Disc, [_, _, _, ..]) => {
            Err("a cylinder or a disc must go all the way round")
        }
        (BoundsType::Line, &[r, z, ..]) => Ok(Mask::of::<Straw>(&[r, z])),
        (BoundsType::Rectangle, &[min_x, min_y, x, y, ..]) if min_x == -x && min_y == -y => {
            Ok(Mask::of::<Rectangle>(&[x, y]))
        }
        (BoundsType::Rectangle, [_, _, _, _, ..]) => {
            Err("a rectangle must be centred on its origin")
        }
        // The fourth parameter is the angle of rotation. Old files have −1 for none, or lack it.
        (BoundsType::Trapezoid, &[low, high, y] | &[low, high, y, 0.0 | -1.0, ..]) => {
            Ok(Mask::of::<Trapezoid>(&[low, high, y]))
        }
        (BoundsType::Trapezoid, [_, _, _, _, ..]) => Err("a trapezoid must not be rotated"),
        (BoundsType::Annulus, [_, _, _, _, _, _, _]) => Ok(Mask::of::<Annulus>(values)),
        _ => Err("its bounds have the wrong number of values"),
    }
}

/// Divides the bounding box of a planar module into cells of `pitch`, starting from its lower
/// corner.
fn segmentation(mask: &Mask, pitch: [f64; 2], thickness: f64) -> Segmentation {
    let ranges = mask.ranges();
    let min = ranges.map(|range| range[0]);
    // A remainder of less than 1% of a pitch is taken for rounding in the file, and gets no cell.
    let bins = [0, 1].map(|i| (((ranges[i][1] - min[i]) / pitch[i] - 1e-2).ceil() as u32).max(1));
    // A single cell along an axis is a strip, which ends with its module whatever the pitch.
    let end =
        |i: usize| if bins[i] == 1 { ranges[i][1] } else { f64::from(bins[i]) * pitch[i] + min[i] };
    Segmentation::new(bins, min, [end(0), end(1)], thickness)
}

/// Reads the modules from the table of surfaces in `source`. Each is silicon of its own thickness.
pub(crate) fn read(source: &Source, digitization: Option<&Digitization>) -> Result<Modules, Error> {
    let names = ["geometry_id", "volume_id", "layer_id", "module_id"];
    let table = Table::read(source, &names)?;
    let (ids, bounds_columns) =
        (table.columns(["volume_id", "layer_id", "module_id"])?, BoundsColumns::of(&table)?);
    // Kaggle's table has no `geometry_id`.
    let id = match bounds_columns {
        BoundsColumns::Trapezoid(_) => table.optional("geometry_id")?,
        BoundsColumns::Typed(..) => Some(table.column("geometry_id")?),
    };
    let thickness = table.optional("module_t")?;
    let pitch = table.optional("pitch_u")?.zip(table.optional("pitch_v")?);
    let pose = [
        table.columns(["cx", "cy", "cz"])?,
        table.columns(["rot_xu", "rot_yu", "rot_zu"])?,
        table.columns(["rot_xv", "rot_yv", "rot_zv"])?,
        table.columns(["rot_xw", "rot_yw", "rot_zw"])?,
    ];

    // The first row whose pitches are read sets `has_pitches`, and later rows must agree.
    let (mut modules, mut has_pitches) = (BTreeMap::new(), None);
    table.for_each_row(|row| {
        let levels: [u64; 3] = row.get_all(ids)?;
        let id = match id {
            Some(column) => row.get(column)?,
            None => crate::hits::module_id(levels).map_err(|cause| row.error(cause))?,
        };
        let [volume, layer, number] = levels;
        if number == 0 {
            // The row describes a layer or a boundary, not a module.
            return Ok(());
        }
        // ACTS writes −1 for what it does not know.
        let thickness = thickness.map(|c| row.get::<f64>(c)).transpose()?.filter(|&t| t != -1.0);
        if thickness.is_some_and(|thickness| thickness < 0.0) {
            return Err(row.error("`module_t` is negative"));
        }
        let thickness = thickness.or_else(|| digitization?.thickness(levels));
        let silicon = Sheet::new(Material::SILICON, thickness.unwrap_or(DEFAULT_THICKNESS));
        let [translation, u, v, w] =
            pose.map(|columns| row.get_all(columns).map(Vector3::<f64>::from));
        let placement = Transform3 { translation: translation?, u: u?, v: v?, w: w? };
        let mask = bounds_columns.mask(row)?;
        // The second argument identifies the layer. It includes the volume, since ACTS numbers the
        // layers anew in each volume.
        let module = Module::new(id, volume << 32 | layer, placement, mask).with_material(silicon);
        if let Some(flaw) = module.surface().flaw() {
            return Err(row.error(format!("module {id}: {flaw}")));
        }
        let pitch = pitch.filter(|_| digitization.is_none() && mask.frame() == Frame::Plane);
        let pitch = pitch.map(|(u, v)| row.get_all::<f64, 2>([u, v])).transpose()?;
        let cells = (pitch.filter(|pitch| pitch.iter().all(|&pitch| pitch > 0.0)))
            .map(|pitch| segmentation(&mask, pitch, thickness.unwrap_or(0.0)));
        if let Some(flaw) = cells.and_then(|cells| cells.flaw()) {
            return Err(row.error(flaw));
        } else if pitch.is_some() && *has_pitches.get_or_insert(cells.is_some()) != cells.is_some()
        {
            return Err(
                row.error("`pitch_u` and `pitch_v` must be above 0 for all modules, or for none")
            );
        } else if modules.insert(id, (module, ModuleInfo { levels, thickness, cells })).is_some() {
            return Err(row.error(format!("module {id} is listed twice")));
        }
        Ok(())
    })?;
    Ok(modules)
}
