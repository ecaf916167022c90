//! Totals that many threads combine into, by atomics.

use super::operations::{constant, loop_type};
use super::{Loaded, Place, Point, Step, Tiles, Writer, overrun};
use crate::ir::{self, Combiner, Id};
use crate::launch::scatter::Scattering;
use crate::layout::{Bound, Piece, Thread};
use crate::loops::{Builder, Expr, Type, call};
use tile_abi::IndexedBy;

pub fn module(b: &mut Builder, w: Writer) {
    let (Tiles { group, thread, .. }, atomics) = (Tiles::new(b, None), Atomics::new(b, w));
    if w.checks_turns {
        overrun::watch(b, w.resources.bindings.len(), true.into());
    }
    let bins = (atomics.ty != ir::Type::F32).then(|| Bins::new(b, &atomics, thread));
    b.repeat("round", Scattering::rounds(), |b, round| {
        let first = b.bind("first", (group * Scattering::rounds() + round) * Scattering::unroll() * Thread::threads());
        each_point(b, w, &roots(w), first + thread, |b, point| {
            each_call(b, w, point, true.into(), |b, distance, value| match &bins {
                Some(bins) => bins.combine(b, distance, value),
                None => atomics.combine(b, &atomics.in_target(distance), value),
            });
        });
    });
    bins.inspect(|bins| bins.flush(b));
}

/// All that a pass's scatters need at a point.
pub(super) fn roots(w: Writer) -> Vec<Id> {
    w.scatters.iter().flat_map(|(_, it)| [it.value, it.wanted, it.place[0]]).collect()
}

/// The scatters of a step whose inputs are loaded, straight into their target.
pub(super) fn at_step(b: &mut Builder, w: Writer, point: Point, step: Step) {
    if w.scatters.is_empty() {
        return;
    }
    let atomics = Atomics::new(b, w);
    w.each_tap(b, step, point, |b, point, c, _| {
        each_call(b, w, point, step.counts.and(step.has_tap(point.place, c)), |b, distance, value| {
            atomics.combine(b, &atomics.in_target(distance), value);
        });
    });
}

/// Gives `combine` the distance into the target and the value of each call that is wanted, if the point `exists`.
fn each_call(b: &mut Builder, w: Writer, point: Point, exists: Expr, combine: impl Fn(&mut Builder, Expr, Expr)) {
    for ((store, _), parts) in w.scatters.iter().zip(w.evaluate(b, &roots(w), point).chunks(3)) {
        w.context.source.quote(b, store.line);
        let (value, distance) = (b.bind("value", parts[0]), b.bind("distance", parts[2]));
        b.when(point.place.has_output(point.r).and(exists).and(parts[1]), |b| combine(b, distance, value));
    }
}

/// Goes through the outputs of a round, whose loads all come first.
fn each_point(b: &mut Builder, w: Writer, roots: &[Id], first: Expr, body: impl FnOnce(&mut Builder, Point)) {
    let place = |b: &mut Builder, turn: Expr| {
        let tile = b.bind("tile", first + turn * Thread::threads());
        Place::plain(Tiles::first_output(b, tile), b.bind("live", tile.below(Piece::tile_count())))
    };
    let loads = w.loads(roots, IndexedBy::Output);
    let declare = |&id: &Id| {
        let ty = loop_type(w.graph[id].ty).array(Thread::run()).array(Scattering::unroll());
        (id, b.var(&format!("{}_kept", w.access(id).name), ty.zero()))
    };
    let kept: Loaded = loads.iter().map(declare).collect();
    b.each("turn", Scattering::unroll(), |b, turn| {
        let place = place(b, turn);
        let loaded = w.load_outputs(b, roots, place);
        loads.iter().for_each(|id| b.assign(kept[id].at(turn), loaded[id]));
    });
    b.each("turn", Scattering::unroll(), |b, turn| {
        let (place, loaded) = (place(b, turn), kept.iter().map(|(&id, kept)| (id, kept.at(turn))).collect());
        b.each("r", Thread::run(), |b, r| body(b, Point { place, loaded: &loaded, totals: &[], r, tap: None }));
    });
}

/// How a value is combined into a total, which is a word or two.
struct Atomics {
    combiner: Combiner,
    ty: ir::Type,
    word: Type,
    /// Each buffer of the target, and where that starts in it.
    buffers: Vec<(Expr, Expr)>,
}

impl Atomics {
    fn new(b: &mut Builder, w: Writer) -> Self {
        let (combiner, ty) = (w.scatters[0].1.combiner, w.graph[w.scatters[0].1.value].ty);
        let word = Type::Named(match ty {
            ir::Type::F32 => "atomic<f32>",
            ir::Type::I32 => "atomic<i32>",
            _ => "atomic<u32>",
        });
        let buffer = |&binding: &usize| {
            let name = &w.resources.bindings[binding].name;
            (b.storage(&format!("{name}_buffer"), binding + 1, word.clone(), true), Bound::start().of(name))
        };
        Self { combiner, ty, buffers: w.targets.iter().map(buffer).collect(), word }
    }

