//! Solves the normal equations, with priors and with constraints against weak modes.
//!
//! The equations are solved by conjugate gradients. The preconditioner is the Cholesky factor of the shared
//! parameters' matrix, and the diagonal for the modules. A detector with no module parameters is thus solved exactly.

use argmin::core::{Executor, Operator, State};
use argmin::solver::conjugategradient::ConjugateGradient;
use nalgebra::{DMatrix, DVector};

use crate::Error;
use crate::equations::Equations;
use crate::linear_track::dot;
use crate::parameters::Parameters;
use crate::priors::narrow_layers;

/// The weight that holds a parameter at 0.
const HELD: f64 = 1e20;
/// The most steps of conjugate gradients for one right-hand side.
const MAX_STEPS: u64 = 300;

/// The matrix A = H + P + C. P has the inverse variances of the priors on its diagonal, and C penalizes the weak modes.
pub(crate) struct System<'a> {
    equations: &'a Equations,
    /// The standard deviation of each parameter's prior. It is 0 for those that are held at 0.
    pub priors: Vec<f64>,
    constraints: DMatrix<f64>,
    /// The inverse of the Cholesky factor of A for the shared parameters.
    inverse_factor: DMatrix<f64>,
    /// The inverse square root of A's diagonal.
    pub scales: Vec<f64>,
    pub weak_modes: usize,
}

fn weight(prior: f64) -> f64 {
    if prior > 0.0 { prior.powi(-2) } else { HELD }
}

fn singular() -> Error {
    Error::NotConverged("its equations are singular".into())
}

/// Returns the inverse of the Cholesky factor of `matrix`, with the weights of the `priors` added to its diagonal.
fn inverse_factor(mut matrix: DMatrix<f64>, priors: &[f64]) -> Result<DMatrix<f64>, Error> {
    let mut inverse = DMatrix::identity(matrix.nrows(), matrix.ncols());
    (0..matrix.nrows()).for_each(|i| matrix[(i, i)] += weight(priors[i]));
    matrix.cholesky().ok_or_else(singular)?.l_dirty().solve_lower_triangular_mut(&mut inverse);
    Ok(inverse)
}

/// Returns the penalty on each combination of the `layers`' parameters that the tracks hardly see, and their number.
/// Such a *weak mode* is an eigenvector whose eigenvalue is below `threshold`, once the `others` are eliminated from
/// the matrix `shared` and its diagonal is scaled to 1.
fn constraints(
    shared: &DMatrix<f64>,
    priors: &[f64],
    layers: &[usize],
    threshold: f64,
) -> Result<(DMatrix<f64>, usize), Error> {
    let mut penalty = DMatrix::zeros(shared.nrows(), shared.ncols());
    if layers.is_empty() {
        return Ok((penalty, 0));
    }
    let others =
        Vec::from_iter((0..shared.nrows()).filter(|i| priors[*i] > 0.0 && !layers.contains(i)));
    let mut reduced = shared.select_rows(layers).select_columns(layers);
    let roots = reduced.diagonal().map(f64::sqrt);
    if !others.is_empty() {
        let (coupling, mut own) = (
            shared.select_rows(&others).select_columns(layers),
            shared.select_rows(&others).select_columns(&others),
        );
        others.iter().enumerate().for_each(|(i, &index)| own[(i, i)] += weight(priors[index]));
        reduced -= coupling.tr_mul(&own.cholesky().ok_or_else(singular)?.solve(&coupling));
    }
    let eigen =
        reduced.map_with_location(|i, j, value| value / (roots[i] * roots[j])).symmetric_eigen();
    let weak =
        Vec::from_iter((0..layers.len()).filter(|&mode| eigen.eigenvalues[mode] < threshold));
    for &mode in &weak {
        let vector = eigen.eigenvectors.column(mode).component_mul(&roots);
        for (i, &row) in layers.iter().enumerate() {
            layers
                .iter()
                .enumerate()
                .for_each(|(j, &column)| penalty[(row, column)] += vector[i] * vector[j]);
        }
    }
    Ok((penalty, weak.len()))
}

impl<'a> System<'a> {
    /// Prepares the `equations` for solving. A shared parameter is held at 0 unless the tracks halve the variance of
    /// its prior. `threshold` is the eigenvalue below which a mode is weak. If `narrows_layers`, their priors get the
    /// widths that the tracks show.
    pub fn new(
        equations: &'a Equations,
        parameters: &Parameters,
        mut priors: Vec<f64>,
        threshold: f64,
        narrows_layers: bool,
    ) -> Result<Self, Error> {
        let (size, diagonal) = (parameters.shared(), equations.diagonal());
        let shared = equations.corner(size);
        let mut variances =
            Vec::from_iter((0..size).map(|i| 1.0 / (diagonal[i] + weight(priors[i]))));
        let is_undetermined =
            |prior: f64, variance: f64| prior > 0.0 && variance > 0.5 * prior * prior;
        let (constraints, weak_modes) = loop {
            for (prior, &variance) in priors.iter_mut().zip(&variances) {
                *prior *= f64::from(!is_undetermined(*prior, variance));
            }
            let layers = parameters.layers().flat_map(|layer| parameters.movements(layer));
            let found = constraints(
                &shared,
                &priors,
                &Vec::from_iter(layers.filter(|&i| priors[i] > 0.0)),
                threshold,
            )?;
            variances = inverse_factor(&shared + &found.0, &priors)?
                .column_iter()
                .map(|column| column.norm_squared())
                .collect();
            if !priors
                .iter()
                .zip(&variances)
                .any(|(&prior, &variance)| is_undetermined(prior, variance))
            {
                break found;
            }
        };
        let constrained = &shared + &constraints;
        if narrows_layers {
            let [gradient, values] = [&equations.gradient(), &parameters.values]
                .map(|all| DVector::from_column_slice(&all[..size]));
            narrow_layers(parameters, &constrained, &(gradient + shared * values), &mut priors);
        }
        let scales = diagonal
            .iter()
            .zip(&priors)
            .map(|(own, &prior)| (own + weight(prior)).sqrt().recip())
            .collect();
        Ok(Self {
            inverse_factor: inverse_factor(constrained, &priors)?,
            equations,
            priors,
            constraints,
            scales,
            weak_modes,
        })
    }

