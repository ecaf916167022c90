//! A backward launch: the launches of the derived kernels that the wanted gradients need.

use super::Launcher;
use crate::call::{Argument, Call, Value, check_ownership};
use crate::gpu::Use;
use crate::lang::Program;
use crate::tensor::{RawView, Storage, Strided};
use crate::{DType, Device, Error, Geometry, Kernel, Layout, Result, Shape};
use std::cmp::Reverse;
use tile_abi::backward::{Backward, Extent, Given, Relaid, Source, Step, Take};
use tile_abi::{Axis, ParamKind, Role, WindowAxis};

/// Runs one program of a step on the CPU. It gets a word for each of the step's inputs: a number's bits, or a flag.
pub type Bodies<'a> = &'a (dyn Fn(usize, &Program, &[u32]) + Sync);

/// What the macro made of `#[tile_kernel(gradient)]`.
pub struct Derived<'a> {
    /// It has the parameters of `backward`, but for the gradients that it writes.
    pub signature: &'a Kernel,
    /// What each step is given.
    pub plan: &'a Backward,
    /// One for each step.
    pub kernels: &'a [&'static Kernel],
    /// Their Rust copies.
    pub bodies: Bodies<'a>,
}

impl Derived<'_> {
    /// What a typed `backward` calls.
    pub fn launch(
        &self,
        device: &Device,
        types: &[DType],
        arguments: &[Argument],
        gradients: &[Option<Argument>],
    ) -> Result<()> {
        check_ownership(device, self.signature.descriptor, arguments)?;
        let call = Call::new(self.signature.descriptor, arguments)?;
        let launch = Launch { plan: self.plan, call, gradients };
        launch.check_gradients(device)?;
        let (steps, is_needed) = launch.needs();
        for &index in &steps {
            self.kernels[index].variant(&own_types(&self.plan.steps[index], types))?;
            launch.geometries(&self.plan.steps[index])?;
            launch.check_textures(&self.plan.steps[index], self.kernels[index])?;
        }
        let own = |(source, &is_needed)| if is_needed { launch.allocate(device, source) } else { Ok(None) };
        let owned = self.plan.tensors.iter().zip(&is_needed).map(own).collect::<Result<Vec<_>>>()?;
        if let Some(tape) = device.launcher().and_then(Launcher::tape) {
            tape.add_signature(self.signature.descriptor, arguments);
        }
        for index in steps {
            let step = &self.plan.steps[index];
            let geometries = launch.geometries(step)?;
            let tensor = |tensor: usize, exclusive| {
                let (view, dtype) = launch.view(tensor, &owned);
                Argument(Value::Tensor { view, dtype, exclusive })
            };
            let words = Vec::from_iter(step.inputs.iter().map(|given| launch.word(given)));
            let mut next_geometry = geometries.iter();
            let input = |(given, &word): (&Given, &u32)| match given {
                Given::Tensor(index) => tensor(*index, false),
                Given::Geometry(_) => Argument::geometry(next_geometry.next().expect("each was laid")),
                Given::Flag(_) => Argument::flag(word == 1),
                _ => Argument::number(word),
            };
            let arguments =
                Vec::from_iter(step.inputs.iter().zip(&words).map(input).chain([tensor(step.output, true)]));
            let body = |program: &Program| (self.bodies)(index, program, &words);
            let names = |param: usize| match step.inputs.get(param) {
                Some(&Given::Number(own)) => &*self.signature.descriptor.params[own].name,
                _ => &*self.kernels[index].descriptor.params[param].name,
            };
            self.kernels[index].launch_with_names(device, &own_types(step, types), &arguments, &body, &names)?;
        }
        Ok(())
    }
}

fn own_types(step: &Step, types: &[DType]) -> Vec<DType> {
    step.types.iter().map(|&param| types[param]).collect()
}

/// A tensor that lives as long as the launch.
type Owned = (Storage, Strided, DType);

struct Launch<'a> {
    plan: &'a Backward,
    call: Call<'a>,
    gradients: &'a [Option<Argument<'a>>],
}

