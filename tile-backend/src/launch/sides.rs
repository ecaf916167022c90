//! The axes of a contraction, by what moves along them. Those of one side are numbered as one, the innermost first.

use super::vectors::{VECTOR_BYTES, share};
use super::{Axis, Cut, PerAxis, Problem, h100, halvings};
use tile_abi::{Contraction, IndexedBy, MAX_ELEMENTS, MAX_RANK, Space, Usage};

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    /// Both factors move along these. Along rows only one does, and along columns only the other.
    Batch = 1,
    Rows,
    Columns,
    /// What is summed. In a pass that streams these are the keys, and a score is a sum along `Inner`.
    Depth,
    Inner,
}

impl Side {
    pub const ALL: [Self; 5] = [Self::Batch, Self::Rows, Self::Columns, Self::Depth, Self::Inner];

    pub fn name(self) -> &'static str {
        ["batch", "rows", "columns", "depth", "inner"][self as usize - 1]
    }
}

/// The four elements of a vector of workgroup memory lie along rows or columns.
pub const QUAD: usize = 4;
/// The most elements of one load.
pub const WIDEST_LOAD: usize = 8;

#[derive(Clone)]
pub struct Sides<'a> {
    /// With the axis along which outputs are stored first, if that is one of the columns.
    pub problem: Problem<'a>,
    pub contraction: &'a Contraction,
    /// For each axis, the side of its outputs.
    of_outputs: Vec<Side>,
    /// Whether the left factor is the one that moves along columns.
    pub is_transposed: bool,
    /// The outputs that are stored together. Axis 0 is rounded up to a multiple.
    pub run: usize,
    /// The longest piece.
    pub cut: Cut,
}

impl<'a> Sides<'a> {
    /// `None` unless the problem is a contraction with something to sum.
    pub fn of(problem: &Problem<'a>) -> Option<Self> {
        let (pass, mut problem) = (problem.pass, problem.clone());
        let contraction = pass.contraction.as_ref()?;
        let is_regular = |axis: &Axis| match pass.space {
            Space::Window(_) => !axis.window.adaptive,
            _ => axis.window.is_plain() || axis.window.is_spanning(),
        };
        if problem.taps() == 0 || !problem.axes.iter().all(is_regular) {
            return None;
        }

        let store = pass.accesses.iter().position(|access| access.usage == Usage::Store)?;
        let is_stored_first = |axis: &Axis| axis.strides[store] == 1 && axis.window.outputs > 1;
        let first = problem.axes.iter().position(is_stored_first).unwrap_or(0);
        problem.move_inward(first);
        let mut of_outputs = Vec::from_iter((0..problem.axes.len()).map(|axis| side_of(&problem, contraction, axis)));
        let is_transposed = !pass.streams() && of_outputs[0] == Side::Rows;
        for side in of_outputs.iter_mut().filter(|side| is_transposed && **side != Side::Batch) {
            *side = if *side == Side::Rows { Side::Columns } else { Side::Rows };
        }

        let (inner, is_alone) = (problem.window(0).outputs, !of_outputs[1..].contains(&Side::Columns));
        let wastes_little = |run: &usize| is_alone || (inner.next_multiple_of(*run) - inner) * h100::RUN_WASTE <= inner;
        let has_runs = of_outputs[0] == Side::Columns && is_stored_first(&problem.axes[0]);
        let run = halvings(QUAD).find(wastes_little).filter(|_| has_runs).unwrap_or(1);

        let whole = Cut { outputs: problem.per_axis(|axis| axis.window.outputs), taps: [usize::MAX; MAX_RANK] };
        let mut sides = Self { problem, contraction, of_outputs, is_transposed, run, cut: whole };
        let grain = |axis: usize| match sides.problem.axes.get(axis) {
            Some(own) if own.is_inner => usize::MAX,
            _ if [Side::Rows, Side::Columns].iter().any(|&side| sides.lowest(side) == Some(axis)) => WIDEST_LOAD,
            _ => 1,
        };
        // Half the range, so that a side which is rounded up to whole blocks still fits an `i32`.
        sides.cut = Cut::new(&sides.problem, Cut { outputs: std::array::from_fn(grain), ..whole }, MAX_ELEMENTS / 2)?;
        (sides.problem.taps() <= MAX_ELEMENTS / 2).then_some(sides)
    }

    /// The sides that an axis's outputs and its taps are part of. An inner axis can have outputs in their place.
    pub fn of_axis(&self, axis: usize) -> [Side; 2] {
        [self.of_outputs[axis], if self.problem.axes[axis].is_inner { Side::Inner } else { Side::Depth }]
    }

    /// The length of each axis as part of a side, in a piece of so many `outputs`.
    pub fn lengths(&self, side: Side, outputs: &PerAxis) -> PerAxis {
        std::array::from_fn(|index| match (self.problem.axes.get(index), side) {
            (Some(axis), _) if self.of_axis(index)[1] == side => match axis.is_inner {
                true => axis.window.extent,
                false => axis.taps.len(),
            },
            (Some(_), _) if self.of_outputs[index] == side => {
                outputs[index].next_multiple_of(if index == 0 { self.run } else { 1 })
            }
            _ => 1,
        })
    }

    /// In the longest piece.
    pub fn length(&self, side: Side) -> usize {
        self.lengths(side, &self.cut.outputs).iter().product()
    }