    fn in_target(&self, distance: Expr) -> Vec<Expr> {
        self.buffers.iter().map(|&(buffer, start)| buffer.at(start + distance)).collect()
    }

    fn identity(&self) -> Expr {
        constant(self.ty, self.combiner.identity(self.ty))
    }

    fn words(&self, value: Expr) -> Vec<Expr> {
        if self.ty == ir::Type::I64 { vec![value.at(0), value.at(1)] } else { vec![value] }
    }

    fn combine(&self, b: &mut Builder, total: &[Expr], value: Expr) {
        let function = match self.combiner {
            Combiner::Add => "atomicAdd",
            Combiner::Min => "atomicMin",
            Combiner::Max => "atomicMax",
        };
        let [low, high] = *total else { return b.call(function, [total[0].prefixed("&"), value]) };
        b.comment("Whoever makes the low word wrap adds the carry.");
        let before = b.snapshot("before", call(function, [low.prefixed("&"), value.at(0)]));
        let rest = b.bind("rest", value.at(1) + Type::U32.of([(before + value.at(0)).lt(before)]));
        b.when(!rest.eq(Expr::literal("0u")), |b| b.call(function, [high.prefixed("&"), rest]));
    }
}

/// A workgroup's own totals, if the target has few. Neighbouring threads use different copies of each.
struct Bins<'a> {
    atomics: &'a Atomics,
    memory: Expr,
    thread: Expr,
}

impl<'a> Bins<'a> {
    fn new(b: &mut Builder, atomics: &'a Atomics, thread: Expr) -> Self {
        let length = Scattering::room() * Expr::count(atomics.buffers.len());
        let bins = Self { atomics, memory: b.workgroup("bins", atomics.word.clone(), 1.into(), length), thread };
        b.when(Scattering::copies().gt(0), |b| {
            b.each("n", Scattering::room() / Thread::threads(), |b, n| {
                for (word, value) in
                    bins.cell(thread + n * Thread::threads()).into_iter().zip(atomics.words(atomics.identity()))
                {
                    b.call("atomicStore", [word.prefixed("&"), value]);
                }
            });
            b.barrier();
        });
        bins
    }

    fn cell(&self, index: Expr) -> Vec<Expr> {
        (0..self.atomics.buffers.len())
            .map(|word| self.memory.at(index + Expr::count(word) * Scattering::room()))
            .collect()
    }

    /// The thread's own copy of a total, or the one that is `further` on.
    fn copy(&self, distance: Expr, further: Expr) -> Vec<Expr> {
        let copies = call("max", [Scattering::copies(), 1.into()]);
        self.cell(distance * copies + (self.thread + further).remainder(copies))
    }

    fn combine(&self, b: &mut Builder, distance: Expr, value: Expr) {
        let atomics = self.atomics;
        b.branch(
            Scattering::copies().gt(0),
            |b| atomics.combine(b, &self.copy(distance, 0.into()), value),
            |b| atomics.combine(b, &atomics.in_target(distance), value),
        );
    }

    /// Totals that nothing has changed are left out, and so is what lies between the elements of a strided target.
    fn flush(&self, b: &mut Builder) {
        let atomics @ &Atomics { combiner, ty, .. } = self.atomics;
        b.when(Scattering::copies().gt(0), |b| {
            b.barrier();
            b.repeat("turn", Scattering::bin_count().div_ceil(Thread::threads()), |b, turn| {
                let (bin, total) =
                    (b.bind("bin", turn * Thread::threads() + self.thread), b.var("total", atomics.identity()));
                b.when(bin.lt(Scattering::bin_count()), |b| {
                    b.each("copy", Scattering::copies(), |b, copy| {
                        let load = |word: Expr| b.snapshot("word", call("atomicLoad", [word.prefixed("&")]));
                        let own = loop_type(ty).of(Vec::from_iter(self.copy(bin, copy).into_iter().map(load)));
                        let op = ir::Op::Binary(combiner.operation());
                        b.assign(total, super::operations::pure(op, ty, ty, &[total, own]).expect("it is arithmetic"));
                    });
                    let same = atomics.words(total).into_iter().zip(atomics.words(atomics.identity()));
                    let is_unchanged = same.fold(Expr::from(true), |all, (word, identity)| all.and(word.eq(identity)));
                    b.when(!is_unchanged, |b| atomics.combine(b, &atomics.in_target(bin), total));
                });
            });
        });
    }
}
