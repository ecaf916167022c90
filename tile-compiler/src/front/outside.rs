//! Constants from outside the body, and const parameters. The macro sees neither their values nor their types.
//!
//! Such a constant stays an expression for rustc, and so does what operators make of several. Where it meets a value of
//! a known type it is taken to have that type, and elsewhere to be an `f32`. It then becomes words of the module's
//! header, which rustc evaluates. rustc checks the type too, so a wrong guess is an error and never a wrong result.

mod tables;

pub use tables::Table;

use super::inline::{Inlined, exported};
use super::limits::check_constants;
use super::literal::Literal;
use super::narrow::Narrow;
use super::value::Value;
use super::{Evaluator, Flow, refuse};
use crate::ir::{Binary, Id, Op, Type, Unary};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::rc::Rc;
use syn::spanned::Spanned;
use tile_abi::{Count, Scalar};

pub const UNSEEN_LENGTH: &str =
    "the macro cannot see how long this constant is: copy it first, as in `let items: [f32; 4] = NAME;`";

/// Operators on constants that have types are followed back this far, in search of an expression for rustc.
const MAX_DEPTH: usize = 8;

/// One word of a descriptor's or a function's constants.
#[derive(Clone)]
pub struct Word {
    /// For the WGSL.
    pub name: String,
    /// A `u32`, where `__tile_rules` is the runtime's module `constants`.
    pub value: TokenStream,
    text: String,
}

#[derive(Clone)]
pub struct Outside {
    /// It needs no parentheses as an operand.
    expression: Rc<TokenStream>,
    /// The first constant in it.
    name: Rc<str>,
    span: Span,
    /// How many operators and operands it has.
    pub size: usize,
    /// The function that it is written in, unless that is the item at hand.
    inside: Option<Rc<Inlined>>,
    /// If it is made of an item at a run-time index, it is no constant.
    pick: Option<Rc<tables::Pick>>,
}

impl ToTokens for Outside {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.expression.to_tokens(tokens);
    }
}

impl Outside {
    pub fn new(path: &dyn ToTokens, name: &syn::Ident) -> Self {
        // Lints then take what is put around it for the macro's.
        let span = Span::call_site().located_at(path.span());
        Self {
            expression: Rc::new(path.to_token_stream()),
            name: name.to_string().into(),
            span,
            size: 1,
            inside: None,
            pick: None,
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.expression, &other.expression)
    }

