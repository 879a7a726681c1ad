//! Finds the nearest hit on a module with a k-d tree, in about logarithmic time.

use std::collections::HashMap;

/// The largest number of points in a leaf, which is searched linearly.
const MAX_LEAF_POINTS: usize = 8;

/// A hit: its local position, the weight of each axis in the squared distance, and its index among
/// the hits given to [`HitIndex::new`].
#[derive(Clone, Copy, Debug)]
struct Point {
    local: [f64; 2],
    weights: [f64; 2],
    index: usize,
}

/// The bounding box of some points, and their smallest weight on each axis.
#[derive(Clone, Copy, Debug)]
struct Bounds {
    low: [f64; 2],
    high: [f64; 2],
    weights: [f64; 2],
}

#[allow(clippy::disallowed_methods, reason = "nothing here runs on a GPU")]
impl Bounds {
    fn of(points: &[Point]) -> Self {
        let fold = |start, pick: fn(f64, f64) -> f64, of: fn(&Point) -> [f64; 2]| {
            [0, 1].map(|axis| points.iter().map(|point| of(point)[axis]).fold(start, pick))
        };
        Self {
            low: fold(f64::INFINITY, f64::min, |point| point.local),
            high: fold(f64::NEG_INFINITY, f64::max, |point| point.local),
            weights: fold(f64::INFINITY, f64::min, |point| point.weights),
        }
    }

    /// Returns a lower bound on the squared distance from `at` to any of the points.
    fn distance(&self, at: [f64; 2]) -> f64 {
        let inside = [0, 1].map(|axis| at[axis].max(self.low[axis]).min(self.high[axis]));
        squared_distance(inside, self.weights, at)
    }
}

fn squared_distance(local: [f64; 2], weights: [f64; 2], at: [f64; 2]) -> f64 {
    let term =
        |i: usize| if weights[i] > 0.0 { weights[i] * (local[i] - at[i]).powi(2) } else { 0.0 };
    term(0) + term(1)
}

/// A k-d tree.
#[derive(Debug)]
enum Tree {
    Leaf(Vec<Point>),
    Halves(Box<[(Bounds, Tree); 2]>),
}

/// The squared distance and the index of the nearest point so far.
type Best = (f64, usize);

impl Tree {
    fn new(points: &mut [Point]) -> Self {
        if points.len() <= MAX_LEAF_POINTS {
            return Self::Leaf(points.to_vec());
        }
        let Bounds { low, high, weights } = Bounds::of(points);
        let extent = |axis: usize| weights[axis] * (high[axis] - low[axis]).powi(2);
        let (axis, middle) = (usize::from(extent(1) > extent(0)), points.len() / 2);
        points.select_nth_unstable_by(middle, |a, b| a.local[axis].total_cmp(&b.local[axis]));
        let halves: [_; 2] = points.split_at_mut(middle).into();
        Self::Halves(Box::new(halves.map(|half| (Bounds::of(half), Self::new(half)))))
    }

    /// Updates `best` with any nearer point, and returns the number of points that were visited.
    fn search(&self, at: [f64; 2], best: &mut Best) -> usize {
        match self {
            Self::Leaf(points) => {
                for point in points {
                    let candidate = (squared_distance(point.local, point.weights, at), point.index);
                    *best = if candidate < *best { candidate } else { *best };
                }
                points.len()
            }
            Self::Halves(halves) => {
                let [a, b] = halves.each_ref().map(|(bounds, tree)| (bounds.distance(at), tree));
                let order = if a.0 <= b.0 { [a, b] } else { [b, a] };
                let visit = |(distance, tree): (f64, &Self)| {
                    if distance <= best.0 && distance.is_finite() {
                        tree.search(at, best)
                    } else {
                        0
                    }
                };
                order.into_iter().map(visit).sum()
            }
        }
    }
}

