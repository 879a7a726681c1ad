//! Field maps as text: a row for each node of a regular grid, in any order.

use traccc_core::host::MagneticField;

use crate::{Error, Source};

/// How far a node may be from its place on the grid, in steps.
const NODE_TOLERANCE: f64 = 1e-3;

struct Node {
    line: u64,
    numbers: Vec<f64>,
}

struct Grid<const N: usize> {
    min: [f64; N],
    max: [f64; N],
    sizes: [u32; N],
    tesla: Vec<[f64; N]>,
}

/// Reads rows of `r z Br Bz` or of `x y z Bx By Bz`, in mm and tesla.
///
/// Spaces, tabs or commas part the numbers. `#` and `%` start comments, and lines of words above
/// the first node are a header.
pub fn read_field(source: &Source) -> Result<MagneticField, Error> {
    let nodes = nodes(source)?;
    let field = match nodes.first().map(|node| (node.line, node.numbers.len())) {
        Some((_, 4)) => {
            grid(source, &nodes).map(|g| MagneticField::rz_map(g.min, g.max, g.sizes, g.tesla))
        }
        Some((_, 6)) => {
            grid(source, &nodes).map(|g| MagneticField::xyz_map(g.min, g.max, g.sizes, g.tesla))
        }
        Some((line, n)) => Err(Error::on_line(
            source,
            line,
            format!("{n} numbers, not `r z Br Bz` or `x y z Bx By Bz`"),
        )),
        None => Err(Error::in_file(source, "no row of numbers: it is not a field map")),
    };
    field?.map_err(|e| Error::in_file(source, e))
}

fn nodes(source: &Source) -> Result<Vec<Node>, Error> {
    let mut nodes = Vec::<Node>::new();
    for (line, text) in (1..).zip(source.text()?.lines()) {
        let text = text.split(['#', '%']).next().unwrap_or_default();
        let words: Vec<_> =
            text.split(|c: char| c.is_whitespace() || c == ',').filter(|w| !w.is_empty()).collect();
        if words.is_empty() || (nodes.is_empty() && words[0].parse::<f64>().is_err()) {
            continue;
        }
        let number = |word: &&str| {
            let value = word.parse().ok().filter(|x: &f64| x.is_finite());
            value.ok_or_else(|| {
                Error::on_line(source, line, format!("{word:.40} is not a finite number"))
            })
        };
        let numbers = words.iter().map(number).collect::<Result<Vec<_>, _>>()?;
        if let Some(first) = nodes.first().filter(|first| first.numbers.len() != numbers.len()) {
            let cause = format!(
                "{} numbers, but line {} has {}",
                numbers.len(),
                first.line,
                first.numbers.len()
            );
            return Err(Error::on_line(source, line, cause));
        }
        nodes.push(Node { line, numbers });
    }
    Ok(nodes)
}

fn grid<const N: usize>(source: &Source, nodes: &[Node]) -> Result<Grid<N>, Error> {
    let axes: [Vec<f64>; N] = std::array::from_fn(|axis| {
        let mut values: Vec<_> = nodes.iter().map(|node| node.numbers[axis]).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        values
    });
    let sizes = axes.each_ref().map(|values| values.len() as u32);
    let wanted: f64 = sizes.iter().map(|&size| f64::from(size)).product();
    if wanted > nodes.len() as f64 {
        let cause = format!("{} rows do not fill a grid of {sizes:?} nodes", nodes.len());
        return Err(Error::in_file(source, cause));
    }
    let (min, max) = (axes.each_ref().map(|v| v[0]), axes.each_ref().map(|v| v[v.len() - 1]));
    let mut tesla = vec![None; wanted as usize];
    for Node { line, numbers } in nodes {
        let mut index = 0;
        for axis in 0..N {
            let rank = axes[axis].partition_point(|&value| value < numbers[axis]);
            let place =
                (numbers[axis] - min[axis]) / (max[axis] - min[axis]) * f64::from(sizes[axis] - 1);
            if (place - rank as f64).abs() > NODE_TOLERANCE {
                return Err(Error::on_line(source, *line, "the nodes are not evenly spaced"));
            }
            index = index * sizes[axis] as usize + rank;
        }
        if tesla[index].replace(std::array::from_fn(|i| numbers[N + i])).is_some() {
            return Err(Error::on_line(source, *line, "this node is given twice"));
        }
    }
    Ok(Grid { min, max, sizes, tesla: tesla.into_iter().flatten().collect() })
}
