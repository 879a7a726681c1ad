//! Alignment: changing the transforms of modules in a detector that is already stored.

use algebra::{Scalar, Transform3};
use vecmem::Image;

use super::surface::is_rigid;
use super::{Error, Geometry, Module};
use crate::geometry::{DetectorView, Metadata};

impl Module {
    /// Returns the largest distance by which a point of the module moves, in mm, if `placement`
    /// replaces its transform.
    pub fn displacement(&self, placement: &Transform3<f64>) -> f64 {
        let moves =
            self.surface().mask.outline().map(|c| placement.place(c) - self.transform().place(c));
        moves.map(|shift| shift.norm()).fold(0.0, Scalar::greater)
    }
}

impl Geometry {
    /// Sets the alignment envelope: the distance in mm by which [`align`](Self::align) may move any
    /// point of a module. The default is 0. A larger envelope lists each module in more bins of the
    /// surface grids, which slows navigation. Set it before storing the geometry.
    #[must_use]
    pub fn with_alignment_envelope(mut self, envelope: f64) -> Self {
        self.alignment_envelope = 0f64.greater(envelope);
        self
    }

    /// Sets the transforms of the modules whose identifiers are in `placements`, and resets all
    /// other modules to the transforms that the geometry was built with. `view` and `image` must be
    /// those that this geometry was stored with.
    ///
    /// Only the transforms are written: volumes, grids and all views stay valid.
    ///
    /// # Errors
    ///
    /// Fails, and changes nothing, if an identifier is unknown, a transform is not rigid, or a
    /// module would move by more than the [alignment envelope](Self::with_alignment_envelope).
    pub fn align<M: Metadata>(
        &self,
        view: &DetectorView<M>,
        image: &mut Image,
        placements: impl IntoIterator<Item = (u64, Transform3<f64>)>,
    ) -> Result<(), Error> {
        let mut transforms: Vec<_> = self.modules().iter().map(|m| m.transform().cast()).collect();
        for (module, placement) in placements {
            let index = self.module_index(module).ok_or(Error::UnknownModule(module))? as usize;
            let distance = self.modules()[index].displacement(&placement);
            if !is_rigid(&placement) {
                let cause = "its new placement is not a rotation and a translation";
                return Err(Error::Surface { surface: format!("module {module}"), cause });
            } else if distance > self.alignment_envelope {
                return Err(Error::OutsideEnvelope {
                    module,
                    distance,
                    envelope: self.alignment_envelope,
                });
            }
            transforms[index] = placement.cast();
        }
        image
            .slice_mut(view.surfaces.transforms.first(view.modules()))
            .copy_from_slice(&transforms);
        Ok(())
    }
}
