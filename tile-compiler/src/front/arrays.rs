//! Arrays, and the iterators over them and over constant ranges, which are arrays of their items too.

mod search;

use super::calls::Method;
use super::limits::check_length;
use super::literal::Literal;
use super::operators::Operand;
use super::value::Value;
use super::{Evaluator, Flow, Rewrite, refuse};
use crate::ir::{Binary, Id, Op, Type};
use quote::ToTokens;
use syn::Expr;

const METHODS: &str = "len count iter into_iter copied cloned rev enumerate step_by take skip chain zip map fold reduce sum \
    product any all contains swap reverse fill first last get min max find position";
/// Those of std's that are no misspelling of these.
const LACKING: &str = "filter windows chunks sort sort_by min_by max_by nth next flat_map collect";

/// Where an item is. An index past the end means the last item.
#[derive(Clone, Copy)]
pub enum Place {
    Known(usize),
    /// The same, where the CPU's index may be past the end.
    Clamped(usize),
    /// A `u32`.
    Computed(Id),
}

/// Whether a method changes the array that it is called on.
pub fn changes_receiver(method: &syn::Ident) -> bool {
    method == "swap" || method == "reverse" || method == "fill"
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn place_in(&mut self, length: usize, syntax: &'a Expr) -> Flow<Place> {
        let value = self.expression(syntax)?;
        let place = self.place_of(&value, syntax, length)?;
        if !matches!(place, Place::Known(_)) {
            self.clamp_index(syntax);
        }
        Ok(place)
    }

    fn place_of(&mut self, index: &Value<'a>, tokens: &Expr, length: usize) -> Flow<Place> {
        index.literals().into_iter().for_each(Literal::use_as_usize);
        let id = match index {
            Value::Literal(literal) if let Some(known) = literal.known() => {
                return self.known_place(known, length, tokens);
            }
            Value::Lane(id) if self.graph[*id].ty.is_integer() => match self.graph.as_constant(*id) {
                Some(known) => return self.known_place(known.into(), length, tokens),
                None => self.graph.convert(*id, Type::U32),
            },
            Value::Literal(_) | Value::Outside(_) => self.converted(index, Type::U32, tokens)?,
            _ => {
                let found = self.describe(index);
                return refuse(
                    tokens,
                    format_args!("an index is a `usize`, not {found}: convert a scalar with `as usize`"),
                );
            }
        };
        self.known_place(0, length, tokens)?;
        if self.is_constant_once_unrolled(id) {
            self.not_constant = vec![id];
            return refuse(tokens, "this index is constant only in a loop that is unrolled");
        }
        Ok(Place::Computed(id))
    }

    fn known_place(&self, index: i128, length: usize, syntax: &Expr) -> Flow<Place> {
        // A function with const parameters is checked with a stand-in for them, and runs with other lengths.
        let may_differ = !self.signature.is_kernel && !self.signature.constants.is_empty();
        match usize::try_from(index) {
            Ok(index) if index < length => Ok(if may_differ { Place::Clamped(index) } else { Place::Known(index) }),
            _ if length > 0 && (may_differ || !self.is_plainly_constant(syntax)) => Ok(Place::Clamped(length - 1)),
            _ => refuse(syntax, format_args!("{index} is out of range, as there are {length} items")),
        }
    }

    /// Whether it is made of literals and `const` items alone, and is not constant just as evaluation has folded it.
    fn is_plainly_constant(&self, index: &Expr) -> bool {
        match index {
            Expr::Lit(_) => true,
            Expr::Paren(inner) => self.is_plainly_constant(&inner.expr),
            Expr::Binary(binary) => self.is_plainly_constant(&binary.left) && self.is_plainly_constant(&binary.right),
            Expr::Path(name) => (name.path.get_ident().and_then(|name| self.find_variable(name)))
                .is_some_and(|variable| self.state.variables[variable].constant.is_some()),
            _ => false,
        }
    }

    /// Whether a value is made of constants and the counters of loops that can be unrolled. That beats choosing an item.
    fn is_constant_once_unrolled(&self, id: Id) -> bool {
        let can_unroll = |region| self.kept.iter().any(|kept| kept.region == region && kept.can_unroll);
        let nodes = self.graph.reachable(&[id], true);
        let leaves = nodes.iter().map(|&id| &self.graph[id]).filter(|node| node.operands.is_empty());
        let mut variables = leaves.filter(|leaf| !matches!(leaf.op, Op::Constant(_))).peekable();
        variables.peek().is_some()
            && variables.all(|it| matches!(it.op, Op::Carried(region, 0, _) if can_unroll(region)))
    }

    pub(super) fn item_at(
        &mut self,
        items: &[Value<'a>],
        place: Place,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Value<'a>> {
        match place {
            Place::Known(index) | Place::Clamped(index) => Ok(items[index].clone()),
            Place::Computed(index) => self.choose_item(items, 0, index, tokens),
        }
    }

    /// By halves, so that the chain of selects is short. `items` start at the index `first`.
    fn choose_item(
        &mut self,
        items: &[Value<'a>],
        first: usize,
        index: Id,
        tokens: &dyn ToTokens,
    ) -> syn::Result<Value<'a>> {
        let (low, high) = items.split_at(items.len() / 2);
        if low.is_empty() {
            return Ok(high[0].clone());
        }
        let middle = first + low.len();
        let is_low = self.graph.with_constant(Binary::Lt, index, middle as i64);
        let (low, high) =
            (self.choose_item(low, first, index, tokens)?, self.choose_item(high, middle, index, tokens)?);
        self.spent.copied += low.size();
        self.choose(is_low, &low, &high, tokens)
    }

    pub(super) fn set_item(
        &mut self,
        items: &mut [Value<'a>],
        place: Place,
        (value, tokens): Operand<'_, 'a>,
    ) -> syn::Result<()> {
        match place {
            Place::Known(index) | Place::Clamped(index) => items[index] = value.clone(),
            Place::Computed(index) => {
                let index = self.graph.with_constant(Binary::Min, index, items.len() as i64 - 1);
                for (position, item) in items.iter_mut().enumerate() {
                    let is_here = self.graph.with_constant(Binary::Eq, index, position as i64);
                    *item = self.choose(is_here, value, item, tokens)?;
                }
            }
        }
        Ok(())
    }

    /// `array::from_fn`, where `length` is what an annotation says.
    pub(super) fn array_from_fn(&mut self, length: Option<i128>, call: &Method<'a>) -> Flow<Value<'a>> {
        let [_] = call.arguments("|i| ..")?;
        let Some(length) = length else {
            return refuse(call.ident, "the macro cannot see this array's length: write `let items: [f32; 4] = ..;`");
        };
        let indices = (0..check_length(length, call.ident)?).map(|index| Value::index(index as i128));
        indices.map(|index| self.invoke(call, 0, vec![index])).collect::<Flow<_>>().map(Value::Array)
    }

    pub(super) fn array_method(
        &mut self,
        receiver: &'a Expr,
        mut items: Vec<Value<'a>>,
        method: &Method<'a>,
    ) -> Flow<Value<'a>> {
        let pair = |(a, b)| Value::Tuple(vec![a, b]);
        Ok(Value::Array(match method.name.as_str() {
            "len" | "count" => return Ok(Value::index(items.len() as i128)),
            "iter" | "into_iter" | "copied" | "cloned" => items,
            "rev" => items.into_iter().rev().collect(),
            "enumerate" => (0..).map(Value::index).zip(items).map(pair).collect(),
            "step_by" => items.into_iter().step_by(self.step(method.arguments::<1>("step")?[0])?).collect(),
            "take" => items.into_iter().take(self.count_of(method)?).collect(),
            "skip" => items.into_iter().skip(self.count_of(method)?).collect(),
            "chain" => [items, self.other_items(method)?].concat(),
            "zip" => items.into_iter().zip(self.other_items(method)?).map(pair).collect(),
            "map" => {
                let [_] = method.arguments("|item| ..")?;
                items.into_iter().map(|item| self.invoke(method, 0, vec![item])).collect::<Flow<_>>()?
            }
            "swap" | "reverse" | "fill" => {
                super::statement::refuse_action_in(receiver)?;
                if method.name == "swap" {
                    self.swap(&mut items, method)?
                } else if method.name == "fill" {
                    items.fill(method.arguments::<1>("value")?[0].0.clone())
                } else {
                    items.reverse()
                }
                return self.assign(receiver, Value::Array(items)).map(|()| Value::UNIT);
            }
            "any" | "all" | "find" | "position" if matches!(receiver, Expr::Path(_)) => {
                return refuse(
                    receiver,
                    "this would leave the iterator half used: write it in place, as in `items.iter().any(..)`",
                );
            }
            "first" | "last" | "get" | "min" | "max" | "find" | "position" => return self.search_items(items, method),
            "iter_mut" => {
                return method.unknown("an array in a kernel", "assign its `map(..)` to it, or assign by index");
            }
            name if LACKING.split(' ').any(|other| other == name) => {
                return method.unknown("an array or a range here", "write a `for` loop");
            }
            _ => return self.fold_items(items, method),
        }))
    }

    fn count_of(&mut self, method: &Method<'a>) -> Flow<usize> {
        let [(count, tokens)] = method.arguments("count")?;
        count.literals().into_iter().for_each(Literal::use_as_usize);
        let known = self.constant_integer(count).and_then(|count| usize::try_from(count).ok());
        known.map_or_else(|| refuse(tokens, "this count must be constant: loop with `for`, and `break`"), Ok)
    }

    fn other_items(&mut self, method: &Method<'a>) -> Flow<Vec<Value<'a>>> {
        match method.arguments("other")? {
            [(Value::Array(items), _)] => Ok(items.clone()),
            [(Value::Outside(_), tokens)] => refuse(tokens, super::outside::UNSEEN_LENGTH),
            [(other, tokens)] => refuse(tokens, format_args!("expected an array, found {}", self.describe(other))),
        }
    }

    fn swap(&mut self, items: &mut [Value<'a>], method: &Method<'a>) -> Flow<()> {
        let [first, second] = method.arguments("i, j")?;
        let places = [
            self.place_of(first.0, method.syntax[0], items.len())?,
            self.place_of(second.0, method.syntax[1], items.len())?,
        ];
        if places.iter().any(|place| !matches!(place, Place::Known(_))) {
            self.rewrite_method(method, Rewrite::Swap);
        }
        let [a, b] = [self.item_at(items, places[0], first.1)?, self.item_at(items, places[1], second.1)?];
        self.set_item(items, places[0], (&b, first.1))?;
        Ok(self.set_item(items, places[1], (&a, second.1))?)
    }

    /// The methods that make one value of all the items.
    fn fold_items(&mut self, items: Vec<Value<'a>>, method: &Method<'a>) -> Flow<Value<'a>> {
        let (name, mut items) = (method.name.as_str(), items.into_iter());
        match name {
            "fold" => {
                let [(first, _), _] = method.arguments("first, |total, item| ..")?;
                items.try_fold(first.clone(), |total, item| self.invoke(method, 1, vec![total, item]))
            }
            "reduce" => {
                let ([_], first) = (method.arguments("|a, b| ..")?, items.next());
                let fold = |first| items.try_fold(first, |total, item| self.invoke(method, 0, vec![total, item]));
                let total = first.map(fold).transpose()?;
                Ok(Value::Option(self.graph.boolean(total.is_some()), total.map(Box::new)))
            }
            "sum" | "product" => self.total(items.collect(), method),
            "any" | "all" | "contains" => {
                let [argument] = method.arguments(if name == "contains" { "&item" } else { "|item| .." })?;
                let (mut result, op) =
                    (self.graph.boolean(name == "all"), if name == "all" { Binary::And } else { Binary::Or });
                for item in items {
                    let holds = match name {
                        "contains" => self.equals(&item, argument.0, argument.1)?,
                        _ => self
                            .invoke(method, 0, vec![item])
                            .and_then(|it| Ok(self.scalar_of_type(&it, Type::Bool, argument.1)?))?,
                    };
                    result = self.graph.binary(op, result, holds);
                }
                Ok(Value::Lane(result))
            }
            _ => method.misspelt(
                "an array or a range in a kernel",
                METHODS.split_whitespace(),
                "use `fold`, or a `for` loop",
            ),
        }
    }

    /// `sum` and `product`.
    fn total(&mut self, items: Vec<Value<'a>>, method: &Method<'a>) -> Flow<Value<'a>> {
        let [] = method.arguments("")?;
        let typed =
            items.iter().find_map(|item| if let Value::Lane(id) = item { Some(self.graph[*id].ty) } else { None });
        let Some(ty) =
            method.type_argument().and_then(|ty| self.scalar_type_of(ty)).or(typed).filter(|ty| ty.is_number())
        else {
            return refuse(
                method.ident,
                format_args!("this needs the type of its numbers, as in `{}::<f32>()`", method.name),
            );
        };
        if ty.is_integer() {
            self.rewrite_method(method, Rewrite::Total(ty));
        }
        let (op, identity) = if method.name == "sum" { (Binary::Add, 0) } else { (Binary::Mul, 1) };
        let numbers =
            items.iter().map(|item| self.scalar_of_type(item, ty, method.ident)).collect::<syn::Result<Vec<_>>>()?;
        let total = numbers.into_iter().reduce(|total, number| self.graph.binary(op, total, number));
        let identity = self.graph.constant(Type::I32, identity);
        Ok(Value::Lane(total.unwrap_or_else(|| self.graph.convert(identity, ty))))
    }
}
