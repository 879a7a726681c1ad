//! Where each array of a batch lies in its arena.
//!
//! Each kind of [`Data`] asks for its arrays, and the sequence tells in which stages it lives. Arrays
//! that the host reads or writes come first. Of the others, those whose lives do not meet share memory.

mod allocation;
mod data;
mod report;

use std::any::{Any, TypeId};
use std::ops::Range;

use algebra::Real;
pub(super) use allocation::Region;
use allocation::{Array, Ends};
pub use data::{Data, DataSet, Kind, PerEvent, PerTrack};
pub use report::{MemoryPlan, PlannedData};
use vecmem::{Error, Layout, View};

use super::{Chain, Keep};
use crate::kernel::{Capacity, Count};
use crate::scan::{Offsets, TILE};

/// How much an arena holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Room {
    pub events: usize,
    pub runs: usize,
    pub cells: usize,
    /// Of raw records.
    pub words: usize,
    /// Given measurements.
    pub points: usize,
    /// Given hit lists, and their hits.
    pub lists: [usize; 2],
    /// By [`Capacity`].
    pub capacities: [usize; Capacity::COUNT],
}

/// What an array of results has an element for, which tells each event's part of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Per {
    Event,
    Measurement,
    Track,
    Hit,
    PrimaryVertex,
    SecondaryVertex,
}

/// An array that goes back to the host.
#[derive(Clone, Copy, Debug)]
pub(super) struct Output {
    pub bytes: View<u8>,
    pub element: usize,
    pub per: Per,
    /// The type of its elements, if it is of a user's stage.
    pub own: Option<TypeId>,
}

impl Output {
    /// Where `elements` are among its bytes.
    pub fn part(&self, elements: &Range<usize>) -> Range<usize> {
        elements.start * self.element..elements.end * self.element
    }
}

#[derive(Debug)]
struct Placed {
    id: TypeId,
    name: &'static str,
    views: Box<dyn Any + Send + Sync>,
    /// The data whose views it has among its own.
    borrows: Vec<TypeId>,
}

/// Hands out arrays to [`Data::place`].
///
/// All data are placed twice: once to learn their sizes, and then at the offsets that those have led to.
pub struct Placer<'a, S: Real> {
    pub(super) chain: &'a Chain<S>,
    pub(super) room: &'a Room,
    arrays: Vec<Array>,
    next_array: usize,
    placed: Vec<Placed>,
    /// The data being placed, with what each has borrowed.
    open: Vec<(TypeId, Vec<TypeId>)>,
    outputs: Vec<Output>,
    error: Option<Error>,
}

