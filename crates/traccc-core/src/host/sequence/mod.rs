//! The chain as a list of stages with typed inputs and outputs.
//!
//! Each file has the stages of one part of the chain: the arrays that they make, and their launches.

mod clustering;
mod finding;
mod fitting;
mod input;
mod own;
mod seeding;
mod trigger;

use algebra::{Real, Scalar};
pub(super) use fitting::States;
pub(super) use input::{GivenLists, GivenPoints, SeedCount};
pub use own::{AnyKernel, Launcher, OwnStage, Stage, run_blocks};
pub(super) use trigger::{line, primary_cuts};

use super::config::Config;
use super::plan::{DataSet, Kind, Plan};
use super::{Chain, Error, Executor, Given, Input, Options, Until};
use crate::scan::{Offsets, ScanTileSums, ScanTiles, SumTiles};

/// The stages that a configuration needs, in their order.
fn standard(config: &Config, options: &Options) -> Vec<Step> {
    let (until, mut steps) = (options.until, Vec::<Step>::new());
    macro_rules! add {
        ($($stage:expr),+) => { steps.extend([$(Step::from($stage)),+]) };
    }
    match options.input {
        Input::Cells => add!(input::CopyCells),
        Input::Raw => add!(input::CopyRecords, input::Decode),
        Input::Measurements => add!(input::CopyPoints, input::AdoptPoints),
    }
    if options.input != Input::Measurements {
        add!(clustering::Sort, clustering::Label, clustering::Measure);
    }
    if until >= Until::Spacepoints {
        add!(seeding::Place);
    }
    for pass in (0..config.passes.len()).filter(|_| until >= Until::Seeds) {
        match options.given {
            Some(_) => add!(input::CopyLists, input::Adopt),
            None => add!(seeding::Bin(pass), seeding::Seed(pass)),
        }
        if options.given == Some(Given::Tracks) {
            add!(fitting::Prefit);
        } else if until >= Until::Tracks || pass + 1 < config.passes.len() {
            add!(finding::Find(pass));
        }
    }
    if until >= Until::Tracks {
        add!(finding::Resolve, fitting::Fit);
    }
    if until >= Until::Vertices {
        add!(trigger::Primary);
    }
    let has_pair_lines = until >= Until::Selections && config.selections.has_pair_lines();
    if has_pair_lines || (until >= Until::Vertices && options.secondary_vertices) {
        add!(trigger::Secondary);
    }
    if has_pair_lines {
        add!(trigger::SelectWithPairs);
    } else if until >= Until::Selections {
        add!(trigger::Select);
    }
    steps
}

/// A stage of our own. Unlike a [`Stage`] it knows the chain, and may use SIMD lanes.
trait BuiltIn<S: Real> {
    const NAME: &'static str;
    type Inputs: DataSet<S>;
    type Outputs: DataSet<S>;

    /// The kernels that can take an item in each lane take those of `L`.
    fn launch<L: Scalar<Number = S>>(
        self,
        _chain: &Chain<S>,
        _inputs: Self::Inputs,
        _outputs: Self::Outputs,
        _executor: &mut impl Executor,
    ) where
        Self: Sized,
    {
    }
}

macro_rules! steps {
    ($($module:ident: $($stage:ident),+;)+) => {
        /// Any built-in stage.
        #[derive(Clone, Copy, Debug)]
        enum Step {
            $($($stage($module::$stage),)+)+
        }

        $($(impl From<$module::$stage> for Step {
            fn from(stage: $module::$stage) -> Self {
                Self::$stage(stage)
            }
        })+)+

        impl Step {
            fn outline<S: Real>(self) -> Outline<S> {
                fn of<S: Real, T: BuiltIn<S>>(_: T) -> Outline<S> {
                    Outline::new::<T::Inputs, T::Outputs>(T::NAME)
                }
                match self {
                    $($(Self::$stage(stage) => of(stage),)+)+
                }
            }

            fn launch<L: Scalar>(self, chain: &Chain<L::Number>, plan: &Plan, executor: &mut impl Executor) {
                match self {
                    $($(Self::$stage(stage) => {
                        let (inputs, outputs) = (DataSet::<L::Number>::of(plan), DataSet::<L::Number>::of(plan));
                        stage.launch::<L>(chain, inputs, outputs, executor);
                    })+)+
                }
            }
        }
    };
}

