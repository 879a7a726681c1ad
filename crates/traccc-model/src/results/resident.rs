//! Results that stay where the kernels have written them.

use std::ffi::c_void;
use std::ops::Range;

use vecmem::{Plain, View};

use super::precision::in_precision;
use super::{Counts, Decision, EventOutputs, Outputs, Precise, Precision};
use crate::records::{self, DecisionRecord};

/// The memory that a batch's arena is in: the host's, or a GPU's.
#[derive(Clone, Copy, Debug)]
enum Location<'a> {
    Host(&'a Outputs<'a>),
    Device(DeviceArena),
}

/// The place of an arena on a GPU.
#[derive(Clone, Copy, Debug)]
pub struct DeviceArena {
    /// The number of the GPU.
    pub ordinal: usize,
    /// The arena's address, or on OpenCL its offset in its buffer.
    pub address: u64,
    /// The exposed address of the buffer's handle, on OpenCL.
    pub opencl_buffer: Option<usize>,
}

impl<'a> EventOutputs<'a> {
    /// Returns a view of the event's results in their arena. `device` is `None` if they are in host
    /// memory.
    pub fn to_resident(&self, device: Option<DeviceArena>) -> Resident<'a> {
        let parts = in_precision!(self.precision, S => [
            self.returned::<records::Track<S>>(),
            self.returned::<records::Hit<S>>(),
            self.returned::<records::PrimaryVertexRecord<S>>(),
        ]);
        Resident {
            number: self.event.number(),
            counts: self.counts(),
            decision: self.decision(),
            precision: self.precision,
            location: device.map_or(Location::Host(self.memory), Location::Device),
            arrays: parts.map(|part| {
                part.map(|part| (part.bytes, part.elements.clone())).unwrap_or_default()
            }),
        }
    }
}

/// An event's results in the memory that they were computed in, which the next batch will
/// overwrite.
///
/// Each array holds the kernels' own [records]. An accessor returns `None` if `S` is not
/// the precision of the reconstruction, and an empty array if its stage did not run.
#[derive(Debug)]
pub struct Resident<'a> {
    number: u64,
    counts: Counts,
    decision: Option<DecisionRecord>,
    precision: Precision,
    location: Location<'a>,
    /// For tracks, hits and primary vertices in turn: the batch's array, and the event's range in
    /// it.
    arrays: [(View<u8>, Range<usize>); 3],
}

impl<'a> Resident<'a> {
    /// Returns the event's number.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Returns the number of objects that each stage made, and how often a work limit was reached.
    pub fn counts(&self) -> &Counts {
        &self.counts
    }

    /// Returns the trigger decision, or `None` if the selections did not run.
    pub fn decision(&self) -> Option<Decision> {
        self.decision.map(Decision)
    }

    /// Returns the number of the GPU that holds the arrays, or `None` if the host holds them. With CUDA they
    /// are in the GPU's primary context.
    pub fn device(&self) -> Option<usize> {
        if let Location::Device(arena) = self.location { Some(arena.ordinal) } else { None }
    }

    /// Returns the `cl_mem` that holds the arrays, if they are on an OpenCL device. `clGetMemObjectInfo` gives
    /// its context.
    pub fn opencl_buffer(&self) -> Option<*mut c_void> {
        let Location::Device(arena) = self.location else { return None };
        arena.opencl_buffer.map(std::ptr::with_exposed_provenance_mut)
    }

    /// Returns the array of fitted tracks, or `None` if `S` is the wrong precision.
    pub fn tracks<S: Precise>(&self) -> Option<ResidentArray<'a, records::Track<S>>> {
        self.array::<S, _>(0)
    }

    /// Returns the array of the tracks' hits, or `None` if `S` is the wrong precision. There may be
    /// unused elements between the hits of two tracks.
    pub fn hits<S: Precise>(&self) -> Option<ResidentArray<'a, records::Hit<S>>> {
        self.array::<S, _>(1)
    }

    /// Returns the array of primary vertices, or `None` if `S` is the wrong precision.
    pub fn primary_vertices<S: Precise>(
        &self,
    ) -> Option<ResidentArray<'a, records::PrimaryVertexRecord<S>>> {
        self.array::<S, _>(2)
    }

    fn array<S: Precise, T: Plain>(&self, index: usize) -> Option<ResidentArray<'a, T>> {
        let (bytes, elements) =
            self.arrays.get(index).filter(|_| S::PRECISION == self.precision)?;
        let (address, on_host) = match self.location {
            Location::Host(outputs) => {
                // The empty view of an absent array may be misaligned, so the cast can fail.
                let all = bytemuck::try_cast_slice(outputs.slice(*bytes)).unwrap_or_default();
                let records: &[T] = &all[elements.clone()];
                (records.as_ptr().expose_provenance() as u64, Some(records))
            }
            Location::Device(DeviceArena { address, .. }) => (
                address + (bytes.byte_range().start + elements.start * size_of::<T>()) as u64,
                None,
            ),
        };
        Some(ResidentArray { address, len: elements.len(), on_host })
    }
}

/// An array of records in the memory of a GPU or of the host.
#[derive(Clone, Copy, Debug)]
pub struct ResidentArray<'a, T> {
    address: u64,
    len: usize,
    on_host: Option<&'a [T]>,
}

impl<'a, T> ResidentArray<'a, T> {
    /// Returns the address of the first record. With CUDA it is a device pointer, and with OpenCL the
    /// offset in bytes within the [`opencl_buffer`](Resident::opencl_buffer).
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Returns the number of records.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Returns whether the array has no records.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns the records as a slice, or `None` if they are on a GPU.
    pub fn on_host(&self) -> Option<&'a [T]> {
        self.on_host
    }
}
