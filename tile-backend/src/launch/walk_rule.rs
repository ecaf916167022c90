//! The sizes that the rule gives a walk, and those that are worth timing beside them.

use super::transposed::{Form, Transposed};
use super::vectors::{VECTOR_BYTES, WORD_BYTES, alignment, stores_singly};
use super::walk::Walk;
use super::{Axis, Problem, Sizes, floor_power, h100, halvings, peel};
use tile_abi::{Access, IndexedBy, Scalar, Sharing, Space, Usage, gcd};

/// The elements that a thread had best move at once.
pub fn width(problem: &Problem) -> usize {
    alignment(problem, problem.lead).min(h100::WIDEST_MOVE)
}

/// Whether the inner axis is a long fold, which a thread takes a vector at a time.
pub(super) fn is_row(problem: &Problem) -> bool {
    let (taps, window) = (problem.axes[0].taps.len(), problem.window(0));
    let lies_apart = taps >= h100::SEPARATE_ROW_TAPS && window.stride >= taps;
    let is_long = window.is_spanning() || window.adaptive || taps > h100::ROW_TAPS || lies_apart;
    !problem.pass.levels.is_empty() && taps > 1 && is_long && problem.axes[0].uneven_transposed().is_none()
}

pub(super) fn has_window(problem: &Problem) -> bool {
    problem.axes.iter().any(|axis| axis.is_folded() && !axis.window.is_spanning())
}

/// Whether it folds whole columns, whose every element is loaded once.
pub(super) fn has_columns(problem: &Problem) -> bool {
    let inner = &problem.axes[0];
    let is_plain = !has_window(problem) && !problem.pass.has_loops && !shares_inputs(problem, inner);
    is_plain && !inner.is_folded() && problem.taps() > h100::CHEAP_TAPS
}

/// Whether the outputs along an axis all fold the same inputs: many outputs a long run, as in a sum over all pairs, or
/// adjacent ones a few, as in a change of colours. With that axis innermost, a thread's outputs share each load.
pub fn shares_inputs(problem: &Problem, axis: &Axis) -> bool {
    let accesses = || problem.pass.accesses.iter().zip(&axis.strides);
    let shares = match problem.taps() {
        _ if shares_inner_folds(problem, axis) => true,
        taps if taps > h100::LONG_FOLD => {
            let is_still = accesses().all(|(access, &stride)| stride == 0 || !loads_inputs(access));
            axis.window.outputs >= h100::WARP && is_still
        }
        taps => {
            let is_adjacent = accesses().any(|(access, &stride)| access.usage == Usage::Store && stride == 1);
            (2..h100::LEAST_DEPTH).contains(&taps) && is_adjacent && axis.strides[problem.lead] == 0
        }
    };
    let is_searched = only_inner_folds_load(problem) && axis.window.outputs >= h100::WARP;
    (is_searched || (shares && loads_inputs(&problem.pass.accesses[problem.lead])))
        && matches!(problem.pass.space, Space::Dims(_))
        && !problem.pass.stores_elements()
        && !problem.pass.streams()
}

/// Inner folds find their elements by coordinates, so they are the same all along an axis that changes none. Once they
/// are unrolled, each is made once for a run.
fn shares_inner_folds(problem: &Problem, axis: &Axis) -> bool {
    let mut accesses = problem.pass.accesses.iter().zip(&axis.strides);
    let is_still = accesses.all(|(access, &stride)| stride == 0 || !matches!(access.usage, Usage::Address(_)));
    problem.has_short_inner_folds() && axis.window.outputs > 1 && is_still
}

/// As in a search for the nearest of some rows: all outputs take the same rows at the same taps.
fn only_inner_folds_load(problem: &Problem) -> bool {
    let is_unrolled = problem.has_short_inner_folds() && unrolled_turns(problem) > 0;
    is_unrolled && problem.taps() > 1 && !problem.pass.accesses.iter().any(loads_inputs)
}

fn unrolled_turns(problem: &Problem) -> usize {
    problem.scalars().filter(|(it, _)| matches!(it, Scalar::Unroll(_))).map(|(_, turns)| turns.bits as usize).sum()
}

fn loads_inputs(access: &Access) -> bool {
    matches!((access.usage, access.by), (Usage::Load(_), IndexedBy::Input))
}

