//! Describes a detector in code, with no files, and reconstructs a simulated event in it.

use traccc::detray::builder::{Barrel, DetectorBuilder, Sheet};
use traccc::detray::material::Material;
use traccc::{Detector, MagneticField, Reconstructor, Segmentation};
use traccc_sim::{Gun, Simulator};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut geometry = DetectorBuilder::new("eight barrels");
    for layer in 1..=8 {
        // The radius in mm, the number of staves, the modules per stave, and a module's half lengths in mm.
        let barrel = Barrel::new(40.0 * f64::from(layer), 14 * u32::from(layer), 15, [10.0, 30.0]);
        let barrel = barrel.tilt(0.15).material(Sheet::new(Material::SILICON, 0.2));
        geometry.modules(barrel.modules(1, layer));
    }
    let pixels = Segmentation::new([400, 1200], [-10.0, -30.0], [10.0, 30.0], 0.2);
    let detector = Detector::new(geometry.build()?, |_module| Some(pixels))?;

    let field = MagneticField::uniform(2.0);
    let gun = Gun::default().particles(100).eta(-1.0..=1.0);
    let event =
        Simulator::builder(&detector).field(field.clone()).generator(gun).build()?.event(0)?;
    let reconstructor = Reconstructor::builder(&detector).field(field).build()?;
    let result = reconstructor.reconstruct(&event.cell_event(&detector)?)?;
    println!("{} tracks of 100 muons", result.tracks().len());
    assert!((98..=100).contains(&result.tracks().len()));
    Ok(())
}
