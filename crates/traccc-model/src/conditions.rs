//! The conditions of a detector, which change from one run to the next.

use std::collections::{BTreeMap, BTreeSet};

use algebra::{Scalar, Transform3, Vector3};
use detray::builder::{Geometry, Module};

use super::{Error, MagneticField};

/// The most that alignment may move a point of a module, or a Lorentz shift a cluster, in mm.
const MAX_SHIFT: f64 = 20.0;
/// The furthest that the beam spot may be from the origin along x, y and z, in mm.
const MAX_BEAM_OFFSET: [f64; 3] = [10.0, 10.0, 1e4];
/// The greatest slope of the beam line against the z axis, in x and in y.
const MAX_BEAM_SLOPE: f64 = 0.05;

/// The conditions of one module. The default is a working module in its nominal position.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ModuleConditions {
    /// The displacement from the module's nominal centre to its true one, along its nominal axes u, v and
    /// w, in mm.
    pub shift: [f64; 3],
    /// The module's rotation vector, in its nominal axes: the axis of rotation times the angle in rad.
    pub rotation: [f64; 3],
    /// The displacement from where a particle crosses to where its charge is read out, in both local
    /// coordinates, in mm.
    pub lorentz_shift: [f64; 2],
    /// Whether the module is dead. A track that crosses a dead module gets no hole for it.
    pub is_dead: bool,
    /// The standard deviation of each component of `shift`, or 0 if it was not measured. Reconstruction uses none of
    /// the errors.
    pub shift_error: [f64; 3],
    /// The standard deviation of each component of `rotation`, or 0 if it was not measured.
    pub rotation_error: [f64; 3],
    /// The standard deviation of each component of `lorentz_shift`, or 0 if it was not measured.
    pub lorentz_shift_error: [f64; 2],
}

impl ModuleConditions {
    /// Returns the true placement of `module`: its nominal one with this shift and rotation applied.
    pub fn placement(&self, module: &Module) -> Transform3<f64> {
        let [translation, rotation] =
            [self.shift, self.rotation].map(|[u, v, w]| Vector3::new(u, v, w));
        if self.is_nominally_placed() {
            return *module.transform();
        }
        Transform3 { translation, ..Transform3::rotation(rotation) }.then(module.transform())
    }

    fn is_nominally_placed(&self) -> bool {
        self.shift == [0.0; 3] && self.rotation == [0.0; 3]
    }

    /// Returns what is wrong with these conditions for `module`, or `None` if they are valid.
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

/// Alignment, dead modules, masked channels, Lorentz shifts and the beam line. The default is the nominal detector.
///
/// ```
/// # use traccc_model::Conditions;
/// let mut conditions = Conditions::default();
/// conditions.beam_spot = [0.4, -0.2, 3.0];
/// conditions.beam_slope = [0.025, 0.0];
/// conditions.module_mut(576460889742377216).is_dead = true;
/// assert!(!conditions.module(7).is_dead);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conditions {
    /// The centre of the beam spot, in mm. Seeds point to it, but track parameters still refer to the z
    /// axis.
    pub beam_spot: [f64; 3],
    /// The slopes dx/dz and dy/dz of the beam line, which passes through the beam spot.
    pub beam_slope: [f64; 2],
    /// The transverse standard deviation of the beam spot, in mm. It takes the place of the setting
    /// `primary_vertices.beam_width`.
    pub beam_width: Option<f64>,
    /// The standard deviation of each component of `beam_spot`, or 0 if it was not measured. Reconstruction uses none
    /// of the errors.
    pub beam_spot_error: [f64; 3],
    /// The standard deviation of each component of `beam_slope`, or 0 if it was not measured.
    pub beam_slope_error: [f64; 2],
    /// The standard deviation of `beam_width`, or 0 if it was not measured.
    pub beam_width_error: f64,
    /// The field along z at the origin in which the Lorentz shifts hold, in tesla. They are scaled to any other field.
    /// With `None` they hold in every field.
    pub lorentz_field: Option<f64>,
    modules: BTreeMap<u64, ModuleConditions>,
    /// The identifier of the module and the two channel numbers of each masked cell.
    masked: BTreeSet<(u64, [u16; 2])>,
}

impl Conditions {
    /// Returns the conditions of the module with this identifier, which are the default unless they were
    /// set.
    pub fn module(&self, id: u64) -> ModuleConditions {
        self.modules.get(&id).copied().unwrap_or_default()
    }

    /// Returns the conditions of the module with this identifier, for changing them.
    pub fn module_mut(&mut self, id: u64) -> &mut ModuleConditions {
        self.modules.entry(id).or_default()
    }

    /// Returns the modules whose conditions have been set, in order of their identifiers.
    pub fn modules(&self) -> impl ExactSizeIterator<Item = (u64, &ModuleConditions)> {
        self.modules.iter().map(|(&id, state)| (id, state))
    }

