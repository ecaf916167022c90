//! The module of `lowering/rows.rs`, which has its loop nest.

use super::{Place, Point, Share, Step, Tiles, Totals, Writer};
use crate::launch::rows::{Bands, COLUMNS, ROWS, Runs, Side};
use crate::layout::{Axis, Piece, Steps, Thread};
use crate::loops::{Builder, Expr, select};
use tile_abi::Sharing;

pub fn module(b: &mut Builder, w: Writer) {
    let Tiles { group, thread, .. } = Tiles::new(b, None);
    let tile = b.bind("tile", group * Thread::threads() + thread);
    b.when(!tile.below(Piece::tile_count()), Builder::stop);
    let output = Tiles::first_output(b, tile);
    let place = w.place(b, output, true.into());

    let [rows, columns] = [ROWS, COLUMNS].map(|side| Side::side_outputs().of(side));
    let totals = w.levels[0].identities(b, w, "total", rows * columns * Thread::run());
    b.repeat("round", Steps::rounds(), |b, round| {
        let top = w.step(b, place, Share::all(), round, 0.into());
        if w.sharing == Sharing::Totals {
            return share_totals(b, w, place, top, &totals);
        }
        b.repeat("band", Bands::bands(), |b, band| {
            let first = b.bind("first_tap", select(Bands::bands().gt(1), band * Side::side_taps().of(ROWS), 0));
            let [tap, origin] = [("band_tap", top.tap), ("band_origin", top.origin)].map(|(name, it)| b.var(name, it));
            [tap, origin].into_iter().for_each(|index| b.update(index.at(axis_of(ROWS)), "+", first));
            share_loads(b, w, place, Step { tap, origin, ..top }, &totals);
        });
    });
    b.each("row", rows, |b, row| {
        b.each("column", columns, |b, column| {
            let place = place_in_patch(b, w, place, [row, column]);
            w.store_outputs(b, place, &[totals_of(&totals, [row, column])], true.into());
        });
    });
}

fn axis_of(side: &str) -> Expr {
    Side::side_axis().of(side)
}

fn totals_of(totals: &Totals, [row, column]: [Expr; 2]) -> Totals {
    totals.from((row * Side::side_outputs().of(COLUMNS) + column) * Thread::run())
}

fn place_in_patch(b: &mut Builder, w: Writer, first: Place, indices: [Expr; 2]) -> Place {
    let (output, mut live) = (b.var("own_output", first.output), Expr::from(true));
    for (side, index) in [ROWS, COLUMNS].into_iter().zip(indices) {
        let (own, end) = (output.at(axis_of(side)), Axis::end().along(axis_of(side)));
        b.update(own, "+", index);
        live = live.and(Side::side_is_whole().of(side).or(index.eq(0)).or(own.below(end)));
    }
    let live = b.bind("live", live);
    w.place(b, output, live)
}

fn each_line(b: &mut Builder, side: &str, first: Step, body: impl FnOnce(&mut Builder, Step, Expr)) {
    b.each("line", Side::side_lines().of(side), |b, line| {
        let step = first.moved(b, axis_of(side), line);
        body(b, step, line);
    });
}

/// The outputs along a side whose windows hold a line, each with the tap that the line is to it.
fn each_holder(b: &mut Builder, side: &str, line: Expr, body: impl FnOnce(&mut Builder, Expr, Expr)) {
    b.each("holder", Side::side_outputs().of(side), |b, holder| {
        let tap = b.bind("holder_tap", line - holder * Side::side_stride().of(side));
        b.when(tap.below(Side::side_taps().of(side)), |b| body(b, holder, tap));
    });
}

/// Whether the windows of a `group` share a core. An extreme takes three inputs in one instruction, and would gain nothing.
fn shares_cores(w: Writer, group: Expr) -> Expr {
    Expr::from(!w.is_idempotent).and(group.gt(1))
}

