//! The parts of the reconstruction that do not change from event to event: its stages and constants.

use std::any::Any;
use std::fmt;

use algebra::Simd;
use traccc_model::results::TableLayout;
use traccc_model::{Error, Event, NavigatorKind, StepperKind};
use vecmem::Image;

use super::constants::{self, Derived};
use super::plan::Room;
use super::sequence::Sequence;
use super::{AnyKernel, AnyStage, Constant, Constants, Executor, Plan, Setup};

/// A checked sequence of stages, with the constants that they need.
pub struct Chain {
    setup: Setup,
    pub(super) sequence: Sequence,
    /// The arrays of all constants, which a back end copies to its device.
    image: Image,
    /// The value of each constant. Its views point into `image`.
    constants: Derived,
    /// The event that the kernels get in place of one that fails the global event cut on occupancy.
    pub(super) empty_event: Event,
}

impl fmt::Debug for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chain").field("sequence", &self.sequence).finish_non_exhaustive()
    }
}

impl Chain {
    /// Applies the edits of `setup` to `stages`, and derives every constant that the stages take as input.
    /// The constants in `preset` are used as they are, and not derived.
    pub(crate) fn new(
        setup: Setup,
        stages: Vec<AnyStage>,
        preset: Vec<Box<dyn Any + Send + Sync>>,
    ) -> Result<Self, Error> {
        let sequence = Sequence::new(stages, &setup)?;
        let mut constants =
            Constants { setup: &setup, image: Image::new()?, sequence: &sequence, derived: preset };
        let inputs = sequence.stages().iter().flat_map(|stage| &stage.inputs);
        inputs.filter_map(|input| input.derive).try_for_each(|derive| derive(&mut constants))?;
        let Constants { image, derived, .. } = constants;
        let empty_event = Event::builder(&setup.detector).build();
        Ok(Self { setup, sequence, image, constants: derived, empty_event })
    }

    /// Returns the setup, in which the stepper and the navigator have been chosen.
    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    /// Returns the stepper that the chain uses.
    pub fn stepper(&self) -> StepperKind {
        self.setup.options.stepper.expect("a chain's setup is resolved")
    }

    /// Returns the navigator that the chain uses.
    pub fn navigator(&self) -> NavigatorKind {
        self.setup.options.navigator.expect("a chain's setup is resolved")
    }

    /// Returns the identifiers of the modules behind a spectrometer's magnet, which other detectors lack.
    pub fn modules_behind_magnet(&self) -> Vec<u64> {
        crate::finder::modules_behind_magnet(&self.setup)
    }

    /// Returns the arrays of all constants.
    pub fn image(&self) -> &Image {
        &self.image
    }

    /// Returns the tables of results that the stages define, beyond those of the data model.
    pub fn tables(&self) -> Vec<&'static TableLayout> {
        self.sequence.tables().collect()
    }

    /// Returns the constant of type `T`. Panics if it has not been derived for any stage.
    pub(crate) fn constant<T: Constant>(&self) -> T {
        constants::find(&self.constants).expect("a stage has the constant among its inputs")
    }

    /// Hands every stage's kernels to `executor`, in order, with the views of `plan` as their arguments.
    pub(super) fn launch(&self, plan: &Plan, simd: Simd, executor: &mut dyn Executor) {
        self.sequence.stages().iter().for_each(|stage| stage.launch(self, plan, simd, executor));
    }

    /// Calls `visit` with the stage's name, the entry point and the stage's device code of each kernel that
    /// a small batch launches. A back end can so tell which modules it must load.
    ///
    /// # Errors
    ///
    /// [`Error::Memory`], if a stage asks for an array that no arena can hold.
    pub fn for_each_kernel(
        &self,
        visit: impl FnMut(&'static str, &AnyKernel<'_>),
    ) -> Result<(), Error> {
        /// An executor that runs nothing. It holds the current stage's name, and reports each kernel to
        /// `F`.
        struct Recorder<F>(&'static str, F);
        impl<F: FnMut(&'static str, &AnyKernel<'_>)> Executor for Recorder<F> {
            fn begin_stage(&mut self, name: &'static str) {
                self.0 = name;
            }

            fn launch(&mut self, kernel: &AnyKernel<'_>) {
                self.1(self.0, kernel);
            }
        }
        let plan = Plan::new(self, &Room { events: 1, ..Room::default() })?;
        self.launch(&plan, Simd::Scalar, &mut Recorder("", visit));
        Ok(())
    }
}
