//! A box of items that a workgroup's threads share.

use crate::layout::{Items, Side, Thread};
use crate::loops::{Builder, Expr, Type, call};

/// Shares a box among the threads. An item is `size` long along each axis, and `body` is told where it starts.
pub fn each_item(
    b: &mut Builder,
    name: &str,
    thread: Expr,
    size: impl FnOnce(Expr) -> Expr,
    body: impl FnOnce(&mut Builder, Expr),
) {
    b.comment(format!("The {name}."));
    b.repeat("round", Items::item_rounds().of(name), |b, round| {
        let item = b.bind("item", round * Thread::threads() + thread);
        let (rest, at) = (b.var("rest", item), b.var("at", Type::I32.array(3).zero()));
        b.each("axis", 3.into(), |b, axis| {
            let [side, factor, shift] = [Side::side(), Side::factor(), Side::shift()].map(|it| it.of(name).along(axis));
            let [fixed, given] = side.halves();
            let index = b.snapshot("index", call("short_digit", [rest.prefixed("&"), fixed, given, factor, shift]));
            b.assign(at.at(axis), index * size(axis));
        });
        b.when(item.lt(Items::items().of(name)), |b| body(b, at));
    });
}
