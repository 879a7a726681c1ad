//! Reads the conditions JSON of the C++ traccc, which holds each module's Lorentz shift.

use serde::Deserialize;
use serde_json::Value;
use traccc_model::{Conditions, Detector};

use crate::hierarchy::Hierarchy;
use crate::{Error, Source};

/// The distance that is added to a cluster's position on each local axis, in mm.
#[derive(Deserialize)]
#[serde(try_from = "Geometric")]
struct Shift([f64; 2]);

#[derive(Deserialize)]
struct Geometric {
    segmentation: Segmentation,
}

#[derive(Deserialize)]
struct Segmentation {
    binningdata: Value,
}

impl TryFrom<Geometric> for Shift {
    type Error = &'static str;

    fn try_from(Geometric { segmentation }: Geometric) -> Result<Self, Self::Error> {
        match &segmentation.binningdata {
            // traccc also takes a digitization file for its conditions, and then shifts nothing.
            Value::Array(axes) if axes.iter().all(|axis| axis.get("shift").is_none()) => {
                Ok(Self([0.0; 2]))
            }
            own => (own
                .get("shift")
                .and_then(|shift| Deserialize::deserialize(shift).ok())
                .map(Self))
            .ok_or(r#"`binningdata` must be {"shift": [along local0, along local1]}, in mm"#),
        }
    }
}

/// Parses the `text` of `source`. A module without an entry has no shift.
pub(crate) fn parse(source: &Source, text: &str, detector: &Detector) -> Result<Conditions, Error> {
    let kinds = ["conditions-configuration", "digitization-configuration"];
    let (entries, mut conditions) =
        (Hierarchy::<Shift>::parse(source, text, &kinds)?, Conditions::default());
    let mut has_match = false;
    for (module, levels) in detector.geometry().modules().iter().zip(detector.levels()) {
        let Some(Some(&Shift(shift))) = entries.entry(levels) else { continue };
        has_match = true;
        if shift != [0.0; 2] {
            let own = conditions.module_mut(module.id());
            own.lorentz_shift = shift.map(|shift| 0.0 - shift);
            if let Some(flaw) = own.flaw(module) {
                return Err(Error::in_file(source, format!("module {}: {flaw}", module.id())));
            }
        }
    }
    has_match
        .then_some(conditions)
        .ok_or_else(|| Error::in_file(source, "no entry is for a module of the detector"))
}
