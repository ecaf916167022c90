//! Lanes seen as a matrix, and the product of two.

use super::array::Array;
use super::block::{Block, SLOTS, Slots};
use super::layout::Layout;

/// Never empty.
pub(super) struct Matrix {
    /// Only the memory and the first lane of these matter.
    pub lanes: Array<f32>,
    /// Rows, and then columns.
    pub lens: [usize; 2],
    pub strides: [usize; 2],
}

impl Matrix {
    fn memory(&self) -> &[f32] {
        &self.lanes.onwards()[..=(self.lens[0] - 1) * self.strides[0] + (self.lens[1] - 1) * self.strides[1]]
    }

    /// Overwrites `to` with the sum of products of each row of `self` with each row of `other`.
    pub fn times_transposed(&self, other: &Self, to: &mut [f32], is_column_major: bool) {
        let (a, b) = if is_column_major { (other, self) } else { (self, other) };
        let ([rows, depth], [columns, other_depth]) = (a.lens, b.lens);
        assert!(depth == other_depth && to.len() == rows * columns);
        let ([a_row, a_depth], [b_column, b_depth]) =
            (a.strides.map(usize::cast_signed), b.strides.map(usize::cast_signed));
        let (a, b, to) = (a.memory().as_ptr(), b.memory().as_ptr(), to.as_mut_ptr());
        // SAFETY: `memory` has checked that the last lane of each factor is in its slice, and `to` has a lane for each sum.
        unsafe {
            let to_row = columns.cast_signed();
            matrixmultiply::sgemm(
                rows, depth, columns, 1.0, a, a_row, a_depth, b, b_depth, b_column, 0.0, to, to_row, 1,
            );
        }
    }
}

impl Layout {
    /// A dense matrix, and its strides. Its rows are the lanes of a block along one group of slots, and its columns
    /// those along another, `repeats` times. The group with the fastest slot is the contiguous one.
    pub(super) fn matrix(block: &Block, groups: [Slots; 2], repeats: usize) -> (Self, [usize; 2]) {
        let fastest = groups[0].union(groups[1]).iter().find(|&slot| block[slot].len > 1);
        let strides = match fastest {
            Some(slot) if groups[0].has(slot) => [1, block.lanes_along(groups[0])],
            _ => [block.lanes_along(groups[1]) * repeats, 1],
        };
        let mut layout = Self::dense([1; SLOTS]);
        for (group, mut stride) in groups.into_iter().zip(strides) {
            for slot in group.iter() {
                (layout.lens[slot], layout.strides[slot]) = (block[slot].len, stride);
                stride *= block[slot].len;
            }
        }
        (layout, strides)
    }

    /// The one stride that walks a block's lanes along a group of slots, if there is one.
    pub(super) fn stride_over(&self, block: &Block, group: Slots) -> Option<usize> {
        let stride = |slot: usize| if self.lens[slot] == 1 { 0 } else { self.strides[slot] };
        let walked = || group.iter().filter(|&slot| block[slot].len > 1);
        let first = walked().next().map_or(0, stride);
        walked().try_fold(first, |next, slot| (stride(slot) == next).then(|| next * block[slot].len)).map(|_| first)
    }
}
