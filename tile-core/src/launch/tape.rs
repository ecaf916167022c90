//! The launches on the device of an export, from all threads, in order.

#![cfg_attr(not(feature = "export"), allow(dead_code))]

use crate::call::{Argument, Value};
use crate::gpu::{Captured, Gpu};
use crate::plan::Request;
use crate::{DType, Result};
use std::sync::{Mutex, MutexGuard, PoisonError};
use tile_abi::{Descriptor, ParamKind};

/// What a kernel's author calls each of its parameters. A derived kernel has other names for them.
pub(crate) type Names<'a> = &'a dyn Fn(usize) -> &'static str;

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
    pub fn add(&self, gpu: &Gpu, request: Request, names: Names, run: impl FnOnce() -> Result<()>) -> Result<()> {
        let (work, shaping) = (gpu.capture(run)?.unwrap_or_default(), Vec::from_iter(request.shaping_numbers()));
        self.push(request.kernel.descriptor, request.arguments, names, &shaping, work);
        Ok(())
    }

    /// Adds a launch of no work that has all the parameters of a `backward`, as its steps have only those that they read.
    pub fn add_signature(&self, signature: &'static Descriptor, arguments: &[Argument]) {
        let names = |param: usize| &*signature.params[param].name;
        self.push(signature, arguments, &names, &Vec::from_iter(signature.radii()), Captured::default());
    }

    fn push(
        &self,
        kernel: &'static Descriptor,
        arguments: &[Argument],
        names: Names,
        shaping: &[usize],
        work: Captured,
    ) {
        let parameter = |(index, argument): (usize, &Argument)| {
            let (bits, number) = match (&argument.0, &kernel.params[index].kind) {
                (&Value::Scalar { bits, .. }, &ParamKind::Number(dtype)) => (bits, Some(dtype)),
                (&Value::Scalar { bits, set: true }, &ParamKind::Optional(dtype)) => (bits, Some(dtype)),
                _ => (0, None),
            };
            Parameter { name: names(index), bits, free: number.filter(|_| !shaping.contains(&index)), scalar: None }
        };
        let parameters = arguments.iter().enumerate().map(parameter).collect();
        self.launches().push(Launch { kernel: &kernel.name, work, parameters });
    }

    pub fn launches(&self) -> MutexGuard<'_, Vec<Launch>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
