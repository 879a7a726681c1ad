//! The events of one batch.

use std::borrow::Borrow;

use traccc_model::{Event, Keep};

use super::Chain;

/// The events of a batch, wherever the caller keeps them.
pub trait EventList: Sync {
    /// The one at `index`, or `None` past the last.
    fn event(&self, index: usize) -> Option<&Event>;
}

impl EventList for &[Event] {
    fn event(&self, index: usize) -> Option<&Event> {
        self.get(index)
    }
}

impl EventList for &[&Event] {
    fn event(&self, index: usize) -> Option<&Event> {
        self.get(index).copied()
    }
}

/// Events with their numbers.
impl<E: Borrow<Event> + Sync> EventList for &[(usize, E)] {
    fn event(&self, index: usize) -> Option<&Event> {
        self.get(index).map(|(_, event)| event.borrow())
    }
}

/// Asks `list` for each of its events, once. Asked again, a list or a `Borrow` in it could give a larger
/// event than the one that the arena was sized for, and a GPU would then write outside it.
pub(crate) fn borrow_all<'a>(list: &'a dyn EventList, mut empty: Vec<&'a Event>) -> Vec<&'a Event> {
    empty.extend((0..).map_while(|index| list.event(index)));
    empty
}

#[derive(Clone, Copy)]
pub(crate) struct Events<'a> {
    pub len: usize,
    list: &'a [&'a Event],
    /// The most cells of an event that is worked on, and what stands in for one with more.
    cut: Option<(u64, &'a Event)>,
}

impl<'a> Events<'a> {
    pub fn new(list: &'a [&'a Event], chain: &'a Chain) -> Self {
        let setup = chain.setup();
        let cut = (setup.options.keep != Keep::All)
            .then_some((setup.config.selections.max_cells, &chain.empty_event));
        Self { len: list.len(), list, cut }
    }

    pub fn first(self, len: usize) -> Self {
        Self { len, ..self }
    }

    pub fn originals(self) -> impl Iterator<Item = &'a Event> + Clone + use<'a> {
        self.list[..self.len].iter().copied()
    }

    /// As the kernels get them.
    pub fn iter(self) -> impl Iterator<Item = &'a Event> + Clone + use<'a> {
        self.originals().map(move |event| match self.cut {
            Some((most, empty)) if event.contents().occupancy > most => empty,
            _ => event,
        })
    }
}
