//! Makes one pass of folds that would otherwise hand a large result from one to another, and one walk of a softmax's two.

use super::{Passes, Targets, group};
use crate::ir::{Fold, Graph, Id, Op, Over, Store, Tap, Window, values_of};
use std::collections::HashMap;

/// `None` if there is nothing to fuse.
pub fn fuse(graph: &mut Graph, stores: &[Store], targets: Targets) -> Option<Passes> {
    if let Some(pass) = graph.streamed(stores) {
        let (repeats, buffers, homes) = Default::default();
        return Some(Passes { passes: vec![pass], repeats, buffers, homes, has_nested: false });
    }
    let values = values_of(stores);
    let nodes = graph.reachable(&values, true);
    let merged: HashMap<_, _> = nodes.into_iter().filter_map(|id| Some((id, with_channels(graph, id)?))).collect();
    let values = match merged.is_empty() {
        true => graph.with_running_maxima(&values)?,
        false => graph.substitute(&values, merged, true),
    };
    Some(group(
        graph,
        &Vec::from_iter(stores.iter().zip(values).map(|(store, value)| Store { value, ..*store })),
        targets,
        None,
    ))
}

/// A convolution's sum over channels of a sum over taps, as one fold over both.
fn with_channels(graph: &mut Graph, outer: Id) -> Option<Id> {
    let (Over::Dims(folded), sum) = graph.summand(outer)? else { return None };
    let inner = (graph[sum].op == Op::Field(0)).then(|| graph[sum].operands[0])?;
    let Op::Fold(fold @ Fold { over: Over::Window(window), .. }) = graph[inner].op else { return None };
    // The channels become taps, and only a window's inputs and its weights move with those.
    let follows = |id: Id| match graph[id].op {
        Op::Tap(_, Tap::Input { .. } | Tap::Weight(..) | Tap::IsInside) => true,
        Op::Tap(..) | Op::Load(..) | Op::Coordinate(_) | Op::Count { .. } | Op::Fold(_) | Op::Carried(..) => {
            !graph.dims(id).overlaps(folded)
        }
        _ => true,
    };
    let parts = graph[inner].operands.clone();
    if !window.dims.includes(folded) || !graph.reachable(&parts, false).into_iter().all(follows) {
        return None;
    }
    graph.factors(inner)?;
    graph.line = graph.line_of(inner);
    let over = Over::Window(Window { folded, ..window });
    Some(graph.add(Op::Fold(Fold { over, ..fold }), graph[inner].ty, &parts))
}
