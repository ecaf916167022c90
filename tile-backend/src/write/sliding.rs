//! The module of the lowering `sliding`, whose file has the loop nest.
//!
//! The totals of an item are numbered by their place along the axis, and then by their line: `tap * SIDE + line`.

use super::{Cells, Level, Place, Share, Step, Team, Totals, Writer};
use crate::launch::sliding::{Blocks as N, RADIX, SavedLines, Saving};
use crate::layout::{Axis, Lanes, Thread};
use crate::loops::{Builder, Expr, Type, call, select};

pub fn module(b: &mut Builder, w: Writer) {
    let (team, level) = (Team::new(b, w), &w.body().levels[0]);
    let (Share { lanes, lane, .. }, place) = (team.share, team.place);
    let tier_cells = N::entries() * (Thread::threads() / lanes);
    let tiers = Cells::new(b, w, level, [N::cells(), N::side(), N::tiers() * tier_cells]);
    let saved = Cells::in_buffer(b, w, level, [N::saved_cells(), N::saved_cell(), N::saved_count()]);
    let first_entry = b.bind("first_entry", team.slot * N::tile_cells() + lane * N::entry_cells());
    let top = w.step(b, place, Share::all(), 0.into(), 0.into());
    b.update(top.origin.at(N::along()), "+", lane * N::block_taps());
    let first_saved = saved_cell(b, place.output, N::short_stride());
    let further = b.bind("further", lane * N::block_taps() - select(N::skips_lines(), SavedLines::skipped_lines(), 0));
    let first_saved = b.bind("first_saved", first_saved + further * apart());
    let first_output = place.output.at(N::along()) - Axis::origin().along(N::along());
    let first_line = b.bind("first_line", first_output * N::short_stride() + further);
    let tile = Tile { w, level, place, lane, top, tiers, tier_cells, first_entry, saved, first_saved, first_line };

    let kept = level.blank(b, w, "kept", N::depth() * block_totals());
    b.each("d", N::depth(), |b, d| tile.load(b, d * lanes, &kept.from(d * block_totals())));
    b.when(N::middle().gt(0), |b| {
        b.repeat("round", N::middle().div_ceil(lanes), |b, round| {
            let block = b.bind("block", (N::depth() + round) * lanes);
            b.when((block + lane).lt(N::entries()), |b| {
                let taps = level.blank(b, w, "taps", block_totals());
                tile.load(b, block, &taps);
                tile.publish(b, block, &taps);
            });
        });
        b.each("d", N::depth(), |b, d| tile.publish(b, d * lanes, &kept.from(d * block_totals())));
        b.barrier();
        b.each_from("tier", 1, N::tiers(), |b, tier| {
            tile.raise(b, tier);
            b.barrier();
        });
    });
    b.each("d", N::depth(), |b, d| {
        let output = b.var("item_output", place.output);
        b.update(output.at(N::along()), "+", (d * lanes + lane) * N::item_outputs());
        b.when(place.live.and(is_in_grid(output)), |b| {
            let totals = tile.slide(b, d * lanes, &kept.from(d * block_totals()));
            tile.store(b, output, &totals);
        });
    });
}

fn block_totals() -> Expr {
    N::block_taps() * N::side()
}

fn apart() -> Expr {
    Saving::saved_apart().along(N::along())
}

fn is_in_grid(output: Expr) -> Expr {
    output.at(N::along()).below(Axis::end().along(N::along()))
}

/// The cell of the saved totals for an output, where those along this dispatch's axis are `stride` lines apart.
fn saved_cell(b: &mut Builder, output: Expr, stride: Expr) -> Expr {
    let within = |axis: Expr| output.at(axis) - Axis::origin().along(axis);
    let cell = b.var("saved_at", within(0.into()).quotient(N::saved_cell()));
    b.each_from("axis", 1, Thread::rank(), |b, axis| {
        let lines = within(axis) * select(axis.eq(N::along()), stride, 1);
        b.update(cell, "+", lines * Saving::saved_apart().along(axis));
    });
    cell
}

/// The blocks of a tile, which are numbered from this thread's first.
#[derive(Clone, Copy)]
struct Tile<'a> {
    w: Writer<'a>,
    level: &'a Level,
    place: Place,
    lane: Expr,
    /// Where that block starts: in the input, in the tiers, in the saved totals, and among their lines.
    top: Step,
    tiers: Cells<'a>,
    tier_cells: Expr,
    first_entry: Expr,
    saved: Cells<'a>,
    first_saved: Expr,
    first_line: Expr,
}

