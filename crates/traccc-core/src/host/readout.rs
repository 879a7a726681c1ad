//! The kernels' tables of cells and cluster errors, under given conditions.

use std::collections::HashMap;

use algebra::Real;
use detray::geometry::Frame;
use vecmem::Image;

use super::config::Centre;
use super::{Calibration, Error, Input, Segmentation, Setup};
use crate::readout::{Design, Link, RESPONSES, Readout};

pub(super) fn store<S: Real>(setup: &Setup, image: &mut Image) -> Result<Readout<S>, Error> {
    let (detector, of_cells) = (&setup.detector, setup.options.input != Input::Measurements);
    let (kinds, kind_of_module) = detector.designs();
    let responses = kinds.iter().flat_map(|kind| match setup.config.clustering.centre {
        Centre::Weighted => Vec::from_iter(detector.calibration().responses(kind)),
        // The calibration is of clusters with their charges.
        Centre::Digital => Vec::from_iter(
            Calibration::default().responses(&Segmentation { is_digital: true, ..*kind }),
        ),
    });
    let responses: Vec<_> = responses.collect();
    if responses.len() >= Link::DEAD as usize {
        return Err(Error::Limit("a detector may have at most 22 million kinds of segmentation"));
    }
    // With no depth, a measurement is taken as it is.
    let plain = Design { origin: [0.0; 2], pitch: [1.0; 2], depth: [0.0; 2], bins: [1; 2] };
    let (mut designs, mut known, mut links) = (Vec::new(), HashMap::new(), Vec::new());
    for (index, module) in detector.geometry().modules().iter().enumerate() {
        let own = setup.conditions.module(module.id());
        let kind = kind_of_module.get(index).filter(|_| of_cells);
        let is_flat = module.surface().mask.frame() == Frame::Plane;
        let key = kind.map(|kind| (kind, is_flat, own.lorentz_shift.map(f64::to_bits)));
        let design = *known.entry(key).or_insert_with(|| {
            let Design { origin, pitch, depth, bins } =
                kind.map_or(plain, |&kind| kinds[kind as usize].design());
            designs.push(Design {
                origin: [0, 1].map(|axis| S::of(origin[axis] - own.lorentz_shift[axis])),
                pitch: pitch.map(S::of),
                // The path through a sensor is known only where its axes are straight.
                depth: depth.map(|depth| S::of(if is_flat { depth } else { 0.0 })),
                bins,
            });
            designs.len() as u32 - 1
        });
        let first = kind.map_or(0, |kind| kind * 2 * RESPONSES);
        links
            .push(Link { design, responses: if own.is_dead { first | Link::DEAD } else { first } });
    }
    Ok(Readout {
        designs: image.push(&designs)?,
        links: image.push(&links)?,
        responses: image.push(&responses)?,
    })
}
