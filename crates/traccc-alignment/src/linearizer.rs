//! Makes the linear model of a fitted track, by propagating it from each smoothed state to the next.

use algebra::{Matrix, Transform3, Vector3, with_best_instructions};
use detray::geometry::{DetectorView, General};
use detray::material::Slab;
use detray::parameters::{ANGLE_U, ANGLE_V, LOC0, LOC1, PHI, QOP, SIZE, THETA};
use detray::stepper::{HelixStepper, RknStepper, Stepper};
use detray::units::TESLA;
use detray::{Actor, Curvilinear, FreeState, Goal, Jacobian, Propagator, Search, Sense, Tolerance};
use traccc_model::config::Finder;
use traccc_model::propagation::AnyStepper;
use traccc_model::results::{FitStatus, Track, TrackState};
use traccc_model::{Detector, TrackLayout};
use vecmem::Image;

use crate::Error;
use crate::linear_track::{LinearTrack, LocalParameter, Row, Source};
use crate::run::Run;

/// The prior variances of a track's parameters: two offsets in mm², two angles in rad², and q/p in e²/GeV².
const TRACK_VARIANCES: [f64; SIZE] = [1e6, 1e6, 100.0, 100.0, 100.0];
/// The most modules that a track is followed through.
const MAX_CROSSINGS: usize = 64;
/// The length of the stretches of the beam line whose tracks count as one [group](LinearTrack::group), in mm.
pub(crate) const GROUP_LENGTH: f64 = 10.0;

/// What is known of where tracks come from.
#[derive(Clone, Copy, Debug)]
enum Beam {
    Unknown,
    /// A line through `spot` with these slopes dx/dz and dy/dz.
    Line {
        spot: Vector3<f64>,
        slope: [f64; 2],
    },
    /// A test beam along this direction.
    Direction(Vector3<f64>),
}

pub(crate) struct Linearizer {
    image: Image,
    view: DetectorView<General<f64>>,
    stepper: AnyStepper<f64>,
    detector: Detector,
    layer_of_module: Vec<u32>,
    mass: f64,
    min_pt: f64,
    /// Whether the material of modules without a hit acts on tracks, as it does in the fit of a telescope.
    crosses_modules: bool,
    /// Where a track ends if it is followed backwards.
    origin: Goal,
    beam: Beam,
    /// The variance of a track's distance from the beam line in mm², or of its angle to a test beam in rad².
    beam_variance: f64,
}

/// Returns the index of the layer of each module.
pub(crate) fn layer_of_module(detector: &Detector) -> Vec<u32> {
    let mut layers = vec![0; detector.geometry().modules().len()];
    for (index, layer) in (0..).zip(detector.geometry().layers()) {
        layer.modules.iter().for_each(|&module| layers[module as usize] = index);
    }
    layers
}

/// The actor that transports the derivatives of the curvilinear parameters with respect to the local ones.
struct Transport {
    /// The Jacobian since `derivatives` and `offset` were last brought up to date.
    pending: Matrix<f64, SIZE, SIZE>,
    derivatives: Vec<[f64; SIZE]>,
    /// The parameters of the trajectory that is not scattered, minus those of the propagated state.
    offset: [f64; SIZE],
    locals: Vec<LocalParameter>,
    /// The layer whose material is being crossed, if it is that of a hit.
    layer: Option<u32>,
    mass: f64,
    rows: Vec<Row>,
    /// The derivatives of each row with respect to the local parameters before it, one row after the other.
    of_rows: Vec<f64>,
}

impl Actor<f64> for Transport {
    #[inline(always)]
    fn stepped(&mut self, _: bool, jacobian: &Jacobian<f64>) {
        self.pending = jacobian.after(&self.pending);
    }

    #[inline(always)]
    fn material(
        &mut self,
        _: bool,
        state: &mut FreeState<f64>,
        _: Sense,
        slab: &Slab<f64>,
        path_correction: f64,
    ) {
        if slab.radiation_lengths() > 0.0 {
            let interaction = slab.interact(self.mass, state.qop, path_correction);
            self.update();
            for angle in [ANGLE_U, ANGLE_V] {
                self.add_local(
                    angle,
                    interaction.angle_variance,
                    [state.position.perp(), state.position.z],
                );
            }
            state.qop *= 1.0 + interaction.momentum_loss.min(0.5);
        }
    }
}

