//! Tests that run on either back end.

use traccc::{Backend, Event, FitStatus, Reconstruction, ReconstructorBuilder};

use crate::invariance::with_any_simd;

/// Makes two tests of each named function, which takes an `On`: `cpu::name`, and `gpu::name`, which is
/// ignored by default.
macro_rules! on_both_back_ends {
    ($($name:ident),+ $(,)?) => {
        mod cpu {
            $(#[test]
            fn $name() {
                super::$name(crate::both::On(traccc::Backend::Cpu));
            })+
        }

        mod gpu {
            $(#[test]
            #[ignore = "needs an NVIDIA GPU"]
            fn $name() {
                super::$name(crate::both::On(traccc::Backend::Cuda));
            })+
        }
    };
}
pub(crate) use on_both_back_ends;

/// The back end that a test runs on.
#[derive(Clone, Copy)]
pub struct On(pub Backend);

impl On {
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
