//! Layers that decide what value a field has outside a box. Each wraps an inner field.

use vecmem::ConstArena;

use crate::{Field, Lattice};

/// A layer that moves a point to the nearest point in a box before the look-up. A NaN coordinate
/// becomes that of the box's lower corner.
///
/// The coordinates may be positions, or the `u32` indices of nodes.
///
/// ```
/// use covfie::{Clamp, Field, Grid, Image};
///
/// let mut image = Image::new()?;
/// let ramp = Grid::from_fn([0.0], [8.0], [2], |x| x)?.linear(&mut image)?;
/// let field = Clamp::new(ramp, [2.0], [4.0]);
/// assert_eq!(field.at(image.arena(), [7.0]), [4.0]);
/// # Ok::<(), covfie::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Clamp<F, C, const N: usize> {
    min: [C; N],
    max: [C; N],
    inner: F,
}

impl<F, C, const N: usize> Clamp<F, C, N> {
    /// Clamps the points of `inner` to the box from `min` to `max`, both included.
    pub fn new(inner: F, min: [C; N], max: [C; N]) -> Self {
        Self { min, max, inner }
    }
}

impl<F: Field<[C; N]>, C: Copy + PartialOrd, const N: usize> Field<[C; N]> for Clamp<F, C, N> {
    type Value = F::Value;

    #[inline(always)]
    fn at(&self, arena: ConstArena<'_>, point: [C; N]) -> F::Value {
        self.inner.at(arena, clamped(point, self.min, self.max))
    }
}

impl<F: Lattice<N>, const N: usize> Lattice<N> for Clamp<F, u32, N> {
    #[inline(always)]
    fn sizes(&self) -> [u32; N] {
        self.inner.sizes()
    }
}

/// A layer that returns a fixed value outside a box, without looking up the inner field. A point
/// with a NaN coordinate is outside.
///
/// The coordinates may be positions, or the `u32` indices of nodes.
///
/// ```
/// use covfie::{Backup, Constant, Field, Image};
///
/// let (image, field) = (Image::new()?, Backup::new(Constant(2.0), [-1.0], [1.0], 0.0));
/// assert_eq!([1.0, 1.1, f32::NAN].map(|x| field.at(image.arena(), [x])), [2.0, 0.0, 0.0]);
/// # Ok::<(), covfie::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Backup<F, C, V, const N: usize> {
    min: [C; N],
    max: [C; N],
    outside: V,
    inner: F,
}

impl<F, C, V, const N: usize> Backup<F, C, V, N> {
    /// Creates a field that is `inner` in the box from `min` to `max`, both included, and `outside`
    /// elsewhere.
    pub fn new(inner: F, min: [C; N], max: [C; N], outside: V) -> Self {
        Self { min, max, outside, inner }
    }
}

impl<F, C, V, const N: usize> Field<[C; N]> for Backup<F, C, V, N>
where
    F: Field<[C; N], Value = V>,
    C: Copy + PartialOrd,
    V: Copy,
{
    type Value = V;

    #[inline(always)]
    fn at(&self, arena: ConstArena<'_>, point: [C; N]) -> V {
        if is_inside(point, self.min, self.max) {
            self.inner.at(arena, point)
        } else {
            self.outside
        }
    }
}

impl<F: Lattice<N, Value = V>, V: Copy, const N: usize> Lattice<N> for Backup<F, u32, V, N> {
    #[inline(always)]
    fn sizes(&self) -> [u32; N] {
        self.inner.sizes()
    }
}

/// Returns the point of the box from `min` to `max` that is nearest to `point`. A NaN coordinate
/// becomes that of `min`.
#[inline(always)]
pub(crate) fn clamped<C: Copy + PartialOrd, const N: usize>(
    mut point: [C; N],
    min: [C; N],
    max: [C; N],
) -> [C; N] {
    for axis in 0..N {
        let raised = if point[axis] > min[axis] { point[axis] } else { min[axis] };
        point[axis] = if max[axis] < raised { max[axis] } else { raised };
    }
    point
}

#[inline(always)]
pub(crate) fn is_inside<C: Copy + PartialOrd, const N: usize>(
    point: [C; N],
    min: [C; N],
    max: [C; N],
) -> bool {
    let mut is_inside = true;
    for axis in 0..N {
        is_inside &= (min[axis] <= point[axis]) & (point[axis] <= max[axis]);
    }
    is_inside
}
