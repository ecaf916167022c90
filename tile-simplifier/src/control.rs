//! Runs naga's branches and loops on symbols.

use crate::evaluate::{Evaluator, Frame, Value};
use crate::program::{Block, Id, Node, Op, Statement};
use crate::{Result, unsupported};
use naga::{BinaryOperator, Expression, Scalar};
use std::collections::BTreeSet;
use std::rc::Rc;

/// A branch of at most this many pure operations becomes a `select`.
const MAX_SPECULATED: usize = 16;

/// How a block ends.
pub enum Flow {
    Next,
    Break,
    Return(Option<Value>),
}

/// A variable of the source that a loop changes.
#[derive(Clone)]
pub struct Carried {
    variable: usize,
    /// The program's variables that hold it, and what they held at the top of the turn.
    holders: Value,
    before: Value,
}

/// One side of a branch, once it has run.
struct Side {
    block: Block,
    variables: Vec<Value>,
    goes_on: bool,
}

impl<'a> Evaluator<'a> {
    pub fn block(&mut self, frame: &mut Frame<'a>, block: &'a [naga::Statement]) -> Result<Flow> {
        for statement in block {
            let flow = match statement {
                naga::Statement::Block(inner) => self.block(frame, inner)?,
                naga::Statement::If { condition, accept, reject } => {
                    let condition = self.node(frame, *condition)?;
                    match self.program.bits(condition) {
                        Some(holds) => self.block(frame, if holds == 1 { accept } else { reject })?,
                        None => self.branch(frame, condition, [accept, reject])?,
                    }
                }
                naga::Statement::Loop { body, continuing, break_if: None } => match self.unrolls(frame, body)? {
                    true => self.unroll(frame, [body, continuing])?,
                    false => self.keep_loop(frame, [body, continuing])?,
                },
                naga::Statement::Break => {
                    if let Some(Some(carried)) = self.loops.last().cloned() {
                        self.hand_on(&carried);
                        self.program.block.push(Statement::Break);
                    }
                    Flow::Break
                }
                naga::Statement::Return { value } => {
                    self.program.block.extend(frame.is_entry.then_some(Statement::Return));
                    Flow::Return(value.map(|value| self.value(frame, value)).transpose()?)
                }
                effect => self.effect(frame, effect).map(|()| Flow::Next)?,
            };
            if !matches!(flow, Flow::Next) {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    fn side(&mut self, frame: &mut Frame<'a>, block: &'a naga::Block) -> Result<Side> {
        let (before, outer) = (self.variables.clone(), std::mem::take(&mut self.program.block));
        let goes_on = match self.block(frame, block)? {
            Flow::Next => true,
            Flow::Break if matches!(self.loops.last(), Some(Some(_))) => false,
            Flow::Return(_) if frame.is_entry => false,
            _ => return unsupported("an early way out of a function or of an unrolled loop"),
        };
        Ok(Side {
            block: self.program.close(outer),
            variables: std::mem::replace(&mut self.variables, before),
            goes_on,
        })
    }

    fn branch(&mut self, frame: &mut Frame<'a>, condition: Id, blocks: [&'a naga::Block; 2]) -> Result<Flow> {
        let (mut accept, mut reject) = (self.side(frame, blocks[0])?, self.side(frame, blocks[1])?);
        if !accept.goes_on || !reject.goes_on {
            // What goes on stands after the branch, so that its values stay in scope.
            let (condition, leaving, staying) = if accept.goes_on {
                (self.program.not(condition), reject, accept)
            } else {
                (condition, accept, reject)
            };
            if !staying.goes_on {
                return unsupported("a branch whose sides both leave");
            }
            self.program.block.push(Statement::If { condition, accept: leaving.block, reject: Block::new() });
            self.program.splice(staying.block);
            self.variables = staying.variables;
            return Ok(Flow::Next);
        }

        let is_pure = |statement: &Statement| matches!(statement, Statement::Let(id) if self.program[*id].op.is_pure());
        let is_speculated = accept.block.len() + reject.block.len() <= MAX_SPECULATED
            && accept.block.iter().chain(&reject.block).all(is_pure);
        let program = &mut self.program;
        if is_speculated {
            program.splice(std::mem::take(&mut accept.block));
            program.splice(std::mem::take(&mut reject.block));
        }
        let mut join = |accepted: Id, rejected: Id| {
            if is_speculated {
                return program.add(Op::Select, program[accepted].ty, &[rejected, accepted, condition]);
            }
            let first = [rejected, accepted].into_iter().find(|&id| program.is_in_scope(id));
            let first = first.unwrap_or_else(|| program.zero(program[accepted].ty));
            let variable = program.declare(first);
            for (block, value) in [(&mut accept.block, accepted), (&mut reject.block, rejected)] {
                block.extend((value != first).then_some(Statement::Assign { variable, value }));
            }
            variable
        };
        self.variables = accept.variables.iter().zip(&reject.variables).map(|(a, b)| merge(a, b, &mut join)).collect();
        if !is_speculated {
            self.program.block.push(Statement::If { condition, accept: accept.block, reject: reject.block });
        }
        Ok(Flow::Next)
    }

    /// naga opens the body of `for (..; counter < bound; ..)` with the test.
    fn unrolls(&mut self, frame: &mut Frame<'a>, body: &'a naga::Block) -> Result<bool> {
        let test = body.iter().enumerate().find_map(|(index, statement)| match *statement {
            naga::Statement::If { condition, .. } => Some((index, &frame.expressions[condition])),
            _ => None,
        });
        let Some((index, &Expression::Binary { op: BinaryOperator::Less, right, .. })) = test else {
            return unsupported("a loop that is not counted");
        };
        self.block(frame, &body[..index])?;
        let bound = self.node(frame, right)?;
        let is_wanted = |turns: u32| self.program[bound].ty.scalar == Scalar::I32 || turns <= 1;
        Ok(self.program.bits(bound).is_some_and(is_wanted) && !breaks(&body[index + 1..]))
    }

    fn unroll(&mut self, frame: &mut Frame<'a>, [body, continuing]: [&'a naga::Block; 2]) -> Result<Flow> {
        self.loops.push(None);
        let flow = loop {
            match self.block(frame, body)? {
                Flow::Next => self.block(frame, continuing)?,
                Flow::Break => break Flow::Next,
                returned => break returned,
            };
        };
        self.loops.pop();
        Ok(flow)
    }

    fn keep_loop(&mut self, frame: &mut Frame<'a>, blocks: [&'a naga::Block; 2]) -> Result<Flow> {
        let mut changed = BTreeSet::new();
        blocks.iter().for_each(|block| find_changed(frame, block, &mut changed));
        let program = &mut self.program;
        let declare = |&variable: &usize| map(&self.variables[variable], &mut |value| program.declare(value));
        let holders: Vec<_> = changed.iter().map(declare).collect();

        let outer = std::mem::take(&mut program.block);
        let mut snapshot = |id: Id| program.unique(Node { op: Op::Snapshot, ty: program[id].ty, operands: vec![id] });
        let carry = |(variable, holders)| Carried { variable, before: map(&holders, &mut snapshot), holders };
        let carried: Vec<_> = changed.into_iter().zip(holders).map(carry).collect();
        carried.iter().for_each(|carried| self.variables[carried.variable] = carried.before.clone());
        self.loops.push(Some(carried.clone()));
        match self.block(frame, blocks[0])? {
            Flow::Next => self.block(frame, blocks[1]).map(|_| self.hand_on(&carried))?,
            Flow::Break => {}
            Flow::Return(_) => return unsupported("a loop that always returns"),
        }
        self.loops.pop();
        let body = self.program.close(outer);
        self.program.block.push(Statement::Loop(body));
        carried.into_iter().for_each(|carried| self.variables[carried.variable] = carried.holders);
        Ok(Flow::Next)
    }

