//! The tile IR: what one lane of a kernel computes, as a graph of pure scalar expressions.
//!
//! - A node stands for its value at every point of the dimensions that it depends on. Shapes are
//!   the front end's business; broadcasting and transposing leave no trace here.
//! - Branches are [`Op::Select`]. A loop is a node whose operands are those of one turn: see [`Op::Loop`].
//! - The only construct that looks at other points is [`Op::Fold`], over dimensions or a window. A scan is one.
//! - Operands come before their users, so the order of [`Id`]s is an order of evaluation. Equal
//!   nodes are one node, and an operation on constants is a constant.

mod constant;
mod graph;
mod loops;
mod products;
mod reduce;
mod removal;
mod scatter;
mod softmax;
mod words;

pub use graph::Graph;
pub use loops::{LoopParts, Region, Turn};
pub use reduce::Extreme;
pub use removal::Removal;
pub use scatter::{Combiner, Scattered};
pub use softmax::Stream;
use std::fmt;
use tile_abi::{Border, Memory, Scalar, TypeRef};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Bool,
    F32,
    I32,
    U32,
    I64,
    /// The bits of an element that is moved as two to four units, each in a `u32`. [`Op::Unit`] takes it apart.
    Units(usize),
    /// The results of a fold or a loop, which [`Op::Field`] takes apart.
    Several,
}

