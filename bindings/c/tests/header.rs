//! Checks that the committed header matches the code, and regenerates it if not.

#[test]
fn the_header_is_current() {
    let config = cbindgen::Config::from_file("cbindgen.toml").unwrap();
    let header =
        cbindgen::Builder::new().with_config(config).with_src("src/lib.rs").generate().unwrap();
    assert!(
        !header.write_to_file("include/traccc.h"),
        "include/traccc.h was out of date: commit it"
    );
}
