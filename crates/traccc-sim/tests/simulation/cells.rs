//! Charge sharing, clusters, smearing and noise.

use algebra::{Transform3, Vector3};
use detray::builder::{Mask, Telescope};
use detray::geometry::{Ring, Straw};
use traccc_model::{Detector, Segmentation};
use traccc_sim::{Cell, Gun, Measurement, SimulatedEvent};

use crate::support::*;

/// Numbers of cells that give a pitch of 0.1 mm.
const BINS: [u32; 2] = [400, 400];

/// Returns the cells and the measurements of module 1.
fn first_plane(event: SimulatedEvent) -> (Vec<Cell>, Vec<Measurement>) {
    let cells = event.cells.unwrap().into_iter().filter(|cell| cell.module == 1);
    (cells.collect(), event.measurements.into_iter().filter(|m| m.module == 1).collect())
}

fn cross(cells: Segmentation, points: &[[f64; 2]], slope: f64) -> (Vec<Cell>, Vec<Measurement>) {
    let simulator = ideal(&with_cells(cells)).build().unwrap();
    first_plane(simulator.simulate(0, muons_at(points, slope)).unwrap())
}

#[test]
fn each_cell_gets_the_path_in_it() {
    // At 45°, from x = −0.13 to 0.17.
    let (cells, measurements) = cross(grid(BINS), &[[0.02, 1.05]], 1.0);
    assert_eq!(cells.len(), 4);
    for (cell, (channel, width)) in cells.iter().zip((198..).zip([0.03, 0.1, 0.1, 0.07])) {
        assert_eq!(cell.channels, [channel, 210]);
        assert_near(cell.value.into(), width * 2f64.sqrt(), 1e-7);
    }
    assert_eq!(measurements.len(), 1);
    assert_near(measurements[0].local[0], 0.02, 1e-7);
    assert_near(measurements[0].position[1], 1.05, 1e-7);
}

#[test]
fn threshold_edge_and_binary_readout() {
    let mut cells = grid(BINS);
    (cells.threshold, cells.is_digital) = (0.05, true);
    let (fired, measurements) = cross(cells, &[[0.02, 1.05]], 1.0);
    assert_eq!(Vec::from_iter(fired.iter().map(|cell| cell.value)), [1.0; 3]);
    assert_near(measurements[0].local[0], 0.05, 1e-9);

    let (fired, _) = cross(grid(BINS), &[[19.99, 1.05]], 1.0);
    assert_eq!(Vec::from_iter(fired.iter().map(|cell| cell.channels[0])), [398, 399]);

    cells.threshold = 0.31;
    let simulator = ideal(&with_cells(cells)).build().unwrap();
    let counts = simulator.simulate(0, muons_at(&[[0.05; 2]], 0.0)).unwrap().counts();
    assert_eq!([counts.hits, counts.unseen_hits, counts.cells], [2, 2, 0]);
}

#[test]
fn neighbours_merge() {
    let points = [[0.05, 0.05], [0.06, 0.06], [-0.05, 0.15], [0.25, 0.05]];
    let (cells, measurements) = cross(grid(BINS), &points, 0.0);
    let hits = Vec::from_iter(measurements.iter().map(|m| m.hits.clone()));
    assert_eq!(hits, [vec![0, 1, 2], vec![3]]);
    let cells = Vec::from_iter(cells.iter().map(|cell| (cell.value, cell.measurement)));
    assert_eq!(cells, [(0.6, 0), (0.3, 1), (0.3, 0)]);
}

#[test]
fn strips_measure_one_coordinate() {
    for (bins, axis) in [([400, 1], 0), ([1, 400], 1)] {
        let Measurement { local, variance, .. } = cross(grid(bins), &[[3.03; 2]], 0.0).1[0];
        assert_near(local[axis], 3.05, 1e-9);
        assert_near(variance[axis], 0.01 / 12.0, 1e-12);
        assert_eq!((local[1 - axis], variance[1 - axis]), (0.0, f64::INFINITY));
    }
}

