//! A track as a linear model of its residuals.
//!
//! The residuals r are taken against a trajectory that is not scattered. They are r = Σ gₖ aₖ + ε, where the *local
//! parameters* aₖ are the track's five parameters and its scattering angles, and ε are the errors of the
//! measurements. Eliminating the aₖ leaves χ² = rᵀ W r, with a *weight matrix* W that correlates all hits. That is
//! Millepede's reduction (V. Blobel, NIM A 566 (2006) 5), for a track model like that of general broken lines
//! (C. Kleinwort, NIM A 673 (2012) 107).

use algebra::Vector3;

/// The number of standard deviations beyond which a track is taken not to come from the beam.
const MAX_BEAM_PULL: f64 = 4.0;

/// The number of standard deviations of χ² beyond which a track gets less weight in a fit of positions.
pub(crate) const OUTLIER: f64 = 3.0;

/// What a [`Row`] measures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Source {
    /// The local coordinate `axis` of a measurement, on the module with the index `module`.
    Hit { measurement: u32, module: u32, axis: usize },
    /// The transverse distance from the beam line.
    BeamLine,
    /// An angle against a test beam.
    BeamDirection,
}

/// One measured coordinate of a track.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub source: Source,
    /// The measured value minus that of the reference trajectory.
    pub residual: f64,
    pub variance: f64,
    /// The measured value of a hit.
    pub measured: f64,
    /// The derivative of the coordinate with respect to a global displacement of the track.
    pub gradient: Vector3<f64>,
    /// The track's global position, minus the centre of the module if the row is of a hit.
    pub lever: Vector3<f64>,
    /// The track's direction, in the axes of the module if the row is of a hit.
    pub direction: Vector3<f64>,
}

/// A track parameter or a scattering angle.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LocalParameter {
    /// Its variance before the fit. That of a track parameter is far above what the hits leave.
    pub variance: f64,
    /// The first row that depends on it.
    pub first_row: usize,
    /// The index of the layer, if it is an angle of scattering in a module that has a hit.
    pub layer: Option<u32>,
    /// The r and z of the scattering, in mm.
    pub position: [f64; 2],
}

#[derive(Clone, Debug)]
pub(crate) struct LinearTrack {
    pub rows: Vec<Row>,
    pub locals: Vec<LocalParameter>,
    /// The vector gₖ of each local parameter, one after the other.
    derivatives: Vec<f64>,
    /// The matrix W, row by row.
    weights: Vec<f64>,
    /// The vector W r.
    pub weighted: Vec<f64>,
    pub chi2: f64,
    pub ndf: f64,
    /// Whether the leading rows, which tie the track to the beam, are part of W.
    pub is_from_beam: bool,
    /// The error of the track's z at the beam line, in mm.
    pub z_error: f64,
    /// A number that tracks share if their errors are correlated, as those of one collision are.
    pub group: u64,
}

#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl LinearTrack {
    /// Returns the fitted track, or `None` if its hits leave no degree of freedom. `derivatives` has those of all
    /// `rows` for each of the `locals`, which are ordered along the track.
    #[inline(always)]
    pub fn fit(rows: Vec<Row>, locals: Vec<LocalParameter>, derivatives: Vec<f64>) -> Option<Self> {
        let n = rows.len();
        let mut track = Self {
            weights: vec![0.0; n * n],
            weighted: vec![0.0; n],
            rows,
            locals,
            derivatives,
            chi2: 0.0,
            ndf: n as f64,
            is_from_beam: false,
            z_error: 0.0,
            group: 0,
        };
        for i in 0..n {
            track.weights[i * n + i] = 1.0 / track.rows[i].variance;
        }
        // Going backwards, each parameter changes only the rows after it.
        let (derivatives, mut scratch) = (std::mem::take(&mut track.derivatives), vec![0.0; n]);
        for k in (0..track.locals.len()).rev() {
            let LocalParameter { variance, first_row, .. } = track.locals[k];
            let share =
                track.eliminate(&derivatives[k * n..][..n], first_row, variance, &mut scratch);
            if k < detray::parameters::SIZE {
                track.ndf -= share;
            }
        }
        track.derivatives = derivatives;
        track.weigh();
        let beam =
            track.rows.iter().take_while(|row| !matches!(row.source, Source::Hit { .. })).count();
        let is_near =
            |i: usize| track.weighted[i].powi(2) <= MAX_BEAM_PULL.powi(2) * track.weight(i, i);
        track.is_from_beam = beam > 0 && (0..beam).all(is_near);
        for i in 0..if track.is_from_beam { 0 } else { beam } {
            let unit = Vec::from_iter((0..n).map(|j| f64::from(i == j)));
            track.ndf -= track.eliminate(&unit, 0, f64::INFINITY, &mut scratch);
            track.weigh();
        }
        (track.ndf > 0.5 && track.chi2.is_finite()).then_some(track)
    }

    /// Frees the parameter with the derivatives `g` and this prior `variance`, by the Sherman–Morrison formula
    /// W ← W − W g gᵀ W / (gᵀ W g + 1/variance). Returns the share of a degree of freedom that it takes.
    #[inline(always)]
    fn eliminate(&mut self, g: &[f64], first: usize, variance: f64, scratch: &mut [f64]) -> f64 {
        let (n, y) = (self.rows.len(), &mut scratch[first..]);
        y.fill(0.0);
        for i in first..n {
            for (y, weight) in y.iter_mut().zip(&self.weights[i * n + first..(i + 1) * n]) {
                *y += weight * g[i];
            }
        }
        let information = dot(y, &g[first..]);
        let inverse = 1.0 / (information + 1.0 / variance);
        for i in first..n {
            let factor = y[i - first] * inverse;
            for (weight, y) in self.weights[i * n + first..(i + 1) * n].iter_mut().zip(&*y) {
                *weight -= factor * y;
            }
        }
        information * inverse
    }

    #[inline(always)]
    fn weigh(&mut self) {
        let residuals = Vec::from_iter(self.rows.iter().map(|row| row.residual));
        self.weighted = self.times_weights(&residuals);
        self.chi2 = dot(&self.weighted, &residuals);
    }

    /// Returns W `vector`.
    #[inline(always)]
    pub fn times_weights(&self, vector: &[f64]) -> Vec<f64> {
        let mut product = vec![0.0; vector.len()];
        for (i, factor) in vector.iter().enumerate() {
            for (sum, weight) in product.iter_mut().zip(self.weights_of(i)) {
                *sum += weight * factor;
            }
        }
        product
    }

    /// Returns row `i` of W.
    #[inline(always)]
    pub fn weights_of(&self, i: usize) -> &[f64] {
        &self.weights[i * self.rows.len()..][..self.rows.len()]
    }

    #[inline(always)]
    pub fn weight(&self, i: usize, j: usize) -> f64 {
        self.weights_of(i)[j]
    }

    /// Returns the derivatives of all rows with respect to the local parameter `k`.
    pub fn derivatives(&self, k: usize) -> &[f64] {
        &self.derivatives[k * self.rows.len()..][..self.rows.len()]
    }

    /// Returns the residual of row `i` against the track that is fitted without it.
    pub fn unbiased_residual(&self, i: usize) -> f64 {
        self.weighted[i] / self.weight(i, i)
    }

    /// Returns the track's weight in a fit of many. It is below 1 if χ² is too high by more than this number of
    /// `standard_deviations`, so that no track has more influence than that.
    pub fn robust_weight(&self, standard_deviations: f64) -> f64 {
        ((self.ndf + standard_deviations * (2.0 * self.ndf).sqrt()) / self.chi2.abs()).min(1.0)
    }
}
