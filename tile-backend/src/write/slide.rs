//! Neighbouring windows that one thread folds together, where a tap adds the same to each window that holds it.

use super::{Level, Place, Point, Step, Writer, assign};
use crate::layout::Thread;
use crate::loops::{Builder, Expr, call};

impl Level {
    /// Loads `count` lines, the `i`th of which is `line(i)` from `top` along `axis`, and hands on what input `k` of each adds.
    pub fn take_lines(
        &self,
        b: &mut Builder,
        w: Writer,
        (place, top, axis): (Place, Step, Expr),
        (count, line): (Expr, impl Fn(Expr) -> Expr),
        take: impl FnOnce(&mut Builder, Expr, Expr, Vec<Expr>),
    ) {
        let span = Thread::span();
        b.comment("All are loaded before any is masked, so that their loads overlap.");
        let values = self.blank(b, w, "values", count * span);
        b.each("i", count, |b, i| {
            let step = top.moved(b, axis, line(i));
            let loaded = w.load_inputs(b, &self.values, |b, id| w.load_input(b, id, place, step));
            b.each("k", span, |b, k| {
                let value = w.evaluate(b, &self.values, Point::input(place, &loaded, step, k));
                values.set(b, i * span + k, &value);
            });
        });
        b.each("i", count, |b, i| {
            let step = top.moved(b, axis, line(i));
            b.each("k", span, |b, k| {
                let counts = w.counts(b, self, step, k);
                let value = self.masked(b, w, values.at(i * span + k), counts);
                take(b, i, k, value);
            });
        });
    }

    /// Folds `outputs` neighbouring windows. Those of a `group` share a core, and each adds what lies before and
    /// after it. Nothing is subtracted, so a NaN stays local.
    pub fn slide(
        &self,
        b: &mut Builder,
        w: Writer,
        [outputs, group, size, stride]: [Expr; 4],
        value: impl Fn(Expr) -> Vec<Expr>,
        total: impl Fn(Expr) -> Vec<Expr>,
    ) {
        b.each("g", outputs.div_ceil(group), |b, g| {
            let first = b.bind("member0", g * group);
            let members = b.bind("members", call("min", [group, outputs - first]));
            let [before, after] = ["before", "after"].map(|name| self.variable(b, w, name));
            b.each("back", size, |b, back| {
                let tap = b.bind("from_start", size - 1 - back);
                self.set_or_add(b, w, back.eq(0), &before, &value(first * stride + tap));
                let starts_window = (tap % stride).eq(0).and((tap / stride).lt(members));
                b.when(starts_window, |b| assign(b, &total(first + tap / stride), &before));
            });
            b.each("beyond", (group - 1) * stride, |b, beyond| {
                b.when(beyond.lt((members - 1) * stride), |b| {
                    self.set_or_add(b, w, beyond.eq(0), &after, &value(first * stride + size + beyond));
                    let ends_window = ((beyond + 1) % stride).eq(0);
                    b.when(ends_window, |b| self.add(b, w, &total(first + (beyond + 1) / stride), &after));
                });
            });
        });
    }
}
