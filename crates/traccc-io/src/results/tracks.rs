//! The tables of measurements, seeds and tracks.

use std::io::Result;

use traccc_model::results::{FitStatus, Hit, Reconstruction};

use super::sheet::Field::{Id, Reals, Whole, Word};
use super::sheet::{Sheet, Type};
use crate::keyed_variance;

const TRACK: (Type, &str) = (Type::Id, "track_id");
const MEASUREMENT: (Type, &str) = (Type::Whole, "measurement_id");
const MODULE: (Type, &str) = (Type::Id, "geometry_id");

pub fn measurements(sheet: &mut dyn Sheet, result: &Reconstruction) -> Result<()> {
    let point = (Type::Real, "local0,local1,var_local0,var_local1");
    sheet.header(&[MEASUREMENT, MODULE, point, (Type::Whole, "n_cells,local_key")])?;
    (0..).zip(result.measurements()).try_for_each(|(id, m)| {
        let (key, variance) = keyed_variance(m.variance);
        let (cells, key) = (Whole(m.cells.into()), Whole(key.into()));
        sheet.row(&[Whole(id), Id(m.module), Reals(&m.local), Reals(&variance), cells, key])
    })
}

pub fn spacepoints(sheet: &mut dyn Sheet, result: &Reconstruction) -> Result<()> {
    sheet.header(&[MEASUREMENT, MODULE, (Type::Real, "x,y,z")])?;
    (0..).zip(result.measurements().zip(result.spacepoints())).try_for_each(|(id, (m, point))| {
        point.map_or(Ok(()), |point| sheet.row(&[Whole(id), Id(m.module), Reals(&point)]))
    })
}

pub fn hit_lists(
    sheet: &mut dyn Sheet,
    lists: impl Iterator<Item = (u64, Vec<Hit>)>,
) -> Result<()> {
    sheet.header(&[TRACK, MEASUREMENT, MODULE, (Type::Real, "local0,local1")])?;
    for (id, hits) in lists {
        for hit in hits {
            sheet.row(&[
                Id(id),
                Whole(hit.measurement as i64),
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

/// The pairs of parameters above the diagonal, row by row.
fn pairs() -> impl Iterator<Item = (usize, usize)> {
    (0..5).flat_map(|i| (i + 1..5).map(move |j| (i, j)))
}

fn off_diagonal(covariance: &[[f64; 5]; 5]) -> Vec<f64> {
    pairs().map(|(i, j)| covariance[i][j]).collect()
}

/// The columns of five parameters and their variances, and those of their covariances.
fn parameter_columns(names: [&str; 5]) -> (String, String) {
    let covariances: Vec<_> =
        pairs().map(|(i, j)| format!("cov_{}_{}", names[i], names[j])).collect();
    (format!("{},var_{}", names.join(","), names.join(",var_")), covariances.join(","))
}

pub fn parameters(sheet: &mut dyn Sheet, result: &Reconstruction) -> Result<()> {
    let (parameters, covariances) = parameter_columns(["d0", "z0", "phi", "theta", "qop"]);
    sheet.header(&[
        TRACK,
        (Type::Real, &parameters),
        (Type::Real, "chi2"),
        (Type::Whole, "ndf"),
        (Type::Real, &covariances),
        (Type::Whole, "holes"),
        (Type::Word, "status"),
        (Type::Whole, "outliers"),
    ])?;
    result.tracks().try_for_each(|track| {
        sheet.row(&[
            Id(track.id),
            Reals(&[track.d0, track.z0, track.phi, track.theta, track.qop]),
            Reals(&diagonal(&track.covariance)),
            Reals(&[track.chi2]),
            Whole(track.ndf.into()),
            Reals(&off_diagonal(&track.covariance)),
            Whole(track.holes.into()),
            Word(match track.status {
                FitStatus::Fitted => "fitted",
                FitStatus::PropagationFailed => "propagation_failed",
                FitStatus::NoPerigee => "no_perigee",
                FitStatus::Undetermined => "undetermined",
                _ => "numerical_failure",
            }),
            Whole(track.outliers.into()),
        ])
    })
}

pub fn states(sheet: &mut dyn Sheet, result: &Reconstruction) -> Result<()> {
    let (parameters, covariances) = parameter_columns(["local0", "local1", "phi", "theta", "qop"]);
    sheet.header(&[
        TRACK,
        MEASUREMENT,
        MODULE,
        (Type::Real, &parameters),
        (Type::Real, "residual0,residual1,var_residual0,var_residual1,chi2"),
        (Type::Real, &covariances),
    ])?;
    for track in result.tracks() {
        for (hit, state) in track.hits.iter().zip(&track.states) {
            sheet.row(&[
                Id(track.id),
                Whole(hit.measurement as i64),
                Id(hit.module),
                Reals(&state.parameters),
                Reals(&diagonal(&state.covariance)),
                Reals(&state.residual),
                Reals(&state.residual_variance),
                Reals(&[state.chi2]),
                Reals(&off_diagonal(&state.covariance)),
            ])?;
        }
    }
    Ok(())
}
