//! Reading and writing grids as text and CSV.

use covfie::text::{self, Style};
use covfie::{Grid, MagneticMap};

use crate::support::{assert_refused, for_seeds, grid};

const ROWS: &str = "0 -1 0 2\n0 1 0 3\n5 -1 0.5 4\n5 1 -0.5 5\n";

#[test]
fn every_bit_survives_in_any_order_of_rows() {
    for_seeds(|rng| {
        let small = std::iter::repeat_with(|| grid::<2, 2>(rng)).find(|rz| rz.min()[0] >= 0.0);
        let small = small.unwrap().scaled(1e-30).unwrap();
        for map in [MagneticMap::Rz(small), MagneticMap::Xyz(grid(rng))] {
            for (style, header) in [(Style::Plain, 4), (Style::Csv, 1)] {
                let mut bytes = Vec::new();
                text::write_map(&map, &mut bytes, style).unwrap();
                let mut lines: Vec<_> = str::from_utf8(&bytes).unwrap().lines().collect();
                rng.shuffle(&mut lines[header..]);
                assert_eq!(text::read_map(&lines.join("\n")).unwrap(), map);
            }
        }
    });
}

#[test]
fn any_number_of_dimensions_survives() {
    for_seeds(|rng| {
        let (grid, mut bytes) = (grid::<4, 1>(rng), Vec::new());
        assert_refused(text::write(&grid, &["x"], &mut bytes, Style::Csv), "1 names, for 5");
        text::write(&grid, &["x", "y", "z", "t", "V"], &mut bytes, Style::Csv).unwrap();
        let csv = str::from_utf8(&bytes).unwrap();
        assert_eq!(text::read(csv).ok(), Some(grid));
        assert_refused(text::read::<2, 2>(csv), "line 2: 5 numbers, not 2 coordinates and 2");
    });
}

#[test]
fn ordinary_forms_read_alike() {
    let values = vec![[0.0, 2.0], [0.0, 3.0], [0.5, 4.0], [-0.5, 5.0]];
    let wanted = MagneticMap::Rz(Grid::new([0.0, -1.0], [5.0, 1.0], [2, 2], values).unwrap());
    for text in [
        format!("\u{feff}{ROWS}"),
        ROWS.replace(' ', ";").replace('.', ","),
        format!("r\tz\tBr\tBz\n{}", ROWS.replace(' ', "\t").replace('.', ",")),
        format!("Solenoid, run 7\n\n% r and z in mm, Br and Bz in T\n{ROWS}# end"),
        format!("r [mm]\tz [mm]\tB_r (T)\tB_z (T)\n{}", ROWS.replace(' ', "\t")),
        format!("R;Z;BR;BZ;\r\n;;;;\r\n{}", ROWS.replace(' ', "; ").replace('\n', ";\r\n")),
        "\"0\",\"-1\",\"0\",\"2\"\n-0,+1,0,3.\n5,-1,.5,4\n5,1,-5E-1,5".into(),
        "# z r Bz Br\n-1 0 2 0\n1 0 3 0\n-1 5 4 .5\n1 5 5 -.5".into(),
        ",r,z,note,Br,Bz\n0,0,-1,a,0,2\n1,0,1,,0,3\n2,5,-1,c,.5,4\n3,5,1,d,-.5,5".into(),
    ] {
        assert_eq!(text::read_map(&text).map_err(|e| e.to_string()), Ok(wanted.clone()), "{text}");
    }
}

#[test]
fn a_fault_is_given_with_its_line() {
    for (text, message) in [
        (String::new(), "no row of numbers"),
        ("1 2 3".into(), "line 1: 3 numbers, not `r z Br Bz` or"),
        (format!("{ROWS}5 2 0"), "line 5: 3 numbers, but line 1 has 4"),
        (format!("{ROWS}5 2 0 2"), "5 rows do not fill a grid of [2, 3] nodes"),
        (format!("{ROWS}5 1 0 2"), "line 5: this node is given twice"),
        (format!("{ROWS}0 9 0 2\n5 9 0 2"), "line 2: the nodes are not evenly spaced"),
        (ROWS.replace('4', "nan"), "line 3: nan is not a finite number"),
        (ROWS.replace(' ', ";").replacen('.', ",", 1), "line 3: 0,5 is not a finite number: use"),
        ("0;1,000;0;2".into(), "line 1: 1,000 is not a finite number: use"),
        ("0 0 0,5 2,1".into(), "line 1: 0 0 0 is not a finite number: use"),
        ("0,0,#N/A,2".into(), "line 1: #N/A is not a finite number"),
        ("0,,0,2".into(), "line 1: column 2 is empty"),
        ("r z Br Bz z\n0 0 0 0 0".into(), "line 1: two columns are named `z`"),
        ("r,z,Br,Bz\n0,0,0,5,2,1".into(), "line 2: 6 numbers, not the 4 that line 1 names"),
        ("x,y,z,Bx,By,Bz\n0,0,0,2".into(), "line 2: 4 numbers, not the 6 that line 1 names"),
        ("x,y,z,Bz\n0,0,0,2".into(), "line 1: the columns"),
    ] {
        assert_refused(text::read_map(&text), message);
    }
}

#[test]
fn damaged_text_is_refused_or_gives_finite_values() {
    for_seeds(|rng| {
        for _ in 0..100 {
            let mut text: Vec<_> = format!("r z Br[T] Bz\n{ROWS}").chars().collect();
            for _ in 0..3 {
                let at = rng.usize(..text.len());
                text[at] = rng.choice("09e.-,; \n#[é\"".chars().collect::<Vec<_>>()).unwrap();
            }
            match text::read_map(&String::from_iter(text)) {
                Ok(map) => assert!(map.at([1.0; 3]).iter().all(|b| b.is_finite())),
                Err(error) => assert!(error.to_string().contains(' ')),
            }
        }
    });
}
