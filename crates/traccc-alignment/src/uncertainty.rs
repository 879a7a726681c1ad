//! The errors of the constants, from the solutions for replicas of the sample.

use traccc_model::{Conditions, Detector};

use crate::parameters::{Constants, Parameters, decimals};
use crate::rounded;
use crate::solver::System;

/// Returns the number of replicas for `parameters`. Each costs a solution, and a layer of many modules needs few.
pub(crate) fn replica_count(parameters: &Parameters) -> usize {
    if parameters.has_modules() {
        (16384 / parameters.layer_of_module.len()).clamp(3, 256)
    } else {
        256
    }
}

/// Returns the root mean square of the `replicas`' values of `quantity`.
pub(crate) fn spread(replicas: &[Vec<f64>], quantity: impl Fn(&[f64]) -> f64) -> f64 {
    (replicas.iter().map(|values| quantity(values).powi(2)).sum::<f64>() / replicas.len() as f64)
        .sqrt()
}

/// Sets the errors of the constants of the `moved` modules. `aligned` says which of their own parameters are determined.
///
/// A constant's variance has two terms. One is what it would be if all other parameters were known. The other is
/// the mean by which the `replicas` exceed that in its layer, and is due to the correlations.
pub(crate) fn set_errors(
    conditions: &mut Conditions,
    detector: &Detector,
    parameters: &Parameters,
    system: &System<'_>,
    replicas: &[Vec<f64>],
    moved: &[bool],
    aligned: &[bool],
) {
    for layer in parameters.layers() {
        let modules = Vec::from_iter(parameters.modules_in(layer).filter(|&module| moved[module]));
        // The first term of each module's variances, and the variances among the replicas.
        let terms = Vec::from_iter(modules.iter().map(|&module| {
            let (mut alone, mut seen): (Constants, Constants) = Default::default();
            for (i, index) in parameters.of_module(module).into_iter().enumerate() {
                alone[i] =
                    if system.priors[index] > 0.0 { system.scales[index].powi(2) } else { 0.0 };
            }
            for constants in replicas.iter().map(|values| parameters.constants(module, values)) {
                (0..seen.len())
                    .for_each(|i| seen[i] += constants[i].powi(2) / replicas.len() as f64);
            }
            (alone, seen)
        }));
        let excess: Constants = std::array::from_fn(|i| {
            // A variance is estimated with an error proportional to itself.
            let typical = terms.iter().map(|(_, seen)| seen[i]).sum::<f64>() / terms.len() as f64;
            let weighted = terms.iter().map(|(alone, seen)| {
                ((typical / (alone[i] + typical)).powi(2), seen[i] - alone[i])
            });
            let (sum, weights) = weighted.fold((0.0, 0.0), |(sum, weights), (weight, excess)| {
                (sum + weight * excess, weights + weight)
            });
            // This also turns the 0/0 of a constant that is not aligned into 0.
            (sum / weights).max(0.0)
        });
        for (&module, (alone, seen)) in
            modules.iter().zip(terms).filter(|(_, terms)| terms.1 != [0.0; 8])
        {
            let own = conditions.module_mut(detector.geometry().modules()[module].id());
            let errors = own
                .shift_error
                .iter_mut()
                .chain(&mut own.rotation_error)
                .chain(&mut own.lorentz_shift_error);
            for (i, error) in errors.enumerate().filter(|(i, _)| seen[*i] > 0.0) {
                // A module that was left where its layer puts it is as uncertain as at the start.
                let index =
                    parameters.of_module(module).get(i).copied().filter(|&index| !aligned[index]);
                let own = index.map_or(alone[i], |index| parameters.priors[index].powi(2));
                *error = rounded((own + excess[i]).sqrt(), decimals(i));
            }
        }
    }
}
