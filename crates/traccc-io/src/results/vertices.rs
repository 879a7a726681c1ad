//! The tables of vertices.

use std::io::Result;

use traccc_model::results::Reconstruction;

use super::sheet::Field::{self, Id, Reals, Whole};
use super::sheet::{Sheet, Type};

const POINT: (Type, &str) = (Type::Real, "x,y,z,var_x,var_y,var_z,cov_x_y,cov_x_z,cov_y_z,chi2");

fn point([x, y, z]: [f64; 3], c: [[f64; 3]; 3], chi2: f64) -> [f64; 10] {
    [x, y, z, c[0][0], c[1][1], c[2][2], c[0][1], c[0][2], c[1][2], chi2]
}

fn id(vertex: Option<usize>) -> Field<'static> {
    Whole(vertex.map_or(-1, |place| place as i64))
}

pub fn primaries(sheet: &mut dyn Sheet, result: &Reconstruction) -> Result<()> {
    sheet.header(&[
        POINT,
        (Type::Whole, "n_tracks"),
        (Type::Real, "ndf,sum_pt2"),
        (Type::Whole, "hard_scatter,vertex_id"),
    ])?;
    (0..).zip(result.primary_vertices()).try_for_each(|(id, v)| {
        sheet.row(&[
            Reals(&point(v.position, v.covariance, v.chi2)),
            Whole(v.tracks as i64),
            Reals(&[v.ndf, v.sum_pt2]),
            Whole(v.is_hard_scatter.into()),
            Whole(id),
        ])
    })
}

pub fn weights(sheet: &mut dyn Sheet, result: &Reconstruction) -> Result<()> {
    sheet.header(&[
        (Type::Id, "track_id"),
        (Type::Whole, "vertex_id"),
        (Type::Real, "weight,ip_significance"),
    ])?;
    result.track_weights().try_for_each(|w| {
        sheet.row(&[Id(w.track), id(w.vertex), Reals(&[w.weight, w.ip_significance])])
    })
}

pub fn secondaries(sheet: &mut dyn Sheet, result: &Reconstruction) -> Result<()> {
    sheet.header(&[
        (Type::Id, "track_id0,track_id1"),
        (Type::Whole, "vertex_id,charge"),
        POINT,
        (Type::Real, "px,py,pz,mass"),
        (Type::Real, "flight_distance,flight_significance,cos_pointing,ip_significance"),
    ])?;
    result.secondary_vertices().try_for_each(|v| {
        sheet.row(&[
            Id(v.tracks[0]),
            Id(v.tracks[1]),
            id(v.primary_vertex),
            Whole(v.charge.into()),
            Reals(&point(v.position, v.covariance, v.chi2)),
            Reals(&v.momentum),
            Reals(&[v.mass, v.flight_distance, v.flight_significance]),
            Reals(&[v.cos_pointing, v.ip_significance]),
        ])
    })
}
