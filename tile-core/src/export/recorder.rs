//! Gives names to the tensors and numbers of a program's launches.

use super::memory::written;
use crate::gpu::{Gpu, Remembered, Use};
use crate::launch::{Launch, Launcher, Tape};
use crate::tensor::{RawView, Run, merged};
use crate::{DType, Device, Error, Result, Storable, View};
use std::cell::RefCell;
use std::sync::Arc;

/// One program of an [`Export`](super::Export), while it is being recorded.
///
/// A tensor that is not an input starts each run as it was made, with zeros or with data. One that gets no name is the
/// program's own.
pub struct Recorder {
    device: Device,
    tape: Arc<Tape>,
    tensors: RefCell<Vec<Named>>,
}

/// A tensor whose buffer the program's caller provides.
pub(super) struct Named {
    pub name: String,
    pub is_input: bool,
    pub dtype: DType,
    pub axes: Vec<Run>,
    pub buffer: Remembered,
}

impl Recorder {
    pub(super) fn new() -> Result<Self> {
        let tape = Arc::<Tape>::default();
        let device = Device::with_launcher(Gpu::dry_webgpu()?, Launcher::onto(tape.clone()));
        Ok(Self { device, tape, tensors: RefCell::default() })
    }

    /// Where to make the tensors and the launches. It has WebGPU's default limits. Nothing runs on it, so none of its
    /// tensors can be read.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Makes a tensor one that the caller fills, whatever it holds here. Launches may change it, once it has its name.
    ///
    /// A view of it gives the shape and the strides that the manifest states. It must have each element once.
    pub fn input<'a, T: Storable>(&self, name: &str, tensor: impl Into<View<'a, T>>) -> Result<()> {
        self.name(name, true, T::STORED, tensor.into().raw)
    }

    /// Makes a tensor one that the caller gets, as it is after the last launch. A view is as for [`input`](Self::input).
    pub fn output<'a, T: Storable>(&self, name: &str, tensor: impl Into<View<'a, T>>) -> Result<()> {
        self.name(name, false, T::STORED, tensor.into().raw)
    }

    /// Lets the caller change numbers of the launches that `work` makes. Each pair is the name that the caller uses, and
    /// that of a kernel's parameter. The field `b` of a parameter `a` is `a_b`.
    ///
    /// The value that a launch is given is the default, so launches that share a name must agree on it. A radius cannot
    /// change, nor can a number that decides the turns of a loop with reductions in it.
    pub fn scalars<R>(&self, names: &[(&str, &str)], work: impl FnOnce() -> Result<R>) -> Result<R> {
        let first = self.tape.launches().len();
        let result = work()?;
        let launches = &mut *self.tape.launches();
        names.iter().try_for_each(|(name, parameter)| name_scalar(launches, first, name, parameter))?;
        Ok(result)
    }

    fn name(&self, name: &str, is_input: bool, dtype: DType, view: RawView) -> Result<()> {
        let place = view.place?;
        let own = self.device.as_gpu().zip(view.storage.as_gpu()).filter(|_| view.storage.device == self.device);
        let Some((gpu, buffer)) = own else { return Err(Error::WrongDevice { name: name.to_owned() }) };
        let refuse = |allowed| Err(Error::argument("the tensor", name, allowed));

        let mut by_stride = Vec::from_iter(place.runs());
        by_stride.sort_by_key(|run| std::cmp::Reverse(run.stride));
        let is_dense = place.elements() == 0 || merged(by_stride.into_iter()).iter().all(|run| run.stride == 1);
        let is_whole = place.elements() as u64 * dtype.size() as u64 == buffer.bytes();
        let is_grouped = (0..place.shape().len()).any(|axis| place.axis(axis).count() != 1);
        if !is_dense || !is_whole || is_grouped {
            return refuse("all of a tensor, with its axes reshaped or permuted at most");
        }
        let (buffer, tensors) = (gpu.remember(buffer, Use::Read)?, &mut *self.tensors.borrow_mut());
        if tensors.iter().any(|other| other.name == name || other.buffer.id == buffer.id) {
            return refuse("a tensor that has no name yet, under a name that no other has");
        } else if is_input && written(&self.tape.launches()).any(|id| id == buffer.id) {
            return refuse("made an input before any launch writes it");
        }
        tensors.push(Named { name: name.to_owned(), is_input, dtype, axes: place.runs().collect(), buffer });
        Ok(())
    }

    pub(super) fn finish(self) -> Result<(Vec<Named>, Vec<Launch>)> {
        let (tensors, launches) = (self.tensors.take(), std::mem::take(&mut *self.tape.launches()));
        if tensors.iter().all(|tensor| tensor.is_input && written(&launches).all(|id| id != tensor.buffer.id)) {
            return Err(Error::argument("the number of outputs", 0, "at least 1, unless a launch writes an input"));
        }
        Ok((tensors, launches))
    }
}

fn name_scalar(launches: &mut [Launch], first: usize, name: &str, parameter: &str) -> Result<()> {
    let mut all = launches.iter().flat_map(|launch| &launch.parameters);
    let mut default = all.find(|it| it.scalar.as_deref() == Some(name)).map(|it| (it.free, it.bits));
    // An operator may launch nothing for empty tensors.
    let mut is_found = first == launches.len();
    for Launch { kernel, parameters, .. } in &mut launches[first..] {
        let refuse =
            |allowed: &str| Err(Error::argument(format_args!("the parameter of `{kernel}`"), parameter, allowed));
        let own = match Vec::from_iter(parameters.iter_mut().filter(|it| it.name == parameter)).as_mut_slice() {
            [] => continue,
            [only] if only.free.is_some() && only.scalar.is_none() => {
                only.scalar = Some(name.to_owned());
                (only.free, only.bits)
            }
            [only] if only.free.is_some() => return refuse("one that is not a scalar yet"),
            _ => return refuse("a number of up to 32 bits that is no radius, and does not count a loop of reductions"),
        };
        if *default.get_or_insert(own) != own {
            return refuse(&format!("of the type and the value that the scalar `{name}` has in other launches"));
        }
        is_found = true;
    }
    if is_found { Ok(()) } else { Err(Error::argument("the parameter", parameter, "one of a kernel that is launched")) }
}

impl std::fmt::Debug for Recorder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recorder").field("launches", &self.tape.launches().len()).finish_non_exhaustive()
    }
}
