//! The macro that declares a section of the configuration.

/// Declares a struct of settings, each with its doc comment, its default and its range:
///
/// ```text
/// /// The greatest χ² of a hit. Raising it admits more wrong hits.
/// max_chi2: f64 = 25.0 => 0.1..=1000.0,
/// ```
///
/// The range is optional. So is the default, which is then that of the type. The struct's `Default`,
/// its `check_ranges`, the default and range in rustdoc, and `default.toml` all come from this declaration.
macro_rules! section {
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
    (
        $(#[doc = $about:literal])+
        $name:ident {$(
            $(#[doc = $doc:literal])+
            $(#[serde $serde:tt])?
            $key:ident: $type:ty $(= $default:expr $(=> $low:literal..=$high:literal)?)?,
        )+}
    ) => {
        $(#[doc = $about])+
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $name {$(
            $(#[doc = $doc])+
            $(
                #[doc = ""]
                #[doc = concat!(" Default: `", stringify!($default), "`.")]
                $(#[doc = concat!(" Range: ", $low, " to ", $high, ".")])?
            )?
            $(#[serde $serde])?
            pub $key: $type,
        )+}

        impl Default for $name {
            fn default() -> Self {
                Self { $($key: section!(@default $($default)?),)+ }
            }
        }

        impl $name {
            /// Fails if a setting is outside its declared range. The error's key starts with `prefix`.
            #[allow(unused_variables, reason = "a section may declare no range")]
            pub(crate) fn check_ranges(&self, prefix: &str) -> Result<(), $crate::Error> {
                $($($(
                    if $crate::config::section::is_outside(self.$key, $low..=$high) {
                        return Err($crate::Error::Config {
                            key: format!("{prefix}{}", stringify!($key)),
                            allowed: concat!("from ", $low, " to ", $high),
                        });
                    }
                )?)?)+
                Ok(())
            }
        }

        #[cfg(test)]
        impl $crate::config::default_toml::Section for $name {
            const DOC: &[&str] = &[$($about),+];
            const SETTINGS: &[$crate::config::default_toml::Setting] = &[$(
                $crate::config::default_toml::Setting {
                    key: stringify!($key),
                    doc: &[$($doc),+],
                    range: concat!($($("Range: ", $low, " to ", $high, ".")?)?),
                },
            )+];
        }
    };
}

/// Returns whether `value` is set and lies outside `range`, as NaN does.
pub(super) fn is_outside<T: PartialOrd>(
    value: impl Into<Option<T>>,
    range: std::ops::RangeInclusive<T>,
) -> bool {
    value.into().is_some_and(|value| !range.contains(&value))
}
