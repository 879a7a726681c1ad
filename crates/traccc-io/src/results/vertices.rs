//! The tables of vertices.
//!
//! Each public function writes the header and the rows of one table. `docs/results.md` explains the
//! columns.

use std::io::Result;

use traccc_model::results::Reconstruction;

use super::writer::Field::{self, Id, Integer, Reals};
use super::writer::{ColumnType, TableWriter, optional, optional_reals, time_values};

const POINT: (ColumnType, &str) =
    (ColumnType::Real, "x,y,z,var_x,var_y,var_z,cov_x_y,cov_x_z,cov_y_z,chi2");

/// Returns the values of the columns in [`POINT`], given a position and its covariance `c`.
fn point([x, y, z]: [f64; 3], c: [[f64; 3]; 3], chi2: f64) -> [f64; 10] {
    [x, y, z, c[0][0], c[1][1], c[2][2], c[0][1], c[0][2], c[1][2], chi2]
}

/// Returns the index of a vertex as a field, with −1 for no vertex.
fn vertex_id(vertex: Option<usize>) -> Field<'static> {
    Integer(vertex.map_or(-1, |index| index as i64))
}

pub fn primaries(writer: &mut impl TableWriter, result: &Reconstruction) -> Result<()> {
    writer.header(&[
        POINT,
        (ColumnType::Integer, "n_tracks"),
        (ColumnType::Real, "ndf,sum_pt2"),
        (ColumnType::Integer, "hard_scatter,vertex_id"),
        optional(result.has_time(), ColumnType::Real, "t,var_t"),
    ])?;
    (0..).zip(result.primary_vertices()).try_for_each(|(id, v)| {
        writer.row(&[
            Reals(&point(v.position, v.covariance, v.chi2)),
            Integer(v.tracks as i64),
            Reals(&[v.ndf, v.sum_pt2]),
            Integer(v.is_hard_scatter.into()),
            Integer(id),
            optional_reals(result.has_time(), &time_values(v.time)),
        ])
    })
}

pub fn weights(writer: &mut impl TableWriter, result: &Reconstruction) -> Result<()> {
    writer.header(&[
        (ColumnType::Id, "track_id"),
        (ColumnType::Integer, "vertex_id"),
        (ColumnType::Real, "weight,ip_significance"),
    ])?;
    result.track_weights().try_for_each(|w| {
        writer.row(&[Id(w.track), vertex_id(w.vertex), Reals(&[w.weight, w.ip_significance])])
    })
}

pub fn secondaries(writer: &mut impl TableWriter, result: &Reconstruction) -> Result<()> {
    writer.header(&[
        (ColumnType::Id, "track_id0,track_id1"),
        (ColumnType::Integer, "vertex_id,charge"),
        POINT,
        (ColumnType::Real, "px,py,pz,mass"),
        (ColumnType::Real, "flight_distance,flight_significance,cos_pointing,ip_significance"),
    ])?;
    result.secondary_vertices().try_for_each(|v| {
        writer.row(&[
            Id(v.tracks[0]),
            Id(v.tracks[1]),
            vertex_id(v.primary_vertex),
            Integer(v.charge.into()),
            Reals(&point(v.position, v.covariance, v.chi2)),
            Reals(&v.momentum),
            Reals(&[v.mass, v.flight_distance, v.flight_significance]),
            Reals(&[v.cos_pointing, v.ip_significance]),
        ])
    })
}
