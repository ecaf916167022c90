//! The public functions that have wgpu's types in their signatures.

use super::driver::{Driver, buffer_type, part_of};
use super::encode::encode;
use super::{VERSION, open, pairing, wgpu};
use crate::gpu::Gpu;
use crate::gpu::backend::Handle;
use crate::tensor::MAX_ELEMENTS;
use crate::{Device, Error, Result, Shape, Storable, Tensor};
use std::any::Any;
use std::sync::Arc;

/// A [`Device`] that runs on the application's device and queue, within their limits and features.
///
/// The application's error handler and device-lost callback are left as they are. Make one and clone it: each call
/// gives a separate `Device`, with caches and tensors of its own. The queue of another device is refused.
pub fn device(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Device> {
    let driver = Driver { device: device.clone(), queue: queue.clone(), faults: Arc::default() };
    if !pairing::is_paired(&driver)? {
        return Err(Error::argument(
            "the queue",
            format_args!("another device's"),
            "the one that came with the device",
        ));
    }
    open::adopt(driver, None).map(Device::on)
}

/// The wgpu device and queue under a [`Device`]. Call [`Device::flush`] before submitting work that depends on
/// launches.
pub fn handles(device: &Device) -> Result<(&wgpu::Device, &wgpu::Queue)> {
    let (_, driver) = driver_of(device)?;
    Ok((&driver.device, &driver.queue))
}

/// A row-major tensor over the bytes of `buffer` from `offset` on, with no copy.
///
/// The buffer needs the usage `STORAGE`, and `COPY_SRC` if the tensor is read back. `offset` is a multiple of the
/// element's size; multiples of 16 are the fastest. For padded rows, wrap the padded shape and
/// [`slice`](crate::View::slice) it. One launch cannot write a buffer that another of its arguments is in.
pub fn tensor<T: Storable>(
    device: &Device,
    buffer: &wgpu::Buffer,
    offset: u64,
    shape: impl AsRef<[usize]>,
) -> Result<Tensor<T>> {
    let (gpu, driver) = driver_of(device)?;
    let (shape, element) = (Shape::new(shape)?, size_of::<T>() as u64);
    if !buffer.usage().contains(wgpu::BufferUsages::STORAGE) {
        return Err(Error::argument("the buffer's usage", buffer.usage(), "one with STORAGE"));
    }
    if !offset.is_multiple_of(element) {
        return Err(Error::argument("the offset", offset, format_args!("a multiple of {element} for {}", T::STORED)));
    }
    let end = u128::from(offset / element) + shape.elements() as u128;
    // Shaders see whole words.
    let needed = (end * u128::from(element)).max(1).next_multiple_of(4);
    if needed > buffer.size().into() {
        let allowed = format_args!("at least {needed} for {} of shape {shape} at offset {offset}", T::STORED);
        return Err(Error::argument("the buffer's size", buffer.size(), allowed));
    }
    Error::check_limit("the number of elements from the buffer's start to the tensor's end", end, MAX_ELEMENTS as u64)?;
    driver.check_binds(buffer_type(false), part_of(buffer, 0, 4))?;
    let wrapped = gpu.wrap(Handle::new(buffer.clone()), buffer.size() / 4 * 4);
    Ok(Tensor::wrapping(device, wrapped, (offset / element) as usize, shape))
}

/// The buffer that holds a tensor, and the offset in bytes at which it starts there.
///
/// This submits the launches that are queued, so work that is submitted next sees their results. A buffer that tile
/// allocated has the usages `STORAGE`, `COPY_SRC` and `COPY_DST`, and may be longer than the tensor. It stays valid
/// after the tensor is dropped.
pub fn buffer<T: Storable>(tensor: &Tensor<T>) -> Result<(wgpu::Buffer, u64)> {
    let (gpu, _) = driver_of(tensor.device())?;
    let (buffer, offset) = tensor.gpu_buffer().ok_or_else(|| other_device(tensor.device()))?;
    if buffer.texels().is_some() {
        return Err(Error::argument("the tensor", format_args!("a texture"), "one in a buffer"));
    }
    Ok((gpu.share(buffer)?.get::<wgpu::Buffer>().clone(), offset))
}

/// Runs `work`, and records its launches on `device` into `encoder` as one compute pass, instead of queueing them.
///
/// Launches that were queued earlier are submitted first. Outputs keep their old contents until the application submits
/// the encoder, and no tensor can be read inside `work`. If `work` fails, nothing is recorded. Nor is anything inside
/// [`Device::prepare`], and inside [`Device::time`] this is refused.
///
/// Launches that are recorded again make no new buffer or bind group, once an earlier recording of them has run.
pub fn record<R>(device: &Device, encoder: &mut wgpu::CommandEncoder, work: impl FnOnce() -> Result<R>) -> Result<R> {
    let (gpu, driver) = driver_of(device)?;
    let (result, pass, leases) = gpu.record(work)?;
    driver.guarded(Error::Rejected, || encode(encoder, &[pass], None))?;
    // Until the pass has run or the encoder is dropped, its buffers must not serve other tensors.
    encoder.on_submitted_work_done(move || drop(leases));
    Ok(result)
}

pub(super) fn driver_of(device: &Device) -> Result<(&Gpu, &Driver)> {
    let gpu = device.as_gpu().ok_or_else(|| other_device(device))?;
    let backend: &dyn Any = &*gpu.backend;
    Ok((gpu, backend.downcast_ref().ok_or_else(|| other_device(device))?))
}

fn other_device(device: &Device) -> Error {
    Error::argument("the device", format_args!("{device}"), format_args!("one that runs on wgpu {VERSION}"))
}
