//! Reads the material of a detector from `material-map.json`.

use std::collections::HashMap;

use serde::Deserialize;

use super::surface::{Slabs, SurfaceJson};
use super::{Identifier, VolumeMaterial};
use crate::material::Materials;
use crate::{Error, Source};

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase", expecting = "ACTS's material map")]
struct File {
    surfaces: Entries<SurfaceJson>,
    volumes: Option<Entries<Option<VolumeMaterial>>>,
}

#[derive(Deserialize)]
struct Entries<T> {
    entries: Vec<Entry<T>>,
}

#[derive(Deserialize)]
struct Entry<T> {
    #[serde(default)]
    volume: u64,
    #[serde(default)]
    boundary: u64,
    #[serde(default)]
    layer: u64,
    #[serde(default)]
    approach: u64,
    #[serde(default)]
    sensitive: u64,
    value: T,
}

impl<T> Entry<T> {
    fn id(&self) -> Identifier {
        let &Self { volume, boundary, layer, approach, sensitive, .. } = self;
        Identifier { volume, boundary, layer, approach, sensitive, extra: 0 }
    }
}

/// Adds the material in `text`, which is that of `source`, to `materials`.
pub(crate) fn read_material_map(
    source: &Source,
    text: &str,
    materials: &mut Materials,
) -> Result<(), Error> {
    let File { surfaces, volumes } =
        serde_json::from_str(text).map_err(|error| Error::in_json(source, &error))?;
    let volumes = volumes.iter().flat_map(|volumes| &volumes.entries);
    volumes
        .filter_map(|entry| entry.value.as_ref())
        .try_for_each(VolumeMaterial::check)
        .map_err(|cause| Error::in_file(source, cause))?;
    let entries = Vec::from_iter(
        surfaces.entries.iter().filter(|entry| !matches!(entry.value.material, Slabs::None)),
    );
    if entries.is_empty() {
        let cause = "no surface in it has material. That of a Gen3 geometry is in its tracking-geometry.json";
        return Err(Error::in_file(source, cause));
    }
    let (modules, others): (Vec<&Entry<_>>, Vec<_>) =
        entries.into_iter().partition(|entry| entry.sensitive > 0);
    let of_layer = |entry: &Entry<SurfaceJson>| {
        Some(entry.value.shape().ok()?.mask).filter(|_| entry.boundary == 0 && entry.approach == 0)
    };
    let layers = HashMap::<_, _>::from_iter(
        others.iter().filter_map(|entry| Some(([entry.volume, entry.layer], of_layer(entry)?))),
    );
    let fail = |id: Identifier, cause: String| {
        let Identifier { volume, boundary, layer, approach, sensitive, .. } = id;
        let name = format!(
            "volume {volume}, boundary {boundary}, layer {layer}, approach {approach}, sensitive {sensitive}"
        );
        Error::in_file(source, format!("the surface of {name}: {cause}"))
    };
    for entry in others {
        // ACTS puts a navigation layer, with an odd number, between any two layers. It is written with the bounds and the
        // material of its neighbour, but ACTS applies none there.
        let is_copy = |own| {
            [entry.layer - 1, entry.layer.saturating_add(1)]
                .iter()
                .any(|&next| layers.get(&[entry.volume, next]) == Some(&own))
        };
        if entry.layer % 2 == 0 || !of_layer(entry).is_some_and(is_copy) {
            materials
                .passives
                .extend(entry.value.passives().map_err(|cause| fail(entry.id(), cause))?);
        }
    }
    let by_module = materials.by_module.get_or_insert_default();
    for entry in modules {
        let material = match &entry.value.material {
            Slabs::Homogeneous(sheet) => Ok((*sheet).into()),
            _ => entry.value.shape().and_then(|surface| entry.value.material_on(&surface)),
        };
        if by_module
            .insert(entry.id().levels(), material.map_err(|cause| fail(entry.id(), cause))?)
            .is_some()
        {
            return Err(fail(entry.id(), "it has material already".into()));
        }
    }
    Ok(())
}
