//! `dbg!` and the printing macros. They run on the CPU only, so whatever in them matters to the result is moved out.

use super::types;
use proc_macro2::Span;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprLit, Lit, Token};

pub fn is_printing(call: &syn::Macro) -> bool {
    matches!(types::last_name(&call.path).as_str(), "dbg" | "print" | "println" | "eprint" | "eprintln")
}

pub fn is_dbg(call: &syn::Macro) -> bool {
    types::last_name(&call.path) == "dbg"
}

pub fn arguments(call: &syn::Macro) -> Option<Vec<Expr>> {
    let parsed = is_printing(call).then(|| call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated));
    parsed?.ok().map(Vec::from_iter)
}

/// A block that computes the arguments as code of the kernel, and then prints them. There is none if the
/// call is only for show: its arguments may then be any Rust. `is_used` is for a `dbg!` whose value is taken.
pub fn with_arguments_outside(call: &syn::Macro, is_used: bool) -> Option<Expr> {
    let mut arguments = arguments(call)?;
    let mut values = values_of(call, &mut arguments);
    let any_acts = values.iter_mut().any(|value| acts(value));
    if !any_acts && !is_used {
        return None;
    }
    let (mut names, mut computed, mut results) = (Vec::new(), Vec::new(), Vec::new());
    for value in values {
        match value {
            Expr::Lit(ExprLit { lit: Lit::Str(_), .. }) => results.push(quote!(())),
            // `dbg!` shows the name.
            Expr::Path(name) if name.path.get_ident().is_some() && !any_acts => results.push(name.to_token_stream()),
            _ => {
                let span = Span::mixed_site().located_at(value.span());
                let name = syn::Ident::new(&format!("value{}", names.len()), span);
                computed.push(std::mem::replace(value, syn::parse_quote!(#name)));
                results.push(name.to_token_stream());
                names.push(name);
            }
        }
    }
    let print = syn::Macro { tokens: quote!(#(#arguments),*), ..call.clone() };
    let result = match &results[..] {
        _ if !is_used => quote!(),
        [only] => only.clone(),
        _ => quote!((#(#results),*)),
    };
    let span = Span::call_site().located_at(call.span());
    let binding = (!names.is_empty()).then(|| quote!(let (#(#names,)*) = (#(#computed,)*);));
    Some(syn::parse_quote_spanned!(span=> { #binding #print; #result }))
}

/// The arguments, less the format and the `name =` of those that it names.
fn values_of<'a>(call: &syn::Macro, arguments: &'a mut [Expr]) -> Vec<&'a mut Expr> {
    let has_format = !is_dbg(call);
    let value = |argument: &'a mut Expr| {
        let is_named = has_format && matches!(argument, Expr::Assign(named) if matches!(*named.left, Expr::Path(_)));
        match (argument, is_named) {
            (Expr::Assign(named), true) => &mut *named.right,
            (argument, _) => argument,
        }
    };
    arguments.iter_mut().skip(has_format.into()).map(value).collect()
}

/// Whether an expression assigns, stores or jumps.
pub fn acts(expression: &mut Expr) -> bool {
    let mut search = Action { found: false };
    search.visit_expr_mut(expression);
    search.found
}

struct Action {
    found: bool,
}

impl VisitMut for Action {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        self.found |= match expression {
            Expr::Assign(_) | Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => true,
            Expr::Binary(binary) => super::operators::assigns(&binary.op),
            Expr::MethodCall(call) => call.method == "store" || super::arrays::changes_receiver(&call.method),
            Expr::Closure(_) => return,
            _ => false,
        };
        visit_mut::visit_expr_mut(self, expression);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let mut arguments = arguments(call).unwrap_or_default();
        values_of(call, &mut arguments).into_iter().for_each(|value| self.visit_expr_mut(value));
    }
}
