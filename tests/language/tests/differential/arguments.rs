//! A generated program's arguments, on a device.

use crate::generator::{self, Argument, Lane, Program, Slice};
use std::any::Any;
use tile_core::__private::Argument as Untyped;
use tile_core::prelude::*;
use tile_core::{DType, Result};

/// Runs `$body` with `$T` as the Rust type of an element of so many numbers.
macro_rules! with_type {
    ($tensor:expr, $T:ident => $body:expr) => {
        with_type!(
            ($tensor.element, $tensor.channels()), $T => $body;
            F32 1 f32, F16 1 f16, Bf16 1 bf16, I32 1 i32, U32 1 u32, U8 1 u8, U16 1 u16, I16 1 i16, I8 1 i8,
            I8 2 [i8; 2], U8 3 [u8; 3], U8 4 [u8; 4], Bf16 2 [bf16; 2], I16 3 [i16; 3], U16 4 [u16; 4], F16 4 [f16; 4],
            U32 2 [u32; 2], F32 3 [f32; 3], F32 4 [f32; 4], I32 4 [i32; 4]
        )
    };
    ($kind:expr, $T:ident => $body:expr; $($variant:ident $count:literal $ty:ty),*) => {
        match $kind {
            $((generator::Element::$variant, $count) => {
                type $T = $ty;
                $body
            })*
            other => unreachable!("no program has {other:?}"),
        }
    };
}

pub fn dtype(element: generator::Element) -> DType {
    DType::from_name(&element.to_string()).unwrap()
}

fn upload<T: Storable>(device: &Device, tensor: &generator::Tensor) -> Result<Tensor<T>> {
    let shape = Vec::from_iter(tensor.steps().0.iter().map(|slice| slice.extent));
    let numbers = Vec::from_iter(tensor.buffer.iter().map(|lane| T::Number::from_f64(lane.to_f64())));
    Tensor::from_slice(device, shape, bytemuck::cast_slice(&numbers))
}

fn download<T: Storable>(tensor: &Tensor<T>) -> Result<Vec<f64>> {
    Ok(bytemuck::cast_slice::<T, T::Number>(&tensor.to_vec()?).iter().map(|number| number.to_f64()).collect())
}

pub struct Bound<'a> {
    argument: &'a Argument,
    /// A `Tensor` or a `Geometry`.
    value: Box<dyn Any>,
}

/// The steps that `View` and `ViewMut` share. `$broadcast` comes between slicing and grouping.
macro_rules! arranged {
    ($view:expr, $tensor:expr, $broadcast:expr) => {{
        let (mut view, (slices, groups)) = ($view, $tensor.steps());
        for (axis, &Slice { start, step, count, .. }) in slices.iter().enumerate().filter(|(_, it)| it.step > 0) {
            view = view.slice(axis, start..start + count * step).step(axis, step);
        }
        let view = $broadcast(view);
        match $tensor.is_grouped() {
            true => view.group(&Vec::from_iter(groups.iter().map(Vec::as_slice))),
            false => view.permute(groups.concat()),
        }
    }};
}

impl<'a> Bound<'a> {
    fn new(device: &Device, argument: &'a Argument) -> Result<Self> {
        let value: Box<dyn Any> = match argument {
            Argument::Input(tensor) | Argument::OptionalInput(tensor, _) | Argument::Output(tensor, _) => {
                with_type!(tensor, T => Box::new(upload::<T>(device, tensor)?))
            }
            Argument::Geometry(it) if it.adaptive => Box::new(Geometry::adaptive(it.each(|axis| axis.outputs))),
            Argument::Geometry(it) => Box::new(
                Geometry::sliding(it.each(|axis| axis.size))
                    .stride(it.each(|axis| axis.stride))
                    .dilation(it.each(|axis| axis.dilation))
                    .pad_ends(it.each(|axis| axis.before), it.each(|axis| axis.after))
                    .ceil_mode(it.ceil_mode),
            ),
            _ => Box::new(()),
        };
        Ok(Self { argument, value })
    }