    /// An expression that holds this one.
    pub fn within<'a>(&self, expression: TokenStream) -> Value<'a> {
        let expression = Rc::new(quote_spanned!(self.span=> (#expression)));
        Value::Outside(Self { expression, size: self.size + 1, ..self.clone() })
    }

    /// The first `count` items, if it is an array.
    pub fn items<'a>(&self, count: usize) -> Vec<Value<'a>> {
        (0..count).map(|index| self.within(quote!(#self[#index]))).collect()
    }

    /// The same if it is a tuple.
    pub fn fields<'a>(&self, count: usize) -> Vec<Value<'a>> {
        (0..count).map(|index| self.field(&index.into())).collect()
    }

    /// As a tuple, an array or a struct like another.
    pub fn taken_apart<'a>(&self, like: &Value) -> Value<'a> {
        match like {
            Value::Tuple(fields) => Value::Tuple(self.fields(fields.len())),
            Value::Array(items) => Value::Array(self.items(items.len())),
            Value::Struct(layout, _) => {
                Value::Struct(layout.clone(), layout.members().map(|it| self.field(&it)).collect())
            }
            _ => Value::Outside(self.clone()),
        }
    }

    pub fn field<'a>(&self, member: &syn::Member) -> Value<'a> {
        self.within(quote!(#self.#member))
    }

    fn is_written_beside(&self, other: &Self) -> bool {
        self.inside.as_ref().map(Rc::as_ptr) == other.inside.as_ref().map(Rc::as_ptr)
    }

    pub fn converted<'a>(&self, ty: &str) -> Value<'a> {
        let ty = format_ident!("{ty}");
        self.within(quote!(#self as #ty))
    }

    fn checked(&self, ty: &str) -> TokenStream {
        let ty = format_ident!("{ty}");
        quote_spanned!(self.span=> __tile_rules::assumed::<#ty, _>(#self))
    }
}

/// Two operands as rustc has them, if one is from outside and the other is too or is an integer without a type.
fn pair<'v>(a: &'v Value, b: &'v Value) -> Option<(Outside, [TokenStream; 2])> {
    let ((Value::Outside(first), _) | (_, Value::Outside(first))) = (a, b) else { return None };
    let picks = [a, b].map(|value| if let Value::Outside(outside) = value { outside.pick.as_ref() } else { None });
    if matches!(picks, [Some(a), Some(b)] if !Rc::ptr_eq(a, b)) {
        return None;
    }
    let operand = |value: &Value| match value {
        Value::Outside(outside) => outside.is_written_beside(first).then(|| outside.to_token_stream()),
        Value::Literal(literal) => {
            let number = proc_macro2::Literal::i128_unsuffixed(literal.known()?);
            Some(quote!((#number)))
        }
        _ => None,
    };
    let operands = [operand(a)?, operand(b)?];
    [a, b].into_iter().flat_map(Value::literals).for_each(Literal::make_foreign);
    Some((Outside { size: a.size() + b.size(), pick: picks[0].or(picks[1]).cloned(), ..first.clone() }, operands))
}

fn symbol(op: Binary) -> Option<TokenStream> {
    Some(match op {
        Binary::Add => quote!(+),
        Binary::Sub => quote!(-),
        Binary::Mul => quote!(*),
        Binary::Div => quote!(/),
        Binary::Rem => quote!(%),
        Binary::And => quote!(&),
        Binary::Or => quote!(|),
        Binary::Xor => quote!(^),
        Binary::Shl => quote!(<<),
        Binary::Shr => quote!(>>),
        _ => return None,
    })
}

/// `a op b`, if rustc can compute it. An integer that is shifted takes no type from the amount, so it must have its own.
pub fn arithmetic<'a>(op: Binary, a: &Value, b: &Value) -> Option<Value<'a>> {
    let is_untyped_shift = matches!((op, a), (Binary::Shl | Binary::Shr, Value::Literal(_)));
    let ((whole, [a, b]), symbol) = (pair(a, b).filter(|_| !is_untyped_shift)?, symbol(op)?);
    Some(whole.within(quote!(#a #symbol #b)))
}

/// An integer that must be constant. Either way it is an `i128` to rustc.
#[derive(Clone)]
pub enum Integer {
    Known(i128),
    Outside(TokenStream),
}

impl ToTokens for Integer {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Known(number) => quote!((#number)),
            Self::Outside(expression) => quote!((#expression)),
        });
    }
}

impl Integer {
    pub fn known(&self) -> Option<i128> {
        if let Self::Known(number) = *self { Some(number) } else { None }
    }

    pub fn plus(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => Self::Known(a.saturating_add(*b)),
            _ => Self::Outside(quote!(#self + #other)),
        }
    }

    pub fn times(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Known(a), Self::Known(b)) => Self::Known(a.saturating_mul(*b)),
            (Self::Known(1), _) => other.clone(),
            _ => Self::Outside(quote!(#self * #other)),
        }
    }
}

impl<'a> Evaluator<'a, '_> {
    /// A path that is not the language's own, and whose last name starts with a capital.
    pub(super) fn outside_path(&mut self, syntax: &dyn ToTokens, path: &syn::Path) -> Flow<Value<'a>> {
        let (first, last) = (&path.segments[0].ident, &path.segments[path.segments.len() - 1].ident);
        if self.inlined.is_none() && self.signature.dims.iter().any(|dim| dim.name == *first) {
            return refuse(path, format_args!("`{first}` is a dimension: its extent is `len::<{first}>()`"));
        } else if self.inlined.is_none() && self.signature.is_generic(path) {
            return refuse(path, format_args!("a constant cannot depend on `{first}`: pass it as a parameter"));
        }
        Ok(Value::Outside(Outside { inside: self.inlined.clone(), ..Outside::new(syntax, last) }))
    }

    /// A variable, or else a constant from outside.
    pub(super) fn named_constant(&mut self, name: &syn::Ident) -> Flow<Value<'a>> {
        match self.find_variable(name) {
            Some(_) => self.variable(name),
            None => self.outside_path(name, &name.clone().into()),
        }
    }

    /// The number of a word that is made of a constant.
    fn word_of(&mut self, outside: &Outside, value: TokenStream) -> syn::Result<usize> {
        let Some(value) = exported(outside.inside.as_deref(), value) else {
            let (name, fix) = (&outside.name, "copy it first there, with a `let` that gives its type");
            return refuse(
                outside,
                format_args!("how a function reads `{name}` cannot depend on its arguments: {fix}"),
            );
        };
        self.word(&outside.name, value, outside)
    }

    /// The number of a word, which equal expressions share.
    fn word(&mut self, name: &str, value: TokenStream, tokens: &dyn ToTokens) -> syn::Result<usize> {
        let (text, words) = (value.to_string(), &mut self.interface.constants);
        let index = words.iter().position(|word| word.text == text).unwrap_or(words.len());
        if index == words.len() {
            words.push(Word { name: name.to_owned(), value, text });
        }
        check_constants(index + 1, tokens).map(|()| index)
    }

    /// The word that one of the runtime's `constants` makes of some integers, and checks.
    pub(super) fn rule(&mut self, rule: &str, integers: &[&Integer], tokens: &dyn ToTokens) -> syn::Result<usize> {
        let span = Span::call_site().located_at(tokens.span());
        let function = syn::Ident::new(rule, span);
        self.word(rule, quote_spanned!(span=> __tile_rules::#function(#(#integers),*)), tokens)
    }

    pub(super) fn read_words(&mut self, words: &[usize], ty: Type) -> Id {
        self.graph.join_words(&[ty], |graph, at| graph.add(Op::Uniform(Scalar::Constant(words[at])), Type::U32, &[]))[0]
    }

    pub(super) fn outside_of_type(&mut self, outside: &Outside, ty: Type) -> syn::Result<Id> {
        let checked = outside.checked(ty.name());
        let values = match ty {
            Type::F32 => vec![quote!((#checked as f32).to_bits())],
            Type::I64 => vec![quote!(#checked as u32), quote!((#checked as i64 >> 32) as u32)],
            _ => vec![quote!(#checked as u32)],
        };
        let id = self.read_outside(outside, &values, ty)?;
        self.graph.set_name(id, &outside.name);
        Ok(id)
    }

    pub(super) fn outside_of_narrow_type(&mut self, outside: &Outside, ty: Narrow) -> syn::Result<Id> {
        let checked = outside.checked(ty.name);
        self.read_outside(outside, &[quote!(#checked as u32)], Type::I32)
    }

    /// Two floats that compare as two constants do, whatever the type of those.
    pub(super) fn outside_order(&mut self, a: &Value, b: &Value) -> syn::Result<Option<[Id; 2]>> {
        let Some((whole, [a, b])) = pair(a, b) else { return Ok(None) };
        let order = quote!(if #a < #b { -1_f32 } else if #a > #b { 1. } else if #a == #b { 0. } else { f32::NAN });
        Ok(Some([self.scalar_of_type(&whole.within(order), Type::F32, &whole)?, self.graph.float(0.0)]))
    }

    /// A field or an item.
    pub(super) fn outside_member(&mut self, whole: &Outside, expression: &'a syn::Expr) -> Flow<Value<'a>> {
        let index = match expression {
            syn::Expr::Field(syn::ExprField { member, .. }) => return Ok(whole.field(member)),
            syn::Expr::Index(syntax) => &syntax.index,
            _ => unreachable!("nothing else names a member"),
        };
        let value = self.expression(index)?;
        value.literals().into_iter().for_each(Literal::use_as_usize);
        let constant = match &value {
            Value::Outside(index) if index.is_written_beside(whole) && index.pick.is_none() => {
                Some(index.to_token_stream())
            }
            // The function has exported its words for any index, and not for the one that this call makes constant.
            _ if whole.is_table_of_callee() && !matches!(**index, syn::Expr::Lit(_)) => None,
            _ if whole.inside.is_some() || !self.signature.is_kernel => {
                self.constant_integer(&value).map(|it| quote!(#it))
            }
            _ => self.integer(&value).map(|index| index.to_token_stream()),
        };
        let Some(index) = constant else {
            self.needs_outside = false;
            let may_pick = whole.is_table_of_callee() || (whole.inside.is_none() && self.choices.allows_varying());
            if whole.pick.is_some() || !may_pick {
                return refuse(expression, UNSEEN_LENGTH);
            }
            self.not_constant.clear();
            self.clamp_index(index);
            return Ok(whole.picked(self.converted(&value, Type::U32, index)?));
        };
        let mut item = whole.clone();
        item.size += value.size();
        Ok(item.within(quote!(#whole[#index as usize])))
    }

    /// An integer that the macro or rustc knows. If neither does, unrolling may make it known.
    pub(super) fn integer(&mut self, value: &Value) -> Option<Integer> {
        match self.outside_integer(value) {
            Some(integer) => Some(Integer::Outside(quote!(#integer as i128))),
            None => self.constant_integer(value).map(Integer::Known),
        }
    }

    pub(super) fn integer_of(&self, count: Count) -> Integer {
        match count {
            Count::Known(count) => Integer::Known(count as i128),
            Count::Constant(index) => {
                let word = &self.interface.constants[index].value;
                Integer::Outside(quote!(#word as i128))
            }
        }
    }

    /// The expression of an integer that rustc knows, and the macro does not.
    pub(super) fn outside_integer(&mut self, value: &Value) -> Option<TokenStream> {
        match *value {
            Value::Outside(ref outside) if outside.pick.is_some() => None,
            Value::Outside(ref outside) if outside.inside.is_none() && self.signature.is_kernel => {
                Some(outside.to_token_stream())
            }
            // Callers can have it only as a function's words.
            Value::Outside(ref outside) => {
                let halves = [quote!(#outside as i64 as u32), quote!((#outside as i64 >> 32) as u32)];
                let [low, high] = halves.map(|half| self.word_of(outside, half).ok());
                let [low, high] = [low?, high?].map(|word| &self.interface.constants[word].value);
                Some(quote!((((#high) as i64) << 32 | (#low) as i64)))
            }
            Value::Lane(id) if self.graph.as_constant(id).is_none() => self.expression_of(id, MAX_DEPTH),
            _ => None,
        }
    }

    fn expression_of(&self, id: Id, depth: usize) -> Option<TokenStream> {
        let (node, depth) = (Some(&self.graph[id]).filter(|node| node.ty.is_integer())?, depth.checked_sub(1)?);
        let operand = |index: usize| self.expression_of(node.operands[index], depth);
        let ty = format_ident!("{}", node.ty.name());
        let wide = match node.op {
            Op::Constant(value) => quote!(#value),
            Op::Uniform(Scalar::Constant(index)) => self.interface.constants[index].value.clone(),
            Op::Convert => operand(0)?,
            Op::Unary(Unary::Neg) => operand(0).map(|a| quote!(-(#a as i128)))?,
            Op::Binary(op) => {
                let (a, symbol, b) = (operand(0)?, symbol(op)?, operand(1)?);
                quote!((#a as i128) #symbol (#b as i128))
            }
            _ => return None,
        };
        Some(quote!(((#wide) as #ty)))
    }
}
