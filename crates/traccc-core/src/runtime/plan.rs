//! Decides where each array of a batch lies in its arena.
//!
//! Each kind of [`Data`] asks for its arrays, and the sequence tells during which stages it is in use.
//! Arrays that the host reads or writes come first. The others share memory where their lifetimes do not
//! overlap.

use std::any::{Any, TypeId};
use std::marker::PhantomData;

use algebra::Real;
use traccc_model::records::Seed;
use traccc_model::results::OutputKey;
use traccc_model::{Error, Keep};
use vecmem::{Layout, View};

use super::allocation::{self, Array, Ends};
use super::outputs::Output;
use super::{Chain, Constant, Data, InputWriter, MemoryPlan, Region, Rows, Setup};
use crate::kernel::{Capacity, DeviceCount, FLAGS};

/// A buffer whose size is known only once the kernels have run. If a batch overflows it, the batch runs
/// again in a larger arena.
#[derive(Debug)]
pub(crate) struct GrowingBuffer {
    /// Its name, which no other buffer may have.
    pub name: &'static str,
    /// Its initial capacity, in elements for each cell of the input: for the default search, and for a wider one
    /// such as that of the preset `full`. It suits the built-in detector, and affects no result.
    pub per_cell: [f64; 2],
}

/// How much an arena holds.
#[derive(Clone, Debug, Default)]
pub(crate) struct Room {
    pub events: usize,
    /// The modules that have cells, summed over the events.
    pub active_modules: usize,
    pub cells: usize,
    /// The words of raw records.
    pub words: usize,
    /// The measurements of events that the caller supplies in that form.
    pub input_measurements: usize,
    /// The seeds or tracks that the caller supplies, each as a list of hits.
    pub lists: usize,
    /// The hits of those lists.
    pub list_hits: usize,
    /// The regions of interest.
    pub regions: usize,
    /// The number of cells that [`GrowingBuffer::per_cell`] is multiplied by.
    pub sizing_cells: usize,
    /// Whether the settings allow seeding more work than the default ones.
    pub is_search_wide: bool,
    /// The capacity of each buffer that has overflowed, by its name.
    pub grown: Vec<(&'static str, usize)>,
}

impl Room {
    pub fn capacity(&self, buffer: &GrowingBuffer) -> usize {
        let grown = self.grown.iter().filter(|(name, _)| *name == buffer.name);
        let guess =
            (buffer.per_cell[usize::from(self.is_search_wide)] * self.sizing_cells as f64) as usize;
        grown.map(|&(_, capacity)| capacity).fold(guess, usize::max)
    }
}

type WriteInput = fn(&dyn Any, &mut InputWriter<'_>) -> Result<(), Error>;

/// The views of one kind of data.
#[derive(Debug)]
pub(super) struct Placed {
    pub id: TypeId,
    pub name: &'static str,
    /// The other types of data whose arrays this one refers to, and so keeps alive.
    pub borrows: Vec<TypeId>,
    views: Box<dyn Any + Send + Sync>,
    write_input: WriteInput,
}

/// The arrays that have been handed out so far.
#[derive(Debug, Default)]
pub(super) struct Placement {
    arrays: Vec<Array>,
    next_array: usize,
    placed: Vec<Placed>,
    /// The data that are being placed, each with what it has borrowed.
    open: Vec<(TypeId, Vec<TypeId>)>,
    outputs: Vec<Output>,
    demands: Vec<(&'static GrowingBuffer, View<u64>)>,
    event_words: View<u64>,
    counters: View<u32>,
    error: Option<vecmem::Error>,
}

impl Placement {
    fn view<T>(&mut self, region: Region, len: usize) -> View<T> {
        if self.next_array == self.arrays.len() {
            let owner = self.open.last().map_or(TypeId::of::<()>(), |open| open.0);
            let bytes = len.saturating_mul(size_of::<T>());
            self.arrays.push(Array { owner, region, bytes, start: 0 });
        }
        self.next_array += 1;
        let view = Layout::starting_at(self.arrays[self.next_array - 1].start).view(len);
        view.unwrap_or_else(|error| {
            self.error = Some(error);
            View::default()
        })
    }

    /// Places the outputs of every stage, and returns the view of the batch's flags for halting and urgency.
    fn place_all(&mut self, chain: &Chain, room: &Room) -> Result<View<u64>, vecmem::Error> {
        *self = Self { arrays: std::mem::take(&mut self.arrays), ..Self::default() };
        let flags = self.view(Region::Header, FLAGS);
        self.counters = self.view(Region::Header, room.events * super::outputs::COUNTERS);
        for kind in chain.sequence.stages().iter().flat_map(|stage| &stage.outputs) {
            (kind.place)(self, chain, room);
        }
        self.error.take().map_or(Ok(flags), Err)
    }
}

/// Hands out arrays to [`Data::place`].
///
/// All data are placed twice: once to learn their sizes, and then at the offsets that those have led to.
pub struct Placer<'a, S: Real> {
    placement: &'a mut Placement,
    chain: &'a Chain,
    pub(crate) room: &'a Room,
    precision: PhantomData<S>,
}

impl<'a, S: Real> Placer<'a, S> {
    pub(super) fn new(placement: &'a mut Placement, chain: &'a Chain, room: &'a Room) -> Self {
        Self { placement, chain, room, precision: PhantomData }
    }

    /// Returns the most events that the arena will hold.
    pub fn events(&self) -> usize {
        self.room.events
    }

    /// Returns an array that stays where the kernels run. What it holds at first is unspecified.
    pub fn array<T>(&mut self, len: usize) -> View<T> {
        self.view(Region::Device, len)
    }

    /// Returns an array that is zero at the start of each batch.
    pub fn zeroed<T>(&mut self, len: usize) -> View<T> {
        self.view(Region::Header, len)
    }

    pub(crate) fn setup(&self) -> &'a Setup {
        self.chain.setup()
    }

    /// Returns a constant, which must be among the inputs of some stage.
    pub(crate) fn constant<T: Constant>(&self) -> T {
        self.chain.constant()
    }

    /// Returns whether a stage of the sequence makes the data `D`.
    pub(crate) fn is_made<D: 'static>(&self) -> bool {
        self.chain.sequence.makes(TypeId::of::<D>())
    }

