//! Reads ACTS's table of surfaces, `detectors.csv`, in any of its three historical layouts or in
//! Kaggle's.

use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::PI;

use algebra::{Transform3, Vector3};
use detray::builder::{DetectorBuilder, Geometry, Mask, Module, Sheet};
use detray::geometry::{Annulus, Cylinder, Frame, Rectangle, Ring, Straw, Trapezoid};
use detray::material::Material;
use traccc_model::Segmentation;

use crate::digitization::Digitization;
use crate::table::{Column, Row, Table};
use crate::{Error, Source, material};

/// The thickness of a module's silicon if no file gives one, in mm.
pub(crate) const DEFAULT_THICKNESS: f64 = 0.3;

/// What a detector's files say about a module besides its surface.
pub(crate) struct ModuleInfo {
    /// The module's volume, layer and number, as ACTS counts them.
    pub levels: [u64; 3],
    /// The sensor's thickness in mm, if a file gives it.
    pub thickness: Option<f64>,
    /// The segmentation that follows from the pitches in the table, if it has them.
    pub cells: Option<Segmentation>,
}

/// The columns that give a module's bounds.
enum BoundsColumns {
    /// `bounds_type`, and the columns of its parameters.
    Typed(Column, Vec<Column>),
    /// The half-widths at −v and +v, and the half-length.
    Trapezoid([Column; 3]),
}

impl BoundsColumns {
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

    fn mask(&self, row: &Row<'_>) -> Result<Mask, Error> {
        let (shape, bounds): (i32, Vec<f64>) = match self {
            Self::Trapezoid(columns) => return Ok(Mask::of::<Trapezoid>(&row.get_all(*columns)?)),
            Self::Typed(shape, bounds) => {
                (row.get(*shape)?, bounds.iter().map(|&c| row.get(c)).collect::<Result<_, _>>()?)
            }
        };
        let is_full_circle = |half_sector: f64| half_sector > PI - 1e-4;
        let invalid = |cause: &str| Err(row.error(cause));
        match (shape, &bounds[..]) {
            (1, &[r, z, sector, ..]) if is_full_circle(sector) => {
                Ok(Mask::of::<Cylinder>(&[r, -z, z]))
            }
            (3, &[inner, outer, sector, ..]) if is_full_circle(sector) => {
                Ok(Mask::of::<Ring>(&[inner, outer]))
            }
            (1 | 3, _) => invalid("a cylinder or a disc must go all the way round"),
            (5, &[r, z, ..]) => Ok(Mask::of::<Straw>(&[r, z])),
            (6, &[min_x, min_y, x, y, ..]) if min_x == -x && min_y == -y => {
                Ok(Mask::of::<Rectangle>(&[x, y]))
            }
            (6, _) => invalid("a rectangle must be centred on its origin"),
            // Old files have −1 where there is no rotation.
            (7, &[low, high, y, 0.0 | -1.0, ..]) => Ok(Mask::of::<Trapezoid>(&[low, high, y])),
            (7, _) => invalid("a trapezoid must not be rotated"),
            (11, [_, _, _, _, _, _, _]) => Ok(Mask::of::<Annulus>(&bounds)),
            (11, _) => invalid("an annulus needs the columns `bound_param0` to `bound_param6`"),
            (other, _) => invalid(&format!(
                "`bounds_type` is {other}, not 1 (cylinder), 3 (disc), 5 (line), 6 (rectangle), \
                 7 (trapezoid) or 11 (annulus)"
            )),
        }
    }
}

/// Divides the bounding box of a planar module into cells of `pitch`, starting from its lower
/// corner.
fn cells(mask: &Mask, pitch: [f64; 2], thickness: f64) -> Segmentation {
    let ranges = mask.ranges();
    let min = ranges.map(|range| range[0]);
    let bins = [0, 1].map(|i| (((ranges[i][1] - min[i]) / pitch[i] - 1e-2).ceil() as u32).max(1));
    // A strip is as long as its module.
    let end =
        |i: usize| if bins[i] == 1 { ranges[i][1] } else { f64::from(bins[i]) * pitch[i] + min[i] };
    Segmentation::new(bins, min, [end(0), end(1)], thickness)
}

/// Reads the geometry, and the metadata of each module in the order of the geometry's modules.
pub(crate) fn read(
    source: &Source,
    materials: &[Source],
    digitization: Option<&Digitization>,
) -> Result<(Geometry, Vec<ModuleInfo>), Error> {
    let name = source.path().map_or(Some("trackml"), |path| path.file_prefix()?.to_str());
    let (mut builder, mut slabs) =
        (DetectorBuilder::new(name.unwrap_or("detector")), BTreeMap::new());
    for source in materials {
        material::read(source, &mut builder, &mut slabs)?;
    }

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

    let (mut infos, mut has_pitches) = (BTreeMap::new(), None);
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
        let module = Module::new(id, volume << 32 | layer, placement, mask)
            .with_material(slabs.get(&volume).copied().unwrap_or(silicon));
        if let Some(flaw) = module.surface().flaw() {
            return Err(row.error(format!("module {id}: {flaw}")));
        }
        let pitch = pitch.filter(|_| digitization.is_none() && mask.frame() == Frame::Plane);
        let pitch = pitch.map(|(u, v)| row.get_all::<f64, 2>([u, v])).transpose()?;
        let cells = (pitch.filter(|pitch| pitch.iter().all(|&pitch| pitch > 0.0)))
            .map(|pitch| cells(&mask, pitch, thickness.unwrap_or(0.0)));
        if let Some(flaw) = cells.and_then(|cells| cells.flaw()) {
            return Err(row.error(flaw));
        } else if pitch.is_some() && *has_pitches.get_or_insert(cells.is_some()) != cells.is_some()
        {
            return Err(
                row.error("`pitch_u` and `pitch_v` must be above 0 for all modules, or for none")
            );
        } else if infos.insert(id, ModuleInfo { levels, thickness, cells }).is_some() {
            return Err(row.error(format!("module {id} is listed twice")));
        }
        builder.module(module);
        Ok(())
    })?;
    // Either mismatch alone is allowed: the surfaces or the material may cover only part of a
    // detector.
    let volumes: BTreeSet<_> = infos.values().map(|info| info.levels[0]).collect();
    if let Some(unused) = slabs.keys().find(|volume| !volumes.contains(volume))
        && let Some(bare) = volumes.iter().find(|volume| !slabs.contains_key(volume))
    {
        let cause = format!(
            "volume {bare} has no material, and the material of volume {unused} has no module"
        );
        return Err(Error::in_file(source, format!("{cause}: the tables number them differently")));
    }
    let geometry = builder.build().map_err(|e| Error::in_file(source, e))?;
    Ok((geometry, infos.into_values().collect()))
}
