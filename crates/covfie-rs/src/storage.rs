//! The innermost layers, which hold the values.

use vecmem::{ConstArena, Plain, View};

use crate::Field;

/// A field that has the same value everywhere.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Constant<V>(pub V);

impl<Point, V: Copy> Field<Point> for Constant<V> {
    type Value = V;

    #[inline(always)]
    fn at(&self, _: ConstArena<'_>, _: Point) -> V {
        self.0
    }
}

/// A storage layer whose values are an array in an arena, looked up by index.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Array<V>(pub View<V>);

impl<V: Plain> Field<u32> for Array<V> {
    type Value = V;

    #[inline(always)]
    fn at(&self, arena: ConstArena<'_>, index: u32) -> V {
        self.0.get(arena, index)
    }
}
