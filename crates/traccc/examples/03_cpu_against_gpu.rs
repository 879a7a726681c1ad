//! Reconstructs the same events on the CPU and on a GPU, and fails unless the results are bit-identical.

use std::time::Instant;

use traccc::{Backend, Error, Reconstruction, Reconstructor, Until, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let detector = io::DetectorFiles::trackml().read()?;
    let events = vec![io::read_cells(&io::sample(), &detector)?; 4];
    let run = |backend| -> Result<Vec<Reconstruction>, Error> {
        let builder = Reconstructor::builder(&detector).until(Until::Vertices);
        let reconstructor = builder.backend(backend).build()?;
        // A stream allocates its memory for its first events, so those are not timed.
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
