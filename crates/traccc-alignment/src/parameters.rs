//! The global parameters of an alignment, and the conditions that they stand for.
//!
//! Parameters come in *blocks* of three. First are the *shared* ones: the position and the slope of each run's beam line, and each
//! layer's shift, rotation and Lorentz shift. Each module then has a block for its movement in its plane (u, v, rw),
//! and one for that out of it (w, ru, rv). All are changes from the conditions at the start, so a module's constants
//! are those, plus the movement of its layer, plus its own.

use std::ops::Range;

use algebra::{Transform3, Vector3};
use detray::geometry::Frame;
use traccc_model::{Conditions, Detector, TrackLayout};

use crate::linear_track::{Row, Source};
use crate::linearizer::layer_of_module;
use crate::{Error, Fixed, Freedom, LorentzShifts, Options, rounded};

/// The most layers. Their parameters form a dense matrix.
const MAX_LAYERS: usize = 300;
/// The prior standard deviations of the beam's position in mm, and of its slope.
const BEAM_PRIORS: [f64; 2] = [1.0, 1e-3];
/// The prior standard deviation of a layer's position in mm, and that in a telescope.
const LAYER_PRIOR: f64 = 1.0;
const TELESCOPE_PRIOR: f64 = 5.0;
/// The prior standard deviation of a Lorentz shift, in mm.
const LORENTZ_PRIOR: f64 = 0.1;
/// The place of u, v, w, ru, rv and rw among the six parameters of a module.
const MODULE_ORDER: [usize; 6] = [0, 1, 3, 4, 5, 2];

/// The derivatives of one row of a track with respect to the parameters of one block.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Derivative {
    pub block: u32,
    pub row: u32,
    pub values: [f64; 3],
}

/// A module's shift, its rotation and its Lorentz shift, one after the other.
pub(crate) type Constants = [f64; 8];

pub(crate) struct Parameters {
    detector: Detector,
    start: Conditions,
    pub layer_of_module: Vec<u32>,
    /// The centre and the axes of each layer.
    layers: Vec<Transform3<f64>>,
    /// Whether each module is a reference.
    is_fixed: Vec<bool>,
    /// The layers all of whose modules are references.
    pub fixed_layers: Vec<usize>,
    runs: usize,
    /// Whether the detector is a row of planes.
    pub has_planes: bool,
    /// What the runs can tell of Lorentz shifts.
    pub lorentz_shifts: LorentzShifts,
    /// The greatest root mean square radius of a layer about its centre, in mm.
    pub greatest_radius: f64,
    /// The standard deviation of each parameter before the fit. It is 0 for one that is not aligned.
    pub priors: Vec<f64>,
    pub values: Vec<f64>,
}

/// Returns the derivatives of `row` with respect to the shifts and the rotations of a body with these `axes`.
/// `lever` is the track's position from the body's centre.
pub(crate) fn rigid_body(row: &Row, axes: &Transform3<f64>, lever: Vector3<f64>) -> [[f64; 3]; 2] {
    let along = |vector: Vector3<f64>| {
        [axes.u, axes.v, axes.w]
            .map(|axis| -(axis.x * vector.x + axis.y * vector.y + axis.z * vector.z))
    };
    [along(row.gradient), along(lever.cross(row.gradient))]
}

/// Returns the root mean square distance of `points` from `centre`.
fn radius(points: impl Iterator<Item = Vector3<f64>>, centre: Vector3<f64>) -> f64 {
    let (sum, count) = points.fold((0.0, 0.0), |(sum, count), point| {
        (sum + (point - centre).norm().powi(2), count + 1.0)
    });
    (sum / count).sqrt()
}

