//! The values of flags, and the library's value for each.

use clap::ValueEnum;
use traccc::io;

macro_rules! choices {
    ($name:ident as $target:ty { $($variant:ident => $value:expr,)+ }) => {
        #[derive(Clone, Copy, ValueEnum)]
        pub enum $name { $($variant,)+ }

        impl $name {
            pub fn get(self) -> $target {
                match self { $(Self::$variant => $value,)+ }
            }
        }
    };
}

choices! { Backend as traccc::Backend {
    Auto => traccc::Backend::Auto,
    Cpu => traccc::Backend::Cpu,
    Cuda => traccc::Backend::Cuda,
}}
choices! { Simd as traccc::Simd {
    Auto => traccc::Simd::best(),
    None => traccc::Simd::Scalar,
    Avx2 => traccc::Simd::Avx2,
    Avx512 => traccc::Simd::Avx512,
}}
choices! { Precision as traccc::Precision {
    F32 => traccc::Precision::F32,
    F64 => traccc::Precision::F64,
}}
choices! { Stepper as Option<traccc::StepperKind> {
    Auto => None,
    Helix => Some(traccc::StepperKind::Helix),
    Rkn => Some(traccc::StepperKind::Rkn),
}}
choices! { Navigator as Option<traccc::NavigatorKind> {
    Auto => None,
    Layers => Some(traccc::NavigatorKind::Layers),
    Portals => Some(traccc::NavigatorKind::Portals),
}}
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Origin {
    Cells,
    Measurements,
    Hits,
}

choices! { Until as traccc::Until {
    Measurements => traccc::Until::Measurements,
    Spacepoints => traccc::Until::Spacepoints,
    Seeds => traccc::Until::Seeds,
    Tracks => traccc::Until::Tracks,
    Vertices => traccc::Until::Vertices,
    Selections => traccc::Until::Selections,
}}
choices! { Keep as traccc::Keep {
    All => traccc::Keep::All,
    Accepted => traccc::Keep::Accepted,
    Decisions => traccc::Keep::Decisions,
}}

choices! { Format as io::Format {
    Csv => io::Format::Csv,
    Parquet => io::Format::Parquet,
}}
choices! { Preset as traccc::Preset {
    Default => traccc::Preset::Default,
    Fast => traccc::Preset::Fast,
    Full => traccc::Preset::Full,
}}

pub fn up_to(most: i64) -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=most)
}
