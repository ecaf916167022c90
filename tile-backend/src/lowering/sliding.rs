//! A long window is the end of one block of inputs, some whole blocks, and the start of another. For windows that
//! overlap much: their cost does not go with their length, and nothing is subtracted.
//!
//! ```text
//! for each tile of LANES × DEPTH items, of OUTPUTS windows each, on LANES threads
//!     for each item, and for the MIDDLE blocks after the last
//!         load its first block, and put that block's total in workgroup memory
//!     for each further tier
//!         make totals of RADIX times as many blocks
//!     for each item
//!         put the total of its middle together from the tiers
//!         load the blocks after that, slide from the first block to them, and store
//! ```
//!
//! A window that is folded along two axes takes two dispatches. The first saves totals for every line under the second's
//! windows. A padding that the fold skips has one line, which holds the identity.

use super::{Lower, Sizes};
use crate::launch::sliding::{Course, Slide, courses};
use crate::launch::vectors::WORD_BYTES;
use crate::launch::{Mapping, Problem, Scratch, floor_power, h100, halvings, walk_rule};
use tile_abi::{Lowering, Pass, Sharing};

sizes! {
    pub struct Sliding {
        threads,
        /// Along the inner axis: the outputs of an item, the threads of a tile, and the items of each.
        run,
        lanes,
        depth,
        /// The same along any other axis, where an item is `chunk` outputs wide.
        rows,
        height,
        block,
        chunk,
    }
}

/// Whether the windows overlap enough, and a line has enough of them.
pub fn is_worthwhile(problem: &Problem) -> bool {
    let Some(axes) = courses(problem) else { return false };
    let overlaps = axes.iter().map(|&axis| problem.window(axis)).map(|it| (it.size / it.stride).min(it.outputs));
    let least = match axes.len() {
        1 => h100::BLOCK_OVERLAP,
        _ if problem.bytes() <= h100::CACHED_BYTES => h100::AREA_BLOCK_OVERLAP / 2,
        _ => h100::AREA_BLOCK_OVERLAP,
    };
    overlaps.max().is_some_and(|overlap| overlap * problem.words().min(2) >= least)
}

impl Lower for Sliding {
    const NAME: &str = "sliding";
    const LOWERING: Lowering = Lowering::Sliding;

    fn applies(pass: &Pass) -> bool {
        pass.sharing == Sharing::Totals
    }

    #[cfg(feature = "write")]
    fn write(b: &mut crate::loops::Builder, w: crate::write::Writer) {
        crate::write::sliding::module(b, w.with_columns(0.into()));
    }

    fn candidates(problem: &Problem) -> Vec<Self> {
        let Some(axes) = courses(problem) else { return Vec::new() };
        let threads = problem.threads(h100::THREADS);
        let (inner, outer) = (axes.iter().find(|&&axis| axis == 0), axes.iter().rfind(|&&axis| axis > 0));
        let item = |axis: usize, most: usize| {
            let window = problem.window(axis);
            floor_power(most.min(window.size / 2) / window.stride)
        };
        let (words, mut all) = (problem.words(), Vec::new());
        let mut best = Self { threads, run: 1, lanes: 1, depth: 1, rows: 1, height: 1, block: 1, chunk: 1 };
        let shortest = if inner.is_some() { item(0, run(problem)) } else { 1 };
        // Longer blocks and smaller tiles need less workgroup memory.
        for doubled in 0..h100::BLOCK_FALLBACKS {
            if inner.is_some() {
                best.run = shortest << doubled.div_ceil(2);
                let depth = if words > 1 { 1 } else { h100::BLOCK_DEPTH.max(h100::WINDOW_RUN * 2 / best.run) };
                (best.lanes, best.depth) = tile(problem, 0, best.run, (threads >> (doubled / 2)).max(1), depth);
                best.threads = (threads >> (doubled / 2)).max(1);
            }
            let Some(&outer) = outer else {
                all.push(best);
                continue;
            };
            let is_long = problem.window(outer).size > h100::BLOCK_ROWS.1 && words == 1;
            best.rows = item(outer, h100::BLOCK_ROWS.0 << (usize::from(is_long) + doubled / 2));
            let widest = if inner.is_some() { best.run } else { problem.window(0).outputs.next_power_of_two() };
            let columns = ((h100::BLOCK_STRETCH / WORD_BYTES) >> doubled).max(1);
            let chunk = widest.min(h100::WINDOW_RUN).min(columns);
            let lanes = (best.threads * chunk / columns).max(1);
            let (height, block) = tile(problem, outer, best.rows, lanes, if words > 1 { 1 } else { h100::BLOCK_DEPTH });
            all.push(Self { height, block, chunk, ..best });
        }
        all
    }

