//! Makes the Rust copy of a body do what its WGSL does.

use super::rewrites::Writer;
use crate::front::{Interface, Rewrite, STOP, is_printing};
use proc_macro2::TokenStream;
use quote::quote;
use syn::Expr;
use syn::visit_mut::{self, VisitMut};

/// If the item `is_generic`, its operators may be those of a type parameter.
pub fn rewrite(item: &mut syn::ItemFn, interface: &Interface, is_generic: bool, root: &syn::Path) {
    let mut references = References(false);
    references.visit_item_fn_mut(item);
    let writer = Writer { root, is_generic, has_references: references.0 };
    Rewriter { interface, root, writer }.visit_block_mut(&mut item.block);
}

/// Finds whether anything makes a reference.
struct References(bool);

impl VisitMut for References {
    fn visit_type_reference_mut(&mut self, _: &mut syn::TypeReference) {
        self.0 = true;
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        self.0 |= match &*expression {
            Expr::MethodCall(call) => {
                ["iter", "get", "first", "last", "find", "filter"].iter().any(|it| call.method == it)
            }
            other => matches!(other, Expr::Reference(_)),
        };
        visit_mut::visit_expr_mut(self, expression);
    }
}

struct Rewriter<'a> {
    interface: &'a Interface,
    root: &'a syn::Path,
    writer: Writer<'a>,
}

impl Rewriter<'_> {
    /// The `let` is there because `dbg!(tile);` would be a warning, as it gives a tile that nothing uses.
    fn print_only(&self, call: &syn::Macro) -> TokenStream {
        let root = self.root;
        quote!(#root::__private::print_only(|| { let _ = #call; }))
    }
}

impl VisitMut for Rewriter<'_> {
    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        visit_mut::visit_stmt_mut(self, statement);
        match statement {
            syn::Stmt::Macro(syn::StmtMacro { attrs, mac, .. }) if is_printing(mac) => {
                let print = self.print_only(mac);
                *statement = syn::parse_quote!(#(#attrs)* #print;);
            }
            syn::Stmt::Local(syn::Local { pat, init: Some(init), .. }) if init.diverge.is_some() => {
                Bindings(self.interface).visit_pat_mut(pat);
            }
            _ => {}
        }
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        Bindings(self.interface).visit_pat_mut(&mut arm.pat);
        visit_mut::visit_arm_mut(self, arm);
    }

    fn visit_expr_let_mut(&mut self, test: &mut syn::ExprLet) {
        Bindings(self.interface).visit_pat_mut(&mut test.pat);
        visit_mut::visit_expr_let_mut(self, test);
    }

    /// `Windows::zip::<W>` was released without the type of its operand.
    fn visit_expr_method_call_mut(&mut self, call: &mut syn::ExprMethodCall) {
        visit_mut::visit_expr_method_call_mut(self, call);
        if let Some(turbofish) = call.turbofish.as_mut().filter(|it| call.method == "zip" && it.args.len() == 1) {
            turbofish.args.push(syn::parse_quote!(_));
        }
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let (root, address) = (self.root, std::ptr::from_ref(expression));
        visit_mut::visit_expr_mut(self, expression);
        let rewritten = match (self.interface.rewrites.get(&address), &*expression) {
            (Some(rewrite), _) => Some(self.writer.write(rewrite, expression)),
            (None, Expr::Macro(call)) if is_printing(&call.mac) => Some(self.print_only(&call.mac)),
            (None, Expr::MethodCall(call)) if ["erf", "rsqrt", STOP].iter().any(|it| call.method == it) => {
                Some(self.writer.write(&Rewrite::Method, expression))
            }
            _ => None,
        };
        if let Some(tokens) = rewritten {
            *expression = Expr::Verbatim(tokens);
        }
        if self.interface.indices.contains(&address) {
            *expression = Expr::Verbatim(quote!(#root::__private::Clamped(#expression)));
        }
    }
}

/// In a pattern that can fail, rustc would take a name for that of a `const` outside, if there is one.
/// It refuses `name @ _` then.
struct Bindings<'a>(&'a Interface);

impl VisitMut for Bindings<'_> {
    fn visit_pat_ident_mut(&mut self, name: &mut syn::PatIdent) {
        visit_mut::visit_pat_ident_mut(self, name);
        if self.0.bindings.contains(&std::ptr::from_ref(name)) {
            name.subpat.get_or_insert_with(|| (Default::default(), Box::new(syn::parse_quote!(_))));
        }
    }
}