/// For a thread that has its outputs to itself, or that `will_share` them.
pub fn alone(problem: &Problem, will_share: bool) -> Walk {
    let (taps, width) = (problem.axes[0].taps.len(), width(problem));
    let plain = Walk::plain(problem.threads(h100::THREADS));
    if problem.pass.has_loops {
        let run = match () {
            _ if problem.pass.stores_elements() => 1,
            _ if shares_inner_folds(problem, &problem.axes[0]) => h100::PAIRS_RUN,
            _ if only_inner_folds_load(problem) => floor_power(h100::PAIRS_TURNS / unrolled_turns(problem)),
            _ => 1,
        };
        return Walk { run: run.min(h100::PAIRS_RUN).min(problem.window(0).outputs), ..plain };
    } else if let Some(transposed) = problem.axes[0].uneven_transposed() {
        return of_sources(problem, transposed, plain);
    } else if !is_row(problem) {
        let chunk = if problem.pass.levels.is_empty() { 1 } else { taps.max(1) };
        return Walk { chunk, run: run(problem, width, will_share), ..plain };
    }
    if let chunk @ 2.. = peel::vector(problem) {
        return Walk { chunk, ..plain };
    }
    let width = if problem.pass.stores_elements() { width.max(peel::word(problem)) } else { width };
    let is_jagged =
        problem.taps() > taps && (taps >= h100::JAGGED_ROW || problem.is_large()) && taps.is_multiple_of(2 * width);
    let chunk = if taps >= h100::ROW_VECTORS * width || taps.is_multiple_of(width) { width } else { 1 };
    Walk { chunk: if is_jagged { (2 * chunk).min(h100::WIDEST_MOVE) } else { chunk }, ..plain }
}

/// For an inner axis that is uneven. A run of whole strides knows which taps meet each output, and is stored in vectors.
fn of_sources(problem: &Problem, transposed: &Transposed, plain: Walk) -> Walk {
    if transposed.form != Form::Strided {
        return plain;
    }
    let store = problem.pass.accesses.iter().position(|access| access.usage == Usage::Store);
    let (width, stride) = (store.map_or(1, |store| alignment(problem, store)), transposed.forward.stride);
    let mut runs = halvings(width.min(h100::WIDEST_MOVE)).map(|width| width * stride / gcd(width, stride));
    let run = runs.find(|&run| run <= h100::LONGEST_RUN).unwrap_or(1);
    Walk { run, chunk: Some(transposed.holders()).filter(|&taps| taps <= h100::ROW_TAPS).unwrap_or(1), ..plain }
}

/// The outputs whose inputs fill a vector, or fewer where that leaves the device idle.
fn run(problem: &Problem, width: usize, will_share: bool) -> usize {
    let (window, bytes, taps) = (problem.window(0), problem.element_bytes(), problem.taps());
    let is_long = taps > h100::LONG_FOLD && !problem.axes[0].is_folded();
    let is_dense = problem.axes[0].strides.iter().all(|&stride| stride <= 1);
    let shares_nothing = window.is_plain() || (window.size <= window.stride && taps >= h100::LONE_TAPS);
    let widest = match width {
        _ if window.adaptive || window.outputs == 1 => return 1,
        1 if shares_inputs(problem, &problem.axes[0]) => h100::PAIRS_RUN,
        _ if has_columns(problem) => WORD_BYTES / bytes,
        1 if is_long => WORD_BYTES / bytes,
        1 if taps > 1 && problem.pass.sharing == Sharing::Totals && shares_nothing && stores_singly(problem) => 1,
        1 if window.outputs <= h100::PIXEL_CHANNELS && window.is_plain() => window.outputs,
        1 if taps <= 1 && is_dense => h100::UNALIGNED_RUN * peel::word(problem),
        1 => h100::UNALIGNED_RUN.max(peel::word(problem)),
        _ if taps <= 1 || problem.axes.iter().any(Axis::is_spread) => width,
        _ if is_long && problem.pass.sharing == Sharing::Loads => width.min(h100::WINDOW_RUN),
        _ if is_long && (window.outputs >= h100::WARP || (bytes < WORD_BYTES && problem.is_large())) => {
            width.min(h100::LONG_FOLD_BYTES / bytes)
        }
        _ if is_long => width.min(h100::LONG_FOLD_BYTES / 2 / bytes),
        // Weighted taps are bound by arithmetic, of which a longer run leaves less to its loads.
        _ if problem.pass.sharing == Sharing::Loads
            && taps > h100::FEW_TAPS
            && window.size > 1
            && window.stride == 1 =>
        {
            h100::WIDEST_MOVE
        }
        _ => {
            let longest = h100::WINDOW_RUN / if taps > h100::FEW_TAPS { 2 } else { 1 };
            (width / gcd(width, window.stride)).max(WORD_BYTES / bytes).min(longest)
        }
    };
    let sharing = if will_share && (is_long || has_columns(problem)) { taps / h100::ROW_STEPS } else { 1 };
    let enough = if !is_long && taps > h100::CHEAP_TAPS { h100::BUSY_WITH_TAPS } else { h100::BUSY };
    let fills = |run: usize| (problem.outputs() / run).saturating_mul(sharing) >= enough;
    let has_words =
        width > 1 && problem.outputs() >= h100::WORD_RUN_OUTPUTS && !(window.stride > 1 && stores_singly(problem));
    let is_least = |run: usize| run * bytes <= WORD_BYTES && has_words;
    halvings(widest).find(|&run| run <= window.outputs && (fills(run) || is_least(run))).unwrap_or(1)
}

