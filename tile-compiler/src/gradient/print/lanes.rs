//! Code on scalars: that of closures, and of the launch's own numbers.

use super::{Printer, pairs, scalar_type};
use crate::gradient::loops::HOLDS_FOLDS;
use crate::ir::{Binary, Id, Node, Op, Region, Type, Unary};
use proc_macro2::{Literal, Punct, Spacing, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::HashSet;
use tile_abi::backward::{Extent, Given};
use tile_abi::{MAX_TURNS, Measure, Memory, Scalar};

/// The method that scalars and tiles both have for an operation.
pub fn method(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::Unary(Unary::Abs) => "abs",
        Op::Unary(Unary::Sqrt) => "sqrt",
        Op::Unary(Unary::Exp) => "exp",
        Op::Unary(Unary::Exp2) => "exp2",
        Op::Unary(Unary::Ln) => "ln",
        Op::Unary(Unary::Log2) => "log2",
        Op::Unary(Unary::Sin) => "sin",
        Op::Unary(Unary::Cos) => "cos",
        Op::Unary(Unary::Tanh) => "tanh",
        Op::Unary(Unary::Floor) => "floor",
        Op::Unary(Unary::Ceil) => "ceil",
        Op::Unary(Unary::Round) => "round",
        Op::Unary(Unary::Trunc) => "trunc",
        Op::Unary(Unary::IsNan) => "is_nan",
        Op::Unary(Unary::IsFinite) => "is_finite",
        Op::Binary(Binary::Pow) => "powf",
        Op::Named("angle_of") => "atan2",
        Op::Named("reversed_bits") => "reverse_bits",
        Op::Named("other_leg" | "min" | "i32" | "u32" | "whole_in_low_bits") => return None,
        Op::Named(function) => function.trim_end_matches("_f32"),
        _ => return None,
    })
}

/// The operator that both have.
pub fn operator(op: Op, span: Span) -> Option<Punct> {
    let symbol = match op {
        Op::Unary(Unary::Neg) | Op::Binary(Binary::Sub) => '-',
        Op::Unary(Unary::Not) => '!',
        Op::Binary(Binary::Add) => '+',
        Op::Binary(Binary::Mul) => '*',
        Op::Binary(Binary::Div) => '/',
        Op::Binary(Binary::Rem) => '%',
        Op::Binary(Binary::And) => '&',
        Op::Binary(Binary::Or) => '|',
        Op::Binary(Binary::Xor) => '^',
        _ => return None,
    };
    let mut operator = Punct::new(symbol, Spacing::Alone);
    operator.set_span(span);
    Some(operator)
}

