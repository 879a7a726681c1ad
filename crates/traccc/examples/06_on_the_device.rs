//! Results that stay where they were computed, for a framework's own kernels.

use traccc::{Reconstructor, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let detector = io::DetectorFiles::trackml().read()?;
    let reconstructor = Reconstructor::builder(&detector).build()?;
    let events = [io::read_cells(&io::sample(), &detector)?];
    reconstructor.for_each_resident(&events, |_place, result| {
        let tracks = result.tracks::<f32>().expect("the chain is in single precision");
        match result.device() {
            // Launch a kernel on them here, and wait for it.
            Some(gpu) => {
                println!("{} tracks at {:#x} on GPU {gpu}", tracks.len(), tracks.address())
            }
            None => {
                println!("the first on the host: {:?}", tracks.on_host().and_then(<[_]>::first))
            }
        }
    })?;
    Ok(())
}