impl Transport {
    #[inline(always)]
    fn new(mass: f64) -> Self {
        let mut transport = Self {
            pending: Matrix::IDENTITY,
            derivatives: Vec::with_capacity(64),
            offset: [0.0; SIZE],
            locals: Vec::with_capacity(64),
            layer: None,
            mass,
            rows: Vec::with_capacity(32),
            of_rows: Vec::with_capacity(1024),
        };
        for parameter in 0..SIZE {
            transport.add_local(parameter, TRACK_VARIANCES[parameter], [0.0; 2]);
        }
        transport
    }

    /// Adds a local parameter that changes this curvilinear `parameter` at the present place.
    #[inline(always)]
    fn add_local(&mut self, parameter: usize, variance: f64, position: [f64; 2]) {
        self.derivatives.push(Matrix::<f64, SIZE, SIZE>::IDENTITY[parameter]);
        self.locals.push(LocalParameter {
            variance,
            first_row: self.rows.len(),
            layer: self.layer,
            position,
        });
    }

    #[inline(always)]
    fn update(&mut self) {
        for derivative in &mut self.derivatives {
            *derivative = self.pending * *derivative;
        }
        (self.offset, self.pending) = (self.pending * self.offset, Matrix::IDENTITY);
    }

    /// Goes on from the state `to` in place of the nearby state `from`.
    #[inline(always)]
    fn jump(&mut self, from: &FreeState<f64>, to: &FreeState<f64>) {
        // Near the z axis, even a small deflection turns the curvilinear frame by a large angle.
        let (old, new, mut rotation) = (
            Curvilinear::new(from.direction),
            Curvilinear::new(to.direction),
            Matrix::<f64, SIZE, SIZE>::IDENTITY,
        );
        for i in [LOC0, ANGLE_U] {
            [rotation[i][i], rotation[i][i + 1]] = [new.u.dot(old.u), new.u.dot(old.v)];
            [rotation[i + 1][i], rotation[i + 1][i + 1]] = [new.v.dot(old.u), new.v.dot(old.v)];
        }
        self.pending = rotation * self.pending;
        self.update();
        let (shift, turn) = (from.position - to.position, from.direction - to.direction);
        let change = [
            shift.dot(new.u),
            shift.dot(new.v),
            turn.dot(new.u),
            turn.dot(new.v),
            from.qop - to.qop,
        ];
        for i in 0..SIZE {
            self.offset[i] += change[i];
        }
    }

    /// Adds `row`, whose residual is against the present state. It measures the curvilinear parameter `first` and
    /// the next, with these `factors`.
    #[inline(always)]
    fn measure(&mut self, mut row: Row, first: usize, factors: [f64; 2]) {
        let projected = |of: &[f64; SIZE]| factors[0] * of[first] + factors[1] * of[first + 1];
        row.residual -= projected(&self.offset);
        self.rows.push(row);
        self.of_rows.extend(self.derivatives.iter().map(projected));
    }

    #[inline(always)]
    fn fit(self) -> Option<LinearTrack> {
        let (n, mut of_rows) = (self.rows.len(), self.of_rows.iter());
        let mut derivatives = vec![0.0; n * self.locals.len()];
        for i in 0..n {
            let earlier = self.locals.partition_point(|local| local.first_row <= i);
            for (k, &derivative) in of_rows.by_ref().take(earlier).enumerate() {
                derivatives[k * n + i] = derivative;
            }
        }
        LinearTrack::fit(self.rows, self.locals, derivatives)
    }
}

fn direction(phi: f64, theta: f64) -> Vector3<f64> {
    let ((sin_phi, cos_phi), (sin_theta, cos_theta)) = (phi.sin_cos(), theta.sin_cos());
    Vector3::new(cos_phi * sin_theta, sin_phi * sin_theta, cos_theta)
}

