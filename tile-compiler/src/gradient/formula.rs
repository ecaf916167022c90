//! Nodes with Rust's operators, so that a derivative reads as its formula.

use crate::ir::{Binary, Graph, Id, Op, Type, Unary};
use std::cell::RefCell;
use std::ops;

pub struct Formulas<'g>(RefCell<&'g mut Graph>);

#[derive(Clone, Copy)]
pub struct Term<'f, 'g> {
    formulas: &'f Formulas<'g>,
    pub id: Id,
}

impl<'g> Formulas<'g> {
    pub fn new(graph: &'g mut Graph) -> Self {
        Self(RefCell::new(graph))
    }

    pub fn of(&self, id: Id) -> Term<'_, 'g> {
        Term { formulas: self, id }
    }

    pub fn float(&self, value: f32) -> Term<'_, 'g> {
        self.make(|graph| graph.float(value))
    }

    pub fn make(&self, make: impl FnOnce(&mut Graph) -> Id) -> Term<'_, 'g> {
        self.of(make(&mut self.0.borrow_mut()))
    }
}

impl Term<'_, '_> {
    pub fn unary(self, op: Unary) -> Self {
        self.formulas.make(|graph| graph.unary(op, self.id))
    }

    pub fn binary(self, op: Binary, other: Self) -> Self {
        let (graph, one) = (&self.formulas.0, Some(1.0_f32.to_bits().into()));
        let is_one = |term: Self| graph.borrow()[term.id].ty == Type::F32 && graph.borrow().as_constant(term.id) == one;
        match op {
            Binary::Mul | Binary::Div if is_one(other) => self,
            Binary::Mul if is_one(self) => other,
            _ => self.formulas.make(|graph| graph.binary(op, self.id, other.id)),
        }
    }

    /// A function of the WGSL library that gives a float.
    pub fn call(self, function: &'static str, other: Option<Self>) -> Self {
        let operands = Vec::from_iter([self].into_iter().chain(other).map(|term| term.id));
        self.formulas.make(|graph| graph.named(function, &operands))
    }

    pub fn is_sign_negative(self) -> Self {
        self.formulas.make(|graph| graph.add(Op::Named("is_sign_negative"), Type::Bool, &[self.id]))
    }

    pub fn lt(self, other: Self) -> Self {
        self.binary(Binary::Lt, other)
    }

    pub fn le(self, other: Self) -> Self {
        self.binary(Binary::Le, other)
    }

    pub fn eq(self, other: Self) -> Self {
        self.binary(Binary::Eq, other)
    }

    pub fn select(self, then: Self, otherwise: Self) -> Self {
        self.formulas.make(|graph| graph.select(self.id, then.id, otherwise.id))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl ops::$operator for Term<'_, '_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.binary(Binary::$op, other)
            }
        }

        impl ops::$operator<f32> for Term<'_, '_> {
            type Output = Self;

            fn $method(self, other: f32) -> Self {
                self.binary(Binary::$op, self.formulas.float(other))
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or);

impl ops::Neg for Term<'_, '_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

impl ops::Not for Term<'_, '_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Unary::Not)
    }
}
