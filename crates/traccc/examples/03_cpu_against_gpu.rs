//! The same events on the CPU and on a GPU. It fails unless both give the same bits.

use std::time::Instant;

use traccc::{Backend, Error, Reconstruction, Reconstructor, Until, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let detector = io::DetectorFiles::trackml().read()?;
    let events = vec![io::read_cells(&io::sample(), &detector)?; 4];
    let run = |backend| -> Result<Vec<Reconstruction>, Error> {
        let builder = Reconstructor::builder(&detector).until(Until::Vertices);
        let reconstructor = builder.backend(backend).build()?;
        // The first events of a stream set up its memory.
        reconstructor.reconstruct_all(&events)?;
        let start = Instant::now();
        let results = reconstructor.reconstruct_all(&events)?;
        println!(
            "{} events in {:.1?} on {}",
            events.len(),
            start.elapsed(),
            reconstructor.hardware()
        );
        Ok(results)
    };

    let on_cpu = run(Backend::Cpu)?;
    match run(Backend::Cuda) {
        Err(error @ Error::NoGpu(_)) => println!("the GPU is skipped: {error}"),
        on_gpu => {
            assert!(on_gpu? == on_cpu, "the GPU's results differ");
            println!("both give the same bits");
        }
    }
    Ok(())
}
