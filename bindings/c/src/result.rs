//! Reading results.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use traccc::io::{Column, ResultTable};
use traccc::{PrimaryVertex, Reconstruction, Track};

use crate::pointers::{free, given, text};
use crate::status::{guarded, traccc_status};

/// All that was found in one event. What it hands out lasts as long as it does.
pub struct traccc_result {
    inner: Reconstruction,
    tracks: Vec<traccc_track>,
    hits: Vec<traccc_hit>,
    vertices: Vec<traccc_vertex>,
    /// Each is made when it is first asked for.
    tables: Vec<OnceLock<Vec<(String, Column)>>>,
}

/// A fitted track, at its closest approach to the z axis.
#[repr(C)]
pub struct traccc_track {
    /// The point is (−d0 sin φ, d0 cos φ, z0).
    pub d0: f64,
    /// See `d0`.
    pub z0: f64,
    /// The azimuth of the momentum.
    pub phi: f64,
    /// Its angle to the z axis.
    pub theta: f64,
    /// Charge over momentum.
    pub qop: f64,
    /// Of those five.
    pub covariance: [[f64; 5]; 5],
    /// Of the fit.
    pub chi2: f64,
    /// Its degrees of freedom.
    pub ndf: u32,
    /// Modules crossed without a hit.
    pub holes: u32,
    /// Hits that the fit dropped.
    pub outliers: u32,
    /// 0 if the parameters are good. They are 0 if it is 1 (the track could not be propagated), 2 (a
    /// numerical failure) or 3 (no perigee in the detector). With 4 the hits do not determine them all.
    pub status: u32,
    /// Its place among `traccc_result_hits`.
    pub first_hit: u32,
    /// They run from the inside out.
    pub hit_count: u32,
}

/// A measurement on a track.
#[repr(C)]
pub struct traccc_hit {
    /// Its place among the event's measurements.
    pub measurement: u64,
    /// Its module.
    pub geometry_id: u64,
    /// Its position there.
    pub local: [f64; 2],
}

/// A collision.
#[repr(C)]
pub struct traccc_vertex {
    /// x, y and z.
    pub position: [f64; 3],
    /// Of those.
    pub covariance: [[f64; 3]; 3],
    /// Of the fit.
    pub chi2: f64,
    /// Its degrees of freedom.
    pub ndf: f64,
    /// Of its tracks, by their weights.
    pub sum_pt2: f64,
    /// Those of a weight above one half.
    pub tracks: u32,
    /// Whether it has the greatest `sum_pt2`.
    pub is_hard_scatter: bool,
}

/// What a column holds.
#[repr(C)]
pub enum traccc_type {
    /// `uint64_t`.
    Uint64 = 0,
    /// `int64_t`.
    Int64 = 1,
    /// `float`.
    Float = 2,
    /// `double`.
    Double = 3,
}

/// One column of a table.
#[repr(C)]
pub struct traccc_column {
    /// Its values.
    pub values: *const c_void,
    /// How many.
    pub count: usize,
    /// Of each.
    pub value_type: traccc_type,
}

impl traccc_result {
    pub(crate) fn new(inner: Reconstruction) -> Self {
        let mut hits = Vec::new();
        let track = |track: Track| {
            let Track { d0, z0, phi, theta, qop, covariance, chi2, ndf, holes, outliers, .. } =
                track;
            let (status, first_hit, hit_count) =
                (track.status as u32, hits.len() as u32, track.hits.len() as u32);
            hits.extend(track.hits.iter().map(|hit| traccc_hit {
                measurement: hit.measurement as u64,
                geometry_id: hit.module,
                local: hit.local,
            }));
            traccc_track {
                d0,
                z0,
                phi,
                theta,
                qop,
                covariance,
                chi2,
                ndf,
                holes,
                outliers,
                status,
                first_hit,
                hit_count,
            }
        };
        let vertex = |vertex| {
            let PrimaryVertex {
                position,
                covariance,
                chi2,
                ndf,
                sum_pt2,
                tracks,
                is_hard_scatter,
                ..
            } = vertex;
            traccc_vertex { position, covariance, chi2, ndf, sum_pt2, tracks, is_hard_scatter }
        };
        let (tracks, vertices) =
            (inner.tracks().map(track).collect(), inner.primary_vertices().map(vertex).collect());
        Self {
            inner,
            tracks,
            hits,
            vertices,
            tables: vec![OnceLock::new(); ResultTable::ALL.len()],
        }
    }
}

fn lend<T>(values: Option<&Vec<T>>, count: Option<&mut MaybeUninit<usize>>) -> *const T {
    if let Some(count) = count {
        count.write(values.map_or(0, Vec::len));
    }
    values.map_or(std::ptr::null(), Vec::as_ptr)
}

/// Its tracks, and their `count`.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_tracks(
    result: Option<&traccc_result>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const traccc_track {
    lend(result.map(|result| &result.tracks), count)
}

/// The hits of all its tracks, and their `count`.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_hits(
    result: Option<&traccc_result>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const traccc_hit {
    lend(result.map(|result| &result.hits), count)
}

/// Its primary vertices, and their `count`. They need the setting `until`.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_vertices(
    result: Option<&traccc_result>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const traccc_vertex {
    lend(result.map(|result| &result.vertices), count)
}

/// The event's number.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_number(result: Option<&traccc_result>) -> u64 {
    result.map_or(0, |result| result.inner.number())
}

/// Whether a part of the event was too crowded to be worked through, so that tracks may be missing.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_is_crowded(result: Option<&traccc_result>) -> bool {
    result.is_some_and(|result| result.inner.counts().is_crowded())
}

/// A bit for each line of the selections that has accepted the event; the first line has the lowest.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_accepted_by(result: Option<&traccc_result>) -> u64 {
    let decision = result.and_then(|result| result.inner.decision());
    decision.map_or(0, |decision| decision.accepted_by().map(|line| 1 << line).sum())
}

/// A column of numbers of any table that `traccc reco` writes, such as `mass` of `secondary_vertices`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn traccc_result_column(
    result: Option<&traccc_result>,
    table: *const c_char,
    name: *const c_char,
    out: Option<&mut MaybeUninit<traccc_column>>,
) -> traccc_status {
    fn of<T>(values: &[T], value_type: traccc_type) -> traccc_column {
        traccc_column { values: values.as_ptr().cast(), count: values.len(), value_type }
    }
    guarded(|| {
        let none =
            traccc_column { values: std::ptr::null(), count: 0, value_type: traccc_type::Uint64 };
        let (out, result) = (given(out, "out")?.write(none), given(result, "result")?);
        // SAFETY: the header's rule for pointers.
        let (table, name) = unsafe { (text(table, "table")?, text(name, "name")?) };
        let found =
            ResultTable::ALL.iter().zip(&result.tables).find(|found| found.0.kind() == table);
        let columns =
            found.map(|(table, columns)| columns.get_or_init(|| table.columns(&result.inner)));
        *out = match columns.into_iter().flatten().find(|column| column.0 == name) {
            Some((_, Column::Ids(values))) => of(values, traccc_type::Uint64),
            Some((_, Column::Whole(values))) => of(values, traccc_type::Int64),
            Some((_, Column::Single(values))) => of(values, traccc_type::Float),
            Some((_, Column::Double(values))) => of(values, traccc_type::Double),
            _ => {
                let cause =
                    format!("there is no table `{table}` with a column of numbers `{name}`");
                return Err(traccc_status::BadArgument.because(cause));
            }
        };
        Ok(())
    })
}

/// It may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_free(result: Option<Box<traccc_result>>) {
    free(result);
}
