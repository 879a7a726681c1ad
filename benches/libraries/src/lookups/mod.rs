//! The benchmark of linear interpolation in software, in either layout, against the texture units.

#[cfg(test)]
mod accuracy;
mod set_up;

use anyhow::Result;
use covfie::{Cylindrical, Field, Linear};
use library_kernels::entries::{self, Entry};
use library_kernels::{Lookups, Walk};
use serde_json::json;
use set_up::POINTS;
use vecmem::Image;

use crate::cpu;
use crate::gpu::Gpu;
use crate::report::Report;

const WARPS: u32 = 8;

struct Bench<'a> {
    image: Image,
    patterns: [(&'static str, Vec<Walk>); 2],
    gpu: Option<&'a Gpu>,
    report: &'a mut Report,
}

impl Bench<'_> {
    /// Times `field` with each access pattern. Unless it is a texture, the CPU is timed too, and
    /// must agree.
    fn time<F>(&mut self, entry: Entry<Lookups<F>>, field: F, is_texture: bool) -> Result<()>
    where
        F: Field<[f32; 3], Value = [f32; 3]> + Sync,
    {
        let task = Lookups { field, points: POINTS };
        let kernel = self.gpu.map(|gpu| gpu.load(&entry, None)).transpose()?;
        for (pattern, walks) in &self.patterns {
            let name = format!("{}, {pattern}", entry.name());
            let (count, mut on_cpu) = (walks.len() * POINTS as usize, None);
            if !is_texture {
                let run = on_cpu.insert(cpu::run(cpu::all_threads(), task, &self.image, walks)?);
                self.report.rate("CPU", &name, count, run);
            }
            if let Some((gpu, kernel)) = self.gpu.zip(kernel.as_ref()) {
                let on_gpu = gpu.run(kernel, WARPS, task, &self.image, walks)?;
                self.report.rate("GPU", &name, count, &on_gpu);
                if let Some(on_cpu) = &on_cpu {
                    self.report.compare(&name, on_cpu, &on_gpu);
                }
            }
        }
        Ok(())
    }
}

pub fn run(nodes: u32, side: u32, gpu: Option<&Gpu>, report: &mut Report) -> Result<()> {
    report.note("nodes", json!(nodes));
    report.note("cpu_threads", json!(cpu::all_threads()));
    let (xyz, rz, mut image) = (set_up::xyz([nodes; 3])?, set_up::rz([nodes; 2])?, Image::new()?);
    let (xyz_strided, rz_strided) = (xyz.linear(&mut image)?, rz.linear(&mut image)?);
    let xyz_morton = xyz.placed(Linear(xyz.morton(&mut image)?));
    let rz_morton = rz.placed(Linear(rz.morton(&mut image)?));

    let patterns = [("coherent", set_up::coherent(side)), ("random", set_up::random(side))];
    let mut bench = Bench { image, patterns, gpu, report };
    bench.time(entries::XYZ_STRIDED, xyz_strided, false)?;
    bench.time(entries::XYZ_MORTON, xyz_morton, false)?;
    bench.time(entries::RZ_STRIDED, Cylindrical(rz_strided), false)?;
    bench.time(entries::RZ_MORTON, Cylindrical(rz_morton), false)?;
    if let Some(gpu) = gpu {
        bench.time(entries::XYZ_TEXTURE, gpu.texture(&xyz)?, true)?;
        bench.time(entries::RZ_TEXTURE, Cylindrical(gpu.texture(&rz)?), true)?;
    }
    Ok(())
}
