//! Writes a chain such as `(0..n).map(f).filter(g).sum::<f32>()` as a `for`, if evaluation may not know its number of items.

use crate::front::range::is_range;
use crate::front::types;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::{Expr, ExprMethodCall, Ident, Type};

/// `result` is the type of the chain, where its place says so.
pub fn as_loop(chain: &Expr, result: Option<&Type>) -> Option<Expr> {
    let Expr::MethodCall(last) = chain else { return None };
    let (mut source, mut adapters) = (&*last.receiver, Vec::new());
    while let Expr::MethodCall(call) = source
        && (call.method == "map" || call.method == "filter")
    {
        adapters.push(call);
        source = &call.receiver;
    }
    if !has_unseen_length(source, false) && adapters.iter().all(|call| call.method != "filter") {
        return None;
    }
    let span = Span::mixed_site().located_at(last.method.span());
    let [total, item] = ["total", "item"].map(|name| Ident::new(&format!("__tile_{name}"), span).into_token_stream());
    let ty = last.turbofish.as_ref().and_then(|it| types::as_type(it.args.first()?)).or(result);
    let (first, mut turn) = match (last.method.to_string().as_str(), &Vec::from_iter(&last.args)[..]) {
        ("sum", []) if types::head(ty?).0 == "f32" => {
            (quote_spanned!(span=> -0.0), quote_spanned!(span=> #total += #item;))
        }
        ("sum", []) => (ty.map(|ty| quote_spanned!(span=> 0 as #ty))?, quote_spanned!(span=> #total += #item;)),
        ("product", []) => (ty.map(|ty| quote_spanned!(span=> 1 as #ty))?, quote_spanned!(span=> #total *= #item;)),
        ("count", []) => (quote_spanned!(span=> 0_usize), quote_spanned!(span=> #total += 1;)),
        ("fold", [first, function]) => {
            let next = applied(function, &[&total, &item], span)?;
            (first.to_token_stream(), quote_spanned!(span=> #total = #next;))
        }
        (name @ ("any" | "all"), [function]) => {
            let (holds, first) = (applied(function, &[&item], span)?, name == "all");
            let turn = quote_spanned!(span=> if (#holds) != #first { #total = !#first; break; });
            (first.to_token_stream(), turn)
        }
        _ => return None,
    };
    for ExprMethodCall { method, args, .. } in adapters {
        let argument = if method == "map" { item.clone() } else { quote_spanned!(span=> &#item) };
        let (rest, value) = (turn, applied(args.first()?, &[&argument], span)?);
        turn = match method == "map" {
            true => quote_spanned!(span=> let #item = #value; #rest),
            false => quote_spanned!(span=> if (#value) { #rest }),
        };
    }
    let source = if let Expr::Paren(inner) = source { &inner.expr } else { source };
    syn::parse2(quote_spanned!(span=> { let mut #total = #first; for #item in #source { #turn } #total })).ok()
}

/// A range that does not end in literals, or an iterator over a constant.
fn has_unseen_length(source: &Expr, is_iterated: bool) -> bool {
    match source {
        Expr::Paren(inner) => has_unseen_length(&inner.expr, is_iterated),
        Expr::Range(range) => range.start.iter().chain(&range.end).any(|end| !matches!(**end, Expr::Lit(_))),
        Expr::MethodCall(call) if is_range(source) => {
            call.args.iter().any(|step| !matches!(step, Expr::Lit(_))) || has_unseen_length(&call.receiver, true)
        }
        Expr::MethodCall(call) => {
            let keeps_items =
                ["iter", "into_iter", "copied", "cloned", "rev", "enumerate"].iter().any(|it| call.method == it);
            keeps_items && has_unseen_length(&call.receiver, true)
        }
        Expr::Path(name) => is_iterated && types::last_name(&name.path).starts_with(char::is_uppercase),
        _ => false,
    }
}

/// A closure's body goes in place of its call, where rustc could not infer its parameters. So it must not jump.
fn applied(function: &Expr, arguments: &[&TokenStream], span: Span) -> Option<TokenStream> {
    let Expr::Closure(closure) = function else { return Some(quote_spanned!(span=> (#function)(#(#arguments),*))) };
    let (inputs, body) = (closure.inputs.iter(), &closure.body);
    let fits = inputs.len() == arguments.len() && !has_return(body.to_token_stream());
    let ty = if let syn::ReturnType::Type(_, ty) = &closure.output { Some(quote_spanned!(span=> : #ty)) } else { None };
    fits.then(|| quote_spanned!(span=> { #(let #inputs = #arguments;)* let __tile_value #ty = #body; __tile_value }))
}

fn has_return(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Group(group) => has_return(group.stream()),
        other => matches!(other.to_string().as_str(), "return" | "?"),
    })
}
