//! The detector, events and builders that the tests share.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use traccc::io::table::Table;
use traccc::io::{self, DetectorFiles, Source};
use traccc::{Backend, Detector, Event, Reconstructor, ReconstructorBuilder, Until};

/// The data folder, relative to the crate's folder, where tests run.
pub const DATA: &str = "../../data";
/// The identifier of a module of 336 × 1440 pixels in the innermost barrel.
pub const PIXEL_MODULE: u64 = 576460889742408192;

/// The built-in TrackML detector.
pub static DETECTOR: LazyLock<Detector> =
    LazyLock::new(|| DetectorFiles::trackml().read().unwrap());
/// Three small events: tt̄ at pile-up 20, and two tt̄ events without pile-up.
pub static SMALL: LazyLock<Vec<Event>> = LazyLock::new(|| {
    (0..3).map(|n| io::read_cells(&small(n, "cells"), &DETECTOR).unwrap()).collect()
});
/// The built-in sample: a tt̄ event at pile-up 200.
pub static CROWDED: LazyLock<Event> =
    LazyLock::new(|| io::read_cells(&io::sample(), &DETECTOR).unwrap());

/// Returns the file `name` of the data folder.
pub fn data(name: &str) -> Source {
    format!("{DATA}/{name}").into()
}

/// Returns the table `kind`, such as `cells` or `hits`, of event `number` in `ttbar_small`.
pub fn small(number: u64, kind: &str) -> Source {
    data(&format!("ttbar_small/{}.zst", io::event_file_name(number, kind)))
}

/// Returns a builder for the built-in detector, with the CPU back end and otherwise the defaults.
pub fn on_cpu() -> ReconstructorBuilder {
    Reconstructor::builder(&DETECTOR).backend(Backend::Cpu)
}

/// Returns a builder for the whole chain, with secondary vertices and selections.
pub fn to_the_end() -> ReconstructorBuilder {
    on_cpu().until(Until::Selections).secondary_vertices(true)
}

/// Returns the columns `values` of each row, grouped by the column `key`.
pub fn grouped<const N: usize>(
    source: &Source,
    key: &str,
    values: [&str; N],
) -> BTreeMap<u64, Vec<[f64; N]>> {
    let (table, mut groups) = (Table::read(source, &[key]).unwrap(), BTreeMap::<_, Vec<_>>::new());
    let (key, values) = (table.column(key).unwrap(), table.columns(values).unwrap());
    table
        .for_each_row(|row| {
            groups.entry(row.get(key)?).or_default().push(row.get_all(values)?);
            Ok(())
        })
        .unwrap();
    groups
}

/// A cell as its module's identifier, its two channels and its charge.
pub type Cell = (u64, [u32; 2], f32);

/// Returns an event of `cells` in the built-in detector.
pub fn event_of(cells: &[Cell]) -> Event {
    let mut event = Event::builder(&DETECTOR);
    cells
        .iter()
        .for_each(|&(module, channels, value)| event.cell(module, channels, value).unwrap());
    event.build()
}

/// Returns events that are hard to cluster. The first have cells on three modules, in random order and with
/// repeats, from sparse to so crowded that shared memory cannot hold one module. The last are clusters shaped
/// as a block, a snake and a comb.
pub fn awkward_cells() -> Vec<Vec<Cell>> {
    let mut rng = fastrand::Rng::with_seed(7);
    let modules = DETECTOR.geometry().modules();
    let mut events: Vec<Vec<Cell>> =
        [(1, 1), (40, 8), (300, 20), (2500, 45), (9000, 80), (30000, 150)]
            .into_iter()
            .map(|(cells, side)| {
                let cell = |_| {
                    (
                        modules[rng.usize(..3)].id(),
                        [rng.u32(..side), rng.u32(..side)],
                        0.01 + rng.f32(),
                    )
                };
                (0..cells).map(cell).collect()
            })
            .collect();
    let shapes: [fn(u32, u32) -> bool; 3] = [
        |_, _| true,
        |x, y| x % 2 == 0 || y == if x % 4 == 1 { 99 } else { 0 },
        |x, y| x % 2 == 0 || y == 99,
    ];
    events.extend(shapes.map(|is_on| {
        let all = (0..100).flat_map(|x| (0..100).map(move |y| [x, y]));
        all.filter(|&[x, y]| is_on(x, y)).map(|channels| (PIXEL_MODULE, channels, 1.0)).collect()
    }));
    events
}
