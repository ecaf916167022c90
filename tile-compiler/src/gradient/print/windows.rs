//! Folds over windows. What a tap is made of is zipped together, and mapped by one closure.

use super::lanes::constant;
use super::{Printer, pairs, zipped};
use crate::gradient::windows::Laying;
use crate::ir::{Binary, Dims, Fold, FoldKind, Id, Op, Tap, Type, Window};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::Ident;
use tile_abi::backward::{Given, Take};
use tile_abi::{Axis, Border, TypeRef};

/// The windows of one fold.
#[derive(Clone, Copy)]
struct Shape {
    window: Window,
    skips: bool,
    /// The names that come before the window's own.
    brought: Dims,
    /// What a transposed window reads for the taps that it lacks, if it does not skip them.
    is_padded: bool,
}

impl Printer<'_, '_> {
    /// `border` is the variant, with its constant.
    pub(super) fn windows_of(&mut self, window: Window, tensor: usize, border: Option<TokenStream>) -> TokenStream {
        let (root, Laying { geometry, dims, transposed, .. }) = (self.root, self.deriver.windows[window.index].clone());
        let (table, shape) = (self.table(tensor), self.shape(dims));
        let geometry = self.input(Given::Geometry(geometry), "window", quote!(#root::Window<#shape>));
        let border = border.into_iter();
        if transposed.is_some() {
            self.transposed = self.transposed.with(window.dims);
            return quote!(#table.transposed_windows(#geometry) #(.border(#root::Border::#border))*);
        }
        self.windowed = self.windowed.with(window.dims);
        quote!(#table.windows(#geometry) #(.border(#root::Border::#border))*)
    }

    /// A built-in fold, whose method for dimensions is `name`.
    pub(super) fn fold_taps(&mut self, id: Id, fold: Fold, window: Window, name: &str) -> syn::Result<TokenStream> {
        let (root, span, operands) = (self.root, self.span(id), self.deriver.graph[id].operands.clone());
        let taps = self.taps(id, fold, window, &operands[..1])?;
        let Some(&propagate) = operands.get(1) else { return Ok(quote_spanned!(span=> #taps.sum())) };
        let propagates = self.value(propagate);
        let nan = quote!(if #propagates { #root::Nan::Propagate } else { #root::Nan::Ignore });
        let (method, with) = (Ident::new(name, span), Ident::new(&format!("{name}_with"), span));
        Ok(if let FoldKind::Search(_) = fold.kind { quote!(#taps.#method(#nan).1) } else { quote!(#taps.#with(#nan)) })
    }

    /// The windows of the fold `id`, with `values` as pairs in each tap.
    pub(super) fn taps(&mut self, id: Id, fold: Fold, window: Window, values: &[Id]) -> syn::Result<TokenStream> {
        let graph = &self.deriver.graph;
        let shape = Shape { window, skips: fold.skips, brought: graph.dims(id).without(window.dims), is_padded: false };
        // Only a product that is written as one is a contraction on the CPU too.
        if let [product] = *values
            && let (Op::Binary(Binary::Mul), &[a, b]) = (graph[product].op, &graph[product].operands[..])
            && let Some((other, weights)) =
                [(a, b), (b, a)].into_iter().find_map(|(other, it)| Some((other, self.weights_in(it)?)))
        {
            let is_input = matches!(graph[other].op, Op::Tap(_, Tap::Input { .. }));
            let is_padded = is_input && fold.kind == FoldKind::Sum && self.deriver.windows[window.index].weighs_padding;
            let (left, right) =
                (self.mapped_taps(Shape { is_padded, ..shape }, &[other])?, self.weights(shape, weights));
            return Ok(quote_spanned!(self.span(product)=> (#left * #right)));
        }
        self.mapped_taps(shape, values)
    }

    fn weights_in(&self, id: Id) -> Option<usize> {
        if let Op::Tap(_, Tap::Weight(tensor, _)) = self.deriver.graph[id].op { Some(tensor) } else { None }
    }

    /// All weights of a fold bring the same names, so that they fit in any order.
    fn weights(&mut self, shape: Shape, tensor: usize) -> TokenStream {
        let rank = shape.window.dims.iter().count();
        let own = match self.deriver.tensors[tensor].axes[..] {
            [] => vec![(Axis::One, Take::One); rank],
            _ => self.deriver.own_axes(tensor, rank),
        };
        let before = |dim| (Axis::Dim(dim), self.deriver.take_or_repeat(tensor, dim));
        let axes = Vec::from_iter(shape.brought.iter().map(before).chain(own));
        let view = self.deriver.view(tensor, axes);
        let name = self.tensor(view);
        quote!(#name.taps())
    }

    fn input_taps(&mut self, shape: Shape, tensor: usize, border: Border) -> TokenStream {
        let ty = if let TypeRef::Fixed(dtype) = self.deriver.tensors[tensor].element {
            Type::of_lane(dtype)
        } else {
            Type::F32
        };
        let zero = constant(ty, 0);
        let border = match self.deriver.windows[shape.window.index].transposed.unwrap_or(border) {
            Border::Zero => (!shape.skips || shape.is_padded).then(|| quote!(Constant(#zero))),
            Border::Clamp => Some(quote!(Clamp)),
            Border::Reflect => Some(quote!(Reflect)),
            Border::Wrap => Some(quote!(Wrap)),
        };
        self.windows_of(shape.window, tensor, border)
    }

    /// The input and the value of `Border::Constant`, if that is what a node is.
    fn bordered(&self, id: Id) -> Option<(usize, Id)> {
        let (graph, levels) = (&self.deriver.graph, &self.deriver.levels);
        let (Op::Select, &[condition, tap, outside]) = (graph[id].op, &graph[id].operands[..]) else { return None };
        match (graph[condition].op, graph[tap].op) {
            _ if self.deriver.is_inner(outside) || levels[&outside].tile => None,
            (Op::Tap(_, Tap::IsInside), Op::Tap(_, Tap::Input { param, .. })) => Some((param, outside)),
            _ => None,
        }
    }

    /// The windows that have a node in each tap, if a closure cannot compute that.
    fn source(&mut self, shape: Shape, id: Id) -> syn::Result<Option<TokenStream>> {
        Ok(Some(match self.deriver.graph[id].op {
            Op::Tap(_, Tap::Input { param, border }) => self.input_taps(shape, param, border),
            Op::Tap(window, Tap::IsInside) => {
                let blank = self.deriver.blank_like(self.deriver.windows[window.index].input);
                let outside = self.windows_of(window, blank, Some(quote!(Constant(1_u32))));
                quote!(#outside.map(|is_outside| is_outside == 0_u32))
            }
            Op::Tap(window, Tap::Count { padded }) => {
                let windows = self.input_taps(shape, self.deriver.windows[window.index].input, Border::Zero);
                if padded { quote!(#windows.padded_window_count()) } else { quote!(#windows.window_count()) }
            }
            Op::Round(to) if self.deriver.levels[&id].tap => {
                let (value, to) = (self.mapped_taps(shape, &[self.deriver.graph[id].operands[0]])?, self.element(to));
                quote_spanned!(self.span(id)=> #value.cast::<#to>())
            }
            _ if let Some((tensor, outside)) = self.bordered(id) => {
                let outside = self.value(outside);
                self.windows_of(shape.window, tensor, Some(quote!(Constant(#outside))))
            }
            _ => return Ok(None),
        }))
    }

    fn mapped_taps(&mut self, shape: Shape, values: &[Id]) -> syn::Result<TokenStream> {
        let (deriver, graph) = (&*self.deriver, &self.deriver.graph);
        let is_open = |id| {
            let is_cast = matches!(graph[id].op, Op::Round(_)) && graph.regions(id).is_empty();
            deriver.is_inner(id) && !is_cast && !matches!(graph[id].op, Op::Tap(..)) && self.bordered(id).is_none()
        };
        let mut leaves = graph.reachable_through(values, is_open);
        leaves.retain(|&id| !is_open(id) && (deriver.levels[&id].tap || deriver.levels[&id].tile));
        // Windows go first, then the weights that may bring names, and then the tiles that may have those.
        let (mut windows, mut weights, mut tiles) = (Vec::new(), Vec::new(), Vec::new());
        let all = Vec::from_iter(shape.brought.iter().chain(self.deriver.windows[shape.window.index].dims.clone()));
        for &leaf in &leaves {
            let name = self.name(leaf);
            if let Some(source) = self.source(shape, leaf)? {
                windows.push((source, quote!(#name)));
            } else if let Some(tensor) = self.weights_in(leaf) {
                weights.push((self.weights(shape, tensor), quote!(#name)));
            } else {
                let all = self.shape(all.iter().copied());
                tiles.push((quote!(#name.to::<#all>()), quote!(#name)));
            }
        }
        if windows.is_empty() {
            windows.push((
                self.input_taps(shape, self.deriver.windows[shape.window.index].input, Border::Zero),
                quote!(_),
            ));
        }
        if weights.is_empty() && !tiles.is_empty() && shape.brought != Dims::default() {
            let blank = self.deriver.blank();
            weights.push((self.weights(shape, blank), quote!(_)));
        }
        let (sources, names): (Vec<_>, Vec<_>) = [windows, weights, tiles].concat().into_iter().unzip();
        let is_whole = values == leaves && values.len() == 1 && sources.len() == 1;
        let (sources, lanes, block) = (zipped(sources), pairs(names), self.block(&leaves, values)?);
        Ok(if is_whole { sources } else { quote_spanned!(self.span(values[0])=> #sources.map(move |#lanes| #block)) })
    }
}
