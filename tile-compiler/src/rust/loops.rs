//! Has the Rust copy of a body count the turns of its loops. Loops over tiles also report what they assign, so that
//! the CPU can free tiles between turns.

use crate::front::assigned_by;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Expr;
use syn::visit_mut::{self, VisitMut};

/// `frees` says whether it is a kernel or a function on tiles.
pub fn report(item: &mut syn::ItemFn, frees: bool, root: &syn::Path) {
    // A kernel and the functions that it calls must not give their assignments the same numbers.
    let assignments = tile_abi::fingerprint(&item.to_token_stream().to_string()) as u32 as usize >> 1;
    Reporter { root, frees, is_in_loop: false, assignments }.visit_block_mut(&mut item.block);
}

struct Reporter<'a> {
    root: &'a syn::Path,
    /// Whether the code has tiles.
    frees: bool,
    is_in_loop: bool,
    assignments: usize,
}

impl Reporter<'_> {
    fn visit_loop(&mut self, expression: &mut Expr) {
        let (root, turns) = (self.root, syn::Ident::new("__tile_turns", Span::mixed_site()));
        let new = match self.frees {
            true => quote!(#root::__private::loops::Turns::freeing()),
            false => quote!(#root::__private::loops::Turns::PLAIN),
        };
        if let Expr::ForLoop(syn::ExprForLoop { expr: items, .. }) = expression {
            self.visit_expr_mut(items);
        }
        let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
        match expression {
            Expr::ForLoop(syn::ExprForLoop { expr: items, body, .. }) => {
                self.visit_block_mut(body);
                **items = Expr::Verbatim(quote!(#root::__private::loops::items(#items, #new)));
            }
            Expr::While(syn::ExprWhile { attrs, label, cond, body, .. }) => {
                self.visit_expr_mut(cond);
                self.visit_block_mut(body);
                let turn = quote!(#turns.begin(); if #cond #body else { break });
                *expression = Expr::Verbatim(quote!({ let mut #turns = #new; #(#attrs)* #label loop { #turn } }));
            }
            Expr::Loop(syntax) => {
                self.visit_block_mut(&mut syntax.body);
                syntax.body.stmts.insert(0, syn::parse_quote!(#turns.begin();));
                *expression = Expr::Verbatim(quote!({ let mut #turns = #new; #syntax }));
            }
            _ => {}
        }
        self.is_in_loop = was_in_loop;
    }
}

impl VisitMut for Reporter<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    /// rustc evaluates the length.
    fn visit_expr_repeat_mut(&mut self, repeat: &mut syn::ExprRepeat) {
        self.visit_expr_mut(&mut repeat.expr);
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let root = self.root;
        // An earlier rewrite may have hidden an assignment or a loop in its tokens.
        if let Expr::Verbatim(tokens) = expression
            && (self.is_in_loop || has_loop(tokens.clone()))
            && let Ok(parsed) = syn::parse2(tokens.clone())
        {
            *expression = parsed;
        }
        let assigned = match expression {
            // A closure runs for each lane, and cannot assign what is outside it.
            Expr::Closure(closure) => {
                return Reporter { frees: false, ..*self }.visit_expr_mut(&mut closure.body);
            }
            Expr::Const(_) => return,
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => return self.visit_loop(expression),
            _ => assigned_by(expression),
        };
        visit_mut::visit_expr_mut(self, expression);
        if self.frees && self.is_in_loop && !assigned.is_empty() {
            let numbers = self.assignments..;
            self.assignments += assigned.len();
            let keep = |(name, number)| quote!(#root::__private::loops::Assigned(&#name).keep(#number););
            let keep = assigned.iter().zip(numbers).map(keep);
            *expression = Expr::Verbatim(quote!({ #expression; #(#keep)* }));
        }
    }
}

fn has_loop(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(word) => word == "for" || word == "while" || word == "loop",
        TokenTree::Group(group) => has_loop(group.stream()),
        _ => false,
    })
}