/// For a long window that slides along the inner axis alone, as a moving average or a filter does. A run then loads an
/// input once for all the windows that hold it.
pub fn sliding(problem: &Problem) -> Option<Walk> {
    let (taps, window) = (problem.axes[0].taps.len(), problem.window(0));
    let is_aligned = alignment(problem, problem.lead) > 1;
    let (widest, longest) = match problem.pass.sharing {
        Sharing::Nothing => return None,
        Sharing::Loads => (h100::SLIDING_RUN / 2, h100::SLIDING_CHUNK / 2),
        Sharing::Totals => (h100::SLIDING_RUN / if is_aligned { 1 } else { 2 }, h100::SLIDING_CHUNK),
    };
    let overlaps = match is_aligned {
        true => taps / window.stride >= h100::ALIGNED_OVERLAP && taps > h100::FEW_TAPS,
        false => taps / window.stride >= h100::UNALIGNED_OVERLAP,
    };
    if !overlaps || taps != problem.taps() || window.adaptive || window.dilation > 1 || window.stride > widest / 2 {
        return None;
    }
    let run = widest / window.stride.next_power_of_two();
    let vector = VECTOR_BYTES / WORD_BYTES;
    let chunk = if taps <= longest { taps } else { taps.div_ceil(taps.div_ceil(longest)).next_multiple_of(vector) };
    let fills = window.outputs >= h100::SLIDING_RUNS * run && problem.outputs() / run >= h100::SLIDING_FILL;
    fills.then_some(Walk { run, chunk, ..Walk::plain(h100::THREADS) })
}

/// `wanted`, and then ever plainer walks in ever smaller workgroups. If they `share`, a workgroup has one output.
pub fn fallbacks(wanted: Walk, share: bool) -> impl Iterator<Item = Walk> {
    let plainer = halvings(wanted.threads).flat_map(move |threads| {
        let lanes = if share { threads } else { 1 };
        [Walk { threads, lanes, ..wanted }, Walk { lanes, ..Walk::plain(threads) }]
    });
    std::iter::once(wanted).chain(plainer)
}

/// Each size doubled and halved, alone and against another. Many of them will not fit.
pub fn neighbours(problem: &Problem, sizes: Sizes) -> Vec<Sizes> {
    let Sizes { threads, run, chunk, lanes, parts, rows, .. } = sizes;
    let (taps, [double, halve]) = (problem.axes[0].taps.len(), Sizes::SCALINGS);
    let mut changed = Vec::new();
    for (scale, inverse) in [(double, halve), (halve, double)] {
        changed.extend([
            Sizes { threads: scale(threads), ..sizes },
            Sizes { run: scale(run), ..sizes },
            Sizes { rows: scale(rows), ..sizes },
            Sizes { rows: scale(rows), run: inverse(run), ..sizes },
            Sizes { lanes: scale(lanes), ..sizes },
            Sizes { parts: scale(parts), ..sizes },
            Sizes { threads: scale(threads), lanes: scale(lanes), ..sizes },
            Sizes { run: scale(run), lanes: scale(lanes), ..sizes },
            Sizes { lanes: scale(lanes), parts: inverse(parts), ..sizes },
        ]);
        changed.extend((chunk != taps || chunk.is_power_of_two()).then_some(Sizes { chunk: scale(chunk), ..sizes }));
    }
    changed.retain(|sizes| sizes.run <= h100::LONGEST_RUN && sizes.chunk <= taps.max(1));
    changed
}
