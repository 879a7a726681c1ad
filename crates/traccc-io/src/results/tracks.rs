//! The tables of measurements, seeds and tracks.
//!
//! Each public function writes the header and the rows of one table. `docs/results.md` explains the
//! columns.

use std::io::Result;

use traccc_model::results::{ExtrapolationStatus, FitStatus, Hit, Reconstruction};

use super::writer::Field::{Id, Integer, Keyword, Reals};
use super::writer::{ColumnType, TableWriter, optional, optional_reals, time_values};
use crate::keyed_variance;

const TRACK: (ColumnType, &str) = (ColumnType::Id, "track_id");
const MEASUREMENT: (ColumnType, &str) = (ColumnType::Integer, "measurement_id");
const MODULE: (ColumnType, &str) = (ColumnType::Id, "geometry_id");

pub fn measurements(writer: &mut impl TableWriter, result: &Reconstruction) -> Result<()> {
    let point = (ColumnType::Real, "local0,local1,var_local0,var_local1");
    let (has_time, has_charges) = (result.has_time(), result.has_charges());
    writer.header(&[
        MEASUREMENT,
        MODULE,
        point,
        (ColumnType::Integer, "n_cells,local_key"),
        optional(has_time, ColumnType::Real, "time,var_time"),
        optional(has_charges, ColumnType::Real, "charge"),
    ])?;
    writer.reserve(result.measurements().len());
    for (id, m) in (0..).zip(result.measurements()) {
        let (key, variance) = keyed_variance(m.variance);
        let (cells, key) = (Integer(m.cells.into()), Integer(key.into()));
        writer.row(&[
            Integer(id),
            Id(m.module),
            Reals(&m.local),
            Reals(&variance),
            cells,
            key,
            // As with the position, a variance of 0 marks what is not measured.
            optional_reals(has_time, &m.time.map_or([0.0; 2], |time| [time.value, time.variance])),
            optional_reals(has_charges, m.charge.as_slice()),
        ])?;
    }
    Ok(())
}

pub fn spacepoints(writer: &mut impl TableWriter, result: &Reconstruction) -> Result<()> {
    writer.header(&[MEASUREMENT, MODULE, (ColumnType::Real, "x,y,z")])?;
    (0..).zip(result.measurements().zip(result.spacepoints())).try_for_each(|(id, (m, point))| {
        point.map_or(Ok(()), |point| writer.row(&[Integer(id), Id(m.module), Reals(&point)]))
    })
}

/// Writes seeds or tracks, each given as its `track_id` and its hits, with a row for each hit.
pub fn hit_lists(
    writer: &mut impl TableWriter,
    lists: impl Iterator<Item = (u64, Vec<Hit>)>,
) -> Result<()> {
    let lists = Vec::from_iter(lists);
    writer.header(&[TRACK, MEASUREMENT, MODULE, (ColumnType::Real, "local0,local1")])?;
    writer.reserve(lists.iter().map(|list| list.1.len()).sum());
    for (id, hits) in lists {
        for hit in hits {
            writer.row(&[
                Id(id),
                Integer(hit.measurement as i64),
                Id(hit.module),
                Reals(&hit.local),
            ])?;
        }
    }
    Ok(())
}

fn diagonal(covariance: &[[f64; 5]; 5]) -> [f64; 5] {
    std::array::from_fn(|i| covariance[i][i])
}

/// The index pairs above the diagonal of a covariance matrix, row by row.
const PAIRS: [(usize, usize); 10] =
    [(0, 1), (0, 2), (0, 3), (0, 4), (1, 2), (1, 3), (1, 4), (2, 3), (2, 4), (3, 4)];

fn off_diagonal(covariance: &[[f64; 5]; 5]) -> [f64; PAIRS.len()] {
    PAIRS.map(|(i, j)| covariance[i][j])
}

/// Returns two lists of column names: the five parameters with their variances, and their
/// covariances.
fn parameter_columns(names: [&str; 5]) -> (String, String) {
    let covariances = PAIRS.map(|(i, j)| format!("cov_{}_{}", names[i], names[j]));
    (format!("{},var_{}", names.join(","), names.join(",var_")), covariances.join(","))
}

