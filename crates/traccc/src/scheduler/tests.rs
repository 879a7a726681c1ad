//! The scheduler on mock events, with several threads and no kernels.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::*;

const LIMITS: BatchLimits = BatchLimits { streams: 4, events: 5, cost: usize::MAX };

/// The ways in which a mock event can fail.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// It fails its whole batch before anything is delivered, as an event of another detector does.
    Rejected,
    /// It fails after the events before it have been delivered, as an event that is too large does.
    TooLarge,
    Panic,
}

/// An event that costs 10, and whose result is its number.
#[derive(Debug, Default)]
struct MockEvent {
    number: usize,
    fault: Option<Fault>,
    /// A batch that starts with this event waits for this lock, and appends its own length.
    gate: Option<Arc<Mutex<Vec<usize>>>>,
}

impl Cost for MockEvent {
    fn cost(&self) -> usize {
        10
    }
}

impl Task for MockEvent {
    type Output = usize;

    fn run(
        _: usize,
        batch: &[(usize, Self)],
        deliver: &mut (dyn FnMut(usize) + Send),
    ) -> Result<(), Error> {
        if let Some(gate) = &batch[0].1.gate {
            gate.lock().unwrap().push(batch.len());
        }
        // Batches take different times, so that they overtake each other.
        thread::sleep(Duration::from_micros(100 * (batch[0].1.number % 7) as u64));
        let find = |fault| batch.iter().find(|(_, event)| event.fault == Some(fault));
        assert!(find(Fault::Panic).is_none(), "a mock stage panics");
        if let Some((_, event)) = find(Fault::Rejected) {
            return Err(Error::HitList(event.number.to_string()));
        }
        for (_, event) in batch {
            if event.fault == Some(Fault::TooLarge) {
                return Err(Error::out_of_memory(event.number, None));
            }
            deliver(event.number);
        }
        Ok(())
    }
}

/// Returns endless events, of which those listed in `faults` fail.
fn events(faults: &[(usize, Fault)]) -> impl Iterator<Item = MockEvent> + Send {
    (0..).map(|number| {
        let fault = faults.iter().find(|fault| fault.0 == number).map(|fault| fault.1);
        MockEvent { number, fault, gate: None }
    })
}

/// Returns the number of the event that caused `error`.
fn culprit(error: Error) -> usize {
    match error {
        Error::HitList(number) => number.parse().unwrap(),
        Error::OutOfMemory { needed, .. } => needed,
        other => panic!("{other}"),
    }
}

fn run_in_order(
    events: impl Iterator<Item = MockEvent> + Send,
    deliver: impl FnMut(usize) + Send,
) -> Result<(), Error> {
    let run = |stream, batch: &[(usize, MockEvent)], results: &mut Vec<usize>| {
        MockEvent::run(stream, batch, &mut |result| results.push(result))
    };
    for_each_in_order(&LIMITS, events, |_, work| work(), run, deliver)
}

#[test]
fn a_batch_ends_with_the_event_that_reaches_either_limit() {
    let (mut batch, mut events) = (Vec::new(), events(&[]).take(9).enumerate());
    for (cost, len) in [(usize::MAX, 5), (25, 3), (25, 1), (25, 0)] {
        assert_eq!(BatchLimits { cost, ..LIMITS }.fill(&mut batch, &mut events), len > 0);
        assert_eq!(batch.len(), len);
    }
}

#[test]
fn every_event_runs_once_and_stream_0_is_the_callers_thread() {
    let (caller, seen) = (thread::current().id(), Mutex::new(Vec::new()));
    let run = |stream, batch: &[(usize, MockEvent)], delivered: &mut usize| {
        assert_eq!(stream == 0, thread::current().id() == caller);
        MockEvent::run(stream, batch, &mut |number| {
            seen.lock().unwrap().push((batch[*delivered].0, number));
            *delivered += 1;
        })
    };
    for_each_batch(&LIMITS, events(&[]).take(203), |_, work| work(), run).unwrap();
    let mut seen = seen.into_inner().unwrap();
    seen.sort_unstable();
    assert!(seen.into_iter().eq((0..203).zip(0..)));
}

