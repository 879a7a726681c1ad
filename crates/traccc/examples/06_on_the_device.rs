//! Leaves the results in the device's memory, where a framework's own kernels can read them.

use traccc::{Reconstructor, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let detector = io::DetectorFiles::trackml().read()?;
    let reconstructor = Reconstructor::builder(&detector).build()?;
    let events = [io::read_cells(&io::sample(), &detector)?];
    reconstructor.for_each_resident(&events, |_place, result| {
        let tracks = result.tracks::<f32>().expect("the chain is in single precision");
        match result.device() {
            // Launch your kernel on the tracks here, and wait for it before returning.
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
