//! Writes nodes of the tile IR as statements and expressions.

use super::Source;
use super::namer::stem;
use super::operations::pure;
use super::overrun::checked_loop;
use crate::ir::{Graph, Id, LoopParts, Op, Region, Type};
use crate::loops::{Builder, Expr, operations_of};
use std::collections::{BTreeSet, HashMap};
use tile_abi::{MAX_TURNS, Scalar};

/// An expression of more operations than this gets a name.
const MAX_UNNAMED: usize = 6;
/// The turns of a loop that may be partly unrolled, and how many of them it then takes at once.
const MAX_SHORT: usize = 1024;
const MAX_COPIES: usize = 64;

/// Gives the nodes whose meaning depends on where the code stands, from their operands. For a checked loop it gives
/// whether anything will be made of the result there.
pub type Leaf<'a> = dyn FnMut(&mut Builder, Id, &[Expr]) -> Expr + 'a;

/// Writes what `roots` need, and gives an expression for each.
pub fn write(b: &mut Builder, graph: &Graph, source: &Source, roots: &[Id], leaf: &mut Leaf) -> Vec<Expr> {
    let mut uses = HashMap::new();
    let nodes = graph.reachable(roots, false);
    let copies = copies_of_turns(graph, &nodes);
    let needed = nodes.into_iter().filter(|&id| !matches!(graph[id].op, Op::Fold(_)));
    for &id in needed.flat_map(|id| &graph[id].operands).chain(roots) {
        *uses.entry(id).or_insert(0) += 1;
    }
    Scope { graph, source, leaf, uses, copies, written: HashMap::new(), order: Vec::new(), open: Vec::new() }
        .write(b, roots)
}

/// A thread's turns are limited. Where the loops among `nodes` have too many, each innermost one that is short takes
/// several of the author's at once, and this says how many.
fn copies_of_turns(graph: &Graph, nodes: &[Id]) -> HashMap<Id, usize> {
    // By the loop that they are directly inside, which comes after them.
    let (mut turns, mut innermost) = (HashMap::<_, usize>::new(), Vec::new());
    for &id in nodes {
        let Op::Loop(region, _) = graph[id].op else { continue };
        let count = graph.as_constant(graph[id].operands[0]).filter(|_| !graph.is_checked(id)).unwrap_or(1) as usize;
        let inside = turns.get(&Some(region)).copied();
        innermost.extend((inside.is_none() && count <= MAX_SHORT).then_some((id, count)));
        let total = turns.entry(graph.regions(id).iter().copied().max()).or_default();
        *total = total.saturating_add(count.saturating_mul(inside.unwrap_or(0).saturating_add(1)));
    }
    let copies = turns.get(&None).map_or(1, |turns| turns.div_ceil(MAX_TURNS).min(MAX_COPIES));
    innermost.into_iter().map(|(id, count)| (id, copies.min(count))).filter(|&(_, copies)| copies > 1).collect()
}

enum Written {
    /// With the number of its operations that have no name.
    Value(Expr, usize),
    /// The variables of a loop.
    Several(Vec<Expr>),
}

struct Scope<'a, 'b> {
    graph: &'a Graph,
    source: &'a Source,
    leaf: &'a mut Leaf<'b>,
    uses: HashMap<Id, usize>,
    copies: HashMap<Id, usize>,
    written: HashMap<Id, Written>,
    /// Its keys, in the order that they came.
    order: Vec<Id>,
    /// The loops that the code is in.
    open: Vec<Region>,
}

impl Scope<'_, '_> {
    fn write(&mut self, b: &mut Builder, roots: &[Id]) -> Vec<Expr> {
        let graph = self.graph;
        let (mut needed, mut pending) = (BTreeSet::new(), roots.to_vec());
        while let Some(id) = pending.pop() {
            if !self.written.contains_key(&id) && !matches!(graph[id].op, Op::Fold(_)) && needed.insert(id) {
                pending.extend(&graph[id].operands);
            }
        }
        // What changes from turn to turn is left to its loop, and all else is made before that.
        needed.retain(|&id| graph.regions(id).iter().all(|region| self.open.contains(region)));
        for id in needed {
            let written = match graph[id].op {
                Op::Loop(region, _) => Written::Several(self.write_loop(b, id, region)),
                _ => self.write_node(b, id),
            };
            self.note(id, written);
        }
        roots.iter().map(|&root| self.value(root).expect("a root is a scalar").0).collect()
    }

    fn note(&mut self, id: Id, written: Written) {
        self.written.insert(id, written);
        self.order.push(id);
    }

