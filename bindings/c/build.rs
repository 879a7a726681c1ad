//! Sets the library's soname, so that programs do not record the path that it had at link time.

fn main() {
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libtraccc_c.so"),
        Ok("macos") => {
            println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libtraccc_c.dylib")
        }
        _ => {}
    }
}
