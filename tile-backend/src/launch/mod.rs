//! What lowerings share at a launch: a [`Problem`], and the working out of what some sizes mean for it.

#[macro_use]
mod sizes;

pub(crate) mod arrivals;
mod axis;
pub mod banks;
pub(crate) mod blocks;
pub(crate) mod crossed;
mod dispatch;
pub(crate) mod estimate;
pub(crate) mod few_channels;
pub(crate) mod fragments;
pub(crate) mod h100;
pub(crate) mod items;
mod mapping;
pub(crate) mod parts;
pub(crate) mod patches;
pub(crate) mod peel;
mod pieces;
mod problem;
pub(crate) mod registers;
mod residues;
pub(crate) mod rows;
pub(crate) mod scan;
pub(crate) mod scatter;
pub(crate) mod share_rule;
pub(crate) mod sides;
pub(crate) mod slide;
pub(crate) mod sliding;
pub(crate) mod stage_rule;
pub(crate) mod transposed;
pub(crate) mod vectors;
pub(crate) mod walk;
pub(crate) mod walk_rule;

pub use axis::Axis;
pub use dispatch::{Dispatch, Piece};
pub(crate) use mapping::{Draft, MAX_REGISTERS, Subgroups};
pub use mapping::{MAX_TURNS, Mapping, Phase, Scratch};
pub use pieces::{Cut, PerAxis, Ranges, pieces};
pub use problem::{Arguments, Limits, Operand, Placement, Problem, binding_of};
pub use sizes::Sizes;
pub use transposed::Transposed;
pub use walk_rule::shares_inputs;

/// The powers of two from `widest` down to 1.
pub(crate) fn halvings(widest: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(widest), |width| (*width > 1).then_some(width / 2))
}

pub(crate) fn floor_power(value: usize) -> usize {
    1 << value.max(1).ilog2()
}