impl Parameters {
    /// Returns parameters that are all 0. `lorentz` says what the runs can tell of Lorentz shifts.
    pub fn new(
        detector: &Detector,
        start: Conditions,
        layout: &TrackLayout,
        options: &Options,
        lorentz: LorentzShifts,
        runs: usize,
    ) -> Result<Self, Error> {
        let (modules, layers) = (detector.geometry().modules(), detector.geometry().layers());
        if layers.len() > MAX_LAYERS {
            return Err(Error::Options(format!(
                "the detector has {} layers, and at most {MAX_LAYERS} can be aligned",
                layers.len()
            )));
        }
        let is_fixed = fixed_modules(detector, &start, layout, options)?;
        let mut parameters = Self {
            detector: detector.clone(),
            start,
            layer_of_module: layer_of_module(detector),
            layers: Vec::new(),
            fixed_layers: (0..layers.len())
                .filter(|&i| layers[i].modules.iter().all(|&m| is_fixed[m as usize]))
                .collect(),
            is_fixed,
            lorentz_shifts: lorentz,
            runs,
            has_planes: layout.has_planes(),
            greatest_radius: 0.0,
            priors: Vec::new(),
            values: Vec::new(),
        };
        let mut priors = BEAM_PRIORS.map(|prior| [prior, prior, 0.0]).as_flattened().repeat(runs);
        let rigid = |Freedom(is_free): Freedom, prior: f64, radius: f64| -> [f64; 6] {
            std::array::from_fn(|i| {
                f64::from(is_free[i]) * if i < 3 { prior } else { prior / radius }
            })
        };
        let freedom = options.layers.unwrap_or(if layout.has_planes() {
            Freedom::IN_PLANE
        } else {
            Freedom::ALL
        });
        let layer_prior = options.start_error.max(if layout.reference_plane.is_some() {
            TELESCOPE_PRIOR
        } else {
            LAYER_PRIOR
        });
        for layer in layers {
            let members = || layer.modules.iter().map(|&index| &modules[index as usize]);
            let sum =
                members().fold(Vector3::ZERO, |sum, module| sum + module.transform().translation);
            let translation = sum * (1.0 / layer.modules.len() as f64);
            let axes = if layout.has_planes() {
                *modules[layer.modules[0] as usize].transform()
            } else {
                Transform3::IDENTITY
            };
            let radius =
                radius(members().flat_map(|module| module.surface().outline()), translation);
            parameters.layers.push(Transform3 { translation, ..axes });
            parameters.greatest_radius = parameters.greatest_radius.max(radius);
            priors.extend(rigid(freedom, layer_prior, radius));
            let has_lorentz = match lorentz {
                LorentzShifts::Absent => false,
                LorentzShifts::InAlignment => !layout.has_planes() && options.modules.0[0],
                LorentzShifts::Measured(_) => true,
            };
            priors.extend([f64::from(has_lorentz) * LORENTZ_PRIOR, 0.0, 0.0]);
        }
        for (index, module) in modules.iter().enumerate() {
            let is_whole_layer =
                layers[parameters.layer_of_module[index] as usize].modules.len() == 1;
            let freedom = if is_whole_layer || parameters.is_fixed[index] {
                Freedom::NONE
            } else {
                options.modules
            };
            let radius =
                radius(module.surface().outline().into_iter(), module.transform().translation);
            let mut own = [0.0; 6];
            (0..6).for_each(|i| {
                own[MODULE_ORDER[i]] = rigid(freedom, options.start_error, radius)[i]
            });
            priors.extend(own);
        }
        Ok(Self { values: vec![0.0; priors.len()], priors, ..parameters })
    }

    /// Returns whether the runs differ in their field. If not, a layer's Lorentz shift is just a shift of all its modules.
    fn is_lorentz_told(&self) -> bool {
        matches!(self.lorentz_shifts, LorentzShifts::Measured(_))
    }

    /// Returns the number of shared parameters.
    pub fn shared(&self) -> usize {
        self.of_layer(self.layers.len()).start
    }

    /// Returns the indices of the shift and the rotation of `layer`.
    pub fn of_layer(&self, layer: usize) -> Range<usize> {
        let first = 6 * self.runs + 9 * layer;
        first..first + 6
    }

    /// Returns the indices of the x of the beam line of `run`, and of its slope dx/dz. Those of y follow each.
    pub fn of_beam(run: usize) -> [usize; 2] {
        [6 * run, 6 * run + 3]
    }

    /// Returns the index of the Lorentz shift of `layer`.
    pub fn lorentz(&self, layer: usize) -> usize {
        self.of_layer(layer).end
    }

    /// Returns the indices of the parameters that move `layer` in the same way in all runs.
    pub fn movements(&self, layer: usize) -> Range<usize> {
        self.of_layer(layer).start..self.lorentz(layer) + usize::from(!self.is_lorentz_told())
    }

    /// Returns the indices of the u, v, w, ru, rv and rw of `module`.
    pub fn of_module(&self, module: usize) -> [usize; 6] {
        MODULE_ORDER.map(|place| self.shared() + 6 * module + place)
    }

    pub fn layers(&self) -> Range<usize> {
        0..self.layers.len()
    }

