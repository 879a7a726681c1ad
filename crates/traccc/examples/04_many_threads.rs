//! Shares one reconstructor among several threads. It forms batches from the events that they submit.

use std::collections::VecDeque;

use traccc::{Error, Event, Reconstructor, Ticket, io};

const THREADS: u64 = 3;
const EVENTS_EACH: u64 = 3;

fn finish(ticket: Ticket) -> Result<(), Error> {
    let result = ticket.wait()?;
    println!("event {}: {} tracks", result.number(), result.tracks().len());
    Ok(())
}

fn work(shared: &Reconstructor, events: impl Iterator<Item = Event>) -> Result<(), Error> {
    let mut tickets = VecDeque::new();
    for event in events {
        let ticket = match shared.try_submit(event) {
            Ok(ticket) => ticket,
            Err(full) => {
                // The queue is full, so do other work first, such as using an earlier result.
                tickets.pop_front().map(finish).transpose()?;
                shared.submit(full.into_event())
            }
        };
        tickets.push_back(ticket);
    }
    tickets.into_iter().try_for_each(finish)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let detector = io::DetectorFiles::trackml().read()?;
    let shared = &Reconstructor::builder(&detector).queue(4).build()?;
    let event = &io::read_cells(&io::sample(), &detector)?;
    std::thread::scope(|scope| {
        let threads = Vec::from_iter((0..THREADS).map(|thread| {
            let numbers = thread * EVENTS_EACH..(thread + 1) * EVENTS_EACH;
            scope.spawn(move || {
                work(shared, numbers.map(|number| event.clone().with_number(number)))
            })
        }));
        threads.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
    })?;
    Ok(())
}
