//! The author's code at one output, or at one tap of its window.

use super::address::Line;
use super::operations::{bitcast, header_word, loop_type};
use super::{Level, Place, Step, Totals, Writer, index_type, transposed, values};
use crate::ir::{Id, Op, Store, Tap, Type};
use crate::layout::{Axis, Motion, Rounding, Steps, Thread};
use crate::loops::{Builder, Expr, call, select};
use crate::numbers::{Class, Format};
use std::collections::HashMap;
use tile_abi::{IndexedBy, Scalar, Sharing, TypeRef};

/// The array that holds each load.
pub type Loaded = HashMap<Id, Expr>;

#[derive(Clone, Copy)]
pub struct Point<'a> {
    pub place: Place,
    pub loaded: &'a Loaded,
    /// Those of the levels so far. A scan has them for each input of the step.
    pub totals: &'a [Totals],
    pub r: Expr,
    /// Inside a fold: the step, `c` and `k`.
    pub tap: Option<(Step, Expr, Expr)>,
}

impl<'a> Point<'a> {
    /// Input `k` of a step, for code that depends on nothing else.
    pub fn input(place: Place, loaded: &'a Loaded, step: Step, k: Expr) -> Self {
        Self { place, loaded, totals: &[], r: 0.into(), tap: Some((step, 0.into(), k)) }
    }
}