/// Folds the lines along a side into its `outputs`, which are unset if they `are_fresh`. Both have `length` totals each.
fn fold_side(
    b: &mut Builder,
    (w, side): (Writer, &str),
    (first, length): (Step, Expr),
    (outputs, are_fresh): (&Totals, Expr),
    fold_line: impl FnOnce(&mut Builder, Step, &Totals),
) {
    let window =
        [Side::side_outputs(), Side::side_group(), Side::side_taps(), Side::side_stride()].map(|it| it.of(side));
    let (level, [count, group, ..]) = (&w.levels[0], window);
    let lines = level.blank(b, w, "lines", Side::side_lines().of(side) * length);
    each_line(b, side, first, |b, step, line| {
        let own = lines.from(line * length);
        fold_line(b, step, &own);
        // At once, so that no line keeps its registers.
        b.when(!shares_cores(w, group), |b| {
            each_holder(b, side, line, |b, holder, tap| {
                b.each("r", length, |b, r| {
                    level.set_or_add(b, w, are_fresh.and(tap.eq(0)), &outputs.at(holder * length + r), &own.at(r));
                });
            });
        });
    });
    b.when(shares_cores(w, group), |b| {
        b.each("r", length, |b, r| {
            let windows = level.blank(b, w, "windows", count);
            level.slide(b, w, window, |line| lines.at(line * length + r), |output| windows.at(output));
            b.each("output", count, |b, output| {
                level.set_or_add(b, w, are_fresh, &outputs.at(output * length + r), &windows.at(output));
            });
        });
    });
}

/// Loads a line, and folds the step's taps for each output of the run.
fn fold_run(b: &mut Builder, w: Writer, place: Place, step: Step, totals: &Totals) {
    let level = &w.levels[0];
    let loaded = w.load_inputs(b, &level.values, |b, id| w.load_input(b, id, place, step));
    let value = |b: &mut Builder, k| w.input_total(b, level, Point::input(place, &loaded, step, k));
    let with_cores = |b: &mut Builder| {
        let values = level.blank(b, w, "values", Thread::span());
        b.each("k", Thread::span(), |b, k| {
            let value = value(b, k);
            values.set(b, k, &value);
        });
        let window = [Thread::run(), Runs::run_group(), Steps::chunk(), 1.into()];
        level.slide(b, w, window, |k| values.at(k), |r| totals.at(r));
    };
    b.branch(shares_cores(w, Runs::run_group()), with_cores, |b| {
        b.each("r", Thread::run(), |b, r| {
            b.each("c", Steps::chunk(), |b, c| {
                let k = b.bind("k", w.input_of(r, c));
                let value = value(b, k);
                b.when(c.eq(0).or(step.has_tap(place, c)), |b| level.set_or_add(b, w, c.eq(0), &totals.at(r), &value));
            });
        });
    });
}

fn share_totals(b: &mut Builder, w: Writer, place: Place, top: Step, totals: &Totals) {
    let ([rounds, _], length) = (Steps::rounds().halves(), Side::side_outputs().of(COLUMNS) * Thread::run());
    fold_side(b, (w, ROWS), (top, length), (totals, rounds.eq(1)), |b, step, row| {
        fold_side(b, (w, COLUMNS), (step, Thread::run()), (row, true.into()), |b, step, run| {
            fold_run(b, w, place, step, run);
        });
    });
}

fn share_loads(b: &mut Builder, w: Writer, first: Place, top: Step, totals: &Totals) {
    let level = &w.levels[0];
    each_line(b, ROWS, top, |b, step, row_line| {
        each_line(b, COLUMNS, step, |b, step, line| {
            let loaded = w.load_inputs(b, &level.values, |b, id| w.load_input(b, id, first, step));
            each_holder(b, ROWS, row_line, |b, row, row_tap| {
                each_holder(b, COLUMNS, line, |b, column, column_tap| {
                    let (place, tap) = (place_in_patch(b, w, first, [row, column]), b.var("own_tap", step.tap));
                    b.update(tap.at(axis_of(ROWS)), "+", row_tap);
                    b.update(tap.at(axis_of(COLUMNS)), "+", column_tap);
                    let exists = row_tap.lt(Bands::whole_taps()).or(tap.at(axis_of(ROWS)).lt(Bands::all_taps()));
                    let own = Step { tap, counts: step.counts.and(exists), ..step };
                    let point = Point::input(place, &loaded, step, 0.into());
                    w.take_taps(b, level, point, own, &totals_of(totals, [row, column]));
                });
            });
        });
    });
}