    /// Writes what has changed in this turn to the variables that carry it.
    fn hand_on(&mut self, carried: &[Carried]) {
        for Carried { variable, before, .. } in carried {
            merge(before, &self.variables[*variable], &mut |snapshot, value| {
                let variable = self.program[snapshot].operands[0];
                self.program.block.push(Statement::Assign { variable, value });
                value
            });
        }
    }
}

/// Joins the nodes in which two values of one type differ.
fn merge(a: &Value, b: &Value, join: &mut impl FnMut(Id, Id) -> Id) -> Value {
    match (a, b) {
        (&Value::Node(a), &Value::Node(b)) if a != b => Value::Node(join(a, b)),
        (Value::Parts(a), Value::Parts(b)) if !Rc::ptr_eq(a, b) => {
            Value::Parts(Rc::new(a.iter().zip(b.iter()).map(|(a, b)| merge(a, b, join)).collect()))
        }
        _ => a.clone(),
    }
}

fn map(value: &Value, change: &mut impl FnMut(Id) -> Id) -> Value {
    match value {
        Value::Node(id) => Value::Node(change(*id)),
        Value::Parts(parts) => Value::Parts(Rc::new(parts.iter().map(|part| map(part, change)).collect())),
        pointer => pointer.clone(),
    }
}

fn breaks(block: &[naga::Statement]) -> bool {
    block.iter().any(|statement| match statement {
        naga::Statement::Block(inner) => breaks(inner),
        naga::Statement::If { accept, reject, .. } => breaks(accept) || breaks(reject),
        other => matches!(other, naga::Statement::Break),
    })
}

/// The private variables that a block stores to, or lends to a function.
fn find_changed(frame: &Frame, block: &naga::Block, changed: &mut BTreeSet<usize>) {
    for statement in block {
        match statement {
            naga::Statement::Store { pointer, .. } => changed.extend(frame.root(*pointer)),
            naga::Statement::Call { arguments, .. } => {
                changed.extend(arguments.iter().filter_map(|&it| frame.root(it)))
            }
            naga::Statement::Block(inner) => find_changed(frame, inner, changed),
            naga::Statement::If { accept: a, reject: b, .. } | naga::Statement::Loop { body: a, continuing: b, .. } => {
                [a, b].into_iter().for_each(|inner| find_changed(frame, inner, changed));
            }
            _ => {}
        }
    }
}