impl Tile<'_> {
    fn load(&self, b: &mut Builder, block: Expr, taps: &Totals) {
        let (Self { w, level, place, top, .. }, span) = (*self, Thread::span());
        let line = |i: Expr| block * N::block_taps() + i;
        let from_saved = |b: &mut Builder| {
            b.each("i", N::block_loads(), |b, i| {
                // The nearest saved line stands in for one that was skipped. Under a branch, each load would hold up the next.
                let clamped = call("clamped", [self.first_line + line(i), SavedLines::saved_lines()]);
                let nearest = select(N::skips_lines(), clamped - self.first_line, line(i));
                self.saved
                    .get(b, self.first_saved + nearest * apart(), |b, e, total| taps.set(b, i * span + e, &total));
            });
        };
        b.branch(N::reads_saved(), from_saved, |b| {
            level.take_lines(b, w, (place, top, N::along()), (N::block_loads(), line), |b, i, k, value| {
                taps.set(b, i * span + k, &value);
            });
        });
    }

    fn entry(&self, tier: Expr, block: Expr) -> Expr {
        self.first_entry + (tier * self.tier_cells + block * N::entry_cells())
    }

    fn publish(&self, b: &mut Builder, block: Expr, taps: &Totals) {
        let Self { w, level, .. } = *self;
        self.tiers.put(b, self.entry(0.into(), block), |b, line| {
            let total = level.variable(b, w, "block_total");
            b.each("tap", N::block_taps(), |b, tap| {
                level.set_or_add(b, w, tap.eq(0), &total, &taps.at(tap * N::side() + line));
            });
            total
        });
    }

    /// Makes a tier from the one below it.
    fn raise(&self, b: &mut Builder, tier: Expr) {
        let (Self { w, level, .. }, lanes) = (*self, Lanes::lanes());
        let [below, blocks] = [tier - 1, tier].map(|tier| b.bind("blocks", blocks_in(tier)));
        b.repeat("round", N::entries().div_ceil(lanes), |b, round| {
            let block = b.bind("block", round * lanes);
            b.when(!(block + self.lane + blocks).gt(N::entries()), |b| {
                let totals = level.blank(b, w, "raised", N::side());
                b.each("i", Expr::count(RADIX), |b, i| {
                    self.tiers.get(b, self.entry(tier - 1, block + i * below), |b, line, total| {
                        level.set_or_add(b, w, i.eq(0), &totals.at(line), &total);
                    });
                });
                self.tiers.put(b, self.entry(tier, block), |_, line| totals.at(line));
            });
        });
    }

    /// The totals of the item whose `first` block that is.
    fn slide(&self, b: &mut Builder, block: Expr, first: &Totals) -> Totals {
        let Self { w, level, .. } = *self;
        let taps = level.blank(b, w, "taps", (N::last_blocks() + 1) * block_totals());
        b.each("i", block_totals(), |b, i| taps.set(b, i, &first.at(i)));
        b.each("last", N::last_blocks(), |b, last| {
            self.load(b, block + N::middle() + last + 1, &taps.from((last + 1) * block_totals()));
        });
        b.comment("The middle joins the last tap of the first block. Each tier gives a digit of its length.");
        let pivot = N::block_taps() - 1;
        b.each("tier", N::tiers(), |b, tier| {
            let blocks = b.bind("blocks", blocks_in(tier));
            let above = N::middle() / blocks;
            let digit = b.bind("digit", select(tier.eq(N::tiers() - 1), above, above % Expr::count(RADIX)));
            b.each("i", N::tier_reads(), |b, i| {
                b.when(i.lt(digit), |b| {
                    let entry = self.entry(tier, block + (N::middle() % blocks + i * blocks + 1));
                    self.tiers
                        .get(b, entry, |b, line, total| level.add(b, w, &taps.at(pivot * N::side() + line), &total));
                });
            });
        });
        let totals = level.blank(b, w, "total", N::item_outputs() * N::side());
        b.each("line", N::side(), |b, line| {
            let window = [N::item_outputs(), N::short_group(), N::short_size(), N::short_stride()];
            level.slide(b, w, window, |tap| taps.at(tap * N::side() + line), |r| totals.at(r * N::side() + line));
        });
        totals
    }

    fn store(&self, b: &mut Builder, first: Expr, totals: &Totals) {
        b.each("row", N::item_outputs() * N::side() / Thread::run(), |b, row| {
            let (output, totals) = (b.var("row_output", first), totals.from(row * Thread::run()));
            b.update(output.at(N::along()), "+", row);
            let live = b.bind("live", row.eq(0).or(is_in_grid(output)));
            let save = |b: &mut Builder| {
                let cell = saved_cell(b, output, 1.into());
                b.each("i", Thread::run() / N::saved_cell(), |b, i| {
                    b.when(live, |b| self.saved.put(b, cell + i, |_, e| totals.at(i * N::saved_cell() + e)));
                });
            };
            b.branch(N::saves(), save, |b| {
                let place = self.w.place(b, output, live);
                self.w.store_outputs(b, place, std::slice::from_ref(&totals), true.into());
            });
        });
    }
}

/// Those of a total in a tier.
fn blocks_in(tier: Expr) -> Expr {
    Type::I32.of([1.into()]) << Type::U32.of([tier * Expr::count(RADIX.ilog2() as usize)])
}
