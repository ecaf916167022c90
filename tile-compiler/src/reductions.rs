//! What a kernel's folds over dimensions take, by which the CPU chooses its tiles.

use crate::ir::{Binary, Dims, Fold, FoldKind, Graph, Id, Op, Over, Program, Tap, values_of};
use tile_abi::Reduction;

pub fn reductions(Program { graph, stores }: &Program) -> Vec<Reduction> {
    let describe = |id| {
        let Op::Fold(Fold { over: Over::Dims(along), .. }) = graph[id].op else { return None };
        let operands = match factors(graph, id) {
            Some(factors) => factors.map(|factor| varies_along(graph, factor)).to_vec(),
            None => vec![graph.dims(id).with(along)],
        };
        let operands = operands.into_iter().map(|dims| dims.iter().collect()).collect();
        Some(Reduction { along: along.iter().collect(), operands })
    };
    let mut reductions = Vec::new();
    for reduction in graph.reachable(&values_of(stores), true).into_iter().filter_map(describe) {
        if !reductions.contains(&reduction) {
            reductions.push(reduction);
        }
    }
    reductions
}

/// Of a sum of products, which may be summed over a window first.
fn factors(graph: &Graph, fold: Id) -> Option<[Id; 2]> {
    let Op::Fold(Fold { kind: FoldKind::Sum, .. }) = graph[fold].op else { return None };
    let term = &graph[graph[fold].operands[0]];
    match (term.op, &term.operands[..]) {
        (Op::Binary(Binary::Mul), &[a, b]) => Some([a, b]),
        (Op::Field(_), &[inner]) if matches!(graph[inner].op, Op::Fold(Fold { over: Over::Window(_), .. })) => {
            factors(graph, inner)
        }
        _ => None,
    }
}

/// Weights have the dimensions of their window in the IR, but vary only along their own.
fn varies_along(graph: &Graph, factor: Id) -> Dims {
    if let Op::Tap(_, Tap::Weight(_, dims)) = graph[factor].op { dims } else { graph.dims(factor) }
}
