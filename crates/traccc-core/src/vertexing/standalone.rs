//! Primary vertices of tracks that were fitted elsewhere.

use algebra::{Matrix, Symmetric};
use bytemuck::Zeroable;
use detray::parameters::SIZE;
use detray::units::TESLA;
use vecmem::{Buffer, Host, Image, Layout, View};

use traccc_model::Error;
use traccc_model::config::Config;
use traccc_model::records::{Counter, Track};
use traccc_model::results::PrimaryVertex;

use super::host::primary_cuts;
use crate::batch::Batch;
use crate::fitting::Tracks;
use crate::kernel::{DeviceCount, Memory};
use crate::runtime::run_blocks;
use crate::scan::Offsets;
use crate::vertexing::{BeamLine, FindPrimaryVertices, PrimaryScratch, PrimaryVertices};

/// A track's parameters (d0, z0, φ, θ, q/p) at its closest approach to the z axis, and their covariance. Units
/// are mm, rad and e/GeV.
pub type PerigeeTrack = ([f64; SIZE], [[f64; SIZE]; SIZE]);

/// Finds and fits the primary vertices of the `given` tracks as the chain does, in double precision on the
/// calling thread. `beam_spot` is in mm, and `bz` is the field there in tesla.
///
/// The beam line is taken to be parallel to the z axis, unless the tracks show otherwise. The tracks come with
/// no χ², so their errors are trusted whatever `primary_vertices.trusted_chi2_per_ndf` is.
///
/// # Errors
///
/// A setting of `config` is out of range, or there is not enough memory for the tracks.
pub fn find_primary_vertices(
    given: &[PerigeeTrack],
    beam_spot: [f64; 3],
    bz: f64,
    config: &Config,
) -> Result<Vec<PrimaryVertex>, Error> {
    config.check()?;
    let (mut layout, n) = (Layout::new(), given.len());
    // The kernel reads only the values of the offsets, and none of these counts.
    let unused = DeviceCount { word: View::default(), factor: 0 };
    let offsets =
        Offsets { values: layout.view(2)?, len: unused, total: unused, tiles: View::default() };
    let tracks = Tracks {
        track_offsets: offsets,
        hit_offsets: offsets,
        tracks: layout.view(n)?,
        hits: View::default(),
    };
    let batch =
        Batch { events: unused, counters: layout.view(Counter::COUNT as usize)?, counts_work: 0 };
    let primaries = PrimaryVertices {
        batch,
        track_offsets: offsets,
        vertices: layout.view(n / 2)?,
        associations: layout.view(n)?,
    };
    let (cuts, scratch) = (
        primary_cuts(config, BeamLine { spot: beam_spot.into(), slope: [0.0; 2] }, bz * TESLA),
        PrimaryScratch::place(&mut layout, n)?,
    );

    let (mut arena, constants) = (Buffer::new(Host, layout.bytes())?, Image::new()?);
    arena.slice_mut(offsets.values)[1] = n as u32;
    for (track, &(parameters, covariance)) in arena.slice_mut(tracks.tracks).iter_mut().zip(given) {
        *track = Track {
            parameters,
            covariance: Symmetric::from_lower(&Matrix(covariance)),
            ..Track::zeroed()
        };
    }
    let memory =
        Memory { constants: constants.arena(), work: arena.arena(), flags: View::default() };
    run_blocks(FindPrimaryVertices { cuts, tracks, scratch, primaries }, memory, 0..1);
    let found = arena.slice(batch.counters)[Counter::PrimaryVertices as usize] as usize;
    Ok(arena.slice(primaries.vertices)[..found].iter().map(PrimaryVertex::new).collect())
}
