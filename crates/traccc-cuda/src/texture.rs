//! A field map in a CUDA texture.
#![allow(unsafe_code)]

use covfie::cuda::TextureArray;
use covfie::{Cylindrical, MagneticMap};
use traccc_core::field::AnyField;
use traccc_core::host::{Chain, Error, Precise, Setup};

use crate::Gpu;

#[derive(Debug)]
pub(crate) enum FieldTexture {
    Rz(TextureArray<2, 2>),
    Xyz(TextureArray<3, 3>),
}

impl FieldTexture {
    /// The chain of `setup`, and the texture that its stepper reads, which must outlive its launches.
    pub fn chain<S: Precise>(gpu: &Gpu, setup: &Setup) -> Result<(Chain<S>, Self), Error> {
        let texture = match setup.field.native_map() {
            Some(MagneticMap::Rz(grid)) => TextureArray::new(&gpu.context, &grid).map(Self::Rz),
            Some(MagneticMap::Xyz(grid)) => TextureArray::new(&gpu.context, &grid).map(Self::Xyz),
            None => return Err(Error::Field("a texture needs a map, not a uniform field")),
        };
        let texture =
            texture.map_err(|e| Error::Backend(format!("making the field's texture: {e}")))?;
        // SAFETY: only a `Program` calls this, and it keeps both. Its streams are of this context,
        // hold it, and wait for their launches before they let go.
        let field = unsafe {
            match &texture {
                Self::Rz(array) => AnyField::RzTexture(Cylindrical(array.field())),
                Self::Xyz(array) => AnyField::XyzTexture(array.field()),
            }
        };
        Ok((Chain::with_field(setup, Some(field))?, texture))
    }
}
