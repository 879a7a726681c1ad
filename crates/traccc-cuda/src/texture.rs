//! A field map in a CUDA texture.
#![allow(unsafe_code)]

use std::any::Any;

use algebra::Real;
use covfie::cuda::TextureArray;
use covfie::{Cylindrical, MagneticMap};
use traccc_core::runtime::{Chain, Setup};
use traccc_model::Error;
use traccc_model::field::AnyField;

use crate::Gpu;

/// The texture of a field map, on a grid in r and z or in x, y and z.
#[derive(Debug)]
pub(crate) enum FieldTexture {
    Rz(TextureArray<2, 2>),
    Xyz(TextureArray<3, 3>),
}

impl FieldTexture {
    /// Returns the chain of `setup`, and the texture that its stepper reads. The texture must
    /// outlive the chain's launches.
    pub fn chain(gpu: &Gpu, setup: &Setup) -> Result<(Chain, Self), Error> {
        let texture = match setup.field.native_map() {
            Some(MagneticMap::Rz(grid)) => TextureArray::new(&gpu.context, &grid).map(Self::Rz),
            Some(MagneticMap::Xyz(grid)) => TextureArray::new(&gpu.context, &grid).map(Self::Xyz),
            None => return Err(Error::Field("a texture needs a map, not a uniform field")),
        };
        let texture =
            texture.map_err(|e| Error::Backend(format!("making the field's texture: {e}")))?;
        let fields: Vec<Box<dyn Any + Send + Sync>> =
            vec![Box::new(texture.field::<f32>()), Box::new(texture.field::<f64>())];
        Ok((traccc_core::standard::chain(setup, fields)?, texture))
    }

    /// Returns a field that reads this texture, in the precision `S`.
    fn field<S: Real>(&self) -> AnyField<S> {
        // SAFETY: the field goes only into the chain of a `CudaProgram`, which keeps this texture
        // too. The program's streams belong to the texture's CUDA context. Each keeps the program
        // alive until the stream's launches have finished.
        unsafe {
            match self {
                Self::Rz(array) => AnyField::RzTexture(Cylindrical(array.field())),
                Self::Xyz(array) => AnyField::XyzTexture(array.field()),
            }
        }
    }
}
