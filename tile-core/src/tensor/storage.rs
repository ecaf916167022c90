//! The memory behind a tensor.

use super::host::{HostBuffer, zeroed_vec};
use super::{Strided, pixels};
use crate::{Device, Error, Result, Storable, gpu};
use std::borrow::Cow;
use std::sync::Arc;

pub(crate) struct Storage {
    pub device: Device,
    memory: Memory,
}

enum Memory {
    Host(HostBuffer),
    Gpu(gpu::Buffer),
}

pub(crate) enum Reading<T> {
    Done(Vec<T>),
    Copying { gpu: Arc<gpu::Gpu>, readback: gpu::Readback, place: Box<Strided> },
}

impl<T: Storable> Reading<T> {
    pub async fn finish(self) -> Result<Vec<T>> {
        match self {
            Self::Done(values) => Ok(values),
            Self::Copying { gpu, readback, place } => {
                readback.wait_async(gpu, |bytes| gather_bytes(&place, bytes)).await?
            }
        }
    }
}

impl Storage {
    pub fn wrapping(device: &Device, buffer: gpu::Buffer) -> Self {
        Self { device: device.clone(), memory: Memory::Gpu(buffer) }
    }

    pub fn zeroed<T: Storable>(device: &Device, elements: usize) -> Result<Self> {
        let bytes = elements as u64 * size_of::<T>() as u64;
        let memory = match device.as_gpu() {
            Some(gpu) => Memory::Gpu(gpu.zeroed(bytes)?),
            None => Memory::Host(HostBuffer::zeroed(bytes)?),
        };
        Ok(Self { device: device.clone(), memory })
    }

    /// Storage in which `place`, a dense view, reads as `data`.
    pub fn filled<T: Storable>(device: &Device, place: &Strided, data: &[T]) -> Result<Self> {
        let in_memory_order =
            if place.is_row_major() { Cow::Borrowed(data) } else { Cow::Owned(scatter(place, data)?) };
        let bytes: &[u8] = bytemuck::cast_slice(&in_memory_order);
        let memory = match device.as_gpu() {
            Some(gpu) => Memory::Gpu(gpu.upload(bytes)?),
            None => {
                let mut host = HostBuffer::zeroed(bytes.len() as u64)?;
                host.bytes_mut()[..bytes.len()].copy_from_slice(bytes);
                Memory::Host(host)
            }
        };
        Ok(Self { device: device.clone(), memory })
    }

    /// The elements of `place` in row-major order. No launch may be writing to the storage.
    pub fn read<T: Storable>(&self, place: &Strided) -> Result<Vec<T>> {
        match self.start_read(place)? {
            Reading::Done(values) => Ok(values),
            Reading::Copying { gpu, readback, place } => readback.wait(&gpu, |bytes| gather_bytes(&place, bytes))?,
        }
    }

    pub fn read_into<T: Storable>(&self, place: &Strided, out: &mut [T]) -> Result<()> {
        if out.len() != place.elements() {
            let allowed = format_args!("{} for shape {}", place.elements(), place.shape());
            return Err(Error::argument("the length of the slice", out.len(), allowed));
        } else if let Some(host) = self.as_host() {
            gather_into(place, host.elements(), out);
            return Ok(());
        }
        let Reading::Copying { gpu, readback, place } = self.start_read::<T>(place)? else {
            unreachable!("only the host's memory is read at once")
        };
        readback.wait(&gpu, |bytes| gather_into(&place, &aligned(bytes), out))
    }

    /// Takes the elements of `place` as they are now.
    pub fn start_read<T: Storable>(&self, place: &Strided) -> Result<Reading<T>> {
        match (&self.memory, self.device.as_gpu()) {
            (Memory::Host(host), _) => gather(place, host.elements()).map(Reading::Done),
            (Memory::Gpu(_), _) if self.is_texture() => {
                let buffer = Self::zeroed::<T>(&self.device, place.elements())?;
                buffer.start_read(&pixels::unload(T::STORED, self, *place, &buffer)?)
            }
            (Memory::Gpu(buffer), Some(gpu)) => {
                let size = size_of::<T>() as u64;
                let readback = gpu.read(buffer, place.offset as u64 * size..place.end() as u64 * size)?;
                let mut place = Box::new(*place);
                place.offset = 0;
                Ok(Reading::Copying { gpu: gpu.clone(), readback, place })
            }
            (Memory::Gpu(_), None) => unreachable!("only an adapter makes buffers"),
        }
    }

    pub fn is_texture(&self) -> bool {
        self.as_gpu().is_some_and(|buffer| buffer.texels().is_some())
    }

    pub fn as_host(&self) -> Option<&HostBuffer> {
        match &self.memory {
            Memory::Host(host) => Some(host),
            Memory::Gpu(_) => None,
        }
    }

    pub fn as_gpu(&self) -> Option<&gpu::Buffer> {
        match &self.memory {
            Memory::Host(_) => None,
            Memory::Gpu(buffer) => Some(buffer),
        }
    }
}

fn scatter<T: Storable>(place: &Strided, data: &[T]) -> Result<Vec<T>> {
    let mut memory = zeroed_vec(data.len())?;
    let mut values = data.iter();
    place.for_each_row(|start, row| {
        for (index, &value) in (0..row.extent).zip(&mut values) {
            memory[start + index * row.stride] = value;
        }
    });
    Ok(memory)
}

fn gather<T: Storable>(place: &Strided, memory: &[T]) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(place.elements()).map_err(|_| Error::OutOfMemory)?;
    place.for_each_row(|start, row| match row.stride {
        1 => values.extend_from_slice(&memory[start..start + row.extent]),
        stride => values.extend((0..row.extent).map(|index| memory[start + index * stride])),
    });
    Ok(values)
}

fn gather_bytes<T: Storable>(place: &Strided, bytes: &[u8]) -> Result<Vec<T>> {
    gather(place, &aligned(bytes))
}

fn gather_into<T: Storable>(place: &Strided, memory: &[T], mut out: &mut [T]) {
    place.for_each_row(|start, row| {
        let line = out.split_off_mut(..row.extent).expect("the slice has room for every row");
        match row.stride {
            1 => line.copy_from_slice(&memory[start..start + row.extent]),
            stride => line.iter_mut().enumerate().for_each(|(index, it)| *it = memory[start + index * stride]),
        }
    });
}

/// A browser's mapping is a copy, with no promise of alignment.
fn aligned<T: Storable>(bytes: &[u8]) -> Cow<'_, [T]> {
    bytemuck::try_cast_slice(bytes).map_or_else(|_| bytemuck::pod_collect_to_vec(bytes).into(), Cow::Borrowed)
}
