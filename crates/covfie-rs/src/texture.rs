//! Look-ups by a GPU's texture units.
#![allow(unsafe_code)]

use algebra::{Real, Scalar};
use vecmem::ConstArena;

use crate::Field;

/// A grid of 2 or 3 dimensions with 1 to 4 components, which a GPU's texture units interpolate. It
/// takes the place of `Linear<Strided<Array<_>>>`, with the same coordinates and the same
/// [treatment of points outside the grid](crate#the-edge-of-a-map).
///
/// Whatever the precision of the point, the values are `f32` and the interpolation weights have 8
/// bits. So along each axis a result may be off by 1/256 of the difference between neighbouring
/// nodes. With three axes the texture unit also rounds the weights of the eight corners to 256ths,
/// and in a smooth field the error is then up to twice as large.
///
/// This type is only a handle for kernels. The only way to get one is the unsafe
/// `cuda::TextureArray::field`, which needs the `cuda` feature.
///
/// # Panics
///
/// A look-up on the host panics, because the values are on the GPU.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Texture<const N: usize, const M: usize> {
    /// The CUDA driver's handle of the texture object.
    object: u64,
    /// The index of the last node on each axis.
    last: [f32; N],
}

impl<const N: usize, const M: usize> Texture<N, M> {
    /// Wraps the texture object of a grid of `sizes` nodes.
    ///
    /// # Safety
    ///
    /// For as long as a kernel may look it up, `object` must be a live texture object of that
    /// kernel's context, over `f32` texels in `N` dimensions.
    #[cfg(any(feature = "cuda", test))]
    pub(crate) unsafe fn new(object: u64, sizes: [u32; N]) -> Self {
        Self { object, last: sizes.map(|size| (size - 1) as f32) }
    }

    /// Converts grid coordinates to texture coordinates, in which x is the axis that varies fastest
    /// (the grid's last), and nodes are at the centres of texels, the elements of a texture.
    #[inline(always)]
    fn coordinates<S: Real>(&self, point: [S; N]) -> [f32; 3] {
        const {
            assert!(
                matches!((N, M), (2 | 3, 1..=4)),
                "a texture has 2 or 3 axes, and 1 to 4 components"
            )
        };
        let mut texel = [0.0; 3];
        for axis in 0..N {
            // The texture unit clamps too, but its treatment of NaN is not specified.
            texel[N - 1 - axis] = 0f32.greater(point[axis].to_f32()).lesser(self.last[axis]) + 0.5;
        }
        texel
    }

    /// Returns the four channels that the texture unit interpolates at the given texture
    /// coordinates.
    #[cfg(all(target_arch = "nvptx64", not(simt_portable)))]
    #[inline(always)]
    fn fetch(&self, [x, y, z]: [f32; 3]) -> [f32; 4] {
        let (r, g, b, a);
        // SAFETY: the object is alive and has `N` dimensions, by the promise made to `new`, and a
        // fetch writes only its registers. The assembly is not marked `pure`, so that the compiler
        // never hoists it out of a branch to a place where `object` may not be a valid handle.
        unsafe {
            if N == 2 {
                core::arch::asm!(
                    "tex.2d.v4.f32.f32 {{{}, {}, {}, {}}}, [{}, {{{}, {}}}];",
                    out(reg32) r, out(reg32) g, out(reg32) b, out(reg32) a,
                    in(reg64) self.object, in(reg32) x, in(reg32) y,
                    options(readonly, nostack),
                );
            } else {
                // The instruction takes four coordinates, and ignores the last.
                core::arch::asm!(
                    "tex.3d.v4.f32.f32 {{{}, {}, {}, {}}}, [{}, {{{}, {}, {z}, {z}}}];",
                    out(reg32) r, out(reg32) g, out(reg32) b, out(reg32) a,
                    in(reg64) self.object, in(reg32) x, in(reg32) y, z = in(reg32) z,
                    options(readonly, nostack),
                );
            }
        }
        [r, g, b, a]
    }

    #[cfg(any(not(target_arch = "nvptx64"), simt_portable))]
    #[inline(always)]
    fn fetch(&self, _: [f32; 3]) -> [f32; 4] {
        panic!("a texture can be looked up only in a CUDA kernel")
    }
}

impl<S: Real, const N: usize, const M: usize> Field<[S; N]> for Texture<N, M> {
    type Value = [S; M];

    #[inline(always)]
    fn at(&self, _: ConstArena<'_>, point: [S; N]) -> [S; M] {
        let (texel, mut value) = (self.fetch(self.coordinates(point)), [S::ZERO; M]);
        for k in 0..M {
            value[k] = S::of_f32(texel[k]);
        }
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texture<const N: usize>(sizes: [u32; N]) -> Texture<N, 3> {
        // SAFETY: no kernel sees it.
        unsafe { Texture::new(0, sizes) }
    }

    #[test]
    fn coordinates_are_reversed_centred_and_kept_inside() {
        assert_eq!(texture([2, 3, 5]).coordinates([1.0, 0.25, 3.0]), [3.5, 0.75, 1.5]);
        assert_eq!(texture([2, 3, 5]).coordinates([f64::NAN, -1.0, 1e300]), [4.5, 0.5, 0.5]);
        assert_eq!(texture([2, 3]).coordinates([1.0f32, 2.0])[..2], [2.5, 1.5]);
    }

    #[test]
    #[should_panic = "only in a CUDA kernel"]
    fn the_host_gets_no_value() {
        texture([2, 2]).at(vecmem::Image::new().unwrap().arena(), [0.0f32; 2]);
    }
}
