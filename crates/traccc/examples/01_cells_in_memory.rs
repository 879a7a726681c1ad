//! Reconstructs a track from cells that are held in memory.

use traccc::{Event, Reconstructor, io::DetectorFiles};

/// The cells of a 5 GeV muon in the built-in detector: module identifier, channel on each axis, and charge.
const CELLS: &[(u64, [u32; 2], f32)] = &[
    (576460889742406912, [270, 55], 0.144),
    (576460889742407168, [11, 57], 0.026),
    (576460889742407168, [12, 57], 0.135),
    (576461027181390336, [256, 99], 0.087),
    (576461027181390336, [256, 100], 0.056),
    (576461164620381184, [287, 149], 0.155),
    (576461164620381440, [3, 152], 0.101),
    (576461164620381440, [4, 152], 0.067),
    (576461302059383296, [264, 213], 0.141),
    (936748859932122368, [142, 57], 0.039),
    (936748859932122368, [143, 57], 0.200),
    (936748997371117824, [568, 62], 0.154),
    (936748997371117824, [569, 62], 0.107),
    (936748997371118080, [56, 61], 0.211),
    (936748997371118080, [57, 61], 0.029),
    (936749134810129408, [353, 68], 0.104),
    (936749134810129408, [354, 68], 0.143),
    (936749272249146112, [410, 76], 0.256),
    (1224979236084044800, [363, 9], 0.113),
    (1224979236084044800, [364, 9], 0.232),
    (1224979236084045056, [4, 9], 0.345),
    (1224979373523121664, [114, 0], 0.355),
];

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
