//! Checking and packing the hit lists that the user gives.

use algebra::Real;
use vecmem::{Buffer, HostAccessible};

use super::sequence::GivenLists;
use super::{Chain, Error, Events, Given};
use crate::given::List;

/// The lists of `events`, and their hits.
pub(super) fn count<S: Real>(chain: &Chain<S>, events: Events<'_>) -> Result<[usize; 2], Error> {
    let most = match chain.options.given {
        None => return Ok([0; 2]),
        Some(Given::Seeds) => 3,
        Some(Given::Tracks) => chain.config.finding.max_hits as usize,
    };
    let lists = || events.iter().flat_map(|event| event.lists.iter().enumerate());
    match lists().find(|(_, list)| !(3..=most).contains(&list.len())) {
        Some((index, list)) => Err(Error::HitList(format!(
            "list {index} has {} hits; a seed has 3, and a track from 3 to `finding.max_hits`",
            list.len()
        ))),
        None => Ok([lists().count(), lists().map(|(_, list)| list.len()).sum()]),
    }
}

pub(super) fn pack(
    shared: &mut Buffer<impl HostAccessible>,
    given: GivenLists,
    events: Events<'_>,
) {
    let (mut lists, mut first) = (0, 0);
    for (index, event) in events.iter().enumerate() {
        for (place, list) in event.lists.iter().enumerate() {
            let outliers = event.outliers.get(place).copied().unwrap_or(0).into();
            shared.slice_mut(given.lists)[lists] =
                List { first: first as u32, len: list.len() as u32, event: index as u32, outliers };
            for (packed, &hit) in shared.slice_mut(given.hits)[first..].iter_mut().zip(list) {
                let place = match &event.measured {
                    Some(measured) => measured.places.get(hit).copied(),
                    None => u32::try_from(hit).ok(),
                };
                *packed = place.unwrap_or(u32::MAX);
            }
            (lists, first) = (lists + 1, first + list.len());
        }
    }
}