    /// What `body` writes is out of scope after it.
    fn in_block(&mut self, body: impl FnOnce(&mut Self)) {
        let before = self.order.len();
        body(self);
        self.order.drain(before..).for_each(|id| _ = self.written.remove(&id));
    }

    fn value(&self, id: Id) -> Option<(Expr, usize)> {
        if let &Written::Value(value, size) = self.written.get(&id)? { Some((value, size)) } else { None }
    }

    fn write_node(&mut self, b: &mut Builder, id: Id) -> Written {
        let (graph, node) = (self.graph, &self.graph[id]);
        let (operands, sizes): (Vec<_>, Vec<_>) =
            node.operands.iter().filter_map(|&operand| self.value(operand)).unzip();
        let from = node.operands.first().map_or(node.ty, |&operand| graph[operand].ty);
        let value = match (node.op, node.operands.first().and_then(|whole| self.written.get(whole))) {
            (Op::Field(field), Some(Written::Several(variables))) => return Written::Value(variables[field], 0),
            (op, _) => pure(op, node.ty, from, &operands).unwrap_or_else(|| (self.leaf)(b, id, &operands)),
        };
        if !operands.is_empty() {
            b.count_work(value.callee().map_or(1, |name| operations_of(&name)));
        }
        let size = 1 + sizes.iter().sum::<usize>();
        let is_given = matches!(node.op, Op::Constant(_) | Op::Argument(_) | Op::Uniform(_) | Op::Flag(_));
        let is_shared = self.uses[&id] > 1 && !operands.is_empty();
        if is_given || (graph.name(id).is_none() && !is_shared && size <= MAX_UNNAMED && node.ty != Type::Several) {
            return Written::Value(value, size);
        }
        self.source.quote(b, graph.line_of(id));
        Written::Value(b.snapshot(&self.name(id), value), 0)
    }

    fn name(&self, id: Id) -> String {
        stem(self.graph.name(id).unwrap_or("value")) + "_"
    }

    fn write_loop(&mut self, b: &mut Builder, id: Id, region: Region) -> Vec<Expr> {
        let LoopParts { count, stops, carried, initial, stopped, next } = self.graph.loop_parts(id);
        self.source.quote(b, self.graph.line_of(id));
        let initial = self.write(b, &initial);
        let variables: Vec<_> = carried.iter().zip(initial).map(|(&id, value)| b.var(&self.name(id), value)).collect();
        let is_wanted = self.graph.is_checked(id).then(|| (self.leaf)(b, id, &[]));
        let is_unrolled = matches!(self.graph[count].op, Op::Uniform(Scalar::Unroll(_)));
        let count = match self.graph.as_constant(count) {
            _ if is_wanted.is_some() => self.write(b, &[count])[0],
            Some(count) => Expr::count(count as usize),
            None => (self.leaf)(b, count, &[]),
        };
        let hand_on = |this: &mut Self, b: &mut Builder, values: &[Id]| {
            let changed = (0..values.len()).filter(|&field| values[field] != carried[field]);
            let values = this.write(b, values);
            changed.for_each(|field| b.assign(variables[field], values[field]));
        };
        let take_turn = |this: &mut Self, b: &mut Builder| {
            for (&id, &variable) in carried.iter().zip(&variables) {
                let value = b.snapshot(&this.name(id), variable);
                this.note(id, Written::Value(value, 0));
            }
            if this.graph.as_constant(stops) != Some(0) {
                let stops = this.write(b, &[stops])[0];
                b.when(stops, |b| {
                    this.in_block(|this| hand_on(this, b, &stopped));
                    b.leave();
                });
            }
            hand_on(this, b, &next);
        };
        self.open.push(region);
        let copies = self.copies.get(&id).copied().zip(count.as_integer());
        let mut turn = |b: &mut Builder| self.in_block(|this| take_turn(this, b));
        match (is_wanted, copies) {
            (Some(is_wanted), _) => checked_loop(b, count, is_wanted, turn),
            (None, Some((copies, count))) => {
                let (rounds, rest) = ((count as usize).div_ceil(copies), count as usize % copies);
                b.repeat("round", Expr::count(rounds), |b, round| {
                    for copy in 0..copies {
                        let is_past_end = Expr::from(rest > 0 && copy == rest).and(round.eq(Expr::count(rounds - 1)));
                        b.when(is_past_end, Builder::leave);
                        turn(b);
                    }
                });
            }
            (None, None) if is_unrolled => {
                // A round is one turn already. The others still count, or far longer folds would be left to one thread.
                b.count_turns(count - 1);
                b.each("turn", count, |b, _| turn(b));
            }
            (None, None) => b.repeat("turn", count, |b, _| turn(b)),
        }
        self.open.pop();
        variables
    }
}
