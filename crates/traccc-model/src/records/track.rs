//! Track candidates, fitted tracks, and their hits and states.

use algebra::{Gap, Integer, Real, Symmetric5};
use detray::parameters::{QOP, SIZE, THETA};

/// A track candidate: the outcome of following one seed.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Candidate<I: Integer = u32> {
    /// The number of hits, or 0 if the seed gave no candidate.
    pub hits: I,
    /// The number of modules crossed without a hit.
    pub holes: I,
    /// The number of hits that an earlier fit has dropped. They count towards `fit.max_outliers`.
    pub outliers: I,
    /// One bit for each of the first 32 hits, from the inside out. It is set if the track may turn
    /// sharply at that hit.
    pub kinks: I,
    /// The score by which track finding ranks the candidate, mapped to an integer that sorts in the
    /// same order.
    pub merit: I,
    /// The index of the event in its batch.
    pub event: I,
    /// The index of the module on which the outward search found its last hit.
    pub last_module: I,
}

algebra::pod!(Candidate<I: Integer> { hits, holes, outliers, kinks, merit, event, last_module });
algebra::wide!(Candidate<I: Integer> { hits, holes, outliers, kinks, merit, event, last_module });

impl Candidate {
    /// Returns a key that is greater for the better candidate, and never 0. Of two candidates with
    /// equal `merit`, the one with the lower index `seed` is the better.
    #[inline(always)]
    pub fn rank(merit: u32, seed: u32) -> u64 {
        u64::from(merit) << 32 | u64::from(!seed)
    }
}

/// The outcome of a track fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FitStatus {
    /// The fit succeeded, and the track's parameters are valid.
    Fitted = 0,
    /// The track could not be propagated to one of its hits.
    PropagationFailed = 1,
    /// A result was not finite, or a variance was not positive.
    NumericalFailure = 2,
    /// All hits were fitted, but the closest approach to the z axis lies outside the detector, as
    /// it may for a track almost along that axis. The χ² and the states are valid, but there are no
    /// perigee parameters.
    NoPerigee = 3,
    /// The hits do not determine all parameters, as with parallel strips or fewer than five
    /// measured coordinates. The χ² is valid. The undetermined parameters keep the initial estimate
    /// and the large error that the fit started with.
    Undetermined = 4,
    /// The fit succeeded, but the track may be a ghost: its strips have only two angles, and another track has the
    /// same hits at one of them. Its projection along either kind of strip is that of a real particle.
    Ambiguous = 5,
}

/// A fitted track, as the kernels store it. If the fit failed, its parameters, covariance and χ²
/// are 0.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Track<S: Real> {
    /// The perigee parameters with respect to the z axis: d0 and z0 in mm, φ and θ in rad, and q/p
    /// in e/GeV. On a reference plane, its two coordinates take the place of d0 and z0.
    pub parameters: [S; SIZE],
    /// The covariance of the perigee parameters.
    pub covariance: Symmetric5<S>,
    /// The χ² of the fit.
    pub chi2: S,
    /// The index of the track's first [`Hit`] among those of its event.
    pub first_hit: u32,
    /// The number of hits.
    pub hits: u32,
    /// The number of modules crossed without a hit.
    pub holes: u32,
    /// The number of hits that the fit dropped as outliers.
    pub outliers: u32,
    /// The outcome of the fit, as the value of a [`FitStatus`].
    pub status: u32,
    /// The total number of coordinates that the hits measure.
    pub dimensions: u32,
    /// The number of degrees of freedom: `dimensions` minus the number of parameters that the hits
    /// determine.
    pub ndf: u32,
    /// The hits at which the track has a kink, as in [`Candidate::kinks`].
    pub kinks: u32,
    /// Padding, which fills the record up to its alignment in single precision.
    pub padding: [u32; 3],
    /// The further padding that double precision needs.
    pub gap: Gap<S, 3>,
}

algebra::pod!(Track<S: Real> {
    parameters, covariance, chi2, first_hit, hits, holes, outliers, status, dimensions, ndf, kinks, padding, gap
});

/// A measurement on a track, as the kernels store it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Hit<S: Real> {
    /// The local position on the module, in mm.
    pub local: [S; 2],
    /// The index of the measurement among those of its event, which are ordered by module.
    pub measurement: u32,
    /// The index of the module in the geometry.
    pub module: u32,
    /// Padding, which fills the record up to its alignment.
    pub gap: Gap<S, 2>,
}

algebra::pod!(Hit<S: Real> { local, measurement, module, gap });

impl<S: Real> Track<S> {
    /// Returns whether the fit succeeded, so that the parameters are valid.
    #[inline(always)]
    pub fn is_fitted(&self) -> bool {
        self.status == FitStatus::Fitted as u32
    }

    /// Returns the transverse momentum of a fitted track in GeV, assuming unit charge.
    #[inline(always)]
    pub fn pt(&self) -> S {
        self.parameters[THETA].sin_cos().0 / self.parameters[QOP].abs()
    }

    /// Returns whether the fit reached every hit without failing, so that the track's [`State`]s
    /// are valid.
    #[inline(always)]
    pub fn has_states(&self) -> bool {
        self.status != FitStatus::PropagationFailed as u32
            && self.status != FitStatus::NumericalFailure as u32
    }
}

/// The smoothed state of a track on one of its modules, estimated from all its hits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct State<S: Real> {
    /// The bound parameters: the two local coordinates in mm, φ and θ in rad, and q/p in e/GeV.
    pub parameters: [S; SIZE],
    /// The covariance of the bound parameters.
    pub covariance: Symmetric5<S>,
    /// The measured position minus the track's, in mm. It is 0 for a coordinate that is not
    /// measured.
    pub residual: [S; 2],
    /// The variance of the residual, in mm². It is 0 for a coordinate that is not measured.
    pub residual_variance: [S; 2],
    /// The measured position minus that of the track fitted without this hit, in mm, or 0 if it is not measured.
    pub unbiased_residual: [S; 2],
    /// The variance of that residual, in mm², or 0 if it is not measured.
    pub unbiased_variance: [S; 2],
    /// The variance of the measured position as the fit used it, in mm², or 0 if it is not measured.
    pub measurement_variance: [S; 2],
    /// The amount by which the track's χ² would fall without this hit.
    pub chi2: S,
}

algebra::pod!(State<S: Real> { parameters, covariance, residual, residual_variance, unbiased_residual, unbiased_variance, measurement_variance, chi2 });
