//! Material, and what it does to a charged particle.
//!
//! The formulas are those of the Particle Data Group's review "Passage of particles through matter".

use algebra::Real;
use bytemuck::AnyBitPattern;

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
}

impl Material {
    /// Crystalline silicon.
    pub const SILICON: Self = Self::new(93.7, 14.0, 8.2925e-5);

    /// A substance; the fields give the units.
    pub const fn new(radiation_length: f64, atomic_number: f64, molar_density: f64) -> Self {
        Self { radiation_length, atomic_number, molar_density }
    }
}

/// A thin sheet of material, reduced to the numbers that its effects need.
#[derive(Clone, Copy, Debug, PartialEq, AnyBitPattern)]
#[repr(C, align(16))]
pub struct Slab<S: Real> {
    radiation_lengths: S,
    /// Landau's ξ at β = 1, in GeV.
    xi: S,
    /// (2 m_e/I)², with I the mean excitation energy.
    excitation: S,
    /// (ħω_p/I)²/e: the density effect sets in where this times (βγ)² passes 1.
    polarisation: S,
}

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
        let excitation = 16e-9 * material.atomic_number.powf(0.9);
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

impl<S: Real> Slab<S> {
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

        // Bethe: ΔE = ξ (ln(2 m_e β²γ² T_max/I²) − 2β² − δ), with δ in its high-energy form.
        let beta_gamma2 = S::ONE / inverse_beta_gamma2;
        let ratio = S::of(ELECTRON_MASS) / mass;
        let gamma = inverse_beta * beta_gamma2 * mass * inverse_p;
        let recoil = ratio.mul_add(S::TWO.mul_add(gamma, ratio), S::ONE);
        let screened = recoil * self.polarisation.greater(inverse_beta_gamma2);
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

#[cfg(test)]
mod tests {
    use super::*;

    const MUON: f64 = 0.105_658;

    #[test]
    fn a_minimum_ionising_muon_loses_what_the_tables_say() {
        // The PDG's table for silicon: 1.664 MeV cm²/g at its minimum, and 2.329 g/cm³.
        let p = 3.5 * MUON;
        let loss = Slab::new(Material::SILICON, 1.0).interact(MUON, 1.0 / p, 1.0).momentum_loss;
        let energy = loss * p * p / p.hypot(MUON);
        assert!((energy / (1.664e-4 * 2.329) - 1.0).abs() < 0.03, "{energy}");
    }

    #[test]
    fn one_radiation_length_scatters_by_highlands_constant() {
        let slab = Slab::new(Material::SILICON, 93.7 / 2.0);
        let angle = slab.interact(MUON, 0.01, 2.0).angle_variance.sqrt();
        assert!((angle / 13.6e-5 - 1.0).abs() < 1e-5, "{angle}");
    }

    #[test]
    fn vacuum_and_straight_tracks_stay_finite() {
        let nothing = Slab::VACUUM.cast::<f32>().interact(0.1, 1.0, 1.0);
        assert_eq!((nothing.angle_variance, nothing.momentum_loss), (0.0, 0.0));
        let straight = Slab::new(Material::SILICON, 1.0).cast::<f32>().interact(5e-4, 0.0, 1.0);
        assert!(straight.angle_variance < 1e-14 && straight.momentum_loss < 1e-7);
    }
}
