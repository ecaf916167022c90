//! Which windows are staged, and the sizes that the rule gives their items and tiles.

use super::vectors::{VECTOR_BYTES, WORD_BYTES, alignment};
use super::{Axis, Problem, h100};
use tile_abi::{Sharing, WindowAxis};

/// The most taps along the axes that are not staged.
const MAX_OTHER_TAPS: usize = 16;

/// The axis that is folded out of workgroup memory, or `None` if the problem cannot be staged.
pub fn across(problem: &Problem) -> Option<usize> {
    let across = usize::from(!problem.axes[0].is_folded());
    let is_regular = |axis: &Axis| !axis.window.adaptive && axis.taps.len() == axis.window.size;
    let fits = problem.pass.sharing == Sharing::Totals
        && problem.axes.iter().all(is_regular)
        && problem.axes.iter().take(across + 2).all(|axis| axis.window.dilation == 1)
        && problem.axes.get(across)?.window.size > 1
        && (across == 0 || problem.axes[0].window.is_plain())
        && problem.taps() > 0
        && other_taps(problem, across) <= MAX_OTHER_TAPS;
    fits.then_some(across)
}

pub fn other_taps(problem: &Problem, across: usize) -> usize {
    problem.axes.iter().skip(across + 2).map(|axis| axis.window.size).product()
}

/// NVIDIA's shader compiler, in driver 580, can crash on a staged row of only one or two runs of four or more.
pub fn is_safe_run(run: usize, width: usize) -> bool {
    run < 4 || width > 2 * run
}

/// Whether it is bound by arithmetic.
fn is_dense(problem: &Problem) -> bool {
    problem.element_bytes() < WORD_BYTES && problem.is_large()
}

pub fn item_columns(problem: &Problem, across: usize) -> usize {
    let is_tall = problem.window(across + 1).size > h100::TALL_WINDOW;
    alignment(problem, problem.lead).min(h100::ITEM_COLUMNS / if is_tall { 2 } else { 1 })
}

/// The most channels of a tile, where they are the inner axis: a line of the cache, if a warp's items can cover it.
pub fn channels(problem: &Problem, columns: usize) -> usize {
    if is_dense(problem) { (h100::LINE_BYTES / 2).min(h100::WARP * columns) } else { h100::WARP }
}

/// The items of a tile, which are a thread each.
pub fn items(problem: &Problem, across: usize, columns: usize) -> usize {
    let (side, down) = (problem.window(across), problem.window(across + 1));
    let is_light = columns == 2 || (is_dense(problem) && (down.stride == 1 || columns > 2));
    match across {
        1 if problem.is_large() => {
            let pixel = problem.window(0).outputs.min(channels(problem, columns)).div_ceil(columns);
            let least = h100::THREADS / if is_dense(problem) { 2 } else { 1 };
            side.size.saturating_mul(pixel * h100::PIECE_WINDOWS).clamp(least, h100::ROOMY_THREADS).next_power_of_two()
        }
        0 if is_light && side.size <= h100::NARROW_WINDOW => h100::THREADS / 2,
        _ => h100::THREADS,
    }
}

/// The outputs down each of an item's `columns`.
pub fn item_rows(problem: &Problem, across: usize, columns: usize) -> usize {
    let (down, (least, most)) = (problem.window(across + 1), h100::ITEM_ROWS);
    let stride = if problem.is_large() { down.stride.min(2) } else { 1 };
    let lines = match (across, columns) {
        (1, _) | (_, 1) if is_dense(problem) => 2 * h100::ITEM_OUTPUTS / columns,
        // Pixels of words are bound by memory, so an item takes rows enough to have few lines in common with the next.
        (1, _) if down.size > h100::SMALL_WINDOW => h100::ITEM_OUTPUTS * stride * stride / columns.max(stride),
        (1, _) | (_, 1) => h100::ITEM_OUTPUTS / columns,
        (_, 2) => down.size.clamp(least, h100::TALL_WINDOW).max(down.size / 3).min(most),
        _ => h100::ITEM_OUTPUTS * stride / columns,
    };
    lines.div_ceil(down.stride)
}

/// The outputs that a thread makes of a staged row.
pub fn run(problem: &Problem, columns: usize) -> usize {
    let (side, is_narrow) = (problem.window(0), problem.element_bytes() < WORD_BYTES);
    let run = match (columns, side.stride) {
        (1, 1) if side.size > h100::ODD_RUN => h100::ODD_RUN,
        (1, 1) if is_narrow && side.size > h100::SMALL_WINDOW => h100::UNALIGNED_RUN,
        (1, _) if is_narrow || side.size > h100::ODD_RUN => h100::NARROW_ODD_RUN,
        (1, _) => 1,
        // The runs of neighbours then start as far apart as they would with no stride.
        (2, 2..) => h100::WINDOW_RUN / 2,
        _ => h100::WINDOW_RUN,
    };
    if is_safe_run(run, side.outputs) { run } else { run - 2 }
}

pub fn is_worthwhile(problem: &Problem, has_rows: impl Fn() -> bool) -> bool {
    let Some(across) = across(problem) else { return false };
    let (side, down, is_narrow) =
        (problem.window(across), problem.window(across + 1), problem.element_bytes() < WORD_BYTES);
    let overlap = |window: WindowAxis| window.size as f32 / window.stride as f32;
    let (size, is_loose) = (down.size.max(side.size), alignment(problem, problem.lead) == 1);
    let is_flat = other_taps(problem, across) == 1;
    let has_loose_channels = across == 1 && is_flat && is_loose && problem.window(0).outputs >= h100::WARP;
    // A volume's many taps are dear to load again where few threads share a line of the cache, or each needs a key.
    let has_short_pixels = problem.window(0).outputs * problem.element_bytes() <= VECTOR_BYTES;
    let has_dear_taps = has_short_pixels || (is_narrow && !is_loose && problem.pass.is_idempotent);
    let suits_rows = match (across, is_flat) {
        (1, true) => (is_narrow || has_loose_channels) && size <= h100::PATCH_WINDOW,
        (1, false) => is_narrow && is_loose && size <= h100::PATCH_WINDOW,
        (_, false) => is_narrow && !is_loose && size <= h100::PATCH_WINDOW,
        (_, true) => is_narrow && size <= h100::SMALL_WINDOW && (down.stride > 1 || problem.element_bytes() == 2),
    };
    match across {
        _ if side.outputs == 1 || down.outputs == 1 => false,
        _ if suits_rows && problem.is_large() && has_rows() => false,
        1 if !is_flat && has_dear_taps && problem.is_large() && overlap(down) > 1.0 => true,
        0 if is_loose && problem.is_large() && !problem.leads_with_texture() => {
            overlap(down) >= if is_narrow { h100::NARROW_ODD_OVERLAP } else { h100::ODD_OVERLAP }
        }
        0 if is_narrow && size <= h100::ROWS_WINDOW && down.stride == 1 && has_rows() => false,
        0 => down.size * other_taps(problem, across) > h100::ROWS_OVERLAP && overlap(down) >= h100::STAGED_OVERLAP,
        _ => overlap(down) * overlap(side) > h100::PIXEL_OVERLAP,
    }
}
