//! A thread's rounds of a scan.

use super::operations::loop_type;
use super::prefix::Prefixes;
use super::{Level, Loaded, Place, Point, Saved, Share, Step, Team, Totals, Writer, scatter};
use crate::ir::{Id, Over};
use crate::launch::parts::Parts;
use crate::launch::scan::{Duty, Scanning};
use crate::layout::{Lanes, Steps, Thread};
use crate::loops::{Builder, Expr, Type, select};
use tile_abi::IndexedBy;

pub fn module(b: &mut Builder, w: Writer) {
    let (team, levels) = (Team::new(b, w), &w.body().levels);
    let (saved, has) = (Saved::new(b, w, &team, false), |duty: Duty| Scanning::duty().eq(Expr::count(duty as usize)));
    let scanner = Scanner::new(b, w, &team);
    let part = b.bind("rank", scanner.in_order(Parts::first_part() + scanner.part, Parts::part_count()));
    let carry = scanner.level.identities(b, w, "carry", Thread::run());
    b.when(has(Duty::Totals), |b| {
        scanner.total(b, &carry);
        saved.save(b, 0, &carry, part);
    });

    let folded = levels.get(1).map(|level| (level, level.identities(b, w, "folded", Thread::run())));
    b.when(has(Duty::Scans), |b| {
        b.when(Scanning::has_parts(), |b| {
            saved.merge_in_order(b, 0, &carry, part);
            scanner.prefixes.over_lanes(b, &carry);
        });
        scanner.scan(b, &carry, folded.as_ref());
    });

    let Some((_, folded)) = folded else { return };
    b.when(has(Duty::Merges), |b| saved.merge(b, 1, &folded));
    b.when(!has(Duty::Totals), |b| {
        team.combine(b, w, 1, &folded, false);
        let store = |b: &mut Builder| w.store_outputs(b, team.place, &[carry, folded.clone()], team.share.lane.eq(0));
        b.branch(has(Duty::Scans).and(Scanning::has_parts()), |b| saved.save(b, 1, &folded, part), store);
    });
}

struct Scanner<'a> {
    w: Writer<'a>,
    level: &'a Level,
    team: &'a Team,
    prefixes: Prefixes<'a>,
    /// The workgroup's stretch of this piece, counted as memory lies.
    part: Expr,
    /// All that is computed at an element, and the loads that it needs at the thread's outputs.
    roots: Vec<Id>,
    loaded: Loaded,
}

/// What a thread holds of a round.
struct Round {
    number: Expr,
    inputs: Loaded,
    /// What each input of each step adds.
    values: Totals,
    /// For each step and output: the total of the step, and later that of all before it.
    steps: Totals,
}

impl<'a> Scanner<'a> {
    fn new(b: &mut Builder, w: Writer<'a>, team: &'a Team) -> Self {
        let (level, stored) = (&w.body().levels[0], w.elements.iter().map(|(store, _)| store.value));
        let folded = w.levels.iter().flat_map(|level| level.values.clone());
        let roots = Vec::from_iter(folded.chain(stored).chain(scatter::roots(w)));
        let part = b.bind("part", Type::I32.of([team.workgroup_id.member("z")]));
        let (prefixes, loaded) = (Prefixes::new(b, w, level, team), w.load_outputs(b, &roots, team.place));
        Self { w, level, team, prefixes, part, roots, loaded }
    }

    /// From the order of the scan to that of memory, or back.
    fn in_order(&self, index: Expr, count: Expr) -> Expr {
        let is_reversed = matches!(self.w.domain.over, Some(Over::Scan(scan)) if scan.is_reversed);
        if is_reversed { count - 1 - index } else { index }
    }

