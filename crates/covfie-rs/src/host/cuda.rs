//! Creating textures, through the CUDA driver.
#![allow(unsafe_code)]

use std::ptr::{null, null_mut};
use std::sync::Arc;

use algebra::Real;
use cudarc::driver::sys::CUdevice_attribute as Attribute;
use cudarc::driver::{CudaContext, sys};

use super::error::try_with_capacity;
use super::{Error, Grid};
use crate::{Affine, Texture, TextureMap};

/// The owner of a grid in a GPU's texture memory: a CUDA array, and a texture object that
/// interpolates it.
///
/// The number of axes `N` is 2 or 3, and the number of components `M` is from 1 to 4.
///
/// ```no_run
/// use covfie::{Grid, cuda::TextureArray};
///
/// let context = cudarc::driver::CudaContext::new(0)?;
/// let grid = Grid::from_fn([-1.0; 3], [1.0; 3], [9; 3], |[x, y, _]| [-y, x, 2.0])?;
/// let array = TextureArray::new(&context, &grid)?;
/// // SAFETY: `array` lives until the kernels that are given `field` have ended.
/// let field = unsafe { array.field::<f32>() };
/// # Ok::<(), covfie::Error>(())
/// ```
#[derive(Debug)]
pub struct TextureArray<const N: usize, const M: usize> {
    object: sys::CUtexObject,
    array: CudaArray,
    min: [f64; N],
    max: [f64; N],
    sizes: [u32; N],
}

impl<const N: usize, const M: usize> TextureArray<N, M> {
    /// The number of channels in a texel, the texture's element for one node. CUDA requires it to
    /// be 1, 2 or 4.
    const CHANNELS: usize = M.next_power_of_two();

    /// Copies `grid` to the GPU, rounded to `f32`. The copy is complete on return.
    ///
    /// # Errors
    ///
    /// Fails if an axis has more nodes than the GPU's textures allow, if memory runs out, or if the
    /// driver reports an error.
    pub fn new(context: &Arc<CudaContext>, grid: &Grid<N, M>) -> Result<Self, Error> {
        const {
            assert!(
                matches!((N, M), (2 | 3, 1..=4)),
                "a texture has 2 or 3 axes, and 1 to 4 components"
            )
        };
        let mut texels = try_with_capacity(grid.values().len() * Self::CHANNELS)?;
        for value in grid.values() {
            texels.extend((0..Self::CHANNELS).map(|k| value.get(k).map_or(0.0, |&x| x as f32)));
        }
        let array = CudaArray::new(context, &grid.sizes(), Self::CHANNELS)?;
        array.copy(&mut texels, Direction::ToDevice)?;
        let object = array.new_texture_object()?;
        Ok(Self { object, array, min: grid.min(), max: grid.max(), sizes: grid.sizes() })
    }

    /// Returns the field to pass to kernels. Looking it up on the host panics.
    ///
    /// # Safety
    ///
    /// Only kernels of this array's context may look up the field or a copy of it, and all of them
    /// must have ended before the array is dropped.
    pub unsafe fn field<S: Real>(&self) -> TextureMap<S, N, M> {
        // SAFETY: the object is a texture of `f32` texels in `N` dimensions, and the caller keeps
        // it alive.
        let texture = unsafe { Texture::new(self.object, self.sizes) };
        Affine::spanning(texture, self.min.map(S::of), self.max.map(S::of), self.sizes)
    }

    /// Copies the grid back from the GPU.
    ///
    /// # Errors
    ///
    /// Fails if the driver reports an error, or if a value was too large for `f32`.
    pub fn to_grid(&self) -> Result<Grid<N, M>, Error> {
        let mut texels = vec![0.0; self.array.len()];
        self.array.copy(&mut texels, Direction::ToHost)?;
        let value = |texel: &[f32]| std::array::from_fn(|k| texel[k].into());
        let values = texels.chunks_exact(Self::CHANNELS).map(value).collect();
        Grid::new(self.min, self.max, self.sizes, values)
    }
}

impl<const N: usize, const M: usize> Drop for TextureArray<N, M> {
    fn drop(&mut self) {
        let context = &self.array.context;
        context.record_err(context.bind_to_thread());
        // SAFETY: no kernel uses the texture object any more, by the promise made to `field`. The
        // array that it reads is destroyed only afterwards.
        context.record_err(unsafe { sys::cuTexObjectDestroy(self.object) }.result());
    }
}

enum Direction {
    ToDevice,
    ToHost,
}

/// An array of `f32` texels, in the driver's own layout.
#[derive(Debug)]
struct CudaArray {
    context: Arc<CudaContext>,
    handle: sys::CUarray,
    shape: sys::CUDA_ARRAY3D_DESCRIPTOR,
}

// SAFETY: the driver lets any thread use an array whose context it has bound.
unsafe impl Send for CudaArray {}
// SAFETY: as for `Send`, and the array is written only before it is shared.
unsafe impl Sync for CudaArray {}

