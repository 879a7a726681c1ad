//! The unbiased residuals of each layer, before and after the alignment.

use crate::linear_track::{LinearTrack, Source, dot};
use crate::parameters::{Derivative, Parameters};

/// The most residuals of one layer and axis that are kept for plots.
const KEPT: usize = 4000;
/// The least share that a hit's own error has in the variance of its residual. Beyond that, the other hits hardly
/// predict it.
const MIN_REDUNDANCY: f64 = 1e-5;

/// The unbiased residuals of one local coordinate on one layer, in mm, or in rad for the φ of a disc.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Residuals {
    count: usize,
    sum: f64,
    squares: f64,
    /// The first values.
    pub(crate) kept: Vec<f32>,
}

impl Residuals {
    fn add(&mut self, residual: f64) {
        (self.count, self.sum, self.squares) =
            (self.count + 1, self.sum + residual, self.squares + residual * residual);
        if self.kept.len() < KEPT {
            self.kept.push(residual as f32);
        }
    }

    /// Returns the number of residuals.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Returns their mean, or `None` if there are none.
    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    /// Returns their standard deviation, or `None` if there are none.
    pub fn width(&self) -> Option<f64> {
        Some((self.squares / self.count as f64 - self.mean()?.powi(2)).max(0.0).sqrt())
    }
}

/// The residuals of the two local coordinates of one layer.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct LayerResiduals {
    pub before: [Residuals; 2],
    pub after: [Residuals; 2],
}

/// Returns W r for the residuals r that `track` would have without the alignment so far. It has these `derivatives`.
pub(crate) fn weighted_before(
    track: &LinearTrack,
    derivatives: &[Derivative],
    parameters: &Parameters,
) -> Vec<f64> {
    let mut residuals = Vec::from_iter(track.rows.iter().map(|row| row.residual));
    for Derivative { block, row, values } in derivatives {
        residuals[*row as usize] += dot(values, &parameters.values[3 * *block as usize..][..3]);
    }
    track.times_weights(&residuals)
}

/// Adds the hits of `track` to the `layers`. `before` is what [`weighted_before`] gives.
pub(crate) fn add(
    layers: &mut [LayerResiduals],
    track: &LinearTrack,
    before: &[f64],
    parameters: &Parameters,
) {
    for (i, row) in track.rows.iter().enumerate() {
        if let Source::Hit { module, axis, .. } = row.source
            && track.weight(i, i) * row.variance > MIN_REDUNDANCY
        {
            let layer = &mut layers[parameters.layer_of_module[module as usize] as usize];
            layer.before[axis].add(before[i] / track.weight(i, i));
            layer.after[axis].add(track.unbiased_residual(i));
        }
    }
}
