//! Running out of memory, under a limit that the test sets.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use traccc::{Error, Event};

use crate::back_ends::{On, on_all_back_ends};
use crate::cli::Shell;
use crate::support::*;

on_all_back_ends!(batches_and_streams_shrink_to_fit, an_event_that_cannot_fit_says_what_it_needs);

/// Returns the size in bytes of the arena that the whole chain needs for `event` alone.
fn bytes_for(on: On, event: &Event) -> usize {
    let alone = to_the_end().backend(on.0).build().unwrap();
    alone.reconstruct(event).unwrap();
    alone.arena_bytes()
}

fn batches_and_streams_shrink_to_fit(on: On) {
    let events: Vec<_> = (0..48).map(|i| SMALL[i % 3].clone()).collect();
    let builder = to_the_end().backend(on.0).batch(12).streams(4);
    let free = builder.build().unwrap();
    let (expected, least) = (free.reconstruct_all(&events).unwrap(), bytes_for(on, &SMALL[0]));
    for limit in [least, (least + free.arena_bytes()) / 3] {
        assert!(least <= limit && limit < free.arena_bytes());
        let (tight, done) =
            (builder.clone().memory_limit(limit).build().unwrap(), AtomicUsize::new(0));
        let check = |place: usize, result| {
            assert!(result == expected[place] && tight.arena_bytes() <= limit);
            done.fetch_add(1, Relaxed);
        };
        tight.for_each(&events, check).unwrap();
        assert_eq!(done.into_inner(), events.len());
        assert!(tight.reconstruct_all(&events).unwrap() == expected);
    }
}

fn an_event_that_cannot_fit_says_what_it_needs(on: On) {
    let (small, large) = (bytes_for(on, &SMALL[1]), bytes_for(on, &SMALL[0]));
    let tight = to_the_end().backend(on.0).memory_limit((small + large) / 2).build().unwrap();
    let mut delivered = 0;
    let error = tight.for_each_in_order([1, 1, 0, 1].map(|i| &SMALL[i]), |_| delivered += 1);
    let Err(Error::OutOfMemory { needed, limit, .. }) = error else { panic!("{error:?}") };
    assert_eq!((delivered, needed, limit), (2, large, Some((small + large) / 2)));
    assert!(tight.reconstruct(&SMALL[1]).unwrap().counts().tracks > 0);
}

#[test]
fn the_program_names_the_event_that_does_not_fit_and_can_go_on() {
    let on = On(traccc::Backend::Cpu);
    let limit = (bytes_for(on, &SMALL[1]) + bytes_for(on, &SMALL[0])) / 2;
    let (shell, flags) =
        (Shell::new().with_small_events(), format!("--memory-limit {}", limit >> 20));
    shell.fails(&format!("reco in {flags}"), "event 0: it takes");
    shell.fails(&format!("reco in {flags} --keep-going"), "1 of the 3 events failed");
}
