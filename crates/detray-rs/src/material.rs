//! Material, and its effects on a charged particle: multiple scattering and ionisation loss.
//!
//! The formulas are those of the Particle Data Group's review "Passage of particles through
//! matter".

use algebra::{Real, Scalar, Symmetric5};

use crate::parameters::{ANGLE_U, SIZE};
use crate::{FreeState, Sense};

/// The electron mass m_e, in GeV.
const ELECTRON_MASS: f64 = 0.510_998_95e-3;
/// The coefficient K = 4π N_A r_e² m_e of the Bethe formula, in GeV mm²/mol.
#[cfg(feature = "std")]
const BETHE_K: f64 = 30.7075e-3;

/// The bulk properties of a material.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Material {
    /// The radiation length X₀, in mm.
    pub radiation_length: f64,
    /// The atomic number Z.
    pub atomic_number: f64,
    /// The molar density, in mol/mm³.
    pub molar_density: f64,
    /// The nuclear interaction length in mm, or 0 if it is unknown. It is kept only to be written
    /// to detray's files, and does not affect propagation.
    pub interaction_length: f64,
    /// The molar mass in g/mol, or 0 if it is unknown. It is kept only to be written to detray's
    /// files, and does not affect propagation.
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

    /// Creates a material from its radiation length (mm), atomic number and molar density
    /// (mol/mm³).
    pub const fn new(radiation_length: f64, atomic_number: f64, molar_density: f64) -> Self {
        Self {
            radiation_length,
            atomic_number,
            molar_density,
            interaction_length: 0.0,
            molar_mass: 0.0,
        }
    }

    /// Returns the material with its nuclear interaction length (mm) and molar mass (g/mol) set.
    pub const fn with_nuclear_properties(self, interaction_length: f64, molar_mass: f64) -> Self {
        Self { interaction_length, molar_mass, ..self }
    }
}

/// A thin slab of material, reduced to the four numbers that scattering and energy loss depend on.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
pub struct Slab<S: Scalar> {
    /// The thickness in radiation lengths, x/X₀.
    radiation_lengths: S,
    /// The Landau width ξ = (K/2) Z n x at β = 1, in GeV, for the molar density n and the thickness
    /// x.
    xi: S,
    /// (2 m_e/I)², where I is the mean excitation energy.
    excitation: S,
    /// (ħω_p/I)²/e, where ħω_p is the plasma energy and e is Euler's number. The density effect
    /// sets in where this times (βγ)² exceeds 1.
    density_effect: S,
}

algebra::pod!(Slab<S: Scalar> { radiation_lengths, xi, excitation, density_effect });
algebra::wide!(Slab<S: Scalar> { radiation_lengths, xi, excitation, density_effect });

/// The effects of one passage through material on a particle of unit charge.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Interaction<S> {
    /// The variance θ₀² of the multiple-scattering angle projected onto a plane, in rad².
    pub angle_variance: S,
    /// The mean relative loss of momentum by ionisation, Δp/p. |q/p| grows by this fraction.
    pub momentum_loss: S,
    /// The standard deviation of Δp/p, from energy-loss straggling.
    pub straggling: S,
}

impl<S: Scalar> Interaction<S> {
    /// Applies the effects to the tracks in `lanes`. `qop` is the q/p that they were computed for.
    ///
    /// Scattering and straggling are added to the curvilinear `covariance`. The mean momentum loss,
    /// limited to half of the momentum, is subtracted from `state` in forward propagation and
    /// restored in backward propagation.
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
    /// A slab that has no effect.
    pub const VACUUM: Self =
        Self { radiation_lengths: 0.0, xi: 0.0, excitation: 1.0, density_effect: 0.0 };

    /// Creates a slab of `material` that is `thickness` mm thick.
    #[cfg(feature = "std")]
    pub fn new(material: Material, thickness: f64) -> Self {
        let electron_density = material.atomic_number * material.molar_density;
        if electron_density <= 0.0 {
            return Self {
                radiation_lengths: thickness / material.radiation_length,
                ..Self::VACUUM
            };
        }
        // I = 16 eV Z^0.9, and ħω_p = 28.816 eV √(mol of electrons per cm³).
        let excitation = 16e-9 * libm::pow(material.atomic_number, 0.9);
        let plasma = 28.816e-9 * (1e3 * electron_density).sqrt();
        Self {
            radiation_lengths: thickness / material.radiation_length,
            xi: 0.5 * BETHE_K * electron_density * thickness,
            excitation: (2.0 * ELECTRON_MASS / excitation).powi(2),
            density_effect: (plasma / excitation).powi(2) / core::f64::consts::E,
        }
    }

