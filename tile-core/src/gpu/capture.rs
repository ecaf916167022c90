//! A launch on a dry device, as a value: all that another runtime needs to run it.

#![cfg_attr(not(feature = "export"), allow(dead_code))]

use super::backend::Handle;
use super::dry::{Source, Uploaded};
use super::mode::Mode;
use super::{Buffer, Dispatch, Gpu, Pipeline, Use, lock};
use crate::{Error, Result};
use std::rc::Rc;

#[derive(Default)]
pub(crate) struct Captured {
    pub dispatches: Vec<Dispatch>,
    pub buffers: Vec<(Remembered, Use)>,
    /// What it means if one of its checked loops does not end.
    pub overrun: Option<Error>,
}

/// A buffer, which may have been dropped.
pub(crate) struct Remembered {
    pub id: u64,
    pub size: u64,
    raw: Handle,
}

impl Remembered {
    /// What it started with, unless that is zeros.
    pub fn uploaded(&self) -> Option<Vec<u8>> {
        let mut bytes = lock(self.raw.get::<Uploaded>()).clone();
        bytes.iter().any(|&byte| byte != 0).then(|| {
            bytes.resize(self.size as usize, 0);
            bytes
        })
    }
}

impl Pipeline {
    /// Its text, and whether each of its storage buffers is written.
    pub fn source(&self) -> (&str, &[bool]) {
        let Source { wgsl, written, .. } = self.raw.get();
        (wgsl, written)
    }
}

impl Gpu {
    /// What `launch` would queue, if anything.
    pub fn capture(&self, launch: impl FnOnce() -> Result<()>) -> Result<Option<Captured>> {
        let place = Rc::default();
        self.in_mode(Mode::Capture(Rc::clone(&place)), launch)?;
        Ok(place.take())
    }

    pub(super) fn captured(
        &self,
        dispatches: &[Dispatch],
        buffers: &[(&Buffer, Use)],
        overrun: Option<&Error>,
    ) -> Result<Captured> {
        let buffers = buffers.iter().map(|&(buffer, usage)| Ok((self.remember(buffer, usage)?, usage)));
        let buffers = buffers.collect::<Result<_>>()?;
        Ok(Captured { dispatches: dispatches.to_vec(), buffers, overrun: overrun.cloned() })
    }

    /// Refuses a buffer that has no value, unless it is about to get one.
    pub fn remember(&self, buffer: &Buffer, usage: Use) -> Result<Remembered> {
        let queue = &mut *self.queue()?;
        queue.acquire(buffer, usage)?;
        queue.produces(buffer);
        self.submit(queue)?;
        Ok(Remembered { id: buffer.id(), size: buffer.size(), raw: buffer.raw().clone() })
    }
}
