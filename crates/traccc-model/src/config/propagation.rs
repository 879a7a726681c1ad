//! The settings of propagation.

section! {
    /// The settings of propagation, which transports tracks through the field and the material.
    Propagation {
        /// The particle mass assumed for multiple scattering and energy loss, in GeV. The default is the pion's.
        mass: f64 = 0.13957 => 0.0005..=1000.0,
        /// The bound on the error estimate of each Runge-Kutta-Nyström step, in mm. The true error is far
        /// smaller. Lowering the bound makes the steps shorter and more numerous.
        rkn_tolerance: f64 = 0.01 => 0.000001..=10.0,
    }
}
