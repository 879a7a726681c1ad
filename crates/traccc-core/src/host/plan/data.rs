//! What stages pass to each other.

use std::any::{TypeId, type_name};
use std::fmt;

use algebra::Real;
use bytemuck::Pod;
use vecmem::View;

use super::{Per, Placer, Plan};

/// The views of something that one stage makes and later ones use. A sequence knows it by its type.
pub trait Data<S: Real>: Copy + Send + Sync + 'static {
    /// Its name in errors and in the memory plan.
    const NAME: &'static str;
    /// Whether each stage that makes it begins anew, so that its memory is free in between.
    const IS_REMADE: bool = false;

    /// The same name, where it cannot be a constant.
    #[doc(hidden)]
    fn name() -> &'static str {
        Self::NAME
    }

    /// Asks for its arrays. For equal capacities it must ask for the same.
    fn place(placer: &mut Placer<'_, S>) -> Self;
}

/// A type of [`Data`], as a value.
pub struct Kind<S: Real> {
    pub(in crate::host) id: TypeId,
    pub(in crate::host) name: &'static str,
    pub(super) is_remade: bool,
    pub(super) place: fn(&mut Placer<'_, S>),
}

impl<S: Real> fmt::Debug for Kind<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// A tuple of up to eight [`Data`].
pub trait DataSet<S: Real> {
    #[doc(hidden)]
    fn kinds() -> Vec<Kind<S>>;
    #[doc(hidden)]
    fn of(plan: &Plan) -> Self;
}

macro_rules! data_sets {
    () => {
        impl<S: Real> DataSet<S> for () {
            fn kinds() -> Vec<Kind<S>> {
                Vec::new()
            }

            fn of(_: &Plan) -> Self {}
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<S: Real, $first: Data<S>, $($rest: Data<S>),*> DataSet<S> for ($first, $($rest),*) {
            fn kinds() -> Vec<Kind<S>> {
                vec![kind::<S, $first>(), $(kind::<S, $rest>()),*]
            }

            fn of(plan: &Plan) -> Self {
                (plan.get(), $(plan.get::<$rest>()),*)
            }
        }
        data_sets!($($rest)*);
    };
}

data_sets!(A B C D E F G H);

fn kind<S: Real, D: Data<S>>() -> Kind<S> {
    let place = |placer: &mut Placer<'_, S>| _ = placer.get::<D>();
    Kind { id: TypeId::of::<D>(), name: D::name(), is_remade: D::IS_REMADE, place }
}

/// A `T` for each track of the batch, which comes back as
/// [`Reconstruction::per_track`](crate::host::results::Reconstruction::per_track). The stage must write all.
#[derive(Clone, Copy, Debug)]
pub struct PerTrack<T>(pub View<T>);

/// A `T` for each event of the batch, which is zero at first and comes back as
/// [`Reconstruction::per_event`](crate::host::results::Reconstruction::per_event).
#[derive(Clone, Copy, Debug)]
pub struct PerEvent<T>(pub View<T>);

macro_rules! own_data {
    ($name:ident, $per:ident, $capacity:ident) => {
        impl<S: Real, T: Pod> Data<S> for $name<T> {
            const NAME: &'static str = stringify!($name);

            fn name() -> &'static str {
                type_name::<T>()
            }

            fn place(placer: &mut Placer<'_, S>) -> Self {
                Self(placer.own_output(
                    true,
                    Per::$per,
                    placer.$capacity(),
                    Some(TypeId::of::<Self>()),
                ))
            }
        }
    };
}

own_data!(PerTrack, Track, tracks);
own_data!(PerEvent, Event, events);
