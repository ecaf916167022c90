//! The launches on the device of an export, from all threads, in order.

#![cfg_attr(not(feature = "export"), allow(dead_code))]

use crate::gpu::{Captured, Gpu};
use crate::plan::Request;
use crate::{DType, Result};
use std::sync::{Mutex, MutexGuard, PoisonError};
use tile_abi::ParamKind;

#[derive(Default)]
pub(crate) struct Tape(Mutex<Vec<Launch>>);

pub(crate) struct Launch {
    pub kernel: &'static str,
    pub work: Captured,
    /// One for each of the kernel's parameters.
    pub parameters: Vec<Parameter>,
}

pub(crate) struct Parameter {
    pub name: &'static str,
    pub bits: u32,
    /// Its type, if it is a number that the same dispatches can run with any value of.
    pub free: Option<DType>,
    /// The name under which it can be changed.
    pub scalar: Option<String>,
}

impl Tape {
    pub fn add(&self, gpu: &Gpu, request: Request, run: impl FnOnce() -> Result<()>) -> Result<()> {
        let (work, descriptor) = (gpu.capture(run)?.unwrap_or_default(), request.kernel.descriptor);
        let parameter = |(index, bits): (usize, u32)| {
            let param = &descriptor.params[index];
            let number = match param.kind {
                ParamKind::Number(dtype) => Some(dtype),
                ParamKind::Optional(dtype) if request.is_set(index) => Some(dtype),
                _ => None,
            };
            let free = number.filter(|_| request.shaping_numbers().all(|shaping| shaping != index));
            Parameter { name: &param.name, bits, free, scalar: None }
        };
        let parameters = request.numbers().into_iter().enumerate().map(parameter).collect();
        self.launches().push(Launch { kernel: &descriptor.name, work, parameters });
        Ok(())
    }

    pub fn launches(&self) -> MutexGuard<'_, Vec<Launch>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
