//! Moving modules in a detector that is stored already.

use algebra::{Scalar, Transform3};
use vecmem::Image;

use super::surface::is_rigid;
use super::{Error, Geometry, Module};
use crate::geometry::{DetectorView, Metadata};

impl Module {
    /// The most that a point of it moves if `placement` takes the place of its own, in mm.
    pub fn displacement(&self, placement: &Transform3<f64>) -> f64 {
        let moves =
            self.surface().mask.outline().map(|c| placement.place(c) - self.transform().place(c));
        moves.map(|shift| shift.norm()).fold(0.0, Scalar::greater)
    }
}

impl Geometry {
    /// The same detector, to be stored with room for each module to move by `play` mm.
    #[must_use]
    pub fn with_alignment_envelope(mut self, play: f64) -> Self {
        self.play = 0f64.greater(play);
        self
    }

    /// Gives the modules named in `placements` those, and all others their own again. `view` and
    /// `image` must be those that this geometry was stored with.
    ///
    /// Only the transforms are written: volumes, grids and every view stay as they are. After an
    /// error nothing has changed.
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
            } else if distance > self.play {
                return Err(Error::OutsideEnvelope { module, distance, envelope: self.play });
            }
            transforms[index] = placement.cast();
        }
        image
            .slice_mut(view.surfaces.transforms.first(view.modules()))
            .copy_from_slice(&transforms);
        Ok(())
    }
}
