//! Scattering and energy loss in 1 mm of silicon.

use traccc_model::Detector;
use traccc_sim::{Fate, Hit, SimulatorBuilder};

use crate::support::*;

const ALPHA: i32 = 1_000_020_040;
const COUNT: u32 = 20_000;

fn slab(pdg: i32, p: f64) -> SimulatorBuilder {
    let builder = ideal(&Detector::without_cells(planes(1.0))).smear([0.01; 2]);
    builder.generator(beam(pdg, p, COUNT))
}

fn hits_on(module: u64, builder: SimulatorBuilder) -> Vec<Hit> {
    let hits = builder.build().unwrap().event(0).unwrap().hits;
    Vec::from_iter(hits.into_iter().filter(|hit| hit.module == module))
}

#[test]
fn scattering_has_highlands_width() {
    for (pdg, p) in [(13, 1.0), (2212, 0.5), (ALPHA, 3.0)] {
        let (kind, t) = (species(pdg), 1.0f64 / 93.7);
        let (beta, z) = (p / kind.mass.hypot(p), kind.charge.abs());
        let expected =
            13.6e-3 / (beta * p) * z * t.sqrt() * (1.0 + 0.038 * (t * (z / beta).powi(2)).ln());
        let hits = hits_on(2, slab(pdg, p).scattering(true));
        assert_eq!(hits.len(), COUNT as usize);
        for axis in 0..2 {
            let (mean, width) = moments(hits.iter().map(|hit| hit.local[axis] / 100.0 / expected));
            assert_near(mean, 0.0, 0.03);
            assert_near(width, 1.0, 0.02);
        }
        assert!(hits.iter().all(|hit| hit.momentum_change[3] == 0.0));
    }
}

#[test]
fn the_mean_loss_is_bethes() {
    // PDG's formula with I = 173 eV and no density effect, which is small at these speeds.
    for (pdg, p) in [(13, 0.3), (2212, 0.6), (ALPHA, 4.0)] {
        let (kind, electron) = (species(pdg), 0.511e-3);
        let (beta2, ratio) = (p * p / (p * p + kind.mass.powi(2)), electron / kind.mass);
        let transfer = 2.0 * electron * beta2 / (1.0 - beta2);
        let most = transfer / (1.0 + 2.0 * ratio / (1.0 - beta2).sqrt() + ratio * ratio);
        let xi = 0.5 * 0.307_075e-3 * (14.0 / 28.0855) * 0.2329 * kind.charge.powi(2) / beta2;
        let expected = xi * ((transfer * most / 173e-9f64.powi(2)).ln() - 2.0 * beta2);

        let hits = hits_on(1, slab(pdg, p).energy_loss(true));
        let (mean, width) = moments(hits.iter().map(|hit| -hit.momentum_change[3]));
        assert_near(mean / expected, 1.0, 0.015);
        assert_near(width / (1.7 * xi), 1.0, 0.02);
        assert!(hits.iter().all(|hit| hit.momentum_change[..2] == [0.0; 2]));
    }
}

#[test]
fn a_slow_proton_stops_in_the_first_plane() {
    // Its kinetic energy is 5 MeV, and its range 0.2 mm.
    let event = slab(2212, 0.097).energy_loss(true).build().unwrap().event(0).unwrap();
    assert!(event.fates.iter().all(|&fate| fate == Fate::Stopped));
    assert_eq!(event.hits.len(), COUNT as usize);
    for hit in event.hits {
        assert_near(hit.momentum[3] + hit.momentum_change[3], species(2212).mass, 1e-12);
    }
}
