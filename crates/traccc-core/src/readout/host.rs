//! Builds the kernels' tables of segmentations and cluster errors, under the given conditions.

use std::collections::HashMap;

use algebra::Real;
use detray::builder::Module;
use detray::geometry::Frame;
use traccc_model::config::{Centre, Finder};
use traccc_model::records::{CellGrid, ClusterResponse, NONE, RESPONSES};
use traccc_model::{Calibration, Detector, Error, Input};

use super::{ModuleIndices, Readout};
use crate::runtime::{Constant, Constants, Setup};

/// Returns, for each axis of `module`, the field that deflects its drifting charge along that axis, in units of
/// `clustering.field_step`. Charge drifts along the normal w, and so is deflected along w × B.
fn deflecting_field(setup: &Setup, module: &Module) -> [u8; 2] {
    let plane = module.transform();
    let deflection = plane.w.cross(setup.field.at(plane.translation.into()).into());
    [plane.u, plane.v]
        .map(|axis| (axis.dot(deflection).abs() / setup.config.clustering.field_step).round() as u8)
}

/// Returns [`Readout::edges`] and [`Readout::first_edges`].
fn unequal_edges<S: Real>(detector: &Detector) -> (Vec<S>, Vec<u32>) {
    let (mut all, mut firsts, mut known) = (Vec::new(), Vec::new(), HashMap::new());
    for index in 0..detector.geometry().modules().len() as u32 {
        let Some((cells, axes)) = detector.segmentation_at(index).zip(detector.cell_axes(index))
        else {
            break;
        };
        for (axis, origin) in axes.iter().zip(cells.design::<f64>().origin) {
            firsts.push(axis.unequal_edges().map_or(NONE, |edges| {
                *known.entry((edges.as_ptr(), origin.to_bits())).or_insert_with(|| {
                    all.extend(edges.iter().map(|edge| S::of(edge - origin)));
                    (all.len() - edges.len()) as u32
                })
            }));
        }
    }
    if all.is_empty() { Default::default() } else { (all, firsts) }
}

impl<S: Real> Constant for Readout<S> {
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error> {
        let setup = constants.setup;
        let (detector, has_cells) = (&setup.detector, setup.options.input != Input::Measurements);
        let (kinds, kind_of_module) = detector.designs();
        let (mut responses, mut first_responses) =
            (Vec::<ClusterResponse<S>>::new(), HashMap::new());
        // The placeholder grid for input of measurements. Its depth of 0 turns off their correction for the
        // track's angle.
        let no_cells = CellGrid {
            origin: [0.0; 2],
            pitch: [1.0; 2],
            depth: [0.0; 2],
            bins: [1; 2],
            gap: Default::default(),
        };
        let (mut designs, mut known, mut module_indices) = (Vec::new(), HashMap::new(), Vec::new());
        for (index, module) in detector.geometry().modules().iter().enumerate() {
            let conditions = setup.conditions.module(module.id());
            let kind = kind_of_module.get(index).filter(|_| has_cells);
            let is_flat = module.surface().mask.frame() == Frame::Plane;
            let key = kind.map(|kind| (kind, is_flat, conditions.lorentz_shift.map(f64::to_bits)));
            let design = *known.entry(key).or_insert_with(|| {
                let CellGrid { origin, pitch, depth, bins, .. } =
                    kind.map_or(no_cells, |&kind| kinds[kind as usize].design());
                designs.push(CellGrid {
                    origin: [0, 1].map(|axis| S::of(origin[axis] - conditions.lorentz_shift[axis])),
                    pitch: pitch.map(S::of),
                    // A track's path through the depth of a sensor is modelled only for Cartesian axes.
                    depth: depth.map(|depth| S::of(if is_flat { depth } else { 0.0 })),
                    bins,
                    gap: Default::default(),
                });
                designs.len() as u32 - 1
            });
            let first = kind.map_or(0, |&kind| {
                let steps = deflecting_field(setup, module);
                *first_responses.entry((kind, steps)).or_insert_with(|| {
                    let (mut cells, field) = (
                        kinds[kind as usize],
                        steps.map(|n| f64::from(n) * setup.config.clustering.field_step),
                    );
                    let is_in_beam = setup.config.finder == Finder::Telescope;
                    match setup.config.clustering.centre {
                        // A calibration describes clusters with charges, so it does not apply here.
                        Centre::Digital => {
                            cells.is_digital = true;
                            responses.extend(
                                Calibration::default().responses(&cells, field, is_in_beam),
                            );
                        }
                        _ => responses
                            .extend(detector.calibration().responses(&cells, field, is_in_beam)),
                    }
                    let first = responses.len() - 2 * RESPONSES as usize;
                    let axes = responses[first..].chunks_mut(RESPONSES as usize);
                    for (of_axis, pitch) in axes.zip(cells.pitch()) {
                        let added = S::of((setup.config.fit.alignment_error / pitch).powi(2));
                        for ClusterResponse { variance, symmetric_variance, .. } in of_axis {
                            (*variance, *symmetric_variance) =
                                (*variance + added, *symmetric_variance + added);
                        }
                    }
                    first
                })
            });
            if responses.len() >= ModuleIndices::DEAD as usize {
                return Err(Error::Limit(
                    "a detector may have at most 22 million kinds of segmentation",
                ));
            }
            let first = first as u32;
            module_indices.push(ModuleIndices {
                design,
                responses: if conditions.is_dead { first | ModuleIndices::DEAD } else { first },
            });
        }
        let (edges, first_edges) =
            if has_cells { unequal_edges(detector) } else { Default::default() };
        Ok(Readout {
            edges: constants.store(&edges)?,
            first_edges: constants.store(&first_edges)?,
            designs: constants.store(&designs)?,
            module_indices: constants.store(&module_indices)?,
            responses: constants.store(&responses)?,
        })
    }
}
