//! A reader for fitted track parameters.

use std::collections::{HashMap, HashSet};

use traccc_io::table::{Column, Number, Row, Table, Value};
use traccc_io::{Error, Source};

use crate::particle::PerigeeValues;

/// The result of a successful track fit.
pub struct Fit {
    /// The perigee parameters d0, z0, φ, θ and q/p.
    pub parameters: PerigeeValues,
    pub variances: PerigeeValues,
    pub chi2_ndf: Option<f64>,
    /// The number of hits that the fit has dropped, or 0 if the results do not say.
    pub outliers: usize,
    /// The time at the beam line and its variance, in mm and mm², if the track has one.
    pub time: Option<[f64; 2]>,
}

/// A number that a failed fit may have left as `nan`, `inf` or nothing.
#[derive(Clone, Copy, Default)]
struct Fitted(f64);

impl Value for Fitted {
    const KIND: &'static str = "a number with a decimal point";

    fn parse(text: &str) -> Option<Self> {
        if text.is_empty() { Some(Self(f64::NAN)) } else { text.parse().ok().map(Self) }
    }

    fn from_number(number: Number) -> Option<Self> {
        Some(Self(number.to_f64()))
    }
}

/// The columns `t` and `var_t` of a table, if it has them.
#[derive(Clone, Copy)]
pub struct TimeColumns(Option<[Column; 2]>);

impl TimeColumns {
    pub fn find(table: &Table) -> Result<Self, Error> {
        Ok(Self(table.optional("t")?.zip(table.optional("var_t")?).map(Into::into)))
    }

    /// Returns the time of `row` and its variance, unless it has none.
    pub fn get(self, row: &Row<'_>) -> Result<Option<[f64; 2]>, Error> {
        let values = self.0.map(|columns| row.get_all(columns)).transpose()?;
        let values = values.map(|pair| pair.map(|Fitted(value)| value));
        Ok(values.filter(|&[time, variance]| (time + variance).is_finite() && variance > 0.0))
    }
}

/// Reads the fits by `track_id`, and leaves out those that failed.
pub fn read_fits(source: &Source) -> Result<HashMap<u64, Fit>, Error> {
    let table = Table::read(source, &["track_id"])?;
    let track = table.column("track_id")?;
    let parameters = table.columns(["d0", "z0", "phi", "theta", "qop"])?;
    let variances = table.columns(["var_d0", "var_z0", "var_phi", "var_theta", "var_qop"])?;
    let quality = table.optional("chi2")?.map(|_| table.columns(["chi2", "ndf"])).transpose()?;
    let (status, outliers) = (table.optional("status")?, table.optional("outliers")?);
    let time = TimeColumns::find(&table)?;
    let (mut fits, mut seen) = (HashMap::new(), HashSet::new());
    table.for_each_row(|row| {
        let track: u64 = row.get(track)?;
        if !seen.insert(track) {
            return Err(row.error(format!("track {track} is given twice")));
        }
        let parameters = row.get_all(parameters)?.map(|Fitted(value)| value);
        let variances = row.get_all(variances)?.map(|Fitted(value)| value);
        let quality = quality.map(|columns| row.get_all(columns)).transpose()?;
        let chi2_ndf =
            quality.map(|[Fitted(chi2), Fitted(ndf)]| chi2 / ndf).filter(|x| x.is_finite());
        if status.is_none_or(|status| !matches!(&*row.text(status), "undetermined" | "ambiguous"))
            && parameters.iter().chain(&variances).all(|value| value.is_finite())
            && variances.iter().all(|&variance| variance > 0.0)
        {
            let outliers = outliers.map_or(Ok(0), |column| row.get::<u32>(column))? as usize;
            fits.insert(
                track,
                Fit { parameters, variances, chi2_ndf, outliers, time: time.get(row)? },
            );
        }
        Ok(())
    })?;
    Ok(fits)
}

#[test]
fn an_undetermined_fit_counts_as_failed() {
    let text = "track_id,d0,z0,phi,theta,qop,var_d0,var_z0,var_phi,var_theta,var_qop,status\n\
        1,0,0,0,1,1,1,1,1,1,1,undetermined\n2,0,0,0,1,1,1,1,1,1,1,fitted\n";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("track_params.csv");
    std::fs::write(&path, text).unwrap();
    assert_eq!(Vec::from_iter(read_fits(&path.into()).unwrap().into_keys()), [2]);
}
