//! The module of the lowering `staged`, whose file has the loop nest.

use super::{Cells, Level, Place, Share, Step, Tiles, Totals, Writer, each_item};
use crate::launch::slide::Staging as N;
use crate::layout::{Axis, Piece, Steps, Thread};
use crate::loops::{Builder, Expr, select};

pub fn module(b: &mut Builder, w: Writer) {
    let w = w.with_columns(N::stage_lead());
    let (Tiles { group, thread, .. }, level) = (Tiles::new(b, None), &w.body().levels[0]);
    b.comment("An early return would do, but Tint cannot tell that it is uniform.");
    let [groups, _] = Piece::groups().halves();
    let live = b.bind("live", groups.eq(0).or(group.below(Piece::tile_count())));
    let tile = Tiles::first_output(b, group);
    let cells = Cells::new(b, w, level, [N::cells(), N::cell(), N::capacity()]);
    let stage = Stage { w, level, cells, tile, live };

    let rows_along = |axis: Expr| select(axis.eq(N::across() + 1), N::rows(), 1);
    let column_size = |axis: Expr| select(axis.eq(0), Thread::span(), rows_along(axis));
    each_item(b, "columns", thread, column_size, |b, at| {
        let within = |axis: Expr| select(axis.eq(N::across()), 0, at.at(axis));
        stage.within_tile(b, within, |b, place| {
            b.update(place.start.at(N::across()), "+", at.at(N::across()) + N::stage_pad() - N::stage_lead());
            stage.fold_down(b, place, at);
        });
    });
    let gap_size = |_| 1.into();
    each_item(b, "gaps", thread, gap_size, |b, at| {
        let first = b.bind("first", at.at(1) * N::row_cells() + at.at(0));
        cells.put(b, first, |b, _| level.identity(b, w));
    });
    b.barrier();
    let run_size = |axis: Expr| select(axis.eq(0), Thread::run(), 1);
    each_item(b, "runs", thread, run_size, |b, at| {
        let within = |axis| at.at(axis);
        stage.within_tile(b, within, |b, place| {
            let totals = stage.fold_across(b, at);
            w.store_outputs(b, place, &[totals], true.into());
        });
    });
}

#[derive(Clone, Copy)]
struct Stage<'a> {
    w: Writer<'a>,
    level: &'a Level,
    cells: Cells<'a>,
    /// The tile's first output.
    tile: Expr,
    live: Expr,
}

