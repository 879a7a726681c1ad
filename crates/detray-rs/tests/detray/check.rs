//! The geometry check finds each kind of fault, and none in a correct detector.

use detray::builder::{Geometry, Module, Surface, Volume};
use detray::check::{Check, FaultKind};
use detray::draw::{Projection, svg};
use detray::geometry::{Cylindrical, General};

use crate::support::*;

fn faults(damage: impl FnOnce(&mut Vec<(Volume, Vec<Module>)>)) -> Vec<FaultKind> {
    let mut volumes = parts(&tracker().build().unwrap());
    damage(&mut volumes);
    let geometry = Geometry::from_volumes("damaged", volumes).unwrap();
    let report = Check::new().tracks(50).run::<General<f64>>(&geometry).unwrap();
    report.faults.iter().map(|fault| fault.kind).collect()
}

#[test]
fn correct_detectors_pass() {
    let geometry = tracker().build().unwrap();
    for report in [
        Check::new().run::<General<f32>>(&geometry).unwrap(),
        Check::new().run::<Cylindrical<f32>>(&geometry).unwrap(),
        Check::new().run::<General<f64>>(&all_shapes()).unwrap(),
    ] {
        assert_eq!(report.faults, []);
        assert!(report.crossings > 2000);
    }
}

#[test]
fn a_missing_portal_and_a_narrow_slit_are_gaps() {
    assert!(faults(|volumes| _ = volumes[2].0.portals.pop()).contains(&FaultKind::Gap));
    let slit = faults(|volumes| {
        let surface = &mut volumes[2].0.portals.last_mut().unwrap().surface;
        let [r, low, high, ..] = *surface.mask.bounds();
        *surface = Surface::cylinder(r, [low, high - 0.1]);
    });
    assert!(slit.contains(&FaultKind::Gap));
}

#[test]
fn a_portal_to_the_wrong_volume_or_to_none_is_a_bad_link() {
    for link in [None, Some(2), Some(0)] {
        let found = faults(|volumes| {
            let mut portals = volumes[2].0.portals.iter_mut();
            portals.find(|portal| portal.leads_to.is_some_and(|to| to > 2)).unwrap().leads_to =
                link;
        });
        assert!(found.contains(&FaultKind::BadLink), "{link:?}");
    }
}

#[test]
fn a_module_in_the_wrong_volume_is_missed() {
    let found = faults(|volumes| {
        let module = volumes.iter_mut().find_map(|volume| volume.1.pop()).unwrap();
        volumes.last_mut().unwrap().1.push(module);
    });
    assert_eq!(found, [FaultKind::MissedSurface]);
}

#[test]
fn a_drawing_has_a_line_for_each_stave() {
    let picture = svg(&tracker().build().unwrap(), Projection::Xy { z: 0.0 });
    let lines = |id| picture.lines().find(|line| line.contains(id)).unwrap().matches('M').count();
    // Neighbours on a stave are staggered.
    assert_eq!((lines("id='modules'"), lines("id='passive'")), (2 * (16 + 32 + 52), 1));
    assert!(svg(&all_shapes(), Projection::Rz).ends_with("</svg>\n"));
}
