//! The calibration of cluster positions and errors, and how it is learnt from simulated hits.
//!
//! On each axis, a cluster's position is its middle plus *gain* × *shift*. The shift is a·h/2,
//! where a is the asymmetry of the charges in the two end cells, and the *overhang* h is the length
//! of the track's path in those cells. A *response* is the gain and the error for one class of
//! cluster length and one bin of overhang. Lengths "in cells" are in units of the pitch.

use std::collections::BTreeMap;

use algebra::{Real, Vector3};
use detray::geometry::Frame;

use super::cluster_errors::SensorAxis;
use super::results::Measurement;
use super::{Conditions, Detector, Segmentation};
use crate::records::{
    Cluster, ClusterExtent, ClusterResponse, EqualCells, OVERHANG_BINS, RESPONSES, SIZE_CLASSES,
    UNMEASURED,
};

/// An error in cells that is added in quadrature to every learnt error, since reconstruction does
/// not know a track's direction exactly.
const MIN_ERROR: f64 = 0.02;
/// The fraction of clusters, those with the largest residuals, that an entry's error ignores. They
/// are left to outlier rejection.
const TAIL_FRACTION: f64 = 0.005;

/// The key that identifies a kind of sensor: its two pitches and its thickness, in units of 0.1 µm.
type Sensor = [u32; 3];

fn sensor(pitch: [f64; 2], thickness: f64) -> Sensor {
    [pitch[0], pitch[1], thickness].map(|length| (length * 1e4).round() as u32)
}

/// The clusters that one entry of a [`Calibration`] is for: a sensor, and the index of a response. That is axis ×
/// `RESPONSES` + size class × `OVERHANG_BINS` + bin of overhang.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClusterClass(Sensor, u32);

impl ClusterClass {
    /// The fewest clusters from which an entry is learnt.
    pub const MIN_CLUSTERS: usize = 50;

    /// Returns the first class of the same sensor and axis.
    #[must_use]
    pub fn family(self) -> Self {
        Self(self.0, self.1 - self.1 % RESPONSES)
    }
}

/// A cluster on one axis of its module, as a track of known direction sees it.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct ClusterOnAxis {
    pub class: ClusterClass,
    pub extent: ClusterExtent<f64>,
    pub cells: EqualCells<f64>,
}

impl ClusterOnAxis {
    /// Returns the cluster of `measurement` on the module with this `index`, for a track with this local `direction`.
    /// It is `None` if the module's edge cuts the cluster, if its length does not fit the direction, or if the
    /// module's coordinates are not Cartesian.
    pub fn of(
        detector: &Detector,
        index: u32,
        measurement: &Measurement,
        direction: Vector3<f64>,
        axis: usize,
    ) -> Option<Self> {
        let Measurement { first_channel, last_channel, asymmetry, .. } = *measurement;
        let (segmentation, axes) = (detector.segmentation_at(index)?, detector.cell_axes(index)?);
        let (design, cluster) =
            (segmentation.design::<f64>(), Cluster::new(0, first_channel, last_channel, asymmetry));
        let mut cells = EqualCells {
            origin: design.origin[axis],
            pitch: design.pitch[axis],
            path: design.path(direction)[axis],
        };
        if let Some(edges) = axes[axis].unequal_edges() {
            let (low, high) = (first_channel[axis] as usize, last_channel[axis] as usize);
            let edges =
                [edges.get(low)?, edges.get(low + 1)?, edges.get(high)?, edges.get(high + 1)?];
            cells = EqualCells::equivalent_to(
                [low as f64, high as f64],
                edges.map(|&edge| edge),
                cells.path * cells.pitch,
            );
        }
        let extent = design.extent(&cluster, axis, cells.path);
        let class = ClusterClass(
            sensor(design.pitch, segmentation.thickness),
            axis as u32 * RESPONSES + extent.response,
        );
        let is_cartesian =
            detector.geometry().modules()[index as usize].surface().mask.frame() == Frame::Plane;
        let is_known =
            is_cartesian && segmentation.thickness > 0.0 && segmentation.is_measured()[axis];
        (is_known && !extent.is_cut && extent.excess < 0.1).then_some(Self { class, extent, cells })
    }

    /// Returns the distance from the cluster's middle to the coordinate `local`, in cells.
    pub fn offset(&self, local: f64) -> f64 {
        (local - self.cells.origin) / self.cells.pitch - self.extent.middle
    }
}