impl Stage<'_> {
    /// Runs `body` at the output that lies `within` the tile, if that is in the grid.
    fn within_tile(&self, b: &mut Builder, within: impl FnOnce(Expr) -> Expr, body: impl FnOnce(&mut Builder, Place)) {
        let (output, exists) = (b.var("output", self.tile), b.var("exists", self.live));
        b.each("axis", 3.into(), |b, axis| {
            let [tile, _] = Axis::tile().along(axis).halves();
            b.update(output.at(axis), "+", within(axis));
            b.assign(exists, exists.and(tile.eq(1).or(output.at(axis).below(Axis::end().along(axis)))));
        });
        b.when(exists, |b| {
            let place = self.w.place(b, output, true.into());
            body(b, place);
        });
    }

    fn first_cell(y: Expr, z: Expr) -> Expr {
        z * N::plane_cells() + y * N::row_cells() + N::gap()
    }

    fn fold_down(&self, b: &mut Builder, place: Place, at: Expr) {
        let (Self { w, level, .. }, span, down) = (*self, Thread::span(), N::across() + 1);
        // The first line that every window holds. The middle follows it.
        let pivot = b.bind("pivot", (N::rows() - 1) * N::down_stride());
        let lines = level.blank(b, w, "lines", N::column() * span);
        b.each("turn", Steps::unroll(), |b, turn| {
            let top = w.step(b, place, Share::all(), 0.into(), turn);
            let line = |i: Expr| i + select(i.gt(pivot), N::down_rounds() * N::batch(), 0);
            level.take_lines(b, w, (place, top, down), (N::column(), line), |b, i, k, value| {
                level.set_or_add(b, w, turn.eq(0), &lines.at(i * span + k), &value);
            });
            b.repeat("round", N::down_rounds(), |b, round| {
                let origin = b.var("origin", top.origin);
                b.update(origin.at(down), "+", round * N::batch());
                let (top, line) = (Step { origin, ..top }, |i| pivot + 1 + i);
                level.take_lines(b, w, (place, top, down), (N::batch(), line), |b, _, k, value| {
                    level.add(b, w, &lines.at(pivot * span + k), &value);
                });
            });
        });
        let totals = level.blank(b, w, "columns", N::rows() * span);
        b.each("k", span, |b, k| {
            let window = [N::rows(), N::down_group(), N::down_size(), N::down_stride()];
            level.slide(b, w, window, |line| lines.at(line * span + k), |row| totals.at(row * span + k));
        });
        let first = b.bind("first", Self::first_cell(at.at(1), at.at(2)) + at.at(0).quotient(N::cell()));
        b.each("row", N::rows(), |b, row| {
            let further = row * select(N::across().eq(0), N::row_cells(), N::plane_cells());
            b.each("i", span / N::cell(), |b, i| {
                self.cells.put(b, first + further + i, |_, e| totals.at(row * span + i * N::cell() + e));
            });
        });
    }

    fn fold_across(&self, b: &mut Builder, at: Expr) -> Totals {
        let is_inner = N::across().eq(0);
        let row = Self::first_cell(at.at(1) * select(is_inner, 1, N::across_stride()), at.at(2));
        let lead = (N::stage_lead() - N::stage_pad() - N::line_lead()) / N::cell();
        let first = b.bind("first", row + (at.at(0) * self.w.stride(0)).quotient(N::cell()) + lead);
        let totals = self.level.blank(b, self.w, "total", Thread::run());
        b.branch(is_inner, |b| self.fold_along_line(b, first, &totals), |b| self.fold_lines(b, first, &totals));
        totals
    }

    fn fold_along_line(&self, b: &mut Builder, first: Expr, totals: &Totals) {
        let Self { w, level, .. } = *self;
        // The first total that every window holds. The middle follows its cell.
        let pivot = N::line_lead() + (Thread::run() - 1) * N::across_stride();
        // A constant index must be in range even in a branch that is never taken.
        let pivot = b.bind("pivot", select(N::across().eq(0), pivot, 0));
        let line = level.blank(b, w, "line", N::line());
        b.each("i", N::line() / N::cell(), |b, i| {
            let skipped = select(i.gt(pivot / N::cell()), N::across_rounds() * N::batch(), 0);
            self.cells.get(b, first + (i + skipped), |b, e, total| line.set(b, i * N::cell() + e, &total));
        });
        b.repeat("round", N::across_rounds(), |b, round| {
            b.each("i", N::batch(), |b, i| {
                let index = first + round * N::batch() + (pivot / N::cell() + 1 + i);
                self.cells.get(b, index, |b, _, total| level.add(b, w, &line.at(pivot), &total));
            });
        });
        let window = [Thread::run(), N::across_group(), N::across_size(), N::across_stride()];
        level.slide(b, w, window, |index| line.at(N::line_lead() + index), |r| totals.at(r));
    }

    /// Where `ACROSS` is 1, each tap along it has a line of its own, with a total for each output.
    fn fold_lines(&self, b: &mut Builder, first: Expr, totals: &Totals) {
        let take_line = |b: &mut Builder, tap: Expr, is_first: Expr| {
            b.each("cell_number", Thread::run() / N::cell(), |b, i| {
                self.cells.get(b, first + tap * N::row_cells() + i, |b, e, total| {
                    self.level.set_or_add(b, self.w, is_first, &totals.at(i * N::cell() + e), &total);
                });
            });
        };
        b.each("tap", N::across_size(), |b, tap| take_line(b, tap, tap.eq(0)));
        b.repeat("round", N::across_rounds(), |b, round| {
            b.each("i", N::batch(), |b, i| take_line(b, round * N::batch() + (N::across_size() + i), false.into()));
        });
    }
}
