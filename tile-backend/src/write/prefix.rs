//! How the lanes of a scan learn the total of all that comes before each of their steps. Nothing is reordered.

use super::{Level, Team, Totals, Writer, assign};
use crate::launch::scan::Scanning;
use crate::layout::{Lanes, Steps, Thread};
use crate::loops::{Builder, Expr, Type, select};

pub struct Prefixes<'a> {
    w: Writer<'a>,
    level: &'a Level,
    team: &'a Team,
    /// Tables of totals in workgroup memory, for each of a thread's outputs.
    stages: Expr,
    steps: Expr,
}

impl<'a> Prefixes<'a> {
    pub fn new(b: &mut Builder, w: Writer<'a>, level: &'a Level, team: &'a Team) -> Self {
        let words = Thread::run() * Expr::count(level.words());
        let stages = [words, Scanning::digits(), Scanning::stage_cells()];
        let steps = [words, Scanning::step_rows(), Scanning::step_cells()];
        let [stages, steps] = [("stages", stages), ("steps", steps)]
            .map(|(name, sides)| b.workgroup_box(name, Type::U32, 1.into(), &sides));
        Self { w, level, team, stages, steps }
    }

    fn words(&self, table: Expr, [row, column]: [Expr; 2], r: Expr) -> Vec<Expr> {
        let words = self.level.words();
        (0..words).map(|word| table.at(r * Expr::count(words) + Expr::count(word)).at(row).at(column)).collect()
    }

    fn write(&self, b: &mut Builder, table: Expr, cell: [Expr; 2], totals: &Totals) {
        b.each("r", Thread::run(), |b, r| {
            let words = self.level.pack(b, self.w, &totals.at(r));
            assign(b, &self.words(table, cell, r), &words);
        });
    }

    fn read(&self, b: &mut Builder, table: Expr, cell: [Expr; 2], r: Expr) -> Vec<Expr> {
        let words = Vec::from_iter(self.words(table, cell, r).into_iter().map(|word| b.snapshot("word", word)));
        self.level.unpack(b, self.w, &words)
    }

    /// Puts `earlier` before each of some totals.
    pub fn prepend(&self, b: &mut Builder, earlier: &Totals, totals: &Totals) {
        b.each("r", Thread::run(), |b, r| {
            let both = self.level.variable(b, self.w, "both");
            assign(b, &both, &earlier.at(r));
            self.level.add(b, self.w, &both, &totals.at(r));
            totals.set(b, r, &both);
        });
    }

    /// Makes each lane's `totals` those of all the lanes, and gives those of the lanes before it.
    pub fn over_lanes(&self, b: &mut Builder, totals: &Totals) -> Totals {
        let (&Self { w, level, team, stages, .. }, lane) = (self, self.team.share.lane);
        let (before, apart) = (level.identities(b, w, "before", Thread::run()), Lanes::apart());
        let radix = Scanning::radix();
        b.each("stage", Scanning::stages(), |b, stage| {
            b.comment("Each `span` lanes have one total so far.");
            let span = b.bind("span", Expr::from(1) << Type::U32.of([stage * Scanning::stage_bits()]));
            let (rows, row) = (Lanes::lanes() / span, b.bind("row", lane.quotient(span)));
            let start = (Thread::threads() - Thread::threads() / span) / (radix - 1);
            let group = team.slot.quotient(apart) * rows.div_ceil(radix) + row.quotient(radix);
            let (cell, digit) = (
                b.bind("cell", start + group * apart + team.slot.remainder(apart)),
                b.bind("own", row.remainder(radix)),
            );
            b.when(lane.remainder(span).eq(0), |b| self.write(b, stages, [digit, cell], totals));
            b.barrier();
            let earlier = level.identities(b, w, "earlier", Thread::run());
            b.each("other", radix, |b, other| {
                b.when(other.lt(rows), |b| {
                    b.each("r", Thread::run(), |b, r| {
                        let is_next = other.gt(0).and(digit.eq(other));
                        let kept =
                            totals.at(r).into_iter().zip(earlier.at(r)).map(|(new, old)| select(is_next, new, old));
                        earlier.set(b, r, &Vec::from_iter(kept));
                        let total = self.read(b, stages, [other, cell], r);
                        level.set_or_add(b, w, other.eq(0), &totals.at(r), &total);
                    });
                });
            });
            self.prepend(b, &earlier, &before);
        });
        // With more stages, the barrier of one keeps the next call from writing what another is still reading.
        b.when(Scanning::stages().eq(1), Builder::barrier);
        before
    }

    /// Gives each lane the totals of a stretch of steps in place of its striped ones, or with `back` the reverse.
    pub fn transpose(&self, b: &mut Builder, steps: &Totals, back: bool) {
        let (lanes, lane, unroll) = (Lanes::lanes(), self.team.share.lane, Steps::unroll());
        let cell = |is_striped: bool, turn: Expr| {
            let step = turn * lanes + lane;
            let [owner, place] =
                if is_striped { [step.quotient(unroll), step.remainder(unroll)] } else { [lane, turn] };
            [self.team.slot * lanes + owner, place]
        };
        b.when(Scanning::is_striped(), |b| {
            b.each("turn", unroll, |b, turn| self.write(b, self.steps, cell(!back, turn), &steps.from(turn)));
            b.barrier();
            b.each("turn", unroll, |b, turn| {
                let total = self.read(b, self.steps, cell(back, turn), 0.into());
                steps.set(b, turn, &total);
            });
        });
    }
}
