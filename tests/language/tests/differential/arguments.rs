//! A generated program's arguments, on a device.

use crate::generator::{self, Argument, Lane, Program, Slice};
use std::any::Any;
use tile_core::__private::Argument as Untyped;
use tile_core::prelude::*;
use tile_core::{DType, Result};

/// Runs `$body` with `$T` as the Rust type of an element.
macro_rules! with_type {
    ($element:expr, $T:ident => $body:expr) => {
        with_type!($element, $T => $body; F32 f32, F16 f16, Bf16 bf16, I32 i32, U32 u32, U8 u8)
    };
    ($element:expr, $T:ident => $body:expr; $($variant:ident $ty:ty),*) => {
        match $element {$(
            generator::Element::$variant => {
                type $T = $ty;
                $body
            }
        )*}
    };
}

pub fn dtype(element: generator::Element) -> DType {
    with_type!(element, T => T::DTYPE)
}

pub struct Bound<'a> {
    argument: &'a Argument,
    /// A `Tensor` or a `Geometry`.
    value: Box<dyn Any>,
}

/// The steps that `View` and `ViewMut` share. `$broadcast` comes between slicing and grouping.
macro_rules! arranged {
    ($view:expr, $tensor:expr, $broadcast:expr) => {{
        let mut view = $view;
        for (axis, &Slice { start, step, count, .. }) in $tensor.slices.iter().enumerate().filter(|(_, it)| it.step > 0)
        {
            view = view.slice(axis, start..start + count * step).step(axis, step);
        }
        let view = $broadcast(view);
        match $tensor.is_grouped() {
            true => view.group(&Vec::from_iter($tensor.groups.iter().map(Vec::as_slice))),
            false => view.permute($tensor.groups.concat()),
        }
    }};
}

impl<'a> Bound<'a> {
    fn new(device: &Device, argument: &'a Argument) -> Result<Self> {
        let value: Box<dyn Any> = match argument {
            Argument::Input(tensor) | Argument::Output(tensor, _) => with_type!(tensor.element, T => {
                let shape = Vec::from_iter(tensor.slices.iter().map(|slice| slice.extent));
                let data = Vec::from_iter(tensor.buffer.iter().map(|lane| T::from_f64(lane.to_f64())));
                Box::new(Tensor::from_slice(device, shape, &data)?)
            }),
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

    fn tensor<T: Element>(&self) -> &Tensor<T> {
        self.value.downcast_ref().unwrap()
    }

    pub fn view<T: Element>(&self) -> View<'_, T> {
        let Argument::Input(tensor) = self.argument else { unreachable!() };
        let counts = Vec::from_iter(tensor.slices.iter().map(|slice| slice.count));
        arranged!(self.tensor::<T>().as_view(), tensor, |view| View::broadcast(view, &counts))
    }

    pub fn view_mut<T: Element>(&mut self) -> ViewMut<'_, T> {
        let Argument::Output(tensor, _) = self.argument else { unreachable!() };
        arranged!(self.value.downcast_mut::<Tensor<T>>().unwrap().as_view_mut(), tensor, std::convert::identity)
    }

    pub fn geometry(&self) -> &Geometry {
        self.value.downcast_ref().unwrap()
    }

    pub fn number<T: Element>(&self) -> Option<T> {
        match self.argument {
            Argument::Number(lane) | Argument::Optional(lane, true) => Some(T::from_f64(lane.to_f64())),
            _ => None,
        }
    }

    pub fn untyped(&mut self) -> Untyped<'_> {
        match self.argument {
            Argument::Input(tensor) => with_type!(tensor.element, T => Untyped::input(self.view::<T>())),
            Argument::Output(tensor, _) => with_type!(tensor.element, T => Untyped::output(self.view_mut::<T>())),
            Argument::Geometry(_) => Untyped::geometry(self.geometry()),
            Argument::Number(lane) | Argument::Optional(lane, _) => match lane {
                Lane::F32(_) => Untyped::optional(self.number::<f32>()),
                Lane::I32(_) => Untyped::optional(self.number::<i32>()),
                _ => Untyped::optional(self.number::<u32>()),
            },
            Argument::Flag(set) | Argument::Nan(set) => Untyped::flag(*set),
        }
    }

    /// How an output's buffer is not what it must be, around the view too.
    fn difference(&self) -> Result<Option<String>> {
        let Argument::Output(tensor, expected) = self.argument else { return Ok(None) };
        let found: Vec<_> =
            with_type!(tensor.element, T => self.tensor::<T>().to_vec()?.into_iter().map(T::to_f64).collect());
        let wrong = Vec::from_iter((0..found.len()).filter(|&index| !expected[index].allows(found[index])));
        let shown =
            wrong.iter().take(4).map(|&index| format!("[{index}] is {}, not {:?}", found[index], expected[index]));
        Ok((!wrong.is_empty())
            .then(|| format!("{} of {} differ: {}", wrong.len(), found.len(), Vec::from_iter(shown).join("; "))))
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
