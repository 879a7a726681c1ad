//! Hits as positions in space: Kaggle's, or ACTS's simulated ones.

use algebra::Vector3;
use detray::builder::Module;
use detray::geometry::Frame;
use traccc_core::host::{Conditions, Detector, Event};

use crate::table::{Row, Table};
use crate::{Error, Source};

/// How far a hit may be from its module's plane and outline, in mm.
const TOLERANCE: f64 = 5.0;

/// ACTS's `geometry_id` for a volume, a layer and a module's number, which stand in the columns of `row`.
pub(crate) fn module_id(row: &Row<'_>, [volume, layer, number]: [u64; 3]) -> Result<u64, Error> {
    if volume >> 8 != 0 || layer >> 12 != 0 || number >> 20 != 0 {
        return Err(row.error(
            "with no `geometry_id`, volumes go up to 255, layers to 4,095 and modules to 1,048,575",
        ));
    }
    Ok(volume << 56 | layer << 36 | number << 8)
}

/// A hit on its module.
pub(crate) struct Hit<'a> {
    /// Kaggle's `hit_id`; or else its row, from 0.
    pub id: u64,
    pub module: &'a Module,
    pub position: Vector3<f64>,
}

/// Calls `visit` with each hit of a `-hits.csv` of either kind.
pub(crate) fn for_each_hit(
    source: &Source,
    detector: &Detector,
    mut visit: impl FnMut(&Row<'_>, Hit<'_>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (table, geometry, mut rows) =
        (Table::read(source, &["geometry_id", "hit_id"])?, detector.geometry(), 0..);
    let is_kaggle = table.optional("geometry_id")?.is_none() && table.optional("hit_id")?.is_some();
    let position = table.columns(if is_kaggle { ["x", "y", "z"] } else { ["tx", "ty", "tz"] })?;
    let ids = table.columns(if is_kaggle {
        ["hit_id", "volume_id", "layer_id", "module_id"]
    } else {
        ["geometry_id"; 4]
    })?;
    table.for_each_row(|row| {
        let [id, levels @ ..] = row.get_all(ids)?;
        let (id, module) =
            if is_kaggle { (id, module_id(row, levels)?) } else { (rows.next().unwrap_or(0), id) };
        let index = geometry.module_index(module).ok_or_else(|| match is_kaggle {
            true => row.error(format!(
                "the detector has no module {} in layer {} of volume {}",
                levels[2], levels[1], levels[0]
            )),
            false => row.error(format!("the detector has no module {module}")),
        })?;
        visit(
            row,
            Hit {
                id,
                module: &geometry.modules()[index as usize],
                position: row.get_all(position)?.into(),
            },
        )
    })
}

impl Hit<'_> {
    /// Its coordinates on its module, which stands as `conditions` say.
    pub fn local(&self, row: &Row<'_>, conditions: &Conditions) -> Result<[f64; 2], Error> {
        let (mask, id) = (&self.module.surface().mask, self.module.id());
        let local = conditions.module(id).placement(self.module).point_to_local(self.position);
        if mask.frame() != Frame::Plane {
            Err(row.error(format!(
                "module {id} is not a rectangle or a trapezoid; give its hits as measurements"
            )))
        } else if local.z.abs() > TOLERANCE || !mask.contains(local, [TOLERANCE; 2]) {
            Err(row.error(format!(
                "the hit is more than {TOLERANCE} mm off module {id}: is it of another --detector?"
            )))
        } else {
            Ok([local.x, local.y])
        }
    }
}

/// Reads a `-hits.csv` of Kaggle or of ACTS as an event of measurements, which count by its rows.
///
/// Each has the errors of one cell; or `error` mm, if the detector's cells are not known.
pub fn read_hits(
    source: &Source,
    detector: &Detector,
    conditions: &Conditions,
    error: f64,
) -> Result<Event, Error> {
    let mut event = Event::of_measurements(detector);
    for_each_hit(source, detector, |row, hit| {
        let variance = detector.segmentation(hit.module.id()).map_or([error * error; 2], |cells| {
            [0, 1].map(|axis| {
                if cells.is_measured()[axis] {
                    cells.pitch()[axis].powi(2) / 12.0
                } else {
                    f64::INFINITY
                }
            })
        });
        event
            .measurement(hit.module.id(), hit.local(row, conditions)?, variance)
            .map_err(|cause| row.error(cause))
    })?;
    Ok(event.build())
}
