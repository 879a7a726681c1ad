//! The bins of pT, η and φ.

use std::f64::consts::PI;

use crate::particle::Kinematics;

/// Bin edges of pT, in GeV. The usual particle-gun values of 1, 10 and 100 lie inside bins.
const PT_EDGES: [f64; 21] = [
    0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.65, 0.85, 1.2, 1.7, 2.5, 4.0, 7.0, 15.0, 30.0, 70.0,
    150.0, 300.0, 700.0, 7000.0,
];

/// A variable in which figures are binned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variable {
    Pt,
    Eta,
    Phi,
}

impl Variable {
    pub const ALL: [Self; 3] = [Self::Pt, Self::Eta, Self::Phi];

    pub fn key(self) -> &'static str {
        ["pt", "eta", "phi"][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["pT / GeV", "η", "φ / rad"][self as usize]
    }

    /// Returns the bin edges. η has bins of 0.25 from −6 to 6, and φ has 16 equal bins.
    pub fn edges(self) -> Vec<f64> {
        match self {
            Self::Pt => PT_EDGES.to_vec(),
            Self::Eta => (-24..=24).map(|i| f64::from(i) / 4.0).collect(),
            Self::Phi => (-8..=8).map(|i| f64::from(i) * PI / 8.0).collect(),
        }
    }

    /// Distributes `items` over the bins. A bin includes its lower edge. Items outside all bins are
    /// dropped.
    pub fn split<T>(self, items: &[T], of: impl Fn(&T) -> Option<Kinematics>) -> Vec<Vec<&T>> {
        let edges = self.edges();
        let mut bins = vec![Vec::new(); edges.len() - 1];
        for item in items {
            let Some(Kinematics { pt, eta, phi }) = of(item) else { continue };
            let above = edges.partition_point(|&edge| edge <= [pt, eta, phi][self as usize]);
            if let Some(bin) = above.checked_sub(1).and_then(|i| bins.get_mut(i)) {
                bin.push(item);
            }
        }
        bins
    }
}