impl<S: Real> Placer<'_, S> {
    /// The most events that the arena will hold.
    pub fn events(&self) -> usize {
        self.room.events
    }

    /// The most tracks.
    pub fn tracks(&self) -> usize {
        self.capacity(Capacity::Tracks)
    }

    /// An array that stays where the kernels run. What it holds at first is unspecified.
    pub fn array<T>(&mut self, len: usize) -> View<T> {
        self.view(Region::Device, len)
    }

    /// An array that is zero at the start of each batch.
    pub fn zeroed<T>(&mut self, len: usize) -> View<T> {
        self.view(Region::Header, len)
    }

    pub(super) fn capacity(&self, capacity: Capacity) -> usize {
        self.room.capacities[capacity as usize]
    }

    pub(super) fn view<T>(&mut self, region: Region, len: usize) -> View<T> {
        if self.next_array == self.arrays.len() {
            let owner = self.open.last().map_or(TypeId::of::<()>(), |open| open.0);
            self.arrays.push(Array {
                owner,
                region,
                bytes: len.saturating_mul(size_of::<T>()),
                start: 0,
            });
        }
        self.next_array += 1;
        Layout::starting_at(self.arrays[self.next_array - 1].start).view(len).unwrap_or_else(
            |error| {
                self.error = Some(error);
                View::default()
            },
        )
    }

    /// An array of results, which goes back to the host if it is `wanted`.
    pub(super) fn output<T>(&mut self, wanted: bool, per: Per, len: usize) -> View<T> {
        self.own_output(wanted, per, len, None)
    }

    fn own_output<T>(
        &mut self,
        wanted: bool,
        per: Per,
        len: usize,
        own: Option<TypeId>,
    ) -> View<T> {
        let region = match per {
            Per::Event => Region::Header,
            _ if wanted && self.chain.options.keep != Keep::Decisions => Region::Output,
            _ => return self.array(len),
        };
        let view = self.view::<T>(region, len);
        if view.byte_range().len() > u32::MAX as usize {
            self.error = Some(Error::TooLarge { elements: len });
        }
        self.outputs.push(Output { bytes: view.cast(), element: size_of::<T>(), per, own });
        view
    }

    pub(super) fn count(&mut self) -> Count {
        Count { word: self.zeroed(1), factor: 1 }
    }

    pub(super) fn offsets(&mut self, region: Region, len: Count, capacity: usize) -> Offsets {
        let tiles = capacity / TILE as usize + 1;
        Offsets {
            values: self.view(region, capacity + 1),
            len,
            total: self.count(),
            tiles: self.array(if tiles > 1 { tiles } else { 0 }),
        }
    }

    /// The views of `D`, which then lives at least as long as the data being placed. Unlike a stage's
    /// inputs, this is not checked.
    pub(super) fn get<D: Data<S>>(&mut self) -> D {
        let id = TypeId::of::<D>();
        if let Some(open) = self.open.last_mut() {
            open.1.push(id);
        }
        find(&self.placed).unwrap_or_else(|| {
            self.open.push((id, Vec::new()));
            let views = D::place(self);
            let borrows = self.open.pop().map(|open| open.1).unwrap_or_default();
            self.placed.push(Placed { id, name: D::name(), views: Box::new(views), borrows });
            views
        })
    }

    fn place_all(&mut self) -> Result<View<u64>, Error> {
        (self.next_array, self.placed, self.outputs) = (0, Vec::new(), Vec::new());
        let shortage = self.zeroed(Capacity::COUNT + 2);
        for kind in self.chain.sequence.outlines().flat_map(|stage| &stage.outputs) {
            (kind.place)(self);
        }
        self.error.take().map_or(Ok(shortage), Err)
    }
}

impl<S: Real> vecmem::Placer for Placer<'_, S> {
    type Error = std::convert::Infallible;

    fn place<T>(&mut self, len: usize) -> Result<View<T>, Self::Error> {
        Ok(self.array(len))
    }
}

fn find<D: Copy + 'static>(placed: &[Placed]) -> Option<D> {
    placed.iter().find(|data| data.id == TypeId::of::<D>())?.views.downcast_ref().copied()
}

/// The views of one arena.
#[derive(Debug)]
pub struct Plan {
    pub(super) shortage: View<u64>,
    pub(super) outputs: Vec<Output>,
    pub(super) ends: Ends,
    pub(super) report: MemoryPlan,
    placed: Vec<Placed>,
}

impl Plan {
    pub(super) fn new<S: Real>(chain: &Chain<S>, room: &Room) -> Result<Self, Error> {
        let (arrays, next_array, placed, open, outputs, error) = Default::default();
        let mut placer = Placer { chain, room, arrays, next_array, placed, open, outputs, error };
        placer.place_all()?;
        let lives = allocation::lives(&chain.sequence, &placer.placed);
        let ends = allocation::allocate(&mut placer.arrays, &lives);
        let shortage = placer.place_all()?;
        let report =
            MemoryPlan::new(&chain.sequence, &placer.placed, &placer.arrays, &lives, ends.all);
        Ok(Self { shortage, outputs: placer.outputs, ends, report, placed: placer.placed })
    }

    /// The views of `D`, if a stage makes it.
    pub(super) fn find<D: Copy + 'static>(&self) -> Option<D> {
        find(&self.placed)
    }

    pub(super) fn get<D: Copy + 'static>(&self) -> D {
        self.find().expect("the sequence has been checked")
    }
}
