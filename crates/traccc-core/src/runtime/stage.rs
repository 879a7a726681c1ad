//! The trait that every stage implements, whether it is built in or a user's.
#![allow(unsafe_code)]

use std::fmt;
use std::sync::Arc;

use algebra::{Real, Scalar, Simd, Task};
use traccc_model::results::{Precise, Precision};

use super::{Chain, DataSet, Executor, Kind, Launcher, Plan};

/// A stage's kernels, compiled for one back end.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DeviceCode {
    /// The back end's name, as `--backend` takes it.
    pub backend: &'static str,
    /// The module's text: PTX for `cuda`, and OpenCL C for `opencl`.
    pub module: &'static str,
}

impl DeviceCode {
    /// Pairs a compiled `module` with the name of its `backend`.
    pub const fn new(backend: &'static str, module: &'static str) -> Self {
        Self { backend, module }
    }
}

/// A step of the reconstruction, in the precision `S`. `examples/own-stage` shows how to write one.
///
/// # Safety
///
/// A GPU does not check indices, and a CPU gives all its threads the same memory. So:
///
/// - Its kernels must stay within the views of its inputs and outputs, and write only its outputs.
/// - If it makes data that later stages use as indices, such as hit lists, all of those must be valid.
/// - No two threads may touch one element between barriers, unless both only read it or both use atomic
///   operations.
/// - [`DEVICE_CODE`](Self::DEVICE_CODE) must be compiled from these very kernels. Each kernel's type must
///   be `#[repr(C)]`, since its bytes are passed to the GPU, and a block must have a multiple of 32 threads.
/// - A [`Data`](super::Data) type of its own must place the same arrays whenever it is asked.
pub unsafe trait Stage<S: Real>: Send + Sync + 'static {
    /// The stage's name in errors, timings, the memory plan and the configuration.
    const NAME: &'static str;
    /// The stage's kernels for each GPU back end that it can run on. The CPU needs none, and each back end
    /// already has the kernels of the built-in stages.
    const DEVICE_CODE: &'static [DeviceCode] = &[];
    /// A tuple of what it reads: [`Data`](super::Data) that earlier stages make, an `Option` of data that
    /// they may make, and [`Const`](super::Const) tables.
    type Inputs: DataSet<S>;
    /// A tuple of the data that it writes.
    type Outputs: DataSet<S>;

    /// Launches the stage's kernels. A GPU records the launches once, and replays them for every batch.
    ///
    /// `L` is `S` on a GPU, and a SIMD vector of `S` on a CPU. Only kernels that take an item in each lane
    /// need it.
    fn launch<L: Scalar<Number = S>>(
        &self,
        inputs: Self::Inputs,
        outputs: Self::Outputs,
        launcher: &mut Launcher<'_>,
    );
}

/// A stage's `launch` method with the stage's type erased. It finds the inputs and outputs in the plan.
type Launch = dyn Fn(&Plan, Simd, &mut Launcher<'_>) + Send + Sync;

/// A [`Stage`] of any type and precision.
#[derive(Clone)]
pub struct AnyStage {
    pub(super) name: &'static str,
    /// The name of the group that the stage belongs to, if any. A user can replace such a group as one.
    pub(super) slot: Option<&'static str>,
    pub(super) precision: Precision,
    pub(super) inputs: Vec<Kind>,
    pub(super) outputs: Vec<Kind>,
    device_code: &'static [DeviceCode],
    launch: Arc<Launch>,
}

/// The arguments of a launch of `stage`, held until `Simd::run` has chosen the SIMD type to call it with.
struct PendingLaunch<'a, 'b, T> {
    stage: &'a T,
    plan: &'a Plan,
    launcher: &'a mut Launcher<'b>,
}

impl<S: Real, T: Stage<S>> Task<S> for PendingLaunch<'_, '_, T> {
    type Output = ();

    fn run<L: Scalar<Number = S>>(self) {
        let (plan, chain) = (self.plan, self.launcher.chain());
        self.stage.launch::<L>(
            T::Inputs::of(plan, chain),
            T::Outputs::of(plan, chain),
            self.launcher,
        );
    }
}

impl AnyStage {
    /// Erases the type of `stage`.
    pub fn new<S: Precise, T: Stage<S>>(stage: T) -> Self {
        Self::with_launch::<S, T>(Arc::new(move |plan, simd, launcher| {
            simd.run::<S, _>(PendingLaunch { stage: &stage, plan, launcher });
        }))
    }

    /// Erases the type of `stage`, and compiles it without SIMD, which keeps unit tests quick to build.
    #[cfg(test)]
    pub(crate) fn without_simd<S: Precise, T: Stage<S>>(stage: T) -> Self {
        Self::with_launch::<S, T>(Arc::new(move |plan, _, launcher| {
            PendingLaunch { stage: &stage, plan, launcher }.run::<S>();
        }))
    }

    fn with_launch<S: Precise, T: Stage<S>>(launch: Arc<Launch>) -> Self {
        Self {
            name: T::NAME,
            slot: None,
            precision: S::PRECISION,
            inputs: T::Inputs::kinds(),
            outputs: T::Outputs::kinds(),
            device_code: T::DEVICE_CODE,
            launch,
        }
    }

    /// Makes the stage a part of `slot`, so that replacing the slot removes it.
    #[must_use]
    pub fn in_slot(self, slot: &'static str) -> Self {
        Self { slot: Some(slot), ..self }
    }

    pub(super) fn launch(
        &self,
        chain: &Chain,
        plan: &Plan,
        simd: Simd,
        executor: &mut dyn Executor,
    ) {
        executor.begin_stage(self.name);
        (self.launch)(
            plan,
            simd,
            &mut Launcher { chain: Some(chain), device_code: self.device_code, executor },
        );
    }
}

impl fmt::Debug for AnyStage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
