//! The numbers of a block whose subgroups each keep a tile of it in fragments: the square matrices of a matrix unit.

use super::MAX_REGISTERS;
use super::blocks::Blocks;
use super::patches::Factor;
use super::sides::{QUAD, Sides, WIDEST_LOAD};
use crate::numbers::Alias;

/// The cells that end each line. A fragment's lines then start on 16 bytes, and in different banks.
pub const PADDING: usize = 2;

numbers! {
    pub struct Fragments {
        fragment: usize,
        subgroup: usize,
        left: Alias,
        right: Alias,
        total: Alias,
    }
}

numbers! {
    /// A factor's values in workgroup memory, as halves and in the order in which they were loaded.
    pub struct HalfPanel {
        /// Whether each line lies along the depth.
        has_deep_lines: bool,
        lines: usize,
        first_cell: usize,
        pitch: usize,
        /// The halves of a patch, the patches of a line, and those that a thread makes.
        span: usize,
        line_patches: usize,
        patches: usize,
        /// Whether neighbouring threads have lines that are four apart, where the next would be in the same banks.
        interleaves: bool,
    }
}

impl HalfPanel {
    /// The cell after it.
    pub fn end(self) -> usize {
        self.first_cell + self.lines * self.pitch
    }
}

impl Fragments {
    /// `None` unless the device has matrix units, and the factors lose nothing as halves.
    pub fn of(sides: &Sides) -> Option<Self> {
        let (fragment, subgroup) = (sides.problem.limits.fragment, sides.problem.limits.subgroup);
        let [left, right, total] = match fragment {
            8 => ["coop_mat8x8<f16, A>", "coop_mat8x8<f16, B>", "coop_mat8x8<f32, C>"],
            16 => ["coop_mat16x16<f16, A>", "coop_mat16x16<f16, B>", "coop_mat16x16<f32, C>"],
            _ => return None,
        }
        .map(Alias);
        // Each thread takes whole vectors of one line of a fragment.
        let divides = (fragment..=fragment * fragment / QUAD).contains(&subgroup);
        (divides && sides.problem.arguments.has_halves).then_some(Self { fragment, subgroup, left, right, total })
    }
}

impl<'a> Blocks<'a> {
    pub fn with_fragments(sides: Sides<'a>, threads: usize, size: [usize; 2], fragments: Fragments) -> Option<Self> {
        let mut blocks = Self::new(sides, threads, size);
        blocks.set("", fragments);
        blocks.has_matrices = true;
        (!blocks.sides.skips()).then_some(blocks)
    }

    /// Lays out a factor's `length` by `depth` values from a cell on. `None` if threads cannot share them out.
    pub fn half_panel(&mut self, factor: Factor, [length, depth]: [usize; 2], first_cell: usize) -> Option<HalfPanel> {
        let has_deep_lines = self.sides.is_lengthwise(factor);
        let (lines, line) = if has_deep_lines { (length, depth) } else { (depth, length) };
        let span = self.sides.widest_load(factor).clamp(QUAD, WIDEST_LOAD);
        let line_patches = Some(line / span).filter(|&patches| patches <= self.threads)?;
        let (pitch, patches) = (line / QUAD + PADDING, (lines * line_patches).div_ceil(self.threads));
        let interleaves = (span, line_patches) == (WIDEST_LOAD, 4) && self.threads >= 8 * line_patches;
        let panel = HalfPanel { has_deep_lines, lines, first_cell, pitch, span, line_patches, patches, interleaves };
        self.patch(factor, if has_deep_lines { [1, span] } else { [span, 1] });
        self.set(factor.name(), panel);
        (patches * span <= MAX_REGISTERS).then_some(panel)
    }
}
