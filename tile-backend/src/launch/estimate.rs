//! Orders shapes of block by the time that each should take over a contraction.

use super::h100::{self, Costs, Shape};
use super::halvings;
use super::sides::{Side, Sides};

/// Each shape of `costs` with its best number of parts, the quickest first. Parts are for blocks that would leave half of
/// the device idle.
pub fn quickest_first(sides: &Sides, costs: &Costs) -> Vec<(Shape, usize)> {
    let best = |&shape: &Shape| {
        let rounds = sides.length(Side::Depth).div_ceil(shape.depth);
        let most = if 2 * sides.blocks(shape.block) <= h100::MULTIPROCESSORS { h100::MOST_PARTS } else { 1 };
        let parts = halvings(most).map(|parts| parts.min(rounds).max(rounds.div_ceil(h100::PART_ROUNDS)));
        parts.map(|parts| (nanoseconds(sides, costs, shape, parts), shape, parts)).min_by(|a, b| a.0.total_cmp(&b.0))
    };
    let is_light = |&&shape: &&Shape| loads(sides, shape, 1) <= shape.threads * costs.most_loads;
    let mut timed = Vec::from_iter(costs.shapes.iter().filter(is_light).filter_map(best));
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    timed.into_iter().map(|(_, shape, parts)| (shape, parts)).collect()
}

/// Those of a block's round.
fn loads(sides: &Sides, shape: Shape, parts: usize) -> usize {
    let factors = sides.operands(shape.depth, parts).into_iter().zip(shape.block);
    factors.map(|(factor, length)| length * shape.depth / sides.widest_load(factor)).sum()
}

/// The busiest multiprocessor sets the time.
fn nanoseconds(sides: &Sides, costs: &Costs, shape: Shape, parts: usize) -> f64 {
    let blocks = (sides.blocks(shape.block) as f64 * parts as f64 / h100::MULTIPROCESSORS as f64).ceil();
    let rounds = sides.length(Side::Depth).div_ceil(shape.depth * parts) as f64;
    let round = costs.latency + blocks * (shape.round + costs.load * loads(sides, shape, parts) as f64);
    let saved = blocks * (shape.block[0] * shape.block[1]) as f64;
    let merge = if parts > 1 { costs.merge + costs.part * parts as f64 + costs.saved * saved } else { 0.0 };
    rounds * round + blocks * shape.finish + merge
}
