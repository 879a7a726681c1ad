//! Runs the function of `kernel/` on the CPU and on a GPU, and compares the bytes.

mod gpu;

use std::error::Error;

use algebra::{Vector3, with_best_instructions};
use covfie::Grid;
use detray::FreeState;
use detray::builder::{Mask, Sheet, Telescope};
use detray::material::Material;
use detray::stepper::RknStepper;
use detray::units::TESLA;
use kernel::{Hexagon, Job};
use vecmem::{Container, Host, Image};

const TRACKS: usize = 100_000;

/// Returns muon `i` of a beam that fans out around the z axis, with 1 to 11 GeV and either charge.
fn muon(i: usize) -> FreeState<f32> {
    let share = i as f32 / TRACKS as f32;
    let (sin, cos) = (i as f32).sin_cos();
    let direction = Vector3::new(0.15 * share * cos, 0.15 * share * sin, 1.0).normalized();
    let momentum = direction * (1.0 + (i % 11) as f32);
    FreeState::from_momentum(Vector3::ZERO, momentum, [1.0, -1.0][i % 2])
}

fn main() -> Result<(), Box<dyn Error>> {
    // Eight sensors, and a dipole of 1 T halfway along them, go into one block of memory.
    let sensors = Telescope::new(Mask::of::<Hexagon>(&[80.0]), (1..=8).map(|i| 100.0 * i as f64));
    let geometry = sensors.material(Sheet::new(Material::SILICON, 0.3)).build()?;
    let dipole = |[_, _, z]: [f64; 3]| [0.0, TESLA * (-((z - 450.0) / 200.0).powi(2)).exp(), 0.0];
    let map = Grid::from_fn([-200.0, -200.0, 0.0], [200.0, 200.0, 900.0], [5, 5, 46], dipole)?;
    let mut image = Image::new()?;
    let detector = geometry.store(&mut image)?;
    let stepper = RknStepper::new(map.linear(&mut image)?, 1e-3);

    // The tracks and the array for their outcomes go into another block.
    let mut work = Container::with_layout(Host, |layout| {
        Ok(Job { detector, stepper, starts: layout.view(TRACKS)?, outcomes: layout.view(TRACKS)? })
    })?;
    let job = work.view();
    work.slice_mut(job.starts).copy_from_slice(&Vec::from_iter((0..TRACKS).map(muon)));

    let mut on_cpu = work.to(Host)?;
    with_best_instructions(
        #[inline(always)]
        || {
            for i in 0..job.starts.len() {
                job.run(image.arena(), on_cpu.arena(), i);
            }
        },
    );
    let outcomes = on_cpu.slice(job.outcomes);
    let hits: u32 = outcomes.iter().map(|outcome| outcome.hits).sum();
    println!("CPU: {TRACKS} tracks made {hits} hits; the first: {:?}", outcomes[0]);

    let Some(context) = gpu::open() else {
        println!("GPU: SKIPPED, since there is no NVIDIA GPU with a driver");
        return Ok(());
    };
    let on_gpu = gpu::run(&context, &image, &work)?;
    let bytes: &[u8] = bytemuck::cast_slice(outcomes);
    if bytemuck::cast_slice::<_, u8>(on_gpu.slice(job.outcomes)) != bytes {
        return Err("the GPU's outcomes differ from the CPU's".into());
    }
    println!("GPU: the same {} bytes, on {}", bytes.len(), context.name()?);
    Ok(())
}
