//! A stand-in for the OpenCL library, which is linked to the real one. The words in `$STAND_IN` say how it
//! misdescribes every device.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::transmute;

type Handle = *mut c_void;
type GetInfo = unsafe extern "C" fn(Handle, u32, usize, *mut u8, *mut usize) -> i32;
type Build = unsafe extern "C" fn(Handle, u32, Handle, *const c_char, Handle, Handle) -> i32;

const RTLD_NEXT: isize = -1;
const CL_DEVICE_TYPE: u32 = 0x1000;
const CL_DEVICE_LOCAL_MEM_SIZE: u32 = 0x1023;
const CL_DEVICE_EXTENSIONS: u32 = 0x1030;

unsafe extern "C" {
    fn dlsym(library: isize, name: *const c_char) -> Handle;
}

fn has(word: &str) -> bool {
    std::env::var("STAND_IN").unwrap().contains(word)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetDeviceInfo(
    device: Handle,
    name: u32,
    size: usize,
    value: *mut u8,
    used: *mut usize,
) -> i32 {
    // SAFETY: the real function has this type, and has filled `value` with one of the type that `name` has.
    unsafe {
        let real: GetInfo = transmute(dlsym(RTLD_NEXT, c"clGetDeviceInfo".as_ptr()));
        let status = real(device, name, size, value, used);
        match name {
            _ if value.is_null() => {}
            CL_DEVICE_TYPE if has("cpu") => *value.cast::<u64>() = 2,
            CL_DEVICE_TYPE if has("gpu") => *value.cast::<u64>() = 4,
            CL_DEVICE_LOCAL_MEM_SIZE if has("small-local") => *value.cast::<u64>() = 32 << 10,
            CL_DEVICE_LOCAL_MEM_SIZE if has("least-local") => *value.cast::<u64>() = 33 << 10,
            CL_DEVICE_EXTENSIONS => {
                let mut text = CStr::from_ptr(value.cast()).to_str().unwrap().to_owned();
                for (word, part) in [("no-atomics", "int64_extended"), ("no-f64", "fp64")] {
                    if has(word) {
                        text = text.replace(part, &part.to_uppercase());
                    }
                }
                value.copy_from(text.as_ptr(), text.len());
            }
            _ => {}
        }
        status
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clBuildProgram(
    program: Handle,
    count: u32,
    devices: Handle,
    options: *const c_char,
    notify: Handle,
    data: Handle,
) -> i32 {
    let added = if has("fast-math") { " -cl-fast-relaxed-math" } else { "" };
    // SAFETY: the real function has this type, and `options` is a string.
    unsafe {
        let options =
            CString::new([CStr::from_ptr(options).to_bytes(), added.as_bytes()].concat()).unwrap();
        let real: Build = transmute(dlsym(RTLD_NEXT, c"clBuildProgram".as_ptr()));
        real(program, count, devices, options.as_ptr(), notify, data)
    }
}
