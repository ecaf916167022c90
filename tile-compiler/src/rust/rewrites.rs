//! The Rust that each [`Rewrite`] puts in place of an expression.

use crate::front::Rewrite;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprCall, ExprMethodCall};

pub struct Writer<'a> {
    pub root: &'a syn::Path,
    pub is_generic: bool,
    /// Whether an operand may be a reference to a number.
    pub has_references: bool,
}

impl Writer<'_> {
    pub fn write(&self, rewrite: &Rewrite, expression: &Expr) -> TokenStream {
        let root = self.root;
        match (rewrite, expression) {
            (Rewrite::Operator, Expr::Unary(negation)) if self.is_generic => {
                let (operand, [a, b]) = (self.value(&negation.expr), names());
                quote!(#root::__private::wrapping::of_any("neg", #operand, 0_i32, |#a, #b| -#a))
            }
            (Rewrite::Operator, Expr::Unary(negation)) => self.wrapping("neg", [&*negation.expr]),
            (Rewrite::Operator, Expr::Binary(binary)) => self.operator(binary),
            (Rewrite::Method, Expr::MethodCall(call)) => {
                self.wrapping(&call.method.to_string(), std::iter::once(&*call.receiver).chain(&call.args))
            }
            (Rewrite::Total(ty), Expr::MethodCall(ExprMethodCall { receiver, method, .. })) => {
                let ty = format_ident!("{}", ty.name());
                quote!(#root::__private::wrapping::#method::<#ty>(#receiver))
            }
            (Rewrite::Swap, Expr::MethodCall(ExprMethodCall { receiver, args, .. })) => {
                let indices = args.iter();
                quote!(({ #receiver = #root::__private::swapped(#receiver, #(#indices),*); }))
            }
            (Rewrite::Index, Expr::Cast(syn::ExprCast { expr, .. })) => quote!((#expr as u32 as usize)),
            (Rewrite::BuiltIn, Expr::Path(function)) => {
                let name = function.path.segments.last();
                quote_spanned!(expression.span()=> #root::__private::built_in(#root::#name, #function))
            }
            (Rewrite::ByLane(are_tiles), Expr::Call(call)) => by_lane(call, are_tiles),
            (Rewrite::Batched { shapes, results, is_tuple }, Expr::Call(ExprCall { func, args, .. })) => {
                let argument = |(argument, shape): (&Expr, &Option<String>)| match shape {
                    Some(shape) => self.reshaped(argument, shape),
                    None => argument.to_token_stream(),
                };
                let (arguments, names) = (args.iter().zip(shapes).map(argument), numbered(results.len()));
                let tiles = names.iter().zip(results).map(|(name, shape)| self.reshaped(name, shape));
                let (names, tiles) = if *is_tuple {
                    (quote!((#(#names,)*)), quote!((#(#tiles,)*)))
                } else {
                    (quote!(#(#names)*), quote!(#(#tiles)*))
                };
                quote!(({ let #names = #func(#(#arguments),*); #tiles }))
            }
            (Rewrite::Dot(shape), Expr::MethodCall(ExprMethodCall { receiver, turbofish, args, .. })) => {
                let (summed, receiver) = (turbofish.as_ref().map(|turbofish| &turbofish.args[0]), bare(receiver));
                self.reshaped(&quote!(#root::__private::contract::<#summed, _, _>(#receiver, #args)), shape)
            }
            (Rewrite::Gather { rank, shape }, Expr::MethodCall(call)) => self.gather(call, *rank, shape.as_deref()),
            (Rewrite::Scatter { rank, shape }, Expr::MethodCall(call)) => {
                let (ExprMethodCall { receiver, method, args, .. }, names) = (call, numbered(*rank));
                let indices =
                    names.iter().map(|name| self.reshaped(&quote!(#root::__private::Indices::tile(#name)), shape));
                let (binding, values) = (self.bind_indices(&args[0], &names), &args[1]);
                quote!(({ #binding #receiver.#method([#(#indices),*], #values) }))
            }
            _ => expression.to_token_stream(),
        }
    }

    /// An operand, with no reference.
    fn value(&self, operand: &Expr) -> TokenStream {
        if self.has_references { quote!((#operand).clone()) } else { bare(operand).to_token_stream() }
    }

    fn wrapping<'e>(&self, function: &str, operands: impl IntoIterator<Item = &'e Expr>) -> TokenStream {
        let (root, function) = (self.root, format_ident!("{function}"));
        let operands = operands.into_iter().map(|operand| self.value(operand));
        quote!(#root::__private::wrapping::#function(#(#operands),*))
    }

    fn operator(&self, syn::ExprBinary { left, op, right, .. }: &syn::ExprBinary) -> TokenStream {
        let name = match op {
            BinOp::Add(_) | BinOp::AddAssign(_) => "add",
            BinOp::Sub(_) | BinOp::SubAssign(_) => "sub",
            BinOp::Mul(_) | BinOp::MulAssign(_) => "mul",
            BinOp::Div(_) | BinOp::DivAssign(_) => "div",
            BinOp::Rem(_) | BinOp::RemAssign(_) => "rem",
            BinOp::Shl(_) | BinOp::ShlAssign(_) => "shl",
            _ => "shr",
        };
        let (root, assigns, [a, b]) = (self.root, op.to_token_stream().to_string().ends_with('='), names());
        let result = |right: &Expr| {
            if !self.is_generic {
                return self.wrapping(name, [&**left, right]);
            }
            let plain = if assigns { quote!(|mut #a, #b| { #a #op #b; #a }) } else { quote!(|#a, #b| #a #op #b) };
            let (left, right) = (self.value(left), self.value(right));
            quote!(#root::__private::wrapping::of_any(#name, #left, #right, #plain))
        };
        if !assigns {
            return result(right);
        }
        // The right side comes first, as it does for `+=`.
        let (right, result) = (bare(right), result(&syn::parse_quote!(#b)));
        quote!({ let #b = #right; #left = #result; })
    }

    fn reshaped(&self, tile: &dyn ToTokens, shape: &str) -> TokenStream {
        let root = self.root;
        let entries = shape.split(['(', ',', ' ', ')']).filter(|entry| !entry.is_empty());
        let entries =
            entries.map(|entry| if entry == "One" { quote!(#root::One) } else { entry.parse().unwrap_or_default() });
        quote!(#root::__private::reshaped::<(#(#entries,)*), _, _>(#tile))
    }

    /// An array that is written out may have items of different types, which Rust's may not.
    fn bind_indices(&self, indices: &Expr, names: &[Ident]) -> TokenStream {
        match bare(indices) {
            Expr::Array(syn::ExprArray { elems, .. }) => {
                let indices = elems.iter().map(|index| self.value(index));
                quote!(let (#(#names,)*) = (#(#indices,)*);)
            }
            indices => quote!(let [#(#names),*] = #indices;),
        }
    }

    fn gather(&self, call: &ExprMethodCall, rank: usize, shape: Option<&str>) -> TokenStream {
        let (root, table, names) = (self.root, &call.receiver, numbered(rank));
        let binding = self.bind_indices(&call.args[0], &names);
        let fallback = call.args.get(1).map_or(quote!(#root::__private::Item::BLANK), ToTokens::to_token_stream);
        let gathered = match shape {
            Some(shape) => {
                self.reshaped(&quote!(#table.gather([#(#root::__private::Indices::tile(#names)),*], #fallback)), shape)
            }
            None => {
                quote!(#root::__private::element(#table, [#(#root::__private::Index::scalar(#names)),*], #fallback))
            }
        };
        quote!(({ #binding #gathered }))
    }
}

/// Zips the tiles, and maps the function over them.
fn by_lane(ExprCall { func, args, .. }: &ExprCall, are_tiles: &[bool]) -> TokenStream {
    let (names, arguments) = (numbered(args.len()), args.iter());
    let tiles = || names.iter().zip(are_tiles).filter(|(_, is_tile)| **is_tile).map(|(name, _)| name.to_token_stream());
    let (zipped, lanes) = (tiles().reduce(|a, b| quote!(#a.zip(#b))), tiles().reduce(|a, b| quote!((#a, #b))));
    quote!(({ let (#(#names,)*) = (#(#arguments,)*); #zipped.map(move |#lanes| #func(#(#names),*)) }))
}

fn numbered(count: usize) -> Vec<Ident> {
    (0..count).map(|index| Ident::new(&format!("__tile_{index}"), Span::mixed_site())).collect()
}

fn names() -> [Ident; 2] {
    ["__tile_left", "__tile_right"].map(|name| Ident::new(name, Span::mixed_site()))
}

/// Parentheses around an argument would be a warning.
fn bare(expression: &Expr) -> &Expr {
    if let Expr::Paren(inner) = expression { bare(&inner.expr) } else { expression }
}
