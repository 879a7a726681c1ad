//! Buffers, containers and views as the arguments of a kernel.
#![allow(unsafe_code)]

use cudarc::driver::{DeviceRepr, LaunchArgs, PushKernelArg};

use super::Queued;
use crate::{AppendView, Buffer, Container, DeviceAccessible, JaggedView, Record, SoaView, View};

/// A value that is passed to a kernel as its bytes.
#[repr(transparent)]
struct Bytes<T>(T);

// SAFETY: whoever launches a kernel promises that its parameters match.
unsafe impl<T> DeviceRepr for Bytes<T> {}

fn bytes<T>(value: &T) -> &Bytes<T> {
    // SAFETY: `Bytes` is transparent.
    unsafe { &*std::ptr::from_ref(value).cast() }
}

// SAFETY: it is a `#[repr(C)]` struct of `u32`.
unsafe impl<T> DeviceRepr for View<T> {}
// SAFETY: it is a `#[repr(C)]` struct of views.
unsafe impl<T> DeviceRepr for JaggedView<T> {}
// SAFETY: it is a `#[repr(C)]` struct of views.
unsafe impl<T> DeviceRepr for AppendView<T> {}
// SAFETY: it is a `#[repr(C)]` struct of views and a `u32`.
unsafe impl<T: Record> DeviceRepr for SoaView<T> {}

/// Passes the buffer as two parameters: `base: *mut u8` and `bytes: usize`.
// SAFETY: both values stay borrowed for as long as the launch builder has their addresses.
unsafe impl<'a, 'b: 'a, R: DeviceAccessible> PushKernelArg<&'b Buffer<R>> for LaunchArgs<'a> {
    fn arg(&mut self, buffer: &'b Buffer<R>) -> &mut Self {
        let (base, size) = buffer.raw_parts();
        self.arg(bytes(base)).arg(size)
    }
}

/// Passes the buffer to a kernel that writes it, as `base: *mut u8` and `bytes: usize`.
// SAFETY: as for a shared reference.
unsafe impl<'a, 'b: 'a, R: DeviceAccessible> PushKernelArg<&'b mut Buffer<R>> for LaunchArgs<'a> {
    fn arg(&mut self, buffer: &'b mut Buffer<R>) -> &mut Self {
        self.arg(&*buffer)
    }
}

/// Passes the container as three parameters: `base: *mut u8`, `bytes: usize` and `view: V`.
// SAFETY: all three values stay borrowed for as long as the launch builder has their addresses.
unsafe impl<'a, 'b: 'a, V, R: DeviceAccessible> PushKernelArg<&'b Container<V, R>>
    for LaunchArgs<'a>
{
    fn arg(&mut self, container: &'b Container<V, R>) -> &mut Self {
        self.arg(&container.buffer).arg(bytes(&container.view))
    }
}

/// Passes the container to a kernel that writes it, as `base: *mut u8`, `bytes: usize` and
/// `view: V`.
// SAFETY: as for a shared reference.
unsafe impl<'a, 'b: 'a, V, R: DeviceAccessible> PushKernelArg<&'b mut Container<V, R>>
    for LaunchArgs<'a>
{
    fn arg(&mut self, container: &'b mut Container<V, R>) -> &mut Self {
        self.arg(&*container)
    }
}

/// Passes the container, which the kernel may write.
// SAFETY: as for the container.
unsafe impl<'a, 'b: 'a, V, R: DeviceAccessible> PushKernelArg<&'b Queued<'_, V, R>>
    for LaunchArgs<'a>
{
    fn arg(&mut self, queued: &'b Queued<'_, V, R>) -> &mut Self {
        self.arg(queued.container)
    }
}