impl Type {
    /// What a load gives and a store takes. For an array that is its bits.
    pub fn of_lane(dtype: tile_abi::DType) -> Self {
        use tile_abi::DType;
        match dtype.units() {
            (DType::I32 | DType::I16 | DType::I8, 1) => Self::I32,
            (DType::U32 | DType::U16 | DType::U8, 1) => Self::U32,
            (_, 1) => Self::F32,
            (_, count) => Self::Units(count),
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        [Self::Bool, Self::F32, Self::I32, Self::U32, Self::I64].into_iter().find(|ty| ty.name() == name)
    }

    /// The name in Rust.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::F32 => "f32",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::I64 => "i64",
            Self::Units(_) => "array",
            Self::Several => "tuple",
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::I32 | Self::U32 | Self::I64)
    }

    pub fn is_number(self) -> bool {
        self == Self::F32 || self.is_integer()
    }

    /// The lowest and highest values of an integer type.
    pub fn range(self) -> (i64, i64) {
        match self {
            Self::I32 => (i32::MIN.into(), i32::MAX.into()),
            Self::U32 => (0, u32::MAX.into()),
            _ => (i64::MIN, i64::MAX),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub operands: Vec<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An integer's value, a float's bits, or 0 and 1.
    Constant(i64),
    Uniform(Scalar),
    /// Whether a parameter is `true`, `Some` or `Nan::Propagate`.
    Flag(usize),
    /// Of a combiner.
    Argument(usize),
    /// The element at the point, of memory that has these dimensions.
    Load(Memory, Dims),
    Coordinate(usize),
    /// What varies from tap to tap of a window. Only a fold over that window may depend on it.
    Tap(Window, Tap),
    /// The taps inside the input, or inside its padding too.
    Count {
        window: Window,
        padded: bool,
    },
    /// An element at a computed place. Operands: how far it is from the first, and whether to read it at all.
    Read(Memory),
    Unary(Unary),
    Binary(Binary),
    /// A function of the WGSL library, by name. It is not evaluated for constants.
    Named(&'static str),
    /// Operands: the condition, the value if it holds, and the value if not.
    Select,
    /// Rust's `as`.
    Convert,
    Bitcast,
    /// One of some [`Type::Units`].
    Unit(usize),
    /// Those of its operands together.
    Units,
    /// To the nearest value of a 16-bit float type.
    Round(TypeRef),
    /// Operands: as many values, then identities, then results of the combiner, whose arguments are
    /// the fields of one total and then of the other. A scan has each field twice: with the element at hand, and
    /// then without it.
    Fold(Fold),
    /// One of the values that a loop carries, at the start of a turn, with the dimensions that it may vary along.
    Carried(Region, usize, Dims),
    /// Its operands are [`LoopParts`]. Its results vary along these dimensions, and along those of its operands.
    Loop(Region, Dims),
    Field(usize),
    /// What a store combines into its memory: see [`Scattered`]. A sum of `i64` has other memory for its high words.
    Scatter(Combiner, Option<Memory>),
}

impl Op {
    /// What it reads.
    pub fn memory(self) -> Option<Memory> {
        match self {
            Self::Load(memory, _) | Self::Read(memory) => Some(memory),
            Self::Tap(_, Tap::Input { param, .. } | Tap::Weight(param, _)) => Some(Memory::Param(param)),
            Self::Scatter(_, high) => high,
            _ => None,
        }
    }
}

/// One of the kernel's windows, and the dimensions that its outputs lie along.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub index: usize,
    pub dims: Dims,
    /// Those of them that a fold goes along too, as a convolution does along channels.
    pub folded: Dims,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tap {
    Input {
        param: usize,
        border: Border,
    },
    /// The element of a parameter that goes with the tap, and all the names in that parameter's shape.
    Weight(usize, Dims),
    IsInside,
    /// Row-major, in the whole input.
    Position(Border),
    /// The tap's number along an axis.
    Number(usize),
    /// Of transposed windows: the [`Op::Count`] of the window that the tap is from.
    Count {
        padded: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fold {
    pub over: Over,
    /// Whether taps outside the input are left out.
    pub skips: bool,
    pub kind: FoldKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Over {
    Dims(Dims),
    Window(Window),
    /// The elements of a dimension up to the point, in order.
    Scan(Scan),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scan {
    pub dim: usize,
    pub is_reversed: bool,
}

impl Scan {
    pub fn along(self) -> Dims {
        Dims::from_iter([self.dim])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FoldKind {
    Sum,
    Extreme(Extreme),
    Search(Extreme),
    Custom,
    /// Picks one tap or entry.
    At,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Not,
    Abs,
    Sqrt,
    Exp,
    Exp2,
    Ln,
    Log2,
    Sin,
    Cos,
    Tanh,
    Floor,
    Ceil,
    Round,
    Trunc,
    IsNan,
    IsFinite,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    /// The amount is a `u32` below the width.
    Shl,
    Shr,
    Eq,
    Lt,
    Le,
    /// These two propagate NaN.
    Max,
    Min,
    /// These two skip it.
    MaxNumber,
    MinNumber,
    Pow,
    /// From a float, and whether NaN propagates, to an `i32` whose maximum is the float's.
    KeyOf,
    ValueOf,
}

/// A set of the kernel's dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Dims(u32);

impl Dims {
    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn includes(self, other: Self) -> bool {
        self.with(other) == self
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..32).filter(move |dim| self.0 >> dim & 1 == 1)
    }
}

impl FromIterator<usize> for Dims {
    fn from_iter<I: IntoIterator<Item = usize>>(dims: I) -> Self {
        Self(dims.into_iter().fold(0, |set, dim| set | 1 << dim))
    }
}

/// A kernel, for one choice of lane types.
pub struct Program {
    pub graph: Graph,
    pub stores: Vec<Store>,
}

#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub memory: Memory,
    pub dims: Dims,
    pub value: Id,
    /// In the author's file.
    pub line: usize,
}

/// One walk over a grid, with folds that all share one space. None of its loops holds a fold.
pub struct Pass {
    pub domain: Domain,
    /// The folds, such that each needs only those of earlier levels. Scans are the first, and have at most one after them.
    pub levels: Vec<Vec<Id>>,
    pub stores: Vec<Store>,
    /// If there is one, the folds hold another, which is in no level.
    pub stream: Option<Stream>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Domain {
    pub grid: Dims,
    pub over: Option<Over>,
}

pub fn values_of(stores: &[Store]) -> Vec<Id> {
    stores.iter().map(|store| store.value).collect()
}

/// Where one of the IR's temporaries is. Several lie side by side in a buffer, since a dispatch can bind only a few.
#[derive(Clone, Copy)]
pub struct Home {
    pub buffer: usize,
    pub word: usize,
    /// Of each point of the buffer.
    pub words: usize,
}
