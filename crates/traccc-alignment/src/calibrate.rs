//! Learns the errors of clusters and the material of each layer from tracks.

use std::collections::BTreeMap;

use rayon::prelude::*;
use traccc_model::config::Finder;
use traccc_model::results::Measurement;
use traccc_model::{
    Calibration, ClusterClass, ClusterOnAxis, Input, MaterialEstimate, TrackLayout,
};

use crate::linear_track::{LinearTrack, OUTLIER, Row, Source};
use crate::linearizer::Linearizer;
use crate::options::check_min_pt;
use crate::run::Run;
use crate::variances::{Component, Family, Scores, TrackScores, Variance};
use crate::{Error, check_sample, has_momentum, material, rounded};

/// The number of tracks after which no further event is used, and the most iterations.
const MAX_TRACKS: usize = 200_000;
const MAX_ITERATIONS: usize = 25;
/// The range of the factor on a variance in one step.
const STEP_RANGE: [f64; 2] = [0.4, 4.0];
/// The relative change that counts as none, beside a component's error.
const SMALL_CHANGE: f64 = 0.02;
/// The root mean square of the changes, in those errors, below which the iteration has converged.
const CONVERGED_STEP: f64 = 0.3;
/// The least width that the beam starts from, in mm.
const MIN_BEAM_WIDTH: f64 = 0.003;
/// The prior of the factor on the square of that width, and of the factors on the variances of one sensor's axis.
const BEAM: Family = Family { id: 3, own: 3.0, common: 0.0 };
const CLUSTERS: Family = Family { id: 4, own: 0.6, common: 1.0 };
/// The standard deviation of a gain about that of the sensor's model.
const GAIN_PRIOR: f64 = 0.3;

/// The result of [`calibrate`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Calibrated {
    /// The gain and the error of each kind of cluster that was seen at least 50 times. It has no entry if the input
    /// was measurements.
    pub calibration: Calibration,
    /// The material, for [`Detector::with_material`](traccc_model::Detector::with_material), or `None` if the tracks' momenta are not known.
    pub material: Option<Vec<MaterialEstimate>>,
    /// Whether the hits of each module have much of their residuals in common. The results then include the modules'
    /// displacements.
    pub seems_misaligned: bool,
    /// The number of tracks in the last iteration.
    pub tracks: usize,
    /// The number of iterations.
    pub iterations: usize,
}

/// One coordinate of a cluster on a track. Lengths are in cells.
struct Cluster {
    row: usize,
    class: ClusterClass,
    /// The offset from the cluster's middle that its charges suggest, that was applied, and that the other hits show.
    shift: f64,
    applied: f64,
    seen: f64,
    /// The inverse variance of `seen`.
    weight: f64,
    /// The variance that the fit has used.
    variance: f64,
}

/// The sums over the clusters of one class.
#[derive(Clone, Copy, Default)]
struct ClassSums {
    count: usize,
    variance: f64,
    /// The weighted sums of `shift` times itself, times `applied` and times `seen`.
    moments: [f64; 3],
}

/// A class of clusters, with its variance in cells² and its gain as they were before any was learnt.
struct Class {
    component: usize,
    start: Option<(f64, f64)>,
    /// Its variance in the iteration before.
    previous: f64,
    sums: ClassSums,
}

fn clusters(
    track: &LinearTrack,
    measurements: &[Measurement],
    run: &Run<'_>,
    lorentz_scale: f64,
) -> Vec<Cluster> {
    let cluster = |(row, own): (usize, &Row)| {
        let Source::Hit { measurement, module, axis } = own.source else { return None };
        let measurement = measurements.get(measurement as usize)?;
        let cluster @ ClusterOnAxis { class, extent, cells } =
            ClusterOnAxis::of(&run.setup.detector, module, measurement, own.direction, axis)?;
        let lorentz = run.setup.conditions.module(measurement.module).lorentz_shift[axis];
        let (pitch, applied) =
            (cells.pitch, cluster.offset(own.measured + lorentz_scale * lorentz));
        let weight = track.robust_weight(OUTLIER) * track.weight(row, row) * pitch * pitch;
        let seen = applied - track.unbiased_residual(row) / pitch;
        (weight > 0.0).then_some(Cluster {
            row,
            class,
            shift: extent.shift,
            applied,
            seen,
            weight,
            variance: own.variance / (pitch * pitch),
        })
    };
    track.rows.iter().enumerate().filter_map(cluster).collect()
}

