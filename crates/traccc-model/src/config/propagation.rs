//! The settings of propagation.

section! {
    /// The settings of propagation, which transports tracks through the field and the material.
    Propagation {
        /// The particle mass assumed for multiple scattering and energy loss, in GeV. The default is the pion's.
        mass: f64 = 0.13957 => 0.0005..=1000.0,
        /// The bound on the error estimate of each Runge-Kutta-Nyström step, in mm. The true error is far
        /// smaller. Lowering the bound makes the steps shorter and more numerous.
        rkn_tolerance: f64 = 0.01 => 0.000001..=10.0,
        /// The mass of the heaviest particle that is allowed for, in GeV. A track whose χ² is high may scatter
        /// as strongly as such a particle. The default is the deuteron's. With 0, every track has `mass`.
        max_mass: f64 = 1.876 => 0.0..=1000.0,
        /// The transverse momentum that a track gains when it scatters elastically on a nucleus, as a standard
        /// deviation on each axis, in GeV. With 0, neither finding nor the fit allows for such kinks.
        kink_momentum: f64 = 0.07 => 0.0..=10.0,
        /// The error of the field at a point, as a fraction of its difference from the field at the beam spot.
        /// Raise it if the field is a model of a coil and not a measured map, so that tracks are followed
        /// through the coil's ends.
        field_error: f64 = 0.0 => 0.0..=10.0,
    }
}
