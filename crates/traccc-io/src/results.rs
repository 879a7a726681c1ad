//! An event's results as CSV.

use std::fmt;
use std::io::{Result, Write};

use traccc_core::host::results::{FitStatus, Hit, Precision, Reconstruction};

use crate::keyed_variance;

/// Numbers, each after a comma, in the fewest digits that read back to the same bits.
pub(crate) struct Numbers<'a>(pub &'a Reconstruction, pub &'a [f64]);

impl fmt::Display for Numbers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.1.iter().try_for_each(|&value| match self.0.precision() {
            Precision::F32 => write!(f, ",{:?}", value as f32),
            _ => write!(f, ",{value:?}"),
        })
    }
}

/// Writes a `-measurements.csv`.
pub fn write_measurements(out: &mut dyn Write, result: &Reconstruction) -> Result<()> {
    writeln!(
        out,
        "measurement_id,geometry_id,local0,local1,var_local0,var_local1,n_cells,local_key"
    )?;
    result.measurements().enumerate().try_for_each(|(id, m)| {
        let (key, variance) = keyed_variance(m.variance);
        let numbers = [m.local, variance];
        let numbers = Numbers(result, numbers.as_flattened());
        writeln!(out, "{id},{}{numbers},{},{key}", m.module, m.cells)
    })
}

/// Writes a `-spacepoints.csv`.
pub fn write_spacepoints(out: &mut dyn Write, result: &Reconstruction) -> Result<()> {
    writeln!(out, "measurement_id,geometry_id,x,y,z")?;
    (result.measurements().zip(result.spacepoints()).enumerate()).try_for_each(
        |(id, (m, position))| match position {
            Some(position) => writeln!(out, "{id},{}{}", m.module, Numbers(result, &position)),
            None => Ok(()),
        },
    )
}

fn write_hit_lists(
    out: &mut dyn Write,
    result: &Reconstruction,
    lists: impl Iterator<Item = (u64, Vec<Hit>)>,
) -> Result<()> {
    writeln!(out, "track_id,measurement_id,geometry_id,local0,local1")?;
    for (id, hits) in lists {
        for hit in hits {
            writeln!(
                out,
                "{id},{},{}{}",
                hit.measurement,
                hit.module,
                Numbers(result, &hit.local)
            )?;
        }
    }
    Ok(())
}

/// Writes a `-seeds.csv`.
pub fn write_seeds(out: &mut dyn Write, result: &Reconstruction) -> Result<()> {
    write_hit_lists(out, result, (0..).zip(result.seeds()))
}

/// Writes a `-tracks.csv`.
pub fn write_track_hits(out: &mut dyn Write, result: &Reconstruction) -> Result<()> {
    write_hit_lists(out, result, result.tracks().map(|track| (track.id, track.hits)))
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

/// Writes a `-track_params.csv`.
pub fn write_track_params(out: &mut dyn Write, result: &Reconstruction) -> Result<()> {
    let (parameters, covariances) = parameter_columns(["d0", "z0", "phi", "theta", "qop"]);
    writeln!(out, "track_id,{parameters},chi2,ndf,{covariances},holes,status,outliers")?;
    for t in result.tracks() {
        let id = t.id;
        let numbers = [[t.d0, t.z0, t.phi, t.theta, t.qop], diagonal(&t.covariance)];
        write!(
            out,
            "{id}{}{},{}",
            Numbers(result, numbers.as_flattened()),
            Numbers(result, &[t.chi2]),
            t.ndf
        )?;
        let status = match t.status {
            FitStatus::Fitted => "fitted",
            FitStatus::PropagationFailed => "propagation_failed",
            FitStatus::NoPerigee => "no_perigee",
            _ => "numerical_failure",
        };
        writeln!(
            out,
            "{},{},{status},{}",
            Numbers(result, &off_diagonal(&t.covariance)),
            t.holes,
            t.outliers
        )?;
    }
    Ok(())
}

/// Writes a `-track_states.csv`.
pub fn write_track_states(out: &mut dyn Write, result: &Reconstruction) -> Result<()> {
    let (parameters, covariances) = parameter_columns(["local0", "local1", "phi", "theta", "qop"]);
    let residuals = "residual0,residual1,var_residual0,var_residual1";
    writeln!(
        out,
        "track_id,measurement_id,geometry_id,{parameters},{residuals},chi2,{covariances}"
    )?;
    for track in result.tracks() {
        let id = track.id;
        for (hit, s) in track.hits.iter().zip(&track.states) {
            let (variances, covariances) = (diagonal(&s.covariance), off_diagonal(&s.covariance));
            let numbers = [
                &s.parameters[..],
                &variances,
                &s.residual,
                &s.residual_variance,
                &[s.chi2],
                &covariances,
            ];
            writeln!(
                out,
                "{id},{},{}{}",
                hit.measurement,
                hit.module,
                Numbers(result, &numbers.concat())
            )?;
        }
    }
    Ok(())
}
