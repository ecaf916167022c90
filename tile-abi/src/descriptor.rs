//! A compiled kernel. Plain `usize` fields are positions in the list that their comment names.

use crate::{Control, DType, Lowering, Module};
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
    pub reductions: List<Reduction>,
    /// Whether a fold yields a position.
    pub indices: bool,
    /// The words that rustc made of what the macro could not see, such as the constants of other modules.
    pub constants: List<u32>,
    pub variants: List<Variant>,
}

impl Descriptor {
    /// The number parameters that are radii of windows.
    pub fn radii(&self) -> impl Iterator<Item = usize> {
        let radii = self.windows.iter().flat_map(|window| match &window.source {
            WindowSource::Around(radii) => &**radii,
            WindowSource::Param(_) => &[],
        });
        radii.filter_map(|radius| if let Radius::Param(param, _) = *radius { Some(param) } else { None })
    }
}

/// A size that the macro knew, or else left to rustc.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Count {
    Known(usize),
    /// In [`Descriptor::constants`].
    Constant(usize),
}

impl Count {
    pub fn among(self, constants: &[u32]) -> usize {
        match self {
            Self::Known(count) => count,
            Self::Constant(index) => constants[index] as usize,
        }
    }
}

/// A fold over dimensions, as the body has it.
#[derive(Clone, Debug, PartialEq)]
pub struct Reduction {
    pub along: List<usize>,
    /// The dimensions of the two factors of a sum of products, or else those of all that is folded.
    pub operands: List<List<usize>>,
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
    Number(DType),
    Optional(DType),
    Flag,
    Nan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    In,
    Out,
    InOut,
    Scatter,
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
    /// If each output gathers from the windows that hold it, under a border. The geometry is then laid over `dims`, and
    /// `inputs` have an element for each of its windows.
    pub transposed: Option<Border>,
}