    /// The blocks of a shape that the longest piece has.
    pub fn blocks(&self, [height, width]: [usize; 2]) -> usize {
        self.length(Side::Batch) * self.length(Side::Rows).div_ceil(height) * self.length(Side::Columns).div_ceil(width)
    }

    /// The multiply-adds of the last contraction.
    pub fn products(&self) -> u64 {
        self.problem.outputs() as u64 * self.length(Side::Depth) as u64
    }

    /// Whether a launch is so short that a pipeline which is quick to build matters more than a fast one.
    pub fn is_small(&self) -> bool {
        self.products() < h100::SMALL_PRODUCTS
    }

    /// Whether there are so few rows, or columns, that the other factor is used too little to be worth sharing.
    pub fn is_thin(&self) -> bool {
        self.length(Side::Rows).min(self.length(Side::Columns)) <= h100::THIN_SIDE
    }

    /// The workgroups that should share the keys of a pass that streams, if each takes them in so many rounds.
    pub fn parts_of_keys(&self, block: [usize; 2], threads: usize, rounds: usize) -> usize {
        let sharing = if self.is_small() { 1 } else { h100::STREAM_FILL / (self.blocks(block) * threads) };
        sharing.min(rounds).max(rounds.div_ceil(h100::PART_ROUNDS))
    }

    /// The least power of two between some bounds that covers a side, or else the greatest.
    pub fn covering(&self, side: Side, [least, most]: [usize; 2]) -> usize {
        self.length(side).next_power_of_two().clamp(least, most)
    }

    /// The axes of a side, each with its length in the whole problem.
    fn axes(&self, side: Side) -> impl Iterator<Item = (usize, usize)> + use<> {
        let lengths = self.lengths(side, &self.problem.per_axis(|axis| axis.window.outputs));
        lengths.into_iter().enumerate().filter(|&(_, length)| length > 1)
    }

    pub fn lowest(&self, side: Side) -> Option<usize> {
        self.axes(side).next().map(|(axis, _)| axis)
    }

    /// Aligned groups of this many positions differ along the lowest axis alone.
    pub fn grain(&self, side: Side, most: usize) -> usize {
        match Vec::from_iter(self.axes(side))[..] {
            [(_, lowest), _, ..] => tile_abi::gcd(lowest, most.min(WIDEST_LOAD)),
            _ => most,
        }
    }

    /// How far an access moves along the lowest axis of a side, if it does.
    pub fn stride(&self, access: usize, side: Side) -> Option<usize> {
        Some(self.problem.axes[self.lowest(side)?].strides[access]).filter(|&stride| stride > 0)
    }

    /// The most neighbours along a side that one load can fetch.
    pub fn width(&self, access: usize, side: Side) -> usize {
        let (problem, Some(operand)) = (&self.problem, self.problem.operand_of(access)) else { return 1 };
        let (mut adjacent, mut length, mut is_ended) = (Vec::new(), 1, false);
        for (index, along) in self.axes(side) {
            let (axis, is_tap) = (&problem.axes[index], matches!(side, Side::Depth | Side::Inner));
            let moves_evenly = match problem.pass.accesses[access].by {
                IndexedBy::Tap if axis.transposed.is_some() => false,
                IndexedBy::Tap => problem.moves_by_tap(access, index) == is_tap && axis.taps.start == 0,
                _ => axis.window.is_plain() || axis.window.is_spanning(),
            };
            let is_cut = self.cut.outputs[index] < axis.window.outputs && !is_tap;
            if is_ended || !moves_evenly || axis.strides[access] != length || (is_cut && length > 1) {
                break;
            }
            adjacent.push(index);
            (length, is_ended) = (length * along, is_cut);
        }
        let (size, placement) = (operand.dtype.size(), operand.placement);
        let is_all = adjacent.len() == self.axes(side).count();
        let fits = |&width: &usize| {
            let is_aligned =
                |(index, axis): (usize, &Axis)| adjacent.contains(&index) || axis.strides[access].is_multiple_of(width);
            (is_all || length.is_multiple_of(width))
                && placement.offset.is_multiple_of(width)
                && problem.axes.iter().enumerate().all(is_aligned)
                && ((placement.offset + operand.span).next_multiple_of(width) * size) as u64 <= placement.bytes
        };
        halvings(WIDEST_LOAD.min(VECTOR_BYTES / share(operand.dtype)))
            .find(fits)
            .filter(|_| !adjacent.is_empty())
            .unwrap_or(1)
    }
}

/// Before any transposing: the left factor alone moves along rows.
fn side_of(problem: &Problem, contraction: &Contraction, index: usize) -> Side {
    let axis = &problem.axes[index];
    let moves = |factor: usize| {
        let moves = |&access: &usize| axis.strides[access] > 0 && !problem.moves_by_tap(access, index);
        contraction.factors.get(factor).is_some_and(|accesses| accesses.iter().any(moves))
    };
    let [left, right, queries, keys] = [0, 1, 2, 3].map(moves);
    if axis.window.outputs == 1 {
        Side::Batch
    } else if axis.is_inner {
        Side::Columns
    } else if !right && !keys {
        Side::Rows
    } else if !left && !queries && !keys && axis.window.is_plain() {
        Side::Columns
    } else {
        Side::Batch
    }
}
