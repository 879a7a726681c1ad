//! Reads and writes tables of material: that of modules by volume or by layer, and passive cylinders and discs.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use detray::builder::{Module, Sheet, Surface, SurfaceMaterial};
use detray::material::Material;
use traccc_model::{MaterialEstimate, MaterialPlace};

use crate::surfaces::Modules;
use crate::table::{Column, Contents, Row, Table};
use crate::{Error, Source};

/// The version of the tables that this release writes. A table need not state one.
const VERSION: u32 = 1;

/// The columns that describe a slab of material: its thickness and radiation length in mm, its
/// atomic number, and its molar density in mol/mm³.
const SLAB: [&str; 4] = ["thickness", "X0", "Z", "molar_density"];

/// Reads the slab of material in `row`. `columns` are those of [`SLAB`]. `nuclei` are the columns
/// of the nuclear interaction length `L0` and the atomic mass `A`, which are needed only to export
/// the detector.
fn slab(
    row: &Row<'_>,
    (columns, nuclei): ([Column; 4], Option<(Column, Column)>),
) -> Result<Sheet, Error> {
    let [thickness, radiation_length, z, molar_density] = row.get_all(columns)?;
    if thickness < 0.0 || radiation_length <= 0.0 || z < 0.0 || molar_density < 0.0 {
        return Err(
            row.error("X0 must be positive, and thickness, Z and molar_density not negative")
        );
    }
    let mut material = Material::new(radiation_length, z, molar_density);
    if let Some((interaction_length, molar_mass)) = nuclei {
        material =
            material.with_nuclear_properties(row.get(interaction_length)?, row.get(molar_mass)?);
    }
    Ok(Sheet::new(material, thickness))
}

/// The material that files give a detector.
#[derive(Default)]
pub(crate) struct Materials {
    pub passives: Vec<Surface>,
    /// The material of the modules of each `volume_id` and `layer_id`. The layer 0 stands for a whole volume.
    by_layer: BTreeMap<[u64; 2], Sheet>,
    /// The material of each module by its volume, layer and number, if there is a material map. The other modules then
    /// have none, since a map has the sensors' material on other surfaces.
    pub by_module: Option<BTreeMap<[u64; 3], SurfaceMaterial>>,
}

impl Materials {
    /// Adds the material of a table, or of ACTS's material map.
    pub fn read(&mut self, source: &Source) -> Result<(), Error> {
        match source.contents()? {
            Contents::Text(text) if text.trim_start().starts_with('{') => {
                crate::acts_json::read_material_map(source, &text, self)
            }
            table => read_table(source, table, self),
        }
    }

    fn of_layer(&self, [volume, layer]: [u64; 2]) -> Option<Sheet> {
        self.by_layer.get(&[volume, layer]).or(self.by_layer.get(&[volume, 0])).copied()
    }

    /// Returns `module`, which has these `levels`, with the material that the files give it.
    pub fn dress(&self, module: Module, levels: [u64; 3]) -> Module {
        match (self.of_layer([levels[0], levels[1]]), &self.by_module) {
            (Some(sheet), _) => module.with_material(sheet),
            (None, Some(map)) => {
                module.with_material(map.get(&levels).cloned().unwrap_or_default())
            }
            (None, None) => module,
        }
    }

    /// Fails if the files seem to number the `modules` otherwise.
    ///
    /// A layer may have modules but no material, or material but no modules, since either file may cover only part of a
    /// detector. Both do not occur together.
    pub fn check(&self, modules: &Modules) -> Result<(), String> {
        let levels = BTreeSet::from_iter(modules.values().map(|(_, info)| info.levels));
        if let Some(map) = &self.by_module
            && let Some([volume, layer, number]) = map.keys().find(|key| !levels.contains(*key))
            && levels.iter().any(|key| !map.contains_key(key))
        {
            return Err(format!(
                "the material map is of another detector, which has module {number} in layer {layer} of volume {volume}"
            ));
        }
        let layers = BTreeSet::from_iter(levels.iter().map(|levels| [levels[0], levels[1]]));
        let is_used =
            |key: &[u64; 2]| layers.iter().any(|&layer| *key == layer || *key == [layer[0], 0]);
        if let Some(&unused) = self.by_layer.keys().find(|key| !is_used(key))
            && let Some(&[volume, layer]) =
                layers.iter().find(|&&layer| self.of_layer(layer).is_none())
        {
            let (missing, level) =
                if unused[1] == 0 { ([volume, 0], "volume") } else { ([volume, layer], "layer") };
            let [missing, unused] = [missing, unused].map(name_of);
            return Err(format!(
                "{missing} has no material, and the material of {unused} is unused: the files disagree on {level} IDs"
            ));
        }
        Ok(())
    }
}

