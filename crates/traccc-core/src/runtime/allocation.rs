//! Assigns each array its offset in the arena. Arrays whose lifetimes do not overlap share memory.

use std::any::TypeId;
use std::cmp::Reverse;
use std::collections::HashMap;

use vecmem::Layout;

use super::plan::Placed;
use super::sequence::Sequence;

/// The regions of an arena, in the order in which they lie in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Region {
    /// Counts and flags. The host zeroes them, apart from the counts of its input, and reads them back after
    /// every batch.
    Header,
    /// Results, which the host reads.
    Output,
    /// Input that the host writes.
    Input,
    /// Input that the back end copies from the events' own memory. If that memory is not pinned, the copy
    /// goes through the host's side of the arena, the part that the host can access.
    Staged,
    /// Input that is copied directly from the events' own memory.
    Fetched,
    /// Working arrays, which only kernels access.
    Device,
}

/// One array in the arena. `owner` is the kind of data that it belongs to, and `start` its offset in bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Array {
    pub owner: TypeId,
    pub region: Region,
    pub bytes: usize,
    pub start: usize,
}

impl Array {
    /// Returns the first aligned offset after this array.
    fn end(&self) -> usize {
        Layout::starting_at(self.start + self.bytes).bytes()
    }
}

/// The offsets at which the regions of an arena end, in bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ends {
    pub header: usize,
    pub output: usize,
    pub input: usize,
    pub staged: usize,
    /// The end of `Region::Device`, which is the size of the whole arena.
    pub all: usize,
}

/// For each kind of data, whether it is live in each stage.
pub(super) type Lifetimes = HashMap<TypeId, Vec<bool>>;

/// Returns the lifetime of each kind of data: from the stage that makes it to the last stage that uses it, or
/// that uses other data which refer to its arrays ("borrow" it).
pub(super) fn lifetimes(sequence: &Sequence, placed: &[Placed]) -> Lifetimes {
    let stages = sequence.stages().len();
    let mut lifetimes: Lifetimes =
        placed.iter().map(|data| (data.id, vec![false; stages])).collect();
    let mut made = HashMap::new();
    for (index, stage) in sequence.stages().iter().enumerate() {
        for kind in stage.outputs.iter().filter(|kind| kind.is_remade) {
            if stage.inputs.iter().all(|input| input.id != kind.id) {
                made.insert(kind.id, index);
            }
        }
        for kind in stage.inputs.iter().chain(&stage.outputs) {
            let first = *made.entry(kind.id).or_insert(index);
            lifetimes.entry(kind.id).and_modify(|lifetime| lifetime[first..=index].fill(true));
        }
    }
    // A borrower is listed after all that it borrows, so the reverse order also covers indirect borrows.
    for data in placed.iter().rev() {
        let own = lifetimes[&data.id].clone();
        for &id in &data.borrows {
            lifetimes
                .entry(id)
                .and_modify(|lifetime| lifetime.iter_mut().zip(&own).for_each(|(a, b)| *a |= b));
        }
    }
    lifetimes
}

/// Sets the start of each array, and returns where the regions end. The arrays of [`Region::Device`] are
/// placed largest first, each in the lowest gap that is free for its whole lifetime.
pub(super) fn allocate(arrays: &mut [Array], lifetimes: &Lifetimes) -> Ends {
    let mut next = 0;
    let [header, output, input, staged, fetched] =
        [Region::Header, Region::Output, Region::Input, Region::Staged, Region::Fetched].map(
            |region| {
                for array in arrays.iter_mut().filter(|array| array.region == region) {
                    array.start = next;
                    next = array.end();
                }
                next
            },
        );
    let mut rest: Vec<_> =
        arrays.iter_mut().filter(|array| array.region == Region::Device).collect();
    rest.sort_by_key(|array| Reverse(array.bytes));
    // The arrays that have been placed, sorted by their starts.
    let mut done: Vec<Array> = Vec::new();
    for array in rest {
        let own = &lifetimes[&array.owner];
        array.start = fetched;
        for other in &done {
            let lifetimes_overlap = own.iter().zip(&lifetimes[&other.owner]).any(|(a, b)| a & b);
            if lifetimes_overlap && other.start < array.end() {
                array.start = array.start.max(other.end());
            }
        }
        done.insert(done.partition_point(|other| other.start <= array.start), *array);
    }
    let all = done.iter().map(Array::end).max().unwrap_or(fetched);
    Ends { header, output, input, staged, all }
}

#[test]
fn only_arrays_whose_lifetimes_do_not_overlap_share_memory() {
    let owners =
        [TypeId::of::<u8>(), TypeId::of::<u16>(), TypeId::of::<u32>(), TypeId::of::<u64>()];
    let (mut rng, mut saved) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..200 {
        let lifetime = |owner| (owner, (0..4).map(|_| rng.u8(..3) == 0).collect());
        let lifetimes: Lifetimes = owners.map(lifetime).into();
        let mut arrays = [(); 12].map(|()| Array {
            owner: owners[rng.usize(..4)],
            region: [Region::Output, Region::Device, Region::Device][rng.usize(..3)],
            bytes: 128 * rng.usize(..20),
            start: 0,
        });
        let all = allocate(&mut arrays, &lifetimes).all;
        for (i, a) in arrays.iter().enumerate() {
            assert!(a.end() <= all);
            for b in arrays[..i].iter().filter(|b| a.start.max(b.start) < a.end().min(b.end())) {
                assert!(a.region == Region::Device && b.region == Region::Device);
                assert!(
                    lifetimes[&a.owner].iter().zip(&lifetimes[&b.owner]).all(|(a, b)| !(a & b))
                );
            }
        }
        saved += arrays.iter().map(|array| array.bytes).sum::<usize>() - all;
    }
    assert!(saved > 200_000);
}
