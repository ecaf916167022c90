//! The scalar code that decides how often a loop goes round, where a launch can run that by itself.

use crate::{List, Scalar};

/// The most turns of one run of a loop.
pub const MAX_TURNS: usize = 16_384;

/// Plain `usize` fields are positions in [`Control::terms`].
#[derive(Clone, Debug)]
pub struct Control {
    pub terms: List<Term>,
    /// The loops that the one in question is in, outermost first, and then that one.
    pub nest: List<usize>,
}

#[derive(Clone, Debug)]
pub enum Term {
    /// The bits of an `i64`.
    Constant(u64),
    /// A word of the launch, and whether it is signed.
    Given(Scalar, bool),
    /// Whether a parameter is `true`, `Some` or `Nan::Propagate`.
    Flag(usize),
    /// The numbers that `tile-backend` has for an operation, for the type of its first operand and for that of its result.
    Apply { operation: usize, from: usize, to: usize, operands: List<usize> },
    /// What its loop carries into the current turn.
    Carried,
    /// What a loop leaves in one of the values that it carries.
    After { of: usize, carried: usize },
    /// `varying` are the terms that differ from turn to turn.
    Loop { count: usize, stops: usize, carries: List<Carry>, varying: List<usize> },
}

/// A value, and what it is before the first turn, after one that stops its loop, and after any other.
#[derive(Clone, Debug)]
pub struct Carry {
    pub carried: usize,
    pub initial: usize,
    pub stopped: usize,
    pub next: usize,
}

impl Control {
    /// The number parameters that it reads.
    pub fn params(&self) -> impl Iterator<Item = usize> {
        self.terms.iter().filter_map(|term| match *term {
            Term::Given(Scalar::Param(param), _) => Some(param),
            _ => None,
        })
    }
}
