//! Track candidates, fitted tracks, and their hits and states.

use algebra::{Gap, Integer, Real, Symmetric5};

/// What became of a seed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Candidate<I: Integer = u32> {
    /// 0 if nothing did.
    pub hits: I,
    pub holes: I,
    /// The hits that an earlier fit has dropped from it. They count towards `max_outliers`.
    pub outliers: I,
    /// Its score, as an integer in the same order.
    pub merit: I,
    pub event: I,
    /// Where the outward leg had its last hit.
    pub last_module: I,
}

algebra::pod!(Candidate<I: Integer> { hits, holes, outliers, merit, event, last_module });
algebra::wide!(Candidate<I: Integer> { hits, holes, outliers, merit, event, last_module });

impl Candidate {
    /// Greater for the better candidate, and never 0. A tie goes to the earlier seed.
    #[inline(always)]
    pub fn rank(merit: u32, seed: u32) -> u64 {
        u64::from(merit) << 32 | u64::from(!seed)
    }
}

/// How a fit ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FitStatus {
    /// The parameters are good.
    Fitted = 0,
    /// The track could not be carried to one of its hits.
    PropagationFailed = 1,
    /// A result was not finite, or a variance not positive.
    NumericalFailure = 2,
    /// All hits are fitted, but the track comes nearest to the z axis outside the detector, as one
    /// along that axis may. Its χ² and its states are good, and it has no parameters.
    NoPerigee = 3,
    /// The hits do not determine all parameters, as with parallel strips or fewer than five measured
    /// coordinates. The track's χ² is good. The parameters that its hits leave free keep the guess and
    /// the broad error that the fit started with.
    Undetermined = 4,
}

/// A fitted track. If the fit failed, its numbers are 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Track<S: Real> {
    /// d0, z0, φ, θ, q/p.
    pub parameters: [S; 5],
    /// Of those.
    pub covariance: Symmetric5<S>,
    /// Of the fit.
    pub chi2: S,
    /// Among the hits of its event.
    pub first_hit: u32,
    /// How many it has.
    pub hits: u32,
    /// Modules crossed without a hit.
    pub holes: u32,
    /// Hits that the fit dropped.
    pub outliers: u32,
    /// A [`FitStatus`].
    pub status: u32,
    /// The coordinates that its hits measure.
    pub dimensions: u32,
    /// The degrees of freedom: those coordinates, less the parameters that they determine.
    pub ndf: u32,
    /// Padding.
    pub gap: Gap<S, 3>,
}

algebra::pod!(Track<S: Real> {
    parameters, covariance, chi2, first_hit, hits, holes, outliers, status, dimensions, ndf, gap
});

/// A measurement on a track.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Hit<S: Real> {
    /// mm.
    pub local: [S; 2],
    /// Among the measurements of its event, by module.
    pub measurement: u32,
    /// Among the modules of the geometry.
    pub module: u32,
    /// Padding.
    pub gap: Gap<S, 2>,
}

algebra::pod!(Hit<S: Real> { local, measurement, module, gap });

impl<S: Real> Track<S> {
    /// Whether its parameters are good.
    #[inline(always)]
    pub fn is_fitted(&self) -> bool {
        self.status == FitStatus::Fitted as u32
    }

    /// Of a fitted track of unit charge, in GeV.
    #[inline(always)]
    pub fn pt(&self) -> S {
        self.parameters[3].sin_cos().0 / self.parameters[4].abs()
    }

    #[inline(always)]
    pub fn has_states(&self) -> bool {
        self.status != FitStatus::PropagationFailed as u32
            && self.status != FitStatus::NumericalFailure as u32
    }
}

/// A track on one of its modules, from all of its hits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct State<S: Real> {
    /// local0, local1, φ, θ, q/p.
    pub parameters: [S; 5],
    pub covariance: Symmetric5<S>,
    /// The measurement less the track. Both this and its variance are 0 where nothing is measured.
    pub residual: [S; 2],
    pub residual_variance: [S; 2],
    pub chi2: S,
}

algebra::pod!(State<S: Real> { parameters, covariance, residual, residual_variance, chi2 });
