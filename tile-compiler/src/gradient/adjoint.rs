//! The sweep that takes gradients from the stores back to the inputs.

use super::formula::Formulas;
use super::lanes::{Share, share};
use super::{Deriver, Part};
use crate::front::{CUSTOM, CustomCall};
use crate::ir::{Binary, Combiner, Dims, Fold, FoldKind, Id, Node, Op, Over, Store, Type, Unary};
use std::collections::BTreeMap;
use tile_abi::{Memory, Scalar};

/// The gradient of a node, at each point of its dimensions. It is zero unless all its guards hold. They are applied last,
/// so that a branch that is not taken gives no NaN, whatever its own derivative is there.
#[derive(Clone)]
pub struct Adjoint {
    pub value: Id,
    pub guards: Vec<Id>,
}

impl From<Id> for Adjoint {
    fn from(value: Id) -> Self {
        Self { value, guards: Vec::new() }
    }
}

/// What a node gets from one user, at each point of `dims`.
pub struct Flow {
    pub to: Id,
    pub adjoint: Adjoint,
    pub dims: Dims,
}

pub type Adjoints = BTreeMap<Id, Adjoint>;

impl<'a> Deriver<'a> {
    pub(super) fn sweep(&mut self, stores: &[Store]) -> syn::Result<()> {
        let (mut pending, mut flows) = (Adjoints::new(), Vec::new());
        for store in stores {
            flows.extend(self.seed(store)?);
        }
        loop {
            for Flow { to, adjoint, dims } in flows {
                if self.is_active(to) {
                    let adjoint = self.summed(adjoint, dims.without(self.graph.dims(to)));
                    self.accumulate(&mut pending, to, adjoint);
                }
            }
            let Some((id, adjoint)) = pending.pop_last() else { return Ok(()) };
            flows = self.flows(id, adjoint, &mut pending)?;
        }
    }

    fn seed(&mut self, &Store { memory, dims, value, line }: &Store) -> syn::Result<Option<Flow>> {
        let Memory::Param(param) = memory else { unreachable!("the front end stores only to parameters") };
        let Some(gradient) = self.gradient_of_output(param).map(Memory::Param) else { return Ok(None) };
        self.graph.line = line;
        Ok(Some(match self.graph.as_scatter(value) {
            None => Flow { to: value, adjoint: self.graph.add(Op::Load(gradient, dims), Type::F32, &[]).into(), dims },
            Some(scattered) if scattered.combiner == Combiner::Add => {
                let value = self.graph.add(Op::Read(gradient), Type::F32, &scattered.place);
                Flow { to: scattered.value, adjoint: Adjoint { value, guards: vec![scattered.wanted] }, dims }
            }
            Some(scattered) if self.is_active(scattered.value) => {
                let why = "which value wins depends on what the tensor held, so a scatter's gradient is derived only for `add`";
                return self.refuse(value, &format!("{why}: call `stop_gradient()` on the values"));
            }
            Some(_) => return Ok(None),
        }))
    }

    /// The same through code that runs once a lane, as far as the nodes that are not `is_inside` and what it reads.
    pub(super) fn sweep_lane(
        &mut self,
        root: Id,
        adjoint: Adjoint,
        is_inside: impl Fn(&Self, Id) -> bool,
    ) -> syn::Result<Adjoints> {
        let (mut pending, mut reached) = (Adjoints::from([(root, adjoint)]), Adjoints::new());
        while let Some((id, adjoint)) = pending.pop_last() {
            self.find_levels(id);
            match (self.is_active(id), is_inside(self, id), self.graph[id].op) {
                (false, ..) => {}
                (_, false, _) | (_, _, Op::Tap(..) | Op::Argument(_) | Op::Carried(..)) => {
                    _ = reached.insert(id, adjoint)
                }
                (_, _, Op::Read(_)) => {
                    let why = "no gradient is derived for a `gather` whose indices change in a loop or over taps";
                    return self
                        .refuse(id, &format!("{why}: give the turns a dimension, or call `stop_gradient()` on it"));
                }
                _ => {
                    for flow in self.flows(id, adjoint, &mut pending)? {
                        self.accumulate(&mut pending, flow.to, flow.adjoint);
                    }
                }
            }
        }
        Ok(reached)
    }

