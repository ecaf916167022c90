//! The statements of a kernel's body: work on tiles, and folds along dimensions.

use super::lanes::{constant, method, operator};
use super::{Printer, pairs, scalar_type, zipped};
use crate::gradient::loops::HOLDS_FOLDS;
use crate::ir::{Binary, Dims, Extreme, Fold, FoldKind, Id, Node, Op, Over, Type};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use std::collections::BTreeSet;
use syn::Ident;
use tile_abi::Memory;

impl Printer<'_, '_> {
    /// Gives a variable to `roots`, and to all that they need outside closures.
    pub(super) fn print(&mut self, roots: &[Id]) -> syn::Result<()> {
        roots.iter().for_each(|&root| self.deriver.find_levels(root));
        let (mut needed, mut pending) = (BTreeSet::new(), roots.to_vec());
        while let Some(id) = pending.pop() {
            if self.deriver.graph.holds_folds(id) {
                return self.deriver.refuse(id, HOLDS_FOLDS);
            } else if needed.insert(id) {
                pending.extend(self.factors(id).map_or_else(|| self.deriver.graph[id].operands.clone(), Vec::from));
            }
        }
        needed.retain(|&id| !self.deriver.is_inner(id));
        for id in needed {
            if !self.deriver.levels[&id].tile {
                let mut known = std::mem::take(&mut self.known);
                let statements = self.statements(&[id], &mut known, &[])?;
                self.body.extend(statements);
                self.known = known;
            } else if self.deriver.graph[id].ty != Type::Several {
                let (name, value) = (self.name(id), self.tile_expression(id)?);
                self.body.extend(quote_spanned!(self.span(id)=> let #name = #value;));
            }
        }
        Ok(())
    }

    /// Of a sum that is written as a `dot`. Their product may have more dimensions than a shape can.
    fn factors(&self, id: Id) -> Option<[Id; 2]> {
        let graph = &self.deriver.graph;
        let Op::Fold(Fold { over: Over::Dims(along), kind: FoldKind::Sum, .. }) = graph[id].op else { return None };
        let product = &graph[graph[id].operands[0]];
        let (Op::Binary(Binary::Mul), &[a, b]) = (product.op, &product.operands[..]) else { return None };
        let is_shared = |dim| [a, b].iter().all(|&it| graph.dims(it).includes(Dims::from_iter([dim])));
        along.iter().any(is_shared).then_some([a, b])
    }

    /// A value as a tile of these dimensions.
    pub(super) fn tile(&mut self, id: Id, dims: Dims) -> TokenStream {
        let (root, value, shape) = (self.root, self.value(id), self.shape(dims.iter()));
        match self.deriver.levels[&id].tile {
            true if self.deriver.graph.dims(id) == dims => value,
            true => quote!(#value.to::<#shape>()),
            false => quote!(#root::splat(#value).to::<#shape>()),
        }
    }

    fn tile_expression(&mut self, id: Id) -> syn::Result<TokenStream> {
        let (Node { op, ty, operands }, dims) = (self.deriver.graph[id].clone(), self.deriver.graph.dims(id));
        let (root, span, shape) = (self.root, self.span(id), self.shape(dims.iter()));
        let rearranged = match op {
            Op::Load(Memory::Param(tensor), _) => {
                let tensor = self.tensor(tensor);
                quote_spanned!(span=> #tensor.load())
            }
            Op::Coordinate(dim) => {
                let dim = self.dim(dim);
                return Ok(quote_spanned!(span=> #root::splat(0_i32).to::<#shape>().coord::<#dim>()));
            }
            Op::Count { window, padded } => {
                let count = Ident::new(if padded { "padded_count" } else { "count" }, span);
                let windows = self.windows_of(window, self.deriver.windows[window.index].input, None);
                quote!(#windows.#count())
            }
            Op::Fold(fold) => self.fold(id, fold)?,
            Op::Field(field) if let Op::Fold(fold) = self.deriver.graph[operands[0]].op => {
                self.field(operands[0], fold, field)?
            }
            Op::Field(_) => return self.mapped(id),
            Op::Read(Memory::Param(tensor)) => {
                let indices = Vec::from_iter(operands.iter().map(|&index| self.tile(index, dims)));
                let (table, zero) = (self.table(tensor), constant(ty, 0));
                return Ok(quote_spanned!(span=> #table.gather([#(#indices),*], #zero)));
            }
            _ => return self.by_lane(id),
        };
        Ok(quote_spanned!(span=> #rearranged.to::<#shape>()))
    }

    fn by_lane(&mut self, id: Id) -> syn::Result<TokenStream> {
        let (Node { op, ty, operands }, dims) = (self.deriver.graph[id].clone(), self.deriver.graph.dims(id));
        let (span, first) = (self.span(id), self.tile(operands[0], dims));
        let other = |&id: &Id| if self.deriver.levels[&id].tile { self.tile(id, dims) } else { self.value(id) };
        let others = Vec::from_iter(operands[1..].iter().map(other));
        let name = match op {
            _ if let Some(operator) = operator(op, span) => {
                return Ok(if others.is_empty() {
                    quote!(#operator #first)
                } else {
                    quote!(#first #operator #(#others)*)
                });
            }
            Op::Convert | Op::Round(_) => {
                let target =
                    if let Op::Round(to) = op { self.element(to) } else { scalar_type(ty).into_token_stream() };
                return Ok(quote_spanned!(span=> #first.cast::<#target>()));
            }
            Op::Select => "select",
            _ if self.deriver.graph[operands[0]].ty == Type::Bool => return self.mapped(id),
            Op::Binary(Binary::Eq) => "eq",
            Op::Binary(Binary::Lt) => "lt",
            Op::Binary(Binary::Le) => "le",
            Op::Binary(Binary::Max) => "maximum",
            Op::Binary(Binary::Min) => "minimum",
            _ if let Some(method) = method(op) => method,
            _ => return self.mapped(id),
        };
        let name = Ident::new(name, span);
        Ok(quote!(#first.#name(#(#others),*)))
    }

    /// An operation that only scalars have, or the result of a loop, in a closure.
    fn mapped(&mut self, id: Id) -> syn::Result<TokenStream> {
        let (deriver, dims) = (&*self.deriver, self.deriver.graph.dims(id));
        let is_inside =
            |other| other == id || deriver.is_inner(other) || matches!(deriver.graph[other].op, Op::Loop(..));
        let mut tiles = deriver.graph.reachable_through(&[id], is_inside);
        tiles.retain(|&other| !is_inside(other) && deriver.levels[&other].tile);
        let receiver = zipped(Vec::from_iter(tiles.iter().map(|&tile| self.tile(tile, dims))));
        let (lanes, block) =
            (pairs(Vec::from_iter(tiles.iter().map(|&tile| self.name(tile)))), self.block(&tiles, &[id])?);
        Ok(quote_spanned!(self.span(id)=> #receiver.map(move |#lanes| #block)))
    }

    /// Notes the dimensions that a fold goes along, and gives those of what it folds.
    fn points(&mut self, id: Id, over: Over) -> Dims {
        let along = match over {
            Over::Dims(along) => along,
            Over::Scan(scan) => scan.along(),
            Over::Window(_) => Dims::default(),
        };
        self.folded = self.folded.with(along);
        self.deriver.graph.dims(id).with(along)
    }

    /// A built-in one.
    fn fold(&mut self, id: Id, fold: Fold) -> syn::Result<TokenStream> {
        let (span, value, points) = (self.span(id), self.deriver.graph[id].operands[0], self.points(id, fold.over));
        let name = match fold.kind {
            FoldKind::Search(Extreme::Max) => "argmax",
            FoldKind::Search(Extreme::Min) => "argmin",
            kind => kind.name(),
        };
        let (mut total, along) = match (fold.over, self.factors(id)) {
            (Over::Window(window), _) => return self.fold_taps(id, fold, window, name),
            (Over::Scan(scan), _) => {
                let (tile, dim) = (self.tile(value, points), self.dim(scan.dim));
                return Ok(match scan.is_reversed {
                    true => quote_spanned!(span=> #tile.scan_reverse::<#dim>(0.0_f32, |a, b| a + b)),
                    false => quote_spanned!(span=> #tile.cumsum::<#dim>()),
                });
            }
            (Over::Dims(along), None) => (self.tile(value, points), along),
            (Over::Dims(along), Some([a, b])) => {
                let (own, other) = (self.deriver.graph.dims(a), self.deriver.graph.dims(b));
                let rest = along.without(own).with(along.without(other));
                // The first factor also has what neither varies along.
                let (a, b) = (self.tile(a, own.with(along.without(other))), self.tile(b, other));
                let shared = self.shape(along.without(rest).iter());
                (quote_spanned!(span=> #a.dot::<#shared>(#b)), rest)
            }
        };
        let name = Ident::new(name, span);
        for dim in along.iter() {
            let dim = self.dim(dim);
            total = quote!(#total.#name::<#dim>());
        }
        Ok(total)
    }

    /// Of a fold with a combiner.
    fn field(&mut self, id: Id, fold: Fold, field: usize) -> syn::Result<TokenStream> {
        let [values, identities, combined] = self.deriver.graph.parts_of(id).map(<[Id]>::to_vec);
        let (span, is_exclusive) = (self.span(id), field >= values.len());
        let arguments = self.deriver.graph.combiner_arguments(&values);
        let [a, b] = arguments.each_ref().map(|total| pairs(Vec::from_iter(total.iter().map(|&id| self.name(id)))));
        if !self.totals.contains_key(&(id, is_exclusive)) {
            let points = self.points(id, fold.over);
            let (lanes, method, along) = match fold.over {
                Over::Window(window) => (self.taps(id, fold, window, &values)?, "reduce".to_owned(), None),
                over => {
                    let lanes = zipped(Vec::from_iter(values.iter().map(|&value| self.tile(value, points))));
                    match over {
                        Over::Scan(scan) => {
                            let ends = [("_reverse", scan.is_reversed), ("_exclusive", is_exclusive)];
                            let end = String::from_iter(ends.into_iter().filter(|it| it.1).map(|it| it.0));
                            (lanes, format!("scan{end}"), Some(scan.dim))
                        }
                        _ => (lanes, "reduce".to_owned(), points.without(self.deriver.graph.dims(id)).iter().next()),
                    }
                }
            };
            let (method, along) = (Ident::new(&method, span), along.map(|dim| self.dim(dim)).into_iter());
            let identity = pairs(Vec::from_iter(identities.iter().map(|&id| self.value(id))));
            let (name, block) =
                (format_ident!("totals{}", self.totals.len()), self.block(&arguments.concat(), &combined)?);
            self.body.extend(quote!(let #name = #lanes.#method #(::<#along>)* (#identity, move |#a, #b| #block);));
            self.totals.insert((id, is_exclusive), name);
        }
        let own = self.name(arguments[0][field % values.len()]);
        let totals = &self.totals[&(id, is_exclusive)];
        Ok(if values.len() == 1 { quote!(#totals) } else { quote_spanned!(span=> #totals.map(|#a| #own)) })
    }
}
