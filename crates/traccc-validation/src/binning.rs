//! The bins of pT, η, φ and the distance to a jet.

use std::f64::consts::PI;

use crate::particle::Kinematics;

/// Bin edges of pT, in GeV. The usual particle-gun values of 1, 10 and 100 lie inside bins.
const PT_EDGES: [f64; 21] = [
    0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.85, 1.2, 1.7, 2.5, 4.0, 7.0, 15.0, 30.0, 70.0,
    150.0, 300.0, 700.0, 7000.0,
];

/// Bin edges of ΔR to a jet's axis, from its core to the edge of its cone.
const JET_DISTANCE_EDGES: [f64; 11] =
    [0.0, 0.005, 0.01, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3, 0.4];

/// A variable in which figures are binned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variable {
    Pt,
    Eta,
    Phi,
    /// ΔR to the nearest jet's axis.
    JetDistance,
}

impl Variable {
    /// The variables of a particle's own momentum.
    pub const KINEMATIC: [Self; 3] = [Self::Pt, Self::Eta, Self::Phi];

    pub fn key(self) -> &'static str {
        ["pt", "eta", "phi", "dr"][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["pT / GeV", "η", "φ / rad", "ΔR to the nearest jet's axis"][self as usize]
    }

    /// Returns the bin edges. η has bins of 0.25 from −6 to 6, and φ has 16 equal bins.
    pub fn edges(self) -> Vec<f64> {
        match self {
            Self::Pt => PT_EDGES.to_vec(),
            Self::Eta => (-24..=24).map(|i| f64::from(i) / 4.0).collect(),
            Self::Phi => (-8..=8).map(|i| f64::from(i) * PI / 8.0).collect(),
            Self::JetDistance => JET_DISTANCE_EDGES.to_vec(),
        }
    }

    /// Distributes `items` over the bins of one of the [`KINEMATIC`](Self::KINEMATIC) variables.
    pub fn split<T>(self, items: &[T], of: impl Fn(&T) -> Option<Kinematics>) -> Vec<Vec<&T>> {
        self.split_by(items, |item| {
            let Kinematics { pt, eta, phi } = of(item)?;
            [pt, eta, phi].get(self as usize).copied()
        })
    }

    /// Distributes `items` over the bins by the value `of` each. A bin includes its lower edge.
    /// Items outside all bins are dropped.
    pub fn split_by<T>(self, items: &[T], of: impl Fn(&T) -> Option<f64>) -> Vec<Vec<&T>> {
        let edges = self.edges();
        let mut bins = vec![Vec::new(); edges.len() - 1];
        for item in items {
            let Some(value) = of(item) else { continue };
            let above = edges.partition_point(|&edge| edge <= value);
            if let Some(bin) = above.checked_sub(1).and_then(|i| bins.get_mut(i)) {
                bin.push(item);
            }
        }
        bins
    }
}
