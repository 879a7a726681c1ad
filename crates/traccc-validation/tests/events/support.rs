//! Builds the synthetic events and results that the tests share.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;
use traccc_io::event_file_name;
use traccc_validation::{Cuts, Error, Events, Report, Validation};

const BARCODE: &str =
    "particle_id_pv,particle_id_sv,particle_id_part,particle_id_gen,particle_id_subpart";
pub const LINKS: &str = "measurement-simhit-map";

/// A particle that starts at `(0, y, 0)`, with its transverse momentum along +x.
#[derive(Clone, Copy)]
pub struct Particle {
    pub pt: f64,
    pub eta: f64,
    pub charge: i32,
    pub generation: u32,
    pub y: f64,
}

pub const PION: Particle = Particle { pt: 2.0, eta: 0.0, charge: 1, generation: 0, y: 0.0 };

/// Returns the module of a particle's hit. Hits 0 and 1 are on overlapping modules of the first
/// layer, and each later hit is on a new layer.
pub fn module(hit: usize) -> u64 {
    (8 << 56) | ((2 * hit.max(1) as u64) << 36) | ((hit as u64 + 1) << 8)
}

/// Returns all measurements of a particle, from the inside out.
pub fn true_track(particle: usize) -> Vec<usize> {
    (9 * particle..9 * particle + 9).collect()
}

/// A temporary folder that holds the folders `events` and `results`, for event 0 only.
pub struct Fixture(TempDir);

impl Fixture {
    /// Writes the truth. Hit h of particle p is measurement 9p + h, at (p, 0) on `module(h)` and in
    /// cell (p, 0).
    pub fn new(particles: &[Particle]) -> Self {
        let fixture = Self(tempfile::tempdir().unwrap());
        let mut rows = format!("{BARCODE},vx,vy,vz,px,py,pz,q\n");
        let mut hits = format!("{BARCODE},geometry_id,tx,ty,tz,tt,tpx,tpy,tpz,index\n");
        let mut measurements = "measurement_id,geometry_id,local0,local1\n".to_owned();
        let mut links = "measurement_id,hit_id\n".to_owned();
        let mut cells = "geometry_id,measurement_id,channel0,channel1\n".to_owned();
        for (p, Particle { pt, eta, charge, generation, y }) in particles.iter().enumerate() {
            let (barcode, pz) = (format!("1,0,{p},{generation},0"), pt * eta.sinh());
            rows += &format!("{barcode},0,{y},0,{pt},0,{pz},{charge}\n");
            // Write from the outside in, so that the file's order differs from the trajectory's.
            for h in (0..9).rev() {
                let (id, module) = (9 * p + h, module(h));
                hits += &format!("{barcode},{module},{},{y},{h},0,{pt},0,{pz},{h}\n", 30 + h);
                measurements += &format!("{id},{module},{p},0\n");
                links += &format!("{id},{}\n", 9 * p + 8 - h);
                cells += &format!("{module},{id},{p},0\n");
            }
        }
        let kinds = ["particles_initial", "hits", "measurements", LINKS, "cells"];
        for (kind, text) in kinds.into_iter().zip([rows, hits, measurements, links, cells]) {
            fixture.write("events", kind, &text);
        }
        fixture
    }

    pub fn path(&self, folder: &str) -> PathBuf {
        self.0.path().join(folder)
    }

    pub fn file(&self, folder: &str, kind: &str) -> PathBuf {
        self.path(folder).join(event_file_name(0, kind))
    }

    pub fn write(&self, folder: &str, kind: &str, text: &str) -> &Self {
        fs::create_dir_all(self.path(folder)).unwrap();
        fs::write(self.file(folder, kind), text).unwrap();
        self
    }

    pub fn edit(&self, kind: &str, change: impl Fn(String) -> String) -> &Self {
        self.write("events", kind, &change(fs::read_to_string(self.file("events", kind)).unwrap()))
    }

    pub fn lists(&self, folder: &str, kind: &str, lists: &[Vec<usize>]) -> &Self {
        let rows = (lists.iter().enumerate())
            .flat_map(|(track, ids)| ids.iter().map(move |id| format!("{track},{id}\n")));
        self.write(folder, kind, &format!("track_id,measurement_id\n{}", String::from_iter(rows)))
    }

    pub fn tracks(&self, tracks: &[Vec<usize>]) -> &Self {
        self.lists("results", "tracks", tracks)
    }

    pub fn events(&self) -> Events {
        Events::open(self.path("events")).unwrap()
    }

    pub fn run(&self, change: impl FnOnce(Validation) -> Validation) -> Result<Report, Error> {
        change(Validation::new(self.path("results"))).run(&self.events())
    }

    pub fn report(&self) -> Report {
        self.with_cuts(|_| ())
    }

    pub fn with_cuts(&self, change: impl FnOnce(&mut Cuts)) -> Report {
        let mut cuts = Cuts::default();
        change(&mut cuts);
        self.run(|validation| validation.cuts(cuts)).unwrap()
    }
}

#[track_caller]
pub fn assert_figures(report: &Report, section: &str, expected: &[(&str, f64)]) {
    for (key, expected) in expected {
        let found = report.results.figure(&format!("{section}/{key}")).expect(key).value;
        assert!((found - expected).abs() < 1e-9, "{key} is {found}, not {expected}");
    }
}