    fn neighbours(self, problem: &Problem) -> Vec<Sizes> {
        let (Self { threads, run, lanes, depth, rows, height, block, chunk }, [double, halve]) =
            (self, Sizes::SCALINGS);
        let (axes, mut changed) = (courses(problem).unwrap_or_default(), Vec::new());
        let (is_inner, is_outer) = (axes.contains(&0), axes.iter().any(|&axis| axis > 0));
        for (scale, inverse) in [(double, halve), (halve, double)] {
            changed.push(Self { threads: scale(threads), ..self });
            if is_inner {
                changed.extend([
                    Self { run: scale(run), ..self },
                    Self { depth: scale(depth), ..self },
                    Self { run: scale(run), depth: inverse(depth), ..self },
                    Self { lanes: scale(lanes), depth: inverse(depth), ..self },
                    Self { threads: scale(threads), lanes: scale(lanes), ..self },
                    Self { threads: scale(threads), lanes: scale(lanes), depth: inverse(depth), ..self },
                ]);
            }
            if is_outer {
                changed.extend([
                    Self { chunk: scale(chunk), ..self },
                    Self { height: scale(height), ..self },
                    Self { block: scale(block), ..self },
                    Self { rows: scale(rows), block: inverse(block), ..self },
                    Self { rows: scale(rows), height: inverse(height), ..self },
                    Self { height: scale(height), block: inverse(block), ..self },
                ]);
            }
        }
        changed.into_iter().map(Sizes::from).collect()
    }

    fn map<'a>(self, problem: &Problem<'a>) -> Option<Mapping<'a>> {
        let Self { threads, run, lanes, depth, rows, height, block, chunk } = self;
        let course = |&axis: &usize| match axis {
            0 => Course { axis, outputs: run, side: 1, lanes, depth },
            _ => Course { axis, outputs: rows, side: chunk, lanes: height, depth: block },
        };
        let courses = Vec::from_iter(courses(problem)?.iter().map(course));
        let slide = Slide::new(problem, threads, &courses)?;
        let phases = (0..courses.len()).map(|index| slide.draft(problem, index)?.finish(problem, Self::NAME));
        let (phases, (cut, scratch_words)) = (phases.collect::<Option<_>>()?, slide.pieces(problem));
        let scratch = Some(Scratch::Words(scratch_words));
        Some(Mapping { lowering: Self::LOWERING, sizes: self.into(), cut, phases, scratch, rearranged: None })
    }
}

/// The taps of a block along the inner axis: a vector, or more where that leaves the tiers too large.
fn run(problem: &Problem) -> usize {
    let (vector, words) = (walk_rule::width(problem).max(h100::UNALIGNED_RUN), problem.words());
    let wanted = (problem.window(0).size * words).div_ceil(h100::MIDDLE_WORDS).next_power_of_two();
    wanted.min(vector * 2 * words.min(2)).max(vector)
}

/// The lanes and the depth that load the fewest blocks. An item's own are loaded about twice, and those after a tile once.
fn tile(problem: &Problem, axis: usize, outputs: usize, most_lanes: usize, most_depth: usize) -> (usize, usize) {
    let window = problem.window(axis);
    let (items, middle) = (window.outputs.div_ceil(outputs), window.size / (outputs * window.stride));
    let loads = |&tile: &usize| items.div_ceil(tile).saturating_mul(2 * tile + middle);
    let tile = halvings(most_lanes * most_depth).min_by_key(loads).unwrap_or(1);
    let depth = most_depth.min(tile);
    (tile / depth, depth)
}