#[test]
fn exactly_the_events_before_the_first_failure_are_delivered_in_order() {
    for fault in [Fault::Rejected, Fault::TooLarge] {
        for first in [0, 40, 42, 44] {
            let faults = [(first, fault), (first + 1, Fault::Rejected), (first + 6, fault)];
            let mut delivered = Vec::new();
            let error = run_in_order(events(&faults), |number| delivered.push(number));
            assert_eq!(culprit(error.unwrap_err()), first);
            assert!(delivered.into_iter().eq(0..first), "{fault:?} at {first}");
        }
    }
}

#[test]
fn a_failure_of_the_device_is_not_retried() {
    let runs = AtomicUsize::new(0);
    let run = |_, _: &[(usize, MockEvent)], _: &mut usize| {
        runs.fetch_add(1, SeqCst);
        Err(Error::Backend("the device is lost".into()))
    };
    let error = for_each_batch(&LIMITS, events(&[]).take(5), |_, work| work(), run);
    assert!(matches!(error, Err(Error::Backend(_))));
    assert_eq!(runs.into_inner(), 1);
}

#[test]
fn a_slow_batch_holds_the_other_streams_back_even_if_it_then_fails() {
    let (gate, taken) = (Arc::new(Mutex::new(Vec::new())), AtomicUsize::new(0));
    let events = events(&[(3, Fault::Rejected)]).map(|event| {
        taken.fetch_add(1, SeqCst);
        MockEvent { gate: (event.number == 0).then(|| Arc::clone(&gate)), ..event }
    });
    thread::scope(|scope| {
        let closed = gate.lock().unwrap();
        let call = scope.spawn(|| run_in_order(events, drop));
        thread::sleep(Duration::from_millis(100));
        // Each stream has one batch, and the buffer has as many again.
        assert!(taken.load(SeqCst) <= 2 * LIMITS.streams * LIMITS.events);
        drop(closed);
        assert_eq!(culprit(call.join().unwrap().unwrap_err()), 3);
    });
}

#[test]
fn a_panic_ends_all_streams_and_reaches_the_caller() {
    assert!(catch_unwind(|| run_in_order(events(&[(52, Fault::Panic)]), drop)).is_err());
    let mut last = 0;
    let deliver = |number| {
        last = number;
        assert!(number < 52, "the caller's closure panics");
    };
    assert!(catch_unwind(AssertUnwindSafe(|| run_in_order(events(&[]), deliver))).is_err());
    assert_eq!(last, 52);
}

#[test]
fn a_submitted_event_gets_its_own_result_or_its_own_error() {
    let queue = Queue::new(LIMITS, None);
    let faults = [(7, Fault::Rejected), (8, Fault::TooLarge), (21, Fault::Panic)];
    let submit_and_check = || {
        let replies = Vec::from_iter(events(&faults).take(60).map(|event| queue.submit(event)));
        for (number, reply) in replies.into_iter().enumerate() {
            match (number, reply.recv().unwrap()) {
                (7 | 8, outcome) => assert_eq!(culprit(outcome.unwrap_err()), number),
                (21, outcome) => assert!(outcome.unwrap_err().to_string().contains("panicked")),
                (_, outcome) => assert_eq!(outcome.unwrap(), number),
            }
        }
    };
    thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(submit_and_check)));
}

#[test]
fn a_full_queue_refuses_events_and_a_dropped_one_finishes_them() {
    let one_stream = BatchLimits { streams: 1, ..LIMITS };
    let by_cost = BatchLimits { events: usize::MAX, cost: 40, ..one_stream };
    for (limits, max_events, capacity) in
        [(one_stream, Some(6), 6), (one_stream, None, 10), (by_cost, None, 8)]
    {
        let (queue, gate) = (Queue::new(limits, max_events), Arc::new(Mutex::new(Vec::new())));
        let event = |number| MockEvent { number, fault: None, gate: Some(Arc::clone(&gate)) };
        let closed = gate.lock().unwrap();
        let mut replies =
            Vec::from_iter((0..capacity).map(|number| queue.try_submit(event(number)).unwrap()));
        let refused = queue.try_submit(event(capacity)).unwrap_err();
        drop(closed);
        replies.push(queue.submit(refused));
        drop(queue);
        assert!(replies.iter().map(|reply| reply.try_recv().unwrap().unwrap()).eq(0..=capacity));
        // The events that arrived while the stream was busy were run together.
        assert!(gate.lock().unwrap().len() <= 4);
    }
}
