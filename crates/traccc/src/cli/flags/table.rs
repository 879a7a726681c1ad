//! Flags that are generated from the library's table of settings.

use crate::Preset;
use crate::settings::{Group, SETTINGS, Setting, Settings, Values, parse_word};
use clap::builder::{PossibleValuesParser, RangedI64ValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

/// The `--help` heading of the flags that choose what is reconstructed.
pub(super) const RECONSTRUCTION: &str = "Reconstruction";

/// Returns a parser of whole numbers from 1 to `max`.
pub fn integer_up_to(max: u32) -> RangedI64ValueParser<u32> {
    value_parser!(u32).range(1..=i64::from(max))
}

/// Returns a parser of the values of the setting `preset`.
pub fn preset_parser() -> impl TypedValueParser<Value = Preset> {
    let words = match Setting::named("preset").map(|setting| setting.values) {
        Some(Values::Word { words, .. }) => words,
        _ => &[],
    };
    PossibleValuesParser::new(words).try_map(|word| parse_word::<Preset>(&word))
}

fn flag(setting: &'static Setting) -> Arg {
    let heading = match setting.group {
        Group::Detector | Group::Environment => "Detector",
        Group::Reconstruction | Group::Library => RECONSTRUCTION,
        Group::Execution => "Execution (none of these changes a result)",
    };
    // clap keeps names for as long as the program runs.
    let long: &str = setting.name.replace('_', "-").leak();
    let flag = Arg::new(setting.name).long(long).help(setting.help).help_heading(heading);
    let path = value_parser!(std::path::PathBuf);
    match setting.values {
        Values::Switch => flag.action(ArgAction::SetTrue),
        Values::Word { words, default } => flag
            .value_name(&*setting.name.to_uppercase().leak())
            .value_parser(PossibleValuesParser::new(words))
            .default_value(default),
        Values::Count { unit, max } => flag.value_name(unit).value_parser(integer_up_to(max)),
        Values::Devices => {
            flag.value_name("all|N,N…").value_parser(|list: &str| Values::Devices.check(list))
        }
        Values::Text(name) => flag.value_name(name).allow_hyphen_values(true),
        Values::Path(name) => flag.value_name(name).value_parser(path),
        Values::Paths(name) => {
            flag.value_name(name).value_parser(path).num_args(1..).action(ArgAction::Append)
        }
    }
}

fn settings_of(groups: &[Group]) -> impl Iterator<Item = &'static Setting> {
    SETTINGS.iter().filter(|setting| groups.contains(&setting.group))
}

/// Adds a flag to `command` for each setting of these `groups`.
pub(super) fn add_flags(command: Command, groups: &[Group]) -> Command {
    command.args(settings_of(groups).map(flag))
}

/// Returns the values that `matches` has for the settings of these `groups`.
pub(super) fn read_flags(matches: &ArgMatches, groups: &[Group]) -> Result<Settings, clap::Error> {
    let mut settings = Settings::default();
    for Setting { name, .. } in settings_of(groups) {
        for value in matches.get_raw(name).into_iter().flatten() {
            let outcome = settings.set(name, value);
            outcome.map_err(|error| clap::Error::raw(ErrorKind::ValueValidation, error))?;
        }
    }
    Ok(settings)
}

/// Defines a wrapper of [`Settings`] that a command can flatten, to get the flags of these groups.
macro_rules! setting_flags {
    ($(#[$doc:meta])* $name:ident: $($group:ident),+) => {
        $(#[$doc])*
        pub struct $name(crate::settings::Settings);

        impl $name {
            const GROUPS: &[crate::settings::Group] = &[$(crate::settings::Group::$group),+];
        }

        impl clap::FromArgMatches for $name {
            fn from_arg_matches(matches: &clap::ArgMatches) -> Result<Self, clap::Error> {
                $crate::cli::flags::table::read_flags(matches, Self::GROUPS).map(Self)
            }

            fn update_from_arg_matches(
                &mut self,
                matches: &clap::ArgMatches,
            ) -> Result<(), clap::Error> {
                Self::from_arg_matches(matches).map(|updated| *self = updated)
            }
        }

        impl clap::Args for $name {
            fn augment_args(command: clap::Command) -> clap::Command {
                $crate::cli::flags::table::add_flags(command, Self::GROUPS)
            }

            fn augment_args_for_update(command: clap::Command) -> clap::Command {
                Self::augment_args(command)
            }
        }
    };
}
pub(super) use setting_flags;
