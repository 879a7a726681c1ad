//! A list of stages in which each gets its inputs from those before it.

use std::any::TypeId;

use traccc_model::Error;
use traccc_model::results::TableLayout;

use super::{AnyStage, Setup};

/// Where a user's stages go in the sequence.
#[derive(Clone, Debug)]
pub enum Placement {
    /// After the last stage of this name, and after the user's stages that follow it already.
    After(String),
    /// In the place of all stages of this name, or of all stages in the slot of this name. A slot is a
    /// group of stages that is replaced as one, such as the finder.
    InPlaceOf(String),
}

/// A user's change to the sequence.
#[derive(Clone, Debug)]
pub struct SequenceEdit {
    /// Where the stages go.
    pub placement: Placement,
    /// The user's stage.
    pub stage: AnyStage,
    /// Built-in stages that complete its output, and come straight after it.
    pub followers: Vec<AnyStage>,
}

/// A checked list of stages.
#[derive(Debug)]
pub(super) struct Sequence {
    stages: Vec<AnyStage>,
}

impl Sequence {
    /// Applies the edits of `setup` to `stages`, and checks the outcome.
    pub fn new(stages: Vec<AnyStage>, setup: &Setup) -> Result<Self, Error> {
        // Each stage is paired with whether the user has added it.
        let mut stages = Vec::from_iter(stages.into_iter().map(|stage| (stage, false)));
        for edit in &setup.edits {
            let wrong = |cause: String| Error::Sequence { stage: edit.stage.name, cause };
            if edit.stage.precision != setup.options.precision {
                return Err(wrong("it is written for another precision than the chain's".into()));
            }
            let place = make_room(&mut stages, &edit.placement).map_err(wrong)?;
            if stages.iter().any(|(stage, _)| stage.name == edit.stage.name) {
                return Err(wrong("another stage has that name".into()));
            }
            let added = [&edit.stage].into_iter().chain(&edit.followers);
            stages.splice(place..place, added.map(|stage| (stage.clone(), true)));
        }
        let sequence = Self { stages: stages.into_iter().map(|(stage, _)| stage).collect() };
        sequence.check_inputs()?;
        let is_stage = |name: &&String| sequence.stages.iter().any(|stage| stage.name == *name);
        match setup.config.stages.keys().find(|name| !is_stage(name)) {
            Some(name) => Err(Error::Config {
                key: format!("stages.{name}"),
                allowed: "named after a stage of the chain",
            }),
            None => Ok(sequence),
        }
    }

    /// Fails if a stage has an input that no earlier stage makes. Constants are exempt, and so are optional
    /// inputs that no stage makes at all.
    fn check_inputs(&self) -> Result<(), Error> {
        let mut made = Vec::new();
        for stage in &self.stages {
            let mut needed = stage.inputs.iter().filter(|input| {
                input.derive.is_none() && (!input.is_optional || self.makes(input.id))
            });
            if let Some(missing) = needed.find(|input| !made.contains(&input.id)) {
                let cause = format!("it needs `{}`, which no stage before it makes", missing.name);
                return Err(Error::Sequence { stage: stage.name, cause });
            }
            made.extend(stage.outputs.iter().map(|output| output.id));
        }
        Ok(())
    }

    pub fn stages(&self) -> &[AnyStage] {
        &self.stages
    }

    /// Returns whether any stage makes the data of this type.
    pub fn makes(&self, id: TypeId) -> bool {
        self.stages.iter().flat_map(|stage| &stage.outputs).any(|output| output.id == id)
    }

    /// Returns the tables of results that the stages define.
    pub fn tables(&self) -> impl Iterator<Item = &'static TableLayout> {
        self.stages.iter().flat_map(|stage| &stage.outputs).filter_map(|output| output.table)
    }
}

/// Removes the stages that `placement` replaces, and returns the index for the new ones.
fn make_room(stages: &mut Vec<(AnyStage, bool)>, placement: &Placement) -> Result<usize, String> {
    let (name, verb) = match placement {
        Placement::After(name) => (name, "follow"),
        Placement::InPlaceOf(name) => (name, "replace"),
    };
    let is_named = |(stage, _): &(AnyStage, bool)| stage.name == name || stage.slot == Some(name);
    let Some(last) = stages.iter().rposition(is_named) else {
        let mut names = Vec::from_iter(stages.iter().map(|(stage, _)| stage.name));
        names.dedup();
        return Err(format!("it is to {verb} `{name}`, but the stages are {}", names.join(", ")));
    };
    let later = stages.len() - last - 1;
    Ok(match placement {
        Placement::After(_) => {
            last + 1 + stages[last + 1..].iter().take_while(|(_, is_added)| *is_added).count()
        }
        Placement::InPlaceOf(_) => {
            stages.retain(|stage| !is_named(stage));
            stages.len() - later
        }
    })
}
