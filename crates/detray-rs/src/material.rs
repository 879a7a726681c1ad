//! Material, and what it does to a charged particle.
//!
//! The formulas are those of the Particle Data Group's review "Passage of particles through matter".

use algebra::{Real, Scalar, Symmetric5};

use crate::parameters::{ANGLE_U, SIZE};
use crate::{FreeState, Sense};

/// GeV.
const ELECTRON_MASS: f64 = 0.510_998_95e-3;
/// Bethe's K = 4π N_A r_e² m_e, in GeV mm²/mol.
#[cfg(feature = "std")]
const BETHE_K: f64 = 30.7075e-3;

/// A substance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// mm.
    pub radiation_length: f64,
    /// Z.
    pub atomic_number: f64,
    /// mol/mm³.
    pub molar_density: f64,
    /// The nuclear interaction length in mm, or 0 if it is not known. No effect here depends on it.
    pub interaction_length: f64,
    /// In g/mol, or 0 if it is not known. No effect here depends on it.
    pub molar_mass: f64,
}

impl Material {
    /// Crystalline silicon.
    pub const SILICON: Self =
        Self::new(93.7, 14.0, 8.2925e-5).with_nuclear_properties(465.2, 28.0855);
    /// Beryllium, as in a beam pipe.
    pub const BERYLLIUM: Self =
        Self::new(352.8, 4.0, 2.0506e-4).with_nuclear_properties(421.0, 9.0122);
    /// Tungsten, as in a sense wire.
    pub const TUNGSTEN: Self =
        Self::new(3.504, 74.0, 1.0498e-4).with_nuclear_properties(99.46, 183.84);

    /// A substance; the fields give the units.
    pub const fn new(radiation_length: f64, atomic_number: f64, molar_density: f64) -> Self {
        Self {
            radiation_length,
            atomic_number,
            molar_density,
            interaction_length: 0.0,
            molar_mass: 0.0,
        }
    }

    /// The same, with these two fields known.
    pub const fn with_nuclear_properties(self, interaction_length: f64, molar_mass: f64) -> Self {
        Self { interaction_length, molar_mass, ..self }
    }
}

/// A thin sheet of material, reduced to the numbers that its effects need.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Slab<S: Scalar> {
    radiation_lengths: S,
    /// Landau's ξ at β = 1, in GeV.
    xi: S,
    /// (2 m_e/I)², with I the mean excitation energy.
    excitation: S,
    /// (ħω_p/I)²/e: the density effect sets in where this times (βγ)² passes 1.
    polarisation: S,
}

algebra::pod!(Slab<S: Scalar> { radiation_lengths, xi, excitation, polarisation });
algebra::wide!(Slab<S: Scalar> { radiation_lengths, xi, excitation, polarisation });

/// What one crossing of material does to a particle of unit charge.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Interaction<S> {
    /// The variance of the scattering angle in one plane, rad².
    pub angle_variance: S,
    /// The mean energy lost, as a share of the momentum: q/p grows by this share.
    pub momentum_loss: S,
    /// The standard deviation of that share.
    pub straggling: S,
}

impl<S: Scalar> Interaction<S> {
    /// Widens the `covariance` of a track's curvilinear parameters, and takes the mean loss from its
    /// `state`, or gives it back. `qop` is the one that the effects were taken at. Only `lanes` change.
    #[inline(always)]
    pub fn apply(
        &self,
        lanes: S::Mask,
        state: &mut FreeState<S>,
        covariance: &mut Symmetric5<S>,
        qop: S,
        sense: Sense,
    ) {
        let added = [self.angle_variance, self.angle_variance, (qop * self.straggling).squared()];
        for i in ANGLE_U..SIZE {
            let variance = &mut covariance[(i, i)];
            variance.set_if(lanes, *variance + added[i - ANGLE_U]);
        }
        let loss = S::HALF.lesser(self.momentum_loss) * sense.sign();
        state.qop.set_if(lanes, loss.mul_add(state.qop, state.qop));
    }
}