/// The position correction and the error on one axis, for one kind of sensor, cluster size and
/// track angle.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct CalibrationEntry {
    /// The sensor's pitch on each axis, in mm.
    pub pitch: [f64; 2],
    /// The sensor's thickness, in mm.
    pub thickness: f64,
    /// The local axis that the entry is for: 0 or 1.
    pub axis: u32,
    /// The least cluster length on that axis that the entry is for: 1, 2, 3, 4, 6 or 10 cells.
    pub size: u32,
    /// The least overhang that the entry is for: 0, 0.25, … or 1.75 cells. The overhang is the
    /// length of the track's path in the cluster's two end cells.
    pub overhang: f64,
    /// The factor on the shift from the cluster's middle that the charges of its end cells suggest.
    /// With 0 the position is the middle, and with 1 the whole shift is applied.
    pub gain: f64,
    /// The standard deviation of the corrected position, in cells.
    pub error: f64,
}

/// A table of cluster errors by sensor, cluster size and track angle. Where it has no entry, the
/// errors come from a model of a real sensor, with fluctuating charges and an unknown Lorentz
/// drift.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calibration(BTreeMap<ClusterClass, [f64; 2]>);

impl Calibration {
    /// Adds `entry` to the table.
    ///
    /// # Errors
    ///
    /// Returns a message if a field of the entry is out of range, or if the table already had an
    /// entry for the same sensor, axis, size and overhang.
    pub fn insert(&mut self, entry: &CalibrationEntry) -> Result<(), &'static str> {
        let class = SIZE_CLASSES.iter().position(|&size| size == entry.size);
        let class = class.ok_or("the size must be 1, 2, 3, 4, 6 or 10")? as u32;
        let bin = (0..OVERHANG_BINS).find(|&bin| overhang(bin) == entry.overhang);
        let bin = bin.ok_or("the overhang must be 0, 0.25 … or 1.75")?;
        if entry.axis > 1 {
            return Err("the axis must be 0 or 1");
        } else if !((1e-3..=1e3).contains(&entry.error) && entry.gain.abs() <= 10.0) {
            return Err("the error must be from 0.001 to 1000, and the gain from -10 to 10");
        }
        let key = ClusterClass(
            sensor(entry.pitch, entry.thickness),
            entry.axis * RESPONSES + class * OVERHANG_BINS + bin,
        );
        self.0
            .insert(key, [entry.gain, entry.error])
            .map_or(Ok(()), |_| Err("the entry is given twice"))
    }

    /// Sets the learnt gain and error of a `class`. They are kept within the limits of [`insert`](Self::insert), and
    /// to four decimals.
    #[doc(hidden)]
    pub fn set(&mut self, class: ClusterClass, gain: f64, error: f64) {
        let values = [gain.clamp(-10.0, 10.0), error.clamp(MIN_ERROR, 1e3)];
        self.0.insert(class, values.map(|value| (value * 1e4).round() / 1e4));
    }

    /// Returns the entries, ordered by sensor, axis, size and overhang.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = CalibrationEntry> {
        self.0.iter().map(|(&ClusterClass(sensor, index), &[gain, error])| {
            let [pitch0, pitch1, thickness] = sensor.map(|length| f64::from(length) / 1e4);
            CalibrationEntry {
                pitch: [pitch0, pitch1],
                thickness,
                axis: index / RESPONSES,
                size: SIZE_CLASSES[(index % RESPONSES / OVERHANG_BINS) as usize],
                overhang: overhang(index % OVERHANG_BINS),
                gain,
                error,
            }
        })
    }

    /// Returns all responses of a module with the segmentation `design`: those of axis 0, and then
    /// those of axis 1. `deflecting_field` is the component of the magnetic field, in tesla, that
    /// deflects drifting charge along each axis. `is_in_beam` says whether the tracks are those of
    /// a parallel beam.
    #[doc(hidden)]
    pub fn responses<S: Real>(
        &self,
        design: &Segmentation,
        deflecting_field: [f64; 2],
        is_in_beam: bool,
    ) -> impl Iterator<Item = ClusterResponse<S>> {
        let sensor = sensor(design.pitch(), design.thickness);
        let fixed = |gain: f64, variance: f64| {
            let (gain, variance) = (S::of(gain), S::of(variance));
            ClusterResponse { gain, fixed_gain: S::ZERO, variance, symmetric_variance: variance }
        };
        (0..2 * RESPONSES).map(move |index| {
            let axis = (index / RESPONSES) as usize;
            let pitch = design.pitch()[axis];
            if !design.is_measured()[axis] {
                return fixed(0.0, UNMEASURED / pitch.powi(2));
            } else if let Some(&[gain, error]) = self.0.get(&ClusterClass(sensor, index)) {
                return fixed(gain, error * error);
            }
            let model = SensorAxis {
                depth: design.thickness / pitch,
                deflecting_field: deflecting_field[axis],
                is_digital: design.is_digital,
            };
            let bin = index % OVERHANG_BINS;
            // The first `OVERHANG_BINS` responses of an axis are those for clusters of one cell.
            let is_one_cell = index % RESPONSES < OVERHANG_BINS;
            // A beam at normal incidence gives one cell an overhang of 1, which is a bin's edge.
            let typical = match is_in_beam && is_one_cell && bin == OVERHANG_BINS / 2 {
                true => 1.0,
                false => overhang(bin).midpoint(overhang(bin + 1)),
            };
            model.response(typical, is_one_cell)
        })
    }
}

