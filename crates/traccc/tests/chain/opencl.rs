//! What is particular to the OpenCL back end.
//!
//! The tests that compare its results with the CPU's are in the modules `opencl` of the other files.
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod devices;

use std::ffi::c_void;
use std::ptr::null;

use opencl3::command_queue::{create_command_queue, enqueue_read_buffer, release_command_queue};
use opencl3::context::context::{CL_CONTEXT_DEVICES, get_context_info};
use opencl3::event::Event;
use opencl3::memory::{CL_MEM_CONTEXT, get_mem_object_info};
use traccc::{Backend, Error};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::back_ends::On;
use crate::cli::Shell;
use crate::driver::Trap;
use crate::support::*;

/// Fills `bytes` from `offset` in `buffer`, as a framework's own code would.
///
/// # Safety
///
/// `buffer` must be a `cl_mem`.
pub unsafe fn read_buffer(buffer: *mut c_void, offset: usize, bytes: &mut [u8]) {
    let context = get_mem_object_info(buffer, CL_MEM_CONTEXT).unwrap().to_ptr() as *mut c_void;
    let device = get_context_info(context, CL_CONTEXT_DEVICES).unwrap().to_vec_intptr()[0];
    // SAFETY: the handles are the buffer's own, and the copy blocks.
    unsafe {
        let (queue, to) =
            (create_command_queue(context, device as _, 0).unwrap(), bytes.as_mut_ptr());
        drop(Event::new(
            enqueue_read_buffer(queue, buffer, 1, offset, bytes.len(), to.cast(), 0, null())
                .unwrap(),
        ));
        release_command_queue(queue).unwrap();
    }
}

#[test]
fn without_a_driver_the_program_says_so() {
    let shell = Shell::new();
    shell.fails("reco --backend opencl", "OpenCL");
    let [list, _] = shell.run("devices", 0);
    assert!(
        list.contains("--backend opencl\n  not usable: ") && list.ends_with("cpu\n  usable\n"),
        "{list}"
    );
}

#[test]
#[ignore = "needs an OpenCL device"]
fn a_panic_in_a_kernel_names_its_stage_and_spares_the_device() {
    let builder = to_the_end().backend(On::opencl().0);
    let error =
        builder.clone().stage("fit", Trap(2)).build().unwrap().reconstruct(&SMALL[1]).unwrap_err();
    assert!(matches!(&error, Error::Gpu { stages, .. } if stages == &["faulty"]), "{error}");
    assert!(error.to_string().contains("`fault` has panicked"), "{error}");
    On(Backend::OpenCl).one(&builder, &SMALL[1]);
}

#[test]
#[ignore = "needs an OpenCL device"]
fn a_texture_is_refused() {
    let builder =
        on_cpu().field(traccc::io::solenoid(2.0, 1200.0, 5200.0).unwrap()).field_texture(true);
    let error = builder.backend(On::opencl().0).build().unwrap_err();
    assert!(error.to_string().contains("needs the CUDA back end"), "{error}");
}

/// A new kernel needs a comparison with the CPU that launches it, among those that this test calls.
#[test]
#[ignore = "needs an OpenCL device"]
fn every_kernel_is_launched() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let launches = Targets::new().with_target("traccc_opencl::launches", tracing::Level::TRACE);
    let writer =
        tracing_subscriber::fmt::layer().with_writer(std::sync::Mutex::new(log.reopen().unwrap()));
    tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(launches).with(writer),
    )
    .unwrap();

    crate::gpu::equals_the_cpu_in_every_module(On::opencl());
    crate::gpu::equals_the_cpu_on_strips_wires_and_a_telescope(On::opencl());
    crate::seam::cells_on_either_side_are_one_cluster(On::opencl());
    crate::telescopes::a_noisy_telescope_with_a_device_under_test(On::opencl());
    crate::telescopes::tracks_that_may_be_ghosts_say_so(On::opencl());
    crate::alignment::masks_and_added_errors_apply(On::opencl());
    crate::spectrometer::tracks_get_their_momenta_and_vertices(On::opencl());
    crate::cosmics::a_cosmic_ray_is_one_track_downwards(On::opencl());
    crate::electrons::electrons_are_found_and_fitted(On::opencl());
    crate::timing::time_tells_collisions_apart(On::opencl());
    crate::regions::a_region_has_the_tracks_of_the_whole_event(On::opencl());
    crate::analysis::tracks_reach_surfaces_or_say_why_not(On::opencl());
    crate::analysis::the_lambda_has_its_mass(On::opencl());

    let log = std::fs::read_to_string(log.path()).unwrap();
    let entries = include_str!("../../../../kernels/src/lib.rs")
        .lines()
        .filter_map(|line| line.trim().split_once(" = "));
    let names =
        Vec::from_iter(entries.map(|entry| entry.0).filter(|name| !name.contains([' ', '#'])));
    let missed =
        Vec::from_iter(names.iter().filter(|name| !log.contains(&format!("kernel=\"{name}\""))));
    assert!(names.len() > 40 && missed.is_empty(), "{missed:?}");
}
