//! The numbers of a block whose threads each keep a tile of it in registers.

use super::blocks::Blocks;
use super::patches::Factor;
use super::sides::{QUAD, WIDEST_LOAD};
use super::vectors::VECTOR_BYTES;
use super::{MAX_REGISTERS, floor_power};

/// The most products in a round, which is unrolled.
pub const MAX_PRODUCTS: usize = 2048;

numbers! {
    /// A team of `down` by `across` threads covers the block, each with `rows` by `columns` outputs.
    pub struct Tile {
        down: usize,
        across: usize,
        rows: usize,
        columns: usize,
        /// The teams, which share each round, and whether neighbouring threads are of different ones.
        lanes: usize,
        lanes_first: bool,
        /// Whether factors go through workgroup memory. Otherwise each thread loads all that it multiplies.
        stages: bool,
        /// Whether the loads of a round are under a branch, which drivers cannot move them out of.
        branches: bool,
    }
}

numbers! {
    /// Workgroup memory, as stacks of vectors. A stack has four neighbours of each line that a lane takes in a round.
    pub struct Memory {
        stacks: usize,
        stack_lines: usize,
    }
}

numbers! {
    /// A round of a factor's values: `lines` lines of `quads` vectors.
    pub struct Panel {
        quads: usize,
        lines: usize,
        first_stack: usize,
        /// Those that a thread makes.
        patches: usize,
        /// The values of a line that a thread multiplies.
        own: usize,
    }
}

impl Tile {
    /// `None` unless the threads make whole teams. Staging pays only where threads share both factors.
    pub fn new(threads: usize, [height, width]: [usize; 2], [rows, columns]: [usize; 2]) -> Option<Self> {
        let is_whole = (QUAD..=height).contains(&rows) && (QUAD..=width).contains(&columns);
        let (down, across) = is_whole.then(|| (height / rows, width / columns))?;
        let lanes = Some(threads / down / across).filter(|&lanes| lanes > 0)?;
        let stages = down > 1 && across > 1;
        Some(Self { down, across, rows, columns, lanes, lanes_first: false, stages, branches: true })
    }
}

impl Blocks<'_> {
    /// Lays out the panels of some factors from a stack on, and gives the stack after them. Each has `lines` lines of a
    /// `length`, and a thread multiplies its `own` of those. `None` if a thread would hold too many.
    pub fn panels(
        &mut self,
        tile: Tile,
        factors: &[(Factor, [usize; 2])],
        lines: usize,
        mut first_stack: usize,
    ) -> Option<usize> {
        let deepest = |factor| match self.sides.is_lengthwise(factor) {
            true => WIDEST_LOAD.min(VECTOR_BYTES / self.sides.element_bytes(factor)),
            false => QUAD,
        };
        let (deepest, lane_lines) = (Vec::from_iter(factors.iter().map(|&(it, _)| deepest(it))), lines / tile.lanes);
        for (&(factor, [length, own]), &own_deepest) in factors.iter().zip(&deepest) {
            let quads = length / QUAD;
            let (deep, patches) = if tile.stages {
                let deep = floor_power(quads * lines / self.threads).min(own_deepest).min(lane_lines);
                (deep, (quads * lines / deep).div_ceil(self.threads))
            } else {
                // A lane has the same lines of each factor.
                let deep = lane_lines.min(*deepest.iter().max()?);
                (deep, own / QUAD * (lane_lines / deep))
            };
            self.patch(factor, [QUAD, deep]);
            self.set(factor.name(), Panel { quads, lines, first_stack, patches, own });
            first_stack += if tile.stages { quads * tile.lanes } else { 0 };
            (patches * deep * QUAD <= MAX_REGISTERS).then_some(())?;
        }
        Some(first_stack)
    }
}