    pub(crate) fn view<T>(&mut self, region: Region, len: usize) -> View<T> {
        self.placement.view(region, len)
    }

    /// Returns a counter that is zero at the start of each batch, for the host or a kernel to fill.
    pub(crate) fn count(&mut self) -> DeviceCount {
        DeviceCount { word: self.zeroed(1), factor: 1 }
    }

    /// Returns the counters of all events.
    pub(crate) fn counters(&self) -> View<u32> {
        self.placement.counters
    }

    /// Returns the number of elements that `buffer` has room for.
    pub(crate) fn capacity(&self, buffer: &GrowingBuffer) -> usize {
        self.room.capacity(buffer)
    }

    /// Returns a word in which kernels tell how many elements they need of `buffer`.
    pub(crate) fn demand(&mut self, buffer: &'static GrowingBuffer) -> Capacity {
        let needed = self.zeroed(1);
        self.placement.demands.push((buffer, needed));
        Capacity { needed }
    }

    /// Has the back end copy the events' cells or raw bytes into `view`.
    pub(crate) fn receive_event_words(&mut self, view: View<u64>) {
        self.placement.event_words = view;
    }

    /// Returns the array of the record `T`, which goes back to the host if it `is_wanted`. `rows` tells which
    /// elements belong to which event.
    pub(crate) fn output<T: 'static>(
        &mut self,
        is_wanted: bool,
        rows: Rows,
        len: usize,
    ) -> View<T> {
        // The seeds are returned with the candidates that they led to.
        let is_wanted = is_wanted
            || self.setup().options.candidates && TypeId::of::<T>() == TypeId::of::<Seed>();
        self.keyed_output(OutputKey::Records(TypeId::of::<T>()), is_wanted, rows, len)
    }

    pub(crate) fn keyed_output<T>(
        &mut self,
        key: OutputKey,
        is_wanted: bool,
        rows: Rows,
        len: usize,
    ) -> View<T> {
        let region = match rows {
            Rows::Events => Region::Header,
            _ if is_wanted && self.setup().options.keep != Keep::Decisions => Region::Output,
            _ => Region::Device,
        };
        let (view, is_returned) = (self.view::<T>(region, len), region != Region::Device);
        if is_returned && view.byte_range().len() > u32::MAX as usize {
            self.placement.error = Some(vecmem::Error::TooLarge { elements: len });
        }
        let bytes = if is_returned { view.cast() } else { View::default() };
        let output = Output { key, bytes, element_size: size_of::<T>(), rows, is_returned };
        self.placement.outputs.push(output);
        view
    }

    /// Makes each element of the output array that was placed last consist of `values` consecutive values.
    pub(crate) fn widen_elements(&mut self, values: usize) {
        if let Some(last) = self.placement.outputs.last_mut() {
            last.element_size *= values;
        }
    }

    /// Adds another range of elements for each event to the output array that was placed last.
    pub(crate) fn more_rows(&mut self, rows: Rows) {
        let outputs = &mut self.placement.outputs;
        outputs.extend(outputs.last().map(|&last| Output { rows, ..last }));
    }

    /// Returns the views of `D`, which then stays in use at least as long as the data being placed. Unlike
    /// a stage's inputs, this is not checked against the sequence.
    pub(crate) fn get<D: Data<S>>(&mut self) -> D {
        let id = TypeId::of::<D>();
        if let Some(open) = self.placement.open.last_mut() {
            open.1.push(id);
        }
        find(&self.placement.placed).unwrap_or_else(|| {
            self.placement.open.push((id, Vec::new()));
            let views = D::place(self);
            let borrows = self.placement.open.pop().map(|open| open.1).unwrap_or_default();
            self.placement.placed.push(Placed {
                id,
                name: D::kind().name,
                borrows,
                views: Box::new(views.clone()),
                write_input: |views, input| {
                    views.downcast_ref::<D>().map_or(Ok(()), |data| data.write_input(input))
                },
            });
            views
        })
    }
}

