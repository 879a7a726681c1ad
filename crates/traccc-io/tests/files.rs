//! Files as people save them, and files that are wrong.

use traccc_core::host::MagneticField;
use traccc_io::table::Table;
use traccc_io::{Error, Source, read_field};

fn read<T>(
    bytes: impl AsRef<[u8]>,
    reader: impl FnOnce(&Source) -> Result<T, Error>,
) -> Result<T, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    reader(&file.path().into()).map_err(|error| format!("{:?}: {}", error.line, error.cause))
}

fn rows(source: &Source) -> Result<Vec<(u32, f64)>, Error> {
    let (table, mut rows) = (Table::read(source, &["id"])?, Vec::new());
    let [id, x] = table.columns(["id", "x"])?;
    table.for_each_row(|row| {
        rows.push((row.get(id)?, row.get(x)?));
        Ok(())
    })?;
    Ok(rows)
}

/// The first of the ordinary forms.
const XZ: &[u8] =
    b"\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x16\x00\x00\x00\
        \x74\x2f\xe5\xa3\x01\x00\x0c\x69\x64\x2c\x78\x0a\x33\x30\x31\x2c\x30\x2e\x35\x0a\
        \x00\x00\x00\x00\xb2\xe1\x01\xb1\xc9\xd6\x45\x52\x00\x01\x25\x0d\x71\x19\xc4\xb6\
        \x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59\x5a";

#[test]
fn ordinary_forms_of_a_table_read_alike() {
    let utf16: Vec<_> =
        "\u{feff}id\tx\n301\t0.5\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "id,x\n301,0.5",
        "\u{feff}X;other;ID\r\n\r\n 5e-1 ;é;301.0\r\n;;\r\n",
        "Run 7, as exported\n\n\"id\",\"x\",\n\"3.01E+02\",\"0.5\",\n",
        "id|x\r301|.5\r",
        "id;x\n301,0;0,500\n",
        "id,x\n301,\"0,5\"\n",
    ];
    for bytes in texts.map(str::as_bytes).into_iter().chain([&utf16[..], XZ]) {
        assert_eq!(read(bytes, rows), Ok(vec![(301, 0.5)]));
    }
}

#[test]
fn doubtful_tables_are_refused() {
    for (text, cause) in [
        (&b"id,x\n1.000,2\n"[..], "Some(2): `id` is \"1.000\""),
        (b"id,x,x\n", "Some(1): two columns are named `x`"),
        (&XZ[..40], "None: the xz data are damaged"),
        (
            b"id;x\n1;1,250\n",
            "Some(2): `x` is \"1,250\", not a finite number with a decimal point. A comma",
        ),
        (b"id;x\n1;0.5\n2;0,5\n", "Some(3): `x` is \"0,5\""),
        (b"id;x\n1,000;0,5\n", "Some(2): `id` is \"1,000\""),
        (
            b"id,x\n\n5.04403E+17,2\n",
            "Some(3): `id` is \"5.04403E+17\", not a whole number from 0 to 2^32 - 1. A spreadsheet",
        ),
        (b"", "None: the file is empty"),
        (b"\x28\xb5\x2f\xfd\x04", "None: the Zstandard data are damaged"),
    ] {
        assert!(read(text, rows).unwrap_err().starts_with(cause), "{cause}");
    }
}

#[test]
fn a_long_table_reads_alike_with_quotes_and_without() {
    let expected: Vec<_> = (0..2000u32).map(|i| (i.pow(i % 3), f64::from(i) / 8.0)).collect();
    for quote in ["", "\""] {
        let lines = expected.iter().map(|(id, x)| {
            format!("{quote}{id}{quote},{x}{}\n", if id % 7 == 0 { "\r" } else { "" })
        });
        assert_eq!(read(format!("id,x\n{}", String::from_iter(lines)), rows), Ok(expected.clone()));
    }
}

#[test]
fn one_sure_decimal_comma_settles_the_others() {
    assert_eq!(read("id;x\n1;1,250\n2;-0,125\n", rows), Ok(vec![(1, 1.25), (2, -0.125)]));
}

#[test]
fn the_nodes_of_a_map_may_come_in_any_order() {
    let mut nodes: Vec<_> =
        (0..30).map(|i| [i / 15, i / 5 % 3, i % 5, i, -i, 2 * i].map(f64::from)).collect();
    let values = nodes.iter().map(|node| [node[3], node[4], node[5]]).collect();
    let expected = MagneticField::xyz_map([0.0; 3], [1.0, 2.0, 4.0], [2, 3, 5], values).unwrap();
    nodes.sort_by(|a, b| b[2].total_cmp(&a[2]));
    let lines: Vec<_> = nodes.iter().map(|node| node.map(|x| x.to_string()).join(", ")).collect();
    assert_eq!(
        read(format!("# tesla\nx y z Bx By Bz\n{}", lines.join("\n")), read_field),
        Ok(expected)
    );
}

#[test]
fn a_map_that_is_no_grid_is_refused() {
    for (text, cause) in [
        ("0 0 0 2\n0 1 0 2\n1 0 0 2\n", "None: 3 rows do not fill"),
        ("0 0 0 2\n0 1 0 2\n1 0 0 2\n1 0 0 2\n", "Some(4): this node is given twice"),
        (
            "0 0 0 2\n0 1 0 2\n0 3 0 2\n1 0 0 2\n1 1 0 2\n1 3 0 2\n",
            "Some(2): the nodes are not evenly",
        ),
        ("0 0 0 2\n0 1 0 two\n", "Some(2): two is not a finite number"),
        ("0 0 0 2\n0 1 0\n", "Some(2): 3 numbers"),
    ] {
        assert!(read(text, read_field).unwrap_err().starts_with(cause), "{cause}");
    }
}