impl Slab<f64> {
    /// No material.
    pub const VACUUM: Self =
        Self { radiation_lengths: 0.0, xi: 0.0, excitation: 1.0, polarisation: 0.0 };

    /// A sheet `thickness` mm thick.
    #[cfg(feature = "std")]
    pub fn new(material: Material, thickness: f64) -> Self {
        let electrons = material.atomic_number * material.molar_density;
        if electrons <= 0.0 {
            return Self {
                radiation_lengths: thickness / material.radiation_length,
                ..Self::VACUUM
            };
        }
        // I = 16 eV Z^0.9, and ħω_p = 28.816 eV √(mol of electrons per cm³).
        let excitation = 16e-9 * libm::pow(material.atomic_number, 0.9);
        let plasma = 28.816e-9 * (1e3 * electrons).sqrt();
        Self {
            radiation_lengths: thickness / material.radiation_length,
            xi: 0.5 * BETHE_K * electrons * thickness,
            excitation: (2.0 * ELECTRON_MASS / excitation).powi(2),
            polarisation: (plasma / excitation).powi(2) / core::f64::consts::E,
        }
    }

    /// The nearest slab in another precision.
    pub fn cast<S: Real>(&self) -> Slab<S> {
        Slab {
            radiation_lengths: S::of(self.radiation_lengths),
            xi: S::of(self.xi),
            excitation: S::of(self.excitation),
            polarisation: S::of(self.polarisation),
        }
    }
}

impl<S: Scalar> Slab<S> {
    /// The thickness in radiation lengths.
    #[inline(always)]
    pub fn radiation_lengths(&self) -> S {
        self.radiation_lengths
    }

    /// The effects on a particle of `mass` (GeV) and `qop` (1/GeV), whose path in the slab is
    /// `stretch` times its thickness.
    #[inline(always)]
    pub fn interact(&self, mass: S, qop: S, stretch: S) -> Interaction<S> {
        // Above 100 TeV nothing changes any more, and q/p = 0 stays finite.
        let inverse_p = qop.abs().greater(S::of(1e-5));
        let inverse_beta_gamma2 = (mass * inverse_p).squared();
        let inverse_beta2 = S::ONE + inverse_beta_gamma2;
        let inverse_beta = inverse_beta2.sqrt();

        // Highland: θ₀ = 13.6 MeV/(βp) √t (1 + 0.038 ln(t/β²)).
        let t = self.radiation_lengths * stretch * inverse_beta2;
        let log_term = S::of(0.038).mul_add(t.greater(S::of(1e-6)).ln(), S::ONE);
        let angle_variance = (S::of(13.6e-3) * inverse_p * log_term).squared() * t;

        // Bethe: ΔE = ξ (ln(2 m_e β²γ² T_max/I²) − 2β² − δ), with δ = ln(1 + (βγ ħω_p/I)²/e), which
        // has the right limit at both ends.
        let beta_gamma2 = S::ONE / inverse_beta_gamma2;
        let ratio = S::of(ELECTRON_MASS) / mass;
        let gamma = inverse_beta * beta_gamma2 * mass * inverse_p;
        let recoil = ratio.mul_add(S::TWO.mul_add(gamma, ratio), S::ONE);
        let screened = recoil * (self.polarisation + inverse_beta_gamma2);
        let log_term = (self.excitation * (beta_gamma2 / screened)).ln();
        let xi = self.xi * stretch;
        let energy = xi * log_term.mul_add(inverse_beta2, -S::TWO).greater(S::ZERO);

        // Δp = ΔE/β. Landau's full width at half maximum is 4ξ, which is 1.7ξ as a Gaussian's σ.
        let share = inverse_p * inverse_beta;
        Interaction {
            angle_variance,
            momentum_loss: energy * share,
            straggling: S::of(1.7) * xi * inverse_beta2 * share,
        }
    }
}
