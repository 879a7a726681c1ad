//! Detectors with thousands of layers.

use detray::builder::{DetectorBuilder, Error, Mask, Module, Surface};
use detray::check::Check;
use detray::geometry::{General, Rectangle};

use crate::support::*;

/// Returns planes perpendicular to the z axis, 1 mm apart and `x` mm from the axis.
fn planes(count: u32, x: f64) -> DetectorBuilder {
    let mut builder = DetectorBuilder::new("planes");
    builder.modules((1..=count).map(|i| {
        let placement = placed(v(x, 0.0, i.into()), v(0.0, 0.0, 0.0));
        Module::new(i.into(), i.into(), placement, Mask::of::<Rectangle>(&[5.0, 5.0]))
    }));
    builder
}

fn single_module_layer(id: u64, surface: Surface) -> Module {
    Module::new(id, id, surface.transform, surface.mask)
}

#[test]
fn the_most_layers_are_built_and_one_more_is_refused() {
    let geometry = planes(65_535, 0.0).build().unwrap();
    for (index, volume) in (0u32..).zip(geometry.volumes()) {
        let links = Vec::from_iter(volume.portals.iter().map(|portal| portal.leads_to));
        assert_eq!(links, [index.checked_sub(1), Some(index + 1).filter(|&i| i < 65_535), None]);
    }
    assert!(matches!(planes(65_536, 0.0).build(), Err(Error::TooManyLayers(65_536))));
}

#[test]
fn a_volume_with_many_neighbours_is_navigated() {
    let mut builder = planes(100, 50.0);
    builder.module(single_module_layer(0, Surface::cylinder(20.0, [-200.0, 200.0])));
    let geometry = builder.build().unwrap();
    assert!(geometry.volumes()[0].portals.len() > 100);
    let report = Check::new().tracks(50).run::<General<f64>>(&geometry).unwrap();
    assert!(report.faults.is_empty() && report.crossings > 100, "{:?}", report.faults);
}

/// Each barrel or disc encloses all earlier ones, so a cut separates only the outermost from the
/// rest.
#[test]
fn deeply_nested_layers_share_a_volume() {
    let mut builder = DetectorBuilder::new("onion");
    builder.modules((1..=10_000u32).map(|i| {
        let size = f64::from(i) + 9.0;
        let surface = match i % 2 {
            0 => Surface::cylinder(size, [0.0, size]),
            _ => Surface::disc(size, [0.0, size]),
        };
        single_module_layer(i.into(), surface)
    }));
    let geometry = builder.build().unwrap();
    assert_eq!((geometry.layers().len(), geometry.volumes().len()), (10_000, 129));
}
