//! Alignment of the modules of a stored detector.

use algebra::Vector3;
use detray::Trajectory;
use detray::builder::Error;
use detray::geometry::{Cylindrical, General, Metadata};
use detray::stepper::HelixStepper;
use fastrand::Rng;
use vecmem::Image;

use crate::support::*;

fn assert_aligned_modules_are_found<M: Metadata<Scalar = f64>>() {
    let (geometry, mut image) =
        (tracker().build().unwrap().with_alignment_envelope(4.0), Image::new().unwrap());
    let view = geometry.store::<M>(&mut image).unwrap();
    let (nominal, rng, mut modules) =
        (image.as_bytes().to_vec(), &mut Rng::with_seed(5), surfaces(&geometry));
    for module in &mut modules {
        module.transform = placed(vector(rng, 1.8), vector(rng, 0.01)).then(&module.transform);
    }
    let placements =
        geometry.modules().iter().zip(&modules).map(|(old, new)| (old.id(), new.transform));
    geometry.align(&view, &mut image, placements).unwrap();
    assert_eq!(image.as_bytes().len(), nominal.len());

    let (detector, mut crossings) = (view.on(image.arena()), 0);
    for start in tracks(300) {
        let ours = navigate(detector, &HelixStepper::new(TWO_TESLA.z), &start);
        let is_inside = |point| detector.volume_at(point).is_some();
        crossings +=
            assert_as_brute_force(&modules, Trajectory::helix(&start, TWO_TESLA), is_inside, &ours);
    }
    assert!(crossings > 900);

    let first = &geometry.modules()[0];
    let far = placed(v(5.0, 0.0, 0.0), Vector3::ZERO).then(first.transform());
    assert!(matches!(
        geometry.align(&view, &mut image, [(first.id(), far)]),
        Err(Error::OutsideEnvelope { .. })
    ));
    assert!(matches!(geometry.align(&view, &mut image, [(3, far)]), Err(Error::UnknownModule(3))));
    geometry.align(&view, &mut image, []).unwrap();
    assert!(image.as_bytes() == nominal);
}

#[test]
fn both_navigators_find_aligned_modules() {
    assert_aligned_modules_are_found::<Cylindrical<f64>>();
    assert_aligned_modules_are_found::<General<f64>>();
}