/// A spatial index for finding the nearest hit on a module.
#[derive(Debug, Default)]
pub struct HitIndex(HashMap<u64, Vec<Tree>>);

impl HitIndex {
    /// Indexes `hits`, each given by its module, its local position and a weight for each axis.
    ///
    /// The squared distance to a hit is the sum over both axes of weight × difference², so an axis
    /// of weight 0 is ignored.
    pub fn new(hits: impl IntoIterator<Item = (u64, [f64; 2], [f64; 2])>) -> Self {
        // Hits are grouped by the axes on which they have weight, and each group gets a tree. In a
        // mixed tree, a box's smallest weight would be 0, and its distance would exclude nothing.
        let mut groups = HashMap::<_, Vec<_>>::new();
        for (index, (module, local, weights)) in hits.into_iter().enumerate() {
            let is_weighted = weights.map(|weight| weight > 0.0);
            let local = [0, 1].map(|axis| if is_weighted[axis] { local[axis] } else { 0.0 });
            groups.entry((module, is_weighted)).or_default().push(Point { local, weights, index });
        }
        let mut trees = HashMap::<_, Vec<_>>::new();
        for ((module, _), mut points) in groups {
            // Only the first of several equal points can be returned, yet a search would visit them
            // all.
            let key = |point: &Point| [point.local, point.weights].map(|x| x.map(f64::to_bits));
            points.sort_by_key(key);
            points.dedup_by_key(|point| key(point));
            trees.entry(module).or_default().push(Tree::new(&mut points));
        }
        Self(trees)
    }

    /// Returns the index of the hit on `module` that is nearest to `at`, and its distance, if that
    /// is at most `limit`. A tie goes to the lowest index.
    pub fn nearest(&self, module: u64, at: [f64; 2], limit: f64) -> Option<(usize, f64)> {
        let mut best = (limit * limit, usize::MAX);
        self.0.get(&module)?.iter().for_each(|tree| _ = tree.search(at, &mut best));
        (best.1 != usize::MAX).then(|| (best.1, best.0.sqrt()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hits(count: usize, weights: impl Fn(usize) -> [f64; 2]) -> Vec<(u64, [f64; 2], [f64; 2])> {
        // On a grid, so that there are ties and repeats.
        let position = |i: usize| [(i * 7919 % 613) as f64, (i * i % 101) as f64];
        (0..count).map(|i| (1, position(i), weights(i))).collect()
    }

    #[test]
    fn it_finds_what_trying_every_hit_finds() {
        let hits =
            hits(3000, |i| [[1.0, 1.0], [4.0, 0.25], [0.5, 0.0], [0.0, 0.1], [9.0, 3.0]][i % 5]);
        let index = HitIndex::new(hits.clone());
        for i in 0..500 {
            let at = [f64::from(i) * 1.5 - 50.0, f64::from(i * 37 % 300) * 0.5 - 20.0];
            let all = hits.iter().map(|hit| squared_distance(hit.1, hit.2, at).sqrt()).enumerate();
            let expected = all.min_by(|a, b| a.1.total_cmp(&b.1)).filter(|hit| hit.1 <= 3.0);
            assert_eq!(index.nearest(1, at, 3.0), expected);
        }
        assert_eq!(index.nearest(2, [0.0; 2], f64::INFINITY), None);
    }

    #[test]
    fn a_search_looks_at_few_hits_however_many_there_are() {
        for weights in [[1.0, 1.0], [1.0, 0.0], [1e4, 1e-2]] {
            let hits = hits(100_000, |_| weights);
            let tree = &HitIndex::new(hits.clone()).0[&1][0];
            let work = |hit: &(_, [f64; 2], _)| {
                tree.search(hit.1.map(|x| x + 0.3), &mut (f64::INFINITY, usize::MAX))
            };
            assert!(hits.iter().step_by(97).all(|hit| work(hit) <= 8 * MAX_LEAF_POINTS));
        }
    }
}