impl Writer<'_> {
    /// Nodes that see only scalars, and the arguments of a combiner.
    pub fn apply(self, b: &mut Builder, roots: &[Id], arguments: &[Expr]) -> Vec<Expr> {
        values::write(b, self.graph, self.context.source, roots, &mut |b, id, operands| match self.graph[id].op {
            Op::Argument(index) => arguments[index],
            _ => self.global(b, id, operands),
        })
    }

    pub(super) fn global(self, b: &mut Builder, id: Id, operands: &[Expr]) -> Expr {
        let (resources, node) = (&self.resources, &self.graph[id]);
        match node.op {
            Op::Uniform(Scalar::Constant(_)) => header_word(b, &resources.scalars[self.slot(id)].0, node.ty),
            Op::Uniform(scalar) => {
                let word = self.scalar(b, &resources.scalars[self.slot(id)].0, scalar);
                if node.ty == Type::I32 { word } else { bitcast(node.ty, word) }
            }
            // A `let` hides the constant from the shader compiler, which refuses a division by zero even in dead code.
            Op::Flag(_) => {
                let name = &resources.flags[self.slot(id)].0;
                b.snapshot(name, Expr::number(&**name, Class::Constant))
            }
            Op::Round(TypeRef::Fixed(dtype)) => call("nearest", [Expr::literal(Format(dtype).name()), operands[0]]),
            Op::Round(_) => {
                call("nearest", [Rounding::rounding().of(&resources.roundings[self.slot(id)].0), operands[0]])
            }
            Op::Read(memory) => {
                let (_, word, words) = self.context.locate(memory);
                self.read(b, self.slot(id), operands[0] * Expr::count(words) + Expr::count(word), operands[1])
            }
            Op::Loop(..) => true.into(),

            op => unreachable!("{op:?} depends on where it stands"),
        }
    }

    fn scalar(self, b: &mut Builder, name: &str, scalar: Scalar) -> Expr {
        let number = |class| Expr::number(name, class);
        match scalar {
            Scalar::Unroll(_) => number(Class::Constant),
            Scalar::Turns(_) | Scalar::Rounds(_) | Scalar::Window(..) => number(Class::Either),
            Scalar::Stride(param, _) => self.in_whole_moves(b, param, number(Class::Uniform)),
            Scalar::Step(param, ..) => {
                call("known", [number(Class::Constant), self.in_whole_moves(b, param, number(Class::Uniform))])
            }
            _ => number(Class::Uniform),
        }
    }

    pub fn evaluate(self, b: &mut Builder, roots: &[Id], point: Point) -> Vec<Expr> {
        let Point { place, loaded, totals, r, tap } = point;
        let tap = || tap.expect("only a fold, or a store along one, depends on a tap");
        values::write(b, self.graph, self.context.source, roots, &mut |b, id, operands| match self.graph[id].op {
            Op::Load(..) | Op::Tap(_, Tap::Input { .. } | Tap::Weight(..)) => {
                let access = self.access(id);
                loaded[&id].at(match access.by {
                    IndexedBy::Output => r,
                    IndexedBy::Input => tap().2,
                    IndexedBy::Tap => {
                        let is_alone = Expr::from(self.is_transposed()).and(transposed::is_reversed(0));
                        select(Motion::by_tap().of(&access.name).along(0), select(is_alone, 0, tap().1), r)
                    }
                })
            }
            Op::Coordinate(_) | Op::Tap(_, Tap::Position(_)) => match self.access(id) {
                access if access.by == IndexedBy::Output => self.number(b, access, Line::of_outputs(place), r),
                access => self.number(b, access, inputs_of(place, tap().0), tap().2),
            },
            Op::Loop(..) => match point.tap {
                Some((step, c, _)) => step.counts.and(self.is_tap_of(place, step, [r, c])),
                None => place.live,
            },
            Op::Tap(_, Tap::IsInside) => self.is_inside(b, tap().0, tap().2),
            Op::Tap(_, Tap::Number(own)) => tap_number(b, tap().0, tap().1, own),
            Op::Tap(_, Tap::Count { padded }) => self.count_of_source(b, tap().0, tap().2, padded),
            Op::Count { padded, .. } => self.count(b, place, r, padded),
            Op::Field(field) => {
                let fold = self.graph[id].operands[0];
                let index = if self.graph.as_scan(fold).is_some() { tap().2 } else { r };
                let find = |(level, totals): (&Level, &Totals)| Some(totals.at(index)[level.position_of(fold, field)?]);
                self.levels.iter().zip(totals).find_map(find).expect("a pass computes the folds that it reads")
            }
            _ => self.global(b, id, operands),
        })
    }

    fn name_of_lanes(self, id: Id) -> String {
        format!("{}_lanes", self.access(id).name)
    }

    /// Makes the loads at a thread's outputs that `roots` need.
    pub fn load_outputs(self, b: &mut Builder, roots: &[Id], place: Place) -> Loaded {
        let load = |id| {
            let lanes = self.load(b, self.access(id), Line::of_outputs(place));
            (id, b.var(&self.name_of_lanes(id), lanes))
        };
        self.loads(roots, IndexedBy::Output).into_iter().map(load).collect()
    }

    pub fn load_input(self, b: &mut Builder, id: Id, place: Place, step: Step) -> Expr {
        self.load(b, self.access(id), inputs_of(place, step))
    }

    /// Makes the loads of a step's inputs that `roots` need, each by `load`.
    pub fn load_inputs(self, b: &mut Builder, roots: &[Id], mut load: impl FnMut(&mut Builder, Id) -> Expr) -> Loaded {
        let load = |id| {
            let lanes = load(b, id);
            (id, b.var(&self.name_of_lanes(id), lanes))
        };
        self.loads(roots, IndexedBy::Input).into_iter().map(load).collect()
    }

    /// Those of a step, or under transposed windows those of one tap of it, given as `r` and `c`.
    fn load_weights(self, b: &mut Builder, id: Id, place: Place, step: Step, one: Option<[Expr; 2]>) -> Expr {
        let access = self.access(id);
        let [origin, offset] = ["weight_origin", "weight_offset"].map(|name| b.var(name, index_type().zero()));
        b.each("axis", Thread::rank(), |b, axis| {
            let (by_tap, tap) = (Motion::by_tap().of(&access.name).along(axis), step.tap.at(axis));
            let forward =
                |one| select(transposed::is_reversed(axis), transposed::forward_tap(axis, place, step, one), tap);
            let tap = one.map_or(tap, |one| b.bind("forward_tap", forward(one)));
            b.assign(origin.at(axis), select(by_tap, select(axis.eq(0), tap, 0), place.output.at(axis)));
            b.assign(offset.at(axis), select(by_tap.and(axis.gt(0)), tap, 0));
        });
        let lanes =
            self.load(b, access, Line { origin, offset: Some(offset), live: true.into(), is_whole: false.into() });
        b.var(&self.name_of_lanes(id), lanes)
    }

    /// What an input adds to every window that holds it: the identity, if it does not count.
    pub fn input_total(self, b: &mut Builder, level: &Level, point: Point) -> Vec<Expr> {
        let (step, _, k) = point.tap.expect("an input is one of a step's");
        let (value, counts) = (self.evaluate(b, &level.values, point), self.counts(b, level, step, k));
        level.masked(b, self, value, counts)
    }

    /// Combines the taps of a step, whose inputs are loaded, into the total of each output.
    pub fn take_taps(self, b: &mut Builder, level: &Level, point: Point, step: Step, totals: &Totals) {
        let mut loaded = point.loaded.clone();
        let weights = self.loads(&level.values, IndexedBy::Tap);
        let (by_tap, by_step) = if self.is_transposed() { (weights, Vec::new()) } else { (Vec::new(), weights) };
        loaded.extend(by_step.into_iter().map(|id| (id, self.load_weights(b, id, point.place, step, None))));
        // Without a window a step counts as a whole, so one choice does for all of its taps.
        let is_undone = !self.has_window() && !level.zero_is_identity && !self.checks_turns;
        let before = is_undone.then(|| level.copy_of_run(b, self, "before", totals));
        self.each_tap(b, step, point, |b, point, c, k| {
            loaded.extend(
                by_tap.into_iter().map(|id| (id, self.load_weights(b, id, point.place, step, Some([point.r, c])))),
            );
            let point = Point { loaded: &loaded, ..point };
            let value = self.evaluate(b, &level.values, point);
            let counts = if is_undone { true.into() } else { self.counts(b, level, step, k) };
            // An input that several windows hold is masked once for all of them.
            let is_shared = Expr::from(self.sharing == Sharing::Totals);
            let value = level.masked(b, self, value, is_shared.implies(counts));
            let value: Vec<_> = value.into_iter().map(|field| b.bind("term", field)).collect();
            self.context.source.quote(b, self.graph.line_of(level.fields[0].0));
            let is_taken = self.is_tap_of(point.place, step, [point.r, c]).and(is_shared.or(counts));
            b.when(is_taken, |b| level.add(b, self, &totals.at(point.r), &value));
        });
        if let Some(before) = before {
            b.when(!step.counts, |b| b.each("r", Thread::run(), |b, r| totals.set(b, r, &before.at(r))));
        }
    }

    pub(super) fn each_tap(
        self,
        b: &mut Builder,
        step: Step,
        point: Point,
        body: impl FnOnce(&mut Builder, Point, Expr, Expr),
    ) {
        b.each("r", Thread::run(), |b, r| {
            b.each("c", Steps::chunk(), |b, c| {
                let k = b.bind("k", self.input_of(r, c));
                body(b, Point { r, tap: Some((step, c, k)), ..point }, c, k);
            });
        });
    }

    /// The stores that have the grid's dimensions alone. Only an `owner` of the outputs makes them.
    pub fn store_outputs(self, b: &mut Builder, mut place: Place, totals: &[Totals], owner: Expr) {
        let results = self.results(b, &self.outputs, None);
        place.live = place.live.and(owner);
        self.compute_outputs(b, place, totals, &results);
        self.store_computed(b, place, &results);
    }

    /// Room for what those stores write at `count` places.
    pub fn room_for_outputs(self, b: &mut Builder, count: Expr) -> Vec<Expr> {
        self.results(b, &self.outputs, Some(count))
    }

    pub fn compute_outputs(self, b: &mut Builder, place: Place, totals: &[Totals], results: &[Expr]) {
        if self.outputs.is_empty() {
            return;
        }
        let loaded = self.load_outputs(b, &Vec::from_iter(self.outputs.iter().map(|(store, _)| store.value)), place);
        b.each("r", Thread::run(), |b, r| {
            self.compute(b, &self.outputs, results, Point { place, loaded: &loaded, totals, r, tap: None }, r);
        });
    }

    pub fn store_computed(self, b: &mut Builder, place: Place, results: &[Expr]) {
        self.store_results(b, &self.outputs, results, Line::of_outputs(place));
    }

    /// The stores that have the folded dimensions too, at a step whose inputs are loaded.
    pub(super) fn store_elements(self, b: &mut Builder, point: Point, step: Step) {
        let results = self.results(b, &self.elements, None);
        self.each_tap(b, step, point, |b, point, _, k| self.compute(b, &self.elements, &results, point, k));
        self.store_results(b, &self.elements, &results, inputs_of(point.place, step));
    }

    fn results(self, b: &mut Builder, stores: &[(Store, usize)], count: Option<Expr>) -> Vec<Expr> {
        let declare = |&(store, access): &(Store, usize)| {
            let access = &self.resources.accesses[access];
            let line = loop_type(self.graph[store.value].ty).array(self.length(access));
            b.var(
                &format!("{}_results", access.name),
                count.into_iter().fold(line, |line, count| line.array(count)).zero(),
            )
        };
        stores.iter().map(declare).collect()
    }

    fn compute(self, b: &mut Builder, stores: &[(Store, usize)], results: &[Expr], point: Point, index: Expr) {
        let values = self.evaluate(b, &Vec::from_iter(stores.iter().map(|(store, _)| store.value)), point);
        for (((store, _), results), value) in stores.iter().zip(results).zip(values) {
            self.context.source.quote(b, store.line);
            b.assign(results.at(index), value);
        }
    }

    fn store_results(self, b: &mut Builder, stores: &[(Store, usize)], results: &[Expr], line: Line) {
        for (&(_, access), &results) in stores.iter().zip(results) {
            self.store(b, &self.resources.accesses[access], line, results);
        }
    }
}

fn inputs_of(place: Place, step: Step) -> Line {
    Line { origin: step.origin, offset: Some(step.offset), live: place.live.and(step.counts), is_whole: step.is_whole }
}

/// The number of tap `c` of a step along an axis of the kernel's window.
fn tap_number(b: &mut Builder, step: Step, c: Expr, own: usize) -> Expr {
    let number = b.var("number", 0);
    b.each("axis", Thread::rank(), |b, axis| {
        let is_wanted = Axis::numbered().along(axis).eq(Expr::count(own + 1));
        b.when(is_wanted, |b| b.assign(number, step.tap.at(axis) + select(axis.eq(0), c, 0)));
    });
    number
}
