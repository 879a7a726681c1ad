//! Reads tables of material: the material of modules by volume, and passive cylinders and discs.

use std::collections::BTreeMap;

use detray::builder::{DetectorBuilder, Sheet, Surface};
use detray::material::Material;

use crate::table::{Column, Row, Table};
use crate::{Error, Source};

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

/// Reads one table of material. A table with a column `shape` lists passive surfaces, which are
/// added to `builder`. Any other table gives the material of the modules in each volume, which is
/// added to `by_volume` under its `volume_id`.
pub(crate) fn read(
    source: &Source,
    builder: &mut DetectorBuilder,
    by_volume: &mut BTreeMap<u64, Sheet>,
) -> Result<(), Error> {
    let table = Table::read(source, &["thickness", "x0"])?;
    let columns = (table.columns(SLAB)?, table.optional("L0")?.zip(table.optional("A")?));
    if table.is_empty() {
        return Err(Error::in_file(source, "the table has no rows"));
    }
    if table.optional("shape")?.is_none() && table.optional("r_min")?.is_none() {
        let volume = table.column("volume_id")?;
        return table.for_each_row(|row| {
            match by_volume.insert(row.get(volume)?, slab(row, columns)?) {
                Some(_) => {
                    Err(row.error(format!("volume {} has material already", row.text(volume))))
                }
                None => Ok(()),
            }
        });
    }
    let (shape, extent) =
        (table.column("shape")?, table.columns(["r_min", "r_max", "z_min", "z_max"])?);
    table.for_each_row(|row| {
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
        builder.passive(surface.with_material(slab));
        Ok(())
    })
}