    /// Returns L⁻¹ `vector`, or L⁻ᵀ `vector` if `is_transposed`, for the preconditioner L Lᵀ.
    fn precondition(&self, vector: &[f64], is_transposed: bool) -> Vec<f64> {
        let size = self.inverse_factor.nrows();
        let shared = DVector::from_column_slice(&vector[..size]);
        let shared = if is_transposed {
            self.inverse_factor.tr_mul(&shared)
        } else {
            &self.inverse_factor * shared
        };
        let modules =
            vector.iter().zip(&self.scales).skip(size).map(|(value, scale)| value * scale);
        shared.iter().copied().chain(modules).collect()
    }

    /// Adds `factor` (P + C) `vector` to `sum`.
    fn add_penalties(&self, sum: &mut [f64], factor: f64, vector: &[f64]) {
        (0..sum.len()).for_each(|i| sum[i] += factor * weight(self.priors[i]) * vector[i]);
        let constrained =
            &self.constraints * DVector::from_column_slice(&vector[..self.constraints.nrows()]);
        sum.iter_mut().zip(&constrained).for_each(|(sum, term)| *sum += factor * term);
    }

    /// Returns A⁻¹ `right`. The square of the preconditioned residual ends below `tolerance`, in units of χ².
    pub fn solve(&self, right: &[f64], tolerance: f64) -> Result<Vec<f64>, Error> {
        let right = self.precondition(right, false);
        if dot(&right, &right) <= tolerance {
            return Ok(self.precondition(&right, true));
        }
        let start = vec![0.0; right.len()];
        let executor = Executor::new(self, ConjugateGradient::<_, f64>::new(right));
        let outcome = executor
            .configure(|state| state.param(start).max_iters(MAX_STEPS).target_cost(tolerance))
            .run();
        let outcome = outcome.map_err(|cause| Error::NotConverged(cause.to_string()))?;
        let solution = outcome
            .state
            .get_param()
            .filter(|solution| solution.iter().all(|value| value.is_finite()));
        Ok(self.precondition(solution.ok_or_else(singular)?, true))
    }

    /// Returns the values that minimize χ², if the equations were summed at `values`, and the fall of the tracks' χ²
    /// that the step would give at a minimum, which measures its length.
    pub fn minimum(&self, values: &[f64], tolerance: f64) -> Result<(Vec<f64>, f64), Error> {
        // Parameters that are held go to 0 first.
        let to_zero = Vec::from_iter(
            values
                .iter()
                .zip(&self.priors)
                .map(|(value, &prior)| if prior > 0.0 { 0.0 } else { -value }),
        );
        let start = Vec::from_iter(values.iter().zip(&to_zero).map(|(value, step)| value + step));
        let mut right = self.equations.gradient();
        right.iter_mut().zip(self.equations.times(&to_zero)).for_each(|(sum, term)| *sum -= term);
        self.add_penalties(&mut right, -1.0, &start);
        let step = self.without_held(self.solve(&right, tolerance)?);
        let length = dot(&step, &self.equations.times(&step));
        Ok((start.iter().zip(step).map(|(value, step)| value + step).collect(), length))
    }

    /// Returns the solution for a replica of the gradient, with priors that are drawn at random too.
    pub fn replica(&self, replica: usize, tolerance: f64) -> Result<Vec<f64>, Error> {
        let (mut right, mut random) =
            (self.equations.replica(replica), fastrand::Rng::with_seed(replica as u64));
        for (sum, prior) in right.iter_mut().zip(&self.priors).filter(|(_, prior)| **prior > 0.0) {
            *sum += if random.bool() { 1.0 } else { -1.0 } / prior;
        }
        Ok(self.without_held(self.solve(&right, tolerance)?))
    }

    fn without_held(&self, mut solution: Vec<f64>) -> Vec<f64> {
        solution
            .iter_mut()
            .zip(&self.priors)
            .filter(|(_, prior)| **prior == 0.0)
            .for_each(|(value, _)| *value = 0.0);
        solution
    }
}

/// Multiplies by the preconditioned matrix L⁻¹ A L⁻ᵀ.
impl Operator for &System<'_> {
    type Param = Vec<f64>;
    type Output = Vec<f64>;

    fn apply(&self, vector: &Vec<f64>) -> Result<Vec<f64>, argmin::core::Error> {
        let vector = self.precondition(vector, true);
        let mut product = self.equations.times(&vector);
        self.add_penalties(&mut product, 1.0, &vector);
        Ok(self.precondition(&product, false))
    }
}