steps! {
    input: CopyCells, CopyRecords, CopyPoints, CopyLists, Decode, AdoptPoints, Adopt;
    clustering: Sort, Label, Measure;
    seeding: Place, Bin, Seed;
    finding: Find, Resolve;
    fitting: Prefit, Fit;
    trigger: Primary, Secondary, Select, SelectWithPairs;
}

/// What a stage needs and makes.
#[derive(Debug)]
pub(super) struct Outline<S: Real> {
    pub name: &'static str,
    pub inputs: Vec<Kind<S>>,
    pub outputs: Vec<Kind<S>>,
}

impl<S: Real> Outline<S> {
    fn new<I: DataSet<S>, O: DataSet<S>>(name: &'static str) -> Self {
        Self { name, inputs: I::kinds(), outputs: O::kinds() }
    }
}

#[derive(Debug)]
enum Work<S: Real> {
    BuiltIn(Step),
    Own(own::Erased<S>),
}

/// A list of stages in which each has its inputs from those before it.
#[derive(Debug)]
pub(super) struct Sequence<S: Real>(Vec<(Outline<S>, Work<S>)>);

impl<S: Real> Sequence<S> {
    pub fn new(config: &Config, options: &Options, own: &[OwnStage]) -> Result<Self, Error> {
        let steps = standard(config, options).into_iter();
        let mut stages: Vec<_> = steps.map(|step| (step.outline(), Work::BuiltIn(step))).collect();
        for stage in own {
            let (outline, erased) = stage.in_precision()?;
            let wrong = |cause: String| Err(Error::Sequence { stage: outline.name, cause });
            let mut names: Vec<_> = stages.iter().map(|stage| stage.0.name).collect();
            if names.contains(&outline.name) {
                return wrong("another stage has that name".into());
            }
            let Some(place) = names.iter().rposition(|&name| name == stage.after) else {
                names.dedup();
                let (after, names) = (&stage.after, names.join(", "));
                return wrong(format!("it is to follow `{after}`, but the stages are {names}"));
            };
            let earlier =
                stages[place + 1..].iter().take_while(|stage| matches!(stage.1, Work::Own(_)));
            stages.insert(place + 1 + earlier.count(), (outline, Work::Own(erased)));
        }
        let sequence = Self(stages);
        sequence.check().map(|()| sequence)
    }

    fn check(&self) -> Result<(), Error> {
        let mut made = Vec::new();
        for Outline { name, inputs, outputs } in self.outlines() {
            if let Some(missing) = inputs.iter().find(|input| !made.contains(&input.id)) {
                let cause = format!("it needs `{}`, which no stage before it makes", missing.name);
                return Err(Error::Sequence { stage: name, cause });
            }
            made.extend(outputs.iter().map(|output| output.id));
        }
        Ok(())
    }

    pub fn outlines(&self) -> impl Iterator<Item = &Outline<S>> {
        self.0.iter().map(|stage| &stage.0)
    }

    /// The name and the PTX of each stage that a user has added.
    pub fn own_ptx(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.0.iter().filter_map(|(outline, work)| match work {
            Work::Own(stage) => Some((outline.name, stage.ptx)),
            Work::BuiltIn(_) => None,
        })
    }

    pub fn launch<L: Scalar<Number = S>>(
        &self,
        chain: &Chain<S>,
        plan: &Plan,
        executor: &mut impl Executor,
    ) {
        for (outline, work) in &self.0 {
            executor.stage(outline.name);
            match work {
                Work::BuiltIn(step) => step.launch::<L>(chain, plan, executor),
                Work::Own(stage) => stage.launch(plan, &mut |kernel| executor.any(kernel)),
            }
        }
    }
}

fn scan(executor: &mut impl Executor, counts: Offsets) {
    if !counts.tiles.is_empty() {
        executor.blocks(SumTiles(counts));
        executor.blocks(ScanTileSums(counts));
    }
    executor.blocks(ScanTiles(counts));
}
