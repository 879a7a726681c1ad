//! The kinds of magnetic field that the kernels are compiled for.

use algebra::{Real, Scalar};
use covfie::{Constant, Cylindrical, Field, LinearMap, TextureMap};
use vecmem::ConstArena;

/// Values on a regular grid of `N` dimensions, interpolated linearly.
pub type Map<S, const N: usize> = LinearMap<S, N, N>;

/// A magnetic field of any supported kind, in GeV/(e mm). Every thread takes the same arm of the
/// match, so choosing at run time is nearly free, and one set of compiled kernels serves every
/// kind.
#[derive(Clone, Copy, Debug)]
#[repr(C, u32)]
pub enum AnyField<S> {
    /// A field that is the same everywhere.
    Uniform(Constant<[S; 3]>),
    /// A map in r and z, for a field that is symmetric about the z axis.
    Rz(Cylindrical<Map<S, 2>>),
    /// A map in x, y and z, for any field.
    Xyz(Map<S, 3>),
    /// A map in r and z that a GPU's texture units interpolate. A look-up on the host panics.
    RzTexture(Cylindrical<TextureMap<S, 2, 2>>),
    /// A map in x, y and z that a GPU's texture units interpolate. A look-up on the host panics.
    XyzTexture(TextureMap<S, 3, 3>),
}

impl<S: Real> Field<[S; 3]> for AnyField<S> {
    type Value = [S; 3];

    #[inline(always)]
    fn at(&self, arena: ConstArena<'_>, point: [S; 3]) -> [S; 3] {
        match self {
            Self::Uniform(field) => field.at(arena, point),
            Self::Rz(field) => field.at(arena, point),
            Self::Xyz(field) => field.at(arena, point),
            Self::RzTexture(field) => field.at(arena, point),
            Self::XyzTexture(field) => field.at(arena, point),
        }
    }
}

/// The Runge-Kutta-Nyström stepper in a field of any of these kinds.
pub type Rkn<S> = detray::stepper::RknStepper<S, AnyField<<S as Scalar>::Number>>;
