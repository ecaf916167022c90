//! Whether evaluation has seen all of a body. rustc takes types from code that never runs, too.

use super::printing;
use std::collections::{HashMap, HashSet};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Expr};

/// The addresses of the parts that were evaluated, among those that can be skipped: statements, the bodies of arms
/// and closures, guards, and the right sides of `&&` and `||`.
#[derive(Default)]
pub struct Coverage {
    parts: HashSet<*const ()>,
    /// For each `if` that was met, whether its condition could fail, and whether it could hold.
    sides: HashMap<*const syn::ExprIf, [bool; 2]>,
}

impl Coverage {
    pub fn note<T>(&mut self, part: &T) {
        self.parts.insert(std::ptr::from_ref(part).cast());
    }

    /// With its condition, if that is a constant.
    pub fn note_branch(&mut self, syntax: &syn::ExprIf, holds: Option<bool>) {
        let [fails_once, holds_once] = self.sides.entry(syntax).or_default();
        *fails_once |= holds != Some(true) || syntax.else_branch.is_none();
        *holds_once |= holds != Some(false);
    }

    /// Each `if` all of whose code was reached, unless that is every one that was met.
    pub fn whole_branches(&self) -> Option<HashSet<*const syn::ExprIf>> {
        let whole: HashSet<_> =
            self.sides.iter().filter(|(_, sides)| **sides == [true; 2]).map(|(it, _)| *it).collect();
        (whole.len() < self.sides.len()).then_some(whole)
    }

    pub fn is_all_of(&self, body: &syn::Block) -> bool {
        let mut parts = Parts(0);
        parts.visit_block_mut(&mut body.clone());
        parts.0 == self.parts.len()
    }
}

struct Parts(usize);

impl VisitMut for Parts {
    fn visit_stmt_mut(&mut self, statement: &mut syn::Stmt) {
        self.0 += 1;
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_pat_mut(&mut self, pattern: &mut syn::Pat) {
        self.0 += usize::from(matches!(pattern, syn::Pat::Guard(_)));
        visit_mut::visit_pat_mut(self, pattern);
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        self.0 += match expression {
            Expr::Match(choice) => choice.arms.len(),
            Expr::Closure(_) | Expr::Binary(syn::ExprBinary { op: BinOp::And(_) | BinOp::Or(_), .. }) => 1,
            _ => 0,
        };
        visit_mut::visit_expr_mut(self, expression);
    }

    /// What is printed is never evaluated, but a name or a literal alone decides no type.
    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let is_plain = |argument: &Expr| matches!(argument, Expr::Lit(_) | Expr::Path(_));
        self.0 += usize::from(!printing::arguments(call).is_some_and(|arguments| arguments.iter().all(is_plain)));
    }
}
