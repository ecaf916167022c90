//! How a thread loads its share of a contraction's factors.

use super::Axis;
use super::blocks::Blocks;
use super::sides::{Side, Sides};
use super::vectors::WORD_BYTES;

/// Each factor of a `Contraction`.
pub const FACTORS: [&str; 4] = ["left", "right", "queries", "keys"];
/// Their places in a pass that streams.
pub const SCORES: usize = 0;
pub const VALUES: usize = 1;
pub const QUERIES: usize = 2;
pub const KEYS: usize = 3;

numbers! {
    /// For each factor: how a thread makes `wide` by `deep` of its values.
    pub struct Patch {
        /// The side that it is wide along.
        along: usize,
        wide: usize,
        deep: usize,
        /// Whether loads, and neighbouring threads, go along the depth.
        is_lengthwise: bool,
        /// The positions that share all digits but the lowest, along the side and along the depth.
        side_grain: usize,
        depth_grain: usize,
        /// Whether a round can reach past the end of the depth, and the positions that do so together.
        overruns: bool,
        end_grain: usize,
        /// Whether some of its taps are outside the input, and left out.
        skips: bool,
    }
}

/// A factor, as a lowering goes over it.
#[derive(Clone, Copy)]
pub struct Factor {
    pub index: usize,
    /// The side that a block spans, and the one that is summed along.
    pub along: Side,
    pub down: Side,
    /// Whether a round can reach past the end of that.
    pub overruns: bool,
}

impl Factor {
    pub fn name(self) -> &'static str {
        FACTORS[self.index]
    }
}

impl Sides<'_> {
    /// The factors along the rows and along the columns of a plain contraction, whose rounds have `depth` lines.
    pub fn operands(&self, depth: usize, parts: usize) -> [Factor; 2] {
        let length = self.length(Side::Depth);
        let overruns = !length.is_multiple_of(depth.saturating_mul(parts));
        let index = |own: usize| own ^ usize::from(self.is_transposed);
        [(0, Side::Rows), (1, Side::Columns)].map(|(own, along)| Factor {
            index: index(own),
            along,
            down: Side::Depth,
            overruns,
        })
    }

    /// Those of a pass that streams, in their order. A score takes its sum in rounds of `depth` lines.
    pub fn streamed(&self, depth: usize) -> [Factor; 4] {
        let overruns = !self.length(Side::Inner).is_multiple_of(depth);
        [
            Factor { index: SCORES, along: Side::Rows, down: Side::Depth, overruns: false },
            Factor { index: VALUES, along: Side::Columns, down: Side::Depth, overruns: true },
            Factor { index: QUERIES, along: Side::Rows, down: Side::Inner, overruns },
            Factor { index: KEYS, along: Side::Depth, down: Side::Inner, overruns },
        ]
    }

    /// The access of a factor that moves the most.
    fn lead(&self, factor: Factor) -> Option<usize> {
        let span = |access: &usize| self.problem.operand_of(*access).map_or(0, |operand| operand.span);
        self.contraction.factors[factor.index].iter().copied().max_by_key(span)
    }

    pub fn is_lengthwise(&self, factor: Factor) -> bool {
        let stride = |side| self.lead(factor).and_then(|lead| self.stride(lead, side)).unwrap_or(usize::MAX);
        stride(factor.down) < stride(factor.along)
    }

    pub fn element_bytes(&self, factor: Factor) -> usize {
        self.lead(factor)
            .and_then(|lead| self.problem.operand_of(lead))
            .map_or(WORD_BYTES, |it| it.dtype.units().0.size())
    }

    /// The most elements that one load of a factor can fetch.
    pub fn widest_load(&self, factor: Factor) -> usize {
        let side = if self.is_lengthwise(factor) { factor.down } else { factor.along };
        self.lead(factor).map_or(1, |lead| self.width(lead, side))
    }

    /// Whether some taps of the left factor are outside the input, and left out.
    pub fn skips(&self) -> bool {
        self.problem.pass.skips_outside && self.problem.axes.iter().any(Axis::is_padded)
    }
}

impl Blocks<'_> {
    pub fn patch(&mut self, factor: Factor, [wide, deep]: [usize; 2]) {
        let (Factor { index, along, down, overruns }, contraction) = (factor, self.sides.contraction);
        let is_lengthwise = self.sides.is_lengthwise(factor);
        let (side, most) = if is_lengthwise { (down, deep) } else { (along, wide) };
        for &access in contraction.factors[index].iter() {
            let users = contraction.factors.iter().chain([&contraction.finish]).filter(|list| list.contains(&access));
            self.widths[access] = Some(if users.count() > 1 { 1 } else { self.sides.width(access, side).min(most) });
        }
        let (side_grain, depth_grain) = (self.sides.grain(along, wide), self.sides.grain(down, deep));
        let ends_together = if is_lengthwise && overruns { self.sides.widest_load(factor).min(deep) } else { 1 };
        let end_grain = tile_abi::gcd(self.sides.length(down), ends_together);
        let (along, skips) = (along as usize, index == 0 && self.sides.skips());
        let patch = Patch { along, wide, deep, is_lengthwise, side_grain, depth_grain, overruns, end_grain, skips };
        self.set(factor.name(), patch);
    }
}