pub fn constant(ty: Type, value: i64) -> TokenStream {
    let (name, float) = (scalar_type(ty), f32::from_bits(value as u32));
    let (size, is_negative) = match ty {
        Type::Bool => return (value == 1).into_token_stream(),
        Type::F32 if float.is_finite() => (format!("{:?}", float.abs()), float.is_sign_negative()),
        Type::F32 => {
            let bits = value as u32;
            return quote!(f32::from_bits(#bits));
        }
        Type::I32 | Type::I64 if value == ty.range().0 => return quote!(#name::MIN),
        _ => (value.unsigned_abs().to_string(), value < 0),
    };
    let literal: Literal = format!("{size}_{ty}").parse().expect("a number and its type are a literal");
    if is_negative { quote!((-#literal)) } else { quote!(#literal) }
}

impl Printer<'_, '_> {
    /// A constant, a parameter or a variable.
    pub(super) fn value(&mut self, id: Id) -> TokenStream {
        let (Node { op, ty, .. }, described) = (self.deriver.graph[id].clone(), self.deriver.forward.described);
        let (given, name) = match op {
            Op::Constant(value) => return constant(ty, value),
            Op::Flag(param) => (Given::Flag(param), &*described.params[param].name),
            Op::Uniform(Scalar::Param(param)) => (Given::Number(param), &*described.params[param].name),
            Op::Uniform(Scalar::Constant(index)) => (Given::Constant(index), "constant"),
            Op::Uniform(Scalar::Len(dim)) => (Given::Length(self.deriver.extent(dim)), "length"),
            Op::Uniform(Scalar::Extent(param, axis)) => (Given::Length(Extent::Axis(param, axis)), "extent"),
            Op::Uniform(Scalar::Window(window, axis, Measure::Size)) => {
                (Given::Length(Extent::Taps(window, axis)), "size")
            }
            _ => return self.name(id).into_token_stream(),
        };
        self.input(given, name, scalar_type(ty).into_token_stream()).into_token_stream()
    }

    /// The body of a closure that is given `params`, and gives `results` as pairs.
    pub(super) fn block(&mut self, params: &[Id], results: &[Id]) -> syn::Result<TokenStream> {
        let mut known = self.known.iter().chain(params).copied().collect();
        let statements = self.statements(results, &mut known, &[])?;
        let results = pairs(Vec::from_iter(results.iter().map(|&id| self.value(id))));
        Ok(quote!({ #statements #results }))
    }

    /// Gives `roots` variables, inside the loops of the `open` regions.
    pub(super) fn statements(
        &mut self,
        roots: &[Id],
        known: &mut HashSet<Id>,
        open: &[Region],
    ) -> syn::Result<TokenStream> {
        let mut statements = TokenStream::new();
        for id in self.deriver.graph.reachable_through(roots, |id| !known.contains(&id)) {
            let is_at_hand = self.deriver.graph.regions(id).iter().all(|region| open.contains(region));
            statements.extend(match self.deriver.graph[id].op {
                Op::Constant(_) | Op::Flag(_) | Op::Uniform(_) => continue,
                _ if !is_at_hand || !known.insert(id) => continue,
                Op::Loop(region, _) => self.repeat(id, known, &[open, &[region]].concat())?,
                _ => {
                    let (name, value) = (self.name(id), self.lane(id)?);
                    quote_spanned!(self.span(id)=> let #name = #value;)
                }
            });
        }
        Ok(statements)
    }

    fn state(&mut self, repeat: Id, field: usize) -> syn::Ident {
        format_ident!("{}_{field}", self.name(repeat))
    }

    fn repeat(&mut self, id: Id, known: &HashSet<Id>, open: &[Region]) -> syn::Result<TokenStream> {
        if self.deriver.graph.holds_folds(id) {
            return self.deriver.refuse(id, HOLDS_FOLDS);
        }
        let parts = self.deriver.graph.loop_parts(id);
        let states = Vec::from_iter((0..parts.carried.len()).map(|field| self.state(id, field)));
        let mut known = known.iter().chain(&parts.carried).copied().collect();
        let [carried, initial, stopped, next] = [&parts.carried, &parts.initial, &parts.stopped, &parts.next]
            .map(|values| Vec::from_iter(values.iter().map(|&id| self.value(id))));
        let mut turn = TokenStream::new();
        if self.deriver.graph.as_constant(parts.stops) != Some(0) {
            let test = self.statements(&[&[parts.stops], &parts.stopped[..]].concat(), &mut known, open)?;
            let stops = self.value(parts.stops);
            turn = quote!(#test if #stops { #(#states = #stopped;)* break; });
        }
        turn.extend(self.statements(&parts.next, &mut known, open)?);
        let (span, count) = (self.span(id), self.value(parts.count));
        let head = match self.deriver.graph.as_constant(parts.count) {
            // It stops sooner, or else passes the limit on turns either way.
            Some(count) if count > MAX_TURNS as i64 => quote_spanned!(span=> loop),
            _ => quote_spanned!(span=> for _ in 0..#count),
        };
        Ok(quote!(#(let mut #states = #initial;)* #head { #(let #carried = #states;)* #turn #(#states = #next;)* }))
    }

    fn lane(&mut self, id: Id) -> syn::Result<TokenStream> {
        let (Node { op, ty, operands }, span) = (self.deriver.graph[id].clone(), self.span(id));
        if let Op::Field(field) = op {
            return Ok(self.state(operands[0], field).into_token_stream());
        }
        let from = operands.first().map(|&operand| self.deriver.graph[operand].ty);
        let (values, name) = (Vec::from_iter(operands.iter().map(|&id| self.value(id))), scalar_type(ty));
        Ok(match (op, &values[..]) {
            (Op::Read(Memory::Param(tensor)), _) => {
                let (table, zero) = (self.table(tensor), constant(ty, 0));
                quote_spanned!(span=> #table.gather([#(#values),*], #zero))
            }
            (_, [a, others @ ..]) if let Some(method) = method(op) => {
                let method = syn::Ident::new(method, span);
                quote!(#a.#method(#(#others),*))
            }
            (_, [a]) if let Some(operator) = operator(op, span) => quote!(#operator #a),
            (_, [a, b]) if let Some(operator) = operator(op, span) => quote!(#a #operator #b),
            (Op::Binary(Binary::Shl), [a, b]) => quote_spanned!(span=> #a << #b),
            (Op::Binary(Binary::Shr), [a, b]) => quote_spanned!(span=> #a >> #b),
            (Op::Binary(Binary::Eq), [a, b]) => quote_spanned!(span=> #a == #b),
            (Op::Binary(Binary::Lt), [a, b]) => quote_spanned!(span=> #a < #b),
            (Op::Binary(Binary::Le), [a, b]) => quote_spanned!(span=> #a <= #b),
            (Op::Binary(Binary::Max), [a, b]) if ty == Type::F32 => {
                quote_spanned!(span=> if #a.is_nan() | (#a > #b) { #a } else { #b })
            }
            (Op::Binary(Binary::Min), [a, b]) if ty == Type::F32 => {
                quote_spanned!(span=> if #a.is_nan() | (#a < #b) { #a } else { #b })
            }
            (Op::Binary(Binary::Max | Binary::MaxNumber), [a, b]) => quote_spanned!(span=> #a.max(#b)),
            (Op::Binary(Binary::Min | Binary::MinNumber) | Op::Named("min"), [a, b]) => {
                quote_spanned!(span=> #a.min(#b))
            }
            (Op::Named("other_leg"), [a]) => quote_spanned!(span=> ((1.0_f32 - #a) * (1.0_f32 + #a)).sqrt()),
            (Op::Select, [condition, a, b]) => quote_spanned!(span=> if #condition { #a } else { #b }),
            (Op::Bitcast, [a]) if from == Some(Type::F32) => quote_spanned!(span=> #a.to_bits() as #name),
            (Op::Bitcast, [a]) if ty == Type::F32 => quote_spanned!(span=> f32::from_bits(#a as u32)),
            (Op::Convert, [a]) if from == Some(Type::Bool) => quote_spanned!(span=> #a as u32 as #name),
            (Op::Convert | Op::Bitcast | Op::Named(_), [a]) => quote_spanned!(span=> #a as #name),
            (Op::Round(_), _) => {
                let why = "no gradient is derived for a loop that rounds to 16 bits, unless it is unrolled";
                return self.deriver.refuse(id, &format!("{why}: cast after it"));
            }
            _ => return self.deriver.refuse(id, "the gradient needs this value, which its kernel cannot compute"),
        })
    }
}
