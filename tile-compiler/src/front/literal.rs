//! Integers without a suffix.
//!
//! Rust infers their types from any use, later ones too, while types here only flow forward. So that
//! the two cannot disagree in silence, the integers that Rust gives one type form a family, and a
//! family that is used as two types is refused.
//!
//! An integer that varies with the turn of a loop needs a type before its family has one. That type
//! is a guess, which is checked at the end, and put right in the next [attempt](super::attempts).

use super::value::Value;
use super::{Evaluator, refuse};
use crate::ir::{Binary, Id, Type};
use proc_macro2::Span;
use quote::ToTokens;
use std::cell::{Cell, OnceCell};
use std::rc::Rc;

const MAX_CHOICES: usize = 64;
pub const UNKNOWN_TYPE: &str = "the macro cannot tell this integer's type: convert it with `as i32` or `as u32`";

#[derive(Clone)]
pub struct Literal {
    number: Number,
    family: Rc<Family>,
    /// Whether it comes from a `usize` that is known only as a caller's arguments are. The Rust copy wraps those.
    wraps: bool,
}

#[derive(Clone, PartialEq)]
enum Number {
    Known(i128),
    Either(Id, Rc<[Number; 2]>),
    /// A node, whose type was guessed.
    Varying(Id),
}

/// A node of a union-find forest. Only the root's facts count.
#[derive(Default)]
struct Family {
    parent: OnceCell<Rc<Family>>,
    descendants: Cell<usize>,
    ty: Cell<Option<Type>>,
    is_usize: Cell<bool>,
    is_doubtful: Cell<bool>,
    is_foreign: Cell<bool>,
}

/// An integer that was made a node before its type was settled.
pub struct Guess {
    literal: Literal,
    ty: Type,
    span: Span,
    /// What an operator made of it.
    result: Option<Id>,
}

impl Guess {
    /// See [`Literal::doubt`].
    pub fn doubt(&self) {
        self.literal.doubt();
    }
}

impl Number {
    fn choices(&self) -> Vec<i128> {
        match self {
            Self::Known(number) => vec![*number],
            Self::Either(_, choices) => choices.iter().flat_map(Self::choices).collect(),
            Self::Varying(_) => Vec::new(),
        }
    }

    fn nodes(&self) -> Vec<Id> {
        match self {
            Self::Known(_) => Vec::new(),
            Self::Either(condition, choices) => choices.iter().flat_map(Self::nodes).chain([*condition]).collect(),
            Self::Varying(id) => vec![*id],
        }
    }
}

fn fits(number: i128, ty: Type) -> bool {
    (ty.range().0.into()..=ty.range().1.into()).contains(&number)
}

impl Literal {
    pub fn new(number: i128) -> Self {
        Self { number: Number::Known(number), family: Rc::default(), wraps: false }
    }

    pub fn known(&self) -> Option<i128> {
        if let Number::Known(number) = self.number { Some(number) } else { None }
    }

    pub fn varying(&self) -> Option<Id> {
        if let Number::Varying(id) = self.number { Some(id) } else { None }
    }

    /// Whether all that it can be is known, and in a range.
    pub fn is_within(&self, least: i64, most: i64) -> bool {
        self.varying().is_none() && self.number.choices().iter().all(|it| (least.into()..=most.into()).contains(it))
    }

    pub fn nodes(&self) -> Vec<Id> {
        self.number.nodes()
    }

    /// An integer of the same type that varies.
    pub fn with_node(&self, id: Id) -> Self {
        Self { number: Number::Varying(id), ..self.clone() }
    }

    /// Another number of the same type.
    pub fn sibling(&self, number: i128) -> Self {
        Self { number: Number::Known(number), ..self.clone() }
    }

    pub fn wraps(&self) -> bool {
        self.wraps
    }

    pub fn wrapping(self) -> Self {
        Self { wraps: true, ..self }
    }

    fn root(&self) -> &Rc<Family> {
        std::iter::successors(Some(&self.family), |family| family.parent.get()).last().unwrap_or(&self.family)
    }

    /// The type that it has been used as, or else Rust's default. A `usize` has 32 bits.
    pub fn ty(&self) -> Type {
        self.root().ty.get().unwrap_or(if self.is_usize() { Type::U32 } else { Type::I32 })
    }

    pub fn is_usize(&self) -> bool {
        self.root().is_usize.get()
    }

    pub fn use_as_usize(&self) {
        self.root().is_usize.set(true);
    }

    /// Notes that rustc may take its type from something that is not followed here.
    pub fn doubt(&self) {
        self.root().is_doubtful.set(true);
    }

    /// Notes that rustc does take its type from a constant outside or a narrow integer, so that `i32` is no default.
    pub fn make_foreign(&self) {
        self.doubt();
        self.root().is_foreign.set(true);
    }

    /// Whether rustc may compute with it in another type than that of its nodes. `i32` may be no more than the default.
    pub fn is_unsure(&self) -> bool {
        self.root().is_usize.get() || (self.root().is_doubtful.get() && self.ty() == Type::I32)
    }

