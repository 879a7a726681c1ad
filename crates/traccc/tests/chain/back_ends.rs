//! Tests that run on several back ends.

use std::sync::{Arc, LazyLock};

use traccc::{Backend, Event, FitStatus, Reconstruction, ReconstructorBuilder};
use traccc_core::runtime::Device;

use crate::invariance::with_any_simd;

/// Makes two tests of each named function, which takes an `On`: `cuda::name` and `opencl::name`. Both are
/// ignored by default.
macro_rules! on_gpu_back_ends {
    ($($name:ident),+ $(,)?) => {
        mod cuda {
            $(#[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn $name() {
                super::$name(crate::back_ends::On(traccc::Backend::Cuda));
            })+
        }

        mod opencl {
            $(#[test]
            #[ignore = "needs an OpenCL device"]
            fn $name() {
                super::$name(crate::back_ends::On::opencl());
            })+
        }
    };
}
pub(crate) use on_gpu_back_ends;

/// Makes the tests of `on_gpu_back_ends`, and `cpu::name`.
macro_rules! on_all_back_ends {
    ($($name:ident),+ $(,)?) => {
        mod cpu {
            $(#[test]
            fn $name() {
                super::$name(crate::back_ends::On(traccc::Backend::Cpu));
            })+
        }

        crate::back_ends::on_gpu_back_ends!($($name),+);
    };
}
pub(crate) use on_all_back_ends;

/// The back end that a test runs on.
#[derive(Clone, Copy)]
pub struct On(pub Backend);

impl On {
    /// Returns the OpenCL back end. Its first device stays open, so that each module is loaded only once.
    pub fn opencl() -> Self {
        static DEVICE: LazyLock<Arc<dyn Device>> =
            LazyLock::new(|| traccc::open_gpu(Backend::OpenCl, 0).unwrap());
        LazyLock::force(&DEVICE);
        Self(Backend::OpenCl)
    }

    /// Reconstructs `events`, and checks the results with [`assert_sound`]. Also checks that they are the
    /// same with every SIMD instruction set, or on the GPU as on the CPU.
    pub fn all(self, builder: &ReconstructorBuilder, events: &[Event]) -> Vec<Reconstruction> {
        if self.0 != Backend::Cpu {
            return self.with_best_simd(builder, events);
        }
        let results = with_any_simd(&builder.clone().backend(Backend::Cpu), events);
        results.iter().for_each(assert_sound);
        results
    }

    /// Does what `all` does, but with only the CPU's best instruction set. It is for events that take long.
    pub fn with_best_simd(
        self,
        builder: &ReconstructorBuilder,
        events: &[Event],
    ) -> Vec<Reconstruction> {
        let on = |backend| {
            builder.clone().backend(backend).build().unwrap().reconstruct_all(events).unwrap()
        };
        let cpu = on(Backend::Cpu);
        if self.0 != Backend::Cpu {
            let gpu = on(self.0);
            cpu.iter().zip(&gpu).for_each(|(cpu, gpu)| assert_eq!(cpu.counts(), gpu.counts()));
            assert!(cpu == gpu);
        }
        cpu.iter().for_each(assert_sound);
        cpu
    }

    /// Reconstructs one event, with the checks of `all`.
    pub fn one(self, builder: &ReconstructorBuilder, event: &Event) -> Reconstruction {
        self.all(builder, std::slice::from_ref(event)).remove(0)
    }
}

/// Asserts that every number is finite, and that every successful fit has positive variances.
pub fn assert_sound(result: &Reconstruction) {
    for track in result.tracks() {
        let states = track.states.iter();
        let numbers = [track.d0, track.z0, track.phi, track.theta, track.qop, track.chi2]
            .into_iter()
            .chain(track.covariance.into_iter().flatten())
            .chain(states.flat_map(|state| state.parameters.into_iter().chain(state.residual)));
        assert!(numbers.into_iter().all(f64::is_finite) && track.chi2 >= 0.0, "{track:?}");
        assert!(track.phi.abs() <= f64::from(std::f32::consts::PI), "{track:?}");
        if track.status == FitStatus::Fitted {
            let covariances = track.states.iter().map(|state| state.covariance);
            for covariance in covariances.chain([track.covariance]) {
                assert!((0..5).all(|i| covariance[i][i] > 0.0), "{covariance:?}");
            }
        }
    }
    assert!(result.measurements().all(|m| m.local.iter().all(|x| x.is_finite())));
    assert!(result.primary_vertices().all(|v| v.position.iter().all(|x| x.is_finite())));
}
