//! Compiles a crate of Rust kernels to OpenCL C 1.2, which the drivers of all GPU vendors accept.
//!
//! rustc compiles the crate as for PTX, but with the portable parts of the `simt` crate, and stops at LLVM's
//! intermediate representation (IR). [`translate`] then turns each instruction into a statement, and each
//! branch into a `goto`. It fails on any instruction that it does not know.
//!
//! ```no_run
//! let source = opencl_builder::build(&ptx_builder::Builder::new("kernels").feature("f32"))?;
//! # Ok::<(), opencl_builder::Error>(())
//! ```
//!
//! # What a kernel may use
//!
//! Kernels may use integers of up to 64 bits, `f32` and `f64`, constant tables, and `simt` without its
//! shuffles. They may not use recursion, assembly, mutable statics, pointers that are stored in memory, or a
//! pointer that can refer to two kinds of memory, such as a local array and an arena. These operations
//! are refused too: `min`, `max` and `%` of real numbers, signed arithmetic that tests for overflow, reversing
//! bytes or bits, copies that may overlap, compare-and-exchange, and atomic orderings other than relaxed.
//!
//! # The generated kernels
//!
//! A kernel has the parameters of its Rust entry point, where a pointer is a global buffer. Three more follow:
//!
//! | parameter | meaning |
//! | --- | --- |
//! | `local uint *shared` | the block's shared memory, of the size that `simt::DeviceBlock::new` asks for |
//! | `global uint *fault` | a word that is 0 until a kernel panics |
//! | `uint launch` | a number other than 0, which differs between the launches that share a `fault` |
//!
//! OpenCL cannot abort a kernel. A thread that panics stores `launch` in `fault` and returns, and later
//! launches then do nothing.
//!
//! Before each kernel stands a line `// entry NAME SIZE`, with the size in bytes of the last parameter of
//! its Rust entry point. Build the program with `-cl-fp32-correctly-rounded-divide-sqrt`, or its results will
//! differ from the CPU's.

mod parser;
mod syntax;
mod tokens;
mod types;
mod writer;

use std::path::Path;

use ptx_builder::Builder;

/// The reason why no OpenCL C was produced.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The crate did not compile, or a file could not be read or written.
    #[error(transparent)]
    Build(#[from] ptx_builder::Error),
    /// The IR is malformed, or has something that cannot be translated.
    #[error("line {line} of the LLVM IR cannot be translated: {cause}\n{text}")]
    #[non_exhaustive]
    Translation {
        /// The number of the line, counted from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
        /// The line itself.
        text: String,
    },
}

/// Why something cannot be translated.
type Cause = String;
/// A cause, and the byte offset in the IR that it refers to.
type Fault = (usize, Cause);

/// Translates the LLVM IR of kernels, as [`Builder::portable`] gives it, to OpenCL C.
///
/// # Errors
///
/// [`Error::Translation`] names the first line that cannot be translated.
pub fn translate(ir: &str) -> Result<String, Error> {
    parser::parse(ir).and_then(|module| writer::write(&module)).map_err(|(offset, cause)| {
        let line = ir.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        let text = ir.lines().nth(line).unwrap_or_default().trim().to_owned();
        Error::Translation { line: line + 1, cause, text }
    })
}

/// Compiles the crate of `builder` to OpenCL C.
///
/// # Errors
///
/// Fails if the crate does not compile, or uses something that cannot be translated.
pub fn build(builder: &Builder) -> Result<String, Error> {
    translate(&builder.clone().portable().build()?)
}

/// Compiles the crate of `builder` from a build script, as [`Builder::embed`] does, and writes its OpenCL C
/// to `file` in `OUT_DIR`.
///
/// # Errors
///
/// Fails as [`build`] does, or outside a build script.
pub fn embed(builder: &Builder, file: &str) -> Result<(), Error> {
    let out = std::env::var_os("OUT_DIR").ok_or(ptx_builder::Error::NoBuildScript)?;
    let (out, ir_file) = (Path::new(&out), format!("{file}.ll"));
    builder.clone().portable().embed(&ir_file)?;
    let ir = std::fs::read_to_string(out.join(ir_file)).map_err(ptx_builder::Error::Io)?;
    Ok(std::fs::write(out.join(file), translate(&ir)?).map_err(ptx_builder::Error::Io)?)
}