    /// The type of its nodes, by the uses so far.
    fn node_type(&self) -> Type {
        if self.root().is_usize.get() { Type::U32 } else { self.ty() }
    }

    pub fn join(&self, other: &Self) {
        let mut roots = [self.root(), other.root()];
        roots.sort_by_key(|root| root.descendants.get());
        let [child, root] = roots;
        if !Rc::ptr_eq(child, root) && child.parent.set(root.clone()).is_ok() {
            root.descendants.set(root.descendants.get() + child.descendants.get() + 1);
            root.ty.set(root.ty.get().or(child.ty.get()));
            root.is_usize.set(root.is_usize.get() || child.is_usize.get());
            root.is_doubtful.set(root.is_doubtful.get() || child.is_doubtful.get());
            root.is_foreign.set(root.is_foreign.get() || child.is_foreign.get());
        }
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

    /// For a use that says nothing of its type.
    pub(super) fn default_literal(&mut self, literal: &Literal, tokens: &dyn ToTokens) -> syn::Result<Id> {
        if literal.root().is_foreign.get() && literal.root().ty.get().is_none() {
            return refuse(tokens, UNKNOWN_TYPE);
        }
        self.typed_literal(literal, literal.ty(), tokens)
    }

    fn number_node(&mut self, number: &Number, ty: Type, tokens: &dyn ToTokens) -> syn::Result<Id> {
        match number.choices().into_iter().find(|&number| !fits(number, ty)) {
            Some(number) => refuse(tokens, does_not_fit(number, ty.name())),
            None => Ok(self.wrapped(number, ty)),
        }
    }

    fn wrapped(&mut self, number: &Number, ty: Type) -> Id {
        match number {
            Number::Known(number) => self.graph.constant(ty, *number as i64),
            Number::Either(condition, choices) => {
                let [then, otherwise] = choices.each_ref().map(|choice| self.wrapped(choice, ty));
                self.graph.select(*condition, then, otherwise)
            }
            Number::Varying(id) => self.graph.convert(*id, ty),
        }
    }

    /// A type that holds some integers of one family, for a use whose result is the same in any such type.
    fn holder(&self, literals: &[&Literal]) -> Type {
        let ty = literals.iter().find_map(|it| it.varying()).map_or(literals[0].ty(), |id| self.graph[id].ty);
        let mut numbers = literals.iter().flat_map(|literal| literal.number.choices());
        if numbers.all(|number| fits(number, ty)) { ty } else { Type::I64 }
    }

    /// A node of the type that the literal is thought to have. It stays free.
    pub(super) fn guess_type(&mut self, literal: &Literal, span: Span) -> Id {
        let ty = self.choices.types.get(self.guesses.len()).copied().unwrap_or_else(|| literal.node_type());
        self.guesses.push(Guess { literal: literal.clone(), ty, span, result: None });
        self.wrapped(&literal.number, ty)
    }

    /// The same for two of one family.
    fn guess_types(&mut self, literals: [&Literal; 2], span: Span) -> [Id; 2] {
        literals[0].join(literals[1]);
        let [a, b] = literals.map(|literal| self.guess_type(literal, span));
        [a, self.graph.convert(b, self.graph[a].ty)]
    }

    /// A lane in place of an integer that varies, once a use has given it a type.
    pub(super) fn settled(&mut self, value: Value<'a>) -> Value<'a> {
        match &value {
            Value::Literal(literal) if let (Some(ty), false) = (literal.root().ty.get(), literal.is_unsure()) => {
                Value::Lane(self.wrapped(&literal.number, ty))
            }
            _ => value,
        }
    }

    /// `a op b`, where both are known.
    pub(super) fn known_arithmetic(
        &mut self,
        (op, token): (Binary, &syn::BinOp),
        (a, first): (&Literal, i128),
        (b, second): (&Literal, i128),
    ) -> syn::Result<Value<'a>> {
        let (is_shift, exact) = (matches!(op, Binary::Shl | Binary::Shr), exactly(op, first, second));
        let (wraps, operator) = (a.wraps || (b.wraps && !is_shift), syn::spanned::Spanned::span(token));
        let overflows = wraps && !exact.is_some_and(|result| fits(result, Type::U32));
        if overflows || (is_shift && (a.wraps || b.wraps) && second >= 32) {
            return Ok(self.varying_arithmetic(op, a, b, operator));
        }
        let Some(result) = exact else { return refuse(token, "this constant overflows or divides by zero") };
        if !is_shift {
            a.join(b);
        }
        Ok(self.computed_literal(Literal { wraps, ..a.sibling(result) }, operator))
    }

    /// `a op b`, where one of them varies.
    pub(super) fn varying_arithmetic(&mut self, op: Binary, a: &Literal, b: &Literal, operator: Span) -> Value<'a> {
        let guess = self.guesses.len();
        let [left, right] = match op {
            Binary::Shl | Binary::Shr => [self.guess_type(a, operator), self.wrapped(&b.number, Type::U32)],
            _ => self.guess_types([a, b], operator),
        };
        let result = self.graph.binary(op, left, right);
        self.guesses[guess].result = Some(result);
        Value::Literal(a.with_node(result))
    }

