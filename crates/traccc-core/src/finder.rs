//! Chooses the track finder that suits a detector and its field, and the surface that tracks are given on.

use algebra::{Transform3, Vector3};
use traccc_model::config::Finder;
use traccc_model::{Error, Until};

use crate::planes::layout::{Layout, is_along_z};
use crate::planes::tables::strip_views;
use crate::runtime::{Placement, SequenceEdit, Setup};
use crate::standard::FINDER;

/// The weakest field that measures a momentum, in tesla.
pub(crate) const MIN_FIELD: f64 = 0.01;

/// Returns whether the field is too weak to measure a momentum, at the beam spot and at every module.
pub(crate) fn is_field_off(setup: &Setup) -> bool {
    let modules = setup.detector.geometry().modules().iter();
    let points = modules.map(|module| module.transform().translation.into());
    let mut points = [setup.conditions.beam_spot].into_iter().chain(points);
    points.all(|point| Vector3::from(setup.field.at(point)).norm() < MIN_FIELD)
}

/// Returns the finder that `setup` names, or else the one for its geometry and field. If none suits, that is the
/// finder for collisions, whose stages then say why.
pub(crate) fn choose(setup: &Setup) -> Finder {
    let has_solenoid = setup.field.at(setup.conditions.beam_spot)[2].abs() >= MIN_FIELD;
    if setup.config.finder != Finder::Auto {
        return setup.config.finder;
    }
    let Ok(layout) = Layout::of(setup) else {
        // A stated direction means a row of planes, whose finder says what is wrong with it.
        let is_meant_as_row = setup.config.planes.direction.is_some();
        return if is_meant_as_row { Finder::Telescope } else { Finder::Collisions };
    };
    let (all, in_beam) = (layout.extent(), layout.modules_in_beam(setup));
    let offset = layout.frame.point_to_local(setup.conditions.beam_spot.into()) - all.centre;
    let surrounds_beam =
        is_along_z(layout.frame.w) && offset.x.abs() < all.half.x && offset.y.abs() < all.half.y;
    if has_solenoid {
        // The discs of a collider are wide, or leave a hole for the beam.
        let is_telescope = surrounds_beam && in_beam >= 3 && 2.0 * all.half.perp() < all.half.z;
        if is_telescope { Finder::Telescope } else { Finder::Collisions }
    } else if layout.magnet.is_some() || (surrounds_beam && layout.layers_with_hole(setup) >= 3) {
        Finder::Forward
    } else {
        Finder::Telescope
    }
}

/// Returns the plane on which the parameters of tracks are given, or `None` if they are given at the perigee. The
/// finder of `setup` must have been chosen.
pub(crate) fn reference_plane(setup: &Setup) -> Result<Option<Transform3<f64>>, Error> {
    let (config, settings) = (&setup.config, &setup.config.planes);
    if !matches!(config.finder, Finder::Telescope | Finder::Forward) {
        let refuse = |key: &str| {
            let allowed = "left out, unless the finder is \"telescope\" or \"forward\"";
            Err(Error::Config { key: key.into(), allowed })
        };
        return match (settings.reference, settings.under_test.is_empty()) {
            (Some(_), _) => refuse("planes.reference"),
            (_, false) => refuse("planes.under_test"),
            _ => Ok(None),
        };
    }
    let layout = layout(setup)?;
    if settings.reference.zip(layout.magnet).is_some_and(|(z, magnet)| z > magnet.start) {
        let allowed =
            "before the magnet, since some tracks have no measured momentum to take them further";
        return Err(Error::Config { key: "planes.reference".into(), allowed });
    }
    // Tracks that the user supplies keep their perigee, wherever they have one.
    let keeps_perigee = !has_built_in_finder(setup) && !is_along_z(layout.frame.w);
    let first_plane = (config.finder == Finder::Telescope && !keeps_perigee).then(|| {
        let all = layout.extent();
        all.centre.z - all.half.z
    });
    let position = settings.reference.or(first_plane);
    Ok(position
        .map(|z| Transform3 { translation: layout.frame.w * z + Vector3::ZERO, ..layout.frame }))
}

/// Returns whether tracks are neither given nor found by a stage of the user's.
fn has_built_in_finder(setup: &Setup) -> bool {
    let replaces = |edit: &SequenceEdit| matches!(&edit.placement, Placement::InPlaceOf(name) if name == FINDER);
    setup.options.given.is_none() && !setup.edits.iter().any(replaces)
}

/// Returns whether tracks are found in strips at only two angles, and so may be ghosts.
pub(crate) fn has_ghosts(setup: &Setup) -> bool {
    matches!(setup.config.finder, Finder::Telescope | Finder::Forward)
        && has_built_in_finder(setup)
        && strip_views(setup) == Some(2)
}

/// Returns the layout of a detector whose finder is one for planes.
pub(crate) fn layout(setup: &Setup) -> Result<Layout, Error> {
    Layout::of(setup).map_err(|cause| unsuited(&format!("it is no row of planes, as {cause}")))
}

/// Returns the error that no track can be searched for, for this `cause`.
pub(crate) fn unsuited(cause: &str) -> Error {
    Error::Apparatus(format!(
        "no tracks can be found in this detector: {cause}. Tracks can still be given as hit lists (--tracks), or \
         the chain can end at measurements (--until)"
    ))
}

/// Returns whether the chain looks for cosmic rays after its passes for collisions.
pub(crate) fn has_cosmics_among_collisions(setup: &Setup) -> bool {
    let Setup { config, options, .. } = setup;
    let finds_tracks =
        options.until >= Until::Tracks && options.given.is_none() && !options.regions;
    config.finder == Finder::Collisions && config.cosmics.among_collisions && finds_tracks
}

/// Returns the identifiers of the modules behind the magnet, if the detector is a spectrometer.
pub(crate) fn modules_behind_magnet(setup: &Setup) -> Vec<u64> {
    let layout = (setup.config.finder == Finder::Forward).then(|| Layout::of(setup));
    let Some(Ok(layout)) = layout else { return Vec::new() };
    let modules = setup.detector.geometry().modules().iter().enumerate();
    let behind = modules.filter(|&(index, _)| !layout.is_front(index));
    behind.map(|(_, module)| module.id()).collect()
}