pub fn parameters(writer: &mut impl TableWriter, result: &Reconstruction) -> Result<()> {
    let (parameters, covariances) = parameter_columns(["d0", "z0", "phi", "theta", "qop"]);
    let (has_time, has_charges) = (result.has_time(), result.has_charges());
    writer.header(&[
        TRACK,
        (ColumnType::Real, &parameters),
        (ColumnType::Real, "chi2"),
        (ColumnType::Integer, "ndf"),
        (ColumnType::Real, &covariances),
        (ColumnType::Integer, "holes"),
        (ColumnType::Keyword, "status"),
        (ColumnType::Integer, "outliers,kinks"),
        optional(has_time, ColumnType::Real, "t,var_t"),
        optional(has_charges, ColumnType::Real, "dedx"),
        optional(has_charges, ColumnType::Integer, "dedx_hits"),
    ])?;
    writer.reserve(result.tracks().len());
    result.tracks().try_for_each(|track| {
        writer.row(&[
            Id(track.id),
            Reals(&[track.d0, track.z0, track.phi, track.theta, track.qop]),
            Reals(&diagonal(&track.covariance)),
            Reals(&[track.chi2]),
            Integer(track.ndf.into()),
            Reals(&off_diagonal(&track.covariance)),
            Integer(track.holes.into()),
            Keyword(match track.status {
                FitStatus::Fitted => "fitted",
                FitStatus::PropagationFailed => "propagation_failed",
                FitStatus::NoPerigee => "no_perigee",
                FitStatus::Undetermined => "undetermined",
                FitStatus::Ambiguous => "ambiguous",
                _ => "numerical_failure",
            }),
            Integer(track.outliers.into()),
            Integer(track.kinks.into()),
            optional_reals(has_time, &time_values(track.time)),
            optional_reals(has_charges, &[track.energy_loss.map_or(f64::NAN, |loss| loss.dedx)]),
            if has_charges {
                Integer(track.energy_loss.map_or(0, |loss| loss.hits.into()))
            } else {
                Reals(&[])
            },
        ])
    })
}

pub fn states(writer: &mut impl TableWriter, result: &Reconstruction) -> Result<()> {
    let (parameters, covariances) = parameter_columns(["local0", "local1", "phi", "theta", "qop"]);
    writer.header(&[
        TRACK,
        MEASUREMENT,
        MODULE,
        (ColumnType::Real, &parameters),
        (ColumnType::Real, "residual0,residual1,var_residual0,var_residual1,chi2"),
        (ColumnType::Real, &covariances),
        (ColumnType::Real, "unbiased_residual0,unbiased_residual1,var_unbiased0,var_unbiased1"),
    ])?;
    for track in result.tracks() {
        for (hit, state) in track.hits.iter().zip(&track.states) {
            writer.row(&[
                Id(track.id),
                Integer(hit.measurement as i64),
                Id(hit.module),
                Reals(&state.parameters),
                Reals(&diagonal(&state.covariance)),
                Reals(&state.residual),
                Reals(&state.residual_variance),
                Reals(&[state.chi2]),
                Reals(&off_diagonal(&state.covariance)),
                Reals(&state.unbiased_residual),
                Reals(&state.unbiased_variance),
            ])?;
        }
    }
    Ok(())
}

pub fn extrapolations(writer: &mut impl TableWriter, result: &Reconstruction) -> Result<()> {
    let (parameters, covariances) = parameter_columns(["local0", "local1", "phi", "theta", "qop"]);
    writer.header(&[
        TRACK,
        (ColumnType::Integer, "surface_id"),
        (ColumnType::Keyword, "status"),
        (ColumnType::Real, "x,y,z"),
        (ColumnType::Real, &parameters),
        (ColumnType::Real, &covariances),
    ])?;
    writer.reserve(result.extrapolations().len());
    result.extrapolations().try_for_each(|row| {
        let (position, parameters, covariance) =
            row.state.map_or(([f64::NAN; 3], [f64::NAN; 5], [[f64::NAN; 5]; 5]), |state| {
                (state.position, state.parameters, state.covariance)
            });
        writer.row(&[
            Id(row.track),
            Integer(row.surface as i64),
            Keyword(match row.status {
                ExtrapolationStatus::Reached => "reached",
                ExtrapolationStatus::Missed => "missed",
                ExtrapolationStatus::NoVertex => "no_vertex",
                _ => "not_fitted",
            }),
            Reals(&position),
            Reals(&parameters),
            Reals(&diagonal(&covariance)),
            Reals(&off_diagonal(&covariance)),
        ])
    })
}