/// Measures how far modules are out of place, from the residuals that the hits of each have in common.
struct CommonResiduals {
    /// For each module and axis, the sums of W r and of W for its hits.
    of_modules: Vec<[f64; 2]>,
    /// The sum over pairs of hits on one module of the product of their W r.
    products: f64,
    /// What that sum would be if the modules were as far out of place as the hits' errors.
    variances: f64,
}

impl CommonResiduals {
    fn add(&mut self, track: &LinearTrack) {
        for (i, row) in track.rows.iter().enumerate() {
            if let Source::Hit { module, axis, .. } = row.source {
                let (earlier, own) = (
                    &mut self.of_modules[2 * module as usize + axis],
                    [track.weighted[i], track.weight(i, i)],
                );
                self.variances += earlier[1] * own[1] * row.variance;
                self.products += earlier[0] * own[0];
                *earlier = [earlier[0] + own[0], earlier[1] + own[1]];
            }
        }
    }

    /// Returns whether the modules' displacements make up over a third of the hits' variances.
    fn are_large(&self) -> bool {
        3.0 * self.products > self.variances
    }
}

/// Sums the tracks of `run`. The components are the `pieces` of material, then the beam's width, and then the `classes`, to which
/// new ones are added. Returns the scores, the number of tracks, and whether the detector seems misaligned.
fn sum_tracks(
    run: &Run<'_>,
    layout: &TrackLayout,
    linearizer: &Linearizer,
    pieces: &[MaterialEstimate],
    classes: &mut BTreeMap<ClusterClass, Class>,
) -> Result<(Scores, usize, bool), Error> {
    let (beam, lorentz_scale) =
        (pieces.len(), run.setup.conditions.lorentz_scale(&run.setup.field));
    let (mut scores, mut count) = (Scores::default(), 0);
    classes.values_mut().for_each(|class| class.sums = ClassSums::default());
    let modules = run.setup.detector.geometry().modules();
    let mut common = CommonResiduals {
        of_modules: vec![[0.0; 2]; 2 * modules.len()],
        products: 0.0,
        variances: 0.0,
    };
    let ends_with_momentum = |track: &LinearTrack| matches!(track.rows[track.rows.len() - 1].source, Source::Hit { module, .. } if has_momentum(layout, modules[module as usize].id()));
    run.for_each_chunk(linearizer, MAX_TRACKS, |events| {
        let tracks = events
            .iter()
            .flat_map(|event| event.tracks.iter().map(|track| (track, &event.measurements)));
        let tracks = Vec::from_iter(tracks.filter(|(track, _)| ends_with_momentum(track)));
        tracks.iter().for_each(|(track, _)| common.add(track));
        let scored = tracks.into_par_iter().map(|(track, measurements)| {
            let clusters = clusters(track, measurements, run, lorentz_scale);
            let angles = track.locals.iter().enumerate().skip(detray::parameters::SIZE);
            let angles = angles.filter_map(|(k, local)| {
                Some((Variance::Local(k), material::piece_at(pieces, local.layer, local.position)?))
            });
            let (variances, components): (Vec<_>, Vec<_>) =
                angles.chain(track.is_from_beam.then_some((Variance::Row(0), beam))).unzip();
            let rows = clusters.iter().map(|cluster| Variance::Row(cluster.row));
            (TrackScores::new(track, variances.into_iter().chain(rows)), components, clusters)
        });
        for (track, mut components, clusters) in scored.collect::<Vec<_>>() {
            for Cluster { class, shift, applied, seen, weight, variance, .. } in clusters {
                let component = beam + 1 + classes.len();
                let Class { component, sums, .. } = classes.entry(class).or_insert(Class {
                    component,
                    start: None,
                    previous: 0.0,
                    sums: ClassSums::default(),
                });
                (sums.count, sums.variance) = (sums.count + 1, sums.variance + variance);
                [shift, applied, seen]
                    .iter()
                    .zip(&mut sums.moments)
                    .for_each(|(other, sum)| *sum += weight * shift * other);
                components.push(*component);
            }
            scores.add(&track, &components);
            count += 1;
        }
    })?;
    Ok((scores, count, common.are_large()))
}

impl Class {
    /// Returns the mean variance that the fit has used, in cells².
    fn variance(&self) -> f64 {
        self.sums.variance / self.sums.count as f64
    }

    /// Returns the gain that the tracks show, drawn towards that of the start. It sets the start if there is none.
    fn learn_gain(&mut self) -> f64 {
        let (variance, [squares, applied, seen]) = (self.variance(), self.sums.moments);
        let &mut (_, first) = self
            .start
            .get_or_insert((variance, if squares > 0.0 { applied / squares } else { 0.0 }));
        (seen + first / GAIN_PRIOR.powi(2)) / (squares + GAIN_PRIOR.powi(-2))
    }
}

