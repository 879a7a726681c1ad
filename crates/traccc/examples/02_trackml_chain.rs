//! Runs the chain one step at a time in the TrackML detector, on the built-in event or on a given `-cells.csv`.

use traccc::{FitStatus, Reconstructor, Step, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let detector = io::DetectorFiles::trackml().read()?;
    let file = std::env::args().nth(1).map_or_else(io::sample, Into::into);
    let cells = io::read_cells(&file, &detector)?;

    let only = |step| Reconstructor::builder(&detector).only(step).build();
    let measurements = only(Step::Clustering)?.reconstruct(&cells)?;
    let seeds = only(Step::Seeding)?.reconstruct(&measurements.to_event()?)?;
    let found = only(Step::Finding)?.reconstruct(&seeds.to_event()?)?;
    let fitted = only(Step::Fitting)?.reconstruct(&found.to_event()?)?;

    let good = fitted.tracks().filter(|track| track.status == FitStatus::Fitted);
    let perigees =
        Vec::from_iter(good.map(|t| ([t.d0, t.z0, t.phi, t.theta, t.qop], t.covariance)));
    let vertices = traccc::find_primary_vertices(&perigees, [0.0; 3], 2.0, &Default::default())?;

    println!("{:>8} cells", cells.cell_count());
    println!("{:>8} measurements", measurements.measurements().len());
    println!("{:>8} seeds", seeds.seeds().len());
    println!("{:>8} tracks", perigees.len());
    println!("{:>8} primary vertices", vertices.len());

    // The whole chain gives different tracks: its later passes seed on the measurements that the first has
    // left unused, and it uses the cluster shapes.
    let whole = Reconstructor::builder(&detector).build()?.reconstruct(&cells)?;
    println!("{:>8} tracks from the whole chain", whole.tracks().len());
    Ok(())
}