    /// Returns the indices of the modules of `layer`.
    pub fn modules_in(&self, layer: usize) -> impl Iterator<Item = usize> + Clone {
        self.detector.geometry().layers()[layer].modules.iter().map(|&module| module as usize)
    }

    /// Returns whether any module moves within its layer.
    pub fn has_modules(&self) -> bool {
        self.priors[self.shared()..].iter().any(|&prior| prior > 0.0)
    }

    /// Moves `layer` in its plane by what a beam along `beam` sees as the global `shift`.
    pub fn shift_layer(&mut self, layer: usize, shift: Vector3<f64>, beam: Vector3<f64>) {
        let axes = self.layers[layer];
        let local = axes.vector_to_local(shift - beam * (shift.dot(axes.w) / beam.dot(axes.w)));
        for (index, value) in self.of_layer(layer).zip([local.x, local.y]) {
            if self.priors[index] > 0.0 && !self.fixed_layers.contains(&layer) {
                self.values[index] = value;
            }
        }
    }

    /// Returns the local direction in which a field along z deflects the charge that drifts through `module`.
    fn drift(&self, module: usize) -> [f64; 2] {
        let surface = self.detector.geometry().modules()[module].surface();
        let Transform3 { u, v, .. } = surface.transform;
        let may_shift = self.is_lorentz_told() || !self.is_fixed[module];
        if may_shift && surface.mask.frame() == Frame::Plane { [v.z, -u.z] } else { [0.0; 2] }
    }

    /// Returns the derivatives of `rows` of a track in `run`, ordered by block. Those of modules are left out unless `with_modules`.
    /// `lorentz_scale` is the run's field divided by that of the Lorentz shifts.
    pub fn derivatives(
        &self,
        rows: &[Row],
        run: usize,
        with_modules: bool,
        lorentz_scale: f64,
    ) -> Vec<Derivative> {
        let mut all = Vec::with_capacity(3 * rows.len());
        for (i, row) in (0..).zip(rows) {
            let mut add = |first: usize, values: [f64; 3]| {
                if self.priors[first..first + 3] != [0.0; 3] {
                    all.push(Derivative { block: first as u32 / 3, row: i, values });
                }
            };
            match row.source {
                Source::Hit { module, axis, .. } => {
                    let (module, layer) =
                        (module as usize, self.layer_of_module[module as usize] as usize);
                    let (own, axes) = (
                        self.detector.geometry().modules()[module].transform(),
                        &self.layers[layer],
                    );
                    let scale = if self.is_lorentz_told() { lorentz_scale } else { 1.0 };
                    add(self.lorentz(layer), [scale * self.drift(module)[axis], 0.0, 0.0]);
                    if !self.is_fixed[module] {
                        let [shift, rotation] =
                            rigid_body(row, axes, row.lever + own.translation - axes.translation);
                        add(self.of_layer(layer).start, shift);
                        add(self.of_layer(layer).start + 3, rotation);
                    }
                    if with_modules {
                        let ([[u, v, w], [ru, rv, rw]], first) =
                            (rigid_body(row, own, row.lever), self.of_module(module)[0]);
                        add(first, [u, v, rw]);
                        add(first + 3, [w, ru, rv]);
                    }
                }
                Source::BeamLine => {
                    let (position, z) = (
                        [-row.gradient.x, -row.gradient.y, 0.0],
                        row.lever.z - self.start.beam_spot[2],
                    );
                    add(Self::of_beam(run)[0], position);
                    add(Self::of_beam(run)[1], position.map(|derivative| derivative * z));
                }
                Source::BeamDirection => {}
            }
        }
        all.sort_unstable_by_key(|derivative| (derivative.block, derivative.row));
        all
    }

    /// Returns the change of the constants of `module` if the parameters have these `values`.
    pub fn constants(&self, module: usize, values: &[f64]) -> Constants {
        let (layer, own) = (
            self.layer_of_module[module] as usize,
            self.detector.geometry().modules()[module].transform(),
        );
        let (axes, mut constants) = (&self.layers[layer], [0.0; 8]);
        if !self.is_fixed[module] {
            let global = |first: usize| {
                axes.vector_to_global(Vector3::new(
                    values[first],
                    values[first + 1],
                    values[first + 2],
                ))
            };
            let (shift, rotation) =
                (global(self.of_layer(layer).start), global(self.of_layer(layer).start + 3));
            let shift = shift + rotation.cross(own.translation - axes.translation);
            let of_layer =
                [shift, rotation].map(|vector| <[f64; 3]>::from(own.vector_to_local(vector)));
            for (i, index) in self.of_module(module).into_iter().enumerate() {
                constants[i] = of_layer.as_flattened()[i] + values[index];
            }
        }
        for (axis, drift) in self.drift(module).into_iter().enumerate() {
            let (i, sign) = if self.is_lorentz_told() { (6 + axis, 1.0) } else { (axis, -1.0) };
            constants[i] += sign * drift * values[self.lorentz(layer)];
        }
        constants
    }