impl Linearizer {
    /// Prepares for the tracks of `run` above `min_pt`, which have this `layout`. If there is a `beam_spread`, tracks
    /// are tied to the beam line with that width in mm, or to the direction of a test beam with that divergence in rad.
    pub fn new(
        run: &Run<'_>,
        layout: &TrackLayout,
        min_pt: f64,
        beam_spread: Option<f64>,
    ) -> Result<Self, Error> {
        let (setup, mut image) = (&run.setup, Image::new().map_err(traccc_model::Error::from)?);
        let stepper = match setup.field.as_uniform() {
            Some(tesla) => AnyStepper::Helix(HelixStepper::new(tesla * TESLA)),
            None => AnyStepper::Rkn(RknStepper::new(
                setup.field.store(&mut image)?,
                setup.config.propagation.rkn_tolerance,
            )),
        };
        let beam = match (beam_spread.and(Some(layout.finder)), layout.reference_plane) {
            (Some(Finder::Collisions | Finder::Forward), None) => Beam::Line {
                spot: setup.conditions.beam_spot.into(),
                slope: setup.conditions.beam_slope,
            },
            (Some(Finder::Telescope), Some(plane)) => Beam::Direction(plane.placement().w),
            _ => Beam::Unknown,
        };
        Ok(Self {
            view: setup.conditions.store(setup.detector.geometry(), &mut image)?.0,
            image,
            stepper,
            detector: setup.detector.clone(),
            layer_of_module: layer_of_module(&setup.detector),
            mass: setup.config.propagation.mass,
            min_pt: if run.has_solenoid() && !layout.has_planes() { min_pt } else { 0.0 },
            crosses_modules: layout.finder == Finder::Telescope,
            origin: if matches!(layout.finder, Finder::Collisions | Finder::Forward) {
                Goal::BeamLine
            } else {
                Goal::Exit
            },
            beam,
            beam_variance: beam_spread.unwrap_or(0.0).powi(2),
        })
    }

    /// Returns the model of `track`, which is in the event with this `number`. It is `None` if the track is too
    /// soft, has a kink or no fit, or cannot be propagated.
    pub fn linearize(&self, track: &Track, number: u64) -> Option<LinearTrack> {
        if !self.is_usable(track) {
            return None;
        }
        let mut linear = with_best_instructions(
            #[inline(always)]
            || self.transport(track)?.fit(),
        )?;
        let within_event = match linear.rows[0] {
            Row { source: Source::BeamLine, lever, .. } => {
                (lever.z / GROUP_LENGTH).floor() as i64 as u64
            }
            _ => track.id,
        };
        linear.group = number.rotate_left(32) ^ within_event;
        linear.z_error = track.covariance[1][1].sqrt();
        Some(linear)
    }

    fn is_usable(&self, track: &Track) -> bool {
        track.status == FitStatus::Fitted && track.kinks == 0 && track.pt() >= self.min_pt
    }

    #[inline(always)]
    fn free_state(
        &self,
        module: u32,
        &TrackState { parameters, .. }: &TrackState,
    ) -> FreeState<f64> {
        let (local, direction) =
            ([parameters[LOC0], parameters[LOC1]], direction(parameters[PHI], parameters[THETA]));
        let position = self.view.surfaces().position(self.image.arena(), module, local, direction);
        FreeState { position, direction, qop: parameters[QOP] }
    }

    /// Returns the modules that `track` crosses if it goes on in both directions from its middle hit, unscattered.
    pub fn crossed_modules(&self, track: &Track) -> Vec<u32> {
        let middle = track.hits.len() / 2;
        let module = self.detector.geometry().module_index(track.hits[middle].module);
        let Some(module) = module.filter(|_| self.is_usable(track)) else { return Vec::new() };
        let (detector, mut crossed) = (self.view.on(self.image.arena()), vec![module]);
        with_best_instructions(
            #[inline(always)]
            || {
                let state = self.free_state(module, &track.states[middle]);
                for (sense, goal) in [(Sense::Forward, Goal::Exit), (Sense::Backward, self.origin)]
                {
                    let (mut propagator, search) = (
                        Propagator::on_module(detector, module, state, sense),
                        Search::for_modules(goal, Tolerance::NONE),
                    );
                    while crossed.len() < MAX_CROSSINGS
                        && let Ok(Some(crossing)) =
                            propagator.advance(detector, &self.stepper, search, &mut ())
                    {
                        crossed.push(crossing.module);
                    }
                }
            },
        );
        // A track that does not leave is a looper, whose later turns are seldom found.
        if crossed.len() < MAX_CROSSINGS { crossed } else { Vec::new() }
    }

