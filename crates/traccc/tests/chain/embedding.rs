//! What an experiment's framework uses: the event queue, single stages, results that stay in the back end's
//! memory (resident results), and settings given as text.
#![allow(unsafe_code)]

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake};
use std::thread::Thread;

use traccc::sequence::{Launcher, Stage, Tracks};
use traccc::{
    Backend, Error, Event, Input, Precision, Reconstructor, ReconstructorBuilder, Resident,
    ResidentArray, Step, Ticket, Until,
};

use crate::back_ends::{On, on_all_back_ends};
use crate::cli::Shell;
use crate::conditions::rough;
use crate::invariance::mixed_events;
use crate::support::*;

on_all_back_ends!(
    threads_get_the_results_of_their_own_events,
    a_bad_event_makes_no_other_event_fail,
    an_event_keeps_the_conditions_under_which_it_was_submitted,
    single_stages_hand_on_their_results,
    resident_results_are_those_that_would_be_copied,
);

/// Checks that four threads that submit events to `shared` at once each get their own events' results.
fn check_threads(shared: &Reconstructor) {
    let events = mixed_events();
    let expected = to_the_end().build().unwrap().reconstruct_all(&events).unwrap();
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let (events, expected) = (&events, &expected);
            scope.spawn(move || {
                let order = (0..events.len()).map(|i| (i + thread) % events.len());
                let tickets = Vec::from_iter(order.map(|i| (i, shared.submit(events[i].clone()))));
                for (i, ticket) in tickets {
                    assert_eq!(ticket.number(), events[i].number());
                    assert!(ticket.wait().unwrap() == expected[i], "event {i}");
                }
            });
        }
    });
}

fn threads_get_the_results_of_their_own_events(On(backend): On) {
    check_threads(&to_the_end().backend(backend).queue(5).build().unwrap());
}

/// On a machine with one GPU, both workers use that one.
pub fn two_workers_give_the_results_of_one(On(backend): On) {
    let is_usable_gpu = |device: &traccc::DeviceStatus| {
        device.backend == backend && device.is_gpu && device.why_unusable.is_none()
    };
    let devices =
        [0, usize::from(traccc::list_devices().into_iter().filter(is_usable_gpu).count() > 1)];
    let builder = to_the_end().backend(backend).streams(2).batch(1);
    let two = builder.clone().devices(devices).build().unwrap();
    assert!(two.streams() == 4 && two.hardware().contains(" + "));
    check_threads(&two);
    let events = mixed_events();
    let pinned = Vec::from_iter(events.iter().map(|event| two.pin(event).unwrap()));
    let expected = to_the_end().build().unwrap().reconstruct_all(&events).unwrap();
    assert!(two.reconstruct_all(&pinned).unwrap() == expected);
    assert!(pinned.iter().map(|event| two.reconstruct(event).unwrap()).eq(expected));
    let error = builder.devices([0, 200]).build().unwrap_err();
    assert!(matches!(error, Error::NoGpu(_)) && error.to_string().contains("200"), "{error}");
}

#[test]
fn named_devices_are_never_ignored() {
    let shell = Shell::new();
    shell.fails("reco --devices 0,0", "no usable GPU");
    shell.fails("reco --devices all", "no usable GPU");
    shell.fails("reco --devices 0 --backend cpu", "`devices` must be left out");
    assert!(shell.run("reco --devices 0-1", 2)[1].contains("numbers like 0,1"));
}

/// A stage that blocks each batch until it gets the lock, and counts the batches.
#[derive(Clone, Default)]
struct Gate(Arc<Mutex<u32>>);

// SAFETY: it launches nothing.
unsafe impl Stage<f32> for Gate {
    const NAME: &'static str = "gate";
    type Inputs = (Tracks<f32>,);
    type Outputs = ();

    fn launch<L>(&self, _: Self::Inputs, (): (), _: &mut Launcher<'_>) {
        *self.0.lock().unwrap() += 1;
    }
}

