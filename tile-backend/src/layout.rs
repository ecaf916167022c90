//! The numbers that say where a pass's points and tensors lie. A lowering's own are in its file.
//!
//! Axis 0 is the one that varies fastest in memory. An axis of the grid has windows of one tap, and a folded dimension
//! has one window.

use crate::numbers::{Alias, Format, Number, Uniform};

numbers! {
    /// What a thread makes.
    pub struct Thread {
        /// The number of axes.
        rank: usize,
        /// The size of a workgroup.
        threads: usize,
        /// The outputs of a thread, side by side along axis 0.
        run: usize,
        /// The inputs along axis 0 that one step of a fold loads.
        span: usize,
        /// Whether a run or a step can reach past the end of axis 0.
        tail: bool,
        /// Aligned groups of this many inputs are inside the input together, or outside together.
        grain: usize,
        /// How far into such a group a span starts.
        grain_lead: usize,
        /// The inputs of a span from the first of these up to the second are never outside their row.
        inside_start: usize,
        inside_end: usize,
        /// Whether no tap is so far outside the input that a border must mirror or wrap it twice.
        near: bool,
        /// Whether the input has any elements.
        filled: bool,
        /// Whether `pack2x16float` is known to handle overflow, infinities and NaN.
        exact_pack: bool,
        /// Whether a load that has no guard must not start before its buffer. FXC joins such a load with its
        /// neighbours, and then all read 0.
        clamps_loads: bool,
    }
}

numbers! {
    /// How a thread goes through a fold: in rounds, of steps, of taps.
    pub struct Steps {
        /// The taps along axis 0 in one step.
        chunk: usize,
        /// The steps of a round, which is unrolled.
        unroll: usize,
        rounds: Number,
        /// Whether the last step along axis 0 has fewer taps than the others.
        ragged: bool,
        /// Whether every step of every round is part of the fold.
        even: bool,
        /// If there is one round: how many of its steps end inside the row, for every lane.
        whole: usize,
        /// Whether a round's steps add to the taps of its first with no carry between axes.
        separable: bool,
        /// Whether the inputs that several walks need are loaded once.
        keep: bool,
        /// Whether, failing that, a round's inputs are all loaded before any is used.
        ahead: bool,
    }
}

numbers! {
    /// The threads of a workgroup that share an output.
    pub struct Lanes {
        lanes: usize,
        /// The distance between two of them.
        apart: usize,
        /// The size of a subgroup.
        subgroup: usize,
        /// The lanes that combine inside one, and the shuffles that it takes them.
        shuffled: usize,
        shuffles: usize,
        /// The totals that are left of each output before the last stage through workgroup memory.
        leaders: usize,
        /// The tiles whose totals workgroup memory has room for, and the outputs of each.
        exchanged_tiles: usize,
        exchanged_run: usize,
    }
}

impl Lanes {
    /// Threads that combine nothing.
    pub const ALONE: Self = Self {
        lanes: 1,
        apart: 1,
        subgroup: 0,
        shuffled: 1,
        shuffles: 0,
        leaders: 1,
        exchanged_tiles: 1,
        exchanged_run: 1,
    };
}

numbers! {
    /// One dispatch.
    pub struct Piece {
        tile_count: Uniform,
        /// The workgroups in a row of the dispatch, or 0 if it has one row.
        groups: Number,
        step_count: Number,
        /// Whether the inverses of `tiles` and `steps` are exact enough to divide with.
        has_inverses: bool,
    }
}

numbers! {
    pub struct Axis {
        /// The outputs of a tile.
        tile: Number,
        /// The tiles of the dispatch: 0 on the outermost axis that has several, where the count is not needed.
        tiles: Number,
        /// The bits of a float just over `1 / tiles`.
        tiles_inverse: Uniform,
        /// The first output of the dispatch, and one past its last.
        origin: Number,
        end: Number,
        /// The outputs of the whole launch.
        outputs: Uniform,
        /// As `tiles` are.
        steps: Number,
        steps_inverse: Uniform,
        /// The first tap of the dispatch.
        first_tap: Number,
        /// The taps in a window.
        size: Number,
        /// The input's length.
        extent: Number,
        stride: usize,
        dilation: usize,
        pad: usize,
        /// The padding at both ends together.
        padding: usize,
        /// Whether taps can be outside the input.
        padded: bool,
        /// Whether they can be outside the padding too.
        overhangs: bool,
        /// Whether those of an extreme are moved onto the input's edge.
        repeats_edges: bool,
        adaptive: bool,
        /// Which of the axes of the kernel's window it is, counting from 1, if the body numbers its taps.
        numbered: usize,
    }
}

numbers! {
    /// A box of items that a workgroup's threads share.
    pub struct Items {
        items: Number,
        item_rounds: Number,
    }
}

numbers! {
    /// Its side along an axis, and how to divide by that.
    pub struct Side {
        side: Number,
        factor: Uniform,
        shift: Uniform,
    }
}

numbers! {
    /// For each binding.
    pub struct Buffer {
        /// What the buffer is an array of.
        vector: Alias,
        /// What that is made of: `u32`, or `u16` where the adapter has it.
        word: Alias,
        /// The elements that one load or store moves: a whole vector, or just one.
        width: usize,
        /// The units in a word.
        pack: usize,
        /// The words of a vector, and the moves that fall into one word.
        words: usize,
        sharers: usize,
        /// Whether its words are 16-bit integers.
        halves: bool,
        is_texture: bool,
        format: Format,
    }
}

numbers! {
    /// For each binding, in one dispatch.
    pub struct Bound {
        /// Where the tensor's first element is. That can be before the binding.
        start: Uniform,
    }
}

numbers! {
    /// For each access.
    pub struct Access {
        /// The elements that it moves at once. Inputs that are all one element count as one.
        length: usize,
        /// How far into a vector each span or run starts.
        lead: usize,
        /// Whether axis 0 ends inside a vector.
        partial: bool,
    }
}

numbers! {
    /// For each access and axis.
    pub struct Motion {
        /// In elements.
        stride: Number,
        /// Whether it moves with the tap alone, as weights do.
        by_tap: bool,
    }
}

numbers! {
    /// For each type that values are rounded to without being stored.
    pub struct Rounding {
        rounding: Format,
    }
}

numbers! {
    pub struct Unrolling {
        /// 1 if the loops that are marked for unrolling reach the driver as loops, and else 0.
        rolled: usize,
        /// What a checked loop counts as.
        checked_turns: usize,
    }
}
