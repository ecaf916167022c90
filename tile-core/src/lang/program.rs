//! How generated code hands a kernel's body its parameters.

use super::params::{In, InOut, Input, Out, Window};
use super::scatter::Scatter;
use crate::Storable;
use crate::cpu::{Frame, Handle, Memory, Param};
use std::marker::PhantomData;
use std::sync::Arc;
use tile_abi::Role;

/// One run of a body, for one tile. The methods take the position of a parameter, and panic if
/// that is not of the kind and the element type that they ask for.
pub struct Program(PhantomData<*const ()>);

impl Program {
    pub(crate) fn new() -> Self {
        Self(PhantomData)
    }

    /// An `In` parameter.
    pub fn input<T: Storable, S>(&self, param: usize) -> In<T, S> {
        tensor::<T>(param, Role::In);
        In(Input(param), PhantomData)
    }

    /// An `Out` parameter.
    pub fn output<T: Storable, S>(&self, param: usize) -> Out<T, S> {
        Out(Handle::new(tensor::<T>(param, Role::Out)), PhantomData)
    }

    /// An `InOut` parameter.
    pub fn in_out<T: Storable, S>(&self, param: usize) -> InOut<T, S> {
        InOut(Handle::new(tensor::<T>(param, Role::InOut)), PhantomData)
    }

    /// A `Scatter` parameter.
    pub fn scatter<T: Storable, S>(&self, param: usize) -> Scatter<T, S> {
        match &Frame::current().launch.params[param] {
            Param::Target(target) if target.memory.dtype == T::STORED => {
                Scatter(Handle::new(target.clone()), PhantomData)
            }
            _ => panic!("parameter {param} is not a `Scatter` of {}", T::STORED),
        }
    }

    /// A `Window` parameter.
    pub fn window<S>(&self, param: usize) -> Window<S> {
        match &Frame::current().launch.params[param] {
            Param::Geometry(geometry) => Window(Handle::new(geometry.clone()), PhantomData),
            _ => panic!("parameter {param} is not a `Window`"),
        }
    }
}

fn tensor<T: Storable>(param: usize, role: Role) -> Arc<Memory> {
    match &Frame::current().launch.params[param] {
        Param::Tensor(memory) if memory.role == role && memory.dtype == T::STORED => memory.clone(),
        _ => panic!("parameter {param} is not an `{role:?}` of {}", T::STORED),
    }
}