#[test]
fn a_full_queue_gives_the_event_back_and_what_has_waited_is_one_batch() {
    let gate = Gate::default();
    let reconstructor =
        on_cpu().streams(1).batch(8).queue(6).stage("fit", gate.clone()).build().unwrap();
    let event = |number| SMALL[2].clone().with_number(number);
    // Grow the arena now: a batch that overflows it is run again, and the gate would count it twice.
    let expected = reconstructor.reconstruct_all(&[0; 8].map(event)).unwrap().remove(0);

    let mut batches = gate.0.lock().unwrap();
    *batches = 0;
    let mut tickets =
        Vec::from_iter((0..6).map(|number| reconstructor.try_submit(event(number)).unwrap()));
    let refused = reconstructor.try_submit(event(6)).unwrap_err().into_event();
    assert!(refused.number() == 6 && !tickets.iter().any(Ticket::is_ready));
    drop(batches);
    tickets.push(reconstructor.submit(refused));

    drop(reconstructor);
    assert!(*gate.0.lock().unwrap() <= 3);
    for (number, ticket) in (0..).zip(tickets) {
        assert!(ticket.is_ready());
        let result = ticket.wait().unwrap();
        assert!(result.number() == number && result == expected);
    }
}

fn a_bad_event_makes_no_other_event_fail(On(backend): On) {
    let reconstructor = on_cpu().backend(backend).streams(1).batch(8).queue(16).build().unwrap();
    let bad = Event::of_measurements(&DETECTOR).build();
    let events = [&*CROWDED, &SMALL[1], &bad, &SMALL[2], &bad];
    for (ticket, event) in
        events.map(|event| reconstructor.submit(event.clone())).into_iter().zip(events)
    {
        match ticket.wait() {
            Ok(result) => assert!(result == reconstructor.reconstruct(event).unwrap()),
            Err(error) => {
                assert!(matches!(error, Error::Input(_)) && event.input() == Input::Measurements)
            }
        }
    }
}

fn an_event_keeps_the_conditions_under_which_it_was_submitted(On(backend): On) {
    let reconstructor = on_cpu().backend(backend).streams(1).queue(16).build().unwrap();
    let submit = || [0, 1, 0].map(|i| reconstructor.submit(SMALL[i].clone()));
    let before = submit();
    reconstructor.set_conditions(&rough()).unwrap();
    for (tickets, builder) in [(submit(), on_cpu().conditions(rough())), (before, on_cpu())] {
        let expected = builder.build().unwrap().reconstruct(&SMALL[0]).unwrap();
        let [first, _, last] = tickets.map(|ticket| ticket.wait().unwrap());
        assert!(first == expected && last == expected);
    }
}

#[test]
fn a_ticket_can_be_awaited_or_dropped() {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let reconstructor = on_cpu().queue(1).build().unwrap();
    drop(reconstructor.submit(SMALL[0].clone()));
    let mut future = pin!(reconstructor.submit(SMALL[1].clone()).into_future());
    let waker = Arc::new(Unpark(std::thread::current())).into();
    let result = loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(result) => break result,
            Poll::Pending => std::thread::park(),
        }
    };
    assert!(result.unwrap() == reconstructor.reconstruct(&SMALL[1]).unwrap());
}

fn single_stages_hand_on_their_results(on: On) {
    let only = |step, event: &Event| on.one(&on_cpu().only(step), event);
    let measurements = only(Step::Clustering, &SMALL[0]).to_event().unwrap();
    let whole = on.one(&on_cpu().input(Input::Measurements), &measurements);
    assert_eq!(
        only(Step::Spacepoints, &measurements).spacepoints().flatten().count(),
        whole.counts().measurements
    );
    let found = only(Step::Finding, &only(Step::Seeding, &measurements).to_event().unwrap());
    let same = whole.tracks().filter(|track| found.tracks().any(|other| other.hits == track.hits));
    assert!(same.count() * 100 > 95 * whole.counts().tracks);

    let fitted = only(Step::Fitting, &found.to_event().unwrap());
    assert_eq!(fitted.counts().tracks, found.counts().tracks);
    for (again, track) in
        fitted.tracks().zip(found.tracks()).filter(|pair| pair.0.hits == pair.1.hits)
    {
        assert!(
            (again.qop - track.qop).abs() < track.covariance[4][4].sqrt(),
            "{again:?} {track:?}"
        );
    }
    assert!(matches!(whole.to_event(), Err(Error::Input(_))));
}

