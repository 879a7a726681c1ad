//! The paths through the magnet of one straight track, for any momentum.
//!
//! The track is propagated through the field map at five values of q/p, the *nodes*. The polynomial through
//! those five gives its position and slopes at each station for every other q/p, with no further look-up.

use algebra::{Real, Transform3};
use detray::FreeState;
use detray::stepper::Stepper;
use traccc_model::propagation::AnyStepper;
use vecmem::{ConstArena, View};

/// The most stations.
pub(crate) const MAX_STATIONS: usize = 32;
/// The depth along the beam within which planes share a station, and tracks count as straight, in mm.
pub(crate) const STATION_DEPTH: f64 = 20.0;
/// The nodes, as fractions of the greatest |q/p|. They are near Chebyshev's, which give the least error.
const NODES: [f64; 5] = [-0.9, -0.55, 0.0, 0.55, 0.9];
/// The longest step, in mm. The path to a station is estimated anew after each.
const MAX_STEP: f64 = 1000.0;
/// The most steps from one station to the next.
const MAX_STEPS: u32 = 64;
/// The least cosine of a path's angle to the beam. A steeper path is taken to miss the stations.
const MIN_COSINE: f64 = 0.2;

/// The *stations*: the positions along the beam of the planes behind the front ones.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Stations<S: Real> {
    /// The z of each station in the beam's frame, in mm.
    pub positions: View<S>,
    /// The greatest |q/p| that is followed, in e/GeV.
    pub max_qop: S,
}

/// For each station and node, the track's x and y and its two slopes.
pub(super) struct Trajectories<S>([[[S; 4]; NODES.len()]; MAX_STATIONS]);

/// The weights of the nodes in Lagrange's polynomial at one q/p, and their derivatives by q/p.
pub(super) struct Weights<S>([[S; 2]; NODES.len()]);

/// A polynomial in q/p over its greatest value, as the coefficients of Newton's form on the nodes.
pub(super) struct Polynomial<S>([S; NODES.len()]);

impl<S: Real> Polynomial<S> {
    /// Returns the value at `fraction` of the greatest q/p, and the derivative by that fraction.
    #[inline(always)]
    pub fn at(&self, fraction: S) -> (S, S) {
        let (mut value, mut slope) = (self.0[NODES.len() - 1], S::ZERO);
        for step in 2..NODES.len() + 1 {
            let (coefficient, factor) =
                (self.0[NODES.len() - step], fraction - S::of(NODES[NODES.len() - step]));
            (value, slope) = (value.mul_add(factor, coefficient), slope.mul_add(factor, value));
        }
        (value, slope)
    }
}

impl<S: Real> Stations<S> {
    #[inline(always)]
    pub(super) fn weights(&self, qop: S) -> Weights<S> {
        let (scale, mut weights) = (S::ONE / self.max_qop, [[S::ZERO; 2]; NODES.len()]);
        for i in 0..NODES.len() {
            let (mut value, mut derivative) = (S::ONE, S::ZERO);
            for j in 0..NODES.len() {
                if j != i {
                    let inverse = S::of(1.0 / (NODES[i] - NODES[j]));
                    let factor = qop.mul_add(scale, -S::of(NODES[j])) * inverse;
                    (value, derivative) =
                        (value * factor, derivative.mul_add(factor, value * inverse));
                }
            }
            weights[i] = [value, derivative * scale];
        }
        Weights(weights)
    }
}

impl<S: Real> Trajectories<S> {
    #[inline(always)]
    pub fn new() -> Self {
        Self([[[S::ZERO; 4]; NODES.len()]; MAX_STATIONS])
    }

    /// Propagates `start` to all `stations` at every node. `frame` is the beam's. Returns `None` if that fails.
    #[inline(always)]
    pub fn trace(
        &mut self,
        constants: ConstArena<'_>,
        stepper: &AnyStepper<S>,
        frame: &Transform3<S>,
        stations: &Stations<S>,
        start: FreeState<S>,
    ) -> Option<()> {
        for node in 0..NODES.len() {
            // The nodes are symmetric. An index into them would put the array into a GPU's memory.
            let size = match node {
                0 | 4 => S::of(NODES[4]),
                1 | 3 => S::of(NODES[3]),
                _ => S::ZERO,
            };
            let mut state =
                FreeState { qop: stations.max_qop * if node < 2 { -size } else { size }, ..start };
            let (mut station, mut steps) = (0, 0);
            while station < stations.positions.len() {
                let (point, direction) =
                    (frame.point_to_local(state.position), frame.vector_to_local(state.direction));
                let rest = stations.positions.get(constants, station) - point.z;
                if !rest.is_finite() || direction.z < S::of(MIN_COSINE) || steps == MAX_STEPS {
                    return None;
                } else if rest.abs() < S::of(STATION_DEPTH) {
                    let (x, y) = (direction.x / direction.z, direction.y / direction.z);
                    self.0[station as usize][node] =
                        [x.mul_add(rest, point.x), y.mul_add(rest, point.y), x, y];
                    (station, steps) = (station + 1, 0);
                } else {
                    stepper
                        .step(constants, &mut state, (rest / direction.z).lesser(S::of(MAX_STEP)))
                        .ok()?;
                    steps += 1;
                }
            }
        }
        Some(())
    }

    /// Returns the polynomial of a `quantity`, which is a function of x, y and the two slopes at `station`.
    #[inline(always)]
    pub fn polynomial(&self, station: u32, quantity: impl Fn([S; 4]) -> S) -> Polynomial<S> {
        let mut coefficients = [S::ZERO; NODES.len()];
        for node in 0..NODES.len() {
            coefficients[node] = quantity(self.0[station as usize][node]);
            for j in 0..NODES.len() {
                if j < node {
                    coefficients[node] = (coefficients[node] - coefficients[j])
                        * S::of(1.0 / (NODES[node] - NODES[j]));
                }
            }
        }
        Polynomial(coefficients)
    }

    /// Returns x, y and the two slopes at `station` for the q/p of `weights`, and the derivatives of x and y by
    /// q/p.
    #[inline(always)]
    pub fn at(&self, station: u32, weights: &Weights<S>) -> ([S; 4], [S; 2]) {
        let (mut line, mut per_qop) = ([S::ZERO; 4], [S::ZERO; 2]);
        for node in 0..NODES.len() {
            let (values, [weight, derivative]) = (self.0[station as usize][node], weights.0[node]);
            for i in 0..4 {
                line[i] = weight.mul_add(values[i], line[i]);
            }
            for i in 0..2 {
                per_qop[i] = derivative.mul_add(values[i], per_qop[i]);
            }
        }
        (line, per_qop)
    }
}
