//! The tables that all batches of a chain share, such as the geometry and the field.

use std::any::{Any, TypeId};

use algebra::Real;
use traccc_model::config::Config;
use traccc_model::{Conditions, Detector, Error};
use vecmem::{Image, Plain, View};

use super::sequence::Sequence;
use super::{Chain, Data, Kind, Placer, Plan, Setup};

/// A value that is derived once from the detector, the field, the conditions and the settings.
///
/// A stage asks for one with [`Const`] among its inputs. It is derived anew when the conditions change.
pub trait Constant: Clone + Send + Sync + 'static {
    /// Derives the value. Arrays that kernels read go through [`Constants::store`].
    ///
    /// # Errors
    ///
    /// Any error ends the building of the chain, and is returned to the user.
    fn derive(constants: &mut Constants<'_>) -> Result<Self, Error>;
}

/// The constants that have been derived, by their types.
pub(super) type Derived = Vec<Box<dyn Any + Send + Sync>>;

/// Returns the constant of type `T`, if it has been derived.
pub(super) fn find<T: Constant>(derived: &Derived) -> Option<T> {
    derived.iter().find_map(|value| value.downcast_ref()).cloned()
}

/// The context in which a [`Constant`] is derived: it gives the detector, the conditions, the settings and
/// the other constants, and stores the arrays.
pub struct Constants<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) image: Image,
    pub(super) sequence: &'a Sequence,
    pub(super) derived: Derived,
}

impl<'a> Constants<'a> {
    /// Returns the nominal detector, without alignment corrections.
    pub fn detector(&self) -> &'a Detector {
        &self.setup.detector
    }

    /// Returns the alignment, the dead modules and the beam spot.
    pub fn conditions(&self) -> &'a Conditions {
        &self.setup.conditions
    }

    /// Returns the settings of the chain.
    pub fn config(&self) -> &'a Config {
        &self.setup.config
    }

    /// Copies `values` into the arena of constants. Kernels read the returned view in `Memory::constants`.
    ///
    /// # Errors
    ///
    /// [`Error::Memory`], if the host has no room for them.
    pub fn store<T: Plain>(&mut self, values: &[T]) -> Result<View<T>, Error> {
        Ok(self.image.push(values)?)
    }

    /// Returns another constant, and derives it first if need be.
    ///
    /// # Errors
    ///
    /// Whatever that constant's [`derive`](Constant::derive) returns.
    pub fn get<T: Constant>(&mut self) -> Result<T, Error> {
        if let Some(value) = find(&self.derived) {
            return Ok(value);
        }
        let value = T::derive(self)?;
        self.derived.push(Box::new(value.clone()));
        Ok(value)
    }

    /// Returns whether a stage of the sequence makes the data `D`.
    pub(crate) fn is_made<D: 'static>(&self) -> bool {
        self.sequence.makes(TypeId::of::<D>())
    }
}

/// A [`Constant`] as an input of a stage.
#[derive(Clone, Copy, Debug)]
pub struct Const<T>(pub T);

impl<S: Real, T: Constant> Data<S> for Const<T> {
    const NAME: &'static str = "constant";

    fn place(placer: &mut Placer<'_, S>) -> Self {
        Self(placer.constant())
    }

    fn kind() -> Kind {
        let kind = Kind::of::<S, Self>().named_after::<T>();
        Kind { derive: Some(|constants| constants.get::<T>().map(drop)), ..kind }
    }

    fn of(_: &Plan, chain: &Chain) -> Self {
        Self(chain.constant())
    }
}