    /// Converts the slab to the precision `S`.
    pub fn cast<S: Real>(&self) -> Slab<S> {
        Slab {
            radiation_lengths: S::of(self.radiation_lengths),
            xi: S::of(self.xi),
            excitation: S::of(self.excitation),
            density_effect: S::of(self.density_effect),
        }
    }
}

impl<S: Scalar> Slab<S> {
    /// Returns the thickness in radiation lengths, x/X₀.
    #[inline(always)]
    pub fn radiation_lengths(&self) -> S {
        self.radiation_lengths
    }

    /// Returns the Landau width ξ at β = 1, in GeV.
    #[inline(always)]
    pub(crate) fn xi(&self) -> S {
        self.xi
    }

    /// Creates a slab of this thickness and Landau width `xi`, in GeV, whose mean excitation energy and plasma
    /// energy are those of [`Material::SILICON`].
    #[inline(always)]
    pub(crate) fn silicon(radiation_lengths: S, xi: S) -> Self {
        Self { radiation_lengths, xi, excitation: S::of(3.529e7), density_effect: S::of(0.011_98) }
    }

    /// Computes the effects on a particle of unit charge with `mass` (GeV) and `qop` (e/GeV).
    /// `path_correction` is its path length in the slab divided by the slab's thickness.
    ///
    /// Scattering follows the Highland formula and the mean energy loss the Bethe formula, as the
    /// Particle Data Group gives them. Bremsstrahlung and nuclear interactions are not included.
    #[inline(always)]
    pub fn interact(&self, mass: S, qop: S, path_correction: S) -> Interaction<S> {
        // The momentum is capped at 100 TeV, so that q/p = 0 gives finite results.
        let inverse_p = qop.abs().greater(S::of(1e-5));
        let inverse_beta_gamma2 = (mass * inverse_p).squared();
        let inverse_beta2 = S::ONE + inverse_beta_gamma2;
        let inverse_beta = inverse_beta2.sqrt();

        // Highland: θ₀ = 13.6 MeV/(βp) √(x/X₀) (1 + 0.038 ln(x/(X₀β²))), for the path length x in
        // the slab. With t = x/(X₀β²), θ₀² = (13.6 MeV/p)² t (1 + 0.038 ln t)².
        let t = self.radiation_lengths * path_correction * inverse_beta2;
        let log_term = S::of(0.038).mul_add(t.greater(S::of(1e-6)).ln(), S::ONE);
        let angle_variance = (S::of(13.6e-3) * inverse_p * log_term).squared() * t;

        // Bethe: ΔE = (ξ/β²) (ln(2 m_e β²γ² T_max/I²) − 2β² − δ). The largest energy transfer to an
        // electron is T_max = 2 m_e β²γ²/(1 + 2γ m_e/M + (m_e/M)²), for the mass M. The density
        // correction is taken as δ = ln(1 + (βγ ħω_p/I)²/e), which has the right limit at both low
        // and high βγ.
        let beta_gamma2 = S::ONE / inverse_beta_gamma2;
        let mass_ratio = S::of(ELECTRON_MASS) / mass;
        let gamma = inverse_beta * beta_gamma2 * mass * inverse_p;
        let t_max_denominator = mass_ratio.mul_add(S::TWO.mul_add(gamma, mass_ratio), S::ONE);
        let denominator = t_max_denominator * (self.density_effect + inverse_beta_gamma2);
        let log_term = (self.excitation * (beta_gamma2 / denominator)).ln();
        let xi = self.xi * path_correction;
        let energy_loss = xi * log_term.mul_add(inverse_beta2, -S::TWO).greater(S::ZERO);

        // Δp/p = ΔE/(βp). The Landau distribution has a full width at half maximum of 4ξ/β², like a
        // Gaussian with σ = 1.7ξ/β².
        let inverse_beta_p = inverse_p * inverse_beta;
        Interaction {
            angle_variance,
            momentum_loss: energy_loss * inverse_beta_p,
            straggling: S::of(1.7) * xi * inverse_beta2 * inverse_beta_p,
        }
    }
}

#[cfg(feature = "std")]
#[test]
fn the_constants_of_silicon_follow_from_its_properties() {
    let (slab, derived) = (Slab::silicon(0.0, 0.0), Slab::new(Material::SILICON, 1.0));
    assert!((slab.excitation / derived.excitation - 1.0f64).abs() < 1e-3);
    assert!((slab.density_effect / derived.density_effect - 1.0f64).abs() < 1e-3);
}
