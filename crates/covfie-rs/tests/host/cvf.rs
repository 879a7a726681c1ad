//! `.cvf` files. Those that are read here are put together from the format's description.

use covfie::Grid;
use covfie::cvf::{Content, Cvf, Layer, Order, Precision, has_magic};
use fastrand::Rng;

use crate::support::{assert_close, assert_refused, for_seeds, grid, inside};

const ARRAY: u32 = 0xAB01_0000;
const CONSTANT: u32 = 0xAB01_0001;
const AFFINE: u32 = 0xAB02_0000;
const BACKUP: u32 = 0xAB02_0001;
const CLAMP: u32 = 0xAB02_0002;
const HILBERT: u32 = 0xAB02_0004;
const LINEAR: u32 = 0xAB02_0005;
const MORTON: u32 = 0xAB02_0006;
const NEAREST: u32 = 0xAB02_0007;
const STRIDED: u32 = 0xAB02_0010;

/// One layer of a file: its tag and its payload.
type Part = (u32, Vec<u8>);

fn file(parts: &[Part]) -> Vec<u8> {
    let field = (0xAB00_0000, Vec::new());
    parts.iter().rev().chain([&field]).fold(Vec::new(), |inner, (tag, payload)| {
        let marks = [0xC04F_1EAB, *tag, 0xC04F_1E70, tag + 0x2000_0000].map(u32::to_le_bytes);
        [marks[..2].as_flattened(), payload, &inner, marks[2..].as_flattened()].concat()
    })
}

