//! When the rule stages a window, and in what tiles.

use super::problem::Problem;
use super::rule::THREADS;
use super::staging::{is_safe_run, reach};
use crate::Lowering;
use crate::geometry::WindowAxis;
use crate::schedule::Sizes;

/// The most words that a workgroup stages by rule. Under Vulkan the workgroups on one of an H100's
/// multiprocessors share 48 KiB, so small tiles keep more threads busy.
const MAX_STAGED: usize = 6144;

impl Problem<'_> {
    pub(super) fn is_worth_staging(&self) -> bool {
        let Some(across) = self.across() else { return false };
        let (side, down) = (self.window(across), self.window(across + 1));
        let overlap = |window: &WindowAxis| window.size as f32 / window.stride as f32;
        // Rows that are loaded an element at a time make every tap dear, and narrow ones the more so.
        let odd_overlap = if self.element_bytes() < 4 { 1.5 } else { 2.0 };
        match across {
            _ if side.outputs == 1 || down.outputs == 1 => false,
            0 if self.alignment(self.lead) == 1 && self.is_large() => overlap(&down) >= odd_overlap,
            0 if self.element_bytes() < 4 && down.size <= 5 && side.size <= 5 && self.has_rows_by_rule() => false,
            0 => down.size > 3 && overlap(&down) >= 2.5,
            _ => overlap(&down) * overlap(&side) > 6.0,
        }
    }

    fn has_rows_by_rule(&self) -> bool {
        self.fit(Lowering::Direct.into()).is_some_and(|mapping| mapping.phases[0].configuration.constants.rows > 1)
    }

    fn is_large(&self) -> bool {
        self.bytes() >= 8 << 20
    }

    /// Best first.
    pub(super) fn staged_sizes(&self) -> Vec<Sizes> {
        let Some(across) = self.across() else { return Vec::new() };
        let (side, down, aligned) = (self.window(across), self.window(across + 1), self.alignment(self.lead));
        let chunk = aligned.min(if down.size > 7 { 2 } else { 4 });
        // Narrow elements leave less time for arithmetic, so more of it is shared.
        let is_narrow = self.element_bytes() < 4;
        let is_dense = is_narrow && self.is_large();
        let rows = match chunk {
            _ if across == 1 || chunk == 1 => (if is_dense { 16 } else { 8 }) / chunk,
            2 => down.size.clamp(4, 7).max(down.size / 3).min(16),
            _ => 2,
        };
        let rows = (rows / down.stride).max(1);
        let is_halved = across == 0 && side.size <= 15 && (chunk == 2 || (is_dense && down.stride == 1));
        let most_items = if is_halved { THREADS / 2 } else { THREADS };
        let mut all = Vec::new();
        for (chunk, rows) in [(chunk, rows), (chunk.min(2), rows.min(4)), (1, 1)] {
            // An odd number keeps neighbouring threads in different banks.
            let run = match chunk {
                _ if across == 1 => chunk,
                1 if side.size > 5 => 5,
                1 if is_narrow => 3,
                1 => 1,
                _ => 4,
            };
            let run = if across == 1 || is_safe_run(run, side.outputs) { run } else { run - 2 };
            for items in [most_items, THREADS / 2, THREADS / 8] {
                if items * chunk * rows * self.words() <= MAX_STAGED || items < THREADS {
                    let sizes = Sizes { threads: items.max(64), run, chunk, rows, width: 32, ..Sizes::ONES };
                    all.push(self.staged_tile(sizes, items));
                }
            }
        }
        all
    }

    /// Gives `sizes` a tile with about `items` pieces of columns to fold: whole rows, then whole planes.
    /// Where the inner axis has no window, the width that `sizes` has is the most that it gets.
    pub(super) fn staged_tile(&self, mut sizes: Sizes, items: usize) -> Sizes {
        let [first, second, third] = [0, 1, 2].map(|axis| self.window(axis));
        // The longest multiple of `grain` up to `room`, evened out over the tiles that it takes.
        let spread = |outputs: usize, room: usize, grain: usize| {
            let tiles = outputs.div_ceil((room / grain).max(1) * grain);
            outputs.div_ceil(tiles).next_multiple_of(grain)
        };
        let evened = |outputs: usize, rows: usize| outputs.div_ceil(outputs.div_ceil(rows + rows / 8));
        let columns = items * sizes.chunk;
        if self.across() == Some(1) {
            sizes.rows = evened(third.outputs, sizes.rows);
            sizes.width = spread(first.outputs, sizes.width, sizes.run);
            let room = (columns / sizes.width).max(2 * second.size).saturating_sub(second.size - 1);
            sizes.height = spread(second.outputs, room / second.stride, 1);
            let row = sizes.width * reach(&second, sizes.height);
            sizes.depth = spread(third.outputs, columns / row * sizes.rows, sizes.rows);
        } else {
            sizes.rows = evened(second.outputs, sizes.rows);
            let room = columns.max(4 * first.size) / first.stride;
            sizes.width = match first.outputs <= room.min(1024) {
                true => first.outputs.next_multiple_of(sizes.run),
                // The halo comes out of the room, so that no thread has a second item.
                false => {
                    let halo = (first.size + sizes.chunk).div_ceil(first.stride);
                    spread(first.outputs, room.min(512).saturating_sub(halo), sizes.run * sizes.chunk)
                }
            };
            let bands = columns / reach(&first, sizes.width).min(first.extent.max(1));
            sizes.height = spread(second.outputs, bands * sizes.rows, sizes.rows);
            let planes = bands * sizes.rows / sizes.height;
            sizes.depth = if sizes.height >= second.outputs { spread(third.outputs, planes, 1) } else { 1 };
        }
        sizes
    }

    /// About what [`staged_tile`](Self::staged_tile) was given.
    pub(super) fn staged_items(&self, sizes: Sizes) -> usize {
        let (first, second) = (self.window(0), self.window(1));
        let plane = match self.across() {
            Some(0) => reach(&first, sizes.width).min(first.extent) * sizes.height,
            _ => sizes.width * reach(&second, sizes.height),
        };
        (plane * sizes.depth / (sizes.chunk * sizes.rows)).next_power_of_two()
    }
}
