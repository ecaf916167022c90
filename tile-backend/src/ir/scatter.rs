//! Stores at computed places, through a combiner.

use super::{Binary, Graph, Id, Op, Type};
use tile_abi::Memory;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combiner {
    Add,
    Min,
    Max,
}

impl Combiner {
    pub fn name(self) -> &'static str {
        match self {
            Self::Add => "add",
            Self::Min => "min",
            Self::Max => "max",
        }
    }

    pub fn operation(self) -> Binary {
        match self {
            Self::Add => Binary::Add,
            Self::Min => Binary::Min,
            Self::Max => Binary::Max,
        }
    }

    /// The bits that change no total of a type. Floats are only added.
    pub fn identity(self, ty: Type) -> i64 {
        match self {
            Self::Add => 0,
            Self::Min => ty.range().1,
            Self::Max => ty.range().0,
        }
    }
}

/// The parts of an [`Op::Scatter`].
#[derive(Clone)]
pub struct Scattered {
    pub combiner: Combiner,
    pub high: Option<Memory>,
    pub value: Id,
    /// False where an index is out of range, and where control does not reach the call.
    pub wanted: Id,
    /// The author gives an index for each axis. In a pass there is one number: the distance from the first element.
    pub place: Vec<Id>,
}

impl Graph {
    pub fn scatter(&mut self, Scattered { combiner, high, value, wanted, place }: Scattered) -> Id {
        self.add(Op::Scatter(combiner, high), Type::Several, &[&[value, wanted], &place[..]].concat())
    }

    pub fn as_scatter(&self, id: Id) -> Option<Scattered> {
        let (Op::Scatter(combiner, high), &[value, wanted, ref place @ ..]) = (self[id].op, &self[id].operands[..])
        else {
            return None;
        };
        Some(Scattered { combiner, high, value, wanted, place: place.to_vec() })
    }
}
