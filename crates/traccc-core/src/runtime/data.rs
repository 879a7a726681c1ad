//! The arrays of a batch that stages pass to each other.

use std::any::{TypeId, type_name};
use std::fmt;

use algebra::Real;
use bytemuck::Pod;
use traccc_model::results::{OutputKey, TableLayout};
use traccc_model::{Error, Event};
use vecmem::View;

use super::events::Events;
use super::plan::{Placement, Room};
use super::{Chain, Constants, Placer, Plan, Rows, Setup, Stream};
use crate::kernel::DeviceCount;

/// The views of a batch's arrays that one stage writes and later stages read, like a collection in an event
/// store. A sequence identifies the data by this type.
pub trait Data<S: Real>: Clone + Send + Sync + 'static {
    /// The data's name in errors and in the memory plan.
    const NAME: &'static str;
    /// Whether each stage that outputs the data discards the earlier contents, as each seeding pass does
    /// with its grid. Other data can then use the memory between the last reader and the next such stage.
    const IS_REMADE: bool = false;

    /// Asks `placer` for the data's arrays. It is called more than once, and must ask for the same arrays
    /// whenever the placer's capacities are the same.
    fn place(placer: &mut Placer<'_, S>) -> Self;

    /// Writes the data's contents on the host before a batch runs, if they come from the events.
    #[doc(hidden)]
    fn write_input(&self, _input: &mut InputWriter<'_>) -> Result<(), Error> {
        Ok(())
    }

    /// Describes the type to the sequence.
    #[doc(hidden)]
    fn kind() -> Kind {
        Kind::of::<S, Self>()
    }

    /// Returns the value that a stage is given.
    #[doc(hidden)]
    fn of(plan: &Plan, _chain: &Chain) -> Self {
        plan.find().expect("the sequence has been checked")
    }
}

/// A function that derives one constant, and adds it to the `Constants`.
type Derive = fn(&mut Constants<'_>) -> Result<(), Error>;

/// A description of one [`Data`] type, with which the sequence is checked and the arena is laid out.
#[derive(Clone, Copy)]
pub struct Kind {
    pub(super) id: TypeId,
    pub(super) name: &'static str,
    pub(super) is_remade: bool,
    /// Whether a stage can do without it.
    pub(super) is_optional: bool,
    /// The function that derives the data, if they are a constant. A constant is no stage's output.
    pub(super) derive: Option<Derive>,
    /// The table of results that the data are written as, if any.
    pub(super) table: Option<&'static TableLayout>,
    /// The function that places the data's arrays in an arena, unless that has been done already.
    pub(super) place: fn(&mut Placement, &Chain, &Room),
}

impl Kind {
    pub(crate) fn of<S: Real, D: Data<S>>() -> Self {
        Self {
            id: TypeId::of::<D>(),
            name: D::NAME,
            is_remade: D::IS_REMADE,
            is_optional: false,
            derive: None,
            table: None,
            place: |placement, chain, room| _ = Placer::<S>::new(placement, chain, room).get::<D>(),
        }
    }

    /// Names the kind after `T`, the type of its elements.
    pub(crate) fn named_after<T>(self) -> Self {
        Self { name: type_name::<T>(), ..self }
    }

    /// Marks the data as the rows of `table`, and names the kind after it.
    pub(crate) fn with_table(self, table: &'static TableLayout) -> Self {
        Self { name: table.name, table: Some(table), ..self }
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// An input that is `None` if no stage of the sequence makes it.
impl<S: Real, D: Data<S>> Data<S> for Option<D> {
    const NAME: &'static str = D::NAME;

    fn place(placer: &mut Placer<'_, S>) -> Self {
        placer.is_made::<D>().then(|| placer.get())
    }

    fn kind() -> Kind {
        Kind { is_optional: true, ..D::kind() }
    }

    fn of(plan: &Plan, chain: &Chain) -> Self {
        chain.sequence.makes(TypeId::of::<D>()).then(|| D::of(plan, chain))
    }
}

/// A stage's inputs or its outputs: a tuple of up to twelve [`Data`].
pub trait DataSet<S: Real> {
    #[doc(hidden)]
    fn kinds() -> Vec<Kind>;
    #[doc(hidden)]
    fn of(plan: &Plan, chain: &Chain) -> Self;
}

impl<S: Real> DataSet<S> for () {
    fn kinds() -> Vec<Kind> {
        Vec::new()
    }

    fn of(_: &Plan, _: &Chain) -> Self {}
}

macro_rules! data_sets {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<S: Real, $first: Data<S>, $($rest: Data<S>),*> DataSet<S> for ($first, $($rest),*) {
            fn kinds() -> Vec<Kind> {
                vec![$first::kind(), $($rest::kind()),*]
            }

            fn of(plan: &Plan, chain: &Chain) -> Self {
                ($first::of(plan, chain), $($rest::of(plan, chain)),*)
            }
        }
        data_sets!($($rest)*);
    };
}

data_sets!(A B C D E F G H I J K L);

/// A `T` for each event of the batch. It is zero at first, and comes back as
/// [`Reconstruction::per_event`](traccc_model::results::Reconstruction::per_event).
#[derive(Clone, Copy, Debug)]
pub struct PerEvent<T>(pub View<T>);

impl<S: Real, T: Pod> Data<S> for PerEvent<T> {
    const NAME: &'static str = "PerEvent";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        let key = OutputKey::PerEvent(TypeId::of::<T>());
        Self(placer.keyed_output(key, true, Rows::Events, placer.events()))
    }

    fn kind() -> Kind {
        Kind::of::<S, Self>().named_after::<T>()
    }
}

/// Writes a batch's input into the host's side of its arena.
#[doc(hidden)]
pub struct InputWriter<'a> {
    pub(super) stream: &'a mut dyn Stream,
    pub(super) events: Events<'a>,
    pub(crate) setup: &'a Setup,
    /// Whether the arena still holds this batch's input from the last run, so that only the counts in its
    /// header must be written again.
    pub(crate) is_repeat: bool,
}

impl<'a> InputWriter<'a> {
    /// Returns the events as the kernels get them: one that fails the global event cut may be replaced by
    /// an empty event.
    pub(crate) fn events(&self) -> impl Iterator<Item = &'a Event> + Clone + use<'a> {
        self.events.iter()
    }

    /// Returns the events as the user gave them.
    pub(crate) fn original_events(&self) -> impl Iterator<Item = &'a Event> + use<'a> {
        self.events.originals()
    }

    /// Returns the elements of `view` in the host's side of the arena, for writing.
    pub(crate) fn slice_mut<T: Pod>(&mut self, view: View<T>) -> &mut [T] {
        if view.is_empty() {
            &mut []
        } else {
            bytemuck::cast_slice_mut(self.stream.input(view.cast()))
        }
    }

    /// Sets `count` to the sum of `of_event` over the batch.
    pub(crate) fn sum(&mut self, count: DeviceCount, of_event: impl Fn(&Event) -> usize) {
        let sum: usize = self.events().map(of_event).sum();
        self.slice_mut(count.word)[0] = sum as u32;
    }
}