    /// The results of one fold or call are taken together, so this may take others out of `pending`.
    fn flows(&mut self, id: Id, adjoint: Adjoint, pending: &mut Adjoints) -> syn::Result<Vec<Flow>> {
        let (Node { op, operands, .. }, dims) = (self.graph[id].clone(), self.graph.dims(id));
        self.graph.line = self.graph.line_of(id);
        let part = match op {
            Op::Load(Memory::Param(param), _) => (param, Part::Loaded(self.settled(&adjoint))),
            Op::Read(Memory::Param(param)) => {
                (param, Part::Gathered { indices: operands, term: self.settled(&adjoint), dims })
            }
            Op::Fold(fold) => return self.through_fold(id, fold, adjoint),
            Op::Field(field) if matches!(self.graph[operands[0]].op, Op::Loop(..)) => {
                return self.through_loop(operands[0], field, &adjoint);
            }
            Op::Field(_) => {
                let is_sibling = |other: &Id, _: &mut _| self.graph[*other].operands == operands;
                let fields = Vec::from_iter(pending.extract_if(.., is_sibling).chain([(id, adjoint)]));
                return self.through_combiner(operands[0], &fields);
            }
            Op::Named(CUSTOM) => return self.through_call(id, adjoint, pending),
            _ => return self.through_lane(id, &operands, &adjoint),
        };
        self.parts.push(part);
        Ok(Vec::new())
    }

    fn through_lane(&mut self, id: Id, operands: &[Id], adjoint: &Adjoint) -> syn::Result<Vec<Flow>> {
        let mut flows = Vec::new();
        for (index, &to) in operands.iter().enumerate().filter(|&(_, &to)| self.is_active(to)).collect::<Vec<_>>() {
            match share(&mut self.graph, id, index, adjoint.value) {
                Share::Some(value, guard) => {
                    let guards = adjoint.guards.iter().copied().chain(guard).collect();
                    flows.push(Flow { to, adjoint: Adjoint { value, guards }, dims: self.graph.dims(id) });
                }
                Share::None => {}
                Share::Unknown => {
                    let is_of_bits = self.graph[to].ty.is_integer();
                    let what = if is_of_bits { "a float that is made of another's bits" } else { "this" };
                    let fix =
                        "put it in a `#[tile_fn(backward = ..)]`, or call `stop_gradient()` on what it is made of";
                    return self.refuse(id, &format!("{what} has no derivative: {fix}"));
                }
            }
        }
        Ok(flows)
    }

