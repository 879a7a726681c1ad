//! From cells in memory to tracks.

use traccc::{Event, Reconstructor, io::DetectorFiles};

/// A muon of 5 GeV in the built-in detector: module, channels and charge.
const CELLS: &[(u64, [u32; 2], f32)] = &[];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let detector = DetectorFiles::trackml().read()?;
    let reconstructor = Reconstructor::builder(&detector).build()?;
    let mut event = Event::builder(&detector);
    for &(module, channels, charge) in CELLS {
        event.cell(module, channels, charge)?;
    }
    let result = reconstructor.reconstruct(&event.build())?;
    for track in result.tracks() {
        println!("pT {:.2} GeV, {} hits", track.pt(), track.hits.len());
    }
    assert_eq!(result.tracks().len(), 1);
    Ok(())
}