/// Returns the lower edge of this bin of overhang, in cells.
fn overhang(bin: u32) -> f64 {
    2.0 * f64::from(bin) / f64::from(OVERHANG_BINS)
}

/// Learns a [`Calibration`] from measurements whose true hits are known.
#[derive(Clone, Debug)]
pub struct Calibrator {
    detector: Detector,
    conditions: Conditions,
    /// For each cluster, the shift that its charges suggest and the true shift, in cells. The keys
    /// are those of [`Calibration`].
    samples: BTreeMap<ClusterClass, Vec<[f64; 2]>>,
}

impl Calibrator {
    /// Returns a calibrator for the modules of `detector`, under nominal conditions.
    pub fn new(detector: &Detector) -> Self {
        Self {
            detector: detector.clone(),
            conditions: Conditions::default(),
            samples: BTreeMap::new(),
        }
    }

    /// Sets the conditions under which the events were simulated.
    #[must_use]
    pub fn with_conditions(self, conditions: Conditions) -> Self {
        Self { conditions, ..self }
    }

    /// Adds the measurement of one particle, which crossed the sensor's mid-plane at the global
    /// `position`, in mm, along `direction`. A cluster is ignored if it is cut by the module's
    /// edge, or if its length does not fit the direction.
    pub fn add(&mut self, measurement: &Measurement, position: [f64; 3], direction: [f64; 3]) {
        let Some(index) = self.detector.geometry().module_index(measurement.module) else { return };

        let state = self.conditions.module(measurement.module);
        let plane = state.placement(&self.detector.geometry().modules()[index as usize]);
        let [position, direction] = [position, direction].map(Vector3::from);
        let local = plane.point_to_local(position);
        let direction = plane.vector_to_local(direction.normalized());
        for (axis, local) in [local.x, local.y].into_iter().enumerate() {
            let Some(cluster) =
                ClusterOnAxis::of(&self.detector, index, measurement, direction, axis)
            else {
                continue;
            };
            let truth = cluster.offset(local + state.lorentz_shift[axis]);
            if truth.is_finite() {
                self.samples.entry(cluster.class).or_default().push([cluster.extent.shift, truth]);
            }
        }
    }

    /// Returns the calibration, with the least-squares gain and the error of each kind of cluster
    /// that was seen at least 50 times.
    pub fn finish(&self) -> Calibration {
        let mut calibration = Calibration::default();
        for (&class, samples) in
            self.samples.iter().filter(|entry| entry.1.len() >= ClusterClass::MIN_CLUSTERS)
        {
            // `moment(0)` is Σ shift², and `moment(1)` is Σ shift × truth.
            let moment = |k: usize| samples.iter().map(|sample| sample[0] * sample[k]).sum::<f64>();
            let gain =
                if moment(0) > 0.0 { (moment(1) / moment(0)).clamp(-10.0, 10.0) } else { 0.0 };
            let mut squares: Vec<_> =
                samples.iter().map(|[shift, truth]| (truth - gain * shift).powi(2)).collect();
            squares.sort_by(f64::total_cmp);
            squares.truncate(squares.len() - (TAIL_FRACTION * squares.len() as f64) as usize);
            let variance = squares.iter().sum::<f64>() / squares.len() as f64;
            calibration.set(class, gain, (variance + MIN_ERROR.powi(2)).sqrt());
        }
        calibration
    }
}