    pub(super) fn call_of(&self, result: Id) -> &'a CustomCall {
        let gives = |call: &&CustomCall| call.results.iter().any(|&(own, _)| own == result);
        self.forward.notes.calls.iter().find(gives).expect("the front end notes each result that it marks")
    }

    fn through_call(&mut self, id: Id, adjoint: Adjoint, pending: &mut Adjoints) -> syn::Result<Vec<Flow>> {
        let call = self.call_of(id);
        let keeps_guards = call.results.len() == 1 && !call.is_on_tiles;
        let guards = if keeps_guards { adjoint.guards.clone() } else { Vec::new() };
        pending.insert(id, if keeps_guards { adjoint.value.into() } else { adjoint });
        let given = |&(result, seed): &(Id, Id)| match pending.remove(&result) {
            Some(adjoint) => (seed, self.settled(&adjoint)),
            None => (seed, self.graph.float(0.0)),
        };
        let (seeds, mut flows) = (Vec::from_iter(call.results.iter().map(given)), Vec::new());
        for argument in &call.arguments {
            let Some((gradient, dims)) = argument.gradient else {
                if self.is_active(argument.value) {
                    let fix = "pass it as a tile, or call `stop_gradient()` on it";
                    return self.refuse(id, &format!("a function on tiles gives no gradient to a scalar: {fix}"));
                }
                continue;
            };
            let value = self.graph.substitute(&[gradient], seeds.iter().copied().collect(), true)[0];
            let dims = if call.is_on_tiles { dims } else { self.graph.dims(id) };
            flows.push(Flow { to: argument.value, adjoint: Adjoint { value, guards: guards.clone() }, dims });
        }
        Ok(flows)
    }

    /// With its guards applied.
    pub(super) fn settled(&mut self, adjoint: &Adjoint) -> Id {
        let (holds, zero) = (self.graph.all(adjoint.guards.iter().copied()), self.graph.float(0.0));
        self.graph.select(holds, adjoint.value, zero)
    }

    fn accumulate(&mut self, pending: &mut Adjoints, to: Id, new: Adjoint) {
        let Some(old) = pending.remove(&to) else { return drop(pending.insert(to, new)) };
        let mut guards = Vec::from_iter(old.guards.iter().copied().filter(|guard| new.guards.contains(guard)));
        let [first, second] =
            [&old, &new].map(|it| self.graph.all(it.guards.iter().copied().filter(|guard| !guards.contains(guard))));
        let is_negation =
            |not: Id, of: Id| self.graph[not].op == Op::Unary(Unary::Not) && self.graph[not].operands == [of];
        let are_opposite = is_negation(first, second) || is_negation(second, first);
        let formulas = Formulas::new(&mut self.graph);
        let [first, second, a, b] = [first, second, old.value, new.value].map(|id| formulas.of(id));
        let value = if are_opposite {
            first.select(a, b)
        } else {
            guards.push((first | second).id);
            first.select(a, formulas.float(0.0)) + second.select(b, formulas.float(0.0))
        };
        pending.insert(to, Adjoint { value: value.id, guards });
    }

    fn summed(&mut self, Adjoint { value, guards }: Adjoint, along: Dims) -> Adjoint {
        let (inner, guards) = guards.into_iter().partition(|&guard| self.graph.dims(guard).overlaps(along));
        let term = self.settled(&Adjoint { value, guards: inner });
        Adjoint { value: self.sum_along(term, along), guards }
    }

    /// Factors that are the same along the dimensions are left outside the sum, which can then be taken before them.
    pub(super) fn sum_along(&mut self, mut term: Id, along: Dims) -> Id {
        let varying = along.without(along.without(self.graph.dims(term)));
        let mut outside = Vec::new();
        let varies = |this: &Self, id: Id| this.graph.dims(id).overlaps(varying);
        while varies(self, term) {
            let op = self.graph[term].op;
            term = match (op, &self.graph[term].operands[..]) {
                (Op::Unary(Unary::Neg), &[a]) => {
                    outside.push((op, None));
                    a
                }
                (Op::Binary(Binary::Mul | Binary::Div), &[a, b]) | (Op::Binary(Binary::Mul), &[b, a])
                    if !varies(self, b) =>
                {
                    outside.push((op, Some(b)));
                    a
                }
                _ => {
                    let fold = Fold { over: Over::Dims(varying), skips: false, kind: FoldKind::Sum };
                    self.graph.add(Op::Fold(fold), Type::F32, &[term])
                }
            };
        }
        for dim in along.without(varying).iter() {
            let length = self.graph.add(Op::Uniform(Scalar::Len(dim)), Type::I32, &[]);
            outside.push((Op::Binary(Binary::Mul), Some(self.graph.convert(length, Type::F32))));
        }
        let apply =
            |total, (op, other)| self.graph.add(op, Type::F32, &Vec::from_iter([total].into_iter().chain(other)));
        outside.into_iter().rev().fold(term, apply)
    }
}
