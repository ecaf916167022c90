//! The memory of a tensor on the CPU, which the programs of one launch write side by side.

use crate::{Error, Result, Storable};
use std::cell::UnsafeCell;
use std::ops::Range;

/// A line of the cache. A vector that lies across two takes twice as long to load or store.
pub(crate) const LINE_BYTES: usize = 64;

pub(crate) struct HostBuffer {
    words: Box<[UnsafeCell<u32>]>,
    /// They start a line. Asked for that alignment, the allocator would write every zero itself.
    used: Range<usize>,
}

// SAFETY: the only writes through a shared reference are those by `as_mut_ptr`, whose callers
// hold the tensor's exclusive borrow and give each element to one thread.
unsafe impl Sync for HostBuffer {}

impl HostBuffer {
    pub(super) fn zeroed(bytes: u64) -> Result<Self> {
        let slack = LINE_BYTES / 4;
        let room = usize::try_from(bytes.div_ceil(4) + slack as u64).map_err(|_| Error::OutOfMemory)?;
        let words: Box<[UnsafeCell<u32>]> = zeroed_vec(room)?.into();
        let start = words.as_ptr().align_offset(LINE_BYTES).min(slack);
        Ok(Self { words, used: start..start + room - slack })
    }

    /// The whole buffer. Not for a tensor that the current launch writes.
    pub fn elements<T: Storable>(&self) -> &[T] {
        // SAFETY: the words are initialised. Writing needs the tensor's exclusive borrow, and the
        // launch that holds it goes through `as_mut_ptr` alone.
        let words = unsafe { std::slice::from_raw_parts(self.as_mut_ptr::<u32>(), self.used.len()) };
        let bytes: &[u8] = bytemuck::cast_slice(words);
        bytemuck::cast_slice(&bytes[..bytes.len() - bytes.len() % size_of::<T>()])
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the words are initialised, and `self` is borrowed exclusively.
        bytemuck::cast_slice_mut(unsafe { std::slice::from_raw_parts_mut(self.as_mut_ptr::<u32>(), self.used.len()) })
    }

    /// The first element, for a launch that was given a `ViewMut` of this buffer.
    pub fn as_mut_ptr<T: Storable>(&self) -> *mut T {
        UnsafeCell::raw_get(self.words[self.used.clone()].as_ptr()).cast()
    }
}

pub(super) fn zeroed_vec<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len).map_err(|()| Error::OutOfMemory)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_of_any_size_starts_a_line_and_has_its_own_words_alone() {
        for bytes in (0..200).chain([1 << 20, (1 << 20) + 2]) {
            let buffer = HostBuffer::zeroed(bytes).unwrap();
            assert_eq!(buffer.as_mut_ptr::<u8>().addr() % LINE_BYTES, 0);
            assert_eq!(buffer.elements::<u32>(), vec![0; bytes.div_ceil(4) as usize]);
        }
    }
}
