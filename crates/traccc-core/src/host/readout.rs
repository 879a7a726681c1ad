//! The kernels' tables of cells and cluster errors, under given conditions.

use std::collections::HashMap;
use std::f64::consts::TAU;

use algebra::Real;
use detray::builder::Module;
use detray::geometry::Frame;
use vecmem::Image;

use super::config::Centre;
use super::{Calibration, Detector, Error, Input, Segmentation, Setup};
use crate::clustering::Seams;
use crate::readout::{Design, Link, RESPONSES, Readout};

/// The field at a module is rounded to a multiple of this, in tesla, so that many share their cluster errors.
const FIELD_STEP: f64 = 0.5;

/// For each axis of `module`, the field that deflects its drifting charge along that axis, in units of
/// [`FIELD_STEP`]. Charge drifts along the normal w, and so is deflected along w × B.
fn deflecting_field(setup: &Setup, module: &Module) -> [u8; 2] {
    let plane = module.transform();
    let deflection = plane.w.cross(setup.field.at(plane.translation.into()).into());
    [plane.u, plane.v].map(|axis| (axis.dot(deflection).abs() / FIELD_STEP).round() as u8)
}

pub(super) fn store<S: Real>(setup: &Setup, image: &mut Image) -> Result<Readout<S>, Error> {
    let (detector, of_cells) = (&setup.detector, setup.options.input != Input::Measurements);
    let (kinds, kind_of_module) = detector.designs();
    let (mut responses, mut first_responses) = (Vec::new(), HashMap::new());
    // With no depth, a measurement is taken as it is.
    let plain = Design {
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
            let Design { origin, pitch, depth, bins, .. } =
                kind.map_or(plain, |&kind| kinds[kind as usize].design());
            designs.push(Design {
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
                let (cells, field) =
                    (kinds[kind as usize], steps.map(|n| f64::from(n) * FIELD_STEP));
                match setup.config.clustering.centre {
                    Centre::Weighted => {
                        responses.extend(detector.calibration().responses(&cells, field));
                    }
                    // A calibration is of clusters with their charges.
                    Centre::Digital => responses.extend(
                        Calibration::default()
                            .responses(&Segmentation { is_digital: true, ..cells }, field),
                    ),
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
        links
            .push(Link { design, responses: if own.is_dead { first | Link::DEAD } else { first } });
    }
    Ok(Readout {
        designs: image.push(&designs)?,
        links: image.push(&links)?,
        responses: image.push(&responses)?,
    })
}

/// Lists the cylinders and rings whose cells go all the way round, to within half a cell.
pub(super) fn store_seams(detector: &Detector, image: &mut Image) -> Result<Seams, Error> {
    let closed_bins = (0..).zip(detector.geometry().modules()).map(|(index, module)| {
        let mask = &module.surface().mask;
        let periods = match mask.frame() {
            Frame::Cylinder => [TAU * mask.bounds()[0], 0.0],
            Frame::Polar => [0.0, TAU],
            _ => [0.0; 2],
        };
        let Some(cells) = detector.segmentation_at(index) else { return [0; 2] };
        [0, 1].map(|axis| {
            let gap = periods[axis] - (cells.max[axis] - cells.min[axis]);
            let is_closed = cells.bins[axis] > 2 && gap.abs() <= 0.5 * cells.pitch()[axis];
            if is_closed { cells.bins[axis] } else { 0 }
        })
    });
    let closed_bins: Vec<_> = closed_bins.collect();
    let has_seams = closed_bins.iter().any(|&bins| bins != [0; 2]);
    Ok(Seams(image.push(if has_seams { &closed_bins } else { &[] })?))
}
