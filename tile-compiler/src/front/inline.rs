//! Calls of a `#[tile_fn]`, whose body is evaluated in place.

use super::definitions::{Definition, Key, bare, fingerprint};
use super::function::{is_on_tiles, parameters};
use super::generics::Generics;
use super::operators::Operand;
use super::structs::owner_of;
use super::value::Value;
use super::{Evaluator, Flow, LaneType, Stop, refuse, types};
use crate::ir::{Op, Type};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use std::rc::Rc;
use syn::{Expr, Item, ItemFn, Path};

/// How far into its calls a function is checked. Deeper ones were checked where they stand, and only a constant result
/// would add to that.
const CHECKED_DEPTH: usize = 8;

/// A definition that evaluation is inside.
pub struct Inlined {
    key: Key,
    function: Option<Callee>,
    caller: Option<Rc<Inlined>>,
}

pub struct Callee {
    /// As its caller names it.
    path: Path,
    constants: Vec<u64>,
}

/// What the item at hand writes for a word, where `word` is written inside a function. Only the function can name its
/// constants, so it exports their values.
pub fn exported(mut inside: Option<&Inlined>, mut word: TokenStream) -> Option<TokenStream> {
    while let Some(Inlined { function, caller, .. }) = inside {
        if let Some(Callee { path, constants, .. }) = function {
            let index = constants.iter().position(|&constant| constant == fingerprint(&word))?;
            word = quote!(#path::Constants::WORDS[#index]);
        }
        inside = caller.as_deref();
    }
    Some(word)
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn inlined_key(&self) -> Option<Key> {
        self.inlined.as_ref().map(|inlined| inlined.key)
    }

    /// Runs `run` with the names of a definition.
    pub(super) fn inside<T>(&mut self, key: Key, function: Option<Callee>, run: impl FnOnce(&mut Self) -> T) -> T {
        let caller = self.inlined.clone();
        self.inlined = Some(Rc::new(Inlined { key, function, caller: caller.clone() }));
        let result = run(self);
        self.inlined = caller;
        result
    }

    /// `whole` is the call, if it is written as one. Only then can its arguments have batch dimensions.
    pub(super) fn call_function(
        &mut self,
        path: &'a Path,
        operands: &[Operand<'_, 'a>],
        whole: Option<&Expr>,
        expected: Option<LaneType>,
    ) -> Flow<Value<'a>> {
        if self.choices.explores() && !self.may_explore(path, operands) {
            return Ok(self.guess_result(operands, expected));
        }
        let Some((definition, item)) = self.function_definition(path)? else {
            return Ok(self.guess_result(operands, expected));
        };
        let (takes, given) = (item.sig.inputs.len(), operands.len());
        if takes != given {
            let fix = if given == 1 { ": call it on the tiles, or in a closure" } else { "" };
            return refuse(path, format_args!("this function takes {takes} arguments, but is given {given}{fix}"));
        }
        let mut generics = Generics::new(&item.sig.generics);
        self.give_generics(&mut generics, path)?;
        let mut batches = Vec::new();
        for (parameter, &(value, tokens)) in parameters(&item.sig).zip(operands) {
            batches.push(self.infer_generics(&mut generics, &parameter.ty, value, tokens)?);
        }
        generics.check(path)?;
        self.at(syn::spanned::Spanned::span(path));
        if let Some(ty) = self.result_if_unchecked(definition, item, operands) {
            return Ok(self.unknown_of(&ty));
        }
        let call = Call { path, definition, item, generics, operands };
        match whole {
            _ if is_on_tiles(&item.sig) => self.call_on_tiles(call, &batches, whole),
            Some(whole) if operands.iter().any(|(value, _)| matches!(value, Value::Tile(..))) => {
                self.call_by_lane(call, whole)
            }
            _ => self.inline(call, operands.iter().map(|(value, _)| (*value).clone()).collect()),
        }
    }

    /// Code that never runs may call any function, and only a kernel can ask for one that has no definition to give.
    fn may_explore(&self, path: &Path, operands: &[Operand]) -> bool {
        let (definitions, has_tile) =
            (&self.signature.definitions, operands.iter().any(|(value, _)| matches!(value, Value::Tile(..))));
        definitions.find(self.inlined_key(), path).is_some()
            || (self.signature.is_kernel && has_tile && owner_of(path).is_none() && !definitions.has_asked_for(path))
    }

    /// `None` if it is yet to be asked for.
    fn function_definition(&self, path: &Path) -> syn::Result<Option<(&'a Definition, &'a ItemFn)>> {
        let (signature, definitions) = (self.signature, &self.signature.definitions);
        if let Some(definition @ Definition { item: Item::Fn(item), .. }) = definitions.find(self.inlined_key(), path) {
            return Ok(Some((definition, item)));
        } else if bare(path).is_ident(&signature.name) {
            return refuse(path, "a GPU has no recursion: use a loop");
        }
        if let Some(owner) = owner_of(path) {
            let was_asked_for = !signature.is_kernel || definitions.has_asked_for(&owner);
            if signature.is_generic(&owner) || self.type_definition(&owner, false).is_some() {
                return refuse(
                    path,
                    "a GPU cannot call a type's functions: move this one to the module, as a `#[tile_fn]`",
                );
            } else if !was_asked_for {
                return Ok(None);
            }
        }
        if self.inlined.is_none() && !definitions.has_asked_for(path) {
            definitions.want(path, true);
            return Ok(None);
        }
        definitions.unmarked.get_or_init(|| bare(path));
        refuse(path, "this function cannot run on a GPU: mark its definition `#[tile_fn]`")
    }

    /// The type of a call's result, if that is all that the check of a function needs of it.
    fn result_if_unchecked(&self, definition: &Definition, item: &ItemFn, operands: &[Operand]) -> Option<LaneType> {
        let syn::ReturnType::Type(_, result) = &item.sig.output else { return None };
        let mut callers = std::iter::successors(self.inlined.as_deref(), |it| it.caller.as_deref());
        let is_deep = !self.signature.is_kernel && callers.nth(CHECKED_DEPTH).is_some();
        let is_plain = definition.constants.is_empty() && item.sig.generics.params.is_empty();
        self.lane_type_of(result)
            .filter(|_| is_deep && is_plain && operands.iter().all(|it| self.lane_type(it.0).is_some()))
    }

    /// Each differs from all others, so that no comparison of them folds.
    pub(super) fn unknown_of(&mut self, ty: &LaneType) -> Value<'a> {
        let unknowns = ty.scalars().into_iter().map(|ty| self.graph.add(Op::Argument(self.spent.unique()), ty, &[]));
        ty.assemble(&Vec::from_iter(unknowns))
    }

    /// Lets evaluation go on, so that one round finds most of the functions that it lacks.
    fn guess_result(&mut self, operands: &[Operand<'_, 'a>], expected: Option<LaneType>) -> Value<'a> {
        let first = operands.first().map(|(value, _)| *value);
        let lane = if let Some(Value::Tile(lane, _)) = first { Some(&**lane) } else { first };
        let alike = lane.filter(|lane| matches!(lane, Value::Lane(_) | Value::Tuple(_)));
        let ty = expected.or_else(|| self.lane_type(alike?)).unwrap_or(LaneType::Scalar(Type::F32));
        let unknown = self.unknown_of(&ty);
        if let Some(Value::Tile(_, shape)) = first { Value::Tile(unknown.into(), shape.clone()) } else { unknown }
    }

    pub(super) fn inline(&mut self, call: Call<'_, 'a>, arguments: Vec<Value<'a>>) -> Flow<Value<'a>> {
        let Call { path, definition, item, generics, operands } = call;
        let name = format!("{}{}", definition.key, generics.describe());
        let instance = match item.sig.generics.params.is_empty() {
            true => item,
            false => self.signature.definitions.instance(name, || generics.apply_to(item)),
        };
        let variables = std::mem::replace(&mut self.state.variables, generics.variables());
        let (captured, coverage) = (std::mem::take(&mut self.captured), std::mem::take(&mut self.coverage));
        // A function's loops have the limit on turns to themselves. A launch counts them all.
        let (nest, guesses) = (std::mem::take(&mut self.nest), self.guesses.len());
        let callee = Callee { path: bare(path), constants: definition.constants.clone() };
        let result = self.inside(definition.key, Some(callee), |this| {
            let typed = parameters(&instance.sig).zip(arguments).zip(operands);
            let typed = typed.map(|((parameter, value), (_, tokens))| this.argument(value, &parameter.ty, *tokens));
            let arguments = typed.collect::<syn::Result<_>>()?;
            this.with_own_limits(|this| this.function_body(instance, arguments)).map_err(|stop| in_call(stop, path))
        });
        // Constant arguments may have skipped the code that gives an integer its type.
        if self.guesses.len() > guesses && !self.coverage.is_all_of(&instance.block) {
            self.guesses[guesses..].iter().for_each(super::literal::Guess::doubt);
        }
        (self.state.variables, self.captured, self.coverage, self.nest) = (variables, captured, coverage, nest);
        result
    }

    fn argument(&mut self, value: Value<'a>, ty: &syn::Type, tokens: &dyn ToTokens) -> syn::Result<Value<'a>> {
        if matches!(value, Value::Windows(_)) && !types::holds_tiles(ty) {
            return refuse(tokens, "this function takes a scalar: apply it to each tap with `.map(..)`");
        }
        self.annotated(value, ty, tokens).map(Value::wrapping)
    }
}

pub struct Call<'v, 'a> {
    pub path: &'a Path,
    definition: &'a Definition,
    item: &'a ItemFn,
    pub generics: Generics<'a>,
    pub operands: &'v [Operand<'v, 'a>],
}

/// The function may be another crate's, and has no mistake of its own, so the message goes on the call.
fn in_call(stop: Stop, path: &Path) -> Stop {
    let Stop::Error(error) = stop else { return stop };
    let (text, name) = (error.to_string(), types::last_name(path));
    let text = text.strip_prefix("in `").and_then(|rest| rest.split_once("`: ")).map_or(&*text, |(_, cause)| cause);
    Stop::Error(super::error(path, format_args!("in `{name}`: {text}")))
}
