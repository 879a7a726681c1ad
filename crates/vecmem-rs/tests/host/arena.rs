//! Views, layouts and images on the host.

use vecmem::{Buffer, Error, Host, Image, Layout};

#[test]
fn arrays_follow_each_other_on_cache_lines() {
    let mut layout = Layout::starting_at(1);
    let (first, second) = (layout.view::<u32>(33).unwrap(), layout.view::<u8>(3).unwrap());
    assert_eq!((first.byte_range(), second.byte_range()), (128..260, 384..387));
    assert_eq!(layout.bytes(), 512);
}

#[test]
fn an_oversized_layout_is_an_error() {
    assert!(matches!(Layout::new().view::<u8>(1 << 32), Err(Error::TooLarge { .. })));
    assert!(matches!(Layout::new().view::<[u8; 64]>(1 << 31), Err(Error::TooLarge { .. })));
}

#[test]
fn a_full_append_buffer_says_how_much_it_needed() {
    let mut layout = Layout::new();
    let list = layout.append_view::<u32>(2).unwrap();
    let mut buffer = Buffer::new(Host, layout.bytes()).unwrap();
    let arena = buffer.arena();
    list.push(arena, 7);
    list.push(arena, 8);
    assert_eq!(list.len(arena), Some(2));
    list.push(arena, 9);
    assert_eq!((list.len(arena), list.requested.get(arena, 0)), (None, 3));
    assert_eq!(buffer.slice(list.items), [7, 8]);
}

#[test]
fn views_of_an_image_survive_its_growth() {
    let mut image = Image::new().unwrap();
    let nothing = image.push::<f32>(&[]).unwrap();
    let rows = image.push_jagged(&[vec![1u32, 2], vec![], vec![3]]).unwrap();
    image.push(&vec![0.5f64; 10_000]).unwrap();
    let arena = image.arena();
    let row = |r| rows.row(arena, r).map(|i| rows.items.get(arena, i)).collect::<Vec<_>>();
    assert_eq!([row(0), row(1), row(2)], [vec![1, 2], vec![], vec![3]]);
    assert!(nothing.is_empty());
}

#[test]
fn an_array_of_an_image_is_overwritten_in_place() {
    let mut image = Image::new().unwrap();
    let (first, second) = (image.push(&[1u8, 2]).unwrap(), image.push(&[3u8]).unwrap());
    image.slice_mut(first).copy_from_slice(&[8, 9]);
    assert_eq!(image.as_bytes()[first.byte_range()], [8, 9]);
    assert_eq!(second.get(image.arena(), 0), 3);
}

#[test]
#[should_panic(expected = "past its view")]
fn the_host_checks_indices() {
    let mut image = Image::new().unwrap();
    image.push(&[1u32]).unwrap().get(image.arena(), 1);
}

#[test]
#[should_panic(expected = "past its arena")]
fn the_host_checks_views_of_another_arena() {
    let view = Layout::new().view::<u32>(1000).unwrap();
    view.get(Buffer::new(Host, 16).unwrap().const_arena(), 0);
}