/// Reads one table of material. A table with a column `shape` lists passive surfaces, and any other gives the material of
/// the modules in each volume or layer.
fn read_table(source: &Source, contents: Contents, materials: &mut Materials) -> Result<(), Error> {
    let table = Table::parse(source, contents, &["thickness", "x0"])?;
    let columns = (table.columns(SLAB)?, table.optional("L0")?.zip(table.optional("A")?));
    if table.is_empty() {
        return Err(Error::in_file(source, "the table has no rows"));
    }
    let version = table.optional("format_version")?;
    let check_version =
        |row: &Row<'_>| match version.map_or(Ok(VERSION), |column| row.get(column))? {
            VERSION => Ok(()),
            _ => Err(row.error(format!(
                "the format's version is not {VERSION}: the file is from a later release"
            ))),
        };
    if table.optional("shape")?.is_none() && table.optional("r_min")?.is_none() {
        let (volume, layer) = (table.column("volume_id")?, table.optional("layer_id")?);
        return table.for_each_row(|row| {
            check_version(row)?;
            let key = [row.get(volume)?, layer.map_or(Ok(0), |column| row.get(column))?];
            match materials.by_layer.insert(key, slab(row, columns)?) {
                Some(_) => Err(row.error(format!("{} has material already", name_of(key)))),
                None => Ok(()),
            }
        });
    }
    let (shape, extent) =
        (table.column("shape")?, table.columns(["r_min", "r_max", "z_min", "z_max"])?);
    table.for_each_row(|row| {
        check_version(row)?;
        let ([r_min, r_max, z_min, z_max], slab) =
            (row.get_all::<f64, 4>(extent)?, slab(row, columns)?);
        let surface = match &*row.text(shape).to_lowercase() {
            "cylinder" if 0.0 < r_min && r_min <= r_max && z_min < z_max => {
                Surface::cylinder(r_min.midpoint(r_max), [z_min, z_max])
            }
            "disc" if 0.0 <= r_min && r_min < r_max && z_min <= z_max => {
                Surface::disc(z_min.midpoint(z_max), [r_min, r_max])
            }
            "cylinder" | "disc" => {
                return Err(row.error("its ranges of r and z enclose no surface"));
            }
            other => return Err(row.error(format!("`shape` is {other:?}, not cylinder or disc"))),
        };
        materials.passives.push(surface.with_material(slab));
        Ok(())
    })
}

/// Returns the name of a layer, or of its volume if the layer is 0.
fn name_of([volume, layer]: [u64; 2]) -> String {
    if layer == 0 {
        format!("volume {volume}")
    } else {
        format!("layer {layer} of volume {volume}")
    }
}

/// Writes `material` as a CSV table for `--material`.
///
/// Fails if writing to `out` fails, or if only a part of the material is that of modules, which needs a table of its own.
pub fn write_material(out: &mut dyn Write, material: &[MaterialEstimate]) -> std::io::Result<()> {
    let is_passive = |estimate: &MaterialEstimate| estimate.place != MaterialPlace::Modules;
    let has_shapes = material.iter().any(is_passive);
    if has_shapes && !material.iter().all(is_passive) {
        return Err(std::io::Error::other("modules and passive surfaces need a table each"));
    }
    let shapes = if has_shapes { "shape,r_min,r_max,z_min,z_max," } else { "" };
    writeln!(
        out,
        "format_version,volume_id,layer_id,{shapes}{},L0,A,thickness_error",
        SLAB.join(",")
    )?;
    let Material {
        radiation_length,
        atomic_number,
        molar_density,
        interaction_length,
        molar_mass,
        ..
    } = Material::SILICON;
    let silicon = format!(
        "{radiation_length},{atomic_number},{molar_density},{interaction_length},{molar_mass}"
    );
    material.iter().try_for_each(|MaterialEstimate { place, layer, thickness, error }| {
        let [volume, layer] = layer.unwrap_or_default();
        let shape = match place {
            MaterialPlace::Modules => String::new(),
            MaterialPlace::Cylinder { radius, z: [low, high] } => {
                format!("cylinder,{radius},{radius},{low},{high},")
            }
            MaterialPlace::Disc { z, r: [inner, outer] } => {
                format!("disc,{inner},{outer},{z},{z},")
            }
        };
        writeln!(out, "{VERSION},{volume},{layer},{shape}{thickness},{silicon},{error}")
    })
}
