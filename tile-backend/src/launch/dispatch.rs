//! The numbers of one dispatch.

use super::{Mapping, PerAxis, Phase, Problem, Ranges, h100};
use crate::layout::{self, Bound, Motion};
use crate::numbers::{Number, Settings, Uniform};

/// A guess from an inverse is at most one too high while the quotient is under this.
const MAX_GUESSED: usize = 1 << 20;

/// A piece of the grid, and a piece of its folds.
pub struct Piece<'a> {
    pub outputs: &'a Ranges,
    pub taps: &'a Ranges,
    /// Which piece of the folds it is.
    pub index: usize,
    /// For each binding, how many elements into it the tensor starts, in wrapping arithmetic.
    pub starts: &'a [usize],
}

pub struct Dispatch<'a> {
    pub groups: [u32; 3],
    pub settings: Settings<'a>,
}

impl<'a> Phase<'a> {
    pub fn dispatch(&self, problem: &Problem<'a>, mapping: &Mapping, piece: &Piece) -> Dispatch<'a> {
        let (draft, mut cut, mut ranges, rank) = (&self.draft, mapping.cut, piece.outputs.clone(), problem.axes.len());
        if let Some(axis) = draft.unfolded {
            ranges[axis] = problem.lines_under(axis, &ranges[axis]);
            cut.outputs[axis] = problem.window(axis).reach(cut.outputs[axis]);
        }
        let piece = &Piece { outputs: &ranges, ..*piece };
        let lengths = |ranges: &Ranges| std::array::from_fn(|axis| ranges.get(axis).map_or(1, ExactSizeIterator::len));
        let tile_counts = |outputs: PerAxis| {
            std::array::from_fn(|axis| {
                (outputs[axis] + draft.spare_outputs[axis]).div_ceil(draft.tile[axis].bits as usize)
            })
        };
        let is_whole_channels =
            |axis: usize| axis == 0 && problem.has_fixed_channels() && cut.outputs[0] == problem.window(0).outputs;
        let tiles = Digits::new(tile_counts(cut.outputs), tile_counts(lengths(piece.outputs)), is_whole_channels);
        let is_fixed = |axis| axis >= rank || cut.has_fixed_steps(problem, axis);
        let steps = Digits::new(draft.step_counts(cut.taps), draft.step_counts(lengths(piece.taps)), is_fixed);

        let mut settings = draft.settings.clone();
        settings.set_axes(problem.axes.iter().enumerate().map(|(index, axis)| {
            let (window, outputs) = (&axis.window, &piece.outputs[index]);
            let is_whole = window.is_spanning() && axis.is_folded() && axis.has_fixed_size();
            layout::Axis {
                tile: draft.tile[index],
                tiles: tiles.radices[index],
                tiles_inverse: inverse(tiles.radices[index]),
                origin: Number::fixed_if(cut.outputs[index] == window.outputs, outputs.start),
                end: Number::fixed_if(is_whole_channels(index) || window.outputs == 1, outputs.end),
                outputs: Uniform(window.outputs),
                steps: steps.radices[index],
                steps_inverse: inverse(steps.radices[index]),
                first_tap: Number::fixed_if(cut.taps[index] == window.size, piece.taps[index].start),
                size: Number::fixed_if(axis.has_fixed_size(), window.size),
                extent: Number::fixed_if(is_whole || (index == 0 && problem.has_fixed_channels()), window.extent),
                stride: if draft.unfolded == Some(index) { 1 } else { window.stride },
                dilation: window.dilation,
                pad: window.pad_begin,
                padding: window.pad_begin + window.pad_end,
                padded: axis.is_padded(),
                overhangs: axis.overhangs(),
                repeats_edges: draft.may_repeat_edges
                    && draft.inputs.length >= h100::REPEATED_SPAN
                    && axis.is_padded()
                    && axis.has_edge_in_cut_windows(),
                adaptive: axis.is_adaptive(),
                numbered: axis.numbered.map_or(0, |own| own + 1),
            }
        }));
        settings.set_axes(problem.axes.iter().map(super::Axis::transposing));
        for (binding, &start) in problem.pass.bindings.iter().zip(piece.starts) {
            settings.set_of(&binding.name, [Bound { start: Uniform(start) }]);
        }
        for (access, described) in problem.pass.accesses.iter().enumerate() {
            settings.set_of(&described.name, (0..rank).map(|axis| motion(problem, access, axis)));
        }

        let tile_count = draft.blocks.as_ref().map_or(tiles.count, |blocks| blocks.set_piece(&mut settings, piece));
        let groups = tile_count.div_ceil(draft.tiles_per_group);
        let rows = groups.div_ceil(problem.limits.max_groups);
        let groups = [groups.div_ceil(rows), rows, draft.parts];
        settings.set(layout::Piece {
            tile_count: Uniform(tile_count),
            groups: if rows == 1 { Number::fixed(0) } else { Number::varying(groups[0]) },
            step_count: Number::fixed_if((0..rank).all(is_fixed), steps.count),
            has_inverses: tiles.can_guess && steps.can_guess,
        });
        (draft.piece_numbers)(&mut settings, problem, mapping, piece);
        Dispatch { groups: groups.map(|count| count as u32), settings }
    }
}

fn motion(problem: &Problem, access: usize, axis: usize) -> Motion {
    let stride = problem.axes[axis].strides[access];
    let is_fixed = stride == 0 || (axis, stride) == (0, 1) || (axis <= 1 && problem.has_fixed_channels());
    Motion { stride: Number::fixed_if(is_fixed, stride), by_tap: problem.moves_by_tap(access, axis) }
}

/// How the number of a tile or of a step is taken apart into one for each axis.
pub(super) struct Digits {
    pub radices: Vec<Number>,
    pub count: usize,
    pub can_guess: bool,
}

impl Digits {
    /// `most` are the counts of the largest piece, so that all pieces have one pipeline.
    pub fn new(most: PerAxis, counts: PerAxis, is_fixed: impl Fn(usize) -> bool) -> Self {
        let last = most.iter().rposition(|&count| count > 1);
        let radix = |axis: usize| match most[axis] {
            0 | 1 => Number::fixed(1),
            _ if Some(axis) == last => Number::fixed(0),
            _ => Number::fixed_if(is_fixed(axis), counts[axis]),
        };
        let radices: Vec<_> = (0..most.len()).map(radix).collect();
        let above = radices.iter().position(|radix| !radix.is_fixed).map_or(&[][..], |first| &most[first + 1..]);
        Self { radices, count: counts.iter().product(), can_guess: above.iter().product::<usize>() < MAX_GUESSED }
    }
}

/// High by as much as the conversion and the product of a guess can lose, even where they round towards zero.
pub(super) fn inverse(radix: Number) -> Uniform {
    let least = (1.0 + 2.0 * f64::from(f32::EPSILON)) / f64::from(radix.bits.max(1));
    let nearest = least as f32;
    Uniform(if f64::from(nearest) < least { nearest.next_up() } else { nearest }.to_bits() as usize)
}

#[cfg(test)]
mod tests {
    use super::{MAX_GUESSED, Number, inverse};

    /// The guess of `digit` in `indices.wgsl`, which a driver may or may not fuse.
    #[test]
    fn a_guess_is_the_quotient_or_one_more() {
        const SHIFT: f32 = (1 << 23) as f32;
        for radix in (1..5000).chain((5000..i32::MAX as usize).step_by(999_983)) {
            let inverse = f32::from_bits(inverse(Number::varying(radix)).0 as u32);
            let end = MAX_GUESSED.min(i32::MAX as usize / radix);
            for quotient in (0..2).chain(end.saturating_sub(300)..end).filter(|&it| it < end) {
                for whole in [quotient * radix, quotient * radix + radix - 1].map(|it| it as f32) {
                    for sum in [whole * inverse + SHIFT, whole.mul_add(inverse, SHIFT)] {
                        let guess = sum.to_bits() as usize & 0x7f_ffff;
                        assert!(guess == quotient || guess == quotient + 1, "{whole} / {radix} is not {guess}");
                    }
                }
            }
        }
    }
}
