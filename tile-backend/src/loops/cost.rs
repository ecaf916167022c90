//! Derives what a module costs, as formulas over its numbers.

use super::expr::Node;
use super::{Block, Expr, Function, Global, Statement};
use crate::layout::{Callee, Unrolling};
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
        let mut costs = Vec::new();
        for function in functions {
            let cost = Meter { measure, callees: &costs }.block(&function.body);
            costs.push((function.name.as_str(), cost));
        }
        formula(costs.pop().map_or(0.into(), |(_, cost)| cost), true).expect("a loop's count is made of numbers")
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
    callees: &'a [(&'a str, Expr)],
}

impl Meter<'_> {
    fn block(&self, block: &Block) -> Expr {
        block.iter().fold(0.into(), |cost: Expr, statement| cost + self.statement(statement))
    }

    fn statement(&self, statement: &Statement) -> Expr {
        match *statement {
            Statement::Let(_, value)
            | Statement::Var(_, value)
            | Statement::Assign(_, _, value)
            | Statement::Call(value)
            | Statement::Return(Some(value)) => self.calls(value),
            Statement::If { condition, ref then, ref otherwise } => match formula(condition, false) {
                Some(_) => condition * self.block(then) + !condition * self.block(otherwise),
                None => self.calls(condition) + self.block(then) + self.block(otherwise),
            },
            Statement::For { to, is_unrolled, ref body, .. } => match (self.measure, is_unrolled) {
                // The test that ends a loop is a turn to lavapipe.
                (Measure::Turns, true) => Unrolling::rolled() + to * (Unrolling::rolled() + self.block(body)),
                (Measure::Turns, false) => to * (self.block(body) + 1) + 1,
                (Measure::Operations, true) => to * self.block(body),
                (Measure::Operations, false) => self.block(body),
            },
            Statement::Work(operations) if self.measure == Measure::Operations => Expr::count(operations),
            _ => 0.into(),
        }
    }

    fn calls(&self, expr: Expr) -> Expr {
        let own = match &*expr.node() {
            Node::Call(name, _) if tile_abi::Function::is_callee(name) => match self.measure {
                Measure::Turns => Callee::turns().of(name),
                Measure::Operations => Callee::operations().of(name),
            },
            Node::Call(name, _) if let Some(&(_, cost)) = self.callees.iter().find(|(other, _)| other == name) => cost,
            _ => 0.into(),
        };
        expr.operands().into_iter().fold(own, |cost, operand| cost + self.calls(operand))
    }
}

/// `None` if it depends on more than the module's constants, or with `at_launch` its uniforms too.
fn formula(expr: Expr, at_launch: bool) -> Option<String> {
    let of = |operand| formula(operand, at_launch);
    Some(match &*expr.node() {
        Node::Integer(value @ 0..) => value.to_string(),
        Node::Bool(value) => u8::from(*value).to_string(),
        Node::Number { name, class, axis: None } if at_launch || *class == Class::Constant => name.clone(),
        Node::Unary("!", a) => format!("{} 0 ==", of(*a)?),
        Node::Binary("&&", a, b) => format!("{} {} *", of(*a)?, of(*b)?),
        Node::Binary(operator @ ("+" | "-" | "*" | "/" | "==" | "<"), a, b) => {
            format!("{} {} {operator}", of(*a)?, of(*b)?)
        }
        _ => return None,
    })
}
