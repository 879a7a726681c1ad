use super::*;

#[test]
fn every_listed_value_can_be_applied() {
    let needs = Needs { cells: true, field: false, material: false };
    let apparatus = ApparatusOptions::default().resolve(None, needs).unwrap();
    for setting in SETTINGS {
        let allowed = match setting.values {
            Values::Word { words, .. } => words,
            Values::Switch => &["true", "false"],
            Values::Count { .. } => &["0", " 7"],
            Values::Devices => &["0", "1, 1"],
            _ => continue,
        };
        let mut settings = Settings::default();
        for value in allowed {
            settings.set(setting.name, value).unwrap();
            assert_eq!(settings.text(setting.name), Some(*value));
            _ = settings.builder(&apparatus, settings.config(&[]).unwrap()).unwrap();
        }
        let error = settings.set(setting.name, "-1").unwrap_err().to_string();
        assert!(error.starts_with(&format!("setting `{}=-1`: ", setting.name)), "{error}");
    }
}

#[test]
fn the_later_value_holds_and_material_accumulates() {
    let mut settings = Settings::default();
    for (name, value) in [("field", "1T"), ("material", "a"), ("field", "3T"), ("material", "b")] {
        settings.set(name, value).unwrap();
    }
    let options = settings.apparatus_options();
    assert_eq!(options.field.as_deref(), Some("3T"));
    assert_eq!(options.material, ["a", "b"].map(Path::new));
}

#[test]
fn an_unknown_name_lists_all_names() {
    let error = Settings::default().set("colour", "red").unwrap_err().to_string();
    assert!(SETTINGS.iter().all(|setting| error.contains(setting.name)), "{error}");
}
