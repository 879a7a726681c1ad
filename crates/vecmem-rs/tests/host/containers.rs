//! Tests of each container against the equivalent `Vec`.

use vecmem::{
    AppendBuffer, CachingPool, Container, Error, Host, Instrumented, JaggedVector, SoaVector,
    Vector,
};

use crate::common::{Hit, for_seeds, hits, length, numbers, rows};

#[test]
fn a_vector_changes_as_a_vec_does() {
    let pool = CachingPool::new(Host);
    for_seeds(100, |rng| {
        let mut model = numbers(rng, 6);
        let mut vector = Vector::from_slice(&pool, &model).unwrap();
        for _ in 0..40 {
            let (len, item, items) = (length(rng, 9), rng.u32(..), numbers(rng, 8));
            match rng.u32(..5) {
                0 => {
                    model.push(item);
                    vector.push(item).unwrap();
                }
                1 => {
                    model.extend(&items);
                    vector.extend_from_slice(&items).unwrap();
                }
                2 => {
                    model.resize(len, item);
                    vector.resize(len, item).unwrap();
                }
                3 => {
                    model.truncate(len);
                    vector.truncate(len);
                }
                _ => {
                    vector.copy_from(&Vector::from_slice(Host, &items).unwrap()).unwrap();
                    model = items;
                }
            }
            assert_eq!(*vector, model);
            assert_eq!(*vector.to(Host).unwrap(), model);
        }
    });
}

#[test]
fn pushing_allocates_seldom() {
    let heap = Instrumented::new(Host);
    let mut vector = Vector::<u32, _>::zeroed(&heap, 0).unwrap();
    (0..10_000).try_for_each(|i| vector.push(i)).unwrap();
    assert!(heap.statistics().allocations <= 16);
}

#[test]
fn a_jagged_vector_and_its_view_have_the_rows_given() {
    let mut reused = JaggedVector::<u32, _>::with_row_lens(Host, &[]).unwrap();
    for_seeds(100, |rng| {
        let (model, heap) = (rows(rng), Instrumented::new(Host));
        reused.copy_from(&JaggedVector::from_rows(&heap, &model).unwrap()).unwrap();
        assert_eq!(heap.statistics().allocations, 1);
        assert_eq!(reused.rows().collect::<Vec<_>>(), model);
        assert_eq!(reused.item_count(), model.concat().len());

        let (view, arena) = (reused.view(), reused.const_arena());
        let row = |r| view.row(arena, r).map(|i| view.items.get(arena, i)).collect::<Vec<_>>();
        assert_eq!((0..view.row_count()).map(row).collect::<Vec<_>>(), model);
    });
}

#[test]
fn records_are_split_into_columns_and_gathered_again() {
    for_seeds(100, |rng| {
        let model = hits(rng);
        let soa = SoaVector::from_slice(Host, &model).unwrap().to(Host).unwrap();
        assert_eq!(soa.iter().collect::<Vec<_>>(), model);
        assert_eq!(soa.slice(soa.view().id), model.iter().map(|hit| hit.id).collect::<Vec<_>>());
        assert_eq!((soa.get(0), soa.get(model.len())), (model.first().copied(), None));
    });
}

#[test]
fn an_append_buffer_holds_all_or_says_what_it_needed() {
    for_seeds(100, |rng| {
        let room = length(rng, 7);
        let mut buffer = AppendBuffer::<u32, _>::with_capacity(Host, room).unwrap();
        for _ in 0..3 {
            let (model, view) = (numbers(rng, 7), buffer.view());
            model.iter().for_each(|&item| view.push(buffer.arena(), item));
            match buffer.to_vector(Host) {
                Ok(items) => assert_eq!([&*items, buffer.items().unwrap()], [&model; 2]),
                Err(Error::Overflow { requested, capacity }) => {
                    assert_eq!((requested as usize, capacity), (model.len(), room));
                    assert!(model.len() > room);
                }
                Err(error) => panic!("{error}"),
            }
            buffer.clear().unwrap();
        }
    });
}

#[test]
fn every_size_may_be_zero() {
    assert!(Vector::<u64, _>::zeroed(Host, 0).unwrap().to(Host).unwrap().is_empty());
    assert!(SoaVector::<Hit, _>::zeroed(Host, 0).unwrap().to(Host).unwrap().is_empty());
    assert_eq!(AppendBuffer::<u8, _>::with_capacity(Host, 0).unwrap().items().unwrap(), [0u8; 0]);
    assert_eq!(Container::with_layout(Host, |_| Ok(())).unwrap().to(Host).unwrap().bytes(), 0);
    for lens in [&[][..], &[0, 0]] {
        let jagged = JaggedVector::<u8, _>::with_row_lens(Host, lens).unwrap().to(Host).unwrap();
        assert_eq!(jagged.rows().map(<[u8]>::len).collect::<Vec<_>>(), lens);
    }
    let mut units = Vector::<(), _>::zeroed(Host, 2).unwrap();
    units.push(()).unwrap();
    assert_eq!(*units.to(Host).unwrap(), [(); 3]);
}

#[test]
fn sizes_that_no_view_can_have_are_errors() {
    let too_large = |error| matches!(error, Some(Error::TooLarge { .. }));
    for len in [1 << 32, usize::MAX] {
        assert!(too_large(Vector::<u8, _>::zeroed(Host, len).err()));
        assert!(too_large(Vector::from_slice(Host, &[1u8]).unwrap().resize(len, 0).err()));
        assert!(too_large(SoaVector::<Hit, _>::zeroed(Host, len).err()));
        assert!(too_large(AppendBuffer::<u8, _>::with_capacity(Host, len).err()));
        assert!(too_large(JaggedVector::<u8, _>::with_row_lens(Host, &[len, len]).err()));
    }
}
