//! A kernel's backward launch: the kernels that were derived from it, and what each is given.
//!
//! Dimensions, parameters and windows are those of the launch's own descriptor, which has no code.

/// The macro names every type of a plan through this module.
pub use crate::DType;
use crate::List;

#[derive(Clone, Debug)]
pub struct Backward {
    /// The parameters that have a gradient.
    pub inputs: List<usize>,
    /// A view comes after what it is a view of.
    pub tensors: List<Source>,
    /// One for each derived kernel, in the order that they run.
    pub steps: List<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Param(usize),
    /// Of one of [`Backward::inputs`].
    Gradient(usize),
    /// Zeros until a step writes it. Its elements are words.
    Scratch(DType, List<Extent>),
    /// An `i32` for each tap of a window, counting in row-major order.
    TapNumbers(usize),
    /// Of one of [`Backward::tensors`].
    View(usize, List<Take>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    Dim(usize),
    /// Of a parameter.
    Axis(usize, usize),
    /// Of a window, along an axis.
    Taps(usize, usize),
}

/// What one axis of a view is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Take {
    Axis(usize),
    /// The same elements at each index.
    Repeat(Extent),
    One,
}

#[derive(Clone, Debug)]
pub struct Step {
    /// The type parameters that its kernel has.
    pub types: List<usize>,
    /// Its last parameter, and its one output. It is one of [`Backward::tensors`].
    pub output: usize,
    pub inputs: List<Given>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Given {
    Tensor(usize),
    /// A number parameter, or the content of an optional one.
    Number(usize),
    /// Whether a parameter is `true`, `Some` or `Nan::Propagate`.
    Flag(usize),
    Constant(usize),
    Length(Extent),
    Geometry(Relaid),
}

/// A window, laid in another way.
#[derive(Clone, Debug, PartialEq)]
pub struct Relaid {
    pub window: usize,
    /// The dimensions that become axes before its own, with one tap.
    pub before: List<usize>,
    /// The axes that it must not slide along.
    pub plain: List<usize>,
    /// Those of them that are left out.
    pub without: List<usize>,
    /// The axes of the result along which taps and outputs change places.
    pub swapped: List<usize>,
}