    fn step(&self, b: &mut Builder, round: Expr, turn: Expr) -> Step {
        let (lanes, is_striped) = (Lanes::lanes(), Scanning::is_striped());
        let (lane, round) = (
            self.in_order(self.team.share.lane, lanes),
            self.part * Steps::rounds() + self.in_order(round, Steps::rounds()),
        );
        let share = Share { lanes: select(is_striped, lanes, 1), lane: select(is_striped, lane, 0), ..Share::all() };
        let (stretch, turn) = (select(is_striped, round, round * lanes + lane), self.in_order(turn, Steps::unroll()));
        self.w.step(b, self.team.place, share, stretch, turn)
    }

    /// Gives `body` whether the thread has every step of a round. Such a one needs no masks, which cost as much as a
    /// narrow step's own work.
    fn whole_or_not(&self, b: &mut Builder, round: Expr, body: impl Fn(&mut Builder, bool)) {
        let last = self.step(b, round, self.in_order(Steps::unroll() - 1, Steps::unroll()));
        let is_whole = self.team.place.live.and(last.counts).and(last.has_tap(self.team.place, Steps::chunk() - 1));
        let is_whole = Scanning::spares_masks().and(is_whole);
        b.branch(is_whole, |b| body(b, true), |b| body(b, false));
    }

    fn each_turn(
        &self,
        b: &mut Builder,
        round: Expr,
        is_whole: bool,
        body: impl FnOnce(&mut Builder, Expr, Step, Place),
    ) {
        b.each("turn", Steps::unroll(), |b, turn| {
            let (mut step, mut place) = (self.step(b, round, turn), self.team.place);
            if is_whole {
                (step.counts, step.is_whole, place.live) = (true.into(), true.into(), true.into());
            }
            body(b, turn, step, place);
        });
    }

    /// Gives `body` a step's point, and the loads of its round at that.
    fn each_step(
        &self,
        b: &mut Builder,
        round: &Round,
        is_whole: bool,
        body: impl FnOnce(&mut Builder, Expr, Step, Point),
    ) {
        self.each_turn(b, round.number, is_whole, |b, turn, step, place| {
            let mut loaded = self.w.load_inputs(b, &self.roots, |_, id| round.inputs[&id].at(turn));
            loaded.extend(&self.loaded);
            body(b, turn, step, Point { place, loaded: &loaded, totals: &[], r: 0.into(), tap: None });
        });
    }

    /// Loads a round, and totals each of its steps.
    fn start(&self, b: &mut Builder, number: Expr) -> Round {
        let (&Self { w, level, .. }, loads) = (self, self.w.loads(&self.roots, IndexedBy::Input));
        let declare = |&id: &Id| {
            let ty = loop_type(w.graph[id].ty).array(Thread::span()).array(Steps::unroll());
            (id, b.var(&format!("{}_kept", w.access(id).name), ty.zero()))
        };
        let inputs: Loaded = loads.iter().map(declare).collect();
        let values = level.blank(b, w, "values", Steps::unroll() * Thread::span());
        let round =
            Round { number, inputs, values, steps: level.blank(b, w, "totals", Steps::unroll() * Thread::run()) };
        self.whole_or_not(b, number, |b, is_whole| {
            self.each_turn(b, number, is_whole, |b, turn, step, place| {
                for &id in &loads {
                    let lanes = w.load_input(b, id, place, step);
                    b.assign(round.inputs[&id].at(turn), lanes);
                }
            });
            self.each_step(b, &round, is_whole, |b, turn, step, point| {
                w.each_tap(b, step, point, |b, point, c, k| {
                    let value = w.evaluate(b, &level.values, point);
                    let value = level.masked(b, w, value, step.counts.and(step.has_tap(point.place, c)));
                    round.values.from(turn * Thread::span()).set(b, k, &value);
                });
            });
        });
        w.context.source.quote(b, w.graph.line_of(level.fields[0].0));
        b.each("turn", Steps::unroll(), |b, turn| {
            let (values, totals) = (round.values.from(turn * Thread::span()), round.steps.from(turn * Thread::run()));
            self.each_input(b, |b, r, c, k| level.set_or_add(b, w, c.eq(0), &totals.at(r), &values.at(k)));
        });
        self.prefixes.transpose(b, &round.steps, false);
        round
    }