    fn tensor<T: Storable>(&self) -> &Tensor<T> {
        self.value.downcast_ref().unwrap()
    }

    pub fn view<T: Storable>(&self) -> View<'_, T> {
        let (Argument::Input(tensor) | Argument::OptionalInput(tensor, _)) = self.argument else { unreachable!() };
        let counts = Vec::from_iter(tensor.steps().0.iter().map(|slice| slice.count));
        arranged!(self.tensor::<T>().as_view(), tensor, |view| View::broadcast(view, &counts))
    }

    pub fn view_mut<T: Storable>(&mut self) -> ViewMut<'_, T> {
        let Argument::Output(tensor, _) = self.argument else { unreachable!() };
        arranged!(self.value.downcast_mut::<Tensor<T>>().unwrap().as_view_mut(), tensor, std::convert::identity)
    }

    pub fn geometry(&self) -> &Geometry {
        self.value.downcast_ref().unwrap()
    }

    pub fn number<T: Element>(&self) -> Option<T> {
        number(self.argument)
    }

    /// One for each of the descriptor's parameters that it stands for.
    pub fn untyped(&mut self) -> Vec<Untyped<'_>> {
        match self.argument {
            Argument::Input(tensor) => vec![with_type!(tensor, T => Untyped::input(self.view::<T>()))],
            Argument::OptionalInput(tensor, is_given) => {
                vec![with_type!(tensor, T => Untyped::input(self.view::<T>())), Untyped::flag(*is_given)]
            }
            Argument::Output(tensor, _) => vec![with_type!(tensor, T => Untyped::output(self.view_mut::<T>()))],
            Argument::Geometry(_) => vec![Untyped::geometry(self.geometry())],
            Argument::Value(_, parts) => parts.iter().map(untyped_scalar).collect(),
            scalar => vec![untyped_scalar(scalar)],
        }
    }

    /// How an output's buffer is not what it must be, around the view too.
    fn difference(&self) -> Result<Option<String>> {
        let Argument::Output(tensor, expected) = self.argument else { return Ok(None) };
        let found: Vec<_> = with_type!(tensor, T => download(self.tensor::<T>())?);
        let wrong = Vec::from_iter((0..found.len()).filter(|&index| !expected[index].allows(found[index])));
        let shown =
            wrong.iter().take(4).map(|&index| format!("[{index}] is {}, not {:?}", found[index], expected[index]));
        Ok((!wrong.is_empty())
            .then(|| format!("{} of {} differ: {}", wrong.len(), found.len(), Vec::from_iter(shown).join("; "))))
    }
}

fn number<T: Element>(argument: &Argument) -> Option<T> {
    match argument {
        Argument::Number(lane) | Argument::Optional(lane, true) => Some(T::from_f64(lane.to_f64())),
        _ => None,
    }
}

fn untyped_scalar<'a>(argument: &Argument) -> Untyped<'a> {
    match argument {
        Argument::Number(lane) | Argument::Optional(lane, _) => match lane {
            Lane::F32(_) => Untyped::optional(number::<f32>(argument)),
            Lane::I32(_) => Untyped::optional(number::<i32>(argument)),
            _ => Untyped::optional(number::<u32>(argument)),
        },
        Argument::Flag(set) | Argument::Nan(set) => Untyped::flag(*set),
        _ => unreachable!("nothing else is a scalar"),
    }
}

/// Gives `launch` fresh arguments, and says what is wrong with the outputs afterwards.
pub fn run(
    program: &Program,
    device: &Device,
    launch: impl FnOnce(&mut [Bound]) -> Result<()>,
) -> Result<Option<String>> {
    let mut bound =
        program.arguments.iter().map(|(_, argument)| Bound::new(device, argument)).collect::<Result<Vec<_>>>()?;
    launch(&mut bound)?;
    for ((name, _), bound) in program.arguments.iter().zip(&bound) {
        if let Some(difference) = bound.difference()? {
            return Ok(Some(format!("in `{name}`, {difference}")));
        }
    }
    Ok(None)
}