    /// Masks the cell with these `channels` on the module with this identifier, so that clustering ignores it.
    pub fn mask_channel(&mut self, id: u64, channels: [u16; 2]) {
        self.masked.insert((id, channels));
    }

    /// Returns the masked channels of the module with this identifier, in order.
    pub fn masked_channels(&self, id: u64) -> impl Iterator<Item = [u16; 2]> {
        self.masked.range((id, [0; 2])..=(id, [u16::MAX; 2])).map(|masked| masked.1)
    }

    /// Returns the factor on the Lorentz shifts in `field`; see [`lorentz_field`](Self::lorentz_field).
    pub fn lorentz_scale(&self, field: &MagneticField) -> f64 {
        self.lorentz_field.map_or(1.0, |tesla| field.at([0.0; 3])[2] / tesla)
    }

    /// Returns these conditions with the Lorentz shifts that hold in `field`.
    #[must_use]
    pub fn in_field(mut self, field: &MagneticField) -> Self {
        let scale = self.lorentz_scale(field);
        for module in self.modules.values_mut() {
            module.lorentz_shift = module.lorentz_shift.map(|shift| shift * scale);
        }
        Self { lorentz_field: None, ..self }
    }

    /// Checks that the conditions are valid for `geometry`.
    ///
    /// # Errors
    ///
    /// [`Error::Conditions`], if a module is unknown, if alignment or a Lorentz shift moves a point by more
    /// than 20 mm, if the beam spot is more than 10 mm from the origin in x or y, or 10 m in z, if a slope
    /// of the beam line is beyond ±0.05, or if its width or the field of the Lorentz shifts is out of range.
    pub fn check(&self, geometry: &Geometry) -> Result<(), Error> {
        if !(0..3).all(|axis| self.beam_spot[axis].abs() <= MAX_BEAM_OFFSET[axis]) {
            let cause =
                "the beam spot must be within 10 mm of the origin in x and y, and 10 m in z";
            return Err(Error::Conditions(cause.to_owned()));
        }
        if !self.beam_slope.iter().all(|slope| slope.abs() <= MAX_BEAM_SLOPE) {
            let cause = "the beam's slopes dx/dz and dy/dz must be from -0.05 to 0.05";
            return Err(Error::Conditions(cause.to_owned()));
        }
        if self.beam_width.is_some_and(|width| !(0.0..=100.0).contains(&width)) {
            return Err(Error::Conditions("the beam's width must be from 0 to 100 mm".to_owned()));
        }
        if self.lorentz_field.is_some_and(|tesla| !(0.01..=100.0).contains(&tesla.abs())) {
            let cause =
                "the field of the Lorentz shifts must be from 0.01 to 100 T, of either sign";
            return Err(Error::Conditions(cause.to_owned()));
        }
        if let Some((id, _)) =
            self.masked.iter().find(|(id, _)| geometry.module_index(*id).is_none())
        {
            return Err(Error::Conditions(format!("module {id}: the detector has no such module")));
        }
        self.modules().try_for_each(|(id, state)| {
            let flaw = match geometry.module_index(id) {
                Some(index) => state.flaw(&geometry.modules()[index as usize]),
                None => Some("the detector has no such module"),
            };
            flaw.map_or(Ok(()), |cause| Err(Error::Conditions(format!("module {id}: {cause}"))))
        })
    }

    /// Writes the aligned `geometry` into `image`. Returns its view, and the greatest distance that a point
    /// of any module has moved, in mm.
    ///
    /// # Errors
    ///
    /// Fails as [`check`](Self::check) does, and if the geometry cannot be stored.
    #[doc(hidden)]
    pub fn store<M: detray::geometry::Metadata>(
        &self,
        geometry: &Geometry,
        image: &mut vecmem::Image,
    ) -> Result<(detray::geometry::DetectorView<M>, f64), Error> {
        self.check(geometry)?;
        let moved = self.modules().filter(|(_, state)| !state.is_nominally_placed()).filter_map(
            |(id, state)| {
                let module = &geometry.modules()[geometry.module_index(id)? as usize];
                Some((module, state.placement(module)))
            },
        );
        let moved: Vec<_> = moved.collect();
        if moved.is_empty() {
            return Ok((geometry.store(image)?, 0.0));
        }
        let distances = moved.iter().map(|(module, placement)| module.displacement(placement));
        let max_displacement = distances.fold(0.0, Scalar::greater);
        let geometry = geometry.clone().with_alignment_envelope(max_displacement);
        let view = geometry.store(image)?;
        geometry.align(
            &view,
            image,
            moved.iter().map(|(module, placement)| (module.id(), *placement)),
        )?;
        Ok((view, max_displacement))
    }
}
