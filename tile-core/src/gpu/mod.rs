//! Every call to wgpu.
use crate::{Error, Result};
pub(crate) struct Gpu;
pub(crate) enum Buffer {}
impl Gpu {
    pub fn open() -> Result<Self> {
        Err(Error::NoAdapter("the wgpu back end is not built yet".into()))
    }
    pub fn name(&self) -> &str {
        ""
    }
    pub fn zeroed(&self, _: u64) -> Result<Buffer> {
        Err(Error::OutOfMemory)
    }
    pub fn upload(&self, _: &[u8]) -> Result<Buffer> {
        Err(Error::OutOfMemory)
    }
}
impl Buffer {
    pub fn read<R>(&self, _: std::ops::Range<u64>, _: impl FnOnce(&[u8]) -> R) -> Result<R> {
        match *self {}
    }
}
