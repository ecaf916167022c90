//! Random, well-typed tile programs, each with its arguments and the outputs that it must give.
//!
//! A program is evaluated while it is written, with plain loops and no code of tile's. Where the
//! language allows more than one result, as for a sum that rounds, the evaluation gives
//! [`Lane::Unknown`] and the generator tries something else. So results can be compared exactly.

#![allow(dead_code, unused_imports, reason = "the build script and each test use a part of it")]

mod choice;
mod control;
mod function;
mod idioms;
mod kernel;
mod lane;
mod layout;
mod loops;
mod product;
mod reduce;
mod scalar;
mod scan;
mod scatter;
mod statement;
mod tensor;
mod tile;
mod value;
mod window;

pub use lane::{Element, Lane};
pub use layout::{Axis, Geometry};
pub use tensor::{Slice, Tensor};

/// A kernel and one launch of it.
pub struct Program {
    pub name: String,
    /// What goes between the parentheses of `#[tile_kernel(..)]`.
    pub attribute: String,
    pub function: String,
    /// The constants, types and functions that it may name. Only rustc can evaluate the constants, so those start at
    /// [`Self::FIRST_BUILT`].
    pub items: String,
    /// The type that each type parameter stands for.
    pub types: Vec<Element>,
    /// With the name of the parameter that each is for.
    pub arguments: Vec<(String, Argument)>,
}

#[derive(Clone, Debug)]
pub enum Argument {
    Input(Tensor),
    /// With what its whole buffer holds after the launch.
    Output(Tensor, Vec<Lane>),
    Geometry(Geometry),
    Number(Lane),
    /// The number, and whether it is `Some`.
    Optional(Lane, bool),
    Flag(bool),
    /// Whether it propagates.
    Nan(bool),
    /// A struct: its text, and the numbers and flags that the macro makes of it.
    Value(String, Vec<Argument>),
    /// An `Option<In<..>>`, and whether it is `Some`.
    OptionalInput(Tensor, bool),
}

impl Program {
    /// From this seed on, programs are meant to go through rustc.
    pub const FIRST_BUILT: u64 = 1_000_000;
    /// From this seed on, a program is a matrix product, a convolution or attention.
    pub const FIRST_PRODUCT: u64 = 1_000_000_000;

    /// `count` seeds from `first`, and a quarter as many of products.
    pub fn seeds(first: u64, count: u64) -> impl Iterator<Item = u64> {
        (first..first + count).chain((first..first + count / 4).map(|seed| Self::FIRST_PRODUCT + seed))
    }

    /// The same seed always gives the same program.
    pub fn new(seed: u64) -> Self {
        let name = format!("program_{seed}");
        if seed < Self::FIRST_PRODUCT {
            kernel::Generator::new(seed).finish(name)
        } else {
            product::program(seed, name)
        }
    }

    /// The kernel as its author would write it.
    pub fn source(&self) -> String {
        format!("{}#[tile_kernel({})]\n{}", self.items, self.attribute, self.function)
    }
}