impl CudaArray {
    /// Allocates an array for a grid of `sizes` nodes. The grid's last axis is the array's width.
    fn new(context: &Arc<CudaContext>, sizes: &[u32], channels: usize) -> Result<Self, Error> {
        let limits: &[_] = match sizes.len() {
            2 => &[
                Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT,
                Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH,
            ],
            _ => &[
                Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH,
                Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
                Attribute::CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH,
            ],
        };
        for (axis, (&size, &limit)) in sizes.iter().zip(limits).enumerate() {
            let limit = context.attribute(limit)? as u32;
            if size > limit {
                return Err(Error::invalid(format!(
                    "axis {axis} has {size} nodes, but a texture on this GPU may have {limit}"
                )));
            }
        }
        // A depth of 0 asks for two dimensions.
        let extent = |k| sizes.iter().rev().nth(k).map_or(0, |&size| size as usize);
        let shape = sys::CUDA_ARRAY3D_DESCRIPTOR {
            Width: extent(0),
            Height: extent(1),
            Depth: extent(2),
            Format: sys::CUarray_format::CU_AD_FORMAT_FLOAT,
            NumChannels: channels as u32,
            Flags: 0,
        };
        let mut handle = null_mut();
        context.bind_to_thread()?;
        // SAFETY: the context is current, and both pointers are to locals.
        unsafe { sys::cuArray3DCreate_v2(&raw mut handle, &raw const shape) }.result()?;
        Ok(Self { context: Arc::clone(context), handle, shape })
    }

    /// Returns the number of `f32` values in the array.
    fn len(&self) -> usize {
        let shape = &self.shape;
        shape.NumChannels as usize * shape.Width * shape.Height * shape.Depth.max(1)
    }

    /// Copies the whole array to or from `host`, and waits for the copy.
    fn copy(&self, host: &mut [f32], direction: Direction) -> Result<(), Error> {
        use sys::CUmemorytype::{CU_MEMORYTYPE_ARRAY as ARRAY, CU_MEMORYTYPE_HOST as HOST};
        assert_eq!(host.len(), self.len());
        let row_bytes = self.shape.Width * self.shape.NumChannels as usize * size_of::<f32>();
        let on_host = (HOST, host.as_mut_ptr().cast(), null_mut(), row_bytes, self.shape.Height);
        let on_device = (ARRAY, null_mut(), self.handle, 0, 0);
        let (from, to) = match direction {
            Direction::ToDevice => (on_host, on_device),
            Direction::ToHost => (on_device, on_host),
        };
        let copy = sys::CUDA_MEMCPY3D {
            srcXInBytes: 0,
            srcY: 0,
            srcZ: 0,
            srcLOD: 0,
            srcMemoryType: from.0,
            srcHost: from.1,
            srcDevice: 0,
            srcArray: from.2,
            reserved0: null_mut(),
            srcPitch: from.3,
            srcHeight: from.4,
            dstXInBytes: 0,
            dstY: 0,
            dstZ: 0,
            dstLOD: 0,
            dstMemoryType: to.0,
            dstHost: to.1,
            dstDevice: 0,
            dstArray: to.2,
            reserved1: null_mut(),
            dstPitch: to.3,
            dstHeight: to.4,
            WidthInBytes: row_bytes,
            Height: self.shape.Height,
            Depth: self.shape.Depth.max(1),
        };
        // The copy gets a stream of its own, since the default stream must not be used while a CUDA
        // graph is being captured.
        let stream = self.context.new_stream()?;
        // SAFETY: `new_stream` made the context current, and `host` has the array's size and stays
        // borrowed until the wait has ended.
        unsafe { sys::cuMemcpy3DAsync_v2(&raw const copy, stream.cu_stream()) }.result()?;
        Ok(stream.synchronize()?)
    }

    /// Creates a texture object that interpolates linearly and clamps at the edges, with
    /// coordinates in units of texels. The caller must destroy it.
    fn new_texture_object(&self) -> Result<sys::CUtexObject, Error> {
        // SAFETY: both are C structs of numbers, pointers, and enums that have a variant 0.
        let (mut resource, mut sampling): (sys::CUDA_RESOURCE_DESC, sys::CUDA_TEXTURE_DESC) =
            unsafe { (std::mem::zeroed(), std::mem::zeroed()) };
        resource.resType = sys::CUresourcetype::CU_RESOURCE_TYPE_ARRAY;
        resource.res.array.hArray = self.handle;
        sampling.addressMode = [sys::CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP; 3];
        sampling.filterMode = sys::CUfilter_mode::CU_TR_FILTER_MODE_LINEAR;
        let mut object = 0;
        self.context.bind_to_thread()?;
        // SAFETY: the context is current, the array is alive, and the last argument, a resource
        // view, may be null.
        unsafe {
            sys::cuTexObjectCreate(
                &raw mut object,
                &raw const resource,
                &raw const sampling,
                null(),
            )
        }
        .result()?;
        Ok(object)
    }
}

impl Drop for CudaArray {
    fn drop(&mut self) {
        self.context.record_err(self.context.bind_to_thread());
        // SAFETY: every copy has been waited for, and the array's texture object has been
        // destroyed.
        self.context.record_err(unsafe { sys::cuArrayDestroy(self.handle) }.result());
    }
}
