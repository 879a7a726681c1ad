//! Adds track isolation to the chain, and fails unless a GPU gives the CPU's bits.

use isolation::{ConePt, Isolate, IsolatedTracks};
use traccc::sequence::{
    Batch, DeviceCode, Launcher, PerEvent, PerTrack, PrimaryVertices, Stage, Tracks,
};
use traccc::{Backend, Error, Reconstructor, Until, io};

struct Isolation;

// SAFETY: each thread writes the cone of its own track, and one thread the count of its event. The
// build script compiles the PTX from the same crate.
unsafe impl Stage<f32> for Isolation {
    const NAME: &'static str = "isolation";
    const DEVICE_CODE: &'static [DeviceCode] =
        &[DeviceCode::new("cuda", include_str!(concat!(env!("OUT_DIR"), "/isolation.ptx")))];
    type Inputs = (Batch, Tracks<f32>, PrimaryVertices<f32>);
    type Outputs = (PerTrack<ConePt>, PerEvent<IsolatedTracks>);

    fn launch<L>(&self, inputs: Self::Inputs, outputs: Self::Outputs, launcher: &mut Launcher<'_>) {
        let ((batch, tracks, vertices), (PerTrack(cones), PerEvent(isolated))) = (inputs, outputs);
        launcher.blocks(Isolate { batch, tracks, vertices, cones, isolated });
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let detector = io::DetectorFiles::trackml().read()?;
    let events = vec![io::read_cells(&io::sample(), &detector)?; 3];
    let builder = Reconstructor::builder(&detector).until(Until::Vertices);

    let too_early = builder.clone().backend(Backend::Cpu).stage("fit", Isolation).build();
    println!("after the fit, {}", too_early.err().ok_or("a missing input was not refused")?);

    let builder = builder.stage("primary_vertices", Isolation);
    let on_cpu = builder.clone().backend(Backend::Cpu).build()?.reconstruct_all(&events)?;
    let (cones, IsolatedTracks(isolated)) =
        on_cpu[0].per_track().zip(on_cpu[0].per_event()).ok_or("the stage did not run")?;
    let hard = on_cpu[0].tracks().zip(cones).filter(|(_, ConePt(around))| *around >= 0.0);
    let least =
        hard.min_by(|a, b| (f64::from(a.1.0) / a.0.pt()).total_cmp(&(f64::from(b.1.0) / b.0.pt())));
    let (track, ConePt(around)) = least.ok_or("the event has no hard track")?;
    println!(
        "{isolated} isolated tracks; the loneliest has {:.1} GeV, and {around:.1} around it",
        track.pt()
    );

    match builder.backend(Backend::Cuda).build() {
        Err(error @ Error::NoGpu(_)) => println!("the GPU is skipped: {error}"),
        gpu => match gpu?.reconstruct_all(&events)? == on_cpu {
            true => println!("the GPU gives the same bits"),
            false => return Err("the GPU's results differ".into()),
        },
    }
    Ok(())
}
