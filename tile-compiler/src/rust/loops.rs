//! Has the Rust copy of a kernel report its loops, and what they assign, so that the CPU can free tiles between turns.

use crate::front::assigned_by;
use quote::quote;
use syn::Expr;
use syn::visit_mut::{self, VisitMut};

pub fn report(body: &mut syn::Block, root: &syn::Path) {
    Reporter { root, is_in_loop: false, assignments: 0 }.visit_block_mut(body);
}

struct Reporter<'a> {
    root: &'a syn::Path,
    is_in_loop: bool,
    assignments: usize,
}

impl VisitMut for Reporter<'_> {
    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let root = self.root;
        // An earlier rewrite may have hidden an assignment in its tokens.
        if let Expr::Verbatim(tokens) = expression
            && self.is_in_loop
            && let Ok(parsed) = syn::parse2(tokens.clone())
        {
            *expression = parsed;
        }
        let assigned = match expression {
            // A closure runs for each lane, and cannot assign what is outside it.
            Expr::Closure(_) | Expr::Const(_) => return,
            Expr::ForLoop(syn::ExprForLoop { expr: items, body, .. }) => {
                self.visit_expr_mut(items);
                **items = Expr::Verbatim(quote!(#root::__private::loops::turns(#items)));
                let was_in_loop = std::mem::replace(&mut self.is_in_loop, true);
                self.visit_block_mut(body);
                self.is_in_loop = was_in_loop;
                return;
            }
            _ => assigned_by(expression),
        };
        visit_mut::visit_expr_mut(self, expression);
        if self.is_in_loop && !assigned.is_empty() {
            let numbers = self.assignments..;
            self.assignments += assigned.len();
            let keep = |(name, number)| quote!(#root::__private::loops::Assigned(&#name).keep(#number););
            let keep = assigned.iter().zip(numbers).map(keep);
            *expression = Expr::Verbatim(quote!({ #expression; #(#keep)* }));
        }
    }
}
