//! The one place that says which compilation targets are devices (GPUs).

cfg_select! {
    // To support another kind of GPU, add its target here, and give it a module in `device`.
    target_arch = "nvptx64" => {
        /// Expands to the code of the `device` arm, since this target is a GPU.
        #[macro_export]
        macro_rules! select_target {
            (device => { $($device:tt)* } host => { $($host:tt)* }) => { $($device)* };
        }
    }
    _ => {
        /// Expands to the code of the `device` arm when compiling for a GPU, and otherwise to that
        /// of the `host` arm. The arms may hold items, statements or an expression.
        ///
        /// Use it for code that compiles only for a GPU or only for the host. Where the code
        /// compiles for both, test [`IS_DEVICE`] instead.
        ///
        /// ```
        /// fn thread_index() -> u32 {
        ///     simt::select_target! {
        ///         device => { simt::thread::index_1d() }
        ///         host => { 0 }
        ///     }
        /// }
        ///
        /// assert_eq!(thread_index(), 0);
        /// ```
        #[macro_export]
        macro_rules! select_target {
            (device => { $($device:tt)* } host => { $($host:tt)* }) => { $($host)* };
        }
    }
}

/// Whether this code is being compiled for a GPU.
pub const IS_DEVICE: bool = select_target! {
    device => { true }
    host => { false }
};
