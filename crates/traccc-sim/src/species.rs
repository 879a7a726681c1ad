//! Particle species, identified by the Particle Data Group's Monte Carlo numbering scheme.

use crate::charge::{NUCLEI, charge};
use crate::particle::MAX_MAGNITUDE;

/// The electron mass, in GeV.
pub(crate) const ELECTRON_MASS: f64 = 0.510_998_95e-3;
/// The charged pion mass, in GeV.
pub(crate) const PION_MASS: f64 = 0.139_570_39;
/// The atomic mass unit, in GeV.
const DALTON: f64 = 0.931_494_102_42;

/// A particle species: its PDG code, mass and charge.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Species {
    /// PDG code, or 0 if there is none. It is only copied to the truth, and does not affect
    /// transport.
    pub pdg: i32,
    /// Mass, in GeV.
    pub mass: f64,
    /// Electric charge, in units of e.
    pub charge: f64,
}

impl Species {
    /// Creates an arbitrary species, with `mass` in GeV and `charge` in units of e.
    pub const fn new(pdg: i32, mass: f64, charge: f64) -> Self {
        Self { pdg, mass, charge }
    }

    /// Looks up a lepton, the photon, a hadron that lives long enough to reach a detector, or a
    /// nucleus. Returns `None` for any other code.
    ///
    /// ```
    /// # use traccc_sim::Species;
    /// assert_eq!(Species::from_pdg(-13).unwrap().charge, 1.0);
    /// assert_eq!(Species::from_pdg(1000020040).unwrap().charge, 2.0);
    /// assert_eq!(Species::from_pdg(25), None);
    /// ```
    pub fn from_pdg(pdg: i32) -> Option<Self> {
        Some(Self::new(pdg, mass(pdg)?, charge(pdg)?))
    }

    /// Returns the reason why the species is invalid, or `None` if it is valid.
    pub(crate) fn invalid_reason(&self) -> Option<&'static str> {
        if !(0.0..=MAX_MAGNITUDE).contains(&self.mass) {
            Some("the mass must be from 0 to 1e15 GeV")
        } else if !(-1000.0..=1000.0).contains(&self.charge) {
            Some("the charge must be from -1000 to 1000")
        } else {
            None
        }
    }
}

/// Returns the mass in GeV, or `None` if the code is not in the table. A nucleus that is not listed
/// gets one atomic mass unit for each nucleon.
pub(crate) fn mass(pdg: i32) -> Option<f64> {
    Some(match pdg.unsigned_abs() {
        12 | 14 | 16 | 22 => 0.0,
        11 => ELECTRON_MASS,
        13 => 0.105_658_375_5,
        15 => 1.776_86,
        111 => 0.134_976_8,
        211 => PION_MASS,
        130 | 310 | 311 => 0.497_611,
        321 => 0.493_677,
        2112 => 0.939_565_42,
        2212 | 1_000_010_010 => 0.938_272_09,
        3112 => 1.197_449,
        3122 => 1.115_683,
        3222 => 1.189_37,
        3312 => 1.321_71,
        3322 => 1.314_86,
        3334 => 1.672_45,
        1_000_010_020 => 1.875_612_94,
        1_000_010_030 => 2.808_921_13,
        1_000_020_030 => 2.808_391_61,
        1_000_020_040 => 3.727_379_41,
        code if NUCLEI.contains(&code) => f64::from(code / 10 % 1000) * DALTON,
        _ => return None,
    })
}
