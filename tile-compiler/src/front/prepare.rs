//! Changes to a body that make Rust's reading of it the language's.

mod chains;
mod imports;

pub use imports::imported;

use super::{printing, types};
use proc_macro2::{Span, TokenStream, TokenTree};
use syn::parse::ParseStream;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Lit, LitFloat, Stmt};

pub fn prepare(body: &mut syn::Block) {
    Prepare.visit_block_mut(body);
    imports::Imports::default().visit_block_mut(body);
}

struct Prepare;

impl VisitMut for Prepare {
    /// Rust would take a literal that nothing constrains for an `f64`.
    fn visit_lit_mut(&mut self, literal: &mut Lit) {
        if let Lit::Float(float) = literal
            && float.suffix().is_empty()
            && float.base10_parse::<f32>().is_ok_and(f32::is_finite)
        {
            let text = float.to_string();
            *float = LitFloat::new(&format!("{text}{}f32", if text.ends_with('.') { "0" } else { "" }), float.span());
        }
    }

    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if let Stmt::Macro(syn::StmtMacro { mac, semi_token, .. }) = statement
            && let Some(block) = printing::with_arguments_outside(mac, semi_token.is_none() && printing::is_dbg(mac))
        {
            *statement = Stmt::Expr(block, *semi_token);
        }
        if let Stmt::Macro(syn::StmtMacro { mac, semi_token, .. }) = statement
            && let Some(choice) = as_match(mac)
        {
            *statement = Stmt::Expr(choice, *semi_token);
        }
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        if let (syn::Pat::Type(typed), Some(init)) = (&local.pat, &mut local.init)
            && let Some(plain) = chains::as_loop(&init.expr, Some(&typed.ty))
        {
            *init.expr = plain;
        }
        visit_mut::visit_local_mut(self, local);
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        // rustc ignores the invisible brackets around a `$x:expr` once a macro has handed them back.
        // Without them, syn prints parentheses wherever precedence needs some.
        while let Expr::Group(group) = expression {
            *expression = std::mem::replace(&mut *group.expr, Expr::PLACEHOLDER);
        }
        if let Expr::Macro(call) = expression
            && let Some(plain) =
                printing::with_arguments_outside(&call.mac, printing::is_dbg(&call.mac)).or_else(|| as_match(&call.mac))
        {
            *expression = plain;
        }
        if let Some(plain) = chains::as_loop(expression, None) {
            *expression = syn::parse_quote!((#plain));
        }
        // The CPU keeps closures until their lanes are needed, and all that they capture is `Copy`.
        if let Expr::Closure(closure) = expression {
            closure.capture = Some(syn::Token![move](closure.inputs_begin.span));
        }
        visit_mut::visit_expr_mut(self, expression);
    }
}

/// What a `matches!` stands for.
fn as_match(call: &syn::Macro) -> Option<Expr> {
    let parts = |input: ParseStream| {
        Ok((input.parse::<Expr>()?, input.parse::<syn::Token![,]>()?, input.parse::<TokenStream>()?))
    };
    let (subject, _, pattern) =
        (types::last_name(&call.path) == "matches").then(|| call.parse_body_with(parts))?.ok()?;
    let mut pattern = Vec::from_iter(pattern);
    pattern.pop_if(|last| matches!(last, TokenTree::Punct(punct) if punct.as_char() == ','));
    let span = Span::call_site().located_at(call.bang_token.span);
    syn::parse2(quote::quote_spanned!(span=> match #subject { #(#pattern)* => true, _ => false })).ok()
}
