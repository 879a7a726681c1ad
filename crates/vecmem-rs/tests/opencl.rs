//! Tests of an OpenCL driver's memory and copies.
#![cfg(feature = "opencl")]

mod common;

use std::sync::{Arc, Mutex};

use common::{Shared, churn, for_seeds, hits, numbers, rows, stack};
use vecmem::opencl::opencl3::device::{CL_DEVICE_TYPE_ALL, get_all_devices};
use vecmem::opencl::{Context, Device, Pinned};
use vecmem::{Buffer, Host, Instrumented, JaggedVector, SoaVector, Vector};

fn context() -> Arc<Context> {
    // While one thread has PoCL set itself up, it tells any other that it has no device.
    static LISTING: Mutex<()> = Mutex::new(());
    let _listing = LISTING.lock();
    Context::new(get_all_devices(CL_DEVICE_TYPE_ALL).unwrap()[0].into()).unwrap()
}

/// Returns the heap, the two kinds of memory of one context, and the device's memory in another context.
fn resources() -> [Shared; 4] {
    let own = context();
    [
        Arc::new(Host),
        Arc::new(Pinned(own.clone())),
        Arc::new(Device(own)),
        Arc::new(Device(context())),
    ]
}

#[test]
#[ignore = "needs an OpenCL device"]
fn containers_survive_copies_between_any_two_resources() {
    let resources = resources();
    for (a, b) in resources.iter().flat_map(|a| resources.iter().map(move |b| (a, b))) {
        for_seeds(6, |rng| {
            let (numbers, rows, hits) = (numbers(rng, 12), rows(rng), hits(rng));
            let vector = Vector::from_slice(Host, &numbers).and_then(|v| v.to(a)?.to(b)?.to(Host));
            let jagged =
                JaggedVector::from_rows(Host, &rows).and_then(|j| j.to(a)?.to(b)?.to(Host));
            let soa = SoaVector::from_slice(Host, &hits).and_then(|s| s.to(a)?.to(b)?.to(Host));
            assert!(*vector.unwrap() == numbers && jagged.unwrap().rows().eq(&rows));
            assert!(soa.unwrap().iter().eq(hits));
        });
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn any_stack_of_adaptors_gives_threads_zeroed_disjoint_memory() {
    for bottom in &resources()[1..3] {
        for_seeds(6, |rng| {
            let counted = Arc::new(Instrumented::new(bottom.clone()));
            let resource = stack(rng, counted.clone());
            std::thread::scope(|threads| {
                for (mut rng, resource) in [(); 3].map(|()| (rng.fork(), &resource)) {
                    threads.spawn(move || churn(&mut rng, resource, 40));
                }
            });
            drop(resource);
            assert_eq!(counted.statistics().live_bytes, 0);
        });
    }
}

#[test]
#[ignore = "needs an OpenCL device"]
fn an_address_is_located_while_it_is_allocated_and_too_much_is_an_error() {
    let device = Device(context());
    assert!(Buffer::new(device.clone(), 1 << 44).unwrap_err().is_out_of_memory());
    let buffer = Buffer::new(device.clone(), 1000).unwrap();
    let inside = buffer.as_ptr().wrapping_add(48);
    assert_eq!(device.0.locate(inside), Some((buffer.handle(), 48)));
    drop(buffer);
    assert_eq!(device.0.locate(inside), None);
}
