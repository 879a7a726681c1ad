//! Structures of arrays (SoA): records stored with one array for each field.

use core::fmt;
use core::ops::Deref;

use crate::{Arena, ConstArena, View};

/// Anything that assigns offsets in an arena to arrays, such as a `Layout`. `Layout` needs `std`,
/// so [`Record`] uses this trait instead, and crates without `std` can declare records.
pub trait Placer {
    /// The error for an array that cannot be placed.
    type Error;

    /// Places an array of `len` elements.
    ///
    /// # Errors
    ///
    /// Fails if the array does not fit in the arena.
    fn place<T>(&mut self, len: usize) -> Result<View<T>, Self::Error>;
}

/// A struct that can be stored as a structure of arrays. [`soa!`](crate::soa!) implements it.
pub trait Record: Sized {
    /// A `#[repr(C)]` struct with a [`View`] for each field.
    type Columns: Copy;

    /// Places an array of `len` elements for each field.
    ///
    /// # Errors
    ///
    /// Fails if `placer` cannot place one of the arrays.
    fn place<P: Placer>(placer: &mut P, len: usize) -> Result<Self::Columns, P::Error>;

    /// Reads record `i` from the arrays of its fields.
    fn load(columns: Self::Columns, arena: ConstArena<'_>, i: u32) -> Self;

    /// Writes this record at index `i` of the arrays of its fields.
    fn store(self, columns: Self::Columns, arena: Arena<'_>, i: u32);
}

/// A view of records that are stored with one array for each field, so that neighbouring threads
/// that read one field read neighbouring addresses. It dereferences to the struct of those arrays,
/// its *columns*: if a record has a field `energy`, then `view.energy` is a [`View`].
#[repr(C)]
pub struct SoaView<T: Record> {
    columns: T::Columns,
    len: u32,
}

impl<T: Record> SoaView<T> {
    #[cfg(feature = "std")]
    pub(crate) fn place(layout: &mut crate::Layout, len: usize) -> Result<Self, crate::Error> {
        let too_large = |_| crate::Error::TooLarge { elements: len };
        Ok(Self { len: u32::try_from(len).map_err(too_large)?, columns: T::place(layout, len)? })
    }

    /// Returns the number of records.
    #[inline(always)]
    pub const fn len(self) -> u32 {
        self.len
    }

    /// Returns whether there are no records.
    #[inline(always)]
    pub const fn is_empty(self) -> bool {
        self.len == 0
    }

    /// Reads every field of record `i`.
    #[inline(always)]
    pub fn get<'a>(self, arena: impl Into<ConstArena<'a>>, i: u32) -> T {
        T::load(self.columns, arena.into(), i)
    }

    /// Writes every field of record `i`.
    #[inline(always)]
    pub fn set(self, arena: Arena<'_>, i: u32, record: T) {
        record.store(self.columns, arena, i);
    }
}

impl<T: Record> Deref for SoaView<T> {
    type Target = T::Columns;

    #[inline(always)]
    fn deref(&self) -> &T::Columns {
        &self.columns
    }
}

impl<T: Record> Clone for SoaView<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Record> Copy for SoaView<T> {}

impl<T: Record<Columns: fmt::Debug>> fmt::Debug for SoaView<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.columns.fmt(f)
    }
}

/// Declares a [`Record`] whose fields are [`Plain`](crate::Plain), and the struct of its *columns*,
/// which has a [`View`] for each field.
///
/// It needs no `std`, so the host and a kernel can share one declaration.
///
/// ```
/// vecmem::soa! {
///     /// A signal in a sensor.
///     #[derive(Clone, Copy, Debug, PartialEq)]
///     pub struct Hit {
///         /// The local position, in mm.
///         pub position: [f32; 2],
///         /// The layer that the sensor is in.
///         pub layer: u8,
///     }
///     /// The arrays of hits.
///     pub struct HitColumns;
/// }
///
/// let mut hits = vecmem::SoaVector::<Hit, _>::zeroed(vecmem::Host, 2)?;
/// let (view, arena) = (hits.view(), hits.arena());
/// view.set(arena, 0, Hit { position: [1.0, 2.0], layer: 3 });
/// view.layer.set(arena, 1, 4);
/// assert_eq!(hits.slice(view.layer), [3, 4]);
/// assert_eq!(hits.get(1), Some(Hit { position: [0.0; 2], layer: 4 }));
/// # Ok::<(), vecmem::Error>(())
/// ```
#[macro_export]
macro_rules! soa {
    (
        $(#[$record_meta:meta])*
        $record_vis:vis struct $record:ident {
            $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty),+ $(,)?
        }
        $(#[$columns_meta:meta])*
        $columns_vis:vis struct $columns:ident;
    ) => {
        $(#[$record_meta])*
        $record_vis struct $record {
            $($(#[$field_meta])* $field_vis $field: $type,)+
        }

        $(#[$columns_meta])*
        #[derive(Clone, Copy, Debug)]
        #[repr(C)]
        $columns_vis struct $columns {
            $(
                #[doc = concat!("The `", stringify!($field), "` of each record.")]
                $field_vis $field: $crate::View<$type>,
            )+
        }

        impl $crate::Record for $record {
            type Columns = $columns;

            fn place<__Placer: $crate::Placer>(
                placer: &mut __Placer,
                len: usize,
            ) -> ::core::result::Result<$columns, __Placer::Error> {
                ::core::result::Result::Ok($columns { $($field: placer.place(len)?,)+ })
            }

            #[inline(always)]
            fn load(columns: $columns, arena: $crate::ConstArena<'_>, i: u32) -> Self {
                Self { $($field: columns.$field.get(arena, i),)+ }
            }

            #[inline(always)]
            fn store(self, columns: $columns, arena: $crate::Arena<'_>, i: u32) {
                $(columns.$field.set(arena, i, self.$field);)+
            }
        }
    };
}
