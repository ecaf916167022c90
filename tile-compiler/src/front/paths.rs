//! Names: variables, the constants of Rust and of the language, and functions.

use super::value::Value;
use super::{Evaluator, Flow, methods, refuse};
use crate::ir::Type;
use std::f32::consts;
use tile_abi::Border;

impl<'a> Evaluator<'a, '_> {
    pub(super) fn path(&mut self, syntax: &'a syn::ExprPath) -> Flow<Value<'a>> {
        let path = &syntax.path;
        let Some(last) = path.segments.last() else { return refuse(syntax, "expected a name") };
        let is_constant = last.ident.to_string().starts_with(char::is_uppercase);
        match (&syntax.qself, is_constant) {
            (Some(_), true) => return self.outside_path(syntax, path),
            (Some(_), false) => return refuse(syntax, "a kernel cannot call a function by a qualified path"),
            (None, _) => {}
        }
        if path.get_ident().is_some() && self.find_variable(&last.ident).is_some() {
            return self.variable(&last.ident);
        }
        let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        Ok(match names[..] {
            ["None"] | [.., "Option", "None"] => Value::Option(self.graph.boolean(false), None),
            [.., "Nan", policy @ ("Propagate" | "Ignore")] => Value::Nan(self.graph.boolean(policy == "Propagate")),
            [.., "Border", "Clamp"] => Value::Border(Border::Clamp, None),
            [.., "Border", "Reflect"] => Value::Border(Border::Reflect, None),
            [.., "Border", "Wrap"] => Value::Border(Border::Wrap, None),
            [.., "Nan", _] => return refuse(last, "`Nan` is `Propagate` or `Ignore`"),
            [.., "Border", _] => return refuse(last, "a `Border` is `Constant(value)`, `Clamp`, `Reflect` or `Wrap`"),
            [.., "f32", "consts", name] | ["f32", name] if let Some(value) = float_constant(name) => {
                Value::Lane(self.graph.float(value))
            }
            [owner, name @ ("MIN" | "MAX")] if let Some(ty) = Type::from_name(owner).filter(|ty| ty.is_integer()) => {
                Value::Lane(self.graph.constant(ty, if name == "MIN" { ty.range().0 } else { ty.range().1 }))
            }
            _ if is_constant && let Some(variant) = self.variant(path)? => variant,
            _ if is_constant => return self.outside_path(path, path),
            [owner, name] if let Some(ty) = Type::from_name(owner) => match name {
                _ if methods::is_replaced(name, ty) => {
                    return refuse(
                        path,
                        format_args!(
                            "call this as a method, as in `x.{name}(..)`, so that the CPU does what an adapter does"
                        ),
                    );
                }
                _ => Value::Method(ty, &last.ident),
            },
            [.., "f64" | "f16" | "bf16" | "usize", _] => {
                return refuse(path, "a kernel computes with `f32`, `i32`, `u32` and `i64` only");
            }
            _ => Value::Function(path),
        })
    }
}

pub fn float_constant(name: &str) -> Option<f32> {
    macro_rules! table {
        ($($owner:ident: $($constant:ident)*;)*) => {
            match name { $($(stringify!($constant) => Some($owner::$constant),)*)* _ => None }
        };
    }
    table! {
        f32: INFINITY NEG_INFINITY NAN MAX MIN MIN_POSITIVE EPSILON;
        consts: PI TAU E SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2 FRAC_1_PI FRAC_2_PI FRAC_2_SQRT_PI FRAC_1_SQRT_2
            FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6 FRAC_PI_8;
    }
}
