//! Takes the control of a loop out of the tile IR.

use super::operations::{number_of, number_of_type};
use crate::ir::{Graph, Id, Op, Region, Turn, Type};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use tile_abi::{Carry, Control, Scalar, Term};

/// The controls of the outermost checked loops that `roots` need, where a launch can compute them.
pub fn of_checked_loops(graph: &Graph, roots: &[Id]) -> Vec<Control> {
    let loops = graph.loops(roots);
    let outermost = loops.iter().filter(|&&id| graph.is_checked(id) && graph.regions(id).is_empty());
    outermost.filter_map(|&id| extract(graph, &loops, &[graph.region_of(id)])).collect()
}

/// The control of the last loop of `nest`, or `None` if a launch cannot compute it. `loops` has the nodes of all loops
/// that it may depend on.
pub fn extract(graph: &Graph, loops: &[Id], nest: &[Region]) -> Option<Control> {
    let mut heads = BTreeMap::new();
    let mut turns = HashMap::new();
    for &id in loops {
        let parts = graph.loop_parts(id);
        heads.insert(graph.region_of(id), [parts.count, parts.stops]);
        turns.extend(parts.turns().map(|turn| (turn.carried, turn)));
    }
    let carried_by = |field: usize, id: Id| graph.loop_parts(graph[id].operands[0]).carried[field];

    let (mut nodes, mut regions) = (BTreeSet::new(), BTreeSet::from_iter(nest.iter().copied()));
    let mut pending: Vec<_> = nest.iter().flat_map(|region| heads[region]).collect();
    while let Some(id) = pending.pop() {
        match graph[id].op {
            _ if !nodes.insert(id) => {}
            Op::Carried(..) => {
                let Turn { initial, stopped, next, .. } = *turns.get(&id)?;
                pending.extend([initial, stopped, next]);
            }
            Op::Field(field) if let Op::Loop(region, _) = graph[graph[id].operands[0]].op => {
                regions.insert(region);
                pending.extend(heads[&region].into_iter().chain([carried_by(field, id)]));
            }
            Op::Constant(_) | Op::Flag(_) | Op::Uniform(Scalar::Param(_) | Scalar::Constant(_) | Scalar::Len(_)) => {}
            op if number_of(op).is_some() => pending.extend(&graph[id].operands),
            _ => return None,
        }
    }

    // The nodes come first, and then a term for each loop.
    let (nodes, regions) = (Vec::from_iter(nodes), Vec::from_iter(regions));
    let at = |id: Id| nodes.partition_point(|&other| other < id);
    let loop_at = |region: Region| nodes.len() + regions.partition_point(|&other| other < region);
    let node_term = |&id: &Id| {
        let node = &graph[id];
        Some(match node.op {
            Op::Constant(value) => Term::Constant(value as u64),
            Op::Uniform(scalar) => Term::Given(scalar, node.ty == Type::I32),
            Op::Flag(param) => Term::Flag(param),
            Op::Carried(..) => Term::Carried,
            Op::Field(field) => {
                Term::After { of: loop_at(graph.region_of(node.operands[0])), carried: at(carried_by(field, id)) }
            }
            op => Term::Apply {
                operation: number_of(op)?,
                from: number_of_type(graph[node.operands[0]].ty)?,
                to: number_of_type(node.ty)?,
                operands: node.operands.iter().copied().map(at).collect(),
            },
        })
    };
    let loop_term = |region: &Region| {
        let is_own = |id: &&Id| matches!(graph[**id].op, Op::Carried(own, ..) if own == *region);
        let carry = |id: &Id| {
            let Turn { carried, initial, stopped, next } = turns[id];
            Carry { carried: at(carried), initial: at(initial), stopped: at(stopped), next: at(next) }
        };
        let varying = nodes.iter().copied().filter(|&id| graph.regions(id).contains(region)).map(at).collect();
        let [count, stops] = heads[region].map(at);
        Some(Term::Loop { count, stops, carries: nodes.iter().filter(is_own).map(carry).collect(), varying })
    };
    let terms = nodes.iter().map(node_term).chain(regions.iter().map(loop_term)).collect::<Option<_>>()?;
    Some(Control { terms, nest: nest.iter().copied().map(loop_at).collect() })
}
