//! Making cudarc load the real driver when the CUDA toolkit's stub is on the library path. The
//! *stub* is a stand-in for the driver that serves only for linking, and whose functions all fail.
//!
//! cudarc tries `libcuda.so` before `libcuda.so.1`, and cannot be told otherwise. The stub's file
//! is named `libcuda.so`, so cudarc gets the stub whenever its folder is on the path. However, the
//! dynamic loader looks among the libraries that are already loaded before it searches the path. So
//! this module loads an empty library that calls itself `libcuda.so` and depends on `libcuda.so.1`.
//! Through that library, cudarc finds the driver's functions.
#![allow(unsafe_code)]

use std::io::Write;
use std::sync::OnceLock;

use cudarc::driver::sys::CUresult;
use libloading::Library;

const DRIVER: &str = "libcuda.so.1";
const LINKER_NAME: &str = "libcuda.so";

/// Makes cudarc use the installed driver, `libcuda.so.1`, even if the CUDA toolkit's `stubs` folder
/// is in `LD_LIBRARY_PATH`. Call it before any function of cudarc. It does nothing if there is no
/// stub.
pub fn prefer_driver_to_stub() {
    static LOADED: OnceLock<Option<[Library; 2]>> = OnceLock::new();
    LOADED.get_or_init(|| {
        // SAFETY: these are NVIDIA's libraries, which cudarc would load. The driver is loaded
        // first, since the stub's internal name (its soname) is `libcuda.so.1` too. The stub is
        // unloaded after its one call.
        let (driver, status) = unsafe {
            let (driver, other) = (Library::new(DRIVER).ok()?, Library::new(LINKER_NAME).ok()?);
            let version = other.get::<unsafe extern "C" fn(&mut i32) -> u32>(b"cuDriverGetVersion");
            (driver, version.ok()?(&mut 0))
        };
        if status != CUresult::CUDA_ERROR_STUB_LIBRARY as u32 {
            return None;
        }
        let mut file = tempfile::NamedTempFile::new().ok()?;
        file.write_all(&forwarding_library()).ok()?;
        // SAFETY: this library has no code.
        Some([driver, unsafe { Library::new(file.path()) }.ok()?])
    });
}

/// Returns the bytes of a 64-bit little-endian ELF library that has a name, one dependency, and
/// nothing else.
fn forwarding_library() -> Vec<u8> {
    let names = format!("\0{LINKER_NAME}\0{DRIVER}\0");
    // The byte offsets of the file's parts. In order, it has a header of 64 bytes, three program
    // headers of 56, six dynamic entries of 16, one symbol of 24, and the names.
    let dynamic = 64 + 3 * 56;
    let symbols = dynamic + 6 * 16;
    let strings = symbols + 24;
    let end = strings + names.len() as u64;
    // ELF's codes for the processor: EM_AARCH64 and EM_X86_64.
    let machine = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
    // Builds a program header: the type and flags, the offset in the file, the virtual and physical
    // addresses, the sizes in the file and in memory, and the alignment.
    let segment = |kind: u64, start, size, alignment| {
        const READ_WRITE: u64 = 6 << 32;
        [kind | READ_WRITE, start, start, start, size, size, alignment]
    };
    let words: [&[u64]; 8] = [
        // The file header: ELF's magic number; a shared library (ET_DYN, 3) of version 1; no entry
        // point; program headers at byte 64; no section headers.
        &[u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"), 0, 3 | machine << 16 | 1 << 32, 0, 64, 0],
        // The sizes of the file header and of a program header, and the number of program headers.
        &[64 << 32 | 56 << 48, 3],
        // PT_LOAD, PT_DYNAMIC and PT_GNU_STACK.
        &segment(1, 0, end, 1 << 16),
        &segment(2, dynamic, symbols - dynamic, 8),
        &segment(0x6474_e551, 0, 0, 16),
        // DT_SONAME, DT_NEEDED, DT_STRTAB, DT_STRSZ, DT_SYMTAB and DT_NULL, each with its value.
        &[14, 1, 1, LINKER_NAME.len() as u64 + 2, 5, strings, 10, end - strings],
        &[6, symbols, 0, 0],
        // The null symbol.
        &[0; 3],
    ];
    words.concat().into_iter().flat_map(u64::to_le_bytes).chain(names.bytes()).collect()
}