fn f32s(numbers: &[f32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn f64s(numbers: &[f64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn u64s(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn array(width: u32, count: u64, data: Vec<u8>) -> Part {
    (ARRAY, [width.to_le_bytes().to_vec(), u64s(&[count]), data].concat())
}

/// Returns the layers of a file that holds the grid of [`plain`].
fn parts() -> [Part; 3] {
    [
        (AFFINE, f32s(&[0.5, 0.0, 1.0, 0.0, 0.25, 0.0])),
        (STRIDED, u64s(&[2, 3])),
        array(4, 6, f32s(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0])),
    ]
}

fn plain() -> Grid<2, 1> {
    Grid::new([-2.0, 0.0], [0.0, 8.0], [2, 3], (1..=6).map(|i| [f64::from(i)]).collect()).unwrap()
}

fn read(parts: &[Part]) -> Result<Cvf<2, 1>, covfie::Error> {
    Cvf::read(&file(parts))
}

fn written<const N: usize, const M: usize>(
    cvf: &Cvf<N, M>,
    width: Precision,
    order: Order,
) -> Vec<u8> {
    let mut bytes = Vec::new();
    cvf.write(&mut bytes, width, order).unwrap();
    bytes
}

fn morton_array() -> Part {
    let mut values = [0.0; 16];
    [0, 2, 8, 1, 3, 9].into_iter().zip(1u8..).for_each(|(at, value)| values[at] = value.into());
    array(4, 16, f32s(&values))
}

#[test]
fn the_bytes_written_are_those_of_the_format() {
    let ([affine, (_, sizes), _], cvf) = (parts(), Cvf::from(plain()));
    let strided = written(&cvf, Precision::F32, Order::Strided);
    assert!(has_magic(&strided) && !has_magic(b"x,y,z"));
    assert_eq!(strided, file(&parts()));
    let morton = file(&[affine, (MORTON, sizes), morton_array()]);
    assert_eq!(written(&cvf, Precision::F32, Order::Morton), morton);
    let constant = written(&Cvf::<2, 1>::constant([3.0]), Precision::F64, Order::Strided);
    assert_eq!(constant, file(&[(CONSTANT, f64s(&[3.0]))]));
}

#[test]
fn every_form_of_a_grid_reads_alike() {
    let [affine, strided, values] = parts();
    let doubles = f64s(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    let around = |part: Part| vec![affine.clone(), part, strided.clone(), values.clone()];
    let with = |array: Part| vec![affine.clone(), strided.clone(), array];
    for parts in [
        parts().to_vec(),
        with(array(8, 6, doubles.clone())),
        with((ARRAY, values.1[4..].to_vec())),
        with((ARRAY, [u64s(&[6]), doubles].concat())),
        vec![(AFFINE, f64s(&[0.5, 0.0, 1.0, 0.0, 0.25, 0.0])), strided.clone(), values.clone()],
        vec![affine.clone(), (MORTON, strided.1.clone()), morton_array()],
        around((LINEAR, Vec::new())),
        around((NEAREST, Vec::new())),
        around((CLAMP, u64s(&[0, 0, 1, u64::MAX]))),
        around((CLAMP, f32s(&[0.0, 0.0, 0.999, 1.999]))),
        around((BACKUP, [u64s(&[0, 0, 1, 2]), f32s(&[0.0])].concat())),
        around((BACKUP, f64s(&[-1.0, 0.0, 1.0, f64::INFINITY, 0.0]))),
    ] {
        assert_eq!(read(&parts).and_then(Cvf::into_grid).unwrap(), plain(), "{parts:X?}");
    }
}

#[test]
fn layers_that_no_grid_can_hold_are_still_looked_up() {
    let [affine, strided, values] = parts();
    let below = |part| read(&[affine.clone(), part, strided.clone(), values.clone()]).unwrap();
    let clamp = below((CLAMP, u64s(&[0, 0, 1, 1])));
    let backup = below((BACKUP, f32s(&[0.0, 0.0, 1.0, 1.0, -7.0])));
    let swap = below((AFFINE, f32s(&[0.0, 1.0, 0.0, 1.0, 0.0, 0.0])));
    assert_eq!([clamp.at([0.0, 2.0]), clamp.at([0.0, 8.0])], [[4.5], [5.0]]);
    assert_eq!([backup.at([0.0, 2.0]), backup.at([0.0, 8.0])], [[4.5], [-7.0]]);
    assert_eq!(swap.at([-2.0, 4.0]), [4.0]);
    assert_refused(clamp.into_grid(), "a clamp or backup layer cuts into axis 1");
    assert_refused(backup.into_grid(), "a clamp or backup layer cuts into axis 1");
    assert_refused(swap.into_grid(), "an affine layer turns");
    assert_refused(Cvf::<2, 1>::constant([1.0]).into_grid(), "the field is a constant");
}

#[test]
fn a_backup_of_ambiguous_length_has_values_as_wide_as_the_content() {
    let outside = |backup: [Vec<u8>; 2], value| {
        let bytes = file(&[(BACKUP, backup.concat()), (CONSTANT, value)]);
        Cvf::<1, 2>::read(&bytes).unwrap().at([9.0])
    };
    assert_eq!(outside([f32s(&[0.0, 1.0]), f64s(&[3.0, 4.0])], f64s(&[0.0; 2])), [3.0, 4.0]);
    assert_eq!(outside([f64s(&[0.0, 1.0]), f32s(&[3.0, 4.0])], f32s(&[0.0; 2])), [3.0, 4.0]);
}

#[test]
fn every_node_and_layer_survives() {
    fn case<const N: usize, const M: usize>(rng: &mut Rng) {
        let grid = grid::<N, M>(rng);
        let (min, max) = (grid.min().map(|x| x - 9.0), grid.max().map(|x| x + 9.0));
        let layers = vec![Layer::Backup { min, max, outside: [7.0; M] }, Layer::Clamp { min, max }];
        let cvf = Cvf { layers, content: Content::Grid(grid.clone()) };
        for (precision, tolerance) in [(Precision::F32, 1e-4), (Precision::F64, 1e-12)] {
            let order = rng.choice([Order::Strided, Order::Morton]).unwrap();
            let bytes = written(&cvf, precision, order);
            let (read, point) = (Cvf::<N, M>::read(&bytes).unwrap(), inside(rng, &grid));
            assert_eq!(written(&read, precision, order), bytes);
            assert_close(read.at(point), grid.at(point), tolerance);
            assert_eq!(read.at([1e4; N]), [7.0; M]);
            let read = read.into_grid().unwrap();
            assert_eq!(read.sizes(), grid.sizes());
            assert_close(read.min(), grid.min(), tolerance);
            assert_close(read.max(), grid.max(), tolerance);
            let nodes = read.values().iter().zip(grid.values());
            nodes.for_each(|(&found, &wanted)| assert_close(found, wanted, tolerance * 1e-3));
        }
    }
    for_seeds(|rng| {
        [case::<1, 2>, case::<2, 2>, case::<3, 3>, case::<4, 1>].iter().for_each(|case| case(rng))
    });
}

#[test]
fn a_fault_is_given_with_its_offset() {
    let with = |at: usize, part| {
        let mut parts = parts();
        parts[at] = part;
        read(&parts)
    };
    let six = || f32s(&[0.0; 6]);
    for (result, message) in [
        (Cvf::read(b"x,y,z,Bx"), "offset 0: found 0x2C792C78, where a header"),
        (with(1, (HILBERT, u64s(&[2, 3]))), "offset 40: a layer with tag 0xAB020004 (Hilbert)"),
        (with(0, (0x1234, Vec::new())), "offset 8: a layer with tag 0x00001234 (unknown)"),
        (with(2, (0xAB01_0002, Vec::new())), "offset 64: found tag 0xAB010002 (identity), not"),
        (with(1, (STRIDED, u64s(&[2, 3, 1]))), "offset 48: the layer with tag 0xAB020010"),
        (with(1, (STRIDED, u64s(&[1 << 40, 3]))), "offset 48: a grid of [1099511627776, 3] nodes"),
        (with(1, (STRIDED, u64s(&[0, 3]))), "offset 48: a grid of [0, 3] nodes"),
        (with(1, (STRIDED, u64s(&[40_000; 2]))), "offset 84: 6 values, but a grid of"),
        (
            with(1, (MORTON, u64s(&[2, 3]))),
            "offset 84: 6 values, but a grid of [2, 3] nodes needs 10",
        ),
        (with(2, array(2, 6, six())), "offset 72: the array's numbers are 2 bytes wide"),
        (with(2, array(4, u64::MAX, six())), "offset 84: the file is cut short"),
        (with(2, array(4, 6, f32s(&[f32::NAN; 6]))), "offset 84: NaN is not a finite number"),
        (with(0, (CLAMP, f32s(&[1.0, 0.0, 0.0, 1.0]))), "offset 16: [1.0, 0.0] and [0.0, 1.0] are"),
        (Cvf::read(&[file(&parts()), vec![0; 3]].concat()), "offset 140: 3 bytes follow"),
    ] {
        assert_refused(result, message);
    }
    let other = Cvf::<2, 2>::read(&file(&parts())).unwrap_err().to_string();
    assert!(other.ends_with("a field with 2 dimensions in and 2 out"), "{other}");
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let bytes = file(&parts());
    for len in 0..bytes.len() {
        let message = Cvf::<2, 1>::read(&bytes[..len]).unwrap_err().to_string();
        assert!(message.starts_with("offset") && message.contains("cut short"), "{message}");
    }
}

#[test]
fn a_damaged_file_is_refused_or_gives_a_field() {
    let [affine, (_, sizes), _] = parts();
    let whole = file(&[affine, (CLAMP, u64s(&[0, 0, 1, 2])), (MORTON, sizes), morton_array()]);
    for at in 0..whole.len() {
        for byte in [0, 1, 4, 8, 0x7f, 0x80, 0xff] {
            let mut bytes = whole.clone();
            bytes[at] = byte;
            match Cvf::<2, 1>::read(&bytes) {
                Ok(cvf) => assert!(cvf.at([-1.0, 3.0])[0].is_finite()),
                Err(error) => assert!(error.to_string().starts_with("offset"), "{error}"),
            }
        }
    }
}

#[test]
fn what_a_file_cannot_hold_is_refused() {
    let write = |cvf: Cvf<3, 1>| cvf.write(std::io::sink(), Precision::F32, Order::Morton);
    assert_refused(write(Cvf::constant([1e39])), "1e39 is too large");
    let long = Grid::from_fn([0.0; 3], [1.0; 3], [2000, 2, 2], |_| [0.0]).unwrap();
    assert_refused(write(long.into()), "[2000, 2, 2] nodes in Morton order");
}
