//! Checked loops, and how a thread tells the launch that one did not end.

use crate::control::Checking;
use crate::loops::{Builder, Expr, Type, call, select};
use tile_abi::MAX_TURNS;

/// Two values of the entry point: whether one of the thread's loops has passed the limit, and whether its output is
/// in the grid. A thread for which either is amiss takes no more turns.
const OVERRAN: &str = "overran";
const IN_GRID: &str = "in_grid";

/// Readies a thread for checked loops, and has it report on them when it ends. The words that launches report in are the
/// last binding, after the pass's `bindings` and any of the lowering's own.
pub fn watch(b: &mut Builder, bindings: usize, is_in_grid: Expr) {
    let (overran, _) = (b.var(OVERRAN, false), b.snapshot(IN_GRID, is_in_grid));
    b.before_the_end(move |b| {
        b.comment("lavapipe silently cuts every loop to one turn once a thread has taken 65,535.");
        let untaken = b.var("untaken", Checking::probe_turns());
        b.repeat("turn", Checking::probe_turns(), |b, _| b.update(untaken, "-", 1.into()));
        let binding = b.last_binding().max(bindings) + 1;
        let word = b.storage("overruns", binding, Type::U32, true).at(Checking::overrun_word());
        b.when(overran.or(untaken.gt(0)), |b| b.assign(word, Expr::literal("1u")));
    });
}

/// Takes up to `count` turns, a `u32`, where the result `is_wanted`. The turn after the last that is allowed may only stop.
pub fn checked_loop(b: &mut Builder, count: Expr, is_wanted: Expr, turn: impl FnOnce(&mut Builder)) {
    let [overran, is_in_grid] = [OVERRAN, IN_GRID].map(Expr::literal);
    let [none, one, limit] = [0, 1, MAX_TURNS].map(|turns| Expr::literal(format!("{turns}u")));
    let most = call("min", [count, limit + one]);
    let most = b.snapshot("most_turns", select(is_wanted.and(is_in_grid).and(!overran), most, none));
    let finished = b.var("finished_turns", none);
    b.repeat("turn", most, |b, number| {
        turn(b);
        b.assign(finished, Type::U32.of([number]) + one);
    });
    b.assign(overran, overran.or(limit.lt(finished)));
}
