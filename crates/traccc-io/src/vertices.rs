//! An event's vertices as CSV.

use std::io::{Result, Write};

use traccc_core::host::results::Reconstruction;

use crate::results::Numbers;

const POINT: &str = "x,y,z,var_x,var_y,var_z,cov_x_y,cov_x_z,cov_y_z";

fn point([x, y, z]: [f64; 3], c: [[f64; 3]; 3]) -> [f64; 9] {
    [x, y, z, c[0][0], c[1][1], c[2][2], c[0][1], c[0][2], c[1][2]]
}

fn id(vertex: Option<usize>) -> i64 {
    vertex.map_or(-1, |place| place as i64)
}

/// Writes a `-vertices.csv`.
pub fn write_vertices(out: &mut dyn Write, result: &Reconstruction) -> Result<()> {
    writeln!(out, "{POINT},chi2,n_tracks,ndf,sum_pt2,hard_scatter,vertex_id")?;
    result.primary_vertices().enumerate().try_for_each(|(id, v)| {
        let first = [&point(v.position, v.covariance)[..], &[v.chi2]].concat();
        let (first, sums) = (Numbers(result, &first).to_string(), [v.ndf, v.sum_pt2]);
        writeln!(
            out,
            "{},{}{},{},{id}",
            &first[1..],
            v.tracks,
            Numbers(result, &sums),
            u8::from(v.is_hard_scatter)
        )
    })
}

/// Writes a `-track_weights.csv`.
pub fn write_track_weights(out: &mut dyn Write, result: &Reconstruction) -> Result<()> {
    writeln!(out, "track_id,vertex_id,weight,ip_significance")?;
    result.track_weights().try_for_each(|w| {
        writeln!(
            out,
            "{},{}{}",
            w.track,
            id(w.vertex),
            Numbers(result, &[w.weight, w.ip_significance])
        )
    })
}

/// Writes a `-secondary_vertices.csv`.
pub fn write_secondary_vertices(out: &mut dyn Write, result: &Reconstruction) -> Result<()> {
    let flight = "flight_distance,flight_significance,cos_pointing,ip_significance";
    writeln!(out, "track_id0,track_id1,vertex_id,charge,{POINT},chi2,px,py,pz,mass,{flight}")?;
    result.secondary_vertices().try_for_each(|v| {
        let rest =
            [v.mass, v.flight_distance, v.flight_significance, v.cos_pointing, v.ip_significance];
        let numbers =
            [&point(v.position, v.covariance)[..], &[v.chi2], &v.momentum, &rest].concat();
        let [one, other] = v.tracks;
        writeln!(
            out,
            "{one},{other},{},{}{}",
            id(v.primary_vertex),
            v.charge,
            Numbers(result, &numbers)
        )
    })
}
