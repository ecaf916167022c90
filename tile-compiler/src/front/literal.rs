//! Integers without a suffix.
//!
//! Rust infers their types from any use, later ones too, while types here only flow forward. So that
//! the two cannot disagree in silence, the integers that Rust gives one type form a family, and a
//! family that is used as two types is refused.

use super::value::Value;
use super::{Evaluator, refuse};
use crate::ir::{Id, Type};
use proc_macro2::Span;
use quote::ToTokens;
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

const MAX_CHOICES: usize = 64;

#[derive(Clone)]
pub struct Literal {
    number: Number,
    family: Rc<Family>,
}

#[derive(Clone, PartialEq)]
enum Number {
    Known(i128),
    Either(Id, Rc<[Number; 2]>),
}

/// A node of a union-find forest. Only the root's facts count.
#[derive(Default)]
struct Family {
    parent: OnceCell<Rc<Family>>,
    descendants: Cell<usize>,
    ty: Cell<Option<Type>>,
    is_usize: Cell<bool>,
}

impl Number {
    fn choices(&self) -> Vec<i128> {
        match self {
            Self::Known(number) => vec![*number],
            Self::Either(_, choices) => choices.iter().flat_map(Self::choices).collect(),
        }
    }
}

fn fits(number: i128, ty: Type) -> bool {
    (ty.range().0.into()..=ty.range().1.into()).contains(&number)
}

impl Literal {
    pub fn new(number: i128) -> Self {
        Self { number: Number::Known(number), family: Rc::default() }
    }

    pub fn known(&self) -> Option<i128> {
        if let Number::Known(number) = self.number { Some(number) } else { None }
    }

    /// Another number of the same type.
    pub fn sibling(&self, number: i128) -> Self {
        Self { number: Number::Known(number), ..self.clone() }
    }

    fn root(&self) -> &Rc<Family> {
        std::iter::successors(Some(&self.family), |family| family.parent.get()).last().unwrap_or(&self.family)
    }

    /// The type that it has been used as, or else Rust's default.
    pub fn ty(&self) -> Type {
        self.root().ty.get().unwrap_or(Type::I32)
    }

    pub fn use_as_usize(&self) {
        self.root().is_usize.set(true);
    }

    pub fn join(&self, other: &Self) {
        let mut roots = [self.root(), other.root()];
        roots.sort_by_key(|root| root.descendants.get());
        let [child, root] = roots;
        if !Rc::ptr_eq(child, root) && child.parent.set(root.clone()).is_ok() {
            root.descendants.set(root.descendants.get() + child.descendants.get() + 1);
            root.ty.set(root.ty.get().or(child.ty.get()));
            root.is_usize.set(root.is_usize.get() || child.is_usize.get());
        }
    }

    /// A type that holds it, for a use whose result is the same in any such type.
    fn holder(&self) -> Type {
        if self.number.choices().into_iter().all(|number| fits(number, self.ty())) { self.ty() } else { Type::I64 }
    }
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn typed_literal(&mut self, literal: &Literal, ty: Type, tokens: &dyn ToTokens) -> syn::Result<Id> {
        match literal.root().ty.replace(Some(ty)) {
            Some(earlier) if earlier != ty => refuse(
                tokens,
                format_args!(
                    "expected `{ty}`, but an earlier use made this integer `{earlier}`: give its literal a suffix, as in `1_{ty}`"
                ),
            ),
            _ => self.number_node(&literal.number, ty, tokens),
        }
    }

    fn number_node(&mut self, number: &Number, ty: Type, tokens: &dyn ToTokens) -> syn::Result<Id> {
        match number {
            &Number::Known(number) if fits(number, ty) => Ok(self.graph.constant(ty, number as i64)),
            Number::Known(number) => refuse(tokens, does_not_fit(*number, ty.name())),
            Number::Either(condition, choices) => {
                let then = self.number_node(&choices[0], ty, tokens)?;
                let otherwise = self.number_node(&choices[1], ty, tokens)?;
                Ok(self.graph.select(*condition, then, otherwise))
            }
        }
    }

    /// A scalar whose value alone matters, as for a cast or a shift amount. A literal stays free.
    pub(super) fn any_scalar(&mut self, value: &Value, tokens: &dyn ToTokens) -> syn::Result<Id> {
        match value {
            Value::Literal(literal) => self.number_node(&literal.number, literal.holder(), tokens),
            _ => self.scalar(value, tokens),
        }
    }

    /// Two scalars to compare. Literals stay free.
    pub(super) fn comparable(
        &mut self,
        a: (&Value, &dyn ToTokens),
        b: (&Value, &dyn ToTokens),
    ) -> syn::Result<[Id; 2]> {
        let (Value::Literal(first), Value::Literal(second)) = (a.0, b.0) else { return self.alike(a, b) };
        first.join(second);
        let ty = if first.holder() == second.holder() { first.holder() } else { Type::I64 };
        Ok([self.number_node(&first.number, ty, a.1)?, self.number_node(&second.number, ty, b.1)?])
    }

    /// `None` if there would be too many choices to keep without a type.
    pub(super) fn choose_literal(&self, condition: Id, then: &Literal, otherwise: &Literal) -> Option<Literal> {
        then.join(otherwise);
        let number = match self.graph.as_constant(condition) {
            Some(0) => otherwise.number.clone(),
            None if then.number != otherwise.number => {
                Number::Either(condition, Rc::new([then.number.clone(), otherwise.number.clone()]))
            }
            _ => then.number.clone(),
        };
        (number.choices().len() <= MAX_CHOICES).then(|| Literal { number, ..then.clone() })
    }

    /// The result of an operator, which is checked once its type is settled.
    pub(super) fn computed_literal(&mut self, result: Literal, operator: Span) -> Value<'a> {
        self.computed.push((result.clone(), operator));
        Value::Literal(result)
    }

    /// The CPU runs arithmetic on literals as it is written, and would panic on overflow.
    pub(super) fn check_computed_literals(&self) -> syn::Result<()> {
        for (literal, operator) in &self.computed {
            let number = literal.known().unwrap_or(0);
            let (ty, fits) = match literal.root().is_usize.get() {
                true => ("usize", u32::try_from(number).is_ok()),
                false => (literal.ty().name(), fits(number, literal.ty())),
            };
            if !fits {
                return Err(syn::Error::new(*operator, does_not_fit(number, ty)));
            }
        }
        Ok(())
    }
}

fn does_not_fit(number: i128, ty: &str) -> String {
    format!("{number} does not fit `{ty}`: give the literal a suffix, as in `1_i64`")
}