impl<S: Real> vecmem::Placer for Placer<'_, S> {
    type Error = std::convert::Infallible;

    fn place<T>(&mut self, len: usize) -> Result<View<T>, Self::Error> {
        Ok(self.array(len))
    }
}

fn find<D: Clone + 'static>(placed: &[Placed]) -> Option<D> {
    placed.iter().find(|data| data.id == TypeId::of::<D>())?.views.downcast_ref().cloned()
}

/// The views of all arrays in one arena.
#[derive(Debug)]
pub struct Plan {
    pub(super) flags: View<u64>,
    pub(super) counters: View<u32>,
    pub(super) event_words: View<u64>,
    pub(super) outputs: Vec<Output>,
    /// The words in which kernels tell what they need of each growing buffer.
    pub(super) demands: Vec<(&'static GrowingBuffer, View<u64>)>,
    /// The byte offset at which each [`Region`] ends.
    pub(super) ends: Ends,
    pub(super) report: MemoryPlan,
    placed: Vec<Placed>,
}

impl Plan {
    pub(super) fn new(chain: &Chain, room: &Room) -> Result<Self, vecmem::Error> {
        let mut placement = Placement::default();
        placement.place_all(chain, room)?;
        let lifetimes = allocation::lifetimes(&chain.sequence, &placement.placed);
        let ends = allocation::allocate(&mut placement.arrays, &lifetimes);
        let flags = placement.place_all(chain, room)?;
        let Placement { arrays, placed, outputs, demands, event_words, counters, .. } = placement;
        let report = MemoryPlan::new(&chain.sequence, &placed, &arrays, &lifetimes, ends.all);
        Ok(Self { flags, counters, event_words, outputs, demands, ends, report, placed })
    }

    /// Returns the views of `D`, if it has been placed.
    pub(super) fn find<D: Clone + 'static>(&self) -> Option<D> {
        find(&self.placed)
    }

    /// Lets each kind of data write what it takes from the events.
    pub(super) fn write_inputs(&self, input: &mut InputWriter<'_>) -> Result<(), Error> {
        self.placed.iter().try_for_each(|data| (data.write_input)(&*data.views, input))
    }
}
