//! Writers for the CSV files of an event, in the layout of ACTS.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{Result, Write};

use crate::{Barcode, Cell, Measurement, Particle, SimulatedEvent, Species};

type Writer = fn(&mut dyn Write, &SimulatedEvent) -> Result<()>;

/// The name suffix and the writer of each file of an event.
pub(crate) const FILES: [(&str, Writer); 6] = [
    ("hits", hits),
    ("cells", cells),
    ("measurements", measurements),
    ("measurement-simhit-map", links),
    ("particles_initial", particles),
    ("vertices", vertices),
];

/// Displays each number after a comma, with the fewest digits that read back to the same bits.
struct Numbers<'a, T>(&'a [T]);

impl<T: fmt::Debug> fmt::Display for Numbers<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|value| write!(f, ",{value:?}"))
    }
}

/// Displays the five parts, separated by commas.
impl fmt::Display for Barcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rest = [self.secondary_vertex, self.particle, self.generation, self.sub_particle];
        write!(f, "{}{}", self.primary_vertex, Numbers(&rest))
    }
}

fn particles(out: &mut dyn Write, event: &SimulatedEvent) -> Result<()> {
    writeln!(out, "{},particle_type,process,vx,vy,vz,vt,px,py,pz,m,q", Barcode::COLUMNS.join(","))?;
    event.particles.iter().try_for_each(|particle| {
        let Particle { barcode, process, vertex: [x, y, z], time, .. } = *particle;
        let (Species { pdg, mass, charge }, [px, py, pz]) = (particle.species, particle.momentum);
        let numbers = [x, y, z, time, px, py, pz, mass, charge];
        writeln!(out, "{barcode},{pdg},{process}{}", Numbers(&numbers))
    })
}

/// Writes one row for each collision. Its position is the production vertex of its first primary
/// particle.
fn vertices(out: &mut dyn Write, event: &SimulatedEvent) -> Result<()> {
    let mut vertices = BTreeMap::new();
    for particle in event.particles.iter().filter(|particle| particle.barcode.is_primary()) {
        vertices.entry(particle.barcode.primary_vertex).or_insert((particle.vertex, 0)).1 += 1;
    }
    writeln!(out, "particle_id_pv,x,y,z,n_primaries")?;
    vertices.iter().try_for_each(|(id, (at, count))| writeln!(out, "{id}{},{count}", Numbers(at)))
}

fn hits(out: &mut dyn Write, event: &SimulatedEvent) -> Result<()> {
    let columns = "geometry_id,tx,ty,tz,tt,tpx,tpy,tpz,te,deltapx,deltapy,deltapz,deltae,index";
    writeln!(out, "{},{columns}", Barcode::COLUMNS.join(","))?;
    event.hits.iter().try_for_each(|hit| {
        let (barcode, [x, y, z]) = (event.particles[hit.particle].barcode, hit.position);
        // Single precision, which ACTS also uses, keeps the largest file of an event small.
        let momenta = [hit.momentum, hit.momentum_change].map(|p| p.map(|p| p as f32));
        let (place, momenta) = (Numbers(&[x, y, z, hit.time]), Numbers(momenta.as_flattened()));
        writeln!(out, "{barcode},{}{place}{momenta},{}", hit.module, hit.index)
    })
}

fn cells(out: &mut dyn Write, event: &SimulatedEvent) -> Result<()> {
    writeln!(out, "geometry_id,measurement_id,channel0,channel1,timestamp,value")?;
    event.cells.iter().flatten().try_for_each(
        |Cell { module, channels, value, time, measurement }| {
            writeln!(out, "{module},{measurement}{},{time},{value:?}", Numbers(channels))
        },
    )
}

fn measurements(out: &mut dyn Write, event: &SimulatedEvent) -> Result<()> {
    writeln!(
        out,
        "measurement_id,geometry_id,local_key,local0,local1,phi,theta,time,\
         var_local0,var_local1,var_phi,var_theta,var_time,global_x,global_y,global_z"
    )?;
    event.measurements.iter().enumerate().try_for_each(|(id, measurement)| {
        let Measurement { module, local, variance, position, time, time_variance, .. } =
            measurement;
        let time_variance = if time_variance.is_finite() { *time_variance } else { 0.0 };
        // `local_key` has one bit for each measured coordinate. ACTS writes it as a raw byte, not
        // as a decimal number.
        let (key, variance) = traccc_io::keyed_variance(*variance);
        let [local, variance, position] = [&local[..], &variance, position].map(Numbers);
        writeln!(
            out,
            "{id},{module},{}{local},0,0,{time}{variance},0,0,{time_variance}{position}",
            char::from(key)
        )
    })
}

/// Writes one row for each pair of a measurement and a hit that contributed to it.
fn links(out: &mut dyn Write, event: &SimulatedEvent) -> Result<()> {
    writeln!(out, "measurement_id,hit_id")?;
    event.measurements.iter().enumerate().try_for_each(|(id, measurement)| {
        measurement.hits.iter().try_for_each(|hit| writeln!(out, "{id},{hit}"))
    })
}
