//! Copies between every two kinds of memory.

use std::panic::{AssertUnwindSafe, catch_unwind};

use vecmem::cuda::cudarc::driver::DriverError;
use vecmem::cuda::cudarc::driver::sys::{CUgraphInstantiate_flags, CUresult, CUstreamCaptureMode};
use vecmem::{Error, Host, JaggedVector, SoaVector, Vector, cuda};

use crate::Gpu;
use crate::common::{for_seeds, hits, numbers, rows};

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn containers_survive_copies_between_any_two_resources() {
    let gpu = Gpu::new();
    let resources = gpu.resources();
    for (a, b) in resources.iter().flat_map(|a| resources.iter().map(move |b| (a, b))) {
        let trip = |items: &[u32]| Vector::from_slice(Host, items)?.to(a)?.to(b)?.to(Host);
        assert!(trip(&[]).unwrap().is_empty());
        for_seeds(4, |rng| {
            let (numbers, rows, hits) = (numbers(rng, 12), rows(rng), hits(rng));
            assert_eq!(*trip(&numbers).unwrap(), numbers);
            let jagged =
                JaggedVector::from_rows(Host, &rows).and_then(|j| j.to(a)?.to(b)?.to(Host));
            assert_eq!(jagged.unwrap().rows().collect::<Vec<_>>(), rows);
            let soa = SoaVector::from_slice(Host, &hits).and_then(|s| s.to(a)?.to(b)?.to(Host));
            assert_eq!(soa.unwrap().iter().collect::<Vec<_>>(), hits);
        });
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn queued_copies_follow_each_other_and_resize_their_targets() {
    let gpu = Gpu::new();
    let resources = gpu.resources();
    for (a, b) in resources.iter().flat_map(|a| resources.iter().map(move |b| (a, b))) {
        let mut back = JaggedVector::<u32, _>::with_row_lens(&gpu.pinned, &[]).unwrap();
        let (mut first, mut second) = (back.to(a).unwrap(), back.to(b).unwrap());
        for_seeds(4, |rng| {
            let rows = rows(rng);
            let jagged = JaggedVector::from_rows(&gpu.pinned, &rows).unwrap();
            cuda::scope(&gpu.stream, |queue| {
                queue.copy(&jagged, &mut first)?.copy_to(&mut second)?.copy_to(&mut back)?;
                Ok(())
            })
            .unwrap();
            assert_eq!(back.rows().collect::<Vec<_>>(), rows);
        });
    }
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_scope_waits_however_it_ends() {
    // The copy takes a millisecond or more, and the last element arrives last.
    const LEN: usize = 16 << 20;
    let gpu = Gpu::new();
    let mut host = Vector::<u32, _>::zeroed(&gpu.pinned, LEN).unwrap();
    host[LEN - 1] = 7;
    let device = host.to(&gpu.device).unwrap();
    for ending in ["error", "panic", "stale error"] {
        host[LEN - 1] = 0;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            cuda::scope(&gpu.stream, |queue| {
                queue.copy(&device, &mut host)?;
                match ending {
                    "error" => return Err(Error::TooLarge { elements: 0 }),
                    // `panic!` would spend longer on its message than the copy takes.
                    "panic" => std::panic::resume_unwind(Box::new(())),
                    _ => {
                        let stale = DriverError(CUresult::CUDA_ERROR_INVALID_VALUE);
                        gpu.device.0.record_err::<()>(Err(stale));
                    }
                }
                Ok(())
            })
        }));
        assert_eq!(host[LEN - 1], 7, "{ending}");
        let seen = match outcome {
            Ok(Err(_)) => "error",
            Err(_) => "panic",
            Ok(Ok(())) => "stale error",
        };
        assert_eq!(seen, ending);
    }
    gpu.device.0.check_err().unwrap_err();
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn a_captured_stream_is_refused() {
    let gpu = Gpu::new();
    gpu.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
    let outcome = cuda::scope(&gpu.stream, |_| Ok(()));
    let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    gpu.stream.end_capture(flags).unwrap();
    assert!(matches!(outcome, Err(Error::Capturing)));
}
