fn main() -> Result<(), ptx_builder::Error> {
    ptx_builder::Builder::new("kernel").embed("kernels.ptx")
}
