fn main() -> Result<(), opencl_builder::Error> {
    let kernels = ptx_builder::Builder::new("kernel");
    kernels.embed("kernels.ptx")?;
    opencl_builder::embed(&kernels, "kernels.cl")
}
