//! Reads hits that are given as global positions: ACTS's simulated hits, or those of the TrackML
//! challenge, which are called Kaggle's after the site that distributes them.

use std::collections::HashSet;

use algebra::{Transform3, Vector3};
use detray::builder::Module;
use detray::geometry::Frame;
use traccc_model::{Conditions, Detector, Event, MeasurementsBuilder};

use crate::table::Table;
use crate::{Error, Source};

/// How far a hit may be from its module's plane and outline, in mm.
const TOLERANCE: f64 = 5.0;

/// Packs a volume, a layer and a module's number into ACTS's `geometry_id`. Fails if one does not
/// fit its field of 8, 12 or 20 bits, respectively.
pub(crate) fn module_id([volume, layer, number]: [u64; 3]) -> Result<u64, &'static str> {
    if volume >> 8 != 0 || layer >> 12 != 0 || number >> 20 != 0 {
        return Err(
            "with no `geometry_id`, volumes go up to 255, layers to 4,095 and modules to 1,048,575",
        );
    }
    Ok(volume << 56 | layer << 36 | number << 8)
}

/// A global position in mm, and the module that it lies on.
pub(crate) struct Hit<'a> {
    /// Kaggle's `hit_id`, or else the hit's row, counted from 0.
    pub id: u64,
    pub module: &'a Module,
    pub position: Vector3<f64>,
}

/// Calls `visit` with each hit in a `-hits.csv` of Kaggle or of ACTS.
pub(crate) fn for_each_hit(
    source: &Source,
    detector: &Detector,
    mut visit: impl FnMut(Hit<'_>) -> Result<(), String>,
) -> Result<(), Error> {
    let (table, geometry, mut rows) =
        (Table::read_one_event(source, &["geometry_id", "hit_id"])?, detector.geometry(), 0..);
    let is_kaggle = table.optional("geometry_id")?.is_none() && table.optional("hit_id")?.is_some();
    let position = table.columns(if is_kaggle { ["x", "y", "z"] } else { ["tx", "ty", "tz"] })?;
    // ACTS's table needs only `geometry_id`, which is repeated so that both arrays have one length.
    let ids = table.columns(if is_kaggle {
        ["hit_id", "volume_id", "layer_id", "module_id"]
    } else {
        ["geometry_id"; 4]
    })?;
    let mut seen = HashSet::new();
    table.for_each_row(|row| {
        let [mut id, levels @ ..] = row.get_all(ids)?;
        let module = if is_kaggle {
            if !seen.insert(id) {
                return Err(row.error(format!("hit {id} is given twice")));
            }
            detector.module_at_levels(levels)
        } else {
            // `id` was read from `geometry_id`. It becomes the module, and the row becomes the
            // `id`.
            let module = std::mem::replace(&mut id, rows.next().unwrap_or(0));
            let unknown = || format!("the detector has no module {module}");
            geometry
                .module_index(module)
                .map(|i| &geometry.modules()[i as usize])
                .ok_or_else(unknown)
        };
        let module = module.map_err(|cause| row.error(cause))?;
        let position = row.get_all(position)?.into();
        visit(Hit { id, module, position }).map_err(|cause| row.error(cause))
    })
}

impl Hit<'_> {
    /// Returns the hit's local coordinates on its module, aligned by `conditions`. Fails if the hit
    /// is off the module.
    pub fn local(&self, conditions: &Conditions) -> Result<[f64; 2], String> {
        let (mask, id) = (&self.module.surface().mask, self.module.id());
        let local = conditions.module(id).placement(self.module).point_to_local(self.position);
        if !matches!(mask.frame(), Frame::Plane | Frame::Fan) {
            Err(format!(
                "module {id} is not a rectangle or a trapezoid; give its hits as measurements"
            ))
        } else if local.z.abs() <= TOLERANCE && mask.contains(local, [TOLERANCE; 2]) {
            Ok(mask.local_and_tangent_plane(&Transform3::IDENTITY, local, Vector3::ZERO).0)
        } else {
            Err(format!(
                "the hit is more than {TOLERANCE} mm off module {id}: does it belong to another --detector?"
            ))
        }
    }

    /// Adds the hit to `event` as a measurement with the variance pitch²/12, or with `error`² if
    /// its module has no segmentation. `error` is a standard deviation in mm.
    pub fn add_to(
        &self,
        event: &mut MeasurementsBuilder<'_>,
        detector: &Detector,
        conditions: &Conditions,
        error: f64,
    ) -> Result<(), String> {
        let (id, local) = (self.module.id(), self.local(conditions)?);
        let axes = detector.geometry().module_index(id).and_then(|index| detector.cell_axes(index));
        let variance =
            detector.segmentation(id).zip(axes).map_or([error * error; 2], |(cells, axes)| {
                [0, 1].map(|axis| {
                    let width = axes[axis].width(axes[axis].nearest_channel(local[axis]));
                    if cells.is_measured()[axis] { width.powi(2) / 12.0 } else { f64::INFINITY }
                })
            });
        let added = event.measurement(id, local, variance);
        added.map_err(|cause| cause.to_string())
    }
}

/// Reads a `-hits.csv` of Kaggle or of ACTS as an event of measurements, which are numbered by
/// their rows.
///
/// Each hit is projected on its module, which is aligned by `conditions`. Its variance is
/// pitch²/12, or `error`² if the detector has no segmentation, where `error` is in mm. Fails if the
/// table is malformed, or if a hit is more than 5 mm off its module.
pub fn read_hits(
    source: &Source,
    detector: &Detector,
    conditions: &Conditions,
    error: f64,
) -> Result<Event, Error> {
    let mut event = Event::of_measurements(detector);
    for_each_hit(source, detector, |hit| hit.add_to(&mut event, detector, conditions, error))?;
    event.try_build().map_err(|cause| Error::in_file(source, cause))
}