impl Launch<'_> {
    /// Before anything is written.
    fn check_gradients(&self, device: &Device) -> Result<()> {
        for (&param, gradient) in self.plan.inputs.iter().zip(self.gradients) {
            let Some(Argument(Value::Tensor { view, .. })) = gradient else { continue };
            let (input, shape) = (self.call.tensor(param), view.place.clone()?.shape());
            let name = format_args!("{}_gradient", input.name);
            if view.storage.device != *device {
                return Err(Error::WrongDevice { name: name.to_string() });
            } else if shape != input.place.shape() {
                let allowed = format_args!("{}, as that of `{}` is", input.place.shape(), input.name);
                return Err(Error::argument(format_args!("the shape of `{name}`"), shape, allowed));
            }
            // A step knows only its own tensors, and could overwrite what a later one reads.
            let Some((gpu, written)) = device.as_gpu().zip(view.storage.as_gpu()) else { continue };
            for read in self.call.tensors().filter_map(|tensor| tensor.storage.as_gpu()) {
                gpu.check_aliasing(&[(read, Use::Read), (written, Use::Write)])?;
            }
        }
        Ok(())
    }

    /// The step would refuse these too, but after earlier ones had run, and under names that the author has not seen.
    fn check_textures(&self, step: &Step, kernel: &Kernel) -> Result<()> {
        let texels = |storage: &Storage| storage.as_gpu()?.texels();
        let refuse = |name: &str, end: &str, kind: &str, allowed: &str| {
            Error::argument(format_args!("`{name}{end}`"), format_args!("{kind}"), allowed)
        };
        for given in step.inputs.iter() {
            if let Given::Tensor(tensor) = *given
                && let Source::Param(param) = self.plan.tensors[self.whole(tensor)]
                && let input = self.call.tensor(param)
                && let Some(texels) = texels(input.storage)
            {
                texels.read.map_err(|needed| refuse(input.name, "", "a texture that cannot be read", needed))?;
            }
        }
        if let Source::Gradient(index) = self.plan.tensors[self.whole(step.output)]
            && let Some(Argument(Value::Tensor { view, .. })) = &self.gradients[index]
            && let Some(texels) = texels(view.storage)
        {
            let refuse =
                |kind, allowed| refuse(self.call.tensor(self.plan.inputs[index]).name, "_gradient", kind, allowed);
            if let ParamKind::Tensor { role: Role::Scatter, .. } = kernel.descriptor.params[step.inputs.len()].kind {
                return Err(refuse("a texture", "in a buffer, as the gradient of a `gather` is a scatter"));
            }
            texels.write.map_err(|needed| refuse("a texture that cannot be written", needed))?;
        }
        Ok(())
    }

    /// The tensor that one is a view of, or else itself.
    fn whole(&self, tensor: usize) -> usize {
        if let Source::View(of, _) = self.plan.tensors[tensor] { self.whole(of) } else { tensor }
    }

    /// The steps to run, and whether each tensor is needed.
    fn needs(&self) -> (Vec<usize>, Vec<bool>) {
        let is_wanted = |source: &Source| matches!(source, Source::Gradient(index) if self.gradients[*index].is_some());
        let (mut steps, mut is_needed) = (Vec::new(), Vec::from_iter(self.plan.tensors.iter().map(is_wanted)));
        for (index, step) in self.plan.steps.iter().enumerate().rev() {
            if is_needed[self.whole(step.output)] {
                steps.insert(0, index);
                for given in step.inputs.iter() {
                    if let Given::Tensor(tensor) = *given {
                        is_needed[self.whole(tensor)] = true;
                    }
                }
            }
        }
        (steps, is_needed)
    }

    fn allocate(&self, device: &Device, source: &Source) -> Result<Option<Owned>> {
        Ok(match source {
            Source::Scratch(dtype, shape) => {
                // In the order of the arguments' memory, so that a kernel walks all its tensors alike.
                let mut order = Vec::from_iter(0..shape.len());
                order.sort_by_key(|&axis| Reverse(self.stride(shape[axis])));
                let extents = Shape::new(Vec::from_iter(order.iter().map(|&axis| self.extent(shape[axis]))))?;
                let mut back = Vec::from_iter(0..shape.len());
                back.sort_by_key(|&position| order[position]);
                let place = Strided::dense(extents, Layout::ChannelsFirst).permute(&back)?;
                Some((Storage::zeroed::<u32>(device, extents.elements())?, place, *dtype))
            }
            Source::TapNumbers(window) => {
                let shape = Shape::new(Vec::from_iter(self.call.windows[*window].iter().map(|axis| axis.size)))?;
                let (place, numbers) = (Strided::dense(shape, Layout::ChannelsFirst), 0..shape.elements() as i32);
                Some((Storage::filled(device, &place, &Vec::from_iter(numbers))?, place, DType::I32))
            }
            _ => None,
        })
    }

    fn extent(&self, extent: Extent) -> usize {
        match extent {
            Extent::Dim(dim) => self.call.extents[dim],
            Extent::Axis(param, axis) => self.call.tensor(param).place.shape()[axis],
            Extent::Taps(window, axis) => self.call.windows[window][axis].size,
        }
    }

    /// In the largest argument that moves along it.
    fn stride(&self, extent: Extent) -> usize {
        let along = |place: &Strided, axis| place.axis(axis).last().map(|run| run.stride).filter(|&stride| stride > 0);
        let stride = match extent {
            Extent::Axis(param, axis) => along(self.call.tensor(param).place, axis),
            Extent::Taps(..) => None,
            Extent::Dim(dim) => {
                let strides = self.call.tensors().filter_map(|tensor| {
                    let axis = tensor.axes.iter().position(|&axis| axis == Axis::Dim(dim))?;
                    Some((tensor.place.elements(), along(tensor.place, axis)?))
                });
                strides.max_by_key(|&(elements, _)| elements).map(|(_, stride)| stride)
            }
        };
        stride.unwrap_or(usize::MAX)
    }

    fn view<'s>(&'s self, tensor: usize, owned: &'s [Option<Owned>]) -> (RawView<'s>, DType) {
        let argument = match (&self.plan.tensors[tensor], &owned[tensor]) {
            (_, Some((storage, place, dtype))) => return (RawView { storage, place: Ok(*place) }, *dtype),
            (Source::View(of, takes), _) => {
                let (RawView { storage, place }, dtype) = self.view(*of, owned);
                let axis = |take: &Take| match *take {
                    Take::Axis(axis) => Ok(axis),
                    Take::Repeat(extent) => Err(self.extent(extent)),
                    Take::One => Err(1),
                };
                let place = place.and_then(|place| place.arranged(&Vec::from_iter(takes.iter().map(axis))));
                return (RawView { storage, place }, dtype);
            }
            (Source::Param(param), _) => Some(&self.call.arguments[*param]),
            (Source::Gradient(index), _) => self.gradients[*index].as_ref(),
            _ => None,
        };
        match argument {
            Some(Argument(Value::Tensor { view, dtype, .. })) => (view.clone(), *dtype),
            _ => unreachable!("a step that runs has all its tensors"),
        }
    }

    fn word(&self, given: &Given) -> u32 {
        let scalar = |param: usize| match self.call.arguments[param].0 {
            Value::Scalar { bits, set } => (bits, set),
            _ => unreachable!("`check_ownership` matched arguments with parameters"),
        };
        match *given {
            Given::Number(param) => scalar(param).0,
            Given::Flag(param) => scalar(param).1.into(),
            Given::Constant(index) => self.call.kernel.constants[index],
            Given::Length(extent) => self.extent(extent) as u32,
            Given::Tensor(_) | Given::Geometry(_) => 0,
        }
    }

    fn geometries(&self, step: &Step) -> Result<Vec<Geometry>> {
        let lay = |given: &Given| if let Given::Geometry(relaid) = given { Some(self.geometry(relaid)) } else { None };
        step.inputs.iter().filter_map(lay).collect()
    }

    fn geometry(&self, Relaid { window, before, swapped, plain, without }: &Relaid) -> Result<Geometry> {
        let axes = &self.call.windows[*window];
        if let Some(&axis) = plain.iter().find(|&&axis| !axes[axis].is_plain()) {
            let name = &self.call.kernel.dims[self.call.kernel.windows[*window].dims[axis]].name;
            let allowed = "one that the window does not slide along, for the gradient of what they weigh";
            return Err(Error::argument(
                "a dimension of weights that have taps too",
                format_args!("`{name}`"),
                allowed,
            ));
        }
        let own = (0..axes.len()).filter(|axis| !without.contains(axis)).map(|axis| axes[axis]);
        let mut laid = Vec::from_iter(before.iter().map(|&dim| WindowAxis::plain(self.call.extents[dim])).chain(own));
        swapped.iter().for_each(|&axis| laid[axis] = swap(&laid[axis]));
        Ok(Geometry::laid(&laid))
    }
}

/// Output `t` of this has tap `o` where output `o` of `axis` has tap `t`.
fn swap(axis: &WindowAxis) -> WindowAxis {
    let (outputs, size) = (axis.size, axis.outputs);
    let reach = outputs.saturating_sub(1) * axis.dilation + size.saturating_sub(1) * axis.stride + size.min(1);
    WindowAxis {
        outputs,
        size,
        stride: if outputs == 1 { 1 } else { axis.dilation },
        dilation: if size == 1 { 1 } else { axis.stride },
        pad_end: reach.saturating_sub(axis.pad_begin + axis.extent),
        ..*axis
    }
}
