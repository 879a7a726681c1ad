//! Tests of the checks on settings.

use super::*;

/// Returns the message with which the configuration in `text` is refused.
fn refusal(text: &str) -> String {
    toml::from_str::<Config>(text).unwrap().check().unwrap_err().to_string()
}

#[test]
fn the_default_configuration_is_valid_and_rejects_no_event_for_its_size() {
    let config = Config::default();
    config.check().unwrap();
    assert_eq!(config.selections.max_cells, crate::event::MAX_CELLS as u64);
}

#[test]
fn a_setting_out_of_range_is_named_in_every_section() {
    for (section, key, value, allowed) in [
        ("clustering", "time_window", "-1.0", "from 0.0 to 1e30"),
        ("clustering", "connectivity", "6", "4 or 8"),
        ("acceptance", "min_pt", "nan", "from 0.05 to 10000.0"),
        ("propagation", "rkn_tolerance", "0.0", "from 0.000001 to 10.0"),
        ("seeding", "point_error", "inf", "from 1e-4 to 100.0"),
        ("finding", "max_hits", "3", "from 4 to 256"),
        ("ambiguity", "max_shared_hits", "257", "from 0 to 256"),
        ("fit", "max_outliers", "9", &format!("from 0 to {MAX_OUTLIERS}")),
        ("primary_vertices", "min_tracks", "0.5", "from 1.0 to 1000.0"),
        ("secondary_vertices", "min_cos_pointing", "1.5", "from -1.0 to 1.0"),
    ] {
        let expected = format!("configuration: `{section}.{key}` must be {allowed}");
        assert_eq!(refusal(&format!("{section}.{key} = {value}")), expected);
    }
}

#[test]
fn an_entry_of_a_list_is_named_by_its_index() {
    assert!(refusal("passes = [{}, { max_d0 = -1.0 }]").contains("`passes.1.max_d0` must be from"));
    let line = |kind| {
        refusal(&format!(
            "selections.lines = [{{ name = 'a', kind = '{kind}', min_pair_pt = -1.0 }}]"
        ))
    };
    assert!(line("two-track").ends_with("lines.0.min_pair_pt` must be from 0.0 to 1e6"));
    assert!(line("one-track").ends_with("must be left out of a one-track line"));
    assert!(line("stage").ends_with("must be left out of a line that a stage fires"));
}

#[test]
fn a_setting_that_a_stored_configuration_lacks_has_its_default() {
    let stored: Config = toml::from_str("version = 1\n[finding]\nmax_holes = 5\n").unwrap();
    assert_eq!(stored, Config::default());
}
