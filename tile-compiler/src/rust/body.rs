//! Makes the Rust copy of a body do what its WGSL does.

use crate::front::Callee;
use crate::front::{Interface, Rewrite, is_printing};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr};

/// The body calls its helpers through the imports that the descriptor makes, so that rustc reports a misspelt one once.
pub fn rewrite(body: &mut syn::Block, interface: &Interface, root: &syn::Path) {
    Rewriter { interface, root }.visit_block_mut(body);
    for (index, Callee { path, .. }) in interface.functions.iter().enumerate() {
        let import = import(path, &alias(index, path));
        body.stmts.insert(0, syn::parse_quote!(#import));
    }
}

pub fn import(path: &syn::Path, name: &syn::Ident) -> TokenStream {
    quote_spanned!(path.span()=> #[allow(unused_imports)] use #path as #name;)
}

fn alias(index: usize, path: &syn::Path) -> syn::Ident {
    syn::Ident::new(&format!("__tile_fn_{index}"), path.span())
}

struct Rewriter<'a> {
    interface: &'a Interface,
    root: &'a syn::Path,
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

    fn visit_path_mut(&mut self, path: &mut syn::Path) {
        if let Some(&index) = self.interface.calls.get(&std::ptr::from_ref(path)) {
            *path = alias(index, path).into();
        }
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let rewrite = self.interface.rewrites.get(&std::ptr::from_ref(expression));
        visit_mut::visit_expr_mut(self, expression);
        let (root, span) = (self.root, expression.span());
        let checked = |call: TokenStream, ty: &dyn std::fmt::Display| {
            let ty: TokenStream = ty.to_string().parse().unwrap_or_default();
            quote_spanned!(span=> #root::__private::returned::<#ty, _>(#call))
        };
        *expression = Expr::Verbatim(match rewrite {
            None if let Expr::Macro(call) = expression
                && is_printing(&call.mac) =>
            {
                self.print_only(&call.mac)
            }
            None if matches!(expression, Expr::MethodCall(call) if call.method == "erf" || call.method == "rsqrt") => {
                wrapping(expression, root)
            }
            Some(Rewrite::BuiltIn) if let Expr::Path(function) = &*expression => {
                let name = function.path.segments.last();
                quote_spanned!(span=> #root::__private::built_in(#root::#name, #function))
            }
            None | Some(Rewrite::BuiltIn) => return,
            Some(Rewrite::Wrapping) => wrapping(expression, root),
            Some(Rewrite::Call(ty)) => checked(expression.to_token_stream(), ty),
            Some(Rewrite::Mapper(ty)) => {
                let lane = syn::Ident::new("__tile_lane", Span::mixed_site());
                let call = checked(quote_spanned!(span=> #expression(#lane)), ty);
                quote!(move |#lane| #call)
            }
        });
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

fn wrapping(expression: &Expr, root: &syn::Path) -> TokenStream {
    let call = |name: &str, operands: &[&Expr]| {
        let (name, operands) = (syn::Ident::new(name, Span::call_site()), operands.iter().map(|operand| bare(operand)));
        quote!(#root::__private::wrapping::#name(#(#operands),*))
    };
    match expression {
        Expr::Unary(negation) => call("neg", &[&negation.expr]),
        Expr::MethodCall(method) => {
            call(&method.method.to_string(), &Vec::from_iter(std::iter::once(&*method.receiver).chain(&method.args)))
        }
        Expr::Binary(syn::ExprBinary { left, op, right, .. }) => {
            let name = match op {
                BinOp::Add(_) | BinOp::AddAssign(_) => "add",
                BinOp::Sub(_) | BinOp::SubAssign(_) => "sub",
                BinOp::Mul(_) | BinOp::MulAssign(_) => "mul",
                BinOp::Div(_) | BinOp::DivAssign(_) => "div",
                BinOp::Rem(_) | BinOp::RemAssign(_) => "rem",
                BinOp::Shl(_) | BinOp::ShlAssign(_) => "shl",
                _ => "shr",
            };
            if !op.to_token_stream().to_string().ends_with('=') {
                return call(name, &[left, right]);
            }
            // The right side comes first, as it does for `+=`.
            let operand = syn::Ident::new("__tile_operand", Span::mixed_site());
            let (right, result) = (bare(right), call(name, &[left, &syn::parse_quote!(#operand)]));
            quote!({ let #operand = #right; #left = #result; })
        }
        other => other.to_token_stream(),
    }
}

/// Parentheses around an argument would be a warning.
fn bare(expression: &Expr) -> &Expr {
    if let Expr::Paren(inner) = expression { bare(&inner.expr) } else { expression }
}
