//! Writes a set of nodes as `let` statements and expressions.

use super::expression::{self, Expression};
use super::namer::Namer;
use super::writer::Writer;
use crate::ir::{Graph, Id, Op, Type};
use std::collections::HashMap;

/// Writes what `roots` need, and gives an expression for each. `leaf` has the expressions that
/// depend on where the code stands, given those of their operands.
pub fn write_values(
    graph: &Graph,
    roots: &[Id],
    mut namer: Namer,
    writer: &mut Writer,
    mut leaf: impl FnMut(Id, &[Expression]) -> Expression,
) -> Vec<Expression> {
    let is_fold = |id: Id| matches!(graph[id].op, Op::Fold(_));
    let mut needed = graph.reachable(roots, false);
    needed.retain(|&id| !is_fold(id));
    let mut uses = HashMap::new();
    for &id in needed.iter().flat_map(|&id| &graph[id].operands).chain(roots) {
        *uses.entry(id).or_insert(0) += 1;
    }

    let mut written: HashMap<Id, Expression> = HashMap::new();
    for id in needed {
        let node = &graph[id];
        let operands: Vec<_> = node.operands.iter().filter_map(|operand| written.get(operand).cloned()).collect();
        let from = node.operands.first().map_or(node.ty, |&operand| graph[operand].ty);
        let mut value = match node.op {
            Op::Field(word) if !operands.is_empty() => Expression::atom(format_args!("{}[{word}]", operands[0])),
            op => expression::pure(op, node.ty, from, &operands).unwrap_or_else(|| leaf(id, &operands)),
        };
        let is_plain = matches!(node.op, Op::Constant(_) | Op::Argument(_) | Op::Uniform(_) | Op::Flag(_));
        let is_shared = uses[&id] > 1 && !operands.is_empty();
        // On Metal `&` makes an `int` of two `bool`s, which a struct's initialiser refuses. `&&` would cost a branch.
        let needs_type = node.ty == Type::Several || (node.ty == Type::Bool && roots.contains(&id));
        if !is_plain && (graph.name(id).is_some() || is_shared || value.is_long() || needs_type) {
            let name = namer.fresh(graph.name(id).unwrap_or("value"));
            writer.quote(graph.line_of(id));
            writer.line(format_args!("let {name} = {value};"));
            value = Expression::atom(name);
        }
        written.insert(id, value);
    }
    roots.iter().map(|root| written[root].clone()).collect()
}
