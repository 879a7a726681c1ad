//! The kernels' tables of cells and cluster errors, under given conditions.

use std::collections::HashMap;

use algebra::Real;
use detray::builder::Module;
use detray::geometry::Frame;
use traccc_model::config::Centre;
use traccc_model::records::{CellGrid, RESPONSES};
use traccc_model::{Calibration, Error, Input};

use super::{Link, Readout};
use crate::runtime::{Constant, Constants, Setup};

/// The field at a module is rounded to a multiple of this, in tesla, so that many share their cluster errors.
const FIELD_STEP: f64 = 0.5;

/// For each axis of `module`, the field that deflects its drifting charge along that axis, in units of
/// [`FIELD_STEP`]. Charge drifts along the normal w, and so is deflected along w × B.
fn deflecting_field(setup: &Setup, module: &Module) -> [u8; 2] {
    let plane = module.transform();
    let deflection = plane.w.cross(setup.field.at(plane.translation.into()).into());
    [plane.u, plane.v].map(|axis| (axis.dot(deflection).abs() / FIELD_STEP).round() as u8)
}

impl<S: Real> Constant for Readout<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let setup = constants.setup;
        let (detector, of_cells) = (&setup.detector, setup.options.input != Input::Measurements);
        let (kinds, kind_of_module) = detector.designs();
        let (mut responses, mut first_responses) = (Vec::new(), HashMap::new());
        // With no depth, a measurement is taken as it is.
        let plain = CellGrid {
            origin: [0.0; 2],
            pitch: [1.0; 2],
            depth: [0.0; 2],
            bins: [1; 2],
            gap: Default::default(),
        };
        let (mut designs, mut known, mut links) = (Vec::new(), HashMap::new(), Vec::new());
        for (index, module) in detector.geometry().modules().iter().enumerate() {
            let own = setup.conditions.module(module.id());
            let kind = kind_of_module.get(index).filter(|_| of_cells);
            let is_flat = module.surface().mask.frame() == Frame::Plane;
            let key = kind.map(|kind| (kind, is_flat, own.lorentz_shift.map(f64::to_bits)));
            let design = *known.entry(key).or_insert_with(|| {
                let CellGrid { origin, pitch, depth, bins, .. } =
                    kind.map_or(plain, |&kind| kinds[kind as usize].design());
                designs.push(CellGrid {
                    origin: [0, 1].map(|axis| S::of(origin[axis] - own.lorentz_shift[axis])),
                    pitch: pitch.map(S::of),
                    // The path through a sensor is known only where its axes are straight.
                    depth: depth.map(|depth| S::of(if is_flat { depth } else { 0.0 })),
                    bins,
                    gap: Default::default(),
                });
                designs.len() as u32 - 1
            });
            let first = kind.map_or(0, |&kind| {
                let steps = deflecting_field(setup, module);
                *first_responses.entry((kind, steps)).or_insert_with(|| {
                    let (mut cells, field) =
                        (kinds[kind as usize], steps.map(|n| f64::from(n) * FIELD_STEP));
                    match setup.config.clustering.centre {
                        // A calibration is of clusters with their charges.
                        Centre::Digital => {
                            cells.is_digital = true;
                            responses.extend(Calibration::default().responses(&cells, field));
                        }
                        _ => responses.extend(detector.calibration().responses(&cells, field)),
                    }
                    responses.len() - 2 * RESPONSES as usize
                })
            });
            if responses.len() >= Link::DEAD as usize {
                return Err(Error::Limit(
                    "a detector may have at most 22 million kinds of segmentation",
                ));
            }
            let first = first as u32;
            links.push(Link {
                design,
                responses: if own.is_dead { first | Link::DEAD } else { first },
            });
        }
        Ok(Readout {
            designs: constants.store(&designs)?,
            links: constants.store(&links)?,
            responses: constants.store(&responses)?,
        })
    }
}
