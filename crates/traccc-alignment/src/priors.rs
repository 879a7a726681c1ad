//! The priors of the parameters, and their narrowing to what the tracks show.
//!
//! That step of empirical Bayes keeps a small sample from adding its noise to a detector that is well aligned.

use nalgebra::{DMatrix, DVector};

use crate::equations::Equations;
use crate::parameters::Parameters;

/// The fewest hits on tracks with which a module is aligned within its layer.
const MIN_HITS: u32 = 5;
/// The number of standard deviations from which a module counts as displaced, however good the others are.
const OUTLIER_SIGMAS: f64 = 5.0;
/// The least sensitivity of a plane to a shift in it, and to any other movement, as a fraction of its greatest. Strips
/// see a shift along them only through their small rotation, and a parallel beam sees one along it only through its
/// errors. Neither is a measurement.
const MIN_SENSITIVITY: [f64; 2] = [2e-3, 1e-4];
/// The kind of each movement of a layer. Movements of one kind are expected to be of one size.
const KINDS: [usize; 7] = [0, 0, 1, 2, 2, 3, 4];
/// The most steps in narrowing the layers' priors.
const MAX_STEPS: usize = 12;
/// The least fraction of its width that a prior keeps.
const MIN_FRACTION: f64 = 0.005;

/// Returns whether each parameter is one of a module that its `hits` determine, which means that they halve the
/// variance that it had at the start. The other parameters of modules go back to 0. They have to be free in the fit,
/// or their modules' displacements would be taken for those of the layers.
pub(crate) fn leave_undetermined(
    parameters: &mut Parameters,
    equations: &Equations,
    hits: &[u32],
) -> Vec<bool> {
    let (diagonal, mut is_determined) =
        (equations.diagonal(), vec![false; parameters.values.len()]);
    for (module, &hits) in hits.iter().enumerate() {
        for index in parameters.of_module(module) {
            is_determined[index] =
                hits >= MIN_HITS && diagonal[index] * parameters.priors[index].powi(2) > 1.0;
            parameters.values[index] *= f64::from(is_determined[index]);
        }
    }
    is_determined
}

/// Returns the standard deviation of each parameter's prior, which is 0 for one that the tracks do not see.
///
/// If `is_narrowed`, the priors of each layer's modules get the width by which those are seen to be out of place.
pub(crate) fn priors(
    parameters: &Parameters,
    equations: &Equations,
    is_narrowed: bool,
) -> Vec<f64> {
    let (mut priors, diagonal) = (parameters.priors.clone(), equations.diagonal());
    (parameters.shared()..priors.len())
        .filter(|&i| diagonal[i] == 0.0)
        .for_each(|i| priors[i] = 0.0);
    for layer in parameters.layers().filter(|_| parameters.has_planes) {
        let sensitivities =
            Vec::from_iter(parameters.of_layer(layer).map(|i| diagonal[i] * priors[i].powi(2)));
        let greatest = sensitivities.iter().copied().fold(0.0, f64::max);
        for (freedom, index) in parameters.of_layer(layer).enumerate() {
            priors[index] *= f64::from(
                sensitivities[freedom] > MIN_SENSITIVITY[usize::from(freedom >= 2)] * greatest,
            );
        }
    }
    if !is_narrowed {
        return priors;
    }
    // With the modules at their start, a gradient g has E[g²] = var(g) + H² σ², if they are off by σ.
    let mut of_modules = parameters.values.clone();
    of_modules[..parameters.shared()].fill(0.0);
    let mut gradient = equations.times(&of_modules);
    gradient.iter_mut().zip(equations.gradient()).for_each(|(sum, term)| *sum += term);
    let noise = equations.gradient_variances();
    for (layer, freedom) in
        parameters.layers().flat_map(|layer| (0..6).map(move |freedom| (layer, freedom)))
    {
        let indices =
            parameters.modules_in(layer).map(|module| parameters.of_module(module)[freedom]);
        let indices = Vec::from_iter(indices.filter(|&index| priors[index] > 0.0));
        let excess: f64 =
            indices.iter().map(|&i| (gradient[i].powi(2) - noise[i]) / diagonal[i]).sum();
        let width = (excess.max(0.0) / indices.iter().map(|&i| diagonal[i]).sum::<f64>()).sqrt();
        for i in indices {
            let is_outlier =
                gradient[i].powi(2) > OUTLIER_SIGMAS.powi(2) * noise[i].max(diagonal[i]);
            let own = if is_outlier { (gradient[i] / diagonal[i]).abs() } else { 0.0 };
            priors[i] = width.max(own).clamp(MIN_FRACTION * priors[i], priors[i]);
        }
    }
    priors
}

/// Narrows the `priors` of the layers, for each kind of movement, by the update of D. J. C. MacKay, Neural Comput. 4
/// (1992) 415. `matrix` and `right` are the equations of the shared parameters without priors.
pub(crate) fn narrow_layers(
    parameters: &Parameters,
    matrix: &DMatrix<f64>,
    right: &DVector<f64>,
    priors: &mut [f64],
) {
    let free = Vec::from_iter((0..matrix.nrows()).filter(|&i| priors[i] > 0.0));
    let (matrix, right) =
        (matrix.select_rows(&free).select_columns(&free), right.select_rows(&free));
    let movements = parameters.layers().flat_map(|layer| parameters.movements(layer).zip(KINDS));
    let movements = Vec::from_iter(
        movements.filter_map(|(index, kind)| Some((free.binary_search(&index).ok()?, kind))),
    );
    for _ in 0..MAX_STEPS {
        let weights =
            DVector::from_iterator(free.len(), free.iter().map(|&index| priors[index].powi(-2)));
        let Some(factor) = (&matrix + DMatrix::from_diagonal(&weights)).cholesky() else { return };
        let (values, covariance, mut has_settled) = (factor.solve(&right), factor.inverse(), true);
        for kind in 0..=KINDS[KINDS.len() - 1] {
            let places =
                movements.iter().filter(|movement| movement.1 == kind).map(|movement| movement.0);
            let squares: f64 = places.clone().map(|i| values[i].powi(2) * weights[i]).sum();
            // This is the number of movements that the tracks determine. One is kept, so that the errors are real.
            let determined: f64 =
                places.clone().map(|i| 1.0 - covariance[(i, i)] * weights[i]).sum();
            let scale = (squares.max(1.0) / determined).sqrt().max(0.2);
            if scale < 0.9 {
                places.for_each(|i| priors[free[i]] *= scale);
                has_settled = false;
            }
        }
        if has_settled {
            return;
        }
    }
}
