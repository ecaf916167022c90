//! A compiled kernel. Plain `usize` fields are positions in the list that their comment names.

use crate::DType;
use std::borrow::Cow;

/// Owned in the compiler, borrowed in the constant that the macro emits.
pub type List<T> = Cow<'static, [T]>;
pub type Text = Cow<'static, str>;

#[derive(Clone, Debug)]
pub struct Descriptor {
    pub name: Text,
    pub dims: List<Dim>,
    pub params: List<Param>,
    pub windows: List<Window>,
    /// The kinds of fold in the body, in order of first use, such as `sum` or `max+sum`.
    pub folds: Text,
    /// Whether a fold yields a position.
    pub indices: bool,
    /// The names by which the bodies call `#[tile_fn]` helpers.
    pub functions: List<Text>,
    pub variants: List<Variant>,
}

/// A named dimension.
#[derive(Clone, Debug)]
pub struct Dim {
    pub name: Text,
    pub whole: bool,
}

#[derive(Clone, Debug)]
pub struct Param {
    pub name: Text,
    pub kind: ParamKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ParamKind {
    Tensor { role: Role, axes: List<Axis> },
    Geometry,
    Number,
    Optional,
    Flag,
    Nan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    In,
    Out,
    InOut,
}

/// One position of a shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// In [`Descriptor::dims`].
    Dim(usize),
    One,
    /// An axis of weights, as long as the window.
    Tap,
    /// An axis of a `Rank<N>` view.
    Free,
}

/// A geometry and the tensors that are read through it.
#[derive(Clone, Debug)]
pub struct Window {
    pub source: WindowSource,
    /// The dimension that each axis's outputs lie along.
    pub dims: List<usize>,
    /// The parameters that it slides over. They have equal shapes.
    pub inputs: List<usize>,
    /// The parameters whose taps are combined with it.
    pub weights: List<usize>,
    /// Whether the body numbers the taps along each axis, so that every window must have one size.
    pub sliding_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WindowSource {
    Param(usize),
    /// A radius for each axis.
    Around(List<usize>),
}

/// The code for element types that compute alike, such as `f32`, `f16` and `bf16`.
#[derive(Clone, Debug)]
pub struct Variant {
    /// For each type parameter, the types that this code serves.
    pub types: List<List<DType>>,
    pub temporaries: List<Temporary>,
    pub passes: List<Pass>,
}

/// What one pass leaves for later ones: some words, side by side, at each point of some dimensions.
#[derive(Clone, Debug)]
pub struct Temporary {
    pub dims: List<usize>,
    pub words: usize,
}

/// One walk over a grid, with folds that all share one space. Most kernels are one pass.
#[derive(Clone, Debug)]
pub struct Pass {
    /// The dimensions whose points are independent of each other.
    pub grid: List<usize>,
    pub space: Space,
    /// The 32-bit words in the accumulator of each fold that depends on the one before.
    pub levels: List<usize>,
    /// Whether taps outside the input are left out of every fold.
    pub skips_outside: bool,
    pub bindings: List<Binding>,
    pub accesses: List<Access>,
    /// The numbers of the launch that the body reads, by name.
    pub scalars: List<(Text, Scalar)>,
    /// Constants that say whether a parameter is `true`, `Some` or `Nan::Propagate`.
    pub flags: List<(Text, usize)>,
    /// Element types that values are rounded to without being stored.
    pub roundings: List<(Text, TypeRef)>,
    pub sharing: Sharing,
    /// Whether the body can make all of a round's loads before it uses any.
    pub loads_ahead: bool,
    /// The WGSL that every lowering runs.
    pub body: Text,
}

/// What windows that overlap have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Nothing,
    /// Their inputs, which each window then treats in its own way, as with weights.
    Loads,
    /// The folds of their inputs too, as the staged lowering needs.
    Totals,
}

/// What a pass folds over.
#[derive(Clone, Debug, PartialEq)]
pub enum Space {
    None,
    Dims(List<usize>),
    /// The taps of one of [`Descriptor::windows`].
    Window(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TypeRef {
    Param(usize),
    Fixed(DType),
}

impl TypeRef {
    pub fn resolve(self, type_arguments: &[DType]) -> DType {
        match self {
            Self::Param(index) => type_arguments[index],
            Self::Fixed(dtype) => dtype,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    Param(usize),
    Temporary(usize),
}

/// A storage buffer. Its binding number is its position in [`Pass::bindings`].
#[derive(Clone, Debug)]
pub struct Binding {
    pub name: Text,
    pub memory: Memory,
    pub dtype: TypeRef,
    pub written: bool,
    /// Whether the body computes addresses into it, so that it cannot be bound in pieces.
    pub gathered: bool,
}

/// A number that is linear in the coordinates: an address, or a coordinate itself.
#[derive(Clone, Debug)]
pub struct Access {
    pub name: Text,
    pub target: Target,
    pub by: IndexedBy,
    pub usage: Usage,
    /// Which of a temporary's words it is for, and otherwise 0.
    pub word: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// In [`Pass::bindings`].
    Binding(usize),
    /// The coordinate along a dimension.
    Coordinate(usize),
    /// The row-major position in the window's input.
    Position,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexedBy {
    /// The point of the grid.
    Output,
    /// The element that a fold is at: for a window, its place in the input.
    Input,
    /// Weights: the tap's number along their `Tap` axes, and the point of the grid along the others.
    Tap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usage {
    Load(Border),
    Store,
    /// Only the number is wanted.
    Address(Border),
}

impl Usage {
    /// Whether taps outside the input are moved into it.
    pub fn has_border(self) -> bool {
        matches!(self, Self::Load(border) | Self::Address(border) if border != Border::Zero)
    }
}

/// What a load finds outside the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Border {
    Zero,
    Clamp,
    Reflect,
    Wrap,
}

/// A word that is the same throughout a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// A number parameter, or the content of an optional one.
    Param(usize),
    /// The extent of a dimension.
    Len(usize),
    /// Where a gathered parameter starts in its binding.
    Offset(usize),
    /// Of a gathered parameter, along an axis.
    Extent(usize, usize),
    /// Of a gathered parameter, along an axis.
    Stride(usize, usize),
}

/// A compiled `#[tile_fn]`.
#[derive(Debug)]
pub struct Function {
    /// Every name that it declares starts with [`Function::SELF`].
    pub wgsl: &'static str,
    /// The functions that it calls, under the names that [`Function::callee`] gives.
    pub calls: &'static [&'static Function],
}

impl Function {
    pub const SELF: &'static str = "this_tile_fn";

    pub fn callee(caller: &str, index: usize) -> String {
        format!("{caller}_call{index}")
    }

    /// Appends the function under `name`, and all that it calls.
    pub fn link(&self, name: &str, text: &mut String) {
        text.push_str(&self.wgsl.replace(Self::SELF, name));
        for (index, callee) in self.calls.iter().enumerate() {
            callee.link(&Self::callee(name, index), text);
        }
    }
}
