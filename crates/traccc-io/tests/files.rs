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

#[test]
fn ordinary_forms_of_a_table_read_alike() {
    let utf16: Vec<_> =
        "\u{feff}id\tx\n301\t0.5\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "id,x\n301,0.5",
        "\u{feff}X;other;ID\r\n\r\n 5e-1 ;é;301.0\r\n;;\r\n",
        "Run 7, as exported\n\n\"id\",\"x\",\n\"3.01E+02\",\"0.5\",\n",
        "id|x\r301|.5\r",
    ];
    for bytes in texts.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        assert_eq!(read(bytes, rows), Ok(vec![(301, 0.5)]));
    }
}

#[test]
fn doubtful_tables_are_refused() {
    for (text, cause) in [
        (&b"id,x\n1.000,2\n"[..], "Some(2): `id` is \"1.000\""),
        (b"id,x,x\n", "Some(1): two columns are named `x`"),
        (b"", "None: the file is empty"),
        (b"\x28\xb5\x2f\xfd\x04", "None: the Zstandard data are damaged"),
    ] {
        assert!(read(text, rows).unwrap_err().starts_with(cause), "{cause}");
    }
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
