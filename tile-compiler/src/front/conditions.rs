//! `cfg`, `cfg_attr` and `cfg!`. A macro sees code before rustc has removed any, and cannot tell whether a
//! condition holds. So it is run again with one more answer each time, until it has all that it needs.

use super::{limits, printing, types};
use proc_macro2::{Span, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Meta, Stmt};

/// Makes `item` what rustc would compile, given whether each of its first conditions holds. If that is not enough,
/// it gives the next condition, and `item` is of no more use.
pub fn configure(item: &mut syn::ItemFn, answers: &[bool]) -> syn::Result<Option<TokenStream>> {
    let mut configure = Configure { answers, asked: Vec::new(), unanswered: None, changes: 0 };
    configure.obey(&mut item.attrs);
    configure.visit_item_fn_mut(item);
    if let Some(condition) = &configure.unanswered {
        limits::check_conditions(answers.len() + 1, condition)?;
    }
    Ok(configure.unanswered)
}

/// The parts of a list whose items have no comma outside brackets.
pub fn split_at_commas(tokens: TokenStream) -> Vec<TokenStream> {
    let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ',');
    let tokens = Vec::from_iter(tokens);
    let tokens = if tokens.last().is_some_and(is_comma) { &tokens[..tokens.len() - 1] } else { &tokens };
    tokens.split(is_comma).map(|part| part.iter().cloned().collect()).collect()
}

struct Configure<'a> {
    answers: &'a [bool],
    /// The text of the conditions that the answers are for.
    asked: Vec<String>,
    unanswered: Option<TokenStream>,
    changes: usize,
}

impl Configure<'_> {
    fn holds(&mut self, condition: &TokenStream) -> bool {
        self.changes += 1;
        let text = condition.to_string();
        let index = self.asked.iter().position(|asked| *asked == text).unwrap_or(self.asked.len());
        let Some(&answer) = self.answers.get(index) else {
            self.unanswered.get_or_insert_with(|| condition.clone());
            return false;
        };
        if index == self.asked.len() {
            self.asked.push(text);
        }
        answer
    }

    /// Takes the conditions out of a node's attributes, and says whether the node stays.
    fn obey(&mut self, attributes: &mut Vec<Attribute>) -> bool {
        self.expand(attributes);
        let mut stays = true;
        attributes.retain(|attribute| {
            let condition = arguments_of(attribute, "cfg");
            stays = stays && condition.is_none_or(|condition| self.holds(condition));
            condition.is_none()
        });
        stays
    }

    /// Replaces each `cfg_attr` by what it stands for.
    fn expand(&mut self, attributes: &mut Vec<Attribute>) {
        for attribute in std::mem::take(attributes) {
            match conditional_attributes(&attribute) {
                Some((condition, mut inner)) if self.holds(&condition) => {
                    self.expand(&mut inner);
                    attributes.extend(inner);
                }
                Some(_) => {}
                None => attributes.push(attribute),
            }
        }
    }

    fn stays<T>(&mut self, node: &mut T, visit: fn(&mut OwnAttributes, &mut T)) -> bool {
        let mut own = OwnAttributes { configure: self, stays: None };
        visit(&mut own, node);
        own.stays.unwrap_or(true)
    }

    fn retain<T, P>(&mut self, list: &mut Punctuated<T, P>, visit: fn(&mut OwnAttributes, &mut T)) {
        let pairs = std::mem::take(list).into_pairs();
        *list = pairs.filter_map(|mut pair| self.stays(pair.value_mut(), visit).then_some(pair)).collect();
    }

    /// The value of a `cfg!`.
    fn value_of(&mut self, call: &syn::Macro) -> Option<Expr> {
        let value = (types::last_name(&call.path) == "cfg").then(|| self.holds(&call.tokens))?;
        let span = Span::call_site().located_at(call.bang_token.span);
        Some(syn::parse_quote_spanned!(span=> #value))
    }
}

/// These are the places where Rust lets `cfg` remove a node. One that is anywhere else stays, and is refused later.
impl VisitMut for Configure<'_> {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        self.expand(attributes);
    }

    fn visit_signature_mut(&mut self, signature: &mut syn::Signature) {
        self.retain(&mut signature.generics.params, |own, param| own.visit_generic_param_mut(param));
        self.retain(&mut signature.inputs, |own, input| own.visit_fn_arg_mut(input));
        visit_mut::visit_signature_mut(self, signature);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        block.stmts.retain_mut(|statement| self.stays(statement, |own, statement| own.visit_stmt_mut(statement)));
        for statement in &mut block.stmts {
            if let Stmt::Macro(call) = statement
                && let Some(value) = self.value_of(&call.mac)
            {
                *statement = Stmt::Expr(value, call.semi_token);
            }
        }
        visit_mut::visit_block_mut(self, block);
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        match expression {
            Expr::Array(syn::ExprArray { elems: items, .. })
            | Expr::Tuple(syn::ExprTuple { elems: items, .. })
            | Expr::Call(syn::ExprCall { args: items, .. })
            | Expr::MethodCall(syn::ExprMethodCall { args: items, .. }) => {
                self.retain(items, |own, item| own.visit_expr_mut(item));
            }
            Expr::Closure(closure) => self.retain(&mut closure.inputs, |own, input| own.visit_pat_mut(input)),
            Expr::Match(choice) => choice.arms.retain_mut(|arm| self.obey(&mut arm.attrs)),
            Expr::Macro(call) if let Some(value) = self.value_of(&call.mac) => *expression = value,
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expression);
    }

    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let (Some(mut arguments), before) = (printing::arguments(call), self.changes) else { return };
        arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        if self.changes > before {
            call.tokens = quote::quote!(#(#arguments),*);
        }
    }
}

/// Obeys the attributes of one node, which are the first that a visit meets.
struct OwnAttributes<'a, 'b> {
    configure: &'a mut Configure<'b>,
    stays: Option<bool>,
}

impl VisitMut for OwnAttributes<'_, '_> {
    fn visit_attributes_mut(&mut self, attributes: &mut Vec<Attribute>) {
        self.stays.get_or_insert_with(|| self.configure.obey(attributes));
    }

    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if self.stays.is_none() {
            visit_mut::visit_expr_mut(self, expression);
        }
    }
}

fn arguments_of<'a>(attribute: &'a Attribute, name: &str) -> Option<&'a TokenStream> {
    let Meta::List(list) = &attribute.meta else { return None };
    (list.path.get_ident()?.unraw() == name).then_some(&list.tokens)
}

/// The condition of a `cfg_attr`, and the attributes that follow it.
fn conditional_attributes(attribute: &Attribute) -> Option<(TokenStream, Vec<Attribute>)> {
    let mut parts = split_at_commas(arguments_of(attribute, "cfg_attr")?.clone()).into_iter();
    let inner = |tokens| Some(Attribute { meta: syn::parse2(tokens).ok()?, ..attribute.clone() });
    Some((parts.next()?, parts.map(inner).collect::<Option<_>>()?))
}
