//! The events of one batch.

use std::borrow::Borrow;

use traccc_model::{Event, Keep};

use super::Chain;

/// The events of a batch, wherever the caller keeps them.
pub trait EventList: Sync {
    /// Returns the event at `index`, or `None` past the last.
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

/// A list of events, each paired with its event number.
impl<E: Borrow<Event> + Sync> EventList for &[(usize, E)] {
    fn event(&self, index: usize) -> Option<&Event> {
        self.get(index).map(|(_, event)| event.borrow())
    }
}

/// Appends the events of `list` to `empty`, asking for each only once. If it were asked again, a list or a
/// `Borrow` in it could return a larger event than the arena was sized for, and a GPU would then write out of
/// bounds.
pub(crate) fn borrow_all<'a>(list: &'a dyn EventList, mut empty: Vec<&'a Event>) -> Vec<&'a Event> {
    empty.extend((0..).map_while(|index| list.event(index)));
    empty
}

/// The borrowed events of a batch, with the global event cut that applies to them.
#[derive(Clone, Copy)]
pub(crate) struct Events<'a> {
    pub len: usize,
    list: &'a [&'a Event],
    /// The global event cut: the maximum occupancy of an event that is reconstructed, and the empty event
    /// that replaces a more crowded one.
    cut: Option<(u64, &'a Event)>,
}

impl<'a> Events<'a> {
    pub fn new(list: &'a [&'a Event], chain: &'a Chain) -> Self {
        let setup = chain.setup();
        let cut = (setup.options.keep != Keep::All)
            .then_some((setup.config.selections.max_cells, &chain.empty_event));
        Self { len: list.len(), list, cut }
    }

    /// Returns the first `len` events.
    pub fn first(self, len: usize) -> Self {
        Self { len, ..self }
    }

    /// Returns the events as the caller gave them.
    pub fn originals(self) -> impl Iterator<Item = &'a Event> + Clone + use<'a> {
        self.list[..self.len].iter().copied()
    }

    /// Returns the events as the kernels get them: an event that fails the global event cut is empty.
    pub fn iter(self) -> impl Iterator<Item = &'a Event> + Clone + use<'a> {
        self.originals().map(move |event| match self.cut {
            Some((max_cells, empty)) if event.contents().occupancy > max_cells => empty,
            _ => event,
        })
    }
}
