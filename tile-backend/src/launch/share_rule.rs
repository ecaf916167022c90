//! The lanes and the parts that the rule gives a walk.

use super::arrivals::Arriving;
use super::vectors::{VECTOR_BYTES, WORD_BYTES};
use super::walk::Walk;
use super::walk_rule::{alone, has_columns, has_window, is_row};
use super::{Problem, floor_power, h100, peel};

/// For threads that share their outputs, and with `may_split` for workgroups that do.
pub fn shared(problem: &Problem, may_split: bool) -> Walk {
    let (alone, is_row) = (alone(problem, true), is_row(problem));
    let (tiles, steps) = (problem.outputs().div_ceil(alone.run), (problem.taps() / alone.chunk).max(1));
    let to_fill = floor_power(h100::FILL / tiles).min(floor_power(steps / h100::LEAST_STEPS));
    let is_small_window = !is_row && steps <= h100::SMALL_WINDOW_STEPS && has_window(problem);
    let lanes = if is_small_window { 1 } else { lanes(problem, alone.chunk, steps).max(to_fill) };
    let neighbours = match problem.axes.get(1) {
        _ if !is_row => problem.window(0).outputs.div_ceil(alone.run),
        // A row is one step, and the next in memory is another output's.
        Some(next) if problem.axes[0].taps.len() <= alone.chunk => next.window.outputs,
        _ => 1,
    };
    let side = |most| neighbours.next_power_of_two().min(most);
    let is_wide = has_columns(problem) && tiles >= h100::FILL * h100::WARP / alone.threads;
    let side_by_side = side(match problem.bytes() {
        ..h100::STRETCH_BYTES => h100::STRETCH / 2,
        _ if is_wide => h100::WARP,
        _ => h100::STRETCH,
    });

    // Parts that merge in their own dispatch beat the largest workgroups, unless each multiprocessor gets a row.
    let outgrows = lanes * side_by_side > alone.threads;
    let likes_parts = outgrows && problem.is_large() && Arriving::applies(problem) && !has_window(problem);
    let mut walk = alone;
    if outgrows && (tiles * alone.threads / side_by_side < h100::FILL || problem.walks() > 1) {
        let is_capped = likes_parts && !(is_row && tiles <= h100::MULTIPROCESSORS);
        let largest = if is_capped { h100::ROOMY_THREADS } else { h100::MAX_THREADS };
        walk.threads = problem.threads(largest).min(lanes * side_by_side);
    }
    walk.lanes = lanes.min(walk.threads / side_by_side).max(1);
    let busy = if likes_parts { h100::SPLIT_FILL / 2 } else { h100::BUSY };
    if may_split && problem.bytes() >= h100::SPLIT_BYTES && tiles * walk.lanes < busy {
        let lanes = walk.lanes.min(alone.threads / side(h100::WARP)).max(1);
        let most = floor_power(steps / lanes / h100::LEAST_PART_STEPS);
        let parts = floor_power(h100::SPLIT_FILL / (tiles * lanes)).min(most);
        return with_few_parts(problem, Walk { lanes, parts, ..alone });
    }
    walk
}

/// Trades parts for lanes while the last workgroup to arrive has much to merge: first by a larger workgroup, and then by a
/// shorter stretch.
fn with_few_parts(problem: &Problem, mut walk: Walk) -> Walk {
    let words = walk.run * problem.words();
    while Arriving::applies(problem) && walk.parts > walk.lanes && walk.parts / walk.lanes * words > h100::TAKEN_WORDS {
        if walk.threads < problem.threads(h100::ROOMY_THREADS) {
            walk.threads *= 2;
        } else if walk.threads / walk.lanes <= h100::TAKING_STRETCH {
            break;
        }
        (walk.lanes, walk.parts) = (2 * walk.lanes, walk.parts / 2);
    }
    walk
}

/// The threads for each output, if there are outputs enough to fill the device.
fn lanes(problem: &Problem, chunk: usize, steps: usize) -> usize {
    let bytes = problem.element_bytes();
    if has_columns(problem) {
        floor_power(steps / h100::COLUMN_STEPS)
    } else if !is_row(problem) {
        steps.div_ceil(h100::WINDOW_STEPS).next_power_of_two()
    } else if problem.walks() > 1 {
        lanes_to_keep(problem, chunk, steps)
    } else {
        let vectors = problem.axes[0].taps.len() * bytes / VECTOR_BYTES;
        let vectors = if peel::vector(problem) > 1 { vectors / 2 + 1 } else { vectors };
        let each = match bytes {
            WORD_BYTES.. if problem.is_large() => h100::ROW_STEPS / 2,
            _ if chunk * bytes < WORD_BYTES => h100::NARROW_ROW_STEPS,
            _ => h100::ROW_STEPS,
        };
        // Half a line of the cache does for a small tensor, whose lengths then share more pipelines.
        let stretch = h100::LINE_BYTES / if problem.is_large() { 1 } else { 2 };
        floor_power((steps / each).max(vectors.min(stretch / VECTOR_BYTES)))
    }
}

/// Those of a row that is walked several times.
fn lanes_to_keep(problem: &Problem, chunk: usize, steps: usize) -> usize {
    let (slack, step_bytes) = (steps + steps / h100::KEPT_SLACK, chunk * problem.element_bytes());
    let by_totals = slack * chunk / (h100::KEPT_PER_WORD * problem.words());
    let by_loads = by_totals.max(slack / h100::KEPT_LOADS).min(h100::THREADS);
    let by_steps = (steps / h100::KEPT_STEPS).min(if step_bytes == VECTOR_BYTES { steps } else { h100::WARP });
    let is_narrow = problem.element_bytes() < WORD_BYTES;
    // Lanes of a step or two are worth their exchange only up to as many as load the stretch in vectors.
    let most = (steps / h100::KEPT_STEPS).max(h100::KEPT_STRETCH / VECTOR_BYTES);
    let to_coalesce = steps.min(if is_narrow { h100::KEPT_LANES } else { most.min(h100::KEPT_STRETCH / step_bytes) });
    let by_registers = slack * chunk / if is_narrow { 2 * h100::KEPT_WORDS } else { h100::KEPT_WORDS };
    let lanes = floor_power(by_registers.max(by_loads).max(by_steps).max(to_coalesce));
    if steps * chunk < h100::ROOMY_THREADS * h100::KEPT { lanes.min(h100::ROOMY_THREADS) } else { lanes }
}
