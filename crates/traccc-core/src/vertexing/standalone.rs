//! Primary vertices of tracks that were fitted elsewhere.

use algebra::{Matrix, Symmetric};
use bytemuck::Zeroable;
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
use crate::vertexing::{FindPrimaryVertices, PrimaryScratch, PrimaryVertices};

/// d0, z0, φ, θ and q/p at the closest approach to the z axis, and their covariance.
pub type PerigeeTrack = ([f64; 5], [[f64; 5]; 5]);

/// Runs the chain's search for primary vertices on `given` tracks, in double precision on the calling
/// thread. `bz` is the field at the `beam_spot`, in tesla.
pub fn find_primary_vertices(
    given: &[PerigeeTrack],
    beam_spot: [f64; 3],
    bz: f64,
    config: &Config,
) -> Result<Vec<PrimaryVertex>, Error> {
    config.check()?;
    let (mut layout, n) = (Layout::new(), given.len());
    // No count is read but those of the offsets.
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
        primary_cuts(config, beam_spot.into(), bz * TESLA),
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