/// Returns the components of the `classes`, in order.
fn class_components(classes: &BTreeMap<ClusterClass, Class>) -> impl Iterator<Item = Component> {
    let mut families = Vec::from_iter(classes.keys().map(|key| key.family()));
    families.dedup();
    let mut ordered = Vec::from_iter(classes);
    ordered.sort_by_key(|(_, class)| class.component);
    ordered.into_iter().map(move |(key, class)| Component {
        log_factor: class
            .start
            .filter(|_| class.sums.count > 0)
            .map_or(0.0, |(variance, _)| (class.variance() / variance).ln()),
        family: Family {
            id: CLUSTERS.id + families.partition_point(|&other| other < key.family()),
            ..CLUSTERS
        },
    })
}

/// Learns the errors of clusters and the material from the tracks of `run` above `min_pt`, in GeV. The detector must
/// be aligned. The material that it has on passive surfaces stays, and is not part of the result.
///
/// # Errors
///
/// The sample is too small, the fit does not converge, or an event cannot be read or reconstructed.
pub fn calibrate(run: &Run<'_>, min_pt: f64) -> Result<Calibrated, Error> {
    check_min_pt(min_pt)?;
    let (mut run, detector) = (run.clone(), run.setup.detector.clone().with_stated_material(true));
    run.setup.detector = detector.clone();
    let (mut run, layout) = run.prepared(min_pt)?;
    run.setup.measurements = run.setup.input != Input::Measurements;
    let (mut pieces, mut families) = material::pieces(&detector, &layout);
    let width = run
        .setup
        .conditions
        .beam_width
        .unwrap_or(run.setup.config.primary_vertices.beam_width)
        .max(MIN_BEAM_WIDTH);
    families.push(BEAM);
    // The logarithms of the factors so far on the pieces' thicknesses, and then on the square of the beam's width.
    let (mut logs, beam) = (vec![0.0f64; families.len()], pieces.len());
    let (mut calibration, mut classes) = (detector.calibration().clone(), BTreeMap::new());

    for iterations in 1..=MAX_ITERATIONS {
        run.setup.detector = detector.with_material(&pieces)?.with_calibration(calibration.clone());
        let beam_width =
            (layout.finder != Finder::Telescope).then(|| width * (0.5 * logs[beam]).exp());
        let linearizer = Linearizer::new(&run, &layout, min_pt, beam_width)?;
        let (scores, tracks, seems_misaligned) =
            sum_tracks(&run, &layout, &linearizer, &pieces, &mut classes)?;
        check_sample(tracks, 0)?;

        let components = logs
            .iter()
            .zip(&families)
            .map(|(&log_factor, &family)| Component { log_factor, family });
        let steps = scores.step(&Vec::from_iter(components.chain(class_components(&classes))))?;
        let factor =
            |component: usize| (1.0 + steps[component].0).clamp(STEP_RANGE[0], STEP_RANGE[1]);
        logs.iter_mut().enumerate().for_each(|(i, log)| *log += factor(i).ln());
        for (i, piece) in pieces.iter_mut().enumerate() {
            let thickness = piece.thickness * factor(i);
            (piece.thickness, piece.error) =
                (rounded(thickness, 5), rounded(thickness * steps[i].1, 5));
        }
        let mut learnt = Vec::new();
        for (&key, class) in
            classes.iter_mut().filter(|(_, class)| class.sums.count >= ClusterClass::MIN_CLUSTERS)
        {
            calibration.set(
                key,
                class.learn_gain(),
                (class.variance() * factor(class.component)).sqrt(),
            );
            // The step may not have been taken, since an error has a lower limit.
            learnt.push((1.0 - class.previous / class.variance(), steps[class.component].1));
            class.previous = class.variance();
        }
        let has_settled = |changes: &[(f64, f64)]| {
            let squares =
                changes.iter().map(|(change, error)| (change / error.hypot(SMALL_CHANGE)).powi(2));
            squares.sum::<f64>() <= CONVERGED_STEP.powi(2) * changes.len() as f64
        };
        if iterations > 1 && has_settled(&steps[..beam]) && has_settled(&learnt) {
            let has_momenta = run.has_solenoid()
                || layout.finder == Finder::Telescope
                || !layout.modules_behind_magnet.is_empty();
            return Ok(Calibrated {
                calibration,
                material: has_momenta.then_some(pieces),
                seems_misaligned,
                tracks,
                iterations,
            });
        }
    }
    Err(Error::NotConverged(format!(
        "the errors still change after {MAX_ITERATIONS} iterations. The detector may not be aligned"
    )))
}
