//! Allocation that reports a shortage of memory instead of aborting.

/// Returns an empty vector with capacity for `len` elements, or `None` if it cannot be allocated.
pub(crate) fn try_with_capacity<T>(len: usize) -> Option<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(len).ok().map(|()| vector)
}
