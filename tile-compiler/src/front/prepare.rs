//! Changes to a body that make Rust's reading of it the language's.

use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Lit, LitFloat, parse_quote_spanned, spanned::Spanned};

pub fn prepare(body: &mut syn::Block) {
    Prepare.visit_block_mut(body);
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

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        // rustc ignores the invisible brackets around a `$x:expr` once a macro has handed them back.
        // Without them, syn prints parentheses wherever precedence needs some.
        while let Expr::Group(group) = expression {
            *expression = std::mem::replace(&mut *group.expr, Expr::PLACEHOLDER);
        }
        // Takes the argument out of `dbg!`, where it would be only tokens.
        if let Expr::Macro(call) = expression
            && call.mac.path.is_ident("dbg")
            && let Ok(argument) = call.mac.parse_body::<Expr>()
            && !matches!(&argument, Expr::Path(name) if name.path.get_ident().is_some())
        {
            *expression = parse_quote_spanned!(call.span()=> { let value = #argument; dbg!(value) });
        }
        // The CPU keeps closures until their lanes are needed, and all that they capture is `Copy`.
        if let Expr::Closure(closure) = expression {
            closure.capture = Some(syn::Token![move](closure.inputs_begin.span));
        }
        visit_mut::visit_expr_mut(self, expression);
    }
}
