//! Adds two stages to the chain and replaces the fit. It fails unless a GPU gives the CPU's bits.

mod stages;

use own_stage_kernels::{IsolatedTracks, LeverArm};
use stages::{HelixFit, Isolation, LeverArms};
use traccc::io::{self, Format, ResultTable};
use traccc::sequence::TableRow;
use traccc::{
    Backend, Config, Error, Event, Reconstruction, Reconstructor, ReconstructorBuilder, Until,
};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SETTINGS: &str = r#"
[stages.isolation]
cone_radius = 0.3
line = "isolated_track"

[[selections.lines]]
name = "isolated_track"
kind = "stage"
"#;

/// Returns the CPU's result for the first of `events`, after comparing all with those of each GPU back end
/// that has a device.
fn on_both(builder: ReconstructorBuilder, events: &[Event]) -> Result<Reconstruction> {
    let mut on_cpu = builder.clone().backend(Backend::Cpu).build()?.reconstruct_all(events)?;
    for backend in [Backend::Cuda, Backend::OpenCl] {
        match builder.clone().backend(backend).build() {
            Err(error @ Error::NoGpu(_)) => println!("{backend:?} is skipped: {error}"),
            gpu => match gpu?.reconstruct_all(events)? == on_cpu {
                true => println!("{backend:?} gives the same bits"),
                false => return Err(format!("the results of {backend:?} differ").into()),
            },
        }
    }
    Ok(on_cpu.swap_remove(0))
}

fn main() -> Result<()> {
    let detector = io::DetectorFiles::trackml().read()?;
    let events = vec![io::read_cells(&io::sample(), &detector)?; 3];
    let config: Config = toml::from_str(SETTINGS)?;

    let builder = Reconstructor::builder(&detector).config(config).until(Until::Selections);
    let builder = builder.stage("fit", LeverArms).stage("primary_vertices", Isolation);
    let result = on_both(builder, &events)?;
    let IsolatedTracks(isolated) = result.per_event().ok_or("the stage did not run")?;
    let is_accepted = result.decision().is_some_and(|decision| decision.is_accepted());
    println!("{isolated} isolated tracks; accepted: {is_accepted}");
    if is_accepted != (isolated > 0) {
        return Err("the decision does not follow the stage".into());
    }
    let mut table = Vec::new();
    ResultTable::OfStage(LeverArm::LAYOUT).write(&mut table, &result, Format::Csv)?;
    String::from_utf8(table)?.lines().take(3).for_each(|line| println!("{line}"));

    let by_helix = on_both(Reconstructor::builder(&detector).fitter(HelixFit), &events)?;
    let pairs = by_helix.tracks().zip(result.tracks());
    let agreeing = pairs.filter(|(helix, kalman)| {
        (helix.qop / kalman.qop - 1.0).abs() < 0.1 && (helix.d0 - kalman.d0).abs() < 1.0
    });
    let (agreeing, all) = (agreeing.count(), result.tracks().len());
    println!(
        "the helix is within 10 % in q/p and 1 mm in d0 of the Kalman fit for {agreeing} of {all} tracks"
    );
    if 10 * agreeing < 9 * all { Err("the two fits disagree".into()) } else { Ok(()) }
}
