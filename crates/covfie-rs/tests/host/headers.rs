//! The headers of text maps: names, units and the order of columns.

use covfie::text::read_map;

use crate::support::assert_refused;

const ROWS: &str = "0 -70 0 1.98\n0 70 0 2\n110 -70 0.007 1.7\n110 70 -0.007 1.9\n";
const IN_CM_AND_KG: &str = "0 -7 0 19.8\n0 7 0 20\n11 -7 0.07 17\n1.1e1 7 -7E-2 19\n";
const IN_M_AND_G: &str = "0 -.07 0 19800\n0 .07 0 2e4\n0.11 -.07 70 17000\n0.11 .07 -70 19000\n";
const Z_FIRST: &str = "-70 0 1.98 0\n70 0 2 0\n-70 110 1.7 0.007\n70 110 1.9 -0.007\n";

#[track_caller]
fn assert_read(headers: &[&str], rows: &str, clean: &str) {
    for header in headers {
        let found = read_map(&format!("{header}\n{rows}")).map_err(|error| error.to_string());
        assert_eq!(found, Ok(read_map(clean).unwrap()), "{header}");
    }
}

#[test]
fn other_units_give_the_same_bits() {
    let headers = [
        "r_cm z_cm Br_kG Bz_kG",
        "rho[cm] z[cm] Brho[kG] Bz[kG]",
        "r/cm z/cm Br/kG Bz/kG",
        "r / cm\tz / cm\tB_r / kGauss\tB_z / kGauss",
        "\"R (CM)\",\"Z (CM)\",\"BR (KG)\",\"BZ (KG)\"",
        "\"r [cm]\" \"z [cm]\" \"Br [kG]\" \"Bz [kG]\"",
        "r in cm; z in cm; Br in kG; Bz in kG",
        "r cm z cm Br kG Bz kG",
        "R Z Br Bz\n(cm) (cm) (kG) (kG)\n-----",
        "# units: cm, kG",
        "# r and z in centimetres, B in kilogauss",
        "# r z Br Bz (cm, kG)",
        "r z Br Bz # cm and kG",
        "# lengths in cm\n# field in kG\nr z Br Bz",
        "% Model: coil.mph\n% Version: COMSOL 6.1\n% Dimension: 2\n% Length unit: cm\n\
         % r      z      mf.Br (kG) @ I=5      mf.Bz (kG) @ I=5",
    ];
    assert_read(&headers, IN_CM_AND_KG, ROWS);
    assert_read(&["r(m) z(m) Br(G) Bz(Gauss)", "# m, G"], IN_M_AND_G, ROWS);
}

#[test]
fn names_decide_the_order() {
    let headers = ["z rho Bz Brho", "# Columns: z, r, Bz, Br", "% z_mm radius_mm B_axial B_radial"];
    assert_read(&headers, Z_FIRST, ROWS);
    assert_read(&["# r z Br Bz |B|"], &ROWS.replace('\n', " 2\n"), ROWS);
}

#[test]
fn an_opera_table_is_read() {
    let rows = |scale: u32| {
        let row = |i: u32| [i / 4, i / 2 % 2, i % 2, i, 1, 2].map(|x| (x * scale).to_string());
        String::from_iter((0..8).map(|i| row(i).join(" ") + "\n"))
    };
    let legend = " 2 2 2 2\n 1 X [CM]\n 2 Y [CM]\n 3 Z [CM]\n 4 BX [TESLA]\n 5 BY [TESLA]\n 6 BZ [TESLA]\n 0";
    let clean = format!("x y z Bx[kG] By[kG] Bz[kG]\n{}", rows(10));
    assert_read(&[legend], &rows(1), &clean);
    let unknown = format!("{}\n{}", legend.replace("CM", "LENGU"), rows(1));
    assert_refused(read_map(&unknown), "line 2: `x` is in LENGU");
}

#[test]
fn a_title_or_a_comment_is_no_header() {
    let titles = [
        "Field map",
        "2 T solenoid",
        "Solenoid map run 7",
        "# Field map of solenoid",
        "# Br and Bz as functions of r and z",
        "# A coil of 1.2 m radius and 20 kG, by G. Smith",
        "# r z Br Bz (mm, T)",
        "# r z Br Bz in mm and T",
        "# r [mm], z [mm], B [T]",
        "Map of the solenoid\nr z Br Bz",
        "# converted from cm\nr[mm] z[mm] Br Bz",
    ];
    assert_read(&titles, ROWS, ROWS);
}

#[test]
fn a_header_that_is_not_understood_is_refused() {
    for (header, message) in [
        ("r z Hr Hz", "line 1: the columns are not `r z Br Bz` or `x y z Bx By Bz`: `Hr` is not"),
        ("# r z Hr Hz", "line 1: the columns are not"),
        ("# col1 col2 col3 col4", "line 1: the columns are not"),
        ("along across first second", "line 1: the columns are not"),
        ("z r B axial B radial", "line 1: the columns are not"),
        ("r_ft z_ft Br Bz", "line 1: the columns are not"),
        ("r[in] z[in] Br Bz", "line 1: `r` is in in, but must be in um, mm, cm or m"),
        ("r z Br[A/m] Bz[A/m]", "line 1: `Br` is in A/m, but must be in T"),
        ("r[T] z Br Bz", "line 1: `r` is in T"),
        ("r z Br Bz [kG]", "line 1: `Bz` has a unit, so `Br` needs one too"),
        ("# r in cm, z in m", "line 1: two units are stated"),
        ("# in mm\nr[cm] z[cm] Br Bz", "line 2: line 1 states another unit for `r`"),
        ("# Our solenoid as measured, in gauss", "line 1: `gauss` may be the map's unit"),
        ("# SI units", "line 1: `si` may be the map's unit"),
        ("% Length unit: ft\n% r z Br Bz", "line 1: `ft` may be the map's unit"),
    ] {
        assert_refused(read_map(&format!("{header}\n{ROWS}")), message);
    }
    assert_refused(read_map(Z_FIRST), "line 1: r is negative");
}