#[test]
fn charge_fluctuates() {
    let builder = ideal(&with_cells(grid(BINS))).charge_spread(0.02).vertex([0.05, 0.05, 0.0]);
    let simulator = builder.generator(beam(13, 1.0, 1)).build().unwrap();
    let cells = (0..2000).flat_map(|number| simulator.event(number).unwrap().cells.unwrap());
    let (mean, width) = moments(cells.map(|cell| cell.value.into()));
    assert_near(mean, 0.3, 0.001);
    assert_near(width, 0.02, 0.001);
}

#[test]
fn a_ring_fires_the_cell_at_its_radius_and_azimuth() {
    let ring = Telescope::new(Mask::of::<Ring>(&[10.0, 30.0]), [100.0]).build().unwrap();
    let cells = Segmentation::new([20, 64], [10.0, -3.2], [30.0, 3.2], 0.3);
    let simulator = ideal(&Detector::new(ring, |_| Some(cells)).unwrap()).build().unwrap();
    let event = simulator.simulate(0, muons_at(&[[0.0, 15.5]], 1.0)).unwrap();
    let (cells, measurements) = first_plane(event);
    assert_eq!(Vec::from_iter(cells.iter().map(|cell| cell.channels)), [[5, 47]]);
    assert_near(measurements[0].local[1], 1.55, 1e-9);
}

#[test]
fn smearing_has_unit_pulls() {
    let builder = ideal(&Detector::without_cells(planes(0.3))).smear([0.01, 0.2]);
    let event = builder.generator(beam(13, 1.0, 5000)).build().unwrap().event(0).unwrap();
    assert_eq!((event.cells.is_none(), event.measurements.len()), (true, 10_000));
    for axis in 0..2 {
        let pull = |m: &Measurement| {
            (m.local[axis] - event.hits[m.hits[0]].local[axis]) / m.variance[axis].sqrt()
        };
        let (mean, width) = moments(event.measurements.iter().map(pull));
        assert_near(mean, 0.0, 0.04);
        assert_near(width, 1.0, 0.03);
    }
}

#[test]
fn a_wire_gives_a_signed_distance() {
    // One straw along z, from 90 to 110 mm, and muons along x on either side of it.
    let straw = Telescope::new(Mask::of::<Straw>(&[2.0, 10.0]), [100.0]).build().unwrap();
    assert_eq!(
        *straw.modules()[0].transform(),
        Transform3::translation(Vector3::new(0.0, 0.0, 100.0))
    );
    let builder = ideal(&Detector::without_cells(straw)).smear([1e-3, f64::INFINITY]);
    for y in [1.5, -0.5] {
        let gun = Gun::default().particles(1).eta(0.0..=0.0).phi(0.0..=0.0);
        let simulator = builder.clone().generator(gun).vertex([-20.0, y, 104.0]).build().unwrap();
        let Measurement { local, position, .. } = simulator.event(0).unwrap().measurements[0];
        assert_near(local[0], y, 5e-3);
        assert_near(position[1], y, 5e-3);
        assert_eq!(local[1], 0.0);
    }
    let noisy = builder.generator(Gun::default().particles(0)).noise(2000.0).build().unwrap();
    let (mean, width) = moments(noisy.event(0).unwrap().measurements.iter().map(|m| m.local[0]));
    assert_near(mean, 0.0, 0.1);
    assert_near(width, 4.0 / 12f64.sqrt(), 0.05);
}

#[test]
fn noise_has_its_rate_and_leaves_the_hits_alone() {
    let builder = traccc_sim::Simulator::builder(&TRACKML);
    let expected = 0.5 * TRACKML.geometry().modules().len() as f64;
    for builder in [builder.clone(), builder.smear([0.01; 2])] {
        let [quiet, noisy] =
            [0.0, 0.5].map(|rate| builder.clone().noise(rate).build().unwrap().event(0).unwrap());
        assert_eq!(quiet.counts().noise, 0);
        assert_near(noisy.counts().noise as f64, expected, 4.0 * expected.sqrt());
        assert!(quiet.hits.iter().map(|h| h.position).eq(noisy.hits.iter().map(|h| h.position)));
        assert_eq!(noisy.cell_event(&TRACKML).is_ok(), noisy.cells.is_some());
        noisy.measurement_event(&TRACKML).unwrap();
    }
}