    /// Gives `body` each output, the number of each tap in the scan's order, and its input.
    fn each_input(&self, b: &mut Builder, body: impl FnOnce(&mut Builder, Expr, Expr, Expr)) {
        b.each("r", Thread::run(), |b, r| {
            b.each("c", Steps::chunk(), |b, c| body(b, r, c, self.w.input_of(r, self.in_order(c, Steps::chunk()))));
        });
    }

    /// The totals of a whole round, and of its steps that earlier lanes have.
    fn exchange(&self, b: &mut Builder, round: &Round) -> [Totals; 2] {
        let totals = self.level.blank(b, self.w, "total", Thread::run());
        self.each_total(b, round, |b, turn, r, own| self.level.set_or_add(b, self.w, turn.eq(0), &totals.at(r), own));
        let before = self.prefixes.over_lanes(b, &totals);
        [totals, before]
    }

    fn each_total(&self, b: &mut Builder, round: &Round, body: impl FnOnce(&mut Builder, Expr, Expr, &[Expr])) {
        b.each("turn", Steps::unroll(), |b, turn| {
            b.each("r", Thread::run(), |b, r| body(b, turn, r, &round.steps.at(turn * Thread::run() + r)));
        });
    }

    /// It goes backwards, so that the dispatch that scans starts on what is left in the cache.
    fn total(&self, b: &mut Builder, carry: &Totals) {
        b.repeat("round", Steps::rounds(), |b, number| {
            let round = self.start(b, Steps::rounds() - 1 - number);
            let [totals, _] = self.exchange(b, &round);
            self.prefixes.prepend(b, &totals, carry);
        });
    }

    fn scan(&self, b: &mut Builder, carry: &Totals, folded: Option<&(&Level, Totals)>) {
        let Self { w, level, .. } = *self;
        b.repeat("round", Steps::rounds(), |b, number| {
            let round = self.start(b, number);
            let [totals, running] = self.exchange(b, &round);
            self.each_total(b, &round, |b, _, r, own| {
                let total = Vec::from_iter(own.iter().map(|&field| b.snapshot("step_total", field)));
                super::assign(b, own, &running.at(r));
                level.add(b, w, &running.at(r), &total);
            });
            self.prefixes.transpose(b, &round.steps, true);

            let partial = folded.map(|(level, _)| (level, level.identities(b, w, "partial", Thread::run())));
            self.whole_or_not(b, number, |b, is_whole| {
                self.each_step(b, &round, is_whole, |b, turn, step, point| {
                    let results = [self.results(b, &round, turn, carry)];
                    let point = Point { totals: &results, ..point };
                    partial.iter().for_each(|(level, partial)| w.take_taps(b, level, point, step, partial));
                    w.store_elements(b, point, step);
                    scatter::at_step(b, w, point, step);
                });
            });
            b.each("r", Thread::run(), |b, r| {
                level.add(b, w, &carry.at(r), &totals.at(r));
                if let Some(((level, folded), (_, partial))) = folded.zip(partial) {
                    level.add(b, w, &folded.at(r), &partial.at(r));
                }
            });
        });
    }

    /// For each input of a step, the total with it and the total without it.
    fn results(&self, b: &mut Builder, round: &Round, turn: Expr, carry: &Totals) -> Totals {
        let Self { w, level, .. } = *self;
        let [inclusive, exclusive] = ["inclusive", "exclusive"].map(|name| level.blank(b, w, name, Thread::span()));
        let (running, values) = (round.steps.from(turn * Thread::run()), round.values.from(turn * Thread::span()));
        self.prefixes.prepend(b, carry, &running);
        self.each_input(b, |b, r, _, k| {
            exclusive.set(b, k, &running.at(r));
            level.add(b, w, &running.at(r), &values.at(k));
            inclusive.set(b, k, &running.at(r));
        });
        inclusive.beside(&exclusive)
    }
}
