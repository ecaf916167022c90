//! How generated code hands a kernel's body its parameters.

use super::params::{In, InOut, Out, Window};
use crate::Element;
use crate::cpu::{Frame, Handle, Param};
use std::marker::PhantomData;
use tile_abi::Role;

/// One run of a body, for one tile. The methods take the position of a parameter, and panic if
/// that is not of the kind and the element type that they ask for.
pub struct Program(PhantomData<*const ()>);

impl Program {
    pub(crate) fn new() -> Self {
        Self(PhantomData)
    }

    /// An `In` parameter.
    pub fn input<T: Element, S>(&self, param: usize) -> In<T, S> {
        In(tensor::<T>(param, Role::In), PhantomData)
    }

    /// An `Out` parameter.
    pub fn output<T: Element, S>(&self, param: usize) -> Out<T, S> {
        Out(tensor::<T>(param, Role::Out), PhantomData)
    }

    /// An `InOut` parameter.
    pub fn in_out<T: Element, S>(&self, param: usize) -> InOut<T, S> {
        InOut(tensor::<T>(param, Role::InOut), PhantomData)
    }

    /// A `Window` parameter.
    pub fn window<S>(&self, param: usize) -> Window<S> {
        match &Frame::current().launch.params[param] {
            Param::Geometry(geometry) => Window(Handle::new(geometry.clone()), PhantomData),
            _ => panic!("parameter {param} is not a `Window`"),
        }
    }
}

fn tensor<T: Element>(param: usize, role: Role) -> Handle {
    match &Frame::current().launch.params[param] {
        Param::Tensor(memory) if memory.role == role && memory.dtype == T::DTYPE => Handle::new(memory.clone()),
        _ => panic!("parameter {param} is not an `{role:?}` of {}", T::DTYPE),
    }
}
