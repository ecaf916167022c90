//! Checks a `#[tile_fn]` where it stands, on values that stand for any arguments. That finds its mistakes, the constants
//! that it reads, and what must change in its Rust copy. Its callers [inline](super::inline) it.

use super::control::Scope;
use super::definitions::Definitions;
use super::inputs::SOME_LENGTH;
use super::value::Value;
use super::{Evaluator, Interface, Rewrite, Signature, Variable, attempts, finished, refuse, types};
use crate::ir::Type;
use std::rc::Rc;
use syn::spanned::Spanned;
use syn::{FnArg, ItemFn, ReturnType};

/// Gives the types that it took for aliases of `f32`, too.
pub fn check_function(item: &ItemFn, definitions: &Rc<Definitions>) -> syn::Result<(Interface, Vec<syn::Path>)> {
    let check = |stand_in, mut interface: Interface| {
        let signature = Signature::of_function(item, definitions, stand_in)?;
        let types = Vec::from_iter(signature.types.iter().map(|param| param.dtypes.clone()));
        let (_, assumed) = attempts::evaluate(&signature, &types, &mut interface, &item.block, |it| run(it, item))?;
        Ok((interface, assumed, signature.types.len() + signature.others.len()))
    };
    // A generic function must suit one kind of number. Its Rust copy must wrap for each that it suits.
    let mut best: syn::Result<(Interface, _, _)> = check(Type::F32, Interface::default());
    for stand_in in [Type::I32, Type::U32] {
        match &mut best {
            Ok((_, _, 0)) => {}
            Ok((interface, ..)) => {
                let rewrites = check(stand_in, Interface::default()).map(|(other, ..)| other.rewrites);
                let operators = rewrites.into_iter().flatten().filter(|(_, it)| matches!(it, Rewrite::Operator));
                interface.rewrites.extend(operators);
            }
            Err(_) if item.sig.generics.type_params().count() == 0 => {}
            Err(_) => best = check(stand_in, Interface::default()).or(best),
        }
    }
    let (interface, assumed, _) = best?;
    definitions.check_complete().map(|()| (interface, assumed))
}

fn run<'a>(evaluator: &mut Evaluator<'a, '_>, item: &'a ItemFn) -> syn::Result<Vec<syn::Path>> {
    let signature = evaluator.signature;
    let has_outputs = signature.params.iter().any(super::Param::is_output);
    if matches!(item.sig.output, ReturnType::Default) && !has_outputs {
        return refuse(&item.sig.ident, "this `#[tile_fn]` stores nothing, so it must return a value");
    }
    for syn::ConstParam { ident, ty, .. } in &signature.constants {
        let value = match evaluator.scalar_type_of(ty) {
            Some(Type::Bool) => Value::Lane(evaluator.graph.add(crate::ir::Op::Argument(0), Type::Bool, &[])),
            _ => evaluator.annotated(Value::known(SOME_LENGTH as i128), ty, ident)?,
        };
        evaluator.state.variables.push(Variable::new(ident, Some(value), false));
    }
    let arguments = Vec::from_iter(signature.inputs.iter().map(|input| evaluator.input(&input.form)));
    finished(evaluator.function_body(item, arguments))?;
    Ok(evaluator.assumed.iter().map(|(_, path)| (*path).clone()).collect())
}

/// Whether a function takes or gives tiles, or else runs once a lane.
pub fn is_on_tiles(signature: &syn::Signature) -> bool {
    let result = if let ReturnType::Type(_, ty) = &signature.output { Some(&**ty) } else { None };
    parameters(signature).map(|parameter| &*parameter.ty).chain(result).any(types::holds_tiles)
}

pub fn parameters(signature: &syn::Signature) -> impl Iterator<Item = &syn::PatType> {
    signature.inputs.iter().filter_map(|input| if let FnArg::Typed(typed) = input { Some(typed) } else { None })
}

impl<'a> Evaluator<'a, '_> {
    /// The arguments have their parameters' types.
    pub(super) fn function_body(&mut self, item: &'a ItemFn, arguments: Vec<Value<'a>>) -> super::Flow<Value<'a>> {
        let given = super::backward_of(item).map(|_| arguments.clone());
        let in_lane = std::mem::replace(&mut self.in_lane, !is_on_tiles(&item.sig));
        let result = self.scope(Scope::Function, item.sig.output.span(), |this| {
            parameters(&item.sig).zip(arguments).try_for_each(|(parameter, value)| this.bind(&parameter.pat, value))?;
            let result = if let ReturnType::Type(_, ty) = &item.sig.output { this.lane_type_of(ty) } else { None };
            this.block_expecting(&item.block, result)
        });
        self.in_lane = in_lane;
        let result = match &item.sig.output {
            ReturnType::Type(_, ty) => self.annotated(result?, ty, ty)?,
            ReturnType::Default => result?,
        };
        match given {
            Some(arguments) => self.with_backward(item, arguments, result),
            None => Ok(result),
        }
    }
}