    /// Returns the state of `track` at its closest approach to a beam line, and its distance from that line.
    #[inline(always)]
    fn at_beam_line(
        &self,
        track: &Track,
        spot: Vector3<f64>,
        slope: [f64; 2],
    ) -> (FreeState<f64>, f64) {
        let direction = direction(track.phi, track.theta);
        let position = Curvilinear::new(direction).u * track.d0 + Vector3::new(0.0, 0.0, track.z0);
        let mut state = FreeState { position, direction, qop: track.qop };
        let to_beam =
            |at: Vector3<f64>| spot + Vector3::new(slope[0], slope[1], 1.0) * (at.z - spot.z) - at;
        let path = to_beam(position).dot_xy(direction) / direction.dot_xy(direction);
        state.step_parabolic(path, self.stepper.field(self.image.arena(), position));
        (state, to_beam(state.position).dot_xy(Curvilinear::new(state.direction).u))
    }

    #[inline(always)]
    fn transport(&self, track: &Track) -> Option<Transport> {
        let (arena, mut transport) = (self.image.arena(), Transport::new(self.mass));
        let (detector, mut propagator) = (self.view.on(arena), None::<Propagator<General<f64>>>);
        for (hit, smoothed) in track.hits.iter().zip(&track.states) {
            let (module, bound) =
                (self.detector.geometry().module_index(hit.module)?, smoothed.parameters);
            let state @ FreeState { position, direction, .. } = self.free_state(module, smoothed);
            if transport.rows.is_empty() {
                propagator = self.start(track, &state, &mut transport);
            }
            if let Some(propagator) = &mut propagator {
                let search = Search::direct_to_module(module).through_modules(self.crosses_modules);
                let crossing =
                    propagator.advance(detector, &self.stepper, search, &mut transport).ok()??;
                // A smoothed state is that after its module's material.
                transport.layer = Some(self.layer_of_module[module as usize]);
                propagator.leave(detector, &crossing, &mut transport);
                transport.layer = None;
                transport.jump(&propagator.state, &state);
            }
            propagator = Some(Propagator::on_module(detector, module, state, Sense::Forward));

            let (crossing, frame) =
                (detector.crossing(module, &state), Curvilinear::new(direction));
            let projection = crossing.local_to_curvilinear(&frame).inverse();
            let Transform3 { translation: centre, .. } = detector.transform(module);
            for axis in 0..2 {
                let row = Row {
                    source: Source::Hit { measurement: hit.measurement as u32, module, axis },
                    residual: smoothed.residual[axis],
                    variance: smoothed.measurement_variance[axis],
                    measured: bound[axis] + smoothed.residual[axis],
                    gradient: frame.u * projection[axis][0] + frame.v * projection[axis][1],
                    lever: position - centre,
                    direction: crossing.direction,
                };
                if row.variance > 0.0 {
                    transport.measure(row, LOC0, projection[axis]);
                }
            }
        }
        Some(transport)
    }

    /// Adds the rows that tie `track` to the beam. `first` is its state at the first hit. Returns a propagator if the
    /// model then starts before that hit.
    #[inline(always)]
    fn start(
        &self,
        track: &Track,
        first: &FreeState<f64>,
        transport: &mut Transport,
    ) -> Option<Propagator<General<f64>>> {
        let row = |source, state: &FreeState<f64>, gradient, residual| Row {
            source,
            residual,
            variance: self.beam_variance,
            measured: 0.0,
            gradient,
            lever: state.position,
            direction: state.direction,
        };
        match self.beam {
            Beam::Line { spot, slope } if (first.position - spot).dot_xy(first.direction) > 0.0 => {
                let (state, distance) = self.at_beam_line(track, spot, slope);
                let propagator =
                    Propagator::locate(self.view.on(self.image.arena()), state, Sense::Forward)?;
                let across = Curvilinear::new(state.direction).u;
                transport.measure(
                    row(Source::BeamLine, &state, across, distance),
                    LOC0,
                    [1.0, 0.0],
                );
                Some(propagator)
            }
            Beam::Direction(beam) => {
                let frame = Curvilinear::new(first.direction);
                for (axis, factors) in [(frame.u, [1.0, 0.0]), (frame.v, [0.0, 1.0])] {
                    transport.measure(
                        row(Source::BeamDirection, first, axis, beam.dot(axis)),
                        ANGLE_U,
                        factors,
                    );
                }
                None
            }
            _ => None,
        }
    }
}