/// Copies a resident array to the host, as a framework's own code would.
fn copy_to_host<T: bytemuck::AnyBitPattern>(
    result: &Resident<'_>,
    array: ResidentArray<'_, T>,
) -> Vec<T> {
    array.on_host().map(<[T]>::to_vec).unwrap_or_else(|| {
        let mut bytes = vec![0u8; array.len() * size_of::<T>()];
        // SAFETY: the array is there until the visit ends, and with CUDA its context is current.
        unsafe {
            match result.opencl_buffer() {
                _ if array.is_empty() => {}
                Some(buffer) => {
                    crate::opencl::read_buffer(buffer, array.address() as usize, &mut bytes)
                }
                None => {
                    cudarc::driver::result::memcpy_dtoh_sync(&mut bytes, array.address()).unwrap()
                }
            }
        }
        bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    })
}

fn resident_results_are_those_that_would_be_copied(On(backend): On) {
    let (events, visited) = (mixed_events(), Mutex::new(Vec::new()));
    let reconstructor = to_the_end().backend(backend).batch(3).build().unwrap();
    let expected = reconstructor.reconstruct_all(&events).unwrap();
    let visit = |i: usize, result: Resident<'_>| {
        assert_eq!(result.device(), (backend != Backend::Cpu).then_some(0));
        assert_eq!(result.opencl_buffer().is_some(), backend == Backend::OpenCl);
        assert!(
            result.counts() == expected[i].counts() && result.decision() == expected[i].decision()
        );
        assert!(result.number() == events[i].number() && result.tracks::<f64>().is_none());
        let (tracks, hits) = (
            copy_to_host(&result, result.tracks::<f32>().unwrap()),
            copy_to_host(&result, result.hits::<f32>().unwrap()),
        );
        assert_eq!(tracks.len(), expected[i].counts().tracks);
        for (record, track) in tracks.iter().zip(expected[i].tracks()) {
            assert_eq!(
                record.parameters.map(f64::from),
                [track.d0, track.z0, track.phi, track.theta, track.qop]
            );
            let own = &hits[record.first_hit as usize..][..record.hits as usize];
            assert!(
                own.iter()
                    .map(|hit| hit.measurement as usize)
                    .eq(track.hits.iter().map(|hit| hit.measurement))
            );
        }
        let vertices = copy_to_host(&result, result.primary_vertices::<f32>().unwrap());
        let places = vertices.iter().map(|vertex| f64::from(vertex.position.z));
        assert!(places.eq(expected[i].primary_vertices().map(|vertex| vertex.position[2])));
        visited.lock().unwrap().push(i);
    };
    reconstructor.for_each_resident(&events, visit).unwrap();
    let mut visited = visited.into_inner().unwrap();
    visited.sort();
    assert!(visited.into_iter().eq(0..events.len()));
}

#[test]
fn settings_in_text_match_those_of_the_builder() {
    let settings = [
        ("acceptance.min_pt", "1.5"),
        ("preset", "fast"),
        ("precision", "f64"),
        ("until", "vertices"),
        ("states", "true"),
        ("field", "2.1T"),
        ("backend", "cpu"),
        ("threads", "1"),
    ];
    let from_text = ReconstructorBuilder::from_settings(settings).unwrap().build().unwrap();
    let mut config = traccc::Preset::Fast.config();
    config.acceptance.min_pt = 1.5;
    let builder =
        on_cpu().config(config).precision(Precision::F64).until(Until::Vertices).states(true);
    let expected = builder.field(traccc::io::named_field("2.1T").unwrap()).build().unwrap();
    let event = traccc::io::read_cells(&small(1, "cells"), from_text.detector()).unwrap();
    assert!(from_text.reconstruct(&event).unwrap() == expected.reconstruct(&SMALL[1]).unwrap());
    assert!(from_text.hardware().starts_with("1 CPU thread"));

    for (setting, cause) in [
        (("colour", "red"), "no setting has that name"),
        (("until", "noon"), "`until=noon`"),
        (("threads", "-1"), "a whole number from 0"),
        (("states", "yes"), "`states=yes`"),
        (("fit.outliers", "1"), "unknown field `outliers`"),
        (("detector", "none.csv"), "none.csv"),
    ] {
        let error = ReconstructorBuilder::from_settings([setting]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn the_log_is_shown_only_on_request() {
    let shell = Shell::new().with_small_event();
    let [quiet, verbose] = ["reco in", "reco in -v"].map(|command| shell.run(command, 0));
    assert!(verbose[0] == quiet[0] && !quiet[1].contains("ready"));
    assert!(verbose[1].contains("ready") && verbose[1].contains("first_event=4"), "{}", verbose[1]);
}
