//! What an expression evaluates to.

use super::literal::Literal;
use super::narrow::Narrow;
use super::outside::Outside;
use super::shape::Shape;
use super::structs::Layout;
use super::windows::Windows;
use super::{Evaluator, Variable, refuse};
use crate::ir::Id;
use quote::ToTokens;
use std::rc::Rc;

#[derive(Clone)]
pub enum Value<'a> {
    /// A scalar.
    Lane(Id),
    /// An integer that has no type yet. It takes that of what it meets.
    Literal(Literal),
    Narrow(Narrow, Id),
    Outside(Outside),
    Tuple(Vec<Value<'a>>),
    /// An array, an iterator, or a range outside a `for`.
    Array(Vec<Value<'a>>),
    Struct(Rc<Layout>, Vec<Value<'a>>),
    /// The discriminant, an `i32`.
    Enum(Id),
    /// The value of each lane, and the shape.
    Tile(Box<Value<'a>>, Shape),
    Windows(Box<Windows<'a>>),
    /// These three are parameters, by position.
    Tensor(usize),
    Weights(usize),
    Window(usize),
    /// Whether it propagates.
    Nan(Id),
    /// Whether it is `Some`, and what it holds then.
    Option(Id, Option<Box<Value<'a>>>),
    /// With its constant, if it has one.
    Border(tile_abi::Border, Option<Box<Value<'a>>>),
    Closure(Rc<Closure<'a>>),
    /// A `#[tile_fn]`.
    Function(&'a syn::Path),
    /// Such as `f32::max`.
    Method(crate::ir::Type, &'a syn::Ident),
}

pub struct Closure<'a> {
    pub syntax: &'a syn::ExprClosure,
    pub(super) captured: Vec<Variable<'a>>,
    /// The function whose names it uses, wherever it is called.
    pub(super) written_in: Option<Rc<super::inline::Inlined>>,
    /// Whether it stands for any closure, while a function is checked. Only the type of its result then counts.
    pub(super) is_stand_in: bool,
}

impl Value<'_> {
    pub const UNIT: Self = Self::Tuple(Vec::new());

    pub fn known(number: i128) -> Self {
        Self::Literal(Literal::new(number))
    }

    /// A `usize`.
    pub fn index(number: i128) -> Self {
        let literal = Literal::new(number);
        literal.use_as_usize();
        Self::Literal(literal)
    }

    /// The same, with each known `usize` in it computing as one that varies does.
    pub fn wrapping(self) -> Self {
        let each = |items: Vec<Self>| items.into_iter().map(Self::wrapping).collect();
        match self {
            Self::Literal(literal) if literal.is_usize() => Self::Literal(literal.wrapping()),
            Self::Tuple(items) => Self::Tuple(each(items)),
            Self::Array(items) => Self::Array(each(items)),
            Self::Option(set, inner) => Self::Option(set, inner.map(|inner| Box::new(inner.wrapping()))),
            other => other,
        }
    }

    pub fn literals(&self) -> Vec<&Literal> {
        match self {
            Self::Literal(literal) => vec![literal],
            Self::Tuple(items) | Self::Array(items) | Self::Struct(_, items) => {
                items.iter().flat_map(Self::literals).collect()
            }
            Self::Tile(inner, _) | Self::Option(_, Some(inner)) | Self::Border(_, Some(inner)) => inner.literals(),
            Self::Windows(windows) => windows.taps.literals(),
            _ => Vec::new(),
        }
    }

    /// See [`Literal::doubt`].
    pub fn doubt_literals(&self) {
        self.literals().into_iter().for_each(Literal::doubt);
    }

    /// What a scalar is made of.
    pub fn nodes(&self) -> Vec<Id> {
        match self {
            Self::Lane(id) | Self::Narrow(_, id) | Self::Enum(id) => vec![*id],
            Self::Literal(literal) => literal.nodes(),
            _ => Vec::new(),
        }
    }

    /// Another scalar of this one's type.
    pub fn with_node(&self, id: Id) -> Self {
        match self {
            Self::Literal(literal) => Self::Literal(literal.with_node(id)),
            Self::Narrow(ty, _) => Self::Narrow(*ty, id),
            Self::Enum(_) => Self::Enum(id),
            _ => Self::Lane(id),
        }
    }

    pub fn tile(lane: Id, shape: Shape) -> Self {
        Self::Tile(Box::new(Self::Lane(lane)), shape)
    }

    pub fn is_unit(&self) -> bool {
        matches!(self, Self::Tuple(fields) if fields.is_empty())
    }

    /// Whether code that runs once a lane can use it.
    pub fn is_scalar_code(&self) -> bool {
        match self {
            Self::Tuple(items) | Self::Array(items) | Self::Struct(_, items) => items.iter().all(Self::is_scalar_code),
            Self::Option(_, inner) => inner.as_deref().is_none_or(Self::is_scalar_code),
            Self::Tile(..) | Self::Windows(_) | Self::Tensor(_) | Self::Weights(_) | Self::Window(_) => false,
            _ => true,
        }
    }

    /// How many values it is made of.
    pub fn size(&self) -> usize {
        match self {
            Self::Tuple(items) | Self::Array(items) | Self::Struct(_, items) => {
                1 + items.iter().map(Self::size).sum::<usize>()
            }
            Self::Tile(inner, _) | Self::Option(_, Some(inner)) | Self::Border(_, Some(inner)) => 1 + inner.size(),
            Self::Windows(windows) => 1 + windows.taps.size(),
            Self::Outside(outside) => outside.size,
            _ => 1,
        }
    }
}

impl<'a> Evaluator<'a, '_> {
    /// For a message.
    pub(super) fn describe(&self, value: &Value) -> String {
        let lanes = |lanes| self.lane_type(lanes).map_or(String::new(), |ty| format!(" of `{ty}`"));
        match value {
            Value::Literal(_) => "an integer".to_owned(),
            Value::Lane(_) | Value::Tuple(_) => match self.lane_type(value) {
                Some(ty) => format!("`{ty}`"),
                None => if value.is_unit() { "`()`" } else { "a tuple" }.to_owned(),
            },
            Value::Narrow(ty, _) => format!("`{}`", ty.name),
            Value::Outside(_) => "a constant from outside".to_owned(),
            Value::Struct(layout, _) => format!("a `{}`", layout.name),
            Value::Enum(_) => "a variant of an enum".to_owned(),
            Value::Array(_) => "an array".to_owned(),
            Value::Tile(inner, shape) => format!("a tile{} with shape `{}`", lanes(inner), self.signature.show(shape)),
            Value::Windows(windows) => format!("windows{}", lanes(&windows.taps)),
            Value::Tensor(param) => format!("the tensor `{}`", self.signature.params[*param].name),
            Value::Weights(_) => "weights from `taps()`".to_owned(),
            Value::Window(_) => "a `Window`".to_owned(),
            Value::Nan(_) => "a `Nan`".to_owned(),
            Value::Option(..) => "an `Option`".to_owned(),
            Value::Border(..) => "a `Border`".to_owned(),
            Value::Closure(_) => "a closure".to_owned(),
            Value::Method(..) | Value::Function(_) => "a function".to_owned(),
        }
    }

    /// An integer that must be known at compile time. If it is not, unrolling may make it so.
    pub(super) fn constant_integer(&mut self, value: &Value) -> Option<i128> {
        let known = match value {
            Value::Literal(literal) => literal.known(),
            Value::Lane(id) | Value::Narrow(_, id) if self.graph[*id].ty.is_integer() => {
                self.graph.as_constant(*id).map(i128::from)
            }
            _ => None,
        };
        if known.is_none() {
            self.needs_outside = matches!(value, Value::Outside(_)) || self.outside_integer(value).is_some();
            self.not_constant = value.nodes();
        }
        known
    }

    /// `then` where `condition` holds, and `otherwise` elsewhere.
    pub(super) fn choose(
        &mut self,
        condition: Id,
        then: &Value<'a>,
        otherwise: &Value<'a>,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Value<'a>> {
        use Value::*;
        let each = |this: &mut Self, a: &[Value<'a>], b: &[Value<'a>]| -> syn::Result<Vec<_>> {
            a.iter().zip(b).map(|(a, b)| this.choose(condition, a, b, tokens)).collect()
        };
        Ok(match (then, otherwise) {
            (Tuple(a), Tuple(b)) if a.len() == b.len() => Tuple(each(self, a, b)?),
            (Array(a), Array(b)) if a.len() == b.len() => Array(each(self, a, b)?),
            (Struct(layout, a), Struct(other, b)) if layout == other => Struct(layout.clone(), each(self, a, b)?),
            (Outside(whole), Tuple(_) | Array(_) | Struct(..)) => {
                self.choose(condition, &whole.taken_apart(otherwise), otherwise, tokens)?
            }
            (Tuple(_) | Array(_) | Struct(..), Outside(whole)) => {
                self.choose(condition, then, &whole.taken_apart(then), tokens)?
            }
            _ if let Some([a, b]) = self.enum_pair(then, otherwise, tokens)? => {
                Enum(self.graph.select(condition, a, b))
            }
            (Literal(a), Literal(b)) if let Some(chosen) = self.choose_literal(condition, a, b, tokens) => {
                Literal(chosen)
            }
            _ if let Some((ty, [a, b])) = self.narrow_pair((then, tokens), (otherwise, tokens))? => {
                Narrow(ty, self.graph.select(condition, a, b))
            }
            (Outside(a), Outside(b)) if a.is(b) => then.clone(),
            (Lane(_) | Literal(_) | Outside(_), Lane(_) | Literal(_) | Outside(_)) => {
                let [a, b] = self.alike((then, tokens), (otherwise, tokens))?;
                Lane(self.graph.select(condition, a, b))
            }
            (Tile(a, shape), Tile(b, other)) if shape == other => {
                Tile(Box::new(self.choose(condition, a, b, tokens)?), shape.clone())
            }
            (Windows(a), Windows(b)) => Windows(Box::new(self.choose_windows(condition, a, b, tokens)?)),
            (Nan(a), Nan(b)) => Nan(self.graph.select(condition, *a, *b)),
            (Option(a_set, a), Option(b_set, b)) => {
                Option(self.graph.select(condition, *a_set, *b_set), self.choose_contents(condition, a, b, tokens)?)
            }
            (Border(mode, a), Border(other, b)) if mode == other => {
                Border(*mode, self.choose_contents(condition, a, b, tokens)?)
            }
            (Tensor(a), Tensor(b)) | (Weights(a), Weights(b)) | (Window(a), Window(b)) if a == b => then.clone(),
            (Closure(a), Closure(b)) if Rc::ptr_eq(a, b) => then.clone(),
            (Function(a), Function(b)) if std::ptr::eq(*a, *b) => then.clone(),
            (Method(_, a), Method(_, b)) if std::ptr::eq(*a, *b) => then.clone(),
            (Tensor(_) | Weights(_) | Window(_) | Border(..) | Closure(_) | Function(_) | Method(..), _) => {
                let what = self.describe(then);
                return refuse(
                    tokens,
                    format_args!("a branch cannot choose {what}: use it in each branch, and choose the result"),
                );
            }
            _ => {
                if let (Struct(..), other) | (other, Struct(..)) = (then, otherwise) {
                    self.question_aliases(other);
                }
                let (a, b) = (self.describe(then), self.describe(otherwise));
                let fix = match (then, otherwise) {
                    (Tile(..), Tile(..)) => "give both one shape with `.to::<(..)>()`",
                    (Tile(..), Lane(_) | Literal(_) | Outside(_)) | (Lane(_) | Literal(_) | Outside(_), Tile(..)) => {
                        "make the scalar a tile with `out.full(..)`"
                    }
                    _ => "they must agree",
                };
                return refuse(tokens, format_args!("one branch gives {a} and another {b}: {fix}"));
            }
        })
    }

    /// `value`, once it is seen to have the type of `old`, which its integers then take.
    pub(super) fn retyped(
        &mut self,
        value: &Value<'a>,
        old: &Value<'a>,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Value<'a>> {
        let always = self.graph.boolean(true);
        self.choose(always, value, old, tokens)
    }

    fn choose_contents(
        &mut self,
        condition: Id,
        then: &Option<Box<Value<'a>>>,
        otherwise: &Option<Box<Value<'a>>>,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Option<Box<Value<'a>>>> {
        let (Some(a), Some(b)) = (then, otherwise) else { return Ok(then.clone().or_else(|| otherwise.clone())) };
        Ok(Some(Box::new(self.choose(condition, a, b, tokens)?)))
    }
}
