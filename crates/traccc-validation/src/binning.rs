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

/// The entries that a plotted bin should have. With fewer, its error bar would set the scale and hide the others.
const WANTED_ENTRIES: usize = 20;
/// The entries that a plotted bin must have, and the number of bins that a small sample is divided into.
pub const LEAST_ENTRIES: usize = 4;
const LEAST_BINS: usize = 4;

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

    /// Joins the neighbouring bins of `split` until each has enough items to be plotted. Returns their edges and items.
    pub fn widened<'a, T>(self, split: &[Vec<&'a T>]) -> Vec<([f64; 2], Vec<&'a T>)> {
        let total: usize = split.iter().map(Vec::len).sum();
        let wanted = (total / LEAST_BINS).clamp(LEAST_ENTRIES, WANTED_ENTRIES);
        let mut joined = Vec::<([f64; 2], Vec<&T>)>::new();
        for (edges, items) in
            self.edges().windows(2).zip(split).filter(|(_, items)| !items.is_empty())
        {
            match joined.last_mut() {
                Some((range, open)) if open.len() < wanted => {
                    range[1] = edges[1];
                    open.extend(items);
                }
                _ => joined.push(([edges[0], edges[1]], items.clone())),
            }
        }
        if let [.., (range, before), (last, rest)] = &mut joined[..]
            && 2 * rest.len() < wanted.max(2 * LEAST_ENTRIES)
        {
            range[1] = last[1];
            before.append(rest);
            joined.pop();
        }
        joined
    }
}

#[test]
fn a_small_sample_gets_a_few_wide_bins_and_a_large_one_keeps_its_own() {
    let sizes = |count: u32| {
        let etas = Vec::from_iter((0..count).map(|i| 4.0 * f64::from(i) / f64::from(count) - 2.0));
        let bins = Variable::Eta.widened(&Variable::Eta.split_by(&etas, |&eta| Some(eta)));
        assert!(
            bins.iter().all(|([low, high], etas)| etas.iter().all(|eta| (low..high).contains(eta)))
        );
        Vec::from_iter(bins.iter().map(|bin| bin.1.len()))
    };
    assert_eq!((sizes(32), sizes(9), sizes(320)), (vec![8; 4], vec![4, 5], vec![20; 16]));
}