impl Window {
    /// Which axis of weights with these `axes` goes with one of the window's. The window's are their last.
    pub fn axis_of_weights(&self, axes: &[Axis], axis: usize) -> usize {
        axes.len() - self.dims.len() + axis
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum WindowSource {
    Param(usize),
    /// A radius for each axis.
    Around(List<Radius>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Radius {
    Fixed(Count),
    /// A number parameter, and whether it is signed.
    Param(usize, bool),
}

impl Radius {
    pub const MAX: u32 = 1 << 29;
}

/// The code for element types that compute alike, such as `f32`, `f16` and `bf16`.
#[derive(Clone, Debug)]
pub struct Variant {
    /// For each type parameter, the types that this code serves.
    pub types: List<List<DType>>,
    /// The first gives every fold a pass. If that can take more memory than the tensors do, a second runs the folds
    /// at fault inside those that use them.
    pub programs: List<Program>,
    /// One that makes a single pass of a convolution's two sums, or of attention. Not every launch can run it.
    pub fused: Option<Program>,
    /// The first again, with spare bindings for inputs that are gathered from and are larger than one.
    pub banked: Option<Program>,
    /// The first again, with quicker scatters that not every adapter or target allows. The better come first.
    pub shortcuts: List<Program>,
}

/// One way to compute a kernel.
#[derive(Clone, Debug)]
pub struct Program {
    pub temporaries: List<Temporary>,
    pub passes: List<Pass>,
    /// A loop comes before those inside it.
    pub repeats: List<Repeat>,
}

impl Program {
    /// Of the loops that hold folds, and whose turns a launch counts.
    pub fn repeat_controls(&self) -> impl Iterator<Item = &Control> {
        self.repeats.iter().filter_map(|repeat| match &repeat.turns {
            Turns::Counted { control, .. } => Some(control),
            Turns::Fixed(_) => None,
        })
    }
}

/// A loop that holds folds. Each of its turns is some passes.
#[derive(Clone, Debug)]
pub struct Repeat {
    /// The first of the passes, and one past the last.
    pub passes: (usize, usize),
    pub turns: Turns,
    /// The temporaries that change places before each turn, so that it reads what the one before wrote.
    pub swaps: List<(usize, usize)>,
}

#[derive(Clone, Debug)]
pub enum Turns {
    Fixed(Count),
    /// A launch counts them, and those of the loops around. A turn that stops the loop is issued only if it `changes_last`.
    Counted {
        control: Control,
        changes_last: bool,
    },
}

/// What one pass leaves for later ones: some words, side by side, at each point of some dimensions.
#[derive(Clone, Debug)]
pub struct Temporary {
    pub dims: List<usize>,
    pub words: usize,
    /// The number and the text of the author's line that makes it.
    pub line: (usize, Text),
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
    /// Whether its fold takes extremes, so that an input may be combined twice.
    pub is_idempotent: bool,
    pub bindings: List<Binding>,
    pub accesses: List<Access>,
    /// The numbers of the launch that the body reads, by name.
    pub scalars: List<(Text, Scalar)>,
    /// Constants that say whether a parameter is `true`, `Some` or `Nan::Propagate`.
    pub flags: List<(Text, usize)>,
    /// Element types that values are rounded to without being stored.
    pub roundings: List<(Text, TypeRef)>,
    pub sharing: Sharing,
    pub contraction: Option<Contraction>,
    pub scatter: Option<Scatter>,
    /// Whether the body can make all of a round's loads before it uses any.
    pub loads_ahead: bool,
    /// Whether it holds a loop of the author's, or a fold that is run as one.
    pub has_loops: bool,
    /// Whether one of those may pass the limit on turns. Its modules then report that in a buffer after the `bindings`.
    pub checks_turns: bool,
    /// Those of them whose turns a launch can count beforehand.
    pub controls: List<Control>,
    /// Of its tile IR.
    pub fingerprint: u64,
    pub modules: List<Module>,
}

impl Pass {
    /// The storage buffers of its modules, but for those of a lowering's own.
    pub fn buffers(&self) -> usize {
        self.bindings.len() + usize::from(self.checks_turns)
    }

    /// Those under any schedule. A scan always binds one for its parts.
    pub fn fewest_buffers(&self) -> usize {
        self.buffers() + usize::from(matches!(self.space, Space::Scan(_)))
    }

    /// If no other can run it.
    pub fn only_lowering(&self) -> Option<Lowering> {
        match self.space {
            Space::Scan(_) => Some(Lowering::Scan),
            _ if self.scatter.is_some() => Some(Lowering::Scatter),
            _ => self.streams().then_some(Lowering::Streaming),
        }
    }

    /// Whether it stores along the folded dimensions, as softmax does.
    pub fn stores_elements(&self) -> bool {
        self.accesses.iter().any(|access| (access.usage, access.by) == (Usage::Store, IndexedBy::Input))
    }

    /// Whether it is a softmax between two contractions.
    pub fn streams(&self) -> bool {
        self.contraction.as_ref().is_some_and(|contraction| !contraction.inner.is_empty())
    }
}

/// A pass whose fold is a sum of products.
#[derive(Clone, Debug)]
pub struct Contraction {
    /// The accesses of the left factor and of the right one. In a pass that streams those are the scores and the values,
    /// and the queries and the keys follow.
    pub factors: List<List<usize>>,
    /// The accesses of what is done with the sum.
    pub finish: List<usize>,
    /// The dimensions that queries and keys are summed along. They may be in the grid too.
    pub inner: List<usize>,
    /// If these types are all `f16`, every factor that is multiplied is exact as one. `None` if that is never so.
    pub half_types: Option<List<TypeRef>>,
}

/// A pass whose stores go to computed places, by atomics.
#[derive(Clone, Debug)]
pub struct Scatter {
    /// The binding of each word of a total.
    pub targets: List<usize>,
    /// The values that each point scatters.
    pub calls: usize,
    pub adds_floats: bool,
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
    /// The taps of one of [`Descriptor::windows`], and those of its dimensions that are not in the grid.
    Window(usize),
    /// A dimension, in order. The first level is then scans, and a second folds their results.
    Scan(usize),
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

/// A storage buffer. Its binding number is one more than its position in [`Pass::bindings`].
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
    /// One of [`Descriptor::constants`]. It is a constant of the header.
    Constant(usize),
    /// The extent of a dimension.
    Len(usize),
    /// The same, as the count of a loop.
    Turns(usize),
    /// The same for an innermost loop, as the product of these two. The second is a constant of the header.
    Rounds(usize),
    Unroll(usize),
    /// Of a gathered parameter, along an axis.
    Extent(usize, usize),
    /// Of a gathered parameter, along an axis.
    Stride(usize, usize),
    /// The same, where an innermost loop goes along that axis. It has the dimension too.
    Step(usize, usize, usize),
    /// Of one of [`Descriptor::windows`], along an axis.
    Window(usize, usize, Measure),
}

/// A number of a [`WindowAxis`](crate::WindowAxis).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    Size,
    Stride,
    Dilation,
    PadBegin,
    PadEnd,
    Extent,
}
