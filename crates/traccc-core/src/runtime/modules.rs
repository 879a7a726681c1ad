//! Finds the compiled kernels of a chain, for any GPU back end.
//!
//! Here a *module* is a unit of device code, with one *entry point* for each kernel. A module is either
//! *shipped* with the back end, or is a user's stage's *own*.

use traccc_model::results::Precision;
use traccc_model::{Error, NavigatorKind, StepperKind};

use super::{AnyKernel, Chain, DeviceCode};

/// An entry point's name, and the size in bytes of its last parameter, which is the kernel's struct.
pub type Entry = (&'static str, usize);

/// What a back end knows of its device code.
#[derive(Clone, Copy, Debug)]
pub struct ModuleFormat {
    /// The back end's name, as [`DeviceCode`] has it.
    pub backend: &'static str,
    /// Returns the text of the shipped module with a name such as `helix-f32`.
    pub shipped: fn(&str) -> &'static str,
    /// Lists the entry points in the text of a module.
    pub entries: fn(&'static str) -> Vec<Entry>,
}

impl ModuleFormat {
    fn own(&self, device_code: &[DeviceCode]) -> Option<&'static str> {
        device_code.iter().find(|code| code.backend == self.backend).map(|code| code.module)
    }
}

/// Expands to a `match` of `$name`, in which the arm of each shipped module calls the macro `$arm` with the
/// module's name.
#[macro_export]
macro_rules! match_shipped_module {
    ($name:expr, $arm:ident) => {
        $crate::match_shipped_module!($name, $arm: "common-f32" "trigger-f32" "helix-f32" "rkn-f32"
            "general-f32" "planes-f32" "through-f32" "common-f64" "trigger-f64" "helix-f64" "rkn-f64"
            "general-f64" "planes-f64" "through-f64" "timing-f32" "timing-f64" "analysis-f32" "analysis-f64"
            "helix-extended-f32" "rkn-extended-f32" "general-extended-f32" "helix-extended-f64"
            "rkn-extended-f64" "general-extended-f64")
    };
    ($name:expr, $arm:ident: $($module:literal)+) => {
        match $name {
            $($module => $arm!($module),)+
            other => unreachable!("no module is called {other}"),
        }
    };
}

/// A module that a chain needs.
#[derive(Debug)]
pub struct ModuleSource {
    /// The module's text.
    pub text: &'static str,
    /// The name of a shipped module, or that of the first stage that brings an own one.
    pub name: String,
    /// The first stage that brings the module, or `None` if it is shipped.
    owner: Option<&'static str>,
    entries: Vec<Entry>,
}

impl ModuleSource {
    fn has(&self, kernel: &str) -> bool {
        self.entries.iter().any(|entry| entry.0 == kernel)
    }
}

/// The modules of one chain, each as the `M` that the driver has compiled.
#[derive(Debug)]
pub struct Modules<M> {
    format: ModuleFormat,
    modules: Vec<(ModuleSource, M)>,
}

impl<M> Modules<M> {
    /// Finds the modules that `chain` needs, and has `compile` compile them, in order.
    ///
    /// # Errors
    ///
    /// Fails if a stage has no code for the back end, or a module does not compile.
    pub fn load(
        chain: &Chain,
        format: ModuleFormat,
        compile: impl FnOnce(&[ModuleSource]) -> Vec<Result<M, Error>>,
    ) -> Result<Self, Error> {
        let mut kernels = Vec::new();
        chain.for_each_kernel(|stage, kernel| {
            kernels.push((stage, kernel.name, format.own(kernel.device_code)))
        })?;
        let propagation = match (chain.navigator(), chain.stepper()) {
            (NavigatorKind::Layers, StepperKind::Helix) => "helix",
            (NavigatorKind::Layers, _) => "rkn",
            _ => "general",
        };
        let precision =
            if chain.setup().options.precision == Precision::F32 { "f32" } else { "f64" };
        let source =
            |name, text, owner| ModuleSource { text, name, owner, entries: (format.entries)(text) };
        // `trigger` has the optional kernels: raw input, other clustering rules, vertexing and selections.
        // `planes` has the finder for a row of planes, and `through` the kernels for tracks that pass through.
        // `timing` is for detectors that measure time, `analysis` has the Gaussian-sum filter and what else is done
        // on request, and an extended module has the track finding for time and bremsstrahlung.
        let extended = format!("{propagation}-extended");
        let groups = [
            "common",
            propagation,
            "trigger",
            "planes",
            "through",
            "timing",
            "analysis",
            &extended,
        ];
        let shipped = groups.into_iter().map(|group| {
            let name = format!("{group}-{precision}");
            source(name.clone(), (format.shipped)(&name), None)
        });
        // A module is only read while a kernel is still missing, since that takes time.
        let (mut missing, mut sources) =
            (Vec::from_iter(kernels.iter().map(|kernel| kernel.1)), Vec::new());
        for module in shipped {
            if missing.extract_if(.., |name| module.has(name)).count() > 0 {
                sources.push(module);
            }
            if missing.is_empty() {
                break;
            }
        }
        for (stage, name, own) in kernels {
            match own {
                Some(text) if sources.iter().all(|module| module.text != text) => {
                    sources.push(source(stage.into(), text, Some(stage)));
                }
                None if !sources
                    .iter()
                    .any(|module| module.owner.is_none() && module.has(name)) =>
                {
                    let cause = format!(
                        "it has no device code for `{}` with the kernel `{name}`",
                        format.backend
                    );
                    return Err(Error::Sequence { stage, cause });
                }
                _ => {}
            }
        }
        let modules = compile(&sources).into_iter().zip(sources).map(|(compiled, source)| {
            match (compiled, source.owner) {
                (Err(error), Some(stage)) => {
                    Err(Error::Sequence { stage, cause: error.to_string() })
                }
                (compiled, _) => Ok((source, compiled?)),
            }
        });
        Ok(Self { format, modules: modules.collect::<Result<_, _>>()? })
    }

    /// Returns the module with the entry point of `kernel`: its stage's own if there is one, and otherwise a
    /// shipped one.
    ///
    /// # Errors
    ///
    /// Fails if the entry point is missing, or takes a struct of another size.
    pub fn of(&self, kernel: &AnyKernel<'_>) -> Result<&M, Error> {
        let (own, entry @ (name, size)) =
            (self.format.own(kernel.device_code), (kernel.name, kernel.argument.len()));
        let mut modules = self.modules.iter();
        let found = modules.find(|(source, _)| {
            source.entries.contains(&entry) && source.owner.and(Some(source.text)) == own
        });
        found.map(|module| &module.1).ok_or_else(|| {
            Error::Backend(match own {
                None => format!("the device code of `{name}` is stale: run `cargo xtask kernels`"),
                Some(_) => format!(
                    "a stage's device code has no entry point `{name}` for a kernel of {size} bytes"
                ),
            })
        })
    }
}
