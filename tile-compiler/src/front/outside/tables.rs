//! Arrays from outside that are read at run-time indices, as by a `for`.
//!
//! The macro cannot see how long one is. So what is made of an item gets a word for each item that the array may have,
//! and selects choose among those. The selects past its end test only constants, and are folded before the driver.

use super::{Integer, Outside, UNSEEN_LENGTH};
use crate::front::inline::exported;
use crate::front::value::Value;
use crate::front::{Evaluator, Flow, refuse};
use crate::ir::{Binary, Id, Type};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use std::ops::Range;
use std::rc::Rc;
use syn::Expr;
use tile_abi::{Count, MAX_TABLE};

/// What `__tile_item` stands for in the expression of a constant.
pub struct Pick {
    array: Outside,
    /// A `u32`. One past the end means the last item.
    index: Id,
}

/// What a `for` makes of the items of such an array.
pub struct Table {
    array: Outside,
    /// Outermost first.
    adapters: Vec<Adapter>,
}

enum Adapter {
    Reverse,
    Enumerate,
}

impl Outside {
    /// The word of its length, which rustc checks.
    fn length(&self) -> TokenStream {
        quote_spanned!(self.span=> __tile_rules::table(#self.len()))
    }

    /// Whether the function that it is written in reads it so, if it is in one.
    pub(super) fn is_table_of_callee(&self) -> bool {
        self.inside.is_some() && exported(self.inside.as_deref(), self.length()).is_some()
    }

    pub(super) fn picked<'a>(&self, index: Id) -> Value<'a> {
        let pick = Some(Rc::new(Pick { array: self.clone(), index }));
        Self { pick, ..self.clone() }.within(quote!(#self[__tile_item]))
    }
}

impl<'a> Evaluator<'a, '_> {
    /// What a `for` goes over, and how many items that has, if it is the name of an array from outside with adapters.
    pub(in crate::front) fn table(&mut self, mut items: &'a Expr) -> Flow<Option<(Table, Integer)>> {
        let mut adapters = Vec::new();
        loop {
            items = match items {
                Expr::Paren(syn::ExprParen { expr, .. })
                | Expr::Reference(syn::ExprReference { expr, mutability: None, .. }) => expr,
                Expr::MethodCall(call) if call.args.is_empty() => {
                    match call.method.to_string().as_str() {
                        "iter" | "into_iter" | "copied" | "cloned" => {}
                        "rev" => adapters.push(Adapter::Reverse),
                        "enumerate" => adapters.push(Adapter::Enumerate),
                        _ => return Ok(None),
                    }
                    &call.receiver
                }
                _ => break,
            };
        }
        // Anything else is evaluated again, so it must do nothing.
        if crate::front::printing::acts(&mut items.clone())
            || !matches!(items, Expr::Path(_) | Expr::Field(_) | Expr::Index(_))
        {
            return Ok(None);
        }
        match self.expression(items)? {
            Value::Outside(array) if array.pick.is_some() => refuse(items, UNSEEN_LENGTH),
            Value::Outside(array) => {
                let length = self.word_of(&array, array.length())?;
                Ok(Some((Table { array, adapters }, self.integer_of(Count::Constant(length)))))
            }
            _ => Ok(None),
        }
    }

    /// The item of a turn, which is a `u32`.
    pub(in crate::front) fn item_of_table(&mut self, table: &Table, mut turn: Id) -> syn::Result<Value<'a>> {
        let (length, mut numbers) = (self.length_of_table(&table.array)?, Vec::new());
        for adapter in &table.adapters {
            match adapter {
                Adapter::Enumerate => numbers.push(Value::index(0).with_node(turn)),
                Adapter::Reverse => {
                    let last = self.graph.with_constant(Binary::Sub, length, 1);
                    turn = self.graph.binary(Binary::Sub, last, turn);
                }
            }
        }
        Ok(numbers.into_iter().rfold(table.array.picked(turn), |item, number| Value::Tuple(vec![number, item])))
    }

    fn length_of_table(&mut self, array: &Outside) -> syn::Result<Id> {
        self.word_of(array, array.length()).map(|word| self.read_words(&[word], Type::U32))
    }

    /// The value whose words are `values`, which are made of `outside`.
    pub(super) fn read_outside(&mut self, outside: &Outside, values: &[TokenStream], ty: Type) -> syn::Result<Id> {
        let read = |this: &mut Self, prefix: Option<TokenStream>| {
            let value =
                |value: &TokenStream| prefix.as_ref().map_or(value.clone(), |prefix| quote!({ #prefix #value }));
            let words = values.iter().map(|it| this.word_of(outside, value(it))).collect::<syn::Result<Vec<_>>>()?;
            Ok(this.read_words(&words, ty))
        };
        let Some(Pick { array, index }) = outside.pick.as_deref() else { return read(self, None) };
        let length = self.length_of_table(array)?;
        let item = |item| read(self, Some(quote!(let __tile_item = __tile_rules::item(#item, #array.len());)));
        let items = (0..MAX_TABLE).map(item).collect::<syn::Result<Vec<_>>>()?;
        Ok(self.choose_among(&items, 0..MAX_TABLE, [*index, length]))
    }

    fn choose_among(&mut self, items: &[Id], among: Range<usize>, [index, length]: [Id; 2]) -> Id {
        if among.len() == 1 {
            return items[among.start];
        }
        let middle = among.start.midpoint(among.end);
        let [low, high] =
            [among.start..middle, middle..among.end].map(|half| self.choose_among(items, half, [index, length]));
        let is_low = self.graph.with_constant(Binary::Lt, index, middle as i64);
        let ends_low = self.graph.with_constant(Binary::Le, length, middle as i64);
        let is_low = self.graph.binary(Binary::Or, ends_low, is_low);
        self.graph.select(is_low, low, high)
    }
}
