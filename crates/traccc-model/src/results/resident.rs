//! Results that stay where the kernels have written them.

use std::ops::Range;

use vecmem::{Plain, View};

use super::collect::in_precision;
use super::{Counts, Decision, EventOutputs, Outputs, Precise, Precision};
use crate::records::{self, DecisionRecord};

/// Where an arena is.
#[derive(Clone, Copy, Debug)]
enum Place<'a> {
    Host(&'a Outputs<'a>),
    Device { ordinal: usize, address: u64 },
}

impl<'a> EventOutputs<'a> {
    /// Returns a view of the event's results in their arena. `device` has the number of the GPU and the
    /// arena's address there, unless the arena is in host memory.
    pub fn to_resident(&self, device: Option<(usize, u64)>) -> Resident<'a> {
        let parts = in_precision!(self.precision, S => [
            self.returned::<records::Track<S>>(),
            self.returned::<records::Hit<S>>(),
            self.returned::<records::PrimaryVertexRecord<S>>(),
        ]);
        let on_device = device.map(|(ordinal, address)| Place::Device { ordinal, address });
        Resident {
            number: self.event.number,
            counts: self.counts(),
            verdict: self.verdict(),
            precision: self.precision,
            place: on_device.unwrap_or(Place::Host(self.memory)),
            arrays: parts.map(|part| {
                part.map(|part| (part.bytes, part.elements.clone())).unwrap_or_default()
            }),
        }
    }
}

/// An event's results in the arena that they were computed in, which the next batch will overwrite.
///
/// Each array is of the kernels' own records. It is `None` if `S` is not the chain's precision, and
/// empty if its stage did not run.
#[derive(Debug)]
pub struct Resident<'a> {
    number: u64,
    counts: Counts,
    verdict: Option<DecisionRecord>,
    precision: Precision,
    place: Place<'a>,
    /// Of tracks, hits and primary vertices: the batch's array, and the event's elements of it.
    arrays: [(View<u8>, Range<usize>); 3],
}

impl<'a> Resident<'a> {
    /// The event's number.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// How much of everything there was.
    pub fn counts(&self) -> &Counts {
        &self.counts
    }

    /// If the chain went on to selections.
    pub fn decision(&self) -> Option<Decision> {
        self.verdict.map(Decision)
    }

    /// The number of the GPU that has the arrays, in its primary context; or `None` for the host.
    pub fn device(&self) -> Option<usize> {
        if let Place::Device { ordinal, .. } = self.place { Some(ordinal) } else { None }
    }

    /// The tracks.
    pub fn tracks<S: Precise>(&self) -> Option<ResidentArray<'a, records::Track<S>>> {
        self.array::<S, _>(0)
    }

    /// Their hits. Some slots between those of two tracks are unused.
    pub fn hits<S: Precise>(&self) -> Option<ResidentArray<'a, records::Hit<S>>> {
        self.array::<S, _>(1)
    }

    /// The primary vertices.
    pub fn primary_vertices<S: Precise>(
        &self,
    ) -> Option<ResidentArray<'a, records::PrimaryVertexRecord<S>>> {
        self.array::<S, _>(2)
    }

    fn array<S: Precise, T: Plain>(&self, index: usize) -> Option<ResidentArray<'a, T>> {
        let (bytes, own) = self.arrays.get(index).filter(|_| S::PRECISION == self.precision)?;
        let (address, on_host) = match self.place {
            Place::Host(outputs) => {
                // An array that is not there is not aligned either.
                let all = bytemuck::try_cast_slice(outputs.slice(*bytes)).unwrap_or_default();
                let records: &[T] = &all[own.clone()];
                (records.as_ptr().expose_provenance() as u64, Some(records))
            }
            Place::Device { address, .. } => {
                (address + (bytes.byte_range().start + own.start * size_of::<T>()) as u64, None)
            }
        };
        Some(ResidentArray { address, len: own.len(), on_host })
    }
}

/// Records in a GPU's memory, or in the host's.
#[derive(Clone, Copy, Debug)]
pub struct ResidentArray<'a, T> {
    address: u64,
    len: usize,
    on_host: Option<&'a [T]>,
}

impl<'a, T> ResidentArray<'a, T> {
    /// That of the first. On a GPU it is a `CUdeviceptr`.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The records, unless they are on a GPU.
    pub fn on_host(&self) -> Option<&'a [T]> {
        self.on_host
    }
}
