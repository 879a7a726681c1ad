//! The coarse alignment of a telescope, from the correlations of hits between its planes. It needs no tracks.

use std::ops::ControlFlow;

use algebra::{Transform3, Vector3};
use traccc_model::Until;

use crate::Error;
use crate::linearizer::layer_of_module;
use crate::run::Run;

/// The greatest offset between two planes that is found, and the width of a bin, in mm.
const RANGE: f64 = 10.0;
const BIN: f64 = 0.02;
/// The half widths of the peaks that are looked for, in bins.
const PEAK_WIDTHS: [usize; 3] = [5, 15, 50];
/// The least significance of a peak, in standard deviations.
const MIN_SIGNIFICANCE: f64 = 6.0;
/// The most events that are used, and the most hits of a plane in each.
const MAX_EVENTS: usize = 5000;
const MAX_HITS: usize = 128;
/// The least cosine of the angle between strips that measure the same coordinate.
const PARALLEL_COSINE: f64 = 0.998;

/// The differences between the hits of a layer and of a reference layer, along one direction across the beam.
struct Correlation {
    layer: usize,
    reference: usize,
    direction: Vector3<f64>,
    counts: Vec<f64>,
}

impl Correlation {
    /// Returns the position of the most significant peak in mm, or 0 if there is none.
    fn peak(&self) -> f64 {
        let sum = |from: usize, to: usize| self.counts[from..to].iter().sum::<f64>();
        let (mut best, mut position) = (MIN_SIGNIFICANCE, 0.0);
        for width in PEAK_WIDTHS {
            for centre in 2 * width..=self.counts.len() - 2 * width {
                let (inside, all) = (
                    sum(centre - width, centre + width),
                    sum(centre - 2 * width, centre + 2 * width),
                );
                let significance = (2.0 * inside - all) / all.sqrt();
                if significance > best {
                    let moment: f64 = (centre - width..centre + width)
                        .map(|bin| (bin as f64 + 0.5) * self.counts[bin])
                        .sum();
                    (best, position) = (significance, moment / inside * BIN - RANGE);
                }
            }
        }
        position
    }
}

/// Returns the global shift of each layer across the beam, which runs along the axis w of `beam`, that brings its
/// hits in line with those of the `fixed` layers.
pub(crate) fn coarse_shifts(
    run: &Run<'_>,
    beam: &Transform3<f64>,
    fixed: &[usize],
) -> Result<Vec<Vector3<f64>>, Error> {
    let (detector, conditions) = (&run.setup.detector, &run.setup.conditions);
    let (geometry, layer_of_module) = (detector.geometry(), layer_of_module(detector));
    let first_module =
        |layer: usize| &geometry.modules()[geometry.layers()[layer].modules[0] as usize];
    let depth = |layer: usize| {
        (first_module(layer).transform().translation
            - first_module(fixed[0]).transform().translation)
            .dot(beam.w)
    };
    // The directions across the beam that a layer measures: two for pixels, and one for strips.
    let views = |layer: usize| {
        let (module, plane) = (first_module(layer), first_module(layer).transform());
        match detector.segmentation(module.id()).map_or([true; 2], |cells| cells.is_measured()) {
            _ if geometry.layers()[layer].modules.len() == 1
                && conditions.module(module.id()).is_dead =>
            {
                vec![]
            }
            [true, true] => vec![beam.u, beam.v],
            [true, false] => vec![plane.v.cross(beam.w).normalized()],
            [false, _] => vec![plane.u.cross(beam.w).normalized()],
        }
    };
    let mut order = Vec::from_iter(0..geometry.layers().len());
    order.sort_by(|&a, &b| depth(a).abs().total_cmp(&depth(b).abs()));
    let mut correlations = Vec::new();
    for (place, &layer) in order.iter().enumerate() {
        for direction in views(layer) {
            let measures = |other: &&usize| match views(**other)[..] {
                [view] => view.dot(direction).abs() > PARALLEL_COSINE,
                ref views => !views.is_empty(),
            };
            if let Some(&reference) = order[..place].iter().rev().find(measures) {
                correlations.push(Correlation {
                    layer,
                    reference,
                    direction,
                    counts: vec![0.0; (2.0 * RANGE / BIN) as usize],
                });
            }
        }
    }

    let (mut clustering, mut events) = (run.clone(), 0);
    clustering.setup.until = Until::Measurements;
    let placements = Vec::from_iter(
        geometry.modules().iter().map(|module| conditions.module(module.id()).placement(module)),
    );
    clustering.for_each_result(|result| {
        let mut hits = vec![Vec::new(); order.len()];
        for hit in result.measurements() {
            let Some(index) = geometry.module_index(hit.module).map(|index| index as usize) else {
                continue;
            };
            let mask = &geometry.modules()[index].surface().mask;
            let of_layer = &mut hits[layer_of_module[index] as usize];
            if of_layer.len() < MAX_HITS {
                of_layer.push(mask.position(&placements[index], hit.local, beam.w));
            }
        }
        for Correlation { layer, reference, direction, counts } in &mut correlations {
            let along =
                |layer: usize| Vec::from_iter(hits[layer].iter().map(|hit| hit.dot(*direction)));
            let own = along(*layer);
            for other in along(*reference) {
                for offset in
                    own.iter().map(|own| own - other).filter(|offset| offset.abs() < RANGE - BIN)
                {
                    counts[((offset + RANGE) / BIN) as usize] += 1.0;
                }
            }
        }
        events += 1;
        if events < MAX_EVENTS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;

    let mut shifts = vec![Vector3::ZERO; order.len()];
    for correlation @ &Correlation { layer, reference, direction, .. } in &correlations {
        shifts[layer] =
            shifts[layer] + direction * (shifts[reference].dot(direction) - correlation.peak());
    }
    // A second fixed layer says that its offset is a tilt of the beam.
    if let Some(&last) =
        order.iter().rev().find(|layer| fixed.contains(layer) && depth(**layer) != 0.0)
    {
        let slope = shifts[last] * (1.0 / depth(last));
        order.iter().for_each(|&layer| shifts[layer] = shifts[layer] - slope * depth(layer));
    }
    Ok(shifts)
}
