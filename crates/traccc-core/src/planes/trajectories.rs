//! The paths through the magnet of one straight track, for any momentum.
//!
//! The track is propagated through the field map at five values of q/p, the *nodes*. The polynomial through
//! those five gives its position and slopes at each station for every other q/p, with no further look-up.

use algebra::{Real, Transform3};
use detray::FreeState;
use detray::stepper::Stepper;
use traccc_model::propagation::AnyStepper;
use vecmem::{Arena, ConstArena, View};

/// The most stations.
pub(crate) const MAX_STATIONS: usize = 32;
/// The depth along the beam within which planes share a station, and tracks count as straight, in mm.
pub(crate) const STATION_DEPTH: f64 = 20.0;
/// The nodes, as fractions of the greatest |q/p|. They are near Chebyshev's, which give the least error. They
/// have single precision, since a kernel may index them and its device may lack doubles.
pub(crate) const NODES: [f32; 5] = [-0.9, -0.55, 0.0, 0.55, 0.9];
/// The longest step, in mm. The path to a station is estimated anew after each.
const MAX_STEP: f64 = 1000.0;
/// The most steps of a trajectory.
const MAX_STEPS: u32 = 256;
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

/// The trajectories of one track, within an array that has x, y and the two slopes for each track, station and node.
#[derive(Clone, Copy)]
pub(super) struct Trajectories<'a, S: Real> {
    pub work: Arena<'a>,
    pub values: View<[S; 4]>,
    /// The index in `values` of the track's first station and node.
    pub first: u32,
}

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
                (self.0[NODES.len() - step], fraction - S::of_f32(NODES[NODES.len() - step]));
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
                    let inverse = S::ONE / (S::of_f32(NODES[i]) - S::of_f32(NODES[j]));
                    let factor = qop.mul_add(scale, -S::of_f32(NODES[j])) * inverse;
                    (value, derivative) =
                        (value * factor, derivative.mul_add(factor, value * inverse));
                }
            }
            weights[i] = [value, derivative * scale];
        }
        Weights(weights)
    }
}

impl<S: Real> Trajectories<'_, S> {
    #[inline(always)]
    fn index(&self, station: u32, node: usize) -> u32 {
        self.first + station * NODES.len() as u32 + node as u32
    }

    /// Propagates `state` to all `stations` with the q/p of `node`. `frame` is the beam's. The values at a station
    /// that is not reached are infinite, so that no hit fits them.
    #[inline(always)]
    pub fn trace(
        &self,
        constants: ConstArena<'_>,
        stepper: &AnyStepper<S>,
        (frame, stations): (&Transform3<S>, &Stations<S>),
        mut state: FreeState<S>,
        node: usize,
    ) {
        for i in 0..NODES.len() {
            state.qop = if i == node { S::of_f32(NODES[i]) * stations.max_qop } else { state.qop };
        }
        let mut steps = 0;
        for station in 0..stations.positions.len() {
            let mut values = [S::INFINITY; 4];
            while steps < MAX_STEPS {
                let (point, direction) =
                    (frame.point_to_local(state.position), frame.vector_to_local(state.direction));
                let rest = stations.positions.get(constants, station) - point.z;
                if !rest.is_finite() || direction.z < S::of(MIN_COSINE) {
                    break;
                } else if rest.abs() < S::of(STATION_DEPTH) {
                    let (x, y) = (direction.x / direction.z, direction.y / direction.z);
                    values = [x.mul_add(rest, point.x), y.mul_add(rest, point.y), x, y];
                    break;
                }
                let step = stepper.step(
                    constants,
                    &mut state,
                    (rest / direction.z).lesser(S::of(MAX_STEP)),
                );
                steps = if step.is_ok() { steps + 1 } else { MAX_STEPS };
            }
            self.values.set(self.work, self.index(station, node), values);
        }
    }

    /// Returns the polynomial of a `quantity`, which is a function of x, y and the two slopes at `station`.
    #[inline(always)]
    pub fn polynomial(&self, station: u32, quantity: impl Fn([S; 4]) -> S) -> Polynomial<S> {
        let mut coefficients = [S::ZERO; NODES.len()];
        for node in 0..NODES.len() {
            coefficients[node] = quantity(self.values.get(self.work, self.index(station, node)));
            for j in 0..NODES.len() {
                if j < node {
                    coefficients[node] = (coefficients[node] - coefficients[j])
                        / (S::of_f32(NODES[node]) - S::of_f32(NODES[j]));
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
            let (values, [weight, derivative]) =
                (self.values.get(self.work, self.index(station, node)), weights.0[node]);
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
