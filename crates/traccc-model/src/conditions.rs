//! What changes in a detector from one run to the next.

use std::collections::BTreeMap;

use algebra::{Scalar, Transform3, Vector3};
use detray::builder::{Geometry, Module};

use super::Error;

/// The most that alignment may move a point of a module, or a Lorentz shift a cluster, in mm.
const MAX_SHIFT: f64 = 20.0;
/// The furthest that the beam spot may be from the origin along x, y and z, in mm.
const MAX_BEAM_OFFSET: [f64; 3] = [10.0, 10.0, 1e4];

/// The state of one module. The default is a module that works, in its nominal place.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ModuleConditions {
    /// From its nominal centre to its true one, along its nominal axes u, v and w, in mm.
    pub shift: [f64; 3],
    /// The axis that it is turned about, along those axes, times the angle in rad.
    pub rotation: [f64; 3],
    /// From where a particle crosses to where its charge is read out, along both coordinates, in mm.
    pub lorentz_shift: [f64; 2],
    /// A track that crosses a dead module has no hole there.
    pub is_dead: bool,
}

impl ModuleConditions {
    /// Where `module` truly is.
    pub fn placement(&self, module: &Module) -> Transform3<f64> {
        let [translation, turn] =
            [self.shift, self.rotation].map(|[u, v, w]| Vector3::new(u, v, w));
        if self.is_in_place() {
            return *module.transform();
        }
        Transform3 { translation, ..Transform3::rotation(turn) }.then(module.transform())
    }

    fn is_in_place(&self) -> bool {
        self.shift == [0.0; 3] && self.rotation == [0.0; 3]
    }

    /// What is wrong with these conditions of `module`, if anything.
    #[doc(hidden)]
    pub fn flaw(&self, module: &Module) -> Option<&'static str> {
        let is_small = |values: &[f64], most: f64| values.iter().all(|x| x.abs() <= most);
        if !is_small(&self.lorentz_shift, MAX_SHIFT) {
            Some("a Lorentz shift may be 20 mm at most")
        } else if !(is_small(&self.shift, MAX_SHIFT) && is_small(&self.rotation, 1.0))
            || module.displacement(&self.placement(module)) > MAX_SHIFT
        {
            Some("alignment may move no point of a module by more than 20 mm")
        } else {
            None
        }
    }
}

/// Alignment, dead modules, Lorentz shifts and the beam spot. The default is the nominal detector.
///
/// ```
/// # use traccc_model::Conditions;
/// let mut conditions = Conditions::default();
/// conditions.beam_spot = [0.4, -0.2, 3.0];
/// conditions.module_mut(576460889742377216).is_dead = true;
/// assert!(!conditions.module(7).is_dead);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conditions {
    /// The centre of the collisions, in mm. Seeds point to it; tracks are still given at the z axis.
    pub beam_spot: [f64; 3],
    modules: BTreeMap<u64, ModuleConditions>,
}

impl Conditions {
    /// The state of the module with this identifier.
    pub fn module(&self, id: u64) -> ModuleConditions {
        self.modules.get(&id).copied().unwrap_or_default()
    }

    /// The same, to be changed.
    pub fn module_mut(&mut self, id: u64) -> &mut ModuleConditions {
        self.modules.entry(id).or_default()
    }

    /// The modules whose state has been set, by identifier.
    pub fn modules(&self) -> impl ExactSizeIterator<Item = (u64, &ModuleConditions)> {
        self.modules.iter().map(|(&id, own)| (id, own))
    }

    /// Whether they make sense for `geometry`.
    pub fn check(&self, geometry: &Geometry) -> Result<(), Error> {
        if !(0..3).all(|axis| self.beam_spot[axis].abs() <= MAX_BEAM_OFFSET[axis]) {
            let cause =
                "the beam spot must be within 10 mm of the origin in x and y, and 10 m in z";
            return Err(Error::Conditions(cause.to_owned()));
        }
        self.modules().try_for_each(|(id, own)| {
            let flaw = match geometry.module_index(id) {
                Some(index) => own.flaw(&geometry.modules()[index as usize]),
                None => Some("the detector has no such module"),
            };
            flaw.map_or(Ok(()), |cause| Err(Error::Conditions(format!("module {id}: {cause}"))))
        })
    }

    /// Writes `geometry` into `image` with every module where it truly is. Also gives the most that
    /// a point of one has moved, in mm.
    #[doc(hidden)]
    pub fn store<M: detray::geometry::Metadata>(
        &self,
        geometry: &Geometry,
        image: &mut vecmem::Image,
    ) -> Result<(detray::geometry::DetectorView<M>, f64), Error> {
        self.check(geometry)?;
        let moved = self.modules().filter(|(_, own)| !own.is_in_place()).filter_map(|(id, own)| {
            let module = &geometry.modules()[geometry.module_index(id)? as usize];
            Some((module, own.placement(module)))
        });
        let moved: Vec<_> = moved.collect();
        if moved.is_empty() {
            return Ok((geometry.store(image)?, 0.0));
        }
        let distances = moved.iter().map(|(module, placement)| module.displacement(placement));
        let play = distances.fold(0.0, Scalar::greater);
        let geometry = geometry.clone().with_alignment_envelope(play);
        let view = geometry.store(image)?;
        geometry.align(&view, image, moved.iter().map(|(module, place)| (module.id(), *place)))?;
        Ok((view, play))
    }
}