    /// Returns whether each module moves, if they have this many `hits` on tracks. One that has none moves with its
    /// layer only if half of that layer's modules have some.
    pub fn moved(&self, hits: &[u32]) -> Vec<bool> {
        let is_seen = Vec::from_iter(self.layers().map(|layer| {
            2 * self.modules_in(layer).filter(|&module| hits[module] > 0).count()
                >= self.modules_in(layer).count()
        }));
        hits.iter()
            .zip(&self.layer_of_module)
            .map(|(&hits, &layer)| hits > 0 || is_seen[layer as usize])
            .collect()
    }

    /// Gives `conditions` the present beam line of `run`.
    pub fn set_beam_line(&self, run: usize, conditions: &mut Conditions) {
        let [position, slope] = Self::of_beam(run);
        for axis in 0..2 {
            conditions.beam_spot[axis] = self.start.beam_spot[axis] + self.values[position + axis];
            conditions.beam_slope[axis] =
                rounded(self.start.beam_slope[axis] + self.values[slope + axis], 9);
        }
    }

    /// Returns the conditions of the modules that the present values stand for, in which only the `moved` modules are changed.
    /// Fails if the values have run out of range.
    pub fn conditions(&self, moved: &[bool]) -> Result<Conditions, Error> {
        let mut conditions = self.start.clone();
        for (index, module) in
            self.detector.geometry().modules().iter().enumerate().filter(|(index, _)| moved[*index])
        {
            let change = self.constants(index, &self.values);
            if change != [0.0; 8] {
                let own = conditions.module_mut(module.id());
                let constants =
                    own.shift.iter_mut().chain(&mut own.rotation).chain(&mut own.lorentz_shift);
                for (i, constant) in constants.enumerate() {
                    *constant = rounded(*constant + change[i], decimals(i));
                }
            }
        }
        conditions
            .check(self.detector.geometry())
            .map_err(|cause| Error::NotConverged(cause.to_string()))?;
        Ok(conditions)
    }
}

/// Returns the number of decimals that entry `i` of the [`Constants`] is given with.
pub(crate) fn decimals(i: usize) -> i32 {
    if (3..6).contains(&i) { 9 } else { 7 }
}

/// Returns whether each module is a reference.
fn fixed_modules(
    detector: &Detector,
    start: &Conditions,
    layout: &TrackLayout,
    options: &Options,
) -> Result<Vec<bool>, Error> {
    let (geometry, ids) = (detector.geometry(), detector.layer_ids());
    let mut fixed = Vec::new();
    for &part in &options.fixed {
        let unknown = |name: String| {
            Error::Options(format!("the detector has no {name}, which was to be fixed"))
        };
        match part {
            Fixed::Module(id) => fixed
                .push(geometry.module_index(id).ok_or_else(|| unknown(format!("module {id}")))?),
            Fixed::Layer([volume, number]) => {
                let layer = ids.iter().position(|&id| id == [volume, number]);
                let layer =
                    layer.ok_or_else(|| unknown(format!("layer {number} of volume {volume}")))?;
                fixed.extend(&geometry.layers()[layer].modules);
            }
        }
    }
    if let Some(plane) = layout.reference_plane.filter(|_| fixed.is_empty()) {
        let working = geometry
            .modules()
            .iter()
            .enumerate()
            .filter(|(_, module)| !start.module(module.id()).is_dead);
        let depths = working.map(|(index, module)| {
            (index, module.transform().translation.dot(plane.placement().w))
        });
        if let Some((first, _)) = depths.min_by(|a, b| a.1.total_cmp(&b.1)) {
            fixed.extend(&geometry.layers()[layer_of_module(detector)[first] as usize].modules);
        }
    }
    let mut is_fixed = vec![false; geometry.modules().len()];
    fixed.into_iter().for_each(|module| is_fixed[module as usize] = true);
    Ok(is_fixed)
}
