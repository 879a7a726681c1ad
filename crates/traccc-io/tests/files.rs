//! Files as people save them are read, and malformed files are refused.

use traccc_io::table::Table;
use traccc_io::{Error, Source, read_field};
use traccc_model::MagneticField;
use traccc_model::config::Config;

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

/// The table `id,x\n301,0.5\n`, compressed with xz.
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

#[test]
fn a_quote_that_is_not_closed_swallows_no_rows() {
    let error = read("id,x,note\n1,2,\"a\n3,4,b\n", rows).unwrap_err();
    assert!(error.starts_with("Some(2)") && error.contains("quote"), "{error}");
}

#[test]
fn a_map_may_have_decimal_commas() {
    let with_points = "0;0;0;2\n0;9;0;2\n5;9;0.1;1.9\n5;0;0;2\n";
    let expected = read(with_points, read_field).unwrap();
    assert_eq!(read(with_points.replace('.', ","), read_field), Ok(expected));
}

#[test]
fn a_long_line_and_a_large_file_are_refused() {
    let text = format!("id,x\n1,2\n{}\n", "1,".repeat(1 << 20));
    assert!(read(&text, rows).unwrap_err().starts_with("Some(3): a line may have at most"));
    assert!(read(&text, read_field).unwrap_err().starts_with("Some(3): a line may have at most"));

    // The file is sparse, so it takes no space on the disk.
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 40).unwrap();
    assert!(rows(&file.path().into()).unwrap_err().cause.contains("at most 4 GiB"));
}

#[test]
fn sizes_that_a_header_declares_are_not_believed() {
    // A Zstandard frame that claims 2^62 bytes, in one piece or in a window of 2^41.
    let size = (1u64 << 62).to_le_bytes();
    for start in [&b"\x28\xb5\x2f\xfd\xe0"[..], b"\x28\xb5\x2f\xfd\xc0\xf8"] {
        assert!(read([start, &size, b"\x01\0\0"].concat(), rows).is_err());
    }
}

#[test]
fn deep_nesting_is_refused() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let settings = |source: &Source| traccc_io::config::read(&Config::default(), source);
    assert!(read(format!("passes = {deep}"), settings).unwrap_err().contains("recurs"));
    let long_key = format!("{}=1", ["a"; 100_000].join("."));
    assert!(traccc_io::config::set(&Config::default(), &long_key).is_err());
    assert!(read(long_key, settings).is_err());
    let digitization = |source: &Source| {
        let mut files = traccc_io::DetectorFiles::trackml();
        files.segmentation = Some(source.clone());
        files.read().map(drop)
    };
    assert!(read(format!("{{\"entries\": {deep}}}"), digitization).is_err());
}

#[test]
fn a_configuration_reads_as_it_is_saved_or_names_the_cause() {
    let settings = |source: &Source| traccc_io::config::read(&Config::default(), source);
    let clean = "[acceptance]\nmin_pt = 0.75\n";
    let expected = read(clean, settings).unwrap();
    assert_eq!(expected.acceptance.min_pt, 0.75);
    let windows = "\u{feff}# Run 7\r\n\r\n[acceptance]\r\n\tmin_pt\t=\t7.5E-01\r\n";
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.as_bytes(), &utf16] {
        assert_eq!(read(bytes, settings), Ok(expected.clone()));
    }
    for (from, to, line, cause) in [
        ("0.75", "0,75", 2, "a decimal point, not a comma"),
        ("min_pt", "Min_pT", 2, "unknown field `Min_pT`, expected one of `min_pt`"),
        ("[acceptance]", "Run 7\n[acceptance]", 1, "expected `=`"),
        ("0.75", "0.75\nmin_pt = 1", 3, "duplicate key"),
    ] {
        let error = read(clean.replace(from, to), settings).unwrap_err();
        assert!(error.starts_with(&format!("Some({line})")) && error.contains(cause), "{error}");
    }
    assert!(read(clean.replace("0.75", "nan"), settings).unwrap_err().contains("min_pt` must be"));
}
