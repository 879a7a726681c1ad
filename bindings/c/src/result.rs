//! Functions that read the result of an event.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::sync::OnceLock;

use traccc::io::{Column, ResultTable};
use traccc::{PrimaryVertex, Reconstruction, Track};

use crate::pointers::{free, non_null, text};
use crate::status::{catch_failure, traccc_status};

/// The reconstruction of one event. All pointers obtained from it are valid until it is freed.
pub struct traccc_result {
    inner: Reconstruction,
    tracks: Vec<traccc_track>,
    hits: Vec<traccc_hit>,
    vertices: Vec<traccc_vertex>,
    /// The columns of each table, built on first use.
    tables: Vec<OnceLock<Vec<(String, Column)>>>,
}

/// A fitted track, with its parameters at the closest approach to the z axis (the perigee).
/// In a telescope they are on the reference plane of docs/planes.md, whose coordinates are `d0` and `z0`.
#[repr(C)]
pub struct traccc_track {
    /// Signed transverse impact parameter, in mm. The perigee is at (−d0 sin φ, d0 cos φ, z0).
    pub d0: f64,
    /// Longitudinal impact parameter: the z of the perigee, in mm.
    pub z0: f64,
    /// Azimuth of the momentum, in rad.
    pub phi: f64,
    /// Polar angle of the momentum, in rad.
    pub theta: f64,
    /// Charge over momentum, in e/GeV.
    pub qop: f64,
    /// Covariance matrix of (d0, z0, phi, theta, qop).
    pub covariance: [[f64; 5]; 5],
    /// χ² of the track fit.
    pub chi2: f64,
    /// Number of degrees of freedom of the track fit.
    pub ndf: u32,
    /// Number of modules that the track crosses without a hit.
    pub holes: u32,
    /// Number of hits that the fit dropped as outliers.
    pub outliers: u32,
    /// Outcome of the fit. 0 means success. The parameters are all 0 after 1 (the track could not
    /// be propagated), 2 (a numerical failure) and 3 (no perigee in the detector). 4 means that the
    /// hits do not determine all five parameters, and 5 that the track may be a ghost of strips at two angles.
    pub status: u32,
    /// Index of the track's first hit in the array from `traccc_result_hits`.
    pub first_hit: u32,
    /// Number of hits on the track. They are consecutive, and ordered from the inside out.
    pub hit_count: u32,
}

/// A measurement on a track.
#[repr(C)]
pub struct traccc_hit {
    /// Index of the measurement among the event's measurements.
    pub measurement: u64,
    /// Geometry identifier of the module.
    pub geometry_id: u64,
    /// Measured position in the module's local coordinates.
    pub local: [f64; 2],
}

/// A reconstructed primary vertex.
#[repr(C)]
pub struct traccc_vertex {
    /// Position (x, y, z), in mm.
    pub position: [f64; 3],
    /// Covariance matrix of the position, in mm².
    pub covariance: [[f64; 3]; 3],
    /// χ² of the vertex fit.
    pub chi2: f64,
    /// Number of degrees of freedom of the vertex fit.
    pub ndf: f64,
    /// Sum of pT² over the vertex's tracks, weighted by their weights in the fit, in GeV².
    pub sum_pt2: f64,
    /// Number of tracks with a weight above one half.
    pub tracks: u32,
    /// Whether this vertex has the largest `sum_pt2` of the event.
    pub is_hard_scatter: bool,
}

/// The element type of a column.
#[repr(C)]
pub enum traccc_type {
    /// The values are `uint64_t`.
    Uint64 = 0,
    /// The values are `int64_t`.
    Int64 = 1,
    /// The values are `float`.
    Float = 2,
    /// The values are `double`.
    Double = 3,
}

/// One column of a result table.
#[repr(C)]
pub struct traccc_column {
    /// Pointer to the first value. The result owns the array.
    pub values: *const c_void,
    /// Number of values.
    pub count: usize,
    /// Element type of the values.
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
        let tables = vec![OnceLock::new(); ResultTable::all_of(&inner).count()];
        Self { inner, tracks, hits, vertices, tables }
    }
}

fn array_parts<T>(values: Option<&Vec<T>>, count: Option<&mut MaybeUninit<usize>>) -> *const T {
    if let Some(count) = count {
        count.write(values.map_or(0, Vec::len));
    }
    values.map_or(std::ptr::null(), Vec::as_ptr)
}

/// Returns the array of tracks, and writes its length to `count`.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_tracks(
    result: Option<&traccc_result>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const traccc_track {
    array_parts(result.map(|result| &result.tracks), count)
}

/// Returns the array of the hits of all tracks, and writes its length to `count`.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_hits(
    result: Option<&traccc_result>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const traccc_hit {
    array_parts(result.map(|result| &result.hits), count)
}

/// Returns the array of primary vertices, and writes its length to `count`. It is empty unless the
/// setting `until` is `vertices` or a later stage.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_vertices(
    result: Option<&traccc_result>,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const traccc_vertex {
    array_parts(result.map(|result| &result.vertices), count)
}

/// Returns the event number.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_number(result: Option<&traccc_result>) -> u64 {
    result.map_or(0, |result| result.inner.number())
}

/// Returns whether part of the event exceeded an occupancy limit, so that tracks may be missing.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_is_crowded(result: Option<&traccc_result>) -> bool {
    result.is_some_and(|result| result.inner.counts().is_crowded())
}

/// Returns a bit mask of the trigger lines that accepted the event. The first line has the lowest
/// bit.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_accepted_by(result: Option<&traccc_result>) -> u64 {
    let decision = result.and_then(|result| result.inner.decision());
    decision.map_or(0, |decision| decision.accepted_by().map(|line| 1 << line).sum())
}

/// Looks up a numeric column of any table that `traccc reco` writes, such as `mass` of
/// `secondary_vertices`.
///
/// Returns `TRACCC_STATUS_BAD_ARGUMENT` if there is no such table or column.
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
    catch_failure(|| {
        let none =
            traccc_column { values: std::ptr::null(), count: 0, value_type: traccc_type::Uint64 };
        let (out, result) = (non_null(out, "out")?.write(none), non_null(result, "result")?);
        // SAFETY: the header requires the caller to pass valid pointers.
        let (table, name) = unsafe { (text(table, "table")?, text(name, "name")?) };
        let found = ResultTable::all_of(&result.inner)
            .zip(&result.tables)
            .find(|found| found.0.kind() == table);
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
                return Err(traccc_status::BadArgument.with_message(cause));
            }
        };
        Ok(())
    })
}

/// Frees a result, which may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn traccc_result_free(result: Option<Box<traccc_result>>) {
    free(result);
}