    /// A scalar whose value alone matters, as for a cast or a shift amount. A literal stays free.
    pub(super) fn any_scalar(&mut self, value: &Value, tokens: &dyn ToTokens) -> syn::Result<Id> {
        match value {
            Value::Literal(literal) => self.number_node(&literal.number, self.holder(&[literal]), tokens),
            Value::Narrow(_, id) | Value::Enum(id) => Ok(*id),
            _ => self.scalar(value, tokens),
        }
    }

    /// Rust's `as`.
    pub(super) fn converted(&mut self, value: &Value, ty: Type, tokens: &dyn ToTokens) -> syn::Result<Id> {
        match value {
            Value::Outside(outside) => self.scalar_of_type(&outside.converted(ty.name()), ty, tokens),
            _ => self.any_scalar(value, tokens).map(|scalar| self.graph.convert(scalar, ty)),
        }
    }

    /// Two scalars to compare. Literals stay free.
    pub(super) fn comparable(
        &mut self,
        a: (&Value, &dyn ToTokens),
        b: (&Value, &dyn ToTokens),
    ) -> syn::Result<[Id; 2]> {
        if let Some((_, pair)) = self.narrow_pair(a, b)? {
            return Ok(pair);
        } else if let Some(pair) = self.enum_pair(a.0, b.0, b.1)? {
            return Ok(pair);
        } else if let Some(pair) = self.outside_order(a.0, b.0)? {
            return Ok(pair);
        }
        let (Value::Literal(first), Value::Literal(second)) = (a.0, b.0) else { return self.alike(a, b) };
        first.join(second);
        let ty = self.holder(&[first, second]);
        Ok([self.number_node(&first.number, ty, a.1)?, self.number_node(&second.number, ty, b.1)?])
    }

    /// `None` if there would be too many choices to keep without a type.
    pub(super) fn choose_literal(
        &mut self,
        condition: Id,
        then: &Literal,
        otherwise: &Literal,
        tokens: &dyn ToTokens,
    ) -> Option<Literal> {
        then.join(otherwise);
        let number = match self.graph.as_constant(condition) {
            Some(0) => otherwise.number.clone(),
            None if then.number != otherwise.number && then.varying().or(otherwise.varying()).is_some() => {
                let [then, otherwise] = self.guess_types([then, otherwise], syn::spanned::Spanned::span(tokens));
                Number::Varying(self.graph.select(condition, then, otherwise))
            }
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

    /// The types that should have been guessed, if any guess was wrong.
    pub(super) fn better_guesses(&self) -> Option<Vec<Type>> {
        let types = Vec::from_iter(self.guesses.iter().map(|guess| guess.literal.node_type()));
        self.guesses.iter().zip(&types).any(|(guess, &ty)| guess.ty != ty).then_some(types)
    }

    /// At the end of `body`, when every family has its type.
    pub(super) fn check_literals(&mut self, body: &syn::Block) -> syn::Result<()> {
        let has_unseen_code = !self.guesses.is_empty() && !self.coverage.is_all_of(body);
        for &Guess { ref literal, ty, span, result } in &self.guesses {
            let is_unsure = !literal.is_usize() && (literal.is_unsure() || (has_unseen_code && ty == Type::I32));
            let message = if ty != literal.node_type() || (result.is_some() && is_unsure) {
                "the macro cannot tell this integer's type: give its literal a suffix, as in `0_i32`".to_owned()
            } else if let Some(number) = literal.number.choices().into_iter().find(|&number| !fits(number, ty)) {
                does_not_fit(number, ty.name())
            } else {
                continue;
            };
            self.not_constant = Vec::from_iter(result);
            return Err(syn::Error::new(span, message));
        }
        self.check_computed_literals()
    }

    /// The CPU runs arithmetic on known literals as it is written, and would panic on overflow.
    fn check_computed_literals(&self) -> syn::Result<()> {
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
    match ty {
        "usize" => format!("{number} does not fit `usize`, which has 32 bits on a GPU: compute it `as i64`"),
        _ => format!("{number} does not fit `{ty}`: give the literal a suffix, as in `1_i64`"),
    }
}

fn exactly(op: Binary, a: i128, b: i128) -> Option<i128> {
    let amount = u32::try_from(b).ok().filter(|amount| *amount < 64);
    match op {
        Binary::Add => a.checked_add(b),
        Binary::Sub => a.checked_sub(b),
        Binary::Mul => a.checked_mul(b),
        Binary::Div => a.checked_div(b),
        Binary::Rem => a.checked_rem(b),
        Binary::And => Some(a & b),
        Binary::Or => Some(a | b),
        Binary::Xor => Some(a ^ b),
        Binary::Shl => a.checked_mul(1 << amount?),
        _ => Some(a >> amount?),
    }
}
