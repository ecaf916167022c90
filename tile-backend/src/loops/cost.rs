//! Derives what a module costs, as formulas over its numbers.

use super::expr::{Node, with_nodes};
use super::{Block, Expr, Function, Global, Statement};
use crate::layout::Unrolling;
use crate::numbers::Class;
use tile_abi::{Cost, Formula};

#[derive(Clone, Copy, PartialEq)]
enum Measure {
    Turns,
    Operations,
}

/// Of the last function.
pub fn of(functions: &[Function]) -> Cost {
    let [turns, operations] = [Measure::Turns, Measure::Operations].map(|measure| {
        let (mut callees, mut cost) = (Vec::new(), Expr::from(0));
        for function in functions {
            cost = Meter { measure, callees: &callees }.block(&function.body);
            if cost.as_integer() != Some(0) {
                callees.push((function.name.as_str(), cost));
            }
        }
        formula(cost, true).expect("a loop's count is made of numbers")
    });
    Cost { turns: Formula(turns.into()), operations: Formula(operations.into()) }
}

pub fn workgroup_bytes(globals: &[Global]) -> Formula {
    let bytes = globals.iter().fold(Expr::from(0), |bytes, global| match *global {
        // WebGPU counts each variable in units of 16 bytes.
        Global::Workgroup { words, length, .. } => bytes + (words * length).div_ceil(4.into()) * 16,
        Global::Storage { .. } => bytes,
    });
    Formula(formula(bytes, false).expect("an array's length is constant").into())
}

struct Meter<'a> {
    measure: Measure,
    /// Those that cost anything.
    callees: &'a [(&'a str, Expr)],
}

/// A cost whose plain numbers are added up, so that its formula has a term for each loop and not for each statement.
#[derive(Default)]
struct Sum {
    number: usize,
    terms: Vec<Expr>,
}

impl Sum {
    fn add(&mut self, cost: Expr) {
        match cost.as_integer() {
            Some(number) => self.number += number as usize,
            None => self.terms.push(cost),
        }
    }
}

impl Meter<'_> {
    fn block(&self, block: &Block) -> Expr {
        let mut sum = Sum::default();
        block.iter().for_each(|statement| self.statement(statement, &mut sum));
        sum.terms.into_iter().fold(Expr::count(sum.number), |cost, term| cost + term)
    }

    fn statement(&self, statement: &Statement, sum: &mut Sum) {
        match *statement {
            Statement::Let(_, value)
            | Statement::Var(_, value)
            | Statement::Assign(_, _, value)
            | Statement::Call(value)
            | Statement::Return(Some(value)) => self.calls(value, sum),
            Statement::Fill(ref components) => components.iter().for_each(|&(_, value)| self.calls(value, sum)),
            Statement::If { condition, ref then, ref otherwise } if formula(condition, false).is_some() => {
                sum.add(condition * self.block(then) + !condition * self.block(otherwise));
            }
            Statement::If { condition, ref then, ref otherwise } => {
                self.calls(condition, sum);
                then.iter().chain(otherwise).for_each(|statement| self.statement(statement, sum));
            }
            Statement::For { to, is_unrolled, ref body, .. } => sum.add(match (self.measure, is_unrolled) {
                // The test that ends a loop is a turn to lavapipe.
                (Measure::Turns, true) => Unrolling::rolled() + to * (Unrolling::rolled() + self.block(body)),
                (Measure::Turns, false) if formula(to, true).is_none() => self.block(body) + Unrolling::checked_turns(),
                (Measure::Turns, false) => to * (self.block(body) + 1) + 1,
                (Measure::Operations, true) => to * self.block(body),
                (Measure::Operations, false) => self.block(body),
            }),
            Statement::Turns(turns) if self.measure == Measure::Turns => sum.add(turns * Unrolling::rolled().eq(0)),
            Statement::Work(operations) if self.measure == Measure::Operations => sum.number += operations,
            _ => {}
        }
    }

    fn calls(&self, expr: Expr, sum: &mut Sum) {
        if self.callees.is_empty() {
            return;
        }
        with_nodes(|nodes| {
            nodes.walk(expr, &mut |node| {
                if let Node::Call(name, _) = node
                    && let Some(&(_, cost)) = self.callees.iter().find(|(other, _)| *other == name.as_str())
                {
                    sum.add(cost);
                }
            });
        });
    }
}

/// `None` if it depends on more than the module's constants, or with `at_launch` its uniforms too.
fn formula(expr: Expr, at_launch: bool) -> Option<String> {
    with_nodes(|nodes| {
        // A sum is as deep as it is long, so this does not recurse. Each operand comes with the words that follow it.
        let (mut text, mut pending) = (String::new(), vec![(Some(expr), "")]);
        while let Some((operand, after)) = pending.pop() {
            match operand.map(|operand| nodes.get(operand)) {
                None => {}
                Some(Node::Integer(value @ 0..)) => text += &format!("{value} "),
                Some(Node::Bool(value)) => text += if *value { "1 " } else { "0 " },
                Some(Node::Number { name, class, axis: None }) if at_launch || *class == Class::Constant => {
                    text = text + name + " ";
                }
                Some(&Node::Unary("!", a)) => {
                    pending.push((None, after));
                    pending.push((Some(a), "0 =="));
                    continue;
                }
                Some(&Node::Binary(operator @ ("+" | "*" | "-" | "/" | "==" | "<" | "&&"), a, b)) => {
                    pending.push((None, after));
                    pending.push((Some(b), if operator == "&&" { "*" } else { operator }));
                    pending.push((Some(a), ""));
                    continue;
                }
                _ => return None,
            }
            if !after.is_empty() {
                text = text + after + " ";
            }
        }
        text.pop();
        Some(text)
    })
}
